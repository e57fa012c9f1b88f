# SPDX-License-Identifier: GPL-2.0
"""The x86-model target's PMU, judged by Linux's driver and the real perf, without kpmc."""

import re

import pytest

from harness import KernelReport, guest_fixture, machine

LOOP = 20_000_000

guest = guest_fixture(machine("x86-model", modules=["vm_model"], programs=["vm_loop"],
                              packages=["linux-perf"], load=False))


def perf_stat(guest, *events):
    table = guest.sh(f"perf stat -x, -e {','.join(events)} ./vm_loop 2>&1")
    return [int(line.split(",")[0]) for line in table.splitlines()]


@pytest.mark.parametrize("rates", [
    {"cycles": 2048, "instructions": 1024, "r1000000c7": 768},
    {"cache-references": 64, "cache-misses": 16, "rc7": 0},
    {"branches": 256, "branch-misses": 8, "L1-dcache-load-misses": 32},
], ids=",".join)
def test_each_event_has_its_rate_in_user_mode(guest, rates):
    # The C library's start, and the way into each interrupt, add a little.
    assert perf_stat(guest, *(f"{event}:u" for event in rates)) == \
        [pytest.approx(LOOP * rate / 1024, rel=0.005) for rate in rates.values()]


def test_user_and_kernel_add_up(guest):
    user, kernel, both = perf_stat(guest, "instructions:u", "instructions:k", "instructions")
    assert 0 < kernel < user
    assert user + kernel == pytest.approx(both, rel=0.001)


def test_overflows_sample_the_interrupted_code(guest):
    guest.sh(f"perf record -q -o /tmp/data -e instructions:u -c {LOOP // 100} ./vm_loop >/dev/null")
    symbols = guest.sh("perf script -i /tmp/data -F ip,sym").split()[1::2]
    assert 98 <= symbols.count("main") <= 101


@pytest.fixture(scope="module")
def trials(guest):
    """A second CPU is taken offline: the trials are for the first, and count every instruction."""
    switch = "for cpu in $(ls -d /sys/devices/system/cpu/cpu[1-9]); do echo {} >$cpu/online; done"
    guest.sh(switch.format(0))
    log = guest.run("insmod vm_model.ko && rmmod vm_model").log
    guest.sh(switch.format(1))
    return {name: {key: int(value) for key, value in re.findall(r"(\w+)=(-?\d+)", values)}
            for name, values in re.findall(r"vm_model ([\w-]+): (.*)", log)}


def test_rdpmc_counts_as_one_instruction(trials):
    assert trials["plain"]["raw"] == trials["step-rdpmc"]["raw"] == 102


def test_a_hook_runs_on_its_side_of_its_rdpmc(trials):
    sides = ["before-first", "after-first", "before-second", "after-second"]
    assert [trials[side]["raw"] for side in sides] == [102, 1102, 1102, 102]
    assert trials["nmi"] == {"raw": 102, "nmis": 1}


def test_an_nmi_comes_at_one_instruction_or_at_each(trials):
    assert trials["nmi-at-20"]["nmis"] == 1
    assert trials["nmi-at-21"]["offset"] == trials["nmi-at-20"]["offset"] + 1
    assert trials["step-rdpmc"]["nmis"] == trials["step-rdpmc"]["steps"] > 102


def test_overflows_and_moves_happen_and_lose_nothing(trials):
    assert trials["overflow"]["overflows"] == trials["overflow"]["steps"] > 50
    assert trials["overflow-soon"]["overflows"] == 1
    assert trials["move"]["moved"]
    for name in ("overflow", "overflow-soon", "move"):
        assert trials[name]["total"] == trials["step"]["total"]


def test_the_watchdog_catches_a_hard_lockup(guest):
    with pytest.raises(KernelReport, match="hard LOCKUP"):
        guest.sh("insmod vm_model.ko lockup=40")
