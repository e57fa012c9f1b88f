# SPDX-License-Identifier: GPL-2.0
"""kpmc dropped into a kernel's source, with a region in net/core/dev.c."""

import dataclasses
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import CHECKOUT, boot, machine
from installing import assert_driver_measured, build_driver, clone, kernel_of, load, modinfo
from subject import kept_or_dropped
from vm import cache
from vm.host import Error, run

TARGET = "x86-model"
# What gets edited, and what finds the tree's top from its own real path.
COPIED = ("lib", "net/core", "Makefile", "tools")


def shadow(original, folder):
    folder.mkdir()
    for entry in original.iterdir():
        (folder / entry.name).symlink_to(entry)


def copy_kernel(cached, source, build):
    """Copy a built kernel so that make finds it up to date. Most of the source is only linked."""
    original = (cached.home / "source").resolve()
    shadow(original, source)
    for name in ("include", "net"):
        (source / name).unlink()
        shadow(original / name, source / name)
    with cache.lock(cached.home, shared=True):
        run("cp", "-a", cached.home, build)
        for name in COPIED:
            (source / name).unlink()
            run("cp", "-a", original / name, source / name)
    for record in build.rglob(".*.cmd"):
        text = record.read_bytes()
        # ext4 writes a truncated file out at once, which is slow for this many.
        record.unlink()
        record.write_bytes(text.replace(bytes(original), bytes(source))
                           .replace(bytes(cached.home), bytes(build)))
    (build / "Makefile").write_text(f"include {source}/Makefile\n")


def add_region(file):
    text, count = re.subn(r"(?m)^(int __dev_queue_xmit\(.*\n\{\n)",
                          r"#include <kpmc/kpmc.h>\nDEFINE_KPMC_REGION(xmit);\n"
                          r"\1\tKPMC_SCOPE(xmit);\n", file.read_text())
    assert count == 1
    file.write_text(text)


@pytest.fixture(scope="module")
def tree():
    cached = kernel_of(TARGET)
    with tempfile.TemporaryDirectory(prefix="kpmc-in-tree-") as name:
        folder = Path(name)
        source, build = folder / "linux", folder / "build"
        copy_kernel(cached, source, build)
        script = clone(folder) / "packaging/add-to-kernel"
        # The second run is an update.
        run(script, source)
        run(script, source)
        add_region(source / "net/core/dev.c")
        yield dataclasses.replace(cached, home=folder, headers=build,
                                  image=build / cached.arch.image)


def configure(tree, value):
    run(tree.home / "linux/scripts/config", "--file", tree.headers / ".config",
        "--set-val", "KPMC", value)
    run(*tree.make, "olddefconfig")


@pytest.mark.debug
def test_built_in_code_and_a_driver_are_measured(tree, tmp_path):
    assert (tree.home / "linux/lib/Makefile").read_text().count("kpmc/") == 1
    configure(tree, "y")
    assert run(*tree.make, tree.image.name, "modules") == ""
    driver = build_driver(tree, tmp_path / "driver", CHECKOUT)
    assert modinfo(driver, "depends") == ""
    with boot(machine(TARGET, image=tree.image, build=False,
                      append="kpmc.events=instructions")) as guest:
        guest.sh("ip link set lo up; ping -c 5 -i 0.01 127.0.0.1")
        row = guest.region("dev/xmit")
        # A request and a reply each.
        assert kept_or_dropped(row) == 10
        assert list(row["events"]) == ["instructions"] and row["events"]["instructions"]["min"] > 0
        load(guest, driver)
        assert_driver_measured(guest, "instructions")


@pytest.mark.debug
@pytest.mark.parametrize("value, in_modules", [("m", True), ("n", False)])
def test_regions_that_cannot_link_compile_out(tree, tmp_path, value, in_modules):
    configure(tree, value)
    run(*tree.make, "net/core/dev.o")
    assert "kpmc" not in run(f"{tree.arch.prefix}nm", "-u", tree.headers / "net/core/dev.o")
    (tmp_path / "Kbuild").write_text("obj-m += kpmc_minimal.o\n")
    shutil.copy(CHECKOUT / "samples/minimal/kpmc_minimal.c", tmp_path)
    run(*tree.make, f"M={tmp_path}", "kpmc_minimal.o")
    symbols = run(f"{tree.arch.prefix}nm", tmp_path / "kpmc_minimal.o")
    assert ("__kpmc_begin" in symbols) == in_modules


@pytest.mark.debug
def test_a_second_kpmc_is_refused(tree):
    configure(tree, "n")
    run(*tree.make, "syncconfig")
    with pytest.raises(Error, match="this kernel's source carries kpmc"):
        run(*tree.make, f"M={tree.home}/kpmc", "modules")


def test_a_folder_that_is_no_kernel_is_left_alone(tmp_path):
    with pytest.raises(Error, match="is not a kernel's full source"):
        run(CHECKOUT / "packaging/add-to-kernel", tmp_path)
    assert not any(tmp_path.iterdir())
