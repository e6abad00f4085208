"""Seeing a file that may be larger than memory as a sequence of bytes."""

import os
from typing import Any, BinaryIO


class _FileBytes:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self.size = file, file.seek(0, os.SEEK_END)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, at: int | slice) -> int | bytes:
        start, stop, _ = (at if isinstance(at, slice) else slice(at, at + 1)).indices(self.size)
        self.file.seek(start)
        data = self.file.read(max(stop - start, 0))
        return data if isinstance(at, slice) else data[0]

    def __setitem__(self, at: slice, data: bytes) -> None:
        self.file.seek(at.start)
        self.file.write(data)


def bytes_of(file: BinaryIO) -> Any:
    """Return what can be indexed and sliced like a `bytearray` of fixed length, and reads or writes `file` to do so.

    Unlike a memory map, it holds nothing of what it has read, and a failing disk gives an error and not a signal.
    """
    return _FileBytes(file)
