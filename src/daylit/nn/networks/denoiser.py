"""The network that removes the noise which a lift reveals."""

import math

import torch
from torch import Tensor, nn

from daylit.nn.layers import conv_relu, ramp, zero_conv
from daylit.rendering.noise import CENTRE, LEVEL, LIFTED, NOISE_FLOOR, VISIBLE


class Denoiser(nn.Module):
    """Map a packed tile (N×16×H×W, see `rendering.noise.pack`) to the N×12×H×W change that cleans it.

    Like wavelet shrinkage, it splits the tile into linear bands and decides at each place how much of each is
    noise. H and W are multiples of 4. It costs about 3,000 multiplications a pixel. Every width is a
    multiple of 16, the size of the blocks that ONNX Runtime convolves fastest.
    """

    def __init__(self) -> None:
        super().__init__()
        self.half_bands = nn.Conv2d(16, 16, 3, padding=1)
        self.quarter_bands = nn.Conv2d(16, 32, 2, stride=2)
        self.quarter_detail = conv_relu(32, 32)
        self.eighth = nn.Sequential(conv_relu(32, 48, kernel=2, stride=2), conv_relu(48, 48), nn.Conv2d(48, 32, 1))
        self.quarter_gate, self.quarter_out = nn.Conv2d(32, 32, 1), conv_relu(32, 32)
        self.context, self.coarse = nn.Conv2d(32, 32, 1), nn.Conv2d(32, 16, 1)
        self.half_detail, self.half_gate = conv_relu(16, 32, kernel=1), nn.Conv2d(32, 16, 1)
        self.change = zero_conv(16, 12, kernel=3)

    def forward(self, packed: Tensor) -> Tensor:
        half = self.half_bands(packed)
        quarter = self.quarter_bands(half)
        detail = self.quarter_detail(quarter)
        detail = (detail + _doubled(self.eighth(detail))).relu()
        quarter = self.quarter_out(quarter * self.quarter_gate(detail).sigmoid() + detail)
        detail = (self.half_detail(half) + _doubled(self.context(quarter))).relu()
        return self.change(half * self.half_gate(detail).sigmoid() + _doubled(self.coarse(quarter))) / 2


def _doubled(features: Tensor) -> Tensor:
    return nn.functional.interpolate(features, scale_factor=2)


def denoise(
    network: nn.Module, source: Tensor, lifted: Tensor, noise: float, toe_gain: float, amount: float | None
) -> Tensor:
    """Clean N×3×H×W `lifted`, whose sides are multiples of 8. This defines what `rendering.denoise` does in tiles."""
    before, after = (nn.functional.pixel_unshuffle(side, 2) for side in (source, lifted))
    gain = (after.sum(1, keepdim=True) + LEVEL * toe_gain) / (before.sum(1, keepdim=True) + LEVEL)
    ramps = ((gain * math.hypot(noise, NOISE_FLOOR), VISIBLE), (gain, LIFTED))
    visible, is_lifted = (ramp(value, *ends) for value, ends in ramps)
    told = [(8 * gain * noise).sqrt(), (8 * LEVEL * gain).sqrt(), visible * is_lifted, torch.full_like(gain, 0.5)]
    change = network(torch.cat([2 * after - float(CENTRE), *told], 1))
    return nn.functional.pixel_shuffle(after + change * (told[2] if amount is None else amount), 2).clamp(0, 1)
