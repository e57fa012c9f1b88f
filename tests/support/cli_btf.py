# SPDX-License-Identifier: GPL-2.0
"""Small BTF files, in the format of the kernel's Documentation/bpf/btf.rst."""

import struct
from pathlib import Path
from typing import Optional

INT, PTR, STRUCT, ENUM, TYPEDEF, FUNC, FUNC_PROTO = 1, 2, 4, 6, 8, 12, 13
VOID = 0


class Btf:
    """Each method that adds a type returns its ID. A module's types go on from @base's."""

    def __init__(self, base: Optional["Btf"] = None) -> None:
        self.last_id: int = base.last_id if base else 0
        self.first_string: int = len(base.strings) if base else 0
        self.strings: bytes = b"" if base else b"\0"
        self.types = b""

    def string(self, text: str) -> int:
        if not text:
            return 0
        offset = self.first_string + len(self.strings)
        self.strings += text.encode() + b"\0"
        return offset

    def add(self, kind: int, name: str, size_or_type: int, *words: int, count: int = 0) -> int:
        self.types += struct.pack(f"={3 + len(words)}I", self.string(name), kind << 24 | count,
                                  size_or_type, *words)
        self.last_id += 1
        return self.last_id

    def integer(self, name: str, size: int, signed: bool) -> int:
        return self.add(INT, name, size, signed << 24 | 8 * size)

    def function(self, name: str, result: int, **parameters: int) -> int:
        words = [word for key, kind in parameters.items() for word in (self.string(key), kind)]
        return self.add(FUNC, name, self.add(FUNC_PROTO, "", result, *words, count=len(parameters)))

    def write(self, path: Path) -> None:
        header = struct.pack("=HBB5I", 0xeb9f, 1, 0, 24, 0, len(self.types), len(self.types),
                             len(self.strings))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(header + self.types + self.strings)
