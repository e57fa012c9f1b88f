# SPDX-License-Identifier: GPL-2.0
"""Generated snapshots, recordings and benchmark results."""

import math
import random
import statistics
from collections import Counter
from typing import Any, Optional, Sequence

Json = dict[str, Any]
MACHINE = {"kernel": "6.12.0", "arch": "x86_64", "cpu": "Model 1", "cpus": 4}
OPS = 10000


def bucket(value: int) -> tuple[int, int]:
    width = 1 << max(value.bit_length() - 5, 0)
    return value // width * width, value // width * width + width - 1


def measure(values: Sequence[int]) -> Json:
    ordered = sorted(values)

    def rank(part: float) -> Optional[int]:
        return ordered[max(math.ceil(len(ordered) * part) - 1, 0)] if ordered else None

    return {"floor": 20, "sum": sum(values), "min": rank(0), "p50": rank(0.5), "p99": rank(0.99),
            "max": rank(1),
            "buckets": [[*ends, n] for ends, n in Counter(map(bucket, ordered)).items()]}


def region(name: str, cycles: Sequence[int] = (), ops: int = 1, **keys: Any) -> Json:
    """A region whose calls took @cycles, twice as many instructions, and did @ops each."""
    return {"name": name, "enabled": True, "epoch": 1, "sample": 1, "calls": len(cycles),
            "ops": len(cycles) * ops, "dropped": {"switched": 0, "counter_lost": 0},
            "events": {"cycles": measure(cycles), "instructions": measure([2 * c for c in cycles])},
            **keys}


def snapshot(*regions: Json, **keys: Any) -> Json:
    """Only the keys that every snapshot has."""
    return {"format": 1, "boot_id": "boot-1", "time_ns": 1000, "read": "serialized",
            "event_names": ["cycles", "instructions"], "regions": list(regions), **keys}


def noisy(rng: random.Random, cost: float, count: int = 40, noise: float = 0.03,
          spikes: float = 0, memory: float = 0) -> list[float]:
    """Costs with right-skewed (gamma) noise, upward spikes, and first-order autocorrelation."""
    values, level = [], 0.0
    for i in range(count):
        shock = (rng.gammavariate(2, 1) - 2) / math.sqrt(2)
        level = memory * level + math.sqrt(1 - memory ** 2) * shock if i else shock
        spike = rng.uniform(0.1, 2) if rng.random() < spikes else 0
        values.append(cost * (1 + noise * level + spike))
    return values


def recording(rows: dict[str, dict[str, Optional[list[float]]]], **keys: Any) -> Json:
    """From each region's and event's cost per operation in each interval."""
    count = max(len(costs or ()) for events in rows.values() for costs in events.values())
    regions = []
    for name, events in rows.items():
        sums = {event: [round(cost * OPS) for cost in costs]
                for event, costs in events.items() if costs}
        regions.append({
            "name": name, "calls": 100 * count, "ops": OPS * count,
            "events": {event: {"sum": sum(sums[event])} if event in sums else None
                       for event in events},
            "series": {"calls": [100] * count, "ops": [OPS] * count, "events": sums}})
    return snapshot(*regions, **{
        "kind": "recording", "event_names": list(next(iter(rows.values()))), "machine": MACHINE,
        "recording": {"intervals_ns": [250_000_000] * count}, **keys})


def benchmark(name: str, events: Optional[dict[str, list[float]]] = None, **keys: Any) -> Json:
    """From each event's cost per operation in each round; "mod/bench.variant" is a variant."""
    def figures(costs: list[float]) -> Json:
        median = statistics.median(costs)
        return {"median": median, "spread": statistics.median(abs(c - median) for c in costs),
                "overhead": 3 * OPS, "rounds": [round((cost + 3) * OPS) for cost in costs]}

    group, _, variant = name.partition(".")
    results = [{"cpus": 1, "iterations": OPS, "ops_per_sec": 2_000_000,
                "shares": [{"cpu": 0, "share": 1.0}],
                "events": {event: figures(costs) for event, costs in events.items()}}
               ] if events else []
    return {"name": name, "group": group, "variant": variant or None, "arg": None,
            "bytes_per_op": 0, "items_per_op": 0, "state": "done" if events else "idle",
            "error": None, "run": int(bool(events)), "rounds_done": 0, "rounds_total": 0,
            "results": results, **keys}


def many_regions(count: int) -> Json:
    """A snapshot whose histograms have about 50 buckets each."""
    rng = random.Random(1)
    model = region("", [round(rng.lognormvariate(7, 0.5)) for _ in range(2000)])
    return snapshot(*({**model, "name": f"mod{i // 10}/region{i}"} for i in range(count)))
