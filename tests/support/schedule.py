# SPDX-License-Identifier: GPL-2.0
"""Which run a test belongs to, the tests' order, and getting kernels ready ahead of them."""

import subprocess
from typing import Iterable, Optional

import pytest

from vm.host import CHECKOUT
from vm.machine import Machine
from vm.targets import TARGETS, Source

NEWEST_KERNELS = ("arm64-latest",)
# In the order in which they are built. "make test" has only the first, for its KUnit suites.
SOURCE_KERNELS = ("x86-model", "arm64-debug", *NEWEST_KERNELS)

Children = list[subprocess.Popen[bytes]]


def machine_of(item: pytest.Item) -> Optional[Machine]:
    """Return the machine that guest_fixture() has given @item."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    return next((value for value in params.values() if isinstance(value, Machine)), None)


def source_kernel(item: pytest.Item) -> Optional[str]:
    machine = machine_of(item)
    kernel = TARGETS[machine.target].kernel if machine else None
    return kernel.name if isinstance(kernel, Source) else None


def mark(item: pytest.Item) -> None:
    """Leave a test to "make test-all" if it needs a kernel from source."""
    kernel = source_kernel(item)
    if kernel and not item.get_closest_marker("quick"):
        item.add_marker("extended")
    if kernel in NEWEST_KERNELS:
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
