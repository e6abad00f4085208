"""Finding what part of a picture its preview shows, whether that is cropped, letterboxed or turned."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from daylit.pixels.orientation import upright
from daylit.pixels.types import Floats, Pixels

#: Pictures are compared at about this many pixels along a square's side.
SIDE = 24
#: A correlation of brightness above the first ends the search. Below the second, the preview is of something else.
CERTAIN, PLAUSIBLE = 0.98, 0.85
#: The sizes that are tried for a crop, as shares of the largest of its shape.
ZOOMS = 0.95 ** np.arange(18)
#: What a crop of no size would lose in correlation. A small one finds a false match more easily.
CROP_COST = 0.1
#: A bar's pixels are within this many 8-bit levels of each other, even after compression.
BAR_LEVELS = 12


class Match(NamedTuple):
    """How well a preview fits the picture between these left, top, right and bottom shares of it."""

    correlation: float
    box: Floats


def overlap(picture: Image.Image, preview: Pixels) -> tuple[Floats, Pixels] | None:
    """Return the box that 8-bit `preview` shows, and it without bars and turned as the picture is. None if none."""
    bare, least, found = _without_bars(preview), PLAUSIBLE, None
    for turn, match in _candidates(_ranked(picture), _ranked(Image.fromarray(bare))):
        if match.correlation > least:
            least, found = match.correlation, (match.box, upright(bare, turn))
        if match.correlation > CERTAIN:
            break
    return found


def _candidates(picture: Image.Image, preview: Image.Image) -> Iterator[tuple[int, Match]]:
    """Try the likeliest first: the largest central crop, the whole frame squeezed, and then ever smaller crops."""
    turned = {turn: Image.fromarray(upright(np.asarray(preview), turn).copy()) for turn in range(1, 9)}
    for turn, image in turned.items():
        shares = np.divide(image.size, picture.size)
        for extent in (shares / shares.max(), np.ones(2)):
            box = np.concatenate([1 - extent, 1 + extent]) / 2
            part = _resized(picture, SIDE, SIDE, tuple(box * np.tile(picture.size, 2)))
            yield turn, Match(_correlations(part, _resized(image, SIDE, SIDE)).item(), box)
    for zoom in ZOOMS:
        for turn, image in turned.items():
            yield turn, _best_crop(picture, image, zoom)


def _best_crop(picture: Image.Image, preview: Image.Image, zoom: float) -> Match:
    size = np.array(preview.size)
    template = np.rint(size * SIDE / np.sqrt(size.prod())).clip(2, 4 * SIDE)
    crop = size * zoom * np.min(picture.size / size)
    field = np.rint(picture.size / crop * template).clip(template, 8 * SIDE)
    scores = _correlations(_resized(picture, *field), _resized(preview, *template))
    corner = np.array(np.unravel_index(scores.argmax(), scores.shape))[::-1]
    return Match(float(scores.max() - CROP_COST * (1 - zoom)), (np.array([corner, corner + template]) / field).ravel())


def _correlations(field: Floats, template: Floats) -> Floats:
    """Correlate a template with each place in a larger field. Whatever is flat correlates with nothing."""
    windows = sliding_window_view(field, template.shape)
    windows = windows.reshape(*windows.shape[:2], -1)
    centred = template.ravel() - template.mean()
    spread = np.einsum("yxn,yxn->yx", windows, windows) - windows.sum(2) ** 2 / template.size
    return windows @ centred / np.sqrt(np.maximum(spread, 1e-2) * max(centred @ centred, 1e-2))


def _resized(image: Image.Image, width: float, height: float, box: Any = None) -> Floats:
    return np.asarray(image.resize((int(width), int(height)), Image.Resampling.BILINEAR, box))


def _ranked(image: Image.Image) -> Image.Image:
    """Replace brightness by its rank about the median, which no tone curve changes."""
    grey = image.convert("L")
    grey.thumbnail((6 * SIDE, 6 * SIDE), Image.Resampling.BOX)
    counts = np.array(grey.histogram())
    ranks = (counts.cumsum() - counts / 2) / counts.sum() - 0.5
    return Image.fromarray(ranks.astype(np.float32)[np.asarray(grey)])


def _without_bars(preview: Pixels) -> Pixels:
    """Cut equal bars of one colour from opposite sides, and the line that compression has blurred into each."""
    is_bar = np.abs(preview.astype(np.int16) - preview[0, 0]).max(2) < BAR_LEVELS
    cuts = []
    for axis in (1, 0):
        lines = is_bar.mean(axis) > 0.95
        bar = min(lines.argmin(), lines[::-1].argmin())
        cuts.append(slice(bar + 1, -bar - 1) if 0 < bar < len(lines) // 3 else slice(None))
    return preview[tuple(cuts)]
