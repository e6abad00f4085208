"""The photo sets that the shipped networks learn from, in the folder layout that docs/training.md gives."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from daylit.errors import DataError
from daylit.training.data.csv_files import read_table
from daylit.training.data.fusion import fuse
from daylit.training.data.graphics import draw_graphic
from daylit.training.data.pairs import Pair, is_held_out
from daylit.training.data.reading import pictures_in, read_rgb

#: Good photos are kept at this many pixels along their longer side.
LONGEST = 640
#: A good photo with a lower mean would teach a network to leave dark photos alone.
LEAST_GOOD_MEAN = 0.25 * 255
#: LOL's pairs of one scene have neighbouring numbers, so runs of this many are held out together.
LOL_RUN = 20
#: A bracket's target is backlit if over a quarter of its pixels are below this level.
SHADOW_LEVEL = 0.18 * 255


@dataclass
class Corpus:
    """Pairs by kind. A photo that needs nothing is its own target."""

    lol: list[Pair] = field(default_factory=list)
    under: list[Pair] = field(default_factory=list)
    over: list[Pair] = field(default_factory=list)
    #: Backlit brackets, with a fusion of their brighter frames as the target.
    fused: list[Pair] = field(default_factory=list)
    good: list[Pair] = field(default_factory=list)
    #: The darkest of the good photos, which are lifted a little.
    dim: list[Pair] = field(default_factory=list)
    #: The targets of `lol` and `under`, which a second pass must leave alone.
    settled: list[Pair] = field(default_factory=list)
    graphics: list[Pair] = field(default_factory=list)

    def split(self) -> tuple["Corpus", "Corpus"]:
        """Return the training part and the held-out part."""
        parts = [
            Corpus(**{kind: [p for p in pairs if is_held_out(p.scene) == held] for kind, pairs in vars(self).items()})
            for held in (False, True)
        ]
        return parts[0], parts[1]

    def describe(self) -> dict[str, int]:
        """Count the pairs of each kind."""
        return {kind: len(pairs) for kind, pairs in vars(self).items()}


def load_corpus(root: Path) -> tuple[Corpus, Corpus]:
    """Read the `train` rows and folders under `root`, and split them by scene. Test data is never opened."""
    corpus = Corpus(lol=load_lol(root / "lol"))
    corpus.settled += [Pair(pair.target, pair.target, pair.scene) for pair in corpus.lol[::2]]
    _add_brackets(corpus, root / "brackets")
    for path in pictures_in(root / "good" / "train"):
        photo = read_rgb(path, LONGEST)
        (corpus.good if photo[::4, ::4].mean() > LEAST_GOOD_MEAN else corpus.dim).append(Pair(photo, photo, path.stem))
    rng = np.random.default_rng(0)
    for pair in corpus.good[::2]:
        drawing = draw_graphic(rng, pair.input)
        corpus.graphics.append(Pair(drawing, drawing, pair.scene))
    train, held_out = corpus.split()
    for kind in ("lol", "under", "good"):
        if not (getattr(train, kind) and getattr(held_out, kind)):
            raise DataError(root, f"too few scenes of the kind {kind!r} to train on some and validate on others")
    return train, held_out


def load_lol(folder: Path) -> list[Pair]:
    """Read LOL's training pairs, less those that `train.csv` has a note against."""
    inputs, targets = (
        {path.stem: path for path in pictures_in(folder / "train" / side)} for side in ("input", "target")
    )
    names = [row["name"] for row in read_table(folder / "train.csv", ["name", "note"]) if not row["note"]]
    return [
        Pair(read_rgb(inputs[name]), read_rgb(targets[name]), f"lol{int(name) // LOL_RUN}")
        for name in names
        if name in inputs and name in targets
    ]


def _add_brackets(corpus: Corpus, folder: Path) -> None:
    scenes = defaultdict(list)
    for row in read_table(folder / "pairs.csv", ["input", "target", "scene", "split", "kind"]):
        if row["split"] == "train":
            scenes[f"bracket{row['scene']}"].append(row)
    for scene, rows in scenes.items():
        target = read_rgb(folder / rows[0]["target"])
        frames = [(row["kind"], read_rgb(folder / row["input"])) for row in rows]
        brighter = [frame for kind, frame in frames if kind == "over"]
        corpus.under += [Pair(frame, target, scene) for kind, frame in frames if kind != "over"]
        corpus.over += [Pair(frame, target, scene) for frame in brighter]
        if brighter and (target[::4, ::4].max(2) < SHADOW_LEVEL).mean() > 0.25:
            corpus.fused.append(Pair(target, fuse([target, *brighter]), scene))
        else:
            corpus.settled.append(Pair(target, target, scene))
