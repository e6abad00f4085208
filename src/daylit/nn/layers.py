"""Building blocks that several networks share."""

import torch
from torch import Tensor, nn


def conv_relu(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Return a convolution and a ReLU, initialised so that a stack of them needs no normalisation."""
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2)
    nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
    nn.init.zeros_(conv.get_parameter("bias"))
    return nn.Sequential(conv, nn.ReLU(inplace=True))


def zero_conv(inputs: int, outputs: int, kernel: int = 1) -> nn.Conv2d:
    """Return a convolution that starts at zero, so that an untrained network changes nothing."""
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
    for parameter in conv.parameters():
        nn.init.zeros_(parameter)
    return conv


def highest(rgb: Tensor) -> Tensor:
    """Return the N×1×H×W highest channel. ONNX Runtime is several times faster at this than at `amax`."""
    red, green, blue = rgb.split(1, 1)
    return red.maximum(green).maximum(blue)


def ramp(value: Tensor, low: float | Tensor, high: float | Tensor) -> Tensor:
    """Go in a straight line from 0 at `low` to 1 at `high`, and stay there beyond them."""
    return ((value - low) / (high - low)).clamp(0.0, 1.0)


def full_precision(like: Tensor) -> torch.autocast:
    """Turn mixed precision off inside a block. Half floats are too coarse for colours and curves."""
    return torch.autocast(like.device.type, enabled=False)
