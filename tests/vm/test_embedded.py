# SPDX-License-Identifier: GPL-2.0
"""A driver's private copy of the core: samples/embedded."""

import json

from harness import DEBUGFS, build_modules, guest_fixture, machine
from subject import assert_counts
from vm.host import run

COPY = f"{DEBUGFS}.kpmc_embedded"
PARAMETERS = "/sys/module/kpmc_embedded/parameters"

guest = guest_fixture(*(machine(target, modules=["subject", "hog"], embedded=True, load=False)
                        for target in ("arm64", "arm64-debug")))


def snapshot(guest):
    return json.loads(guest.read(f"{COPY}/snapshot.json"))


def assert_recorded(guest, event="instructions"):
    rows = {row["name"]: row for row in snapshot(guest)["regions"]}
    assert list(rows) == [f"kpmc_embedded/buffer{stage}" for stage in ("", ".alloc", ".free")]
    for row in rows.values():
        assert row["follow"] and row["calls"] == 1000 and row["events"][event]["p50"] > 0


def test_a_copy_exports_nothing_and_needs_no_module():
    module = build_modules("arm64", embedded=True)["kpmc_embedded"]
    assert "__ksymtab" not in run("readelf", "-SW", module)
    assert run("/sbin/modinfo", "-F", "depends", module).strip() == ""


def test_it_shows_its_regions_with_no_kpmc_loaded(guest):
    for _ in range(2):
        with guest.loaded("kpmc_embedded"):
            assert guest.sh(f"ls -d {DEBUGFS}*").split() == [COPY]
            assert_recorded(guest)
            assert "kpmc_embedded/buffer.alloc" in guest.read(f"{COPY}/regions")
        assert guest.run(f"ls -d {DEBUGFS}*").status


def test_its_parameters_have_a_prefix(guest):
    with guest.loaded("kpmc_embedded", "kpmc_events=time"):
        assert guest.sh(f"ls {PARAMETERS}").split() == [
            "kpmc_control", "kpmc_enable", "kpmc_events", "kpmc_memory_limit_mb"]
        assert_recorded(guest, "time")
        guest.sh(f"echo 'disable *' >{PARAMETERS}/kpmc_control")
        assert not any(row["enabled"] for row in snapshot(guest)["regions"])


def test_the_driver_loads_when_its_copy_cannot_start(guest):
    result = guest.run("insmod kpmc_embedded.ko kpmc_events=cylces")
    assert result.status == 0 and "cylces" in result.log and "runs unmeasured" in result.log
    assert guest.run(f"ls {COPY}").status
    guest.rmmod("kpmc_embedded")


def test_it_lives_beside_kpmc_in_either_order(guest):
    for first, second in (("kpmc", "kpmc_embedded"), ("kpmc_embedded", "kpmc")):
        with guest.loaded(first), guest.loaded(second), guest.loaded("subject"):
            assert_counts(guest)
            assert not any("embedded" in row["name"] for row in guest.snapshot()["regions"])
            guest.control("reset *")
            assert_recorded(guest)
            assert guest.sh("cd /sys/kernel/tracing/events; ls -d kpmc*/kpmc_tail").split() == [
                "kpmc/kpmc_tail", "kpmc_kpmc_embedded/kpmc_tail"]


def test_status_says_when_the_counters_have_run_out(guest):
    with guest.loaded("hog"), guest.loaded("kpmc_embedded"):
        assert "no free counter" in guest.read(f"{COPY}/status")
        guest.rmmod("hog")
        guest.sh("sleep 2")
        assert "no free counter" not in guest.read(f"{COPY}/status")
        guest.insmod("hog")


def test_a_features_command_is_refused_with_the_cause(guest):
    with guest.loaded("kpmc_embedded"):
        assert guest.run(f"echo 'tasks on' >{COPY}/control").status
        assert "'tasks', which is left out of a private copy" in guest.read(f"{COPY}/error_log")
