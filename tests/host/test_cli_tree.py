# SPDX-License-Identifier: GPL-2.0
"""The call tree of attached functions, in record, report and diff."""

import csv
import io
import json
import random
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from cli_calls import call, row_of, stacks_of, traced
from cli_command import fails, kpmc, line_of, run, start, write
from cli_data import region, snapshot
from cli_mock import mock_fixture

kernel = mock_fixture()


def report(data, *options, glob=()):
    return kpmc("report", *options, "-", *glob, input=json.dumps(data))


def folded(data, *options, **keys):
    return stacks_of(report(data, "-ffolded", *options, **keys))


def table(text, title):
    return text.partition(title)[2].partition("\n\n")[0]


def tree(data, *options):
    return table(report(data, "--no-histograms", *options), "Call tree")


def lines(text):
    return [re.sub(r"(?<=\S) +", " ", line) for line in text.splitlines()[1:]]


def poll(top=1000, mid=500, leaf=200, leaves=2):
    return call("poll", top, call("rx", mid, *[call("alloc", leaf)] * leaves), call("tx", 100))


def test_the_tree_in_each_format():
    rows = traced(poll(), times=10)
    assert lines(tree(rows)) == [
        "function calls share total +- self +- instructions ipc",
        "probe/poll 10 100.0% 20000 800 10000 400 40000 2.00",
        "  probe/rx 10 45.0% 9000 400 5000 400 18000 2.00",
        "    probe/alloc 20 20.0% 4000 0 4000 0 8000 2.00",
        "  probe/tx 10 5.0% 1000 0 1000 0 2000 2.00"]
    assert lines(table(report(rows), "Functions by"))[:3] == [
        "function calls share self +- instructions ipc",
        "probe/poll 10 50.0% 10000 400 20000 2.00",
        "probe/rx 10 25.0% 5000 400 10000 2.00"]
    assert folded(rows) == {"poll": 10000, "poll;rx": 5000, "poll;rx;alloc": 4000, "poll;tx": 1000}
    assert folded(rows, "-einstructions")["poll;rx"] == 10000
    assert report(json.loads(report(rows, "-fjson"))) == report(rows)
    first = next(row for row in csv.DictReader(io.StringIO(report(rows, "-fcsv")))
                 if row["name"] == "probe/rx")
    assert (first["sum"], first["self"]) == ("9000", "5000")

    svg = ElementTree.fromstring(re.search('<svg class="flame".*?</svg>', report(rows, "-fhtml"),
                                           re.DOTALL)[0])
    assert {g.findtext("text"): [float(g.find("rect").get(key)) for key in ("x", "y", "width")]
            for g in svg} == {"poll": [0, 36, 1180], "rx": [0, 18, 531], "alloc": [0, 0, 236],
                              "tx": [531, 18, 59]}
    assert svg[1].findtext("title") == (
        "rx: 45.0%, calls 10, total 9000, self 5000, instructions 18000, ipc 2.00")


def shared(**keys):
    return traced(call("read", 10, call("vfs", 200, call("pipe", 100))),
                  call("pread", 20, call("vfs", 0, call("zero", 50))), **keys)


def test_only_the_paths_that_ran_are_shown():
    assert folded(shared()) == {"read": 10, "read;vfs": 200, "read;vfs;pipe": 100,
                                "pread": 20, "pread;vfs": 0, "pread;vfs;zero": 50}


def test_a_file_without_paths_shows_only_those_that_its_callers_prove():
    assert folded(shared(paths=False)) == {
        "read": 10, "pread": 20, "[unknown callers];vfs": 200, "[unknown callers];vfs;pipe": 100,
        "[unknown callers];vfs;zero": 50}
    assert "has callers but no paths" in report(shared(paths=False))
    assert folded(traced(poll(), paths=False)) == folded(traced(poll()))
    leaf = call("a", 1, call("leaf", 30)), call("b", 2, call("leaf", 40))
    assert folded(traced(*leaf, paths=False)) == folded(traced(*leaf))


@pytest.mark.parametrize("seed", range(2))
def test_any_calls_keep_each_cycle_once(seed):
    rng, expected = random.Random(seed), Counter()

    def random_call(above):
        stack, own = [*above, f"f{rng.randrange(8)}"], rng.randrange(10**6)
        expected[";".join(stack)] += own
        return call(stack[-1], own, *(random_call(stack)
                                      for _ in range(rng.randrange(5 - len(above)))))

    calls = [random_call([]) for _ in range(5)]
    assert folded(traced(*calls)) == expected
    assert sum(folded(traced(*calls, paths=False)).values()) == sum(expected.values())


def test_an_interrupts_functions_have_a_place_of_their_own():
    data = traced(call("send", 300, call("rcv", 400, call("free", 5), place="softirq"),
                       call("tick", 7, place="interrupt")), call("free", 9, place="others"))
    assert folded(data) == {"send": 300, "[softirq];rcv": 400, "[softirq];rcv;free": 5,
                            "[interrupt];tick": 7, "[paths that did not fit];free": 9}
    assert line_of(tree(data), "probe/send")[3] == "300"
    assert line_of(tree(data), "[softirq]")[1:6] == ["n/a", "56.2%", "405", "n/a", "n/a"]
    assert "table of paths was full" in report(data)


def test_deep_recursion_has_a_path_for_each_level():
    deep = call("f", 10)
    for _ in range(199):
        deep = call("f", 10, deep)
    data = traced(deep)
    assert folded(data) == {";".join("f" * n): 10 for n in range(1, 201)}
    text = tree(data, "--min-share=0")
    assert line_of(text, "probe/f")[1:3] == ["1", "100.0%"] and "probe/f (level 199) " in text
    assert max(map(len, text.splitlines())) < 160


def test_many_paths_and_callers():
    data = traced(*(call(f"f{i}", 1, call("a", 2, call("b", 3)), call("b", 4))
                    for i in range(5000)))
    stacks = folded(data)
    assert (len(stacks), sum(stacks.values())) == (20000, 50000)


def sample(data, function, calls, skipped, total, own, period):
    row = row_of(data, function)
    row["sample"] = period
    row["paths"][0].update(calls=calls, skipped=skipped,
                           events={"cycles": {"sum": total, "self": own}})


def test_sampled_paths_are_scaled():
    data = traced(call("top", 10, call("big", 90), call("rare", 1)), times=100)
    sample(data, "top", 10, 90, 1000, 100, 10)
    sample(data, "big", 10, 90, 900, 900, 10)
    sample(data, "rare", 0, 3, 0, 0, 10)
    assert folded(data) == {"top": 1000, "top;big": 9000}
    assert line_of(tree(data), "probe/big")[1:4] == ["100", "90.0%", "9000"]
    assert line_of(tree(data), "probe/rare")[1:4] == ["3", "n/a", "n/a"]
    assert "scaled up to all calls" in report(data)


def test_a_callee_with_another_period_is_not_counted_in_its_caller_too():
    data = traced(call("top", 10, call("big", 90)), times=100)
    sample(data, "top", 100, 0, 10000, 10000 - 90, 1)
    sample(data, "big", 1, 99, 90, 90, 100)
    assert folded(data) == {"top": 1000, "top;big": 9000}


def test_a_snapshot_from_a_race():
    data = traced(poll())
    ids = {path["name"][6:]: path for path in data["paths"]}
    data["paths"].remove(ids["tx"])
    ids["rx"]["parent"] = 99
    expected = {"poll": 1000, "[unknown callers];tx": 100, "[unknown callers];rx": 500,
                "[unknown callers];rx;alloc": 400}
    assert folded(data) == expected
    ids["rx"]["parent"] = ids["alloc"]["id"]
    assert sum(folded(data).values()) == 2000


def test_ids_that_spell_one_path_are_merged():
    data = traced(poll())
    data["paths"] += [{"id": 50, "parent": None, "name": "probe/poll", "place": None},
                      {"id": 51, "parent": 50, "name": "probe/tx", "place": None}]
    paths = row_of(data, "tx")["paths"]
    paths.append({**paths[0], "id": 51})
    assert folded(data) == {**folded(traced(poll())), "poll;tx": 200}


def test_functions_that_have_no_row():
    data = traced(poll())
    assert folded(data, glob=["probe/[pt]*"]) == {
        "poll": 1000, "poll;(others)": 900, "poll;tx": 100}
    assert folded(data, glob=["probe/[ra]*"]) == {"poll;rx": 500, "poll;rx;alloc": 400}


def test_each_core_type_has_its_own_tree():
    data = traced(poll(), times=3)
    data["regions"] = [{**big, "core_types": [{**big, "name": "big"}, {**little, "name": "little"}]}
                       for big, little in zip(data["regions"], traced(poll())["regions"])]
    stacks = folded(data)
    assert (stacks["poll [big];rx [big]"], stacks["poll [little];rx [little]"]) == (1500, 500)
    assert re.search(r"probe/rx \[big\] +3 +\S+ +2700 +120 +1500 +120 ", tree(data))
    assert folded(json.loads(report(data, "-fjson"))) == stacks


def test_a_large_report_is_folded():
    data = traced(call("root", 1000, call("mid", 600, call("hot", 8000)),
                       *(call(f"small{i}", 2) for i in range(200))))
    text = report(data)
    assert len(text.splitlines()) < 75 and re.search(r"probe/\w+", text)[0] == "probe/hot"
    assert "# 188 more, with 3.8% in all" in text and "# 173 cheaper functions" in text
    assert [line.split()[0] for line in lines(tree(data))[1:4]] == [
        "probe/root", "probe/mid", "probe/hot"]
    assert "# 200 of 203 paths are folded into their callers' totals: those under 1%" in text
    assert line_of(tree(data), "probe/root")[3] == "10000"
    assert "probe/hot" not in tree(data, "--depth=1") and "probe/mid" in tree(data, "--depth=1")
    assert "202 of 203" in tree(data, "--min-share=90")
    assert report(data, "--min-share=0").count("probe/small") == 600
    assert "per call (min" not in text
    assert report(data, "--histograms").count("per call (min") == 406
    assert "exclude each other" in fails("report", "--histograms", "--no-histograms")


def test_marks():
    data = traced(call("loop", 300, *[call("tiny", 10)] * 100), call("thin", 30, call("fat", 900)))
    text = tree(data)
    assert line_of(text, "probe/loop")[3:7] == ["~1300", "2000", "~300", "2000"]
    assert line_of(text, "probe/thin")[3:7] == ["930", "20", "~30", "20"]
    assert "# ~ may be mostly error" in text and "*" not in text
    data = traced(poll())
    row_of(data, "rx")["unmeasured_calls"] = 1
    text = tree(data)
    assert line_of(text, "probe/rx")[5] == "*500" and "# * includes" in text and "~" not in text
    assert "* includes" in report(data, "-fhtml")


@pytest.mark.parametrize("others", [313, 7, 5000])
def test_slow_calls_do_not_raise_an_inner_calls_typical_cost(others):
    def request(lookup, *rare):
        return call("handle", 1200, call("lookup", lookup, *rare))

    data = traced(*[call("slow", 79, request(313))] * 90,
                  *[call("other", 9, request(others))] * 110,
                  *[call("slow", 79, request(313, call("rehash", 96502)))] * 10)
    row_of(data, "slow")["slowest"] = [{
        "events": {"cycles": 98094},
        "inner": [{"name": "probe/lookup", "calls": 1, "events": {"cycles": 96815}}]}]
    assert "lookup 313 -> 96815" in report(data)


def test_odd_files():
    data = traced(call("<b>;\n", 5))
    row = data["regions"][0]
    assert folded(data) == {"<b>_\\x0a": 5} and "<b>" not in report(data, "-fhtml")
    row["paths"][0]["events"]["cycles"]["self"] = -3
    assert folded(data) == {"<b>_\\x0a": 0}
    row["events"]["cycles"] = None
    assert line_of(tree(data), "probe/<b>;\\x0a")[1:4] == ["1", "n/a", "n/a"]
    for key in ("paths", "callers"):
        row[key][0]["calls"] = -1
        assert '"calls" is negative' in fails("report", "-", input=json.dumps(data))
        row[key][0]["calls"] = 1
    data["paths"][0]["parent"] = "x"
    assert 'a path: "parent" is not' in fails("report", "-", input=json.dumps(data))
    plain = snapshot(region("probe/f", [5]))
    assert not tree(plain) and "self" not in report(plain, "-fjson")
    assert "no call tree" in fails("report", "-ffolded", "-", input=json.dumps(plain))


def record_until(kernel, reads):
    process = start("record", "-I", 1, stderr=subprocess.PIPE)
    kernel.wait_for_reads(reads)
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    return json.loads(Path("kpmc.json").read_text())


def test_record_keeps_paths_across_a_new_attachment(kernel):
    def state(n):
        if n < 8:
            return traced(poll(), times=n + 1)
        data = traced(poll(), times=n - 7)
        for path in data["paths"]:
            path["parent"] = None if path["parent"] is None else path["parent"] + 10
        for row in data["regions"]:
            row["epoch"] = 2
        for path in data["paths"] + [path for row in data["regions"] for path in row["paths"]]:
            path["id"] += 10
        return data

    kernel.state = state
    n = len(record_until(kernel, 12)["recording"]["intervals_ns"])
    assert stacks_of(kpmc("report", "-ffolded")) == folded(traced(poll(), times=n))


def test_record_keeps_what_happened_meanwhile(kernel):
    def state(n):
        data = traced(call("early", 7, call("alloc", 9999)), *[poll()] * (n + 1))
        return {**data, "regions": [{**row, "unmeasured_calls": 5 + n} for row in data["regions"]]}

    kernel.state = state
    data = record_until(kernel, 10)
    rows, n = {row["name"]: row for row in data["regions"]}, len(data["recording"]["intervals_ns"])
    assert rows["probe/alloc"]["callers"] == [{
        "name": "probe/rx", "calls": 2 * n, "events": {"cycles": 400 * n, "instructions": 800 * n}}]
    row = rows["probe/poll"]
    assert (row["inner_calls"], row["unmeasured_calls"]) == (4 * n, n)
    assert row["series"]["self"] == {"cycles": [1000] * n, "instructions": [2000] * n}
    assert stacks_of(kpmc("report", "-ffolded")) == folded(traced(poll(), times=n))
    assert "12 equivalent" in kpmc("diff", "kpmc.json", "kpmc.json")


def recording(outermost, **keys):
    """Ten like intervals."""
    rows = traced(outermost, times=10, paths=False)["regions"]
    for row in rows:
        row.update(keys, series={
            "calls": [row["calls"] // 10] * 10, "ops": [row["ops"] // 10] * 10,
            **{series: {event: [m[key] // 10] * 10 for event, m in row["events"].items()}
               for series, key in (("events", "sum"), ("self", "self"))}})
    return snapshot(*rows, kind="recording", recording={"intervals_ns": [10**8] * 10})


def diff(folder, new, *options):
    return run("diff", "-ecycles", *options, write(folder / "old", recording(poll())),
               write(folder / "new", new))


@pytest.mark.parametrize("change, named", [
    ({"leaf": 300}, ["probe/alloc"]),
    ({"mid": 700}, ["probe/rx (self)"]),
    ({"top": 1200, "leaf": 300}, ["probe/alloc", "probe/poll (self)"]),
    ({"leaves": 3}, ["probe/rx"]),
])
def test_diff_names_the_function_whose_own_cost_grew(tmp_path, change, named):
    result = diff(tmp_path, recording(poll(**change)), "-t1")
    assert re.findall("^slower: (.*)", result.stdout, re.MULTILINE) == named
    assert result.returncode == 1


def test_a_self_that_grew_a_little_does_not_take_the_blame_for_more_calls(tmp_path):
    rx, tx = poll()[2]
    text = diff(tmp_path, recording(call("poll", 1100, rx, rx, tx)), "-t1").stdout
    assert re.findall("^slower: (.*)", text, re.MULTILINE) == ["probe/poll", "probe/poll (self)"]


@pytest.mark.parametrize("new, remark", [
    (recording(call("poll", 1100, call("rx", 500, *[call("alloc", 200)] * 2))), "other callees"),
    (recording(poll(top=1200), unmeasured_calls=5), "it includes unmeasured"),
    (recording(call("poll", 1015, *poll()[2], call("tx", 100))), "the change in inner calls"),
])
def test_diff_doubts_a_self_that_was_measured_differently(tmp_path, new, remark):
    assert re.search(rf"poll \(self\) .* inconclusive \({remark}", diff(tmp_path, new).stdout)


def test_work_that_only_moves_passes_the_gate(tmp_path):
    result = diff(tmp_path, recording(poll(top=1200, mid=300)), "-t1")
    assert "slower: probe/poll (self)" in result.stdout and result.returncode == 0
