# SPDX-License-Identifier: GPL-2.0
"""kpmc record --callees on stock drivers, from the command line to the report."""

import json

import pytest

from harness import guest_fixture, machine

guest = guest_fixture(machine("arm64", memory=1024, modules=["calltree"], programs=["syncs"],
                              kernel_modules=["zram", "loop", "ext4", "crc32c_generic"],
                              packages=["e2fsprogs"]))


def folded(guest):
    lines = (line.rsplit(" ", 1) for line in guest.sh("kpmc report -f folded").splitlines())
    return {path.replace("probe/", ""): int(cycles) for path, cycles in lines}


def recorded(guest, function):
    rows = json.loads(guest.get("/work/kpmc.json"))["regions"]
    return next(row for row in rows if row["name"] == f"probe/{function}")


def mean(row):
    return row["events"]["cycles"]["sum"] / row["calls"]


def profile(guest, root, command):
    """Returns the paths. They must make up the root, which must read as it does alone."""
    guest.sh(f"kpmc record -a {root} -- {command}")
    alone = recorded(guest, root)
    guest.sh(f"kpmc record --callees {root} -- {command}")
    row, paths = recorded(guest, root), folded(guest)
    assert row["calls"] > alone["calls"] // 2
    assert row["events"]["cycles"]["p50"] == pytest.approx(alone["events"]["cycles"]["p50"],
                                                           rel=0.07)
    assert sum(paths.values()) == pytest.approx(row["events"]["cycles"]["sum"], rel=0.01)
    assert " k " not in guest.read("../kprobes/list")
    return paths


def test_compression_is_most_of_a_write_to_zram(guest):
    guest.sh("modprobe zram; echo 64M >/sys/block/zram0/disksize; head -c 4096 /bin/busybox >b; "
             "for i in $(seq 400); do cat b; done >/tmp/in")
    write = "dd if=/tmp/in of=/dev/zram0 bs=4096 count=400 oflag=direct"
    guest.sh(write)
    paths = profile(guest, "vfs_write", write)
    costliest = max(paths, key=paths.get).split(";")
    assert costliest[0] == "vfs_write" and "zram_submit_bio" in costliest
    assert costliest[-1].startswith("LZ4_compress")


def test_fsync_on_ext4_reaches_the_journal_and_the_disk(guest):
    guest.sh("modprobe -a loop crc32c_generic ext4; truncate -s 32M /tmp/disk; "
             "mkfs.ext4 -q /tmp/disk; mkdir /tmp/mnt; mount -o loop /tmp/disk /tmp/mnt")
    guest.sh("kpmc record --callees sys_fsync -- ./syncs /tmp/mnt/file 200")
    row, paths = recorded(guest, "sys_fsync"), folded(guest)
    assert 100 < row["calls"] == row["off_cpu"]["calls"]
    assert sum(paths.values()) == pytest.approx(row["events"]["cycles"]["sum"], rel=0.02)
    for callee in "jbd2_", "submit_bio", "schedule":
        assert any("ext4_sync_file" in path and callee in path for path in paths), callee

    guest.sh("kpmc record -a 'ext4:*' -a sys_fsync -- ./syncs /tmp/mnt/file 20; umount /tmp/mnt")
    assert recorded(guest, "sys_fsync")["calls"] == recorded(guest, "ext4_sync_file")["calls"] == 20


def test_a_packet_through_veth(guest):
    guest.sh("modprobe -a veth pktgen; ip link add type veth; "
             "ip link set veth0 up; ip link set veth1 up; "
             "while [ ! -e /tmp/stop ]; do sh veth-traffic.sh 50; sleep 0.01; done &")
    guest.sh("kpmc record --callees veth_xmit -d 0.3; touch /tmp/stop")
    assert any("enqueue_to_backlog" in path for path in folded(guest))
    assert 300 < recorded(guest, "veth_xmit")["events"]["cycles"]["min"] < 700


def test_a_short_command_is_held_while_the_probes_go_in(guest):
    with guest.loaded("calltree"):
        paths = profile(guest, "tree_both", "sh -c 'for i in $(seq 400); do "
                        "echo both 1 >/sys/module/calltree/parameters/call; done'")
    assert max(paths, key=paths.get) == "tree_both;tree_right;tree_middle;tree_costly"
    assert len(paths) == 7
