# SPDX-License-Identifier: GPL-2.0
"""Many attached functions at once, and filters: in record, report, top and diff."""

import fnmatch
import json
import os
import random
import re
import threading
from pathlib import Path

import pytest

from cli_command import fails, kpmc, line_of, run, write
from cli_data import noisy, recording, region, snapshot
from cli_mock import mock_fixture

kernel = mock_fixture()

FUNCTIONS = ["nic_poll", "nic_xmit", "nic_open"]


def obey(kernel, functions=FUNCTIONS, attached=(), regions=("a/x",), filters=None, gone=None):
    """Follow attach and filter. The functions of @gone go at the tenth read."""
    (kernel.folder / "skipped").write_text("")

    def state(n):
        probes, now = list(attached), dict(filters or {})
        for verb, *words in map(str.split, kernel.commands):
            if verb == "attach":
                probes += [f for word in words
                           for f in fnmatch.filter(functions, word.rpartition(":")[2])]
            elif verb == "filter":
                given = dict(zip(words[1::2], words[2::2]))
                if "pid" in given:
                    given.update(pids=given["pid"], pid=int(re.match(r"\d+", given["pid"])[0]))
                for name in fnmatch.filter([*regions, *(f"probe/{f}" for f in probes)], words[0]):
                    now[name] = given
        names = [*regions, *(f"probe/{f}" for f in dict.fromkeys(probes)
                             if n < 10 or f not in (gone or ()))]
        return snapshot(*(region(name, [5] * (n + 1), filter=now.get(name)) for name in names))
    kernel.state = state


def rows():
    return {row["name"]: row for row in json.loads(Path("kpmc.json").read_text())["regions"]}


def test_the_functions_that_match_are_held_and_recorded(kernel):
    obey(kernel, attached=["nic_open", "other"])
    kpmc("record", "-d.01", "-a", "my-nic:nic_*", "-a", "nic_xmit")
    assert kernel.commands == ["attach my-nic:nic_* nic_xmit"]
    assert set(rows()) == {f"probe/{f}" for f in FUNCTIONS}


def test_enabled_regions_go_with_plain_names_only(kernel):
    obey(kernel, attached=FUNCTIONS, regions=["a/x", "b/y"])
    kpmc("record", "-d.01", "-a", "nic_p*", "b/*")
    assert list(rows()) == ["b/y", "probe/nic_poll"]
    kpmc("record", "-d.01", "-a", "nic_poll")
    assert list(rows())[:3] == ["a/x", "b/y", "probe/nic_poll"]


def test_lines_are_few_and_within_the_limit(kernel):
    functions = [f"nic_{i:03}_{'x' * 40}" for i in range(200)]
    obey(kernel, functions)
    kpmc("record", "-d.01", *(f"-a{f}" for f in functions))
    lines = [line for line in kernel.lines if line.startswith("as 7 attach")]
    assert [word for line in lines for word in line.split()[3:]] == functions
    assert len(lines) == 3 and max(map(len, lines)) < 4096


def test_a_function_that_went_keeps_its_warning(kernel):
    obey(kernel, gone=["nic_poll"])
    plain = kernel.state
    kernel.state = lambda n: {**plain(n), "warnings": ["probe/nic_poll: sees no calls"] * (n == 6)}
    os.mkfifo("done")
    threading.Thread(target=lambda: (kernel.wait_for_reads(12), Path("done").write_text("")),
                     daemon=True).start()
    result = run("record", "-I1", "-a", "nic_*", "--", "cat", "done")
    assert result.returncode == 0
    for text in (result.stderr, kpmc("report")):
        assert "warning: probe/nic_poll: sees no calls\n" in text


def test_skipped_functions_and_warnings_are_gathered_by_cause(kernel):
    functions = [f"nic_{i}" for i in range(30)]
    obey(kernel, functions, attached=["other"])
    plain = kernel.state
    kernel.state = lambda n: {**plain(n), "warnings": [
        f"probe/{f}: misses copies, such as {f}.part.0" for f in ["other", *functions]]}
    (kernel.folder / "skipped").write_text(
        "".join(f"m:init{i}\tinit{i}: it is __init\n" for i in range(50)) +
        "m:<b>\t<b> never returns\n")
    for text in (run("record", "-d.01", "-a", "nic_*").stderr, kpmc("report")):
        assert re.findall("skipped .*", text) == [
            "skipped m:init0, m:init1, m:init2, m:init3 and 46 more: it is __init",
            "skipped m:<b>: it never returns"]
        assert re.findall("warning: .*", text) == [
            "warning: probe/nic_0: misses copies, such as nic_0.part.0; likewise "
            "probe/nic_1, probe/nic_2, probe/nic_3, probe/nic_4 and 25 more"]
    assert "skipped m:&lt;b&gt;: it" in kpmc("report", "-fhtml")
    assert len(json.loads(Path("kpmc.json").read_text())["recording"]["skipped"]) == 51


def function(name, costs, **keys):
    row = region(f"probe/{name}", costs, **keys)
    row["callers"] = [{"name": None, "calls": len(costs), "events": {"cycles": sum(costs)}}]
    for figures in row["events"].values():
        figures["self"] = figures["sum"]
    return row


def test_a_report_leads_with_the_tree_and_counts_the_uncalled(tmp_path):
    path = write(tmp_path / "many", snapshot(
        region("a/idle"), *(function(f"idle{i}", []) for i in range(90)),
        function("slept", [], dropped={"switched": 3}),
        *(function(f"busy{i}", [10 * i]) for i in range(1, 10))))
    for text in (kpmc("report", path), kpmc("report", "-fhtml", path)):
        assert text.index("Call tree") < text.index("Regions (") and "probe/idle" not in text
        assert "90 attached functions had no calls, and are not shown: idle0, " in text
        assert re.findall(r"(?:a|probe)/(\w+)", text.partition("Regions (")[2])[:11] == [
            "idle", *(f"busy{i}" for i in range(9, 0, -1)), "slept"]
    assert "per call (min" not in kpmc("report", path)
    assert "per call (min" in kpmc("report", path, "probe/busy1")
    assert "probe/idle89" in kpmc("report", "-fcsv", path)


def costs(path, filters=None, **costs):
    rng = random.Random(1)
    data = recording({f"probe/{name}": {"cycles": noisy(rng, cost, noise=0.001)}
                      for name, cost in costs.items()})
    for row in data["regions"]:
        row.update(callers=[], filter=filters)
        row["events"]["cycles"]["self"] = row["events"]["cycles"]["sum"]
        if not row["events"]["cycles"]["sum"]:
            row["calls"] = 0
    return write(path, data)


def test_a_function_that_was_called_in_one_interval_has_a_visible_point():
    data = recording({"probe/f": {"cycles": [0, 10, 0]}})
    data["regions"][0]["series"]["ops"] = [0, 100, 0]
    assert kpmc("report", "-fhtml", "-", input=json.dumps(data)).count("<circle ") == 1


def test_a_report_says_when_to_follow(tmp_path):
    assert "--follow" not in kpmc("report", costs(tmp_path / "b", f=9))
    slept = snapshot(function("f", [5], dropped={"switched": 1}))
    assert "'record --follow' keeps" in kpmc("report", write(tmp_path / "c", slept))


def test_diff_leads_with_what_changed_and_counts_the_uncalled(tmp_path):
    text = kpmc("diff", costs(tmp_path / "old", idle=0, f=10, g=10, h=10),
                costs(tmp_path / "new", idle=0, f=10, g=20, h=10))
    assert re.findall(r"(?m)^probe/(\w+)", text) == ["g", "f", "h"]
    assert "1 attached function had no calls, and is not shown: idle\n" in text


@pytest.mark.parametrize("old, new, differ", [
    ({"pid": 1}, {"pid": 2}, False), ({"pid": 1}, None, True), (None, {"inside": "a/x"}, True),
    ({"pid": 1, "cpus": "0"}, {"pid": 1, "cpus": "0-1"}, True),
])
def test_diff_tells_of_different_filters(tmp_path, old, new, differ):
    files = costs(tmp_path / "old", old, f=10, g=10), costs(tmp_path / "new", new, f=10, g=10)
    result = run("diff", "-t5", *files)
    assert result.stdout.count("warning: different filters for probe/f and 1 more: ") == differ
    assert result.returncode == 3 * differ
    kpmc("diff", "-t5", "--force", *files)


def test_a_filter_is_set_and_shown(kernel):
    obey(kernel, regions=["a/x", "a/y", "my_nic/rx"], filters={"a/y": {"pid": 7, "cpus": "1"}})
    options = "record", "-d.01", "-p5", "-C3,0-1", "-C2,8", "--inside", "my-nic/rx", "a/*"
    assert "filter would discard the data of a/x; use --force" in fails(*options)
    assert kernel.commands == []
    kpmc(*options, "--force")
    words = "pid 5 cpus 0-3,8 inside my_nic/rx"
    assert kernel.commands == ["enable my_nic/rx", f"filter a/* {words}", "enable a/*"]
    assert f"as 7 later filter a/* {words}" in kernel.lines
    assert rows()["a/x"]["filter"] == {"pid": 5, "pids": "5", "cpus": "0-3,8",
                                       "inside": "my_nic/rx"}
    assert line_of(kpmc("report"), "a/x")[-6:] == words.split()
    assert f">{words}</td>" in kpmc("report", "-fhtml")
    assert line_of(kpmc("top", "-n1", "-d.01"), "a/y")[-6:] == words.split()
    # The same filter discards nothing.
    kpmc(*options)


def test_the_filter_of_another_is_named_and_its_outer_region_is_held(kernel):
    obey(kernel, attached=["nic_poll"], filters={"a/x": {"inside": "probe/nic_poll"}})
    errors = run("record", "-d.01", "a/x").stderr
    assert "a/x already has the filter 'inside probe/nic_poll'" in errors
    assert kernel.commands == ["enable a/x", "enable probe/nic_poll"]


@pytest.mark.parametrize("args, pids", [
    ("-p5 -p7", "5,7"), ("-p 5,7+ -p5", "5,7+"), ("-p 5 7 9", "5,7,9"), ("a/x -p 5 7", "5,7")])
def test_processes_add_up(kernel, args, pids):
    obey(kernel)
    kpmc("record", "-d.01", "--force", *args.split())
    assert kernel.commands[0] == f"filter a/x pid {pids}"
    assert line_of(kpmc("report"), "a/x")[-2:] == ["pid", pids]


def test_a_latency_region_is_filtered_and_its_warning_is_passed_on(kernel):
    kernel.state = lambda n: snapshot(
        region("a/io", latency=True, events={"time": None}),
        warnings=["KASAN is on", "a/io: its filter's process 5 has exited"])
    errors = run("record", "-d.01", "-p5").stderr
    assert kernel.commands == ["filter a/io pid 5", "enable a/io"]
    assert "warning: a/io: its filter's process 5 has exited\n" in errors and "KASAN" not in errors


def test_the_command_and_its_descendants_are_filtered_before_it_runs(kernel):
    obey(kernel)
    pid = kpmc("record", "--force", "-a", "nic_xmit", "--inside", "m:nic_poll", "-p", "command",
               "--", "sh", "-c", f"echo $$; echo running >{kernel.folder}/control").strip()
    assert kernel.commands == [
        "attach nic_xmit m:nic_poll", "enable probe/nic_poll",
        f"filter probe/nic_xmit pid {pid}+ inside probe/nic_poll",
        f"filter probe/nic_poll pid {pid}+", "running"]


@pytest.mark.parametrize("args, message", [
    ("-p 0", "-p takes a whole number"), ("-C 3-1", "-C takes CPUs"), ("-C 0,", "-C takes CPUs"),
    ("-p 5,", "-p takes a whole number"), ("-p 5++", "-p takes a whole number"),
    ("-p " + ",".join(map(str, range(1, 66))), "at most 64 processes"),
    ("-C 1x", "-C takes CPUs"), ("-C 8192", "-C takes CPUs below 8192"),
    ("--inside a/*", "not the glob"), ("--inside a/#", "holds a blank"),
    ("--force --inside b/y", "no region 'b/y'"), ("-p command", "discard the data"),
])
def test_a_mistake_in_a_filter_changes_and_runs_nothing(kernel, args, message):
    kernel.state = lambda n: snapshot(region("a/x", [100]))
    assert message in fails("record", *args.split(), "--", "touch", "ran")
    assert kernel.commands == [] and os.listdir() == ["debugfs"]


def test_a_filter_needs_its_feature_and_its_command(kernel):
    kernel.state = lambda n: snapshot(region("a/x"), features=["attach"])
    assert "needs the feature 'filter'" in fails("record", "-af", "-C0")
    assert "needs a command" in fails("record", "-pcommand")
    assert kernel.commands == []


def callees(path, **costs):
    """A recording of the function "root", with the others below it."""
    rng = random.Random(1)
    data = recording({f"probe/{name}": {"cycles": noisy(rng, cost, noise=0.001)}
                      for name, cost in costs.items()})
    for row in data["regions"]:
        row["below"] = None if row["name"] == "probe/root" else "probe/root"
    return write(path, data)


def test_the_root_decides_a_gate_and_its_callees_explain(tmp_path):
    old = callees(tmp_path / "old", root=1000, f=500, gone=200, rare=5, seen_once=5)
    moved = callees(tmp_path / "moved", root=1000, f=700, rare=9)
    text = kpmc("diff", "-t5", old, moved)
    assert re.findall(r"(?m)^probe/(\w+) .* (\S+)(?: \(.*\))?$", text)[:2] == [
        ("root", "equivalent"), ("f", "slower")]
    assert "probe/gone" in text and "rare" not in text and "seen_once" not in text
    assert "next:" not in text
    assert run("diff", "-t5", old, moved, "probe/rare").returncode == 1

    result = run("diff", "-t5", old, callees(tmp_path / "slow", root=1200, f=500, rare=205))
    assert result.returncode == 1 and "slower: probe/rare" in result.stdout


def test_many_callees_do_not_hide_a_regression_of_the_root(tmp_path):
    others = {f"f{i}": 100 for i in range(300)}
    assert run("diff", "-t5", callees(tmp_path / "old", root=1000, **others),
               callees(tmp_path / "new", root=1105, **others)).returncode == 1


@pytest.mark.parametrize("key, value, what", [("below", "probe/root", "roots"),
                                              ("other_tracer", "kprobe", "other tracers")])
def test_a_function_that_was_measured_in_another_way_is_not_alike(tmp_path, key, value, what):
    old = costs(tmp_path / "old", f=10)
    data = json.loads(old.read_text())
    data["regions"][0][key] = value
    new = write(tmp_path / "new", data)
    result = run("diff", "-t5", old, new)
    assert result.returncode == 3
    assert re.match(f"warning: different {what} for probe/f: .*'none'.*'{value}'", result.stdout)
    kpmc("diff", "-t5", new, new)
