#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Print the figures of the manual's reference.md for the kpmc binary that is named."""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple, Sequence

from cli_command import write
from cli_data import Json, many_regions, noisy, recording
from cli_traffic import recording_of, traffic

EVENTS = ("cycles", "instructions")


def trial(command: str, folder: Path, rng: random.Random, regions: int, slowdown: float,
          **noise: Any) -> list[str]:
    """Return the verdicts on two recordings in which only the first region changes."""
    files = [write(folder / name, recording({
        f"m/r{i}": {event: noisy(rng, 500 * (1 if i else factor), **noise) for event in EVENTS}
        for i in range(regions)})) for name, factor in (("old", 1), ("new", 1 + slowdown))]
    result = subprocess.run([command, "diff", "-f", "json", *files], check=True,
                            stdout=subprocess.PIPE)
    return [row["verdict"] for row in json.loads(result.stdout)["comparisons"]]


class Case(NamedTuple):
    """The arguments of traffic() for all rows, and what differs in the new side's first."""
    usual: Json = {}
    change: Json = {}
    runs: int = 1


SWINGS = {"swing": 0.3, "memory": 0.5}
CASES = {
    "unchanged": Case(),
    "unchanged, interrupts in 1% of the calls": Case({"interrupts": 0.01}),
    "unchanged, 0.5% of the spans preempted": Case({"preempted": 0.005}),
    "unchanged, spikes in one interval of 20": Case({"spikes": 0.05}),
    "unchanged, batches that swing": Case(SWINGS),
    "unchanged, batches that swing slowly": Case({"swing": 0.3, "memory": 0.9}),
    "unchanged, stalls in every row": Case({"stall_every": 2000}),
    "unchanged, runs that differ by 2%": Case({"offset": 0.02}),
    "unchanged, runs that differ by 2%, 5 a side": Case({"offset": 0.02}, runs=5),
    "unchanged, runs that differ by 1%, 5 a side": Case({"offset": 0.01}, runs=5),
    "unchanged, runs that differ by 1%, 3 a side": Case({"offset": 0.01}, runs=3),
    "the same code, steady batches of half the size": Case({}, {"batch": 4}),
    "the same code, swinging batches of half the size": Case(SWINGS, {"batch": 4}),
    "15% slower, runs that differ by 2%": Case({"offset": 0.02}, {"scale": 1.15}),
    "10% slower": Case({}, {"scale": 1.1}),
    "10% slower, runs that differ by 1%, 5 a side": Case({"offset": 0.01}, {"scale": 1.1}, runs=5),
    "20% slower, steady batches of twice the size": Case({}, {"scale": 1.2, "batch": 16}),
    "20% slower, swinging batches of twice the size": Case(SWINGS, {"scale": 1.2, "batch": 16}),
    "a stall in every interval doubles the mean": Case({}, {"stall_every": 100}),
    "5 stalls double the mean": Case({}, {"stall_every": 2000}),
    "1 stall doubles the mean": Case({}, {"stall_every": 10000}),
    "5 stalls add 20% to the mean": Case({}, {"stall_every": 2000, "stall": 0.2}),
    "5 stalls add 10% to the mean": Case({}, {"stall_every": 2000, "stall": 0.1}),
    "2% of the calls cost twice as much": Case({}, {"stall_every": 50, "stall": 0.02}),
    "half of the calls sleep, with `follow` off": Case({}, {"sleeps": 0.5}),
    "2% of the calls sleep, with `follow` off": Case({}, {"sleeps": 0.02}),
}


def gate_statuses(command: str, folder: Path, case: Case, trials: int,
                  thresholds: Sequence[int] = (5,)) -> "Counter[tuple[int, int]]":
    """How often a gate on five regions ends with each status, by threshold and status."""
    rng = random.Random(1)

    def side(name: str, change: Json) -> list[Path]:
        return [write(folder / f"{name}{run}", recording_of(*(
            traffic(rng, f"m/r{i}", **{**case.usual, **({} if i else change)})
            for i in range(5)))) for run in range(case.runs)]

    found: Counter[tuple[int, int]] = Counter()
    for _ in range(trials):
        files = ["--old", *side("old", {}), "--new", *side("new", case.change)]
        for threshold in thresholds:
            result = subprocess.run([command, "diff", f"-t{threshold}", *map(str, files)],
                                    stdout=subprocess.DEVNULL)
            found[threshold, result.returncode] += 1
    return found


def print_rates(command: str, folder: Path, trials: int) -> None:
    print("regions  noise                             false alarms  5% slowdown caught")
    cases: list[tuple[int, dict[str, float]]] = [
        (5, {"count": 40}), (50, {"count": 40}), (5, {"count": 20}), (5, {"count": 10}),
        (5, {"count": 40, "spikes": 0.05}), (5, {"count": 40, "noise": 0.2}),
        (5, {"count": 40, "memory": 0.5}), (5, {"count": 40, "memory": 0.9})]
    for regions, noise in cases:
        rng = random.Random(1)
        alarms = sum(bool({"slower", "faster"} & set(
            trial(command, folder, rng, regions, 0, **noise))) for _ in range(trials))
        caught = sum(trial(command, folder, rng, regions, 0.05, **noise)[0] == "slower"
                     for _ in range(trials))
        print(f"{regions:7}  {noise!s:32}  {alarms / trials:12.1%}  {caught / trials:18.1%}")


def print_gates(command: str, folder: Path, trials: int) -> None:
    print("| Case | Pass at 5% | Regression at 5% | Pass at 3% | Regression at 3% |")
    for name, case in CASES.items():
        found = gate_statuses(command, folder, case, trials, (5, 3))
        print(f"| {name} |", *(f"{found[threshold, status] / trials:.1%} |"
                               for threshold in (5, 3) for status in (0, 1)), flush=True)


def print_times(command: str, folder: Path) -> None:
    def seconds(*args: Any) -> float:
        start = sum(os.times()[2:4])
        subprocess.run([command, *args], stdout=subprocess.DEVNULL, check=True)
        return sum(os.times()[2:4]) - start

    for count in (1000, 10000):
        path = write(folder / "many", many_regions(count))
        print(f"{count} regions, CPU time:", ", ".join(
            f"{form} {min(seconds('report', '-f', form, path) for _ in range(3)):.2f} s"
            for form in ("table", "csv", "json", "prometheus", "html")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print_times(sys.argv[1], Path(temporary))
        for table in print_gates, print_rates:
            table(sys.argv[1], Path(temporary), int(sys.argv[2]) if sys.argv[2:] else 1000)
