# SPDX-License-Identifier: GPL-2.0
"""Driving the test module calltree, and reading its tree from a snapshot."""

from typing import Any

from harness import Guest, machine
from vm.machine import Machine

CALL = "/sys/module/calltree/parameters/call"


def calling(target: str) -> Machine:
    return machine(target, modules=["calltree"])


def short(name: str) -> str:
    return name.removeprefix("probe/").removeprefix("tree_")


def attach(guest: Guest, *names: str) -> None:
    """Each command reads all of kallsyms, which takes a second of the host's time."""
    guest.control("attach " + " ".join(f"tree_{name}" for name in names))


def rows_of(guest: Guest) -> dict[str, Any]:
    """The attached functions' rows by their short names. In each, the callers must add up."""
    rows = {short(row["name"]): row for row in guest.snapshot()["regions"]
            if row["name"].startswith("probe/")}
    for row in rows.values():
        for part in [row, *row.get("core_types", [])]:
            assert sum(caller["calls"] for caller in part["callers"]) == part["calls"]
            for event, figures in part["events"].items():
                assert sum(c["events"][event] for c in part["callers"]) == figures["sum"]
    return rows


def call(guest: Guest, name: str, count: int) -> dict[str, Any]:
    guest.sh(f"echo {name} {count} >{CALL}")
    return rows_of(guest)


def paths_of(guest: Guest) -> dict[str, Any]:
    """The counts of each path that has had calls, by names such as "[softirq];top;leaf"."""
    snapshot = guest.snapshot()
    shape = {path["id"]: path for path in snapshot["paths"]}

    def name(path: dict[str, Any]) -> str:
        above = name(shape[path["parent"]]) if path["parent"] else path["place"]
        if not path["parent"] and above:
            above = f"[{above}]"
        return f"{above};{short(path['name'])}" if above else short(path["name"])

    return {name(shape[counts["id"]]): counts
            for row in snapshot["regions"] for counts in row.get("paths", [])}


def selves(guest: Guest) -> dict[str, int]:
    """Each path's own instructions, or its own nanoseconds where there is no PMU."""
    return {name: (counts["events"].get("instructions") or counts["events"]["time"])["self"]
            for name, counts in paths_of(guest).items()}
