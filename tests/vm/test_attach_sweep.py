# SPDX-License-Identifier: GPL-2.0
"""Attaching to the kernel's functions in batches, under load and with each read method.

A run takes the functions near to kpmc's own work, and a seeded sample of all others.
KPMC_SWEEP=all takes every function; KPMC_SWEEP=N takes the sample of the seed N.
"""

import fnmatch
import os
import random
from itertools import groupby

import pytest

from harness import boot, machine
from subject import drops, length, run

SWEEP = os.environ.get("KPMC_SWEEP", "1")
LIMIT, LINE = 1000, 4000

# PMU drivers, clocks, probes, and the edges of interrupts and task switches.
NEAR = """armpmu_* armv8pmu_[d-w]* x86_pmu_* x86_perf_* amd_pmu_* perf_pmu_* perf_event_task_*
ktime_get* *kprobe_[b-h]* rethook_* objpool_* irq_e* *switch_to* *_task_switch* rcu_is_*
__rcu_read_* _raw_spin_* tick_nohz_i* mem[cs][pe]* smp_call_*""".split()

LOAD = """
insmod subject.ko
ip link add type veth
for link in lo veth0 veth1; do ip link set $link up; done
ip addr add 10.9.0.1/24 dev veth0
ping -qc 1 127.0.0.1; arping -qc 1 -w 1 -I veth1 10.9.0.1 || true
ip link delete veth0
mkdir /tmp/d; head -c 65536 /dev/urandom | tee /tmp/d/f | md5sum; mv /tmp/d/f /tmp/d/g
sync; rm -r /tmp/d
sleep 5 & sleep 0.01; kill $!; wait
cat /proc/self/stat /proc/meminfo /sys/kernel/debug/kpmc/status
for cpu in /sys/devices/system/cpu/cpu1*; do
    [ ! -e $cpu ] || { echo 0 >$cpu/online; echo 1 >$cpu/online; }
done
"""


def small_globs(names, width=1):
    """Yield globs that together match @names, which are sorted, each with how many it matches."""
    for prefix, group in groupby(names, lambda name: name[:width]):
        group = list(group)
        if len(prefix) < width:
            yield f"{prefix[:-1]}[{prefix[-1]}]", len(group)
        elif len(group) <= 40:
            yield f"{prefix}*", len(group)
        else:
            yield from small_globs(group, width + 1)


def batches(guest, seed):
    """Yield lines of globs: the near ones, then all of the kernel's functions in random order."""
    symbols = [line.split() for line in guest.read("/proc/kallsyms").splitlines()]
    names = sorted(name for _, kind, name, *module in symbols
                   if kind in "tTwW" and module != ["[kpmc]"] and ".cold" not in name
                   and not name.startswith(("$", ".", "__pfx_", "__cfi_", "sys_")))
    yield " ".join(glob for glob in NEAR if fnmatch.filter(names, glob))

    globs = list(small_globs(names))
    random.Random(seed).shuffle(globs)
    line, total = [], 0
    for glob, count in globs:
        if total + count > LIMIT - 100 or len(" ".join([*line, glob])) > LINE:
            yield " ".join(line)
            line, total = [], 0
        line.append(glob)
        total += count
    yield " ".join(line)


def known_length(guest):
    return length(run(guest, "work", 20, cpu=0), "p50")


def sweep(guest, line, methods):
    """Return the names of the functions that were called."""
    called = set()
    guest.control(f"attach {line}")
    for method, expected in methods.items():
        guest.control(f"read {method}")
        guest.sh(LOAD)
        assert abs(known_length(guest) - expected) <= 3, (method, line)
        called |= {row["name"] for row in guest.snapshot()["regions"]
                   if row["name"].startswith("probe/") and (row["calls"] or drops(row))}
        guest.rmmod("subject")

    # The floors were calibrated with the probes in place, and must hold without them.
    guest.control("detach *")
    with guest.loaded("subject"):
        assert abs(known_length(guest) - expected) <= 3, line
    return called


@pytest.mark.extended
@pytest.mark.parametrize("target", ["arm64", "x86-model", "x86-nopmu"])
def test_no_function_does_harm(target):
    with boot(machine(target, modules=["subject"])) as guest:
        guest.sh("modprobe veth")
        methods = {}
        others = [] if target == "x86-nopmu" else ["relaxed", "perf"]
        for method in [*others, "serialized"]:
            guest.control(f"read {method}")
            with guest.loaded("subject"):
                methods[method] = known_length(guest)
        assert all(abs(found - 100) <= 5 for found in methods.values()), methods

        lines = list(batches(guest, SWEEP))
        called = set()
        for line in lines if SWEEP == "all" else lines[:2]:
            print("attach", line, flush=True)
            called |= sweep(guest, line, methods)
        print(len(called), "functions were called")
        assert len(called) > 50
