# SPDX-License-Identifier: GPL-2.0
"""A span reads the same whatever kpmc does for the spans inside it."""

import pytest

from harness import guest_fixture, machine
from subject import length

PARAMETERS = "/sys/module/nested/parameters"

guest = guest_fixture(machine("arm64", modules=["nested"]))


@pytest.fixture
def nested(guest):
    with guest.loaded("nested"):
        yield guest


def outer_lengths(guest):
    """The least and the greatest of 200 calls. Some calls before them set the rows' ranges."""
    guest.sh(f"echo regions >{PARAMETERS}/run")
    guest.control("reset nested/outer")
    guest.sh(f"echo regions >{PARAMETERS}/run")
    row = guest.region("nested/outer")
    assert row["calls"] == 200
    return length(row, "min"), length(row, "max")


def test_inner_spans_that_follow_their_task_are_left_out(nested):
    nested.control("disable nested/inner")
    alone = outer_lengths(nested)
    nested.control("enable nested/inner")
    assert outer_lengths(nested) == alone


def test_more_inner_calls_fail_the_gate_when_calls_follow_their_task(nested):
    """Twice the inner calls make the outer one about 11% longer."""
    for calls in 10, 20:
        nested.sh(f"echo {calls} >{PARAMETERS}/inner_calls; "
                  f"kpmc record -I 20 -a nested_outer -a nested_inner -o /tmp/{calls} -- "
                  f"sh -c 'for i in $(seq 10); do echo functions >{PARAMETERS}/run; done'")
    result = nested.run("kpmc diff -t 5 -e instructions /tmp/10 /tmp/20 probe/nested_outer")
    assert result.status == 1 and "slower" in result.stdout, result.stdout
