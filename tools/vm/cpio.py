# SPDX-License-Identifier: GPL-2.0
"""An initramfs, in the "newc" format. Making one needs neither root nor a folder to copy."""

import stat
from pathlib import Path, PurePosixPath


class Cpio:
    def __init__(self) -> None:
        self._entries: dict[str, tuple[int, bytes]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def _put(self, name: str, mode: int, data: bytes) -> None:
        for parent in reversed(PurePosixPath(name).parents[:-1]):
            self._entries.setdefault(str(parent), (stat.S_IFDIR | 0o755, b""))
        self._entries[name] = (mode, data)

    def add(self, name: str, data: bytes, mode: int = 0o644) -> None:
        self._put(name, stat.S_IFREG | mode, data)

    def add_file(self, name: str, path: Path) -> None:
        self.add(name, path.read_bytes(), path.stat().st_mode & 0o777)

    def add_link(self, name: str, target: str) -> None:
        self._put(name, stat.S_IFLNK | 0o777, target.encode())

    def take(self, prefixes: tuple[str, ...]) -> "Cpio":
        """Move the entries whose names start with one of @prefixes into a new archive."""
        taken = Cpio()
        for name in [name for name in self._entries if name.startswith(prefixes)]:
            taken._entries[name] = self._entries.pop(name)
        return taken

    @property
    def size(self) -> int:
        return sum(len(data) for _, data in self._entries.values())

    def archive(self) -> bytes:
        parts = []
        entries = [*self._entries.items(), ("TRAILER!!!", (0, b""))]
        for inode, (name, (mode, data)) in enumerate(entries, 1):
            path = name.encode(errors="surrogateescape") + b"\0"
            fields = (inode, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path), 0)
            header = b"070701" + b"".join(b"%08x" % field for field in fields) + path
            for part in (header, data):
                parts += [part, bytes(-len(part) % 4)]
        return b"".join(parts)
