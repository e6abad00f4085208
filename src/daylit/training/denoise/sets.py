"""Reading the denoiser's data, in the folder layout that docs/training.md gives. Test data is never opened."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from daylit.errors import DataError
from daylit.training.data.pair_files import find_pairs
from daylit.training.data.pairs import Pair, is_held_out, lol_scene
from daylit.training.data.reading import pictures_in, read_rgb
from daylit.training.denoise.cloth import cloth
from daylit.training.denoise.examples import Example, invented_example, lifted_example, still_example

ExampleSets = dict[str, list[Example]]
#: Good photos are kept at this many pixels along their longer side.
LONGEST = 640
#: At most this many examples are invented, and at most so many from one photo.
INVENTED, SHOTS_PER_PHOTO = 12000, 4
#: One photo in this many gives way to a picture of cloth.
PHOTOS_PER_CLOTH = 30
#: A large real pair is cut into squares of this side, and one in `SQUARE_STEP` each way is kept.
SQUARE, SQUARE_STEP = 256, 2


def load_sets(root: Path) -> tuple[ExampleSets, ExampleSets]:
    """Return the examples to train on and those held out, from a data folder or any folder of good photos."""
    rng = np.random.default_rng(0)
    folders = [folder for folder in (root / "pool", root / "good" / "train") if folder.is_dir()] or [root]
    photos = [path for folder in folders for path in pictures_in(folder)]
    if len(photos) < 2:
        raise DataError(root, "needs at least two photos")
    photos = [photos[index] for index in rng.permutation(len(photos))[:INVENTED]]
    train: ExampleSets = {}
    held_out: ExampleSets = {}
    for index, path in enumerate(photos):
        photo = cloth(rng) if (index + 1) % PHOTOS_PER_CLOTH == 0 else read_rgb(path, LONGEST)
        shots = min(SHOTS_PER_PHOTO, INVENTED // len(photos))
        examples = (held_out if index % 32 == 0 else train).setdefault("invented", [])
        examples += [invented_example(rng, photo) for _ in range(shots)]
    for dark, lit in find_pairs(root / "lol", print).train if (root / "lol" / "train").is_dir() else ():
        pair = Pair(read_rgb(dark), read_rgb(lit), lol_scene(dark.stem))
        if example := lifted_example(pair):
            (held_out if is_held_out(pair.scene) else train).setdefault("lol", []).append(example)
    for pair in still_pairs(root / "stills" / "train") if (root / "stills" / "train").is_dir() else ():
        (held_out if is_held_out(pair.scene) else train).setdefault("stills", []).append(still_example(rng, pair))
    return train, held_out


def still_pairs(folder: Path) -> Iterator[Pair]:
    """Read squares of each noisy CAMERA_SCENE_real and its CAMERA_SCENE_mean, the mean of many such shots."""
    paths = {path.stem.lower(): path for path in pictures_in(folder)}
    for name in [name.removesuffix("_real") for name in paths if name.endswith("_real")]:
        if f"{name}_mean" not in paths:
            raise DataError(paths[f"{name}_real"], "has no mean beside it")
        noisy, mean = (read_rgb(paths[f"{name}_{side}"]) for side in ("real", "mean"))
        if noisy.shape != mean.shape:
            raise DataError(paths[f"{name}_real"], "is not the size of its mean")
        for top in range(0, noisy.shape[0] - SQUARE + 1, SQUARE * SQUARE_STEP):
            for left in range(0, noisy.shape[1] - SQUARE + 1, SQUARE * SQUARE_STEP):
                square = np.s_[top : top + SQUARE, left : left + SQUARE]
                yield Pair(noisy[square].copy(), mean[square].copy(), name.rpartition("_")[2])
