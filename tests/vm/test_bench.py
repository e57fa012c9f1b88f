# SPDX-License-Identifier: GPL-2.0
"""The benchmark runner, and the sample suite."""

import re
import subprocess
from statistics import mean, median

import pytest

from harness import CONTROL, DEBUGFS, boot, build_modules, guest_fixture, machine

PARAMETERS = "/sys/module/benches/parameters"
IRQS_OFF, ATOMIC = 1, 2

# Seven events that QEMU's PMU counts; with the shared list's two, more than its seven counters.
MANY_EVENTS = "cycles," + ",".join(f"cpu/event=8,name=i{n}/" for n in range(6))


def benching(target, **options):
    return machine(target, modules=["benches"], **options)


@pytest.fixture
def benches(guest):
    with guest.loaded("benches"):
        yield guest


def rows(guest):
    return {row["name"].partition("/")[2]: row for row in guest.snapshot()["benchmarks"]}


def bench(guest, glob, options=""):
    """Return the rows of this run. Long means are slow to emulate, so a test must ask for one."""
    guest.control(f"bench */{glob} mean=2 {options}")
    found = rows(guest)
    run = max(row["run"] for row in found.values())
    return {name: row for name, row in found.items() if row["run"] == run}


def per_op(row, event="instructions"):
    return figures(row, event)["median"]


def figures(row, event="instructions"):
    assert row["state"] == "done", row["error"]
    return row["results"][0]["events"][event]


def parameter(guest, name):
    return int(guest.read(f"{PARAMETERS}/{name}"))


def in_background(options):
    """Shell text that leaves a long run going, its writer in $!."""
    return (f"echo 'bench benches/sl* rounds=10000 {options}' >{CONTROL} & "
            f"until grep -q running {DEBUGFS}/benchmarks; do sleep 0.01; done; ")


class TestExact:
    guest = guest_fixture(benching("arm64"), benching("arm64-6.1"), benching("x86-model"),
                          scope="class")

    @pytest.mark.parametrize("options", ["", "irqs=off rounds=5"])
    def test_nops_read_exactly(self, benches, options):
        found = bench(benches, "nops*", options)
        for nops in 0, 1, 10, 1000:
            assert per_op(found[f"nops{nops}"]) == pytest.approx(nops, abs=0.05)

    def test_more_events_than_free_counters_take_passes(self, benches):
        x86 = benches.machine.target == "x86-model"
        events = MANY_EVENTS.replace("event=8", "event=0xc0") if x86 else MANY_EVENTS
        with benches.loaded("kpmc_minimal"):
            row = bench(benches, "nops10", f"rounds=5 events={events}")["nops10"]
            assert benches.snapshot()["core_types"][0]["state"] == "counting"
        assert row["rounds_done"] == row["rounds_total"] >= 10
        for n in range(6):
            assert per_op(row, f"i{n}") == pytest.approx(10, abs=0.05)

    def test_an_attached_call_costs_less_than_with_bpftrace(self, benches):
        if benches.machine.target != "arm64":
            pytest.skip("bpftrace's 2,086 instructions are those of the target arm64")
        # The rounds are net of kpmc's cost, so this asks the caller's own clock.
        bench(benches, "call", "rounds=5")
        bare = parameter(benches, "call_ns")
        benches.control("attach benches_callee")
        bench(benches, "call", "rounds=5")
        assert benches.region("probe/benches_callee")["events"]["cycles"]["p50"]
        cost = parameter(benches, "call_ns") - bare
        assert 100 < cost <= 0.6 * 2086

        benches.control("disable probe/*")
        bench(benches, "call", "rounds=5")
        assert 100 < parameter(benches, "call_ns") - bare <= 0.7 * cost

    @pytest.mark.parametrize("name", ["sleeps", "undeclared_sleep"])
    def test_a_body_that_sleeps_is_charged_its_own_work_alone(self, benches, name):
        benches.sh(f"while :; do :; done & echo bench '*/{name}' rounds=5 >{CONTROL}; "
                   "kill $!")
        row = rows(benches)[name]
        assert per_op(row, "time") >= 1990000
        assert 100 < per_op(row) < per_op(row, "time") / 5


class TestMean:
    guest = guest_fixture(benching("arm64"), scope="class")

    def test_steady_work_has_its_median_for_a_mean(self, benches):
        found = bench(benches, "nops*", "mean=20")
        for nops in 0, 1, 10, 1000:
            assert figures(found[f"nops{nops}"])["mean"] == pytest.approx(nops, 0.005, 0.05)
        assert "disagree" not in benches.read("benchmarks")

    @pytest.mark.parametrize("options, ms", [("", 500), ("rounds=5", 50), ("mean=100", 100),
                                             ("mean=0", 0)])
    def test_it_covers_the_time_that_was_asked_for(self, benches, options, ms):
        benches.control(f"bench benches/nops1000 {options}")
        found = figures(rows(benches)["nops1000"])
        assert found["mean_ops"] == pytest.approx(1000 * ms, rel=0.08)
        assert (found["mean"] is None) == (not ms)

    @pytest.mark.parametrize("name, ms, limit", [("longest", 600, 200),
                                                 ("longest_softirq", 60, 16)])
    def test_no_loop_holds_the_cpu_for_long(self, benches, name, ms, limit):
        bench(benches, name, f"rounds=5 mean={ms}")
        assert limit / 2 < parameter(benches, "longest_ns") / 1e6 < limit * 1.02

    def test_by_default_it_sees_work_once_in_400000_operations(self, benches):
        out = benches.sh("kpmc bench --compare benches/seldom")
        flat, heavy = (figures(rows(benches)[f"seldom.{name}"]) for name in ("flat", "heavy"))
        assert heavy["median"] < 0.85 * flat["median"]
        assert heavy["mean"] == pytest.approx(heavy["median"] + 50, abs=1.5)
        assert "slower: benches/seldom.heavy" in out and "faster" not in out, out

    # 5 NOPs, 2 or 3 instructions to count down, and 40 of the refill.
    @pytest.mark.parametrize("name, ms, error", [
        ("refill:100", 20, 0.03), ("refill:25000", 20, 0.03), ("refill:1000000", 300, 0.05),
        ("rare.afresh:100000", 100, 0.03)])
    def test_rare_work_is_spread_over_all(self, benches, name, ms, error):
        row = bench(benches, name, f"mean={ms}")[name]
        for event in "instructions", "cycles", "time":
            assert figures(row, event)["mean"] == pytest.approx(47.5, rel=error)
        assert ("disagree" in benches.read("benchmarks")) == (name != "refill:100")

    def test_interrupts_are_not_taken_for_rare_work(self, benches):
        # One interrupt more or less in the control rounds moves the default mean by 0.08%.
        benches.control("bench benches/noisy")
        assert figures(rows(benches)["noisy"])["mean"] == pytest.approx(1000, rel=0.02)

    @pytest.mark.parametrize("name, options, tried", [("sleeps", "rounds=3 mean=500", False),
                                                      ("once", "mean=50", True)])
    def test_too_little_gives_no_mean(self, benches, name, options, tried):
        found = figures(bench(benches, name, options)[name])
        assert found["mean"] is None and bool(found["mean_ops"]) == tried
        assert re.search(r"mean +1( +n/a){3}", benches.read("benchmarks"))

    def test_a_variant_is_not_faster_because_its_cost_is_rare(self, benches):
        out = benches.sh("kpmc bench --compare -r 9 benches/rare")
        assert per_op(rows(benches)["rare.afresh:100000"]) < 9
        assert "slower: benches/rare.afresh" in out and "faster" not in out, out
        assert "disagree" in out


class TestOwnCost:
    """A loop reads the same with its regions enabled as with them disabled."""

    guest = guest_fixture(machine("arm64", modules=["bench_regions"]), scope="class")

    @pytest.fixture
    def regions(self, guest):
        with guest.loaded("bench_regions"):
            guest.control("disable *")
            yield guest
        guest.control("events cycles,instructions")

    @staticmethod
    def assert_alike(disabled, runs):
        for name, bare in disabled.items():
            enabled = [run[name] for run in runs]
            for row in enabled:
                # An enabled call site is a few instructions longer or shorter than calibration's.
                assert per_op(row) == pytest.approx(per_op(bare), abs=5), name
                # So short a mean has only a rough estimate of what interrupts cost.
                for event in "instructions", "time":
                    assert figures(row, event)["mean"] == \
                        pytest.approx(per_op(bare, event), rel=0.1), (name, event)
                assert row["results"][0]["ops_per_sec"] == \
                    pytest.approx(bare["results"][0]["ops_per_sec"], rel=0.06), name
            # The clock moves in steps of 16 ns. That shows in one run, so take their mean.
            assert mean(per_op(row, "time") for row in enabled) == \
                pytest.approx(per_op(bare, "time"), abs=5), name

    @pytest.mark.parametrize("commands, options", [
        (["enable *"], ""),
        (["enable *"], "irqs=off"),
        (["enable *"], "events=instructions,cycles"),
        (["enable */request"], ""),
        (["enable *", "tail * 1"], ""),
        (["enable *", "sample * 4"], ""),
        (["enable *", "filter */inner inside bench_regions/outer"], ""),
        (["attach bench_regions_plain"], ""),
    ], ids=str)
    def test_it_is_left_out(self, regions, commands, options):
        options = f"rounds=5 mean=16 {options}"
        disabled = bench(regions, "busy_*", options)
        regions.control(*commands)
        self.assert_alike(disabled, [bench(regions, "busy_*", options) for _ in range(3)])
        assert any(row["calls"] for row in regions.snapshot()["regions"])

    def test_it_is_left_out_when_the_regions_count_time(self, regions):
        """The clock's steps also put each calibration off by a few nanoseconds, either way."""
        disabled, runs = bench(regions, "busy_*", "rounds=5"), []
        for _ in range(9):
            # Each change of the list calibrates anew.
            regions.control("enable *", "events cycles,instructions", "events time,instructions")
            runs.append(bench(regions, "busy_*", "rounds=5 mean=16"))
        self.assert_alike(disabled, runs)
        assert any(row["calls"] for row in regions.snapshot()["regions"])

    @pytest.mark.parametrize("commands", [
        ["enable *"], ["enable */request"],
        ["enable *", "filter */inner inside bench_regions/outer"]], ids=str)
    def test_a_loop_that_sleeps_loses_it_but_keeps_its_own_work(self, regions, commands):
        disabled = bench(regions, "nap", "rounds=31")["nap"]
        regions.control(*commands)
        row = bench(regions, "nap", "rounds=31")["nap"]
        # What the scheduler does varies by some hundreds. The spans cost about 7,000.
        assert min(figures(row)["rounds"]) == \
            pytest.approx(min(figures(disabled)["rounds"]), abs=600)
        assert per_op(row, "time") == pytest.approx(per_op(disabled, "time"), abs=2000)

    @pytest.mark.parametrize("shared, own, lacking", [
        ("cycles", "instructions", "instructions"), ("instructions", "instructions", "time")])
    def test_an_unknown_cost_fails_only_the_loops_that_have_it(self, regions, shared, own, lacking):
        regions.control("enable *", f"events {shared}")
        found = bench(regions, "*", f"rounds=3 events={own}")
        assert per_op(found.pop("busy_plain")) == pytest.approx(204, abs=3)
        assert {row["error"] for row in found.values()} == {
            f"its loop runs enabled regions: disable them, or add {lacking} to their events"}


class TestThreads:
    guest = guest_fixture(machine("arm64", cpus=2, modules=["benches", "bench_regions"]),
                          scope="class")

    def test_a_span_is_left_out_exactly_on_each_cpu(self, guest):
        with guest.loaded("bench_regions"):
            guest.control("disable *")
            true = per_op(bench(guest, "busy_span", "rounds=5")["busy_span"])
            guest.control("enable *")
            for cpu in 0, 1:
                row = bench(guest, "busy_span", f"rounds=5 cpu={cpu}")["busy_span"]
                assert per_op(row) == pytest.approx(true, abs=0.05)

    @pytest.mark.parametrize("options", ["", "irqs=off"])
    def test_each_has_its_own_data_in_a_softirq(self, benches, options):
        row = bench(benches, "threads:9", f"cpus=2 rounds=3 {options}")["threads:9"]
        assert per_op(row) == pytest.approx(10, abs=0.05) and len(row["results"]) == 2
        assert parameter(benches, "threads_up") == parameter(benches, "threads_down") == 0b11
        assert re.search(r"per item +1 +2\.50 .*\n +mean +1 +2\.5", benches.read("benchmarks"))

    def test_a_failed_set_up_undoes_the_earlier_ones(self, benches):
        row = bench(benches, "threads:1", "cpus=2")["threads:1"]
        assert "the thread's set-up failed on CPU 1" in row["error"]
        assert parameter(benches, "threads_up") == parameter(benches, "threads_down") == 0b01
        assert parameter(benches, "teardowns") == 1

    def test_what_is_unfit_for_a_softirq_is_refused(self, benches):
        found = bench(benches, "tasklet_*")
        assert found["tasklet_sleeps"]["error"] == "it sleeps, so it cannot run in a softirq"
        assert "too long for a softirq" in found["tasklet_slow"]["error"]

    def test_a_cpu_can_go_offline_between_benchmarks(self, benches):
        benches.sh(f"""
            echo 'bench benches/longest* rounds=3 cpu=1 mean=250' >{CONTROL} &
            until grep -q running {DEBUGFS}/benchmarks; do sleep 0.01; done
            cd /sys/devices/system/cpu/cpu1
            until echo 0 2>/dev/null >online; do sleep 0.005; done
            wait $!
            echo 1 >online""")
        found = rows(benches)
        assert figures(found["longest"])["mean"]
        assert found["longest_softirq"]["error"] == "CPU 1 is not online"

    def test_the_sample_reaches_the_cache_of_page_pool(self, guest):
        with guest.loaded("kpmc_netbench"):
            found = bench(guest, "page", "rounds=3")
        assert per_op(found["page.page_pool_direct"]) < 0.7 * per_op(found["page.page_pool_ring"])


class Sample:
    @pytest.fixture
    def suite(self, guest):
        with guest.loaded("kpmc_netbench"):
            yield guest

    def test_every_benchmark_runs(self, suite):
        found = bench(suite, "*", "rounds=3")
        assert {name: row["error"] for name, row in found.items() if row["error"]} == {}
        assert {re.split("[.:]", name)[0] for name in found} == {
            "checksum", "increment", "kmalloc", "local_bh_disable", "memcpy", "page",
            "rcu_read_lock", "skb"}
        assert per_op(found["memcpy:9000"], "time") > 10 * per_op(found["memcpy:64"], "time")

    def test_none_misuses_the_kernel_with_interrupts_off(self, suite):
        cpus = suite.machine.cpus or 1
        found = bench(suite, "*", f"rounds=1 irqs=off cpus={cpus}")
        assert len(found["increment.atomic"]["results"]) == cpus
        assert all("cannot run with" in row["error"] for row in found.values() if row["error"])


class TestSample(Sample):
    guest = guest_fixture(machine("arm64-rt"), machine("x86-nopmu"), scope="class")


class TestRunner(Sample):
    guest = guest_fixture(benching("arm64-debug", cpus=3), scope="class")

    def test_loading_and_reading_run_nothing(self, benches):
        assert "not run" in benches.read("benchmarks")
        assert {row["state"] for row in rows(benches).values()} == {"idle"}
        assert parameter(benches, "setups") == 0

    def test_arguments_and_untimed_work(self, benches):
        found = bench(benches, "sized", "rounds=15")
        assert list(found) == ["sized:13", "sized:64", "sized:1500"]
        assert re.search(r"set-up failed \(-(ENODEV|19)\)", found["sized:13"]["error"])
        row = found["sized:1500"]
        assert (row["arg"], row["bytes_per_op"], row["items_per_op"]) == (1500, 1500, 2)
        assert per_op(row) == pytest.approx(10, abs=0.05)
        assert (parameter(benches, "setups"), parameter(benches, "teardowns")) == (3, 2)

    def test_barriers_keep_the_work(self, benches):
        assert per_op(bench(benches, "barriers", "rounds=5")["barriers"]) >= 0.95

    def test_the_figures_follow_from_the_rounds(self, benches):
        result, = bench(benches, "nops1000", "rounds=40")["nops1000"]["results"]
        assert list(result["events"]) == ["cycles", "instructions", "time"]
        for event in result["events"].values():
            values = [(n - event["overhead"]) / result["iterations"] for n in event["rounds"]]
            middle = median(values)
            assert len(values) == 40 and event["median"] == pytest.approx(middle, abs=0.001)
            assert event["spread"] == pytest.approx(median(abs(v - middle) for v in values),
                                                    abs=0.001)
        assert 100000 <= median(result["events"]["time"]["rounds"]) <= 200000
        seconds = median(result["events"]["time"]["rounds"]) / 1e9
        assert result["ops_per_sec"] == pytest.approx(result["iterations"] / seconds, rel=0.001)
        # It includes reading the counters, which takes 3,500 instructions with KASAN and lockdep.
        assert result["ops_per_sec"] == pytest.approx(1e6, rel=0.04)
        assert re.search(r"nops1000 +1( +(1000|999)\.\d\d +0\.\d\d){3} +1\.00 +0\.9\d\d +n/a",
                         benches.read("benchmarks"))

    @pytest.mark.parametrize("options, context", [
        ("", 0), ("irqs=off", IRQS_OFF), ("preempt=off", ATOMIC), ("irqs=on", 0)])
    def test_only_what_was_asked_for_is_off(self, benches, options, context):
        per_op(bench(benches, "observe", f"rounds=3 {options}")["observe"])
        assert parameter(benches, "context") == context

    @pytest.mark.parametrize("name, cause", [
        ("slow", "too long"), ("sleeps", "it sleeps"), ("undeclared_sleep", "it sleeps"),
        ("needs_irqs", "interrupts off"), ("bad_error", "the body failed")])
    def test_interrupts_are_not_left_off(self, benches, name, cause):
        assert cause in bench(benches, name, "irqs=off")[name]["error"]

    def test_failures_are_reported_and_the_others_run(self, benches):
        found = bench(benches, "ba*")
        assert found.pop("barriers")["state"] == "done"
        causes = {"bad_break": "left its loop", "bad_error": "the body failed",
                  "bad_none": "0 times", "bad_twice": "2 times"}
        for name, row in found.items():
            assert row["state"] == "failed" and not row["results"]
            assert causes.pop(name) in row["error"]
            assert f"failed: {row['error']}" in benches.read("benchmarks")
        assert not causes and parameter(benches, "teardowns") == 1

    def test_variants_take_turns_at_random(self, benches):
        found = bench(benches, "pair", "rounds=32")
        assert [(row["group"], row["variant"]) for row in found.values()] == \
            [("benches/pair", "slow"), ("benches/pair", "fast")]
        assert [round(per_op(row)) for row in found.values()] == [1000, 10]
        # A round has both variants. One that was disturbed is repeated, which lengthens a run.
        runs = [len(run) for run in re.findall("0+|1+", f"{parameter(benches, 'turns'):064b}")]
        assert len(runs) >= 24
        assert min(runs.count(1), runs.count(2)) >= 3

    def test_differing_values_fail_the_comparison(self, benches):
        for row in bench(benches, "differ").values():
            assert row["error"] == ("values differ after 256 operations: benches/differ.right "
                                    "gives 256, benches/differ.wrong gives 0")

    def test_a_broken_variant_leaves_the_others(self, benches):
        found = bench(benches, "trio", "rounds=3")
        assert [row["state"] for row in found.values()] == ["done", "failed", "done"]

    @pytest.mark.parametrize("line, cause", [
        ("bench", "usage: bench GLOB"),
        ("bench nothing", "no benchmark matches 'nothing'"),
        ("bench * rounds=0", "from 1 to 10000"),
        ("bench * rounds", "unknown option 'rounds'"),
        ("bench * mean=60001", "from 0 to 60000"),
        ("bench * cpu=7", "CPU 7 is not online"),
        ("bench * cpus=4", "from 1 to 3"),
        ("bench * irqs=no", "neither on nor off"),
        ("bench * events=cycels", "cycels"),
        ("bench * events=cycles,branch-misses", "branch-misses on CPU 0"),
    ])
    def test_refusals_change_nothing(self, benches, line, cause):
        assert cause in benches.refused(line)
        assert {row["state"] for row in rows(benches).values()} == {"idle"}

    def test_each_allocation_may_fail(self, benches):
        """The writer's allocations, that is: one after another, until none is left to fail."""
        out = benches.sh(f"""
            echo 0 >/sys/kernel/debug/failslab/verbose
            echo N >/sys/kernel/debug/failslab/ignore-gfp-wait
            exec 3>{CONTROL} 4<>/proc/self/fail-nth
            for n in $(seq 20); do
                echo $n >&4
                echo bench benches/nops1 rounds=1 >&3 && result=ran || result=refused
                echo 0 >&4
                echo $result
            done""").split()
        assert "refused" in out and out[-1] == "ran"

    def test_the_body_runs_on_the_chosen_cpus(self, benches):
        bench(benches, "observe", "cpu=1 rounds=3")
        assert parameter(benches, "cpus") == 0b010
        benches.put(f"{PARAMETERS}/cpus", "0")
        row = bench(benches, "observe", "cpu=2 cpus=2 rounds=3")["observe"]
        assert (parameter(benches, "cpus"), parameter(benches, "context")) == (0b101, 0)
        assert [share["cpu"] for share in row["results"][1]["shares"]] == [2, 0]

    def test_contention_gives_a_result_for_each_number_of_cpus(self, benches):
        row = bench(benches, "straggle", "cpus=3 rounds=5 preempt=off")["straggle"]
        assert parameter(benches, "context") == 0, "a thread started alone"
        assert row["rounds_done"] == row["rounds_total"] == 15
        for cpus, result in zip((1, 2, 3), row["results"], strict=True):
            assert result["cpus"] == len(result["shares"]) == cpus and result["ops_per_sec"]
            assert sum(s["share"] for s in result["shares"]) == pytest.approx(1, abs=0.002)
        assert re.search(r"shares: cpu0 [\d.]+% cpu1", benches.read("benchmarks"))

    def test_a_failure_on_one_cpu_releases_the_others(self, benches):
        row = bench(benches, "second_fails", "cpus=2 rounds=3")["second_fails"]
        assert re.fullmatch(r"the body failed on CPU 1 \(-(EPIPE|32)\)", row["error"])

    def test_a_run_keeps_its_module_and_cpus_until_a_signal_stops_it(self, benches):
        benches.sh(in_background("cpus=2") + "sleep 0.1; echo $! >/tmp/writer")
        row = rows(benches)["sleeps"]
        assert row["state"] == "running" and 0 < row["rounds_done"] < row["rounds_total"]
        assert benches.run("rmmod benches").status
        assert benches.run("echo 0 >/sys/devices/system/cpu/cpu1/online").status
        assert "other benchmarks are running" in benches.refused("bench *")

        benches.sh("kill $(cat /tmp/writer); "
                   "while ps | grep -q '[k]pmc_bench'; do sleep 0.01; done")
        found = rows(benches)
        assert found["sleeps"]["error"] == "interrupted by a signal"
        assert found["slow"]["state"] == "idle" and parameter(benches, "teardowns") == 1
        benches.sh("cd /sys/devices/system/cpu/cpu1; echo 0 >online; echo 1 >online")


def test_the_command_runs_and_compares():
    with boot(benching("arm64")) as guest, guest.loaded("benches"):
        assert re.search(r"nops10 .* 10\.0", guest.sh("kpmc bench -r 5 benches/nops10"))
        verdict = guest.sh("kpmc bench --compare -r 15 benches/pair")
        assert re.search(r"fast .*-99\.0.*(faster|better)", verdict), verdict
        failed = guest.run("kpmc bench --compare benches/differ")
        assert failed.status and "values differ" in failed.stdout + failed.stderr


def test_core_types_are_not_pooled():
    with boot(benching("arm64-biglittle")) as guest, guest.loaded("benches"):
        assert "only 2 of CPU 0's core type" in guest.refused("bench * cpus=3")
        row = bench(guest, "nops10", "cpu=3 cpus=2 rounds=3")["nops10"]
        assert [share["cpu"] for share in row["results"][1]["shares"]] == [3, 2]


def test_compiled_out_nothing_is_left():
    module = build_modules("arm64", "benches")["benches_disabled"]
    symbols = subprocess.check_output(["readelf", "-sW", module], text=True)
    assert "__this_module" in symbols and not re.search("kpmc|unwanted_body", symbols)
