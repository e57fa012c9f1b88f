# SPDX-License-Identifier: GPL-2.0
"""The core alone, and the core with each feature.

test_regions.py, test_control.py and the KUnit suites run on the core alone as well.
"""

import re

import pytest

from harness import DEBUGFS, build_modules, guest_fixture, machine
from subject import assert_counts
from vm.host import run
from vm.modules import FEATURES, stripped

TARGET = "arm64"
# Commands that are accepted where their feature is there, in this order.
COMMANDS = {
    "counter": [],
    "guest": ["vm off"],
    "tasks": ["tasks on", "tasks off"],
    "filter": ["filter subject/* cpus 0 inside subject/work", "filter subject/* off"],
    "attach": ["attach vfs_read", "detach vfs_read"],
    "bench": ["bench kpmc_netbench/rcu_read_lock rounds=1"],
    "selftest": ["selftest"],
}
SAMPLES = {"counter": "kpmc_overflow", "guest": "kpmc_guest", "tasks": "kpmc_timeline",
           "bench": "kpmc_netbench"}
NEEDS = {"guest": {"counter"}}

pytestmark = pytest.mark.extended
guest = guest_fixture(machine(TARGET, modules=["subject"], features=[], load=False))


@pytest.fixture(scope="module")
def full():
    """The other builds take their objects from this one."""
    return build_modules(TARGET)


def text_size(module):
    """The bytes of code, in every executable section."""
    sizes = re.findall(r"PROGBITS +\w+ \w+ (\w+) \w+ +\w*X", run("readelf", "-SW", module))
    return sum(int(size, 16) for size in sizes)


def assert_refused_by_name(guest, features):
    for feature in features:
        for command in COMMANDS[feature]:
            assert f"needs the feature '{feature}'" in guest.refused(command)


def test_the_core_is_at_most_six_tenths_of_the_text(full):
    core = build_modules(TARGET, features=[])
    assert 0 < text_size(core["kpmc"]) <= 0.6 * text_size(full["kpmc"])


def test_a_build_that_borrows_objects_links_its_own_copies(full):
    built = build_modules(TARGET, features=["bench"])
    copy = built["kpmc"].parent.parent
    assert copy != full["kpmc"].parent.parent
    for module in built.values():
        assert module.is_relative_to(copy)
        assert all((copy / name).is_relative_to(copy)
                   for name in module.with_suffix(".mod").read_text().split())


def test_the_core_measures_and_names_the_features_that_it_lacks(full, guest):
    with guest.loaded("kpmc"), guest.loaded("subject"):
        assert_counts(guest)
        assert_refused_by_name(guest, FEATURES)
        assert "unknown command" in guest.refused("frobnicate")
        assert guest.sh(f"ls {DEBUGFS}").split() == [
            "control", "error_log", "histograms", "regions", "session", "slowest",
            "snapshot.json", "status"]


@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_works_with_the_core_alone(full, guest, feature):
    built = build_modules(TARGET, features=[feature])
    there = {feature} | NEEDS.get(feature, set())
    assert {name for name, sample in SAMPLES.items() if sample in built} == there & set(SAMPLES)

    names = ["kpmc", "kpmc_netbench"] if feature == "bench" else ["kpmc"]
    for name in names:
        guest.put(f"/tmp/{name}.ko", stripped(built[name]).read_bytes())
        guest.insmod(f"/tmp/{name}")
    try:
        with guest.loaded("subject"):
            for command in COMMANDS[feature]:
                guest.control(command)
            assert_refused_by_name(guest, set(FEATURES) - there)
            assert_counts(guest)
    finally:
        guest.rmmod(*reversed(names))
