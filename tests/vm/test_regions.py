# SPDX-License-Identifier: GPL-2.0
"""What regions record, and the files that show it."""

import json
import re

import pytest

from harness import CONTROL, DEBUGFS, guest_fixture, machine
from subject import (KPMC_PARAMETERS, assert_reads, drops, reloaded, rows, run,
                     subject, table, warnings)

__all__ = ["subject"]

guest = guest_fixture(*(machine("arm64", modules=["subject", "twins", "many"], features=features,
                                programs=["count_kernel", "read_at"])
                        for features in (None, [])))

RECORD = 8 << 10


def test_the_files_and_their_modes(guest, subject):
    listing = guest.sh(f"cd {DEBUGFS}; stat -c '%n %a' $(find * -type f)")
    modes = dict(line.split() for line in listing.splitlines())
    assert (modes.pop("control"), modes.pop("session")) == ("200", "400")
    assert set(modes.values()) == {"444"}
    assert {"regions", "status", "snapshot.json", "error_log"} <= set(modes)
    assert {name for name in modes if "/" in name} == {f"histograms/{row}" for row in rows(guest)}


def test_a_module_takes_its_files_and_memory_along(guest):
    guest.sh("insmod subject.ko; rmmod subject")
    snapshot = guest.snapshot()
    assert (snapshot["regions"], snapshot["memory"]["used"]) == ([], 0)
    assert guest.sh(f"ls {DEBUGFS}/histograms") == ""


def test_the_snapshot(guest, subject):
    run(guest, "work", 10)
    snapshot = guest.snapshot()
    assert snapshot["format"] == 1 and 0 < snapshot["time_ns"] < guest.snapshot()["time_ns"]
    assert snapshot["boot_id"] == guest.read("/proc/sys/kernel/random/boot_id").strip()
    assert (snapshot["read"], snapshot["warnings"]) == ("serialized", [])
    assert snapshot["event_names"] == snapshot["event_list"].split(",") == ["cycles",
                                                                            "instructions"]
    assert snapshot["machine"]["kernel"] == guest.kernel.release

    (core,) = snapshot["core_types"]
    assert (core["state"], core["self_check"], core["cause"]) == ("counting", "passed", None)
    row = guest.region("subject/work")
    assert (row["enabled"], row["sample"], row["calls"], row["ops"]) == (True, 1, 10, 40)
    assert {"switched", "counter_lost", "restarted"} <= set(row["dropped"]) and not drops(row)
    assert_reads(row, 100)
    value = row["events"]["instructions"]["min"]
    assert row["events"]["instructions"] == {
        "floor": core["events"]["instructions"]["floor"], "sum": 10 * value, "min": value,
        "p50": value, "p99": value, "max": value, "buckets": [[value & ~3, value | 3, 10]]}


def test_a_row_without_calls_has_no_figures(guest, subject):
    figures = guest.region("subject/work")["events"]["cycles"]
    assert [figures[key] for key in ("sum", "min", "p50", "p99", "max", "buckets")] == \
        [0, None, None, None, None, []]
    cells = table(guest)["subject/work"]
    assert {cells[key] for key in ("cycles", "instructions", "ipc", "p50", "p99", "max")} == {"n/a"}


def test_the_table_is_per_op(guest, subject):
    value = run(guest, "work", 10)["events"]["cycles"]["min"]
    cells = table(guest)["subject/work"]
    assert [cells[key] for key in ("calls", "ops", "ipc", "max", "dropped")] == \
        ["10", "40", "1.00", str(value), "0"]
    assert float(cells["instructions"]) == pytest.approx(value / 4, abs=0.051)


def test_the_histogram_file(guest, subject):
    figures = run(guest, "periodic", 80)["events"]["instructions"]
    text = guest.read("histograms/subject/periodic")
    bars = re.findall(r"(\d+) \.\. (\d+) +(\d+) \|(#+)", text.partition("instructions per call")[2])
    assert [list(map(int, bar[:3])) for bar in bars] == figures["buckets"]
    assert [(int(bar[2]), len(bar[3])) for bar in bars] == [(70, 40), (10, 6)]
    assert re.search(r"(?m)^0 +80 +80 ", text)


def test_an_empty_region_reads_nothing_and_the_floor_is_shown(guest, subject):
    row = run(guest, "empty", 10)
    assert_reads(row, 0)
    shown = re.search(r"instructions +counting +serialized +passed +(\d+) +\d+ +(\d+)",
                      guest.read("status"))
    assert 0 < int(shown[1]) == row["events"]["instructions"]["floor"] < int(shown[2])


def test_prometheus_never_sees_a_sum_fall(guest, subject):
    """The clock ticks every 16 ns, so an empty span reads either above or below the floor."""
    def one_call(reset=False):
        if reset:
            guest.control("reset subject/empty")
        return run(guest, "empty", 1)["events"]["time"]["sum"]

    def exported():
        text = guest.sh(f"kpmc report -f prometheus {DEBUGFS}/snapshot.json subject/empty")
        return [int(value) for value in re.findall(r"(?m)_sum{.*} (\d+)$", text)]

    guest.control("events time")
    sums = [next(filter(None, (one_call(reset=True) for _ in range(500))))]
    while sums == sorted(sums) and len(sums) < 500:
        sums.append(one_call())
    assert sums[-1] < sums[-2] and exported() == [sums[-2]] * 2
    guest.control("reset subject/empty")
    assert exported() == [0, 0]


def test_an_outer_span_has_the_inner_one_but_not_its_cost(guest, subject):
    enabled = run(guest, "outer", 10)["events"]["instructions"]["min"]
    assert_reads(guest.region("subject/work"), 100)
    guest.control("disable subject/work", "reset subject/outer")
    disabled = run(guest, "outer", 10)["events"]["instructions"]["min"]
    assert 100 < disabled < 150 and enabled == pytest.approx(disabled, abs=1)


def test_stages_and_instances_follow_their_region(guest, subject):
    run(guest, "queue", 3)
    assert_reads(run(guest, "staged", 5), 1010)
    found = rows(guest)
    assert [(name, row["parent"]) for name, row in found.items() if name >= "subject/q"] == [
        ("subject/queue", None), ("subject/queue:all", "subject/queue"),
        ("subject/queue:0", "subject/queue"),
        ("subject/queue:1", "subject/queue"), ("subject/staged", None),
        ("subject/staged.small", "subject/staged"), ("subject/staged.large", "subject/staged"),
        ("subject/work", None)]
    for name, expected in ("queue:1", 100), ("staged.small", 10), ("staged.large", 1000):
        assert_reads(found[f"subject/{name}"], expected)


def test_reading_starts_nothing(guest):
    with reloaded(guest, "enable="), guest.loaded("subject"):
        guest.sh(f"find {DEBUGFS} -type f ! -name control | xargs cat")
        snapshot = guest.snapshot()
        assert (snapshot["memory"]["used"], snapshot["core_types"][0]["state"]) == (0, "idle")


def test_no_epoch_comes_again_after_a_reload(guest):
    epochs = set()
    for _ in range(2):
        with reloaded(guest), guest.loaded("subject"):
            epochs.add(guest.region("subject/work")["epoch"])
    assert len(epochs) == 2


@pytest.mark.parametrize("period", [2, 8, 16])
def test_sampling_does_not_alias_with_periodic_work(guest, subject, period):
    """One call in eight is slow. Both margins are over six standard deviations."""
    guest.control(f"sample subject/periodic {period}")
    row = run(guest, "periodic", 8000 * period)
    slow = sum(count for low, _, count in row["events"]["instructions"]["buckets"] if low > 500)
    assert row["calls"] == pytest.approx(8000, rel=0.06) and not drops(row)
    assert slow / row["calls"] == pytest.approx(1 / 8, abs=0.03)


def test_a_shorter_period_applies_at_once(guest, subject):
    guest.control("sample subject/work 1000000")
    assert run(guest, "work", 10)["calls"] <= 2
    guest.control("sample subject/work 1")
    assert run(guest, "work", 10)["calls"] == 10


def test_clean_sets_interrupted_spans_apart(guest, subject):
    row = run(guest, "exposed", 12)
    assert row["calls"] == 12 and row["events"]["instructions"]["max"] > 1000000
    guest.control("clean subject/exposed on")
    row = run(guest, "exposed", 12)
    assert (row["clean"], row["calls"], drops(row)) == (True, 9, {"interrupted": 3})
    assert row["events"]["instructions"]["max"] < 10


def test_a_second_region_of_one_name_is_disabled_and_a_stage_is_shared(guest):
    with guest.loaded("twins"):
        assert [(row["name"], row["calls"]) for row in guest.snapshot()["regions"]] == \
            [("twins/same", 1), ("twins/shared", 2), ("twins/shared.step", 2)]
        assert re.fullmatch("twins/same: a duplicate.*", warnings(guest))
        guest.control("disable *", "enable *", "reset *", "sample * 2")
    assert not warnings(guest)


def test_the_minimal_sample(guest):
    with guest.loaded("kpmc_minimal"):
        row = guest.region("kpmc_minimal/alloc_free")
    assert row["calls"] == 1000 and row["events"]["instructions"]["min"] > 20


def test_the_sample_nic_shows_where_work_was_planted(guest):
    def per_packet(plant):
        guest.sh(f"echo {plant} >/sys/module/kpmc_vnic/parameters/plant")
        guest.control("reset kpmc_vnic/*")
        guest.sh("sh vnic-traffic.sh 3200")
        found = rows(guest)
        (packets,) = {row["ops"] for row in found.values()}
        # IPv6 sends a few of its own.
        assert 3200 <= packets < 3210
        return {name.partition(".")[2]: row["events"]["instructions"]["p50"] / 32
                for name, row in found.items()}

    guest.sh("modprobe pktgen")
    with guest.loaded("kpmc_vnic", "plant_work=1000"):
        plain, planted = per_packet("none"), per_packet("build")
        assert int(guest.read("/sys/class/net/kpmc0/statistics/rx_packets")) >= 6400
    assert list(plain) == ["", "ring", "build", "gro", "refill"] and all(plain.values())
    assert planted["build"] - plain["build"] > 2000
    for stage in "ring", "gro", "refill":
        assert planted[stage] == pytest.approx(plain[stage], rel=0.1)


def test_the_features_are_listed(guest):
    built = guest.machine.features
    everything = ["counter", "tasks", "guest", "filter", "attach", "bench", "selftest"]
    expected = everything if built is None else list(built)
    assert guest.snapshot()["features"] == expected
    assert guest.read("status").splitlines()[-1].split() == ["features:", *expected]


@pytest.mark.parametrize("way", ["pread", "lseek"])
def test_a_slow_reader_sees_one_state_until_it_starts_again(guest, way):
    guest.sh(f"""
        insmod hundred.ko
        exec 3<{DEBUGFS}/snapshot.json
        dd bs=1 count=5000 <&3 >/tmp/whole
        echo 'reset *' >{CONTROL}; echo 'events time' >{CONTROL}; rmmod hundred
        cat <&3 >>/tmp/whole
        ./read_at {way} 10 <&3 >/tmp/rest
        ./read_at {way} 0 <&3 >/tmp/again
        echo 'events cycles,instructions' >{CONTROL}""")
    whole, rest, again = (guest.read(f"/tmp/{name}") for name in ("whole", "rest", "again"))
    found = json.loads(whole)["regions"]
    assert [row["name"] for row in found] == [f"hundred/r{n:03}" for n in range(100)]
    assert {tuple(row["events"]) for row in found} == {("cycles", "instructions")}
    assert rest == whole[10:]
    assert (json.loads(again)["regions"], json.loads(again)["event_names"]) == ([], ["time"])


def test_a_large_file_is_written_once_and_one_read_gets_all(guest):
    """Each time that a snapshot is written, it asks for the time."""
    with guest.loaded("thousand"):
        size, whole, hits = guest.sh(f"""
            cd /sys/kernel/tracing
            echo 'p:written ktime_get caller=%x30:symbol' >kprobe_events
            echo 1 >events/kprobes/written/enable
            dd if={DEBUGFS}/snapshot.json bs=4M count=1 2>/dev/null | wc -c
            echo 0 >events/kprobes/written/enable
            cat {DEBUGFS}/snapshot.json | wc -c
            grep -c caller=kpmc_snapshot_write trace
            echo >trace; echo >kprobe_events""").split()
    # The time may have gained a digit.
    assert int(size) > 65536 and int(whole) - int(size) in (0, 1) and int(hits) == 1


def test_a_thousand_regions_cost_ten_times_a_hundred(guest):
    """In instructions."""
    def count(command):
        counts = guest.sh(f"./count_kernel sh -c true 2>&1; ./count_kernel sh -c '{command}' "
                          "2>&1 >/dev/null")
        shell, whole = map(int, counts.split())
        return whole - shell

    def costs(module, number):
        found = {"load": count(f"insmod {module}.ko"), "table": count(f"cat {DEBUGFS}/regions"),
                 "snapshot": count(f"cat {DEBUGFS}/snapshot.json")}
        for word in "reset", "disable", "enable":
            found[word] = count(f"echo {word} \\* >{CONTROL}")
        snapshot = guest.snapshot()
        assert (len(snapshot["regions"]), snapshot["memory"]["used"]) == (number, number * RECORD)
        return {**found, "unload": count(f"rmmod {module}")}

    few, many = costs("hundred", 100), costs("thousand", 1000)
    growth = {step: round(many[step] / few[step], 1) for step in few}
    print(few, growth)
    # Disabling has a large fixed part: it removes the hook on the context switch, and its table.
    assert all((1.5 if step == "disable" else 2) < factor <
               (11 if step in ("table", "snapshot") else 15)
               for step, factor in growth.items()), growth


def test_past_the_memory_limit_a_driver_still_loads(guest):
    limit = f"{KPMC_PARAMETERS}/memory_limit_mb"
    three = "cycles,instructions,time"
    with reloaded(guest, "memory_limit_mb=1", f"events={three}"), guest.loaded("hundred"):
        enabled = [name for name, row in rows(guest).items() if row["enabled"]]
        assert len(enabled) * 2 * RECORD == guest.snapshot()["memory"]["used"] == 1 << 20
        assert "hundred/r064 is not enabled: over the memory limit" in warnings(guest)
        assert "20 more regions are not enabled" in warnings(guest)

        before = rows(guest)
        assert "1600 KiB, over the memory limit of 1024 KiB" in guest.refused("enable *")
        assert "over the memory limit" in guest.refused(f"events {three},cycles:k,instructions:k")
        assert rows(guest) == before

        guest.control("disable */r000", "reset */r000", "enable */r099")
        guest.sh(f"echo 2 >{limit}")
        guest.control("enable *")
        assert all(row["enabled"] for row in rows(guest).values()) and not warnings(guest)
