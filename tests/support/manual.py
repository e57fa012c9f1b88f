# SPDX-License-Identifier: GPL-2.0
"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

from harness import CHECKOUT

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("Documentation/*.md")])
TUTORIAL = CHECKOUT / "Documentation/tutorial.md"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page: Path, language: str) -> list[str]:
    return [text for found, text in FENCED.findall(page.read_text()) if found == language]


def write_driver(folder: Path) -> Path:
    """Make the folder that a reader of the tutorial ends up with."""
    folder.mkdir(parents=True, exist_ok=True)
    for text in blocks(TUTORIAL, "c") + blocks(TUTORIAL, "make"):
        (folder / text.split()[1]).write_text(text)
    with (folder / "Kbuild").open("a") as kbuild:
        kbuild.writelines(f"{line}\n" for line in re.findall("`(obj-m .*?)`", TUTORIAL.read_text()))
    return folder
