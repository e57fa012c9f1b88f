# SPDX-License-Identifier: GPL-2.0
"""Files that the first release wrote open whole, and compare with new ones."""

import csv
import io
import json
import re
from pathlib import Path

import pytest

from cli_command import SOURCE, kpmc, write
from cli_data import benchmark, region, snapshot
from cli_mock import mock_fixture

kernel = mock_fixture()
FILES = SOURCE.parents[1] / "tests/released/files"
PERCENTILES = ("p50", "p99", "max")


@pytest.fixture(params=["snapshot", "recording", "benchmarks"])
def path(request):
    return FILES / f"{request.param}.json"


@pytest.fixture
def old(path):
    return json.loads(path.read_text())


def tasks(data):
    return (data.get("tasks") or {"rows": []})["rows"]


def results(data):
    return [(bench["name"], bench["results"][0]) for bench in data["benchmarks"]]


def test_the_files_have_what_the_other_tests_look_for(path, old):
    counts = len(old["regions"]), len(tasks(old)) > 5, len(results(old))
    assert counts == ((0, False, 2) if path.stem == "benchmarks" else (5, True, 0))


def leaves(node, place=()):
    if not isinstance(node, (dict, list)):
        return {place: node}
    children = node.items() if isinstance(node, dict) else enumerate(node)
    return {where: value for key, child in children
            for where, value in leaves(child, (*place, key)).items()}


def test_json_has_every_value(path, old):
    new = leaves(json.loads(kpmc("report", "-fjson", path)))
    # Settings that are off may be left out.
    assert not [place for place, value in leaves(old).items()
                if new.get(place) != value and (place in new or value not in (None, False))]


def test_csv_has_every_figure(path, old):
    rows = {(row["name"], row["pid"], row["event"]): row
            for row in csv.DictReader(io.StringIO(kpmc("report", "-fcsv", path)))}

    def check(name, pid, event, **figures):
        row = rows.pop((name, str(pid or ""), event))
        assert {key: float(row[key]) for key in figures} == figures

    for row in old["regions"]:
        for event, figures in row["events"].items():
            check(row["name"], None, event, calls=row["calls"], ops=row["ops"], dropped=0,
                  **{key: figures[key] for key in ("sum", "floor", "min", *PERCENTILES)})
    for task in tasks(old):
        for event, total in task["events"].items():
            check(task["name"], task["pid"], event, calls=task["switches"], sum=total)
    for name, result in results(old):
        for event, figures in result["events"].items():
            check(name, None, event, per_op=figures["median"], spread=figures["spread"])
    assert not rows


def test_metrics_have_every_figure(path, old):
    text = kpmc("report", "-fprometheus", path)

    def check(metric, value, **labels):
        words = ",".join(f'{key}="{word}"' for key, word in labels.items() if word)
        assert f"kpmc_{metric}{{{words}}} {value:.10g}\n" in text

    for row in old["regions"]:
        check("region_calls_total", row["calls"], region=row["name"])
        check("region_ops_total", row["ops"], region=row["name"])
        for event, figures in row["events"].items():
            check("region_events_sum", figures["sum"], region=row["name"], event=event)
            for key, part in zip(PERCENTILES, (0.5, 0.99, 1)):
                check("region_events", figures[key], region=row["name"], event=event, quantile=part)
    for task in tasks(old):
        check("task_switches_total", task["switches"], task=task["name"], pid=task["pid"])
        for event, total in task["events"].items():
            check("task_events_total", total, task=task["name"], pid=task["pid"], event=event)
    for name, result in results(old):
        for event, figures in result["events"].items():
            check("benchmark_events_per_op", figures["median"], benchmark=name, event=event, cpus=1)


@pytest.mark.parametrize("form", ["table", "html"])
def test_tables_have_every_figure(path, old, form):
    text = kpmc("report", f"-f{form}", path)
    lines = [line.split() for line in re.sub("<.*?>", " ", text).splitlines()]

    def cells(*start):
        return [float(cell) for cell in next(
            line for line in lines if tuple(line[:len(start)]) == start)[len(start):]
            if re.fullmatch(r"[\d.]+", cell)]

    for row in old["regions"]:
        shown, events = cells(row["name"]), row["events"]
        assert shown[:2] == [row["calls"], row["ops"]]
        assert shown[2:4] == pytest.approx([e["sum"] / row["ops"] for e in events.values()], 0.001)
        assert shown[5:8] == [events["cycles"][key] for key in PERCENTILES]
    for task in tasks(old):
        assert cells(task["name"], str(task["pid"] or "-"))[:3] == [
            task["switches"], *task["events"].values()]
    for name, result in results(old):
        assert cells(name)[:6] == pytest.approx(
            [e[key] for e in result["events"].values() for key in ("median", "spread")], 0.001)


def costs(data):
    return {**{(row["name"], event): figures["sum"] / row["ops"]
               for row in data["regions"] for event, figures in row["events"].items()},
            **{(name, event): figures["median"]
               for name, result in results(data) for event, figures in result["events"].items()}}


def new_file(kernel, kind, old):
    """Today's command writes it. An operation of a region costs 9,000 cycles."""
    def state(n):
        rows = [region(row["name"], [32 * 9000] * 10 * (n + 1), ops=32, parent=row["parent"],
                       stage=row["name"].partition(".")[2] or None, total=False, bytes=0)
                for row in old["regions"]]
        benches = [benchmark(name, kernel.commands and dict.fromkeys(result["events"], [9000] * 7))
                   for name, result in results(old)]
        return snapshot(*rows, benchmarks=benches, machine=old["machine"])

    kernel.state = state
    if kind == "recording":
        kpmc("record", "-d.2", "-I10", "-onew")
    elif kind == "benchmarks":
        kpmc("bench", "*", "-onew")
    else:
        write(Path("new"), state(0))
    return "new"


def test_diff_compares_with_a_new_file_both_ways(kernel, path, old):
    new = new_file(kernel, path.stem, old)
    for files, side, verdict in ((path, new), "old", "slower"), ((new, path), "new", "faster"):
        rows = json.loads(kpmc("diff", "-fjson", *files))["comparisons"]
        assert {(row["name"], row["event"]): row[side] for row in rows} == pytest.approx(
            costs(old), 0.02)
        assert {row["verdict"] for row in rows} == {
            "inconclusive" if path.stem == "snapshot" else verdict}
