"""Tone curves that always rise, and the lift that gives a picture a chosen mean through them.

A curve is D log slopes, one for the toe and one for each stretch between the grid's nodes. It keeps black and
white where they are, and cannot reverse a gradient.
"""

import math

import torch
from torch import Tensor, nn

from daylit.pixels.grid import DEPTH, node_levels

#: No stretch of a tone curve is flatter than this, so highlights roll off but keep their detail.
LEAST_SLOPE = 0.08
#: The most that an encoded value is multiplied by. Beyond it, an 8-bit file holds no signal to lift.
MOST_GAIN = 32.0
#: A lift of t multiplies a curve's slope at level v by exp(−t·v). It gives blacks a gain of about t.
LIFTS = (-4.0, -1.5, 0.0, 1.0, 2.0, 3.5, 6.0, 10.0, 17.0, 30.0)


def node_shares(srgb: Tensor) -> Tensor:
    """Return N×D×H×W: the share that each node along the guide has in each pixel."""
    depth = (srgb.amax(1, keepdim=True) + 1e-6).sqrt() * (DEPTH - 1)
    nodes = torch.arange(DEPTH, dtype=srgb.dtype, device=srgb.device)[:, None, None]
    return (1 - (depth - nodes).abs()).clamp(min=0.0)


class Curves(nn.Module):
    """Map N×D×H×W log slopes to the illumination S at each node. Zeros give ones."""

    levels: Tensor
    lifts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("levels", torch.from_numpy(node_levels())[:, None, None], persistent=False)
        self.register_buffer("lifts", torch.tensor(LIFTS), persistent=False)

    def forward(self, slopes: Tensor) -> Tensor:
        widths = self.levels[1:] - self.levels[:-1]
        rises = (widths.log() + slopes[:, 1:]).softmax(1) * (1 - LEAST_SLOPE) + LEAST_SLOPE * widths
        light = self.levels[1:] / rises.cumsum(1)
        # Black may be held down, but hardly lifted more than the next node: there it is mostly noise.
        toe = light[:, :1] * (0.45 * ((slopes[:, :1] - 0.8).tanh() + math.tanh(0.8))).exp()
        return torch.cat([toe, light], 1).clamp(min=1 / MOST_GAIN)

    def lifted(self, slopes: Tensor, weights: Tensor, wanted: Tensor) -> Tensor:
        """Bend `slopes` so that a picture comes out with the `wanted` mean. `weights` is each node's part of its mean.

        Ten lifts are tried on the mean curve. The choice is then corrected once for how the curves vary by place.
        """
        middles = torch.cat([self.levels[:1], (self.levels[1:] + self.levels[:-1]) / 2])
        tried = self(slopes.mean((2, 3), keepdim=True) - middles * self.lifts)
        means = (weights.sum((2, 3), keepdim=True) / tried).sum(1, keepdim=True)

        def reaching(mean: Tensor) -> Tensor:
            passed = ((mean - means[..., :-1]) / (means[..., 1:] - means[..., :-1]).clamp(min=1e-3)).clamp(0.0, 1.0)
            return slopes - middles * (self.lifts[0] + (passed * (self.lifts[1:] - self.lifts[:-1])).sum(3, True))

        reached = (weights / self(reaching(wanted))).sum((1, 2, 3), keepdim=True)
        return reaching(wanted * wanted / (reached + 1e-4))
