# SPDX-License-Identifier: GPL-2.0
"""The seeded property tests of tests/fuzz, on the host."""

import subprocess

import pytest

from harness import CHECKOUT


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize("seed", [1, 2])
def test_properties(output, seed):
    result = subprocess.run(["make", "-s", "-C", CHECKOUT / "tests/fuzz", f"O={output}",
                             f"SEED={seed}", "check"],
                            capture_output=True, text=True, errors="replace")
    assert (result.returncode, result.stdout) == (0, "5000 lists and commands\n"), result.stderr
