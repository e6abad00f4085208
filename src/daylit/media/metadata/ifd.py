"""TIFF's image file directories, of which EXIF, MPF, TIFF and most RAW files are made."""

import struct
from dataclasses import dataclass, field

import numpy as np

from daylit.errors import ContentError

#: For each field type: the size of one number, and the numbers in one value.
TYPES = {
    1: (1, 1), 2: (1, 1), 3: (2, 1), 4: (4, 1), 5: (4, 2), 6: (1, 1), 7: (1, 1), 8: (2, 1), 9: (4, 1), 10: (4, 2),
    11: (4, 1), 12: (8, 1), 13: (4, 1), 16: (8, 1), 17: (8, 1), 18: (8, 1), 129: (1, 1),
}  # fmt: skip
BYTE, SHORT, LONG, UNDEFINED = 1, 3, 4, 7
ORIENTATION, SUB_IMAGES, XMP, IPTC, PHOTOSHOP, EXIF, ICC, GPS = 274, 330, 700, 33723, 34377, 34665, 34675, 34853
MAKER_NOTE, INTEROPERABILITY = 37500, 40965
#: No real file has more directories than this. The limit also ends loops.
MOST_DIRECTORIES = 10_000


@dataclass(frozen=True)
class Entry:
    """One field. `offset` is where its numbers lay in the file that it was read from."""

    type: int
    numbers: np.ndarray
    offset: int = 0

    @classmethod
    def of(cls, type: int, value: bytes | int) -> "Entry":
        """Make a field of bytes, or of one integer."""
        dtype = f"u{TYPES[type][0]}"
        return cls(type, np.frombuffer(value, dtype) if isinstance(value, bytes) else np.array([value], dtype))


@dataclass
class Directory:
    """Fields by tag, and the EXIF, GPS and interoperability directories that hang from this one."""

    entries: dict[int, Entry] = field(default_factory=dict)
    children: dict[int, "Directory"] = field(default_factory=dict)
    #: The bytes that its table takes up in the file.
    table: slice = field(default_factory=lambda: slice(0, 0))

    def number(self, tag: int, default: int = 0) -> int:
        """Return a field's first number."""
        return int(self.entries[tag].numbers[0]) if tag in self.entries and len(self.entries[tag].numbers) else default


class Tiff:
    """Bytes that start with a TIFF or BigTIFF header."""

    def __init__(self, data: bytes | bytearray) -> None:
        if data[:2] not in (b"II", b"MM") or len(data) < 8:
            raise ContentError("its TIFF or EXIF header is damaged")
        self.data, self.order = data, "<" if data[:2] == b"II" else ">"
        big = data[2:4] in (b"+\0", b"\0+")
        self._count, self._pointer = (struct.Struct(self.order + code) for code in ("QQ" if big else "HI"))
        self._entry = struct.Struct(self.order + ("HHQQ" if big else "HHII"))
        self._seen: set[int] = set()

    def pages(self) -> list[Directory]:
        """Read the chain of top directories. A broken link ends it, as cameras often leave one."""
        self._seen.clear()
        pages, link = [], self._pointer.size
        while page := self.directory(self._number_at(link, self._pointer)):
            pages.append(page)
            link = page.table.stop - self._pointer.size
        if not pages:
            raise ContentError("its TIFF or EXIF directory is damaged or cut short")
        return pages

    def _number_at(self, offset: int, kind: struct.Struct) -> int:
        return kind.unpack_from(self.data, offset)[0] if offset + kind.size <= len(self.data) else 0

    def directory(self, offset: int, depth: int = 0) -> Directory | None:
        """Read the directory at `offset`, leaving out fields that point outside the data."""
        first = offset + self._count.size
        end = first + self._number_at(offset, self._count) * self._entry.size
        if (
            offset < 8
            or end > len(self.data)
            or offset in self._seen
            or len(self._seen) > MOST_DIRECTORIES
            or depth > 3
        ):
            return None
        self._seen.add(offset)
        found = Directory(table=slice(offset, end + self._pointer.size))
        for at in range(first, end, self._entry.size):
            tag, type, count, place = self._entry.unpack_from(self.data, at)
            size, each = TYPES.get(type, (0, 0))
            if size * each * count <= self._pointer.size:
                place = at + self._entry.size - self._pointer.size
            if size and place + size * each * count <= len(self.data):
                found.entries[tag] = Entry(
                    type, np.frombuffer(self.data, f"{self.order}u{size}", count * each, place), place
                )
        for tag in (EXIF, GPS, INTEROPERABILITY):
            if child := self.directory(found.number(tag), depth + 1):
                found.children[tag] = child
            found.entries.pop(tag, None)
        return found

    def with_pages(self, pages: list[Directory], pinned: int | None = None) -> bytes:
        """Return the data with these directories appended, in place of its own. The `pinned` field is already in it."""
        out, following = bytearray(self.data), 0
        for page in reversed(pages):
            following = self._append(out, page, following, pinned)
        self._pointer.pack_into(out, self._pointer.size, following)
        return bytes(out)

    def _append(self, out: bytearray, directory: Directory, following: int, pinned: int | None) -> int:
        links = {tag: Entry.of(LONG, self._append(out, child, 0, pinned)) for tag, child in directory.children.items()}
        table = [self._count.pack(len(directory.entries) + len(links))]
        for tag, entry in sorted((directory.entries | links).items()):
            size, each = TYPES[entry.type]
            value = entry.numbers.astype(f"{self.order}u{size}").tobytes()
            if len(value) <= self._pointer.size:
                place = self._pointer.unpack(value.ljust(self._pointer.size, b"\0"))[0]
            elif tag == pinned:
                place = entry.offset
            else:
                out += bytes(len(out) % 2)
                place = len(out)
                out += value
            table.append(self._entry.pack(tag, entry.type, len(entry.numbers) // each, place))
        out += bytes(len(out) % 2)
        offset = len(out)
        out += b"".join(table) + self._pointer.pack(following)
        return offset

    def put(self, out: bytearray, entry: Entry, number: int) -> None:
        """Overwrite a field's first number in `out`, a copy of the data."""
        out[entry.offset : entry.offset + entry.numbers.itemsize] = (
            np.array([number]).astype(entry.numbers.dtype).tobytes()
        )
