"""Colour spaces other than sRGB. Their pixels pass through sRGB unclipped, so they get the same look."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from daylit.pixels.transfer import SRGB_TO_XYZ, to_linear, to_srgb
from daylit.pixels.types import Floats

#: A transfer curve is tabulated at this many evenly spaced stored values: every 8-bit level, and 15 between.
CURVE_POINTS = 255 * 16 + 1
STORED = np.linspace(0, 1, CURVE_POINTS)

#: The x and y of red, green and blue, by their code in ITU-T H.273. All have a D65 white.
PRIMARIES = {
    5: (0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    6: (0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
#: Transfer codes in H.273.
LINEAR, PQ, HLG = 8, 16, 18
#: Diffuse white, after ITU-R BT.2408: in cd/m² for PQ, and as a signal for HLG.
PQ_WHITE, HLG_WHITE = 203, 0.75


@dataclass(frozen=True, eq=False)
class ColourSpace:
    """RGB primaries and a transfer curve. Light is 1 at diffuse white, and above 1 in HDR highlights."""

    #: From this space's linear RGB to linear sRGB.
    matrix: Floats = field(default_factory=lambda: np.eye(3))
    #: The light at each `STORED` value, or None for the sRGB curve.
    curve: Floats | None = None
    #: Whether samples are floats of linear light, with no upper limit. `curve` is then None.
    unbounded: bool = False

    @property
    def peak(self) -> float:
        """The most light that a sample can hold."""
        return 1e30 if self.unbounded else 1.0 if self.curve is None else float(self.curve[-1])

    @property
    def headroom(self) -> float:
        """The most light that a channel can have once converted to sRGB's primaries."""
        return self.peak * float(self.matrix.clip(0).sum(1).max())

    @property
    def is_hdr(self) -> bool:
        """Whether samples can be brighter than white."""
        return self.peak > 1.01

    @property
    def is_perceptual(self) -> bool:
        """Whether stored values are spaced enough like sRGB's for the denoiser to work on them."""
        return not self.unbounded and (self.curve is None or bool(self.decode(np.array(0.25)) < 0.15))

    def decode(self, stored: Floats) -> Floats:
        """Return the light of stored values in [0, 1]."""
        if self.curve is None:
            return stored if self.unbounded else to_linear(stored)
        place = np.clip(stored, 0, 1) * (CURVE_POINTS - 1)
        return self.curve[np.rint(place).astype(np.intp)]

    def to_srgb(self, stored: Floats) -> Floats:
        """Convert H×W×3 stored values to sRGB in [0, 1]. Further channels are taken as grey."""
        if self is SRGB:
            return stored
        light = self.decode(stored).astype(np.float32)
        light[..., :3] = light[..., :3] @ self.matrix.T.astype(np.float32)
        return to_srgb(np.clip(light, 0, 1))

    @cached_property
    def tables(self) -> Floats | None:
        """The curve, and its inverse against the fourth root of light over `peak`, each with its last point twice."""
        if self.curve is None:
            return None
        inverse = np.interp(STORED, (self.curve / self.peak) ** 0.25, STORED)
        return np.pad(np.stack([self.curve, inverse]), [(0, 0), (0, 1)], mode="edge").astype(np.float32)


SRGB = ColourSpace()


def from_measurements(primaries_xyz: Floats, curve: Floats) -> ColourSpace:
    """Build a space from the XYZ of its primaries (as columns) and its curve, seeing sRGB where it is that."""
    matrix = np.linalg.solve(SRGB_TO_XYZ, primaries_xyz)
    matrix = matrix * np.linalg.solve(matrix, np.ones(3))  # white stays white
    srgb_curve = np.abs(to_srgb(curve) - STORED).max() < 0.004
    if srgb_curve and np.abs(matrix - np.eye(3)).max() < 0.01:
        return SRGB
    return ColourSpace(matrix, None if srgb_curve else np.maximum.accumulate(curve) + 1e-9 * STORED)


def _pq(signal: Floats) -> Floats:
    root = signal ** (32 / 2523)
    return 10000 / PQ_WHITE * (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)


def _hlg(signal: Floats) -> Floats:
    def scene(value: Floats) -> Floats:
        return np.where(value <= 0.5, value**2 / 3, (np.exp((value - 0.55991073) / 0.17883277) + 0.28466892) / 12)

    return (scene(signal) / scene(np.array(HLG_WHITE))) ** 1.2  # the system gamma of a 1,000 cd/m² screen


@cache
def from_codes(primaries: int, transfer: int) -> ColourSpace:
    """Return the space that two H.273 codes name. Every SDR curve counts as sRGB's, as screens show it."""
    curves: dict[int, Callable[[Floats], Floats]] = {LINEAR: np.copy, PQ: _pq, HLG: _hlg}
    xyz = SRGB_TO_XYZ
    if primaries in PRIMARIES:
        x, y = np.reshape(PRIMARIES[primaries], (3, 2)).T
        xyz = np.stack([x, y, 1 - x - y])
    return from_measurements(xyz, curves.get(transfer, to_linear)(STORED))
