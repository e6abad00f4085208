"""The photo sets that the denoiser learns from, in the folder layout that docs/training.md gives."""

from dataclasses import dataclass, field
from pathlib import Path

from daylit.errors import DataError
from daylit.training.data.csv_files import read_table
from daylit.training.data.pairs import Pair, is_held_out
from daylit.training.data.reading import pictures_in, read_rgb

#: Good photos are kept at this many pixels along their longer side.
LONGEST = 640
#: LOL's pairs of one scene have neighbouring numbers, so runs of this many are held out together.
LOL_RUN = 20


@dataclass
class Corpus:
    """Pairs by kind. A photo that needs nothing is its own target."""

    lol: list[Pair] = field(default_factory=list)
    good: list[Pair] = field(default_factory=list)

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
    for path in pictures_in(root / "good" / "train"):
        photo = read_rgb(path, LONGEST)
        corpus.good.append(Pair(photo, photo, path.stem))
    train, held_out = corpus.split()
    for kind in ("lol", "good"):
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
