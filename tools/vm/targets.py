# SPDX-License-Identifier: GPL-2.0
"""The architectures, kernels and machines that kpmc is tried on."""

import platform
from dataclasses import dataclass
from typing import Optional, Union

from .host import Error


@dataclass(frozen=True)
class Arch:
    debian: str
    linux: str
    cpu: str
    image: str = ""
    qemu_package: str = ""

    @property
    def triplet(self) -> str:
        return f"{self.cpu}-linux-gnu"

    @property
    def native(self) -> bool:
        return platform.machine() == self.cpu

    @property
    def prefix(self) -> str:
        return "" if self.native else f"{self.triplet}-"

    @property
    def toolchain(self) -> list[str]:
        """The Debian packages that build for this architecture."""
        cross = [f"gcc-{self.triplet.replace('_', '-')}", f"libc6-dev-{self.debian}-cross"]
        return ["make", "gcc", "libc6-dev"] + ([] if self.native else cross)


ARM64 = Arch("arm64", "arm64", "aarch64", "arch/arm64/boot/Image", "qemu-system-arm")
X86 = Arch("amd64", "x86_64", "x86_64", "arch/x86/boot/bzImage", "qemu-system-x86")
PPC64 = Arch("ppc64el", "powerpc", "powerpc64le")


@dataclass(frozen=True)
class Stock:
    """Debian's build, named by what follows "linux-image-" in its meta-package."""

    flavour: str
    clang: bool = False
    suite: str = "bookworm"


@dataclass(frozen=True)
class Source:
    """A debug kernel built from Debian's source package and fragments in config/.

    With @headers_only, it is built only as far as compiling modules needs.
    """

    name: str
    fragment: str
    package: str = "linux-source-6.12"
    suite: str = "bookworm"
    pmu_model: bool = False
    headers_only: bool = False
    clang: bool = False


@dataclass(frozen=True)
class Processor:
    """A PMU of model/, and the CPU for which QEMU must pass so that Linux's driver takes it.

    The model puts 48-bit counters behind CPUID and the MSRs, and completes RDPMC. Counters overflow
    into real NMIs, also with interrupts off, and obey :u, :k and :G. The NMI watchdog is on and
    holds one counter. RDPMC counts as one instruction, and idle time as kernel instructions.

                    general and fixed counters      global control
        k7          4 and 0                         no
        zen4        6 and 0                         yes
        skylake     4 and 3                         yes
        alder-lake  8 and 4; an E-core 6 and 3      yes

    The tables in amd.c and intel.c give each event's count for 1,024 instructions. Other events
    count nothing. There is no precise sampling, and there are no branch records, top-down metrics
    or paired counters. edge, inv and cmask are ignored. Intel's driver refuses the LLC-* events,
    which need offcore registers.
    """

    pmu: str
    cpu: str


K7 = Processor("k7", "qemu64")
ZEN4 = Processor("zen4", "qemu64,family=25,model=17,xlevel=0x80000022")
SKYLAKE = Processor("skylake", "qemu64,vendor=GenuineIntel,family=6,model=85")
ALDER_LAKE = Processor("alder-lake", "qemu64,vendor=GenuineIntel,family=6,model=151,level=0x1a")
MODEL_KERNEL = Source("x86-model", "x86", pmu_model=True)


@dataclass(frozen=True)
class Target:
    about: str
    arch: Arch
    kernel: Union[Stock, Source]
    board: str = ""
    cpus: int = 1
    two_pmus: bool = False
    can_use_kvm: bool = False
    processor: Optional[Processor] = None

    @property
    def debug(self) -> bool:
        return isinstance(self.kernel, Source)

    @property
    def pmu_model(self) -> bool:
        return isinstance(self.kernel, Source) and self.kernel.pmu_model


TARGETS = {
    "arm64": Target("Debian's 6.12", ARM64, Stock("6.12-arm64"), "virt", can_use_kvm=True),
    "arm64-6.1": Target("Debian's 6.1", ARM64, Stock("arm64"), "virt", can_use_kvm=True),
    "arm64-5.10": Target("Debian 11's 5.10", ARM64, Stock("arm64", suite="bullseye"), "virt",
                         can_use_kvm=True),
    "arm64-rt": Target("Debian's 6.12 with PREEMPT_RT", ARM64, Stock("6.12-rt-arm64"), "virt",
                       can_use_kvm=True),
    "arm64-clang": Target("Debian's 6.12, with modules built by clang", ARM64,
                          Stock("6.12-arm64", clang=True), "virt", can_use_kvm=True),
    "arm64-biglittle": Target("Debian's 6.12 on two core types, each with a PMU", ARM64,
                              Stock("6.12-arm64"), "virt,gic-version=3", cpus=4, two_pmus=True),
    "arm64-kvm": Target("Debian's 6.12, able to run KVM guests", ARM64, Stock("6.12-arm64"),
                        "virt,virtualization=on"),
    "arm64-debug": Target("6.12 with KUnit, lockdep, KASAN and kmemleak", ARM64,
                          Source("arm64-debug", "arm64"), "virt", can_use_kvm=True),
    "arm64-latest": Target("as arm64-debug, from the newest source in Debian's backports", ARM64,
                           Source("arm64-latest", "arm64", "linux-source", "trixie-backports"),
                           "virt", can_use_kvm=True),
    "x86": Target("Debian's 6.12 on the host's PMU; as x86-nopmu without one", X86,
                  Stock("6.12-amd64"), "pc", can_use_kvm=True),
    "x86-nopmu": Target("Debian's 6.12 without a PMU", X86, Stock("6.12-amd64"), "pc"),
    "x86-5.10": Target("Debian 11's 5.10 without a PMU", X86, Stock("amd64", suite="bullseye"),
                       "pc"),
    "x86-model": Target("6.12 with KUnit, lockdep and kmemleak on a modelled AMD PMU", X86,
                        MODEL_KERNEL, "pc", processor=K7),
    "x86-intel": Target("as x86-model, on a Skylake server's PMU without full-width writes", X86,
                        MODEL_KERNEL, "pc", processor=SKYLAKE),
    "x86-hybrid": Target("as x86-model, on Alder Lake's two core types, each with a PMU", X86,
                         MODEL_KERNEL, "pc", cpus=2, two_pmus=True, processor=ALDER_LAKE),
    "x86-zen4": Target("as x86-model, on Zen 4's PMU", X86, MODEL_KERNEL, "pc", processor=ZEN4),
    "x86-latest": Target("the source of arm64-latest, with --build-only", X86,
                         Source("x86-latest", "x86-build", "linux-source", "trixie-backports",
                                headers_only=True)),
    "x86-clang": Target("6.12 configured for clang and LLVM's linker, with --build-only", X86,
                        Source("x86-clang", "x86-build", headers_only=True, clang=True)),
    "ppc64el": Target("Debian's 6.12, with --build-only", PPC64, Stock("6.12-powerpc64le")),
}


def find(name: str) -> Target:
    if name not in TARGETS:
        raise Error(f"unknown target '{name}': the targets are {', '.join(TARGETS)}")
    return TARGETS[name]
