"""Video frames as their decoders give them: three planes of Y′CbCr."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from daylit.pixels.sampling import SIZE, thumbnail
from daylit.pixels.types import Floats, Pixels, full_scale, highest

#: The weights of red and blue in luma, by matrix code in ITU-T H.273.
LUMA_WEIGHTS = {
    1: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    6: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}


@dataclass(frozen=True)
class YCbCrCoding:
    """How R′G′B′ became samples. One chroma sample covers `across` × `down` pixels."""

    matrix: int
    bits: int
    full_range: bool
    across: int
    down: int

    @property
    def most(self) -> int:
        """The highest sample."""
        return 2**self.bits - 1

    @cached_property
    def numbers(self) -> Floats:
        """Seven rows: the matrix from samples less black to R′G′B′, its inverse, and the samples of black."""
        red, blue = LUMA_WEIGHTS[self.matrix]
        luma = np.array([red, 1 - red - blue, blue])
        differences = [(np.eye(3)[2] - luma) / (2 - 2 * blue), (np.eye(3)[0] - luma) / (2 - 2 * red)]
        step = 2 ** (self.bits - 8)
        spans = np.full(3, self.most) if self.full_range else np.array([219, 224, 224]) * step
        to_samples = spans[:, None] * np.stack([luma, *differences])
        black = np.array([0 if self.full_range else 16, 128, 128]) * step
        return np.vstack([np.linalg.inv(to_samples), to_samples, black]).astype(np.float32)


@dataclass(frozen=True)
class Planes:
    """One frame. Each plane's rows may run on past `width`, as decoders pad them."""

    arrays: tuple[Pixels, ...]
    width: int
    coding: YCbCrCoding

    def visible(self, plane: int) -> Pixels:
        """Return one plane without its padding."""
        return self.arrays[plane][:, : -(-self.width // self.coding.across) if plane else self.width]

    def field(self, parity: int) -> "Planes":
        """Return a copy of the even (0) or odd (1) rows of an interlaced frame. Chroma rows alternate likewise."""
        height = len(self.arrays[0][parity::2])
        counts = (height, *[-(-height // self.coding.down)] * 2)
        arrays = (
            array.take(parity + 2 * np.arange(count), 0, mode="clip")
            for array, count in zip(self.arrays, counts, strict=True)
        )
        return Planes(tuple(arrays), self.width, self.coding)

    def set_field(self, parity: int, field: "Planes") -> None:
        """Put back what `field` returned."""
        for array, rows in zip(self.arrays, field.arrays, strict=True):
            array[parity::2] = rows[: len(array[parity::2])]

    def thumbnail(self, size: int = SIZE) -> Floats:
        """Return what `pixels.sampling` would give for the frame as R′G′B′, with the peak taken from luma."""
        scale = full_scale(self.arrays[0].dtype)
        luma, blue, red = (thumbnail(self.visible(plane)[..., None], size) for plane in range(3))
        numbers = self.coding.numbers
        rgb = (np.stack([luma[..., 0], blue[..., 0], red[..., 0]], -1) * scale - numbers[6]) @ numbers[:3].T
        peak = highest(rgb) + (luma[..., 3] - luma[..., 0]) * scale * numbers[0, 0]
        return np.clip(np.dstack([rgb, peak]), 0, 1)
