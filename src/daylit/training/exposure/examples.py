"""The examples that the exposure network learns from: real pairs, and good photos with their light spoilt."""

from collections.abc import Callable

import numpy as np

from daylit.pixels.sampling import thumbnail
from daylit.pixels.types import Floats
from daylit.training.data.camera import Rng
from daylit.training.data.corpus import Corpus
from daylit.training.data.pairs import pick, random_view
from daylit.training.exposure import relighting
from daylit.training.exposure.relighting import Example

DEGRADATIONS: dict[str, Callable[[Rng, Floats], Example]] = {
    spoil.__name__: spoil
    for spoil in (relighting.lowered, relighting.flattened, relighting.backlit, relighting.night, relighting.raised)
}


def draw_example(rng: Rng, corpus: Corpus, kind: str, least: float = 0.7) -> Example:
    """Return an input thumbnail, and its target at every fourth pixel."""
    pair = pick(rng, getattr(corpus, "good" if kind in DEGRADATIONS else kind))
    before, after = random_view(rng, pair, least)
    source = thumbnail(before)
    target = source if pair.target is pair.input else thumbnail(after)
    if least < 1:
        source, target = _recoloured(rng, source, target)
    if kind in DEGRADATIONS:
        source, target = DEGRADATIONS[kind](rng, source)
    elif kind == "dim":
        source, target = relighting.dimmed(rng, source)
    elif kind == "good" and least < 1 and rng.random() < 0.25:
        source, target = relighting.high_key(rng, source)
    elif kind == "over":
        target = relighting.towards(source, target)
    elif kind in ("lol", "under") and least < 1:
        source = source ** (2 ** rng.normal(0, 0.04)) * 2 ** -abs(rng.normal(0, 0.15) if kind == "lol" else 0)
    if kind not in ("lol", "graphics") and least < 1 and rng.random() < 0.4:
        source = relighting.with_noise(rng, source)
    if least < 1 and rng.random() < 0.08:
        source = relighting.with_glints(rng, source)
    return source, target[::4, ::4, :3]


def _recoloured(rng: Rng, source: Floats, target: Floats) -> Example:
    """Change the colours of both sides alike, so that the network cannot recognise a scene by them."""
    chance = rng.random()
    if chance < 0.6:
        return source, target
    matrix = np.eye(4, dtype=np.float32)
    if chance < 0.65:
        matrix[:3, :3] = 1 / 3
    elif chance < 0.72:
        matrix[:3, :3] = rng.permutation(np.eye(3))
    else:
        gains = np.exp(rng.normal(0, 0.06, 3))
        saturation = rng.uniform(0.7, 1.15)
        matrix[:3, :3] = (saturation * np.eye(3) + (1 - saturation) / 3) * gains / gains.max()
    return np.clip(source @ matrix, 0, 1), np.clip(target @ matrix, 0, 1)
