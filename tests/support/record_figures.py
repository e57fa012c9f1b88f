#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Print the figures of Documentation/recording.md for the kpmc binary that is named."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

from cli_data import Json, many_regions, region, snapshot
from cli_mock import Kernel

State = Callable[[int, int], Json]
OUTPUT = Path("kpmc.json")


def record(state: State, reads: int, *args: str) -> int:
    """@state gets the number of the read and record's pid. Returns its peak memory in KiB."""
    kernel = Kernel(Path(tempfile.mkdtemp(dir=".")) / "debugfs")
    with kernel.lock:
        process = subprocess.Popen([BINARY, "record", "-I1", *args], stderr=subprocess.DEVNULL,
                                   env={"KPMC_DIR": str(kernel.folder)})
        kernel.state = lambda n: state(n, process.pid)
    while kernel.reads < reads and process.poll() is None:
        time.sleep(0.01)
    peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    process.kill()
    process.wait()
    kernel.stop()
    return int(peak[0])


def steps(count: int, intervals: int, *args: str) -> list[tuple[bool, float]]:
    """For each snapshot of @count regions: whether a checkpoint followed, and the ms of CPU time.

    To save time, the regions appear only after so many intervals.
    """
    full = many_regions(count)
    seen: list[tuple[int, int]] = []

    def state(n: int, pid: int) -> Json:
        if n < intervals:
            return snapshot(region("a/x"))
        seen.append((OUTPUT.stat().st_mtime_ns,
                     int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])))
        time.sleep(0.4)
        return full

    record(state, intervals + 16, *args)
    return [(b[0] != a[0], (b[1] - a[1]) / 1e6) for a, b in zip(seen, seen[1:])]


def checkpoints(count: int, intervals: int) -> None:
    both = statistics.median(ms for saved, ms in steps(count, intervals) if saved)
    reading = statistics.median(ms for _, ms in steps(count, 5, "-o/dev/null"))
    print(f"{count} regions, {intervals} intervals: a snapshot takes {reading:.0f} ms of CPU time, "
          f"and a checkpoint {both - reading:.0f} ms and {OUTPUT.stat().st_size >> 10} KiB")


def tasks(count: int) -> None:
    def row(pid: int, cycles: int) -> Json:
        return {"pid": pid or None, "name": "job" if pid else "(exited)", "switches": cycles,
                "events": {"cycles": cycles, "instructions": cycles}}

    def state(n: int, pid: int) -> Json:
        rows = [row(1000 * n + i + 1, 1) for i in range(1000)] + [row(0, 1000 * n)]
        return snapshot(tasks={"enabled": True, "epoch": 1, "rows": rows})

    print(f"{count} tasks, 1000 at a time: {record(state, count // 1000, '--tasks') >> 10} MiB")


if __name__ == "__main__":
    BINARY = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for size in (10, 1000), (100, 1000), (1000, 50), (1000, 1000):
            checkpoints(*size)
        tasks(15_000)
        tasks(150_000)
