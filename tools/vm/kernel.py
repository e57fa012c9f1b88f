# SPDX-License-Identifier: GPL-2.0
"""Kernels to boot and to build against: Debian's own, and debug kernels from its source."""

import lzma
import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Iterable

from . import cache, host
from .apt import Archive
from .targets import Arch, Source, Stock, Target

SOURCE_PACKAGES = ["bc", "bison", "flex", "libelf-dev", "libssl-dev", "patch", "perl", "xz-utils"]
MODEL = host.HERE / "model"

# Debian builds its kernels with GCC. These keep GCC's options from reaching clang.
CLANG = ["CC=clang", "CONFIG_CC_IS_CLANG=y", "CONFIG_CC_IS_GCC=", "CONFIG_GCC_VERSION=0",
         "CONFIG_AS_IS_GNU=", "CONFIG_CC_HAS_AUTO_VAR_INIT_ZERO_ENABLER=y",
         "CONFIG_CC_IMPLICIT_FALLTHROUGH=-Wimplicit-fallthrough"]
# For a kernel that is configured for these tools.
LLVM = ["CC=clang", "LD=ld.lld"]
# Most of a debug guest's time would go to KASAN checking these other checkers' own tables.
WITHOUT_KASAN = [f"KASAN_SANITIZE_{name}.o=n" for name in ("lockdep", "kmemleak")]


@dataclass(frozen=True)
class Kernel:
    arch: Arch
    home: Path
    headers: Path
    image: Path
    state: str
    pmu_model: bool = False
    clang: bool = False
    llvm: bool = False
    headers_only: bool = False

    @property
    def name(self) -> str:
        return self.home.name + ("-clang" if self.clang else "")

    @property
    def release(self) -> str:
        return (self.headers / "include/generated/utsrelease.h").read_text().split('"')[1]

    @property
    def make(self) -> list[str]:
        """The start of a command that builds against this kernel."""
        tools = LLVM if self.llvm else CLANG if self.clang else [f"CC={self.arch.prefix}gcc"]
        return ["make", "-s", host.JOBS, "-C", str(self.headers), f"ARCH={self.arch.linux}",
                f"CROSS_COMPILE={self.arch.prefix}", *tools]

    @cached_property
    def _module_files(self) -> dict[str, Path]:
        return {module_name(path.name): path for path in self.home.glob("modules/kernel/**/*.ko*")}

    def modules(self, names: Iterable[str]) -> dict[str, bytes]:
        """Return those of @names that are modules of this kernel, after what they depend on."""
        files = self._module_files
        found: dict[str, bytes] = {}

        def add(name: str) -> None:
            if name in files and name not in found:
                data = files[name].read_bytes()
                data = lzma.decompress(data) if files[name].suffix == ".xz" else data
                for other in dependencies(data):
                    add(other)
                found[name] = data

        for name in names:
            add(module_name(name))
        return found

    @property
    def built_in(self) -> str:
        """The text of modules.builtin."""
        stock = self.home / "modules/modules.builtin"
        return (stock if stock.exists() else self.home / "modules.builtin").read_text()


def module_name(file: str) -> str:
    return file.rpartition("/")[2].partition(".")[0].replace("-", "_")


def dependencies(module: bytes) -> list[str]:
    found = re.search(rb"\0depends=([\w,-]+)\0", module)
    return [module_name(name) for name in found[1].decode().split(",")] if found else []


def fetch_stock(arch: Arch, stock: Stock, folder: Path) -> None:
    archive = Archive(stock.suite, arch.debian)
    headers = archive.dependency(f"linux-headers-{stock.flavour}", r"linux-headers-.*")
    common = archive.dependency(headers, r"linux-headers-.*-common.*")
    kbuild = archive.dependency(headers, r"linux-kbuild-.*")
    release = headers.removeprefix("linux-headers-")
    archive.unpack([headers, common] + ([f"linux-image-{release}"] if arch.image else []), folder)
    host_arch = host.run("dpkg", "--print-architecture").strip()
    Archive(stock.suite, host_arch).unpack([kbuild], folder)

    build = folder / "usr/src" / headers
    (build / "Makefile").write_text(
        f"include $(dir $(realpath $(lastword $(MAKEFILE_LIST))))../{common}/Makefile\n")
    # Without vmlinux, kbuild skips BTF, which would need pahole.
    (build / "vmlinux").unlink(missing_ok=True)
    (folder / "headers").symlink_to(f"usr/src/{headers}")
    (folder / "image").symlink_to(f"boot/vmlinuz-{release}")
    (folder / "modules").symlink_to(f"lib/modules/{release}")


def stock_kernel(arch: Arch, stock: Stock) -> Kernel:
    cache.require(arch.toolchain + ["libelf-dev"] + ["clang"] * stock.clang)
    name = stock.flavour if stock.suite == Stock.suite else f"{stock.suite}-{stock.flavour}"
    home = cache.once(f"stock-{name}", lambda folder: fetch_stock(arch, stock, folder))
    headers = (home / "headers").resolve()
    return Kernel(arch, home, headers, home / "image", headers.name, clang=stock.clang)


def fetch_source(archive: Archive, package: str, folder: Path) -> None:
    archive.unpack([package], folder / ".deb")
    host.run("tar", "-xf", folder / f".deb/usr/src/{package}.tar.xz", "--use-compress-program",
             "xz -T0", "-C", folder, "--strip-components=1", doing=f"unpacking {package}")
    shutil.rmtree(folder / ".deb")


def source_tree(source: Source) -> Path:
    """Return the unpacked source, of the version that was current when it was first needed."""
    link = cache.root() / f"{source.package}-{source.suite}"
    with cache.lock(link):
        if not link.exists():
            cache.require(["xz-utils"])
            archive = Archive(source.suite, host.run("dpkg", "--print-architecture").strip())
            package = source.package
            if package == "linux-source":
                package = archive.dependency(package, r"linux-source-.*")
            version = re.sub(r"[^\w.-]", "_", archive.field(package, "Version"))
            tree = cache.once(f"source-{version}", lambda to: fetch_source(archive, package, to))
            link.unlink(missing_ok=True)
            link.symlink_to(tree.name)
    return link.resolve()


def add_model(tree: Path, model: dict[str, bytes]) -> None:
    """Put the PMU model into @tree, in place of any other version of it."""
    folder = tree / "arch/x86/pmu-model"
    wanted, applied = folder / "kernel.patch", folder / "applied.patch"
    patch = ["patch", "--force", "--no-backup-if-mismatch", "-p1", "-d", str(tree), "-i"]
    cache.mirror(model, folder)
    if applied.exists():
        if applied.read_bytes() == wanted.read_bytes():
            return
        host.run(*patch, applied, "--reverse")
        applied.unlink()
    host.run(*patch, wanted, "--dry-run")
    host.run(*patch, wanted)
    shutil.copy(wanted, applied)


def source_kernel(arch: Arch, source: Source) -> Kernel:
    cache.require(arch.toolchain + SOURCE_PACKAGES + ["clang", "lld"] * source.clang)
    tree = source_tree(source)
    home = cache.root() / f"build-{source.name}-{tree.name.removeprefix('source-')}"
    config = "".join((host.HERE / f"config/{name}.config").read_text()
                     for name in ("common", source.fragment, "debug"))
    unused = (host.HERE / "config/unused.config").read_text()
    model = cache.sources(MODEL) if source.pmu_model else {}
    state = cache.digest(home.name, config, unused, *WITHOUT_KASAN, *model.values())

    def build() -> None:
        make = ["make", "-s", "-C", str(tree), f"O={home}", f"ARCH={arch.linux}",
                f"CROSS_COMPILE={arch.prefix}", *LLVM * source.clang, *WITHOUT_KASAN]
        if model:
            add_model(tree, model)
        (home / "fragments.config").write_text(config)
        host.run(*make, f"KCONFIG_ALLCONFIG={home}/fragments.config", "allnoconfig")
        # With EXPERT from the start, allnoconfig would also drop what every program needs.
        (home / ".config").write_text((home / ".config").read_text() + unused + config)
        host.run(*make, "olddefconfig")
        if source.headers_only:
            host.run(*make, host.JOBS, "modules_prepare", doing=f"preparing {source.name}")
            return
        host.run(*make, host.JOBS, Path(arch.image).name, "modules",
                 doing=f"building the {source.name} kernel: the first time takes minutes")
        # A guest that is starting must never see half an image.
        shutil.copy(home / arch.image, home / "image.partial")
        (home / "image.partial").rename(home / "image")

    cache.update(home, state, build)
    return Kernel(arch, home, home, home / "image", state, source.pmu_model, llvm=source.clang,
                  headers_only=source.headers_only)


def get(target: Target) -> Kernel:
    if isinstance(target.kernel, Stock):
        return stock_kernel(target.arch, target.kernel)
    return source_kernel(target.arch, target.kernel)
