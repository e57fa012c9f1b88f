# SPDX-License-Identifier: GPL-2.0
"""Guests that start from a saved boot, so that each shape of machine is booted only once.

The state is saved before any file of the checkout is in the guest, so it outlasts every edit.
Each guest has its own copy of that state, and nothing that it does can reach the next one.

A shape is a target with its CPUs, memory, shift, kernel command line, Debian packages and kernel's
modules. Its state takes about 80 MB in the cache's boots/. Saving one removes those that have not
been used for a week. Machines with parallel CPUs, an image of their own or KVM always boot.
"""

import hashlib
import json
import os
import shutil
import signal
import socket
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator, Sequence

from . import cache, host, qemu
from .cpio import Cpio
from .guest import BOOT_SECONDS, Guest

# The entries of the root file system that are made from the checkout.
CHANGING = ("work/", "usr/bin/kpmc")
UNUSED_SECONDS = 7 * 24 * 3600
POLL_SECONDS = 0.01


class Monitor:
    """A connection to QEMU's machine protocol, QMP."""

    def __init__(self, port: socket.socket) -> None:
        port.settimeout(BOOT_SECONDS)
        self._port = port
        self._unread = b""

    def _message(self) -> Any:
        while b"\n" not in self._unread:
            more = self._port.recv(4096)
            if not more:
                raise ConnectionError
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return json.loads(line)

    def ask(self, command: str, fds: Sequence[int] = (), **arguments: Any) -> Any:
        request = json.dumps({"execute": command, "arguments": arguments})
        socket.send_fds(self._port, [request.encode()], fds)
        while True:
            message = self._message()
            if "error" in message:
                raise host.Error(f"QEMU refuses '{command}': {message['error']['desc']}")
            if "return" in message:
                return message["return"]

    def wait(self, query: str, *passing: str) -> str:
        """Return the status that @query gives, once it is none of @passing."""
        deadline = time.monotonic() + BOOT_SECONDS
        while (status := str(self.ask(query)["status"])) in passing:
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(POLL_SECONDS)
        return status


def forget_unused(boots: Path) -> None:
    for folder in boots.iterdir():
        # Another process may be removing it too.
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > UNUSED_SECONDS:
                shutil.rmtree(folder)


class ResumedGuest(Guest):
    """A guest that resumes a saved boot if its machine allows that, and otherwise boots."""

    def _resumes(self) -> bool:
        # KVM and parallel CPUs keep the host's time, and an image of one's own is used once.
        return self.emulated and not self.machine.parallel and not self.machine.image

    def _start(self, root: Cpio) -> None:
        if not self._resumes():
            super()._start(root)
            return
        changing = root.take(CHANGING)
        self._write_initramfs(root)
        saved = cache.once(f"boots/{self.machine.target}-{self._shape(root)}",
                           lambda folder: self._save(root, folder))
        os.utime(saved)
        self._resume(root, saved)

        messages = bytearray()
        if self.execute("cd / && cpio -iu", BOOT_SECONDS, messages.extend, messages.extend,
                        changing.archive()):
            raise host.Error(f"cannot unpack the guest's files:\n{messages.decode()}")

    def _shape(self, root: Cpio) -> str:
        """Return a digest of everything that a boot depends on."""
        argv = qemu.command(self.machine, self.kernel, self._folder, root.size, 0)
        programs = (self.kernel.image, Path(shutil.which(argv[0]) or argv[0]))
        return cache.digest(
            " ".join(argv).replace(str(self._folder), ""),
            *(str(path.stat().st_mtime_ns) for path in programs),
            *(hashlib.sha256(path.read_bytes()).digest()
              for path in (self._folder / "initramfs", *self._folder.glob("*.dtb"))))

    @contextmanager
    def _monitored(self, root: Cpio, doing: str, *arguments: str,
                   fds: Sequence[int] = ()) -> Iterator[Monitor]:
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                self._launch(root, "-chardev", f"socket,id=monitor,fd={theirs.fileno()}",
                             "-mon", "monitor,mode=control", *arguments,
                             fds=[theirs.fileno(), *fds])
            try:
                monitor = Monitor(ours)
                monitor.ask("qmp_capabilities")
                yield monitor
            except (ConnectionError, TimeoutError):
                raise host.Error(f"QEMU stopped answering while {doing}"
                                 f"{self._last_words()}") from None

    def _save(self, root: Cpio, folder: Path) -> None:
        host.say(f"booting {self.machine.target}, to save its state")
        with self._monitored(root, "saving a boot") as monitor:
            self._await_agent()
            self._check(self._console(), "on its console")
            self._qemu.send_signal(signal.SIGCONT)
            monitor.ask("stop")
            with (folder / "state").open("wb") as state:
                monitor.ask("getfd", [state.fileno()], fdname="state")
            monitor.ask("migrate-set-parameters", (), **{"max-bandwidth": 1 << 40})
            monitor.ask("migrate", uri="fd:state")
            if monitor.wait("query-migrate", "setup", "active", "device") != "completed":
                raise host.Error(f"QEMU cannot save the guest's state{self._last_words()}")
        self._qemu.kill()
        self._qemu.wait()
        (folder / "log").write_text(self.log)
        forget_unused(folder.parent)

    def _resume(self, root: Cpio, saved: Path) -> None:
        self.log = (saved / "log").read_text()
        with (saved / "state").open("rb") as state, self._monitored(
                root, f"resuming {saved}", "-incoming", f"fd:{state.fileno()}",
                fds=[state.fileno()]) as monitor:
            monitor.wait("query-status", "inmigrate")
            monitor.ask("cont")
