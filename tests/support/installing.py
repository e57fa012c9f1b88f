# SPDX-License-Identifier: GPL-2.0
"""What the tests of installing share: a clone, and a third party's driver to build and measure."""

import subprocess
from pathlib import Path
from typing import Optional

import vm.kernel
import vm.targets
from harness import CHECKOUT, Guest
from manual import TUTORIAL, blocks, write_driver
from subject import kept_or_dropped
from vm.host import run
from vm.kernel import Kernel


def kernel_of(target: str) -> Kernel:
    return vm.kernel.get(vm.targets.find(target))


def toolchain(kernel: Kernel) -> list[str]:
    """The variables that make needs to build for @kernel on any host."""
    return [word for word in kernel.make if "=" in word]


def clone(folder: Path) -> Path:
    """Clone the checkout, as it is now, from a git URL."""
    origin = folder / "origin.git"
    git = ["git", f"--git-dir={origin}", f"--work-tree={CHECKOUT}", "-c", "user.name=test",
           "-c", "user.email=test@kpmc.invalid", "-c", "commit.gpgsign=false"]
    run("git", "init", "--bare", origin)
    run(*git, "add", "--all", cwd=CHECKOUT)
    run(*git, "commit", "--no-verify", "-m", "The working tree")
    run("git", "clone", origin.as_uri(), folder / "kpmc")
    return folder / "kpmc"


def build_driver(kernel: Kernel, folder: Path, mk_folder: Optional[Path], *variables: str) -> Path:
    """Build the tutorial's first module. @mk_folder stands in for make's own /usr/include."""
    if not folder.exists():
        kbuild = write_driver(folder) / "Kbuild"
        kbuild.write_text(blocks(TUTORIAL, "make")[0])
    search = [f"-I{mk_folder}"] if mk_folder else []
    run(*kernel.make, *search, f"M={folder}", *variables, "modules")
    return folder / "mydrv.ko"


def modinfo(module: Path, field: str) -> str:
    return subprocess.check_output(["/sbin/modinfo", "-F", field, module], text=True).strip()


def load(guest: Guest, *modules: Path) -> None:
    for module in modules:
        guest.put(f"/tmp/{module.name}", module.read_bytes())
        guest.sh(f"insmod /tmp/{module.name}")


def assert_driver_measured(guest: Guest, event: str) -> None:
    row = guest.region("mydrv/alloc")
    assert kept_or_dropped(row) == 1000
    assert row["calls"] > 900 and row["events"][event]["p50"] > 0
