"""Photos and before/after pairs held in memory, and random views of them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from daylit.pixels.metrics import psnr
from daylit.pixels.sampling import SIZE, thumbnail
from daylit.pixels.types import Floats, Pixels
from daylit.rendering.pixel_pass import PixelPass
from daylit.training.data.camera import Rng

Item = TypeVar("Item")
#: LOL's pairs of one scene have neighbouring numbers, so runs of this many are held out together.
LOL_RUN = 20


@dataclass(frozen=True)
class Pair:
    """An input and what it should become. Pairs of one `scene` are never split between training and validation."""

    input: Pixels
    target: Pixels
    scene: str


def is_held_out(scene: str, one_in: int = 8) -> bool:
    """Assign a scene to validation by its name alone, so that adding data moves no scene across."""
    return zlib.crc32(scene.encode()) % one_in == 0


def lol_scene(number: str) -> str:
    """Name the scene of one of LOL's pairs."""
    return f"lol{int(number) // LOL_RUN}"


def pick(rng: Rng, items: Sequence[Item]) -> Item:
    """Draw one item."""
    return items[int(rng.integers(len(items)))]


def random_view(rng: Rng, pair: Pair, least: float) -> tuple[Pixels, Pixels]:
    """Crop both sides alike, keeping at least `least` of each axis, and mirror them half of the time."""
    window = []
    for length in pair.input.shape[:2]:
        kept = max(1, round(length * rng.uniform(least, 1)))
        start = rng.integers(length - kept + 1)
        window.append(slice(start, start + kept))
    step = -1 if rng.random() < 0.5 else 1
    return pair.input[tuple(window)][:, ::step], pair.target[tuple(window)][:, ::step]


def stacked(pictures: Sequence[Floats]) -> Tensor:
    """Stack H×W×C arrays into an N×C×H×W float32 tensor."""
    return torch.from_numpy(np.stack(pictures).astype(np.float32, copy=False)).permute(0, 3, 1, 2).contiguous()


def fingerprint(pairs: Sequence[Pair]) -> str:
    """Stand for the pairs' pixels, so that a run is not resumed on other data."""
    samples = b"".join(side[::16, ::16].tobytes() for pair in pairs for side in (pair.input, pair.target))
    return f"{zlib.crc32(samples):08x}"


def pair_scores(network: nn.Module, pairs: Sequence[Pair], size: int = SIZE) -> dict[str, float]:
    """Return the mean PSNR of a network's results, and that of leaving the inputs unchanged."""
    grids = (network(stacked([thumbnail(pair.input, size)]))[0].numpy() for pair in pairs)
    scores = [
        [psnr(side, pair.target) for side in (PixelPass(grid).apply(pair.input), pair.input)]
        for grid, pair in zip(grids, pairs, strict=True)
    ]
    return dict(zip(("dB", "dB with the input unchanged"), np.mean(scores, 0).tolist(), strict=True))
