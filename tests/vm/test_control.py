# SPDX-License-Identifier: GPL-2.0
"""Commands, the module's parameters, and lockdown."""

import re

import pytest

from harness import CONTROL, DEBUGFS, boot, guest_fixture, machine
from subject import (KPMC_PARAMETERS, PARAMETERS, assert_counts, assert_reads, drops, reloaded,
                     rows, run, subject, warnings)

__all__ = ["subject"]

guest = guest_fixture(machine("arm64", modules=["subject"]),
                      machine("arm64", modules=["subject"], features=[]))


def state(guest):
    snapshot = guest.snapshot()
    del snapshot["time_ns"]
    return snapshot


BAD = {
    "frobnicate *": "unknown command 'frobnicate'; there are: .*enable",
    "enable": "too few arguments; usage: enable GLOB",
    "disable subject/work subject/empty": "too many arguments",
    "disable a b c d e f g h i j k l": "too many arguments",
    "disable nosuch/*": r"no region matches 'nosuch/\*'",
    "reset SUBJECT/WORK": "no region matches",
    "reset subject/[": "no region matches",
    "sample subject/work": "too few arguments",
    "sample x 0": "from 1 to 1000000, not '0'",
    "sample * -1": "not '-1'",
    "sample * 1000001": "not '1000001'",
    "sample * 18446744073709551617": "not '18446744073709551617'",
    "sample * 1,000": "not '1,000'",
    "sample * 0x10": "not '0x10'",
    "clean * maybe": "'maybe' is neither on nor off",
    "read fast": "unknown read method 'fast'",
    "events": "too few arguments",
    "events cycles instructions": "a comma is missing before 'instructions'",
    "reset *" + " " * 4090: "too long: over 4096 bytes",
    "#" * 8191: "too long",
    "reset *\0": "NUL byte",
    "reset %s%n\x1b[2J\udcff": r"no region matches '%s%n\?\[2J\?'",
}


def test_a_bad_command_is_refused_and_changes_nothing(guest, subject):
    run(guest, "work", 5)
    before = state(guest)
    for line, cause in BAD.items():
        assert re.search(cause, guest.refused(f"{line}\n")), line
    assert "UTF-16" in guest.refused("reset *\n".encode("utf-16"))
    assert state(guest) == before


SPELLINGS = [
    "sample subject/work {}",
    "  sample   subject/work   {}  \n",
    "\tsample\tsubject/work\t{}\t\n",
    "sample subject/work {}\r\n",
    "# an old Mac's lines\rsample subject/work {}\r",
    "\n\n \r\nsample subject/work {}\n\n",
    "# a comment\nsample subject/work {} # another\n",
    "SAMPLE subject/work {}\n",
    "Sample subject/w?r[j-l] 0{}\n",
    "\ufeffsample */work {}\n",
    "sample subject/work" + " " * 4075 + "{}\n",
]


def test_spellings(guest, subject):
    for number, spelling in enumerate(SPELLINGS, 10):
        guest.sh(f"dd of={CONTROL} bs=64k", spelling.format(number))
        assert guest.region("subject/work")["sample"] == number, spelling
    guest.control("READ Relaxed", "CLEAN subject/work ON", "EVENTS Cycles , INSTRUCTIONS:k")
    snapshot = guest.snapshot()
    assert (snapshot["read"], snapshot["event_names"]) == ("relaxed", ["cycles", "instructions:k"])


def test_a_refused_line_stops_the_write(guest, subject):
    guest.refused("disable subject/work\nnonsense\ndisable subject/empty\n")
    found = rows(guest)
    assert not found["subject/work"]["enabled"] and found["subject/empty"]["enabled"]


def test_a_line_may_straddle_two_buffers(guest, subject):
    """The first write ends in "disable subject/*", which must not run."""
    half = "disable subject/*"
    guest.sh(f"cat >/tmp/script; dd if=/tmp/script of={CONTROL} bs=4k",
             "\n" * (4096 - len(half)) + half + "ork\n")
    assert [name for name, row in rows(guest).items() if not row["enabled"]] == ["subject/work"]


def test_the_error_log_keeps_the_last_sixteen(guest):
    guest.sh(f"for n in $(seq 20); do ! printf 'bad%d\\tx\\r\\n' $n >{CONTROL}; done")
    entries = re.findall(r"(?m)^\[ *\d+\.\d{6}\] error: (.*)\n  command: (.*)$",
                         guest.read("error_log"))
    assert [line for _, line in entries] == [f"bad{n} x" for n in range(5, 21)]
    assert entries[-1][0].startswith("unknown command 'bad20'")


def test_disable_keeps_the_records_and_reset_empties_them(guest, subject):
    first = run(guest, "work", 5)
    guest.control("disable subject/work")
    assert run(guest, "work", 5) == {**first, "enabled": False}
    guest.control("enable subject/work")
    again = run(guest, "work", 5)
    assert (again["calls"], again["epoch"]) == (10, first["epoch"])

    other = run(guest, "empty", 1)
    guest.control("reset subject/work")
    emptied = guest.region("subject/work")
    assert emptied["calls"] == emptied["ops"] == 0 and emptied["epoch"] != first["epoch"]
    assert guest.region("subject/empty") == other


def test_one_stage_or_instance_can_be_reset(guest, subject):
    run(guest, "staged", 2)
    run(guest, "queue", 6)
    guest.control("reset subject/staged.small", "reset subject/queue:1")
    run(guest, "staged", 1)
    calls = {name.removeprefix("subject/"): row["calls"] for name, row in rows(guest).items()
             if "staged" in name or "queue" in name}
    assert calls == {"queue": 2, "queue:all": 4, "queue:0": 2, "queue:1": 0,
                     "staged": 3, "staged.small": 1, "staged.large": 3}


@pytest.mark.parametrize("command", ["reset *", "events instructions", "read perf",
                                     "sample */held 2", "clean * on"])
def test_a_restart_drops_open_spans(guest, subject, command):
    before = guest.region("subject/held")["epoch"]
    guest.sh(f"echo open 1 >{PARAMETERS}/run; echo '{command}' >{CONTROL};"
             f"echo close 1 >{PARAMETERS}/run")
    row = guest.region("subject/held")
    assert (row["calls"], drops(row)) == (0, {"restarted": 1}) and row["epoch"] != before


def test_a_command_that_changes_nothing_keeps_the_records(guest, subject):
    before = run(guest, "work", 5)
    guest.control("enable *", "events cycles,instructions", "read serialized", "sample * 1",
                  "clean * off")
    assert guest.region("subject/work") == before


@pytest.mark.parametrize("method", ["serialized", "relaxed", "perf"])
def test_each_read_method_reads_known_work(guest, subject, method):
    guest.control(f"read {method}")
    assert guest.snapshot()["core_types"][0]["read"] == method
    assert_reads(run(guest, "work", 10), 100)


def test_the_parameter_takes_one_command_a_write(guest, subject):
    write = f"dd of={KPMC_PARAMETERS}/control bs=4k"
    guest.sh(write, "disable subject/work\r\n")
    assert not guest.region("subject/work")["enabled"]
    assert guest.run(write, "enable subject/work\nreset *\n").status
    assert "only one command" in guest.read("error_log").splitlines()[-2]
    assert not guest.region("subject/work")["enabled"]


@pytest.mark.parametrize("glob, enabled", [("", []), ("*/w*", ["subject/work"])])
def test_the_enable_parameter(guest, glob, enabled):
    with reloaded(guest, f"enable={glob}"), guest.loaded("subject"):
        assert [name for name, row in rows(guest).items() if row["enabled"]] == enabled
        assert run(guest, "empty", 3)["calls"] == 0
        guest.control("enable subject/empty")
        assert run(guest, "empty", 3)["calls"] == 3


def test_the_events_parameter(guest):
    with reloaded(guest, "events=instructions:k,time"), guest.loaded("subject"):
        assert guest.snapshot()["event_names"] == ["instructions:k", "time"]
        assert_reads(run(guest, "work", 3), 100, "instructions:k")


def test_a_bad_events_parameter_fails_the_load(guest):
    guest.rmmod("kpmc")
    result = guest.run("insmod kpmc.ko events=cycels")
    guest.insmod("kpmc", "events=")
    assert result.status
    assert "unknown event 'cycels'; the nearest is 'cycles'" in guest.sh("dmesg")
    assert guest.snapshot()["event_names"] == ["cycles", "instructions"]


def test_lockdown():
    """There is no way back from lockdown, so it has a guest of its own."""
    def accepts(line):
        return not guest.run(f"dd of={KPMC_PARAMETERS}/control", line).status

    with boot(machine("arm64", modules=["subject"])) as guest:
        guest.insmod("subject")
        guest.sh("echo integrity >/sys/kernel/security/lockdown")
        assert guest.run(f"echo 'reset *' >{CONTROL}").status
        assert accepts("events instructions")
        assert_reads(run(guest, "work", 5), 100)
        guest.sh(f"find {DEBUGFS} -type f ! -name control | xargs cat")

        guest.sh("echo confidentiality >/sys/kernel/security/lockdown")
        assert not accepts("events cycles")
        assert "cycles on CPU 0: the kernel is locked down against perf" in guest.read("error_log")
        assert accepts("disable *") and accepts("enable *") and accepts("reset *")
        row = run(guest, "work", 5)
        assert (row["events"], drops(row)) == ({"instructions": None}, {"counter_lost": 5})
        assert "locked down" in warnings(guest)

        assert accepts("events time")
        assert run(guest, "work", 5)["calls"] == 5 and not warnings(guest)


def test_a_writer_needs_no_perf_capability(guest, subject):
    guest.sh(f"exec 3>{CONTROL}; su nobody -c 'echo events instructions >&3'")
    assert_counts(guest)
