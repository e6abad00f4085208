"""The network that finds a colour cast in an ordinary sRGB photo, and knows when it cannot tell."""

import torch
from torch import Tensor, nn

from daylit.nn.layers import conv_relu, full_precision, ramp, zero_conv
from daylit.nn.networks.chroma import ChromaHistogram, from_log_chroma, log_chroma
from daylit.nn.networks.scene import CONTENT_WIDTH, TEXTURE_WIDTH, Encoder, normalising_gain

#: A pixel would turn grey without a cast if it is within about this much log chroma of it, plus this share of its size.
NEARLY_GREY = (0.2, 0.08)
#: A cast loses `DOUBT` log odds as the share of such pixels falls across the first range, and again as the deviation
#: of the picture's log chroma falls across the second.
FEW_GREY, ONE_COLOUR, DOUBT = (0.075, 0.015), (0.16, 0.08), 6.0
#: The log odds at which a cast starts to be removed, and is removed whole. Half of the training examples have
#: one, and far fewer real photos do.
SURE = (1.0, 2.5)


def _linear(thumbnail: Tensor) -> Tensor:
    """Return a smaller, brightened copy, near enough to linear light. An offset keeps crushed channels finite."""
    srgb = thumbnail[:, :3]
    return (nn.functional.avg_pool2d(srgb, 3) * normalising_gain(srgb) + 0.04) ** 2.3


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
        self.encoder = Encoder()
        self.content = nn.Sequential(nn.Dropout(0.3), conv_relu(CONTENT_WIDTH, 96, kernel=1))
        self.numbers = conv_relu(32 * 16 + 7, 128, kernel=1)
        self.scene = nn.Sequential(conv_relu(96 + 128, 192, kernel=1), conv_relu(192, 192, kernel=1))
        self.whole = zero_conv(192, 3)
        # Each part of the picture votes on how far the light is from its own colour, and on its own weight.
        self.forget = nn.Dropout(0.2)
        self.cells = nn.Conv2d(TEXTURE_WIDTH + 4, 64, 1)
        self.modulation = nn.Conv2d(192, 64, 1)
        self.votes = nn.Sequential(nn.ReLU(), conv_relu(64, 32, kernel=1), zero_conv(32, 4))

    def forward(self, thumbnail: Tensor) -> Tensor:
        chroma, log_odds = self.propose_with_doubt(thumbnail)
        return torch.cat([from_log_chroma(chroma), ramp(log_odds, *SURE)], 1)

    def propose_with_doubt(self, thumbnail: Tensor) -> tuple[Tensor, Tensor]:
        """Return what `propose` does, doubting a cast that would leave nothing grey, or that is the only colour.

        Such a picture is as likely of water, a painted wall or a sepia print, and a mistake there costs the most.
        """
        chroma, log_odds = self.propose(thumbnail)
        with full_precision(thumbnail):
            linear = _linear(thumbnail).flatten(2)
            colours, weights = log_chroma(linear), linear.mean(1, keepdim=True).sqrt()
            weights = weights / weights.sum(2, keepdim=True)
            reach = NEARLY_GREY[0] + NEARLY_GREY[1] * chroma.square().sum(1, keepdim=True).sqrt()
            distances = ((colours - chroma[..., None]) / reach[..., None]).square().sum(1, keepdim=True)
            grey = (weights * (-0.5 * distances).exp()).sum(2)
            variance = (weights * (colours - (weights * colours).sum(2, keepdim=True)).square()).sum((1, 2))
            doubt = ramp(grey, *FEW_GREY) + ramp((variance[:, None] + 1e-6).sqrt(), *ONE_COLOUR)
            return chroma, log_odds - DOUBT * doubt

    def propose(self, thumbnail: Tensor) -> tuple[Tensor, Tensor]:
        """Return the N×2 log chroma of the cast, and the N×1 log odds that there is one."""
        srgb = thumbnail[:, :3]
        with full_precision(thumbnail):
            linear = _linear(thumbnail)
            histogram = self.histogram(linear, torch.ones_like(linear[:, :1]))
            pooled = [(linear**p).mean((2, 3), keepdim=True) ** (1 / p) for p in (1, 5)]
            guesses = [log_chroma(guess) for guess in (*pooled, linear.amax((2, 3), keepdim=True))]
            numbers = torch.cat([*guesses, normalising_gain(srgb).log()], 1)
            own = log_chroma(nn.functional.avg_pool2d(linear, 7, 5))
            brightest = log_chroma(nn.functional.max_pool2d(linear, 7, 5))
        texture, content = self.encoder(srgb)
        numbers = self.numbers(torch.cat([self.colours(histogram)[:, :, None, None], numbers], 1))
        scene = self.scene(torch.cat([self.content(content[:, :, None, None]), numbers], 1))
        votes = self.votes(self.cells(torch.cat([self.forget(texture), own, brightest], 1)) + self.modulation(scene))
        with full_precision(thumbnail):
            votes, whole = votes.float().flatten(2), self.whole(scene.float()).flatten(1)
            offers = brightest.flatten(2) * votes[:, 1:2].sigmoid() + votes[:, 2:]
            return (offers * votes[:, :1].softmax(2)).sum(2) + whole[:, :2], 3 * whole[:, 2:]
