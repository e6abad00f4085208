"""Make the README's picture and the model card's, from public-domain photos that scikit-image ships."""

from pathlib import Path

import numpy as np
from skimage import data

import daylit
from daylit.media.sheet import save_sheet, thumbnail_image
from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import from_unit, to_unit

DOCS = Path(__file__).parent


def lit(photo, light, noise=0.0):
    srgb = to_srgb(to_linear(to_unit(photo)) * light)
    return from_unit(srgb + np.random.default_rng(0).normal(0, noise, srgb.shape))


def draw(name, rows, longest):
    save_sheet([[thumbnail_image(photo, longest) for photo in row] for row in rows], DOCS / name, overwrite=True)


portrait = data.astronaut()[:342]
draw("before-after.jpg", [[shot, daylit.fix(shot)] for shot in (data.coffee(), lit(portrait, 1 / 16, 0.006))], 450)

originals = [portrait, data.chelsea(), data.coffee(), data.rocket()]
lights = [1 / 300, np.array([1, 0.3, 0.01]), np.array([1, 0.3, 0.01]), 1 / 8]
shots = [lit(photo, light, 0.006 * (photo is portrait)) for photo, light in zip(originals, lights, strict=True)]
draw("failures.jpg", [shots, map(daylit.fix, shots), originals], 300)
