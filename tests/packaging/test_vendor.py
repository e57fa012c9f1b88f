# SPDX-License-Identifier: GPL-2.0
"""A driver that keeps a copy of the core in its own source, and is built by DKMS."""

import json
import os
import shutil

import pytest

import vm.targets
import vm.userland
from harness import CHECKOUT, DEBUGFS, boot, build_modules, machine
from installing import kernel_of, load, modinfo, toolchain
from manual import blocks
from vm.host import Error, run
from vm.modules import NO_DEBUG_INFO

TARGET = "x86-nopmu"
SAMPLE = CHECKOUT / "samples/embedded/kpmc_embedded.c"


def vendored_driver(folder):
    """The sample's source under another name, with a second file and the manual's Kbuild."""
    folder.mkdir(parents=True)
    run("make", "-C", CHECKOUT, "vendor", f"DRIVER={folder}")
    shutil.copy(SAMPLE, folder / "main.c")
    # What a driver may well have, and kpmc has too.
    (folder / "other.c").write_text("#include <linux/module.h>\nstatic bool enable;\n"
                                    "module_param(enable, bool, 0444);\n")
    (folder / "feature.h").write_text("#error the driver's own\n")
    [kbuild] = [block for block in blocks(CHECKOUT / "Documentation/installing.md", "make")
                if "KPMC_EMBED" in block]
    (folder / "Kbuild").write_text(
        f"ccflags-y := -I$(src) -D'pr_fmt(fmt)=\"mine: \" fmt'\n{kbuild}")
    return folder


def test_dkms_builds_it_and_it_lives_beside_other_copies(tmp_path):
    kernel, source = kernel_of(TARGET), vendored_driver(tmp_path / "usr/src/mydrv-1")
    (source / "dkms.conf").write_text(
        'PACKAGE_NAME="mydrv"\nPACKAGE_VERSION="1"\nBUILT_MODULE_NAME[0]="mydrv"\n'
        'DEST_MODULE_LOCATION[0]="/updates/dkms"\n')
    (tmp_path / "dkms").mkdir()
    native = vm.targets.X86 if vm.targets.X86.native else vm.targets.ARM64
    run(*(["fakeroot"] if os.geteuid() else []),
        vm.userland.unpacked(native, ["dkms"], False) / "usr/sbin/dkms", "build", "mydrv/1",
        "-k", f"{kernel.release}/{kernel.arch.cpu}", "--kernelsourcedir", kernel.headers,
        "--dkmstree", tmp_path / "dkms", "--sourcetree", source.parent,
        env={"MAKEFLAGS": " ".join([*toolchain(kernel), NO_DEBUG_INFO])})
    [module] = (tmp_path / "dkms").rglob("module/mydrv.ko")
    assert modinfo(module, "depends") == ""

    with boot(machine(TARGET, embedded=True)) as guest:
        load(guest, module)
        guest.insmod("kpmc_embedded")
        for name in ("mydrv", "kpmc_embedded"):
            row = json.loads(guest.read(f"{DEBUGFS}.{name}/snapshot.json"))["regions"][0]
            assert row["name"] == f"{name}/buffer" and row["calls"] > 900
        assert guest.snapshot()["regions"] == []
        guest.rmmod("mydrv", "kpmc_embedded")


def test_the_same_source_links_to_kpmc_or_compiles_it_out(tmp_path):
    kernel, source = kernel_of(TARGET), vendored_driver(tmp_path / "mydrv")
    kpmc = build_modules(TARGET)["kpmc"].parent.parent
    for variables, depends in (["KPMC_EMBED=", f"KPMC_BUILD={kpmc}"], "kpmc"), (["KPMC=n"], ""):
        run(*kernel.make, f"M={source}", NO_DEBUG_INFO, *variables, "modules")
        assert modinfo(source / "mydrv.ko", "depends") == depends
        assert ("kpmc_begin" in run("readelf", "-sW", source / "mydrv.ko")) == bool(depends)


def test_only_the_core_is_copied_and_nothing_else_is_replaced(tmp_path):
    copy = vendored_driver(tmp_path / "mydrv") / "kpmc"
    assert {path.name for path in (copy / "lib").iterdir() if path.is_dir()} == {"core", "debugfs"}
    (copy / "lib/core/outdated.c").touch()
    run("make", "-C", CHECKOUT, "vendor", f"DRIVER={copy.parent}")
    assert not (copy / "lib/core/outdated.c").exists()

    mine = tmp_path / "kpmc/mine.c"
    mine.parent.mkdir()
    mine.touch()
    with pytest.raises(Error, match="did not make it"):
        run("make", "-C", CHECKOUT, "vendor", f"DRIVER={tmp_path}")
    assert mine.exists()
