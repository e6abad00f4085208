"""Scoring a corrector on everyday photos that have labels and no targets.

The scores say that a photo was acted on, or left alone. Only the sheets say that it looks right.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from skimage.color import rgb2lab

from daylit.errors import DataError
from daylit.media.sheet import thumbnail_image
from daylit.pixels.types import Pixels
from daylit.training.data.csv_files import read_table
from daylit.training.data.pool import is_held_out_photo, photos_by_name, pool_labels
from daylit.training.data.reading import read_rgb
from daylit.training.exposure.scoring import delta_e, under_light

#: A good photo is left alone up to the first mean ΔE, and is spoilt beyond the second.
LEFT_ALONE, SPOILT = 2, 6
#: The share of each side that a reframing cuts, the share of the height that each black bar adds, and the most mean
#: change of a steady result, in 8-bit levels.
REFRAMING, BAR, STEADY = 0.06, 0.15, 5
#: Photos are scored at no more than this many pixels along their longer side.
LONGEST = 800
CASTS = ("warm", "blue", "green", "magenta")
LABELS = ("good", "dark", "backlit", *CASTS)
#: What the pool's labels of tone are scored as. The others are no clear case.
FLAWED_TONES = {"dark": "dark", "very dark": "dark", "backlit": "backlit"}


class LabelledPhoto(NamedTuple):
    """A file, one of `LABELS`, and for a portrait whether its skin is light or dark."""

    path: Path
    label: str
    skin: str = ""


def listed_in(folder: Path) -> list[LabelledPhoto]:
    """Read a folder's `labels.csv`, which has the columns `file` and `label`, and perhaps `skin`."""
    photos = []
    for row in read_table(folder / "labels.csv", ["file", "label"]):
        if row["label"].lower() not in LABELS:
            raise row.error(f"label is {row['label']!r}, which is none of {', '.join(LABELS)}")
        photos.append(LabelledPhoto(folder / row["file"], row["label"].lower(), row.get("skin", "").lower()))
    if not photos:
        raise DataError(folder / "labels.csv", "lists no photos")
    return photos


def held_out_of(pool: Path) -> list[LabelledPhoto]:
    """List the clear cases among the labelled photos of the pool that training holds out."""
    paths, photos = photos_by_name(pool), []
    for name, (tone, colour, skin) in pool_labels().items():
        is_good = tone in ("good", "on purpose") and colour in ("good", "on purpose", "monochrome")
        label = "good" if is_good else colour if colour in CASTS else FLAWED_TONES.get(tone)
        if name in paths and label and is_held_out_photo(name, skin):
            photos.append(LabelledPhoto(paths[name], label, skin))
    if not photos:
        raise DataError(pool, "holds none of the labelled photos; lay it out with scripts/gather_data.py")
    return photos


def is_acted_on(label: str, before: Pixels, after: Pixels) -> bool:
    """Tell whether a result has moved against the fault that `label` names."""
    if label in CASTS:
        red, green, blue = (np.array([side.mean((0, 1)) for side in (before, after)]) + 1).T
        warmer, greener = (np.diff(np.log(ratio))[0] for ratio in (red / blue, 2 * green / (red + blue)))
        return bool(
            {"warm": -warmer / 0.1, "blue": warmer / 0.1, "green": -greener / 0.04, "magenta": greener / 0.04}[label]
            >= 1
        )
    lightness = rgb2lab(before)[..., 0]
    rise = rgb2lab(after)[..., 0] - lightness
    if label == "dark":
        return bool(rise.mean() >= 5)
    darkest, brightest = np.quantile(lightness, [0.3, 0.8])
    return bool(rise[lightness <= darkest].mean() >= 8 and abs(rise[lightness >= brightest].mean()) <= 6)


def _trials(
    fix: Callable[[Pixels], Pixels], photo: LabelledPhoto, before: Pixels, after: Pixels
) -> Iterator[tuple[str, bool]]:
    """Yield the name of each score that the photo takes part in, and whether it counts."""
    if photo.label == "good":
        change = delta_e(before, after)
        yield "good: left alone", change <= LEFT_ALONE
        yield "good: spoilt", change > SPOILT
        if photo.skin:
            yield f"good, {photo.skin} skin: left alone", change <= LEFT_ALONE
    else:
        yield (
            "casts: reduced" if photo.label in CASTS else f"{photo.label}: lifted",
            is_acted_on(photo.label, before, after),
        )
    top, left, bar = (round(share * before.shape[axis]) for share, axis in ((REFRAMING, 0), (REFRAMING, 1), (BAR, 0)))
    barred = fix(np.pad(before, [(bar, bar), (0, 0), (0, 0)]))[bar : bar + len(before)]
    for name, first, second in (
        ("reframed", fix(before[top:, left:]), after[top:, left:]),
        ("between bars", barred, after),
    ):
        yield f"{name}: steady", np.abs(first.astype(np.int16) - second).mean() <= STEADY


def score_library(
    fix: Callable[[Pixels], Pixels], photos: list[LabelledPhoto]
) -> tuple[dict[str, dict[str, float]], list[list[Pixels]]]:
    """Return each score as a percentage, and small pictures of the photos that changed, before and after."""
    counts, changed = defaultdict(list), []
    tints: list[list[float]] = []
    for photo in photos:
        before = read_rgb(photo.path, LONGEST)
        after = fix(before)
        for name, counted in _trials(fix, photo, before, after):
            counts[name].append(counted)
        if photo.label == "good":
            tinted = under_light(before, len(tints))
            tints.append([delta_e(side[::2, ::2], before[::2, ::2]) for side in (tinted, fix(tinted))])
        if (before != after).any():
            changed.append([thumbnail_image(side, 240) for side in (before, after)])
    scores = {name: {"photos": len(row), "percent": 100 * float(np.mean(row))} for name, row in sorted(counts.items())}
    if tints:
        given, left = np.mean(tints, 0).tolist()
        scores["good, tinted: ΔE removed"] = {"photos": len(tints), "percent": 100 * (1 - left / given)}
    return scores, changed
