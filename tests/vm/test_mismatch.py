# SPDX-License-Identifier: GPL-2.0
"""Drivers that were built with other headers than the loaded kpmc.ko's."""

import re
import shutil

import pytest

from harness import CHECKOUT, build_modules, guest_fixture, machine
from subject import assert_counts
from vm.host import run

RELEASED = CHECKOUT / "tests/released"

# The first has symbol versions, and the second has not.
guest = guest_fixture(machine("arm64", modules=["subject"]),
                      machine("x86-model", modules=["subject"]))


def build(guest, folder, *variables):
    run(*guest.kernel.make, f"M={folder}", "CONFIG_DEBUG_INFO=", *variables, "modules")


def assert_refused(guest, module):
    """Return what the kernel's log says about it."""
    guest.put("/tmp/driver.ko", module.read_bytes())
    result = guest.run("insmod /tmp/driver.ko")
    assert result.status and module.stem not in guest.sh("cat /proc/modules")
    snapshot = guest.snapshot()
    assert snapshot["regions"] == [] and snapshot["benchmarks"] == []
    with guest.loaded("subject"):
        assert_counts(guest)
    return result.log


def test_the_machines_differ_in_symbol_versions(guest):
    versions = "CONFIG_MODVERSIONS=y" in (guest.kernel.headers / ".config").read_text()
    assert versions == (guest.machine.target == "arm64")


def test_drivers_of_the_first_release_are_told_to_rebuild(guest, tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "released")
    build(guest, folder)
    for name in ("regions", "benches"):
        assert "REBUILD_THIS_MODULE" in assert_refused(guest, folder / f"{name}.ko")


@pytest.mark.parametrize("driver, header, old, new", [
    ("regions", "impl.h", "\tunsigned int spoiled;", "\tlong more;\n\tunsigned int spoiled;"),
    ("regions", "impl.h", "\tconst char *module;\n\tconst char *name;",
     "\tconst char *name;\n\tconst char *module;"),
    ("benches", "bench.h", "\tconst char *variant;", "\tconst char *variant, *more;"),
], ids=["longer-span", "swapped-members", "longer-benchmark"])
def test_a_driver_with_another_layout_is_told_to_rebuild(guest, tmp_path, driver, header, old, new):
    kpmc = build_modules(guest.machine.target)["kpmc"].parent.parent
    edited = shutil.copytree(CHECKOUT / "include", tmp_path / "include") / "kpmc" / header
    assert old in edited.read_text()
    edited.write_text(edited.read_text().replace(old, new))
    shutil.copy(RELEASED / f"{driver}.c", tmp_path)
    (tmp_path / "Kbuild").write_text(f"obj-m := {driver}.o\nccflags-y := -I$(src)/include\n")
    build(guest, tmp_path, f"KBUILD_EXTRA_SYMBOLS={kpmc}/Module.symvers")
    assert f"{driver} was built with the headers of another kpmc: rebuild it" in \
        assert_refused(guest, tmp_path / f"{driver}.ko")


def test_no_private_structure_is_in_a_symbols_version():
    """kbuild notes the headers and the symbols' versions of each object beside it."""
    lib = build_modules("arm64")["kpmc"].parent
    objects = [lib / name for name in (lib / "kpmc.mod").read_text().split()]
    notes = [path.with_name(f".{path.name}.cmd") for path in objects]
    exporting = [note for note in notes if "#SYMVER" in note.read_text()]
    assert exporting
    for note in exporting:
        headers = re.findall(rf"{re.escape(str(lib))}/(?!\.\./)(\S+\.h)", note.read_text())
        assert set(headers) <= {"core/compat.h"}, note
