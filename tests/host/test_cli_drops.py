# SPDX-License-Identifier: GPL-2.0
"""The warning that a large share of a row's spans was dropped."""

import re

import pytest

from cli_command import SOURCE, kpmc, line_of, run, write
from cli_data import region, snapshot
from cli_mock import mock_fixture

kernel = mock_fixture()


def row(name, calls, follow=False, **dropped):
    result = region(name, [100] * calls, dropped=dropped, follow=follow, callers=[])
    result["events"]["cycles"]["self"] = 100 * calls
    return result


def state(n):
    return snapshot(row("probe/half", n, switched=n), row("probe/few", 99 * n, switched=n),
                    row("probe/all", 0, missed=3 * n), row("probe/idle", 0))


def report(tmp_path, *rows, **keys):
    return kpmc("report", "--no-histograms", write(tmp_path / "in", snapshot(*rows, **keys)))


@pytest.mark.parametrize("command, stream", [
    ("report in", "stdout"), ("report -fhtml in", "stdout"), ("top -n1 -d.01", "stdout"),
    *((f"report -f{name} in", "stderr") for name in ("csv", "json", "prometheus", "folded")),
    ("report -fpprof -o out in", "stderr"),
    ("list", "stderr"), ("list regions", "stderr"), ("record -d.01", "stderr"),
])
def test_it_comes_wherever_the_row_is_shown(kernel, tmp_path, command, stream):
    kernel.state = lambda n: state(n + 1)
    write(tmp_path / "in", state(1))
    result = run(*command.split())
    text = getattr(result, stream)
    assert re.findall(r"warning: probe/(\w+) dropped: \d+ (\w+); its figures lack (\d+)%",
                      text) == [("all", "missed", "100"), ("half", "switched", "50")]
    assert text.count("'record --follow' keeps") == 1 and "missed: the probe missed" in text
    assert result.returncode == 0 and (result.stdout + result.stderr).count("figures lack") == 2


@pytest.mark.parametrize("command", [
    "report -fcsv in probe/few", "list --names", "list benchmarks", "list probe/few",
    "top -n1 -d.01 probe/few", "record -d.01 probe/few"])
def test_it_does_not_come_for_rows_that_are_not_shown(kernel, tmp_path, command):
    kernel.state = lambda n: state(n + 1)
    write(tmp_path / "in", state(1))
    result = run(*command.split())
    assert result.returncode == 0 and "warning" not in result.stdout + result.stderr


def test_a_tenth_is_large_and_only_all_is_100(tmp_path):
    text = report(tmp_path, row("a/under", 91, nested=10), row("a/at", 90, nested=10),
                  row("a/nearly", 1, nested=10**6))
    assert re.findall(r"warning: a/(\w+) .* (\d+)%", text) == [("nearly", "99"), ("at", "10")]
    assert "# a/under dropped: 10 nested\n" in text


def test_the_tree_and_the_plots_are_marked(tmp_path):
    path = write(tmp_path / "in", state(1))
    text, page = kpmc("report", path), kpmc("report", "-fhtml", path)
    assert line_of(text, "probe/half")[-1] == "50%" and "%" not in line_of(text, "probe/few")[-1]
    assert re.search(r"^probe/half: cycles per call .*, 50% dropped$", text, re.M)
    assert "<summary>probe/half, 50% dropped<" in page and ", 50% dropped</title>" in page


def test_each_of_the_kernels_reasons_has_a_remedy(tmp_path):
    source = (SOURCE.parents[1] / "lib/core/record/record.c").read_text()
    reasons = re.findall(r'\[KPMC_DROP_\w+\] = "(\w+)"', source)
    text = report(tmp_path, *(row(f"a/{reason}", 1, novel=1, **{reason: 2}) for reason in reasons))
    assert len(reasons) >= 8 and set(re.findall(r"^# (\w+): .*; ", text, re.M)) >= set(reasons)


def test_a_region_that_follows_is_not_told_to(tmp_path):
    text = report(tmp_path, row("a/x", 1, follow=True, switched=1))
    assert "ended in another task" in text and "--follow" not in text


@pytest.mark.parametrize("follow", [False, True])
def test_a_clean_region_is_not_told_to_follow(tmp_path, follow):
    text = report(tmp_path, {**row("a/x", 1, follow, switched=1), "clean": True},
                  {**row("probe/few", 99, follow, switched=1), "clean": True})
    assert "which 'clean' drops" in text and "--follow" not in text
    assert "which 'clean' drops" in kpmc("report", "-",
                                         input=kpmc("report", "-fjson", tmp_path / "in"))


def test_a_tasks_switches_include_the_dropped(tmp_path):
    task = {"pid": 7, "name": "t", "switches": 8, "dropped": 2, "events": {}}
    assert "warning: t (pid 7) dropped: 2 switches; its figures lack 25%" in report(
        tmp_path, tasks={"rows": [task]})


def test_hundreds_of_rows_take_few_lines(tmp_path):
    text = report(tmp_path, *(row(f"a/many{i}", 10, switched=10 + i) for i in range(300)),
                  *(row(f"a/few{i}", 20, switched=1) for i in range(300)))
    notes = text.rpartition("\n\n")[2].splitlines()
    assert len(notes) == 18 and notes[0].startswith("# warning: a/many299 ")
    assert "293 more rows dropped 50% or more" in notes[7] and "292 more rows" in notes[-1]
