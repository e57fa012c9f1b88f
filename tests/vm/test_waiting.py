# SPDX-License-Identifier: GPL-2.0
"""Calls that leave the CPU: what they show by default, and what following them costs."""

import re

import pytest

from harness import CHECKOUT, guest_fixture, machine
from subject import drops

NAP = "/sys/module/counting/parameters/nap"
SLEEPERS = "/sys/module/sleepers/parameters"

guest = guest_fixture(machine("arm64", memory=1024, modules=["counting", "sleepers"],
                              programs=["syncs", CHECKOUT / "tools/overhead/pingpong"],
                              kernel_modules=["loop", "ext4", "crc32c_generic"],
                              packages=["e2fsprogs"]))


def test_time_is_elapsed_and_the_wait_is_shown(guest):
    with guest.loaded("counting"):
        guest.control("events time")
        guest.sh(f"echo 1000 100 >{NAP}")
        row, table = guest.region("counting/nap"), guest.read("regions")
        guest.control("events cycles,instructions")
    elapsed, waited = row["events"]["time"]["sum"], row["off_cpu"]["sum"]
    assert 100_000_000 < elapsed < 112_000_000 and 4000 < elapsed - waited < 50_000
    assert row["off_cpu"] == {"calls": 1, "sum": waited, "max": waited}
    assert re.findall(r"(?m)^(\S+).*off_cpu (.*)", table) == \
        [("counting/nap", f"1 calls (mean {waited} ns, max {waited} ns)")]


def test_fsync_takes_as_long_as_its_caller_finds(guest):
    guest.sh("modprobe -a loop crc32c_generic ext4; truncate -s 32M /tmp/disk; "
             "mkfs.ext4 -q /tmp/disk; mkdir /tmp/mnt; mount -o loop /tmp/disk /tmp/mnt")
    guest.control("events time,instructions", "attach sys_fsync")
    spent = int(guest.sh("./syncs /tmp/mnt/file 200; umount /tmp/mnt; rm /tmp/disk"))
    row = guest.region("probe/sys_fsync")
    guest.control("detach *", "events cycles,instructions")
    assert (row["calls"], row["off_cpu"]["calls"], drops(row)) == (200, 200, {})
    assert row["events"]["time"]["sum"] == pytest.approx(spent, rel=0.05)


def test_other_switches_stay_cheap_while_ten_thousand_tasks_sleep_in_spans(guest):
    def switch():
        """The kernel's own part is 14 instructions longer in some runs."""
        return min(map(int, guest.sh("for i in $(seq 12); do ./pingpong; done").split()))

    def added():
        return switch() - base

    base = switch()
    with guest.loaded("sleepers"):
        alone = added()
        guest.sh(f"echo 20000 >/proc/sys/kernel/threads-max; echo 10000 >{SLEEPERS}/sleep")
        crowded = added()
        guest.sh(f"echo 1 >{SLEEPERS}/wake")
        row = guest.region("sleepers/sleep")
        guest.control("disable *")
        disabled = added()
    assert 20 < alone <= 60 and 20 < crowded <= 60 and abs(disabled) <= 15
    assert (row["calls"], row["off_cpu"]["calls"], drops(row)) == (10000, 10000, {})
    assert row["events"]["instructions"]["p50"] < 10_000


def test_tasks_that_never_end_their_spans_leave_nothing_behind(guest):
    """More of them come and go than the table of sleeping tasks has entries."""
    with guest.loaded("sleepers"):
        guest.sh(f"cd {SLEEPERS}; for i in $(seq 34); do echo 1000 >sleep; echo 0 >wake; done; "
                 "echo 1000 >sleep; echo 1 >wake")
        row = guest.region("sleepers/sleep")
    assert (row["calls"], drops(row)) == (1000, {})
