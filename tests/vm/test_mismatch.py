# SPDX-License-Identifier: GPL-2.0
"""Drivers that were built with other headers than the loaded kpmc.ko's."""

import re
import shutil

import pytest

from harness import CHECKOUT, build_modules, guest_fixture, machine
from subject import assert_counts
from vm.host import run
from vm.modules import NO_DEBUG_INFO

# For each driver: its source, and a pattern in a header with what replaces it.
DRIVERS = {
    "next_version": ("region", "impl.h", r"(#define __KPMC_LAYOUT_VERSION\s+)(\d+)", r"\1(\2 + 1)"),
    "longer_span": ("region", "impl.h", r"(?s)(\nstruct kpmc_span \{\n.*?\n)(\};)",
                    r"\1long more;\n\2"),
    "swapped_members": ("region", "impl.h", r"(\tconst char \*module;\n)(\tconst char \*name;\n)",
                        r"\2\1"),
    "longer_benchmark": ("bench", "bench.h", r"(\tconst char \*variant);", r"\1, *more;"),
}

# The first has symbol versions, and the second has not.
guest = guest_fixture(machine("arm64", modules=["subject"]),
                      machine("x86-model", modules=["subject"]))


@pytest.fixture(scope="module")
def drivers(guest, tmp_path_factory):
    """A folder with all of DRIVERS, each built with its own copy of the headers."""
    folder, kbuild = tmp_path_factory.mktemp("drivers"), ""
    for name, (source, header, pattern, replacement) in DRIVERS.items():
        edited = shutil.copytree(CHECKOUT / "include", folder / name) / "kpmc" / header
        text, count = re.subn(pattern, replacement, edited.read_text())
        assert count, f"{header} has nothing like {pattern}"
        edited.write_text(text)
        shutil.copy(CHECKOUT / f"tests/support/mismatch_{source}.c", folder / f"{name}.c")
        kbuild += f"obj-m += {name}.o\nCFLAGS_{name}.o := -I$(src)/{name}\n"
    (folder / "Kbuild").write_text(kbuild)
    kpmc = build_modules(guest.machine.target)["kpmc"].parent.parent
    run(*guest.kernel.make, f"M={folder}", NO_DEBUG_INFO,
        f"KBUILD_EXTRA_SYMBOLS={kpmc}/Module.symvers", "modules")
    return folder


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


@pytest.mark.parametrize("name", DRIVERS)
def test_a_driver_with_another_layout_is_told_to_rebuild(guest, drivers, name):
    assert f"{name} was built with the headers of another kpmc: rebuild it" in \
        assert_refused(guest, drivers / f"{name}.ko")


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
