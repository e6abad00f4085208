"""Training the shipped exposure network: one model for dark, backlit, flat, bright and good photos."""

from itertools import repeat
from typing import cast

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn

from daylit.nn.networks.exposure import GOOD_MEAN, ExposureFeatures, ExposureNet
from daylit.nn.slicing import apply_grid
from daylit.training.data.camera import Rng
from daylit.training.data.corpus import Corpus
from daylit.training.data.pairs import stacked
from daylit.training.exposure.examples import DEGRADATIONS, draw_example
from daylit.training.loop import TrainingTask, is_leader, mixed_precision

#: The share of each kind of example: a kind of the corpus, or a way to spoil a good photo.
MIX = {
    "lol": 0.15, "under": 0.2, "over": 0.02, "fused": 0.03,
    "good": 0.175, "settled": 0.065, "graphics": 0.025, "dim": 0.035,
    "lowered": 0.1, "flattened": 0.09, "backlit": 0.075, "night": 0.025, "raised": 0.01,
}  # fmt: skip
#: An example needs correcting if its mean error, in units of full scale, is above this.
VISIBLE_ERROR = 0.02
#: The shares of held-out good photos for which the gate starts to open, and is fully open.
FALSE_ALARMS = (0.17, 0.06)
#: Examples are described this many at a time.
DESCRIBED = 32


class ExposureTask(TrainingTask):
    """Learn the mean and the gate from the targets' means, and the curves from reaching each target's true mean.

    Drawing and describing an example costs ten times a step on it. So a number of `examples` are made once.
    """

    def __init__(
        self, network: ExposureNet, train: Corpus, held_out: Corpus, mix: dict[str, float], examples: int, device: str
    ) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.recipe = {"mix": mix, "data": train.describe(), "examples": examples}
        kinds = [kind for kind in mix if kind in DEGRADATIONS or getattr(train, kind)]
        odds = np.array([mix[kind] for kind in kinds]) / sum(mix[kind] for kind in kinds)
        rng = np.random.default_rng(0)
        self.held_out = {}
        for kind in kinds:
            source = "good" if kind in DEGRADATIONS else kind
            alone = [Corpus(**{source: [pair]}) for pair in getattr(held_out, source)]
            if alone:
                drawn = [draw_example(rng, corpus, kind, least=1) for corpus in alone]
                self.held_out[kind] = [stacked(side) for side in zip(*drawn, strict=True)]
        console = Console(stderr=True, quiet=not is_leader())
        rounds = track(range(-(-examples // DESCRIBED)), "Drawing examples", console=console)
        parts = [self._described(rng, train, rng.choice(kinds, DESCRIBED, p=odds).tolist(), device) for _ in rounds]
        self.examples = [torch.cat(part) for part in zip(*parts, strict=True)]

    @torch.no_grad()
    def _described(self, rng: Rng, train: Corpus, kinds: list[str], device: str) -> list[Tensor]:
        drawn = map(draw_example, repeat(rng), repeat(train), kinds)
        thumbnails, targets = (stacked(side) for side in zip(*drawn, strict=True))
        with mixed_precision(torch.device(device)):
            features = cast(ExposureNet, self.network).describe(thumbnails.to(device))
        # A bracket's target is whichever frame fell nearest a good mean. How near is chance, which a network
        # could learn only by recognising the scene, so it is taught the good mean itself.
        is_bracket = torch.tensor([kind == "under" for kind in kinds])[:, None, None, None]
        means = torch.where(is_bracket, GOOD_MEAN, targets.mean((1, 2, 3), keepdim=True))
        return [part.cpu().half() for part in (thumbnails[:, :3, ::4, ::4], targets, means, *features)]

    def batch(self, rng: Rng, size: int) -> tuple[Tensor, ...]:
        chosen = rng.integers(len(self.examples[0]), size=size)
        return tuple(part[chosen].float() for part in self.examples)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        inputs, targets, means = batch[:3]
        exposure, features = cast(ExposureNet, network), ExposureFeatures(*batch[3:])
        needed = ((inputs - targets).abs().mean((1, 2, 3), keepdim=True) > VISIBLE_ERROR).float()
        wanted, log_odds = exposure.target_mean(features)
        shape = exposure.shape(features, targets.mean((1, 2, 3), keepdim=True) + 1e-3)
        difference = apply_grid(exposure.to_grid(shape), inputs[..., ::2, ::2]) - targets[..., ::2, ::2]
        error = (difference.square().mean((1, 2, 3), keepdim=True) + 1e-4).sqrt()
        miss = ((wanted - means).square() + 4e-4).sqrt()
        # The gate protects good photos, so the rest need only lean towards leaving them alone.
        fit = 10 * ((error + miss) * (0.1 + 0.9 * needed)).mean()
        gate = nn.functional.binary_cross_entropy_with_logits(log_odds, 0.01 + 0.98 * needed)
        slopes = shape[:, 0]
        halos = slopes.diff(dim=2).square().mean() + slopes.diff(dim=3).square().mean()
        kinks = slopes[:, 1:].diff(n=2, dim=1).square().mean() + shape[:, 1:].diff(dim=2).square().mean()
        return fit + 0.5 * gate + 0.5 * halos + 0.04 * kinks + 0.015 * shape[:, 1:].square().mean()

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
            exposure.gate.set_from(exposure.target_mean(exposure.describe(self.held_out["good"][0]))[1], FALSE_ALARMS)
        else:
            exposure.gate.ends.copy_(torch.tensor([-1e4, -1e3]))
