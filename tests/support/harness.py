# SPDX-License-Identifier: GPL-2.0
"""Guests for tests. Documentation/internals.md has an example.

Getting a guest
    guest_fixture() gives a file one guest for each machine. For a guest of a class's own, assign
    it in the class with scope="class". For a guest of one test's own, use boot().
    Parallel runs hand out each class, and the remaining functions of each file, as a unit. So
    classes that share a file's guest may each get their own copy of it.

    Guests resume a saved boot; KPMC_TEST_BOOT=1 makes them boot. KPMC_TEST_KVM=1 lets them use
    KVM. Counts are then inexact, and guest.emulated is false.

Using it
    A guest keeps its state from test to test, so undo what you change. It is paused between
    commands. Background jobs advance while any command runs, and their later output is dropped.
    Sleeping costs next to no real time.

    A kernel warning raises KernelReport from the command that caused it. After a crash or a
    time-out, the guest's remaining tests fail at once. On a debug target every module is removed
    at the end, and a leak fails the last test's teardown.

Test modules
    Make a folder in tests/modules with the sources and a Kbuild that says "obj-m := NAME.o". No
    list names it. NAME must be unique. The module sees only kpmc's public headers and exports,
    and must build for both architectures, since "make lint" builds it.

Markers
    "make test" leaves out the tests that are marked extended. schedule.py gives that marker to
    those that need another build than Debian's 6.12 with GCC and all features, unless they are
    marked quick. It looks at a test's guest_fixture(), or its parameter "target". If a test gets
    such a build in another way, such as boot(), mark it extended yourself. Mark it debug as well
    if that is for a debug kernel.
"""

import json
import os
import shlex
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator, Literal, Union

import pytest

import vm.kernel
import vm.modules
import vm.resume
import vm.targets
from vm.guest import KernelReport
from vm.host import CHECKOUT, Error
from vm.machine import Machine

__all__ = ["CHECKOUT", "CONTROL", "DEBUGFS", "Guest", "KernelReport", "Result", "boot",
           "build_modules", "guest_fixture", "label", "machine"]

TESTS = CHECKOUT / "tests"
DEBUGFS = "/sys/kernel/debug/kpmc"
CONTROL = f"{DEBUGFS}/control"
TIMEOUT = 300

Paths = Iterable[Union[str, Path]]

# For each kernel, the test modules of all the tests that are to run. One kbuild makes them.
WANTED: dict[Union[vm.targets.Stock, vm.targets.Source], set[Path]] = {}


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str
    log: str


class Guest(vm.resume.ResumedGuest):
    def _resumes(self) -> bool:
        return super()._resumes() and not os.environ.get("KPMC_TEST_BOOT")

    def run(self, command: str, stdin: Union[str, bytes] = b"", timeout: float = TIMEOUT) -> Result:
        """Run @command in a new shell. Bytes that are not UTF-8 come as surrogate escapes."""
        __tracebackhide__ = True
        stdout, stderr, start = bytearray(), bytearray(), len(self.log)
        data = stdin.encode(errors="surrogateescape") if isinstance(stdin, str) else stdin
        status = self.execute(command, timeout, stdout.extend, stderr.extend, data)
        return Result(status, stdout.decode(errors="surrogateescape"),
                      stderr.decode(errors="surrogateescape"), self.log[start:])

    def sh(self, command: str, stdin: Union[str, bytes] = b"", timeout: float = TIMEOUT) -> str:
        """Run @command under "set -e", require success, and return its standard output."""
        __tracebackhide__ = True
        result = self.run(f"set -e; {command}", stdin, timeout)
        if result.status:
            raise AssertionError(f"status {result.status} from: {command}\n"
                                 f"{result.stdout}{result.stderr}{result.log}")
        return result.stdout

    def read(self, path: str) -> str:
        """Return a file's text. A relative @path is in kpmc's debugfs folder."""
        return self.sh(f"cat {shlex.quote(os.path.join(DEBUGFS, path))}")

    def put(self, path: str, data: Union[str, bytes]) -> None:
        self.sh(f"cat >{shlex.quote(path)}", data)

    def get(self, path: str) -> bytes:
        return self.sh(f"cat {shlex.quote(path)}").encode(errors="surrogateescape")

    def insmod(self, module: str, *params: str) -> None:
        self.sh(shlex.join(["insmod", f"{module}.ko", *params]))

    def rmmod(self, *modules: str) -> None:
        self.sh(shlex.join(["rmmod", *modules]))

    @contextmanager
    def loaded(self, module: str, *params: str) -> Iterator[None]:
        self.insmod(module, *params)
        try:
            yield
        finally:
            if self.running:
                self.rmmod(module)

    def _write_control(self, text: Union[str, bytes], timeout: float) -> Result:
        # dd makes exactly one write; cat and echo may split it or try it twice.
        return self.run(f"dd of={CONTROL} bs=256k conv=notrunc", text, timeout)

    def control(self, *lines: str, timeout: float = TIMEOUT) -> None:
        """Write @lines to the control file, and require that they are accepted."""
        __tracebackhide__ = True
        result = self._write_control("".join(f"{line}\n" for line in lines), timeout)
        if result.status:
            raise AssertionError(f"refused: {lines}\n{result.stderr}{self.read('error_log')}")

    def refused(self, text: Union[str, bytes]) -> str:
        """Require that the control file refuses @text, and return the cause in error_log."""
        __tracebackhide__ = True
        if not self._write_control(text, TIMEOUT).status:
            raise AssertionError(f"accepted: {text!r}")
        causes = [line.partition("] error: ")[2] for line in self.read("error_log").splitlines()
                  if line.startswith("[")]
        if not causes:
            raise AssertionError(f"refused, but error_log has no cause: {text!r}")
        return causes[-1]

    def snapshot(self) -> Any:
        return json.loads(self.get(f"{DEBUGFS}/snapshot.json").decode())

    def region(self, name: str) -> Any:
        """Return the row called @name from a new snapshot."""
        __tracebackhide__ = True
        rows = {row["name"]: row for row in self.snapshot()["regions"]}
        if name not in rows:
            raise AssertionError(f"no region {name} among {list(rows)}")
        return rows[name]

    def leaks(self) -> str:
        """On a debug target, return what kmemleak has found since the last call."""
        return self.sh("find-leaks")


def machine(target: str = "arm64", *, modules: Paths = (), programs: Paths = (), files: Paths = (),
            **options: Any) -> Machine:
    """Describe a guest. Relative paths are in tests/modules, tests/programs and tests."""
    options.setdefault("emulate", not os.environ.get("KPMC_TEST_KVM"))
    options.setdefault("embedded", False)
    return Machine(target, modules=[TESTS / "modules" / name for name in modules],
                   programs=[(TESTS / "programs" / name).with_suffix(".c") for name in programs],
                   files=[TESTS / name for name in files], **options)


def expect(description: Machine) -> None:
    """Note that a test will need this machine's test modules."""
    WANTED.setdefault(vm.targets.find(description.target).kernel, set()).update(
        folder for folder in description.modules if folder.parent == vm.modules.TEST_MODULES)


def build_wanted(name: str) -> None:
    """Build the expected test modules for the kernel of the target @name, at its first use."""
    target = vm.targets.find(name)
    folders = WANTED.pop(target.kernel, None)
    if folders:
        # A module that does not compile fails only the tests that use it, as they build it again.
        with suppress(Error):
            vm.modules.build_tests(vm.kernel.get(target), sorted(folders), False)


@contextmanager
def boot(description: Machine) -> Iterator[Guest]:
    """Give a guest that has just started, and that no other test has used."""
    if description.build:
        build_wanted(description.target)
    guest = Guest(description)
    try:
        yield guest
        guest.finish()
    finally:
        guest.stop()


def label(description: Machine) -> str:
    """Name a machine, in tests' names and in skips.py."""
    words = [description.target]
    if description.cpus:
        words.append(f"{description.cpus}cpu")
    if description.parallel:
        words.append("parallel")
    if description.shift:
        words.append(f"shift{description.shift}")
    if description.features is not None:
        words += ["core", *description.features]
    return "-".join(words)


def guest_fixture(*machines: Machine,
                  scope: Literal["module", "class", "function"] = "module") -> Any:
    """Return a fixture that runs its tests on each of @machines, with one guest a @scope."""
    # In a class, pytest passes self as well.
    @pytest.fixture(scope=scope, params=machines, ids=label)
    def fixture(*_: object, request: pytest.FixtureRequest) -> Iterator[Guest]:
        with boot(request.param) as guest:
            yield guest
    return fixture


def build_modules(target: str, *modules: Union[str, Path],
                  features: vm.modules.Features = None, embedded: bool = False) -> dict[str, Path]:
    """Build without booting, and return every module's file on the host, by name."""
    kernel = vm.kernel.get(vm.targets.find(target))
    folders = [TESTS / "modules" / name for name in modules]
    if folders:
        build_wanted(target)
    return {path.stem: path
            for path in vm.modules.build(kernel, folders, features=features, embedded=embedded)}
