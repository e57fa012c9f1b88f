# SPDX-License-Identifier: GPL-2.0
"""The time that calls spend off the CPU: in files, in every format, and in the gate."""

import csv
import io
import json
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest

from cli_command import fails, kpmc, line_of, run, start, write
from cli_data import benchmark, region, snapshot
from cli_mock import mock_fixture
from cli_traffic import occurrences, recording_of, traffic

kernel = mock_fixture()

PASS, REGRESSION, INCONCLUSIVE = range(3)
US, MS = 1000, 1_000_000


def off_cpu(calls=0, total=0, longest=0):
    return {"calls": calls, "sum": total, "max": longest}


def report(*rows, form="table", **keys):
    return kpmc("report", "--no-histograms", f"-f{form}", "-",
                input=json.dumps(snapshot(*rows, **keys)))


SLEEPER = region("a/sleeps", [100] * 10, off_cpu=off_cpu(4, 6 * MS, 3 * MS))
RUNNER = region("a/runs", [100] * 10, off_cpu=off_cpu())
UNKNOWN = region("a/old", [100] * 10)


def test_the_tables_show_the_waiting():
    text = report(SLEEPER, RUNNER, UNKNOWN)
    assert line_of(text, "region")[-3:] == ["waited", "wait-mean", "wait-max"]
    assert line_of(text, "a/sleeps")[-3:] == ["4", "1500000", "3000000"]
    assert line_of(text, "a/runs")[-3:] == ["0", "n/a", "n/a"]
    assert line_of(text, "a/old")[-3:] == ["n/a"] * 3
    assert re.search(r">4</td>\s*<td>1500000</td>\s*<td>3000000<", report(SLEEPER, form="html"))


def test_the_formats_for_programs_show_the_waiting():
    rows = SLEEPER, RUNNER, UNKNOWN
    table = csv.DictReader(io.StringIO(report(*rows, form="csv",
                                              benchmarks=[benchmark("m/b", {"time": [1]})])))
    assert [list(row.values())[-3:] for row in table][::2] == [
        ["4", "6000000", "3000000"], ["0"] * 3, [""] * 3, [""] * 3]
    assert table.fieldnames[-3:] == ["off_cpu_calls", "off_cpu_sum", "off_cpu_max"]
    assert re.findall("^kpmc_.*off_cpu.*", report(*rows, form="prometheus"), re.M) == [
        'kpmc_region_off_cpu_calls_total{region="a/sleeps"} 4',
        'kpmc_region_off_cpu_seconds_total{region="a/sleeps"} 0.006000000',
        'kpmc_region_off_cpu_max_seconds{region="a/sleeps"} 0.003000000']
    assert [row.get("off_cpu") for row in json.loads(report(*rows, form="json"))["regions"]] == [
        SLEEPER["off_cpu"], off_cpu(), None]


@pytest.mark.parametrize("form", ["table", "html", "csv", "prometheus"])
def test_without_waiting_nothing_is_added(form):
    assert report({**UNKNOWN, "off_cpu": off_cpu()}, form=form) == report(UNKNOWN, form=form)


@pytest.mark.parametrize("value, words", [
    (7, '"off_cpu" is not an object'),
    (off_cpu(-1), '"off_cpu.calls" is negative'),
    (off_cpu(1, "long"), '"off_cpu.sum" is not a whole number'),
    ({"calls": 1, "sum": 1}, '"off_cpu.max" is missing'),
])
def test_a_bad_value_is_named(value, words):
    text = json.dumps(snapshot({**RUNNER, "off_cpu": value}))
    assert f"a/runs: {words}" in fails("report", "-", input=text)


def test_instances_add_up_and_core_types_stay_apart():
    text = report(RUNNER, {**SLEEPER, "name": "a/runs:0", "parent": "a/runs"},
                  {**RUNNER, "name": "a/runs:1", "parent": "a/runs",
                   "off_cpu": off_cpu(1, 4 * MS, 4 * MS)})
    assert line_of(text, "a/runs:all")[-3:] == ["5", "2000000", "4000000"]
    text = report({**SLEEPER, "core_types": [{**SLEEPER, "name": "big"},
                                             {**RUNNER, "name": "little"}]})
    assert re.search(r"\[big\] .* 4 +1500000 +3000000\n.*\[little\] .* 0 +n/a +n/a\n", text), text


def test_a_recording_has_the_waits_of_its_own_time(kernel):
    def row(name, n, *counts):
        return region(name, [100] * (10 + 3 * n), off_cpu=off_cpu(*counts))

    kernel.state = lambda n: snapshot(
        row("a/longer", n, 2 * n, 900 * n, 500 + n), row("a/one", n, 1 + n, MS + 70 * n, MS),
        row("a/shorter", n, 1 + 2 * n, MS + 90 * n, MS), row("a/before", n, 1, MS, MS),
        region("a/old", [100] * n))
    process = start("record", "-I1", stderr=subprocess.PIPE)
    kernel.wait_for_reads(10)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=120)
    data = json.loads(Path("kpmc.json").read_text())
    longer, one, shorter, before, old = data["regions"]
    n, last = len(data["recording"]["intervals_ns"]), data["time_ns"] // (100 * MS)
    assert longer["off_cpu"] == off_cpu(2 * n, 900 * n, 500 + last)
    assert longer["series"]["off_cpu"] == [900] * n
    assert one["off_cpu"] == off_cpu(n, 70 * n, 70)
    assert shorter["off_cpu"] == off_cpu(2 * n, 90 * n, 90)
    assert before["off_cpu"] == off_cpu() and "off_cpu" not in old
    assert json.loads(kpmc("report", "-fjson"))["regions"] == data["regions"]
    text = kpmc("report")
    assert [line_of(text, row["name"])[-1] for row in (longer, one, shorter)] == [
        str(500 + last), "70", "<=90"]
    # These formats cannot mark a bound, so they leave it out.
    table = csv.DictReader(io.StringIO(kpmc("report", "-fcsv", "kpmc.json", "a/shorter")))
    assert {(row["off_cpu_sum"], row["off_cpu_max"]) for row in table} == {(str(90 * n), "")}
    assert re.findall(r'^kpmc_region_off_cpu_max_seconds{region="(.*)"}',
                      kpmc("report", "-fprometheus"), re.M) == ["a/longer", "a/one"]


def test_top_shows_the_waits_of_each_interval(kernel, monkeypatch):
    kernel.state = lambda n: snapshot(region(
        "a/x", [100] * 4 * n, sample=2, off_cpu=off_cpu(1 + 3 * n, (2 + 3 * n) * MS, 2 * MS)))
    assert line_of(kpmc("top", "-n1", "-d.01"), "a/x")[-4:-1] == ["60", "1000000", "<=2000000"]
    monkeypatch.setenv("COLUMNS", "80")
    assert "<=2M" in line_of(kpmc("top", "-n1", "-d.01", "--sort", "wait-max"), "a/x")


def poll(seed, *waits, series=True, event="cycles", jitter=0.1, **keys):
    """10,000 calls that follow their task. Each of @waits is a share of them, and their ns."""
    rng = random.Random(seed)
    row = traffic(rng, **{"noise": 0.005, "preempted": 0, "follow": True, "event": event, **keys})
    found = [[round(ns * rng.uniform(1 - jitter, 1 + jitter)) for share, ns in waits
              for _ in range(calls if share == 1 else occurrences(rng, calls * share))]
             for calls in row["series"]["calls"]]
    sums, every = list(map(sum, found)), sum(found, [])
    row["off_cpu"] = off_cpu(min(len(every), row["calls"]), sum(sums), max(every, default=0))
    if series:
        row["series"]["off_cpu"] = sums
    if event == "time":
        row["events"]["time"] = {"sum": row["events"]["time"]["sum"] + sum(sums)}
        row["series"]["events"]["time"] = list(map(sum, zip(row["series"]["events"]["time"], sums)))
    return row


def before_off_cpu(row, **keys):
    return {**{key: row[key] for key in row if key != "off_cpu"}, "follow": False, **keys}


@pytest.fixture
def gate(tmp_path):
    """Each side is a list with one row, or one list of rows, for each run."""
    def compare(old, new, *options):
        args = []
        for side, rows in ("old", old), ("new", new):
            rows = [row if isinstance(row, list) else [row] for row in rows]
            args += [f"--{side}", *(write(tmp_path / f"{side}{i}", recording_of(
                *row, event_names=list(row[0]["events"]))) for i, row in enumerate(rows))]
        result = run("diff", "-t3", *options, *args)
        return result.returncode, result.stdout
    return compare


CHANCE = (0.0004, 4 * MS)
CHANGES = {
    "starts-to-sleep": ([], [(1, MS)], REGRESSION),
    "sleeps-longer": ([(1, MS)], [(1, 3 * MS)], REGRESSION),
    "sleeps-more-often": ([(0.1, MS)], [(0.3, MS)], REGRESSION),
    "short-sleeps-among-preemptions": ([CHANCE], [(1, 20 * US), CHANCE], REGRESSION),
    "one-in-fifty-sleeps": ([], [(0.02, MS)], REGRESSION),
    "rare-long-sleeps": ([CHANCE], [(0.003, 100 * MS)], REGRESSION),
    "a-few-hangs": ([], [(0.0002, 2000 * MS)], INCONCLUSIVE),
    "rare-short-sleeps": ([], [(0.005, 500 * US)], INCONCLUSIVE),
    "rare-short-sleeps-and-a-preemption": ([], [(0.005, 500 * US), (0.0002, 10 * MS)],
                                           INCONCLUSIVE),
    "rare-sleeps-that-add-little": ([], [(0.005, US)], PASS),
    "rare-sleeps-alike": ([(0.005, 500 * US)], [(0.005, 500 * US)], PASS),
    "sleeps-alike": ([(1, MS)], [(1, 1.1 * MS)], PASS),
    "sleeps-less": ([(1, 3 * MS)], [(1, MS)], PASS),
    "preempted": ([], [CHANCE], PASS),
    "preempted-more": ([CHANCE], [(0.005, 4 * MS)], PASS),
    "sleeps-and-is-preempted": ([(1, 10 * US)], [(1, 10 * US), CHANCE], PASS),
}


@pytest.mark.parametrize("series", [True, False])
@pytest.mark.parametrize("case", CHANGES)
def test_the_gate_judges_the_waiting(gate, case, series):
    old, new, status = CHANGES[case]
    found, text = gate([poll(1, *old, series=series)], [poll(2, *new, series=series)])
    assert (found, "wait" in text) == (status, status != PASS), text


def test_the_waiting_has_its_own_line_whichever_event_is_chosen(gate):
    sides = [poll(1, (1, MS), jitter=0)], [poll(2, (1, 3 * MS), jitter=0)]
    status, text = gate(*sides, "-ecycles")
    assert status == REGRESSION and line_of(text, "m/poll")[-1] == "equivalent"
    assert re.search(r"wait-ns/call +1000000 +3000000 +\+200\.0% .* 40\+40 +slower \(the calls",
                     text), text
    assert ("# m/poll: 10000 of 10000 old calls, for 1000000 ns on average, and 10000 of 10000 new "
            "calls, for 3000000 ns on average, waited off the CPU\n") in text
    assert json.loads(gate(*sides, "-fjson")[1])["comparisons"][1].items() >= {
        "event": "off_cpu", "per": "call", "old": MS, "new": 3 * MS, "verdict": "slower"}.items()


@pytest.mark.parametrize("share", [0.005, 0.01])
@pytest.mark.parametrize("event", ["cycles", "time"])
def test_a_rare_sleep_is_mentioned(gate, share, event):
    new = poll(2, (share, 500 * US), event=event, jitter=0.3)
    status, text = gate([poll(1, event=event)], [new])
    assert status != PASS and re.search(r"wait-ns/call .* inconclusive \(more calls wait", text)
    assert f" old calls and {new['off_cpu']['calls']} of 10000 new calls" in text
    assert "m/poll: 0 of 10000 old" in text and "several runs" in text


@pytest.mark.parametrize("ns, shown", [
    (403, "+403 ns"), (40300, "+40.3 us"), (999900, "+1 ms"), (2500 * MS, "+2.5 s")])
def test_a_wait_that_is_new_has_a_unit(gate, ns, shown):
    text = gate([poll(1)], [poll(2, (1, ns), jitter=0)])[1]
    assert f" {shown} [{shown}, {shown}] " in " ".join(text.split()), text


def test_the_stage_that_waits_is_named(gate):
    def rows(seed, *waits):
        return [poll(seed, *waits), poll(seed, *waits, name="m/poll.io"), poll(3, name="m/poll.tx")]

    assert re.findall("^slower: .*", gate([rows(1)], [rows(2, (1, MS))])[1], re.M) == [
        "slower: m/poll.io"]


def test_a_wait_that_is_small_beside_the_call_passes(gate):
    assert gate([poll(1, call=3 * MS)], [poll(2, (1, 10 * US), call=3 * MS)])[0] == PASS
    assert gate([poll(1, call=3 * MS)], [poll(2, (1, 100 * US), call=3 * MS)])[0] == REGRESSION


def test_larger_batches_may_wait_longer(gate):
    status, text = gate([poll(1, (1, MS))], [poll(2, (1, 2 * MS), batch=16)])
    assert status == INCONCLUSIVE and re.search(r"wait-ns/call .*\(the load differs\)", text), text


@pytest.mark.parametrize("old, new, status", [
    ([], [CHANCE], PASS), ([CHANCE], [(0.005, 4 * MS)], PASS),
    ([], [(0.003, 100 * MS)], REGRESSION), ([(1, MS)], [(1, 1.1 * MS)], REGRESSION),
])
def test_elapsed_time_is_judged_without_chance_preemptions(gate, old, new, status):
    found, text = gate([poll(1, *old, event="time")], [poll(2, *new, event="time")])
    assert found == status, text


@pytest.mark.parametrize("old, new, status", [
    ([[]] * 3, [[], [(0.005, 4 * MS)], []], PASS),
    ([[]] * 3, [[CHANCE]] * 3, PASS),
    ([[]] * 3, [[(0.005, 10 * MS)]] * 3, REGRESSION),
    ([[]] * 3, [[(0.005, 500 * US)]] * 3, REGRESSION),
    ([[(1, MS)]] * 3, [[(1, 3 * MS)]] * 3, REGRESSION),
    ([[(1, MS)]] * 3, [[(1, MS)], [(1, 5 * MS)], [(1, MS)]], INCONCLUSIVE),
    ([[(1, n * MS)] for n in (1, 3, 2)], [[(1, n * MS)] for n in (3, 1, 2.5)], PASS),
])
def test_several_runs_of_waits(gate, old, new, status):
    found, text = gate([poll(i, *waits) for i, waits in enumerate(old)],
                       [poll(10 + i, *waits) for i, waits in enumerate(new)])
    assert found == status, text


def test_a_file_without_off_cpu_fails_no_gate(gate):
    old = before_off_cpu(poll(1, series=False))
    status, text = gate([old], [poll(2)])
    assert status == PASS and "warning" not in text
    status, text = gate([old], [poll(2, (1, MS))])
    assert status == PASS and re.match("warning: m/poll: 10000 of 10000 new .* not judged", text)
    old = before_off_cpu(poll(1, series=False, event="time"), follow=True)
    assert gate([old], [poll(2, (1, MS), event="time")])[0] == PASS


@pytest.mark.parametrize("knows_waits", [False, True])
@pytest.mark.parametrize("share, keys, status", [
    (0.5, {}, INCONCLUSIVE), (0.05, {"scale": 1.5}, INCONCLUSIVE),
    (0.002, {"stall_every": 500}, INCONCLUSIVE), (0.002, {}, PASS),
    (0.002, {"scale": 1.1}, REGRESSION),
])
def test_calls_that_were_dropped_are_not_taken_for_new(gate, knows_waits, share, keys, status):
    old = poll(1, sleeps=share, follow=False, series=False)
    found, text = gate([old if knows_waits else before_off_cpu(old)],
                       [poll(2, (share, 100 * MS), **keys)])
    assert (found, "only one side recorded" in text) == (status, status == INCONCLUSIVE), text


@pytest.mark.parametrize("keys, advised", [
    ({"follow": False}, True), ({}, False), ({"follow": False, "clean": True}, False)])
def test_follow_is_advised_only_where_it_helps(gate, keys, advised):
    status, text = gate([poll(1, sleeps=0.3, **keys)], [poll(2, sleeps=0.3, **keys)])
    assert (status, "--follow" in text) == (INCONCLUSIVE, advised), text
