# SPDX-License-Identifier: GPL-2.0
"""attach and detach."""

import re

import pytest

from harness import boot, guest_fixture, machine
from subject import drops, kept_or_dropped, length, warnings

PARAMETER = "/sys/module/kpmc/parameters/control"


def probing(target, **options):
    return machine(target, modules=["probed"], **options)


@pytest.fixture
def probed(guest):
    """Unloading the module detaches from it."""
    with guest.loaded("probed"):
        yield guest


def call(guest, name, count):
    guest.sh(f"echo {name} {count} >/sys/module/probed/parameters/call")
    return guest.region(f"probe/probed_{name}")


def attached(guest):
    return [row["name"] for row in guest.snapshot()["regions"] if row["name"].startswith("probe/")]


def skipped(guest):
    return dict(line.split("\t") for line in guest.read("skipped").splitlines())


class Unloading:
    def test_the_probed_module_may_go_while_it_is_called(self, guest):
        for _ in range(2):
            with guest.loaded("probed", "spin=1"):
                guest.control("attach probed_compiled")
                guest.sh("sleep 0.1")
                assert guest.region("probe/probed_compiled")["calls"]
            assert not attached(guest) and not guest.read("../kprobes/list")

    def test_kpmc_may_go_while_a_call_sleeps(self, guest):
        with guest.loaded("probed"):
            guest.control("attach probed_sleeping")
            guest.sh("echo sleeping 50 >/sys/module/probed/parameters/call & "
                     "sleep 0.1; rmmod kpmc; wait $!; insmod kpmc.ko")
            assert not guest.read("../kprobes/list")


class TestLength(Unloading):
    """Each function runs 100 instructions. Without a PMU, each takes a nanosecond."""
    guest = guest_fixture(probing("arm64"), probing("arm64-6.1"), probing("x86-model"),
                          probing("x86-nopmu"), scope="class")

    @pytest.fixture
    def probed(self, guest):
        with guest.loaded("probed", f"steady={int(guest.machine.target == 'x86-model')}"):
            yield guest

    @staticmethod
    def call_length(guest, name):
        row = call(guest, name, 50)
        assert kept_or_dropped(row) == 50
        return length(row, "p50")

    def test_each_type_of_probe_reads_within_ten_instructions(self, probed):
        """All at once, and again whenever the floors have been forgotten."""
        names = ["compiled", "nop", "jump", "branch", "address"]
        probed.control(*(f"attach probed_{name}" for name in names))
        for method in "serialized", "relaxed", "serialized":
            probed.control(f"read {method}")
            lengths = {name: self.call_length(probed, name) for name in names}
            assert all(abs(found - 100) <= 10 for found in lengths.values()), lengths

        listed = probed.read("../kprobes/list")
        if probed.machine.target.startswith("x86"):
            assert re.search(r"probed_compiled\S* +probed \[FTRACE\]", listed)
        if probed.machine.target == "x86-nopmu":
            assert "[OPTIMIZED]" in listed

    def test_an_outer_call_leaves_out_the_inner_probes(self, probed):
        if probed.machine.target == "x86-model":
            pytest.skip("lockdep makes a probe's cost vary")

        def five_deep():
            probed.control("reset *")
            return call(probed, "recursive", 5)

        probed.control("attach probed_recursive")
        # A tick may hit any one try.
        row = min((five_deep() for _ in range(5)), key=lambda row: length(row, "max"))
        # Four probes would add thousands. A row's first calls take a few instructions more.
        assert length(row) < length(row, "max") < 250

    def test_a_probe_that_changes_its_type_records_nothing(self, probed):
        if probed.machine.target != "x86-nopmu":
            pytest.skip("needs optimized probes, on a kernel without debug checks")
        probed.control("attach probed_nop")
        probed.sh("echo 0 >/proc/sys/debug/kprobes-optimization")
        row = call(probed, "nop", 10)
        assert (row["calls"], drops(row)) == (0, {"missed": 10})

        probed.control("detach probed_nop", "attach probed_nop")
        assert abs(self.call_length(probed, "nop") - 100) <= 10
        probed.sh("echo 1 >/proc/sys/debug/kprobes-optimization")

    def test_what_cannot_be_measured_is_refused(self, guest):
        arm64 = guest.machine.target.startswith("arm64")
        assert "switches tasks" in guest.refused("attach __switch_to")
        assert "never returns" in guest.refused("attach sys_exit_group")
        reader = "armpmu_read" if arm64 else "x86_perf_event_update"
        assert "reads counters" in guest.refused(f"attach {reader}")

    def test_a_system_call_has_its_plain_name(self, guest):
        guest.control("attach sys_newuname")
        guest.sh("uname; uname")
        row = guest.region("probe/sys_newuname")
        guest.control("detach sys_newuname")
        assert kept_or_dropped(row) >= 2

    def test_disarmed_probes_are_reported(self, probed):
        switch = "/sys/kernel/debug/kprobes/enabled"
        probed.control("attach probed_compiled")
        probed.sh(f"echo 0 >{switch}")
        warned, cause = warnings(probed), probed.refused("attach probed_sleeping")
        probed.sh(f"echo 1 >{switch}")
        assert "probe/probed_compiled: sees no calls" in warned and "disarmed" in cause
        assert "sees no calls" not in warnings(probed)

    def test_a_name_covers_the_compilers_copies(self, probed):
        """Of each two calls, one goes through the function to its part, and one straight there."""
        probed.control("attach probed_split probed_cloned")
        assert attached(probed) == ["probe/probed_cloned", "probe/probed_split"]
        assert call(probed, "cloned", 5)["calls"] == 5
        row = call(probed, "split", 20)
        assert (row["calls"], row["inner_calls"]) == (40, 0)
        assert 95 <= length(row, "min") and length(row, "p50") <= 125


class TestAccounting(Unloading):
    guest = guest_fixture(probing("arm64-debug", embedded=True), scope="class")

    def test_each_level_of_a_recursion_is_a_call(self, probed):
        probed.control("attach probed:probed_recursive")
        row = call(probed, "recursive", 5)
        instructions = row["events"]["instructions"]
        assert row["calls"] == 5
        assert instructions["min"] < instructions["p50"] < instructions["max"]

    def test_a_call_that_sleeps_is_recorded_unless_follow_is_off(self, probed):
        probed.control("attach probed_sleeping")
        row = call(probed, "sleeping", 3)
        assert (row["calls"], row["off_cpu"]["calls"], drops(row)) == (3, 3, {})
        assert 1000 < row["events"]["cycles"]["max"] < 2000000, "20 ms are 20,000,000 cycles"

        probed.control("follow probe/* off")
        row = call(probed, "sleeping", 3)
        assert (row["calls"], drops(row)) == (0, {"switched": 3})

    def test_options_work_as_on_any_region(self, probed):
        probed.control("attach probed_compiled", "disable probe/*")
        assert call(probed, "compiled", 10)["calls"] == 0
        probed.control("enable probe/*", "sample probe/* 10")
        assert 60 < call(probed, "compiled", 1000)["calls"] < 140
        probed.control("sample probe/* 1", "clean probe/* on")
        row = call(probed, "compiled", 5000)
        instructions = row["events"]["instructions"]
        assert row["dropped"]["interrupted"] and instructions["max"] - instructions["min"] < 100

    def test_a_kernel_function_through_the_parameter(self, guest):
        guest.sh(f"echo attach vmlinux:vfs_read >{PARAMETER}; cat /proc/version")
        # Lockdep would now object if that had tied the parameters' lock to those of reading.
        guest.sh("cat /sys/module/kpmc/parameters/memory_limit_mb")
        assert guest.region("probe/vfs_read")["calls"]
        assert "instructions" in guest.read("histograms/probe/vfs_read")
        assert "attached already" in guest.refused("attach vfs_read")
        assert "not attached" in guest.refused("detach probed:vfs_read")
        guest.control("detach vfs_read")
        assert not attached(guest) and not guest.read("../kprobes/list")

    @pytest.mark.parametrize("spec, cause", [
        ("probed_unknown", "no such function"),
        ("probed_inlined", "inlined"),
        ("vmlinux:probed_nop", "no such function in vmlinux"),
        ("probed_forbidden", "forbids"),
        ("start_kernel", "forbids"),
        ("__kpmc_begin", "kpmc's own"),
        ("kpmc:kpmc_set_open", "kpmc's own"),
        ("jiffies", "not a function"),
        ("probed_nop.cold", "part of a function"),
        ("probed:", "[MODULE:]FUNCTION"),
        (":probed_nop", "[MODULE:]FUNCTION"),
        ("a:b:c", "[MODULE:]FUNCTION"),
        ("probed_unknown*", "matches no function"),
        ("probd:*", "matches no function"),
        ("kpmc:*", "kpmc's own"),
        pytest.param("f" * 256, "at most 255 bytes", id="long"),
    ])
    def test_refusals_name_the_function(self, probed, spec, cause):
        message = probed.refused(f"attach {spec}")
        assert cause in message and spec.split(":")[-1][:32] in message
        assert not attached(probed) and not probed.read("../kprobes/list")

    def test_a_glob_attaches_what_it_can_and_lists_the_rest(self, probed):
        probed.control("attach probed_nop", "attach probed:probed_* sys_newun?me")
        rows, causes = attached(probed), skipped(probed)
        assert {"probe/probed_nop", "probe/probed_cloned", "probe/sys_newuname"} < set(rows)
        assert "forbids" in causes["probed:probed_forbidden"]
        assert "probed:probed_nop" not in causes and "does not see" not in warnings(probed)
        assert call(probed, "shared", 3)["calls"] == 3

        assert "nothing that is attached" in probed.refused("detach probed_s* veth:*")
        assert attached(probed) == rows
        probed.control("detach probed_s* vmlinux:*")
        assert attached(probed) == [row for row in rows if not re.search("/(probed_s|sys_)", row)]
        probed.control("detach *")
        assert not attached(probed) and not probed.read("../kprobes/list")

    def test_a_copy_that_is_named_has_a_row_of_its_own(self, probed):
        probed.control("attach probed_split probed_split.part.0")
        assert call(probed, "split", 3)["calls"] == 3
        assert probed.region("probe/probed_split.part.0")["calls"] == 6

    def test_functions_of_one_name_each_get_a_row(self, probed):
        probed.control("attach probed_twice")
        names = ["probe/probed_twice@probed", "probe/probed_twice@probed-2"]
        assert attached(probed) == names
        probed.sh("echo twice 3 >/sys/module/probed/parameters/call")
        assert sorted(probed.region(name)["calls"] for name in names) == [0, 3]
        assert probed.region(names[1])["function"] == {"module": "probed", "name": "probed_twice"}
        probed.control("detach probed_twice@probed")
        assert attached(probed) == names[1:]

    def test_hidden_addresses_leave_namesakes_ambiguous(self, probed):
        probed.sh("echo 2 >/proc/sys/kernel/kptr_restrict")
        cause = probed.refused("attach probed_twice")
        probed.sh("echo 0 >/proc/sys/kernel/kptr_restrict")
        assert "ambiguous" in cause and "kptr_restrict" in cause

    @pytest.mark.parametrize("words, cause", [
        ("probed_n* probed_forbidden", "forbids"),
        ("probed_n* probed_unknown", "no such function"),
        ("probed_forbid*", "no match can be attached"),
    ])
    def test_a_refused_line_attaches_nothing(self, probed, words, cause):
        assert cause in probed.refused(f"attach {words}")
        assert not attached(probed) and not probed.read("../kprobes/list")

    def test_a_glob_past_the_memory_limit_attaches_nothing(self, guest):
        limit = "/sys/module/kpmc/parameters/memory_limit_mb"
        before = guest.read(limit).strip()
        guest.sh(f"echo 1 >{limit}")
        causes = [guest.refused(f"attach {glob}") for glob in ("sys_[a-z]*", "*")]
        guest.sh(f"echo {before} >{limit}")
        assert all("memory_limit_mb" in cause for cause in causes)
        assert not guest.snapshot()["memory"]["used"]
        assert not attached(guest) and not guest.read("../kprobes/list")

    @pytest.mark.parametrize("kptr_restrict", [2, 0])
    def test_a_function_is_attached_under_one_name_only(self, probed, kptr_restrict):
        probed.sh(f"echo {kptr_restrict} >/proc/sys/kernel/kptr_restrict")
        probed.control("attach probed_compiled")
        assert "another name of probed_compiled" in probed.refused("attach probed_alias")
        assert call(probed, "compiled", 3)["calls"] == 3

    def test_a_module_tells_namesakes_apart(self, probed):
        with probed.loaded("probed_other"):
            probed.control("attach probed_shared")
            assert attached(probed) == ["probe/probed_shared@probed",
                                        "probe/probed_shared@probed_other"]
            assert "attached already" in probed.refused("attach probed_shared")
            probed.control("detach probed_shared")
            probed.control("attach probed-other:probed_shared")
            assert call(probed, "shared", 3)["calls"] == 0
            probed.control("detach probed_other:probed_shared", "attach probed:probed_shared",
                           "attach probed_shared")
            assert attached(probed) == ["probe/probed_shared", "probe/probed_shared@probed_other"]
        assert call(probed, "shared", 3)["calls"] == 3

    def test_a_private_copy_can_be_probed_but_for_its_spans(self, guest):
        with guest.loaded("kpmc_embedded"):
            assert "forbids" in guest.refused("attach kpmc_embedded:__kpmc_begin")
            guest.control("attach kpmc_embedded:kpmc_run_reset")
            guest.sh("echo 'reset *' >/sys/kernel/debug/kpmc.kpmc_embedded/control")
            row = guest.region("probe/kpmc_run_reset")
            assert kept_or_dropped(row) == 1
        assert not attached(guest) and not guest.read("../kprobes/list")

    def test_a_hidden_kallsyms_is_an_error(self, guest):
        guest.sh("mount --bind /dev/null /proc/kallsyms")
        cause = guest.refused("attach vfs_read")
        guest.sh("umount /proc/kallsyms")
        assert "/proc/kallsyms" in cause


def test_a_system_call_covers_its_32_bit_entry():
    with boot(machine("x86-nopmu", programs=["call_32"])) as guest:
        guest.control("attach sys_getpgid sys_getppid")
        guest.sh("./call_32")
        assert attached(guest) == ["probe/sys_getpgid", "probe/sys_getppid"]
        assert guest.region("probe/sys_getpgid")["calls"] == 7 + 5
        assert not warnings(guest).count("does not see")


def test_hundreds_of_sleepers_leave_room_for_other_calls():
    with boot(machine("arm64")) as guest:
        guest.control("attach sys_clock_nanosleep")
        guest.sh("for i in $(seq 300); do sleep 5 & done; sleep 1; wait")
        row = guest.region("probe/sys_clock_nanosleep")
        assert (row["calls"], drops(row)) == (301, {})


def test_lockdown_refuses():
    with boot(machine("arm64")) as guest:
        guest.sh("echo confidentiality >/sys/kernel/security/lockdown")
        assert guest.run(f"echo attach vfs_read >{PARAMETER}").status
        assert "vfs_read: the kernel is locked down" in guest.read("error_log")
