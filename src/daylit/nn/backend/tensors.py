"""`daylit.fix` for PyTorch tensors."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from daylit.errors import ArrayError
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.noise_level import measure_noise, mosaic
from daylit.estimation.summary import PictureSummary, cover_hidden
from daylit.nn.backend.device import in_order
from daylit.nn.slicing import thumbnail
from daylit.pixels.arrays import as_pixels

WHITE = {torch.uint8: 255, torch.uint16: 65535}


def fix_tensor(corrector: ArrayCorrector, image: Tensor, options: Mapping[str, Any]) -> Tensor:
    """Correct H×W, H×W×C, C×H×W or N×C×H×W on the device where it is. No gradient passes; `Enhancer` is for that."""
    if image.ndim == 4:
        return torch.stack([_fix_planes(corrector, one, options) for one in image]) if len(image) else image.clone()
    if image.ndim == 2:
        return _fix_planes(corrector, image[None], options)[0]
    if image.ndim == 3 and image.shape[2] <= 4 < image.shape[0]:
        return _fix_planes(corrector, image.permute(2, 0, 1), options).permute(1, 2, 0)
    return _fix_planes(corrector, image, options)


def _fix_planes(corrector: ArrayCorrector, planes: Tensor, options: Mapping[str, Any]) -> Tensor:
    if planes.ndim != 3 or not 1 <= len(planes) <= 4 or not planes.numel():
        raise ArrayError(
            f"expected a tensor of H×W, H×W×C, C×H×W or N×C×H×W with 1 to 4 channels, not {tuple(planes.shape)}"
        )
    if planes.device.type != "cpu":
        return on_device(corrector.on(str(planes.device)), planes.detach(), options)
    samples = planes.detach().float() if planes.dtype == torch.bfloat16 else planes.detach()
    result = corrector.fix_picture(samples.permute(1, 2, 0).numpy(), options)
    return torch.from_numpy(result).permute(2, 0, 1).to(planes.dtype)


def on_device(corrector: ArrayCorrector, planes: Tensor, options: Mapping[str, Any]) -> Tensor:
    """Correct C×H×W with a corrector that is on its device. Only a thumbnail and the noise patches leave the device."""
    assert corrector.backend
    if not (planes.is_floating_point() or planes.dtype in WHITE):
        raise ArrayError(f"expected uint8, uint16 or floats in [0, 1], not {planes.dtype}")
    white = WHITE.get(planes.dtype, 1)
    settings, bgr = corrector.for_array(planes, options)
    picture = in_order(planes.float() / white, bgr)
    if white == 1:
        as_pixels(torch.stack(picture.aminmax())[None].cpu().numpy())  # raises what an array of these values would
    colours = picture[None, : 3 if len(picture) >= 3 else 1].expand(-1, 3, -1, -1)
    noise = measure_noise(mosaic(colours[0].permute(1, 2, 0)).cpu().numpy())
    small = thumbnail(colours, corrector.network.size)[0].permute(1, 2, 0).contiguous().cpu().numpy()
    if len(picture) % 2 == 0:
        cover_hidden(small, thumbnail(picture[None, -1:], len(small))[0, 0].cpu().numpy())
    correction = corrector.estimate_from(PictureSummary(small, noise, len(picture) >= 3), settings)
    result = in_order(corrector.backend.correct(correction, picture), bgr) * white
    return (result if white == 1 else result.round()).to(planes.dtype)
