# SPDX-License-Identifier: GPL-2.0
"""The PMUs of Intel, Alder Lake and Zen 4, a guest each. Some tests of other files run again."""

import pytest

import test_sharing
import test_vm_model
from harness import guest_fixture, machine
from subject import PARAMETERS, free_counters, subject
from test_kunit import parse, run_modules
from test_vm_model import trials

__all__ = ["parse", "subject", "trials"]

guest = guest_fixture(*(machine(target, modules=["subject", "hog", "vm_model"], programs=["spin"],
                                packages=["linux-perf"])
                        for target in ("x86-intel", "x86-hybrid", "x86-zen4")))

CPU1 = "/sys/devices/system/cpu/cpu1/online"
LIE = "/sys/module/pmu_model/parameters/lie"
DRIVERS = {
    "x86-intel": ["Skylake events, Intel PMU driver", "max period:             000000007fffffff"],
    "x86-hybrid": ["Alderlake Hybrid events, full-width counters", "cpu_core PMU", "cpu_atom PMU"],
    "x86-zen4": ["Fam17h+ core perfctr, AMD PMU driver", "version:                2"],
}
# For each CPU, those that can count cycles and that the watchdog leaves.
FREE_COUNTERS = {"x86-intel": [4], "x86-hybrid": [8, 6], "x86-zen4": [5]}
# A raw event, and its count for 1,024 instructions on each CPU.
RAW = {"x86-intel": ("r2c2", [1280]), "x86-hybrid": ("r2c2", [1280, 4]), "x86-zen4": ("rc2", [256])}


@pytest.fixture
def one_cpu(guest):
    """CPUs that take turns count each other's instructions."""
    switch = f"if [ -e {CPU1} ]; then echo {{}} >{CPU1}; fi"
    guest.sh(switch.format(0))
    yield
    if guest.running:
        guest.sh(switch.format(1))


def row_on(guest, cpu, job, name):
    guest.control("reset subject/*")
    guest.sh(f"taskset -p {1 << cpu:x} $$; echo {job} 256 >{PARAMETERS}/run")
    return guest.region(f"subject/{name}")


def test_linux_binds_its_own_driver(guest):
    log = guest.sh("dmesg")
    assert [line for line in DRIVERS[guest.machine.target] if line not in log] == []
    expected = FREE_COUNTERS[guest.machine.target]
    assert [len(free_counters(guest, cpu)) for cpu in range(len(expected))] == expected


def test_the_hooks_work(trials):
    test_vm_model.test_rdpmc_counts_as_one_instruction(trials)
    test_vm_model.test_overflows_and_moves_happen_and_lose_nothing(trials)


def test_each_core_type_counts_by_its_own_codes(guest, subject):
    raw, rates = RAW[guest.machine.target]
    guest.control(f"events instructions,ref-cycles,{raw}")
    for cpu, rate in enumerate(rates):
        row = row_on(guest, cpu, "staged", "staged.large")
        assert abs(row["events"]["instructions"]["min"] - 1000) <= 2
        assert row["events"]["ref-cycles"]["min"] == pytest.approx(1500, abs=4)
        assert row["events"][raw]["min"] == pytest.approx(1000 * rate / 1024, abs=3)


@pytest.mark.parametrize("percent", [10, -5])
def test_a_counter_can_lie(guest, subject, percent):
    guest.sh(f"echo {percent} >{LIE}")
    large = row_on(guest, 0, "staged", "staged.large")["events"]
    guest.sh(f"echo 0 >{LIE}")
    small = guest.region("subject/staged.small")["events"]
    # The floor was measured before the lie, and is wrong by as much in both stages.
    more = {name: large[name]["min"] - small[name]["min"] for name in large}
    assert more["instructions"] == pytest.approx(990 * (1 + percent / 100), abs=3)
    assert more["cycles"] == pytest.approx(2 * 990, abs=4)


@pytest.mark.parametrize("suite", ["counters", "regions", "own_counters"])
def test_suite(guest, suite, parse, record_property):
    run_modules(guest, [f"kpmc_{suite}_kunit"], parse, record_property)


def test_disturbances(guest, one_cpu, parse, record_property):
    run_modules(guest, ["kpmc_nmi_kunit"], parse, record_property, "stride=7")


def test_perf_moves_the_counters(guest, one_cpu):
    test_sharing.test_perf_moves_the_counters(guest)


def test_perf_record_is_right_beside_kpmc(guest, one_cpu):
    test_sharing.test_perf_record_is_right_beside_kpmc(guest)


def test_the_nmi_watchdog_comes_and_goes(guest, one_cpu, subject):
    test_sharing.test_the_nmi_watchdog_comes_and_goes(guest, subject)


@pytest.mark.parametrize("module", ["kvm_intel", "kvm_amd"])
def test_vm_is_refused_with_a_mediated_pmu(guest, module):
    """This kernel has no KVM, so a file stands in for its parameter."""
    file = f"/sys/module/{module}/parameters/enable_mediated_pmu"
    guest.sh(f"mount -t tmpfs none /sys/module; mkdir -p $(dirname {file}); echo N >{file}")
    try:
        guest.control("vm 1", "vm off")
        guest.sh(f"echo Y >{file}")
        assert "KVM has enable_mediated_pmu on" in guest.refused("vm 1")
    finally:
        guest.sh("umount /sys/module")


def test_vm_reads_a_parameter_that_shares_the_lock_of_kpmcs_own(guest):
    """KVM's does where both are built in. One of kpmc's stands in for it."""
    ours, kvm = "/tmp/module/kpmc/parameters", "/sys/module/kvm_intel/parameters"
    guest.sh(f"""mkdir -p /tmp/module; mount --bind /sys/module /tmp/module
        mount -t tmpfs none /sys/module; mkdir -p {kvm}
        ln -s {ours}/memory_limit_mb {kvm}/enable_mediated_pmu""")
    try:
        guest.sh(f"echo vm 1 >{ours}/control", timeout=60)
        assert "instructions" in guest.read("vm")
        guest.control("vm off")
    finally:
        if guest.running:
            guest.sh("umount /sys/module /tmp/module")


def test_the_watchdog_catches_a_hard_lockup(guest, one_cpu):
    test_vm_model.test_the_watchdog_catches_a_hard_lockup(guest)
