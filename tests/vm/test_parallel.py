# SPDX-License-Identifier: GPL-2.0
"""Spans in tasks and interrupts on CPUs that run at once, against all that can change under them.

Nothing is exact here, so these tests assert on totals. The harness reports the kernel's warnings.
"""

import json

import pytest

from harness import CONTROL, DEBUGFS, guest_fixture, machine
from subject import PARAMETERS, drops, kept_or_dropped

CPUS = 4
guest = guest_fixture(machine("arm64", cpus=CPUS, parallel=True, modules=["subject"],
                              params=["events=cycles"]))

ONLINE = "/sys/devices/system/cpu/cpu$cpu/online"
HOTPLUG = f"for cpu in 1 2 3; do echo 0 >{ONLINE}; echo 1 >{ONLINE}; done"
SNAPSHOTS = f"cat {DEBUGFS}/snapshot.json >>/tmp/snapshots; printf '\\0' >>/tmp/snapshots"
TABLES = f"cat {DEBUGFS}/regions {DEBUGFS}/status {DEBUGFS}/histograms/subject/busy >/dev/null"
LOADS = "insmod kpmc_vnic.ko; rmmod kpmc_vnic"


def commands(*lines):
    return "; ".join(f"echo '{line}' >{CONTROL}" for line in lines)


def race(guest, *jobs, rounds=3):
    """Repeat @jobs side by side under load, until each has had @rounds. Return the snapshots."""
    script = f"rm -rf /tmp/snapshots /tmp/done; mkdir /tmp/done; echo 1 >{PARAMETERS}/load\n"
    for number, job in enumerate(jobs):
        script += f"""(trap 'touch /tmp/done/{number}' EXIT; n=0
            until set -- /tmp/done/*; [ $# = {len(jobs)} ]; do
                {job}; n=$((n + 1)); [ $n != {rounds} ] || touch /tmp/done/{number}
            done) & pids="$pids $!"\n"""
    guest.sh(f"{script}for pid in $pids; do wait $pid; done")
    return [json.loads(text) for text in guest.read("/tmp/snapshots").split("\0")[:-1]]


def stop_load(guest):
    """Return how many spans the load has made. A CPU's thread ends its round before it parks."""
    return int(guest.sh(f"echo 0 >{PARAMETERS}/load; {HOTPLUG}; cpu=0; "
                        f"echo 0 >{ONLINE}; echo 1 >{ONLINE}; cat {PARAMETERS}/made"))


def busy_rows(snapshots):
    return [row for snapshot in snapshots for row in snapshot["regions"]
            if row["name"] == "subject/busy"]


@pytest.fixture(autouse=True)
def load(guest):
    with guest.loaded("subject", "pause_us=500"):
        yield


def test_no_span_is_lost_to_readers_module_loads_or_hotplug(guest):
    rows = busy_rows(race(guest, SNAPSHOTS, TABLES, LOADS, HOTPLUG))
    seen = [kept_or_dropped(row) for row in rows]
    made, row = stop_load(guest), guest.region("subject/busy")
    assert kept_or_dropped(row) == made and row["calls"] > made / 2
    assert len(seen) >= 3 and seen == sorted(seen) and seen[0] < seen[-1] <= made


def test_commands_leave_every_cpu_recording(guest):
    changes = commands("reset subject/*", "sample subject/* 3", "clean subject/* on",
                       "disable subject/*", "reset subject/*", "enable subject/*",
                       "sample subject/* 1", "clean subject/* off")
    events = commands("events cycles,r11", "events time", "events cycles")
    rows = busy_rows(race(guest, changes, events, SNAPSHOTS, TABLES, LOADS, HOTPLUG))
    assert len(rows) >= 3
    made = stop_load(guest)
    assert all(kept_or_dropped(row) <= made for row in rows)

    # Loading a module patches no code that has run, so no CPU can miss its static keys.
    guest.rmmod("subject")
    guest.insmod("subject")
    for cpu in range(CPUS):
        guest.sh(f"taskset -p {1 << cpu:x} $$; echo work 20 >{PARAMETERS}/run")
    row = guest.region("subject/work")
    assert (row["calls"], drops(row)) == (20 * CPUS, {})
