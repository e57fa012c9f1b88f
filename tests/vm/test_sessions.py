# SPDX-License-Identifier: GPL-2.0
"""Sessions: open files that own settings, and that hear of rows which go."""

import json

import pytest

from harness import CONTROL, DEBUGFS, guest_fixture, machine

guest = guest_fixture(*(machine(target, modules=["stalls"], programs=["reread"])
                        for target in ("arm64", "arm64-debug")))

RUN = "/sys/module/stalls/parameters/run"


class Session:
    """A process that does nothing but keep the file open."""

    def __init__(self, guest):
        self.guest = guest
        self.pid = int(guest.sh(f"""exec 3<{DEBUGFS}/session; ./reread <&3 >/tmp/first
                                    sleep 1000 >/dev/null 2>&1 & echo $!"""))
        self.id = json.loads(guest.get("/tmp/first"))["session"]["id"]

    def control(self, *lines):
        self.guest.control(*(f"as {self.id} {line}" for line in lines))

    def kill(self):
        self.guest.sh(f"kill -9 {self.pid}; while grep -qs 'State:.[RSD]' /proc/{self.pid}/status; "
                      "do sleep 0.01; done")


def settings(guest):
    snapshot = guest.snapshot()
    keys = "enabled", "sample", "clean", "follow", "tail", "filter"
    return (snapshot["event_names"], snapshot["tasks"]["enabled"], snapshot["callees"],
            {row["name"]: [row.get(key) for key in keys] for row in snapshot["regions"]})


@pytest.fixture
def stalls(guest):
    with guest.loaded("stalls"):
        yield guest


def test_all_that_a_killed_process_has_set_is_undone(stalls):
    stalls.control("disable stalls/batch", "sample stalls/request 3", "filter stalls/queued cpus 0")
    before, session = settings(stalls), Session(stalls)
    session.control("events instructions", "attach stalls_step", "enable *", "sample * 7",
                    "clean * on", "follow * off", "tail * 9", "filter * pid 1+", "tasks on",
                    "slowest * 5")
    assert stalls.region("stalls/batch")["filter"]["pids"] == "1+"
    session.kill()
    assert settings(stalls) == before and not stalls.read("../kprobes/list")
    assert f"no session {session.id}" in stalls.refused(f"as {session.id} enable *")


def test_the_last_holder_restores(stalls):
    before, first, second = settings(stalls), Session(stalls), Session(stalls)
    first.control("events instructions", "attach stalls_step stalls_rehash", "sample stalls/* 7")
    second.control("attach stalls_step", "enable stalls/batch")
    first.kill()
    events, _, _, rows = settings(stalls)
    assert events == ["instructions"] and "probe/stalls_rehash" not in rows
    assert [rows[name][1] for name in ("probe/stalls_step", "stalls/batch", "stalls/request")] == [
        1, 7, 1]
    second.kill()
    assert settings(stalls) == before


def test_a_setting_by_hand_stays(stalls):
    session = Session(stalls)
    session.control("sample stalls/* 7", "filter stalls/* pid 1")
    stalls.control("sample stalls/batch 2", "filter stalls/batch cpus 0")
    session.kill()
    batch, request = stalls.region("stalls/batch"), stalls.region("stalls/request")
    assert (batch["sample"], batch["filter"]["cpus"]) == (2, "0")
    assert request["sample"] == 1 and "filter" not in request


def test_a_session_cannot_own_what_it_could_not_undo(stalls):
    session = Session(stalls)
    causes = [stalls.refused(f"as {session.id} {line}")
              for line in ("reset *", "later attach x", "later sample * 0")]
    session.kill()
    for cause, word in zip(causes, ["cannot own", "a GLOB of regions", "from 1 to"]):
        assert word in cause


def test_no_call_is_lost_and_later_drivers_get_the_settings(guest):
    """Only the shell's descendants pass, and the driver is gone before the next read."""
    guest.sh(f"""
        (sleep 0.5; until [ -e /tmp/loaded ]; do sleep 0.01; done; echo 1 1000 >{RUN}) & other=$!
        exec 3<{DEBUGFS}/session
        id=$(sed -n 's/.*"session": {{"id": \\([0-9]*\\).*/\\1/p' <&3)
        echo as $id later filter '*' pid $$+ >{CONTROL}
        insmod stalls.ko; touch /tmp/loaded; wait $other; rm /tmp/loaded
        sh -c 'sh -c "echo 1 5 >{RUN}"; :'; echo reset '*' >{CONTROL}; echo 1 7 >{RUN}
        rmmod stalls; ./reread <&3 >/tmp/news""")
    session = json.loads(guest.get("/tmp/news"))["session"]
    rows = [item["row"] for item in session["news"] if "row" in item]
    for name in "batch", "request.lookup", "queued":
        assert [row["calls"] for row in rows if row["name"] == f"stalls/{name}"] == [5, 7]
    assert not session["lost"]
