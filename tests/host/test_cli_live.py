# SPDX-License-Identifier: GPL-2.0
"""doctor, list and bench against a mock of the debugfs folder; help, manual, completion."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from cli_command import BUILD, SOURCE, binary, environment, fails, kpmc, line_of, run, start, write
from cli_data import benchmark, region, snapshot
from cli_mock import SESSION, mock_fixture

kernel = mock_fixture()
COMMANDS = ["doctor", "selftest", "list", "top", "record", "report", "bench", "diff"]


def test_doctor_without_the_files():
    result = run("doctor")
    assert result.returncode == 1
    assert re.search(r"FAIL +debugfs .*missing\n +fix: ", result.stdout)


def test_doctor_passes_on_what_the_kernel_knows(kernel):
    kernel.state = lambda n: snapshot(warnings=["KASAN is on"], core_types=[{
        "name": "cpu", "cpus": "0-3", "read": "perf", "state": "degraded", "self_check": "failed",
        "cause": "others hold every counter",
        "events": {"cycles": {"floor": 31, "cost": 150}, "instructions": None}}])
    text = kpmc("doctor")
    for finding in ["warn +core type .*others hold every counter", "warn +self-check +failed",
                    "floor +cycles 31, instructions n/a", "cost +cycles 150", "warn +kernel +KAS"]:
        assert re.search(finding, text)
    assert "warn  kernel" in kpmc("doctor", "--restore")
    assert kernel.commands == []


def test_list(kernel):
    kernel.state = lambda n: snapshot(region("a/x", [1]), region("b/y", enabled=False),
                                      benchmarks=[benchmark("a/copy")])
    text = kpmc("list")
    assert line_of(text, "b/y")[1] == "disabled" and line_of(text, "a/copy")[1] == "idle"
    assert line_of(text, "time")
    assert kpmc("list", "--names", "a/*") == "a/x\na/copy\n"
    assert "nothing matches 'c*'" in fails("list", "regions", "c*")


def add_copy(kernel, module):
    folder = kernel.folder.with_name(f"kpmc.{module}")
    folder.mkdir()
    (folder / "control").touch()
    data = snapshot(region(f"{module}/rx", enabled=False), features=[])
    write(folder / "snapshot.json", data)
    write(folder / "session", {**data, "session": SESSION})
    return folder


def test_copies_are_shown_and_can_be_chosen(kernel):
    add_copy(kernel, "other")
    folder = add_copy(kernel, "my_nic")
    Path("kpmc.json").touch()
    assert kpmc("list", "--names", "copies") == "my_nic\nother\n"
    assert line_of(kpmc("list"), "my_nic") and "my_nic" not in kpmc("list", "--names")
    assert re.search(r"ok +copies +my_nic, other ", kpmc("doctor"))
    for command in ("list", "top", "record"):
        assert "private copy in: my_nic, other\n" in fails(command, "my_nic/*")
        assert re.search("no module 'gone' .*my_nic, other", fails(command, "--copy=gone", "x"))
    assert "takes the name of a module" in fails("top", "--copy", "../x")

    assert kpmc("list", "--copy", "my-nic", "--names", "regions") == "my_nic/rx\n"
    assert line_of(kpmc("top", "--copy", "my-nic", "-n1", "-d.01"), "my_nic/rx")
    text = kpmc("doctor", "--copy", "my-nic")
    assert line_of(text, "ok")[-1] == "my_nic" and f"{folder}\n" in text
    kpmc("record", "--copy", "my-nic", "-d.01", "--slowest=0")
    assert (folder / "control").read_text().startswith("as 7 enable *\n") and kernel.lines == []


@pytest.mark.parametrize("arguments, feature", [
    ("record -d1 --tasks", "tasks"), ("record -d1 --force -e time --vm 1", "guest"),
    ("record -d1 -a f", "attach"), ("top --tasks", "tasks"), ("bench x", "bench"),
    ("list benchmarks x", "bench"),
])
def test_a_missing_feature_is_named_before_anything_changes(kernel, arguments, feature):
    others = [name for name in ("guest", "tasks", "attach", "bench") if name != feature]
    kernel.state = lambda n: snapshot(region("a/x", enabled=False), features=others)
    assert f"needs the feature '{feature}', which is left out" in fails(*arguments.split())
    assert kernel.commands == []


def with_benchmarks(kernel, *more):
    def state(n):
        results = [benchmark("b/sum.plain", {"time": [10] * 9}),
                   benchmark("b/sum.vector", {"time": [4] * 9}), *more]
        if not kernel.commands:
            results = [benchmark(result["name"]) for result in results]
        return snapshot(region("a/x", [1]),
                        benchmarks=[*results, benchmark("b/earlier", {"time": [1] * 9})])
    kernel.state = state


def test_bench_compares_and_saves_only_its_own_run(kernel):
    with_benchmarks(kernel)
    text = kpmc("bench", "b/*", "--compare", "-r9", "--mean=50", "-C1", "--irqs-off", "-ecycles",
                "-oout")
    assert kernel.commands == ["bench b/* rounds=9 mean=50 cpu=1 irqs=off events=cycles"]
    assert "-60.0%" in text and text.endswith("faster: b/sum.vector\n")
    saved = json.loads(Path("out").read_text())
    assert (saved["format"], saved["kind"], saved["regions"]) == (1, "benchmarks", [])
    assert [result["name"] for result in saved["benchmarks"]] == ["b/sum.plain", "b/sum.vector"]
    assert "2 equivalent" in kpmc("diff", "out", "out")


def test_bench_reports_failures(kernel):
    with_benchmarks(kernel, benchmark("b/bad", state="failed", error="no memory", run=1))
    assert "no benchmark matches" in fails("bench", "c/*")
    assert "--rounds takes one value" in fails("bench", "-r5", "-r7", "b/*")
    assert "nothing to compare" in fails("bench", "--compare", "b/bad")
    result = run("bench", "b/*")
    assert result.returncode == 1
    assert "b/bad failed: no memory" in result.stdout and line_of(result.stdout, "b/sum.plain")
    kernel.refuse("[    1.000000] error: CPU 9 is offline\n  command: bench b/* cpu=9\n")
    assert "CPU 9 is offline" in fails("bench", "-C9", "b/*")


def test_bench_shows_progress_on_a_terminal(kernel):
    kernel.state = lambda n: snapshot(benchmarks=[
        benchmark("b/x", state="running", run=1, rounds_done=5, rounds_total=10) if n == 1 else
        benchmark("b/x", {"time": [1]} if n else None)])
    master, terminal = pty.openpty()
    assert start("bench", "b/x", stdout=subprocess.DEVNULL, stderr=terminal).wait(120) == 0
    assert b"[############            ]  50% b/x" in os.read(master, 4096)
    os.close(master)
    os.close(terminal)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manuals_have_every_option(command):
    text = kpmc(command, "--help")
    assert f"usage: kpmc {command}" in text and command in kpmc("--help")
    page = (SOURCE / "kpmc.1").read_text().replace("\\-", "-")
    section = page.partition(f".SH {command.upper()}\n")[2].partition(".SH")[0]
    assert section
    for option in re.findall(r"^  (?:-., |    )(--[a-z-]+)", text, re.M):
        assert option in section


def test_the_version_is_that_of_dkms_conf():
    version = re.search(r'PACKAGE_VERSION="(.+)"', (SOURCE.parents[1] / "dkms.conf").read_text())[1]
    assert kpmc("--version") == f"kpmc {version}, file format 1\n"


def test_usage_mistakes():
    assert "'recrod' is not a command" in fails("recrod")
    assert "unknown option --fast" in fails("report", "--fast")
    assert "-o needs a value" in fails("report", "-o")


@pytest.mark.parametrize("line, offers", [
    ("kpmc re", "record report"), ("kpmc diff --t", "--threshold"), ("kpmc report -f c", "csv"),
    ("kpmc report --format=h", "html"), ("kpmc record -e cycles,tim", "cycles,time"),
    ("kpmc top a/x:", "0"), ("kpmc bench b", "b/copy"), ("kpmc record -d ", ""),
    ("kpmc top --copy m", "my_nic"), ("kpmc top --copy my_nic m", "my_nic/rx"),
    ("kpmc top c/y:", r"\<it\'s\>"),
])
def test_completion(kernel, line, offers):
    kernel.state = lambda n: snapshot(region("a/x:0"), region("c/y:<it's>"),
                                      benchmarks=[benchmark("b/copy")])
    add_copy(kernel, "my_nic")
    script = ('. "$0"; PATH=$1:$PATH COMP_LINE=$2 COMP_POINT=${#2}; shift 2; COMP_WORDS=("$@"); '
              'COMP_CWORD=$(($# - 1)); _kpmc; echo "${COMPREPLY[*]}"')
    words = re.findall(r"[:=]|[^ :=]+|(?<= )$", line)
    assert subprocess.run(["bash", "-c", script, SOURCE / "kpmc.bash", Path(binary()).parent, line,
                           *words], env=environment(), stdout=subprocess.PIPE,
                          text=True).stdout == offers + "\n"


def test_install(tmp_path):
    binary()
    make = ["make", "-s", "-C", SOURCE, f"O={BUILD}", f"DESTDIR={tmp_path}", "PREFIX=/usr"]
    subprocess.run([*make, "install"], check=True)
    assert (tmp_path / "usr/share/bash-completion/completions/kpmc").exists()
    assert os.access(tmp_path / "usr/bin/kpmc", os.X_OK)
    page = subprocess.run(["man", "--warnings", "-l", tmp_path / "usr/share/man/man1/kpmc.1"],
                          capture_output=True, text=True, env=environment())
    assert "EXIT STATUS" in page.stdout and not page.stderr
    subprocess.run([*make, "uninstall"], check=True)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
