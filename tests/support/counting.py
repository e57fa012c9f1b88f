# SPDX-License-Identifier: GPL-2.0
"""What the tests of tasks, counters and guests share."""

import re
from typing import Any, Iterable, Iterator, Union

import pytest

from harness import Guest, Paths, Result, machine
from vm.machine import Machine

DEBUG = "/sys/kernel/debug"
PARAMETERS = "/sys/module/counting/parameters"


def counting_machine(target: str, *programs: Any, modules: Paths = (), **options: Any) -> Machine:
    return machine(target, modules=["counting", *modules], programs=["load", *programs], **options)


@pytest.fixture(autouse=True)
def tidy(guest: Guest) -> Iterator[None]:
    """Load the test module, with its regions disabled, and undo what a test leaves behind."""
    with guest.loaded("counting"):
        guest.control("disable *")
        events = guest.snapshot()["event_list"]
        yield
        guest.sh("killall -q -KILL load kvm_loop || true")
        guest.control("tasks off", "vm off", "read serialized", f"events {events}")


def wait_until_stopped(guest: Guest, pid: int) -> None:
    guest.sh(f"until grep -q '^State:.T' /proc/{pid}/status; do usleep 50000; done")


def start(guest: Guest, command: str) -> int:
    """Run a program until it stops itself, and return its pid."""
    pid = int(guest.sh(f"{command} >/dev/null & echo $!"))
    wait_until_stopped(guest, pid)
    return pid


def resume(guest: Guest, *pids: int) -> None:
    """Let programs run until they stop themselves again."""
    guest.sh(f"kill -CONT {' '.join(map(str, pids))}")
    for pid in pids:
        wait_until_stopped(guest, pid)


def rows(guest: Guest) -> Any:
    return guest.snapshot()["tasks"]["rows"]


def by_task(guest: Guest) -> dict[Union[int, str], Any]:
    """Rows by pid, and the sums by name."""
    return {row["pid"] or row["name"]: row for row in rows(guest)}


def total(table: Iterable[Any], event: str = "instructions") -> int:
    return sum(row["events"][event] or 0 for row in table)


def open_counter(guest: Guest, what: str) -> Result:
    return guest.run(f"echo {what} >{PARAMETERS}/counter")


def reading(guest: Guest, cpu: int = -1) -> list[int]:
    """The count, the time enabled and the time running."""
    return [int(n) for n in guest.sh(f"cd {PARAMETERS}; echo {cpu} >cpu; cat counter").split()]


def overflows(guest: Guest) -> list[int]:
    """The overflow sample's calls and last count on CPU 0, and its throttles."""
    text = guest.read(f"{DEBUG}/kpmc_overflow")
    found, = re.findall(r"(?s)cpu 0: (\d+) calls, the last at (\d+).*throttled (\d+)", text)
    return [int(n) for n in found]
