# SPDX-License-Identifier: GPL-2.0
"""kpmc selftest in guests. tests/host/test_cli_selftest.py has the tolerances."""

import json

from harness import CONTROL, guest_fixture, machine
from subject import free_counters, run, subject

__all__ = ["subject"]

METHODS = ["serialized", "relaxed", "perf", "clock"]
KPROBES = "/sys/kernel/debug/kprobes"
LIE = "/sys/module/pmu_model/parameters/lie"


def core_types(guest, status, verdict):
    result = guest.run("kpmc selftest -f json")
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert (result.status, report["verdict"]) == (status, verdict), result.stdout
    return report["core_types"]


def selftest(guest, status, verdict):
    """The trials, by core type and read method."""
    return {core["name"]: {trial["read"]: trial for trial in core["trials"]}
            for core in core_types(guest, status, verdict)}


def unchecked(core):
    """The reason for each claim that was not checked. All others must be confirmed."""
    assert list(core["claims"]) == ["chains", "sleep", "probes"]
    assert "missed" not in [claim["result"] for claim in core["claims"].values()]
    return {name: claim["reason"] for name, claim in core["claims"].items()
            if claim["result"] != "confirmed"}


def results(trials):
    return [trials[method]["result"] for method in METHODS]


def assert_exact(trials):
    """An emulator needs none of the tolerance, but for a call site's two instructions."""
    assert results(trials) == ["passed"] * 4
    for method in METHODS[:3]:
        figures = trials[method]["events"]["instructions"]
        errors = [work["reading"] - work["size"] for work in figures["work"] if not work["chain"]]
        assert len(errors) == 8 and max(map(abs, errors)) <= 2, (method, errors)
        assert figures["cost"] > figures["floor"] > 0


def state(guest):
    snapshot = guest.snapshot()
    del snapshot["time_ns"]
    return snapshot


class TestOneCoreType:
    guest = guest_fixture(machine("arm64", modules=["subject", "hog"]), scope="class")

    def test_known_work_reads_exactly_by_each_method(self, guest):
        free = free_counters(guest)
        trials, = selftest(guest, 0, "passed").values()
        assert_exact(trials)
        floors = {trials[method]["events"]["instructions"]["floor"] for method in METHODS[:3]}
        assert len(floors) == 3
        assert free_counters(guest) == free

    def test_each_claim_is_confirmed_by_exact_figures(self, guest):
        core, = core_types(guest, 0, "passed")
        assert unchecked(core) == {} and core["emulated"]
        chains, sleep, probes = (claim["figures"] for claim in core["claims"].values())
        assert len(chains) == 13
        assert all(abs(reading / 16 - int(length)) <= 2 for length, reading in chains.items())

        # Four multiplications take six instructions, and an instruction takes a nanosecond.
        assert 96000 <= sleep["work"] <= 96100 and 500 < sleep["switch"] < 10000
        assert abs(sleep["reading"] - sleep["work"] - sleep["switch"]) < 1000
        assert 384000 <= sleep["partner_ns"] <= sleep["off_cpu_ns"] < 400000

        assert 8 * 384 < probes["alone"] < 8 * 400
        assert (probes["calls"], probes["reading"]) == (8, probes["alone"])

    def test_the_probes_are_removed_and_the_users_are_left_alone(self, guest):
        before = state(guest)
        selftest(guest, 0, "passed")
        assert state(guest) == before and guest.read(f"{KPROBES}/list") == ""

        def length_of_vfs_statx():
            guest.control("enable *", "reset *")
            # The first calls of a new process differ in length, so let one process make many.
            guest.sh("test -d /; " * 100)
            reading = guest.region("probe/vfs_statx")["events"]["instructions"]["min"]
            guest.control("disable *")
            return reading

        guest.control("events instructions", "attach vfs_statx filename_lookup")
        try:
            length = length_of_vfs_statx()
            before, probes = guest.snapshot(), guest.read(f"{KPROBES}/list")
            core, = core_types(guest, 0, "passed")
            assert unchecked(core) == {} and core["claims"]["probes"]["error"] == 0
            after = guest.snapshot()
            assert (after["regions"], after["paths"]) == (before["regions"], before["paths"])
            assert guest.read(f"{KPROBES}/list") == probes
            assert abs(length_of_vfs_statx() - length) <= 20
        finally:
            guest.control("detach *", "events cycles,instructions")

    def test_a_claim_that_this_kernel_cannot_check_is_not_confirmed(self, guest):
        guest.put(f"{KPROBES}/enabled", "0")
        try:
            core, = core_types(guest, 0, "passed")
        finally:
            guest.put(f"{KPROBES}/enabled", "1")
        (name, reason), = unchecked(core).items()
        assert name == "probes" and "disarmed" in reason
        assert guest.read(f"{KPROBES}/list") == ""

    def test_only_the_chains_are_checked_beside_enabled_regions(self, guest, subject):
        core, = core_types(guest, 2, "incomplete")
        reasons = unchecked(core)
        assert list(reasons) == ["sleep", "probes"]
        assert all("disable *" in reason for reason in reasons.values())

    def test_the_text_names_the_machine(self, guest):
        text = guest.sh("kpmc selftest")
        assert guest.sh("uname -r").strip() in text and "Arm implementer 0x41" in text
        assert "hypervisor:" in text and "serialized  passed: a pair costs" in text
        assert "claims:  3 confirmed in an emulator, 0 missed, 0 not checked" in text
        assert text.splitlines()[-1].startswith("verdict: passed")

    def test_enabled_regions_keep_their_fences_and_results(self, guest, subject):
        for method, expected in (("serialized", ["passed", "not checked", "passed", "passed"]),
                                 ("relaxed", ["not checked", "passed", "not checked", "passed"])):
            guest.control("events instructions", f"read {method}")
            run(guest, "work", 5)
            before = state(guest)
            trials, = selftest(guest, 2, "incomplete").values()
            assert results(trials) == expected
            assert "disable *" in trials[METHODS[expected.index("not checked")]]["cause"]
            assert state(guest) == before

    def test_the_fences_are_put_back_even_after_a_kill(self, guest, subject):
        for method in ("serialized", "relaxed"):
            guest.control("events instructions", f"read {method}")
            reading = run(guest, "work", 5)["events"]["instructions"]["min"]
            guest.control("tasks on", "tasks off", "disable *")
            before = state(guest)
            selftest(guest, 0, "passed")
            guest.sh("for us in 1000 10000 20000 30000 60000 120000; do "
                     f"echo selftest >{CONTROL} & "
                     "usleep $us; kill -KILL $! || true; wait; done")
            assert state(guest) == before
            guest.control("enable *", "reset *")
            assert run(guest, "work", 5)["events"]["instructions"]["min"] == reading

    def test_a_full_pmu_is_no_pass(self, guest):
        with guest.loaded("hog", "leave=1"):
            trials, = selftest(guest, 2, "incomplete").values()
        assert results(trials) == ["not checked"] * 3 + ["passed"]
        assert "no free counter" in trials["perf"]["cause"]


class TestWithoutAttach:
    guest = guest_fixture(machine("arm64", features=["selftest"]), scope="class")

    def test_the_probes_are_not_checked(self, guest):
        core, = core_types(guest, 0, "passed")
        assert unchecked(core) == {"probes": "kpmc was built without the feature 'attach'"}


class TestBigLittle:
    guest = guest_fixture(machine("arm64-biglittle", cpus=2), scope="class")

    def test_each_core_type_is_checked(self, guest):
        cores = selftest(guest, 0, "passed")
        assert list(cores) == ["armv8_cortex_a53", "armv8_cortex_a57"]
        for trials in cores.values():
            assert_exact(trials)

    def test_the_claims_are_confirmed_on_each_core_type(self, guest):
        assert [unchecked(core) for core in core_types(guest, 0, "passed")] == [{}, {}]

    def test_a_core_type_that_is_offline_is_no_pass(self, guest):
        guest.sh("echo 0 >/sys/devices/system/cpu/cpu1/online")
        little, big = selftest(guest, 2, "incomplete").values()
        guest.sh("echo 1 >/sys/devices/system/cpu/cpu1/online")
        assert (results(little), results(big)) == (["passed"] * 4, ["not checked"] * 4)
        assert "offline" in big["clock"]["cause"]


class TestNoPmu:
    guest = guest_fixture(machine("x86-nopmu"), scope="class")

    def test_only_time_is_checked(self, guest):
        trials, = selftest(guest, 0, "time only").values()
        assert results(trials) == ["not checked"] * 3 + ["passed"]
        text = guest.sh("kpmc selftest")
        assert "no counter was checked" in text and "hypervisor:  TCG" in text
        assert text.count("reason: there is no PMU") == 3 and "claims:  0 confirmed" in text


class TestModels:
    guest = guest_fixture(*map(machine, ("x86-intel", "x86-hybrid", "x86-zen4")), scope="class")

    def test_known_work_reads_exactly(self, guest):
        cores = selftest(guest, 0, "passed")
        assert list(cores) == [core["name"] for core in guest.snapshot()["core_types"]]
        for trials in cores.values():
            assert_exact(trials)

    def test_a_debug_kernel_is_measured_but_confirms_nothing(self, guest):
        for core in core_types(guest, 0, "passed"):
            assert ["debug kernel" in reason for reason in unchecked(core).values()] == [True] * 3
            chains, sleep, probes = core["claims"].values()
            # A call site may have two instructions, and each is two cycles.
            assert abs(chains["error"]) <= 4 and core["emulated"]
            assert abs(sleep["error"]) <= sleep["allowed"]
            assert probes["figures"]["alone"] > 8 * 256 * 2

    def test_a_counter_that_lies_fails(self, guest):
        guest.put(LIE, "2")
        try:
            cores = selftest(guest, 1, "failed")
        finally:
            guest.put(LIE, "0")
        for trials in cores.values():
            assert results(trials) == ["failed"] * 3 + ["passed"]
            failed = {(check["event"], check["name"]) for check in trials["relaxed"]["checks"]
                      if not check["passed"]}
            assert failed == {("instructions", "long loop")}
