"""Running the pixel pass and the denoiser on a PyTorch device, from their definitions.

The estimate stays on the CPU, where it takes a few milliseconds and gives the same verdict on every device.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from daylit.correction import Correction
from daylit.nn import balance
from daylit.nn.networks import denoiser, steered
from daylit.nn.shipped import pretrained
from daylit.nn.slicing import apply_grid
from daylit.pixels.adaptation import Balance
from daylit.pixels.orientation import as_stored
from daylit.pixels.spaces import SRGB, ColourSpace
from daylit.pixels.types import Pixels, from_unit, to_unit
from daylit.rendering.denoise import Denoising

#: The denoiser takes this many rows at a time, which bounds the device's memory.
DENOISED_ROWS = 1024


@cache
def _denoiser(path: Path, digest: str, device: torch.device) -> torch.nn.Module:
    return pretrained("denoise", path).to(device)


class _Space(NamedTuple):
    """A colour space other than sRGB, as tensors and plain values. A compiled graph cannot tell two objects apart."""

    #: To linear sRGB, and back.
    matrices: Tensor
    tables: Tensor | None
    peak: float
    headroom: float
    unbounded: bool


def _through(table: Tensor, place: Tensor) -> Tensor:
    """Interpolate one of a colour space's `tables` at places from 0 to 1."""
    place = place.clamp(0, 1) * (len(table) - 2)
    low = place.long()
    return torch.lerp(table[low], table[low + 1], place - low)


def _pixel_pass(stored: Tensor, grid: Tensor, white_balance: Balance | None, space: _Space | None) -> Tensor:
    if space is None:
        linear = None if white_balance is None else balance.balance(white_balance, balance.decode(stored))
        return apply_grid(grid, stored if linear is None else balance.encode(linear / balance.excess(linear)))
    (to_srgb, from_srgb), tables = space.matrices, space.tables
    linear = stored if space.unbounded else balance.decode(stored) if tables is None else _through(tables[0], stored)
    if white_balance is not None:
        matrix, shoulder, gain = white_balance
        linear = balance.balance(Balance(from_srgb @ matrix @ to_srgb, shoulder, gain), linear, space.peak)
    linear = balance.mix(to_srgb, linear)
    excess = balance.excess(linear)
    lifted = apply_grid(grid, balance.encode(linear / excess), clip=False)
    linear = balance.mix(from_srgb, balance.decode(lifted) * excess.clamp(max=space.headroom)).clamp(0, space.peak)
    if tables is not None:
        return _through(tables[1], (linear / space.peak) ** 0.25)
    return linear if space.unbounded else balance.encode(linear)


class _FusedPass:
    """The pixel pass, compiled into a few kernels. Where that fails, as without Triton, it runs as it is written."""

    def __init__(self, backend: Any = "inductor") -> None:
        self.run: Callable[..., Tensor] = torch.compile(_pixel_pass, dynamic=True, backend=backend)

    def __call__(self, *arguments: Any) -> Tensor:
        try:
            return self.run(*arguments)
        except torch._dynamo.exc.TorchDynamoException:
            self.run = _pixel_pass
            return self.run(*arguments)


@cache
def _pass_for(device_type: str) -> Callable[..., Tensor]:
    return _FusedPass() if device_type == "cuda" else _pixel_pass


def in_order(planes: Tensor, bgr: bool) -> Tensor:
    """Swap the first and the third of C×H×W planes, if `bgr` and there are three."""
    return planes[[2, 1, 0, 3][: len(planes)]] if bgr and len(planes) >= 3 else planes


@dataclass(frozen=True)
class Device:
    """Where tensors live."""

    place: torch.device

    @classmethod
    def named(cls, name: str) -> "Device":
        """Return the device of a name such as cuda:0."""
        return cls(torch.device(name))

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
        if white_balance := correction.balance_for(count == 3):
            white_balance = Balance(
                self._tensor(white_balance.matrix), white_balance.shoulder, self._tensor(white_balance.gain)
            )
        matrices = self._tensor([space.matrix, np.linalg.inv(space.matrix)])
        other = _Space(matrices, self._tensor(space.tables), space.peak, space.headroom, space.unbounded)
        lifted = _pass_for(self.place.type)(source, grid, white_balance, None if space is SRGB else other)
        lifted = lifted if count == 3 else lifted[:, 1:2].expand(-1, 3, -1, -1)
        if denoising := correction.denoising(space):
            lifted = self._denoised(denoising, source, lifted)
        return torch.cat([lifted[0] if count == 3 else lifted[0, 1:2], picture[count:]])

    def _denoised(self, denoising: Denoising, source: Tensor, lifted: Tensor) -> Tensor:
        network, bands = _denoiser(denoising.network.path, denoising.network.digest, self.place), []
        denoise = denoiser.denoise if isinstance(network, denoiser.Denoiser) else steered.denoise
        halo, multiple, (height, width) = denoising.design.HALO, denoising.design.MULTIPLE, lifted.shape[2:]
        for top in range(0, height, DENOISED_ROWS):
            rows = slice(max(top - halo, 0), min(top + DENOISED_ROWS + halo, height))
            padding = (0, -width % multiple, 0, (rows.start - rows.stop) % multiple)
            padded = [torch.nn.functional.pad(side[:, :, rows], padding, "replicate") for side in (source, lifted)]
            cleaned = denoise(network, padded[0], padded[1], denoising.noise, denoising.toe_gain, denoising.amount)
            bands.append(cleaned[:, :, top - rows.start :, :width][:, :, :DENOISED_ROWS])
        return torch.cat(bands, 2)[:, :, :height].clamp(0, 1)

    def corrected(
        self, correction: Correction, pixels: Pixels, space: ColourSpace, orientation: int, bgr: bool = False
    ) -> Pixels:
        """Correct H×W×C samples that are in the computer's own memory."""
        picture = torch.from_numpy(to_unit(pixels)).to(self.place).permute(2, 0, 1)
        planes = in_order(self.correct(correction, in_order(picture, bgr), space, orientation), bgr)
        result = planes.permute(1, 2, 0).contiguous().cpu().numpy()
        return result.astype(pixels.dtype) if space.unbounded else from_unit(result, pixels.dtype)
