# SPDX-License-Identifier: GPL-2.0
"""The benchmark on the host's CPU builds, runs, and finds no gross error."""

import json
import os
import platform
import subprocess

import pytest

from harness import CHECKOUT

BUILD = CHECKOUT / "tools/bench-cpu/build"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if platform.machine() != "x86_64":
        pytest.skip("the benchmark needs an x86-64 host")
    folder = tmp_path_factory.mktemp("bench-cpu")
    subprocess.run([BUILD, folder], check=True)
    return folder / "bench-cpu"


def test_it_prints_a_table_and_writes_every_figure(program, tmp_path):
    output = subprocess.run([program, tmp_path / "figures.json", "3"], check=True,
                            capture_output=True, text=True).stdout
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert figures["counter"].upper() in output.splitlines()[0]
    assert [set(chain) for chain in figures["chains"]] == [{"true", "bare", "region", "stage"}] * 6
    assert all(f"{chain['region']:.1f}" in output for chain in figures["chains"])
    assert all(isinstance(figures[key], float)
               for key in ("cold_stage", "bare_pair", "pair", "lap"))
    assert all(path in output for path in figures["paths"]) and "read relaxed" in figures["paths"]


def test_known_work_reads_about_right_on_this_processor(program, tmp_path):
    """A missing fence or floor costs 50 cycles or more. A busy machine gets a few tries."""
    def worst_error():
        subprocess.run([program, tmp_path / "figures.json", "11"], check=True, capture_output=True)
        chains = json.loads((tmp_path / "figures.json").read_text())["chains"]
        return max(abs(chain[row] - chain["true"]) - 0.1 * chain["true"]
                   for chain in chains for row in ("region", "stage"))

    assert any(worst_error() < 20 for _ in range(5))


def test_a_bad_number_of_rounds_is_refused(program, tmp_path):
    result = subprocess.run([program, tmp_path / "figures.json", "0"], capture_output=True,
                            text=True, check=False)
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "1 to 1001 rounds" in result.stderr


def test_another_architecture_is_refused_by_name(tmp_path):
    (tmp_path / "uname").write_text("#!/bin/sh\necho Linux riscv64\n")
    (tmp_path / "uname").chmod(0o755)
    result = subprocess.run([BUILD, tmp_path], capture_output=True, text=True, check=False,
                            env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert result.returncode == 1 and "Linux riscv64; only Linux on x86-64" in result.stderr
