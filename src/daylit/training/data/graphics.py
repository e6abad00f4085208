"""Invented screenshots, drawings and scanned pages: pictures that must be left alone however dark or tinted."""

import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from daylit.pixels.types import Pixels, from_unit, to_unit
from daylit.training.data.camera import Rng, smooth_field
from daylit.training.data.pairs import pick

SIDE = 512
Colour = tuple[int, ...]


def draw_graphic(rng: Rng, photo: Pixels) -> Pixels:
    """Draw one picture. A screenshot may show `photo` in a window."""
    kind = pick(rng, ["light", "dark", "dark", "drawing", "page"])
    paper = {
        "light": _near(rng, rng.uniform(230, 262), 3),
        "dark": _near(rng, rng.uniform(-5, 55), 8),
        "drawing": _any_colour(rng),
        "page": tuple(
            int(level) for level in rng.uniform(195, 255) * (1 - rng.uniform(0, 0.2) * np.array([0, 0.3, 1]))
        ),
    }[kind]
    canvas = Image.new("RGB", (SIDE, SIDE), paper)
    pen = ImageDraw.Draw(canvas)
    for _ in range(0 if kind == "page" else rng.integers(10)):
        left, top, width, height = (int(value) for value in rng.uniform([-100, -100, 10, 10], [SIDE, SIDE, 400, 400]))
        box = (left, top, left + width, top + height)
        if kind == "drawing":
            shape = pick(rng, [pen.ellipse, pen.rectangle])
            shape(box, _any_colour(rng) if rng.random() < 0.7 else None, _any_colour(rng), int(rng.integers(5)))
        elif rng.random() < 0.15:
            canvas.paste(Image.fromarray(photo).resize((width // 2, height // 2)), (left, top))
        else:
            pen.rectangle(box, _near(rng, np.mean(paper) + rng.normal(0, 14), 3))
    for _ in range(rng.integers(6) if kind != "page" else 0):
        pen.line(rng.uniform(0, SIDE, 2 * rng.integers(2, 8)).tolist(), _any_colour(rng), int(rng.integers(1, 4)))
    if kind != "drawing" or rng.random() < 0.4:
        ink = _near(rng, rng.uniform(130, 255) if np.mean(paper) < 128 else rng.uniform(0, 90), 8)
        _write(rng, pen, ink, colourful=kind != "page" and rng.random() < 0.5)
    if kind != "page":
        return np.asarray(canvas)
    shading = 1 + 0.02 * smooth_field(rng, 3, (SIDE, SIDE)) + rng.normal(0, 0.01, (SIDE, SIDE, 1))
    return from_unit(to_unit(np.asarray(canvas)) * shading)


def _write(rng: Rng, pen: ImageDraw.ImageDraw, ink: Colour, colourful: bool) -> None:
    size = int(rng.integers(6, 20))
    font, letters = ImageFont.load_default(size), list(string.ascii_lowercase + " " * 6)
    left, density, longest = rng.uniform(5, 120), rng.uniform(0.2, 1), rng.uniform(0.3, 1) * 2 * SIDE / size
    for top in range(int(rng.integers(5, 60)), SIDE - 20, int(size * 1.5)):
        if rng.random() < density:
            line = "".join(rng.choice(letters, int(longest * rng.uniform(0.4, 1))))
            pen.text((left, top), line, _any_colour(rng) if colourful and rng.random() < 0.4 else ink, font)


def _near(rng: Rng, level: float, spread: float) -> Colour:
    return tuple(int(value) for value in np.clip(rng.normal(level, spread, 3), 0, 255))


def _any_colour(rng: Rng) -> Colour:
    return tuple(int(value) for value in rng.uniform(0, 255, 3) * rng.uniform(0.3, 1))
