"""Telling one source from another, whatever it is called and wherever it lies."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

#: Capture times are looked for in this many bytes at each end of a file.
ENDS = 2**17
#: A time as EXIF writes it, and the creation time in an MP4 or QuickTime movie's header. A pattern that starts with a
#: fixed byte is searched for far faster, so the first looks back for its year.
_TIMES = (
    re.compile(rb":(?<=([12]\d{3}:))(\d\d:\d\d \d\d:\d\d:\d\d\0)"),
    re.compile(rb"(mvhd)(\0{4}[^\0].{3})", re.DOTALL),
)


@dataclass(frozen=True)
class Origin:
    """What a source held: its SHA-256, and the `capture_times` in it."""

    digest: str
    times: tuple[str, ...] = ()

    @classmethod
    def of(cls, path: Path) -> "Origin":
        """Read a file."""
        with path.open("rb") as file:
            return cls(hashlib.file_digest(file, "sha256").hexdigest(), capture_times(path))


def capture_times(path: Path) -> tuple[str, ...]:
    """Return a mark for each time in a file's headers. An edit keeps one of them, and another shot has none of them."""
    with path.open("rb") as file:
        ends = file.read(ENDS)
        file.seek(max(file.seek(0, os.SEEK_END) - ENDS, len(ends)))
        ends += file.read()
    times = [b"".join(parts) for pattern in _TIMES for parts in pattern.findall(ends)]
    return tuple(sorted({hashlib.sha256(time).hexdigest()[:8] for time in times[:8]}))


def stamp(status: os.stat_result) -> str:
    """Return a file's size and time."""
    return f"{status.st_size} {status.st_mtime}"


def status_of(path: Path) -> os.stat_result | None:
    """Return what `stat` does, or None for a file that is absent or out of reach."""
    try:
        return path.stat()
    except OSError:
        return None


def real_name(path: Path) -> str:
    """Return the one name of a local file or folder, without links, or the address of one in object storage."""
    return os.path.realpath(path) if isinstance(path, Path) else str(path).rstrip("/")


def joined(real_folder: str, name: str) -> str:
    """Return the real name of a place in a folder. A link at that place is not followed."""
    return f"{real_folder}/{name}" if "://" in real_folder else os.path.join(real_folder, name)  # noqa: PTH118
