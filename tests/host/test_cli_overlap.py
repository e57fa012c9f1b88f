# SPDX-License-Identifier: GPL-2.0
"""The settings of records that overlap, and of those that are killed."""

import itertools
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from cli_command import kpmc, run, start
from cli_data import region, snapshot
from cli_mock import mock_fixture, wait_until

kernel = mock_fixture(readers=[".", "first", "second"])

EVERYTHING = "-s8 --follow --tasks -p5 -am:f -ebranches --vm=6 a/x"
AT_REST = {"enable a/x": False, "sample a/x": 1, "follow a/x": "off", "filter a/x": "off",
           "tasks": "off", "vm": "off", "events": "cycles,instructions", "attached": False}


def settings(kernel):
    """What the commands so far have made of AT_REST."""
    now = dict(AT_REST)
    for verb, name, *rest in map(str.split, kernel.commands):
        if verb == "attach" and now["attached"]:
            continue
        if verb in ("attach", "detach"):
            now = {key: value for key, value in now.items() if "probe/" not in key}
            now["attached"] = verb == "attach"
        elif verb in ("enable", "disable"):
            now[f"enable {name}"] = verb == "enable"
        elif rest:
            now[f"{verb} {name}"] = int(rest[0]) if verb == "sample" else rest[-1]
        else:
            now[verb] = name
    return now


def state(kernel):
    def row(name):
        pid = now.get(f"filter {name}", "off")
        return region(name, enabled=now.get(f"enable {name}", True),
                      sample=now.get(f"sample {name}", 1), follow=now.get(f"follow {name}") == "on",
                      filter=None if pid == "off" else {"pid": int(pid)},
                      function={"module": "m", "name": "f"} if "probe/" in name else None)

    now = settings(kernel)
    return snapshot(row("a/x"), row("b/y"), *[row("probe/f")] * now["attached"],
                    event_list=now["events"], tasks={"enabled": now["tasks"] == "on"},
                    vm=None if now["vm"] == "off" else {"pid": int(now["vm"]), "events": {}})


@pytest.fixture(autouse=True)
def obey(kernel):
    kernel.state = lambda n: state(kernel)


def begin(folder, args):
    process = start("record", "-I10", *args.split(), cwd=folder, stderr=subprocess.PIPE)
    process.said = "".join(itertools.takewhile(lambda line: "Ctrl-C" not in line, process.stderr))
    return process


def end(process, how=signal.SIGTERM):
    process.send_signal(how)
    errors = process.stderr.read()
    assert process.wait() == (-how if how == signal.SIGKILL else 0), errors
    return errors


def by_hand(kernel, *commands):
    (kernel.folder / "control").write_text("".join(f"{line}\n" for line in commands))


def left_behind():
    return re.findall(r"warn +left behind .*; '(.*)' undoes it", kpmc("doctor"))


@pytest.mark.parametrize("args", [EVERYTHING, "-af --tasks a/x"])
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_the_last_record_restores_what_the_first_has_set(kernel, args, how):
    first = begin("first", EVERYTHING)
    during = settings(kernel)
    second = begin("second", args)
    assert ("a/x has the filter 'pid 5'" in second.said) == (args != EVERYTHING)
    end(first, how)
    assert settings(kernel) == during and left_behind() == []
    assert "may be missing" not in end(second)
    assert settings(kernel) == AT_REST and left_behind() == []
    assert json.loads(Path("second/kpmc.json").read_text())["recording"]["gaps"] == []


def test_a_record_of_other_regions_holds_nothing_back(kernel):
    first, second = begin("first", "-s8 --tasks -af a/x"), begin("second", "b/y")
    end(first)
    assert settings(kernel) == AT_REST
    end(second)


@pytest.mark.parametrize("first_ends_first", [True, False])
def test_a_setting_that_two_have_changed_returns_to_its_first_value(kernel, first_ends_first):
    first, second = begin("first", "-s8 a/x"), begin("second", "-s4 a/x")
    errors = end(first if first_ends_first else second)
    assert settings(kernel)["sample a/x"] == (4 if first_ends_first else 8)
    end(second if first_ends_first else first)
    assert settings(kernel) == AT_REST
    assert ("changed from 'sample 8' to 'sample 4'" in errors) == first_ends_first


def test_what_was_set_by_hand_meanwhile_stays(kernel):
    process = begin("first", "-s8 -af a/x")
    by_hand(kernel, "sample a/x 3", "detach f")
    errors = end(process)
    assert "probe/f: detached" in errors and "'sample a/x 3', so it stays" in errors
    assert settings(kernel) == {**AT_REST, "sample a/x": 3}


def test_doctor_finds_and_undoes_what_a_killed_record_left(kernel):
    by_hand(kernel, "sample b/y 2")
    process = begin("first", EVERYTHING)
    assert left_behind() == []
    end(process, signal.SIGKILL)
    assert left_behind() == [
        "events cycles,instructions", "vm off", "follow probe/f off", "sample probe/f 1",
        "disable a/x", "follow a/x off", "sample a/x 1", "filter a/x off", "tasks off",
        "detach m:f"]
    assert "left settings behind" in run("record", "-d.01", "a/x").stderr
    assert "10 settings" in kpmc("doctor", "--restore")
    assert settings(kernel) == {**AT_REST, "sample b/y": 2} and left_behind() == []


def test_doctor_does_not_blame_a_record_for_what_was_set_since(kernel):
    end(begin("first", "-s8 a/x"), signal.SIGKILL)
    by_hand(kernel, "sample a/x 3")
    assert left_behind() == ["disable a/x"]
    by_hand(kernel, "sample a/x 8")
    assert left_behind() == ["disable a/x"]
    kernel.state = lambda n: {**state(kernel), "boot_id": "boot-2"}
    assert left_behind() == []


def test_doctor_finds_the_functions_of_a_record_that_was_killed_as_it_attached(kernel):
    def kill_when_attached(n):
        if kernel.commands:
            process.kill()
        return state(kernel)

    with kernel.lock:
        kernel.state = kill_when_attached
        process = start("record", "-a", "f*", cwd="first")
    process.wait()
    assert left_behind() == ["detach m:f"]


def test_doctor_finds_a_command_that_outlives_its_record():
    process = start("record", "b/y", "--", "sh", "-c", "trap '' TERM; echo $$; exec sleep 1000",
                    cwd="first", stdout=subprocess.PIPE)
    pid = int(process.stdout.readline())
    before = kpmc("doctor")
    process.kill()
    process.wait()
    after = kpmc("doctor")
    os.kill(pid, signal.SIGKILL)
    assert "left behind" not in before and f"process {pid}, the command of a killed" in after
    wait_until(lambda: "left behind" not in kpmc("doctor"))


def test_a_record_without_a_journal_warns_and_still_restores(kernel):
    (kernel.folder / ".records").touch()
    result = run("record", "-d.01", *EVERYTHING.split())
    assert result.returncode == 0 and settings(kernel) == AT_REST
    assert result.stderr.count("other records and doctor do not know of this one") == 1
