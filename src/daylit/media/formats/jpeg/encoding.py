"""Encoding JPEG pixels with given quantisation tables, a band on each thread.

libvips takes only a quality and cannot write 4:2:2, so Pillow encodes. Each band is a JPEG of its own with
a restart marker after every row of blocks. Their coded data, joined by one more marker, is one picture.
"""

import io
import struct
import tempfile
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from daylit.errors import ContentError
from daylit.media.formats.jpeg.segments import END, PROGRESSIVE, QUANTISATION, Jpeg, Segment, parse
from daylit.pixels.types import Pixels
from daylit.rendering.bands import Rendering
from daylit.runtime.threads import for_each

LONGEST_SIDE = 65500
#: Up to this many pixels, a picture is encoded whole, with Huffman tables of its own that save about 5%.
WHOLE = 2**20
#: From this quality up, colour is kept at full resolution.
FULL_COLOUR_QUALITY = 90
#: The place in an 8×8 block of each coefficient, in the order that a file stores them.
_ZIGZAG = sorted(range(64), key=lambda i: (i // 8 + i % 8, i // 8 if (i // 8 + i % 8) % 2 else i % 8))


def at_quality(quality: float) -> dict[str, Any]:
    """Return Pillow's settings for a quality from 1 to 100."""
    return {"quality": round(quality), "subsampling": 0 if quality >= FULL_COLOUR_QUALITY else 2}


def like(source: Jpeg, quality: float | None) -> dict[str, Any]:
    """Return the settings that are no coarser than a source's own, unless a `quality` is asked for."""
    tables = {}
    for body in (segment.body for segment in source.tables if segment.marker == QUANTISATION):
        while len(body) > (size := 128 if body[:1] >= b"\x10" else 64):
            steps = np.frombuffer(body, ">u2" if size == 128 else "u1", 64, 1)
            tables[body[0] & 15], body = steps[np.argsort(_ZIGZAG)].clip(1, 255).tolist(), body[1 + size :]
    frame = source.frame.body
    sampling, chosen = frame[7::3], frame[8::3]
    across, down = (
        (sampling[0] >> shift & 15) // max(1, *(s >> shift & 15 for s in sampling[1:]), 1) for shift in (4, 0)
    )
    settings: dict[str, Any] = {
        "subsampling": 0 if len(sampling) != 3 or across < 2 else 1 if down < 2 else 2,
        "progressive": source.frame.marker in PROGRESSIVE,
    }
    if quality or not set(chosen) <= tables.keys():
        return {**settings, "quality": round(quality or 95)}
    # The source's later tables are for colour differences. CMYK is written as four inks, each as fine as luma.
    used = chosen[:1] if len(chosen) != 3 else chosen[:2] if chosen[1] == chosen[2] else chosen
    return {**settings, "qtables": [tables[index] for index in used]}


def encode(picture: Rendering, settings: dict[str, Any]) -> Jpeg:
    """Encode 8-bit grey, RGB or CMYK."""
    height, width, channels = picture.source.shape
    if max(height, width) > LONGEST_SIDE:
        raise ContentError(f"a JPEG's sides cannot exceed {LONGEST_SIDE} pixels")
    if height * width <= WHOLE or settings.get("progressive") or channels == 4:
        return _encode(picture.whole(), {**settings, "optimize": height * width <= WHOLE})
    banded = {**settings, "restart_marker_rows": 1}
    parts = for_each(lambda rows: _encode(picture.band(rows), banded), picture.bands(), picture.threads)
    first = parts[0]
    header = 2 + int.from_bytes(first.scans[2:4])
    coded = b"\xff\xd7".join(memoryview(part.scans)[header : -len(END)] for part in parts)
    del parts  # a huge picture's coded data is copied again below
    frame = Segment(first.frame.marker, first.frame.body[:1] + struct.pack(">H", height) + first.frame.body[3:])
    tables = [frame if segment == first.frame else segment for segment in first.tables]
    return replace(first, tables=tables, scans=first.scans[:header] + coded + END)


def _encode(pixels: Pixels, settings: dict[str, Any]) -> Jpeg:
    height, width, channels = pixels.shape
    mode = {1: "L", 3: "RGB", 4: "CMYK"}[channels]
    image = Image.frombuffer(mode, (width, height), pixels, "raw", mode, 0, 1)
    # Pillow lets other threads run only while it encodes to a real file, and does not notice a write that falls short.
    with suppress(OSError), tempfile.TemporaryFile() as file:
        image.save(file, "JPEG", **settings)
        file.seek(0)
        if (data := file.read()).endswith(END):
            return parse(data)
    memory = io.BytesIO()  # the temporary folder is full, or the size of files is limited
    image.save(memory, "JPEG", **settings)
    return parse(memory.getvalue())
