"""A HEIF or AVIF file taken apart into its items, and put together again (ISO/IEC 23008-12)."""

import struct
from dataclasses import dataclass, field, replace

from daylit.errors import ContentError
from daylit.media.boxes import Box, Reader, box, boxes

#: Properties that a reader must understand, and so are marked essential when they are added.
ESSENTIAL = (b"hvcC", b"av1C")
_REWRITTEN = (b"pitm", b"iinf", b"iref", b"iprp", b"iloc", b"idat")


@dataclass
class Item:
    """A coded picture, a derived one such as a grid of tiles, or a block of metadata."""

    type: bytes
    #: Its whole `infe` box.
    entry: bytes
    data: bytes = b""
    #: Whether its data lies in the header's `idat` box, and where its parts lay in the file.
    inline: bool = False
    extents: list[slice] = field(default_factory=list)

    @property
    def is_xmp(self) -> bool:
        """Whether the item is an XMP packet."""
        return self.type == b"mime" and b"application/rdf+xml" in self.entry

    @property
    def is_hidden(self) -> bool:
        """Whether the item is not to be shown by itself."""
        return bool(self.entry[11] & 1)

    def shown(self) -> "Item":
        """Return a copy that is not hidden."""
        return replace(self, entry=self.entry[:11] + bytes([self.entry[11] & ~1]) + self.entry[12:])


@dataclass
class Heif:
    """The file's boxes before and after `meta`, the parts of `meta` that are kept as they are, and the rest."""

    before: list[bytes] = field(default_factory=list)
    after: list[bytes] = field(default_factory=list)
    kept: list[bytes] = field(default_factory=list)
    primary: int = 0
    items: dict[int, Item] = field(default_factory=dict)
    #: (type, from, to): `dimg` from a grid to its tiles; `thmb`, `auxl` and `cdsc` to the picture that they serve.
    references: list[tuple[bytes, int, list[int]]] = field(default_factory=list)
    #: (type, number, members), as the `grpl` box in `kept` lists them.
    groups: list[tuple[bytes, int, list[int]]] = field(default_factory=list)
    #: For each item or group: whether a property is essential, and its whole box.
    properties: dict[int, list[tuple[bool, bytes]]] = field(default_factory=dict)
    _added: dict[bytes, bytes] = field(default_factory=dict)

    def find(self, item: int, prefix: bytes) -> bytes:
        """Return the rest of the item's first property that starts, from its type on, with `prefix`."""
        found = (whole[4 + len(prefix) :] for _, whole in self.properties.get(item, []) if whole.startswith(prefix, 4))
        return next(found, b"")

    def put(self, item: int, prefix: bytes, rest: bytes) -> None:
        """Replace the property that `find` would return, or add it."""
        own, whole = self.properties.setdefault(item, []), box(prefix[:4], prefix[4:], rest)
        whole = self._added.setdefault(whole, whole)
        for index, (essential, old) in enumerate(own):
            if old.startswith(prefix, 4):
                own[index] = (essential, whole)
                return
        own.insert(0, (prefix in ESSENTIAL, whole))

    def size(self, item: int) -> tuple[int, int]:
        """Return an item's height and width before any crop or turn."""
        extent = self.find(item, b"ispe")
        return int.from_bytes(extent[8:12]), int.from_bytes(extent[4:8])

    def tiles(self, item: int) -> list[int]:
        """Return the coded items that make up a picture."""
        if self.items[item].type != b"grid":
            return [item]
        return [tile for type, grid, tiles in self.references if (type, grid) == (b"dimg", item) for tile in tiles]

    def serving(self, type: bytes, picture: int) -> list[int]:
        """Return the items that refer to a picture in this way."""
        return [item for kind, item, to in self.references if kind == type and picture in to and item in self.items]

    def describe(self, type: bytes, data: bytes, content_type: bytes = b"") -> Item:
        """Add a block of metadata about the primary picture."""
        taken = {*self.items, *(number for _, number, _ in self.groups)}
        number = min(set(range(1, len(taken) + 2)) - taken)
        self.items[number] = Item(
            type, box(b"infe", struct.pack(">B3xHH", 2, number, 0), type, b"\0", content_type), data
        )
        self.references.append((b"cdsc", number, [self.primary]))
        return self.items[number]

    def remove(self, item: int) -> None:
        """Take out a block of metadata."""
        del self.items[item]
        self.properties.pop(item, None)
        self.references = [link for link in self.references if link[1] != item]

    def __bytes__(self) -> bytes:
        start = sum(map(len, self.before)) + len(self._meta(0)) + 8
        samples = box(b"mdat", *(item.data for item in self.items.values() if not item.inline))
        return b"".join([*self.before, self._meta(start), samples, *self.after])

    def _meta(self, start: int) -> bytes:
        places, ends = [], {False: start, True: 0}
        for number, item in self.items.items():
            places.append(struct.pack(">HHHHII", number, item.inline, 0, 1, ends[item.inline], len(item.data)))
            ends[item.inline] += len(item.data)
        # Items share a property if they shared it in the source, or if `put` gave them equal ones.
        listed = {id(whole): whole for own in self.properties.values() for _, whole in own}
        numbers = {identity: index for index, identity in enumerate(listed, 1)}
        width = 1 if len(numbers) < 128 else 2
        uses = [
            struct.pack(">HB", item, len(own))
            + b"".join((essential << 8 * width - 1 | numbers[id(whole)]).to_bytes(width) for essential, whole in own)
            for item, own in sorted(self.properties.items())
        ]
        links = [box(type, struct.pack(f">HH{len(to)}H", item, len(to), *to)) for type, item, to in self.references]
        inline = [item.data for item in self.items.values() if item.inline]
        return box(
            b"meta", bytes(4), *self.kept[:1], box(b"pitm", struct.pack(">IH", 0, self.primary)), *self.kept[1:],
            box(b"iinf", struct.pack(">IH", 0, len(self.items)), *(item.entry for item in self.items.values())),
            box(b"iref", bytes(4), *links) if links else b"",
            box(b"iprp", box(b"ipco", *listed.values()), box(b"ipma", struct.pack(">II", width - 1, len(uses)), *uses)),
            box(b"idat", *inline) if inline else b"",
            box(b"iloc", struct.pack(">B3xBBH", 1, 0x44, 0, len(places)), *places),
        )  # fmt: skip


def parse(data: bytes) -> Heif:
    """Read a file's items."""
    file, parts = Heif(), {}
    for top in boxes(data):
        if top.type == b"meta":
            parts = {part.type: part for part in boxes(data, top.inside + 4, top.end)}
        elif top.type != b"mdat":
            (file.after if parts else file.before).append(data[top.start : top.end])
    if not parts.keys() >= {b"pitm", b"iinf", b"iloc", b"iprp"}:
        raise ContentError("damaged (it lists no pictures)")
    file.kept = [data[part.start : part.end] for part in parts.values() if part.type not in _REWRITTEN]
    reader, version = _versioned(data, parts[b"pitm"])
    file.primary = reader.number(4 if version else 2)
    reader, version = _versioned(data, parts[b"iinf"])
    for entry in boxes(data, reader.at + (4 if version else 2), reader.end):
        reader, version = _versioned(data, entry)
        number, _, type = reader.number(4 if version > 2 else 2), reader.number(2), reader.number(4).to_bytes(4)
        file.items[number] = Item(type, data[entry.start : entry.end])
    if b"iref" in parts:
        reader, version = _versioned(data, parts[b"iref"])
        for link in boxes(data, reader.at, reader.end):
            reader, width = Reader(data, link), 4 if version else 2
            file.references.append(
                (link.type, reader.number(width), [reader.number(width) for _ in range(reader.number(2))])
            )
    for group in boxes(data, *parts[b"grpl"][2:]) if b"grpl" in parts else ():
        reader, _ = _versioned(data, group)
        file.groups.append((group.type, reader.number(4), [reader.number(4) for _ in range(reader.number(4))]))
    try:
        _read_properties(file, data, parts[b"iprp"])
        _read_data(file, data, parts)
        if not all(file.items[tile].data for tile in file.tiles(file.primary)):
            raise ContentError("damaged (a picture has no data)")
    except LookupError as error:
        raise ContentError("damaged (it refers to a part that it does not have)") from error
    return file


def _versioned(data: bytes, found: Box) -> tuple[Reader, int]:
    reader = Reader(data, found)
    return reader, reader.number(4) >> 24


def _read_properties(file: Heif, data: bytes, container: Box) -> None:
    listed = []
    for part in boxes(data, container.inside, container.end):
        if part.type == b"ipco":
            listed = [data[found.start : found.end] for found in boxes(data, part.inside, part.end)]
        elif part.type == b"ipma":
            reader, version = _versioned(data, part)
            width = 1 + (data[part.inside + 3] & 1)
            for _ in range(reader.number(4)):
                item = reader.number(4 if version else 2)
                uses = [divmod(reader.number(width), 1 << 8 * width - 1) for _ in range(reader.number(1))]
                file.properties[item] = [(bool(essential), listed[index - 1]) for essential, index in uses if index]


def _read_data(file: Heif, data: bytes, parts: dict[bytes, Box]) -> None:
    reader, version = _versioned(data, parts[b"iloc"])
    (offset_size, length_size), (base_size, index_size) = divmod(reader.number(1), 16), divmod(reader.number(1), 16)
    total = 0
    for _ in range(reader.number(4 if version > 1 else 2)):
        item = file.items[reader.number(4 if version > 1 else 2)]
        method, elsewhere, base = reader.number(2 if version else 0) & 15, reader.number(2), reader.number(base_size)
        if method > 1 or elsewhere:
            raise ContentError("its data lies in other items or files, which is not supported")
        item.inline, base = method == 1, base + (parts[b"idat"].inside if method else 0)
        for _ in range(reader.number(2)):
            _, offset, length = map(reader.number, (index_size if version else 0, offset_size, length_size))
            item.extents.append(slice(base + offset, base + offset + length if length else len(data)))
            total += abs(item.extents[-1].stop - item.extents[-1].start) + 1
            if item.extents[-1].stop > len(data) or total > 4 * len(data):
                raise ContentError("damaged or cut short (an item runs past the end)")
        item.data = b"".join(data[extent] for extent in item.extents)
