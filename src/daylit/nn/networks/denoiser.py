"""The half-size denoiser, which model files and checkpoints of version 1 hold."""

import torch
from torch import Tensor, nn

from daylit.nn.layers import conv_relu, ramp, zero_conv
from daylit.rendering.half_size import CENTRE
from daylit.rendering.noise import LEVEL, LIFTED, NOISE_FLOOR, VISIBLE


class Denoiser(nn.Module):
    """Map a packed tile (N×16×H×W, see `rendering.half_size`) to the N×12×H×W change that cleans it.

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
        detail = (detail + doubled(self.eighth(detail))).relu()
        quarter = self.quarter_out(quarter * self.quarter_gate(detail).sigmoid() + detail)
        detail = (self.half_detail(half) + doubled(self.context(quarter))).relu()
        return self.change(half * self.half_gate(detail).sigmoid() + doubled(self.coarse(quarter))) / 2


def doubled(features: Tensor) -> Tensor:
    """Repeat each place twice each way."""
    return nn.functional.interpolate(features, scale_factor=2)


def visibility(gain: Tensor, noise: float | Tensor) -> Tensor:
    """Return how much denoising each place needs, from 0 to 1."""
    return ramp(gain * (noise**2 + NOISE_FLOOR**2) ** 0.5, *VISIBLE) * ramp(gain, *LIFTED)


def denoise(
    network: nn.Module,
    source: Tensor,
    lifted: Tensor,
    noise: float | Tensor,
    toe_gain: float | Tensor,
    amount: float | None,
) -> Tensor:
    """Clean N×3×H×W `lifted`, whose sides are multiples of 8. This defines what `rendering.half_size` does."""
    before, after = (nn.functional.pixel_unshuffle(side, 2) for side in (source, lifted))
    gain = (after.sum(1, keepdim=True) + LEVEL * toe_gain) / (before.sum(1, keepdim=True) + LEVEL)
    told = [(8 * gain * noise).sqrt(), (8 * LEVEL * gain).sqrt(), visibility(gain, noise), torch.full_like(gain, 0.5)]
    change = network(torch.cat([2 * after - float(CENTRE), *told], 1))
    return nn.functional.pixel_shuffle(after + change * (told[2] if amount is None else amount), 2)
