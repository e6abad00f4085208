"""The network for a look of one's own: a thumbnail in, an affine grid out."""

import torch
from torch import Tensor, nn

from daylit.nn.layers import conv_relu, full_precision, zero_conv
from daylit.nn.networks.scene import TEXTURE_WIDTH, TONE_STATISTICS, Encoder, Scene, normalising_gain, tone_statistics
from daylit.pixels.grid import AFFINE_CHANNELS, DEPTH, SIDE, neutral


class LookNet(nn.Module):
    """Map N×4×128×128 thumbnails to N×12×8×16×16 affine grids.

    A grid is the sum of a part that every photo gets, such as a curve or a vignette, and a part that depends
    on the photo. The first learns quickly and needs few pairs.
    """

    unchanged: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder().requires_grad_(False)
        self.colours = nn.Parameter(torch.zeros(AFFINE_CHANNELS, DEPTH, 1, 1))
        self.colours_by_place = nn.Parameter(torch.zeros(1, AFFINE_CHANNELS * DEPTH, 5, 5))
        self.gains_by_place = nn.Parameter(torch.zeros(1, DEPTH, SIDE, SIDE))
        # Colours for each level, a gain for each level, and how far the photo's darkness is to be undone.
        self.whole = Scene(TONE_STATISTICS, (AFFINE_CHANNELS + 2) * DEPTH)
        self.local = nn.Sequential(nn.Dropout(0.3), conv_relu(TEXTURE_WIDTH, 16), zero_conv(16, DEPTH))
        self.register_buffer("unchanged", torch.tensor(neutral(AFFINE_CHANNELS)[:, :1, :1, :1]), persistent=False)

    def forward(self, thumbnail: Tensor) -> Tensor:
        srgb = thumbnail[:, :3]
        with full_precision(thumbnail):
            statistics, darkness = tone_statistics(thumbnail), normalising_gain(srgb).log()
        texture, content = self.encoder(srgb)
        local = self.local(texture)
        with full_precision(thumbnail):
            whole = 0.05 * self.whole(content, statistics).unflatten(1, (-1, DEPTH))
            by_place = _spread(self.colours_by_place).unflatten(1, (AFFINE_CHANNELS, DEPTH))
            colours = self.unchanged + self.colours + 0.2 * by_place + whole[:, :AFFINE_CHANNELS]
            gains = self.gains_by_place + 0.05 * _spread(local.float()) + whole[:, -2] + whole[:, -1] * darkness
            return colours * gains.exp()[:, None]


def _spread(nodes: Tensor) -> Tensor:
    return nn.functional.interpolate(nodes, size=(SIDE, SIDE), mode="bilinear", align_corners=True)
