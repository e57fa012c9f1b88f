# SPDX-License-Identifier: GPL-2.0
"""Filters by process, CPU and outer region. filtered.c says which calls each scene makes.

A call that is dropped by chance has passed the filter too, so the tests count it.
"""

import pytest

from harness import CONTROL, guest_fixture, machine
from subject import kept_or_dropped, length, rows as rows_by_name

CALL = "/sys/module/filtered/parameters/call"
INNER, OUTER, AROUND = "filtered/inner", "filtered/outer", "filtered/around"
ROWS = {"region": (INNER, OUTER), "function": ("probe/fn_inner", "probe/fn_outer")}

guest = guest_fixture(machine("arm64", cpus=2, modules=["filtered"]),
                      machine("x86-nopmu", cpus=2, modules=["filtered"]))


@pytest.fixture
def driver(guest):
    """Unloading the module takes its filters and probes with it."""
    with guest.loaded("filtered"):
        yield guest


def play(guest, scene, count=10, cpu=0, first=":"):
    """Empties the rows, and returns them by name after a new shell has run @first and @scene."""
    guest.control("reset *")
    guest.sh(f"taskset {1 << cpu} sh -c '{first}; echo {scene} {count} >{CALL}'")
    return rows_by_name(guest)


def warning(guest, name):
    return "".join(text for text in guest.snapshot()["warnings"] if text.startswith(f"{name}: "))


def test_only_some_cpus(driver):
    driver.control("attach fn_inner", "filter *inner cpus 1")
    for cpu, calls in (0, 0), (1, 50):
        rows = play(driver, "plain", cpu=cpu)
        for name in INNER, "probe/fn_inner":
            assert rows[name]["calls"] == kept_or_dropped(rows[name]) == calls
            assert rows[name]["filter"] == {"pid": None, "cpus": "1", "inside": None}
    assert "filter" not in rows[OUTER] and "  cpus 1\n" in driver.read("regions")

    driver.sh("echo 0 >/sys/devices/system/cpu/cpu1/online")
    offline = warning(driver, INNER)
    driver.sh("echo 1 >/sys/devices/system/cpu/cpu1/online")
    assert "all offline" in offline and not warning(driver, INNER)
    assert play(driver, "plain", cpu=1)[INNER]["calls"] == 50


def test_only_one_process_without_its_interrupts(driver):
    driver.control("attach fn_inner")
    rows = play(driver, "interrupted", first=f'echo "filter *inner pid $$" >{CONTROL}')
    assert kept_or_dropped(rows[INNER]) == kept_or_dropped(rows["probe/fn_inner"]) == 10
    assert f"process {rows[INNER]['filter']['pid']} has exited" in warning(driver, INNER)

    pid = rows[INNER]["filter"]["pid"]
    driver.control("reset *")
    assert driver.sh(f"echo {pid - 1} >/proc/sys/kernel/ns_last_pid; "
                     f"sh -c 'echo $$; echo plain 10 >{CALL}'; :").split() == [str(pid)]
    assert kept_or_dropped(driver.region(INNER)) == 0


def test_inside_in_each_combination(driver):
    driver.control("attach fn_inner", "attach fn_outer")
    for _, outer in ROWS.values():
        driver.control(f"filter *inner inside {outer}")
        for scene, calls in ("plain", 20), ("recursive", 20), ("interrupted", 30), ("sleeping", 20):
            rows = play(driver, scene)
            seen = [kept_or_dropped(rows[inner]) for inner, _ in ROWS.values()]
            assert seen == [calls] * 2, (outer, scene)
        assert rows[outer]["off_cpu"]["calls"] == 10
        assert rows[INNER]["filter"]["inside"] == outer and not warning(driver, INNER)


def test_a_breakpoint_is_not_taken_for_an_interrupt(driver):
    optimization = "/proc/sys/debug/kprobes-optimization"
    driver.sh(f"[ ! -e {optimization} ] || echo 0 >{optimization}")
    driver.control("attach fn_untraced", f"filter probe/fn_untraced inside {OUTER}",
                   f"filter {INNER} inside probe/fn_untraced")
    rows = play(driver, "plain")
    driver.sh(f"[ ! -e {optimization} ] || echo 1 >{optimization}")
    assert (rows["probe/fn_untraced"]["calls"], rows[INNER]["calls"]) == (10, 20)


def test_an_outer_call_need_not_be_measured(driver):
    driver.control("attach fn_outer")
    for _, outer in ROWS.values():
        driver.control(f"filter {INNER} inside {outer}", f"sample {outer} 5")
        rows = play(driver, "plain", 200)
        assert rows[INNER]["calls"] == 400 and 20 <= rows[outer]["calls"] <= 70
        driver.control(f"filter {outer} cpus 1")
        rows = play(driver, "plain")
        assert (rows[INNER]["calls"], kept_or_dropped(rows[outer])) == (20, 0)


def test_sampling_is_of_the_calls_that_pass(driver):
    driver.control(f"sample {INNER} 1000000", f"filter {INNER} inside {OUTER}")
    play(driver, "plain")
    driver.control(f"sample {INNER} 4")
    assert 200 <= play(driver, "plain", 500)[INNER]["calls"] <= 300


def test_an_outer_region_with_instances_and_stages(driver):
    before = play(driver, "staged")
    driver.control(f"filter {INNER} inside filtered/staged")
    rows = play(driver, "staged")
    assert rows[INNER]["calls"] == 20
    for name in "filtered/staged:1", "filtered/staged:1.first", "filtered/staged:1.second":
        assert rows[name]["calls"] == 10
        assert abs(length(rows[name]) - length(before[name])) <= 4
    driver.control("filter filtered/staged cpus 1")
    rows = play(driver, "staged")
    assert (rows[INNER]["calls"], kept_or_dropped(rows["filtered/staged:1.first"])) == (20, 0)


def test_a_span_without_an_end_is_reported(driver):
    driver.control(f"filter {INNER} inside {OUTER}")
    assert kept_or_dropped(play(driver, "abandoned")[INNER]) == 10
    assert "without an end" in warning(driver, INNER)
    assert play(driver, "plain")[INNER]["calls"] == 20


def test_nothing_is_inside_a_cancelled_span(driver):
    driver.control(f"filter {INNER} inside {OUTER}")
    rows = play(driver, "cancelled")
    assert (kept_or_dropped(rows[INNER]), kept_or_dropped(rows[OUTER])) == (10, 0)
    assert not warning(driver, INNER)


def test_a_latency_is_filtered_at_its_start(driver):
    driver.control(f"filter filtered/wait inside {OUTER}")
    assert kept_or_dropped(play(driver, "latency")["filtered/wait"]) == 10


def test_the_outer_region_is_not_filtered_by_itself(driver):
    driver.control(f"filter filtered/* inside {OUTER} cpus 0")
    rows = play(driver, "plain")
    assert [rows[name]["calls"] for name in (AROUND, OUTER, INNER)] == [0, 10, 20]
    assert rows[OUTER]["filter"] == {"pid": None, "cpus": "0", "inside": None}


def test_the_outer_region_may_go_and_come_again(driver):
    driver.control("attach fn_outer", f"filter {INNER} inside probe/fn_outer")
    for away, word, back in (("disable probe/*", "is disabled", "enable probe/*"),
                             ("detach fn_outer", "is gone", "attach fn_outer")):
        driver.control(away)
        assert kept_or_dropped(play(driver, "plain")[INNER]) == 0 and word in warning(driver, INNER)
        driver.control(back)
        assert play(driver, "plain")[INNER]["calls"] == 20 and not warning(driver, INNER)


def test_only_a_changed_filter_restarts_the_rows(driver):
    play(driver, "plain")
    driver.control(f"filter {INNER} inside {OUTER} cpus 0-1")
    assert (driver.region(INNER)["calls"], driver.region(OUTER)["calls"]) == (0, 10)
    epoch = play(driver, "plain")[INNER]["epoch"]
    driver.control(f"FILTER {INNER} CPUS 1,0 Inside {OUTER}", f"filter {OUTER} off")
    assert driver.region(INNER)["epoch"] == epoch
    driver.control(f"filter {INNER} off")
    assert driver.region(INNER)["epoch"] != epoch and "filter" not in driver.region(INNER)
    assert play(driver, "plain")[INNER]["calls"] == 50


@pytest.mark.parametrize("method", ["serialized", "perf"])
def test_readings_are_as_without_a_filter(driver, method):
    """The region around them has five inner calls and an outer one, measured or left out."""
    driver.control(f"read {method}")
    before = play(driver, "plain")
    errors = {}
    for command in (f"{INNER} cpus 0", f"{INNER} cpus 1", f"{INNER} pid 1",
                    f"{INNER} inside {OUTER}", f"{OUTER} cpus 1", f"{OUTER} inside {AROUND}"):
        driver.control(f"filter {command}")
        rows = play(driver, "plain")
        errors[command] = [length(rows[name]) - length(before[name]) if rows[name]["calls"] else 0
                           for name in (INNER, OUTER, AROUND)]
    driver.control("read serialized")
    assert all(abs(inner) <= 1 and abs(outer) <= 4 and abs(around) <= 12
               for inner, outer, around in errors.values()), errors


def test_attached_functions_read_as_without_a_filter(driver):
    driver.control("disable filtered/*er", "attach fn_inner", "attach fn_outer")
    before = play(driver, "plain")
    driver.control("filter probe/* inside probe/fn_outer")
    rows = play(driver, "plain")
    inner, outer = (length(rows[name]) - length(before[name]) for name in ROWS["function"])
    assert abs(inner) <= 1 and abs(outer) <= 4


def test_the_functions_that_filters_rely_on_can_be_attached(driver):
    names = ["schedule", "kfree", "irq_exit_rcu", "rcu_note_context_switch"]
    driver.control(f"attach {' '.join(names)}")
    for outer in "schedule", "irq_exit_rcu":
        driver.control(f"filter * inside probe/{outer}")
        rows = play(driver, "sleeping")
        assert kept_or_dropped(rows[INNER]) == 0 and not warning(driver, INNER)
        assert bool(kept_or_dropped(rows["probe/rcu_note_context_switch"])) == (outer == "schedule")
    driver.control(*(f"detach {name}" for name in names))


def test_bad_filters_change_nothing(driver):
    driver.control(f"filter {INNER} cpus 0")
    before = play(driver, "plain")[INNER]
    for arguments, cause in {
        "": "too few arguments",
        "pid": "pid needs a value",
        "pid 0": "the PID must be a number",
        "pid 4000000": "no process 4000000",
        "pid 1 pid 1": "pid is given twice",
        "cpu 1": "unknown condition 'cpu'",
        "off pid 1": "nothing can follow off",
        "cpus 1-0": "no list of CPUs",
        "cpus ,": "no list of CPUs",
        "cpus 0,9999": "not among 0-1",
        "cpus 1 inside nowhere": "no region 'nowhere'",
        "inside filtered/*": "not the glob",
        "inside filtered/staged:1": "a whole region, such as filtered/staged",
        "inside filtered/wait": "latency region",
    }.items():
        assert cause in driver.refused(f"filter {INNER} {arguments}")
    assert "no region matches" in driver.refused(f"filter nothing inside {OUTER}")
    assert driver.region(INNER) == before
