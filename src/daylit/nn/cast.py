"""The network that finds a colour cast in an ordinary sRGB photo, and knows when it cannot tell."""

import torch
from torch import Tensor, nn

from daylit.nn.chroma import ChromaHistogram, from_log_chroma, log_chroma
from daylit.nn.layers import conv_relu, full_precision, ramp, zero_conv
from daylit.nn.scene import CONTENT_WIDTH, TEXTURE_WIDTH, Encoder, normalising_gain

#: A pixel within about this much log chroma of a cast would turn grey without it.
NEARLY_GREY = 0.25
#: As the share of such pixels falls from the first value to the second, the cast loses `DOUBT` of its log odds.
GREY_SHARES, DOUBT = (0.055, 0.015), 6.0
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
        chroma, log_odds = self.judge(thumbnail)
        return torch.cat([from_log_chroma(chroma), ramp(log_odds, *SURE)], 1)

    def judge(self, thumbnail: Tensor) -> tuple[Tensor, Tensor]:
        """Return what `propose` does, doubting a cast whose removal would leave nothing grey.

        Such a picture is as likely of water, velvet or an orange sky, and a mistake there costs the most.
        """
        chroma, log_odds = self.propose(thumbnail)
        with full_precision(thumbnail):
            linear = _linear(thumbnail)
            distances = (log_chroma(linear) - chroma[:, :, None, None]).square().sum(1)
            weights = linear.mean(1).sqrt()
            share = (weights * (-0.5 / NEARLY_GREY**2 * distances).exp()).sum((1, 2)) / weights.sum((1, 2))
            return chroma, log_odds - DOUBT * ramp(share[:, None], *GREY_SHARES)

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
