# SPDX-License-Identifier: GPL-2.0
"""A clone, "make install" and "make deb", each as far as a driver measured in a guest.

Each class builds kpmc in its first fixture, and its tests share that build.
"""

import os
import re
import shutil
import time

import pytest

import vm.targets
import vm.userland
from harness import CHECKOUT, boot, machine
from installing import (assert_driver_measured, build_driver, clone, kernel_of, load, modinfo,
                        toolchain)
from vm.host import JOBS, Error, run
from vm.modules import NO_DEBUG_INFO

VERSION = re.search(r'PACKAGE_VERSION="(.*)"', (CHECKOUT / "dkms.conf").read_text())[1]
# A quicker build. DKMS's build for x86 is the one with all the defaults.
CORE_ALONE = ("KPMC_FEATURES=", NO_DEBUG_INFO)


def files(root):
    return {str(path.relative_to(root)) for path in root.rglob("*")
            if path.is_symlink() or path.is_file()}


def test_the_version_stands_only_in_dkms_conf():
    for name in ("tools/kpmc/Makefile", "Documentation/installing.md", "README.md"):
        assert VERSION not in (CHECKOUT / name).read_text()


class TestFromGit:
    TARGET = "arm64-6.1"

    @pytest.fixture(scope="class")
    def kernel(self):
        return kernel_of(self.TARGET)

    @pytest.fixture(scope="class")
    def checkout(self, kernel, tmp_path_factory):
        folder = clone(tmp_path_factory.mktemp("git"))
        # The command is for the host, whichever architecture the modules are for.
        run("make", JOBS, "-C", folder, "command", "CFLAGS=-O0")
        run("make", JOBS, "-C", folder, "modules", f"KDIR={kernel.headers}", *toolchain(kernel),
            *CORE_ALONE)
        return folder

    @pytest.fixture(scope="class")
    def installed(self, kernel, checkout):
        root = checkout.parent / "root"
        run("make", JOBS, "-C", checkout, "install-module", f"KDIR={kernel.headers}",
            *toolchain(kernel), *CORE_ALONE, f"DESTDIR={root}", "PREFIX=/opt/k")
        run("make", "-C", checkout, "install", "-o", "install-module", f"DESTDIR={root}",
            "PREFIX=/opt/k")
        return root

    def test_building_leaves_the_clone_clean(self, checkout):
        assert run("git", "-C", checkout, "status", "--porcelain") == ""

    def test_make_passes_on_the_choice_of_features(self, checkout):
        exports = (checkout / "Module.symvers").read_text().split()
        assert "__kpmc_begin" in exports and "kpmc_counter_open" not in exports

    def test_a_private_copy_builds_on_the_oldest_kernel(self, checkout):
        module = checkout / "samples/embedded/kpmc_embedded.ko"
        assert modinfo(module, "depends") == "" and "kpmc_begin" in run("readelf", "-sW", module)

    def test_the_command_is_installed(self, installed):
        assert VERSION in run(installed / "opt/k/bin/kpmc", "--version")
        assert {"man/man1/kpmc.1", "bash-completion/completions/kpmc"} == \
            files(installed / "opt/k/share")

    def test_drivers_are_measured(self, kernel, checkout, installed, tmp_path):
        direct = build_driver(kernel, tmp_path / "direct", checkout)
        away = checkout.rename(checkout.with_name("away"))
        try:
            driver = build_driver(kernel, tmp_path / "driver", installed / "opt/k/include")
        finally:
            away.rename(checkout)
        module = installed / f"lib/modules/{kernel.release}/updates/kpmc.ko"
        assert module.read_bytes() == (checkout / f"build/{kernel.release}/kpmc.ko").read_bytes()
        assert modinfo(driver, "depends") == modinfo(direct, "depends") == "kpmc"
        with boot(machine(self.TARGET, build=False)) as guest:
            load(guest, module, driver)
            assert_driver_measured(guest, "instructions")

    def test_a_driver_follows_new_symbol_versions(self, kernel, checkout, tmp_path):
        build = shutil.copytree(checkout / f"build/{kernel.release}", tmp_path / "build")
        symvers = build / "Module.symvers"
        # A list that the user names as well is not given to modpost twice.
        variables = f"KPMC_BUILD={build}", f"KBUILD_EXTRA_SYMBOLS={symvers}"
        build_driver(kernel, tmp_path / "driver", checkout, *variables)
        time.sleep(0.02)
        symvers.write_text(re.sub(r"\w+(?=\t__kpmc_begin\t)", "0x12345678", symvers.read_text()))
        driver = build_driver(kernel, tmp_path / "driver", checkout, *variables)
        assert "0x12345678\t__kpmc_begin" in run("/sbin/modprobe", "--dump-modversions", driver)

    def test_another_kernel_is_refused_with_the_remedy(self, checkout, installed, tmp_path):
        other, driver = kernel_of("arm64"), tmp_path / "driver"
        for folder, remedy in ((checkout, f"make -C {checkout} KDIR={other.headers}"),
                               (installed / "opt/k/include", f"make install KDIR={other.headers}")):
            with pytest.raises(Error, match=re.escape(
                    f'kpmc has not been built for Linux {other.release}: run "{remedy}"')):
                build_driver(other, driver, folder)
        run(*other.make, f"-I{checkout}", f"M={driver}", "clean")

    def test_a_change_of_kernel_starts_afresh(self, kernel, checkout, tmp_path):
        copy = shutil.copytree(checkout, tmp_path / "kpmc")
        # Stop short of the compiling.
        with pytest.raises(Error):
            run("make", "-C", copy, "modules", f"KDIR={kernel_of('arm64').headers}", "MAKE=false")
        assert list(checkout.glob("lib/**/*.o")) and not list(copy.glob("lib/**/*.o"))
        assert modinfo(build_driver(kernel, tmp_path / "driver", copy), "depends") == "kpmc"

    def test_uninstall_leaves_only_what_is_not_ours(self, kernel, checkout, installed, tmp_path):
        root = shutil.copytree(installed, tmp_path / "with space", symlinks=True)
        others = {f"lib/modules/{kernel.release}/updates/other.ko", "opt/k/include/other.h"}
        for name in others:
            (root / name).touch()
        run("make", "-C", checkout, "uninstall", f"DESTDIR={root}", "PREFIX=/opt/k")
        assert files(root) == others


def test_compiled_out_a_driver_has_no_code_and_no_dependency(tmp_path):
    kernel, folder = kernel_of("arm64"), tmp_path / "driver"
    # Only what the manual says is needed: nothing has been built.
    shutil.copytree(CHECKOUT / "include", tmp_path / "include")
    shutil.copy(CHECKOUT / "kpmc.mk", tmp_path)

    def contents():
        module = build_driver(kernel, folder, tmp_path, "KPMC=n")
        assert modinfo(module, "depends") == ""
        bare = tmp_path / "bare.ko"
        run(f"{kernel.arch.prefix}strip", "--strip-debug", "-o", bare, module)
        # The numbers in generated names count the macros of every header.
        return re.sub(r"(__UNIQUE_ID_\w+?)\d+\b", r"\1",
                      run(f"{kernel.arch.prefix}objdump", "-dhrt", bare))

    compiled_out, source = contents(), folder / "mydrv.c"
    source.write_text(re.sub(r"(?i).*kpmc.*", "", source.read_text()))
    assert "kfree" in compiled_out and contents() == compiled_out
    with pytest.raises(Error, match="KPMC must be y or n, not 'off'"):
        build_driver(kernel, folder, tmp_path, "KPMC=off")


class TestPackages:
    """The packages are unpacked into a scratch root, and DKMS is pointed at that."""

    EVENTS = {"x86-nopmu": "time", "arm64": "instructions"}

    @pytest.fixture(scope="class")
    def root(self, tmp_path_factory):
        checkout = clone(tmp_path_factory.mktemp("deb"))
        run("make", "-C", checkout, "deb", env={"DEB_BUILD_OPTIONS": "noopt noautodbgsym"})
        root = checkout.parent / "root"
        for deb in checkout.glob("build/deb/*.deb"):
            run("dpkg-deb", "--extract", deb, root)
            run("dpkg-deb", "--control", deb, root / deb.name.partition("_")[0])
        shutil.rmtree(checkout)
        (root / "var/lib/dkms").mkdir(parents=True)
        return root

    def dkms(self, root, action, kernel, *variables):
        native = vm.targets.X86 if vm.targets.X86.native else vm.targets.ARM64
        program = vm.userland.unpacked(native, ["dkms"], False) / "usr/sbin/dkms"
        (root / "lib/modules" / kernel.release).mkdir(parents=True, exist_ok=True)
        # dkms insists on root, and takes the compiler's name from the kernel's headers.
        run(*(["fakeroot"] if os.geteuid() else []), program, action, f"kpmc/{VERSION}",
            "-k", f"{kernel.release}/{kernel.arch.cpu}", "--kernelsourcedir", kernel.headers,
            "--dkmstree", root / "var/lib/dkms", "--sourcetree", root / "usr/src",
            "--installtree", root / "lib/modules", "--no-depmod",
            env={"MAKEFLAGS": " ".join([*toolchain(kernel), *variables])})

    @pytest.fixture(scope="class")
    def built(self, root):
        self.dkms(root, "install", kernel_of("x86-nopmu"))
        self.dkms(root, "install", kernel_of("arm64"), *CORE_ALONE)
        return root

    def test_what_the_packages_hold(self, root):
        assert VERSION in run(root / "usr/bin/kpmc", "--version")
        assert {"man/man1/kpmc.1.gz", "bash-completion/completions/kpmc",
                "doc/kpmc/tutorial.md"} <= files(root / "usr/share")
        assert re.search("^Depends: .*libjansson", (root / "kpmc/control").read_text(), re.M)
        assert re.search("^Depends: dkms", (root / "kpmc-dkms/control").read_text(), re.M)
        for script in ("postinst", "prerm"):
            assert f"DKMS_NAME=kpmc\nDKMS_VERSION={VERSION}\n" in \
                re.sub("DKMS_PACKAGE.*\n", "", (root / "kpmc-dkms" / script).read_text())

    @pytest.mark.parametrize("target", EVENTS)
    def test_a_driver_is_measured_on_each_of_two_kernels(self, built, target, tmp_path):
        kernel = kernel_of(target)
        driver = build_driver(kernel, tmp_path / "driver", built / "usr/include")
        [module] = (built / "lib/modules" / kernel.release).rglob("kpmc.ko")
        with boot(machine(target, build=False)) as guest:
            load(guest, module, driver)
            assert_driver_measured(guest, self.EVENTS[target])

    def test_removing_one_kernels_build_leaves_the_other(self, built, tmp_path):
        gone, kept = map(kernel_of, self.EVENTS)
        self.dkms(built, "remove", gone)
        remedy = f"dkms install kpmc/{VERSION} -k {gone.release}"
        with pytest.raises(Error, match=re.escape(remedy)):
            build_driver(gone, tmp_path / "gone", built / "usr/include")
        driver = build_driver(kept, tmp_path / "kept", built / "usr/include")
        assert modinfo(driver, "depends") == "kpmc"
