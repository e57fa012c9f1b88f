# SPDX-License-Identifier: GPL-2.0
"""The snapshot that the kernel has after some calls of attached functions."""

from typing import Any, Optional

from cli_data import Json, region, snapshot

Call = tuple[str, int, tuple[Any, ...], Optional[str]]
EVENTS = {"cycles": 1, "instructions": 2}


def call(name: str, own: int, *callees: Call, place: Optional[str] = None) -> Call:
    """It takes @own cycles by itself. With @place, it interrupts the call that it is in."""
    return name, own, callees, place


def traced(*calls: Call, times: int = 1, paths: bool = True, **keys: Any) -> Json:
    """Each call has two instructions a cycle. Without @paths, it is an older kernel's."""
    rows: dict[str, Json] = {}
    shape: dict[tuple[Optional[int], str, Optional[str]], int] = {}

    def visit(caller: Optional[str], parent: Optional[int], this: Call) -> tuple[int, int]:
        name, own, callees, place = f"probe/{this[0]}", *this[1:]
        if place:
            caller = parent = None
        path = shape.setdefault((parent, name, place), len(shape))
        inner = [visit(name, path, callee) for callee in callees]
        total, count = own + sum(t for t, _ in inner), sum(n + 1 for _, n in inner)
        row = rows.setdefault(name, {"all": [], "inner": 0, "callers": {}, "paths": {}})
        for costs in (row["all"], row["callers"].setdefault(caller, []),
                      row["paths"].setdefault(path, [])):
            costs += [(total, own)] * times
        row["inner"] += count * times
        return total, count

    def figures(costs: list[tuple[int, int]]) -> Json:
        return {event: {"sum": factor * sum(total for total, _ in costs),
                        "self": factor * sum(own for _, own in costs)}
                for event, factor in EVENTS.items()}

    def finish(name: str, row: Json) -> Json:
        result = region(name, [total for total, _ in row["all"]], inner_calls=row["inner"],
                        unmeasured_calls=0, function={"module": "m", "name": name[6:]})
        for event, both in figures(row["all"]).items():
            result["events"][event].update(both)
        result["callers"] = [
            {"name": caller, "calls": len(costs),
             "events": {event: both["sum"] for event, both in figures(costs).items()}}
            for caller, costs in row["callers"].items()]
        if paths:
            result["paths"] = [{"id": path, "calls": len(costs), "skipped": 0,
                                "events": figures(costs)} for path, costs in row["paths"].items()]
        return result

    for outermost in calls:
        visit(None, None, outermost)
    if paths:
        keys["paths"] = [{"id": path, "parent": parent, "name": name, "place": place}
                         for (parent, name, place), path in reversed(shape.items())]
    return snapshot(*(finish(name, row) for name, row in rows.items()), **keys)


def row_of(data: Json, function: str) -> Json:
    found: Json = next(row for row in data["regions"] if row["name"] == f"probe/{function}")
    return found


def stacks_of(folded: str) -> dict[str, int]:
    lines = folded.splitlines()
    stacks = {stack: int(cost) for stack, cost in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines)
    return stacks
