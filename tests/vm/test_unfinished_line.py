# SPDX-License-Identifier: GPL-2.0
"""A write of whole KiB may end in the middle of a line. Closing the file never runs that line."""

import pytest

from harness import CONTROL, guest_fixture, machine
from subject import subject

__all__ = ["subject"]

guest = guest_fixture(machine("arm64", modules=["subject"]))

# dd closes the file, and checks the result. BusyBox's cat does neither.
CLOSES = f"dd if=/tmp/script of={CONTROL} bs=1k"
ENDINGS = {
    "closes": CLOSES,
    "exits": f"exec 3>{CONTROL}; cat /tmp/script >&3",
    "is killed": f"exec 3>{CONTROL}; cat /tmp/script >&3; kill -KILL $$",
    "leaves it to the shell": f"cat /tmp/script >{CONTROL}; true",
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("command", ["disable subject/work", "attach vfs_open"])
def test_the_line_is_refused_however_its_writer_ends(guest, subject, command, ending):
    guest.refused("an older entry\n")
    guest.put("/tmp/script", f"disable subject/empty\n{command}".rjust(1024, "\n"))
    result = guest.run(ENDINGS[ending])

    enabled = {row["name"]: row["enabled"] for row in guest.snapshot()["regions"]}
    assert not enabled["subject/empty"]
    assert enabled["subject/work"] and "probe/vfs_open" not in enabled
    cause, quote = guest.read("error_log").splitlines()[-2:]
    assert "end it with a newline" in cause and quote == f"  command: {command}"
    if ending == "closes":
        assert result.status
    guest.control("attach vfs_open", "detach vfs_open")


@pytest.mark.parametrize("rest", ["  ", "# a comment"])
def test_a_line_without_a_command_is_no_loss(guest, rest):
    before = guest.read("error_log")
    guest.put("/tmp/script", rest.rjust(1024, "\n"))
    guest.sh(CLOSES)
    assert guest.read("error_log") == before


def test_another_writer_of_the_open_file_may_finish_the_line(guest, subject):
    guest.put("/tmp/script", "disable subject/*".rjust(1024, "\n"))
    guest.sh(f"exec 3>{CONTROL}; dd if=/tmp/script bs=1k >&3; echo ork >&3")
    rows = guest.snapshot()["regions"]
    assert [row["name"] for row in rows if not row["enabled"]] == ["subject/work"]
