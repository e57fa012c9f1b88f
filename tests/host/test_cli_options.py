# SPDX-License-Identifier: GPL-2.0
"""Long options."""

import pytest

from cli_command import run


@pytest.mark.parametrize("command, option", [
    ("record", "--f"), ("record", "--fo"), ("record", "--i"), ("record", "--in"),
    ("bench", "--co"), ("diff", "--o"),
])
def test_an_abbreviation_of_two_options_is_refused(command, option):
    result = run(command, option, "1", leaks=False)
    assert result.returncode and f"unknown option {option};" in result.stderr
