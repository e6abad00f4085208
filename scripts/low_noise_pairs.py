"""Lay out pairs like the exposure paper's own, under-exposed but hardly noisy, for `daylit eval ablation`.

    python scripts/low_noise_pairs.py DATA PAIRS [NOISE]

DATA is laid out as docs/training.md describes. Half of the pairs are its under-exposed brackets, and half are good
photos of its pool, spoilt. NOISE adds grain of so many 8-bit levels to every input, as a control.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from daylit.pixels.types import Floats, from_unit, to_unit
from daylit.training.data.camera import ToneCurve
from daylit.training.data.csv_files import read_table
from daylit.training.data.pool import is_held_out_photo, photos_by_name, pool_labels
from daylit.training.exposure import bad_light

#: Every picture is squeezed to this many pixels each way.
SIDE = 256


def read(path: Path) -> Floats:
    return to_unit(np.asarray(Image.open(path).convert("RGB").resize((SIDE, SIDE), Image.Resampling.LANCZOS)))


def pairs_of(data: Path, split: str) -> Iterator[tuple[Floats, Floats]]:
    rows = read_table(data / "brackets" / "pairs.csv", ["input", "target", "split", "kind"])
    brackets = [row for row in rows if (row["split"], row["kind"]) == (split, "under")]
    for row in brackets:
        yield read(data / "brackets" / row["input"]), read(data / "brackets" / row["target"])
    paths, rng = photos_by_name(data / "pool"), np.random.default_rng(0)
    good = [
        paths[name]
        for name, (tone, colour, skin) in pool_labels().items()
        if name in paths and tone == colour == "good" and is_held_out_photo(name, skin) == (split == "test")
    ]
    for index in rng.permutation(len(good))[: len(brackets)]:
        curve = ToneCurve.draw(rng)
        light = curve.invert(read(good[index]).transpose(2, 0, 1))
        sides = bad_light.murky(rng, light) if index % 3 else bad_light.under_exposed(rng, light, rng.uniform(1, 3))
        dark, lit = (curve.render(side).transpose(1, 2, 0) for side in sides)
        yield dark, lit


def main(data: Path, folder: Path, noise: float) -> None:
    rng = np.random.default_rng(0)
    for split in ("train", "test"):
        for number, (dark, lit) in enumerate(pairs_of(data, split)):
            for side, picture in (("input", dark + rng.normal(0, noise / 255, dark.shape)), ("target", lit)):
                (folder / split / side).mkdir(parents=True, exist_ok=True)
                Image.fromarray(from_unit(picture)).save(folder / split / side / f"{number}.png", compress_level=1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]) if sys.argv[3:] else 0.0)
