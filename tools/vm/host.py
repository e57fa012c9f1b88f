# SPDX-License-Identifier: GPL-2.0
"""Running programs on the host, and installing those that are missing."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Iterable, Mapping, Optional, Union

CHECKOUT = Path(__file__).resolve().parents[2]
HERE = Path(__file__).resolve().parent
JOBS = f"-j{len(os.sched_getaffinity(0))}"
PROGRESS_SECONDS = 30

# What an enclosing make, or the user's shell, must not pass on to our builds.
FOREIGN_VARIABLES = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "ARCH", "CROSS_COMPILE", "CC", "CFLAGS",
                     "CPPFLAGS", "LDFLAGS", "LLVM", "KDIR", "KBUILD_OUTPUT", "PKG_CONFIG_PATH")

Word = Union[str, Path]


class Error(Exception):
    """A failure whose message is all that the user needs."""


def say(message: str) -> None:
    print(f"kpmc-vm: {message}", file=sys.stderr, flush=True)


def run(*words: Word, doing: str = "", cwd: Optional[Path] = None,
        env: Optional[Mapping[str, str]] = None) -> str:
    """Run a program and return its output. A step named by @doing shows progress."""
    argv = [str(word) for word in words]
    environment = {k: v for k, v in os.environ.items() if k not in FOREIGN_VARIABLES}
    environment.update(env or {}, LC_ALL="C")
    if doing:
        say(doing)
    start = time.monotonic()
    try:
        child = subprocess.Popen(argv, cwd=cwd, env=environment, stdin=subprocess.DEVNULL,
                                 stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except OSError as error:
        raise Error(f"cannot run {argv[0]}: {error.strerror}") from None
    with child:
        while True:
            try:
                output = child.communicate(timeout=PROGRESS_SECONDS)[0].decode(errors="replace")
                break
            except subprocess.TimeoutExpired:
                if doing:
                    say(f"{doing} ({time.monotonic() - start:.0f} s so far)")
            except BaseException:
                child.terminate()
                raise
    if child.returncode:
        raise Error(f"{doing or shlex.join(argv)} failed:\n{output.rstrip()}")
    return output


def missing(packages: Iterable[str]) -> list[str]:
    if not shutil.which("dpkg-query"):
        raise Error("this is not a Debian system: kernels and tools come from Debian's packages")
    wanted = sorted(set(packages))
    query = subprocess.run(["dpkg-query", "-Wf", "${Package} ${db:Status-Status}\n", *wanted],
                           capture_output=True, text=True, check=False)
    return [name for name in wanted if f"{name} installed" not in query.stdout.splitlines()]


def install(packages: Iterable[str]) -> None:
    """Name and install those of the Debian @packages that the host lacks."""
    names = missing(packages)
    if not names:
        return
    say(f"missing Debian packages: {' '.join(names)}")
    sudo = ["sudo"] if os.geteuid() else []
    if sudo and not shutil.which("sudo"):
        raise Error(f"as root, run: apt-get install {' '.join(names)}")
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qy",
           "-oDPkg::Lock::Timeout=600"]
    try:
        run(*apt, "update", doing="updating the host's package lists")
    except Error as error:
        # One unreachable third-party source is no reason to give up.
        say(str(error))
    run(*apt, "install", "--no-install-recommends", *names, doing="installing them")
