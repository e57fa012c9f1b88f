# SPDX-License-Identifier: GPL-2.0
"""kpmc diff, and the verdicts between variants."""

import json
import random
import re

import pytest

from cli_command import binary, fails, kpmc, line_of, run, write
from cli_data import MACHINE, benchmark, noisy, recording, region, snapshot
from cli_figures import trial

PASS, REGRESSION, INCONCLUSIVE, INVALID = range(4)


@pytest.fixture
def diff(tmp_path):
    def compare(old, new, *args):
        return run("diff", write(tmp_path / "old", old), write(tmp_path / "new", new), *args,
                   leaks="--events=r1" not in args)
    return compare


def rows(result):
    return json.loads(result.stdout)["comparisons"]


def cycles(*costs, noise=0.005, count=40, seed=1, **keys):
    rng = random.Random(f"{seed} {costs}")
    return recording({f"m/r{i}": {"cycles": cost and noisy(rng, cost, count, noise)}
                      for i, cost in enumerate(costs)}, **keys)


def test_it_says_which_recording_is_not_whole(diff):
    old, new = cycles(100), cycles(100)
    assert json.loads(diff(old, new, "-fjson").stdout)["warnings"] == []
    old["recording"]["cut_short"] = "it was killed"
    new["recording"]["gaps"] = [{"name": "m/r0", "cause": "unloaded", "from_ns": 5, "to_ns": 9}]
    first, second = json.loads(diff(old, new, "-fjson").stdout)["warnings"]
    assert first.endswith("old ended early: it was killed") and "new has gaps" in second


def test_the_estimate_agrees_with_another_implementation(diff):
    """p is that of SciPy's ttest_ind(old, new, equal_var=False, trim=0.2)."""
    old = [100, 104, 97, 103, 99, 140, 98, 102, 96, 101]
    new = [103, 110, 99, 108, 104, 101, 112, 100, 109, 60, 107, 102]
    row, = rows(diff(*(recording({"a/x": {"cycles": v}}) for v in (old, new)), "-fjson"))
    assert (row["old"], row["new"]) == pytest.approx((100.5, 104.25))
    assert row["p"] == pytest.approx(0.0959261386, rel=1e-6)
    assert (row["low"], row["high"]) == pytest.approx((-0.8229, 8.2856), abs=0.001)


def test_each_verdict(diff):
    result = diff(cycles(100, 100, 100, 100), cycles(110, 90, 100.3, 101), "-fjson")
    assert [row["verdict"] for row in rows(result)] == \
        ["slower", "faster", "equivalent", "inconclusive"]
    assert rows(result)[0]["low"] < 10 < rows(result)[0]["high"] < 11
    assert result.returncode == 0


def test_the_summary_names_the_stage_and_not_its_region(diff):
    old, new = (recording({"n/poll": {"cycles": [100 + gro] * 9},
                           "n/poll.ring": {"cycles": [100] * 9},
                           "n/poll.gro": {"cycles": [gro] * 9}}) for gro in (50, 80))
    text = diff(old, new).stdout
    assert text.endswith("2 slower, 1 equivalent\nslower: n/poll.gro\n")
    assert line_of(text, "n/poll.gro")[1:] == \
        "cycles/op 50.00 80.00 +60.0% [+60.0%, +60.0%] 9+9 slower".split()


@pytest.mark.parametrize("noise", [{"noise": 0.2, "spikes": 0.05}, {"noise": 0.1, "memory": 0.5}],
                         ids=["spikes", "drift"])
def test_false_alarms_for_the_whole_table(tmp_path, monkeypatch, noise):
    """The noise is far above the margin, so that only the test itself holds alarms back."""
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    rng = random.Random(1)
    tables = [trial(binary(), tmp_path, rng, 10, 0, **noise) for _ in range(100)]
    assert sum("slower" in table or "faster" in table for table in tables) <= 5


def test_a_slowdown_of_5_percent_under_3_percent_noise_is_caught(tmp_path, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    rng = random.Random(2)
    assert sum(trial(binary(), tmp_path, rng, 10, 0.05)[0] == "slower"
               for _ in range(100)) >= 90


def test_long_recordings_are_batched_and_short_ones_are_inconclusive(diff):
    row, = rows(diff(cycles(100, count=1000), cycles(200, count=5), "-fjson"))
    assert (row["old_units"], row["new_units"], row["verdict"]) == (64, 5, "slower")
    row, = rows(diff(cycles(100), cycles(200, count=4), "-fjson"))
    assert (round(row["change"], -1), row["low"], row["verdict"]) == (100, None, "inconclusive")


def test_a_cost_that_was_zero_has_no_percentage(diff):
    old, new = (recording({"a/x": {"cycles": [x] * 9, "LLC-loads": [y] * 9}})
                for x, y in ((0, 0), (0.01, 0.01)))
    assert [(row["change"], row["verdict"]) for row in rows(diff(old, new, "-fjson"))] == \
        [(None, "equivalent"), (None, "slower")]


@pytest.mark.parametrize("later, epoch, change", [
    ({}, 1, 100), ({"boot_id": "boot-2"}, 1, 50), ({}, 2, 50), ({"time_ns": 1}, 1, 50),
], ids=["same-records", "rebooted", "restarted", "earlier"])
def test_snapshots_show_the_change_but_are_inconclusive(diff, later, epoch, change):
    old = snapshot(region("a/x", [100] * 5000))
    new = snapshot(region("a/x", [100] * 5000 + [200] * 5000, epoch=epoch), **later)
    result = diff(old, new, "-fjson", "-t5")
    assert [(row["change"], row["verdict"]) for row in rows(result)] == \
        [(change, "inconclusive")] * 2
    assert result.returncode == INCONCLUSIVE


def test_core_types_are_compared_apart(diff):
    old, new = (snapshot(region("a/x", core_types=[region("big", [100] * big),
                                                   region("little", [300] * little)]),
                         boot_id=str(big)) for big, little in ((9, 1), (1, 9)))
    assert [(row["name"], row["change"]) for row in rows(diff(old, new, "-fjson", "-ecycles"))] == \
        [("a/x [big]", 0), ("a/x [little]", 0)]


OTHER_CPU = cycles(100, 100, machine={**MACHINE, "cpu": "Model 2"})
MORE_EVENTS = recording({f"m/r{i}": {"cycles": [100] * 9, "branches": [5] * 9} for i in (0, 1)})
GATES = {
    "same": (cycles(100, 100, seed=2), [], PASS, "gate: pass"),
    "below": (cycles(103, 50), [], PASS, "faster: m/r1"),
    "added": (cycles(100, 100, 7), [], PASS, "1 new"),
    "near": (cycles(100, 107), [], INCONCLUSIVE, "m/r1, cycles: two runs of the same code"),
    "above": (cycles(100, 115), [], REGRESSION, "slower: m/r1\ngate: regression\n"),
    "selected": (cycles(100, 115), ["m/r0"], PASS, "gate: pass"),
    "noisy": (cycles(105, 100, noise=0.1), [], INCONCLUSIVE, "gate: inconclusive: m/r0"),
    "gone": (cycles(100), [], INVALID, "gate: invalid: m/r1, cycles: not measured in the new"),
    "null": (cycles(120, None), [], INVALID, "gate: invalid: m/r1, cycles: not measured"),
    "unknown-event": (cycles(100, 100), ["--events=r1"], INVALID, "'r1' was not measured"),
    "other-cpu": (OTHER_CPU, [], INVALID, "warning: different CPUs"),
    "forced": (OTHER_CPU, ["--force"], PASS, "warning: different CPUs"),
    "other-read": (cycles(100, 100, read="perf"), [], INVALID, "warning: different read methods"),
    "other-events": (MORE_EVENTS, [], INVALID, "branches: not measured in the old"),
    "common-event": (MORE_EVENTS, ["-ecycles"], PASS, "warning: different event lists"),
}


@pytest.mark.parametrize("case", GATES)
def test_gate(diff, case):
    new, args, status, text = GATES[case]
    result = diff(cycles(100, 100), new, "--threshold=5%", *args)
    assert (result.returncode, text in result.stdout + result.stderr) == (status, True), result


def test_other_core_types_are_flagged(diff):
    old, new = (cycles(100, core_types=[{"name": name}]) for name in ("a53", "a57"))
    assert diff(old, new).stdout.startswith("warning: different core types")


def test_a_clean_recording_is_not_like_another(diff):
    old, new = cycles(100), cycles(100)
    new["regions"][0]["clean"] = True
    result = diff(old, new, "-t5")
    assert result.returncode == INVALID
    assert re.match("warning: different settings for m/r0: .*'clean off'.*'clean on'",
                    result.stdout)
    assert diff(old, new, "-t5", "--force").returncode == diff(new, new, "-t5").returncode == PASS


@pytest.mark.parametrize("runs", [1, 2])
def test_the_percentiles_are_those_of_a_report(tmp_path, runs):
    """The middle of the bucket, 2,239, is less than any call cost."""
    data = cycles(100)
    data["regions"][0]["events"]["cycles"].update(
        min=2296, p50=2296, p99=2296, max=2300, buckets=[[2176, 2303, 4000]])
    files = [write(tmp_path / str(i), data) for i in range(2 * runs)]
    row, = rows(run("diff", "-fjson", "--old", *files[:runs], "--new", *files[runs:]))
    assert line_of(kpmc("report", files[0]), "m/r0")[-3:-1] == ["2296", "2300"]
    assert (row["new_side"]["p99"], row["new_side"]["max"]) == (2296, 2300)


def test_markdown(diff):
    old, new = (recording({"n/rx_poll": {"cycles": [cost] * 9}}) for cost in (50, 80))
    result = diff(old, new, "-t5", "-fmarkdown")
    assert result.returncode == REGRESSION
    assert result.stdout.splitlines()[:4] == [
        "| name | event | old | new | change | 95% interval | n | verdict |",
        "|---|---|---:|---:|---:|---:|---:|---|",
        "| n/rx_poll | cycles/op | 50.00 | 80.00 | +60.0% | [+60.0%, +60.0%] | 9+9 | slower |", ""]
    assert result.stdout.endswith("1 slower\n- slower: n/rx_poll\n- gate: regression\n")


def test_names_stay_text_in_markdown(diff):
    name = "n/\\|`*_a_*<b>&[x](http://y)@z\n"
    old, new = (recording({name: {"cycles": [cost] * 9}}) for cost in (50, 80))
    text = diff(old, new, "-fmarkdown").stdout
    assert text.count(r"n/\\\|\`\*\_a\_\*&lt;b&gt;&amp;\[x\](http\://y)@&#8288;z\\x0a") == 3, text


def test_an_error_is_never_a_verdict(tmp_path):
    good, idle = write(tmp_path / "good", cycles(1)), write(tmp_path / "idle", snapshot())
    assert "missing: No such file" in fails("diff", good, tmp_path / "missing", status=INVALID)
    assert "not 'nan'" in fails("diff", "-tnan", good, good, status=INVALID)
    assert "usage: kpmc diff" in fails("diff", good, status=INVALID)
    assert "nothing to compare" in fails("diff", "-t5", idle, idle, status=INVALID)
    assert "invalid: the files have nothing in common" in \
        run("diff", "-t5", "-ecycles", idle, good).stdout


def test_benchmarks(diff):
    rng = random.Random(1)
    old, new = (snapshot(benchmarks=[benchmark("b/x", {"time": noisy(rng, cost)})])
                for cost in (20, 30))
    assert diff(old, new, "-t5").stdout.endswith("slower: b/x\ngate: regression\n")
    failed = snapshot(benchmarks=[benchmark("b/x", state="failed", error="no")])
    assert diff(old, failed, "-t5").returncode == INVALID


def variants(first, second, *args, run=1):
    data = snapshot(benchmarks=[benchmark("b/x.first", first),
                                benchmark("b/x.second", second, run=run)])
    text = kpmc("report", "--compare", *args, "-", input=json.dumps(data))
    return [line.split()[9] for line in text.splitlines() if line.startswith("b/x.second")]


def test_interleaved_rounds_are_paired():
    load = noisy(random.Random(1), 100, noise=0.3)
    first, second = {"time": load}, {"time": [cost + 5 for cost in load]}
    assert variants(first, second) == ["slower"]
    assert variants(first, second, run=2) == ["inconclusive"]


def test_identical_code_at_two_addresses_is_not_called_faster():
    def costs(cycles, instructions):
        return {"cycles": [cycles] * 20, "instructions": [instructions] * 20}

    assert variants(costs(200, 300), costs(197, 300)) == ["equivalent", "equivalent"]
    assert variants(costs(200, 300), costs(197, 300), "--margin=1")[0] == "faster"
    assert variants(costs(1, 2), costs(0.33, 2)) == ["inconclusive", "equivalent"]
    assert variants(costs(1, 2), costs(0.33, 1)) == ["faster", "faster"]
    assert variants(costs(20, 2), costs(1, 2)) == ["faster", "equivalent"]
