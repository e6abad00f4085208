"""What the exposure and look networks first learn of a thumbnail: its content and its tones."""

import torch
from torch import Tensor, nn

from daylit.nn.layers import full_precision, highest
from daylit.nn.networks.mobilenet import MobileNet

#: The thresholds of each cumulative histogram.
TONE_BINS = 24
#: How many numbers `tone_statistics` gives.
TONE_STATISTICS = 2 * (6 * TONE_BINS + 4) + 3
#: How many features the encoder gives for each place, and for the picture's content.
TEXTURE_WIDTH, CONTENT_WIDTH = 96, 128 + 96
#: How many a `Scene` keeps of the content, and has in its layers.
SQUEEZED, SCENE_WIDTH = 32, 160


def normalising_gain(srgb: Tensor) -> Tensor:
    """Return the N×1×1×1 factor that brings a dark picture's mean to 0.4. It never darkens."""
    return (0.4 / (srgb.mean((1, 2, 3), keepdim=True) + 0.004)).clamp(min=1)


def tone_statistics(thumbnail: Tensor, step: int = 3) -> Tensor:
    """Describe the lowest channel, the highest and the peak, as they are and relative to the mean, then the colour.

    Each share of pixels above a threshold is given twice. Its log odds show the few highlights or true
    blacks that tell a dim scene from an under-exposed one.
    """
    srgb = thumbnail[:, :3, ::step, ::step]
    peak = nn.functional.max_pool2d(thumbnail[:, 3:], step, ceil_mode=True)
    levels = torch.cat([srgb.amin(1, keepdim=True), srgb.amax(1, keepdim=True), peak], 1).flatten(2)
    colour = srgb.mean((2, 3)) + 0.002
    mean = colour.mean(1, keepdim=True)
    levels = torch.cat([levels, (levels * (0.25 / mean[:, :, None])).clamp(max=1.0)], 1)
    places = (levels + 1e-5) ** 0.7 * TONE_BINS
    steps = torch.arange(TONE_BINS, dtype=levels.dtype, device=levels.device)
    shares = (places[:, :, None] - steps[:, None]).clamp(0, 1).mean(3).flatten(1)
    odds = ((shares + 5e-4) / (1 + 5e-4 - shares)).log() / 4
    both = levels.unflatten(1, (2, 3))
    extremes = torch.cat([both[:, :, 1:].amax(3), both[:, :, :2].mean(3)], 2).flatten(1)
    return torch.cat([2 * shares - 1, odds, (extremes + 0.01).log() + 0.5, 4 * (colour / mean).log()], 1)


class Encoder(MobileNet):
    """A pretrained view of the brightened thumbnail: N×96×8×8 features of its texture, and N×224 of its content."""

    def forward(self, srgb: Tensor) -> tuple[Tensor, Tensor]:
        middle, deep = self.feature_maps(srgb)
        return middle, torch.cat([deep.mean((2, 3)), middle.mean((2, 3))], 1)

    def feature_maps(self, srgb: Tensor) -> tuple[Tensor, Tensor]:
        """Return the texture, and N×128×4×4 deeper features."""
        with full_precision(srgb):
            bright = srgb * normalising_gain(srgb)
            bright = bright / highest(bright).clamp(min=1)
        middle, deep = super().forward(bright)
        return _unit_size(middle), _unit_size(deep)


def _unit_size(features: Tensor) -> Tensor:
    return features / (features.square().mean((1, 2, 3), keepdim=True) + 1e-6).sqrt()


class Scene(nn.Module):
    """Map a picture's content and `statistics` further numbers to N×`outputs`×1×1, which start at zero.

    With only a thousand scenes to learn from, a network would soon know each by sight. So the content
    is squeezed to a few features, and is withheld from the `blind` share of training examples.
    """

    def __init__(self, statistics: int, outputs: int, blind: float = 0.3, drop: float = 0) -> None:
        super().__init__()
        self.blind = blind
        self.content = nn.Sequential(nn.Dropout(0.3), nn.Linear(CONTENT_WIDTH, SQUEEZED), nn.SiLU())
        self.hidden = nn.Sequential(
            nn.Linear(SQUEEZED + statistics, SCENE_WIDTH), nn.SiLU(), nn.Dropout(drop),
            nn.Linear(SCENE_WIDTH, SCENE_WIDTH), nn.SiLU(), nn.Dropout(drop),
        )  # fmt: skip
        self.out = nn.Linear(SCENE_WIDTH, outputs)
        for parameter in self.out.parameters():
            nn.init.zeros_(parameter)

    def forward(self, content: Tensor, statistics: Tensor) -> Tensor:
        with full_precision(content):
            squeezed = self.content(content.float())
            if self.training:
                squeezed = squeezed * (torch.rand_like(squeezed[:, :1]) > self.blind)
            return self.out(self.hidden(torch.cat([squeezed, statistics.float()], 1)))[:, :, None, None]
