# SPDX-License-Identifier: GPL-2.0
"""How kpmc selftest judges figures that no emulator gives."""

import json

import pytest

from cli_command import run
from cli_data import snapshot
from cli_mock import mock_fixture

kernel = mock_fixture()

WORK = {"empty": 0, "run": 500, "loop": 100001, "short chain": 2000, "long chain": 32000}


def figures(per_multiplication, floor):
    work = []
    for name, size in WORK.items():
        reading = size * per_multiplication if "chain" in name else size
        work.append({"name": name, "chain": "chain" in name, "size": size, "reading": reading,
                     "driver": reading + 300})
    return {"floor": floor, "cost": 4 * floor, "step_back": 0, "work": work}


def trial(read="serialized", floor=60):
    return {"read": read, "state": "measured", "cause": None, "relaxed": read == "relaxed",
            "events": {"cycles": figures(3, floor), "instructions": figures(2, 30)}}


def claims(step=3):
    """Figures that are exact, where a multiplication takes so many cycles."""
    lengths = (2, 3, 4, 6, 8, 16, 32, 48, 64, 96, 192, 256, 768)
    figures = {
        "chains": {str(length): 16 * step * length for length in lengths},
        "sleep": {"work": 196000, "switch": 4000, "reading": 200000, "off_cpu_ns": 260000,
                  "partner_ns": 256000, "elapsed_ns": 330000},
        "probes": {"calls": 8, "alone": 6000, "reading": 6000},
    }
    return {name: {"state": "measured", "cause": None, "caveat": None, "figures": figures[name]}
            for name in figures}


def selftest(kernel, *trials, arguments=(), **more):
    kernel.state = lambda n: snapshot(features=["selftest"])
    core = {"name": "cpu", "model": "A processor", "cpu": 0, "trials": trials, **more}
    (kernel.folder / "selftest.json").write_text(json.dumps({"core_types": [core]}))
    return run("selftest", *arguments)


def failures(result):
    return [" ".join(line.split()[1:-5]) for line in result.stdout.splitlines()
            if line.endswith("FAILED")]


@pytest.mark.parametrize("read, floor, event, name, key, allowed, check", [
    ("serialized", 60, "instructions", "run", "reading", 11, "run"),
    ("serialized", 60, "instructions", "run", "reading", -11, "run"),
    ("serialized", 60, "instructions", "loop", "reading", 210, "loop"),
    ("relaxed", 60, "instructions", "loop", "reading", -1210, "loop"),
    ("serialized", 60, "cycles", "short chain", "reading", 730, "short chain"),
    ("serialized", 4000, "cycles", "short chain", "reading", -2700, "short chain"),
    ("serialized", 60, "cycles", "long chain", "driver", 2091, "perf's driver"),
    ("serialized", 60, "instructions", "long chain", "driver", 238, "perf's driver"),
])
def test_the_edge_of_each_tolerance(kernel, read, floor, event, name, key, allowed, check):
    measured = trial(read, floor)
    work, = (work for work in measured["events"][event]["work"] if work["name"] == name)
    work[key] += allowed
    assert selftest(kernel, measured).returncode == 0
    work[key] += 1 if allowed > 0 else -1
    result = selftest(kernel, measured)
    assert (result.returncode, failures(result)) == (1, [f"{event} {check}"])


def test_a_total_may_go_back_only_without_fences(kernel):
    for read, status in (("serialized", 1), ("relaxed", 0)):
        measured = trial(read)
        measured["events"]["cycles"]["step_back"] = 1
        assert selftest(kernel, measured).returncode == status


def test_cycles_that_stand_still_are_in_no_proportion(kernel):
    measured = trial()
    measured["events"]["cycles"] = figures(0, 60)
    assert selftest(kernel, measured).returncode == 1


@pytest.mark.parametrize("states, status, verdict", [
    ([], 0, "passed"), (["no_pmu"], 0, "time only"), (["no_pmu", "skipped"], 2, "incomplete"),
    (["failed", "skipped"], 1, "failed"), (["measured"], 2, "incomplete"),
])
def test_the_worst_trial_gives_the_verdict(kernel, states, status, verdict):
    others = [{"read": "perf", "state": state, "cause": "why", "events": {}} for state in states]
    result = selftest(kernel, *others, trial(), arguments=["-f", "json"])
    assert (result.returncode, json.loads(result.stdout)["verdict"]) == (status, verdict)
    assert kernel.commands == ["selftest"]


def judged(kernel, measured, default=None):
    """The exit status, and each claim's result."""
    result = selftest(kernel, default or trial(), arguments=["-f", "json"], claims=measured)
    core, = json.loads(result.stdout)["core_types"]
    return result.returncode, {name: claim["result"] for name, claim in core["claims"].items()}


CONFIRMED = dict.fromkeys(("chains", "sleep", "probes"), "confirmed")


@pytest.mark.parametrize("name, key, allowed", [
    ("chains", "2", 48), ("chains", "64", -48), ("sleep", "reading", 6000),
    ("sleep", "reading", -6000), ("sleep", "off_cpu_ns", -4000), ("sleep", "off_cpu_ns", 70000),
    ("probes", "reading", 180), ("probes", "reading", -180),
])
def test_the_edge_of_each_claim(kernel, name, key, allowed):
    measured = claims()
    measured[name]["figures"][key] += allowed
    assert judged(kernel, measured) == (0, CONFIRMED)
    measured[name]["figures"][key] += 1 if allowed > 0 else -1
    assert judged(kernel, measured) == (1, {**CONFIRMED, name: "missed"})


@pytest.mark.parametrize("step, outside, inside", [(2, "2", "3"), (3, "96", "64"), (5, "48", "32")])
def test_only_chains_of_6_to_192_cycles_count(kernel, step, outside, inside):
    measured = claims(step)
    for length, status in ((outside, 0), (inside, 1)):
        measured["chains"]["figures"][length] += 16 * 10
        assert judged(kernel, measured)[0] == status


def test_chains_that_read_as_nothing_confirm_nothing(kernel):
    assert judged(kernel, claims(0)) == (1, {**CONFIRMED, "chains": "missed"})


def test_the_text_has_each_error_beside_its_promise(kernel):
    measured = claims()
    measured["chains"]["figures"]["8"] += 20
    measured["probes"]["figures"]["reading"] += 300
    measured["sleep"]["caveat"] = "reads trap"
    text = " ".join(selftest(kernel, trial(), claims=measured).stdout.split())
    assert ("chains confirmed: short work reads within 3 cycles measured: work of 6 to 192 cycles: "
            "the worst error is +1.25 cycles, at 24 sleep not checked:") in text
    assert "reason: reads trap probes MISSED:" in text
    assert "6000 cycles alone, 6300 with 8 inner calls: +5.00%, or +37.5 cycles for each" in text
    assert "claims: 1 confirmed, 1 missed, 1 not checked verdict: failed" in text
    assert "emulat" not in text


@pytest.mark.parametrize("change, status, result", [
    ({"state": "unsupported"}, 0, "not checked"), ({"state": "skipped"}, 2, "not checked"),
    ({"state": "failed"}, 1, "missed"), ({"caveat": "why"}, 0, "not checked"),
    ({"caveat": "why", "figures": {"calls": 8, "alone": 1, "reading": 9}}, 0, "not checked"),
])
def test_how_a_claim_bears_on_the_verdict(kernel, change, status, result):
    measured = claims()
    measured["probes"].update(change)
    assert judged(kernel, measured) == (status, {**CONFIRMED, "probes": result})


def test_no_claim_is_confirmed_by_failed_counters_or_an_older_module(kernel):
    none = dict.fromkeys(CONFIRMED, "not checked")
    broken = trial()
    broken["events"]["cycles"]["step_back"] = 1
    assert judged(kernel, claims(), broken) == (1, none)
    assert judged(kernel, None) == (0, none)


@pytest.mark.parametrize("per_multiplication, emulated", [(2, True), (3, False)])
def test_cycles_in_step_with_instructions_are_emulated(kernel, per_multiplication, emulated):
    measured = trial()
    measured["events"]["cycles"] = figures(per_multiplication, 60)
    for event in measured["events"].values():
        event["work"][2]["name"] = "long loop"
    text = selftest(kernel, measured, claims=claims()).stdout
    assert ("These cycles are emulated" in text) == emulated


def test_an_error_is_no_verdict(kernel):
    broken = trial()
    del broken["events"]["cycles"]["work"][-1]["reading"]
    for result, cause in ((selftest(kernel), "no trial"), (selftest(kernel, broken), "reading"),
                          (run("selftest", "-f", "csv"), "unknown format")):
        assert (result.returncode, result.stdout) == (3, "") and cause in result.stderr
    kernel.state = lambda n: snapshot(features=[])
    assert "needs the feature 'selftest'" in run("selftest").stderr
