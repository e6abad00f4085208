"""A correction as a few kilobytes that are quick to make, and give back the very same numbers."""

import json
import zlib
from dataclasses import asdict

import numpy as np

from daylit.correction import Correction
from daylit.errors import ContentError
from daylit.settings import Adjustments

FORMAT_VERSION = 1


def packed(correction: Correction) -> bytes:
    """Compress a line of JSON, followed by the grid as little-endian float32. A suggestion is left out."""
    head = {
        "format_version": FORMAT_VERSION,
        "shape": correction.grid.shape,
        "illuminant": correction.illuminant.tolist(),
        "noise": correction.noise,
        "adjustments": asdict(correction.adjustments),
        "verdict": correction.verdict,
        "reasons": correction.reasons,
    }
    return zlib.compress(json.dumps(head).encode() + b"\n" + correction.grid.astype("<f4").tobytes(), 1)


def unpacked(data: bytes) -> Correction:
    """Reverse `packed`."""
    try:
        line, _, numbers = zlib.decompress(data).partition(b"\n")
        head = json.loads(line)
        if head["format_version"] > FORMAT_VERSION:
            raise ValueError("a newer release wrote it")
        return Correction(
            np.frombuffer(numbers, "<f4").reshape(head["shape"]).astype(np.float32),
            np.array(head["illuminant"]),
            head["noise"],
            Adjustments().changed(**head["adjustments"]),
            verdict=head["verdict"],
            reasons=tuple(head["reasons"]),
        )
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise ContentError(f"its stored correction cannot be read: {error}") from error
