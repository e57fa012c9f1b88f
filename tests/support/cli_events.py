# SPDX-License-Identifier: GPL-2.0
"""Follow an event's name through the command and the kernel's parser, to what would be counted."""

import subprocess
from pathlib import Path
from typing import Callable, Mapping, NamedTuple, Union

import pytest

from cli_command import kpmc
from cli_mock import Kernel
from harness import CHECKOUT

HARDWARE, CACHE, RAW = 0, 3, 4


class Event(NamedTuple):
    name: str
    type: int
    config: int
    counted: str = "ukhH"
    pmu: str = "all"
    config1: int = 0
    config2: int = 0


def parser_fixture() -> Callable[..., object]:
    """Return a fixture of the kernel's parser. It gives a list of events, or a refusal's cause."""
    @pytest.fixture(scope="module")
    def fixture(tmp_path_factory: pytest.TempPathFactory) -> object:
        program = tmp_path_factory.getbasetemp() / "describe/describe"
        program.parent.mkdir(exist_ok=True)
        subprocess.run(["make", "-s", "-C", CHECKOUT / "tests/fuzz", f"O={program.parent}",
                        program], check=True)

        def parse(text: str, machine: str = "intel") -> Union[str, list[Event]]:
            vendor = {"intel": "intel", "hybrid": "intel", "amd": "amd"}.get(machine, "arm")
            output = subprocess.check_output([program, vendor, text], text=True)
            if output.startswith("refused: "):
                return output
            return [Event(name, int(kind), int(config), counted, pmu, int(one), int(two))
                    for name, pmu, kind, config, one, two, counted
                    in map(str.split, output.splitlines())]
        return parse
    return fixture


def write_sysfs(root: Path, pmus: Mapping[str, Mapping[str, object]]) -> str:
    """Give each of @pmus its files, and return the value for SYSFS_PATH."""
    devices = root / "bus/event_source/devices"
    devices.mkdir(parents=True, exist_ok=True)
    for pmu, files in pmus.items():
        for name, text in files.items():
            path = root / "devices" / pmu / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
        if not (devices / pmu).exists():
            (devices / pmu).symlink_to(root / "devices" / pmu)
    return str(root)


def resolved(kernel: Kernel, text: str) -> str:
    """The list that the command gives the kernel for @text."""
    before = len(kernel.commands)
    kpmc("record", "-d.01", "--force", "-e", text)
    command, = (text for text in kernel.commands[before:] if text.startswith("events "))
    return command.removeprefix("events ")
