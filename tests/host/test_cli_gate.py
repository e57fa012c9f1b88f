# SPDX-License-Identifier: GPL-2.0
"""What must not fool kpmc diff: stalls, drops, other loads, and runs that differ as a whole."""

import json
import random
import shutil

import pytest

from cli_command import binary, fails, run, write
from cli_data import MACHINE, benchmark, noisy, recording, region, snapshot
from cli_figures import CASES, gate_statuses
from cli_traffic import recording_of, traffic

PASS, REGRESSION, INCONCLUSIVE, INVALID = range(4)
SWING = {"swing": 0.3}


def poll(seed, **keys):
    return traffic(random.Random(seed), **{"noise": 0.005, **keys})


def gate(*args):
    """Whatever does not pass has to say what to do next, in both formats."""
    result, text = run("diff", "-t3", "-fjson", *args), run("diff", "-t3", *args).stdout
    found = json.loads(result.stdout)
    assert bool(found["advice"]) == (result.returncode != PASS)
    assert not found["advice"] or f"\nnext: {found['advice']}\n" in text
    assert all(row["advice"] for row in found["comparisons"]
               if row["verdict"] in ("slower", "inconclusive", "n/a"))
    return result.returncode, found["comparisons"], text


@pytest.fixture
def judge(tmp_path):
    """Each side is a row or a list of rows."""
    def compare(*sides):
        return gate(*(write(tmp_path / name, recording_of(*(r if isinstance(r, list) else [r])))
                      for name, r in zip(("old", "new"), sides)))
    return compare


CHANGES = {
    "stalls": ({}, {"stall_every": 2000}, REGRESSION, "the mean and the tail moved"),
    "one-stall": ({}, {"stall_every": 9000}, INCONCLUSIVE, "the mean rose"),
    "small-stalls": ({}, {"stall_every": 2000, "stall": 0.1}, INCONCLUSIVE, "the mean rose"),
    "stalls-everywhere": ({}, {"stall_every": 100}, REGRESSION, "cost, the mean and the tail"),
    "longer-stalls": ({"stall_every": 2000}, {"stall_every": 2000, "stall": 1.5}, INCONCLUSIVE,
                      "the mean rose"),
    "stalls-gone": ({"stall_every": 2000}, {}, PASS, "faster (by the mean"),
    "stalls-spread-out": ({"stall_every": 2000}, {"scale": 1.5}, INCONCLUSIVE, "the other way"),
    "stalls-made-typical": ({"stall_every": 2000}, {"scale": 2.03}, REGRESSION, "not the mean"),
    "work-put-off": ({}, {"scale": 0.5, "stall_every": 2000, "stall": 0.5}, PASS, "makes up for"),
    "stalls-in-faster-code": ({}, {"scale": 0.8, "stall_every": 2000}, REGRESSION, "by the mean"),
    "stalls-with-swings": (SWING, {**SWING, "stall_every": 2000}, REGRESSION, "by the mean"),
    "one-accident": ({}, {"stall_every": 9900, "stall": 0.06}, PASS, "1 equivalent"),
    "tail": ({}, {"stall_every": 50, "stall": 0.02}, REGRESSION, "slower (in the tail"),
    "more-interrupts": ({"interrupts": 0.007}, {"interrupts": 0.013}, PASS, "1 equivalent"),

    "sleeps": ({}, {"sleeps": 0.5}, INCONCLUSIVE, "switched)\n"),
    "few-sleeps": ({}, {"sleeps": 0.02}, INCONCLUSIVE, "the share of dropped spans changed"),
    "sleeps-gone": ({"sleeps": 0.05}, {}, INCONCLUSIVE, "the share of dropped spans changed"),
    "sleeps-on-both": ({"sleeps": 0.3}, {"sleeps": 0.3}, INCONCLUSIVE, "too many spans"),
    "the-costly-calls-sleep": ({}, {"sleeps": 0.3, "scale": 0.5}, INCONCLUSIVE, "dropped"),
    "the-cheap-calls-sleep": ({}, {"sleeps": 0.3, "scale": 1.2}, INCONCLUSIVE, "dropped"),
    "sleeps-and-slower": ({}, {"sleeps": 0.3, "scale": 2}, REGRESSION, "warning: m/poll: dropped"),
    "preempted": ({"preempted": 0}, {"preempted": 0.005}, PASS, "1 equivalent"),

    "smaller-batches": ({}, {"batch": 4}, INCONCLUSIVE, "(batch) 8.00 -> 4.00"),
    "larger-batches": ({}, {"batch": 16}, INCONCLUSIVE, "(the load differs)"),
    "slower-in-larger": ({}, {"batch": 9, "scale": 1.07}, INCONCLUSIVE, "(the load differs)"),
    "far-slower-in-larger": ({}, {"batch": 9, "scale": 1.5}, REGRESSION, "the load differs"),
    "stalls-behind-larger-batches": ({}, {"batch": 16, "scale": 0.4, "stall_every": 2000,
                                          "stall": 0.8}, INCONCLUSIVE, "the mean rose"),
    "swings": (SWING, SWING, PASS, "1 equivalent"),
    "smaller-swings": (SWING, {**SWING, "batch": 3}, PASS, "a call costs"),
    "slower-in-larger-swings": (SWING, {**SWING, "batch": 16, "op": 240}, REGRESSION, "1 slower"),
    "slower-calls-in-huge-batches": (SWING, {**SWING, "batch": 40, "call": 2600}, REGRESSION,
                                     "1 slower"),
    "a-loss-and-a-gain": (SWING, {**SWING, "batch": 24, "call": 3000, "op": 120}, INCONCLUSIVE,
                          "(the load differs)"),
    "larger-packets": ({"bytes": 10**7}, {"bytes": 2 * 10**7, "scale": 1.3}, INCONCLUSIVE,
                       "bytes per operation"),
}


@pytest.mark.parametrize("case", CHANGES)
def test_change(judge, case):
    old, new, status, words = CHANGES[case]
    found, _, text = judge(poll(1, **old), poll(2, **new))
    assert (found, words in text) == (status, True), text


def minimal(row):
    return {**{key: row[key] for key in ("name", "calls", "ops", "series")},
            "events": {"cycles": {"sum": row["events"]["cycles"]["sum"]}}}


def on_two_core_types(row):
    return [{**poll(3), "core_type": "little"}, {**row, "core_type": "big"}]


def as_instance(row):
    return [poll(3, name="m/rx"), {**row, "name": "m/rx:0"}]


def as_function(row):
    return {**row, "name": "probe/f", "callers": []}


@pytest.mark.parametrize("dress, keys", [
    (on_two_core_types, {}), (as_instance, {}), (as_function, {}), (dict, {"sample": 10}),
    (dict, {"latency": True, "event": "time"}),
], ids=["core-types", "instance", "function", "sampled", "latency"])
def test_every_kind_of_row(judge, dress, keys):
    for change, status in [({}, PASS), ({"stall_every": 1500}, REGRESSION),
                           ({"sleeps": 0.5}, INCONCLUSIVE), ({"batch": 4}, INCONCLUSIVE)]:
        found, rows, text = judge(dress(poll(1, **keys)), dress(poll(2, **keys, **change)))
        assert found == status, text
        assert all((row["verdict"] == "equivalent") == (status == PASS)
                   for row in rows if row["name"].endswith(":all")), text


@pytest.mark.parametrize("scale, verdict", [(1.4, "inconclusive"), (3, "slower")])
def test_a_function_may_get_the_batches_of_a_region(judge, scale, verdict):
    _, rows, _ = judge([poll(1), as_function(poll(2, batch=1))],
                       [poll(3, batch=16), as_function(poll(4, batch=1, scale=scale))])
    assert [row["verdict"] for row in rows] == ["inconclusive", verdict]


@pytest.mark.parametrize("old, new", [(minimal, dict), (dict, minimal)])
def test_a_side_without_histograms_and_drops(judge, old, new):
    changes = {}, {"stall_every": 2000}, {"batch": 4}
    assert [judge(old(poll(1)), new(poll(2, **change)))[0] for change in changes] == \
        [PASS, REGRESSION, INCONCLUSIVE]


def test_the_figures_in_json(judge):
    exact = {"noise": 0, "interrupts": 0, "preempted": 0}
    _, (row,), _ = judge(poll(1, **exact), poll(2, stall_every=2000, **exact))
    assert (row["typical"]["new"], row["mean"]["new"], row["new"]) == pytest.approx((450, 900, 900))
    assert row["moved"] == ["mean", "tail"] and row["new_side"]["max"] > 7_200_000

    _, (row,), _ = judge(poll(1, **SWING, **exact), poll(2, batch=20, op=300, **SWING, **exact))
    assert [row[side][cost] for side in ("old_side", "new_side")
            for cost in ("call_cost", "op_cost")] == pytest.approx([2000, 200, 2000, 300], rel=1e-3)

    _, (row,), _ = judge(poll(1), poll(2, preempted=0, dropped={"nested": 30000, "missed": 0}))
    assert (row["new_side"]["dropped"], row["new_side"]["dropped_percent"]) == \
        ({"nested": 30000}, 75)


def test_a_stall_in_a_last_interval_without_operations_counts(judge):
    new = poll(2)
    new["series"]["ops"][-1] = 0
    new["series"]["events"]["cycles"][-1] *= 40
    assert judge(poll(1), new)[0] == INCONCLUSIVE


def test_uneven_batches_are_not_a_slower_tail(judge):
    new = poll(2, swing=0.03)
    new["events"]["cycles"]["buckets"] = [[2176, 2303, 5000], [4864, 5119, 5000]]
    status, _, text = judge(poll(1, interrupts=0), new)
    assert (status, "(the load differs)" in text) == (INCONCLUSIVE, True), text


def test_work_that_shifts_to_a_dear_instance_is_another_load(judge):
    def queues(seed, busy):
        rows = [poll(seed + i, name=f"m/rx{name}", scale=1 + i, interrupts=0)
                for i, name in enumerate(("", ":0"))]
        for row in rows[busy:busy + 1]:
            row.update(calls=3 * row["calls"], ops=3 * row["ops"])
            for series in row["series"]["calls"], row["series"]["ops"], \
                    row["series"]["events"]["cycles"]:
                series[:] = [3 * value for value in series]
        return rows

    status, rows, _ = judge(queues(1, 0), queues(5, 1))
    assert [row["verdict"] for row in rows] == ["inconclusive", "equivalent", "equivalent"]
    assert status == INCONCLUSIVE and "spread differently" in rows[0]["remark"]


@pytest.mark.parametrize("sides", [(0,), (1,), (0, 1)])
def test_a_row_whose_spans_were_all_dropped_is_not_overlooked(judge, sides):
    lost = {"calls": 0, "ops": 0, "dropped": {"switched": 900}}
    status, _, text = judge(*([poll(side), poll(7, name="m/tx", **(lost if side in sides else {}))]
                              for side in (0, 1)))
    assert status == INVALID and "(900 switched)" in text


def test_without_a_gate_and_in_snapshots_drops_are_named_too(tmp_path):
    for old, new in [
            (recording_of(poll(1)), recording_of(poll(2, sleeps=0.5))),
            (snapshot(region("a/x", [9] * 50)),
             snapshot(region("a/x", [9] * 100, dropped={"switched": 50})))]:
        result = run("diff", write(tmp_path / "old", old), write(tmp_path / "new", new))
        assert result.returncode == 0 and "equivalent" not in result.stdout
        assert " switched)\n" in result.stdout and "--follow" in result.stdout


@pytest.fixture
def runs(tmp_path):
    """Write a run for each of @scales into a new folder, and return the files."""
    def record(name, *scales, **keys):
        (tmp_path / name).mkdir()
        return [write(tmp_path / name / f"{i}.json",
                      recording_of(poll(f"{name}{i}", scale=scale, **keys)))
                for i, scale in enumerate(scales)]
    return record


@pytest.mark.parametrize("old, new, keys, status, words", [
    ((1, 1.004, 0.996), (1.003, 1, 0.998), {}, PASS, "3+3  equivalent"),
    ((1, 1.01, 0.99), (1.1, 1.11, 1.09), {}, REGRESSION, "3+3  slower"),
    ((1, 1.08, 1.04), (1.08, 1.01, 1.05), {}, INCONCLUSIVE, "add runs"),
    ((1, 1), (1.2, 1.2), {}, REGRESSION, "2+2  slower"),
    ((1, 1, 1), (1,), {}, PASS, "3+1  equivalent"),
    ((1,) * 5, (1.06,), {}, REGRESSION, "5+1  slower"),
    ((1.06,), (1,) * 5, {}, PASS, "1+5  faster"),
    ((1, 1.04, 0.96, 1.02, 0.98), (1.06,), {}, INCONCLUSIVE, "add runs"),
    ((0.985, 1.015), (1.15,), {}, REGRESSION, "by more than runs usually differ"),
    ((1, 1, 1), (1, 1, 1), {"stall_every": 4000}, REGRESSION, "by the mean"),
    ((1, 1, 1), (1, 1, 1), {"stall_every": 50, "stall": 0.02}, REGRESSION, "in the tail"),
    ((1, 1, 1), (1, 1, 1), {"sleeps": 0.5}, INCONCLUSIVE, "dropped"),
    ((1, 1, 1), (1, 1, 1), {"batch": 4}, INCONCLUSIVE, "the load differs"),
])
def test_several_files_are_judged_by_run(runs, old, new, keys, status, words):
    found, _, text = gate("--old", *runs("a", *old), "--new", *runs("b", *new, **keys))
    assert (found, words in text) == (status, True), text


def test_the_interval_over_runs_is_students(tmp_path):
    """The standard error is sqrt(2 / 3), and t is 2.776 at 4 degrees of freedom."""
    files = [write(tmp_path / str(cost), recording({"a/x": {"cycles": [cost] * 9}}))
             for cost in (99, 100, 101, 99.001, 100.001, 101.001)]
    _, (row,), _ = gate("--old", *files[:3], "--new", *files[3:])
    assert (row["low"], row["high"]) == pytest.approx((-2.266, 2.268), abs=0.001)


@pytest.mark.parametrize("odd, status, words", [
    (recording_of(poll(9, stall_every=2000)), INCONCLUSIVE, "the mean rose"),
    (recording_of(poll(9, sleeps=0.2)), INCONCLUSIVE, "dropped"),
    (recording_of(poll(9, name="m/other")), INCONCLUSIVE, "some runs lack it"),
    (recording_of(poll(9), machine={**MACHINE, "cpu": "Model 2"}), INVALID, "odd has 'Model 2'"),
], ids=["stalls", "sleeps", "other-row", "other-cpu"])
def test_one_odd_run_is_no_pass(runs, tmp_path, odd, status, words):
    found, _, text = gate("--old", *runs("a", 1, 1, 1), "--new", *runs("b", 1, 1, 1),
                          write(tmp_path / "odd", odd))
    assert (found, words in text) == (status, True), text


def test_the_ways_to_name_runs(runs):
    old, new = runs("a", 1, 1), runs("b", 1.2, 1.2)
    outputs = {run("diff", *args).stdout for args in [
        ("--old", *old, "--new", *new), ("--new", *new, "-ecycles", "--old", *old, "m/*"),
        ("m/poll", "--old", *old, "--new", *new), (old[0].parent, new[0].parent, "m/*"),
        ("--old", *old, "--new", *new, "m/poll", "-ecycles"),
        (f"--old={old[0]}", "--new", new[0], "--old", old[1], "--new", new[1])]}
    assert len(outputs) == 1 and "2+2  slower" in outputs.pop()


def test_mistakes_in_naming_runs(runs, tmp_path):
    old, new = runs("a", 1, 1), runs("b", 1, 1)
    write(old[1], recording_of(poll(1), origin={"host": "h", "date": "2026-01-01T00:00:00Z"}))
    copy = shutil.copy(old[1], tmp_path / "copy")
    for args, words in [
            (("--old", *old, old[0], "--new", *new), "are the same run"),
            (("--old", *old, "--new", *new, copy), "are the same run"),
            (("--old", *old), "go together"),
            ((*old, *new), "use --old and --new"),
            (("--old", *old, "--new", *new, "gone.json"), "gone.json: No such file"),
            ((tmp_path, new[0]), "without a file named *.json"),
            (("-o", new[1], old[0].parent, new[0].parent), "would replace its own input")]:
        assert words in fails("diff", *args, status=INVALID)


def test_benchmarks_by_run(tmp_path):
    rng = random.Random(1)

    def results(*costs):
        return [write(tmp_path / str(cost), snapshot(benchmarks=[
            benchmark("b/x", {"time": noisy(rng, cost, noise=0.002)})])) for cost in costs]

    old = results(100, 108, 104)
    assert gate(old[0], old[1])[0] == INCONCLUSIVE
    assert gate("--old", *old, "--new", *results(107, 101, 105))[0] == INCONCLUSIVE
    assert gate("--old", *old, "--new", *results(130, 134, 132))[0] == REGRESSION


@pytest.mark.parametrize("name, status", [
    ("unchanged, interrupts in 1% of the calls", PASS),
    ("unchanged, spikes in one interval of 20", PASS),
    ("unchanged, batches that swing", PASS),
    ("20% slower, swinging batches of twice the size", REGRESSION),
])
def test_the_simulation_in_small(tmp_path, monkeypatch, name, status):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    found = gate_statuses(binary(), tmp_path, CASES[name], 40)
    assert found[5, status] >= 36 and found[5, REGRESSION - status] <= 1


@pytest.mark.parametrize("name, trials, least, most", [
    ("unchanged, runs that differ by 2%", 200, 0, 2),
    ("15% slower, runs that differ by 2%", 50, 45, 50),
])
def test_one_run_a_side_does_not_cry_wolf(tmp_path, monkeypatch, name, trials, least, most):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    found = gate_statuses(binary(), tmp_path, CASES[name], trials, (3, 5))
    assert least <= found[5, REGRESSION] <= found[3, REGRESSION] <= most
    assert not least or not found[5, PASS]


@pytest.mark.parametrize("dress", [dict, lambda row: {
    **row, "events": {event: {"sum": m["sum"]} for event, m in row["events"].items()}}],
    ids=["histogram", "none"])
@pytest.mark.parametrize("event, keys, status", [
    ("instructions", {"noise": 0, "interrupts": 0}, REGRESSION),
    ("instructions", {"noise": 0, "interrupts": 0.002}, REGRESSION),
    ("instructions", {"noise": 0, "interrupts": 0.006}, REGRESSION),
    ("instructions", {"noise": 0.03}, INCONCLUSIVE),
    ("cycles", {"noise": 0, "interrupts": 0}, INCONCLUSIVE),
])
def test_exact_counts_are_judged_from_one_run(tmp_path, dress, event, keys, status):
    found, _, text = gate(*(write(tmp_path / str(scale), recording_of(
        dress(poll(seed, scale=scale, event=event, **keys)), event_names=[event]))
        for seed, scale in ((1, 1), (2, 1.06))))
    assert found == status, text


def test_it_says_how_many_runs_it_needs(runs):
    """For 80% power, a margin of 1.5 standard deviations takes 8.06 runs in Student's test."""
    args = "diff", "-t3", *runs("a", 1), *runs("b", 1.05)
    assert json.loads(run(*args, "-fjson").stdout)["runs_needed"] == 8
    assert "\nnext: add runs: it takes about 8 runs on each side" in run(*args).stdout
