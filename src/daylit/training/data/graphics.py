"""Invented screenshots, charts, drawings and scanned pages: pictures that must be left alone however dark or tinted."""

import string
from collections.abc import Sequence
from functools import cache
from itertools import pairwise, product

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from daylit.pixels.types import Pixels, from_unit, to_unit
from daylit.training.data.camera import Rng, smooth_field
from daylit.training.data.pairs import pick

SIDE = 512
LETTERS = list(string.ascii_lowercase + " " * 6)
_font = cache(ImageFont.load_default)
Colour = tuple[int, ...]


def draw_graphic(rng: Rng, photos: Sequence[Pixels]) -> Pixels:
    """Draw one picture. An application may show some of `photos`."""
    draw = pick(rng, [_page, _text_screen, _application, _application, _application, _chart, _drawing, _drawing])
    is_dark = draw is not _page and rng.random() < 0.55
    paper = (
        _near(rng, rng.uniform(-5, 55), rng.uniform(0, 9))
        if is_dark
        else _near(rng, rng.uniform(215, 262), rng.uniform(0, 12))
    )
    canvas = Image.new("RGB", (SIDE, SIDE), paper)
    ink = _near(rng, rng.uniform(110, 255) if is_dark else rng.uniform(0, 90), 8)
    draw(rng, canvas, ink, photos)
    return np.asarray(canvas)


def _page(rng: Rng, canvas: Image.Image, ink: Colour, photos: Sequence[Pixels]) -> None:
    _write(rng, ImageDraw.Draw(canvas), ink, colourful=False)
    paper = rng.uniform(0.68, 1) * (1 - rng.uniform(0, 0.25) * np.array([0, 0.3, 1]))
    shading = paper + 0.02 * smooth_field(rng, 3, (SIDE, SIDE)) + rng.normal(0, 0.01, (SIDE, SIDE, 1))
    canvas.paste(Image.fromarray(from_unit(to_unit(np.asarray(canvas)) * shading)))


def _text_screen(rng: Rng, canvas: Image.Image, ink: Colour, photos: Sequence[Pixels]) -> None:
    pen, paper = ImageDraw.Draw(canvas), np.asarray(canvas)[0, 0].mean()
    for _ in range(rng.integers(6)):
        pen.rectangle(_box(rng), _near(rng, paper + rng.normal(0, 14), 3))
    _write(rng, pen, ink, colourful=rng.random() < 0.5)


def _application(rng: Rng, canvas: Image.Image, ink: Colour, photos: Sequence[Pixels]) -> None:
    """Draw bars and panels of labels and buttons, round one picture or a grid of them."""
    pen, paper = ImageDraw.Draw(canvas), np.asarray(canvas)[0, 0].mean()
    left, right = (int(rng.uniform(70, 170) if rng.random() < 0.5 else rng.uniform(0, 20)) for _ in range(2))
    top, bottom, size = int(rng.uniform(20, 70)), int(rng.uniform(25, 220 - max(left, right))), int(rng.integers(6, 14))
    for box in (
        (0, 0, SIDE, top),
        (0, top, left, SIDE),
        (SIDE - right, top, SIDE, SIDE),
        (0, SIDE - bottom, SIDE, SIDE),
    ):
        pen.rectangle(box, _any_colour(rng) if rng.random() < 0.12 else _near(rng, paper + rng.normal(0, 10), 2))
        for y, x in product(range(box[1] + 6, box[3] - size, 2 * size + 6), range(box[0] + 8, box[2] - 50, 75)):
            if rng.random() < 0.25:
                pen.rounded_rectangle(
                    (x - 3, y - 3, x + 60, y + size + 4), 4, _any_colour(rng) if rng.random() < 0.4 else None, ink
                )
            if rng.random() < 0.7:
                pen.text((x, y), _words(rng, int(rng.integers(3, 100 // size + 4))), ink, _font(size))
    across, down = (1, 1) if rng.random() < 0.55 else rng.integers(1, 8, 2).tolist()
    width, height, gap = (
        (SIDE - left - right) // across,
        (SIDE - top - bottom) // down,
        int(rng.uniform(3, 25 / across + 4)),
    )
    for row, column in product(range(down), range(across)):
        photo = Image.fromarray(pick(rng, photos)).resize((max(width - 2 * gap, 1), max(height - 2 * gap, 1)))
        canvas.paste(photo, (left + column * width + gap, top + row * height + gap))


def _chart(rng: Rng, canvas: Image.Image, ink: Colour, photos: Sequence[Pixels]) -> None:
    """Draw axes with bars, lines or a heat map."""
    pen, count, colour = ImageDraw.Draw(canvas), int(rng.integers(3, 14)), _any_colour(rng)
    edges, style = np.linspace(60, SIDE - 30, count + 1), rng.integers(3)
    for low, high in pairwise(edges.tolist()):
        pen.text((10, low), _words(rng, 4), ink, _font(11))
        pen.text((low, SIDE - 24), _words(rng, 4), ink, _font(11))
        if style == 0:
            pen.rectangle((low + 4, rng.uniform(60, SIDE - 40), high - 4, SIDE - 30), colour)
        elif style == 1 and rng.random() < 0.5:
            pen.line(
                np.column_stack([edges, rng.uniform(60, SIDE - 30, count + 1)]).ravel().tolist(), _any_colour(rng), 3
            )
        for first, last in pairwise(edges.tolist()) if style == 2 else ():
            pen.rectangle((low, first, high, last), _any_colour(rng))
    pen.rectangle((60, 60, SIDE - 30, SIDE - 30), None, ink)


def _drawing(rng: Rng, canvas: Image.Image, ink: Colour, photos: Sequence[Pixels]) -> None:
    """Draw flat shapes and lines, on a plain ground or a gradient."""
    if rng.random() < 0.6:
        ends = [_any_colour(rng)] * 2 if rng.random() < 0.6 else [_any_colour(rng), _any_colour(rng)]
        canvas.paste(
            Image.fromarray(np.linspace(ends[0], ends[1], SIDE).astype(np.uint8)[:, None]).resize((SIDE, SIDE))
        )
    pen = ImageDraw.Draw(canvas)
    for _ in range(rng.integers(2, 25)):
        style = _any_colour(rng) if rng.random() < 0.8 else None, ink, int(rng.integers(6))
        if rng.random() < 0.3:
            pen.polygon((rng.uniform(0, SIDE, 2) + rng.normal(0, 70, (rng.integers(3, 8), 2))).ravel().tolist(), *style)
        else:
            pick(rng, [pen.ellipse, pen.rectangle])(_box(rng), *style)
    if rng.random() < 0.4:
        pen.text(rng.uniform(0, SIDE / 2, 2).tolist(), _words(rng, 12), ink, _font(int(rng.integers(20, 70))))


def _box(rng: Rng) -> tuple[float, ...]:
    left, top, width, height = rng.uniform([-60, -60, 10, 10], [SIDE - 40, SIDE - 40, 300, 300]).tolist()
    return left, top, left + width, top + height


def _words(rng: Rng, length: int) -> str:
    return "".join(rng.choice(LETTERS, length))


def _write(rng: Rng, pen: ImageDraw.ImageDraw, ink: Colour, colourful: bool) -> None:
    size = int(rng.integers(6, 20))
    left, density, longest = rng.uniform(5, 120), rng.uniform(0.2, 1), rng.uniform(0.3, 1) * 2 * SIDE / size
    for top in range(int(rng.integers(5, 60)), SIDE - 20, int(size * 1.5)):
        if rng.random() < density:
            line = _words(rng, int(longest * rng.uniform(0.4, 1)))
            pen.text((left, top), line, _any_colour(rng) if colourful and rng.random() < 0.4 else ink, _font(size))


def _near(rng: Rng, level: float, spread: float) -> Colour:
    return tuple(int(value) for value in np.clip(rng.normal(level, spread, 3), 0, 255))


def _any_colour(rng: Rng) -> Colour:
    return tuple(int(value) for value in rng.uniform(0, 255, 3) * rng.uniform(0.3, 1))
