# SPDX-License-Identifier: GPL-2.0
"""Text from a file or the kernel stays text: it drives no terminal, and is no formula."""

import csv
import io
import json
import re
import subprocess

import pytest

from cli_command import binary, environment, kpmc, write
from cli_data import benchmark, region, snapshot
from cli_mock import mock_fixture

kernel = mock_fixture()
CONTROLS = "".join(map(chr, [*range(1, 0x20), *range(0x7f, 0xa0)]))


def tasks(*names):
    return {"rows": [{"pid": 7 + i, "name": name, "switches": 1, "events": {"cycles": 1}}
                     for i, name in enumerate(names)]}


def everywhere(text, calls=1):
    """A snapshot in which every text that can be chosen is, or begins with, @text."""
    row = region(text, [5] * calls, core_type=text, parent=text, instance=text, total=False,
                 dropped={text: calls}, filter={"cpus": text, "inside": text})
    row["events"][text] = row["events"]["cycles"]
    stage = {**row, "name": f"{text}.s", "instance": None, "stage": text}
    function = region(f"probe/{text}", [5] * calls, callers=[])
    function["events"]["cycles"]["self"] = 5 * calls
    return snapshot(
        row, stage, function, event_names=["cycles", text], tasks=tasks(text), read=text,
        warnings=[text], machine={"cpu": text, "arch": text, "kernel": text},
        origin={"host": text, "date": text}, core_types=[{"name": text, "cause": text}],
        benchmarks=[benchmark(text, {text: [1] * 5}), benchmark("b", state="failed", error=text)])


def harmless(*args, status=0):
    """Both outputs, which must be UTF-8 without control characters, bar the ends of lines."""
    result = subprocess.run([binary(), *args], env=environment(leaks=False),
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    text = result.stdout.decode()
    assert result.returncode == status and not set(text) & set(CONTROLS) - {"\n"}, text
    return text


@pytest.mark.parametrize("command", [
    *(f"report -f{name} in" for name in ("table", "csv", "json", "prometheus", "html", "folded")),
    "diff in in", "diff -fjson in in", "list regions", "list benchmarks", "top -n1 -d.01",
    "top -n1 -d.01 --tasks", "record -d.01 -o-", "doctor",
])
def test_no_control_character_gets_out(kernel, tmp_path, command):
    kernel.state = lambda n: everywhere(CONTROLS, n)
    write(tmp_path / "in", everywhere(CONTROLS))
    assert re.search(r"\\x01|\\u0001", harmless(*command.split()))


@pytest.mark.parametrize("name, shown", [
    (b"\x1b\x7f\xc2\x9b", r"\x1b\x7f\xc2\x9b"), (b"\x9b2J", r"\x9b2J"), (b"\xe6\x97", r"\xe6\x97"),
    (b"\xc0\x9b", r"\xc0\x9b"), (b"\xed\xa0\x80", r"\xed\xa0\x80"),
    (b"\xf4\x90\x80\x80\xff", r"\xf4\x90\x80\x80\xff"), ("ś日🙂".encode(), "ś日🙂"),
])
def test_an_error_spells_out_odd_bytes(name, shown):
    assert harmless("report", name, status=1).startswith(f"kpmc: {shown}: No such file")


def test_json_keeps_the_exact_name(tmp_path):
    path = write(tmp_path / "in", snapshot(tasks=tasks(CONTROLS + "ś")))
    assert json.loads(kpmc("report", "-fjson", path))["tasks"]["rows"][0]["name"] == CONTROLS + "ś"


def test_different_names_stay_different(tmp_path):
    names = {"\x1b": r"\x1b", r"\x1b": r"\x5cx1b", r"\x5cx1b": r"\x5cx5cx1b", "\x9b": r"\xc2\x9b",
             "a\\x2db": "a\\x2db", r"\n": r"\n", "\r": r"\x0d"}
    path = write(tmp_path / "in", snapshot(*map(region, [*names, "\n"])))
    labels = re.findall(r'calls_total{region=(".*")}', kpmc("report", "-fprometheus", path))
    assert list(map(json.loads, labels)) == [*names.values(), "\n"]
    rows = list(csv.DictReader(io.StringIO(kpmc("report", "-fcsv", path))))
    assert [row["name"] for row in rows[::2]] == [*names.values(), r"\x0a"]


@pytest.mark.parametrize("text", [
    "=1", " =1", "\t+1", "\r-1", "\n@A", "\xa0=1", " \t\u3000\u200b\ufeff=1", "\u2003＝1"])
def test_a_formula_is_guarded_in_every_column(tmp_path, text):
    path = write(tmp_path / "in", everywhere(text))
    rows = list(csv.DictReader(io.StringIO(kpmc("report", "-fcsv", path))))
    spelled = re.sub(r"[\t\r\n]", lambda found: f"\\x{ord(found[0]):02x}", text)
    cells = [(column, cell) for row in rows for column, cell in row.items()]
    assert {column for column, cell in cells if cell == f"'{spelled}"} == {
        "name", "core_type", "event", "instance", "stage"}
    assert not [cell for _, cell in cells if cell.startswith(spelled)]


def test_other_names_get_no_apostrophe(tmp_path):
    path = write(tmp_path / "in", snapshot(tasks=tasks(" a=1", " ", "a-b")))
    rows = list(csv.DictReader(io.StringIO(kpmc("report", "-fcsv", path))))
    assert [row["name"] for row in rows[::2]] == [" a=1", " ", "a-b"]
