# SPDX-License-Identifier: GPL-2.0
"""Reports for pprof and Prometheus, and how each format says what its figures leave out."""

import csv
import io
import json
import os
import re

import pytest

from cli_calls import call, row_of, stacks_of, traced
from cli_command import SOURCE, fails, kpmc, run, write
from cli_data import measure, recording, region, snapshot
from viewers import check_metrics, pprof, pprof_samples

RELEASED = sorted((SOURCE.parents[1] / "tests/released/files").glob("*.json"))


def report(data, *options):
    return kpmc("report", *options, "-", input=json.dumps(data))


@pytest.fixture
def export(tmp_path):
    def to_pprof(data, *args):
        kpmc("report", "-fpprof", "-o", tmp_path / "out", write(tmp_path / "in", data), *args)
        return tmp_path / "out"
    return to_pprof


def cycles_and_calls(samples):
    return {stack: (values["cycles"], values["calls"]) for stack, values in samples.items()}


def test_pprof_has_each_path_with_every_event_and_the_calls(export):
    data = traced(call("poll", 1000, call("rx", 500, *[call("alloc", 200)] * 2),
                       call("alloc", 1 << 40), call("tick", 7, place="interrupt")), times=10)
    path = export(data, "-einstructions")
    assert pprof_samples(path) == {
        stack: {"calls": 20 if stack == "poll;rx;alloc" else 10, "cycles": n, "instructions": 2 * n}
        for stack, n in stacks_of(report(data, "-ffolded")).items()}
    top = pprof(path, "-top", "-nodefraction=0")
    assert "Type: instructions" in top and re.search(r" 10000 .* 18000 .* rx\n", top)


def rx(name, cycles, **keys):
    parent = name.rpartition(".")[0] or ("a/rx" if ":" in name else None)
    return region(name, cycles, **{"parent": parent, "total": False, **keys})


def instances(epoch=1, removed=False):
    more = [] if removed else [100] * 3
    return snapshot(
        rx("a/rx", [100]), rx("a/rx:all", [100] + more, total=True, epoch=epoch),
        rx("a/rx.gro", [40] * (1 + len(more)), stage="gro", total=True, epoch=epoch),
        *([] if removed else [rx("a/rx:q", more, instance="q"),
                              rx("a/rx:q.gro", [40] * 3, instance="q", stage="gro")]))


def test_pprof_has_a_regions_cost_once(export):
    expected = {"a/rx": (60, 1), "a/rx;a/rx.gro": (40, 1), "a/rx;a/rx:q": (180, 3),
                "a/rx;a/rx:q;a/rx:q.gro": (120, 3)}
    assert cycles_and_calls(pprof_samples(export(instances()))) == expected
    assert cycles_and_calls(pprof_samples(export(instances(), "a/rx:*"))) == expected
    assert cycles_and_calls(pprof_samples(export(instances(), "a/rx:all"))) == {
        "a/rx": (240, 4), "a/rx;a/rx.gro": (160, 4)}


def test_pprof_keeps_kinds_apart_and_scales_sampled_regions(export):
    data = traced(call("f", 5))
    data["regions"] += [region("a/\x1b", [10, 20], sample=100),
                        region("a/io", [1], latency=True, events={"time": measure([900])})]
    path = export(data)
    assert pprof_samples(path) == {
        "f": {"calls": 1, "cycles": 5, "instructions": 10, "time": 0},
        r"a/\x1b": {"calls": 200, "cycles": 3000, "instructions": 6000, "time": 0},
        "a/io": {"calls": 1, "cycles": 0, "instructions": 0, "time": 900}}
    assert list(pprof_samples(path, "-tagfocus=kind=function")) == ["f"]


def test_pprof_is_not_written_to_a_terminal():
    master, terminal = os.openpty()
    assert "binary" in fails("report", "-fpprof", "-o", os.ttyname(terminal), RELEASED[0])
    os.close(terminal)
    os.close(master)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_file_is_whole_in_pprof_and_in_histograms(export, path):
    old = json.loads(path.read_text())
    samples, metrics = pprof_samples(export(old)), kpmc("report", "-fprometheus", path)
    check_metrics(metrics)
    for row in old["regions"]:
        for event, figures in row["events"].items():
            assert figures["sum"] == sum(values[event] for stack, values in samples.items()
                                         if row["name"] in stack.split(";"))
            assert histogram(metrics, row["name"], event)["+Inf"] == row["calls"]
    for task in (old.get("tasks") or {"rows": []})["rows"]:
        name = f"{task['name']}/{task['pid']}" if task["pid"] else task["name"]
        values = {"calls": task["switches"], **task["events"]}
        # pprof drops a sample that is all zeroes.
        assert samples.get(f"[tasks];{name}") == (values if any(values.values()) else None)
    for bench in old["benchmarks"]:
        values = samples[f"[benchmarks];{bench['name']}"]
        for event, figures in bench["results"][0]["events"].items():
            assert values[event] == pytest.approx(figures["median"] * values["calls"], abs=1)


def histogram(text, name, event="cycles"):
    return {bound: int(count) for bound, count in re.findall(
        rf'^kpmc_region_events_per_call_bucket{{region="{name}",event="{event}",le="(.*)"}} (\d+)$',
        text, re.M)}


def test_histograms_have_the_same_bounds_whatever_the_data():
    rows = {"a/x": [0, 1, 2, 1023, 1024, 1024, 5000, 2**35 - 1, 2**35, 2**60],
            "a/y": [7], "a/z": []}
    text = report(snapshot(*(region(*row) for row in rows.items())), "-fprometheus")
    check_metrics(text)
    assert "# TYPE kpmc_region_events_per_call histogram\n" in text
    for name, calls in rows.items():
        assert histogram(text, name) == {
            **{str(2**n - 1): sum(cost < 2**n for cost in calls) for n in range(36)},
            "+Inf": len(calls)}
        for suffix, value in ("sum", sum(calls)), ("count", len(calls)):
            assert f'_per_call_{suffix}{{region="{name}",event="cycles"}} {value}\n' in text


def test_no_series_falls_when_an_instance_is_removed():
    def series(data):
        text = report(data, "-fprometheus")
        check_metrics(text)
        return {name: int(value) for name, value in re.findall(r"^(kpmc.*}) (\d+)$", text, re.M)}

    before, after = series(instances()), series(instances(epoch=2, removed=True))
    assert not [name for name, value in after.items() if value < before.get(name, 0)]
    assert after['kpmc_all_calls_total{region="a/rx:all",epoch="2"}'] == 1


def test_each_format_says_what_its_figures_leave_out(export):
    data = traced(call("f", 5, call("g", 5), call("whole", 1)))
    row_of(data, "f").update(filter={"pid": 7, "cpus": "0-3,8", "inside": None}, clean=True)
    row_of(data, "g").update(below="probe/f", sample=10)
    table = csv.DictReader(io.StringIO(report(data, "-fcsv")))
    assert {row["name"]: [row[key] for key in ("filter", "below", "clean", "sample")]
            for row in table} == {"probe/f": ["pid 7 cpus 0-3,8", "", "1", "1"],
                                  "probe/g": ["", "probe/f", "0", "10"],
                                  "probe/whole": ["", "", "0", "1"]}
    metrics = report(data, "-fprometheus")
    check_metrics(metrics)
    assert re.findall("^kpmc_region_filter_info(.*) 1", metrics, re.M) == [
        '{region="probe/g",below="probe/f"}',
        '{region="probe/f",filter="pid 7 cpus 0-3,8",clean="on"}']
    notes = ["probe/f: only calls that pass the filter 'pid 7 cpus 0-3,8' were recorded",
             "probe/g: only calls below probe/f were recorded",
             "probe/f: 'clean' is on, so calls that were interrupted are left out",
             "probe/g: one call in 10 was sampled, and the figures are scaled up"]
    assert pprof(export(data), "-comments").splitlines() == notes
    assert run("report", "-ffolded", "-", input=json.dumps(data)).stderr.splitlines() == [
        f"kpmc: {note}" for note in notes]
    assert notes[2] in report(data) and notes[2] in report(data, "-fhtml")


def test_each_format_tells_of_gaps(export):
    data = recording({name: {"cycles": [5, 5]} for name in ("a/x", "a/x.one", "a/y")})
    data["regions"][1].update(parent="a/x", stage="one")
    data["recording"]["gaps"] = [{"name": "a/x", "cause": "disabled", "from_ns": 0, "to_ns": None}]
    note = "a/x: disabled; calls may be missing from 0.00 s to the end"
    results = {form: run("report", f"-f{form}", "-", input=json.dumps(data))
               for form in ("csv", "prometheus", "json")}
    assert all(note in result.stderr for result in results.values())
    assert [row["gaps"] for row in csv.DictReader(io.StringIO(results["csv"].stdout))] == [
        "1", "1", "0"]
    assert re.findall("^kpmc_region_gaps(.*)", results["prometheus"].stdout, re.M) == [
        '{region="a/x"} 1', '{region="a/x.one"} 1']
    assert note in pprof(export(data), "-comments")
