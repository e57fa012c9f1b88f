# SPDX-License-Identifier: GPL-2.0
"""Tasks, own counters, callbacks and guests, where lockdep, KASAN and kmemleak judge too."""

import pytest

from counting import (DEBUG, PARAMETERS, by_task, counting_machine, open_counter, overflows,
                      reading, resume, rows, start, tidy, total)
from harness import CONTROL, guest_fixture

__all__ = ["tidy"]

SPIN = f"echo 1000000 >{PARAMETERS}/spin"

guest = guest_fixture(counting_machine("arm64-debug", cpus=2),
                      counting_machine("x86-model", cpus=2))


def set_online(guest, cpu, online):
    guest.sh(f"echo {int(online)} >/sys/devices/system/cpu/cpu{cpu}/online")


def failures(guest, path, text):
    """Write @text with each allocation failing in turn, and return how many writes failed."""
    script = f"""
        exec 3>{path}; n=1 failed=0
        while [ $n -lt 100 ]; do
            echo $n >/proc/self/fail-nth
            echo '{text}' >&3 2>/dev/null && status=0 || status=1
            read -r left </proc/self/fail-nth
            echo 0 >/proc/self/fail-nth
            [ $status = 1 ] || [ $left = 0 ] || break
            failed=$((failed + status)) n=$((n + 1))
            printf 'tasks off\\nvm off\\n' >{CONTROL}
        done
        echo $status $failed"""
    guest.sh("cd /sys/kernel/debug/failslab; echo N >ignore-gfp-wait; echo 0 >verbose")
    status, failed = guest.run(script).stdout.split()
    assert status == "0"
    return int(failed)


def test_an_offline_cpu_and_a_dead_task_say_so(guest):
    set_online(guest, 1, False)
    offline = open_counter(guest, "cpu 1 cycles")
    set_online(guest, 1, True)
    assert "No such device" in offline.stderr and "CPU 1 is offline" in offline.log
    dead = open_counter(guest, "task $(sh -c 'echo $$') cycles")
    assert "No such process" in dead.stderr and "no such task" in dead.log


def test_counts_carry_on_through_hotplug_and_suspend(guest):
    set_online(guest, 1, False)
    assert not open_counter(guest, "cpu -1 instructions").status
    last = 0
    for _ in range(2):
        set_online(guest, 1, True)
        guest.sh(f"taskset 2 sh -c '{SPIN}'")
        count, enabled, running = reading(guest, 1)
        assert count > last + 2_000_000 and enabled == running
        last = count
        set_online(guest, 1, False)
        assert "No such device" in guest.run(f"cat {PARAMETERS}/counter").stderr
    assert reading(guest, 0)[0] + last < reading(guest)[0]
    set_online(guest, 1, True)

    before = reading(guest, 0)[0]
    guest.sh("echo 0 >/sys/module/suspend/parameters/pm_test_delay; "
             "echo freezer >/sys/power/pm_test; echo freeze >/sys/power/state")
    atomic = guest.sh(f"taskset 1 sh -c '{SPIN}; cat {PARAMETERS}/atomic'")
    assert before + 2_000_000 < int(atomic) < reading(guest, 0)[0]


def test_a_cpus_failure_ends_when_it_goes_offline(guest):
    guest.sh(f"echo 1 >{PARAMETERS}/rivals")
    set_online(guest, 1, False)
    assert not open_counter(guest, "cpu -1 instructions").status
    set_online(guest, 1, True)
    busy = guest.run(f"usleep 200000; cat {PARAMETERS}/counter")
    set_online(guest, 1, False)
    try:
        count, enabled, running = reading(guest)
    finally:
        set_online(guest, 1, True)
    assert "busy" in busy.stderr
    # The sum is readable again, and shows the time that CPU 1 was online and not counted.
    assert count > 0 and enabled - running >= 200_000_000


def test_the_sample_shows_each_core(guest):
    if guest.machine.target == "x86-model":
        parameters = []
    else:
        log = guest.run("insmod kpmc_llc.ko").log
        assert "cache-misses on CPU 0: not on" in log and "this CPU has cycles" in log
        parameters = ["event=instructions"]
    with guest.loaded("kpmc_llc", *parameters):
        _, *lines = guest.read(f"{DEBUG}/kpmc_llc").splitlines()
    table = [[int(n) for n in line.split()] for line in lines]
    assert [row[0] for row in table] == [0, 1]
    assert all(count > 0 and enabled == running > 0 for _, count, enabled, running in table)


@pytest.mark.parametrize("event", ["cycles", "time"])
def test_the_overflow_sample_is_called(guest, event):
    with guest.loaded("kpmc_overflow", f"event={event}", "period=50000000"):
        set_online(guest, 1, False)
        guest.sh("sleep 1")
        calls, count, throttles = overflows(guest)
        set_online(guest, 1, True)
    assert calls >= 19 and not throttles
    assert count / 50_000_000 == pytest.approx(calls, abs=1.5)


def test_throttling_is_reported(guest):
    rate = "/proc/sys/kernel/perf_event_max_sample_rate"
    guest.sh(f"cp {rate} /tmp/rate; echo 500 >{rate}")
    with guest.loaded("kpmc_overflow", "period=500000"):
        guest.sh(f"taskset 1 sh -c 'for i in $(seq 20); do {SPIN}; done'")
        calls, _, throttles = overflows(guest)
    guest.sh(f"cat /tmp/rate >{rate}")
    assert calls and throttles


def test_a_process_with_many_threads(guest):
    pid = start(guest, "./load crowd 20")
    guest.control("events instructions", f"vm {pid}")
    guest.sh(f"kill -CONT {pid}; sleep 1")
    counts = guest.snapshot()["vm"]["events"]["instructions"]
    assert counts["guest"] == 0 and counts["host"] > 0


def test_any_allocation_of_a_counter_may_fail(guest):
    pid = start(guest, "./load work 1")
    assert failures(guest, f"{PARAMETERS}/counter", "cpu -1 cycles,instructions") > 3
    assert failures(guest, f"{PARAMETERS}/counter", f"task {pid} instructions") > 3
    assert failures(guest, CONTROL, f"vm {pid}") > 3
    resume(guest, pid)
    assert reading(guest)[0] > 0


def test_brief_tasks_leak_nothing_while_being_read(guest):
    guest.control("tasks on")
    guest.sh("./load brief 1000 & while kill -0 $! 2>/dev/null; do "
             "cat /sys/kernel/debug/kpmc/tasks >/dev/null; usleep 100000; done")
    table = by_task(guest)
    assert len(table) < 40 and table["(exited)"]["switches"] >= 1000


def test_counts_and_following_survive_hotplug_and_new_lists(guest):
    guest.control("enable counting/*", "tasks on")
    guest.sh(f"(while :; do echo 1000 1 >{PARAMETERS}/nap; done) & echo $! >/tmp/napper")
    for events in "instructions", "cycles,instructions":
        set_online(guest, 1, False)
        guest.control(f"events {events}")
        set_online(guest, 1, True)
    guest.sh("kill $(cat /tmp/napper); sleep 1")
    guest.sh(f"echo 100000 0 1 0 >{PARAMETERS}/tour")
    assert guest.region("counting/tour")["events"]["instructions"]["min"] > 600_000
    # CPU 1 switched tasks before its counters were back.
    assert any(row["dropped"] for row in rows(guest))


def test_a_span_whose_task_ran_uncounted_is_dropped(guest):
    guest.control("enable counting/*")
    guest.sh(f"taskset 2 sh -c 'echo 1 1000 >{PARAMETERS}/nap' & usleep 300000; "
             "echo 0 >/sys/module/suspend/parameters/pm_test_delay; "
             "echo freezer >/sys/power/pm_test; echo freeze >/sys/power/state; wait")
    guest.sh(f"echo 1 1 >{PARAMETERS}/nap")
    region = guest.region("counting/nap")
    assert (region["calls"], region["dropped"]["counter_lost"]) == (1, 1)


def test_any_allocation_of_tasks_may_fail(guest):
    assert failures(guest, CONTROL, "tasks on") > 0
    assert total(rows(guest))


def test_kpmc_unloads_with_tasks_on(guest):
    guest.control("tasks on", "vm 1")
    guest.rmmod("counting", "kpmc")
    guest.insmod("kpmc")
    guest.insmod("counting")
    assert guest.snapshot()["tasks"]["rows"] == []
