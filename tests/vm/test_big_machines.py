# SPDX-License-Identifier: GPL-2.0
"""The memory for records, on machines with many CPUs of which some are offline."""

import pytest

from harness import guest_fixture, machine
from subject import KPMC_PARAMETERS, assert_counts, drops, run, warnings

RECORD = 8192
LIMIT = f"{KPMC_PARAMETERS}/memory_limit_mb"

guest = guest_fixture(machine("arm64", cpus=64, append="maxcpus=2", memory=260,
                              modules=["subject", "many"]))


def used(guest):
    return guest.snapshot()["memory"]["used"]


def set_online(guest, cpu, online):
    guest.sh(f"echo {int(online)} >/sys/devices/system/cpu/cpu{cpu}/online")


@pytest.fixture
def limit(guest):
    before = guest.read(LIMIT)
    yield lambda megabytes: guest.put(LIMIT, str(megabytes))
    guest.put(LIMIT, before)


def test_a_row_takes_8_kib_on_each_online_cpu(guest):
    with guest.loaded("hundred"):
        assert used(guest) == 100 * 2 * RECORD
        set_online(guest, 40, True)
        assert used(guest) == 100 * 3 * RECORD
        set_online(guest, 40, False)
        assert used(guest) == 100 * 2 * RECORD


def test_what_a_departed_cpu_recorded_stays_until_it_is_reset(guest):
    with guest.loaded("subject"):
        before = used(guest)
        set_online(guest, 5, True)
        recorded = run(guest, "work", 20, cpu=5)
        set_online(guest, 5, False)
        assert recorded["calls"] == 20 and guest.region("subject/work") == recorded
        assert before < used(guest) < before * 3 // 2

        set_online(guest, 5, True)
        assert run(guest, "work", 20, cpu=5)["calls"] == 40
        set_online(guest, 5, False)
        guest.control("reset *")
        assert used(guest) == before


def test_a_cpu_without_room_comes_online_and_counts_its_drops(guest, limit):
    with guest.loaded("subject"):
        limit(0)
        set_online(guest, 5, True)
        row = run(guest, "work", 20, cpu=5)
        assert (row["calls"], drops(row)) == (0, {"counter_lost": 20})
        assert "on a CPU that came online, for want of memory" in warnings(guest)
        assert "'disable' and then 'reset' frees" in guest.refused("enable *")

        limit(8)
        guest.control("enable *")
        assert_counts(guest, cpu=5)
        assert "memory" not in warnings(guest)
        set_online(guest, 5, False)


def test_functions_are_counted_before_they_take_memory(guest, limit):
    guest.control("attach vfs_read")
    first = used(guest)
    guest.control("attach vfs_write vfs_open vfs_fstat vfs_statx")
    assert (used(guest) - first) // 4 == pytest.approx(2 * RECORD + 64 * 2688, rel=0.02)
    assert "attach fewer, or raise" in guest.refused("attach tcp_*")
    guest.control("detach *")
    assert first < 24 << 20 and used(guest) == 0


def test_the_default_limit_follows_the_memory(guest):
    total = int(guest.sh("grep MemTotal /proc/meminfo").split()[1]) // 1024
    assert int(guest.read(LIMIT)) == total // 4


def test_records_never_start_the_oom_killer(guest, limit):
    """Five events on eight CPUs would take more than the machine has."""
    limit(100000)
    for cpu in range(2, 8):
        set_online(guest, cpu, True)
    guest.control("events cycles,instructions,cycles:k,instructions:k,time")
    with guest.loaded("thousand"):
        assert "is not enabled: out of memory" in warnings(guest)
        guest.control("disable *", "reset *")
        assert "no memory for" in guest.refused("enable *") and used(guest) == 0
    assert "oom" not in guest.log.lower()
    guest.control("events cycles,instructions")
    for cpu in range(2, 8):
        set_online(guest, cpu, False)
