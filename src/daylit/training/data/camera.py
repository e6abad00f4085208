"""How a camera turns light into sRGB, with enough variety that a network cannot learn one camera."""

from dataclasses import dataclass

import numpy as np
import torch

from daylit.pixels.adaptation import with_shoulder, without_shoulder
from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import Floats

Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass(frozen=True)
class ToneCurve:
    """A shoulder that compresses highlights and a power that deepens shadows, before the sRGB curve."""

    shoulder: float = 0.0
    contrast: float = 1.0

    @classmethod
    def draw(cls, rng: Rng) -> "ToneCurve":
        """Draw a camera's curve, or, one time in four, plain sRGB."""
        if rng.random() < 0.25:
            return cls()
        return cls(log_uniform(rng, 0.3, 4), rng.uniform(1, 1.35))

    def render(self, light: Floats) -> Floats:
        """Turn scene light, where 1 clips, into sRGB."""
        light = np.clip(light, 1e-9, 1)
        return to_srgb(with_shoulder(light, self.shoulder) ** self.contrast if self.shoulder else light)

    def invert(self, srgb: Floats) -> Floats:
        """Return the scene light that renders as `srgb`.

        >>> curve = ToneCurve(2.0, 1.2)
        >>> curve.invert(curve.render(np.array([0.25]))).round(6)
        array([0.25])
        """
        light = to_linear(srgb)
        return (
            without_shoulder(np.maximum(light, 1e-9) ** (1 / self.contrast), self.shoulder) if self.shoulder else light
        )


def smooth_field(rng: Rng, cells: int, shape: tuple[int, ...]) -> Floats:
    """Draw an H×W×1 field of about unit deviation that varies over `cells` steps each way."""
    coarse = torch.from_numpy(rng.standard_normal((1, 1, cells, cells), np.float32))
    return torch.nn.functional.interpolate(coarse, shape[:2], mode="bicubic")[0, 0, :, :, None].numpy()
