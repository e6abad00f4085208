"""Model files as PyTorch modules, to fine-tune or to put in front of another network."""

import os
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from daylit.errors import ModelError
from daylit.estimation.white_balance import WEAKEST
from daylit.nn.balance import balance, decode, encode, excess
from daylit.nn.networks.cast import CastNet
from daylit.nn.networks.denoiser import Denoiser
from daylit.nn.networks.exposure import ExposureNet
from daylit.nn.networks.illuminant import CameraNet, IlluminantNet
from daylit.nn.networks.look import LookNet
from daylit.nn.slicing import apply_grid, thumbnail
from daylit.pixels.transfer import LUMINANCE
from daylit.runtime.model_file import load

ARCHITECTURES = {kind.__name__: kind for kind in (ExposureNet, LookNet, CastNet, IlluminantNet, CameraNet, Denoiser)}


def pretrained(kind: str = "exposure", path: str | os.PathLike[str] | None = None) -> Any:
    """Return the shipped network of a kind (exposure, cast, illuminant or denoise), or the one in a model file."""
    file = load(kind, path)
    if file.metadata["architecture"] not in ARCHITECTURES:
        raise ModelError(file.path, "the papers' models run from their files alone, and only on the CPU")
    network = ARCHITECTURES[file.metadata["architecture"]]()
    stored = onnx.load_model_from_string(file.path.read_bytes()).graph.initializer
    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stored} | file.metadata["folded"]
    network.load_state_dict({name: torch.tensor(values[name]) for name in network.state_dict()})
    return network.eval()


class Enhancer(nn.Module):
    """The shipped correction as a differentiable module, from N×3×H×W sRGB in [0, 1] to the same. It does not denoise.

    >>> Enhancer()(torch.full((2, 3, 40, 60), 0.1)).shape
    torch.Size([2, 3, 40, 60])
    """

    def __init__(self, model: str | os.PathLike[str] | None = None, white_balance: bool = True) -> None:
        super().__init__()
        self.exposure = pretrained("exposure", model)
        self.cast = pretrained("cast") if white_balance and model is None else None
        self.eval()

    def forward(self, srgb: Tensor) -> Tensor:
        small = thumbnail(srgb)
        if self.cast is not None:
            found = self.cast(small)
            light = found[:, :3] ** found[:, 3:]
            light = torch.maximum(light, WEAKEST * light.amax(1, keepdim=True))
            matrix = torch.diag_embed((light @ light.new_tensor(LUMINANCE))[:, None] / light)
            srgb, mean = _balanced(matrix, srgb), _balanced(matrix, small[:, :3])
            peak = small[:, 3:] + mean.amax(1, keepdim=True) - small[:, :3].amax(1, keepdim=True)
            small = torch.cat([mean, peak.clamp(0, 1)], 1)
        return apply_grid(self.exposure(small), srgb)


def _balanced(matrix: Tensor, srgb: Tensor) -> Tensor:
    linear = balance(matrix, decode(srgb))
    return encode(linear / excess(linear))
