# SPDX-License-Identifier: GPL-2.0
"""The command against the real module."""

import json
import re

import pytest

from cli_command import line_of
from harness import CHECKOUT, DEBUGFS, boot, guest_fixture, machine
from subject import kept_or_dropped, table

guest = guest_fixture(machine("arm64", modules=["poller"]))

REGION = "kpmc_vnic/rx_poll"
TRAFFIC = "sh vnic-traffic.sh"


@pytest.fixture
def nic(guest):
    guest.sh("modprobe pktgen")
    with guest.loaded("kpmc_vnic"):
        yield guest


def recorded(guest, path="kpmc.json"):
    data = json.loads(guest.get(path))
    return data, {row["name"]: row for row in data["regions"]}


def settings(guest):
    data = guest.snapshot()
    return data["event_list"], [(row["name"], row["enabled"], row["sample"])
                                for row in data["regions"]]


def test_doctor(nic):
    text = nic.sh("kpmc doctor")
    floor = nic.region(REGION)["events"]["cycles"]["floor"]
    assert re.search(rf"^ok +floor +cycles {floor}, ", text, re.M)
    # Six general counters, one of which counts instructions for the NIC.
    assert re.search(r"^ok +free counters +5 on CPU 0", text, re.M)
    assert text.endswith("This machine can measure.\n")


def test_doctor_says_how_to_mend(guest):
    guest.rmmod("kpmc")
    result = guest.run("kpmc doctor")
    guest.insmod("kpmc")
    assert result.status == 1 and "fix: run 'modprobe kpmc'" in result.stdout

    guest.sh("umount /sys/kernel/debug")
    result = guest.run("kpmc doctor")
    elsewhere = guest.run("mkdir /d && mount -t debugfs none /d && kpmc doctor")
    guest.sh("umount /d; mount -t debugfs none /sys/kernel/debug")
    assert result.status == 1 and "fix: run 'mount -t debugfs" in result.stdout
    assert elsewhere.status == 0 and "/d/kpmc" in elsewhere.stdout


def test_the_walk_through(nic):
    """A tick adds 1% to an interval of a small stage, so a margin of 1% takes many intervals."""
    record = f"kpmc record -I 5 -o %s -- {TRAFFIC} 120000"
    nic.sh(record % "old.json")
    nic.sh(record % "again.json")
    nic.sh("echo gro >/sys/module/kpmc_vnic/parameters/plant")
    nic.sh(record % "new.json")

    assert recorded(nic, "old.json")[1][REGION]["ops"] >= 120000
    text = nic.sh("kpmc diff old.json new.json")
    assert re.findall(r"^(?:slower|faster): .*", text, re.M) == [f"slower: {REGION}.gro"]
    for stage in ("ring", "build", "refill"):
        assert line_of(text, f"{REGION}.{stage}")[-1] == "equivalent"
    assert nic.run("kpmc diff --threshold 5 old.json new.json").status == 1
    assert nic.run("kpmc diff --threshold 5 old.json again.json").status == 0


def test_the_gate_is_not_fooled(guest):
    def record(name, *parameters):
        with guest.loaded("poller", *parameters):
            guest.sh(f"kpmc record -d 0.2 -I 5 -o {name}.json poller/poll")

    record("old")
    for parameters, status, words in [
            ([], 0, "gate: pass"),
            (["stall_every=160"], 1, "the mean and the tail moved"),
            (["sleep_every=2"], 1, "the calls wait longer off the CPU"),
            (["batch=4"], 2, "the load differs"),
            (["batch=16", "op_cost=3"], 2, "the load differs")]:
        record("new", *parameters)
        result = guest.run("kpmc diff -e instructions --threshold 3 old.json new.json")
        assert (result.status, words in result.stdout) == (status, True), result.stdout


def test_a_recording_agrees_with_the_kernels_own_totals(nic):
    nic.sh(f"{TRAFFIC} 640")
    before = nic.region(REGION)
    nic.sh(f"kpmc record -I 2 -- {TRAFFIC} 3200")
    after, row = nic.region(REGION), recorded(nic)[1][REGION]
    assert after["epoch"] == before["epoch"]
    assert row["calls"] == after["calls"] - before["calls"] > 0
    assert row["events"]["cycles"]["sum"] == \
        after["events"]["cycles"]["sum"] - before["events"]["cycles"]["sum"]
    assert line_of(nic.sh(f"kpmc report {DEBUGFS}/snapshot.json"), REGION)[1] == str(after["calls"])


def test_ctrl_c_restores_the_settings_and_leaves_a_whole_file(nic):
    nic.control(f"disable {REGION}")
    before = settings(nic)
    nic.sh(f"kpmc record -I 5 -e instructions,time -s 2 '{REGION}*' -o cut.json & sleep 0.1; "
           f"{TRAFFIC} 3200; kill -INT $!; wait $!")
    data, rows = recorded(nic, "cut.json")
    assert data["event_names"] == ["instructions", "time"] and rows[REGION]["sample"] == 2
    assert rows[REGION]["events"]["time"]["sum"] > 0
    assert settings(nic) == before


def test_other_events_need_force_and_may_be_the_vendors(nic):
    nic.sh(f"{TRAFFIC} 640")
    before = nic.region(REGION)
    assert "use --force" in nic.run("kpmc record -d 0.1 -e instructions").stderr
    assert "nearest is 'cycles'" in nic.run("kpmc record -d 0.1 -e cycels --force").stderr
    assert nic.region(REGION) == before

    assert "INST_RETIRED" in nic.sh("kpmc list --names events").split()
    nic.sh(f"kpmc record --force -e INST_RETIRED:k,instructions -- {TRAFFIC} 640")
    events = recorded(nic)[1][REGION]["events"]
    assert events["INST_RETIRED:k"]["per_op"] == \
        pytest.approx(events["instructions"]["per_op"], rel=0.01)
    assert nic.snapshot()["event_names"] == ["cycles", "instructions"]


@pytest.mark.parametrize("events, names", [
    ("cpu-cycles,instructions", {"ipc": "ipc"}),
    ("cycles:hk,instructions:kh,instructions:u", {"ipc:kh": "ipc:kh"}),
    ("cycles:u,instructions:k", {}),
    ("{pmu}/cycles/,{pmu}/instructions/", {"ipc": "ipc"}),
    ("cpu/cycles,name=c/,cpu/instructions,name=i/", {"ipc": "ipc"}),
    ("cpu/r8,name=x-misses/,cpu/r11,name=x-references/,instructions",
     {"x-misses%": "x-miss%", "x-misses/ki": "x-mpki"}),
])
def test_both_sides_find_the_same_ratios(nic, events, names):
    """@names maps the kernel's columns to the command's keys."""
    nic.control("events " + events.format(pmu=nic.snapshot()["core_types"][0]["name"]))
    nic.sh(f"{TRAFFIC} 640")
    # The kernel's table has an ipc column even if the events allow none.
    cells = {title: cell for title, cell in table(nic)[REGION].items() if cell != "n/a"}
    rows = json.loads(nic.sh(f"kpmc report -f json {DEBUGFS}/snapshot.json {REGION}"))["regions"]
    nic.control("events cycles,instructions")
    assert [title for title in cells if re.search("^ipc|%$|/ki$", title)] == list(names)
    assert rows[0]["ratios"] == pytest.approx(
        {key: float(cells[title]) for title, key in names.items()}, rel=0.01)


def test_a_function_is_attached_only_while_it_is_recorded(guest):
    guest.sh("kpmc record -a __arm64_sys_newuname -- sh -c 'for i in 1 2 3; do /bin/uname; done'")
    row = recorded(guest)[1]["probe/__arm64_sys_newuname"]
    assert row["calls"] >= 3 and row["events"]["instructions"]["min"] > 0
    assert guest.snapshot()["regions"] == []

    result = guest.run("kpmc record -d 0.1 -a __arm64_sys_newuname -a no_such_function")
    assert result.status == 1 and "'attach no_such_function' was refused: " in result.stderr
    assert guest.snapshot()["regions"] == []


def test_tasks_are_counted_only_while_they_are_recorded(guest):
    guest.sh("kpmc record --tasks -I 5 -e cycles:u,cycles:k -d 0.05 -- yes >/dev/null")
    rows = recorded(guest)[0]["tasks"]["rows"]
    busiest = max(rows, key=lambda row: row["events"]["cycles:u"])
    assert busiest["name"] == "yes" and busiest["switches"] >= 5
    assert int(line_of(guest.sh("kpmc report"), "yes")[1]) == busiest["pid"]
    after = guest.snapshot()
    assert not after["tasks"]["enabled"] and after["event_names"] == ["cycles", "instructions"]


def test_new_files_compare_with_the_first_releases(nic):
    nic.control("enable *")
    nic.sh(f"kpmc record --tasks -I 4 -o recording.json -- {TRAFFIC} 6400")
    nic.sh(f"cat {DEBUGFS}/snapshot.json >snapshot.json")
    with nic.loaded("kpmc_netbench"):
        nic.sh("kpmc bench -r 7 -o benchmarks.json kpmc_netbench/checksum:1500")
    for name, count in ("recording.json", 10), ("snapshot.json", 10), ("benchmarks.json", 6):
        nic.put("released.json", (CHECKOUT / "tests/released/files" / name).read_bytes())
        for files in f"released.json {name}", f"{name} released.json":
            rows = json.loads(nic.sh(f"kpmc diff -f json {files}"))["comparisons"]
            assert len(rows) == count and all(row["old"] > 0 < row["new"] for row in rows)


def test_bench(guest):
    with guest.loaded("kpmc_netbench"):
        text = guest.sh("kpmc bench --compare -r 9 -o old.json kpmc_netbench/checksum:1500")
        assert text.endswith("faster: kpmc_netbench/checksum.csum_partial:1500\n")
        guest.sh("kpmc bench -r 9 -o new.json kpmc_netbench/checksum:1500")
        assert "gate: pass" in guest.sh("kpmc diff --threshold 2 old.json new.json")
        assert "nearest is 'cycles'" in guest.run("kpmc bench -e cycels '*/memcpy'").stderr

        result = guest.run("kpmc bench -r 10000 '*' & sleep 0.1; kill -INT $!; wait $!")
        assert result.status == 130 and "kpmc: interrupted" in result.stderr
        assert "running" not in guest.sh("kpmc list benchmarks")


def test_without_a_pmu_and_then_under_lockdown():
    with boot(machine("x86-nopmu")) as guest:
        guest.sh("modprobe pktgen; insmod kpmc_vnic.ko")
        assert re.search(r"^warn +PMU +.*only time.*\n +fix: ", guest.sh("kpmc doctor"), re.M)
        assert "cycles" not in guest.sh("kpmc list --names events").split()

        guest.control(f"disable {REGION}")
        guest.sh("echo integrity >/sys/kernel/security/lockdown")
        assert re.search(r"^warn +lockdown +.*parameters/control", guest.sh("kpmc doctor"), re.M)
        before = settings(guest)
        guest.sh(f"kpmc record {REGION} -- {TRAFFIC} 640")
        assert recorded(guest)[1][REGION]["ops"] >= 640 and settings(guest) == before
        text = guest.sh("kpmc report")
        assert "ns/op" in text and "cycles/op" not in text
        assert "'events cycles' was refused: " in guest.run("kpmc record --force -ecycles").stderr


def test_private_copies():
    row, folder = "kpmc_embedded/buffer", f"{DEBUGFS}.kpmc_embedded"
    with boot(machine("arm64", embedded=True)) as guest:
        guest.insmod("kpmc_embedded")
        assert "private copy in: kpmc_embedded\n" in guest.run(f"kpmc top {row}").stderr
        assert line_of(guest.sh("kpmc list --copy kpmc-embedded regions"), row)[-1] == "1000"

        # The only copy needs no option.
        guest.rmmod("kpmc")
        assert re.search(r"private copy in kpmc_embedded\n.*features +none",
                         guest.sh("kpmc doctor"), re.S)
        assert line_of(guest.sh("kpmc top -n 1 -d 0.01"), row)
        assert line_of(guest.sh(f"kpmc report {folder}/snapshot.json"), row)[1] == "1000"
        guest.sh(f"cat {folder}/snapshot.json >old.json")
        assert row in guest.sh("kpmc diff old.json old.json")
        for command in ("bench x", "top --tasks", "record -d 1 -a f", "record -d 1 --tasks",
                        "record -d 1 --force -e time --vm 1"):
            assert "left out of a private copy" in guest.run(f"kpmc {command}").stderr
        assert line_of(guest.sh("kpmc list regions"), row)[-1] == "1000"

        # The same module under another name is a second copy.
        guest.put("kpmc_imbedded.ko", guest.get("kpmc_embedded.ko").replace(b"c_embed", b"c_imbed"))
        guest.insmod("kpmc_imbedded")
        result = guest.run("kpmc record -d 0.01")
        assert result.status == 1 and "(kpmc_embedded, kpmc_imbedded): choose one" in result.stderr

        guest.sh("echo integrity >/sys/kernel/security/lockdown")
        assert "kpmc_embedded/parameters/kpmc_control" in \
            guest.sh("kpmc doctor --copy kpmc_embedded")
        guest.sh("kpmc record --copy kpmc_embedded --force -e instructions -I 5 -d 0.05")
        data, rows = recorded(guest)
        assert data["event_names"] == ["instructions"] and row in rows
        assert "'events r8,r8' was refused: r8 is in the list twice" in \
            guest.run("kpmc record --copy kpmc_embedded --force -e r8,r8 -d 1").stderr
        assert json.loads(guest.get(f"{folder}/snapshot.json"))["event_names"] == \
            ["cycles", "instructions"]


def test_attached_functions_are_recorded_as_a_tree(guest):
    guest.sh("kpmc record -a __arm64_sys_newuname -a down_read -- "
             "sh -c 'for i in 1 2 3; do /bin/uname; done'")
    rows = recorded(guest)[1].values()
    stacks = dict(line.rsplit(" ", 1) for line in
                  guest.sh("kpmc report -f folded -e instructions").splitlines())
    assert int(stacks["__arm64_sys_newuname;down_read"]) > 0
    assert sum(map(int, stacks.values())) == pytest.approx(
        sum(row["events"]["instructions"]["self"] for row in rows), rel=0.01)


def test_callees_are_found_while_the_command_runs_once(guest):
    guest.sh("kpmc record --callees vfs_read -p command -- "
             "dd if=/dev/zero of=/dev/null bs=4096 count=20000")
    data, rows = recorded(guest)
    root = rows.pop("probe/vfs_read")
    assert 0 < data["callees"]["calls"] < 10000 < root["calls"]
    assert {row["below"] for row in rows.values()} == {"probe/vfs_read"}
    stacks = dict(line.rsplit(" ", 1) for line in
                  guest.sh("kpmc report -f folded -e instructions").splitlines())
    assert "vfs_read;read_zero" in stacks
    assert sum(map(int, stacks.values())) == pytest.approx(
        root["events"]["instructions"]["sum"], rel=0.03)
    assert guest.snapshot()["regions"] == []


def test_a_whole_driver_is_recorded_and_others_probes_are_left_alone(guest):
    guest.sh("modprobe pktgen; modprobe veth; ip link add type veth;"
             "ip link set veth0 up; ip link set veth1 up")
    guest.control("attach veth_open\nattach eth_type_trans")
    try:
        guest.sh("kpmc record -a 'veth:*' -- sh veth-traffic.sh 200")
        left = {row["name"] for row in guest.snapshot()["regions"]}
    finally:
        guest.control("detach veth_open\ndetach eth_type_trans")
        guest.sh("rmmod veth")
    assert left == {"probe/veth_open", "probe/eth_type_trans"}
    rows, text = recorded(guest)[1], guest.sh("kpmc report --min-share 0")
    assert len(rows) > 30 and "probe/veth_open" in rows and "probe/eth_type_trans" not in rows
    assert int(line_of(text, "probe/veth_xmit")[1]) >= 200
    assert "probe/veth_open " not in text and "attached functions had no calls" in text


def test_filters_tell_one_family_and_one_caller_from_the_rest(guest):
    def calls(options, script):
        guest.sh(f"kpmc record {options} -- sh -c '{script}'")
        return {name[6:]: kept_or_dropped(row) for name, row in recorded(guest)[1].items()}

    # The shell asks for its parent once, as it starts. So does each shell below it.
    script = "/bin/sh -c :; /bin/sh -c :; :"
    assert calls("-a sys_getppid", script) == {"sys_getppid": 3}
    assert calls("-a sys_getppid -p 1", script) == {"sys_getppid": 0}
    assert calls("-a sys_getppid -p command", script) == {"sys_getppid": 3}
    assert "has exited" not in guest.sh("kpmc report")
    inside = calls("-a down_read --inside sys_newuname -C 0", "/bin/uname; /bin/uname")
    assert inside["down_read"] == inside["sys_newuname"] >= 2
    assert "cpus 0 inside probe/sys_newuname\n" in guest.sh("kpmc report")
    assert guest.snapshot()["regions"] == []


def test_several_processes_add_up_and_others_stay_out(guest):
    """Each shell waits until the recording runs. Then a new one starts in it, and calls once."""
    guest.sh("""mkfifo go1 go2 go3 done1 done2 done3
        for i in 1 2 3; do
            (read x <go$i; exec /bin/sh -c "echo >done$i") & eval p$i=$!
        done
        kpmc record -a sys_getppid -p $p1 -p $p2 -- \\
            sh -c 'for i in 1 2 3; do echo >go$i; read x <done$i; done'
        wait; rm go? done?""")
    assert kept_or_dropped(recorded(guest)[1]["probe/sys_getppid"]) == 2


def test_a_record_does_not_measure_its_own_system_calls(guest):
    guest.sh("kpmc record -a sys_read -a sys_lseek -a sys_fsync -I 5 -d 0.1")
    data, rows = recorded(guest)
    assert len(data["recording"]["intervals_ns"]) >= 5
    assert rows["probe/sys_lseek"]["calls"] == 0 and rows["probe/sys_read"]["calls"] < 5


def test_a_killed_record_leaves_its_file_and_no_setting(nic):
    def everything():
        data = nic.snapshot()
        return settings(nic), data["tasks"]["enabled"], [
            (row["follow"], row.get("filter")) for row in data["regions"]]

    nic.control(f"disable {REGION}")
    nic.control(f"follow {REGION} off")
    before = everything()
    result = nic.run(f"kpmc record -I 60000 -a sys_newuname --follow -C 0 --tasks -e instructions "
                     f"--force {REGION} -- sh -c '{TRAFFIC} 640; sleep 2; kill -9 $PPID'")
    data, rows = recorded(nic)
    assert result.status == 137 and data["recording"]["cut_short"] and rows[REGION]["ops"] >= 640
    assert everything() == before


def test_a_container_needs_only_a_writable_debugfs(guest):
    guest.sh("unshare -p -f -m sh -c 'mount -t tmpfs none /run; "
             "kpmc record -a sys_newuname -p command -- sh -c \"/bin/uname; /bin/uname; :\"'")
    assert recorded(guest)[1]["probe/sys_newuname"]["calls"] >= 2
    assert guest.snapshot()["regions"] == []
    text = guest.sh("unshare -m sh -c 'mount -o remount,ro,bind /sys/kernel/debug; kpmc doctor'")
    assert f"{DEBUGFS} is mounted read-only" in text and "as root" not in text


def test_overlapping_records_are_both_whole(guest):
    calls = "for i in 1 2 3; do /bin/uname; done"
    guest.sh(f"""mkfifo began joined ended
        kpmc record -a sys_newuname -o a.json -- sh -c 'echo >began; cat joined' & first=$!
        cat began
        kpmc record -a sys_newuname -o b.json -- sh -c 'echo >joined; cat ended; {calls}' &
        wait $first; echo >ended; wait $!; rm began joined ended""")
    data, rows = recorded(guest, "b.json")
    assert rows["probe/sys_newuname"]["calls"] >= 3 and data["recording"]["gaps"] == []
    assert guest.snapshot()["regions"] == []


@pytest.mark.parametrize("loaded_before", [True, False])
def test_a_driver_that_is_unloaded_meanwhile_loses_no_call(guest, loaded_before):
    """All happens within one interval. The driver's own snapshots say what is right."""
    def life(name):
        return f"{TRAFFIC} 640; cat {DEBUGFS}/snapshot.json >{name}; rmmod kpmc_vnic"

    load = "insmod kpmc_vnic.ko"
    guest.sh(f"modprobe pktgen; {load if loaded_before else ':'}")
    guest.sh(f"kpmc record -I 60000 -C 0 {REGION} -- sh -c "
             f"'{':' if loaded_before else load}; {life('a.json')}; {load}; {life('b.json')}'")
    data, rows = recorded(guest)
    lives = [recorded(guest, name)[1][REGION] for name in ("a.json", "b.json")]
    assert rows[REGION]["ops"] == sum(row["ops"] for row in lives) >= 1280
    assert all(row["filter"]["cpus"] for row in lives)
    assert data["recording"]["gaps"] == [] and rows[REGION]["restarts"] == 0


def test_a_full_disk_costs_no_recording(nic):
    nic.sh("mkdir small; mount -t tmpfs -o size=128k none small; cd small;"
           "echo last >kpmc.json; echo older >kpmc.json.old")
    fill = "cat /dev/zero >filler"
    at_start = nic.run(f"cd small; {fill}; kpmc record -s 2 -d 1; cat kpmc.json*; rm filler")
    midway = nic.run(f"cd small; kpmc record -- sh -c 'sleep 1.5; {fill}; sleep 1'")
    data, earlier = recorded(nic, "small/kpmc.json")[0], nic.sh("cat small/kpmc.json.*")
    nic.sh("umount small; rmdir small")
    assert "cannot write kpmc.json: No space" in at_start.stderr
    assert at_start.stdout == earlier == "last\nolder\n"
    assert midway.status == 1 and "kpmc.json has the first 1.0" in midway.stderr
    assert data["recording"]["cut_short"]


def test_a_slow_call_has_its_arguments_and_its_error_code(guest):
    guest.sh("kpmc record -a do_sys_openat2 -p command --slowest 100 -- "
             "sh -c 'true </missing; exit 0'")
    calls = recorded(guest)[1]["probe/do_sys_openat2"]["slowest"]
    failed = [call for call in calls if call["return"] == -2]
    assert failed and all(call["comm"] == "sh" and "low" not in call for call in failed)
    if guest.run("test -e /sys/kernel/btf/vmlinux").status == 0:
        assert list(failed[0]["args"]) == ["dfd", "filename", "how"]
        assert failed[0]["args"]["dfd"] == -100 and failed[0]["hashed"] == ["filename", "how"]
    else:
        assert "arg0" in failed[0]["args"] and "arg2" in failed[0]["hashed"]
    assert ") = -ENOENT" in guest.sh("kpmc report kpmc.json probe/do_sys_openat2")
