# SPDX-License-Identifier: GPL-2.0
"""ftrace stays on while a probe of kpmc uses it. A kernel warning fails any of these tests."""

import pytest

from harness import CONTROL, guest_fixture, machine

guest = guest_fixture(machine("x86-nopmu", modules=["probed"]))

FTRACE = "/proc/sys/kernel/ftrace_enabled"
KPROBES = "/sys/kernel/debug/kprobes/enabled"
BOTH = "attach probed_compiled probed_sleeping"


def switch_off(guest):
    """Try to switch ftrace off, and return whether the kernel allowed it."""
    return not guest.run(f"echo 0 >{FTRACE}").status


@pytest.fixture(autouse=True)
def probed(guest):
    """After each test no probe is left, ftrace is free to go off, and attaching works."""
    with guest.loaded("probed"):
        yield
        assert not guest.read("../kprobes/list")
        assert switch_off(guest)
        guest.sh(f"echo 1 >{FTRACE}")
        guest.control("attach probed_compiled")
        guest.sh("echo compiled 5 >/sys/module/probed/parameters/call")
        assert guest.region("probe/probed_compiled")["calls"]


@pytest.mark.parametrize("ending", [
    f"echo 'detach *' >{CONTROL}",
    "rmmod probed; insmod probed.ko",
    "rmmod kpmc; insmod kpmc.ko",
    f"echo 0 >{KPROBES}; echo 0 >{FTRACE} || echo 'detach *' >{CONTROL}; echo 1 >{KPROBES}",
], ids=["detach", "module", "kpmc", "disarmed"])
def test_ftrace_stays_on_until_the_last_probe_goes(guest, ending):
    guest.control(BOTH)
    allowed = switch_off(guest)
    guest.control("detach probed_sleeping")
    assert not allowed and not switch_off(guest)
    guest.sh(ending)


def test_attach_is_refused_while_ftrace_is_off(guest):
    assert switch_off(guest)
    for line in BOTH, "attach probed:*":
        assert "kernel.ftrace_enabled is 0" in guest.refused(line)


def test_a_refused_attach_lets_ftrace_go(guest):
    guest.sh(f"echo 0 >{KPROBES}")
    cause = guest.refused(BOTH)
    guest.sh(f"echo 1 >{KPROBES}")
    assert "disarmed" in cause


def test_the_switch_may_flip_at_any_moment(guest):
    guest.sh(f"""
        while [ ! -e /tmp/stop ]; do
            echo 0 >{FTRACE} || true; sleep 0.01; echo 1 >{FTRACE}; sleep 0.01
        done 2>/dev/null &
        for _ in 1 2 3; do
            until echo '{BOTH}' >{CONTROL}; do sleep 0.003; done 2>/dev/null
            echo 'detach probed_sleeping' >{CONTROL}; echo 'detach *' >{CONTROL}
        done
        touch /tmp/stop; wait""")
