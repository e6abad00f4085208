"""Learning a look from before/after pairs."""

import numpy as np
from torch import Tensor, nn

from daylit.nn.networks.look import LookNet
from daylit.nn.slicing import apply_grid
from daylit.pixels.sampling import thumbnail
from daylit.pixels.types import Pixels, to_unit
from daylit.training.data.camera import Rng
from daylit.training.data.pairs import Pair, fingerprint, pair_scores, stacked
from daylit.training.loop import TrainingTask

#: The loss is taken on this many pixels along each side.
SAMPLED = 40


def _sampled(rng: Rng, pair: Pair) -> tuple[Pixels, Pixels]:
    """Pick pixels near an even lattice from corner to corner. Nothing is cropped: a vignette has its place."""
    rows, columns = (
        ((np.arange(SAMPLED) + rng.uniform(-0.3, 0.3, SAMPLED)) * (length - 1) / (SAMPLED - 1))
        .round()
        .clip(0, length - 1)
        .astype(int)
        for length in pair.input.shape[:2]
    )
    return pair.input[rows][:, columns], pair.target[rows][:, columns]


class LookTask(TrainingTask):
    """Fit the affine grid to the pairs, keeping it smooth so that it holds for colours that they lack."""

    def __init__(self, network: LookNet, train: list[Pair], held_out: list[Pair]) -> None:
        self.network, self.train, self.held_out = network, train, held_out
        self.recipe = {"pairs": len(train), "data": fingerprint(train)}
        self.thumbnails = stacked([thumbnail(pair.input) for pair in train])

    def batch(self, rng: Rng, size: int) -> tuple[Tensor, ...]:
        chosen = rng.integers(len(self.train), size=size)
        sides = zip(*(_sampled(rng, self.train[index]) for index in chosen), strict=True)
        return self.thumbnails[chosen], *(stacked([to_unit(picture) for picture in side]) for side in sides)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        thumbnails, inputs, targets = batch
        grid = network(thumbnails)
        error = ((apply_grid(grid, inputs) - targets).square().mean((1, 2, 3)) + 1e-6).sqrt().mean()
        relative = grid / grid.detach().abs().amax((1, 2, 3, 4), keepdim=True)
        bends = sum(
            weight * relative.diff(n=2, dim=axis).square().mean() for axis, weight in ((2, 0.1), (3, 20), (4, 20))
        )
        return error + bends

    def validate(self, network: nn.Module) -> dict[str, float]:
        return pair_scores(network, self.held_out)
