"""Training the denoiser."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from daylit.nn.layers import full_precision
from daylit.nn.networks import steered
from daylit.nn.networks.denoiser import Denoiser
from daylit.nn.networks.denoiser import denoise as denoise_at_half_size
from daylit.rendering.noise import LEVEL
from daylit.training.checkpoint import recipe_of
from daylit.training.data.camera import Rng
from daylit.training.data.pairs import pick
from daylit.training.denoise.examples import GREY_SHARE, Example
from daylit.training.denoise.sets import ExampleSets, load_sets
from daylit.training.loop import Schedule, TrainingTask
from daylit.training.muon import with_muon
from daylit.training.run import Run

SCHEDULE = Schedule(steps=30000, batch=16, learning_rate=4e-3, weight_decay=0.01)
#: What a run of the half-size denoiser followed. Its checkpoint resumes with the same.
HALF_SIZE_SCHEDULE = Schedule(steps=30000, batch=16, learning_rate=3e-3, weight_decay=0.01)
#: The side of a training crop, in pixels.
CROP = 80
#: The share of crops from each set.
SHARES = {"invented": 0.58, "lol": 0.27, "stills": 0.15}
#: An error of this size, where white is 1, is as good as none.
HARMLESS = 0.8 * LEVEL
#: The weight in the loss of `_similarity`. More leaves more fine grain, where less leaves skin waxy.
STRUCTURE = 3.0


def _crop(rng: Rng, example: Example, side: int) -> Example:
    """Cut a square, mostly along JPEG's blocks as tiles are. Make some grey, and misjudge the noise a little."""
    step = 8 if rng.random() < 0.7 else 1
    top, left = (step * rng.integers((length - side) // step + 1) for length in example.source.shape[:2])
    down, across, turned = rng.integers(2, size=3).tolist()
    parts = [p[top : top + side, left : left + side][:: 1 - 2 * down, :: 1 - 2 * across] for p in example[:3]]
    colours = [1, 1, 1] if rng.random() < GREY_SHARE else slice(None)
    source, lifted, clean = (part.transpose(2, turned, 1 - turned)[colours] for part in parts)
    return Example(source, lifted, clean, example.noise * 2 ** rng.normal(-0.1, 0.25), example.toe_gain)


def _stacked(crops: Sequence[Example]) -> tuple[Tensor, ...]:
    *pictures, noise, toe_gain, _ = zip(*crops, strict=True)
    numbers = (torch.tensor(values, dtype=torch.float32).view(-1, 1, 1, 1) for values in (noise, toe_gain))
    return *(torch.from_numpy(np.stack(side)).contiguous() / 255 for side in pictures), *numbers


def _similarity(first: Tensor, second: Tensor) -> Tensor:
    """Return SSIM's contrast and structure term over 4×4 blocks. In a loss it keeps texture that L1 smooths away."""
    moments = torch.cat([first, second, first * first + second * second, first * second], 1)
    blocks = moments.unflatten(2, (-1, 4)).mean(3).unflatten(3, (-1, 4)).mean(4)
    mean_first, mean_second, squares, product = blocks.chunk(4, 1)
    spread = squares - mean_first**2 - mean_second**2
    return ((2 * (product - mean_first * mean_second) + 0.03**2) / (spread + 0.03**2)).mean()


class DenoiseTask(TrainingTask):
    """Learn from the sets in `SHARES`. Any of them may be absent."""

    def __init__(self, train: ExampleSets, held_out: ExampleSets) -> None:
        self.network = steered.SteeredDenoiser()
        self.denoise: Callable[..., Tensor] = steered.denoise
        self.train, self.held_out = train, held_out
        self.recipe = {"optimiser": "Muon", "data": {kind: len(examples) for kind, examples in train.items()}}

    def optimisers(self, schedule: Schedule) -> list[torch.optim.Optimizer]:
        return with_muon(self.network, schedule.learning_rate, schedule.weight_decay)

    def batch(self, rng: Rng, size: int) -> tuple[Tensor, ...]:
        shares = np.array([SHARES[kind] for kind in self.train])
        kinds = rng.choice(list(self.train), size, p=shares / shares.sum())
        return _stacked([_crop(rng, pick(rng, self.train[kind]), CROP) for kind in kinds])

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        source, lifted, clean, noise, toe_gain = batch
        cleaned = self.denoise(network, source, lifted, noise, toe_gain, 1.0)
        with full_precision(clean):
            # In decibels, smearing a clean photo costs as much as leaving a noisy one.
            error = (cleaned - clean) / HARMLESS
            blotches = functional.avg_pool2d(error - error.mean(1, keepdim=True), 4)  # they show more than their size
            in_all, in_colour = (part.square().mean((1, 2, 3)).log1p().mean() for part in (error, 2 * blotches))
            return 0.1 * in_all + 0.025 * in_colour + STRUCTURE * (1 - _similarity(cleaned, clean))

    def validate(self, network: nn.Module) -> dict[str, float]:
        scores, rng = {}, np.random.default_rng(0)
        for kind, examples in self.held_out.items():
            side = min(256, *(min(example.source.shape[:2]) for example in examples)) // 16 * 16
            crops = [_crop(rng, example, side) for example in examples[:: 1 + len(examples) * side**2 // 2**22]]
            source, lifted, clean, noise, toe_gain = _stacked(crops)
            cleaned = self.denoise(network, source, lifted, noise, toe_gain, 1.0).clamp(0, 1)
            before, after = ((one - clean).square().mean((1, 2, 3)) + HARMLESS**2 for one in (lifted, cleaned))
            scores[f"{kind} dB gained"] = 10 * (before / after).log10().mean().item()
            scores[f"{kind} structure"] = _similarity(cleaned, clean).item()
        return scores


class HalfSizeTask(DenoiseTask):
    """Finish a run of the half-size denoiser from its checkpoint."""

    optimisers = TrainingTask.optimisers

    def __init__(self, train: ExampleSets, held_out: ExampleSets) -> None:
        super().__init__(train, held_out)
        self.network, self.denoise, self.recipe = Denoiser(), denoise_at_half_size, {}


def train_denoiser(run: Run, data: Path) -> None:
    """Train on a whole data folder, or on any folder of good photos."""
    sets = load_sets(data)
    if run.checkpoint.exists() and "optimiser" not in recipe_of(run.checkpoint):  # the half-size recipe names none
        run.train(HalfSizeTask(*sets), HALF_SIZE_SCHEDULE, "denoise", CROP // 2)
    else:
        run.train(DenoiseTask(*sets), SCHEDULE, "denoise", CROP // 4)
