# SPDX-License-Identifier: GPL-2.0
"""kpmc report, in each format."""

import csv
import io
import json
import re
from html.parser import HTMLParser

import pytest

from cli_command import fails, kpmc, line_of
from cli_data import benchmark, many_regions, measure, recording, region, snapshot
from viewers import check_metrics

NASTY = '=a"<script>,\\\n\x1b[2J日本'


def report(data, *args):
    return kpmc("report", *args, "-", input=json.dumps(data))


@pytest.fixture
def data():
    lost = region("nic/lost", [50])
    lost["events"]["instructions"] = None
    return snapshot(
        region("nic/poll", [100, 200, 300], ops=4, dropped={"switched": 2, "novel": 1}),
        region("nic/poll.gro", [30, 60, 60]), region("nic/poll.ring", [10, 20, 20]),
        region("nic/idle", enabled=False), lost, region(NASTY, [1]),
        tasks={"enabled": True, "epoch": 1, "rows": [
            {"pid": 7, "name": NASTY, "switches": 3, "events": {"cycles": 10, "instructions": 5}},
            {"pid": None, "name": "(idle)", "switches": 9,
             "events": {"cycles": 70, "instructions": None}}]},
        vm={"pid": 5, "epoch": 1, "events": {"cycles": {"guest": 80, "host": 20},
                                             "instructions": {"guest": 40, "host": None}}},
        benchmarks=[benchmark("b/copy", {"time": [4, 5, 7]}, bytes_per_op=64),
                    benchmark("b/broken", state="failed", error="out of memory")])


def test_table(data):
    text = report(data)
    assert line_of(text, "nic/poll")[1:] == "3 12 50.00 100.0 2.00 200 300 300 3".split()
    assert line_of(text, "nic/idle")[1:] == "0 0 n/a n/a n/a n/a n/a n/a 0 off".split()
    assert line_of(text, "nic/lost")[3:6] == ["50.00", "n/a", "n/a"]
    assert line_of(text, "(idle)")[1:] == "- 9 70 n/a n/a".split()
    assert line_of(text, "guest")[1:] == "5 80 40 0.50".split()
    assert line_of(text, "b/copy")[1:] == "5.00 1.00 2M 128M".split()
    assert "b/broken failed: out of memory" in text
    assert "nic/poll dropped: 2 switched, 1 novel" in text
    assert re.search(r"nic/poll: cycles per call.*\n.*\n +100 +103 +1 +33.3% +#{40}\n", text)


def test_odd_names_neither_drive_the_terminal_nor_break_the_columns(data):
    tasks = report(data).partition("Tasks\n")[2].partition("\n\n")[0]
    assert "\x1b" not in tasks and r"\x0a\x1b[2J日本" in tasks
    assert len({len(line.replace("日本", "wide")) for line in tasks.splitlines()}) == 1


def test_a_glob_and_an_event_select(data):
    text = kpmc("report", "-e", "instructions", "-", "nic/poll", input=json.dumps(data))
    assert line_of(text, "nic/poll.gro")[6] == "120"
    assert "nic/lost" not in text and ": cycles per call" not in text
    assert "no region or benchmark matches" in fails("report", "-", "x", input=json.dumps(data))
    assert "'r1' was not measured" in fails("report", "-e", "r1", "-", input=json.dumps(data))


def test_time_is_never_called_cycles():
    text = report(snapshot(region("a/x", [1], events={"time": measure([9])}), event_names=["time"]))
    assert "ns/op" in text and "cycles" not in text and "ipc" not in text


def test_a_sum_below_the_floor_reads_zero():
    data = snapshot(region("a/x", [1]))
    data["regions"][0]["events"]["cycles"]["sum"] = -5
    assert line_of(report(data), "a/x")[3:6] == ["0.00", "2.00", "n/a"]


def test_ratios_need_equal_modifiers():
    sums = {"cycles:u": 1, "instructions:k": 4000, "cycles:k": 2000, "branches:k": 400,
            "branch-misses:k": 8, "LLC-loads": 50, "LLC-load-misses": 5}
    data = snapshot(region("a/x", [1], events={name: measure([n]) for name, n in sums.items()}),
                    event_names=list(sums))
    assert json.loads(report(data, "-fjson"))["regions"][0]["ratios"] == {
        "ipc:k": 2, "branch-miss%:k": 2, "branch-mpki:k": 2, "LLC-load-miss%": 10}


@pytest.mark.parametrize("names, event_list, expected", [
    ("cpu-cycles instructions", None, {"ipc": 2}),
    ("cycles:uk instructions:ku", None, {"ipc:ku": 2}),
    ("branch-instructions branch-misses", None, {"branch-miss%": 200}),
    ("LLC-loads LLC-misses instructions", None, {"LLC-miss%": 200, "LLC-mpki": 500}),
    ("cpu/cycles/k cpu/instructions/k", None, {"ipc": 2}),
    ("a/cycles/ b/instructions/", None, {}),
    ("a/branches/ a/branch-misses/", None, {"a/branch-miss%/": 200}),
    ("a/cycles/ a/instructions/ cycles instructions", None, {"ipc(a/instructions/)": 2, "ipc": 2}),
    ("c i r", "cpu/cycles,name=c/,cpu/instructions,name=i/,cpu/event=0x1c0,name=r/", {"ipc": 2}),
    ("branches m", "branches,cpu/branch-misses,name=m/", {"(m)-miss%": 200}),
    ("l2-references:k l2-misses:k instructions:k", None, {"l2-miss%:k": 200, "l2-mpki:k": 500}),
    ("my-cycles my-instructions", "not a list", {"my-ipc": 2}),
    ("cycles instructions", "cpu/r1,name=cycles/u,instructions", {"ipc": 2}),
    ("a b c d e f g h i j k l m n cycles instructions", None, {"ipc": 2}),
])
def test_ratios_of_aliases_and_renamed_events(names, event_list, expected):
    """Each event counts twice as much as the one before."""
    events = {name: measure([1 << i]) for i, name in enumerate(names.split())}
    data = snapshot(region("a/x", [1], events=events), event_names=list(events),
                    event_list=event_list)
    assert json.loads(report(data, "-fjson"))["regions"][0]["ratios"] == expected


def test_core_types_are_never_pooled(data):
    types = [region("big", [100] * 3), region("little", [400])]
    types[1]["events"]["instructions"] = measure([200])
    data["regions"] = [region("a/x", [100] * 3, core_type="big", core_types=types)]
    task = {**data["tasks"]["rows"][0], "name": "t"}
    data["tasks"]["rows"] = [{**task, "core_type": name} for name in ("big", "little")]
    text = report(data)
    assert re.search(r"a/x \[big\] +3 +3 +100.0 +200.0 +2.00", text)
    assert re.search(r"a/x \[little\] +1 +1 +400.0 +200.0 +0.50", text)
    assert re.search(r"t \[little\] +7 +3 +10 +5 +0.50", text)
    assert line_of(text, "guest")[-1] == "n/a"


def test_csv(data):
    rows = list(csv.DictReader(io.StringIO(report(data, "-fcsv")), strict=True))
    assert all(None not in row and None not in row.values() for row in rows)
    by_key = {(row["kind"], row["name"], row["event"]): row for row in rows}
    assert by_key["region", "nic/poll", "cycles"].items() >= {
        "sum": "600", "per_op": "50", "per_call": "200", "p99": "300", "floor": "20"}.items()
    assert by_key["region", "nic/lost", "instructions"]["sum"] == ""
    assert by_key["task", r''''=a"<script>,\\x0a\x1b[2J日本''', "cycles"]["pid"] == "7"
    assert by_key["benchmark", "b/copy", "time"].items() >= {
        "cpus": "1", "per_op": "5", "spread": "1"}.items()


def test_json_adds_figures_and_reads_back(data):
    result = json.loads(report(data, "-fjson"))
    rows = {row["name"]: row for row in result["regions"]}
    assert rows["nic/poll"]["events"]["cycles"]["per_op"] == 50
    assert rows["nic/lost"]["events"]["instructions"] is None
    assert rows["nic/lost"]["ratios"] == {"ipc": None} and NASTY in rows
    assert report(result) == report(data)


def test_prometheus(data):
    text = report(data, "-fprometheus")
    check_metrics(text)
    assert 'kpmc_region_events_sum{region="nic/poll",event="cycles"} 600\n' in text
    assert 'kpmc_region_dropped_total{region="nic/poll",reason="novel"} 1\n' in text
    assert 'region="nic/lost",event="instructions"' not in text
    series = [line.rpartition(" ")[0] for line in text.split("\n")[:-1] if line[0] != "#"]
    assert len(series) == len(set(series))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text

    def paths(self, kind):
        return [keys["d"] for tag, keys in self.tags if tag == "path" and keys["class"] == kind]


def test_html_is_one_file_with_distributions_and_stages(data):
    page = Page(report(data, "-fhtml"))
    assert '=a"<script>,' in page.text
    assert not [tag for tag, keys in page.tags if tag in ("script", "link") or "src" in keys]
    assert {keys["href"] for _, keys in page.tags if "href" in keys} == \
        {"#" + keys["id"] for _, keys in page.tags if "id" in keys}
    assert [path.count("z") for path in page.paths("bar")] == [3, 3, 2, 2, 2, 2, 1, 1, 1]
    assert "gro12.5025.0%ring4.178.3%(the rest)33.3366.7%" in page.text


def test_html_draws_the_course_with_gaps():
    data = recording({"a/x": {"cycles": [100, 100, 0, 200, 200]}})
    data["regions"][0]["series"]["ops"][2] = 0
    cost = Page(report(data, "-fhtml")).paths("line")[0]
    steps = re.findall(r"([ML])[\d.]+ ([\d.]+)", cost)
    assert [step[0] for step in steps] == list("MLML")
    assert float(steps[0][1]) == float(steps[1][1]) > float(steps[2][1])


def test_a_thousand_regions():
    assert len(report(many_regions(1000), "-fcsv").splitlines()) == 2001


def test_a_stages_share_is_of_its_region():
    data = snapshot(region("a/x", [1000]), region("a/x.one", [25]), region("a/x.two", [75]))
    text = kpmc("report", "-fhtml", "-ecycles", "-", input=json.dumps(data))
    assert re.findall(r'"t">([^<]*)</td><td>[^<]*</td><td>([\d.]+)%', text) == [
        ("one", "2.5"), ("two", "7.5"), ("(the rest)", "90.0")]
