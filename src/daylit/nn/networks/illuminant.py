"""A small network that finds the illuminant of unbalanced, linear camera RGB."""

import torch
from torch import Tensor, nn

from daylit.nn.layers import conv_relu, full_precision
from daylit.nn.networks.chroma import ChromaHistogram, from_log_chroma, log_chroma

#: How many lights a `CameraNet` can remember, and the log chroma that marks an empty place.
KNOWN_LIGHTS, FAR_AWAY = 512, 20.0
#: How far an estimate usually is from the truth, in log chroma.
TYPICAL_ERROR = 0.05
#: The weight of a light that was never seen, where a known light at the very estimate has 1.
NEW_LIGHT = 0.3


class IlluminantNet(nn.Module):
    """Map N×3×H×W linear camera RGB (about 64×64, masked pixels zero) to N×3 unit illuminants.

    Chroma is measured from the grey-world estimate, which removes most of what differs between cameras.
    The network then looks for white in chroma histograms, helped by what the picture shows. In three of
    them, it weighs each pixel by how much its surroundings say that it tells of the light.
    """

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.histogram = ChromaHistogram(bins=32, extent=0.9)
        self.picture = nn.Sequential(
            conv_relu(4, width, kernel=2, stride=2),
            conv_relu(width, width, stride=2),
            conv_relu(width, 2 * width, stride=2),
            conv_relu(2 * width, 2 * width),
            conv_relu(2 * width, 4 * width, kernel=1),
        )
        self.weighting = nn.Sequential(
            conv_relu(4, 16, kernel=2, stride=2), conv_relu(16, 16), conv_relu(16, 16), nn.Conv2d(16, 3, 1)
        )
        self.fine = nn.Sequential(conv_relu(5 + 3, width, stride=2), conv_relu(width, width))
        self.coarse = nn.Sequential(conv_relu(width, 2 * width, stride=2), conv_relu(2 * width, 2 * width, stride=2))
        self.context = nn.Sequential(
            conv_relu(4 * width + 2 * width * 16 + 2, 4 * width, kernel=1), conv_relu(4 * width, 4 * width, kernel=1)
        )
        self.modulation = nn.Conv2d(4 * width, width, 1)
        self.heat = nn.Sequential(nn.ReLU(), conv_relu(width, width), nn.Conv2d(width, 3, 1))
        self.remainder = nn.Conv2d(4 * width, 2, 1)

    def forward(self, linear_rgb: Tensor) -> Tensor:
        with full_precision(linear_rgb):
            valid = (linear_rgb.amin(1, keepdim=True) > 0).float()
            count = valid.sum((2, 3), keepdim=True) + 1e-6
            grey_world = (linear_rgb * valid).sum((2, 3), keepdim=True) / count + 1e-6
            balanced = linear_rgb / grey_world + 0.004  # the offset calms chroma where only noise is left
            chroma, level = log_chroma(balanced), balanced.mean(1, keepdim=True)
            picture = torch.cat([3 * chroma.clamp(-1.5, 1.5), level.log(), valid], 1) * valid
            anchor = log_chroma(grey_world)

        telling = self.weighting(picture)
        with full_precision(linear_rgb):
            weights = nn.functional.avg_pool2d(valid, 2) ** 4 * (4 * (telling.float() / 3).tanh()).exp()
            learnt = self.histogram.weighted(nn.functional.avg_pool2d(balanced, 2), weights)
            histograms = torch.cat([self.histogram(balanced, valid), learnt], 1)

        fine = self.fine(histograms)
        layout = self.coarse(fine).flatten(1)[:, :, None, None]
        context = self.context(torch.cat([self.picture(picture).mean((2, 3), keepdim=True), layout, anchor], 1))
        heat = self.heat(fine + self.modulation(context))

        with full_precision(linear_rgb):
            heat = heat.float()
            belief = heat[:, :1].flatten(2).softmax(2)
            places = nn.functional.avg_pool2d(self.histogram.centres, 2) + 0.05 * heat[:, 1:]
            found = (belief * places.flatten(2)).sum(2)[:, :, None, None]
            return from_log_chroma(anchor + found + 0.1 * self.remainder(context.float())).flatten(1)


class CameraNet(IlluminantNet):
    """An `IlluminantNet` for known cameras. It moves its estimate towards the lights that they were seen under.

    A camera meets few kinds of light, so they lie in tight clusters. The move is one step of mean shift.
    """

    lights: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("lights", torch.full((2, KNOWN_LIGHTS), FAR_AWAY))

    def remember(self, illuminants: Tensor) -> None:
        """Keep these N×3 illuminants, or an even sample of them."""
        kept = illuminants[:: -(-len(illuminants) // KNOWN_LIGHTS)]
        self.lights[:, : len(kept)] = log_chroma(kept.clamp(min=1e-4)).T

    def forward(self, linear_rgb: Tensor) -> Tensor:
        estimate = super().forward(linear_rgb)
        if self.training:
            return estimate
        chroma = log_chroma(estimate)
        offsets = self.lights - chroma[:, :, None]
        weights = (-0.5 / TYPICAL_ERROR**2 * offsets.square().sum(1, keepdim=True)).exp()
        return from_log_chroma(chroma + (weights * offsets).sum(2) / (weights.sum(2) + NEW_LIGHT))
