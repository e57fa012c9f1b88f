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


def selftest(kernel, *trials, arguments=()):
    kernel.state = lambda n: snapshot(features=["selftest"])
    core = {"name": "cpu", "model": "A processor", "cpu": 0, "trials": trials}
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


def test_an_error_is_no_verdict(kernel):
    broken = trial()
    del broken["events"]["cycles"]["work"][-1]["reading"]
    for result, cause in ((selftest(kernel), "no trial"), (selftest(kernel, broken), "reading"),
                          (run("selftest", "-f", "csv"), "unknown format")):
        assert (result.returncode, result.stdout) == (3, "") and cause in result.stderr
    kernel.state = lambda n: snapshot(features=[])
    assert "needs the feature 'selftest'" in run("selftest").stderr
