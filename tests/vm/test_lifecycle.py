# SPDX-License-Identifier: GPL-2.0
"""Hotplug, suspend, unloading and failures, under load. The harness reports warnings and leaks.

What repeats a hundred times runs on the x86 model, which is much quicker for having no KASAN.
"""

import errno
import re

import pytest

from harness import CONTROL, DEBUGFS, guest_fixture, machine
from subject import PARAMETERS, assert_counts, drops, kept_or_dropped, rows, run, warnings

ONLINE = "/sys/devices/system/cpu/cpu{}/online"
PERCPU_FAILURES = "/sys/module/saboteur/parameters/percpu_failures"
SLOW = 1200


@pytest.fixture
def load(guest):
    with guest.loaded("subject", "load=1", "pause_us=20000"):
        yield


def assert_all_count(guest):
    for cpu in range(guest.machine.cpus):
        assert_counts(guest, cpu)


def assert_every_span_is_accounted_for(guest):
    made = int(guest.sh(f"echo 0 >{PARAMETERS}/load; sleep 0.3; cat {PARAMETERS}/made"))
    row = guest.region("subject/busy")
    assert kept_or_dropped(row) == made > 0
    assert abs(row["events"]["instructions"]["min"] - 1000) <= 2
    assert row["events"]["instructions"]["max"] < 1 << 30


def assert_survives_sleep(guest, level, state):
    before = run(guest, "work", 7)
    guest.sh(f"""echo 0 >/sys/module/suspend/parameters/pm_test_delay
        echo {1 << 30} >/sys/power/image_size; echo {level} >/sys/power/pm_test
        echo open 1 >{PARAMETERS}/run
        echo {state} >/sys/power/state
        echo close 1 >{PARAMETERS}/run""", timeout=SLOW)
    found = rows(guest)
    held = found["subject/held"]
    assert (held["calls"], sum(drops(held).values())) == (0, 1)
    assert found["subject/work"] == before
    assert_every_span_is_accounted_for(guest)
    assert_all_count(guest)


class TestWithKasan:
    guest = guest_fixture(machine("arm64-debug", cpus=3, shift=3, modules=["subject"]),
                          scope="class")

    def test_the_debugging_tools_are_warned_of(self, guest):
        assert re.search("KASAN.*\n.*lockdep", warnings(guest))

    def test_unloading_and_loading_with_a_cpu_offline(self, guest):
        guest.sh(f"""insmod subject.ko load=1; sleep 0.2; echo 0 >{ONLINE.format(1)}
            rmmod subject kpmc; insmod kpmc.ko""")
        with guest.loaded("subject"):
            guest.sh(f"echo 1 >{ONLINE.format(1)}")
            assert_counts(guest, 1)

    def test_a_driver_goes_while_its_files_are_read(self, guest):
        seen = guest.sh(f"""
            for files in 'histograms/subject/[bw]*' 'regions snapshot.json'; do
                (cd {DEBUGFS}; until [ -e /tmp/stop ]; do cat $files || :; sleep 0.1; done) &
            done 2>/dev/null >>/tmp/seen
            insmod subject.ko fail=1 2>/dev/null && exit 1
            insmod subject.ko load=1
            : >/tmp/seen
            for n in $(seq 100); do grep -q subject/work /tmp/seen && break; sleep 0.1; done
            exec 3<{DEBUGFS}/histograms/subject/busy
            rmmod subject
            cat <&3 2>/dev/null && exit 1
            touch /tmp/stop; wait; cat /tmp/seen; rm /tmp/stop /tmp/seen""", timeout=SLOW)
        assert "subject/work" in seen
        snapshot = guest.snapshot()
        assert (snapshot["regions"], snapshot["memory"]["used"]) == ([], 0)

    def test_commands_race_with_open_spans(self, guest, load):
        online = ONLINE.format(2)
        guest.sh(f"""
            twice() {{ for line in "$@" "$@"; do echo "$line" >{CONTROL}; done; }}
            twice 'disable *' 'reset *' 'enable *' 'reset */staged.large' & first=$!
            twice 'events instructions,time,r8' 'read perf' 'events cycles,instructions' \\
                'read serialized' & second=$!
            twice 'sample * 1000' 'clean * on' 'sample * 1' 'clean * off' & third=$!
            for n in 1 2 3; do echo 0 >{online}; cat {DEBUGFS}/regions; echo 1 >{online}; done
            wait $first; wait $second; wait $third
            sleep 0.2; echo 0 >{PARAMETERS}/load; sleep 0.3""", timeout=SLOW)
        found = rows(guest)
        for name, nops in ("busy", 1000), ("staged.large", 1000), ("staged.small", 10):
            row = found[f"subject/{name}"]
            figures = row["events"]["instructions"]
            assert row["calls"] == row["ops"] == sum(bucket[2] for bucket in figures["buckets"]) > 0
            assert abs(figures["min"] - nops) <= 2 and figures["max"] < 1 << 30, row
        assert_all_count(guest)

    @pytest.mark.parametrize("level, state", [("devices", "freeze"), ("core", "disk")])
    def test_suspend_and_hibernation(self, guest, load, level, state):
        assert_survives_sleep(guest, level, state)


class TestStock:
    """Hibernation takes minutes with KASAN, so "make test" has it here."""

    guest = guest_fixture(machine("arm64", cpus=2, shift=3, modules=["subject"]), scope="class")

    def test_hibernation(self, guest, load):
        assert_survives_sleep(guest, "core", "disk")


def fail_each(guest, call, then, lasting):
    """Fail each allocation of @call in turn, and if @lasting all after it as well.

    A record's allocation has a fall-back, so only a lasting failure gets to kpmc.
    Returns each attempt's errno, with what the commands in @then printed after it.
    """
    output = guest.sh(f"""
        for injector in /sys/kernel/debug/failslab /sys/kernel/debug/fail_page_alloc; do
            for setting in ignore-gfp-wait=N task-filter=Y verbose=0 times=-1 \\
                    probability={100 if lasting else 0}; do
                echo ${{setting#*=}} >$injector/${{setting%=*}}
            done
        done
        n=0 reached=1
        while [ $reached = 1 ]; do
            n=$((n + 1))
            ./fail_nth $n {call} >/tmp/outcome
            read error reached </tmp/outcome
            echo "@$error"
            {then}
        done""", timeout=SLOW)
    attempts = [attempt.partition("\n") for attempt in output.split("@")[1:]]
    assert attempts[-1][0] == "0" and len(attempts) > 1
    return [(int(error), text) for error, _, text in attempts]


class TestManyTimes:
    guest = guest_fixture(machine("x86-model", cpus=2, append="slub_debug=P",
                                  modules=["subject", "twins", "saboteur"], programs=["fail_nth"]),
                          scope="class")

    def test_a_hundred_rounds_of_hotplug(self, guest, load):
        before = run(guest, "work", 7, cpu=1)
        online = ONLINE.format(1)
        guest.sh(f"for n in $(seq 100); do echo 0 >{online}; echo 1 >{online}; done", timeout=SLOW)
        assert guest.region("subject/work") == before
        assert_every_span_is_accounted_for(guest)
        assert_all_count(guest)

    def test_changes_reach_a_cpu_that_was_offline(self, guest, load):
        guest.sh(f"echo 0 >{ONLINE.format(1)}")
        guest.control("events instructions")
        guest.sh(f"echo 1 >{ONLINE.format(1)}")
        assert_counts(guest, 1)
        guest.control("events cycles,instructions")

    @pytest.mark.parametrize("lasting", [False, True])
    def test_failures_in_a_change_of_events(self, guest, load, lasting):
        guest.control("disable *", "reset *", "enable */busy", "enable */work")
        attempts = fail_each(guest, f"write {CONTROL} 'events instructions'", f"""
            read list <{DEBUGFS}/status; echo $list; tail -n2 {DEBUGFS}/error_log
            echo events cycles,instructions >{CONTROL}""", lasting)
        for error, text in attempts:
            assert (error, text.split()[1]) in [(0, "instructions"),
                                                (errno.ENOMEM, "cycles,instructions")]
        causes = "".join(text for error, text in attempts if error)
        for cpu in 0, 1:
            assert f"instructions on CPU {cpu}: cannot create its counter (-" in causes
        assert not lasting or "subject/work: no memory for its records" in causes
        guest.sh("sleep 1")
        assert_all_count(guest)

    def test_failures_in_enabling(self, guest, load):
        guest.control("disable *", "reset *")
        attempts = fail_each(guest, f"write {CONTROL} 'enable */[bw]*'", f"""
            grep -E 'memory:|dropped:' {DEBUGFS}/status
            printf 'disable *\\nreset *\\n' >{CONTROL}""", lasting=True)
        assert {(error, text.split()[1]) for error, text in attempts} == \
            {(errno.ENOMEM, "0"), (0, "32")}
        assert any("cycles on CPU 1: cannot create its counter" in text for _, text in attempts)

    @pytest.mark.parametrize("file", ["regions", "snapshot.json", "histograms/subject/busy"])
    def test_failures_in_reading(self, guest, load, file):
        attempts = fail_each(guest, f"read {DEBUGFS}/{file}", "", lasting=False)
        assert {error for error, _ in attempts} <= {0, errno.ENOMEM}

    def test_failures_in_loading_kpmc(self, guest):
        guest.rmmod("kpmc")
        with guest.loaded("saboteur"):
            attempts = fail_each(guest, "load kpmc.ko", f"""
                if [ $error = 0 ]; then rmmod kpmc; fi
                [ ! -e {DEBUGFS} ]""", lasting=False)
            assert int(guest.read(PERCPU_FAILURES))
        guest.insmod("kpmc")
        assert {error for error, _ in attempts} == {0, errno.ENOMEM}
        assert "kpmc: instructions on CPU 1: cannot create its counter" in guest.log

    def test_failures_of_kpmc_never_fail_a_driver(self, guest):
        guest.sh("rmmod kpmc; insmod saboteur.ko; insmod kpmc.ko")
        guest.put("/sys/module/saboteur/parameters/surround", "1")
        attempts = fail_each(guest, "load twins.ko",
                             f"grep warning {DEBUGFS}/status; rmmod twins", lasting=True)
        assert int(guest.read(PERCPU_FAILURES))
        guest.rmmod("saboteur")
        assert {error for error, _ in attempts} == {0}
        for trouble in ("not registered: out of memory", "no memory for one of its stages",
                        "not enabled: out of memory", "cycles on CPU 1: cannot create its counter"):
            assert any(trouble in text for _, text in attempts), trouble
        assert guest.sh(f"ls {DEBUGFS}/histograms") == ""
        assert "memory" not in warnings(guest)
