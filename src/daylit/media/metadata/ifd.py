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
BYTE, SHORT, LONG, UNDEFINED, LONG8 = 1, 3, 4, 7, 16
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
    def of(cls, type: int, value: bytes | int | list[int]) -> "Entry":
        """Make a field of bytes, or of integers."""
        dtype = f"u{TYPES[type][0]}"
        return cls(type, np.frombuffer(value, dtype) if isinstance(value, bytes) else np.array(value, dtype, ndmin=1))


@dataclass
class Directory:
    """Fields by tag, and the EXIF, GPS and interoperability directories that hang from this one."""

    entries: dict[int, Entry] = field(default_factory=dict)
    children: dict[int, "Directory"] = field(default_factory=dict)
    #: The bytes that its table takes up in the file.
    table: slice = field(default_factory=lambda: slice(0, 0))
    #: The pictures that hang from this one. Only `Tiff.tree` reads them.
    sub_images: list["Directory"] = field(default_factory=list)

    @property
    def orientation(self) -> int:
        """The EXIF orientation, or 1 if it gives none that is valid."""
        return self.number(ORIENTATION) if self.number(ORIENTATION) in range(1, 9) else 1

    @property
    def maker_note(self) -> Entry | None:
        """The maker note, unless it is too short to point anywhere. Most point into their file by offset."""
        note = self.children.get(EXIF, Directory()).entries.get(MAKER_NOTE)
        return note if note and note.numbers.nbytes > 8 else None

    def numbers(self, tag: int) -> list[int]:
        """Return a field's numbers, or none."""
        return self.entries[tag].numbers.tolist() if tag in self.entries else []

    def block(self, tag: int) -> bytes:
        """Return a field's bytes as they lie in the file, or none."""
        return self.entries[tag].numbers.tobytes() if tag in self.entries else b""

    def number(self, tag: int, default: int = 0) -> int:
        """Return a field's first number."""
        return int(self.entries[tag].numbers[0]) if tag in self.entries and len(self.entries[tag].numbers) else default


def header(order: str, is_big: bool = False) -> bytes:
    """Return the header of a TIFF or BigTIFF file with no directory yet."""
    numbers = struct.pack(f"{order}HHHQ", 43, 8, 0, 0) if is_big else struct.pack(f"{order}HI", 42, 0)
    return (b"II" if order == "<" else b"MM") + numbers


class Tiff:
    """Bytes that start with a TIFF or BigTIFF header."""

    def __init__(self, data: bytes | bytearray) -> None:
        if data[:2] not in (b"II", b"MM") or len(data) < 8:
            raise ContentError("its TIFF or EXIF header is damaged")
        self.data, self.order = data, "<" if data[:2] == b"II" else ">"
        self.is_big = big = data[2:4] in (b"+\0", b"\0+")
        self._count, self._pointer = (struct.Struct(self.order + code) for code in ("QQ" if big else "HI"))
        self._entry = struct.Struct(self.order + ("HHQQ" if big else "HHII"))
        self._seen: set[int] = set()

    def pages(self) -> list[Directory]:
        """Read the chain of top directories. A broken link ends it, as cameras often leave one."""
        self._seen.clear()
        if not (pages := self._chain(self._number_at(self._pointer.size, self._pointer))):
            raise ContentError("its TIFF or EXIF directory is damaged or cut short")
        return pages

    def tree(self) -> list[Directory]:
        """Read the top directories, each with all the pictures that hang from it, however deep, in `sub_images`."""
        pages = self.pages()
        for page in pages:
            offsets = page.numbers(SUB_IMAGES)
            for offset in offsets:  # which grows
                for found in self._chain(offset):
                    page.sub_images.append(found)
                    offsets += found.numbers(SUB_IMAGES)
            for directory in (page, *page.sub_images):
                directory.entries.pop(SUB_IMAGES, None)
        return pages

    def _chain(self, offset: int) -> list[Directory]:
        chain = []
        while found := self.directory(offset):
            chain.append(found)
            offset = self._number_at(found.table.stop - self._pointer.size, self._pointer)
        return chain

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

    def with_pages(self, pages: list[Directory], pinned: Entry | None = None) -> bytes:
        """Return the data with these directories appended, in place of its own. The `pinned` field is already in it."""
        out, following = bytearray(self.data), 0
        for page in reversed(pages):
            following = self._append(out, page, following, pinned)
        self._pointer.pack_into(out, self._pointer.size, following)
        return bytes(out)

    def _append(self, out: bytearray, directory: Directory, following: int, pinned: Entry | None) -> int:
        linked = {tag: [child] for tag, child in directory.children.items()} | {SUB_IMAGES: directory.sub_images}
        links = {
            tag: Entry.of(LONG8 if self.is_big else LONG, [self._append(out, child, 0, pinned) for child in children])
            for tag, children in linked.items()
            if children
        }
        table = [self._count.pack(len(directory.entries | links))]
        for tag, entry in sorted((directory.entries | links).items()):
            size, each = TYPES[entry.type]
            value = entry.numbers.astype(f"{self.order}u{size}").tobytes()
            if len(value) <= self._pointer.size:
                place = self._pointer.unpack(value.ljust(self._pointer.size, b"\0"))[0]
            elif entry is pinned:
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
