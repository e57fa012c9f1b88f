# SPDX-License-Identifier: GPL-2.0
"""Every KUnit suite on every debug machine, judged by the kernel's own KTAP parser."""

import importlib
import re
import sys

import pytest

import skips
from harness import CHECKOUT, guest_fixture, label, machine
from vm.kernel import source_tree
from vm.targets import TARGETS

RESULTS = "/sys/kernel/debug/kunit"
MODULES = sorted(source.stem for source in CHECKOUT.glob("kunit/kpmc_*_kunit.c"))


@pytest.fixture(scope="module")
def parse():
    """A function from one suite's KTAP to its numbers of cases, and whether each has skipped."""
    sys.path.append(str(source_tree(TARGETS["x86-model"].kernel) / "tools/testing/kunit"))
    parser = importlib.import_module("kunit_parser")
    printer = importlib.import_module("kunit_printer")

    def skipped(tests, prefix=""):
        found = {}
        for test in tests:
            name = prefix + test.name
            found.update(skipped(test.subtests, f"{name}.") or
                         {name: test.status == parser.TestStatus.SKIPPED})
        return found

    def count(ktap):
        # The printer took sys.stdout when it was imported; pytest changes it for each test.
        printer.stdout._output = sys.stdout
        result = parser.parse_run_tests(ktap.splitlines())
        counts = result.counts
        failed = counts.failed + counts.crashed + counts.errors
        # One suite's results lack a plan for the whole, so nothing else notices an empty one.
        empty = not re.search(r"(?m)^\s+(not )?ok \d", ktap)
        return {"passed": 0 if empty else counts.passed, "failed": max(failed, int(empty)),
                "skipped": counts.skipped}, skipped(result.subtests)
    return count


def suite(*lines, verdict="ok"):
    return "\n".join(["KTAP version 1", "1..1", "    KTAP version 1", "    # Subtest: s",
                      *(f"    {line}" for line in lines), f"{verdict} 1 s"])


def test_each_case_is_counted(parse):
    ktap = suite("1..3", "ok 1 a", "not ok 2 b", "ok 3 c # SKIP why", verdict="not ok")
    assert parse(ktap) == ({"passed": 1, "failed": 1, "skipped": 1},
                           {"s.a": False, "s.b": False, "s.c": True})


def test_each_parameter_of_a_case_has_its_own_name(parse):
    ktap = suite("1..1", "    KTAP version 1", "    # Subtest: a", "    ok 1 one event",
                 "    ok 2 four events # SKIP why", "ok 1 a")
    assert parse(ktap)[1] == {"s.a.one event": False, "s.a.four events": True}


@pytest.mark.parametrize("ktap", ["", suite("1..0"), suite("1..2", "ok 1 a")],
                         ids=["nothing", "no-cases", "cut-short"])
def test_an_incomplete_suite_fails(parse, ktap):
    assert parse(ktap)[0]["failed"]


def test_there_are_suites():
    assert MODULES


def results_of(guest, module, params):
    guest.sh(f"insmod {module}.ko {params}", timeout=900)
    suites = guest.sh(f"ls {RESULTS}").split()
    results = [guest.read(f"{RESULTS}/{name}/results") for name in suites]
    guest.rmmod(module)
    assert suites, f"{module} ran no suite"
    return results


def run_modules(guest, modules, parse, record_property, params=""):
    totals = {"passed": 0, "failed": 0, "skipped": 0}
    record_property("cases", totals)
    results = [ktap for module in modules for ktap in results_of(guest, module, params)]
    surprises = []
    for counts, skipped in map(parse, results):
        surprises += skips.surprises(label(guest.machine), skipped)
        for outcome, number in counts.items():
            totals[outcome] += number
    assert not totals["failed"], "\n".join(results)
    assert not surprises, "\n".join(surprises)
    return totals


class Suites:
    @pytest.mark.parametrize("module", MODULES)
    def test_module(self, guest, module, parse, record_property):
        run_modules(guest, [module], parse, record_property)


class TestArm64(Suites):
    guest = guest_fixture(machine("arm64-debug"), scope="class")


class TestArm64Smp(Suites):
    guest = guest_fixture(machine("arm64-debug", cpus=3), scope="class")


class TestArm64TwoCyclesAnInstruction:
    guest = guest_fixture(machine("arm64-debug", shift=1,
                                  append="kunit.filter_glob=kpmc_regions.twice_the_cycles*"),
                          scope="class")

    def test_ipc(self, guest, parse, record_property):
        assert run_modules(guest, ["kpmc_regions_kunit"], parse, record_property)["passed"] == 1


@pytest.mark.quick
class TestX86Model(Suites):
    guest = guest_fixture(machine("x86-model", cpus=2), scope="class")


class TestCoreAlone:
    guest = guest_fixture(machine("x86-model", cpus=2, features=[]), scope="class")

    def test_every_suite_that_is_built(self, guest, parse, record_property):
        modules = [name.removesuffix(".ko") for name in guest.sh("ls *_kunit.ko").split()]
        assert "kpmc_regions_kunit" in modules
        run_modules(guest, modules, parse, record_property)


class TestNewestKernel(Suites):
    guest = guest_fixture(machine("arm64-latest", cpus=2), scope="class")
