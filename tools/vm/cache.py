# SPDX-License-Identifier: GPL-2.0
"""The cache outside the checkout, which several processes and checkouts may share."""

import fcntl
import hashlib
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterable, Iterator, Mapping, Union

from . import host

BUILD_PRODUCT = re.compile(r"\..*|.*\.(o|ko|mod|mod\.c)|Module\.symvers|modules\.order")


def root() -> Path:
    path = Path(os.environ.get("KPMC_CACHE") or Path.home() / ".cache/kpmc").resolve()
    if re.search(r"[\s:#$%]", str(path)):
        raise host.Error(f"the kernel cannot be built under '{path}': set KPMC_CACHE to a path "
                         "without white space or any of :#$%")
    return path


def digest(*parts: Union[str, bytes]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@contextmanager
def lock(path: Path, shared: bool = False) -> Iterator[None]:
    """Hold the lock that guards @path, an entry of the cache."""
    file = root() / "locks" / digest(str(path))
    file.parent.mkdir(parents=True, exist_ok=True)
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    with file.open("w") as handle:
        try:
            fcntl.flock(handle, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            host.say(f"waiting for another process to finish with {path.name}")
            fcntl.flock(handle, mode)
        yield


def require(packages: Iterable[str]) -> None:
    """Install the host's missing @packages, one process at a time."""
    names = host.missing(packages)
    if names:
        with lock(root() / "apt"):
            host.install(names)


def once(name: str, fill: Callable[[Path], None]) -> Path:
    """Return the folder @name, which @fill makes on first use. It appears whole or not at all."""
    path = root() / name
    if not path.exists():
        with lock(path):
            if not path.exists():
                partial = path.with_name(f"{path.name}.partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir(parents=True)
                fill(partial)
                partial.rename(path)
    return path


def is_current(folder: Path, state: str) -> bool:
    try:
        return (folder / ".stamp").read_text() == state
    except FileNotFoundError:
        return False


def update(folder: Path, state: str, build: Callable[[], None]) -> None:
    """Run @build in @folder's lock, unless it last succeeded with inputs of this @state."""
    if is_current(folder, state):
        return
    with lock(folder):
        if not is_current(folder, state):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".stamp").unlink(missing_ok=True)
            build()
            (folder / ".stamp").write_text(state)


def sources(top: Path, *names: str) -> dict[str, bytes]:
    """Read the files in @top, or in its entries @names, without hidden ones and build products."""
    found = {}
    for path in [top / name for name in names] or sorted(top.iterdir()):
        if BUILD_PRODUCT.fullmatch(path.name):
            continue
        if path.is_file():
            found[path.name] = path.read_bytes()
        elif path.is_dir() and not top.resolve().is_relative_to(path.resolve()):
            found.update({f"{path.name}/{name}": data for name, data in sources(path).items()})
    return found


def mirror(files: Mapping[str, bytes], folder: Path) -> None:
    """Make @folder's sources equal @files, touching only those that differ, for make's sake."""
    folder.mkdir(parents=True, exist_ok=True)
    index = folder / ".sources"
    for name in index.read_text().splitlines() if index.exists() else []:
        if name not in files:
            (folder / name).unlink(missing_ok=True)
    index.write_text("\n".join(files))
    for name, data in files.items():
        path = folder / name
        if not path.exists() or path.read_bytes() != data:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
