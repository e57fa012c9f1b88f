# SPDX-License-Identifier: GPL-2.0
"""A stand-in for kpmc's debugfs folder, whose state moves on with each read of the snapshot."""

import contextlib
import json
import os
import threading
import time
from pathlib import Path
from typing import Callable, Iterator, Sequence

import pytest

from cli_data import MACHINE, Json, region, snapshot

SESSION = {"id": 7, "lost": 0, "news": []}


class Kernel:
    """snapshot.json is a pipe. Tests replace @state, a function of the number of the read.

    Commands that run at the same time need a pipe each. Each of @readers is a folder beside
    the mock's, and a command then gets the pipe of the one that it runs in.
    """

    def __init__(self, folder: Path, readers: Sequence[str] = ()) -> None:
        self.folder = folder
        self.reads = 0
        self.state: Callable[[int], Json] = lambda n: snapshot(region("a/x", [100] * n))
        self.stopping = False
        self.lock = threading.RLock()
        folder.mkdir()
        (folder / "error_log").touch()
        (folder / "session").symlink_to("snapshot.json")
        os.mkfifo(folder / "control")
        self.control = os.open(folder / "control", os.O_RDWR | os.O_NONBLOCK)
        self.written = b""
        if readers:
            (folder / "snapshot.json").symlink_to("/proc/self/cwd/snapshot.json")
        self.threads: dict[Path, threading.Thread] = {}
        for place in [folder.parent / name for name in readers] or [folder]:
            place.mkdir(exist_ok=True)
            pipe = place / "snapshot.json"
            os.mkfifo(pipe)
            self.threads[pipe] = threading.Thread(target=self.serve, args=[pipe], daemon=True)
            self.threads[pipe].start()

    @property
    def commands(self) -> list[str]:
        """The commands that change present settings for everyone, without their "as ID"."""
        lines = [line.removeprefix(f"as {SESSION['id']} ") for line in self.lines]
        return [line for line in lines if line.split()[0] not in ("ignore", "later", "slowest")]

    @property
    def lines(self) -> list[str]:
        """What has been written to the control file."""
        with self.lock, contextlib.suppress(BlockingIOError):
            self.written += os.read(self.control, 1 << 16)
        return self.written.decode().splitlines()

    def setting(self, word: str, default: str) -> str:
        """The argument of the last command that starts with @word."""
        given = [line.partition(" ")[2] for line in self.commands if line.split()[0] == word]
        return given[-1] if given else default

    def forget(self) -> None:
        """Drop the commands so far, as the kernel undoes them when their session is closed."""
        if self.lines:
            self.written = b""

    def refuse(self, log: str) -> None:
        """From now on every write fails, and error_log reads @log."""
        (self.folder / "control").unlink()
        (self.folder / "control").symlink_to("/dev/full")
        (self.folder / "error_log").write_text(log)

    def wait_for_reads(self, count: int) -> None:
        wait_until(lambda: self.reads >= count)

    def serve(self, path: Path) -> None:
        while not self.stopping:
            # A reader may be killed.
            with contextlib.suppress(BrokenPipeError), open(path, "w") as pipe:
                if self.stopping:
                    break
                # The next reader gets a pipe of its own.
                os.mkfifo(path.with_name("next"))
                os.rename(path.with_name("next"), path)
                with self.lock:
                    state = {**self.state(self.reads), "time_ns": self.reads * 100_000_000}
                    self.reads += 1
                pipe.write(json.dumps({"machine": MACHINE, "session": SESSION, **state}))

    def stop(self) -> None:
        self.stopping = True
        for pipe, thread in self.threads.items():
            reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
            thread.join(5)
            os.close(reader)
        os.close(self.control)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def mock_fixture(readers: Sequence[str] = ()) -> Callable[..., Iterator[Kernel]]:
    """Return a fixture that also makes the test's folder the current one."""
    @pytest.fixture
    def fixture(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Kernel]:
        kernel = Kernel(tmp_path / "debugfs", readers)
        monkeypatch.setenv("KPMC_DIR", str(kernel.folder))
        monkeypatch.chdir(tmp_path)
        yield kernel
        kernel.stop()
    return fixture
