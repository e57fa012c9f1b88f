# SPDX-License-Identifier: GPL-2.0
"""Which run a test belongs to, the tests' order, and getting kernels ready ahead of them."""

import subprocess
from typing import Any, Iterable, Optional

import pytest

from vm.host import CHECKOUT
from vm.machine import Machine
from vm.targets import TARGETS, Source

# "make test" builds kpmc for these targets' kernels, and for those of tests that are marked quick.
USUAL_KERNELS = [TARGETS[name].kernel for name in ("arm64", "x86-nopmu")]
NEWEST_KERNELS = ("arm64-latest",)
# In the order in which they are built. "make test" has only the first, for its KUnit suites.
SOURCE_KERNELS = ("x86-model", "arm64-debug", *NEWEST_KERNELS)

Children = list[subprocess.Popen[bytes]]


def parameters(item: pytest.Item) -> dict[str, Any]:
    return dict(item.callspec.params) if hasattr(item, "callspec") else {}


def machine_of(item: pytest.Item) -> Optional[Machine]:
    """Return the machine that guest_fixture() has given @item."""
    return next((value for value in parameters(item).values() if isinstance(value, Machine)), None)


def source_kernel(item: pytest.Item) -> Optional[str]:
    machine = machine_of(item)
    kernel = TARGETS[machine.target].kernel if machine else None
    return kernel.name if isinstance(kernel, Source) else None


def is_in_the_matrix(item: pytest.Item, target: Optional[str]) -> bool:
    """Whether @item needs a build of its own: another kernel, compiler, set of features or package.

    One build of kpmc takes longer than most files of tests.
    """
    machine = machine_of(item)
    return (item.path.parent.name == "packaging"
            or (target is not None and TARGETS[target].kernel not in USUAL_KERNELS)
            or (machine is not None and machine.features is not None))


def mark(item: pytest.Item) -> None:
    """Give @item the markers that follow from its machine, or from its parameter "target"."""
    machine, named = machine_of(item), parameters(item).get("target")
    target = machine.target if machine else named if named in list(TARGETS) else None
    if is_in_the_matrix(item, target) and not item.get_closest_marker("quick"):
        item.add_marker("extended")
    if target and TARGETS[target].debug:
        item.add_marker("debug")
    if target in NEWEST_KERNELS:
        item.add_marker("newest")


def position(item: pytest.Item) -> int:
    """Tests go in the order in which their kernels become ready.

    Packaging is last because its builds can use the cores that the last guests leave idle.
    """
    folder, kernel = item.path.parent.name, source_kernel(item)
    if folder == "host":
        return 0
    if folder == "packaging":
        return 2 + len(SOURCE_KERNELS)
    return 2 + SOURCE_KERNELS.index(kernel) if kernel else 1


def prepare_kernels(items: Iterable[pytest.Item]) -> Children:
    """Start to download and build the kernels of @items.

    A test that comes early waits for its kernel's lock. After a failure it tries again, and
    reports the cause.
    """
    targets = {TARGETS[machine.target].kernel: machine.target
               for machine in map(machine_of, items) if machine}
    children, niceness = [], 0
    for kernel, target in targets.items():
        from_source = isinstance(kernel, Source)
        children.append(subprocess.Popen(
            ["nice", f"-n{niceness if from_source else 0}", CHECKOUT / "tools/kpmc-vm",
             "--target", target, "--kernel-only"],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL))
        # Each build gives way to those that are needed before it.
        niceness += 10 * from_source
    return children
