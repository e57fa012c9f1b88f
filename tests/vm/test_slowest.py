# SPDX-License-Identifier: GPL-2.0
"""Each row's slowest calls, as the kernel keeps them."""

import json
import re

import pytest

from harness import CONTROL, DEBUGFS, guest_fixture, machine
from subject import length

PARAMETERS = "/sys/module/stalls/parameters"
USUAL, REHASH, SLEEP, MANY_STEPS, INTERRUPT, RAMP, IN_INTERRUPT = 1, 77, 88, 99, 66, 55, 44


def stalling(target):
    return machine(target, modules=["stalls"], programs=["reread"])


@pytest.fixture
def stalls(guest):
    with guest.loaded("stalls"):
        yield guest


def handle(guest, *runs):
    guest.sh("; ".join(f"echo {key} {count} >{PARAMETERS}/run" for key, count in runs))


def slowest(guest, row):
    return guest.region(row)["slowest"]


def cost(call):
    return call["events"].get("instructions", call["events"].get("time"))


def inner(call):
    return {part["name"].removeprefix("probe/stalls_"): part for part in call["inner"]}


def addresses(text):
    """What looks like a kernel address, in hex or decimal. A part of the random boot ID may."""
    return re.findall(r"ffff[0-9a-f]{8}|-\d{8}|\d{18}", re.sub(r'"boot_id": "[^"]*"', "", text))


class TestEachKernel:
    guest = guest_fixture(stalling("arm64"), stalling("arm64-6.1"), stalling("arm64-debug"),
                          stalling("x86-nopmu"), stalling("x86-model"), scope="class")

    @pytest.fixture(scope="class")
    def attached(self, guest):
        with guest.loaded("stalls"):
            guest.control("attach stalls_handle stalls_lookup stalls_rehash stalls_step "
                          "stalls_other_step", "slowest * 5")
            yield guest

    @pytest.fixture
    def stalls(self, attached):
        attached.control("reset *")
        return attached

    def test_a_slow_call_says_who_called_it_with_what_and_what_grew(self, stalls):
        handle(stalls, (USUAL, 50), (REHASH, 7), (USUAL, 50))
        calls = slowest(stalls, "probe/stalls_handle")
        assert len(calls) == 5 and cost(calls[0]) == length(stalls.region("probe/stalls_handle"),
                                                            "max")
        for call in calls:
            assert (call["args"]["arg0"] & 0xffffffff, call["return"]) == (REHASH, -11)
            assert call["stack"][:2] == ["stalls_handle", "stalls_caller"]
            assert "param_attr_store" in call["stack"]
            assert (call["comm"], call["context"], call["cpu"]) == ("sh", "task", 0)
            parts = inner(call)
            assert set(parts) == {"stalls/request", "stalls/request.parse", "stalls/request.lookup",
                                  "lookup", "rehash", "step", "other_step"}
            # Lockdep makes a probe's cost vary by some hundred instructions. The stage has two.
            assert cost(parts["rehash"]) == pytest.approx(9003, abs=500)
            slack = 1000 if stalls.machine.target in ("arm64-debug", "x86-model") else 0
            assert cost(parts["rehash"]) - slack < cost(parts["stalls/request.lookup"]) < cost(call)
            assert call["inner_complete"] and "arg2" in call["hashed"]

    def test_a_region_and_its_stages_keep_their_own(self, stalls):
        handle(stalls, (USUAL, 20), (REHASH, 1))
        call = slowest(stalls, "stalls/request")[0]
        assert (call["ops"], call["bytes"]) == (3, 1500) and "args" not in call
        assert call["stack"][:2] == ["stalls_handle", "stalls_caller"]
        assert "stalls/request.parse" in inner(call) and "handle" not in inner(call)
        assert set(inner(slowest(stalls, "stalls/request.lookup")[0])) == {
            "lookup", "rehash", "step", "other_step"}
        latency = slowest(stalls, "stalls/queued")[0]
        assert latency["events"]["time"] > 9000 and latency["stack"][0] == "stalls_caller"

    def test_a_call_that_waited_keeps_the_parts_from_before_and_after(self, stalls):
        handle(stalls, (MANY_STEPS, 5), (SLEEP, 2))
        waited = [call for call in slowest(stalls, "probe/stalls_handle") if call["off_cpu"]]
        assert [call["args"]["arg0"] & 0xff for call in waited] == [SLEEP] * 2
        for call in waited:
            assert 1_500_000 < call["off_cpu"] < 3_000_000
            assert {"stalls/request.parse", "step", "other_step"} < set(inner(call))

    def test_thousands_of_inner_calls_are_all_counted(self, stalls):
        handle(stalls, (MANY_STEPS, 1))
        call, = slowest(stalls, "stalls/batch")
        assert inner(call)["step"]["calls"] == inner(call)["other_step"]["calls"] == 1001
        assert cost(inner(call)["step"]) == length(stalls.region("probe/stalls_step"), "sum")
        assert call["inner_complete"]

    def test_interrupts_are_told_from_tasks(self, stalls):
        stalls.control("disable probe/*")
        handle(stalls, (INTERRUPT, 1), (IN_INTERRUPT, 1), (USUAL, 1))
        stalls.control("enable probe/*")
        calls = sorted(slowest(stalls, "stalls/request"), key=lambda call: call["time_ns"])
        assert [(call["context"], call["interrupted"]) for call in calls] == [
            ("task", True), ("interrupt", False), ("task", False)]

    def test_no_address_leaks(self, stalls):
        handle(stalls, (REHASH, 2))
        text = stalls.read("snapshot.json") + stalls.read("slowest")
        assert "arg0=77" in text and not addresses(text)


class TestCost:
    guest = guest_fixture(stalling("arm64"), scope="class")

    @pytest.mark.parametrize("key", [USUAL, REHASH, RAMP, MANY_STEPS])
    def test_keeping_is_left_out_of_every_figure(self, stalls, key):
        def sums():
            stalls.control("reset *")
            handle(stalls, (key, 20))
            return {row["name"]: length(row, "sum") / 20 for row in stalls.snapshot()["regions"]
                    if not row["latency"]}

        stalls.control("attach stalls_handle stalls_lookup stalls_step stalls_other_step")
        without = sums()
        stalls.control("slowest * 5")
        assert sums() == pytest.approx(without, abs=3, rel=0.005)

    def test_keeping_stays_rare_when_each_call_is_slower_than_the_last(self, stalls):
        def took():
            stalls.control("reset *")
            handle(stalls, (RAMP, 3000))
            return int(stalls.read(f"{PARAMETERS}/took_ns"))

        stalls.control("disable *", "enable stalls/batch")
        without = took()
        stalls.control("slowest stalls/batch 5")
        assert took() - without < 3000 * 400, "keeping each would take thousands"
        row = stalls.region("stalls/batch")
        assert cost(row["slowest"][0]) > 0.96 * length(row, "max")

    def test_off_gives_everything_back(self, stalls):
        used = stalls.snapshot()["memory"]["used"]
        stalls.control("slowest * 100")
        assert stalls.snapshot()["memory"]["used"] > used
        stalls.control("slowest * off")
        assert stalls.snapshot()["memory"]["used"] == used
        assert "slowest" not in stalls.region("stalls/batch")

    def test_tail_works_beside_it(self, stalls):
        tracing = "/sys/kernel/tracing"
        stalls.control("slowest * 2", "tail stalls/batch 5000")
        stalls.sh(f"echo >{tracing}/trace; echo 1 >{tracing}/events/kpmc/kpmc_tail/enable")
        handle(stalls, (REHASH, 9), (USUAL, 9))
        stalls.sh(f"echo 0 >{tracing}/events/kpmc/kpmc_tail/enable")
        assert stalls.read(f"{tracing}/trace").count("region=stalls/batch") == 9
        assert len(slowest(stalls, "stalls/batch")) == 2

    @pytest.mark.parametrize("line, cause", [
        ("slowest * 0", "from 1 to 100"),
        ("slowest nothing/* 5", "no region matches"),
        ("as 5 slowest * 5", "no session 5"),
    ])
    def test_refusals_name_the_cause(self, stalls, line, cause):
        assert cause in stalls.refused(line)

    def test_a_session_has_its_own_calls_and_keeps_them_past_an_unload(self, guest):
        guest.sh(f"""
            exec 3<{DEBUGFS}/session
            id=$(sed -n 's/.*"session": {{"id": \\([0-9]*\\).*/\\1/p' <&3)
            echo as $id later slowest 'stalls/b*' 2 >{CONTROL}
            insmod stalls.ko; echo {USUAL} 9 >{PARAMETERS}/run; echo {REHASH} 9 >{PARAMETERS}/run
            echo reset '*' >{CONTROL}; rmmod stalls
            ./reread <&3 >/tmp/news""")
        calls = [item["slow_call"] for item in json.loads(guest.get("/tmp/news"))["session"]["news"]
                 if "slow_call" in item]
        assert [(call["row"], call["stack"][0]) for call in calls] == [
            ("stalls/batch", "stalls_caller")] * 2
        assert all(cost(inner(call)["stalls/request.lookup"]) > 9000 for call in calls)
        assert not guest.snapshot()["memory"]["used"]


class TestCommand:
    guest = guest_fixture(stalling("arm64"), scope="class")

    def test_a_recording_explains_its_tail_without_being_asked(self, stalls):
        stalls.sh(f"kpmc record -a 'stalls:stalls_*' -- sh -c 'echo {USUAL} 500 >{PARAMETERS}/run; "
                  f"echo {REHASH} 9 >{PARAMETERS}/run'")
        text = stalls.get("/work/kpmc.json").decode()
        rows = {row["name"]: row for row in json.loads(text)["regions"]}
        assert [(call["args"]["arg0"], call["return"])
                for call in rows["probe/stalls_handle"]["slowest"]] == [(REHASH, -11)] * 5
        assert not addresses(text)
        report = stalls.sh("kpmc report")
        assert all(word in report for word in ["-EAGAIN", "stalls_rehash", "stalls_caller", "77"])

    def test_the_report_says_where_a_call_slept(self, stalls):
        stalls.sh(f"kpmc record -a 'stalls:stalls_*' -- sh -c 'echo {USUAL} 500 >{PARAMETERS}/run; "
                  f"echo {SLEEP} 2 >{PARAMETERS}/run'")
        assert "preempted in stalls_lookup < stalls_handle." in stalls.sh("kpmc report")
