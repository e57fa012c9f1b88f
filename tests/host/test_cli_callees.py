# SPDX-License-Identifier: GPL-2.0
"""record --callees, functions of one name, and other tracers."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from cli_calls import call, row_of, stacks_of, traced
from cli_command import fails, kpmc, line_of, run, start, write
from cli_data import region, snapshot
from cli_mock import mock_fixture, wait_until

kernel = mock_fixture()

LEFT_OUT = [{"function": f"{reason}{i}", "module": "m", "reason": reason, "cause": "why"}
            for reason, count in (("deep", 6), ("hot", 1), ("unprobeable", 2))
            for i in range(count)]
# Its child makes the calls that end learning, and ends once the file "go" is there.
FAMILY = ("sh", "-c", "sh -c 'echo $$ $PPID >pids; mv learned debugfs/callees.json;"
                      "while ! test -e go; do sleep 0.01; done'; :")


def progress(calls, quiet, path="debugfs/callees.json"):
    write(Path("new"), {"root": "probe/root", "state": "learning", "calls": calls, "found": 2,
                        "quiet_calls": quiet, "depth": None, "left_out": []}).rename(path)


def obey(kernel, attached=(), measuring=lambda: None):
    """root calls a and b, and other calls b. Snapshots with callees call @measuring."""
    progress(0, 0)
    progress(70, 64, "learned")

    def state(n):
        names, mode = set(attached), None
        for verb, *words in map(str.split, kernel.commands):
            if verb == "attach":
                names.add("root")
            elif verb == "callees":
                mode = {"learn": "learning", "attach": "measuring"}[words[0]]
        data = traced(call("root", 100, call("a", 20, call("b", 300))),
                      call("other", 5, call("b", 7000)), times=n + 1, callees={"root": None})
        callees = {"a", "b"} - names if mode == "measuring" else set()
        for function in callees:
            row_of(data, function)["below"] = "probe/root"
        if any(line.startswith("filter probe/root") for line in kernel.commands):
            row_of(data, "root")["filter"] = {"pid": 5}
        if "b" in callees:
            del row_of(data, "b")["paths"][1]
        data["regions"] = [region("a/x", [5] * n), *(row_of(data, f)
                                                     for f in sorted(names | callees))]
        if mode:
            data["callees"] = {"root": "probe/root", "state": mode, "calls": 70,
                               "left_out": LEFT_OUT}
        if mode == "measuring":
            measuring()
        return data
    kernel.state = state


def is_held():
    """A shell whose child was stopped between vfork and exec waits in state D."""
    return all(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] in "TD"
               for pid in Path("pids").read_text().split())


def recorded():
    return json.loads(Path("kpmc.json").read_text())


def commands(kernel):
    return [re.sub(r"pid \d+", "pid PID", line) for line in kernel.commands]


def test_the_command_is_held_until_the_first_snapshot_and_then_recorded(kernel):
    seen = []

    def measuring():
        if not seen:
            wait_until(is_held)
            seen.append(os.sched_getscheduler(int(Path("pids").read_text().split()[1])))
            Path("go").touch()

    obey(kernel, measuring=measuring)
    process = start("record", "--callees", "m:root", "--depth=3", "-pcommand", "--", *FAMILY,
                    stderr=subprocess.PIPE)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0 and seen == [os.SCHED_OTHER], errors
    assert commands(kernel) == ["attach m:root", "filter probe/root pid PID+",
                                "callees learn root", "callees attach 3"]
    data = recorded()
    assert {row["name"] for row in data["regions"]} == {"probe/root", "probe/a", "probe/b"}
    assert data["callees"]["left_out"] == LEFT_OUT
    n = row_of(data, "root")["calls"]
    assert n and stacks_of(kpmc("report", "-ffolded")) == {
        "root": 100 * n, "root;a": 20 * n, "root;a;b": 300 * n}
    text = kpmc("report")
    assert re.search(r"probe/\w+", text)[0] == "probe/b"
    for said in (errors, text):
        assert "70 calls of probe/root went into learning" in said
        assert re.findall("self; (.*)", said) == [
            "too deep: deep0, deep1, deep2, deep3 and 2 more", "too hot: hot0",
            "not probeable: unprobeable0, unprobeable1"]


def test_a_callee_of_someone_else_keeps_only_its_paths_below_the_root(kernel):
    obey(kernel, attached=["root", "b", "other"])
    progress(20, 16)
    errors = run("record", "--callees=root", "-d.05").stderr
    data = recorded()
    n = row_of(data, "root")["calls"]
    assert stacks_of(kpmc("report", "-ffolded")) == {
        "root": 100 * n, "root;a": 20 * n, "root;a;b": 300 * n}
    assert len(data["regions"]) == 3 and "probe/b: attached by someone else" in errors
    kernel.forget()
    assert "someone else" not in run("record", "--callees=root", "-ab", "-d.05").stderr
    assert stacks_of(kpmc("report", "-ffolded"))["other;b"] > 0


def test_the_callees_get_the_sampling_period(kernel):
    obey(kernel)
    progress(20, 16)
    kpmc("record", "--callees=root", "-d.01", "-s5")
    assert [line for line in kernel.commands if line.endswith(" 5")] == [
        f"sample probe/{function} 5" for function in ("root", "a", "b")]


@pytest.mark.parametrize("calls, quiet, enough", [(5, 5, True), (6, 1, True), (5, 4, False)])
def test_learn_waits_for_that_many_finished_calls(kernel, calls, quiet, enough):
    obey(kernel)
    progress(calls, quiet)
    result = run("record", "--callees=root", "--learn=5", "-d.05", leaks=False)
    assert ("callees attach 32" in kernel.commands, result.returncode) == (enough, not enough)


def test_a_rare_function_is_learned_from_one_call(kernel):
    obey(kernel)
    progress(1, 1)
    assert "found 2 functions in 1 call;" in run("record", "--callees=root", "-d.01").stderr


@pytest.mark.parametrize("calls, args, message", [
    (0, ["-d.05"], "the duration (-d) ran out, and root was not called"),
    (0, ["--", "true"], "true ended with status 0, and root was not called"),
    (3, ["--", "true"], "after 3 calls of root, so nothing was recorded; let it make more calls"),
])
def test_failed_learning_leaves_all_as_it_was(kernel, calls, args, message):
    obey(kernel)
    progress(calls, 0)
    earlier = {name: write(Path(name), name).read_text() for name in ("kpmc.json", "kpmc.json.old")}
    assert message in fails("record", "--callees=root", *args)
    assert commands(kernel)[1:] == ["callees learn root"]
    assert {path.name: path.read_text() for path in Path().glob("kpmc.json*")} == earlier


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_nothing_stays_stopped_when_record_is_killed(kernel, stop):
    def measuring():
        if not Path("held").exists():
            wait_until(is_held)
            Path("held").touch()
            process.send_signal(stop)

    obey(kernel, attached=["root"], measuring=measuring)
    with kernel.lock:
        process = start("record", "--callees=root", "--", "sh", "-c",
                        "trap '' TERM HUP;" + FAMILY[2] + "; touch done")
    wait_until(Path("held").exists)
    Path("go").touch()
    process.wait()
    if stop == signal.SIGKILL:
        wait_until(Path("done").exists)
    pids = Path("pids").read_text().split()
    wait_until(lambda: not any(os.path.exists(f"/proc/{pid}/cwd") for pid in pids))


@pytest.mark.parametrize("args, message", [
    ("--callees f*", "not the glob"), ("--callees f --callees g", "takes one value"),
    ("--depth 2", "need --callees"), ("--callees f --depth 33", "from 1 to 32"),
    ("--callees f", "callees of probe/root are being measured"),
    ("-a a", "counts only its calls below probe/root"), ("-a m:*", "attached as a callee"),
])
def test_a_mistake_changes_nothing(kernel, args, message):
    kernel.state = lambda n: snapshot(
        region("probe/root"), region("probe/a", below="probe/root"), callees={"root": "probe/root"})
    assert message in fails("record", "-d.01", *args.split())
    assert kernel.commands == [] and os.listdir() == ["debugfs"]


def namesakes(kernel, attached=()):
    """The modules one and two each have a function f."""
    def state(n):
        rows = {module: "f" for module in attached}
        for verb, *words in map(str.split, kernel.commands):
            for module, _, _ in (word.rpartition(":") for word in words if verb == "attach"):
                for each in [module] if module else ["one", "two"]:
                    rows.setdefault(each, f"f@{each}")
        return snapshot(*(region(f"probe/{name}", [5] * n, function={"module": module, "name": "f"})
                          for module, name in rows.items()))
    (kernel.folder / "skipped").touch()
    kernel.state = state


@pytest.mark.parametrize("spec, rows", [
    ("two:f", ["f@two"]), ("two:*", ["f@two"]), ("f", ["f", "f@two"])])
def test_another_modules_function_is_not_taken_for_the_named_one(kernel, spec, rows):
    namesakes(kernel, attached=["one"])
    kpmc("record", "-d.01", "-a", spec, "none/*")
    assert kernel.commands == [f"attach {spec}", "enable none/*"]
    assert [row["name"] for row in recorded()["regions"]] == [f"probe/{row}" for row in rows]


@pytest.mark.parametrize("option", ["--callees", "--inside"])
def test_an_ambiguous_function_is_refused(kernel, option):
    namesakes(kernel)
    assert "give one:f or two:f" in fails("record", "-d.01", option, "f")
    assert kernel.commands == ["attach f"]


def test_the_likely_causes_of_no_calls_are_named(kernel):
    kernel.state = lambda n: snapshot(region("probe/f", filter={"pid": 5}))
    for text in (run("record", "-d.01", "-af").stderr, kpmc("report")):
        assert re.search("the filter .* inlined .* began before .* still running at its end", text)


def test_other_tracers_are_named_beside_the_figures(kernel):
    functions = ["alone", "graphed", "doubled", "inside", "sys_call", "copied", "namesake"]
    kernel.state = lambda n: traced(*(call(f, 10) for f in functions), times=n + 1)
    for name, text in {
        "tracing/current_tracer": "nop\n",
        "tracing/instances/mine/current_tracer": "function_graph\n",
        "tracing/enabled_functions":
            "alone [m] (1) R  \ttramp: 0xffff (kprobe_ftrace_handler+0x0/0x1c0)\n"
            "graphed [m] (2) R  \t->arch_ftrace_ops_list_func+0x0/0x1a0\n\tdirect-->x (3)\n"
            "__x64_sys_call [m] (1)\ncopied.isra.0 [m] (1)\nnamesake (1)\n",
        "kprobes/list":
            "f104  k  alone+0x4  m [FTRACE]\nf104  k  alone+0x4  m [DISABLED][FTRACE]\n"
            "f204  k  graphed+0x4  m [FTRACE]\nf300  k  doubled+0x0  m \nf300  k  doubled+0x0  m \n"
            "f400  k  inside+0x0  m \nf418  k  inside+0x18  m \nf500  r  namesake+0x0    \n",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    errors, graph = run("record", "-d.01").stderr, "function_graph (instance mine)"
    assert {row["name"][6:]: row.get("other_tracer") for row in recorded()["regions"]} == {
        "alone": None, "graphed": graph, "doubled": "kprobe", "inside": "kprobe",
        "sys_call": graph, "copied": graph, "namesake": None}
    text = kpmc("report")
    for table in text.split("\n\n")[1:4]:
        assert line_of(table, "probe/doubled")[-1] == "kprobe"
    for said in (errors, text, kpmc("doctor"), run("report", "-fcsv").stderr):
        assert "probe/doubled, probe/inside: another tracer, kprobe, is on it" in said
    assert f"warn  other tracers  {graph} is on" in kpmc("doctor")
