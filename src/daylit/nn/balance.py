"""The definition of the white balance in the pixel pass. `rendering.kernel` is its schedule."""

import torch
from torch import Tensor

from daylit.nn.layers import ramp
from daylit.pixels.adaptation import Balance, balance_of, with_shoulder, without_shoulder
from daylit.pixels.transfer import CLIPPING, GLARE, TOE_ENCODED, TOE_LINEAR, TOE_SLOPE


def decode(srgb: Tensor) -> Tensor:
    """Return the linear light of sRGB values, mirrored below zero."""
    size = srgb.abs()
    return torch.where(size <= TOE_ENCODED, srgb / TOE_SLOPE, srgb.sign() * ((size + 0.055) / 1.055) ** 2.4)


def encode(linear: Tensor) -> Tensor:
    """Invert `decode`."""
    size = linear.abs()
    return torch.where(
        size <= TOE_LINEAR,
        linear * TOE_SLOPE,
        linear.sign() * (1.055 * size.clamp(min=TOE_LINEAR) ** (1 / 2.4) - 0.055),
    )


def mix(matrix: Tensor, linear: Tensor) -> Tensor:
    """Multiply each pixel of N×3×H×W by a 3×3 or an N×3×3 matrix."""
    return (matrix[..., None, None] * linear[:, None]).sum(2)


def balance(white_balance: Balance, linear: Tensor, peak: float = 1.0) -> Tensor:
    """Apply a white balance to linear light. Channels near `peak` rise to the others, so highlights stay white."""
    matrix, shoulder, gain = white_balance
    mixed = with_shoulder(mix(matrix, without_shoulder(linear, shoulder)), shoulder) * gain
    top_gain = (gain * matrix.sum(-1).amax(-1)).clamp(min=1)[..., None, None, None]
    white = torch.maximum(mixed.amax(1, keepdim=True), linear.amin(1, keepdim=True))
    middle = linear.sum(1, keepdim=True) - linear.amax(1, keepdim=True) - linear.amin(1, keepdim=True)
    glare = ramp(middle / peak, *GLARE)
    clipped = torch.maximum((linear / peak - (1 - CLIPPING)) / CLIPPING, glare)
    return mixed + clipped * (torch.minimum(white, linear * top_gain) - mixed).clamp(min=0)


def excess(linear: Tensor) -> Tensor:
    """Return the N×1×H×W factor by which each pixel lies beyond white, or as far outside the gamut, or 1."""
    return linear.abs().amax(1, keepdim=True).clamp(min=1)


def without_cast(srgb: Tensor, illuminants: Tensor) -> Tensor:
    """Divide N×3 illuminants out of N×3×H×W sRGB, as the pixel pass does by default."""
    linear = balance(balance_of(illuminants, "camera"), decode(srgb))
    return encode(linear / excess(linear))
