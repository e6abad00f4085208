"""The networks, the slice and the losses as ordinary batched PyTorch code. Needs the `train` extra.

Data and schedules are in `training`. The rest of daylit runs without this package.
"""

from daylit.errors import needs_extra

with needs_extra("train", "daylit.nn"):
    from daylit.nn.losses import IlluminationLoss, colour_loss, reconstruction_loss, smoothness_loss
    from daylit.nn.networks.denoiser import Denoiser
    from daylit.nn.networks.exposure import LightNet
    from daylit.nn.networks.illuminant import CameraNet, IlluminantNet
    from daylit.nn.networks.look import LookNet
    from daylit.nn.networks.paper import PaperNet
    from daylit.nn.networks.steered import SteeredDenoiser
    from daylit.nn.shipped import Enhancer, pretrained
    from daylit.nn.slicing import Slice, apply_grid, guide, illumination, slice_grid, thumbnail

__all__ = [
    "CameraNet", "Denoiser", "Enhancer", "IlluminantNet", "IlluminationLoss", "LightNet", "LookNet",
    "PaperNet", "Slice", "SteeredDenoiser", "apply_grid", "colour_loss", "guide", "illumination", "pretrained",
    "reconstruction_loss", "slice_grid", "smoothness_loss", "thumbnail",
]  # fmt: skip
