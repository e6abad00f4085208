"""What a denoiser is given to clean one tile."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daylit.pixels.types import Floats, Pixels
from daylit.rendering.noise import visibility
from daylit.runtime.compiled import compiled
from daylit.runtime.model_file import Network


class Tile(NamedTuple):
    """Part of a band. All three arrays are contiguous, and as wide as the picture."""

    #: The band with its halo, before and after the lift, and the columns of the tile with its halo.
    source: Pixels
    lifted: Pixels
    columns: slice
    #: The rows of `lifted` from `top`, of which `width` columns from `start` are to be cleaned in place.
    out: Pixels
    top: int
    start: int
    width: int


@compiled
def _visibilities(gains: Floats, noise: float, out: Floats) -> None:
    for i in range(len(gains)):
        out[i] = visibility(gains[i], noise)


@dataclass(frozen=True)
class Settings:
    """A denoiser, set for one picture. With no `amount`, it acts as far as the lift has made noise visible."""

    network: Network
    noise: float
    #: The gain that black pixels are taken to have had.
    toe_gain: float
    amount: float | None
    #: Whether blue is the first channel.
    bgr: bool = False

    def weights(self, gains: Floats) -> Floats:
        """Return how much of the denoiser's change to make where the lift had these gains, from 0 to 1."""
        out = np.full_like(gains, self.amount or 0)
        if self.amount is None:
            _visibilities(gains.ravel(), float(self.noise), out.ravel())
        return out
