"""Training the shipped exposure network: one model for dark, backlit, flat, bright and good photos."""

from collections.abc import Callable
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from daylit.nn.exposure import ExposureNet
from daylit.nn.slicing import apply_grid
from daylit.pixels.thumbnail import thumbnail
from daylit.pixels.types import Floats
from daylit.training import relighting
from daylit.training.corpus import Corpus
from daylit.training.loop import Task
from daylit.training.pairs import pick, random_view, stacked
from daylit.training.relighting import Example
from daylit.training.rendering import Rng

#: The share of each kind of example: a kind of the corpus, or a way to spoil a good photo.
MIX = {
    "lol": 0.16, "under": 0.21, "over": 0.02, "fused": 0.02,
    "good": 0.165, "settled": 0.065, "graphics": 0.025, "dim": 0.035,
    "lowered": 0.11, "flattened": 0.09, "backlit": 0.065, "night": 0.025, "raised": 0.01,
}  # fmt: skip
SPOILERS: dict[str, Callable[[Rng, Floats], Example]] = {
    spoil.__name__: spoil
    for spoil in (relighting.lowered, relighting.flattened, relighting.backlit, relighting.night, relighting.raised)
}
#: An example needs correcting if its mean error, in units of full scale, is above this.
VISIBLE_ERROR = 0.02
#: The shares of held-out good photos for which the gate starts to open, and is fully open.
FALSE_ALARMS = (0.17, 0.06)


def draw_example(rng: Rng, corpus: Corpus, kind: str, least: float = 0.7) -> Example:
    """Return an input thumbnail, and its target at every fourth pixel."""
    pair = pick(rng, getattr(corpus, "good" if kind in SPOILERS else kind))
    before, after = random_view(rng, pair, least)
    source = thumbnail(before)
    target = source if pair.target is pair.input else thumbnail(after)
    if kind == "under" and least < 1:
        # A crop's own mean could be known only by recognising the scene. It is given the whole target's.
        target = _with_mean(target, pair.target[::8, ::8].mean() / 255)
    if least < 1:
        source, target = _recoloured(rng, source, target)
    if kind in SPOILERS:
        source, target = SPOILERS[kind](rng, source)
    elif kind == "dim":
        source, target = relighting.dimmed(rng, source)
    elif kind == "over":
        target = relighting.towards(source, target)
    elif kind in ("lol", "under") and least < 1:
        source = source ** (2 ** rng.normal(0, 0.04)) * 2 ** -abs(rng.normal(0, 0.15) if kind == "lol" else 0)
    if kind not in ("lol", "graphics") and least < 1 and rng.random() < 0.4:
        source = relighting.with_noise(rng, source)
    if least < 1 and rng.random() < 0.08:
        source = relighting.with_glints(rng, source)
    return source, target[::4, ::4, :3]


def _with_mean(thumbnail: Floats, mean: float) -> Floats:
    """Expose a thumbnail towards a mean, keeping black and white."""
    sample, gain = thumbnail[::4, ::4, :3], 1.0
    for _ in range(4):
        gain = min(
            max(gain * (mean / (gain * sample / (1 + (gain - 1) * sample) + 1e-3).mean().item()) ** 1.5, 0.4), 2.5
        )
    return np.float32(gain) * thumbnail / (1 + np.float32(gain - 1) * thumbnail)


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


class ExposureTask(Task):
    """Learn the curves from every example, and the gate from whether the example needed them."""

    def __init__(self, network: ExposureNet, train: Corpus, held_out: Corpus, mix: dict[str, float] = MIX) -> None:
        self.network, self.train = network, train
        self.recipe = {"mix": mix, "data": train.describe()}
        self.kinds = [kind for kind in mix if kind in SPOILERS or getattr(train, kind)]
        self.odds = np.array([mix[kind] for kind in self.kinds]) / sum(mix[kind] for kind in self.kinds)
        rng = np.random.default_rng(0)
        self.held_out = {}
        for kind in self.kinds:
            source = "good" if kind in SPOILERS else kind
            alone = [Corpus(**{source: [pair]}) for pair in getattr(held_out, source)]
            if alone:
                examples = [draw_example(rng, corpus, kind, least=1) for corpus in alone]
                self.held_out[kind] = [stacked(side) for side in zip(*examples, strict=True)]

    def batch(self, rng: Rng, size: int) -> tuple[Tensor, ...]:
        examples = [draw_example(rng, self.train, kind) for kind in rng.choice(self.kinds, size, p=self.odds)]
        return tuple(stacked(side) for side in zip(*examples, strict=True))

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        thumbnails, targets = batch
        exposure = cast(ExposureNet, network)
        shape, log_odds = exposure.propose(thumbnails)
        inputs = thumbnails[:, :3, ::4, ::4]
        needed = ((inputs - targets).abs().mean((1, 2, 3)) > VISIBLE_ERROR).float()
        difference = apply_grid(exposure.to_grid(shape), inputs) - targets
        error = (difference.square().mean((1, 2, 3)) + 1e-4).sqrt()
        # The gate protects good photos, so the curves need only lean towards leaving them alone.
        fit = 10 * (error * (0.25 + 0.75 * needed)).mean()
        gate = nn.functional.binary_cross_entropy_with_logits(log_odds[:, 0], 0.01 + 0.98 * needed)
        slopes = shape[:, 0]
        halos = slopes.diff(dim=2).square().mean() + slopes.diff(dim=3).square().mean()
        kinks = slopes[:, 1:].diff(n=2, dim=1).square().mean() + shape[:, 1:].diff(dim=2).square().mean()
        return fit + 0.3 * gate + 0.6 * halos + 0.05 * kinks + 0.02 * shape[:, 1:].square().mean()

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Give the PSNR of each kind on thumbnails, or, where nothing should change, the mean change in levels."""
        self.calibrate(network)
        scores = {}
        for kind, (thumbnails, targets) in self.held_out.items():
            difference = apply_grid(network(thumbnails), thumbnails[:, :3, ::4, ::4]) - targets
            decibels = -10 * difference.square().mean((1, 2, 3)).clamp(min=1e-6).log10()
            unchanged = kind in ("good", "settled", "graphics")
            scores[kind] = (255 * difference.abs() if unchanged else decibels).mean().item()
        return scores

    def calibrate(self, network: nn.Module) -> None:
        exposure = cast(ExposureNet, network)
        if "good" in self.held_out:
            exposure.gate.set_from(exposure.propose(self.held_out["good"][0])[1], FALSE_ALARMS)
        else:
            exposure.gate.ends.copy_(torch.tensor([-1e4, -1e3]))
