# SPDX-License-Identifier: GPL-2.0
"""What to boot, and the root file system that it gets."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence

from . import host, modules, targets, userland
from .cpio import Cpio
from .kernel import Kernel, dependencies, module_name

MAX_CPUS = 8
# The debug kernels are configured for MAX_CPUS. Debian's kernels take more.
MAX_STOCK_ARM64_CPUS = 64
MAX_SHIFT = 10
KERNEL_MODULES = ("virtio_mmio", "virtio_pci", "virtio_console", "pktgen", "veth", "dummy", "tun")


@dataclass(frozen=True)
class Machine:
    """The fields are kpmc-vm's options."""

    target: str = "arm64"
    image: Optional[Path] = None
    cpus: Optional[int] = None
    append: str = ""
    modules: Sequence[Path] = ()
    files: Sequence[Path] = ()
    programs: Sequence[Path] = ()
    packages: Sequence[str] = ()
    kernel_modules: Sequence[str] = ()
    params: Sequence[str] = ()
    features: Optional[Sequence[str]] = None
    embedded: bool = True
    build: bool = True
    load: bool = True
    shift: Optional[int] = None
    cpu_model: str = ""
    memory: int = 512
    emulate: bool = False
    parallel: bool = False

    @property
    def cpu_count(self) -> int:
        return targets.find(self.target).cpus if self.cpus is None else self.cpus

    def check(self) -> None:
        """Refuse what cannot work, before anything slow is done."""
        target = targets.find(self.target)
        fewest = 2 if target.two_pmus else 1
        large = target.arch is targets.ARM64 and not target.debug and not target.two_pmus
        most = MAX_STOCK_ARM64_CPUS if large else MAX_CPUS
        if not fewest <= self.cpu_count <= most:
            raise host.Error(f"{self.target} takes {fewest} to {most} CPUs, not {self.cpus}")
        if self.parallel and target.pmu_model:
            raise host.Error(f"{self.target} needs a count of instructions: its CPUs take turns")
        if self.parallel and self.shift is not None:
            raise host.Error("CPUs that run in parallel count no instructions: they take no shift")
        if not 0 <= (self.shift or 0) <= MAX_SHIFT:
            raise host.Error(f"the shift must be 0 to {MAX_SHIFT}, not {self.shift}")
        if self.shift and target.pmu_model:
            raise host.Error(f"{self.target} counts nanoseconds as instructions: it takes no shift")
        if self.memory < 256:
            raise host.Error(f"the guest needs at least 256 MiB of memory, not {self.memory}")
        if self.modules and not self.build:
            raise host.Error("modules cannot be built without building kpmc")
        if self.params and not (self.build and self.load):
            raise host.Error("parameters for kpmc.ko make no sense when it is not loaded")
        if self.features is not None and not self.build:
            raise host.Error("features cannot be chosen without building kpmc")
        modules.check_features(self.features or ())
        for folder in self.modules:
            modules.check_folder(folder)
        for file in (*self.files, *self.programs, *filter(None, [self.image])):
            if not file.is_file():
                raise host.Error(f"{file}: {'not a file' if file.exists() else 'no such file'}")
        for package in self.packages:
            if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", package):
                raise host.Error(f"'{package}' is not the name of a Debian package")


def add_kernel_modules(root: Cpio, kernel: Kernel, asked: Sequence[str], used: list[str]) -> None:
    """Add what modprobe needs for the usual modules, those @asked for and those @used by ours."""
    found = kernel.modules([*KERNEL_MODULES, *asked, *used])
    known = [*found, *map(module_name, kernel.built_in.split())]
    for name in asked:
        if module_name(name) not in known:
            raise host.Error(f"Linux {kernel.release} has no module '{name}'")
    folder, index = f"lib/modules/{kernel.release}", ""
    for name, data in found.items():
        root.add(f"{folder}/{name}.ko", data)
        needs = list(kernel.modules(dependencies(data)))[::-1]
        index += f"{name}.ko:{''.join(f' {other}.ko' for other in needs)}\n"
    root.add(f"{folder}/modules.dep", index.encode())
    root.add(f"{folder}/modules.builtin", kernel.built_in.encode())


def root_file_system(machine: Machine, kernel: Kernel) -> Cpio:
    root, arch = Cpio(), kernel.arch

    def add_work(name: str, data: bytes, mode: int) -> None:
        if f"work/{name}" in root:
            raise host.Error(f"two files in the guest's folder would be named {name}")
        root.add(f"work/{name}", data, mode)

    used = []
    ours = modules.build(kernel, machine.modules, features=machine.features,
                         embedded=machine.embedded) if machine.build else []
    for module in ours:
        data = modules.stripped(module).read_bytes()
        add_work(module.name, data, 0o644)
        used += dependencies(data)
    scripts = sorted(host.CHECKOUT.glob("samples/*.sh"))
    for file in dict.fromkeys(path.absolute() for path in (*scripts, *machine.files)):
        add_work(file.name, file.read_bytes(), file.stat().st_mode & 0o777)
    for source in machine.programs:
        add_work(source.stem, userland.compile_static(arch, source), 0o755)

    add_kernel_modules(root, kernel, machine.kernel_modules, used)
    busybox = next(userland.unpacked(arch, ["busybox-static"], False).glob("**/bin/busybox"))
    root.add_file("bin/busybox", busybox)
    root.add("init", (host.HERE / "guest/init.sh").read_bytes(), 0o755)
    root.add("sbin/find-leaks", (host.HERE / "guest/find-leaks.sh").read_bytes(), 0o755)
    root.add("sbin/agent", userland.compile_static(arch, host.HERE / "guest/agent.c"), 0o755)
    if (userland.COMMAND / "Makefile").exists():
        userland.add_command(root, arch)
    for package in machine.packages:
        userland.add_package(root, arch, package)
    return root
