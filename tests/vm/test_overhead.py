# SPDX-License-Identifier: GPL-2.0
"""The hot path's costs in instructions, and its structure in the object code."""

import functools
import re
import subprocess

import pytest

from harness import CHECKOUT, build_modules, guest_fixture, machine

OVERHEAD = CHECKOUT / "tools/overhead"
SUBJECTS = "/sys/kernel/debug/kpmc_overhead"
PAIR = "kpmc, 2 events, serialized"
# Emulated instructions only stand in for cycles, so these two ceilings are all that is pinned.
PAIR_BELOW = 200
DISABLED_AT_MOST = 4


def bench(target, **options):
    """Exact counts need the emulator."""
    return machine(target, modules=[OVERHEAD / "module", "hog"],
                   files=[OVERHEAD / "measure.sh"], emulate=True, **options)


def measure(guest, *parts):
    lines = (line.split("\t") for line in guest.sh(f"sh measure.sh {' '.join(parts)}").splitlines())
    return {name: (float(cost), None if error == "-" else int(error))
            for name, cost, error in lines}


class TestStock:
    guest = guest_fixture(bench("arm64", cpus=4), scope="class")

    def test_costs_and_errors(self, guest):
        results = measure(guest, "pair", "kpmc")
        assert 0 < results[PAIR][0] < PAIR_BELOW
        assert results["kpmc, disabled"][0] <= DISABLED_AT_MOST

        errors = {name: error for name, (_, error) in results.items() if error is not None}
        # This is the least reading of a clock that ticks every 16 instructions.
        assert -16 < errors.pop("kpmc, time alone") <= 0
        lists = [f"{events}, {method}" for events in ("1 event", "2 events", "4 events")
                 for method in ("serialized", "relaxed", "perf")]
        assert errors == {f"kpmc, {name}": 0 for name in
                          (*lists, "2 events, clean", "first lap", "each further lap")}

    def test_four_cpus_on_one_region_cost_what_one_does(self, guest):
        with guest.loaded("kpmc_overhead"):
            alone = guest.sh(f"taskset 1 cat {SUBJECTS}/pair")
            together = guest.sh(f"for cpu in 1 2 4 8; do taskset $cpu sh -c 'for i in 1 2 3; "
                                f"do cat {SUBJECTS}/pair; done | sort -n | head -n 1' & done; wait")
            rows = guest.read("histograms/kpmc_overhead/pair")
        assert together == alone * 4
        assert len(re.findall(r"(?m)^[0-3] +[1-9]\d\d ", rows)) == 4

    def test_the_floor_is_the_same_on_every_counter(self, guest):
        # The others hold the first of the seven counters, so kpmc gets the two after them.
        floors = set()
        for left in range(2, 8):
            guest.control("events time")
            with guest.loaded("hog", f"leave={left}"):
                guest.control("events cycles,instructions")
                floors |= {event["floor"]
                           for event in guest.snapshot()["core_types"][0]["events"].values()}
        assert len(floors) == 1


class TestOtherBuilds:
    # A warning fails clang's build, so the private copy is compiled there as well.
    guest = guest_fixture(bench("arm64-rt"), bench("arm64-clang", embedded=True), scope="class")

    def test_costs_and_errors(self, guest):
        cost, error = measure(guest, "pair")[PAIR]
        # PREEMPT_RT counts each preempt_disable(), and clang chains fewer comparisons.
        assert 0 < cost < PAIR_BELOW + 25 and error == 0


@functools.cache
def built(target):
    return build_modules(target, OVERHEAD / "module", "overhead")


def disassemble(target, module, function):
    """The instructions of a function as (address, text), each with its relocations."""
    objdump = "aarch64-linux-gnu-objdump" if target == "arm64" else "x86_64-linux-gnu-objdump"
    path = built(target)[module]
    text = subprocess.run([objdump, "-drw", "-j", ".text", "-j", ".kprobes.text",
                           "--no-show-raw-insn", path], check=True,
                          capture_output=True, text=True).stdout
    # The compiler may have made a copy with fewer arguments.
    body = re.search(rf"(?ms)^\w+ <{function}(?:\.\w+\.0)*>:\n(.*?)(?:\n\n|\Z)", text)[1]
    return [(int(address, 16), " ".join(rest.split()))
            for address, rest in re.findall(r"(?m)^ *(\w+):\t(.*)", body)]


def straight_way(code):
    """From the entry to the first return, as the default settings run it."""
    texts = [text for _, text in code]
    end = next((i for i, text in enumerate(texts) if re.match(r"ret|.*__x86_return_thunk", text)),
               len(texts))
    return texts[:end + 1]


def mnemonics(texts):
    return [text.split()[0] for text in texts]


def barriers_and_reads(target, module, function):
    names = mnemonics(straight_way(disassemble(target, module, function)))
    return [name for name in names if re.fullmatch("rdpmc|.fence|isb|dmb|dsb|br|call", name)]


HOT_FUNCTIONS = ["__kpmc_begin", "kpmc_span_start_default", "__kpmc_lap", "__kpmc_end"]


class TestStructure:
    def test_x86_has_a_fence_before_the_first_read_and_two_in_the_caller(self):
        assert barriers_and_reads("x86-nopmu", "kpmc", "kpmc_span_start_default") == [
            "lfence", "rdpmc", "rdpmc"]
        assert barriers_and_reads("x86-nopmu", "kpmc", "__kpmc_end") == ["rdpmc", "rdpmc"]
        assert barriers_and_reads("x86-nopmu", "kpmc_overhead", "subject_pair")[-5:] == [
            "call", "lfence", "call", "lfence", "call"]

    def test_arm64_has_all_three_fences_in_the_library(self):
        assert barriers_and_reads("arm64", "kpmc", "kpmc_span_start_default") == [
            "isb", "br", "isb"]
        assert barriers_and_reads("arm64", "kpmc", "__kpmc_end") == ["isb", "br"]

    @pytest.mark.parametrize("function", HOT_FUNCTIONS)
    def test_x86_has_no_lock_call_or_division(self, function):
        code = disassemble("x86-nopmu", "kpmc", function)
        assert "call" not in mnemonics(straight_way(code))
        for _, text in code:
            assert not re.search(r"^(lock|xchg .*\(|i?div|cli|sti|popf|cpuid)", text)
            assert not re.search(r"^(call|jmp) \*|indirect_thunk|pv_ops", text)

    @pytest.mark.parametrize("function", HOT_FUNCTIONS)
    def test_arm64_has_no_frame_call_or_atomic(self, function):
        names = mnemonics(text for _, text in disassemble("arm64", "kpmc", function))
        assert not {"bl", "blr", "paciasp", "udiv", "ldxr", "stadd"} & set(names)


def function_size(target, module, function):
    path = built(target)[module]
    symbols = subprocess.run(["readelf", "-sW", path], check=True, capture_output=True,
                             text=True).stdout
    return int(re.search(rf"(?m) (\d+) FUNC .* {function}$", symbols)[1])


@pytest.mark.parametrize("target, most", [("arm64", 44), ("x86-nopmu", 110)])
def test_bytes_added_at_a_call_site(target, most):
    assert 0 < (function_size(target, "kpmc_overhead", "subject_pair") -
                function_size(target, "kpmc_overhead", "subject_bare")) <= most


@pytest.mark.parametrize("target", ["arm64", "x86-nopmu"])
def test_compiled_out_is_the_same_code_as_without(target):
    def code(function):
        # Addresses differ; all else must not.
        return [re.sub(r"\w+ <[^>]*>|\w+: (?=R_)", "", text)
                for _, text in disassemble(target, "overhead_out", function)
                if not re.match(r"nop|cs nop|data16|int3|xchg %ax", text)]

    assert code("with_macros") == code("without_macros")
    assert sum("msleep" in text for text in code("with_macros")) == 2
    path = built(target)["overhead_out"]
    assert b"kpmc_" not in subprocess.run(["readelf", "-sW", path], check=True,
                                          capture_output=True).stdout
