"""Running the denoiser over a band of a picture, in overlapping tiles."""

from dataclasses import dataclass

import numpy as np

from daylit.pixels.types import Floats, Pixels, full_scale
from daylit.rendering.noise import LEVEL, VISIBILITY, add_change, pack, visibility
from daylit.runtime.model_file import Network

#: How far the network sees, in pixels. Tiles overlap by this much, so they leave no seams.
HALO = 24
#: The width of a tile, and the multiple that the network needs of every side.
TILE, MULTIPLE = 768, 8
#: One pixel in this many, each way, is probed. A tile is skipped unless a fiftieth of those show noise.
PROBE = 8


@dataclass(frozen=True)
class Denoising:
    """The denoiser, set for one picture. With no `amount`, it acts as far as the lift has made noise visible."""

    network: Network
    noise: float
    toe_gain: float
    amount: float | None
    #: Whether blue is the first channel. The network takes red first.
    bgr: bool = False

    def clean(self, source: Pixels, lifted: Pixels, top: int, out: Pixels) -> None:
        """Fill `out` with the rows of `lifted` from `top`, denoised. `source` is `lifted` before the lift."""
        out[:] = lifted[top : top + len(out)]
        width, channels = out.shape[1:]
        if any(padding := [-length % MULTIPLE for length in source.shape[:2]]):
            source, lifted = (
                np.pad(side, [(0, padding[0]), (0, padding[1]), (0, 0)], "edge") for side in (source, lifted)
            )
        tile = -(-width // (-(-width // TILE) * MULTIPLE)) * MULTIPLE  # equal tiles, so that none is mostly halo
        for start in range(0, width, tile):
            columns = slice(max(start - HALO, 0), start + tile + HALO)
            if self.amount is None and not self._shows_noise(
                source[::PROBE, columns][:, ::PROBE], lifted[::PROBE, columns][:, ::PROBE]
            ):
                continue
            packed = pack(source, lifted, self.noise, self.toe_gain, columns)
            weights = packed[VISIBILITY] if self.amount is None else np.full_like(packed[0], self.amount)
            add_change(
                self._change(packed), weights, top, start - columns.start, out.reshape(len(out), -1),
                start, min(tile, width - start), (0,) * channels, np.float32(full_scale(out.dtype)),
            )  # fmt: skip

    def _change(self, packed: Floats) -> Floats:
        if not self.bgr:
            return self.network(packed)
        order = [*range(8, 12), *range(4, 8), *range(4), *range(12, 16)]
        return self.network(packed[order])[order[:12]]

    def _shows_noise(self, source: Pixels, lifted: Pixels) -> bool:
        green, level = int(source.shape[2] >= 3), np.float32(LEVEL * full_scale(source.dtype))
        gains = (lifted[..., green] + 4 * level * self.toe_gain) / (source[..., green] + 4 * level)
        return is_visible(float(np.partition(gains, -1 - gains.size // 50, None)[-1 - gains.size // 50]), self.noise)


def is_visible(gain: float, noise: float) -> bool:
    """Tell whether noise of this deviation is worth removing after this gain."""
    return bool(visibility(gain, noise) > 0)
