# SPDX-License-Identifier: GPL-2.0
"""The call tree of attached functions: paths, self, callers and inner calls."""

from statistics import median

import pytest

from calltree import CALL, attach, call, calling, paths_of, rows_of, selves
from harness import guest_fixture
from subject import length


@pytest.fixture
def tree(guest):
    """Unloading the module detaches from it."""
    with guest.loaded("calltree"):
        yield guest


def callers(row):
    return {caller["name"] and caller["name"].removeprefix("probe/tree_"): caller["calls"]
            for caller in row["callers"]}


def counts(row):
    return row["calls"], row["inner_calls"], row["unmeasured_calls"]


def lengths(guest, name):
    """Each function's shortest call, from a fresh start."""
    guest.control("reset *")
    return {short: length(row, "min") for short, row in call(guest, name, 20).items()
            if row["calls"]}


def means(guest, name, figure):
    """Of 20 more calls. A row's first calls take longer, to set its range and its callers."""
    before, after = call(guest, name, 20), call(guest, name, 20)
    return {short: (length(row, figure) - length(before[short], figure)) / 20
            for short, row in after.items() if row["calls"]}


def assert_adds_up(rows):
    """If every call was recorded, the functions' own costs make up the outermost calls'."""
    for event in next(iter(rows.values()))["events"]:
        assert sum(row["events"][event]["self"] for row in rows.values()) == sum(
            caller["events"][event] for row in rows.values() for caller in row["callers"]
            if caller["name"] is None)


class TestEachKernel:
    """The chain of a task's calls differs by architecture and version."""
    guest = guest_fixture(calling("arm64"), calling("arm64-6.1"), calling("x86-nopmu"),
                          scope="class")

    def test_a_region_leaves_out_calls_that_have_no_caller(self, tree):
        call(tree, "region", 20)
        alone = length(tree.region("calltree/around"), "min")
        attach(tree, "leaf")
        tree.control("reset *")
        call(tree, "region", 20)
        around = tree.region("calltree/around")
        assert length(around, "min") == alone
        assert "callers" not in around

    def test_an_outer_call_reads_as_it_does_alone(self, tree):
        """tree_top() has 100 instructions and a loop, and calls tree_leaf() ten times."""
        attach(tree, "top")
        top = call(tree, "region", 50)["top"]
        alone = length(top, "min")
        assert length(top, "self") == length(top, "sum")

        attach(tree, "leaf")
        tree.control("reset *")
        rows = call(tree, "region", 50)
        assert length(rows["top"], "min") == alone
        assert means(tree, "region", "self")["top"] == alone - 10 * length(rows["leaf"], "min")
        assert counts(rows["top"]) == (50, 500, 0) and counts(rows["leaf"]) == (500, 0, 0)
        assert callers(rows["top"]) == {None: 50} and callers(rows["leaf"]) == {"top": 500}
        assert_adds_up(rows)

    @pytest.mark.parametrize("command", ["disable {}", "sample {} 3", "sample {} 1000000"])
    def test_an_inner_call_without_a_span_is_left_out(self, tree, command):
        attach(tree, "top")
        alone = lengths(tree, "region")["top"]
        attach(tree, "leaf")
        tree.control(command.format("probe/tree_leaf"))
        assert lengths(tree, "region")["top"] == alone
        assert means(tree, "region", "sum")["top"] == alone

    @pytest.mark.parametrize("command", ["enable", "disable"])
    def test_inner_calls_with_interrupts_on_are_left_out(self, tree, command):
        attach(tree, "root")
        alone = lengths(tree, "root")["root"]
        attach(tree, "top", "leaf")
        tree.control(f"{command} probe/tree_leaf")
        assert lengths(tree, "root")["root"] == alone

    def test_tail_calls_with_interrupts_on_read_as_with_them_off(self, tree):
        attach(tree, "above_jumps", "jump[1-4]", "top")
        assert lengths(tree, "above_jumps") == pytest.approx(lengths(tree, "jumps"), abs=2)

    def test_tail_calls_read_as_they_do_alone(self, tree):
        """Five functions return at once, when the last of them does."""
        names = ["above_jumps", "jump4", "jump3", "jump2", "jump1", "top"]
        alone = {}
        for name in names:
            attach(tree, name)
            alone |= lengths(tree, "jumps")
            tree.control(f"detach tree_{name}")
        # Its nops and one jump, but no call and no return.
        assert 40 < alone["jump4"] - alone["jump3"] <= 45

        for count, name in enumerate(names, 1):
            attach(tree, name)
            assert lengths(tree, "jumps") == pytest.approx(
                {name: alone[name] for name in names[:count]}, abs=2)
        rows, own = rows_of(tree), means(tree, "jumps", "self")
        for outer, inner in zip(names, names[1:]):
            assert callers(rows[inner]) == {outer: 20}
            assert own[outer] == pytest.approx(alone[outer] - alone[inner], abs=2)
        assert_adds_up(rows)

        tree.control("disable probe/tree_jump3", "sample probe/tree_jump1 1000000")
        found = lengths(tree, "jumps")
        found.pop("jump1", None)
        assert found == pytest.approx({name: alone[name] for name in found}, abs=2)

    def test_an_interrupt_is_not_a_callee(self, tree):
        attach(tree, "interrupted", "top", "leaf")
        rows = call(tree, "interrupted", 5)
        assert callers(rows["top"]) == {None: 10}
        assert callers(rows["leaf"]) == {"top": 100, "interrupted": 5}
        assert rows["interrupted"]["inner_calls"] == rows["interrupted"]["calls"]
        assert {name: path["calls"] for name, path in paths_of(tree).items()} == {
            "interrupted": 5, "interrupted;leaf": 5, "[softirq];top": 5, "[softirq];top;leaf": 50,
            "[interrupt];top": 5, "[interrupt];top;leaf": 50}
        assert sum(selves(tree).values()) == length(rows["interrupted"], "sum"), "no cycle twice"

    def test_each_path_has_its_own_counts(self, tree):
        attach(tree, "both", "left", "right", "middle", "leaf", "costly")
        rows = call(tree, "both", 20)
        paths, own = paths_of(tree), selves(tree)
        assert {name: path["calls"] for name, path in paths.items()} == dict.fromkeys([
            "both", "both;left", "both;left;middle", "both;left;middle;leaf", "both;right",
            "both;right;middle", "both;right;middle;costly", "left", "left;middle",
            "left;middle;leaf", "leaf"], 20)
        assert own["both;right;middle;costly"] == 20 * length(rows["costly"], "min")
        assert own["both;left;middle"] == pytest.approx(own["both;right;middle"], abs=40)
        assert sum(own[name] for name in own if name.startswith("both")) == length(
            rows["both"], "sum")

    def test_a_first_call_reads_like_any_other(self, tree):
        attach(tree, "both")
        alone = lengths(tree, "both")["both"]
        attach(tree, "left", "right", "middle", "leaf", "costly")
        tree.control("reset *")
        assert length(call(tree, "both", 1)["both"], "sum") == pytest.approx(alone, abs=6)

    def test_a_breakpoint_is_not_taken_for_an_interrupt(self, tree):
        optimization = "/proc/sys/debug/kprobes-optimization"
        tree.sh(f"[ ! -e {optimization} ] || echo 0 >{optimization}")
        attach(tree, "untraced", "leaf")
        rows = call(tree, "untraced", 5)
        tree.sh(f"[ ! -e {optimization} ] || echo 1 >{optimization}")
        assert callers(rows["leaf"]) == {"untraced": 5}

    def test_another_tracers_kretprobe_is_passed_over(self, tree):
        attach(tree, "above_foreign", "leaf")
        assert callers(call(tree, "above_foreign", 5)["leaf"]) == {"above_foreign": 5}


class TestAccounting:
    guest = guest_fixture(calling("arm64"), scope="class")

    @pytest.mark.parametrize("method", ["perf", "serialized"])
    def test_three_levels_add_up(self, tree, method):
        tree.control(f"read {method}")
        attach(tree, "root", "top", "leaf")
        rows = call(tree, "root", 10)
        assert counts(rows["root"]) == (10, 230, 0)
        assert callers(rows["leaf"]) == {"top": 200, "root": 10}
        assert_adds_up(rows)

    def test_a_disabled_probe_is_left_out_of_a_new_list_of_events(self, tree):
        tree.control("events instructions,cycles,time")
        call(tree, "region", 20)
        alone = length(tree.region("calltree/around"), "min")
        tree.control("events time")
        attach(tree, "leaf")
        tree.control("disable probe/*", "events instructions,cycles,time")
        call(tree, "region", 20)
        found = length(tree.region("calltree/around"), "min")
        tree.control("events cycles,instructions")
        assert found == alone

    def test_probes_that_the_kernel_is_slower_to_find_are_left_out(self, tree):
        """Of the 22 probes, some all but surely share one of the kernel's 64 lists."""
        attach(tree, "callers")
        alone = lengths(tree, "callers")["callers"]
        attach(tree, "leaf", "caller??")
        assert lengths(tree, "callers")["callers"] == alone

    def test_a_recursive_function_is_its_own_caller(self, tree):
        attach(tree, "recursive")
        rows = call(tree, "five_deep", 3)
        assert callers(rows["recursive"]) == {None: 3, "recursive": 12}
        assert counts(rows["recursive"]) == (15, 3 * (4 + 3 + 2 + 1), 0)
        assert_adds_up(rows)

    def test_a_dropped_call_takes_its_inner_calls_with_it(self, tree):
        attach(tree, "sleeper", "leaf")
        tree.control("follow probe/* off")
        rows = call(tree, "sleeper", 6)
        sleeper, leaf = rows["sleeper"], rows["leaf"]
        assert counts(sleeper) == (3, 6, 0) and callers(leaf) == {"sleeper": 12}
        inner = length(sleeper, "sum") - length(sleeper, "self")
        assert 6 * length(leaf, "min") <= inner <= length(leaf, "sum") - 6 * length(leaf, "min")

    def test_a_call_keeps_its_callees_across_a_sleep(self, tree):
        attach(tree, "sleeper", "leaf")
        rows = call(tree, "sleeper", 6)
        assert counts(rows["sleeper"]) == (6, 12, 0) and callers(rows["leaf"]) == {"sleeper": 12}
        assert_adds_up(rows)

    def test_a_call_that_is_not_sampled_is_still_a_caller(self, tree):
        attach(tree, "root", "top", "leaf")
        tree.control("sample probe/tree_top 4")
        rows = call(tree, "root", 20)
        root, top, leaf = rows["root"], rows["top"], rows["leaf"]
        assert 0 < top["calls"] < 40 and counts(root) == (20, 460, 40 - top["calls"])
        assert callers(leaf) == {"top": 400, "root": 20}
        assert sum(selves(tree).values()) == length(root, "sum"), "no cycle twice"

    def test_a_tree_is_sampled_whole(self, tree):
        attach(tree, "both", "left", "right", "middle", "leaf", "costly")
        call(tree, "both", 20)
        exact = {name: own / 20 for name, own in selves(tree).items()}
        tree.control("sample probe/* 10")
        call(tree, "both", 500)
        paths = paths_of(tree)
        assert all(path["calls"] + path["skipped"] == 500 for path in paths.values())
        assert 30 < paths["both"]["calls"] == paths["both;right;middle;costly"]["calls"] < 70
        assert {name: own / paths[name]["calls"]
                for name, own in selves(tree).items()} == pytest.approx(exact, abs=2)

    def test_any_number_of_callers_is_kept_apart(self, tree):
        names = [f"caller{n}" for n in range(10, 28)]
        attach(tree, "leaf", "top", *names)
        assert callers(call(tree, "callers", 2)["leaf"]) == {None: 2, **dict.fromkeys(names, 2)}
        tree.control("reset probe/*")
        rows = call(tree, "top", 1)
        assert callers(rows["leaf"]) == {"top": 10} and counts(rows["caller10"]) == (0, 0, 0)

    def test_a_deep_recursion_is_measured_at_each_level(self, tree):
        attach(tree, "recursive")
        call(tree, "five_deep", 20)
        shallow = median(selves(tree).values())
        tree.control("reset *")
        row = call(tree, "deep", 20)["recursive"]
        assert row["calls"] == 4000 and len(paths_of(tree)) == 200
        # A tick adds to the level that it hits, and the last level makes no call.
        assert 20 * 100 < shallow < 20 * 125
        assert sum(abs(own - shallow) > 20 * 2 for own in selves(tree).values()) <= 10
        assert length(row, "self") == sum(selves(tree).values())

    def test_paths_that_do_not_fit_are_marked_and_counted_once(self, tree):
        attach(tree, "even", "odd")
        used = tree.snapshot()["memory"]["used"]
        rows = call(tree, "bush", 1)
        paths = paths_of(tree)
        assert paths["[others];even"]["calls"] + paths["[others];odd"]["calls"] > 2500
        assert sum(path["calls"] for path in paths.values()) == 4095
        assert sum(selves(tree).values()) == paths["even"]["events"]["instructions"]["sum"]
        assert "(others)" in callers(rows["odd"]) and tree.snapshot()["memory"]["used"] == used

    def test_the_paths_of_a_detached_function_are_used_again(self, tree):
        attach(tree, "leaf", "even", "odd")
        call(tree, "bush", 1)
        tree.control("detach tree_even tree_odd")
        assert [path["name"] for path in tree.snapshot()["paths"]] == ["probe/tree_leaf"]
        attach(tree, "top")
        call(tree, "top", 1)
        assert set(paths_of(tree)) == {"top", "top;leaf"}

    def test_a_caller_may_be_detached_while_it_sleeps(self, tree):
        attach(tree, "sleeper", "leaf")
        tree.sh(f"echo sleeper 20 >{CALL} & sleep 0.05; "
                "echo detach tree_sleeper >/sys/kernel/debug/kpmc/control; wait")
        assert rows_of(tree)["leaf"]["calls"] == 40

    def test_calls_that_a_filter_leaves_out_take_nothing(self, tree):
        call(tree, "region", 20)
        alone = length(tree.region("calltree/around"), "min")
        attach(tree, "top", "leaf")
        tree.control("filter probe/* pid 1", "reset *")
        call(tree, "region", 20)
        assert length(tree.region("calltree/around"), "min") == alone
        assert {path["place"] for path in tree.snapshot()["paths"]} == {"others"}

    def test_a_detached_caller_keeps_its_name(self, tree):
        attach(tree, "top", "leaf")
        call(tree, "top", 1)
        tree.control("detach tree_top")
        assert callers(call(tree, "top", 1)["leaf"]) == {"top": 10, None: 10}
        attach(tree, "top")
        assert callers(call(tree, "top", 1)["leaf"]) == {"top": 20, None: 10}


class TestCoreTypes:
    guest = guest_fixture(calling("arm64-biglittle"), scope="class")

    def test_each_core_type_has_its_own_tree(self, tree):
        attach(tree, "top", "leaf")
        for mask, count in (1, 3), (8, 5):
            tree.sh(f"taskset {mask} sh -c 'echo top {count} >{CALL}'")
        rows = rows_of(tree)
        top, leaf = rows["top"]["core_types"], rows["leaf"]["core_types"]
        assert [counts(part) for part in top] == [(3, 30, 0), (5, 50, 0)]
        assert [callers(part) for part in leaf] == [{"top": 30}, {"top": 50}]
        for outer, inner in zip(top, leaf):
            assert_adds_up({"top": outer, "leaf": inner})
