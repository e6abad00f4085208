"""What the exposure, cast and look networks first learn of a thumbnail: its content and its tones."""

import torch
from torch import Tensor, nn

from daylit.nn.layers import conv_relu, full_precision
from daylit.nn.mobilenet import MobileNet

#: The thresholds of each cumulative histogram.
TONE_BINS = 24
#: How many numbers `tone_statistics` gives.
TONE_STATISTICS = 6 * TONE_BINS + 4
#: The number of features that describe the whole scene.
SCENE_WIDTH = 192


def normalising_gain(srgb: Tensor) -> Tensor:
    """Return the N×1×1×1 factor that brings a dark picture's mean to 0.4. It never darkens."""
    return (0.4 / (srgb.mean((1, 2, 3), keepdim=True) + 0.004)).clamp(min=1)


def tone_statistics(thumbnail: Tensor) -> Tensor:
    """Describe how the lowest channel, the highest channel and the peak are distributed, as N×148×1×1.

    Each share of pixels above a threshold is given twice. Its log odds show the few highlights or true
    blacks that tell a dim scene from an under-exposed one.
    """
    srgb = thumbnail[:, :3, ::3, ::3]
    peak = nn.functional.max_pool2d(thumbnail[:, 3:], 3, ceil_mode=True)
    levels = torch.cat([srgb.amin(1, keepdim=True), srgb.amax(1, keepdim=True), peak], 1).flatten(2)
    places = (levels + 1e-5) ** 0.7 * TONE_BINS
    steps = torch.arange(TONE_BINS, dtype=levels.dtype, device=levels.device)
    shares = (places[:, :, None] - steps[:, None]).clamp(0, 1).mean(3).flatten(1)
    odds = ((shares + 5e-4) / (1 + 5e-4 - shares)).log() / 4
    extremes = torch.cat([levels[:, 1:].amax(2), levels[:, :2].mean(2)], 1)
    return torch.cat([2 * shares - 1, odds, (extremes + 0.01).log() + 0.5], 1)[:, :, None, None]


class Scene(nn.Module):
    """Join a pretrained encoder's view of the brightened thumbnail to `statistics` further numbers.

    With only a thousand scenes to learn from, a network would soon know each by sight. So the encoder's view
    is squeezed to `content` features, and is withheld from the `blind` share of training examples.
    """

    def __init__(self, statistics: int, content: int = 32, blind: float = 0.3) -> None:
        super().__init__()
        self.encoder = MobileNet()
        self.blind = blind
        self.content = nn.Sequential(nn.Dropout(0.3), conv_relu(128 + 96, content, kernel=1))
        self.numbers = conv_relu(statistics, 128, kernel=1)
        self.join = nn.Sequential(
            conv_relu(content + 128, SCENE_WIDTH, kernel=1), conv_relu(SCENE_WIDTH, SCENE_WIDTH, kernel=1)
        )

    def forward(self, srgb: Tensor, statistics: Tensor) -> tuple[Tensor, Tensor]:
        """Return N×96×8×8 local features and N×192×1×1 global ones."""
        with full_precision(srgb):
            bright = srgb * normalising_gain(srgb)
            bright = bright / bright.amax(1, keepdim=True).clamp(min=1)
        middle, deep = (_unit_size(features) for features in self.encoder(bright))
        seen = self.content(torch.cat([deep.mean((2, 3), keepdim=True), middle.mean((2, 3), keepdim=True)], 1))
        if self.training:
            seen = seen * (torch.rand_like(seen[:, :1]) > self.blind)
        return middle, self.join(torch.cat([seen, self.numbers(statistics)], 1))


def _unit_size(features: Tensor) -> Tensor:
    return features / (features.square().mean((1, 2, 3), keepdim=True) + 1e-6).sqrt()


class Gate(nn.Module):
    """Turn the log odds that a photo needs a correction into the share of it to apply, from 0 to 1."""

    ends: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("ends", torch.tensor([0.0, 2.0]))

    def forward(self, log_odds: Tensor) -> Tensor:
        return ((log_odds - self.ends[0]) / (self.ends[1] - self.ends[0])).clamp(0, 1)

    def set_from(self, log_odds: Tensor, false_alarms: tuple[float, float]) -> None:
        """Start to open for the first share of these photos, which need nothing, and open fully for the second."""
        low, high = log_odds.flatten().quantile(1 - log_odds.new_tensor(false_alarms)).tolist()
        low = max(low, 0.0)  # never act on a photo that is more likely fine than not
        self.ends.copy_(torch.tensor([low, min(max(high, low + 1), low + 2)]))
