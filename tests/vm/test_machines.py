# SPDX-License-Identifier: GPL-2.0
"""Other kernels and other processors."""

import json
import re

import pytest

from harness import boot, guest_fixture, machine
from subject import (PARAMETERS, assert_counts, assert_reads, drops, kept_or_dropped, length, run,
                     subject, warnings)

__all__ = ["subject"]

LITTLE, BIG = "armv8_cortex_a53", "armv8_cortex_a57"


class TestBigLittle:
    guest = guest_fixture(machine("arm64-biglittle", cpus=2, modules=["subject", "hog"]),
                          scope="class")

    def test_each_core_type_has_its_own_floors(self, guest, subject):
        cores = guest.snapshot()["core_types"]
        assert [(core["name"], core["cpus"]) for core in cores] == [(LITTLE, "0"), (BIG, "1")]
        for core in cores:
            assert (core["state"], core["self_check"]) == ("counting", "passed")
            assert core["events"]["instructions"]["floor"] > 0

    def test_core_types_are_never_pooled(self, guest, subject):
        run(guest, "work", 3, cpu=0)
        row = run(guest, "work", 5, cpu=1)
        little, big = row["core_types"]
        assert [(part["name"], part["calls"]) for part in (little, big)] == [(LITTLE, 3), (BIG, 5)]
        assert (row["core_type"], row["calls"], row["events"]) == (BIG, 5, big["events"])
        assert [part["events"]["instructions"]["min"] for part in (little, big)] == \
            pytest.approx([100, 100], abs=2)
        assert re.findall(r"subject/work +(\d+) .* on (\S+)", guest.read("regions")) == \
            [("3", LITTLE), ("5", BIG)]

    def test_an_event_may_belong_to_one_core_type(self, guest, subject):
        guest.control(f"events r8,{LITTLE}/event=8,name=little/,{BIG}/instructions,name=big/")
        run(guest, "work", 3, cpu=0)
        counted = [{name: figures["min"] for name, figures in part["events"].items() if figures}
                   for part in run(guest, "work", 3, cpu=1)["core_types"]]
        hundred = pytest.approx(100, abs=2)
        assert counted == [{"r8": hundred, "little": hundred}, {"r8": hundred, "big": hundred}]

    def test_one_full_pmu_leaves_the_other_counting(self, guest):
        with guest.loaded("hog", "cpu=1"), guest.loaded("subject"):
            assert [core["state"] for core in guest.snapshot()["core_types"]] == \
                ["counting", "degraded"]
            assert "r8 on CPU 1: no free counter" in guest.refused("events r8\n")
            assert_counts(guest, 0)


class TestOtherKernels:
    guest = guest_fixture(machine("arm64-5.10", cpus=2, modules=["subject"]),
                          machine("arm64-6.1", cpus=2, modules=["subject"]),
                          machine("arm64-rt", cpus=2, modules=["subject"]), scope="class")

    @pytest.mark.parametrize("method", ["serialized", "relaxed", "perf"])
    def test_known_work_reads_right_on_every_counter(self, guest, subject, method):
        events = ["cycles", "instructions", "r8", "r11", "r8:k", "r11:k", "instructions:k"]
        for names in events[:2], events:
            guest.control(f"read {method}", f"events {','.join(names)}")
            assert guest.snapshot()["core_types"][0]["read"] == method
            run(guest, "staged", 5)
            figures = guest.region("subject/staged.large")["events"]
            assert [figures[name]["min"] for name in names] == \
                pytest.approx([1000] * len(names), abs=2)

    def test_load_and_hotplug(self, guest, subject):
        online = "/sys/devices/system/cpu/cpu1/online"
        made = int(guest.sh(f"""echo 1 >{PARAMETERS}/load; sleep 1
            for n in 1 2 3; do echo 0 >{online}; echo 1 >{online}; sleep 0.1; done
            echo 0 >{PARAMETERS}/load; sleep 0.1; cat {PARAMETERS}/made"""))
        row = guest.region("subject/busy")
        assert kept_or_dropped(row) == made and row["calls"] > 0.9 * made
        staged = guest.region("subject/staged")
        assert staged["off_cpu"]["calls"] > 0 and "switched" not in drops(staged)
        assert_counts(guest, 1)

    def test_the_sample_nic(self, guest):
        """Each run fits the ring: older kernels may put off the poll until pktgen has finished."""
        with guest.loaded("kpmc_vnic"):
            guest.sh("modprobe pktgen; for i in $(seq 20); do sh vnic-traffic.sh 160; done")
            row = guest.region("kpmc_vnic/rx_poll.build")
        assert row["ops"] > 3000 and row["events"]["instructions"]["p50"] > 32 * 50


class TestLinux510:
    """Without a PMU, each instruction takes a nanosecond."""
    guest = guest_fixture(machine("arm64-5.10", modules=["stalls"], embedded=True),
                          machine("x86-5.10", modules=["stalls"]), scope="class")

    def test_a_recording_follows_sleeps_and_descendants_and_keeps_slow_calls(self, guest):
        run = "/sys/module/stalls/parameters/run"
        guest.sh(f"kpmc record -p command --tasks -- sh -c 'insmod stalls.ko; echo 1 50 >{run}; "
                 f"sh -c \"echo 88 3 >{run}\"; rmmod stalls'")
        rows = {row["name"]: row for row in json.loads(guest.get("/work/kpmc.json"))["regions"]}
        request = rows["stalls/request"]
        assert (request["calls"], request["off_cpu"]["calls"], drops(request)) == (53, 3, {})
        assert length(rows["stalls/request.parse"], "p50") == pytest.approx(100, abs=4)
        waited = [call for call in request["slowest"] if call["off_cpu"]]
        assert [call["stack"][:2] for call in waited] == [["stalls_handle", "stalls_caller"]] * 3

    def test_a_benchmark_runs(self, guest):
        with guest.loaded("kpmc_netbench"):
            guest.control("bench kpmc_netbench/memcpy:64 rounds=5 mean=16")
            states = {bench["name"]: bench["state"] for bench in guest.snapshot()["benchmarks"]}
        assert states["kpmc_netbench/memcpy:64"] == "done"

    def test_attach_is_left_out_and_says_why(self, guest):
        assert guest.snapshot()["features"] == [
            "counter", "tasks", "guest", "filter", "bench", "selftest"]
        assert "needs the kretprobes of Linux 5.11" in guest.refused("attach vfs_read")
        assert "before 5.11" in guest.run("kpmc record -a vfs_read -d 1").stderr


def test_slow_reads_are_blamed_on_a_hypervisor():
    """At 64 ns an instruction, a read takes as long as one that traps."""
    with boot(machine("arm64", shift=6, modules=["subject"])) as guest, guest.loaded("subject"):
        assert re.fullmatch(r"a counter read takes \d+ ns: a hypervisor probably traps it",
                            warnings(guest))
        assert_reads(run(guest, "work", 3), 100)
