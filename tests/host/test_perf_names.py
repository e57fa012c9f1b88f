# SPDX-License-Identifier: GPL-2.0
"""The names that "perf list" shows, from Debian's builds of perf and their real tables.

PERF_CPUID chooses perf's table, and SYSFS_PATH gives it and the command the PMUs' formats.
"""

import os

import pytest

import perfs
from cli_command import binary, fails, kpmc, line_of, run
from cli_events import RAW, Event, parser_fixture, resolved, write_sysfs
from cli_mock import mock_fixture
from vm.targets import ARM64, X86

kernel = mock_fixture()
parse = parser_fixture()

OLD, NEWER, NEWEST = "bookworm", "bookworm-backports", "trixie-backports"

X86_FORMAT = {"format/umask": "config:8-15", "format/edge": "config:18", "format/inv": "config:23",
              "format/cmask": "config:24-31", "events/cpu-cycles": "event=0x3c"}
INTEL = {**X86_FORMAT, "format/event": "config:0-7", "format/offcore_rsp": "config1:0-63",
         "format/ldlat": "config1:0-15"}
AMD = {"cpu": {"type": 4, **X86_FORMAT, "format/event": "config:0-7,32-35"},
       "amd_l3": {"type": 11, "cpumask": 0, "format/event": "config:0-7",
                  "format/umask": "config:8-15"}}
MACHINES = {
    "Zen 3": (X86, "AuthenticAMD-25-1-1", AMD),
    "Zen 5": (X86, "AuthenticAMD-26-2-1", AMD),
    "unknown": (X86, "AuthenticAMD-99-1-1", AMD),
    # Its P-cores lack the term "frontend", as they do in a guest.
    "Alder Lake": (X86, "GenuineIntel-6-97-2", {
        "cpu_core": {"type": 4, "cpus": 0, **INTEL, "events/slots": "event=0x00,umask=0x4",
                     "events/topdown-retiring": "event=0x00,umask=0x80"},
        "cpu_atom": {"type": 10, "cpus": 1, **INTEL,
                     "events/topdown-retiring": "event=0xc2,umask=0x0"}}),
    "Neoverse N1": (ARM64, "0x00000000410fd0c0", {
        "armv8_pmuv3_0": {"type": 8, "cpus": 0, "format/event": "config:0-15",
                          "events/inst_retired": "event=0x0008"}}),
}


@pytest.fixture
def use(kernel, tmp_path, monkeypatch):
    """Give the command a machine, and the perf of a Debian suite or none. libpfm4 is no help."""
    def use(machine, suite):
        arch, cpuid, pmus = MACHINES[machine]
        binary()
        if suite:
            perfs.install(tmp_path, suite, arch)
        monkeypatch.setenv("PATH", os.fspath(tmp_path))
        monkeypatch.setenv("SYSFS_PATH", write_sysfs(tmp_path / "sys", pmus))
        monkeypatch.setenv("PERF_CPUID", cpuid)
        monkeypatch.setenv("LIBPFM_FORCE_PMU", "amd64_k7")
        # perf would break its lines to fit.
        monkeypatch.setenv("COLUMNS", "20")
    return use


def listed():
    names = kpmc("list", "--names", "events").split()
    assert len(names) == len(set(names))
    return names


@pytest.mark.parametrize("suite", [NEWER, NEWEST])
def test_zen_5(kernel, use, parse, suite):
    use("Zen 5", suite)
    text = "EX_RET_BRN_MISP:k,op_cache_hit_miss.op_cache_miss:uD,ex_ret_instr/cmask=2,name=i/G"
    assert parse(resolved(kernel, text), "amd") == [
        Event("EX_RET_BRN_MISP:k", RAW, 0xc3, "kH"),
        Event("op_cache_hit_miss.op_cache_miss:uD", RAW, 0x20000048f, "uH"),
        Event("i", RAW, 0x20000c0, "ukhG")]
    # This one has no description, so perf shows it in another way.
    assert parse(resolved(kernel, "ls_inef_sw_pref.all"), "amd")[0].config == 0x352

    names = listed()
    assert "ex_ret_instr" in names and len(names) > 300
    assert not [name for name in names if name.startswith(("l3_", "l1-dcache", "duration"))]
    result = run("list", "events", "ex_ret_instr")
    assert line_of(result.stdout, "ex_ret_instr")[1:] == ["Retired", "instructions."]
    assert result.stderr == ""


@pytest.mark.parametrize("suite", [OLD, NEWER, NEWEST])
def test_alder_lake(kernel, use, parse, suite):
    use("Alder Lake", suite)
    ocr = "ocr.demand_data_rd.any_response"
    assert parse(resolved(kernel, f"longest_lat_cache.miss:k,L1D_PEND_MISS.FB_FULL_PERIODS,{ocr},"
                                  "cpu_atom/inst_retired.any/u,cpu_atom/topdown-retiring/")) == [
        Event("longest_lat_cache.miss:k", RAW, 0x412e, "kH"),
        Event("L1D_PEND_MISS.FB_FULL_PERIODS", RAW, 0x1040248, pmu="cpu_core"),
        Event(f"cpu_atom.{ocr}", RAW, 0x1b7, pmu="cpu_atom", config1=0x10001),
        Event(f"cpu_core.{ocr}", RAW, 0x12a, pmu="cpu_core", config1=0x10001),
        Event("cpu_atom/inst_retired.any/u", RAW, 0xc0, "uH", "cpu_atom"),
        Event("cpu_atom/topdown-retiring/", RAW, 0xc2, pmu="cpu_atom")]

    names = listed()
    assert {"longest_lat_cache.miss", ocr, "cpu_atom/topdown-retiring/"} <= set(names)
    for name, cause in {"topdown-retiring": "a top-down metric",
                        "cpu_core/topdown-retiring/": "a top-down metric",
                        "mem_trans_retired.load_latency_gt_4": "'ldlat' is for sampling",
                        "frontend_retired.dsb_miss": "needs the term 'frontend'"}.items():
        assert name not in names
        assert cause in fails("record", "-e", name)


def test_neoverse_n1(kernel, use, parse):
    use("Neoverse N1", OLD)
    assert parse(resolved(kernel, "L1D_CACHE_REFILL_RD:k,armv8_pmuv3/bus_access_wr/"), "arm") == [
        Event("L1D_CACHE_REFILL_RD:k", RAW, 0x42, "kH"),
        Event("armv8_pmuv3/bus_access_wr/", RAW, 0x61)]
    assert "l1d_cache_refill_rd" in listed()


@pytest.mark.parametrize("suite", [OLD, NEWEST])
def test_a_refusal_gives_the_true_cause(kernel, use, suite):
    use("Zen 3", suite)
    for text, cause in {"l3_lookup_state.all_l3_req_typs:k": "'amd_l3', an uncore or system PMU",
                        "branch_misprediction_ratio": "it is a metric, not an event",
                        "ex_ret_instr:pp": "kpmc: ex_ret_instr:pp: 'p' is for sampling",
                        "ex_ret_instr:I": "'I' leaves out the idle task",
                        "ex_ret_instr:z": "unknown modifier 'z'",
                        "ex_ret_inst": "unknown event 'ex_ret_inst'"}.items():
        message = fails("record", "-e", text)
        assert cause in message and "install" not in message
    assert kernel.commands == []


def test_an_old_perf_may_hide_a_code(use):
    use("Zen 3", OLD)
    name = "l2_request_g1.all_no_prefetch"
    assert "without its code; install a newer one" in fails("bench", "-e", name)
    assert name not in listed()


@pytest.mark.parametrize("machine, suite, advice", [
    ("Zen 5", OLD, "install a newer perf"),
    ("unknown", NEWEST, "install a newer perf"),
    ("Zen 5", None, "perf is not installed; install linux-perf on Debian"),
])
def test_without_names_it_says_what_to_install(kernel, use, machine, suite, advice):
    use(machine, suite)
    assert advice in fails("record", "-e", "ex_ret_instr")
    assert advice in run("list", "events").stderr
    assert "install" not in fails("record", "-e", "cycles:p")
    assert resolved(kernel, "cycles,rc0") == "cycles,rc0"


def test_a_perf_that_fails(use, tmp_path):
    """Ubuntu's is a script that fails unless the running kernel's own package is installed."""
    use("Zen 5", None)
    (tmp_path / "perf").write_text("#!/bin/sh\nexit 2\n")
    assert "perf cannot be run (Permission denied)" in fails("record", "-e", "ex_ret_instr")
    (tmp_path / "perf").chmod(0o755)
    assert "pmu' fails; install" in fails("record", "-e", "ex_ret_instr")
