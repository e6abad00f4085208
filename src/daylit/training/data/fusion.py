"""Exposure fusion (Mertens et al. 2007), weighted by well-exposedness alone."""

import numpy as np
from torch import Tensor
from torch.nn import functional

from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import Pixels, from_unit, to_unit
from daylit.training.data.pairs import stacked

#: One more frame is made from the brightest, with this much more light. A backlit subject is dim even there.
PUSH = 3


def fuse(frames: list[Pixels]) -> Pixels:
    """Blend aligned frames of one scene, taking each region from the frames that expose it best."""
    shot = [to_unit(frame) for frame in frames]
    pushed = to_srgb(np.minimum(PUSH * to_linear(max(shot, key=lambda frame: frame.mean())), 1))
    pictures = stacked([*shot, pushed])
    weights = (-(pictures.mean(1, keepdim=True) - 0.45).square() / (2 * 0.2**2)).softmax(0)
    return from_unit(_blend(pictures, weights)[0].permute(1, 2, 0).numpy())


def _blend(pictures: Tensor, weights: Tensor) -> Tensor:
    """Blend each band of a Laplacian pyramid with weights as smooth as that band, which leaves no seams."""
    if min(pictures.shape[2:]) <= 4:
        return (pictures * weights).sum(0, keepdim=True)
    small, small_weights = (
        functional.interpolate(part, scale_factor=0.5, mode="bilinear", antialias=True) for part in (pictures, weights)
    )
    low, blended = (
        functional.interpolate(part, pictures.shape[2:], mode="bilinear")
        for part in (small, _blend(small, small_weights))
    )
    return blended + ((pictures - low) * weights).sum(0, keepdim=True)
