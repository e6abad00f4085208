"""The network that finds a colour cast in an ordinary sRGB photo, and knows when it cannot tell."""

import torch
from torch import Tensor, nn

from daylit.nn.chroma import ChromaHistogram, from_log_chroma, log_chroma
from daylit.nn.layers import conv_relu, full_precision, zero_conv
from daylit.nn.scene import SCENE_WIDTH, Gate, Scene, normalising_gain


class CastNet(nn.Module):
    """Map N×4×128×128 thumbnails to N×4: the cast as a unit vector in linear sRGB, and a confidence.

    The confidence is the share of the cast to remove. It is 0 unless the content shows that the colour
    comes from the light, and not from a lawn, a red wall or a sunset.
    """

    def __init__(self) -> None:
        super().__init__()
        self.histogram = ChromaHistogram(bins=32, extent=2.4)
        self.colours = nn.Sequential(
            conv_relu(5, 16, stride=2), conv_relu(16, 32, stride=2), conv_relu(32, 32, stride=2), nn.Flatten()
        )
        self.scene = Scene(32 * 16 + 7, content=96, blind=0)
        # Each part of the picture votes on how far the light is from its own colour, and on its own weight.
        self.forget = nn.Dropout(0.2)
        self.cells = nn.Conv2d(96 + 4, 64, 1)
        self.modulation = nn.Conv2d(SCENE_WIDTH, 64, 1)
        self.votes = nn.Sequential(nn.ReLU(), conv_relu(64, 32, kernel=1), zero_conv(32, 4))
        self.whole = zero_conv(SCENE_WIDTH, 3)
        self.gate = Gate()

    def forward(self, thumbnail: Tensor) -> Tensor:
        chroma, log_odds = self.propose(thumbnail)
        return torch.cat([from_log_chroma(chroma), self.gate(log_odds)], 1)

    def propose(self, thumbnail: Tensor) -> tuple[Tensor, Tensor]:
        """Return the N×2 log chroma of the cast, and the N×1 log odds that there is one."""
        srgb = thumbnail[:, :3]
        with full_precision(thumbnail):
            gain = normalising_gain(srgb)
            # Near enough to linear light; the offset keeps the chroma of crushed channels finite.
            linear = (nn.functional.avg_pool2d(srgb, 3) * gain + 0.04) ** 2.3
            histogram = self.histogram(linear, torch.ones_like(linear[:, :1]))
            pooled = [(linear**p).mean((2, 3), keepdim=True) ** (1 / p) for p in (1, 5)]
            guesses = [log_chroma(guess) for guess in (*pooled, linear.amax((2, 3), keepdim=True))]
            numbers = torch.cat([*guesses, gain.log()], 1)
            own = log_chroma(nn.functional.avg_pool2d(linear, 7, 5))
            brightest = log_chroma(nn.functional.max_pool2d(linear, 7, 5))
        texture, scene = self.scene(srgb, torch.cat([self.colours(histogram)[:, :, None, None], numbers], 1))
        votes = self.votes(self.cells(torch.cat([self.forget(texture), own, brightest], 1)) + self.modulation(scene))
        with full_precision(thumbnail):
            votes, whole = votes.float().flatten(2), self.whole(scene.float()).flatten(1)
            offers = brightest.flatten(2) * votes[:, 1:2].sigmoid() + votes[:, 2:]
            return (offers * votes[:, :1].softmax(2)).sum(2) + whole[:, :2], 3 * whole[:, 2:]
