"""Training the exposure paper's network with its losses, optimiser, crops and augmentation."""

from typing import cast

import numpy as np
import torch
from PIL import Image
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn

from daylit.nn.losses import IlluminationLoss
from daylit.nn.networks.paper import PAPER_SIZE, PaperNet
from daylit.nn.slicing import apply_grid, guide, slice_grid
from daylit.pixels.sampling import thumbnail
from daylit.pixels.types import Floats, to_unit
from daylit.training.data.camera import Rng
from daylit.training.data.pairs import Pair, fingerprint, pair_scores, pick, stacked
from daylit.training.loop import Schedule, TrainingTask, mixed_precision

#: The side of the paper's crops, its epochs, and its batch.
CROP, EPOCHS, BATCH = 512, 40, 16
#: With a frozen encoder: the views of each pair whose features are cached, and the side that the loss is taken at.
VIEWS, CACHED_SIDE = 3, 64


def paper_schedule(pairs: int) -> Schedule:
    """Return plain Adam at 1e-4, for 40 epochs."""
    return Schedule(max(1, EPOCHS * pairs // BATCH), BATCH, 1e-4, annealed=False)


def draw_view(rng: Rng, pair: Pair, side: int) -> tuple[Floats, Floats, Floats]:
    """Crop a square at a random scale, mirror and turn it. Return its thumbnail, and both pictures at `side`."""
    height, width = pair.input.shape[:2]
    size = max(1, round(min(height, width, CROP / 0.7) * rng.uniform(0.7, 1)))
    top, left = rng.integers(height - size + 1), rng.integers(width - size + 1)
    turns, step = rng.integers(4), pick(rng, [1, -1])
    crops = [
        np.rot90(picture[top : top + size, left : left + size], int(turns))[:, ::step]
        for picture in (pair.input, pair.target)
    ]
    source, target = (
        to_unit(np.asarray(Image.fromarray(crop).resize((side, side), Image.Resampling.BILINEAR))) for crop in crops
    )
    return thumbnail(crops[0], PAPER_SIZE), source, target


@torch.no_grad()
def cached_views(network: PaperNet, pairs: list[Pair], device: str) -> list[Tensor]:
    """Return VGG's features, the inputs and the targets of a few fixed views of each pair."""
    rng, parts = np.random.default_rng(0), []
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    for pair in track(pairs, "Encoding", console=Console(stderr=True)):
        thumbnails, *pictures = (
            stacked(side) for side in zip(*(draw_view(rng, pair, CACHED_SIDE) for _ in range(VIEWS)), strict=True)
        )
        with mixed_precision(torch.device(device)):
            parts.append([network.encode(thumbnails.to(device)).half().cpu(), *pictures])
    return [torch.cat(part) for part in zip(*parts, strict=True)]


class PaperTask(TrainingTask):
    """Train with `losses`, or with plain squared error for a network that gives no illumination.

    With `cached` views the encoder is frozen.
    """

    def __init__(
        self,
        network: PaperNet,
        losses: IlluminationLoss,
        train: list[Pair],
        held_out: list[Pair],
        cached: list[Tensor] | None,
    ) -> None:
        self.network, self.losses, self.train, self.held_out, self.cached = network, losses, train, held_out, cached
        self.recipe = {"pairs": len(train), "data": fingerprint(train), "frozen_encoder": cached is not None}
        network.vgg.requires_grad_(cached is None)

    def batch(self, rng: Rng, size: int) -> tuple[Tensor, ...]:
        if self.cached is not None:
            chosen = rng.integers(len(self.cached[0]), size=size)
            return tuple(part[chosen].float() for part in self.cached)
        views = [draw_view(rng, pick(rng, self.train), CROP) for _ in range(size)]
        return tuple(stacked(side) for side in zip(*views, strict=True))

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        encoded, inputs, targets = batch
        paper = cast(PaperNet, network)
        grid = paper(encoded) if self.cached is None else paper.to_grid(encoded)
        if paper.output == "illumination":
            # S is not raised to I here. Where it was, its size would get no gradient, and a white result would stay.
            return self.losses(inputs, slice_grid(grid[:, :3], guide(inputs)), targets)
        return nn.functional.mse_loss(apply_grid(grid, inputs), targets)

    def validate(self, network: nn.Module) -> dict[str, float]:
        return pair_scores(network, self.held_out, PAPER_SIZE) if self.held_out else {}
