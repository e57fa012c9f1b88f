# SPDX-License-Identifier: GPL-2.0
"""kpmc top against a mock of the debugfs folder, in batch mode and in a terminal."""

import re
import subprocess
import time

import pytest

from cli_command import binary, environment, fails, kpmc, line_of, run
from cli_data import measure, region, snapshot
from cli_mock import mock_fixture

kernel = mock_fixture()
EVENTS = ["cycles", "instructions", "branches", "branch-misses", "L1-dcache-loads",
          "L1-dcache-load-misses", "cpu/event=0x1c7,umask=0x20,cmask=1/k", "cache-misses"]
UNITS = {"k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}


class Terminal:
    def tmux(self, *args):
        return subprocess.run(["tmux", "-u", "-f/dev/null", "-S", "tmux", *args], env=environment(),
                              stdout=subprocess.PIPE, text=True, check=True).stdout

    def start(self, width, options=""):
        self.tmux("new", "-d", f"-x{width}", "-y24",
                  f"env -u COLUMNS '{binary()}' top -d.1 {options}; echo status $?; read line")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, width, height=24):
        self.tmux("resize-window", f"-x{width}", f"-y{height}")

    def expect(self, pattern):
        deadline = time.monotonic() + 120
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p"), re.S):
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)
        return screen


@pytest.fixture
def terminal(kernel):
    result = Terminal()
    yield result
    result.tmux("kill-server")


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def top(*args):
    return kpmc("top", "-n1", "-d.01", *args)


def busy(n):
    return snapshot(region("a/rare", [5000] * n), region("a/idle"),
                    region("a/often", [9] * 30 + [100] * 10 * n, sample=4))


def test_it_prints_rates_without_a_terminal(kernel):
    kernel.state = busy
    assert [line.split()[:4] for line in top("-s", "calls/s").splitlines()[2:]] == [
        ["a/often", "400", "400", "100.0"], ["a/rare", "10", "10", "5000.0"],
        ["a/idle", "0", "0", "n/a"]]
    assert "no column 'speed'" in fails("top", "-s", "speed")
    assert kernel.commands == []


def test_the_keys(kernel, terminal):
    kernel.state = busy
    terminal.start(100)
    terminal.expect(r"a/rare +10 .*a/often.* a/rare: cycles per call .*4864 +5119 +1 +100.0% +#")
    terminal.press("End", "e")
    terminal.expect(r"a/often: instructions per call .*200 +207 +10 ")
    terminal.press("Right", "Right")
    terminal.expect(r"a/often +400.*a/rare +10.*a/idle.*a/often: instructions")
    terminal.press("r")
    terminal.expect(r"a/idle.*a/rare +10.*a/often +400")
    kernel.state = lambda n: snapshot(*busy(n)["regions"], region(
        "a/io", [0] * n, latency=True, events={"time": measure([7000] * n)}))
    terminal.expect("l: latencies")
    terminal.press("l")
    terminal.expect(r"Latency regions .*ns/op.*a/io +10 +10 +7000.0 .*a/io: ns per call .*6912 ")
    terminal.resize(20, 3)
    terminal.press("t", "Down", "t")
    terminal.resize(100)
    terminal.press("q")
    terminal.expect("status 0")


def crowded(n, nr_events=8):
    """Everything that makes a table wide."""
    events = EVENTS[:nr_events]

    def row(name, cost, **keys):
        return region(name, [0] * n, **{
            "events": {event: measure([cost + i] * n) for i, event in enumerate(events)},
            "bytes": 1500 * n, **keys})

    return snapshot(
        row("nic/" + "long_" * 20 + "name", 123_456_789_012_345, sample=1000, core_type="cpu_atom"),
        row("nic/" + "日本" * 20, 88_123, dropped={"switched": n}),
        row("nic/poll", 7, filter={"pid": 4194303, "cpus": "0-3,8", "inside": "nic/interrupt"}),
        row("nic/io", 0, latency=True, events={"time": measure([987_654_321_000] * n)}),
        event_names=events, tasks={"rows": [{
            "pid": 4194303, "name": "kworker/u64:12", "core_type": "cpu_atom", "switches": 999 * n,
            "events": dict.fromkeys(events, 12_345_678_901 * n)}]})


def columns(text):
    return len(text) + len(re.findall("[日本]", text))


def number(figure):
    return float(figure[:-1]) * UNITS[figure[-1]] if figure[-1] in UNITS else float(figure)


def figures(lines):
    """The columns of figures of the table that begins @lines, by title."""
    lines = [re.sub("[日本]", "__", line) for line in lines]
    titles = list(re.finditer(r"\S+", lines[1]))[1:]
    rows = lines[2:5] if lines[0].startswith("Regions") else lines[2:3]
    return {title[0]: [row[:title.end()].split()[-1] for row in rows]
            for title in titles if title[0] not in ("sampling", "filter")}


def assert_whole(lines, wide):
    """Each figure is that of the @wide table, to three digits."""
    right = figures(wide.splitlines())
    for title, shown in figures(lines).items():
        pattern = re.escape(title).replace("insn", "ins(n|tructions)").replace(r"\.\.\.", ".*")
        expected = next(right[name] for name in right if re.fullmatch(pattern, name))
        for a, b in zip(shown, expected, strict=True):
            assert a == b or title != "pid" and number(a) == pytest.approx(number(b), rel=0.005)


@pytest.mark.parametrize("nr_events, width", [(1, 80), (2, 80), (8, 80), (8, 47), (2, 21)])
def test_batch_mode_fits_and_cuts_no_figure(kernel, monkeypatch, nr_events, width):
    kernel.state = lambda n: crowded(n, nr_events)
    monkeypatch.setenv("COLUMNS", str(width))
    for options in [], ["--tasks"]:
        for table, wide in zip(top(*options).split("\n\n"), top("-w", *options).split("\n\n"),
                               strict=True):
            assert max(map(columns, table.splitlines())) <= width
            assert len(figures(table.splitlines())) >= (1 if width < 80 else 3)
            assert_whole(table.splitlines(), wide)


def test_the_sample_nic_loses_only_an_empty_column(kernel):
    kernel.state = lambda n: snapshot(region("kpmc_vnic/rx_poll.refill", [88_063] * n, ops=32))
    result = run("top", "-n2", "-d.01")
    assert result.stdout.splitlines()[1:3] == [
        "region                   calls/s ops/s cycles/op insn/op  ipc   p50   p99   max",
        "kpmc_vnic/rx_poll.refill      10   320    2752.0  5503.9 2.00 88063 88063 88063"]
    assert result.stderr == "kpmc: not all columns fit; --wide shows them\n"
    assert line_of(top("--wide"), "region")[4::5] == ["instructions/op", "dropped/s"]


def test_a_pipe_gets_everything_and_a_terminal_what_fits(kernel, terminal, monkeypatch):
    kernel.state = lambda n: snapshot(region("kpmc_vnic/rx_poll.refill", [88_063] * n, ops=32))
    monkeypatch.delenv("COLUMNS")
    assert top() == top("--wide")
    terminal.start(80, "-b -n1")
    terminal.expect(r"insn/op .* max\n[^\n]* 88063\n.*status 0")


def test_what_was_asked_for_stays(kernel):
    kernel.state = crowded
    assert "cache-misses/op" in line_of(top("-e", "cache-misses"), "region")
    assert {"max", "dropped/s", "filter"} <= set(line_of(top("-s", "max"), "region"))
    for title in "insn/byte", "instructions/byte":
        assert "insn/byte" in line_of(top("-s", title), "region")


def test_shortened_names_still_differ(kernel):
    kernel.state = lambda n: snapshot(*(region(f"nic/{'a' * 20}{i}{'b' * 60}") for i in range(3)))
    assert len({line.split()[0] for line in top().splitlines()[2:]}) == 3


def test_the_screen_fits_and_warns(kernel, terminal):
    kernel.state = crowded
    wide = top("--wide")
    terminal.start(80)
    screen = terminal.expect(r"hidden\n.*100.0% +#+\n.*q quit")
    assert_whole(screen.splitlines(), wide)
    assert re.search(r"# warning:\n# nic/日本.*50%.*'record --follow' keeps", screen, re.S)
    assert {"calls/s", "cycles/op", "dropped/s"} <= set(figures(screen.splitlines()))
    terminal.resize(41)
    screen = terminal.expect(r"^Regions,[^\n]*\n[^\n]{1,41}\n.* to\n\d{15}  \d{15}\n.*sort")
    assert_whole(screen.splitlines(), wide)
