"""The networks, the slice and the losses as ordinary batched PyTorch code. Needs the `train` extra."""

from daylit.errors import needs_extra

with needs_extra("train", "daylit.nn"):
    from daylit.nn.cast import CastNet
    from daylit.nn.denoiser import Denoiser
    from daylit.nn.exposure import ExposureNet
    from daylit.nn.illuminant import CameraNet, IlluminantNet
    from daylit.nn.look import LookNet
    from daylit.nn.losses import IlluminationLoss, colour_loss, reconstruction_loss, smoothness_loss
    from daylit.nn.paper import PaperNet
    from daylit.nn.shipped import Enhancer, pretrained
    from daylit.nn.slicing import Slice, apply_grid, guide, illumination, slice_grid, thumbnail

__all__ = [
    "CameraNet", "CastNet", "Denoiser", "Enhancer", "ExposureNet", "IlluminantNet", "IlluminationLoss", "LookNet",
    "PaperNet", "Slice", "apply_grid", "colour_loss", "guide", "illumination", "pretrained", "reconstruction_loss",
    "slice_grid", "smoothness_loss", "thumbnail",
]  # fmt: skip
