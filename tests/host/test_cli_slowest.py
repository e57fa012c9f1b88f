# SPDX-License-Identifier: GPL-2.0
"""A row's slowest calls: which record keeps, their types, and what report says of them."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from cli_btf import ENUM, PTR, STRUCT, TYPEDEF, VOID, Btf
from cli_command import fails, kpmc, start, write
from cli_data import region, snapshot
from cli_mock import SESSION, mock_fixture, wait_until

kernel = mock_fixture()

# The read that a recording starts from, if it changes no setting.
FIRST = 2
INT_EAGAIN = 0xfffffff5


@pytest.fixture(autouse=True)
def sysfs(tmp_path, monkeypatch):
    monkeypatch.setenv("SYSFS_PATH", str(tmp_path))
    return tmp_path / "kernel/btf"


def call(cycles, instructions=None, **keys):
    return {"events": {"cycles": cycles, "instructions": instructions or 2 * cycles}, "off_cpu": 0,
            "time_ns": 450_000_000, "cpu": 1, "pid": 42, "tid": 43, "comm": "sh", "context": "task",
            "interrupted": False, "ops": 1, "bytes": 0, "stack": [], "inner": [], **keys}


def function(name, cycles=(), module="vmlinux", **keys):
    return region(f"probe/{name}", cycles, function={"module": module, "name": name}, **keys)


def entered(name, *registers, result=0, **keys):
    args = {f"arg{i}": value for i, value in enumerate([*registers, *[9] * 6][:6])}
    return call(900, **{"row": f"probe/{name}", "entry": name, "args": args, "return": result,
                        "hashed": [], "low": {}, **keys})


def tell(kernel, rows, *batches, lost=0, **keys):
    """Each read after the recording's first has the next batch of calls as its news."""
    def state(n):
        calls = batches[n - FIRST - 1] if FIRST < n <= FIRST + len(batches) else []
        news = [{"other": 1}, *({"slow_call": item} for item in calls)]
        return snapshot(*rows, session={**SESSION, "news": news, "lost": lost * bool(calls)},
                        **keys)
    kernel.state = state


def saved():
    rows = json.loads(Path("kpmc.json").read_text())["regions"]
    return {row["name"] + row.get("core_type", ""): row.get("slowest") for row in rows}


def record(kernel, *args, meanwhile=lambda: None):
    process = start("record", "-I", 1, *args, stderr=subprocess.PIPE)
    wait_until(lambda: kernel.reads >= FIRST + 6 or process.poll() is not None)
    meanwhile()
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    return saved()


def costs(calls):
    return [item["events"]["cycles"] for item in calls]


def test_the_highest_and_the_longest_waits_are_kept_once(kernel):
    def x(cycles, wait=0):
        return call(cycles, row="a/x", off_cpu=wait)

    tell(kernel, [region("a/x"), region("b/y")], [x(500), x(10, 7), x(900, 8)],
         [x(700), x(20, 6), call(999, row="b/y"), call(999, row="a/gone")], lost=3)
    rows = record(kernel, "--slowest", 2, "a/*")
    assert kernel.lines[-2:] == ["as 7 later slowest a/* 2", "as 7 slowest a/* 2"]
    assert list(rows) == ["a/x"] and costs(rows["a/x"]) == [900, 700, 10]
    assert rows["a/x"][0] == call(900, off_cpu=8, time_ns=250_000_000)
    assert json.loads(kpmc("report", "-f", "json"))["regions"][0]["slowest"] == rows["a/x"]
    assert "no room to report some slow calls" in kpmc("report")
    assert "session" not in json.loads(Path("kpmc.json").read_text())


@pytest.mark.parametrize("earlier, kept, expected", [
    (90000, 66000, 66000), (69000, 66000, 66000),
    # The kernel's own maximum is exact, and a call of a lower bucket is not the highest.
    (100, 65900, 66000), (90000, 65000, 69631)])
def test_the_maximum_is_that_of_the_recorded_calls(kernel, earlier, kept, expected):
    def state(n):
        news = [{"slow_call": call(kept, row="a/x")}] if n == FIRST + 1 else []
        later = [65000, 65900, 66000] * (n > FIRST) + [65600] * (n > FIRST + 1)
        return snapshot(region("a/x", [earlier, *later]), session={**SESSION, "news": news})

    kernel.state = state
    record(kernel)
    (row,) = json.loads(Path("kpmc.json").read_text())["regions"]
    cycles = row["events"]["cycles"]
    assert (row["calls"], cycles["max"]) == (4, expected)
    assert cycles["min"] <= cycles["p50"] <= cycles["p99"] <= expected


def test_none_are_asked_for_with_0_and_bad_input_changes_nothing(kernel):
    assert "from 0 to 100" in fails("record", "--slowest", 101)
    assert "holds a blank" in fails("record", "*\nreset *")
    assert record(kernel, "--slowest", 0) == {"a/x": None}
    assert kernel.lines == ["as 7 ignore", "as 7 enable a/x"]
    (kernel.folder / "session").unlink()
    assert "older than this command" in fails("record", "-d", 1)


def test_a_total_gets_the_slowest_of_its_parts(kernel):
    rows = [region("a/x", total=False), region("a/x:all", parent="a/x", total=True),
            *(region(f"a/x:{name}", parent="a/x", instance=name, total=False) for name in "pq")]
    tell(kernel, rows, [call(5, row="a/x:p"), call(7, row="a/x:q"), call(6, row="a/x")])
    assert costs(record(kernel, "--slowest", 2)["a/x:all"]) == [7, 6]
    rows[2]["slowest"], rows[3]["slowest"] = [call(5), call(3)], [call(4)]
    data = json.loads(kpmc("report", "-f", "json", write(Path("s.json"), snapshot(*rows))))
    assert costs(data["regions"][0]["slowest"]) == [5, 4]


def test_a_call_goes_to_the_row_of_its_core_type(kernel):
    row = {"name": "a/x", "core_types": [region("big"), region("little")]}
    tell(kernel, [row], [call(5, row="a/x", cpu=8), call(7, row="a/x", cpu=5)],
         core_types=[{"name": "big", "cpus": "0-3,8"}, {"name": "little", "cpus": "4-7"}])
    rows = record(kernel)
    assert (costs(rows["a/xbig"]), costs(rows["a/xlittle"])) == ([5], [7])


def test_registers_get_the_prototypes_names_sizes_and_signs(kernel, sysfs):
    btf = Btf()
    s32, u64 = btf.integer("int", 4, True), btf.integer("unsigned long", 8, False)
    u8 = btf.add(TYPEDEF, "u8", btf.integer("unsigned char", 1, False))
    pointer, pair = btf.add(PTR, "", VOID), btf.add(STRUCT, "pair", 16)
    btf.function("numbers", s32, key=s32, byte=u8, big=u64, mode=btf.add(ENUM, "mode", 4))
    btf.function("pointers", pointer, skb=pointer, user=pointer, none=pointer, cookie=u64)
    btf.function("by_value", s32, pair=pair)
    btf.function("twice", s32, a=s32)
    btf.function("twice", s32, b=pointer)
    btf.function("copied", s32, a=s32)
    btf.function("__x64_sys_close", u64, regs=pointer)
    btf.function("__do_sys_close", u64, fd=s32)
    btf.function("__x64_sys_read", u64, regs=pointer)
    btf.write(sysfs / "vmlinux")
    module = Btf(btf)
    module.function("in_module", VOID, len=s32)
    module.write(sysfs / "drv")

    low = 0x12345678
    unnamed = [entered("by_value"), entered("twice"), entered("copied", entry="copied.isra.0"),
               entered("sys_read", entry="__x64_sys_read"),
               entered("compat", entry="__ia32_sys_close"),
               entered("unknown", 1, hashed=["arg0"], low={"arg0": low}, result=INT_EAGAIN)]
    calls = [
        entered("numbers", 555, 0x1ff, -1, 2, result=INT_EAGAIN, hashed=["arg0", "arg5"],
                low={"arg0": 0xffffff9c, "arg5": low}),
        entered("pointers", 555, 0x7ffc00001000, 0, 666, result=-12, hashed=["arg0", "arg3"],
                low={"arg0": low, "arg3": low}),
        entered("sys_close", 3, entry="__x64_sys_close"), *unnamed]
    tell(kernel, [function("in_module", module="drv"), *(function(c["row"][6:]) for c in calls)],
         [*calls, entered("in_module", 64)])
    rows = record(kernel, meanwhile=(sysfs / "drv").unlink)
    kept = {name[6:]: calls[0] for name, calls in rows.items()}

    assert kept["numbers"]["args"] == {"key": -100, "byte": 255, "big": -1, "mode": 2}
    assert (kept["numbers"]["return"], kept["numbers"]["hashed"]) == (-11, [])
    assert kept["pointers"]["hashed"] == ["skb", "user", "cookie"]
    assert 0 < kept["pointers"]["args"].pop("user") < 1 << 32
    assert kept["pointers"]["args"] == {"skb": 555, "none": 0, "cookie": 666}
    assert kept["sys_close"]["args"] == {"fd": 3}
    assert kept["in_module"]["args"] == {"len": 64} and "return" not in kept["in_module"]
    assert all(kept[item["row"][6:]]["args"] == item["args"] for item in unnamed)
    assert kept["unknown"]["return"] == -11 and str(low) not in Path("kpmc.json").read_text()
    text = kpmc("report", "kpmc.json", "*")
    assert "(key=-100, byte=255, big=18446744073709551615, mode=2) = -EAGAIN" in text
    assert "(skb=#0000022b, user=#" in text and "cookie=#0000029a) = -ENOMEM" in text


def test_a_checkpoint_has_the_calls_without_halves_of_addresses(kernel):
    tell(kernel, [function("f")], [entered("f", 1, hashed=["arg0"], low={"arg0": 2})])
    process = start("record", "-I", 50)
    wait_until(lambda: Path("kpmc.json").exists() and saved()["probe/f"])
    process.kill()
    process.wait()
    assert saved()["probe/f"][0]["hashed"] == ["arg0"] and "low" not in saved()["probe/f"][0]


def report(tmp_path, rows, *args):
    return kpmc("report", "--no-histograms", write(tmp_path / "s.json", snapshot(*rows)), *args)


def part(name, cycles):
    return {"name": name, "calls": 1, "events": {"cycles": cycles, "instructions": 2 * cycles}}


def test_the_callee_and_the_stage_that_grew_are_named(tmp_path):
    def mostly(usual, slow):
        return [usual] * 95 + [slow] * 5

    inner = [part("a/req", 100400), part("a/req.lookup", 60220), part("probe/do_lookup", 60200),
             part("probe/slow_rehash", 60000), part("probe/steady", 40000)]
    slow = call(100500, inner=inner, stack=["handle_req", "caller_b", "run"], comm="<b>\x1b",
                entry="handle_req", args={"arg0": 77}, **{"return": INT_EAGAIN})
    rows = [function("handle_req", mostly(40500, 100500), slowest=[slow, slow, call(40600)]),
            function("steady", [40000] * 100, slowest=[call(40000)]),
            function("do_lookup", mostly(200, 60200)), function("slow_rehash", [60000] * 5),
            region("a/req", mostly(40400, 100400)), region("a/req.lookup", mostly(220, 60220))]
    sentence = ("[1] 2 kept calls took up to 100500 cycles, 2.5 times the typical 40500: "
                "the extra cost is in slow_rehash, in the stage lookup.")
    for args in [], ["probe/handle_req"], ["-f", "html"]:
        text = report(tmp_path, rows, *args)
        assert sentence in text and "(arg0=77) = -EAGAIN" in text and "caller_b" in text
        assert "in cycles: a/req 40400 -> 100400, a/req.lookup 220 -> 60220, do_lookup 200 -> " \
            "60200, slow_rehash 0 -> 60000" in text.replace("&gt;", ">")
        assert "Slow calls of probe/steady" not in text and "\x1b" not in text
        assert ("does not stand out" in text) == (args == ["probe/handle_req"])
    assert "&lt;b&gt;\\x1b/42" in text


def test_a_part_without_a_row_is_blamed_only_if_it_must_have_grown(tmp_path):
    def explain(typical):
        slow = call(9000, inner=[part("a/req.lookup", 6000)])
        return report(tmp_path, [function("f", [typical] * 9, slowest=[slow])])

    assert "the extra cost is in the stage lookup." in explain(500)
    assert "no single stage" in explain(4000)


def test_a_few_calls_have_no_typical_one(tmp_path):
    rows = [region("a/x", [100, 100, 900], slowest=[call(900)])]
    assert "Slow calls" not in report(tmp_path, rows)
    assert "too few calls" in report(tmp_path, rows, "a/x")


def test_a_callees_typical_cost_is_that_below_this_row(tmp_path):
    def path(number, calls, cycles):
        return {"id": number, "calls": calls, "events": {"cycles": {"sum": cycles, "self": cycles}}}

    slow = call(9000, inner=[part("probe/shared", 8900)])
    data = snapshot(function("f", [500] * 10, paths=[path(1, 10, 5000)], slowest=[slow]),
                    function("shared", [200] * 20 + [7] * 900,
                             paths=[path(2, 20, 4000), path(3, 900, 6300)]),
                    paths=[{"id": 1, "name": "probe/f"}, {"id": 3, "name": "probe/shared"},
                           {"id": 2, "name": "probe/shared", "parent": 1}])
    assert "shared 400 -> 8900" in kpmc("report", write(tmp_path / "s.json", data))


@pytest.mark.parametrize("slow, expected", [
    (call(900, off_cpu=2_000_000), "waited 2 ms off the CPU: the task slept or was preempted."),
    (call(900, 210), "9.0 times the typical 100: the same instructions ran at a lower IPC."),
    (call(900, interrupted=True), "100: an interrupt hit."),
    (call(90000, interrupted=True), "has most of the extra cost; an interrupt hit too."),
    (call(900, interrupted=True, inner=[part("probe/tiny", 810)]),
     "100: an interrupt hit, and the extra cost is in tiny."),
    (call(90000, interrupted=True, inner=[part("probe/big", 89900)]),
     "100: the extra cost is in big; an interrupt hit too."),
    (call(900, ops=9), "100: there were more operations than usual."),
    (call(900), "100: no single stage or measured callee has most of the extra cost."),
])
def test_other_causes(tmp_path, slow, expected):
    assert expected in report(tmp_path, [region("a/x", [100] * 99 + [900], slowest=[slow])])


@pytest.mark.parametrize("inner", [[], [part("probe/big", 89900)]])
def test_a_cost_that_no_callee_has_may_be_one_that_learning_missed(tmp_path, inner):
    data = snapshot(function("f", [100] * 99 + [90000], slowest=[call(90000, inner=inner)]),
                    callees={"root": "probe/f"})
    text = kpmc("report", write(tmp_path / "s.json", data))
    assert ("record with --learn" in text) == (not inner)


@pytest.mark.parametrize("has_paths", [False, True])
def test_a_callee_with_calls_of_different_lengths_has_not_grown(tmp_path, has_paths):
    def paths(number, calls, cycles):
        events = {"cycles": {"sum": cycles, "self": cycles}}
        return {"paths": [{"id": number, "calls": calls, "events": events}]} if has_paths else {}

    def explain(cycles):
        slow = call(8200, inner=[{**part("probe/spin", cycles), "calls": 3}])
        data = snapshot(function("f", [4100] * 10, slowest=[slow], **paths(1, 10, 41000)),
                        function("spin", [800, 1000, 2200] * 10, **paths(2, 30, 40000)),
                        paths=[{"id": 1, "name": "probe/f"},
                               {"id": 2, "name": "probe/spin", "parent": 1}])
        return kpmc("report", write(tmp_path / "s.json", data))

    assert "What grew" not in explain(4000)
    assert "spin 4000 -> 8100 (3 calls)" in explain(8100)


def test_a_part_without_a_row_that_is_the_whole_body_is_not_named(tmp_path):
    def explain(*inner):
        slow = call(84200, inner=[part("a/req", 84000), *inner])
        return report(tmp_path, [function("f", [4200] * 9, slowest=[slow])])

    assert "a/req" not in explain()
    text = explain(part("a/req.hash", 82000))
    assert "is in the stage hash." in text and "in cycles: a/req.hash 82000\n" in text


def test_the_greatest_loss_comes_first_and_interrupts_last(tmp_path):
    calls = [call(4000, interrupted=True), call(900), call(110), call(100, off_cpu=510_000)]
    text = report(tmp_path, [region("a/x", [100] * 99, slowest=calls)], "a/x")
    assert [line.split(": ")[1][:12] for line in text.splitlines() if " kept call " in line] == [
        "the task sle", "no single st", "an interrupt", "that does no"]


@pytest.mark.parametrize("parse, commit, where", [
    (900, 510_000, " in the stage commit."), (510_000, 510_000, "."), (900, 900, ".")])
def test_the_only_stage_that_waited_so_long_is_named(tmp_path, parse, commit, where):
    def waiting(name, ns, **keys):
        return region(name, [100] * 99, off_cpu={"calls": 1, "sum": ns, "max": ns}, **keys)

    slow = call(100, off_cpu=510_000, inner=[part("a/x.parse", 50), part("a/x.commit", 50)])
    rows = [waiting("a/x", 510_000, slowest=[slow]), waiting("a/x.parse", parse),
            waiting("a/x.commit", commit)]
    assert f"the task slept or was preempted{where}" in report(tmp_path, rows)


@pytest.mark.parametrize("all_waiting, other_calls, where", [
    (510_000, 0, " in msleep < flush."),
    (1_020_000, 0, ", and the extra cost is in sort."),
    (510_000, 5, " in flush.")], ids=["only there", "also in itself", "also for others"])
def test_the_callees_that_have_the_waiting_are_named(tmp_path, all_waiting, other_calls, where):
    def waiting(name, ns, *paths, **keys):
        return function(name, [100] * 99, off_cpu={"calls": 1, "sum": ns, "max": min(ns, 510_000)},
                        paths=[{"id": number, "calls": calls, "events": {}}
                               for number, calls in paths], **keys)

    slow = call(9000, off_cpu=510_000, inner=[
        part("probe/sort", 6000), part("probe/flush", 2900), part("probe/msleep", 2800)])
    data = snapshot(waiting("f", all_waiting, (1, 99), slowest=[slow]), waiting("sort", 0, (2, 99)),
                    waiting("flush", 510_000, (3, 99)),
                    waiting("msleep", 510_000, (4, 99 - other_calls), (5, other_calls)),
                    paths=[{"id": 1, "name": "probe/f"}, {"id": 5, "name": "probe/msleep"},
                           {"id": 2, "name": "probe/sort", "parent": 1},
                           {"id": 3, "name": "probe/flush", "parent": 1},
                           {"id": 4, "name": "probe/msleep", "parent": 3}])
    assert f"slept or was preempted{where}" in kpmc("report", write(tmp_path / "s.json", data))


def test_a_call_is_explained_once_at_the_outermost_row(tmp_path):
    def explained(*args):
        text = report(tmp_path, rows, *args)
        return {line.split("/")[-1] for line in text.splitlines() if line.startswith("Slow calls")}

    def chain(depth):
        inner = [part(f"probe/f{i}", 90000 - i) for i in range(depth + 1, 7)]
        return function(f"f{depth}", [900 - 100 * depth] * 9,
                        slowest=[call(90000 - depth, inner=inner)])

    rows = [*map(chain, range(7)), function("other", [100] * 9, slowest=[call(900)])]
    assert explained() == {"f0", "other"} and "more row" not in report(tmp_path, rows)
    assert len(explained("probe/f*")) == 7
    rows[6]["slowest"].append(call(5000))
    assert explained() == {"f0", "f6", "other"}
    assert "1 kept call took 5000 cycles" in report(tmp_path, rows)
    rows[0] = function("f0", [80000] * 9, slowest=rows[0]["slowest"])
    assert explained() == {"f1", "f6", "other"}


@pytest.mark.parametrize("result, rows_explained", [(0, 2), (INT_EAGAIN, 1)])
def test_an_error_that_the_outer_call_hides_is_still_shown(tmp_path, result, rows_explained):
    outer = entered("outer", result=result, inner=[part("probe/inner", 880)])
    text = report(tmp_path, [
        function("outer", [100] * 9, slowest=[outer]),
        function("inner", [80] * 9, slowest=[entered("inner", result=INT_EAGAIN)])])
    assert text.count("Slow calls") == rows_explained and "= -EAGAIN" in text


def test_a_wait_is_ordinary_where_all_calls_wait(tmp_path):
    row = region("a/x", [100] * 10, slowest=[call(100, off_cpu=1100)],
                 off_cpu={"calls": 10, "sum": 10000, "max": 1100})
    assert "Slow calls" not in report(tmp_path, [row])


def test_of_many_rows_only_the_most_striking_are_explained(tmp_path):
    rows = [region(f"a/r{i}", [100] * 9, slowest=[call(100 + i)]) for i in range(300)]
    text = report(tmp_path, rows)
    assert [line.split()[-1] for line in text.splitlines() if line.startswith("Slow calls")] == \
        [f"a/r{i}" for i in range(299, 294, -1)]
    assert "# 195 more rows have slow calls; " in text


@pytest.mark.parametrize("bad, cause", [
    (5, '"events" is missing'), (call(1, stack=[1]), '"stack" is not a list of names'),
    (call(1, inner=[{}]), '"name" is missing'), (call(1, args={"a": "b"}), '"a" is not a whole'),
])
def test_a_malformed_call_is_refused(tmp_path, bad, cause):
    path = write(tmp_path / "s.json", snapshot(region("a/x", slowest=[bad])))
    assert f"a/x: {cause}" in fails("report", path)
