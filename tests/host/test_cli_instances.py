# SPDX-License-Identifier: GPL-2.0
"""Instances and their totals, bytes and latency regions, in each of the command's parts."""

import csv
import html
import io
import json
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest

from cli_command import fails, kpmc, line_of, start, write
from cli_data import measure, noisy, recording, region, snapshot
from cli_mock import mock_fixture

kernel = mock_fixture()

RX = "my_nic/rx"
ODD = "=<b>\"e'th0.1:all,&"
# The number of the read that a recording starts from.
FIRST = 2


def keys(instance=None, stage=None, total=False):
    """The name of one of RX's rows, and the keys that place it."""
    whole = f"{RX}:{instance}" if instance else RX
    name = f"{whole}.{stage}" if stage else f"{RX}:all" if total else whole
    return {"name": name, "parent": whole if stage else None if name == RX else RX,
            "instance": instance, "stage": stage, "total": total}


def rx(own, instances, epochs=None, epoch=1, **more):
    """RX's rows in the kernel's order. A call has 100 cycles, 40 in "gro", and 50 bytes."""
    def row(calls, place, epoch):
        return region(cycles=[40 if place["stage"] else 100] * calls, epoch=epoch,
                      bytes=0 if place["stage"] else 50 * calls, **place, **more)

    if instances is None:
        return [row(own, keys(), 1), row(own, keys(stage="gro"), 1)]
    every = own + sum(instances.values())
    return [row(own, keys(), 1), row(every, keys(total=True), epoch),
            *(row(calls, keys(name, stage), (epochs or {}).get(name, 1))
              for name, calls in instances.items() for stage in (None, "gro")),
            row(every, keys(stage="gro", total=True), epoch)]


def latency(calls):
    return region("my_nic/io", [0] * calls, parent=None, total=False, latency=True,
                  dropped={"misused": calls}, events={"time": measure([7000] * calls)})


def names(text):
    return [line.split()[0].removeprefix(RX) for line in text.splitlines() if line.startswith(RX)]


def record(kernel, *args):
    process = start("record", "-I1", *args, stderr=subprocess.PIPE)
    kernel.wait_for_reads(FIRST + 7)
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    return {row["name"].removeprefix(RX): row
            for row in json.loads(Path("kpmc.json").read_text())["regions"]}


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "s.json", snapshot(latency(4), *rx(1, {"idle": 0, ODD: 3, "q": 6})))


SHOWN = [":all", ".gro", "", f":{ODD}", f":{ODD}.gro", ":q", ":q.gro"]


def test_the_table_leads_with_the_total_and_hides_what_is_unused(file):
    text = kpmc("report", "--no-histograms", file)
    assert names(text) == SHOWN
    total = dict(zip(line_of(text, "region"), line_of(text, f"{RX}:all")))
    assert total.items() >= {"calls": "10", "bytes": "500", "cycles/op": "100.0",
                             "cycles/byte": "2.00", "instructions/byte": "4.00"}.items()


@pytest.mark.parametrize("glob, expected", [
    ("my-nic/rx", SHOWN), ("my-n[a-z]c/rx:q", [":q", ":q.gro"]), ("*:all", [":all", ".gro"])])
def test_a_glob_selects_the_rows_below_a_name(file, glob, expected):
    assert names(kpmc("report", "--no-histograms", file, glob)) == expected


def test_a_dash_is_an_underscore_only_in_the_module(tmp_path):
    path = write(tmp_path / "s.json", snapshot(region("a_b/c_d", [1])))
    assert "no region" in fails("report", path, "a-b/c-d")


def test_a_latency_is_time_in_a_table_of_its_own(file):
    counted, latencies = kpmc("report", file, "*/io").split("Latency regions")
    assert "my_nic/io" not in counted and not re.search("cycles|instructions|ipc", latencies)
    assert line_of(latencies, "my_nic/io")[1:4] == ["4", "4", "7000.0"]
    assert "my_nic/io: ns per call" in latencies and "dropped: 4 misused" in latencies
    assert re.findall(r"^(\S+): \w+ per call", kpmc("report", "-etime", file), re.M) == \
        ["my_nic/io"]


def test_csv_and_json_keep_every_row(file, tmp_path):
    rows = {(row["name"], row["event"]): row
            for row in csv.DictReader(io.StringIO(kpmc("report", "-fcsv", file)), strict=True)}
    assert len(rows) == 1 + 2 * 9 and rows["my_nic/io", "time"]["latency"] == "1"
    assert rows[f"{RX}:{ODD}", "cycles"].items() >= {
        "instance": "'" + ODD, "stage": "", "total": "0", "bytes": "150", "per_byte": "2"}.items()

    text = kpmc("report", "-fjson", file)
    saved = {row["name"]: row for row in json.loads(text)["regions"]}
    for row in rx(1, {"idle": 0, ODD: 3, "q": 6}):
        for key in "parent", "instance", "stage", "total", "calls", "bytes":
            assert saved[row["name"]][key] == row[key]
    assert list(saved["my_nic/io"]["events"]) == ["time"] and saved["my_nic/io"]["ratios"] == {}
    assert json.loads(kpmc("report", "-fjson", "-", input=text)) == json.loads(text)


def test_a_sum_of_metrics_counts_nothing_twice(file):
    text = kpmc("report", "-fprometheus", file, RX)

    def total(metric):
        return sum(map(int, re.findall(rf"^kpmc_{metric}{{.*}} (\d+)$", text, re.M)))

    # Ten spans, and their ten laps.
    assert (total("region_calls_total"), total("region_bytes_total")) == (20, 500)
    assert (total("all_calls_total"), total("instance_stage_calls_total")) == (10, 9)


def test_html_gives_the_stages_to_the_total_and_to_each_instance(file):
    page = kpmc("report", "-fhtml", "-ecycles", file)
    assert "<b>" not in page and "idle" not in page
    stages = {html.unescape(name).removeprefix(RX): re.findall(r">gro</td><td>(.*?)<", body)
              for name, body in re.findall(r"<summary>(.*?)</summary>(.*?)</details>", page, re.S)}
    assert list(stages) == SHOWN
    assert {name: cost for name, cost in stages.items() if cost} == \
        {":all": ["40.00"], f":{ODD}": ["40.00"], ":q": ["40.00"]}
    assert "ns per call, dist" in kpmc("report", "-fhtml", file).split("Latency regions in")[1]


@pytest.mark.parametrize("change, message", [
    ({"total": 1}, '"total" is neither'), ({"stage": "s"}, 'has no "parent"'),
    ({"bytes": -1}, '"bytes" is negative'),
    ({"parent": "a", "instance": "long", "stage": "s"}, '"parent" is not the row')])
def test_bad_keys_are_refused(tmp_path, change, message):
    path = write(tmp_path / "s.json", snapshot(region("a/x", **change)))
    assert message in fails("report", path)


def changing(n):
    """After two intervals "a" is reset, and after four "b" is removed. Each part adds a call."""
    n = max(n - FIRST, 0)
    instances = {"a": 50 + n if n < 3 else n - 2, **({"b": 70 + n} if n < 5 else {}), "c": 90 + n}
    return snapshot(*rx(30 + n, instances, {"a": 1 + (n >= 3)}, 1 + (n >= 3) + (n >= 5)))


def test_a_recording_of_totals_keeps_no_row_for_instances_that_come_and_go(kernel):
    kernel.state = lambda n: snapshot(*rx(30 + n, {f"q{n}": 5}))
    assert list(record(kernel, f"{RX}:all")) == [":all", ".gro"]


def test_top_takes_a_total_from_parts_that_it_does_not_show(kernel):
    kernel.state = lambda n: changing(n + FIRST)
    text = kpmc("top", "-n5", "-d.01", "*:all")
    assert re.findall(rf"^{RX}:all +(\S+)", text, re.M) == ["40"] * 4 + ["30"]


def test_a_total_that_appears_meanwhile_covers_the_whole_recording(kernel):
    kernel.state = lambda n: snapshot(*rx(30 + n, {"a": n - FIRST - 2} if n > FIRST + 2 else None))
    rows = record(kernel)
    assert list(rows) == [":all", ".gro", "", ":a", ":a.gro"] and rows[".gro"]["total"]
    for name in ":all", ".gro":
        assert (rows[name]["series"]["calls"][:4], rows[name]["restarts"]) == ([1, 1, 2, 2], 0)
    assert rows[":all"]["calls"] == rows[""]["calls"] + rows[":a"]["calls"]


def test_top_keeps_an_idle_instance_that_was_used_and_shows_latencies(kernel):
    kernel.state = lambda n: snapshot(latency(n), *rx(n, {"idle": 0, "q": 5}))
    counted, latencies = kpmc("top", "-n1", "-d.01", "-s", "ns/op").split("Latency regions")
    assert names(counted) == [":all", ".gro", "", ":q", ":q.gro"] and "cycles/byte" in counted
    assert line_of(latencies, "my_nic/io")[1:4] == ["10", "10", "7000.0"]


def test_the_event_list_is_nothing_to_a_latency(kernel):
    kernel.state = lambda n: snapshot({**latency(9 + n), "dropped": {}}, region("a/x"),
                                      **({"event_names": ["branches"]} if n > FIRST + 2 else {}))
    row = record(kernel, "*/io")["my_nic/io"]
    assert row["series"]["events"]["time"][:6] == [7000] * 6
    text = kpmc("diff", "kpmc.json", "kpmc.json")
    assert text.startswith("Latency regions\n") and "cycles" not in text
    assert line_of(text, "my_nic/io")[1:3] == ["ns/op", "7000.0"] and "1 equivalent" in text
    kpmc("record", "-d.01", "-ecycles", "--follow", "*/io")
    assert kernel.commands[-1] == "events cycles"


def test_follow_spares_others_data(kernel):
    kernel.state = lambda n: snapshot(*rx(0, {"idle": 0, "q": 5}), region("a/clean", clean=True),
                                      region("a/followed", [1], follow=True),
                                      features=[])
    for option in "--follow", "-s2":
        assert f"discard the data of {RX}; use --force" in fails("record", option, "*:idle")
    assert kernel.lines == []
    kpmc("record", "-d.01", "--follow", "a/followed")
    kpmc("record", "-d.01", "--follow", "--force", RX)
    assert kernel.commands == ["follow a/followed on", "enable a/followed", f"follow {RX} on",
                               f"enable {RX}"]


def recorded(path, costs, placed=True):
    """From the cost in each interval of each row, which is given as the arguments of keys()."""
    data = recording({keys(*place)["name"]: {"cycles": cost} for place, cost in costs.items()})
    for row, place in zip(data["regions"], costs if placed else ()):
        row.update(keys(*place))
    return write(path, data)


def test_a_file_without_totals_compares_with_one_that_has_them(tmp_path):
    parts = {(): [100] * 9, ("0",): [200] * 9, ("1",): [300] * 9, (None, "gro"): [50] * 9}
    old = recorded(tmp_path / "old.json", parts, placed=False)
    new = recorded(tmp_path / "new.json",
                   {**parts, ("1",): [600] * 9, (None, None, True): [300] * 9})
    text = kpmc("diff", old, new)
    assert names(text) == [":all", ".gro", "", ":0", ":1"]
    assert line_of(text, f"{RX}:all")[2:5] == ["200.0", "300.0", "+50.0%"]
    assert re.findall("^slower: (.*)", text, re.M) == [f"{RX}:1"]

    plain = recorded(tmp_path / "plain.json", {(): [300] * 9})
    text = kpmc("diff", "-t1", plain, new)
    assert line_of(text, f"{RX}:all")[-1] == "equivalent" and text.endswith("gate: pass\n")


def test_a_total_does_not_make_the_test_of_its_parts_stricter(tmp_path):
    """Alone, a change is significant up to p = 2.5%; beside another test, up to half that."""
    base = noisy(random.Random(1), 100, 10)

    def compare(factor):
        paths = [recorded(tmp_path / name, {(None, None, True): cost, ("q",): cost})
                 for name, cost in (("a", base), ("b", [factor * c for c in base]))]
        return json.loads(kpmc("diff", "--margin=0", "-fjson", *paths))["comparisons"]

    low, high = 1.0, 1.2
    for _ in range(10):
        found = compare(middle := (low + high) / 2)
        low, high = (middle, high) if found[1]["p"] > 0.019 else (low, middle)
    assert 0.0125 < found[1]["p"] < 0.025
    assert [(c["total"], c["verdict"]) for c in found] == [(True, "slower"), (False, "slower")]


def test_diff_shows_the_cost_per_byte(file):
    text = kpmc("diff", file, file)
    assert line_of(text, "name")[2:6] == ["old", "new", "old/byte", "new/byte"]
    assert line_of(text, f"{RX}:all")[2:6] == ["100.0", "100.0", "2.00", "2.00"]
