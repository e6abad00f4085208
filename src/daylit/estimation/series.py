"""Corrections that agree across a series: a time-lapse, a panorama, or the photos of one event.

Neighbours that show some of the same view form a run. Their difference in exposure and colour is measured
where they overlap and is evened out, and the run shares one curve. Runs are then drawn towards one another.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from daylit.correction import Correction
from daylit.estimation import policy
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.overlap import light_ratio
from daylit.estimation.summary import PictureSummary
from daylit.pixels import grid as grids
from daylit.pixels.transfer import LUMINANCE, to_linear
from daylit.pixels.types import Floats
from daylit.settings import PixelSettings

#: A run of more frames than this is a time-lapse, whose light may drift. It is smoothed over DRIFT frames each way.
LONGEST_STILL, DRIFT = 40, 12
#: A run takes the series' white balance if its own is this near, in natural logarithms of the channels.
SAME_LIGHT = 0.3
#: The share of the way to the series' brightness that a run is moved, and the most stops.
PULL, MOST_PULL = 0.8, 1.5


def _smoothed(values: Floats, index: int) -> Floats:
    """Return the mean of a short run's values, or a long one's local trend at `index`."""
    if len(values) <= LONGEST_STILL:
        return values.mean(0)
    near = np.arange(max(index - 3 * DRIFT, 0), min(index + 3 * DRIFT + 1, len(values)))
    weights = np.exp(-0.5 * ((near - index) / DRIFT) ** 2)
    return np.tensordot(weights / weights.sum(), values[near], 1)


def match_series(
    count: int, thumbnail: Callable[[int], Floats], corrector: ArrayCorrector, options: PixelSettings
) -> Iterator[Correction]:
    """Yield a correction for each of `count` thumbnails, which are in the order that they were shot.

    Screenshots and blank frames are no part of the series, and a black-and-white photo takes no colour from it.
    """
    has_colour = {}
    for index in range(count):
        prediction = corrector.predict(PictureSummary(thumbnail(index), 0.0))
        if corrector.network.sets_colour or policy.is_photo(prediction) > 0.5:
            has_colour[index] = bool(policy.has_colour(prediction))
    photos = list(has_colour)
    matched = _matched(len(photos), lambda place: thumbnail(photos[place]), corrector, options)
    for index in range(count):
        if index not in has_colour:
            yield corrector.estimate_from(PictureSummary(thumbnail(index), 0.0), options)
        elif has_colour[index]:
            yield next(matched)
        else:
            found = next(matched)
            yield replace(found, illuminant=np.full(3, found.illuminant @ LUMINANCE))


def _matched(
    count: int, thumbnail: Callable[[int], Floats], corrector: ArrayCorrector, options: PixelSettings
) -> Iterator[Correction]:
    steps = [None, *(light_ratio(*pair) for pair in pairwise(map(thumbnail, range(count))))][:count]
    runs = [range(*ends) for ends in pairwise([*(index for index, step in enumerate(steps) if step is None), count])]

    lights, casts = np.zeros((2, count, 3))  # as logarithms
    for run in runs:
        offsets = np.cumsum([np.zeros(3), *(steps[index] for index in run[1:])], 0)
        lights[run] = offsets - [_smoothed(offsets, place) for place in range(len(run))]
        if len(run) <= LONGEST_STILL:  # come up to the brightest frame, which has the best tones to go by
            lights[run] -= (lights[run] @ LUMINANCE).max()
        for index in run:
            evened = corrector.balanced(thumbnail(index), np.exp(lights[index]), options)
            casts[index] = np.log(corrector.estimate_from(PictureSummary(evened, 0.0), options).illuminant)
        casts[run] = [_smoothed(casts[run], place) for place in range(len(run))]
    if len(runs) > 1:
        usual = np.median(casts, 0)
        casts[np.abs(casts - usual).max(1) < SAME_LIGHT] = usual
    lights = np.exp(lights + casts)
    # Lights multiply exactly only under von Kries, so what is left at each overlap is measured again.
    for index in (index for run in runs if len(run) <= LONGEST_STILL for index in run[1:]):
        left_over = light_ratio(*(corrector.balanced(thumbnail(at), lights[at], options) for at in (index - 1, index)))
        lights[index] *= 1 if left_over is None else np.exp(left_over)

    curves, levels = [], np.zeros(count)
    for index in range(count):
        alone = corrector.estimate_from(PictureSummary(thumbnail(index), 0.0), options, lights[index])
        curves.append(
            alone.grid
            if len(alone.grid) == grids.AFFINE_CHANNELS
            else grids.global_part(alone.grid)[..., :1, :1].copy()
        )
        result = Correction(alone.grid, lights[index]).rendering(thumbnail(index)).whole()
        levels[index] = np.log2(to_linear(result[..., :3].mean()) + 1e-4)
    run_levels = np.array([levels[run].mean() for run in runs])
    pulls = np.clip(PULL * (np.median(run_levels) - run_levels), -MOST_PULL, MOST_PULL).tolist() if runs else []
    for run, pull in zip(runs, pulls, strict=True):
        shared = np.stack([curves[index] for index in run])
        for place, index in enumerate(run):
            grid = np.broadcast_to(_smoothed(shared, place).astype(np.float32), grids.neutral(len(shared[0])).shape)
            grid = grids.exposed(grid, pull, keep_white=True) if pull else grid
            yield Correction(grid, lights[index], 0.0, options.adjustments, reasons=("It is matched to its series.",))
