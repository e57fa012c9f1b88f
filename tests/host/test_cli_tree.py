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

from cli_command import fails, kpmc, line_of, run, start, write
from cli_data import region, snapshot
from cli_mock import mock_fixture

kernel = mock_fixture()


def call(name, own, *callees):
    return name, own, callees


def rows_of(*calls, times=1):
    """The rows that the kernel has after these calls. Each has two instructions a cycle."""
    rows = {}

    def visit(caller, name, own, callees):
        name = f"probe/{name}"
        inner = [visit(name, *callee) for callee in callees]
        total, count = own + sum(t for t, _ in inner), sum(n + 1 for _, n in inner)
        row = rows.setdefault(name, {"costs": [], "self": 0, "inner": 0, "callers": {}})
        row["costs"] += [total] * times
        row["self"] += own * times
        row["inner"] += count * times
        row["callers"].setdefault(caller, []).extend([total] * times)
        return total, count

    for outermost in calls:
        visit(None, *outermost)
    result = []
    for name, row in rows.items():
        result.append(region(name, row["costs"], inner_calls=row["inner"], unmeasured_calls=0))
        result[-1]["events"]["cycles"]["self"] = row["self"]
        result[-1]["events"]["instructions"]["self"] = 2 * row["self"]
        result[-1]["callers"] = [
            {"name": caller, "calls": len(costs),
             "events": {"cycles": sum(costs), "instructions": 2 * sum(costs)}}
            for caller, costs in row["callers"].items()]
    return result


def report(rows, *options, glob=()):
    return kpmc("report", *options, "-", *glob, input=json.dumps(snapshot(*rows)))


def folded(rows, *options, **keys):
    lines = report(rows, "-ffolded", *options, **keys).splitlines()
    stacks = {stack: int(cost) for stack, cost in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines)
    return stacks


def tree(rows):
    return report(rows, "--no-histograms").partition("Call tree")[2].partition("\n\n")[0]


def poll(top=1000, mid=500, leaf=200, leaves=2):
    return call("poll", top, call("rx", mid, *[call("alloc", leaf)] * leaves), call("tx", 100))


def test_the_tree_in_each_format():
    rows = rows_of(poll(), times=10)
    assert [re.sub(r"(?<=\S) +", " ", line) for line in tree(rows).splitlines()[1:]] == [
        "function calls share total +- self +- ipc",
        "probe/poll 10 100.0% 20000 800 10000 400 2.00",
        "  probe/rx 10 45.0% 9000 400 5000 400 2.00",
        "    probe/alloc 20 20.0% 4000 0 4000 0 2.00",
        "  probe/tx 10 5.0% 1000 0 1000 0 2.00"]
    assert folded(rows) == {"poll": 10000, "poll;rx": 5000, "poll;rx;alloc": 4000, "poll;tx": 1000}
    assert folded(rows, "-einstructions")["poll;rx"] == 10000
    assert report(json.loads(report(rows, "-fjson"))["regions"]) == report(rows)
    first = next(row for row in csv.DictReader(io.StringIO(report(rows, "-fcsv")))
                 if row["name"] == "probe/rx")
    assert (first["sum"], first["self"]) == ("9000", "5000")

    svg = ElementTree.fromstring(re.search('<svg class="flame".*?</svg>', report(rows, "-fhtml"),
                                           re.DOTALL)[0])
    assert {g.findtext("text"): [float(g.find("rect").get(key)) for key in ("x", "y", "width")]
            for g in svg} == {"poll": [0, 36, 1180], "rx": [0, 18, 531], "alloc": [0, 0, 236],
                              "tx": [531, 18, 59]}


def test_callees_are_split_in_proportion():
    rows = rows_of(call("a", 10, call("shared", 200, call("leaf", 100))),
                   call("b", 10, call("shared", 0, call("leaf", 100))))
    assert folded(rows) == {"a": 10, "a;shared": 150, "a;shared;leaf": 150,
                            "b": 10, "b;shared": 50, "b;shared;leaf": 50}


def test_recursion_is_counted_once():
    rows = rows_of(call("f", 100, call("f", 100, call("f", 100, call("leaf", 50)))),
                   call("a", 20, call("b", 30, call("a", 50))))
    assert folded(rows) == {"f": 300, "f;leaf": 50, "a": 70, "a;b": 30}
    assert line_of(tree(rows), "probe/f")[1:5] == ["(recursive)", "3", "77.8%", "350"]


@pytest.mark.parametrize("seed", range(4))
def test_any_graph_keeps_each_functions_own_cost(seed):
    rng = random.Random(seed)

    def random_call(depth):
        return call(f"f{rng.randrange(8)}", rng.randrange(10**6),
                    *(random_call(depth + 1) for _ in range(rng.randrange(5 - depth))))

    rows, own = rows_of(*(random_call(0) for _ in range(5))), Counter()
    for stack, cost in folded(rows).items():
        own["probe/" + stack.split(";")[-1]] += cost
    assert own == pytest.approx({r["name"]: r["events"]["cycles"]["self"] for r in rows}, abs=64)


def test_the_output_is_bounded():
    """Forty layers of two functions, each called by both of the layer above: 2^40 paths."""
    def chain(sides, layer=0):
        return call(f"{sides[layer]}{layer}", 10**9,
                    *([chain(sides, layer + 1)] if layer + 1 < len(sides) else []))

    stacks = folded(rows_of(*map(chain, ["ab" * 20, "ba" * 20, "a" * 40, "b" * 40])))
    assert len(stacks) < 5000 and any(stack.endswith(";(more)") for stack in stacks)
    assert sum(stacks.values()) == pytest.approx(160 * 10**9, abs=5000)
    stacks = folded(rows_of(chain("a" * 150)))
    assert max(stack.count(";") for stack in stacks) <= 64 and sum(stacks.values()) == 150 * 10**9


def test_functions_that_the_file_does_not_name():
    rows = rows_of(poll())
    assert folded(rows, glob=["probe/[pt]*"]) == {
        "poll": 1000, "poll;(others)": 900, "poll;tx": 100}
    assert folded(rows, glob=["probe/[ra]*"]) == {"rx": 500, "rx;alloc": 400}
    rows[0]["callers"][0]["name"] = "(others)"
    assert folded(rows) == {"poll": 1000, "poll;rx": 500, "poll;rx;(others);alloc": 400,
                            "poll;tx": 100}


def test_each_core_type_has_its_own_tree():
    rows = [{**big, "core_types": [{**big, "name": "big"}, {**little, "name": "little"}]}
            for big, little in zip(rows_of(poll(), times=3), rows_of(poll()))]
    stacks = folded(rows)
    assert (stacks["poll [big];rx [big]"], stacks["poll [little];rx [little]"]) == (1500, 500)
    assert re.search(r"probe/rx \[big\] +3 +\S+ +2700 +120 +1500 +120 ", tree(rows))


def test_callees_stay_below_a_caller_whose_calls_were_all_dropped():
    rows = rows_of(poll())
    rows[-1] = region("probe/poll", callers=[])
    assert folded(rows) == {"poll;rx": 500, "poll;rx;alloc": 400, "poll;tx": 100}


def test_marks():
    rows = rows_of(call("loop", 300, *[call("tiny", 10)] * 100), call("thin", 30, call("fat", 900)))
    text = tree(rows)
    assert line_of(text, "probe/loop")[3:7] == ["~1300", "2000", "~300", "2000"]
    assert line_of(text, "probe/thin")[3:7] == ["930", "20", "~30", "20"]
    assert "# ~ may be mostly error" in text and "*" not in text
    rows = rows_of(poll())
    rows[1]["unmeasured_calls"] = 1
    text = tree(rows)
    assert line_of(text, "probe/rx")[5] == "*500" and "# * includes" in text and "~" not in text
    assert "* includes" in report(rows, "-fhtml")


def test_odd_files():
    rows = rows_of(call("<b>;\n", 5))
    assert folded(rows) == {"<b>_\\x0a": 5} and "<b>" not in report(rows, "-fhtml")
    rows[0]["events"]["cycles"] = None
    assert line_of(tree(rows), "probe/<b>;\\x0a")[1:4] == ["1", "n/a", "n/a"]
    rows[0]["callers"][0]["calls"] = -1
    assert '"calls" is negative' in fails("report", "-", input=json.dumps(snapshot(*rows)))
    plain = [region("probe/f", [5])]
    assert not tree(plain) and "self" not in report(plain, "-fjson")
    assert "no call tree" in fails("report", "-ffolded", "-", input=json.dumps(snapshot(*plain)))


def test_record_keeps_what_happened_meanwhile(kernel):
    def state(n):
        rows = rows_of(call("early", 7, call("alloc", 9999)), *[poll()] * (n + 1))
        return snapshot(*({**row, "unmeasured_calls": 5 + n} for row in rows))

    kernel.state = state
    process = start("record", "-I", 1, stderr=subprocess.PIPE)
    kernel.wait_for_reads(10)
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    data = json.loads(Path("kpmc.json").read_text())
    rows, n = {row["name"]: row for row in data["regions"]}, len(data["recording"]["intervals_ns"])
    assert rows["probe/alloc"]["callers"] == [{
        "name": "probe/rx", "calls": 2 * n, "events": {"cycles": 400 * n, "instructions": 800 * n}}]
    row = rows["probe/poll"]
    assert (row["inner_calls"], row["unmeasured_calls"]) == (4 * n, n)
    assert row["series"]["self"] == {"cycles": [1000] * n, "instructions": [2000] * n}
    assert f"poll;rx {500 * n}\n" in kpmc("report", "-ffolded")
    assert "12 equivalent" in kpmc("diff", "kpmc.json", "kpmc.json")


def recording(outermost, **keys):
    """Ten like intervals."""
    rows = rows_of(outermost, times=10)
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
