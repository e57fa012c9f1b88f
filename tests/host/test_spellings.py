# SPDX-License-Identifier: GPL-2.0
"""Each kind of spelling that perf has, through the kernel's parser and through the command."""

import pytest

from cli_command import fails, kpmc
from cli_events import CACHE, HARDWARE, RAW, Event, parser_fixture, resolved, write_sysfs
from cli_mock import mock_fixture

kernel = mock_fixture()
parse = parser_fixture()

INTEL_FORMAT = {"format/event": "config:0-7", "format/umask": "config:8-15,40-47",
                "format/cmask": "config:24-31", "format/offcore_rsp": "config1:0-63",
                "format/ldlat": "config1:0-15", "format/second": "config2:4-7,9",
                "format/third": "config3:0-7"}
ARM = {"format/event": "config:0-15", "format/threshold": "config1:5-16",
       "events/inst_retired": "event=0x0008"}
MACHINES = {
    "intel": {"cpu": {"type": 4, **INTEL_FORMAT, "events/slots": "event=0x00,umask=0x4",
                      "events/slots.scale": "2", "events/ref": "event=0x00,umask=0x3",
                      "events/topdown-retiring": "event=0x00,umask=0x80",
                      "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3"},
              "i915": {"type": 12, "cpumask": 0, "events/busy": "config=0"}},
    "hybrid": {"cpu_core": {"type": 4, "cpus": "0-3", **INTEL_FORMAT, "events/same": "event=1",
                            "events/differs": "event=2", "events/slots": "event=0,umask=4"},
               "cpu_atom": {"type": 10, "cpus": "4-7", **INTEL_FORMAT, "events/same": "event=1",
                            "events/differs": "event=3"}},
    "arm": {"armv8_pmuv3_0": {"type": 8, "cpus": "0-3", **ARM}},
    "big.LITTLE": {"armv8_cortex_a53": {"type": 8, "cpus": "4-7", **ARM},
                   "armv8_cortex_a57": {"type": 9, "cpus": "0-3", **ARM}},
}

TAKEN = {
    "r08": [Event("r08", RAW, 8)],
    "r412e:u": [Event("r412e:u", RAW, 0x412e, "uH")],
    "cpu/r0x2e/": [Event("cpu/r0x2e/", RAW, 0x2e)],
    "0:5,3:0x10002:k,4:17/name=n/": [Event("0:5", HARDWARE, 5), Event("3:0x10002:k", CACHE, 0x10002,
                                                                      "kH"), Event("n", RAW, 17)],
    "instructions:k:u": [Event("instructions:k:u", HARDWARE, 1, "ukH")],
    "branches:D,branches//h": [Event("branches:D", HARDWARE, 4),
                               Event("branches//h", HARDWARE, 4, "hH")],
    "branches/name=b/k": [Event("b", HARDWARE, 4, "kH")],
    "branches/name='a:b=c,d/e'/,r1": [Event("a:b=c,d/e", HARDWARE, 4), Event("r1", RAW, 1)],
    "r2e/umask=0x41,name=m/": [Event("m", RAW, 0x412e)],
    "cpu/config=7,config1=8,config2=9,name=c/": [Event("c", RAW, 7, config1=8, config2=9)],
    "cpu/event=1,umask=0x302,eq,name=w/": [Event("w", RAW, 0x31000000201)],
    "dTLB-store-miss": [Event("dTLB-store-miss", CACHE, 0x10103)],
    "l1i-miss-prefetch": [Event("l1i-miss-prefetch", CACHE, 0x10201)],
    "btb,cpu/L2-write-refs/": [Event("btb", CACHE, 5), Event("cpu/L2-write-refs/", CACHE, 0x102)],
    "{r1, r2 }": [Event("r1", RAW, 1), Event("r2", RAW, 2)],
    "r1,label{r2:u,cpu/r3/G}:k,{r4}:W,r5": [
        Event("r1", RAW, 1), Event("r2:u:k", RAW, 2, "ukH"), Event("cpu/r3/G:k", RAW, 3, "kG"),
        Event("r4:W", RAW, 4), Event("r5", RAW, 5)],
    "{r1:G,r2}:H": [Event("r1:G:H", RAW, 1, "ukhGH"), Event("r2:H", RAW, 2)],
}

REFUSED = {
    "is for sampling": ["branches:pp", "r8:kP", "{r1,r2}:S", "cpu/r8/R", "branches/period=9/",
                        "cpu/event=1,freq=99/", "cpu/event=0xcd,ldlat=30/",
                        "cpu/r8,call-graph=lbr/"],
    "is for tracing or sampling": ["intel_bts//", "arm_spe_0/ts_enable=1/k", "ibs_op//"],
    "is a software event": ["page-faults:k", "cs", "{r1,cpu-clock}", "1:2"],
    "the PMU of software events": ["software/config=3/"],
    "a tracepoint": ["sched:sched_switch", "xhci-hcd:xhci_urb_enqueue:k", "9p:9p_fid_ref", "2:300"],
    "is a breakpoint": ["mem:0x1000", "mem:0x1000/8:w", "mem:0x1000:x/name=b/k", "5:0"],
    "an uncore or system PMU": ["uncore_imc_0/cas_count_read/", "power/energy-pkg/", "msr/tsc/"],
    "no wildcard": ["sched:*", "cache-*", "armv8*/cycles/"],
    "give the PMU by name": ["11:8"],
    "the idle task": ["branches:I"],
    "kpmc shares it": ["{r1,r2}:e"],
    "through BPF": ["branches:b"],
    "a setting of the perf tool": ["cpu/r8,percore/"],
    "unknown modifier 'z'": ["branches:z"],
    "no modifier after the colon": ["r8:k:", "cpu/r8/:"],
    "a group is {A,B}": ["{r1,r2", "r1}", "{r1,{r2}}", "{r1}k"],
    "of the list is empty": ["{}", "{r1,}"],
    "the closing / is missing": ["cpu/r8", "cpu/r8,name='x/"],
    "either one event's name or its numbers": ["branches/event=1/", "cpu/umask=1,r8/", "cpu//"],
    "the nearest is": ["LLC-load-store", "LLC-", "branchez:k", "event=8", "cmask"],
}

ONLY_THE_COMMAND = [
    ("arm", "inst_retired", [Event("inst_retired", RAW, 8)]),
    ("arm", "{INST_RETIRED:u}:k", [Event("INST_RETIRED:u:k", RAW, 8, "ukH")]),
    ("arm", "armv8_pmuv3/inst_retired/k", [Event("armv8_pmuv3/inst_retired/k", RAW, 8, "kH")]),
    ("arm", "inst_retired/threshold=2,name=i/", [Event("i", RAW, 8, config1=64)]),
    ("intel", "cpu/event=0xb7,umask=0x101,offcore_rsp=0x10001/",
     [Event("cpu/event=0xb7,umask=0x101,offcore_rsp=0x10001/", RAW, 0x100000001b7,
            config1=0x10001)]),
    ("intel", "cpu/slots,second=0x11,name=s/", [Event("s", RAW, 0x400, config2=0x210)]),
    ("hybrid", "same", [Event("same", RAW, 1)]),
    ("hybrid", "slots", [Event("slots", RAW, 0x400, pmu="cpu_core")]),
    ("hybrid", "cpu_atom/same/", [Event("cpu_atom/same/", RAW, 1, pmu="cpu_atom")]),
    ("hybrid", "differs:k", [Event("cpu_atom.differs:k", RAW, 3, "kH", "cpu_atom"),
                             Event("cpu_core.differs:k", RAW, 2, "kH", "cpu_core")]),
]


@pytest.fixture
def use(kernel, tmp_path, monkeypatch):
    """Give the command a machine's sysfs, libpfm4 one table and perf none, on any host."""
    def use(machine, table="amd64_k7"):
        monkeypatch.setenv("SYSFS_PATH", write_sysfs(tmp_path / machine, MACHINES[machine]))
        monkeypatch.setenv("LIBPFM_FORCE_PMU", table)
        monkeypatch.setenv("PERF_CPUID", "None-0-0-0")
    return use


@pytest.mark.parametrize("text", TAKEN)
def test_a_spelling_means_what_it_means_to_perf(kernel, use, parse, text):
    use("intel")
    assert parse(text) == TAKEN[text]
    assert parse(resolved(kernel, text)) == TAKEN[text]


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_gives_the_true_cause(kernel, use, parse, monkeypatch, cause):
    use("intel")
    # Left to itself, libpfm4 also has a table of perf's software and generic events.
    monkeypatch.delenv("LIBPFM_FORCE_PMU")
    for text in REFUSED[cause]:
        assert cause in parse(text), text
        assert cause in fails("record", "-e", text), text
    assert kernel.commands == []


@pytest.mark.parametrize("machine, text, events", ONLY_THE_COMMAND)
def test_the_command_resolves_a_pmus_own_words(kernel, use, parse, machine, text, events):
    use(machine)
    assert "only the kpmc command resolves" in parse(text, machine)
    assert parse(resolved(kernel, text), machine) == events


def test_a_pmus_number_may_be_left_out(kernel, use, parse):
    use("arm")
    assert parse(resolved(kernel, "armv8_pmuv3/branches/"), "arm") == \
        [Event("armv8_pmuv3/branches/", HARDWARE, 4)]


@pytest.mark.parametrize("machine, text, cause", [
    ("intel", "mem-loads", "'ldlat' is for sampling"),
    ("intel", "topdown-retiring", "kpmc: topdown-retiring: a top-down metric"),
    ("intel", "slots:I", "'I' leaves out the idle task"),
    ("intel", "slots:p", "kpmc: slots:p: 'p' is for sampling"),
    ("intel", "i915/busy/", "'i915' is an uncore or system PMU"),
    ("intel", "i915/config=0/", "'i915' is an uncore or system PMU"),
    ("intel", "armv8_pmuv3/inst_retired/", "no PMU and no event called 'armv8_pmuv3'"),
    ("intel", "cpu/inst_retired/", "unknown name or term 'inst_retired'; see 'kpmc list events'"),
    ("intel", "cpu/slots,ref/", "only one event's name"),
    ("intel", "cpu/slots,second=32/", "0x20 does not fit in 'second'"),
    ("intel", "cpu/slots,third=1/", "only config, config1 and config2"),
    ("hybrid", "cpu_atom/slots/", "unknown name or term 'slots'"),
    ("arm", "cpu/inst_retired,umask=1/", "this processor has no term 'umask'"),
])
def test_the_commands_own_refusals(use, machine, text, cause):
    use(machine)
    assert cause in fails("record", "-e", text)


def test_the_list_has_the_names_that_can_be_counted(use):
    use("intel")
    assert kpmc("list", "--names", "events", "*/").split() == ["cpu/ref/", "cpu/slots/"]


def test_only_intel_has_top_down_metrics(parse):
    assert "a top-down metric" in parse("r8300")
    assert parse("r8300", "arm") == [Event("r8300", RAW, 0x8300)]


def test_a_code_of_libpfm4_stays_on_its_core_type(kernel, use, parse):
    name = "LONGEST_LAT_CACHE:MISS"
    use("hybrid", "skl")
    if name not in kpmc("list", "--names", "events"):
        pytest.skip("this libpfm4 was built without Intel's tables")
    assert parse(resolved(kernel, name)) == [Event(name, RAW, 0x412e, pmu="cpu_core")]
    assert parse(resolved(kernel, "longest_lat_cache.miss/cmask=1,name=m/k")) == \
        [Event("m", RAW, 0x100412e, "kH", "cpu_core")]
    assert "no code for it that is known to be this core type's" in \
        fails("record", "-e", f"cpu_atom/{name}/")
    assert "'p' is for sampling" in fails("record", "-e", f"{name}:pp")

    # Here no PMU has the type that libpfm4 gives, so the table is taken to be CPU 0's.
    use("big.LITTLE", "skl")
    assert parse(resolved(kernel, name)) == [Event(name, RAW, 0x412e, pmu="armv8_cortex_a57")]


def test_a_modifier_of_libpfm4_is_honoured_or_refused(kernel, use, parse):
    use("intel", "skl")
    if "INST_RETIRED:ANY_P" not in kpmc("list", "--names", "events"):
        pytest.skip("this libpfm4 was built without Intel's tables")
    for modifiers, counted in {"mg=1": "ukhG", "mg:mh": "ukhGH", "mg=0:mh=1": "ukhH", "u=1": "uH",
                               "u=0:k": "kH", "k=1:u=1:mg=y": "ukG"}.items():
        text = f"INST_RETIRED:ANY_P:{modifiers}"
        assert parse(resolved(kernel, text)) == [Event(text, RAW, 0xc0, counted)]
    for text, cause in {"INST_RETIRED:ANY_P:u=0": "nothing to count",
                        "INST_RETIRED:ANY_P:mh=0": "nothing to count",
                        "INST_RETIRED:ANY_P:k=0:k": "contradict",
                        "INST_RETIRED:ANY_P:period=9": "invalid event attribute",
                        "MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=4": "is for sampling"}.items():
        assert cause in fails("record", "-e", text)
    use("intel", "amd64_fam19h_zen3")
    assert parse(resolved(kernel, "RETIRED_INSTRUCTIONS:g=1"))[0].counted == "ukhG"
