# SPDX-License-Identifier: GPL-2.0
"""A running guest, and the host's half of the protocol that guest/agent.c describes."""

import re
import shlex
import signal
import socket
import struct
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Callable, Sequence

from . import host, kernel, qemu, targets
from .cpio import Cpio
from .machine import Machine, root_file_system

BOOT_SECONDS = 600
CONSOLE_LINES = 80

# The first line of a warning, an oops, or a report of lockdep, a sanitizer or a stall detector.
KERNEL_REPORT = re.compile(
    r"^(\[[ \d.]+\] )?(WARNING: |BUG: |kernel BUG at |Oops|Internal error: |Kernel panic|UBSAN: "
    r"|Call [Tt]race:|INFO: task .* blocked|rcu: INFO: |Uhhuh\. NMI|unchecked MSR access"
    r"|.*watchdog: (BUG: |.*hard LOCKUP))", re.MULTILINE)

Sink = Callable[[bytes], object]


class Timeout(host.Error):
    """The guest took too long, and has been stopped."""


class KernelReport(host.Error):
    """The kernel warned, or leaked memory."""


class Guest:
    """A booted machine. When its CPUs take turns, it runs only while a command does."""

    def __init__(self, machine: Machine) -> None:
        machine.check()
        self.machine = machine
        self.target = targets.find(machine.target)
        if not self.target.board:
            raise host.Error(f"{machine.target} cannot be booted: use --build-only")
        self.emulated = not qemu.uses_kvm(machine)
        self.kernel = kernel.get(self.target)
        self.log = ""
        self._reported = False
        self._cleanup = ExitStack()
        try:
            self._folder = Path(self._cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="kpmc-vm-")))
            self._start(root_file_system(machine, self.kernel))
            self._load()
        except BaseException:
            self.stop()
            raise

    def _start(self, root: Cpio) -> None:
        self._write_initramfs(root)
        self._launch(root)
        self._await_agent()

    def _write_initramfs(self, root: Cpio) -> None:
        (self._folder / "initramfs").write_bytes(root.archive())

    def _launch(self, root: Cpio, *arguments: str, fds: Sequence[int] = ()) -> None:
        """Start QEMU, with further @arguments that may name the file descriptors @fds."""
        self._port, theirs = socket.socketpair()
        self._cleanup.enter_context(self._port)
        with theirs, (self._folder / "qemu").open("wb") as messages:
            argv = qemu.command(self.machine, self.kernel, self._folder, root.size, theirs.fileno())
            self._qemu = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *argv, *arguments],
                                          pass_fds=[theirs.fileno(), *fds],
                                          stdin=subprocess.DEVNULL, stdout=messages,
                                          stderr=messages)
        self._cleanup.callback(self._qemu.wait)
        self._cleanup.callback(self._qemu.kill)

    def _await_agent(self) -> None:
        self._exchange(b"", "booting", BOOT_SECONDS, {})

    def _load(self) -> None:
        if not (self.machine.build and self.machine.load):
            return
        # The kernel splits parameters at spaces, unless they are in double quotes.
        params = [re.sub(r'=([^"]*\s[^"]*)$', r'="\1"', param) for param in self.machine.params]
        messages, start = bytearray(), len(self.log)
        if self.execute(shlex.join(["insmod", "kpmc.ko", *params]), BOOT_SECONDS,
                        messages.extend, messages.extend):
            raise host.Error(f"cannot load kpmc.ko:\n{messages.decode(errors='replace')}"
                             f"{self.log[start:].rstrip()}")
        unknown = re.search(r"kpmc: unknown parameter '(.*)' ignored", self.log[start:])
        if unknown:
            raise host.Error(f"kpmc.ko has no parameter '{unknown[1]}'")

    @property
    def running(self) -> bool:
        return self._qemu.poll() is None

    def _console(self) -> str:
        files = [self._folder / "console", self._folder / "qemu"]
        return "".join(file.read_text(errors="replace") for file in files if file.exists())

    def _last_words(self) -> str:
        text = self._console()
        report = KERNEL_REPORT.search(text)
        lines = text[report.start():].splitlines()[:CONSOLE_LINES] if report else \
            text.splitlines()[-CONSOLE_LINES:]
        return "".join(f"\n{line}" for line in lines)

    def _receive(self, size: int, deadline: float) -> bytes:
        data = b""
        while len(data) < size:
            left = deadline - time.monotonic()
            if left <= 0:
                raise TimeoutError
            self._port.settimeout(left)
            more = self._port.recv(size - len(data))
            if not more:
                raise ConnectionError
            data += more
        return data

    def _converse(self, request: bytes, seconds: float, sinks: dict[str, Sink]) -> int:
        deadline = time.monotonic() + seconds
        self._port.settimeout(seconds)
        self._qemu.send_signal(signal.SIGCONT)
        self._port.sendall(request)
        while True:
            kind, size = struct.unpack("<II", self._receive(8, deadline))
            data = self._receive(size, deadline)
            if chr(kind) == "X":
                break
            sinks[chr(kind)](data)
        # An idle guest skips to its next timer, again and again, using a whole host CPU.
        # Parallel CPUs keep the host's time instead, and would take a pause for a stall.
        if self.emulated and not self.machine.parallel:
            self._qemu.send_signal(signal.SIGSTOP)
        return data[0]

    def _exchange(self, request: bytes, doing: str, seconds: float, sinks: dict[str, Sink]) -> int:
        if not self.running:
            raise host.Error("the guest has stopped, after an earlier failure")
        records = bytearray()
        try:
            status = self._converse(request, seconds, {**sinks, "K": records.extend})
        except BaseException as error:
            self._qemu.kill()
            self._qemu.wait()
            if isinstance(error, TimeoutError):
                raise Timeout(f"timed out after {seconds:g} s {doing}"
                              f"{self._last_words()}") from None
            if type(error) in (ConnectionError, ConnectionResetError):
                raise host.Error(f"the guest stopped {doing}, with no exit status"
                                 f"{self._last_words()}") from None
            raise
        log = "".join(f"[{int(time_us) / 1e6:12.6f}] {text}\n" for time_us, text in re.findall(
            r"(?m)^\d+,\d+,(\d+),[^;]*;(.*)", records.decode(errors="replace")))
        self.log += log
        self._check(log, doing)
        return status

    def _check(self, log: str, doing: str) -> None:
        report = KERNEL_REPORT.search(log)
        if report:
            self._reported = True
            raise KernelReport(f"the kernel warned {doing}:\n{log[report.start():].rstrip()}")

    def execute(self, command: str, seconds: float, stdout: Sink, stderr: Sink,
                stdin: bytes = b"") -> int:
        """Run @command in sh, pass its output on as it comes, and return its status."""
        text = command.encode(errors="surrogateescape")
        request = struct.pack("<II", len(text), len(stdin)) + text + stdin
        summary = command if len(command) <= 60 else f"{command[:57]}..."
        return self._exchange(request, f"while running {summary!r}", seconds,
                              {"O": stdout, "E": stderr})

    def finish(self) -> None:
        """Make the last checks: for leaks, and for warnings that the kernel's log had lost."""
        if not self.running:
            return
        if self.target.debug:
            leaks = bytearray()
            self.execute("find-leaks --unload", BOOT_SECONDS, leaks.extend, leaks.extend)
            if leaks:
                raise KernelReport(f"kmemleak reports:\n{leaks.decode(errors='replace').rstrip()}")
        if not self._reported:
            self._check(self._console(), "on its console")

    def stop(self) -> None:
        self._cleanup.close()
