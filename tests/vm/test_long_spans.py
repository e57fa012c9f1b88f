# SPDX-License-Identifier: GPL-2.0
"""Spans that outlast a 32-bit counter, and the clock behind the event "time"."""

import pytest

from harness import CONTROL, guest_fixture, machine
from subject import PARAMETERS, drops, run, subject

__all__ = ["subject"]

CLOCKSOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
MILLISECOND = 1_000_000


def last(guest, ms, masked_ms=0, calls=2, job="lasting", first=":"):
    """Run the spans. The command @first comes right before them, with no idle time between."""
    guest.control("reset subject/*")
    guest.sh(f"cd {PARAMETERS}; echo {ms} >lasting_ms; echo {masked_ms} >masked_ms; "
             f"{first} && echo {job} {calls} >run")
    return guest.region("subject/lasting")


def assert_lasts(row, ms, event="cycles", calls=2):
    """A cycle is a nanosecond under emulation."""
    assert (row["calls"], drops(row)) == (calls, {})
    for figure in "min", "max":
        assert row["events"][event][figure] == pytest.approx(ms * MILLISECOND, rel=0.005)


class TestNarrowCounters:
    guest = guest_fixture(machine("arm64", modules=["subject"], shift=7), scope="class")

    @pytest.mark.parametrize("setting", [
        "read serialized", "read perf", "events cycles", "events cycles,instructions,time"])
    def test_a_wrap_with_interrupts_off_is_dropped(self, guest, subject, setting):
        guest.control(setting)
        row = last(guest, 5120, masked_ms=5120)
        assert (row["calls"], drops(row)) == (0, {"too_long": 2})

    def test_follow_makes_no_difference(self, guest, subject):
        guest.control("follow subject/lasting off")
        masked, unmasked = last(guest, 5120, masked_ms=5120), last(guest, 5120)
        assert (masked["calls"], drops(masked)) == (0, {"too_long": 2})
        assert_lasts(unmasked, 5120)

    @pytest.mark.parametrize("method", ["serialized", "perf"])
    def test_with_interrupts_mostly_on_it_is_right(self, guest, subject, method):
        guest.control(f"read {method}")
        assert_lasts(last(guest, 5120, masked_ms=100), 5120)

    def test_it_is_right_if_no_counter_has_overflowed(self, guest, subject):
        # A new counter overflows after 2.1 s, which an idle guest can skip between commands.
        # The second span ends with up to 2 ms of held-up interrupts, so it cannot be short.
        row = last(guest, 700, masked_ms=700, first=f"echo events cycles >{CONTROL}")
        assert_lasts(row, 700)

    def test_a_very_long_span_around_others_is_right(self, guest, subject):
        assert_lasts(last(guest, 3000, job="around"), 3000)
        assert_lasts(guest.region("subject/outer"), 3000)


class TestTime:
    guest = guest_fixture(machine("arm64", modules=["subject"], params=["events=time"], shift=2),
                          machine("x86-nopmu", modules=["subject"], shift=2), scope="class")

    @pytest.fixture
    def timed(self, guest):
        with guest.loaded("subject"):
            yield guest

    @staticmethod
    def assert_nanoseconds(guest):
        guest.control("reset subject/*")
        row = run(guest, "staged", 200)
        assert row["events"]["time"]["sum"] / row["calls"] == pytest.approx(4 * 1010, rel=0.02)
        assert_lasts(last(guest, 100), 100, "time")

    def test_it_is_nanoseconds(self, timed):
        self.assert_nanoseconds(timed)

    def test_it_follows_the_clocksource(self, timed):
        if timed.machine.target == "arm64":
            pytest.skip("this machine has one clocksource")

        def cost_with(source):
            timed.sh(f"echo {source} >{CLOCKSOURCE}; sleep 1")
            self.assert_nanoseconds(timed)
            return timed.snapshot()["core_types"][0]["events"]["time"]["cost"]

        direct = cost_with("tsc")
        assert cost_with("hpet") > 1.3 * direct
        assert cost_with("tsc") == pytest.approx(direct, rel=0.02)

    def test_it_is_right_across_suspend(self, timed):
        # The kernel would otherwise spin for five seconds.
        timed.sh("echo 0 >/sys/module/suspend/parameters/pm_test_delay")
        timed.sh(f"echo open 1 >{PARAMETERS}/run; echo devices >/sys/power/pm_test; "
                 f"echo freeze >/sys/power/state; echo close 1 >{PARAMETERS}/run")
        held = timed.region("subject/held")
        assert (held["calls"], sum(drops(held).values())) == (0, 1)
        self.assert_nanoseconds(timed)
