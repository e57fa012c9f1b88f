# SPDX-License-Identifier: GPL-2.0
"""Driving tests/modules/subject and tests/modules/hog."""

from contextlib import contextmanager
from typing import Any, Iterator, Optional

import pytest

from harness import Guest

PARAMETERS = "/sys/module/subject/parameters"
KPMC_PARAMETERS = "/sys/module/kpmc/parameters"


@pytest.fixture
def subject(guest: Guest) -> Iterator[None]:
    """The module is loaded for one test, which may change the events and the read method."""
    with guest.loaded("subject"):
        yield
    if guest.running:
        guest.control("read serialized", "events cycles,instructions")


@contextmanager
def reloaded(guest: Guest, *params: str) -> Iterator[None]:
    """Have kpmc loaded anew with @params, and afterwards without."""
    guest.rmmod("kpmc")
    with guest.loaded("kpmc", *params):
        yield
    guest.insmod("kpmc")


def run(guest: Guest, job: str, count: int, cpu: Optional[int] = None) -> Any:
    """Do a job, and return the row of the region that has its name."""
    pin = "" if cpu is None else f"taskset -p {1 << cpu:x} $$; "
    guest.sh(f"{pin}echo {job} {count} >{PARAMETERS}/run")
    return guest.region(f"subject/{job}")


def rows(guest: Guest) -> dict[str, Any]:
    return {row["name"]: row for row in guest.snapshot()["regions"]}


def drops(row: Any) -> dict[str, int]:
    return {reason: count for reason, count in row["dropped"].items() if count}


def kept_or_dropped(row: Any) -> int:
    """Count the calls, with those that were dropped for any reason."""
    return int(row["calls"] + sum(row["dropped"].values()))


def length(row: Any, figure: str = "min") -> Any:
    """A figure of the row's instructions. Without a PMU, each instruction takes a nanosecond."""
    return (row["events"].get("instructions") or row["events"]["time"])[figure]


def assert_reads(row: Any, expected: int, event: str = "instructions") -> None:
    """Every call read @expected. A call site may differ from the calibrated one by two."""
    __tracebackhide__ = True
    figures = row["events"][event]
    assert row["calls"] and figures["min"] == figures["max"], row
    assert abs(figures["min"] - expected) <= 2, row


def assert_counts(guest: Guest, cpu: Optional[int] = None) -> None:
    """Known work is recorded in full, and reads right. Another CPU may take a turn in a span."""
    __tracebackhide__ = True
    guest.control("reset subject/work")
    row = run(guest, "work", 20, cpu)
    assert (row["calls"], drops(row)) == (20, {}), row
    figures = row["events"]["instructions"]
    assert abs(figures["min"] - 100) <= 2 and figures["p50"] <= 103, row


def warnings(guest: Guest) -> str:
    """The warnings of the status file, which the snapshot must have too."""
    shown = [line.removeprefix("warning: ") for line in guest.read("status").splitlines()
             if line.startswith("warning: ")]
    assert shown == guest.snapshot()["warnings"]
    return "\n".join(shown)


def table(guest: Guest) -> dict[str, dict[str, str]]:
    """The cells of the table for people, by row and heading."""
    _, headings, *lines = [line.split() for line in guest.read("regions").splitlines()]
    return {cells[0]: dict(zip(headings, cells)) for cells in lines}


def free_counters(guest: Guest, cpu: int = 0) -> list[int]:
    held = guest.sh(f"insmod hog.ko cpu={cpu}; cat /sys/module/hog/parameters/held; rmmod hog")
    return sorted(map(int, held.replace(",", " ").split()))
