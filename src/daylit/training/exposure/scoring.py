"""Scoring a corrector on pairs of photos."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from skimage.color import deltaE_ciede2000, rgb2lab
from skimage.metrics import structural_similarity

from daylit.errors import DataError
from daylit.estimation.corrector import ArrayCorrector
from daylit.media.sheet import thumbnail_image
from daylit.pixels.adaptation import adaptation_matrix
from daylit.pixels.metrics import psnr
from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import Pixels, from_unit, to_unit
from daylit.training.data.pair_files import Report, given_pairs
from daylit.training.data.reading import read_rgb

Pairs = Iterable[tuple[Pixels, Pixels]]
#: The sets that a data folder may hold.
SETS = ("lol", "brackets", "retouched", "good")
#: In linear sRGB: tungsten, warm LED, fluorescent and shade, as a daylight balance shows them.
LIGHTS = ((1.0, 0.50, 0.17), (1.0, 0.68, 0.40), (0.85, 1.0, 0.55), (0.62, 0.78, 1.0))
SHEET_ROWS = 12


def ssim(first: Pixels, second: Pixels) -> float:
    """Return the structural similarity of 8-bit RGB, with Gaussian weights as Wang et al. (2004) define it."""
    return float(
        structural_similarity(
            first, second, channel_axis=2, data_range=255, gaussian_weights=True, use_sample_covariance=False
        )
    )


def delta_e(first: Pixels, second: Pixels) -> float:
    """Return the mean CIEDE2000 difference of two sRGB pictures."""
    return float(deltaE_ciede2000(rgb2lab(to_unit(first)), rgb2lab(to_unit(second))).mean())


def read_pairs(files: list[tuple[Path, Path]]) -> Iterator[tuple[Pixels, Pixels]]:
    """Read pairs one at a time, at full size."""
    for before, after in files:
        source, target = read_rgb(before), read_rgb(after)
        if source.shape != target.shape or min(source.shape[:2]) < 11:
            raise DataError(before, f"is not the size of its target {after}, or is too small to score")
        yield source, target


def lowered(photos: Pairs) -> Pairs:
    """Lower each good photo by 1, 1.25 or 1.5 stops in linear light."""
    for index, (photo, _) in enumerate(photos):
        yield from_unit(to_srgb(to_linear(to_unit(photo)) * 2 ** -(1 + index % 3 / 4))), photo


def under_light(photo: Pixels, number: int) -> Pixels:
    """Put a photo under one of the `LIGHTS`, by CAT02, which no training example goes through."""
    matrix = np.linalg.inv(adaptation_matrix(np.array(LIGHTS[number % len(LIGHTS)]), "cat02"))
    return from_unit(to_srgb(to_linear(to_unit(photo)) @ matrix.T.astype(np.float32)))


def evaluate(
    corrector: ArrayCorrector, data: Path | None, inputs: Path | None, targets: Path | None, report: Report
) -> tuple[dict[str, dict[str, float]], list[list[Pixels]]]:
    """Score each set, and return the first few photos of each for a sheet."""
    sets = sets_in(data, inputs, targets, corrector.fix_picture, report)
    results = {name: score(corrector, pairs, name) for name, pairs in sets.items()}
    shown = [row for _, rows in results.values() for row in rows[: max(2, SHEET_ROWS // len(sets))]]
    return {name: scores for name, (scores, _) in results.items()}, shown


def sets_in(
    data: Path | None, inputs: Path | None, targets: Path | None, fix: Callable[[Pixels], Pixels], report: Report
) -> dict[str, Pairs]:
    """Return the test pairs of one set, or of every set in a data folder with those that are derived from them."""
    folders = [data / name for name in SETS if data and (data / name).is_dir()]
    places: list[Path | None] = [*folders] or [data]
    found = {(folder or inputs or Path()).name: given_pairs(folder, inputs, targets, report) for folder in places}
    files = {name: pairs.test or pairs.train for name, pairs in found.items()}
    sets: dict[str, Pairs] = {name: read_pairs(pairs) for name, pairs in files.items()}
    if folders and "good" in files:
        sets["lowered"] = lowered(read_pairs(files["good"]))
        sets["tinted"] = ((under_light(photo, n), photo) for n, (photo, _) in enumerate(read_pairs(files["good"])))
    if folders and "brackets" in files:
        sets["second pass"] = ((once := fix(source), once) for source, _ in read_pairs(files["brackets"]))
    return sets


def score(corrector: ArrayCorrector, pairs: Pairs, name: str) -> tuple[dict[str, float], list[list[Pixels]]]:
    """Return mean scores, those of leaving the input unchanged, and small before/after/target rows for a sheet."""
    rows = []
    sheet: list[list[Pixels]] = []
    for source, target in pairs:
        result = corrector.fix_picture(source)
        rows.append([measure(side, target) for side in (result, source) for measure in (psnr, ssim, delta_e)])
        if len(sheet) < SHEET_ROWS:
            sheet.append([thumbnail_image(side) for side in (source, result, target)])
    if not rows:
        raise DataError(name, "holds no photos to score")
    names = [f"{prefix}{measure}" for prefix in ("", "input_") for measure in ("psnr", "ssim", "delta_e")]
    means = dict(zip(names, np.mean(rows, 0).tolist(), strict=True))
    return {"photos": len(rows), **means, "worst_delta_e": max(row[2] for row in rows)}, sheet
