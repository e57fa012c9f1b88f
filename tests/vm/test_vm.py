# SPDX-License-Identifier: GPL-2.0
"""tools/kpmc-vm, and the harness that shares its machinery."""

import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import vm.kernel
import vm.targets
from harness import CHECKOUT, Guest, KernelReport, boot, build_modules, guest_fixture, machine
from vm import cache, modules

FAULTS = CHECKOUT / "tests/modules/vm_faults"


def kpmc_vm(*arguments, **options):
    return subprocess.run([CHECKOUT / "tools/kpmc-vm", *arguments], capture_output=True,
                          check=False, **options)


class TestCommandLine:
    def test_output_and_status_are_the_commands(self, tmp_path):
        driver = shutil.copytree(FAULTS, tmp_path / "my driver")
        (tmp_path / "a note").write_bytes(b"no newline\r")
        before = sorted(driver.iterdir())
        result = kpmc_vm("--module", driver, "--file", tmp_path / "a note", "--cpus", "2",
                         "--program", CHECKOUT / "tests/programs/vm_bytes.c", "--append", "X=y",
                         "--", "./vm_bytes; nproc; ls /sys/class/net; echo $X; echo aside >&2; "
                         "kpmc --help >/dev/null && "
                         "test -d /sys/module/kpmc && insmod vm_faults.ko && cat 'a note'; exit 7")
        assert result.stdout == bytes(range(256)) * 1024 + b"2\nlo\ny\nno newline\r", result.stderr
        assert result.stderr.endswith(b"aside\n")
        assert result.returncode == 7
        assert sorted(driver.iterdir()) == before

    @pytest.mark.parametrize("arguments, status, message", [
        (["--module", FAULTS, "--", "insmod vm_faults.ko fault=warn"], 125, "vm_faults_init"),
        (["--", "poweroff -f"], 125, "no exit status"),
        (["--timeout", "1", "--", "while :; do :; done"], 124, "timed out after 1 s"),
        (["--param", "enabel=x", "--", "true"], 125, "no parameter 'enabel'"),
    ], ids=["warning", "no-status", "time-out", "parameter"])
    def test_failure_in_the_guest(self, arguments, status, message):
        result = kpmc_vm("--no-embedded", *arguments, text=True)
        assert (result.returncode, result.stdout) == (status, "")
        assert message in result.stderr

    @pytest.mark.parametrize("arguments, message", [
        (["--target", "arm46"], "unknown target 'arm46'"),
        (["--target", "ppc64el"], "cannot be booted"),
        (["--cpus", "0"], "1 to 64 CPUs"),
        (["--cpus", "65"], "1 to 64 CPUs"),
        (["--target", "arm64-debug", "--cpus", "9"], "1 to 8 CPUs"),
        (["--parallel", "--shift", "0"], "take no shift"),
        (["--parallel", "--target", "x86-model"], "its CPUs take turns"),
        (["--target", "arm64-biglittle", "--cpus", "1"], "2 to 8 CPUs"),
        (["--shift", "11"], "0 to 10"),
        (["--target", "x86-model", "--shift", "1"], "takes no shift"),
        (["--timeout", "nan"], "positive number"),
        (["--module", "missing"], "missing: no such folder"),
        (["--module", "."], "has no Kbuild"),
        (["--file", "missing"], "missing: no such file"),
        (["--package", "../x"], "not the name of a Debian package"),
        (["--no-load", "--param", "enable="], "not loaded"),
        (["--features", "tasks bnech"], "unknown feature 'bnech'"),
        (["--no-build", "--features", ""], "without building kpmc"),
        (["--build-only"], "takes no command"),
    ], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
    def test_bad_arguments_are_refused_before_any_work(self, tmp_path, arguments, message):
        result = kpmc_vm(*arguments, "--", "true", text=True, cwd=tmp_path,
                         env={**os.environ, "KPMC_CACHE": str(tmp_path / "cache")})
        assert result.returncode and not result.stdout
        assert message in result.stderr
        assert not list(tmp_path.iterdir())

    def test_a_broken_module_shows_the_compilers_words(self, tmp_path):
        (tmp_path / "Kbuild").write_text("obj-m := broken.o\n")
        (tmp_path / "broken.c").write_text("#error on purpose\n")
        result = kpmc_vm("--module", tmp_path, "--", "true", text=True)
        assert result.returncode == 125
        assert f"{tmp_path}/broken.c:1:2: error: #error on purpose" in result.stderr


def test_the_demo_shows_real_counts():
    result = subprocess.run(["make", "-s", "-C", CHECKOUT, "demo"], capture_output=True, text=True,
                            check=False)
    assert result.returncode == 0, result.stderr
    row = re.search(r"(?m)^kpmc_vnic/rx_poll +\d+ +(\d+) +([\d.]+)", result.stdout)
    assert int(row[1]) >= 10_000 and float(row[2]) > 100
    tree = result.stdout.partition("Call tree")[2].partition("\n\n")[0]
    assert re.search(r"(?m)^probe/veth_xmit +20\d\d ", tree)
    assert re.search(r"(?m)^\[softirq\] .*\n  probe/veth_poll .*\n    probe/veth_", tree)
    assert re.search(r"(?m)^function .*\nprobe/LZ4_compress", result.stdout)
    together, alone = re.findall(r"(?m)^probe/veth_poll +\d+ +\d+ +[\d.]+ +([\d.]+)",
                                 result.stdout)
    assert float(together) == pytest.approx(float(alone), rel=0.03)
    assert "emulated" in result.stdout or "under KVM" in result.stdout


def test_a_copy_follows_its_sources_and_spares_the_unchanged(tmp_path):
    cache.mirror({"same.c": b"1", "changed.c": b"1", "sub/gone.c": b"1"}, tmp_path)
    (tmp_path / "same.o").touch()
    os.utime(tmp_path / "same.c", (0, 0))
    cache.mirror({"same.c": b"1", "changed.c": b"2"}, tmp_path)
    assert cache.sources(tmp_path) == {"same.c": b"1", "changed.c": b"2"}
    assert (tmp_path / "same.c").stat().st_mtime == 0
    assert (tmp_path / "same.o").exists()


class TestHarness:
    guest = guest_fixture(machine("arm64-debug", modules=["vm_faults"], load=False), scope="class")

    def test_streams_and_status(self, guest):
        result = guest.run("cat; echo error >&2; echo logged >/dev/kmsg; kill -9 $$", b"\xff\0in")
        assert (result.status, result.stdout, result.stderr) == (137, "\udcff\0in", "error\n")
        assert result.log.endswith("] logged\n")

    def test_files_go_both_ways(self, guest):
        data = bytes(range(256)) * 1000
        guest.put("/tmp/a b", data)
        assert guest.get("/tmp/a b") == data

    def test_a_background_job_outlives_its_command_unheard(self, guest):
        guest.sh("(until [ -e /tmp/go ]; do sleep 1; done; echo late; touch /tmp/done) &")
        assert guest.sh("touch /tmp/go; sleep 3; ls /tmp/done") == "/tmp/done\n"

    def test_sh_stops_at_the_first_failure(self, guest):
        with pytest.raises(AssertionError, match="status 1"):
            guest.sh("false; true")

    @pytest.mark.parametrize("fault, report", [
        ("warn", "WARNING: CPU"), ("lockdep", "circular locking"), ("kasan", "use-after-free")])
    def test_a_report_fails_only_the_command_that_caused_it(self, guest, fault, report):
        with pytest.raises(KernelReport, match=report):
            guest.insmod("vm_faults", f"fault={fault}")
        guest.rmmod("vm_faults")

    def test_control_and_snapshot(self, guest):
        with guest.loaded("kpmc"), guest.loaded("kpmc_vnic"):
            guest.control("sample kpmc_vnic/* 3")
            assert guest.region("kpmc_vnic/rx_poll")["sample"] == 3
            assert "nonsense" in guest.refused("nonsense")
            with pytest.raises(AssertionError, match="nonsense"):
                guest.control("nonsense")
            with pytest.raises(AssertionError, match="accepted"):
                guest.refused("reset *")

    def test_a_leak_fails_the_end(self, guest):
        guest.insmod("vm_faults", "fault=leak")
        with pytest.raises(KernelReport, match=r"unreferenced object .* \(size 256\)"):
            guest.finish()


class TestSavedBoots:
    def test_guests_share_a_boot_and_nothing_that_follows_it(self, monkeypatch):
        monkeypatch.delenv("KPMC_TEST_BOOT", raising=False)
        lockdown = "/sys/kernel/security/lockdown"
        with boot(machine(modules=["hog"], emulate=True)) as guest:
            guest.sh(f"touch /tmp/left; insmod hog.ko; echo integrity >{lockdown}")
        monkeypatch.setattr(Guest, "_await_agent", lambda _: pytest.fail("it boots again"))
        with boot(machine(load=False, emulate=True)) as guest:
            assert "Linux version" in guest.log
            assert "[none]" in guest.read(lockdown) and guest.sh("ls /tmp") == ""
            assert "hog" not in guest.sh("ls; cat /proc/modules")


def test_the_test_modules_follow_the_headers_and_not_the_library():
    kernel, hog = vm.kernel.get(vm.targets.find("arm64")), modules.TEST_MODULES / "hog"
    build_modules("arm64")
    kpmc = modules.best_kpmc(kernel, False, None)

    def state(*edited):
        files = {**kpmc.files, **dict.fromkeys(edited, b"edited")}
        return modules.plan_tests(kernel, replace(kpmc, files=files), [hog], False)[0].state

    assert state("lib/main.c") == state() != state("include/kpmc/kpmc.h")


class TestTargets:
    @pytest.mark.parametrize("target, command, expected", [
        ("arm64-6.1", "uname -r | cut -d. -f1,2", "6.1"),
        ("arm64-rt", "uname -v | grep -o PREEMPT_RT", "PREEMPT_RT"),
        ("arm64-biglittle", "cat /sys/bus/event_source/devices/armv8_cortex_a5?/cpus", "0-1 2-3"),
        ("arm64-kvm", "ls /dev/kvm", "/dev/kvm"),
        ("x86-nopmu", "uname -m; find /sys/bus/event_source/devices -name cpu", "x86_64"),
    ], ids=["6.1", "rt", "biglittle", "kvm", "nopmu"])
    def test_is_what_it_says(self, target, command, expected):
        with boot(machine(target)) as guest:
            guest.sh("modprobe pktgen; modprobe veth")
            assert guest.sh(command).split() == expected.split()

    @pytest.mark.extended
    def test_possible_cpus_can_be_offline(self):
        """Nine CPUs need another interrupt controller. test_big_machines.py has 64."""
        with boot(machine(cpus=9, append="maxcpus=2", parallel=True)) as guest:
            assert guest.sh("cd /sys/devices/system/cpu; echo 1 >cpu8/online; "
                            "cat possible online").split() == ["0-8", "0-1,8"]

    @pytest.mark.extended
    def test_a_third_architecture_builds(self):
        header = build_modules("ppc64el", embedded=True)["kpmc"].read_bytes()[:20]
        assert int.from_bytes(header[18:], "little") == 21  # EM_PPC64
