"""Measuring how the light differs between two thumbnails that show some of the same view."""

import numpy as np

from daylit.pixels.transfer import to_linear
from daylit.pixels.types import Floats

#: Two views overlap if, at some shift, at least this share of them has edges that correlate this well.
LEAST_OVERLAP, LEAST_CORRELATION = 0.15, 0.55
#: Values outside these are too dark or too near clipping to compare.
USABLE = (0.02, 0.9)


def _edges(thumbnail: Floats) -> Floats:
    grey = thumbnail[..., :3].mean(2)
    return np.clip(np.stack(np.gradient(np.log(grey + 0.1 * grey.mean() + 1e-3))), -0.1, 0.1)


def light_ratio(first: Floats, second: Floats) -> Floats | None:
    """Return the log of each channel's linear gain from `first` to `second`, or None if they do not overlap."""
    size = len(first)

    def correlate(a: Floats, b: Floats) -> Floats:
        spectra = np.fft.rfft2(a, (2 * size, 2 * size)) * np.fft.rfft2(b, (2 * size, 2 * size)).conj()
        return np.fft.irfft2(spectra.reshape(-1, *spectra.shape[-2:]).sum(0))

    a, b, ones = _edges(first), _edges(second), np.ones((size, size), np.float32)
    energy = correlate(np.square(a).sum(0), ones) * correlate(ones, np.square(b).sum(0))
    shifts = np.fft.fftfreq(2 * size, 1 / (2 * size)).astype(int)
    share = np.outer(1 - np.abs(shifts) / size, 1 - np.abs(shifts) / size)
    match = np.where(share >= LEAST_OVERLAP, correlate(a, b) / np.sqrt(energy.clip(0) + 1e-3), 0)
    best = np.unravel_index((match * share**0.1).argmax(), match.shape)
    if match[best] < LEAST_CORRELATION:
        return None
    windows = [
        tuple(slice(max(sign * shifts[at], 0), size + min(sign * shifts[at], 0)) for at in best) for sign in (1, -1)
    ]
    both = np.stack([first[windows[0]], second[windows[1]]]).reshape(2, -1, 4)
    usable = ((both[..., :3].mean(2) > USABLE[0]) & (both[..., 3] < USABLE[1])).all(0)
    if usable.sum() < 30:
        return None
    before, after = to_linear(both[:, usable, :3]).sum(1) + 1e-3
    return np.log(after / before)
