# SPDX-License-Identifier: GPL-2.0
"""Beside the real perf and the NMI watchdog, on one CPU so that counts are exact."""

import re
from contextlib import contextmanager

import pytest

from harness import guest_fixture, machine
from subject import PARAMETERS, assert_counts, free_counters, kept_or_dropped, subject, warnings

__all__ = ["subject"]

guest = guest_fixture(*(machine(target, modules=["subject", "hog"], programs=["spin"],
                                packages=["linux-perf"]) for target in ("arm64", "x86-model")))

WATCHDOG = "/proc/sys/kernel/nmi_watchdog"


@contextmanager
def known_work(guest):
    """Spans of 1,000 NOPs run throughout. Only one that takes an interrupt may read more."""
    guest.sh(f"echo 1 >{PARAMETERS}/load; sleep 0.2")
    yield
    made = int(guest.sh(f"echo 0 >{PARAMETERS}/load; sleep 0.1; cat {PARAMETERS}/made"))
    row = guest.region("subject/busy")
    figures = row["events"]["instructions"]
    assert kept_or_dropped(row) == made
    assert row["calls"] >= 0.99 * made > 500
    assert abs(figures["min"] - 1000) <= 2 and figures["buckets"][0][2] >= 0.98 * row["calls"]
    assert figures["max"] < 1000000
    assert_counts(guest)


def user_instructions(guest):
    report = guest.sh("perf stat -x, -e instructions:u ./spin 2>&1")
    return int(report.partition(",")[0])


def test_perf_stat_is_right_beside_kpmc(guest):
    alone = user_instructions(guest)
    with guest.loaded("subject"), known_work(guest):
        assert user_instructions(guest) == pytest.approx(alone, rel=0.01)
        many = ",".join(["instructions"] * 8)
        report = guest.sh(f"perf stat -a -x, -e {many} sleep 0.2 2>&1")
        shares = [float(line.split(",")[4]) for line in report.splitlines()]
        assert len(shares) == 8 and all(0 < share < 100 for share in shares), report


def test_perf_record_is_right_beside_kpmc(guest):
    def samples():
        report = guest.sh("perf record -N --no-bpf-event -e cycles:u -c 100000 "
                          "-o /tmp/perf.data ./spin 2>&1")
        return int(re.search(r"(\d+) samples", report)[1])

    alone = samples()
    # QEMU's Arm PMU overflows on time only on its cycle counter, so leave that one to perf.
    guest.control("events instructions,instructions:k")
    with guest.loaded("subject"), known_work(guest):
        beside = samples()
    guest.control("events cycles,instructions")
    assert beside == pytest.approx(alone, rel=0.05) and alone > 10


def test_perf_moves_the_counters(guest):
    """kpmc starts behind an event of perf's. Once that is gone, the next one reschedules all."""
    guest.sh("perf stat -a -e instructions:D sh -c 'insmod subject.ko' 2>&1")
    with known_work(guest):
        guest.sh("perf stat -a -e instructions:D sleep 0.1 2>&1")
    moved = free_counters(guest)
    guest.rmmod("subject")
    with guest.loaded("subject"):
        assert moved == free_counters(guest)


def test_the_nmi_watchdog_comes_and_goes(guest, subject):
    if guest.machine.target == "arm64":
        pytest.skip("only the x86 models have NMIs")
    with known_work(guest):
        with_watchdog = len(free_counters(guest))
        guest.sh(f"for n in 1 0 1 0 1 0; do echo $n >{WATCHDOG}; sleep 0.05; done")
        assert len(free_counters(guest)) == with_watchdog + 1
        guest.sh(f"echo 1 >{WATCHDOG}")
        assert len(free_counters(guest)) == with_watchdog


def test_kpmc_recovers_once_perf_lets_go(guest):
    pinned = ",".join(["cycles:D"] * len(free_counters(guest)))
    status = guest.sh(f"perf stat -a -e {pinned} sh -c "
                      "'insmod subject.ko; sleep 1; cat /sys/kernel/debug/kpmc/status'")
    assert ("cycles on CPU 0: no free counter; perf's other users, kpmc.ko and drivers' private "
            "copies share the counters") in status
    guest.sh("sleep 1")
    assert "no free counter" not in warnings(guest)
    assert_counts(guest)
    guest.rmmod("subject")
