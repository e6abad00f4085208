"""What was estimated of a picture's light, and everything that can be done with it."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from daylit.atomic import write_bytes
from daylit.errors import FileError, naming
from daylit.media.pil import how_to_show
from daylit.models.denoise import Denoising, is_visible
from daylit.models.network import Network, load
from daylit.models.rendering import Rendering
from daylit.pixels import grid as grids
from daylit.pixels.adaptation import adaptation_matrix, shifted
from daylit.pixels.arrays import as_pixels
from daylit.pixels.noise import NOISE_FLOOR, visibility
from daylit.pixels.orientation import as_stored
from daylit.pixels.painter import Painter
from daylit.pixels.spaces import SRGB, ColourSpace
from daylit.pixels.survey import Rows
from daylit.pixels.transfer import LUMINANCE
from daylit.pixels.types import Floats, colours, to_unit
from daylit.settings import Adjustments
from daylit.threads import budget

FORMAT_VERSION = 1
#: A saved correction is about 70 kB. A file beyond this many bytes is something else.
LARGEST_FILE = 2**22


@dataclass(frozen=True, eq=False)
class Correction:
    """The light of one upright picture. It applies to that picture at any size."""

    #: C×8×16×16: S for red, green and blue and a saturation (C = 4), or a 3×4 colour transform (C = 12).
    grid: Floats
    #: The light to divide out first, in linear sRGB. A luminance other than 1 evens out a series or a video.
    illuminant: Floats = field(default_factory=lambda: np.ones(3))
    #: The deviation of the picture's noise, where white is 1.
    noise: float = 0.0
    adjustments: Adjustments = field(default_factory=Adjustments)
    #: Used in place of the shipped denoiser. It is not saved.
    denoiser: Network | None = field(default=None, repr=False)

    def adjust(self, **options: Any) -> "Correction":
        """Return a copy with another exposure, strength, smoothness, warmth, tint, adaptation or denoise."""
        adjustments = self.adjustments.changed(**options)
        return self if adjustments == self.adjustments else replace(self, adjustments=adjustments)

    def apply(self, image: Any, *, threads: int | None = None, **options: Any) -> Any:
        """Return `image` corrected, in the form that it came in. `options` are those of `adjust`."""
        pixels, in_same_form = as_pixels(image, budget(threads))
        return in_same_form(self.adjust(**options).rendering(pixels, *how_to_show(image), budget(threads)).whole())

    def illumination(self, image: Any) -> Floats:
        """Return S, the H×W×3 light that `image` is divided by: the input over the output, without denoising."""
        srgb = np.maximum(to_unit(colours(as_pixels(image)[0])), np.float32(1e-5))
        output = self.adjust(denoise=0).rendering(srgb, *how_to_show(image), budget(None)).whole()
        return np.divide(srgb, np.maximum(output, np.float32(1e-5), out=output), out=output)

    @cached_property
    def adjusted_grid(self) -> Floats:
        """The grid after exposure, strength and smoothness."""
        given = self.adjustments
        return grids.adjusted(self.grid, given.exposure, given.strength, given.smoothness)

    def balance_for(self, has_colour: bool = True) -> Floats | None:
        """Return the matrix on linear sRGB that removes the illuminant, after warmth, tint and strength, or None."""
        given = self.adjustments
        light = shifted(self.illuminant, given.warmth, given.tint) ** given.strength
        if (light == 1).all():
            return None
        matrix = adaptation_matrix(light, given.adaptation) if has_colour else np.eye(3)
        return matrix / (self.illuminant @ LUMINANCE) ** given.strength

    def painter(self, space: ColourSpace = SRGB, orientation: int = 1, has_colour: bool = True) -> Painter | None:
        """Prepare the kernel for stored pixels, or return None if they would not change."""
        grid, balance = self.adjusted_grid, self.balance_for(has_colour)
        if balance is None and np.abs(grid - grids.neutral(len(grid))).max() < 1e-4:
            return None
        return Painter(as_stored(grid, orientation, axes=(2, 3)), balance, space)

    @property
    def denoises(self) -> bool:
        """Whether some part of the picture may be denoised."""
        given = self.adjustments
        if given.denoise == "auto":
            # The two darkest nodes are left out: what lies so near black stays too dark to show its noise.
            return is_visible(float(grids.grey_gains(self.adjusted_grid)[2:].max()), self.noise)
        return bool(given.denoise and given.strength)

    def temporal_denoising(self, level: float) -> tuple[float, float]:
        """Return how much to denoise a video frame of this mean level, from 0 to 1, and its noise after the lift."""
        given = self.adjustments
        if not (given.denoise and given.strength):
            return 0.0, 0.0
        gain = float(np.interp(level, grids.node_levels(), grids.grey_gains(self.adjusted_grid).mean((1, 2))))
        amount = visibility(gain, self.noise) if given.denoise == "auto" else float(given.denoise) * given.strength
        return float(amount), gain * float(np.hypot(self.noise, NOISE_FLOOR))

    def denoising(self, space: ColourSpace = SRGB) -> Denoising | None:
        """Set the denoiser up for a still picture, or return None if it has nothing to do."""
        if not (self.denoises and space.is_perceptual):
            return None
        given, toe_gain = self.adjustments, float(grids.grey_gains(self.adjusted_grid)[:2].mean())
        amount = None if given.denoise == "auto" else float(given.denoise) * given.strength
        return Denoising(self.denoiser or load("denoise"), self.noise, toe_gain, amount)

    def rendering(self, pixels: Rows, space: ColourSpace = SRGB, orientation: int = 1, threads: int = 1) -> Rendering:
        """Bind the correction to stored pixels, without working any out yet."""
        painter, denoising = self.painter(space, orientation, pixels.shape[2] >= 3), self.denoising(space)
        if denoising and not painter:
            painter = Painter(grids.neutral())
        return Rendering(pixels, painter, denoising, threads)

    def to_json(self) -> dict[str, Any]:
        """Return the contents of a saved correction."""
        return {
            "format": "daylit-correction",
            "format_version": FORMAT_VERSION,
            "illuminant": self.illuminant.tolist(),
            "noise": self.noise,
            "adjustments": asdict(self.adjustments),
            "grid": self.grid.astype(str).astype(float).tolist(),  # the fewest digits that give each float32 back
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the correction as JSON."""
        write_bytes(path, json.dumps(self.to_json(), separators=(",", ":")).encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Correction":
        """Read what `save` wrote."""
        with naming(path), Path(path).open("rb") as file:
            text = file.read(LARGEST_FILE)
        try:
            saved = json.loads(text)
            if saved["format"] != "daylit-correction":
                raise ValueError("it is of another format")
            if saved["format_version"] > FORMAT_VERSION:
                raise FileError(path, f"has format version {saved['format_version']}; upgrade daylit to read it")
            with np.errstate(over="ignore"):
                grid, light = np.array(saved["grid"], np.float32), np.array(saved["illuminant"], float)
            return cls(grid, light, float(saved["noise"]), Adjustments().changed(**saved["adjustments"]))._checked()
        except KeyError as error:
            raise FileError(path, f"not a daylit correction, or a damaged one: it has no {error}") from error
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise FileError(path, f"not a daylit correction, or a damaged one: {error}") from error

    def _checked(self) -> "Correction":
        shapes = [grids.neutral(channels).shape for channels in (grids.GAIN_CHANNELS, grids.AFFINE_CHANNELS)]
        if self.grid.shape not in shapes or self.illuminant.shape != (3,):
            raise ValueError("its grid or its illuminant has the wrong shape")
        positive = np.append(self.illuminant, self.grid if len(self.grid) == grids.GAIN_CHANNELS else [])
        if not (
            (np.abs(self.grid) < 1e4).all() and ((positive > 1e-4) & (positive < 1e4)).all() and 0 <= self.noise <= 1
        ):
            raise ValueError("some of its numbers are out of range")
        return self
