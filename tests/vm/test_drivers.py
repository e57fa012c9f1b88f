# SPDX-License-Identifier: GPL-2.0
"""Instances, stages, bytes and latency, on tests/modules/driver."""

import errno
import json
import re

import pytest

from harness import DEBUGFS, guest_fixture, machine
from subject import drops, warnings

PARAMETERS = "/sys/module/my_driver/parameters"
CALLS = 10

guest = guest_fixture(machine("arm64", cpus=2, modules=["driver"]),
                      machine("x86-model", cpus=2, modules=["driver"]))


@pytest.fixture(autouse=True)
def driver(guest):
    with guest.loaded("my-driver"):
        yield
    guest.control("events cycles,instructions", "read serialized")


def run(guest, job, number=0, name=""):
    guest.sh(f"taskset 1 dd of={PARAMETERS}/run 2>/dev/null", f"{job} {number} {name}")


def add(guest, name):
    run(guest, "add", name=name)
    return int(guest.read(f"{PARAMETERS}/last_index"))


def rows(guest, prefix=""):
    found = {row["name"].removeprefix("my_driver/"): row for row in guest.snapshot()["regions"]}
    return {name: row for name, row in found.items() if name.startswith(prefix)}


def calls(guest, prefix):
    return {name: row["calls"] for name, row in rows(guest, prefix).items()}


def least(row):
    return row["events"]["instructions"]["min"]


def assert_least(row, count, expected):
    assert row["calls"] == count and abs(least(row) - expected) <= 3, row


def table(guest):
    return {line.split()[0].removeprefix("my_driver/"): line
            for line in guest.read("regions").splitlines() if line.startswith("my_driver/")}


def test_stages_in_a_header_are_shared_by_its_files(guest):
    run(guest, "both_files")
    found = rows(guest, "rx")
    assert list(found) == ["rx", "rx.parse", "rx.deliver"] and "rx" not in warnings(guest)
    for name, expected in ("rx", 100), ("rx.parse", 60), ("rx.deliver", 40):
        assert_least(found[name], 2 * CALLS, expected)


def test_two_regions_in_one_file_have_a_stage_of_one_name(guest):
    run(guest, "transmit")
    found = rows(guest)
    assert_least(found["tx.parse"], CALLS, 20)
    assert found["rx.parse"]["calls"] == 0


def test_a_stage_of_another_region_is_a_counted_drop(guest):
    run(guest, "wrong_stage")
    found = rows(guest)
    assert (found["tx.map"]["calls"], found["rx"]["calls"]) == (0, 0)
    assert drops(found["rx"]) == {"misused": CALLS}


def test_a_dash_in_a_glob_matches_the_modules_underscore(guest):
    guest.control("disable my-driver/[r-t]x", "disable my-dr*/poll")
    assert {name for name, row in rows(guest).items() if not row["enabled"] and not row["parent"]} \
        == {"rx", "tx", "poll"}


def test_named_instances_have_stages_and_a_total(guest):
    first, second, _ = (add(guest, name) for name in ("eth0-3", "eth0.100-0", "idle"))
    for index in first, second, second, -errno.ENOMEM:
        run(guest, "poll", index)
    assert calls(guest, "poll") == {
        "poll": 10, "poll:all": 40, "poll:eth0-3": 10, "poll:eth0-3.ring": 10,
        "poll:eth0.100-0": 20, "poll:eth0.100-0.ring": 20, "poll:idle": 0, "poll:idle.ring": 0,
        "poll.ring": 40}
    found = rows(guest, "poll")
    assert_least(found["poll:eth0-3.ring"], CALLS, 30)
    assert [name for name, row in found.items() if row["total"]] == ["poll:all", "poll.ring"]
    assert [found["poll:eth0.100-0.ring"][key] for key in ("parent", "instance", "stage")] == \
        ["my_driver/poll:eth0.100-0", "eth0.100-0", "ring"]
    assert found["poll:all"]["events"]["instructions"]["sum"] == sum(
        row["events"]["instructions"]["sum"] for row in found.values()
        if not row["total"] and not row["stage"])
    assert {name for name in table(guest) if name.startswith("poll")} == \
        set(found) - {"poll:idle", "poll:idle.ring"}
    assert "40 calls" in guest.read("histograms/my_driver/poll:all")


def test_a_reset_of_a_part_or_of_a_total_keeps_them_in_step(guest):
    for index in add(guest, "a"), add(guest, "b"):
        run(guest, "poll", index)
    before = rows(guest)["poll:all"]
    guest.control("reset */poll:a")
    after = rows(guest)["poll:all"]
    assert after["calls"] == CALLS and after["epoch"] != before["epoch"]
    guest.control("reset */poll:all", "reset */poll.ring")
    assert not any(calls(guest, "poll").values())


def test_a_removed_instance_leaves_nothing(guest):
    used = guest.snapshot()["memory"]["used"]
    index = add(guest, "gone")
    run(guest, "poll", index)
    run(guest, "remove", index)
    run(guest, "remove", index)
    assert guest.snapshot()["memory"]["used"] == used
    assert "gone" not in guest.sh(f"ls {DEBUGFS}/histograms/my_driver")
    run(guest, "poll", index)
    assert calls(guest, "poll") == {"poll": CALLS, "poll:all": CALLS, "poll.ring": CALLS}


def test_removing_an_instance_waits_for_no_grace_period(guest):
    index = add(guest, "gone")
    run(guest, "poll", index)
    slept = guest.sh("count() { while read -r key n; do [ $key != voluntary_ctxt_switches: ] || "
                     "slept=$n; done </proc/self/status; }; count; before=$slept; "
                     f"echo remove {index} >{PARAMETERS}/run; count; echo $((slept - before))")
    assert int(slept) == 0 and "poll:gone" not in rows(guest)


def test_a_zeroed_index_names_no_instance(guest):
    assert add(guest, "first") == 1
    run(guest, "remove", 0)
    run(guest, "poll", 0)
    assert (calls(guest, "poll")["poll"], calls(guest, "poll")["poll:first"]) == (CALLS, 0)


def test_a_span_that_outlives_its_instance_is_not_its_successors(guest):
    run(guest, "replace_in_span", add(guest, "old"), "new")
    assert calls(guest, "poll:") == {"poll:all": 0, "poll:new": 0, "poll:new.ring": 0}


def test_an_instance_of_a_disabled_region_works_once_that_is_enabled(guest):
    guest.control("disable */poll", "reset */poll")
    index = add(guest, "late")
    guest.control("events instructions", "enable */poll")
    run(guest, "poll", index)
    assert_least(rows(guest)["poll:late.ring"], CALLS, 30)


@pytest.mark.parametrize("name, code, cause", [
    *((name, errno.EINVAL, "1 to 63 printable")
      for name in ("", "x" * 64, "two words", "a/b", "q*", "caf\u00e9", "\x1b[2J")),
    ("all", errno.EEXIST, "was taken"), ("first", errno.EEXIST, "was taken")])
def test_a_bad_name_is_refused_and_the_status_says_so(guest, name, code, cause):
    add(guest, "first")
    before = list(rows(guest))
    assert add(guest, name) == -code and list(rows(guest)) == before
    assert cause in warnings(guest)


def test_past_the_limit_on_instances_the_driver_carries_on(guest):
    guest.control("disable */request")
    run(guest, "add_many", 1025)
    assert int(guest.read(f"{PARAMETERS}/last_index")) == -errno.ENOSPC
    assert "over 1024 instances" in guest.read("status")
    assert guest.sh(f"ls {DEBUGFS}/histograms/my_driver | grep -c request:q").strip() == "1024"


@pytest.mark.parametrize("setting", ["read serialized", "read perf", "events instructions"])
def test_an_instance_is_chosen_at_the_end(guest, setting):
    guest.control(setting)
    for index in 1, 3, 4:
        run(guest, "judge", index)
    assert calls(guest, "verdict") == {"verdict": 10, "verdict:all": 30, "verdict:0": 0,
                                       "verdict:1": 10, "verdict:2": 0, "verdict:3": 10}
    # As in the KUnit suite: on x86 the perf method has a branch that calibration does not take.
    branch = 2 if setting == "read perf" and guest.machine.target.startswith("x86") else 0
    assert_least(rows(guest)["verdict:3"], CALLS, 100 + branch)


def test_an_outer_span_leaves_out_the_cost_of_a_choice_and_of_bytes(guest):
    run(guest, "around", 1)
    enabled = least(rows(guest)["outer"])
    guest.control("disable */verdict", "reset */outer")
    run(guest, "around", 1)
    assert abs(enabled - least(rows(guest)["outer"])) <= 8


def test_bytes_are_counted_once_and_shown(guest):
    guest.control("events instructions")
    run(guest, "poll", -1)
    row = rows(guest)["poll"]
    assert (row["calls"], row["ops"], row["bytes"]) == (CALLS, 2 * CALLS, 400 * CALLS)
    assert abs(least(row) - 100) <= 3
    shown = float(table(guest)["poll"].split()[-2])
    assert shown == pytest.approx(row["events"]["instructions"]["sum"] / 4000, abs=0.001)
    assert table(guest)["poll"].endswith("instructions/byte")


def test_a_latency_spans_a_sleep_and_two_cpus_and_is_never_cycles(guest):
    run(guest, "request", -1)
    guest.control("events instructions", "clean * on")
    row = rows(guest)["request"]
    assert (row["calls"], drops(row), list(row["events"])) == (CALLS, {}, ["time"])
    assert row["latency"] and not row["clean"]
    assert 5_000_000 <= row["events"]["time"]["min"] < 7_000_000
    counted, latency = guest.read("regions").split("\n\n")
    assert "request" not in counted and "my_driver/request" in latency
    assert "time(ns)" in latency and "instructions" not in latency


def test_a_latency_holds_no_counter(guest):
    guest.control("disable *", "enable */request")
    run(guest, "request", -1)
    assert guest.snapshot()["core_types"][0]["state"] == "idle"
    assert rows(guest)["request"]["calls"] == CALLS


def test_a_latency_is_sampled(guest):
    guest.control("sample */request 4")
    for _ in range(8):
        run(guest, "request", -1)
    row = rows(guest)["request"]
    assert 8 <= row["calls"] <= 40 and not drops(row)


def test_a_stamp_that_is_unset_used_or_old_records_nothing(guest):
    run(guest, "complete", -1)
    run(guest, "submit")
    guest.control("reset */request")
    run(guest, "complete", -1)
    run(guest, "complete", -1)
    row = rows(guest)["request"]
    assert (row["calls"], drops(row)) == (0, {"restarted": 1})


def test_each_misuse_of_a_latency_is_a_counted_drop(guest):
    run(guest, "misuse")
    found = rows(guest)
    assert (found["request"]["calls"], drops(found["request"])) == (0, {"misused": 3})
    assert (found["outer"]["calls"], drops(found["outer"])) == (0, {"misused": 1})


def test_the_command_records_reports_and_compares(guest):
    first, second, _ = (add(guest, name) for name in ("eth0.1:<a>", "gone", "idle"))
    run(guest, "poll", first)
    jobs = [f"poll {first}", f"poll {second}", "poll -1", "request -1", f"remove {second}",
            f"poll {first}"]
    script = "".join(f"echo {job} >{PARAMETERS}/run; sleep 0.05; " for job in jobs)
    guest.sh(f"kpmc record -I 10 -o a.json 'my-driver/*' -- sh -c '{script}'")
    found = {row["name"].removeprefix("my_driver/"): row
             for row in json.loads(guest.get("a.json"))["regions"]}
    assert [found[name]["calls"] for name in ("poll:all", "poll.ring", "poll:gone", "request")] \
        == [4 * CALLS, 4 * CALLS, CALLS, CALLS]
    assert found["poll:all"]["bytes"] == 4 * CALLS * 400

    for command in "report --no-histograms a.json", "diff -e cycles,time a.json a.json":
        counted, rest = guest.sh(f"kpmc {command}").split("Latency regions")
        # If a call was disturbed, a section on slow calls follows the table.
        latency = rest.split("\n\n")[0]
        assert re.findall(r"^my_driver/poll(\S*)", counted, re.M) == \
            [":all", ".ring", "", ":eth0.1:<a>", ":eth0.1:<a>.ring", ":gone", ":gone.ring"]
        assert "/byte" in counted and "my_driver/request" not in counted
        assert "my_driver/request" in latency and "ns/op" in latency and "cycles" not in latency

    guest.control("follow */tx off")
    guest.sh(f"kpmc record --follow -o b.json '*/tx' -- sh -c 'echo transmit 0 >{PARAMETERS}/run'")
    row = json.loads(guest.get("b.json"))["regions"][0]
    assert row["follow"] and row["calls"] == CALLS and not rows(guest)["tx"]["follow"]
