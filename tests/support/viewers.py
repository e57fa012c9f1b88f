# SPDX-License-Identifier: GPL-2.0
"""The programs in which people open reports. One that is missing is installed."""

import contextlib
import functools
import json
import os
import platform
import re
import select
import shutil
import subprocess
from pathlib import Path
from typing import Any, Iterator

from vm import host
from vm.targets import ARM64, X86
from vm.userland import unpacked

TIMEOUT = 300


@functools.cache
def program(name: str, package: str) -> str:
    if not shutil.which(name):
        host.install([package])
    return name


def check_metrics(text: str) -> None:
    """Installing Debian's package would start a server, so it is only unpacked."""
    arch = ARM64 if platform.machine() == "aarch64" else X86
    tool = shutil.which("promtool") or unpacked(arch, ["prometheus"], False) / "usr/bin/promtool"
    check = subprocess.run([tool, "check", "metrics"], input=text, text=True, capture_output=True)
    assert (check.returncode, check.stdout, check.stderr) == (0, "", "")


def pprof(path: Path, *options: str) -> str:
    result = subprocess.run([program("go", "golang-go"), "tool", "pprof", *options, path],
                            capture_output=True, text=True, timeout=TIMEOUT)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def pprof_samples(path: Path, *options: str) -> dict[str, dict[str, int]]:
    """The values of each stack, "outer;inner", by the names of their types."""
    text = pprof(path, "-raw", *options)
    header, samples = text.partition("Samples:\n")[2].partition("Locations\n")[0].split("\n", 1)
    types = [word.rpartition("/")[0] for word in header.split()]
    names = dict(re.findall(r"^ *(\d+): 0x0 M=1 (.*) :0\S* s=0", text, re.M))
    return {";".join(names[frame] for frame in reversed(stack.split())):
            dict(zip(types, map(int, values.split())))
            for values, stack in re.findall(r"^([ \d]+): ([ \d]+)$", samples, re.M)}


class Browser:
    """A tab of Chromium, driven by its DevTools protocol over a pair of pipes."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self.commands, self.answers = process.stdin, process.stdout
        self.unread = b""
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in "Page", "Runtime", "Network":
            self.call(f"{domain}.enable")

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], TIMEOUT)[0], "Chromium does not answer"
            more = self.answers.read(1 << 16)
            assert more, "Chromium has exited"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method: str, **params: Any) -> Any:
        command = {"id": 1, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(command).encode() + b"\0")
        while "id" not in (message := self.receive()):
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def seen(self, method: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path: Path) -> None:
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(self.receive())

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def click(self, selector: str) -> None:
        """With the mouse, so the element must be visible."""
        box = self.evaluate(f"document.querySelector({json.dumps(selector)})"
                            ".getBoundingClientRect().toJSON()")
        for action in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=action, button="left", clickCount=1,
                      x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)


@contextlib.contextmanager
def browser(folder: Path) -> Iterator[Browser]:
    """Chromium reads commands from descriptor 3, and answers on 4. As root it has no sandbox."""
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh",
               program("chromium", "chromium"), "--headless", "--remote-debugging-pipe",
               "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
               "--disable-background-networking", "--disable-component-update",
               "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1280,900",
               f"--user-data-dir={folder}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
