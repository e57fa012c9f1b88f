# SPDX-License-Identifier: GPL-2.0
"""Building with other kernels and compilers, and beside a driver's own settings."""

import os
import re
import shutil

import pytest

import vm.modules
import vm.targets
import vm.userland
from harness import CHECKOUT
from installing import kernel_of, modinfo
from vm.host import Error, run

CLANG = {"CC_IS_CLANG": "y", "CLANG_VERSION": 990001}
# kbuild sets this from the kernel's Makefile.
NEEDED = "CONFIG_PERF_EVENTS=y\nCONFIG_DEBUG_FS=y\nCONFIG_GLOB=y\n"
OLD_KERNEL = "KERNELVERSION=5.4.0"


@pytest.mark.parametrize("target, compiler", [("x86-latest", "GCC"), ("x86-clang", "clang")])
def test_neither_the_compiler_nor_objtool_warns(target, compiler):
    kernel = kernel_of(target)
    config = (kernel.headers / ".config").read_text().split()
    for option in ("WERROR", "OBJTOOL", "X86_KERNEL_IBT", "KRETPROBES", "KPROBES_ON_FTRACE"):
        assert f"CONFIG_{option}=y" in config
    modules = {path.stem: path for path in vm.modules.build(kernel, strict=True)}
    assert {"kpmc", "kpmc_embedded", "kpmc_regions_kunit"} <= set(modules)
    assert compiler in run("readelf", "-p", ".comment", modules["kpmc"])


@pytest.mark.parametrize("options, named, expected", [
    ({"CC_IS_GCC": "y", "CLANG_VERSION": 0, "AS_IS_GNU": "y"}, [], ""),
    (CLANG, [], "CC=clang"),
    ({**CLANG, "AS_IS_GNU": "y"}, [], "CC=clang LLVM_IAS=0"),
    ({**CLANG, "CLANG_VERSION": 980001}, [], "CC=clang-98"),
    ({**CLANG, "LD_IS_LLD": "y", "LTO_CLANG": "y"}, [],
     "CC=clang LD=ld.lld AR=llvm-ar NM=llvm-nm"),
    ({**CLANG, "LD_IS_LLD": "y"}, ["CC=cc"], "LD=ld.lld"),
    ({**CLANG, "LD_IS_LLD": "y"}, ["LLVM=-19"], ""),
], ids=["gcc", "clang", "gnu-as", "version", "lto", "own-cc", "own-llvm"])
def test_make_follows_the_kernels_tools(tmp_path, options, named, expected):
    for name, text in {
            "include/generated/utsrelease.h": '#define UTS_RELEASE "6.12.0"\n',
            "include/config/auto.conf": "".join(f"CONFIG_{k}={v}\n" for k, v in options.items()),
            "clang-98": ""}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "clang-98").chmod(0o755)
    output = run("make", "-n", "-C", CHECKOUT, "modules", f"KDIR={tmp_path}", "MAKE=true", *named,
                 env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert re.search(r'(?m)^true .* M=".*" (.*) modules$', output)[1] == expected


def test_dkms_follows_the_kernels_tools(tmp_path):
    kernel = kernel_of("x86-clang")
    run("make", "-C", CHECKOUT, "install-dkms", f"DESTDIR={tmp_path}")
    [source] = (tmp_path / "usr/src").iterdir()
    (tmp_path / "dkms").mkdir()
    # Stop short of the compiling.
    (tmp_path / "make").write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/arguments\nexit 1\n')
    (tmp_path / "make").chmod(0o755)
    native = vm.targets.X86 if vm.targets.X86.native else vm.targets.ARM64
    with pytest.raises(Error, match="Bad return status"):
        run(*(["fakeroot"] if os.geteuid() else []),
            vm.userland.unpacked(native, ["dkms"], False) / "usr/sbin/dkms", "build",
            source.name.replace("-", "/"), "-k", f"{kernel.release}/{kernel.arch.cpu}",
            "--kernelsourcedir", kernel.headers, "--dkmstree", tmp_path / "dkms",
            "--sourcetree", source.parent, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert "modules CC=clang LD=ld.lld" in (tmp_path / "arguments").read_text()


@pytest.mark.parametrize("release, config, builds", [
    ("5.4.0-200-generic", NEEDED, False),
    ("4.18.0-553.el8_10.x86_64", NEEDED, False),
    ("9.1.0-1-amd64", NEEDED, False),
    ("6.12.0-1-amd64", NEEDED.replace("CONFIG_DEBUG_FS=y", ""), False),
    ("6.12.0-1-amd64", NEEDED + "CONFIG_KPMC_IN_TREE=y", False),
    ("5.14.0-503.el9_5.x86_64", NEEDED, True),
    ("7.3.8+deb13-amd64", NEEDED, True),
], ids=["5.4", "4.18", "future", "no debugfs", "in tree", "5.14", "7.3"])
def test_dkms_lets_an_unsupported_kernel_be_installed(tmp_path, release, config, builds):
    """DKMS is given no source, so any try to build fails."""
    version = re.search(r'PACKAGE_VERSION="(.*)"', (CHECKOUT / "dkms.conf").read_text())[1]
    for folder in f"kpmc-{version}", "dkms", "modules", "kernel/include":
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(CHECKOUT / "dkms.conf", tmp_path / f"kpmc-{version}")
    (tmp_path / "kernel/.config").write_text(config)
    native = vm.targets.X86 if vm.targets.X86.native else vm.targets.ARM64
    dkms = [*(["fakeroot"] if os.geteuid() else []),
            vm.userland.unpacked(native, ["dkms"], False) / "usr/sbin/dkms",
            "--dkmstree", tmp_path / "dkms", "--sourcetree", tmp_path, "--installtree",
            tmp_path / "modules", "--kernelsourcedir", tmp_path / "kernel"]
    run(*dkms, "add", f"kpmc/{version}")
    if builds:
        with pytest.raises(Error, match="Build halted"):
            run(*dkms, "autoinstall", "-k", release)
    else:
        assert "Building" not in run(*dkms, "autoinstall", "-k", release)


def test_a_hook_with_the_wrong_prototype_fails_the_build(tmp_path):
    """Linux 5.10 passes no prev_state. A tracepoint that is found by name would take any hook."""
    shutil.copytree(CHECKOUT / "lib", tmp_path / "lib")
    shutil.copytree(CHECKOUT / "include", tmp_path / "include")
    with pytest.raises(Error, match="KPMC_HOOK"):
        run(*kernel_of("arm64-5.10").make, f"M={tmp_path}/lib", "KCPPFLAGS=-DKPMC_HAVE_PREV_STATE",
            "core/span/switch.o")


@pytest.mark.parametrize("folder", [".", "lib"], ids=["make", "dkms"])
def test_an_old_kernel_is_refused_with_the_cause(tmp_path, folder):
    shutil.copy(CHECKOUT / "Kbuild", tmp_path)
    shutil.copytree(CHECKOUT / "lib", tmp_path / "lib")
    with pytest.raises(Error, match=r"kpmc needs Linux 5\.10 or later, and this is 5\.4\.0"):
        run(*kernel_of("arm64-6.1").make, f"M={tmp_path / folder}", OLD_KERNEL, "modules")


def test_on_an_old_kernel_a_private_copy_is_compiled_out(tmp_path):
    shutil.copy(CHECKOUT / "samples/embedded/kpmc_embedded.c", tmp_path / "mydrv.c")
    (tmp_path / "Kbuild").write_text(
        f"obj-m := mydrv.o\nKPMC_EMBED := mydrv\ninclude {CHECKOUT}/kpmc.mk\n")
    output = run(*kernel_of("arm64-6.1").make, f"M={tmp_path}", OLD_KERNEL, "modules")
    assert "kpmc is compiled out: it needs Linux 5.10 or later" in output
    assert "kpmc_begin" not in run("readelf", "-sW", tmp_path / "mydrv.ko")


@pytest.mark.parametrize("target", ["arm64-5.10", "arm64-6.1", "x86-latest"])
def test_a_driver_keeps_its_own_extra_symbols(tmp_path, target):
    kernel, driver = kernel_of(target), tmp_path / "driver"
    for name in ("kpmc", "other"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "Module.symvers").write_text(
            f"0x00000001\tfrom_{name}\t{name}\tEXPORT_SYMBOL\t\n")
    driver.mkdir()
    (driver / "mydrv.c").write_text(
        '#include <linux/module.h>\nMODULE_LICENSE("GPL");\nMODULE_DESCRIPTION("A test");\n'
        "extern int from_kpmc, from_other;\nint *used[] = { &from_kpmc, &from_other };\n")
    include, other = f"include {CHECKOUT}/kpmc.mk", tmp_path / "other/Module.symvers"
    add, assign = (f"KBUILD_EXTRA_SYMBOLS{operator}{other}" for operator in ("+=", ":="))
    for lines, variables in (([add, include], []), ([include, add], []), ([assign, include], []),
                             ([include, assign], []), ([include], [assign]),
                             ([include, f"{add} {tmp_path}/kpmc/Module.symvers"], [])):
        (driver / "Kbuild").write_text("\n".join(["obj-m := mydrv.o", *lines, ""]))
        (driver / "Module.symvers").unlink(missing_ok=True)
        run(*kernel.make, *vm.modules.checks(kernel, False), f"M={driver}",
            f"KPMC_BUILD={tmp_path}/kpmc", *variables, "modules")
        assert sorted(modinfo(driver / "mydrv.ko", "depends").split(",")) == ["kpmc", "other"]
