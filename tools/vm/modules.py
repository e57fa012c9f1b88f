# SPDX-License-Identifier: GPL-2.0
"""Building kpmc and other modules, in copies that leave the originals untouched."""

import re
import sys
from pathlib import Path
from typing import Mapping, Sequence

from . import cache, host
from .kernel import MODEL, Kernel

KPMC_SOURCES = ("Kbuild", "kpmc.mk", "include", "lib", "samples", "kunit")
# Guests get stripped modules, and compiling is a third faster without debugging information.
NO_DEBUG_INFO = "CONFIG_DEBUG_INFO="
CHECKS = ("W=1", "C=2", "KCFLAGS=-Werror")


def workspace() -> Path:
    """Return this checkout's part of the cache."""
    return cache.root() / "checkouts" / copy_name(host.CHECKOUT)


def copy_name(folder: Path) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', folder.name)}-{cache.digest(str(folder))}"


def check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise host.Error(f"{folder}: no such folder")
    if not (folder / "Kbuild").is_file() and not (folder / "Makefile").is_file():
        raise host.Error(f"{folder} has no Kbuild: it needs one with a line like obj-m := mydrv.o")


def built(copy: Path) -> list[Path]:
    order = copy / "modules.order"
    names = order.read_text().split() if order.exists() else []
    return [(copy / name).with_suffix(".ko") for name in names]


def stripped(module: Path) -> Path:
    """Return the twin of a built @module that has no debugging information."""
    return module.with_suffix(".stripped")


def state_of(kernel: Kernel, files: Mapping[str, bytes], variables: Sequence[str],
             inputs: str = "") -> str:
    return cache.digest(kernel.state, inputs, *variables, *files, *files.values())


def kbuild(kernel: Kernel, origin: Path, files: Mapping[str, bytes], copy: Path,
           variables: Sequence[str], inputs: str = "") -> str:
    """Bring the modules in @copy up to date with @files, and return a digest of their inputs."""
    what = "kpmc" if origin == host.CHECKOUT else str(origin)

    def build() -> None:
        cache.mirror(files, copy)
        # kbuild would not notice that the versions of other folders' symbols have changed.
        (copy / "Module.symvers").unlink(missing_ok=True)
        with cache.lock(kernel.home, shared=True):
            output = host.run(*kernel.make, f"M={copy}", *variables, NO_DEBUG_INFO, "modules",
                              doing=f"building {what} for {kernel.release} on {kernel.arch.debian}")
        if "C=2" in variables:
            fail_on_sparse(output, what, copy.parent)
        else:
            sys.stderr.write(re.sub(r"(?m)^Skipping BTF generation.*\n", "", output))
        if not built(copy):
            raise host.Error(f"{what} builds no module: its Kbuild needs an obj-m line")
        for module in built(copy):
            partial = module.with_suffix(".partial")
            host.run(f"{kernel.arch.prefix}strip", "--strip-debug", "-o", partial, module)
            partial.rename(stripped(module))

    state = state_of(kernel, files, variables, inputs)
    try:
        cache.update(copy, state, build)
    except host.Error as error:
        # Point at the files that the user can edit.
        raise host.Error(str(error).replace(str(copy), str(origin))) from None
    return state


def fail_on_sparse(output: str, what: str, copies: Path) -> None:
    """Sparse also complains of the kernel's own headers, which are not ours to mend."""
    ours = [line for line in output.splitlines()
            if re.match(rf"{re.escape(str(copies))}/.*: (warning|error)", line, re.IGNORECASE)
            or "sparse is not" in line]
    if ours:
        raise host.Error("\n".join([f"sparse finds fault with {what}:", *dict.fromkeys(ours)]))


def folder_for(kernel: Kernel, strict: bool) -> Path:
    return workspace() / (kernel.name + ("-strict" if strict else ""))


def model_flags(kernel: Kernel, kpmc: Path) -> str:
    return f"KCPPFLAGS=-DPMU_MODEL={int(kernel.pmu_model)} -I{kpmc}/model"


def build_kpmc(kernel: Kernel, strict: bool) -> tuple[Path, str]:
    """Return the built copy and its state. The checks change no code, so a checked one will do."""
    files = cache.sources(host.CHECKOUT, *KPMC_SOURCES)
    files["model/pmu_model.h"] = (MODEL / "pmu_model.h").read_bytes()
    copy = folder_for(kernel, True) / "kpmc"
    # No -I for kpmc's own headers: its Kbuild must find them, as under a plain make.
    variables = [*CHECKS, model_flags(kernel, copy)]
    if not strict and not cache.is_current(copy, state_of(kernel, files, variables)):
        copy = folder_for(kernel, False) / "kpmc"
        variables = [model_flags(kernel, copy)]
    return copy, kbuild(kernel, host.CHECKOUT, files, copy, variables)


def build(kernel: Kernel, folders: Sequence[Path] = (), strict: bool = False) -> list[Path]:
    """Build kpmc, its samples and suites, then @folders, and return every module's path.

    A folder may use the exports of those before it. @strict adds sparse and W=1, and makes
    warnings errors.
    """
    if strict:
        cache.require(["sparse"])
    kpmc, state = build_kpmc(kernel, strict)
    done = [kpmc]
    for folder in dict.fromkeys(path.resolve() for path in folders):
        symbols = " ".join(f"{copy}/Module.symvers" for copy in done)
        variables = [*(CHECKS if strict else ()), f"{model_flags(kernel, kpmc)} -I{kpmc}/include",
                     f"KBUILD_EXTRA_SYMBOLS={symbols}"]
        # For a Kbuild that includes kpmc.mk, this one or any other.
        variables += [f"--include-dir={kpmc}", f"KPMC_BUILD={kpmc}"]
        done.append(folder_for(kernel, strict) / copy_name(folder))
        state = kbuild(kernel, folder, cache.sources(folder), done[-1], variables, state)

    paths = []
    for copy in done:
        with cache.lock(copy, shared=True):
            paths += built(copy)
    return paths
