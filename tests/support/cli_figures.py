#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Print the figures of Documentation/command.md for the kpmc binary that is named."""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from cli_command import write
from cli_data import many_regions, noisy, recording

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
        print_rates(sys.argv[1], Path(temporary), int(sys.argv[2]) if sys.argv[2:] else 1000)
