"""Running the estimate, the slice and the denoiser on a PyTorch device, from their definitions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from daylit.correction import Correction
from daylit.nn import balance
from daylit.nn.networks.denoiser import denoise
from daylit.nn.shipped import pretrained
from daylit.nn.slicing import apply_grid
from daylit.pixels.orientation import as_stored
from daylit.pixels.spaces import SRGB, ColourSpace
from daylit.pixels.types import Floats, Pixels, from_unit, to_unit
from daylit.rendering.denoise import HALO, MULTIPLE
from daylit.runtime.model_file import Network

#: The denoiser takes this many rows at a time, which bounds the device's memory.
DENOISED_ROWS = 1024


@cache
def _module(kind: str, path: Path, digest: str, device: torch.device) -> torch.nn.Module:
    return pretrained(kind, path).to(device)


class DeviceNetwork(Network):
    """A model that is run by PyTorch on a device, in place of ONNX Runtime."""

    def __init__(self, network: Network, device: torch.device) -> None:
        vars(self).update(vars(network))
        self.module, self.device = _module(network.kind, network.path, network.digest, device), device

    @torch.no_grad()
    def __call__(self, planes: Floats) -> Floats:
        return self.module(torch.tensor(planes[None], device=self.device))[0].cpu().numpy()


def _through(table: Tensor, place: Tensor) -> Tensor:
    """Interpolate one of a colour space's `tables` at places from 0 to 1."""
    place = place.clamp(0, 1) * (len(table) - 2)
    low = place.long()
    return torch.lerp(table[low], table[low + 1], place - low)


def _pixel_pass(
    stored: Tensor, grid: Tensor, matrix: Tensor | None, space: ColourSpace, spaces: Tensor, tables: Tensor | None
) -> Tensor:
    if matrix is None and space is SRGB:
        return apply_grid(grid, stored)
    linear = stored if space.unbounded else balance.decode(stored) if tables is None else _through(tables[0], stored)
    if matrix is not None:
        linear = balance.balance(spaces[1] @ matrix @ spaces[0], linear, space.peak)
    linear = balance.mix(spaces[0], linear)
    excess = balance.excess(linear)
    lifted = apply_grid(grid, balance.encode(linear / excess), clip=space is SRGB)
    if space is SRGB:
        return lifted
    linear = balance.mix(spaces[1], balance.decode(lifted) * excess.clamp(max=space.headroom)).clamp(0, space.peak)
    if tables is not None:
        return _through(tables[1], (linear / space.peak) ** 0.25)
    return linear if space.unbounded else balance.encode(linear)


@cache
def _compiled_pass(device_type: str) -> Callable[..., Tensor]:
    """On a GPU the definition is compiled into a few fused kernels."""
    return torch.compile(_pixel_pass, dynamic=True) if device_type == "cuda" else _pixel_pass


@dataclass(frozen=True)
class Device:
    """Where tensors live."""

    place: torch.device

    @classmethod
    def named(cls, name: str) -> "Device":
        """Return the device of a name such as cuda:0."""
        return cls(torch.device(name))

    def network(self, network: Network) -> DeviceNetwork:
        """Move a model here."""
        return DeviceNetwork(network, self.place)

    def _tensor(self, values: Any) -> Any:
        return None if values is None else torch.tensor(np.array(values, np.float32), device=self.place)

    @torch.no_grad()
    def correct(
        self, correction: Correction, picture: Tensor, space: ColourSpace = SRGB, orientation: int = 1
    ) -> Tensor:
        """Correct C×H×W floats, where white is 1: grey or RGB, with or without alpha."""
        count = 3 if len(picture) >= 3 else 1
        source = picture[None, :count].expand(-1, 3, -1, -1)
        grid = self._tensor(as_stored(correction.adjusted_grid, orientation, axes=(2, 3)))[None]
        spaces = self._tensor([space.matrix, np.linalg.inv(space.matrix)])
        matrix = self._tensor(correction.balance_for(count == 3))
        lifted = _compiled_pass(self.place.type)(source, grid, matrix, space, spaces, self._tensor(space.tables))
        lifted = lifted if count == 3 else lifted[:, 1:2].expand(-1, 3, -1, -1)
        if denoising := correction.denoising(space):
            network, bands = self.network(denoising.network).module, []
            for top in range(0, lifted.shape[2], DENOISED_ROWS):
                rows = slice(max(top - HALO, 0), top + DENOISED_ROWS + HALO)
                padding = (0, -lifted.shape[3] % MULTIPLE, 0, -lifted[:, :, rows].shape[2] % MULTIPLE)
                padded = [torch.nn.functional.pad(side[:, :, rows], padding, "replicate") for side in (source, lifted)]
                cleaned = denoise(network, padded[0], padded[1], denoising.noise, denoising.toe_gain, denoising.amount)
                bands.append(cleaned[:, :, top - rows.start :, : lifted.shape[3]][:, :, :DENOISED_ROWS])
            lifted = torch.cat(bands, 2)[:, :, : picture.shape[1]]
        return torch.cat([lifted[0] if count == 3 else lifted[0, 1:2], picture[count:]])

    def corrected(self, correction: Correction, pixels: Pixels, space: ColourSpace, orientation: int) -> Pixels:
        """Correct H×W×C samples that are in the computer's own memory."""
        picture = torch.from_numpy(to_unit(pixels)).to(self.place).permute(2, 0, 1)
        result = self.correct(correction, picture, space, orientation).permute(1, 2, 0).contiguous().cpu().numpy()
        return result.astype(pixels.dtype) if space.unbounded else from_unit(result, pixels.dtype)
