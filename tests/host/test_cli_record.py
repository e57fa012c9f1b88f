# SPDX-License-Identifier: GPL-2.0
"""kpmc record, against a mock of the debugfs folder."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from cli_command import fails, kpmc, run, start
from cli_data import region, snapshot
from cli_mock import mock_fixture

kernel = mock_fixture()

# The number of the read that a recording starts from, if it changes no setting.
FIRST = 2


def record(kernel, reads, *args, stop=signal.SIGINT, status=0, interval=1):
    """Record until the snapshot has been read so often."""
    process = start("record", "-I", interval, *args, stderr=subprocess.PIPE)
    kernel.wait_for_reads(reads)
    process.send_signal(stop)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == status, errors
    return json.loads(Path("kpmc.json").read_text())


def test_only_what_happens_meanwhile_is_recorded(kernel):
    kernel.state = lambda n: snapshot(
        region("a/x", [9999] * 50 + [100, 100, 400] * n, ops=2, dropped={"switched": 7 + n}))
    data = record(kernel, 10)
    row, count = data["regions"][0], len(data["recording"]["intervals_ns"])
    assert (data["format"], data["kind"], data["machine"]["cpu"]) == (1, "recording", "Model 1")
    assert data["recording"]["intervals_ns"] == [100_000_000] * count and count >= 7
    assert (row["calls"], row["ops"], row["dropped"]) == (3 * count, 6 * count, {"switched": count})
    assert row["series"]["events"]["cycles"] == [600] * count
    assert row["events"]["cycles"].items() >= {
        "sum": 600 * count, "min": 100, "p50": 101, "p99": 407, "max": 415,
        "buckets": [[100, 103, 2 * count], [400, 415, count]]}.items()
    assert kernel.lines == ["as 7 ignore", "as 7 enable a/x", "as 7 later slowest * 5",
                            "as 7 slowest * 5"]


def test_a_recording_is_equivalent_to_itself(kernel):
    record(kernel, 10)
    assert "2 equivalent" in kpmc("diff", "kpmc.json", "kpmc.json")


def test_what_others_switch_off_or_change_is_a_gap(kernel):
    def state(n):
        n -= FIRST
        return snapshot(
            region("a/off", [10] * min(max(n, 0), 2), enabled=n < 2),
            region("a/paused", enabled=n not in (1, 2)),
            region("a/sampled", sample=1 if n < 4 else 8, epoch=1 + (n >= 4)),
            region("a/whole"), region("b/idle", enabled=False),
            tasks={"enabled": n < 5, "rows": [{"name": "(idle)", "events": {}}]})

    kernel.state = state
    process = start("record", "-I1", "--tasks", stderr=subprocess.PIPE)
    kernel.wait_for_reads(FIRST + 8)
    process.terminate()
    for text in process.communicate(timeout=120)[1], kpmc("report"):
        assert re.findall(r"warning: (\S+): (.*); calls may be missing from (.*)", text) == [
            ("a/paused", "disabled", "0.00 s to 0.30 s"),
            ("a/off", "disabled", "0.10 s to the end"),
            ("a/sampled", "changed from 'sample 1' to 'sample 8', and the figures mix both",
             "0.30 s to 0.40 s"),
            ("tasks", "switched off", "0.40 s to the end")]
    data = json.loads(Path("kpmc.json").read_text())
    assert data["recording"]["gaps"][0] == {
        "name": "a/paused", "cause": "disabled", "from_ns": 0, "to_ns": 300_000_000}
    # The calls of the interval in which it was disabled are still there to be read.
    assert {row["name"]: row["calls"] for row in data["regions"]}["a/off"] == 2


def test_an_event_that_missed_calls_has_no_total(kernel):
    def state(n):
        row = region("a/x", [10] * n)
        if n == 5:
            row["events"]["cycles"] = None
        return snapshot(row)

    kernel.state = state
    events = record(kernel, 10)["regions"][0]["events"]
    assert events["cycles"] is None and events["instructions"]["per_op"] == 20


@pytest.mark.parametrize("change, cause", [
    ({"boot_id": "boot-2"}, "the boot ID changed"), ({"read": "perf"}, "the read method changed"),
    ({"event_names": ["cycles"]}, "the event list changed"), ({"format": 2}, "newer"),
])
def test_what_cannot_be_subtracted_ends_the_recording(kernel, change, cause):
    kernel.state = lambda n: snapshot(region("a/x", [10] * n), **(change if n > FIRST + 3 else {}))
    assert cause in fails("record", "-I1")
    assert json.loads(Path("kpmc.json").read_text())["regions"][0]["calls"] == 3
    assert "ended early" in kpmc("report")


def test_a_long_recording_joins_its_intervals(kernel):
    kernel.state = lambda n: snapshot({"name": "a/x", "calls": n, "ops": n, "events": {}})
    data = record(kernel, 1040)
    lengths, row = data["recording"]["intervals_ns"], data["regions"][0]
    assert lengths[:513] == [200_000_000] * 512 + [100_000_000]
    assert sum(row["series"]["calls"]) == row["calls"] == sum(lengths) // 100_000_000


def obedient(kernel):
    def state(n):
        attached = [region("probe/f", [5] * n, function={"module": "m", "name": "f"})
                    ] * ("attach m:f" in kernel.commands)
        return snapshot(region("a/x", enabled="enable a/*" in kernel.commands),
                        region("a/x.stage", enabled="enable a/*" in kernel.commands),
                        region("b/y"), *attached,
                        event_list=kernel.setting("events", "cpu/event=1,name=cycles/"))
    kernel.state = state


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_the_session_owns_every_setting_and_the_file_is_whole(kernel, stop):
    obedient(kernel)
    data = record(kernel, 9, "-e", "cycles, branches:k", "-s8", "-a", "m:f", "--tasks", "--vm=5",
                  "a/*", stop=stop)
    assert [row["name"] for row in data["regions"]] == ["a/x", "a/x.stage", "probe/f"]
    assert kernel.lines == ["as 7 " + command for command in [
        "ignore", "attach m:f", "tasks on", "later sample a/* 8", "later enable a/*",
        "sample a/* 8", "enable a/*", "sample probe/f 8", "events cycles,branches:k", "vm 5",
        "later slowest a/* 5", "slowest a/* 5", "slowest probe/* 5"]]


def test_a_command_that_cannot_run_leaves_no_file(kernel):
    assert "cannot run ./none" in fails("record", "a/x", "--", "./none", status=127)
    assert not os.path.exists("kpmc.json")


def test_without_regions_all_that_the_command_loads_are_enabled(kernel):
    kernel.state = lambda n: snapshot(features=[])
    assert "no region matched '*'" in run("record", "--slowest=0", "--", "true").stderr
    assert kernel.lines == ["as 7 later enable *", "as 7 enable *"]


@pytest.mark.parametrize("glob, advised", [("a/*", True), ("b/*", False)])
def test_a_longer_recording_is_advised_only_if_a_row_matched(kernel, glob, advised):
    kernel.state = lambda n: snapshot(region("a/x", [5] * n))
    text = run("record", "-oout.json", glob, "--", "true").stderr
    assert ("record for longer" in text, "no region matched" in text) == (advised, not advised)


def test_clean_is_saved(kernel):
    kernel.state = lambda n: snapshot(region("a/x", [5] * n, clean=True))
    assert record(kernel, FIRST + 2)["regions"][0]["clean"] is True


def test_others_data_needs_force(kernel):
    kernel.state = lambda n: snapshot(region("a/x", [100]))
    assert "discard the data of a/x; use --force" in fails("record", "-d.01", "-ebranches")
    assert "discard the data of a/x; use --force" in fails("record", "-d.01", "-s4")
    assert kernel.lines == []
    kpmc("record", "-d.01", "-e", "cycles,instructions", "-s1")
    assert kernel.commands == ["sample a/x 1", "enable a/x"]
    kpmc("record", "-d.01", "-ebranches", "--force")
    assert kernel.commands[2:] == ["enable a/x", "events branches"]
    assert os.path.exists("kpmc.json.old")


@pytest.mark.parametrize("args, message", [
    (["-o", "no/folder", "-ebranches", "--force"], "cannot write no/folder"),
    (["-a", "f\nreset *"], "holds a blank"), (["-e", "cycles\nreset *"], "a comma is missing"),
    (["-e", "cycles,,branches"], "event 2 of the list is empty"),
    (["-d", "0"], "-d takes a number"),
    (["-d1", "-d2"], "--duration takes one value, but was given '1' and '2'"),
    (["-oa", "--output=b"], "--output takes one value"),
    (["--inside=f", "--inside=g"], "--inside takes one value"),
    (["b/*"], "no region matches 'b/*'"), (["sleep", "1"], "put -- before a command"),
])
def test_a_mistake_changes_nothing(kernel, args, message):
    assert message in fails("record", *args)
    assert kernel.lines == [] and os.listdir() == ["debugfs"]


def test_a_refusal_gives_the_kernels_cause(kernel):
    kernel.state = lambda n: snapshot(region("a/x"), features=[])
    kernel.refuse("[    1.000000] error: stale\n  command: as 7 enable a/x\n"
                  "[    2.000000] error: no memory\n  command: as 7 enable a/x\n"
                  "[    3.000000] error: another's\n  command: enable x\n")
    assert "'enable a/x' was refused: no memory\n" in fails("record")


def test_vendor_names_become_raw_events(kernel, monkeypatch):
    monkeypatch.setenv("LIBPFM_FORCE_PMU", "skl")
    monkeypatch.setenv("SYSFS_PATH", "/nonexistent")
    if "LONGEST_LAT_CACHE:MISS" not in kpmc("list", "--names", "events"):
        pytest.skip("this libpfm4 was built without Intel's tables")
    kpmc("record", "-d.01", "--force", "-e", "longest_lat_cache.miss:k,LONGEST_LAT_CACHE:MISS:c=1",
         "-e", "cycles:u,r412e,cpu/event=1,umask=2/,time")
    assert kernel.commands[-1] == (
        "events cpu/config=0x412e,name=longest_lat_cache.miss:k/k,"
        "cpu/config=0x100412e,name=LONGEST_LAT_CACHE:MISS:c=1/,"
        "cycles:u,r412e,cpu/event=1,umask=2/,time")
    assert "see 'kpmc list events'" in fails("record", "-e", "LONGEST_LAT_CACHE:NONE")


def test_the_command_and_the_duration_end_each_other(kernel):
    result = run("record", "-d", "1000", "--", "sh", "-c", 'echo "$0"; exit 7', "a b")
    assert (result.returncode, result.stdout) == (7, "a b\n")
    assert json.loads(Path("kpmc.json").read_text())["regions"][0]["calls"] >= 1
    kpmc("record", "-d.05", "--", "sleep", "1000")


def test_a_task_that_exits_is_counted_once(kernel):
    def task(pid, name, cycles):
        return {"pid": pid, "name": name, "switches": 1, "events": {"cycles": cycles}}

    def state(n):
        n -= FIRST
        rows = [task(9, "sh" if n < 1 else "worker", 1000 + 10 * n), task(None, "(exited)", 50)] \
            if n < 3 else [{**task(None, "(exited)", 50 + 1025), "switches": 2}]
        return snapshot(tasks={"enabled": True, "epoch": 1, "rows": rows},
                        vm={"pid": 5, "epoch": 1,
                            "events": {"cycles": {"guest": 700 + min(n, 3), "host": None}}})

    kernel.state = state
    data = record(kernel, 9, "--tasks", "--vm", "5")
    assert [(row["name"], row["events"]) for row in data["tasks"]["rows"]] == [
        ("worker", {"cycles": 20, "instructions": None}),
        ("(exited)", {"cycles": 5, "instructions": None})]
    assert data["vm"]["events"]["cycles"] == {"guest": 3, "host": None}
    assert kernel.commands == ["tasks on"]


def tasks(*rows):
    return snapshot(tasks={"enabled": True, "epoch": 1, "rows": [
        {"pid": pid, "name": "t" if pid else "(exited)", "switches": switches,
         "events": {"cycles": cycles, "instructions": 0}} for pid, switches, cycles in rows]})


def task_totals(data):
    rows = data["tasks"]["rows"]
    return sum(row["switches"] for row in rows), sum(row["events"]["cycles"] for row in rows)


def test_tasks_that_come_and_go_keep_the_rows_bounded_and_the_totals_right(kernel):
    """Each of ten snapshots has 500 new tasks. Task 7 is the busiest."""
    def cycles(pids):
        return sum(1000 if pid == 7 else 10 for pid in pids)

    def state(n):
        n = min(max(n - FIRST, 0), 11)
        gone = range(1, 500 * max(n - 1, 0) + 1)
        live = range(gone.stop, gone.stop + 500 * (0 < n < 11))
        return tasks(*((pid, 1, cycles([pid])) for pid in live), (None, len(gone), cycles(gone)))

    kernel.state = state
    data = record(kernel, FIRST + 13, "--tasks")
    pids = [row["pid"] for row in data["tasks"]["rows"]]
    assert 1000 < len(pids) <= 2001 and 7 in pids
    assert task_totals(data) == (5000, 50990)


def test_a_task_that_gets_the_pid_of_another_is_counted_once(kernel):
    kernel.state = lambda n: tasks((9, 5, 100), (None, 0, 0)) if n <= FIRST else \
        tasks((9, 1, 7), (None, 6, 120))
    assert task_totals(record(kernel, FIRST + 3, "--tasks")) == (2, 27)


@pytest.mark.parametrize("options, noted", [
    ([], False), (["-o", "old.json"], True), (["-I", "60000"], True),
])
def test_too_few_intervals_are_noted_only_if_a_comparison_is_likely(kernel, options, noted):
    kernel.state = lambda n: snapshot(region("a/x", [100] * n))
    result = run("record", "-d", "0.05", *options)
    assert result.returncode == 0, result.stderr
    assert ("'kpmc diff' needs 5 intervals" in result.stderr) == noted
