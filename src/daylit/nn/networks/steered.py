"""The denoiser: a network at a quarter of the size that steers cheap filters at half and full size."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from daylit.nn.layers import conv_relu, full_precision, zero_conv
from daylit.nn.networks.denoiser import doubled, visibility
from daylit.rendering.noise import LEVEL, NOISE_FLOOR
from daylit.rendering.pyramid import (
    BLACK,
    CHROMA_ROUGHNESS,
    COLOUR_KNEE,
    DETAIL_KNEE,
    FOR_LUMA,
    FULL_FILTER,
    HALF_FILTER,
    INPUTS,
    OUTPUTS,
    ROUGHNESS,
    ROUGHNESS_KNEE,
    explained,
)

#: Steps down and across to a neighbour. The opposite one shares its weight.
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))


class SteeredDenoiser(nn.Module):
    """Map the N×16×H×W summary of a tile to its N×15×H×W steering. `rendering.pyramid` lists the planes.

    H and W are multiples of 4. It costs about 250 multiplications for each pixel of the tile. Every width is a
    multiple of 16, the size of the blocks that ONNX Runtime convolves fastest. Each sum has a convolution on one side,
    and each product on both, so that it keeps its blocked layout and fuses most of them.
    """

    def __init__(self) -> None:
        super().__init__()
        self.quarter = nn.Sequential(conv_relu(INPUTS, 32, kernel=1), *_separable(32, 16))
        self.eighth = conv_relu(INPUTS, 32, kernel=2, stride=2)
        self.eighth_detail = nn.Sequential(*_separable(32, 32))
        self.sixteenth = nn.Sequential(
            conv_relu(32, 48, kernel=2, stride=2), *_separable(48, 48), nn.ReLU(), nn.Conv2d(48, 32, 1)
        )
        self.context = nn.Sequential(*_separable(32, 32), nn.ReLU(), nn.Conv2d(32, 16, 1))
        self.bands, self.gate, self.offset = _depthwise(INPUTS), nn.Conv2d(16, INPUTS, 1), nn.Conv2d(16, INPUTS, 1)
        self.steering = nn.Sequential(_depthwise(INPUTS), zero_conv(INPUTS, OUTPUTS))

    def forward(self, summary: Tensor) -> Tensor:
        eighth = self.eighth(summary)
        eighth = (self.eighth_detail(eighth) + doubled(self.sixteenth(eighth))).relu()
        quarter = (self.quarter(summary) + doubled(self.context(eighth))).relu()
        return self.steering(self.offset(quarter) + self.bands(summary) * self.gate(quarter).sigmoid())


def _depthwise(channels: int) -> nn.Conv2d:
    """Return a 3×3 filter for each channel alone, which starts by passing much of it through."""
    conv = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
    with torch.no_grad():
        conv.weight[:, :, 1, 1] += 1
        conv.weight.mul_(0.7)
    return conv


def _separable(inputs: int, outputs: int) -> tuple[nn.Module, nn.Module]:
    """Return the two layers that stand in for a 3×3 convolution, at a seventh of its cost."""
    return _depthwise(inputs), conv_relu(inputs, outputs, kernel=1)[0]


def denoise(
    network: nn.Module,
    source: Tensor,
    lifted: Tensor,
    noise: float | Tensor,
    toe_gain: float | Tensor,
    amount: float | None,
) -> Tensor:
    """Clean N×3×H×W `lifted`, whose sides are multiples of 16. `source` is the same before the lift."""
    red, green, blue = lifted.split(1, 1)
    levels = [torch.cat([(red + 2 * green + blue) / 4, (red - blue) / 2, (2 * green - red - blue) / 4], 1)]
    for _ in range(4):
        levels.append(_means(levels[-1], 2))
    full, half = (fine - _enlarged(coarse) for fine, coarse in pairwise(levels[:3]))
    colour = levels[2]
    coarse = colour - _enlarged(_enlarged(levels[4]))
    before = _means(source[:, :1] + 2 * source[:, 1:2] + source[:, 2:], 4) / 4
    gain = (colour[:, :1].relu() + BLACK * toe_gain) / (before.relu() + BLACK)
    unit = gain * (noise**2 + NOISE_FLOOR**2) ** 0.5
    summary = _summary(full, half, coarse, colour, unit, gain)
    steering = network(summary).float().contiguous()
    if not network.training:
        # Where luma is rougher in every direction than noise can explain, it is texture, whatever the network says.
        least = summary[:, ROUGHNESS:CHROMA_ROUGHNESS].amin(1, keepdim=True)
        steering[:, FOR_LUMA] *= (explained(noise) * (3 - least) / (least + 1.001)).square().clamp(max=1)
    with full_precision(lifted):
        steering = steering * (visibility(gain, noise) if amount is None else amount)
        most = (colour[:, 1:].abs() + coarse[:, 1:].abs()).sum(1, keepdim=True) * 2  # so grey gains no colour
        change = steering[:, :HALF_FILTER] * unit
        change = torch.cat([change[:, :1], change[:, 1:].clamp(-most, most)], 1)
        change = _enlarged(change) + _filtered(half, steering[:, HALF_FILTER:FULL_FILTER])
        luma, orange, tint = (_enlarged(change) + _filtered(full, steering[:, FULL_FILTER:])).split(1, 1)
        cleaned = lifted + torch.cat([luma + orange - tint, luma + tint, luma - orange - tint], 1)
        near_black = functional.max_pool2d((colour[:, :1] <= 0).float(), 3, 1, 1)  # such as a bar
        return cleaned * (1 - functional.interpolate(near_black, scale_factor=4) * (levels[0][:, :1] <= 0))


def _summary(full: Tensor, half: Tensor, coarse: Tensor, colour: Tensor, unit: Tensor, gain: Tensor) -> Tensor:
    a, b, c, d = functional.pixel_unshuffle(half[:, :1], 2).split(1, 1)
    detail = torch.cat([a - b + c - d, a + b - c - d, a - b - c + d], 1) / 2
    steps = [_means((one - full[:, :1]).abs(), 4) for one, _ in _neighbours(full[:, :1])]
    chroma = (_means(full[:, 1:].abs(), 4) + _means(half[:, 1:].abs(), 2)).sum(1, keepdim=True)
    roughness = torch.cat([*steps, chroma], 1)
    planes = [
        3 * _levelled(coarse, DETAIL_KNEE * unit),
        2 * colour[:, :1] - 0.8,
        2 * _levelled(colour[:, 1:], COLOUR_KNEE * unit),
        3 * _levelled(detail, DETAIL_KNEE * unit),
        4 * roughness / (roughness + ROUGHNESS_KNEE * unit) - 1,
        (32 * unit).sqrt(),
        (32 * LEVEL * gain).sqrt(),
    ]
    return torch.cat(planes, 1).contiguous(memory_format=torch.channels_last)


def _levelled(values: Tensor, knee: Tensor) -> Tensor:
    return values * (values * values + knee * knee).rsqrt()


def _means(planes: Tensor, side: int) -> Tensor:
    rows = planes.unflatten(2, (-1, side)).sum(3)
    return torch.stack([rows[..., start::side] for start in range(side)]).sum(0) / side**2


def _enlarged(planes: Tensor) -> Tensor:
    """Double the size bilinearly. For a training crop, two products of matrices are faster than `interpolate`."""
    if max(planes.shape[2:]) > 64:
        return functional.interpolate(planes, scale_factor=2, mode="bilinear")
    down, across = (
        functional.interpolate(torch.eye(length, device=planes.device)[None], scale_factor=2, mode="linear")[0]
        for length in planes.shape[2:]
    )
    with full_precision(planes):
        return down.T @ planes @ across


def _neighbours(plane: Tensor) -> list[tuple[Tensor, Tensor]]:
    padded, (height, width) = functional.pad(plane, (1, 1, 1, 1), "replicate"), plane.shape[2:]

    def moved(down: int, across: int) -> Tensor:
        return padded[:, :, 1 + down : 1 + down + height, 1 + across : 1 + across + width]

    return [(moved(down, across), moved(-down, -across)) for down, across in DIRECTIONS]


def _filtered(detail: Tensor, weights: Tensor) -> Tensor:
    """Return the change to one level of the pyramid. A block of its pixels shares each set of `weights`."""
    side, luma = detail.shape[2] // weights.shape[2], detail[:, :1]
    taps = torch.cat([luma, *((one + other) / 4 for one, other in _neighbours(luma))], 1).unflatten(2, (-1, side))
    shared = weights.repeat_interleave(side, 3)[:, :, :, None]
    for_luma, for_chroma = shared.split(5, 1)
    changes = [(taps * for_luma).sum(1, keepdim=True), detail[:, 1:].unflatten(2, (-1, side)) * for_chroma]
    return torch.cat(changes, 1).flatten(2, 3)
