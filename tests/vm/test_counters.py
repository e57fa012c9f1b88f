# SPDX-License-Identifier: GPL-2.0
"""A driver's own counters, overflow callbacks and guests, beyond what KUnit can arrange."""

import re

import pytest

from counting import (DEBUG, PARAMETERS, counting_machine, open_counter, overflows, reading, resume,
                      start, tidy)
from harness import guest_fixture

__all__ = ["tidy"]


class TestGuests:
    guest = guest_fixture(counting_machine("arm64-kvm", "kvm_loop"), scope="class")

    # kvm_loop's three vCPUs: two instructions a loop. The store after it traps, and never retires.
    LOOPS = 1 << 22
    INSTRUCTIONS = 3 * 2 * LOOPS

    def finish(self, guest, pid):
        guest.sh(f"kill -CONT {pid}; while [ -e /proc/{pid}/fd/0 ]; do usleep 50000; done")

    def test_a_guests_loop_reads_exactly_on_early_and_late_threads(self, guest):
        assert guest.snapshot()["vm"] is None
        pid, neighbour = (start(guest, f"./kvm_loop {self.LOOPS}") for _ in range(2))
        guest.control(f"vm {pid}")
        guest.sh(f"kill -CONT {neighbour}")
        self.finish(guest, pid)

        vm = guest.snapshot()["vm"]
        counts = vm["events"]["instructions"]
        assert vm["pid"] == pid
        assert counts["guest"] == self.INSTRUCTIONS
        assert 0 < counts["host"] < self.INSTRUCTIONS / 4
        assert re.search(rf"instructions +{counts['guest']} +{counts['host']} +100.0\n",
                         guest.read("vm"))
        guest.control("vm off")
        assert guest.snapshot()["vm"] is None

    def test_the_sample_counts_a_guest(self, guest):
        pid = start(guest, f"./kvm_loop {self.LOOPS}")
        refusal = guest.run(f"insmod kpmc_guest.ko pid={pid}")
        assert refusal.status and "cache-misses on CPU 0: not on this CPU" in refusal.log
        with guest.loaded("kpmc_guest", f"pid={pid}", "event=instructions"):
            self.finish(guest, pid)
            words = guest.read(f"{DEBUG}/kpmc_guest").split()
        assert words[:2] == ["guest", str(self.INSTRUCTIONS)]

    def test_events_that_took_turns_are_not_shown(self, guest):
        pid = start(guest, f"./kvm_loop {self.LOOPS * 4}")
        guest.control("events cycles,instructions,cycles:k,instructions:k,time", f"vm {pid}")
        self.finish(guest, pid)
        events = guest.snapshot()["vm"]["events"]
        assert events.pop("time") == {"guest": None, "host": None}
        assert any(None in sides.values() for sides in events.values())
        assert "n/a" in guest.read("vm")

    def test_refusals_say_why_and_keep_the_guest(self, guest):
        guest.control("vm 1")
        dead = guest.sh("sh -c 'echo $$'").strip()
        assert f"no process has pid {dead}" in guest.refused(f"vm {dead}")
        zombie = guest.sh("sh -c 'sleep 1 & echo $! >/tmp/zombie; exec ./load name parent' & "
                          "sleep 2; cat /tmp/zombie").strip()
        assert f"process {zombie} has exited" in guest.refused(f"vm {zombie}")
        assert "the pid must be a number" in guest.refused("vm qemu")
        guest.control("events cycles:H")
        assert "drop G and H" in guest.refused("vm 1")
        assert list(guest.snapshot()["vm"]["events"]) == ["cycles", "instructions"]


class TestCoreTypes:
    guest = guest_fixture(counting_machine("arm64-biglittle"), scope="class")

    def test_a_task_is_counted_on_every_core_type(self, guest):
        atomic = guest.sh(f"cd {PARAMETERS}; echo task $$ instructions:k >counter; "
                          "echo 5000000 0 3 1 >tour; read -r count <atomic; echo $count")
        count, enabled, running = reading(guest)
        assert 30_000_000 < int(atomic) < count
        assert running == pytest.approx(enabled, rel=0.01)

    def test_an_event_of_one_core_type_runs_only_there(self, guest):
        name = guest.snapshot()["core_types"][1]["name"]
        guest.sh(f"cd {PARAMETERS}; taskset -p 1 $$; echo task $$ {name}/event=8/ >counter; "
                 "echo 20000000 0 3 1 >tour")
        count, enabled, running = reading(guest)
        assert count > 40_000_000
        assert running == pytest.approx(enabled / 3, rel=0.2)


class TestOtherKernels:
    guest = guest_fixture(counting_machine("arm64-6.1"), counting_machine("arm64-rt"),
                          counting_machine("x86-nopmu"), scope="class")

    def test_a_task_reads_the_same_both_ways(self, guest):
        event = guest.snapshot()["event_names"][-1]
        pid = start(guest, "./load work 20000000")
        assert not open_counter(guest, f"task {pid} {event}").status
        guest.control("tasks on")
        resume(guest, pid)
        row, = (row for row in guest.snapshot()["tasks"]["rows"] if row["pid"] == pid)
        count, enabled, running = reading(guest)
        assert count == pytest.approx(40_000_000, rel=0.02) and enabled == running
        assert row["events"][event] == pytest.approx(count, rel=0.02)

    def test_a_callback_comes(self, guest):
        event = guest.snapshot()["event_names"][0]
        with guest.loaded("kpmc_overflow", f"event={event}"):
            guest.sh("sleep 1")
            assert overflows(guest)[0] == pytest.approx(100, abs=10)

    def test_compiled_out_is_harmless(self, guest):
        with guest.loaded("counting_off"):
            assert "counting_off" not in guest.sh("ls /sys/module/kpmc/holders")
