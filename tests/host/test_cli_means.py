# SPDX-License-Identifier: GPL-2.0
"""A benchmark's mean in tables and in verdicts."""

import csv
import io
import itertools
import json
import re
import statistics

import pytest

from cli_command import kpmc, run, write
from cli_data import benchmark, snapshot


def variant(name, costs, mean=None, mean_ops=10**6, **keys):
    """With a @mean_ops of None, as the first release saved it."""
    row = benchmark(f"m/b.{name}", {"time": costs}, **keys)
    if mean_ops is not None:
        row["results"][0]["events"]["time"].update(mean=mean, mean_ops=mean_ops)
    return row


def report(*rows, options=()):
    return kpmc("report", *options, "-", input=json.dumps(snapshot(benchmarks=list(rows))))


STEADY = ([20] * 20, 20)
SPIKY = [7] * 19 + [700]


@pytest.mark.parametrize("base, this, verdict", [
    (STEADY, ([7] * 20, 7), "faster$"),
    (STEADY, ([7] * 20, 38), r"slower \(by the means"),
    (STEADY, ([7] * 20, 12), r"faster \(by the means"),
    (STEADY, ([7] * 20, 19), r"inconclusive \(rare work"),
    (STEADY, ([20] * 20, 38), r"slower \(by the means"),
    (STEADY, ([19.3] * 20, 20.1), r"inconclusive \(the means do not"),
    (STEADY, ([7] * 20, None), r"inconclusive \(no mean"),
    (STEADY, ([7] * 20, None, 0), r"faster \(by the rounds alone"),
    (STEADY, (SPIKY, None, 0), r"inconclusive \(rare work makes up"),
    (([7] * 20, 38), STEADY, r"faster \(by the means"),
    (([7] * 20, 38), ([7] * 20, 38.1), "equivalent$"),
    (([20] * 20, None, None), ([7] * 20, None, None), "faster$"),
    (([20] * 20, None, None), (SPIKY, None, None), r"inconclusive \(rare work makes up"),
])
def test_rare_work_counts_in_a_verdict(base, this, verdict):
    out = report(variant("base", *base), variant("this", *this), options=["--compare"])
    assert re.search(rf"20\+20 +{verdict}", out, re.MULTILINE), out


@pytest.mark.parametrize("old, new, status", [
    (([7] * 20, None, None), (SPIKY, None, None), 2),
    (([7] * 20, None, 0), ([7, 7, 7, 7, 200] * 4, None, 0), 1),
    (([7] * 20, None, None), ([7] * 20, 38), 2),
    (([7] * 20, 7), ([7] * 20, None), 2),
    (([7] * 20, 7), ([7] * 20, 38), 1),
    (([7] * 20, None, None), ([7] * 20, 7), 0),
    (([7] * 20, 7), (SPIKY, 7), 0),
])
def test_rare_work_passes_no_gate_whichever_side_lacks_a_mean(tmp_path, old, new, status):
    result = run("diff", "-t3", *(write(tmp_path / name, snapshot(benchmarks=[variant("v", *side)]))
                                  for name, side in (("old", old), ("new", new))))
    assert (result.returncode, "\nnext: " in result.stdout) == (status, bool(status)), result.stdout


def test_no_verdict_is_the_reverse_of_the_means(tmp_path):
    """Every pair of medians and means, a mean that only the rounds show included."""
    sides = [([median] * 20, median * factor) for median in (82.5, 97, 100)
             for factor in (0.96, 1, 1.04, 1.5)]
    sides += [([median] * 19 + [median + spike], None, 0) for median in (82.5, 100)
              for spike in (0, 380, 830)]
    pairs = list(itertools.product(sides, repeat=2))
    files = (write(tmp_path / str(side), snapshot(benchmarks=[
        variant(str(i), *pair[side]) for i, pair in enumerate(pairs)])) for side in (0, 1))
    rows = json.loads(kpmc("diff", "-fjson", *files))["comparisons"]
    assert {"slower", "faster"} < {row["verdict"] for row in rows} and len(rows) == len(pairs)
    for row, pair in zip(rows, pairs):
        old, new = (side[1] or statistics.mean(side[0]) for side in pair)
        assert row["verdict"] != ("faster" if new > old else "slower" if new < old else ""), pair


def test_rare_work_outweighs_a_faster_median():
    out = report(variant("base", [100] * 20, 100), variant("this", [82.5] * 20, 124),
                 options=["--compare"])
    assert re.search(r"100\.0 +124\.0 +\+24\.0% .* slower \(by the means", out), out


@pytest.mark.parametrize("means, status", [((40.1, 40.2, 39.8), 0), ((43, 43.1, 43.2), 1),
                                           ((40.1, 70, 41), 2)])
def test_the_means_of_several_runs_are_tested(tmp_path, means, status):
    def runs(*values):
        return [write(tmp_path / str(mean), snapshot(benchmarks=[variant("v", [7] * 9, mean)]))
                for mean in values]

    result = run("diff", "-t3", "--old", *runs(40, 39.9, 40.3), "--new", *runs(*means))
    assert result.returncode == status, result.stdout


def test_the_table_has_the_mean_and_the_figures_for_an_item():
    out = report(variant("rare", [8] * 9, 40, items_per_op=4), variant("short", [8] * 9, None, 0))
    assert re.search(r"b\.rare +8\.0+ +0[.0]* +40\.0.*\n +per item +2\.0+ +0[.0]* +10\.0", out), out
    assert re.search(r"b\.rare .* 40\.0+ +1[.0]*M ", out), out
    assert re.search(r"b\.short +8\.0+ +0[.0]* +n/a", out)
    assert "b.rare: the mean and the median disagree (time)" in out and "b.short:" not in out


def test_results_of_the_first_release_have_no_such_column():
    assert "mean" not in report(variant("old", [8] * 9, None, None))


def test_csv_and_metrics_have_the_mean():
    rows = variant("rare", [8] * 9, 40), variant("short", [8] * 9, None, 0)
    table = csv.DictReader(io.StringIO(report(*rows, options=["-fcsv"])))
    assert [(row["per_op"], row["mean"]) for row in table] == [("8", "40"), ("8", "")]
    assert re.findall("^kpmc_benchmark_mean.*", report(*rows, options=["-fprometheus"]), re.M) == [
        'kpmc_benchmark_mean_events_per_op{benchmark="m/b.rare",event="time",cpus="1"} 40']
