# SPDX-License-Identifier: GPL-2.0
"""Programs for the guest: Debian's, the kpmc command, and small ones in C."""

import os
import re
from pathlib import Path
from typing import Sequence

from . import cache, host
from .apt import Archive, host_suite
from .cpio import Cpio
from .modules import copy_name, workspace
from .targets import Arch

COMMAND = host.CHECKOUT / "tools/kpmc"
COMMAND_LIBRARIES = ["libbpf-dev", "libc6-dev", "libjansson-dev", "libncurses-dev", "libpfm4-dev"]
NOT_NEEDED = re.compile(r"usr/share/(doc|man|info|locale|lintian)/")


def unpacked(arch: Arch, packages: Sequence[str], dependencies: bool) -> Path:
    """Return a tree of Debian's @packages, whose symbolic links stay inside it."""
    def fill(tree: Path) -> None:
        archive = Archive(host_suite(), arch.debian)
        for package in packages:
            # apt would take an unknown name for a pattern.
            archive.field(package, "Version")
        archive.unpack(list(packages), tree, dependencies)
        for link in [path for path in tree.rglob("*") if path.is_symlink()]:
            if link.readlink().is_absolute():
                inside = tree / link.readlink().relative_to("/")
                link.unlink()
                link.symlink_to(os.path.relpath(inside, link.parent))

    kind = "sysroot" if dependencies else "package"
    return cache.once(f"{kind}-{arch.debian}-{'_'.join(packages)}", fill)


def add_libraries(root: Cpio, arch: Arch, program: Path, sysroot: Path) -> None:
    """Add the loader and the shared libraries that @program needs, if any, from @sysroot."""
    with program.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return
    headers = host.run("readelf", "-Wld", program)
    loaders = re.findall(r"program interpreter: /(.*)\]", headers)
    needed = [f"lib/{arch.triplet}/{name}" for name in re.findall(r"NEEDED.*\[(.*)\]", headers)]
    for name in loaders + needed:
        if name in root:
            continue
        places = (sysroot / name, sysroot / "usr" / name)
        library = next((path for path in places if path.exists()), None) or \
            next(sysroot.rglob(Path(name).name), None)
        if library:
            root.add_file(name, library)
            add_libraries(root, arch, library, sysroot)


def add_package(root: Cpio, arch: Arch, package: str, libraries: bool = True) -> None:
    """Add @package's own files, and of its dependencies only the shared libraries."""
    tree = unpacked(arch, [package], False)
    for path in sorted(tree.rglob("*")):
        name = str(path.relative_to(tree))
        if NOT_NEEDED.match(name):
            continue
        if path.is_symlink():
            root.add_link(name, os.readlink(path))
        elif path.is_file():
            root.add_file(name, path)
            if libraries:
                add_libraries(root, arch, path, unpacked(arch, [package], True))


def add_command(root: Cpio, arch: Arch) -> None:
    """Build the kpmc command and add it."""
    cache.require(["pkgconf"])
    sysroot = unpacked(arch, COMMAND_LIBRARIES, True)
    copy = workspace() / f"command-{arch.debian}"
    files = {**cache.sources(COMMAND), **cache.sources(host.CHECKOUT, "dkms.conf"),
             **cache.sources(host.CHECKOUT / "lib/core", "events", "arch", "error.c", "error.h")}

    def build() -> None:
        (copy / "out").mkdir(exist_ok=True)
        host.run("make", "-s", host.JOBS, "-C", COMMAND, f"O={copy}/out",
                 f"CC={arch.prefix}gcc --sysroot={sysroot}", "CFLAGS=-O2", "PKG_CONFIG=pkgconf",
                 env={"PKG_CONFIG_SYSROOT_DIR": str(sysroot),
                      "PKG_CONFIG_LIBDIR": f"{sysroot}/usr/lib/{arch.triplet}/pkgconfig"},
                 doing=f"building the kpmc command for {arch.debian}")

    cache.update(copy, cache.digest(*files, *files.values()), build)
    with cache.lock(copy, shared=True):
        root.add("usr/bin/kpmc", (copy / "out/kpmc").read_bytes(), 0o755)
        add_libraries(root, arch, copy / "out/kpmc", sysroot)
    add_package(root, arch, "ncurses-base", libraries=False)


def compile_static(arch: Arch, source: Path) -> bytes:
    """Return the static program made of one C file and the headers beside it."""
    source = source.resolve()
    folder = workspace() / f"programs-{arch.debian}" / copy_name(source)
    inputs = [path.read_bytes() for path in (source, *sorted(source.parent.glob("*.h")))]

    def build() -> None:
        host.run(f"{arch.prefix}gcc", "-static", "-pthread", "-O2", "-Wall", "-o",
                 folder / "program", source, "-lm", doing=f"compiling {source.name}")

    cache.update(folder, cache.digest(*inputs), build)
    with cache.lock(folder, shared=True):
        return (folder / "program").read_bytes()
