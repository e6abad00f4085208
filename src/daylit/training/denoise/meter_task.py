"""Training the noise meter, on the denoiser's examples."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from daylit.estimation.noise_level import PATCH, patches_at
from daylit.nn.networks.noise_meter import NoiseMeter, roughness
from daylit.pixels.types import Floats, Pixels, from_unit, to_unit
from daylit.rendering.noise import LEVEL
from daylit.training.data.camera import Rng, log_uniform
from daylit.training.data.pairs import pick
from daylit.training.denoise.examples import Example
from daylit.training.denoise.sets import ExampleSets, load_sets
from daylit.training.loop import Schedule, TrainingTask
from daylit.training.muon import with_muon
from daylit.training.run import Run

SCHEDULE = Schedule(steps=12000, batch=32, learning_rate=4e-3, weight_decay=0.02)
#: A step sees SIDE × SIDE patches of each example.
SIDE = 6
#: The share of examples from each set. Clean invented ones are a set of their own.
SHARES = {"invented": 0.33, "clean": 0.5, "lol": 0.07, "stills": 0.1}
#: Clean examples are mostly rough ones. So that roughness is no sign of being clean, this share gets another's noise.
BORROWING = 0.4
#: Its texture is first darkened to at most this many times that noise. Fainter noise could be neither seen nor told.
MASKING = 2.0
#: The most noisy examples of each set that lend their noise.
LENDERS = 500
#: The share of examples that lose their colour, as a video's luma has, and the share that get black bars.
GREY_SHARE, BARS_SHARE = 0.25, 0.1
#: Errors are ratios, after this much is added to both sides. Below it, noise hardly matters.
SLIGHT = 0.7 * LEVEL


def _as_grey(patches: Floats) -> Floats:
    red, green, blue = patches[:, :1], patches[:, 1:2], patches[:, 2:]
    return ((red + blue) / 4 + green / 2).repeat(3, 1)


def _noise_of(example: Example) -> Floats:
    """Return patches of what the lifted photo has and its clean version lacks, as it was before the lift."""
    tops, lefts = (np.linspace(0, length - PATCH, SIDE, dtype=int) for length in example.source.shape[:2])
    source, lifted, clean = (patches_at(side, tops[:, None], lefts) for side in example[:3])
    before, after = (side.mean((1, 2, 3), keepdims=True) + 1e-6 for side in (source, lifted))
    return (lifted - clean) * (before / after)


def _levels(noise: Floats) -> tuple[float, ...]:
    """Return the median roughness of patches of noise: in colour, and once they are made grey."""
    return tuple(roughness(torch.from_numpy(patches)).median().item() for patches in (noise, _as_grey(noise)))


def _some_patches(rng: Rng, photo: Pixels) -> Floats:
    return patches_at(photo, *(rng.integers(length - PATCH + 1, size=SIDE**2) for length in photo.shape[:2]))


class MeasuredSets:
    """Photos of each kind in `SHARES` with the `_levels` of their noise, and patches of noise alone with theirs."""

    def __init__(self, sets: ExampleSets) -> None:
        self.photos: dict[str, list[tuple[Pixels, tuple[float, ...]]]] = {}
        self.noises: list[tuple[Floats, tuple[float, ...]]] = []
        for kind, examples in sets.items():
            for example in examples:
                photos = self.photos.setdefault("clean" if example.is_clean else kind, [])
                if example.is_clean:
                    photos.append((example.source, (0.0, 0.0)))
                    continue
                levels = _levels(noise := _noise_of(example))
                photos.append((example.source, levels))
                if len(photos) <= LENDERS:
                    self.noises.append((noise, levels))

    def batch(self, rng: Rng, kinds: Iterable[str]) -> tuple[Tensor, Tensor]:
        """Draw patches of a photo of each kind, and their noise."""
        patches, noise = zip(*(self._drawn(rng, kind) for kind in kinds), strict=True)
        return torch.from_numpy(np.stack(patches)).flatten(1, 2), torch.tensor(noise, dtype=torch.float32)[:, None]

    def _drawn(self, rng: Rng, kind: str) -> tuple[Floats, float]:
        photo, levels = pick(rng, self.photos[kind])
        patches, is_grey = _some_patches(rng, photo), rng.random() < GREY_SHARE
        level = levels[is_grey]
        if kind == "clean":
            count = max(rng.integers(-(SIDE**2), SIDE**2), 0)  # a whole scene has more than one texture
            patches[:count] = _some_patches(rng, pick(rng, self.photos[kind])[0])[:count]
            if self.noises and rng.random() < BORROWING:
                (noise, levels), scale = pick(rng, self.noises), log_uniform(rng, 0.7, 2.5)
                level, texture = scale * levels[is_grey], roughness(torch.from_numpy(patches)).quantile(0.25).item()
                patches = patches * min(max(MASKING * level / (texture + 1e-6), 0.15), 1) + scale * noise
            elif rng.random() < 0.5:
                patches *= log_uniform(rng, 0.2, 1)
        down, across, swapped, turned = (1 - 2 * rng.integers(2, size=4)).tolist()
        patches = patches[:, ::swapped, ::down, ::across].swapaxes(2, 2 + (turned > 0))
        patches = to_unit(from_unit(_as_grey(patches) if is_grey else patches))
        if rng.random() < BARS_SHARE:
            patches[rng.random(len(patches)) < rng.uniform(0, 0.5)] = 0
        return patches, level


def _errors(network: nn.Module, patches: Tensor, noise: Tensor) -> Tensor:
    return ((network(patches) + SLIGHT) / (noise + SLIGHT)).log()


class MeterTask(TrainingTask):
    """Learn from the sets in `SHARES`. Any of them may be absent."""

    def __init__(self, train: ExampleSets, held_out: ExampleSets) -> None:
        self.network = NoiseMeter()
        self.train, self.held_out = MeasuredSets(train), MeasuredSets(held_out)
        self.recipe = {"optimiser": "Muon", "data": {kind: len(examples) for kind, examples in train.items()}}

    def optimisers(self, schedule: Schedule) -> list[torch.optim.Optimizer]:
        return with_muon(self.network, schedule.learning_rate, schedule.weight_decay)

    def batch(self, rng: Rng, size: int) -> tuple[Tensor, ...]:
        shares = np.array([SHARES[kind] for kind in self.train.photos])
        return self.train.batch(rng, rng.choice(list(self.train.photos), size, p=shares / shares.sum()))

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        errors = _errors(network, *batch)
        return functional.huber_loss(errors, torch.zeros_like(errors), delta=0.3)

    def validate(self, network: nn.Module) -> dict[str, float]:
        rng = np.random.default_rng(0)
        return {
            f"{kind} log error": _errors(network, *self.held_out.batch(rng, [kind] * 256)).abs().mean().item()
            for kind in self.held_out.photos
        }


def train_meter(run: Run, data: Path) -> None:
    """Train on a whole data folder, or on any folder of good photos."""
    run.train(MeterTask(*load_sets(data)), SCHEDULE, "noise", PATCH)
