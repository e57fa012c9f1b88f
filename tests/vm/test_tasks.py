# SPDX-License-Identifier: GPL-2.0
"""Counts at each context switch, regions that follow their task, and the two tracepoints."""

import re

import pytest

from counting import PARAMETERS, by_task, counting_machine, resume, rows, start, tidy, total
from harness import CHECKOUT, CONTROL, guest_fixture

__all__ = ["tidy"]

TRACING = "/sys/kernel/tracing"
OVERHEAD = CHECKOUT / "tools/overhead"
SUMS = ["(idle)", "(exited)", "(other)"]
BUSY = "(while :; do :; done) & busy=$!; trap 'kill $busy' EXIT"


def traced(guest, event, command):
    """The records of a tracepoint while @command runs, each as its text and its values."""
    switch = f"{TRACING}/events/kpmc/{event}/enable"
    trace = guest.sh(f"echo >{TRACING}/trace; echo 1 >{switch}; {command}; echo 0 >{switch}; "
                     f"cat {TRACING}/trace")
    return [(text, [int(value, 16) for value in values.split(",")])
            for text, values in re.findall(rf"{event}: (.*) values={{(.*)}}", trace)]


def assert_rows_add_up(guest, work):
    """Compare with a counter on every CPU that perf reads, around @work."""
    guest.sh(f"echo cpu -1 instructions >{PARAMETERS}/counter")
    before, after = guest.sh(f"read -r before _ <{PARAMETERS}/counter; echo tasks on >{CONTROL}; "
                             f"{work}; echo tasks off >{CONTROL}; "
                             f"read -r after _ <{PARAMETERS}/counter; echo $before $after").split()
    table = rows(guest)
    assert total(table) == pytest.approx(int(after) - int(before), rel=0.01)
    assert not any(row["dropped"] for row in table)


class TestOneCpu:
    guest = guest_fixture(counting_machine("arm64", OVERHEAD / "pingpong", packages=["linux-perf"],
                                           modules=["tracepoints"], files=[OVERHEAD / "switch.sh"]),
                          scope="class")

    @pytest.mark.parametrize("setting", ["read serialized", "read perf",
                                         "events instructions,time,cycles"])
    def test_rows_add_up_to_the_cpus_count(self, guest, setting):
        pid = start(guest, "./load work 200000000")
        guest.control(setting)
        assert_rows_add_up(guest, f"kill -CONT {pid}; ./load brief 300; sleep 2")
        table = by_task(guest)
        for row in "(idle)", "(exited)", pid:
            assert table[row]["events"]["instructions"] > 0

    def test_rows_add_up_to_perf_stats_count(self, guest):
        pid = start(guest, "./load work 500000000")
        report = guest.sh("perf stat -x, -a -e instructions -- sh -c 'echo tasks on >{0}; "
                          "kill -CONT {1}; sleep 2; echo tasks off >{0}' 2>&1".format(CONTROL, pid))
        assert total(rows(guest)) == pytest.approx(int(report.split(",")[0]), rel=0.01)

    def test_two_tasks_on_one_cpu_each_get_their_own(self, guest):
        loops = {start(guest, f"./load work {n}"): n for n in (20_000_000, 50_000_000)}
        pids = " ".join(map(str, loops))
        guest.control("tasks on")
        report = guest.sh(f"perf stat -x, --per-thread -e instructions -p {pids.replace(' ', ',')}"
                          f" -- sh -c 'kill -CONT {pids}; sleep 1' 2>&1")
        table = by_task(guest)
        for pid, n in loops.items():
            count = table[pid]["events"]["instructions"]
            by_perf = int(re.search(rf"load-{pid},(\d+)", report)[1])
            assert count == pytest.approx(by_perf, rel=0.02)
            assert 2 * n < count < 2 * n * 1.02
            assert table[pid]["name"] == "load" and table[pid]["switches"] > 3

    def test_user_and_kernel_are_split(self, guest):
        pid = start(guest, "./load work 10000000")
        guest.control("events cycles:u,cycles:k", "tasks on")
        resume(guest, pid)
        events = by_task(guest)[pid]["events"]
        assert events["cycles:u"] == pytest.approx(20_000_000, abs=2000)
        assert 0 < events["cycles:k"] < 1_000_000

    def test_a_switch_costs_less_than_with_perf(self, guest):
        ours, perfs = (int(line.split("\t")[1]) for line in guest.sh("sh switch.sh").splitlines())
        assert 0 < ours < perfs

    def test_off_leaves_no_hook(self, guest):
        def hooks():
            return guest.read("/sys/module/tracepoints/parameters/hooks").splitlines()

        with guest.loaded("tracepoints"):
            assert hooks() == []
            guest.control("tasks on")
            [hook] = hooks()
            assert re.fullmatch(r"sched_switch \S+ \[kpmc\]", hook)
            guest.control("tasks off")
            assert hooks() == []
        assert guest.snapshot()["core_types"][0]["state"] == "idle"

    def test_a_switch_costs_no_more_after_off(self, guest):
        def cost():
            return min(int(guest.sh("./pingpong")) for _ in range(4))

        before = cost()
        guest.control("tasks on", "tasks off")
        # Runs differ by up to 15, and the call to an empty hook takes over 30.
        assert cost() == pytest.approx(before, abs=20)

    def test_off_keeps_the_counts_and_on_restarts_them(self, guest):
        guest.control("tasks on")
        guest.sh("./load brief 50")
        epoch = guest.snapshot()["tasks"]["epoch"]
        guest.control("tasks on", "tasks off", "tasks off")
        kept = guest.snapshot()["tasks"]
        assert not kept["enabled"] and kept["epoch"] == epoch
        assert by_task(guest)["(exited)"]["switches"] >= 50
        assert guest.snapshot()["tasks"] == kept

        guest.control("tasks on")
        assert guest.snapshot()["tasks"]["epoch"] != epoch
        assert by_task(guest)["(exited)"]["switches"] < 50

    def test_another_list_restarts_the_counts(self, guest):
        pid = start(guest, "./load work 1000")
        guest.control("tasks on")
        resume(guest, pid)
        epoch = guest.snapshot()["tasks"]["epoch"]
        guest.control("events instructions")
        tasks = guest.snapshot()["tasks"]
        assert tasks["enabled"] and tasks["epoch"] != epoch
        assert pid not in by_task(guest)
        assert total(tasks["rows"]) and not any(row["dropped"] for row in tasks["rows"])

    def test_odd_names_spoil_neither_table_nor_json(self, guest):
        names = {r'say "hi" \\': 'say "hi" \\', r"two\nlines\033[1m": "two\nlines\033[1m",
                 r"\377" * 15: "\ufffd" * 15, r"\303\251t\303\251": "été", "(idle)": "(idle)"}
        guest.control("tasks on")
        pids = {start(guest, f"./load name \"$(printf '{raw}')\""): name
                for raw, name in names.items()}
        guest.control("tasks off")
        table = by_task(guest)
        assert {pid: table[pid]["name"] for pid in pids} == pids

        *lines, _ = guest.read("tasks").splitlines()
        assert lines[0].split() == "pid name switches cycles instructions ipc dropped".split()
        assert len(lines) == len(table) + 1
        assert all(len(line) == len(lines[0]) and line.isascii() and line.isprintable()
                   for line in lines)
        assert any(r"two\x0alines\x1b[1m" in line for line in lines)

    def test_what_does_not_fit_is_summed(self, guest):
        parameter = "/sys/module/kpmc/parameters/task_rows"
        assert guest.run(f"echo 7 >{parameter}").status
        pid = start(guest, "./load work 200000000")
        guest.sh(f"echo 8 >{parameter}")
        try:
            assert_rows_add_up(guest, f"./load crowd 800 & sleep 1; kill -CONT {pid}; sleep 2")
        finally:
            guest.sh(f"echo 8192 >{parameter}")
        table = by_task(guest)
        assert len(table) == 8 + len(SUMS)
        assert table["(other)"]["events"]["instructions"] > 0.02 * total(table.values())

    def test_ten_thousand_brief_tasks_leave_no_row(self, guest):
        guest.control("tasks on")
        guest.sh("./load brief 10000")
        table = by_task(guest)
        assert len(table) < 30
        assert table["(exited)"]["switches"] >= 10000 and table["(other)"]["switches"] == 0

    def test_following_reads_the_work_and_not_the_neighbours(self, guest):
        def nap(loops, ms):
            guest.control("reset counting/nap")
            guest.sh(f"{BUSY}; for i in 1 2 3 4 5; do echo {loops} {ms} >{PARAMETERS}/nap; done")
            return guest.region("counting/nap")

        guest.control("enable counting/*", "follow counting/* off")
        assert nap(1, 20)["dropped"]["switched"] == 5
        guest.control("follow counting/* on")
        scheduler = nap(1, 20)["events"]["instructions"]["min"]
        assert 0 < scheduler < 20_000
        region = nap(100_001, 50)
        assert region["calls"] == 5 and region["follow"]
        assert region["events"]["instructions"]["min"] == pytest.approx(400_000 + scheduler,
                                                                        abs=3000)
        # The neighbour ran 50 million in each.
        assert region["events"]["instructions"]["max"] < 500_000

    def test_following_leaves_out_the_cost_of_its_own_inner_spans_only(self, guest):
        def nest():
            guest.control("reset counting/nap")
            guest.sh(f"(while :; do echo 10 >{PARAMETERS}/spin; done) & "
                     f"for i in 1 2 3 4 5; do echo 500 >{PARAMETERS}/nest; done; kill $!")
            return guest.region("counting/nap")["events"]["instructions"]["min"]

        guest.control("enable counting/*")
        guest.control("follow counting/spin off")
        enabled = nest()
        guest.control("disable counting/spin")
        # A thousand pairs would add over 150,000.
        assert enabled == pytest.approx(nest(), abs=3000)

    def test_following_is_exact_without_a_switch(self, guest):
        def spin(loops):
            guest.control("reset counting/spin")
            guest.sh(f"echo {loops} >{PARAMETERS}/spin")
            return guest.region("counting/spin")["events"]["instructions"]["sum"]

        guest.control("enable counting/*")
        assert spin(1) < 10
        assert spin(1001) - spin(1) == 2000

    def test_following_does_not_depend_on_tasks(self, guest):
        assert "neither on nor off" in guest.refused("tasks maybe")
        guest.control("enable counting/*")
        assert "no region matches" in guest.refused("follow nothing on")
        guest.control("tasks on", "tasks off")
        guest.sh(f"echo 1000 5 >{PARAMETERS}/nap")
        region = guest.region("counting/nap")
        assert region["follow"] and region["calls"] == 1

    def test_the_switch_tracepoint_has_each_slice(self, guest):
        pid = start(guest, "./load work 20000000")
        guest.control("tasks on")
        # Reading the table charges a task in the middle of its slice.
        reader = "while :; do read -r _ </sys/kernel/debug/kpmc/tasks; done"
        records = traced(guest, "kpmc_switch", f"sh -c '{reader}' & echo $! >/tmp/reader; "
                         f"kill -CONT {pid}; sleep 1; kill -STOP $!; sleep 1")
        table = by_task(guest)
        other = int(guest.sh("cat /tmp/reader; kill -KILL $(cat /tmp/reader)"))
        for task in pid, other:
            slices = [values for text, values in records if f" prev_pid={task} " in text]
            assert len(slices) == table[task]["switches"] > 1
            assert [sum(column) for column in zip(*slices)] == list(table[task]["events"].values())

    def test_perf_records_both_tracepoints(self, guest):
        guest.control("tasks on", "enable counting/*", "tail counting/spin 1000")
        script = guest.sh("perf record -q -B -N -o /tmp/data -a -e 'kpmc:*' -- "
                          f"sh -c 'echo 2048 >{PARAMETERS}/spin; sleep 1'; "
                          "perf script -i /tmp/data -F trace; rm /tmp/data")
        assert re.search(r"prev_comm=\w+ prev_pid=\d+ next_pid=\d+ values=\W*\d", script), script
        assert re.search(r"region=counting/spin ops=2048 values=\W*\d", script), script
        assert "FAILED TO PARSE" not in script

    def test_the_tail_is_the_spans_above_the_threshold(self, guest):
        spins = f"for n in 10 5000 400 9000; do echo $n >{PARAMETERS}/spin; done"
        guest.control("enable counting/*", "tail counting/spin 1000")
        records = traced(guest, "kpmc_tail", spins)
        assert [text for text, _ in records] == [f"region=counting/spin ops={n}"
                                                 for n in (5000, 9000)]
        assert records[0][1] == pytest.approx([10000, 10000], abs=10)
        highest = records[1][1][0]
        assert guest.region("counting/spin")["events"]["cycles"]["max"] == highest

        for threshold, number in (highest - 1, 1), (highest, 0), ("off", 0):
            guest.control(f"tail counting/spin {threshold}")
            assert len(traced(guest, "kpmc_tail", spins)) == number
        assert guest.region("counting/spin")["calls"] == 16
        assert "threshold" in guest.refused("tail counting/spin 0")

    def test_the_sample_takes_the_values_in_the_kernel(self, guest):
        with guest.loaded("kpmc_timeline"):
            guest.control("tasks on", "enable counting/*", "tail counting/spin 1000")
            guest.sh(f"echo 5000 >{PARAMETERS}/spin; echo 5 >{PARAMETERS}/spin")
            resume(guest, start(guest, "./load work 100000000"))
            guest.control("tasks off")
            text = guest.read("/sys/kernel/debug/kpmc_timeline")
        switches, cycles, tails, tail_cycles = map(int, re.findall(r"\d+", text))
        busy = [row for row in rows(guest) if row["name"] != "(idle)"]
        assert switches == sum(row["switches"] for row in busy)
        assert cycles == pytest.approx(total(busy, "cycles"), rel=0.01)
        assert (tails, tail_cycles) == (1, guest.region("counting/spin")["events"]["cycles"]["max"])


class TestCoreTypes:
    guest = guest_fixture(counting_machine("arm64-biglittle"), scope="class")

    def test_a_task_has_a_row_for_each_core_type(self, guest):
        guest.control("tasks on")
        pid = start(guest, f"sh -c 'echo 1000000 0 3 3 >{PARAMETERS}/tour; kill -STOP $$'")
        snapshot = guest.snapshot()
        guest.sh(f"kill -KILL {pid}")
        counts = {row["core_type"]: row["events"]["instructions"]
                  for row in snapshot["tasks"]["rows"] if row["pid"] == pid}
        little, big = (counts[kind["name"]] for kind in snapshot["core_types"])
        assert little > 2_000_000 and big > 4_000_000
        assert "core-type" in guest.read("tasks")

    def test_following_migrates_but_pools_no_core_types(self, guest):
        guest.control("enable counting/*")
        guest.sh(f"echo 100000 0 1 0 >{PARAMETERS}/tour")
        guest.sh(f"echo 100000 0 3 0 >{PARAMETERS}/tour")
        region = guest.region("counting/tour")
        assert (region["calls"], region["dropped"]["counter_lost"]) == (1, 1)
        assert region["events"]["instructions"]["sum"] > 600_000
