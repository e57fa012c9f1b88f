# SPDX-License-Identifier: GPL-2.0
"""A recording loses nothing when rows are reset, removed and loaded again between two reads."""

import itertools
import json
import random
import signal
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from cli_calls import call, stacks_of, traced
from cli_command import kpmc, start
from cli_data import measure, region, snapshot
from cli_mock import SESSION, mock_fixture

kernel = mock_fixture()

RX = "nic/rx"
# The number of the read that a recording starts from.
FIRST = 2


def row(instance, stage, costs, total=False, **keys):
    whole = f"{RX}:{instance}" if instance else RX
    name = f"{whole}.{stage}" if stage else f"{RX}:all" if total else whole
    return region(name, costs, parent=whole if stage else None if name == RX else RX,
                  instance=instance, stage=stage, total=total, **keys)


class Driver:
    """The kernel's records of RX, which has the stage "gro". None is the region's own instance."""

    def __init__(self):
        self.costs, self.epochs, self.news = {}, {}, []
        self.clock = itertools.count(1)
        self.epoch = 0
        self.made = defaultdict(list)

    def has_instances(self):
        return any(instance for instance, _ in self.costs)

    def add(self, instance):
        for key in itertools.product([None, instance], [None, "gro"]):
            if key not in self.costs:
                self.costs[key], self.epochs[key] = [], next(self.clock)

    def call(self, instance, cost):
        self.add(instance)
        for stage, part in (None, cost), ("gro", cost // 3):
            self.costs[instance, stage].append(part)
            names = {row(instance, stage, [])["name"], row(None, stage, [], True)["name"]}
            for name in names:
                self.made[name].append(part)

    def empty(self, keys, remove=False):
        with_instances = self.has_instances()
        for key in [key for key in keys if key in self.costs]:
            if self.costs[key]:
                self.news.append({"row": row(*key, self.costs[key], epoch=self.epochs[key],
                                             total=with_instances and key == (None, "gro"))})
            self.costs[key] = []
            self.epoch = self.epochs[key] = next(self.clock)
            if remove:
                del self.costs[key]

    def remove(self, instance):
        self.empty([(instance, None), (instance, "gro")], remove=True)

    def read(self):
        totals = self.has_instances()
        rows = [row(*key, costs, epoch=self.epochs[key]) for key, costs in self.costs.items()
                if not totals or key != (None, "gro")]
        for stage in [None, "gro"] * totals:
            costs = [cost for key in self.costs if key[1] == stage for cost in self.costs[key]]
            rows.append(row(None, stage, costs, total=True, epoch=self.epoch))
        news, self.news = self.news, []
        return snapshot(*rows, session={**SESSION, "news": news})


def record(kernel, reads, *args):
    process = start("record", "-I1", *args, stderr=subprocess.PIPE)
    kernel.wait_for_reads(reads)
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    data = json.loads(Path("kpmc.json").read_text())
    return data["recording"], {row["name"]: row for row in data["regions"]}


def assert_exact(saved, costs):
    cycles = saved["events"]["cycles"]
    assert (saved["calls"], cycles["sum"], saved["restarts"]) == (len(costs), sum(costs), 0)
    assert cycles["buckets"] == measure(costs)["buckets"]
    assert sum(saved["series"]["events"]["cycles"]) == sum(costs)


@pytest.mark.parametrize("seed", range(8))
def test_every_call_is_recorded_once(kernel, seed):
    rng, driver = random.Random(seed), Driver()

    def state(n):
        for _ in range(rng.randrange(12) if n < 60 else 0):
            dice = rng.random()
            if dice < 0.65:
                driver.call(rng.choice([None, *"abc"]), rng.randrange(30, 5000))
            elif dice < 0.8:
                driver.empty([key for key in driver.costs if rng.random() < 0.5])
            elif dice < 0.93:
                driver.remove(rng.choice("abc"))
            else:
                driver.empty(list(driver.costs), remove=True)
        if n <= FIRST:
            driver.call(None, 77)
            driver.made.clear()
        return driver.read()

    kernel.state = state
    recording, rows = record(kernel, 62, "nic/*")
    assert recording["gaps"] == [] and len(driver.made) == 9
    for name, costs in driver.made.items():
        assert_exact(rows[name], costs)


@pytest.mark.parametrize("glob, names", [
    (RX, [":all", ".gro", "", ":a", ":a.gro"]), (f"{RX}:all", [":all", ".gro"])])
def test_a_driver_may_come_and_go_between_two_reads(kernel, glob, names):
    driver = Driver()

    def state(n):
        if n == FIRST + 1:
            driver.call("a", 300)
            driver.empty(list(driver.costs), remove=True)
        return driver.read()

    kernel.state = state
    _, rows = record(kernel, FIRST + 3, "-s4", glob, "--", "sleep", "1000")
    assert list(rows) == [RX + name for name in names]
    for name, saved in rows.items():
        assert_exact(saved, driver.made[name])
    assert kernel.lines[:5] == ["as 7 ignore", f"as 7 later sample {RX} 4",
                                f"as 7 later enable {RX}", f"as 7 sample {glob} 4",
                                f"as 7 enable {glob}"]


def test_names_that_come_and_go_keep_the_rows_bounded_and_the_totals_right(kernel):
    driver = Driver()

    def state(n):
        for i in range(100 if FIRST < n <= FIRST + 9 else 0):
            driver.call(f"q{n}-{i}", 9000 if (n, i) == (FIRST + 1, 7) else 30)
            driver.remove(f"q{n}-{i}")
        driver.call("live", 3) if n == FIRST + 1 else driver.add("live")
        return driver.read()

    kernel.state = state
    _, rows = record(kernel, FIRST + 11)
    instances = Counter(saved["instance"] for saved in rows.values() if saved["instance"])
    assert 200 < len(instances) <= 402 and set(instances.values()) == {2}
    assert {"live", "(removed)", f"q{FIRST + 1}-7"} <= set(instances)
    for total, stage in (":all", None), (".gro", "gro"):
        assert_exact(rows[RX + total], driver.made[RX + total])
        assert sum(saved["events"]["cycles"]["sum"] for saved in rows.values()
                   if saved["instance"] and saved["stage"] == stage) == sum(driver.made[RX + total])
    assert f"{RX}:(removed).gro" in kpmc("report", "-fcsv")


def test_functions_that_were_detached_keep_their_paths(kernel):
    tree = traced(call("poll", 100, call("alloc", 20)), times=3)
    news = [{"paths": tree["paths"]}, *({"row": final} for final in tree["regions"])]
    kernel.state = lambda n: snapshot(region("a/x"),
                                      session={**SESSION, "news": news * (n == FIRST + 1)})
    record(kernel, FIRST + 3)
    assert stacks_of(kpmc("report", "-ffolded")) == {"poll": 300, "poll;alloc": 60}


def test_lost_news_is_a_gap_and_nothing_goes_negative(kernel):
    def state(n):
        later = n > FIRST
        news = [{"row": region("a/some", [10])}] * (n == FIRST + 1)
        return snapshot(region("a/none", [10] * (2 if later else 9), epoch=1 + later),
                        region("a/some", [10] * (2 if later else 9), epoch=1 + later),
                        session={**SESSION, "news": news, "lost": 2 * len(news)})

    kernel.state = state
    recording, rows = record(kernel, FIRST + 3)
    assert [(gap["name"], gap["from_ns"], gap["to_ns"]) for gap in recording["gaps"]] == [
        ("*", 0, 100_000_000)]
    assert [(saved["calls"], saved["restarts"]) for saved in rows.values()] == [(2, 1), (0, 1)]


@pytest.mark.parametrize("module, gaps", [("vmlinux", ["probe/f"]), ("unloaded_driver", [])])
def test_a_function_that_goes_while_its_module_stays_is_a_gap(kernel, module, gaps):
    function = region("probe/f", function={"module": module, "name": "f"})
    kernel.state = lambda n: snapshot(*[function] * (n <= FIRST))
    assert [gap["name"] for gap in record(kernel, FIRST + 3)[0]["gaps"]] == gaps
