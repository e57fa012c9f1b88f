# SPDX-License-Identifier: GPL-2.0
"""Finding and measuring what a function calls, through the control file."""

import json

import pytest

from calltree import CALL, attach, call, calling, paths_of, rows_of, selves
from harness import guest_fixture
from subject import drops, length

BOTH = {"both", "both;left", "both;left;middle", "both;left;middle;leaf", "both;right",
        "both;right;middle", "both;right;middle;costly"}


@pytest.fixture
def tree(guest):
    """Unloading the module detaches the root, and so all of its callees."""
    with guest.loaded("calltree"):
        yield guest
    assert not guest.read("../kprobes/list") and state(guest) == {"root": None}
    assert not guest.read("/sys/kernel/tracing/enabled_functions")


def state(guest):
    return json.loads(guest.read("callees.json"))


def learn(guest, root, work, depth=""):
    guest.control(f"callees learn tree_{root}")
    guest.sh(f"echo {work} 5 >{CALL}")
    guest.control(f"callees attach {depth}", "reset *")


class TestEachKernel:
    guest = guest_fixture(calling("arm64"), calling("arm64-6.1"), calling("x86-nopmu"),
                          calling("x86-model"), scope="class")

    def test_only_calls_below_the_root_count(self, tree):
        attach(tree, "both")
        alone = length(call(tree, "both", 20)["both"], "min")
        learn(tree, "both", "both")
        rows = call(tree, "both", 20)
        assert {name: path["calls"] for name, path in paths_of(tree).items()} == dict.fromkeys(
            BOTH, 20)
        assert rows["leaf"]["calls"] == 20 and rows["leaf"]["below"] == "probe/tree_both"
        assert state(tree) == {"root": "probe/tree_both", "state": "measuring", "calls": 5,
                               "quiet_calls": 5, "found": state(tree)["found"], "depth": 32,
                               "left_out": state(tree)["left_out"]}
        assert "trampoline" not in str(state(tree)["left_out"])
        if tree.machine.target != "x86-model":
            assert length(rows["both"], "min") == alone


class TestChoices:
    guest = guest_fixture(calling("arm64"), scope="class")

    def test_what_is_too_deep_stays_in_self(self, tree):
        attach(tree, "both")
        learn(tree, "both", "both", depth=2)
        call(tree, "both", 10)
        assert set(paths_of(tree)) == {name for name in BOTH if name.count(";") <= 2}
        assert 20000 < selves(tree)["both;right;middle"] < 20400
        assert {(out["function"], out["reason"]) for out in state(tree)["left_out"]} == {
            ("tree_leaf", "deep"), ("tree_costly", "deep")}

    def test_the_depth_holds_for_each_call(self, tree):
        """tree_root() calls the leaf by itself, and also through tree_top()."""
        attach(tree, "root")
        learn(tree, "root", "root", depth=1)
        call(tree, "root", 10)
        assert set(paths_of(tree)) == {"root", "root;top", "root;leaf"}

    def test_an_interrupt_is_not_below_the_root(self, tree):
        attach(tree, "interrupted")
        learn(tree, "interrupted", "interrupted")
        rows = call(tree, "interrupted", 5)
        assert rows["leaf"]["calls"] == 5 and "top" not in rows
        assert not any(name.startswith(("irq_enter", "irq_exit", "gic_handle")) for name in rows)

    def test_what_others_call_too_often_gets_no_probe(self, tree):
        attach(tree, "both")
        tree.control("callees learn tree_both")
        tree.sh(f"echo both 5 >{CALL}; sh -c 'echo leaf 200000 >{CALL}'; true")
        tree.control("callees attach", "reset *")
        assert [(out["function"], out["reason"]) for out in state(tree)["left_out"]] == [
            ("tree_leaf", "hot")]
        assert set(rows_of(tree)) == {"both", "left", "right", "middle", "costly"}

    def test_a_span_that_the_learning_slows_is_dropped(self, tree):
        attach(tree, "both")
        tree.control("callees learn tree_both")
        tree.sh(f"echo region 3 >{CALL}")
        row = tree.region("calltree/around")
        assert (row["calls"], drops(row)) == (0, {"counter_lost": 3})

    def test_a_root_that_was_not_called_has_nothing_to_attach(self, tree):
        attach(tree, "both")
        tree.control("callees learn tree_both")
        assert "has not been called" in tree.refused("callees attach")

    def test_off_detaches_the_callees_alone(self, tree):
        attach(tree, "both", "leaf")
        learn(tree, "both", "both")
        assert "one root at a time" in tree.refused("callees learn tree_leaf")
        assert call(tree, "both", 2)["leaf"]["calls"] == 6, "it was attached before"
        tree.control("callees off")
        assert set(rows_of(tree)) == {"both", "leaf"}

    def test_learning_that_nobody_watches_ends(self, tree):
        attach(tree, "both")
        tree.control("callees learn tree_both")
        tree.sh("sleep 65")
        assert state(tree) == {"root": None} and call(tree, "both", 2)["both"]["calls"] == 2

    @pytest.mark.parametrize("line, cause", [
        ("callees learn tree_both", "not attached"),
        ("callees attach", "start with 'callees learn"),
        ("callees learn", "usage"),
        ("callees off now", "usage"),
    ])
    def test_refusals_name_the_cause(self, tree, line, cause):
        assert cause in tree.refused(line)
