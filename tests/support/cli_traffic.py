# SPDX-License-Identifier: GPL-2.0
"""Generated recordings of a polling loop, with the faults and the noise that a gate meets."""

import math
import random
from collections import Counter
from typing import Any

from cli_data import MACHINE, Json, bucket, noisy, snapshot

CALLS = 250
INTERRUPT = 6000


def occurrences(rng: random.Random, expected: float) -> int:
    """A count from the Poisson distribution."""
    count, time = 0, rng.expovariate(1)
    while time < expected:
        count, time = count + 1, time + rng.expovariate(1)
    return count


def traffic(rng: random.Random, name: str = "m/poll", *, count: int = 40, noise: float = 0.03,
            spikes: float = 0, offset: float = 0, scale: float = 1,
            call: float = 2000, op: float = 200,
            batch: float = 8, swing: float = 0, memory: float = 0,
            interrupts: float = 0.002, preempted: float = 0.001, sleeps: float = 0,
            stall_every: int = 0, stall: float = 1, event: str = "cycles", **keys: Any) -> Json:
    """A region whose calls cost @call, and @op for each operation, times @scale.

    @noise and @spikes disturb each interval's cost, and @offset that of the whole run.
    The logarithm of the batch has the deviation @swing, and the autocorrelation @memory.
    @interrupts and @preempted are shares of the calls, which differ from run to run by up to half.
    One call in @stall_every stalls, for so long that it adds @stall to the mean.
    """
    scale *= 1 + rng.gauss(0, offset)
    interrupts *= rng.uniform(0.5, 1.5)
    drops = sleeps + preempted * rng.uniform(0.5, 1.5)
    level, made = rng.gauss(0, 1), rng.randrange(stall_every or 1)
    costs: Counter[int] = Counter()
    calls, ops, sums = [], [], []
    for factor in noisy(rng, scale, count, noise, spikes):
        level = memory * level + math.sqrt(1 - memory ** 2) * rng.gauss(0, 1)
        calls.append(max(CALLS - occurrences(rng, CALLS * drops), 1))
        ops.append(round(calls[-1] * max(batch * math.exp(swing * level), 1)))
        cost = round(factor * (call + op * ops[-1] / calls[-1]))
        stalls, made = divmod(made + calls[-1], stall_every) if stall_every else (0, 0)
        hit = occurrences(rng, calls[-1] * interrupts)
        here = Counter({cost: calls[-1] - stalls - hit})
        here[cost + INTERRUPT] += hit
        here[cost + round(stall * stall_every * (call + op * batch))] += stalls
        sums.append(sum(value * n for value, n in here.items()))
        costs.update(here)
    buckets: Counter[tuple[int, int]] = Counter()
    for value, n in sorted((+costs).items()):
        buckets[bucket(value)] += n
    return {"name": name, "calls": sum(calls), "ops": sum(ops),
            "dropped": {"switched": CALLS * count - sum(calls)},
            "events": {event: {"sum": sum(sums),
                               "buckets": [[*ends, n] for ends, n in buckets.items()]}},
            "series": {"calls": calls, "ops": ops, "events": {event: sums}}, **keys}


def recording_of(*regions: Json, **keys: Any) -> Json:
    count = len(regions[0]["series"]["calls"])
    return snapshot(*regions, **{
        "kind": "recording", "event_names": ["cycles"], "machine": MACHINE,
        "recording": {"intervals_ns": [50_000_000] * count}, **keys})
