# SPDX-License-Identifier: GPL-2.0
"""The choice of tests for each run, and the pinned skips, on small trees of sample tests."""

import shutil
import subprocess
import sys

import pytest

import skips
from harness import CHECKOUT


@pytest.fixture
def run(tmp_path):
    """A function that runs pytest, with this project's hooks, on one file's text."""
    (tmp_path / "vm").mkdir()
    shutil.copy(CHECKOUT / "tests/conftest.py", tmp_path)

    def run_file(text, *arguments):
        (tmp_path / "vm/test_sample.py").write_text(
            f"import platform, pytest, skips\nfrom harness import guest_fixture, machine\n{text}\n")
        return subprocess.run([sys.executable, "-B", "-m", "pytest", "-q", "-c",
                               CHECKOUT / "pytest.ini", "--rootdir", CHECKOUT, tmp_path,
                               *arguments], capture_output=True, text=True, check=False)
    return run_file


PIN = "skips.SKIPS[f'host-{platform.machine()}'] = ['test_sample.py::test_it']\n"
SKIP = "def test_it(): pytest.skip('the reason')"


def test_a_pinned_skip_is_counted(run):
    result = run(PIN + SKIP)
    assert (result.returncode, result.stdout.splitlines()[-1]) == \
        (0, "0 passed, 0 failed, 1 skipped")


@pytest.mark.parametrize("text, message", [
    (SKIP, "the reason"),
    ("@pytest.mark.skip('why')\ndef test_it(): pass", "does not list it"),
    ("@pytest.mark.xfail\ndef test_it(): assert False", "does not list it"),
    ("pytest.skip('why', allow_module_level=True)", "a whole file may not skip"),
    (PIN + "def test_it(): pass", "take it out"),
], ids=["call", "set-up", "xfail", "file", "runs"])
def test_a_change_in_what_skips_fails(run, text, message):
    result = run(text)
    assert result.returncode and message in result.stdout
    assert result.stdout.splitlines()[-1] == "0 passed, 1 failed"


def test_a_pin_holds_for_one_machine(monkeypatch):
    monkeypatch.setattr(skips, "SKIPS", {"a": ["suite.case.*"]})
    cases = {"suite.case.one": True, "suite.other": False}
    assert skips.surprises("a", cases) == []
    [surprise] = skips.surprises("b", cases)
    assert surprise.startswith("suite.case.one skipped on b")


@pytest.mark.parametrize("arguments, chosen", [
    ([], ["arm64", "x86-nopmu", "x86-model-2cpu"]),
    (["--all", "-m", "not debug"], ["arm64", "arm64-core", "arm64-clang", "x86-nopmu", "arm64-rt"]),
    (["--all", "-m", "debug and not newest"], ["x86-model", "x86-model-2cpu", "arm64-debug"]),
    (["--all", "-m", "newest"], ["arm64-latest"]),
], ids=["test", "ci-first", "ci-second", "newest"])
def test_each_test_is_in_one_run_and_in_its_kernels_order(run, arguments, chosen):
    result = run("""
guest = guest_fixture(machine("arm64-latest"), machine("arm64-debug"), machine("x86-model"),
                      machine("arm64"), machine("arm64", features=[]), machine("arm64-clang"))
def test_it(guest): pass
@pytest.mark.parametrize("target", ["x86-nopmu", "arm64-rt"])
def test_it_by_name(target): pass
@pytest.mark.quick
class TestQuick:
    guest = guest_fixture(machine("x86-model", cpus=2), scope="class")
    def test_it(self, guest): pass""", "--collect-only", *arguments)
    assert [line.partition("[")[2].rstrip("]") for line in result.stdout.splitlines()
            if "::test_it" in line] == chosen
