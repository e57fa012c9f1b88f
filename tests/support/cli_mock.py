# SPDX-License-Identifier: GPL-2.0
"""A stand-in for kpmc's debugfs folder, whose state moves on with each read of the snapshot."""

import json
import os
import threading
import time
from pathlib import Path
from typing import Callable, Iterator

import pytest

from cli_data import MACHINE, Json, region, snapshot


class Kernel:
    """snapshot.json is a pipe. Tests replace @state, a function of the number of the read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.reads = 0
        self.state: Callable[[int], Json] = lambda n: snapshot(region("a/x", [100] * n))
        self.stopping = False
        folder.mkdir()
        (folder / "error_log").touch()
        os.mkfifo(folder / "snapshot.json")
        os.mkfifo(folder / "control")
        self.control = os.open(folder / "control", os.O_RDWR | os.O_NONBLOCK)
        self.written = b""
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()

    @property
    def commands(self) -> list[str]:
        """What has been written to the control file."""
        try:
            self.written += os.read(self.control, 1 << 16)
        except BlockingIOError:
            pass
        return self.written.decode().splitlines()

    def setting(self, word: str, default: str) -> str:
        """The argument of the last command that starts with @word."""
        given = [line.partition(" ")[2] for line in self.commands if line.split()[0] == word]
        return given[-1] if given else default

    def refuse(self, log: str) -> None:
        """From now on every write fails, and error_log reads @log."""
        (self.folder / "control").unlink()
        (self.folder / "control").symlink_to("/dev/full")
        (self.folder / "error_log").write_text(log)

    def wait_for_reads(self, count: int) -> None:
        deadline = time.monotonic() + 120
        while self.reads < count:
            assert time.monotonic() < deadline, f"only {self.reads} reads"
            time.sleep(0.01)

    def serve(self) -> None:
        path = self.folder / "snapshot.json"
        while not self.stopping:
            with open(path, "w") as pipe:
                if self.stopping:
                    break
                # The next reader gets a pipe of its own.
                os.mkfifo(self.folder / "next")
                os.rename(self.folder / "next", path)
                state = {**self.state(self.reads), "time_ns": self.reads * 100_000_000}
                self.reads += 1
                pipe.write(json.dumps({"machine": MACHINE, **state}))

    def stop(self) -> None:
        self.stopping = True
        reader = os.open(self.folder / "snapshot.json", os.O_RDONLY | os.O_NONBLOCK)
        self.thread.join(5)
        os.close(reader)
        os.close(self.control)


def mock_fixture() -> Callable[..., Iterator[Kernel]]:
    """Return a fixture that also makes the test's folder the current one."""
    @pytest.fixture
    def fixture(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Kernel]:
        kernel = Kernel(tmp_path / "debugfs")
        monkeypatch.setenv("KPMC_DIR", str(kernel.folder))
        monkeypatch.chdir(tmp_path)
        yield kernel
        kernel.stop()
    return fixture
