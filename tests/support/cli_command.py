# SPDX-License-Identifier: GPL-2.0
"""The kpmc command, built for the host with the address and undefined-behaviour sanitizers."""

import fcntl
import functools
import json
import os
import subprocess
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[2] / "tools/kpmc"
BUILD = SOURCE.parents[1] / "build/tests/kpmc"
CFLAGS = "-O1 -g -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"
SANITIZER_STATUS = 99


@functools.cache
def binary() -> str:
    BUILD.mkdir(parents=True, exist_ok=True)
    with open(BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["make", "-s", "-j2", "-C", SOURCE, f"O={BUILD}", f"CFLAGS={CFLAGS}"],
                       env={"PATH": os.environ["PATH"]}, check=True)
    return str(BUILD / "kpmc")


def environment(leaks: bool = True) -> dict[str, str]:
    """Unless a mock has set KPMC_DIR, it names no folder: a kpmc in the host is left alone."""
    return {"KPMC_DIR": "/nonexistent", **os.environ, "LC_ALL": "C.UTF-8",
            "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:detect_leaks={int(leaks)}",
            "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}"}


def run(*args: Any, leaks: bool = True, **options: Any) -> "subprocess.CompletedProcess[str]":
    result = subprocess.run([binary(), *map(str, args)], capture_output=True, encoding="utf-8",
                            errors="replace", env=environment(leaks), timeout=300, **options)
    assert result.returncode != SANITIZER_STATUS and result.returncode >= 0, result.stderr
    return result


def start(*args: Any, **options: Any) -> "subprocess.Popen[str]":
    """The command gets SIGHUP even if the tests run under nohup."""
    return subprocess.Popen(["env", "--default-signal=HUP", binary(), *map(str, args)],
                            env=environment(), text=True, **options)


def kpmc(*args: Any, **options: Any) -> str:
    """Require success, and return standard output."""
    result = run(*args, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def fails(*args: Any, status: int = 1, **options: Any) -> str:
    """Require an error, and return its message. Memory is not freed on the way out."""
    result = run(*args, leaks=False, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr


def write(path: Path, data: Any) -> Path:
    path.write_text(json.dumps(data))
    return path


def line_of(text: str, start: str) -> list[str]:
    """Return the words of the first line whose first word is @start."""
    return next(line.split() for line in text.splitlines() if line.split()[:1] == [start])
