"""Invented pictures of cloth. A fine weave is as even as noise, and everyday photos seldom hold one up close."""

import numpy as np
from scipy.ndimage import gaussian_filter

from daylit.pixels.types import Floats, Pixels, from_unit
from daylit.training.data.camera import Rng, log_uniform

#: The side of a picture, in pixels.
SIDE = 288


def cloth(rng: Rng) -> Pixels:
    """Draw uneven threads that cross, at any angle, from 2.5 to 12 pixels apart."""
    down, across = np.mgrid[:SIDE, :SIDE]
    angle, period = rng.uniform(0, np.pi) if rng.random() < 0.5 else rng.normal(0, 0.06), log_uniform(rng, 2.5, 12)
    waves, threads = [], []
    for turned in (angle, angle + np.pi / 2 + rng.normal(0, 0.1)):
        place = (across * np.cos(turned) + down * np.sin(turned)) / (period * 2 ** rng.normal(0, 0.2))
        place += _smooth(rng, 4 * period) * rng.uniform(0, 0.6) + _smooth(rng, period) * rng.uniform(0, 0.2)
        thickness = rng.lognormal(0, rng.uniform(0.1, 0.5), SIDE)[np.floor(place).astype(int) % SIDE]
        waves.append(np.sin(np.pi * place))
        threads.append(thickness * np.abs(waves[-1]) * rng.uniform(0.4, 1))
    on_top = 0.5 + waves[0] * waves[1] * rng.uniform(0, 0.5)
    relief = np.maximum(threads[0] * on_top, threads[1] * (1 - on_top))
    relief = gaussian_filter(relief, rng.uniform(0.2, 0.7))
    relief = (relief - relief.mean()) / relief.std() + _smooth(rng, rng.uniform(0.7, 2)) * rng.uniform(0, 0.6)
    light = np.exp(relief * log_uniform(rng, 0.06, 0.5) + _smooth(rng, 25) * rng.uniform(0, 0.2))
    dye = rng.uniform(0.15, 0.7) * rng.uniform(0.1, 1, 3) ** rng.random() ** 2
    return from_unit(light[..., None] * dye)


def _smooth(rng: Rng, width: float) -> Floats:
    """Draw a random field of deviation 1, with features about `width` pixels wide."""
    field = gaussian_filter(rng.standard_normal((SIDE, SIDE), np.float32), width, truncate=2.5)
    return (field - field.mean()) / field.std()
