# SPDX-License-Identifier: GPL-2.0
"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

from harness import CHECKOUT

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("Documentation/*.md")])
TUTORIAL = CHECKOUT / "Documentation/tutorial.md"
INSTRUMENTING = CHECKOUT / "Documentation/instrumenting.md"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page: Path, language: str) -> list[str]:
    return [text for found, text in FENCED.findall(page.read_text()) if found == language]


def steps(page: Path) -> list[tuple[str, list[str]]]:
    """Return each command of the page's console blocks, with the lines that it is said to print."""
    found = [step.splitlines() for session in blocks(page, "console")
             for step in re.split(r"(?m)^# ", session)[1:]]
    return [(command, [line for line in shown if line != "..."]) for command, *shown in found]


def shape(line: str) -> str:
    """Return a line's words, without what varies by run: figures, their signs, and plurals."""
    return "".join("0 " if word[0].isdigit() else f"{word.rstrip('s')} "
                   for word in re.findall(r"\d[\d.]*|\w+", line))


def is_shown_as(line: str, shown: str) -> bool:
    """Dots stand for any words. A line may also go on, as to say that a timer tick hit the call."""
    return bool(re.match(".*".join(map(shape, shown.split("..."))), shape(line)))


def write_driver(folder: Path) -> Path:
    """Make the folder that a reader of the tutorial, and of the page after it, ends up with."""
    folder.mkdir(parents=True, exist_ok=True)
    for page in TUTORIAL, INSTRUMENTING:
        for text in blocks(page, "c") + blocks(page, "make"):
            (folder / text.split()[1]).write_text(text)
        with (folder / "Kbuild").open("a") as kbuild:
            kbuild.writelines(f"{line}\n" for line in re.findall("`(obj-m .*?)`", page.read_text()))
    return folder
