# SPDX-License-Identifier: GPL-2.0
"""The file of a record that is killed or fails, and the recordings that were there before."""

import json
import os
import resource
import subprocess
from pathlib import Path

import pytest

from cli_command import fails, kpmc, run, start
from cli_data import region, snapshot
from cli_mock import mock_fixture, wait_until

kernel = mock_fixture(readers=[".", "other"])

EARLIER = {"kpmc.json": "last", "kpmc.json.old": "older"}


@pytest.fixture
def earlier(kernel):
    for name, text in EARLIER.items():
        Path(name).write_text(text)


def files():
    """The text of each file, or "new" for a recording."""
    texts = {path.name: path.read_text() for path in Path().glob("kpmc.json*")}
    return {name: "new" if text.startswith("{") else text for name, text in texts.items()}


def saved():
    """The recording, or None while there is none."""
    try:
        text = Path("kpmc.json").read_text()
    except FileNotFoundError:
        return None
    return None if text in EARLIER.values() else json.loads(text)


def saved_calls():
    data = saved()
    return data["regions"][0]["calls"] if data else 0


def kill(process):
    process.kill()
    process.wait()
    Path("kpmc.json.kpmc~").unlink(missing_ok=True)


def limit_size(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_record_that_is_killed_at_once_leaves_a_file_and_ends_its_command(kernel):
    process = start("record", "--", "sh", "-c", "kill -KILL $PPID; exec sleep 1000",
                    stdout=subprocess.PIPE)
    # The command holds the pipe open for as long as it runs.
    process.communicate(timeout=120)
    assert "cut short" in saved()["recording"]["cut_short"]
    assert "ended early: it was cut short" in kpmc("report")
    for name in "csv", "json", "prometheus", "html":
        assert "a/x" in kpmc("report", "-f", name)
    assert run("diff", "-t5", "kpmc.json", "kpmc.json", leaks=False).returncode in (2, 3)


def test_a_long_interval_is_saved_in_parts(kernel, earlier):
    kernel.state = lambda n: snapshot(region("a/x", [100], epoch=n))
    process = start("record", "-I", 3600_000)
    wait_until(lambda: saved_calls() >= 2)
    kill(process)
    data = saved()
    row = data["regions"][0]
    assert data["recording"]["intervals_ns"] == [row["calls"] * 100_000_000]
    assert (row["series"]["calls"], row["restarts"]) == ([row["calls"]], 1)
    assert data["recording"]["cut_short"] and "a/x" in kpmc("diff", "kpmc.json", "kpmc.json")
    assert files() == {"kpmc.json": "new", "kpmc.json.old": "last", "kpmc.json.old.1": "older"}


def test_a_large_checkpoint_joins_its_intervals_and_the_last_version_does_not(kernel):
    events = [f"e{i}" for i in range(16)]
    kernel.state = lambda n: snapshot(*({"name": f"a/r{i}", "calls": n, "ops": n, "events": {}}
                                        for i in range(60)), event_names=events)
    process = start("record", "-I1")
    wait_until(lambda: saved_calls() > 64)
    data = saved()
    process.terminate()
    lengths, row = data["recording"]["intervals_ns"], data["regions"][0]
    assert 32 < len(lengths) <= 64
    assert sum(row["series"]["calls"]) == row["calls"] == sum(lengths) // 100_000_000
    assert process.wait() == 0 and saved()["recording"]["cut_short"] is None
    assert len(saved()["recording"]["intervals_ns"]) > 64


@pytest.mark.parametrize("args, status, expected", [
    ("-- true", 0, {"kpmc.json": "new", "kpmc.json.old": "last"}),
    ("-o kpmc.json -- true", 0, {"kpmc.json": "new", "kpmc.json.old": "older"}),
    ("-- false", 1, {"kpmc.json": "new", "kpmc.json.old": "last", "kpmc.json.old.1": "older"}),
    ("-o kpmc.json -- false", 1,
     {"kpmc.json": "new", "kpmc.json.old": "older", "kpmc.json.old.1": "last"}),
    ("-- ./none", 127, EARLIER), ("-o kpmc.json -- ./none", 127, EARLIER), ("b/y", 1, EARLIER),
])
def test_only_a_success_deletes_an_earlier_recording(earlier, args, status, expected):
    result = run("record", *args.split(), leaks=False)
    assert (result.returncode, files()) == (status, expected)
    assert ("is kept as" in result.stderr) == (len(expected) == 3)


def test_no_room_is_found_before_anything_changes(kernel, earlier):
    args = "-s4", "--force", "--", "touch", "ran"
    assert "cannot write kpmc.json: File too" in fails("record", *args, preexec_fn=limit_size(100))
    assert "cannot write /dev/full: No space" in fails("record", "-o/dev/full", *args)
    assert files() == EARLIER and kernel.commands == [] and not os.path.exists("ran")


def test_the_earlier_files_return_if_no_data_could_be_saved(kernel, earlier):
    kernel.state = lambda n: snapshot(region("a/x", [2 ** i for i in range(50)] * n))
    assert "File too large" in fails("record", "-d.01", preexec_fn=limit_size(1500))
    assert kernel.reads > 2 and files() == EARLIER


@pytest.mark.parametrize("room_again", [False, True])
def test_the_last_checkpoint_stays_when_room_runs_out(kernel, earlier, room_again):
    process = start("record", "-I100", stderr=subprocess.PIPE)
    wait_until(saved_calls)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
    assert any("File too large; the recording goes on" in line for line in process.stderr)
    calls = saved_calls()
    if room_again:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    process.terminate()
    errors = process.stderr.read()
    if room_again:
        assert process.wait() == 0 and saved_calls() > calls
        assert files() == {"kpmc.json": "new", "kpmc.json.old": "last"}
    else:
        assert process.wait() == 1 and saved_calls() == calls and saved()["recording"]["cut_short"]
        assert f"kpmc.json has the first {calls / 10:.2f} s, and is marked as cut short" in errors
        assert files() == {"kpmc.json": "new", "kpmc.json.old": "last", "kpmc.json.old.1": "older"}


def test_two_records_cannot_share_a_file(kernel):
    process = start("record")
    wait_until(saved)
    errors = fails("record", "-d.01", "-o", "../kpmc.json", cwd="other")
    process.terminate()
    assert "another record is writing ../kpmc.json" in errors
    assert process.wait() == 0 and files() == {"kpmc.json": "new"}


def test_a_pipe_gets_one_whole_document(kernel):
    data = json.loads(kpmc("record", "-d1.2", "-o-"))
    assert data["recording"]["cut_short"] is None and files() == {}


def test_the_commands_output_stays_out_of_a_recording_on_standard_output(kernel):
    result = run("record", "-o-", "--", "echo", "hello")
    assert json.loads(result.stdout)["kind"] == "recording" and "hello\n" in result.stderr


@pytest.mark.parametrize("command", ["record -d.01", "report debugfs/snapshot.json"])
def test_a_file_that_is_replaced_keeps_its_owner_and_mode(kernel, command):
    """Only root can give a file away. Others may have a second group."""
    owner = (12345, 54321) if os.geteuid() == 0 else (os.geteuid(), [os.getegid(),
                                                                     *os.getgroups()][-1])
    Path("out").write_text("earlier")
    os.chown("out", *owner)
    os.chmod("out", 0o640)
    kpmc(*command.split(), "-oout")
    after = os.stat("out")
    assert (after.st_uid, after.st_gid, after.st_mode & 0o777) == (*owner, 0o640)
    assert "a/x" in Path("out").read_text()
