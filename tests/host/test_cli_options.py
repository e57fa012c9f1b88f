# SPDX-License-Identifier: GPL-2.0
"""Scripts shorten long options, so a new option must not take an older one's abbreviations."""

import re

import pytest

from cli_command import kpmc, run

# The long options of the first release. Those with = take a value.
RELEASED = {
    "list": "names",
    "top": "delay= sort= event= tasks batch updates=",
    "record": "events= duration= interval= output= attach= sample= tasks vm= force",
    "report": "format= output= event= no-histograms compare margin=",
    "bench": "events= rounds= cpu= cpus= irqs-off preempt-off compare margin= output= quiet",
    "diff": "events= margin= threshold= force format= output=",
}


@pytest.mark.parametrize("command", RELEASED)
def test_every_released_abbreviation_keeps_its_meaning(command):
    options = {word.rstrip("="): word.endswith("=") for word in RELEASED[command].split()}
    current = set(re.findall(r"--([a-z-]+)", kpmc(command, "--help")))
    for name, has_value in options.items():
        for short in (name[:n] for n in range(1, len(name) + 1)):
            if short != name and sum(other.startswith(short) for other in options) > 1:
                continue
            # Short of being ambiguous, it could change its meaning only by being a new name.
            assert name in current and (short == name or short not in current)
            if has_value:
                assert "needs a value" in run(command, f"--{short}", leaks=False).stderr, short
            else:
                assert run(command, f"--{short}", "--help", leaks=False).returncode == 0, short
