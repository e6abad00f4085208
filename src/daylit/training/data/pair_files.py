"""Finding before/after pairs on disk, and checking that each pair shows the same picture."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from daylit.errors import DataError, OptionError
from daylit.pixels.types import Floats, Pixels
from daylit.training.data.csv_files import read_table
from daylit.training.data.pairs import Pair
from daylit.training.data.reading import pictures_in, read_rgb

Report = Callable[[str], None]
#: The names that published sets give to their folders of inputs, and of targets.
INPUT_FOLDERS = ("input", "low", "before", "raw_photos", "raw", "original")
TARGET_FOLDERS = ("target", "high", "after", "expertc", "expert_c", "tiff16_c", "c")
#: FiveK's photos are a0001 to a5000. Those above this number are its test set.
FIVEK_LAST_TRAINING = 4500
#: A pair is misaligned if its edges correlate less than this, or match best when shifted.
LEAST_CORRELATION = 0.3


@dataclass
class PairFiles:
    """The paths of inputs and targets. `test` is what a published set keeps for scoring."""

    train: list[tuple[Path, Path]] = field(default_factory=list)
    test: list[tuple[Path, Path]] = field(default_factory=list)


def match_names(inputs: Path, targets: Path, report: Report) -> list[tuple[Path, Path]]:
    """Pair files by name, whatever their extension or letter case, and report those that have no partner."""
    sides: list[dict[str, list[Path]]] = [defaultdict(list), defaultdict(list)]
    for side, folder in zip(sides, (inputs, targets), strict=True):
        for path in pictures_in(folder):
            name = path.stem if _fivek_number(path) else path.relative_to(folder).with_suffix("").as_posix()
            side[name.casefold()].append(path)
    pairs = []
    for name in sorted(sides[0].keys() | sides[1].keys()):
        before, after = sides[0][name], sides[1][name]
        if len(before) == len(after) == 1:
            pairs.append((before[0], after[0]))
        else:
            for path in before + after:
                report(
                    f"skipped {path}: " + ("several files have this name" if before and after else "it has no partner")
                )
    return pairs


def _fivek_number(path: Path) -> int:
    found = re.match(r"a(\d{4})-", path.name)
    return int(found[1]) if found else 0


def _subfolder(folder: Path, names: tuple[str, ...]) -> Path | None:
    present = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    return next((present[name] for name in names if name in present), None)


def find_pairs(folder: Path, report: Report) -> PairFiles:
    """Read a set in the layout of LOL or FiveK, with a `pairs.csv`, or with `input` and `target` folders.

    Photos with no targets are their own targets.
    """
    if not folder.is_dir():
        raise DataError(folder, "no such folder")
    if (folder / "pairs.csv").exists():
        rows = read_table(folder / "pairs.csv", ["input", "target", "split"])
        parts = [
            [(folder / r["input"], folder / r["target"]) for r in rows if r["split"].lower() == s]
            for s in ("train", "test")
        ]
        return PairFiles(*parts)
    train, test = _subfolder(folder, ("train", "our485")), _subfolder(folder, ("test", "eval15"))
    if train or test:
        found = PairFiles(*(find_pairs(part, report).train if part else [] for part in (train, test)))
        if (folder / "train.csv").exists():  # a note marks a pair that is mispaired, or of a test scene
            noted = {row["name"] for row in read_table(folder / "train.csv", ["name", "note"]) if row["note"]}
            found.train = [pair for pair in found.train if pair[0].stem not in noted]
        return found
    inputs, targets = _subfolder(folder, INPUT_FOLDERS), _subfolder(folder, TARGET_FOLDERS)
    if not (inputs and targets):
        return PairFiles([(path, path) for path in pictures_in(folder)])
    return _by_number(match_names(inputs, targets, report))


def _by_number(pairs: list[tuple[Path, Path]]) -> PairFiles:
    """Set FiveK's test photos apart."""
    found = PairFiles()
    for pair in pairs:
        (found.test if _fivek_number(pair[0]) > FIVEK_LAST_TRAINING else found.train).append(pair)
    return found


def given_pairs(data: Path | None, inputs: Path | None, targets: Path | None, report: Report) -> PairFiles:
    """Return the pairs of a command that was given either a set or two folders."""
    if data and not (inputs or targets):
        return find_pairs(data, report)
    if inputs and targets and not data:
        return _by_number(match_names(inputs, targets, report))
    raise OptionError("give either DATA, or both --input and --target")


def load_pairs(files: list[tuple[Path, Path]], longest: int, report: Report) -> list[Pair]:
    """Read pairs at a common size, reporting and skipping those that are unreadable, cropped or misaligned."""
    pairs = []
    for before, after in files:
        try:
            source, target = read_rgb(before, longest), read_rgb(after, longest)
        except DataError as error:
            report(f"skipped {error}")
            continue
        if abs(np.log(source.shape[0] * target.shape[1] / (source.shape[1] * target.shape[0]))) > 0.01:
            report(f"skipped {before}: its target was cropped or turned")
            continue
        size = min(source.shape, target.shape)[1::-1]
        source, target = (
            np.asarray(Image.fromarray(side).resize(size, Image.Resampling.LANCZOS)) for side in (source, target)
        )
        if _is_aligned(source, target):
            pairs.append(Pair(source, target, before.stem))
        else:
            report(f"skipped {before}: its target is cropped, shifted or another photo")
    return pairs


def _edges(rgb: Pixels) -> Floats:
    grey = np.sqrt(np.asarray(Image.fromarray(rgb.mean(2, dtype=np.float32)).resize((192, 192), Image.Resampling.BOX)))
    edges = np.stack(np.gradient(grey))
    return edges / (np.linalg.norm(edges) + 1e-9)


def _is_aligned(source: Pixels, target: Pixels) -> bool:
    spectra = np.fft.rfft2(_edges(source)) * np.fft.rfft2(_edges(target)).conj()
    correlation = np.fft.irfft2(spectra.sum(0))
    return bool(correlation[0, 0] > max(LEAST_CORRELATION, 0.9 * correlation.max()))
