# SPDX-License-Identifier: GPL-2.0
"""Debian's builds of perf, with their real tables of events, made to run on any host."""

import os
import re
import shlex
from pathlib import Path

from vm import cache, userland
from vm.apt import Archive, host_suite
from vm.targets import Arch


def unpacked(suite: str, arch: Arch) -> Path:
    """Return a tree with @suite's perf and the libraries that it needs."""
    def fill(tree: Path) -> None:
        archive = Archive(suite, arch.debian)
        libraries = re.findall(r"\blib[^ ,]+", archive.field("linux-perf", "Depends"))
        Archive(suite.removesuffix("-backports"), arch.debian).unpack(libraries, tree, True)
        archive.unpack(["linux-perf"], tree)

    if suite == host_suite():
        return userland.unpacked(arch, ["linux-perf"], True)
    return cache.once(f"perf-{suite}-{arch.debian}", fill)


def install(folder: Path, suite: str, arch: Arch) -> None:
    """Put a program called perf into @folder."""
    tree = unpacked(suite, arch)
    libraries = [tree / "lib" / arch.triplet, tree / "usr/lib" / arch.triplet]
    loader = next(path for library in libraries for path in library.glob("ld-linux*"))
    command = [str(loader), "--library-path", os.pathsep.join(map(str, libraries)),
               str(tree / "usr/bin/perf")]
    if not arch.native:
        cache.require(["qemu-user"])
        command.insert(0, f"/usr/bin/qemu-{arch.cpu}")
    (folder / "perf").write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    (folder / "perf").chmod(0o755)
