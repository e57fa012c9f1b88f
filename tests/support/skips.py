# SPDX-License-Identifier: GPL-2.0
"""The tests that skip on each machine. Any other skip fails, and so does one of these that runs.

A key is a machine's label, as in a test's name, or "host-" and the host's architecture for a test
that has no guest. An entry is a glob of FILE::FUNCTION, or of a KUnit SUITE.CASE[.PARAMETER].
"""

from fnmatch import fnmatchcase
from typing import Mapping

BPFTRACE = "test_bench.py::test_an_attached_call_costs_less_than_with_bpftrace"
OPTIMIZED_PROBES = "test_attach.py::test_a_probe_that_changes_its_type_records_nothing"
ARM64_KUNIT = [
    "kpmc_nmi.disturbances",
    "kpmc_regions.twice_the_cycles_is_an_ipc_of_a_half",
]
PAUSED_OUTSIDE_NMI = "kpmc_regions.so_are_those_of_an_event_that_is_often_0"
MIGRATION = "kpmc_regions.a_span_that_migrates_is_recorded.*"
X86_KUNIT = [
    # The NMI watchdog holds one of the four counters.
    "kpmc_*.four events",
    PAUSED_OUTSIDE_NMI,
]

SKIPS = {
    "host-aarch64": [
        "test_bench_cpu.py::test_it_prints_a_table_and_writes_every_figure",
        "test_bench_cpu.py::test_a_bad_number_of_rounds_is_refused",
        "test_cli_record.py::test_vendor_names_become_raw_events",
        "test_spellings.py::test_a_modifier_of_libpfm4_is_honoured_or_refused",
        "test_spellings.py::test_a_code_of_libpfm4_stays_on_its_core_type",
    ],
    "arm64": [OPTIMIZED_PROBES, "test_sharing.py::test_the_nmi_watchdog_comes_and_goes"],
    "arm64-shift2": ["test_long_spans.py::test_it_follows_the_clocksource"],
    "arm64-6.1": [BPFTRACE, OPTIMIZED_PROBES],
    "arm64-debug": [*ARM64_KUNIT, MIGRATION],
    "arm64-debug-3cpu": ARM64_KUNIT,
    "arm64-latest-2cpu": ARM64_KUNIT,
    "x86-model": [
        BPFTRACE,
        OPTIMIZED_PROBES,
        "test_attach.py::test_an_outer_call_leaves_out_the_inner_probes",
    ],
    "x86-model-2cpu": X86_KUNIT,
    "x86-model-2cpu-core": X86_KUNIT,
    "x86-intel": [PAUSED_OUTSIDE_NMI, MIGRATION],
    "x86-hybrid": [PAUSED_OUTSIDE_NMI],
    "x86-zen4": [PAUSED_OUTSIDE_NMI, MIGRATION],
}


def surprises(label: str, skipped: Mapping[str, bool]) -> list[str]:
    """Compare whether each named test has @skipped on the machine @label with what is pinned."""
    found = []
    for name, did_skip in skipped.items():
        pinned = any(fnmatchcase(name, glob) for glob in SKIPS.get(label, ()))
        if did_skip and not pinned:
            found.append(f"{name} skipped on {label}, and tests/support/skips.py does not list it")
        elif pinned and not did_skip:
            found.append(f"{name} ran on {label}: take it out of tests/support/skips.py")
    return found
