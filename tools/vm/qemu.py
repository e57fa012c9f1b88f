# SPDX-License-Identifier: GPL-2.0
"""QEMU's command line."""

import os
from pathlib import Path

from . import cache, host, targets
from .kernel import Kernel
from .machine import MAX_CPUS, Machine

# Without the first two, self-tests pollute the counts and several busy CPUs crawl.
KERNEL_ARGUMENTS = "cryptomgr.notests skew_tick=1 loglevel=5 panic=-1 oops=panic log_buf_len=1M"
PMU_PATTERNS = ("cpu", "cpu_core", "armv[89]_*")


def uses_kvm(machine: Machine) -> bool:
    target = targets.find(machine.target)
    if machine.emulate or machine.shift is not None or machine.cpu_model:
        return False
    pmus = Path("/sys/bus/event_source/devices")
    return (target.can_use_kvm and target.arch.native and os.access("/dev/kvm", os.R_OK | os.W_OK)
            and any(any(pmus.glob(pattern)) for pattern in PMU_PATTERNS))


def two_pmu_device_tree(cpus: int, folder: Path) -> Path:
    """Describe the first half of the CPUs as Cortex-A53, and the rest as Cortex-A57."""
    cache.require(["device-tree-compiler"])
    nodes = "".join(f'cpu{n}: cpu@{n} {{ device_type = "cpu"; reg = <{n}>; enable-method = "psci"; '
                    f'compatible = "arm,cortex-a{53 if n < cpus // 2 else 57}"; }};\n'
                    for n in range(cpus))
    labels = [f"&cpu{n}" for n in range(cpus)]
    (folder / "board.dts").write_text(f"""{(host.HERE / "biglittle.dts").read_text()}
        &cpus {{ {nodes} }};
        &little {{ affinity = <{" ".join(labels[:cpus // 2])}>; }};
        &big {{ affinity = <{" ".join(labels[cpus // 2:])}>; }};""")
    host.run("dtc", "-o", folder / "board.dtb", folder / "board.dts")
    return folder / "board.dtb"


def board(machine: Machine, kvm: bool) -> str:
    target = targets.find(machine.target)
    if kvm and target.arch is targets.ARM64:
        return f"{target.board},gic-version=host"
    # Arm's default interrupt controller serves eight CPUs.
    return target.board + (",gic-version=3" if machine.cpu_count > 8 else "")


def command(machine: Machine, kernel: Kernel, folder: Path, root_bytes: int,
            port: int) -> list[str]:
    """Boot @folder/initramfs, with the console in @folder and the agent on the socket @port."""
    target, kvm = targets.find(machine.target), uses_kvm(machine)
    arm64 = target.arch is targets.ARM64
    cache.require([target.arch.qemu_package])
    arguments = [f"console={'ttyAMA0' if arm64 else 'ttyS0'}", KERNEL_ARGUMENTS,
                 f"KPMC_VM_TARGET={machine.target}", f"KPMC_VM_EMULATED={int(not kvm)}"]
    if target.debug:
        arguments += ["kunit.enable=1", "kunit.autorun=1"]
    cpu = "cortex-a57" if arm64 else "qemu64"
    if target.processor:
        cpu = target.processor.cpu
        arguments.append(f"pmu_model={target.processor.pmu}")
    # The archive and its unpacked files are in memory together, and tmpfs takes half at most.
    memory = machine.memory + 4 * (root_bytes >> 20)

    argv = [f"qemu-system-{target.arch.cpu}", "-nodefaults", "-no-user-config", "-no-reboot",
            "-display", "none", "-nic", "none", "-smp", str(machine.cpu_count), "-m", str(memory),
            "-machine", board(machine, kvm),
            "-kernel", str(machine.image or kernel.image), "-initrd", str(folder / "initramfs"),
            "-append", " ".join([*arguments, machine.append]),
            "-serial", f"file:{folder}/console",
            "-chardev", f"socket,id=agent,fd={port}",
            "-device", "virtio-serial-device,bus=virtio-mmio-bus.0" if arm64 else "virtio-serial",
            "-device", "virtserialport,chardev=agent"]
    if kvm:
        argv += ["-accel", "kvm", "-cpu", "host"]
    else:
        argv += ["-cpu", machine.cpu_model or cpu]
        argv += ["-accel", "tcg,thread=multi"] if machine.parallel else \
            ["-icount", f"shift={machine.shift or 0},sleep=off"]
    if target.pmu_model:
        argv += ["-global", "hpet.msi=on", "-global", f"hpet.timers={MAX_CPUS}"]
    if target.two_pmus and arm64:
        argv += ["-dtb", str(two_pmu_device_tree(machine.cpu_count, folder))]
    return argv
