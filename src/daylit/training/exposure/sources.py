"""Everything that the shipped network learns from, in the folder layout that docs/training.md gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from daylit.pixels.sampling import thumbnail
from daylit.pixels.types import Floats, Pixels
from daylit.training.data.csv_files import read_table
from daylit.training.data.graphics import draw_graphic
from daylit.training.data.pair_files import find_pairs
from daylit.training.data.pairs import Pair, is_held_out, lol_scene
from daylit.training.data.pool import SIDE, PoolPhoto, load_pool
from daylit.training.data.reading import read_rgb
from daylit.training.illuminant.camera_sets import load_illuminants

#: The camera sets that are used if present. Gehler-Shi is not among them: it stays a test of unseen cameras.
CAMERA_SETS = ("nus", "cube", "tau")
#: One graphic is drawn for this many photos, up to this many.
PHOTOS_PER_GRAPHIC, MOST_GRAPHICS = 16, 2000


@dataclass
class Sources:
    """Photos and pairs at `SIDE`×`SIDE`. Any kind may be empty."""

    photos: list[PoolPhoto] = field(default_factory=list)
    #: Real dark shots with a good one of the same scene: LOL's kind, and frames of exposure brackets.
    pairs: list[Pair] = field(default_factory=list)
    brackets: list[Pair] = field(default_factory=list)
    #: An expert's finished photos.
    retouched: list[PoolPhoto] = field(default_factory=list)
    #: Linear camera RGB with its measured light divided out, so that its greys are truly grey.
    balanced: list[Floats] = field(default_factory=list)
    graphics: list[Floats] = field(default_factory=list)

    def describe(self) -> dict[str, int]:
        """Count each kind, and the photos that have labels."""
        counts = {kind: len(items) for kind, items in vars(self).items()}
        return counts | {"labelled": sum(photo.tone != "unlabelled" for photo in self.photos)}


def reduced(rgb: Pixels) -> Floats:
    """Reduce a picture as a thumbnail is, keeping the fractions of a level that a very dark one consists of."""
    return thumbnail(rgb, SIDE)[..., :3].astype(np.float16)


def reduced_pairs(pairs: Iterable[Pair]) -> list[Pair]:
    """Reduce both sides of each pair."""
    return [Pair(reduced(pair.input), reduced(pair.target), pair.scene) for pair in pairs]


def from_photos(photos: list[PoolPhoto]) -> tuple[Sources, Sources]:
    """Split photos into a training part and a held-out one, and draw graphics for each."""
    parts = [Sources([photo for photo in photos if photo.is_held_out == held]) for held in (False, True)]
    rng = np.random.default_rng(0)
    for part in parts:
        shown = [photo.pixels[..., :3] for photo in part.photos]
        part.graphics = [reduced(draw_graphic(rng, shown)) for _ in shown[::PHOTOS_PER_GRAPHIC][:MOST_GRAPHICS]]
    return parts[0], parts[1]


def load_sources(root: Path) -> tuple[Sources, Sources]:
    """Read the training data under `root`, and split it by scene. Test data is never opened."""
    train, held_out = from_photos(load_pool(root / "pool", root / "masks", labelled=True))
    read = cache(lambda path: reduced(read_rgb(path)))

    def add(kind: str, before: Path, after: Path, scene: str) -> None:
        getattr(held_out if is_held_out(scene) else train, kind).append(Pair(read(before), read(after), scene))

    for before, after in find_pairs(root / "lol", print).train:
        add("pairs", before, after, lol_scene(before.stem))
    for row in read_table(root / "brackets" / "pairs.csv", ["input", "target", "scene", "split", "kind"]):
        if row["split"] == "train" and row["kind"] == "under":
            add(
                "brackets",
                root / "brackets" / row["input"],
                root / "brackets" / row["target"],
                f"bracket{row['scene']}",
            )
    # The others in that folder are BSDS500's, which the pool holds out.
    train.retouched = [photo for photo in load_pool(root / "good" / "train") if not photo.name.startswith("bsds")]
    if folders := [root / "illuminants" / name for name in CAMERA_SETS if (root / "illuminants" / name).is_dir()]:
        cameras = load_illuminants(folders)
        train.balanced = list((cameras.images / cameras.illuminants[:, None, None]).astype(np.float16))
    return train, held_out
