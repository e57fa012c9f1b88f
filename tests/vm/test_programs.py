# SPDX-License-Identifier: GPL-2.0
"""Random programs of known length, under random settings, beside a busy task.

tests/modules/player plays them. What each kind of step takes is measured once, alone and with
nothing else enabled. The length of any program follows from that.
"""

import random
from dataclasses import dataclass

import pytest

from harness import guest_fixture, machine
from subject import drops, rows

PARAMETERS = "/sys/module/player/parameters"
# In the order of the module's table, with the number of bodies that each has.
BODIES = {"end": 0, "work": 0, "sleep": 0, "migrate": 0, "leave_open": 0,
          "region0": 1, "region1": 1, "region2": 1, "staged0": 3, "staged1": 3,
          "function0": 1, "function1": 1, "function2": 1, "latency0": 1, "latency1": 1}
NAMED = [kind for kind, bodies in BODIES.items() if bodies]
STAGES = "first", "second"
RUNS = 12
SLEEP_US = 300
# The scheduler's own work in a wait is the task's. The neighbour runs 300,000 in a sleep.
MOST_IN_A_WAIT = 40_000
# A call site may differ from the calibrated one by this much.
SITE = 2

guest = guest_fixture(machine("arm64", modules=["player"]),
                      machine("arm64", cpus=2, modules=["player"]))


@dataclass
class Step:
    kind: str
    argument: int = 0
    bodies: tuple = ()


def walk(body):
    for step in body:
        yield step
        for inner in step.bodies:
            yield from walk(inner)


def encode(body):
    for step in body:
        yield from (list(BODIES).index(step.kind), step.argument)
        for inner in step.bodies:
            yield from encode(inner)
    yield from (0, 0)


def empty(kind):
    return Step(kind, 1, ([],) * BODIES[kind])


def name_of(kind):
    return f"probe/player_{kind}" if kind.startswith("function") else f"player/{kind}"


def play(guest, program, runs=RUNS, before=""):
    guest.control("reset *")
    guest.sh(f"echo {','.join(map(str, encode(program)))} >{PARAMETERS}/program; {before}"
             f"echo {runs} >{PARAMETERS}/run")
    return rows(guest)


@pytest.fixture(scope="module")
def lengths(guest):
    """What each row reads when it is empty, and what each step adds to the rows around it."""
    def least(program):
        return {name: row["events"]["instructions"]["min"]
                for name, row in play(guest, program).items()
                if row["calls"] and not row["latency"]}

    def around(step):
        return least([Step("region0", 0, ([step],))])["player/region0"] - found["player/region0"]

    guest.insmod("player")
    guest.control("attach player_function*")
    found = least([empty(kind) for kind in NAMED])
    guest.control("disable *", "enable player/region0")
    found |= {kind: around(empty(kind)) for kind in ["work", "leave_open", *NAMED[1:]]}
    found["region0"] = found["region1"]
    assert around(Step("work", 1001)) == found["work"] + 2000
    assert all(0 < length < 150 for length in found.values()), found
    return found


def generate(rng, unused, leaves):
    """A body. Each name is used once, so all the calls of a row are equally long."""
    body = []
    for _ in range(rng.randint(1, 3)):
        if unused and rng.random() < 0.6:
            kind = unused.pop()
            body.append(Step(kind, 0, tuple(generate(rng, unused, leaves)
                                            for _ in range(BODIES[kind]))))
        else:
            kind = rng.choice(leaves)
            body.append(Step(kind, rng.randint(1, 3000) if kind == "work" else SLEEP_US))
    return body


def choose_settings(rng, cpus):
    events = rng.choice(["cycles,instructions"] * 4 + ["instructions", "instructions,cycles,r8",
                                                       "instructions,time"])
    commands = [f"events {events}", f"read {rng.choice(['serialized'] * 4 + ['relaxed', 'perf'])}",
                f"tasks {rng.choice(['on', 'off', 'off'])}", "enable *"]
    for name in map(name_of, NAMED):
        for usual, other in ((f"enable {name}", f"disable {name}"),
                             (f"sample {name} 1", f"sample {name} 2"),
                             (f"follow {name} on", f"follow {name} off"),
                             (f"clean {name} off", f"clean {name} on"),
                             (f"tail {name} off", f"tail {name} 1"),
                             (f"filter {name} off", f"filter {name} cpus 0-{cpus - 1}")):
            commands.append(other if rng.random() < 0.15 else usual)
    return commands


def check_row(guest, row, body, lengths):
    steps = list(walk(body))
    sleeps = sum(step.kind == "sleep" for step in steps)
    waits = sleeps + sum(step.kind == "migrate" for step in steps)
    made = row["calls"] + sum(drops(row).values())
    if not row["enabled"]:
        assert made == 0
        return
    assert made == RUNS if row["sample"] == 1 else 0 < made <= RUNS
    if row["latency"]:
        assert not drops(row) and row["events"]["time"]["min"] >= sleeps * SLEEP_US * 1000
        return
    if waits and (row["clean"] or not row["follow"]):
        assert drops(row) == {"switched": made}
        return

    assert not drops(row)
    assert row["off_cpu"]["calls"] == (made if waits else 0)
    # Emulated CPUs share one count, so with two of them any call may have the other's turn in it.
    # A turn that comes after a sleep's timer is set takes a nanosecond of it for each instruction.
    figures, takes_turns = row["events"]["instructions"], guest.machine.cpus == 2
    turns = figures["sum"] - made * figures["min"] if takes_turns else 0
    assert row["off_cpu"]["sum"] + turns >= 0.9 * made * sleeps * SLEEP_US * 1000
    if "time" in row["events"]:
        assert row["events"]["time"]["sum"] > row["off_cpu"]["sum"]

    true = lengths[row["name"]] + sum(lengths.get(step.kind, 0) for step in steps)
    true += sum(2 * (step.argument - 1) for step in steps if step.kind == "work")
    slack = SITE * sum(len(step.bodies) or step.kind == "leave_open" for step in steps)
    most = figures["min" if takes_turns else "max"]
    assert true - slack <= figures["min"] and most <= true + slack + waits * MOST_IN_A_WAIT, \
        (true, row["name"], figures, body)


@pytest.mark.parametrize("seed", range(16))
def test_every_row_reads_its_true_length(guest, lengths, seed):
    rng = random.Random(f"{seed} on {guest.machine.cpus}")
    unused, program = rng.sample(NAMED, len(NAMED)), []
    leaves = ["work"] * 12 + ["sleep", "sleep", "leave_open"]
    leaves += ["migrate"] * (guest.machine.cpus == 2)
    while unused:
        program += generate(rng, unused, leaves)

    guest.control(*choose_settings(rng, guest.machine.cpu_count))
    tracer = "/sys/kernel/tracing/events/kpmc/kpmc_tail/enable"
    # An emulated CPU that is never idle keeps the other from running.
    pause = "usleep 500" if guest.machine.cpus == 2 else ":"
    found = play(guest, program,
                 before=f"echo {rng.randint(0, 1)} >{tracer}; "
                        f"while :; do {pause}; done & trap 'kill $!' EXIT; ")
    for step in walk(program):
        if step.bodies:
            name = name_of(step.kind)
            check_row(guest, found[name], sum(step.bodies, []), lengths)
            for stage, body in zip(STAGES, step.bodies[:-1]):
                check_row(guest, found[f"{name}.{stage}"], body, lengths)
