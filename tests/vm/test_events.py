# SPDX-License-Identifier: GPL-2.0
"""Event lists on real drivers, on a poor PMU and on none. KUnit has the encodings."""

import json
import re

import pytest

from harness import guest_fixture, machine
from subject import (assert_counts, assert_reads, drops, free_counters, reloaded, run, subject,
                     table, warnings)

__all__ = ["subject"]

SEVEN = ("cycles,instructions,cycles:k,instructions:k,instructions:u,r8,"
         "cpu/event=0x11,name=ticks/")


class TestArm64:
    guest = guest_fixture(machine("arm64", modules=["subject", "hog"]), scope="class")

    def test_eight_events_at_once(self, guest, subject):
        guest.control(f"events {SEVEN},time")
        row = run(guest, "work", 10)
        assert list(row["events"]) == [*SEVEN.split(",")[:6], "ticks", "time"]
        assert row["events"].pop("instructions:u")["max"] == 0
        # The guest's clock ticks every 16 ns.
        assert row["events"].pop("time")["p50"] == pytest.approx(100, abs=32)
        for event in row["events"]:
            assert_reads(row, 100, event)

    @pytest.mark.parametrize("length", [1, 3, 4, 5])
    def test_each_length_of_list_reads_laps(self, guest, subject, length):
        names = ["r8", "cycles", "instructions:H", "cycles:kh", "instructions:ukH"][:length]
        guest.control(f"events {','.join(names)}")
        whole = run(guest, "staged", 5)
        for event in names:
            assert_reads(whole, 1010, event)
            assert_reads(guest.region("subject/staged.large"), 1000, event)

    def test_a_list_that_cannot_run_is_refused_whole(self, guest, subject):
        before = run(guest, "work", 5)
        for text, cause in {
            "cycles,instructons": "unknown event 'instructons'; the nearest is 'instructions'",
            "cycles,LLC-load-misses": "LLC-load-misses on CPU 0: not on this CPU",
            "LLC-load-misses:k": "; this CPU has cycles",
            "inst_retired": "only the kpmc command resolves",
            "{cycles,instructions}:S": "'S' is for sampling",
            f"{SEVEN},ref-cycles": "ref-cycles on CPU 0: not on this CPU",
            f"{SEVEN},r11": "r11 on CPU 0: no free counter",
            f"{SEVEN},time,r11": "r11: a list has at most 8 events",
            "cpu/event=8,umask=1/": "this processor has no term 'umask'",
            "cpu_atom/cycles/": "no CPU has a PMU called 'cpu_atom'",
        }.items():
            assert cause in guest.refused(f"events {text}\n")
            assert guest.region("subject/work") == before
        after = run(guest, "work", 5)
        assert (after["calls"], after["epoch"]) == (10, before["epoch"])
        assert_reads(after, 100)

    def test_perfs_spellings_count(self, guest, subject):
        guest.control("events {r08,cycles/name='a,b'/}:k,instructions:k:u,0:1")
        row = run(guest, "work", 10)
        assert list(row["events"]) == ["r08:k", "a,b", "instructions:k:u", "0:1"]
        for event in row["events"]:
            assert_reads(row, 100, event)

    def test_a_refusal_leaves_the_idle_status_alone(self, guest):
        before = guest.read("status")
        guest.refused(f"events {SEVEN},r11\n")
        assert guest.read("status") == before

    def test_no_counter_is_held_while_nothing_is_enabled(self, guest):
        assert len(free_counters(guest)) == 7
        with guest.loaded("subject"):
            assert len(free_counters(guest)) == 5
            guest.control("disable *")
            assert len(free_counters(guest)) == 7
            guest.control("enable subject/work")
        assert len(free_counters(guest)) == 7

    def test_a_full_pmu_is_named_and_recovered_from(self, guest):
        with guest.loaded("hog", "leave=1"):
            guest.insmod("subject")
            row = run(guest, "work", 5)
            assert drops(row) == {"counter_lost": 5}
            assert row["events"] == {"cycles": None, "instructions": None}
            assert "instructions on CPU 0: no free counter" in warnings(guest)
            assert re.search("instructions +degraded", guest.read("status"))
        guest.sh("sleep 1")
        assert not warnings(guest)
        assert_counts(guest)
        guest.rmmod("subject")

    def test_loading_beside_a_full_pmu_keeps_the_default_list(self, guest):
        guest.insmod("hog")
        with reloaded(guest), guest.loaded("subject"):
            assert "cycles on CPU 0: no free counter" in warnings(guest)
            guest.sh("rmmod hog; sleep 1")
            assert_counts(guest)


class TestAmd:
    """The model's rates are in tools/vm/model/amd.c."""

    guest = guest_fixture(machine("x86-model", modules=["subject"], append="nmi_watchdog=0"),
                          scope="class")

    def test_a_wide_event_number_is_encoded_for_amd(self, guest, subject):
        guest.control("events cpu/event=0x1c7/,r1000000c7,r1c7")
        run(guest, "staged", 5)
        figures = guest.region("subject/staged.large")["events"]
        assert [event["min"] for event in figures.values()] == pytest.approx([750, 750, 0], abs=3)

    @pytest.mark.parametrize("events, ratios", [
        ("cycles,instructions,branches,branch-misses",
         {"ipc": 0.5, "branch-misses%": 3.125, "branch-misses/ki": 7.8}),
        ("L1-dcache-loads,L1-dcache-load-misses,cache-references,cache-misses",
         {"L1-dcache-load-misses%": 8.33, "cache-misses%": 25}),
    ])
    def test_ratios(self, guest, subject, events, ratios):
        guest.control(f"events {events}")
        run(guest, "exposed", 1)
        cells = table(guest)["subject/exposed"]
        assert {name: float(cells[name]) for name in ratios} == pytest.approx(ratios, rel=0.01)

    def test_a_misleading_name_is_warned_of(self, guest, subject):
        assert "Zen" not in warnings(guest)
        guest.control("events cache-misses")
        assert "cache-misses: on AMD Zen this counts the L2 cache" in warnings(guest)

    def test_what_spoils_numbers_is_warned_of(self, guest):
        assert re.search("hypervisor.*\n.*lockdep", warnings(guest))


class TestNoPmu:
    guest = guest_fixture(machine("x86-nopmu", modules=["subject", "fake_pmu"]), scope="class")

    def test_time_is_measured_and_never_called_cycles(self, guest):
        with guest.loaded("subject"):
            run(guest, "staged", 10)
            figures = guest.region("subject/staged.large")["events"]
            cells = table(guest)["subject/staged.large"]
            assert "cycles" not in guest.read("regions") + guest.read("histograms/subject/staged")
        assert list(figures) == ["time"] and figures["time"]["min"] == pytest.approx(1000, abs=10)
        assert cells["ipc"] == "n/a" and float(cells["time(ns)"]) > 0
        assert re.match("measuring time only.*this kernel has no PMU driver", warnings(guest))

    def test_counters_are_refused_by_name(self, guest):
        assert "instructions on CPU 0: this kernel has no PMU driver" in \
            guest.refused("events time,instructions\n")
        guest.control("read perf", "read relaxed", "read serialized")
        assert guest.snapshot()["event_names"] == ["time"]

    def test_a_counter_that_counts_nothing_fails_the_self_check(self, guest):
        with guest.loaded("fake_pmu", "stuck=1"), reloaded(guest):
            assert guest.snapshot()["event_names"] == ["time"]
            assert "cycles on CPU 0: self-check failed: counted 0 in" in warnings(guest)

    def test_a_pmu_without_filters_or_direct_reads(self, guest):
        with guest.loaded("fake_pmu"), reloaded(guest), guest.loaded("subject"):
            assert "try 'read perf'" in warnings(guest)
            guest.control("read perf", "events cycles,instructions")
            assert_counts(guest)
            assert "cycles:k on CPU 0: this PMU cannot filter user from kernel" in \
                guest.refused("events cycles:k\n")
            assert "cannot count guest and host" in guest.refused("events cycles:G\n")

            guest.sh("echo 1 >/sys/module/fake_pmu/parameters/stuck")
            guest.control("disable *", "enable *")
            (core,) = guest.snapshot()["core_types"]
            assert (core["state"], core["self_check"]) == ("degraded", "failed")
            assert drops(run(guest, "empty", 3)) == {"counter_lost": 3}


class TestHybrid:
    guest = guest_fixture(machine("x86-hybrid", modules=["subject"]), scope="class")

    def test_bits_that_the_driver_would_clear_are_refused(self, guest):
        for text in "cpu/event=0xc0,eq/", "cpu/event=0xc0,umask=0x100/":
            assert "this PMU has no 'eq', and no 'umask' over 0xff" in \
                guest.refused(f"events {text}\n")

    def test_a_missing_register_is_explained_and_the_substitute_works(self, guest):
        refusal = guest.refused("events LLC-load-misses\n")
        assert "needs an extra register" in refusal and "this CPU has cache-misses" in refusal
        guest.control("events cache-misses")

    def test_the_command_finds_each_core_types_names(self, guest, subject):
        guest.sh("kpmc record --force -d 0.01 -e cpu_atom/instructions,cmask=0/,r00c0:k:u")
        data = json.loads(guest.get("kpmc.json"))
        assert data["event_names"] == ["cpu_atom/instructions,cmask=0/", "r00c0:k:u"]
        assert "cpu_atom/config=0xc0," in guest.get("kpmc.json").decode()
