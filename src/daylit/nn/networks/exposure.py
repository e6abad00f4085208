"""The shipped exposure network: a thumbnail in, a gain grid out."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from daylit.nn.layers import conv_relu, full_precision, highest, ramp, zero_conv
from daylit.nn.networks.chroma import log_chroma
from daylit.nn.networks.curves import Curves, node_shares
from daylit.nn.networks.night import kept_dark
from daylit.nn.networks.scene import TEXTURE_WIDTH, TONE_STATISTICS, Encoder, Gate, Scene, tone_statistics
from daylit.pixels.grid import DEPTH, SIDE

#: The mean sRGB value of the training sets' good photos.
GOOD_MEAN = 0.45
#: Across these means, the log odds that a photo needs correcting go from this much higher to as much lower.
DOUBTFUL_MEANS, DARK_ODDS = (0.22, 0.46), 0.7
#: Between these gains of the mean, each level's own mean colour may start to be removed. A sensor's black is not
#: quite grey, and a large lift shows it. Under a smaller one every hue stays exactly as it was.
TINTING_GAINS = (4.0, 7.0)
#: The most log chroma that is removed so. More would be the scene's own colour.
MOST_TINT = 0.2
#: The curves along each side of the picture, and the features that each is made from.
PLACES, PLACE_WIDTH = 8, 32


class ExposureFeatures(NamedTuple):
    """The features of a thumbnail. No trained layer makes them, so training computes them once for each example."""

    mean: Tensor
    statistics: Tensor
    content: Tensor
    texture: Tensor
    #: The level and the peak at each place.
    tones: Tensor
    #: Each node's part of the mean.
    weights: Tensor
    #: The log chroma of the pixels at each level.
    chroma: Tensor


class ExposureNet(nn.Module):
    """Map N×4×128×128 thumbnails to N×4×8×16×16 gain grids.

    One head predicts the mean brightness that the photo should have, and whether it needs correcting. A second
    head predicts 8×8 local tone curves that reach a given mean. They have separate losses, so that an uncertain
    mean does not flatten the curves. The grid of a well-exposed photo is exactly 1.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder().requires_grad_(False)
        self.meter = Scene(TONE_STATISTICS, 3, blind=0.4, drop=0.2)
        self.gate = Gate()
        # For each level a slope, a saturation and the share of its colour to remove; and each times the log gain.
        self.whole = Scene(TONE_STATISTICS + 2, 2 * 3 * DEPTH + PLACE_WIDTH, drop=0.05)
        self.texture = nn.Sequential(nn.Dropout(0.3), nn.Conv2d(TEXTURE_WIDTH, 8, 1))
        self.cells = nn.Conv2d(8 + 4, PLACE_WIDTH, 1)
        self.local = nn.Sequential(nn.ReLU(), conv_relu(PLACE_WIDTH, PLACE_WIDTH), zero_conv(PLACE_WIDTH, DEPTH))
        self.curves = Curves()

    def forward(self, thumbnail: Tensor) -> Tensor:
        features = self.describe(thumbnail)
        wanted, log_odds = self.target_mean(features)
        with full_precision(thumbnail):
            wanted = kept_dark(thumbnail, features.mean, wanted)
        return self.to_grid(self.shape(features, wanted) * self.gate(log_odds)[..., None])

    def describe(self, thumbnail: Tensor) -> ExposureFeatures:
        """Measure a thumbnail, and show it to the pretrained encoder."""
        srgb, cell = thumbnail[:, :3], thumbnail.shape[2] // PLACES
        texture, content = self.encoder(srgb)
        with full_precision(thumbnail):
            level = nn.functional.avg_pool2d((highest(srgb) + 0.01).log(), cell)
            peak = (nn.functional.max_pool2d(thumbnail[:, 3:], cell) + 0.01).log()
            tones = torch.cat([level + 1, peak + 0.5, 2 * (level - level.mean((2, 3), keepdim=True)), peak - level], 1)
            mean, few = srgb.mean((1, 2, 3), keepdim=True) + 1e-3, srgb[:, :, ::4, ::4]
            shares = node_shares(few)
            weights = nn.functional.avg_pool2d(shares * few.mean(1, keepdim=True), cell // 4) / PLACES**2
            # The constant stands for a few grey pixels, so that a level with none has no colour.
            chroma = log_chroma(few.flatten(2) @ shares.flatten(2).transpose(1, 2) + 20 * mean[:, 0])
            statistics, chroma = tone_statistics(thumbnail), chroma.clamp(-MOST_TINT, MOST_TINT)
            return ExposureFeatures(mean, statistics, content.float(), texture.float(), tones, weights, chroma)

    def target_mean(self, features: ExposureFeatures) -> tuple[Tensor, Tensor]:
        """Return the mean that the photo should have, and the log odds that it needs correcting. Both are N×1×1×1."""
        trust, offset, need = self.meter(features.content, features.statistics).split(1, 1)
        log_mean = math.log(GOOD_MEAN) + trust.sigmoid() * (features.mean / GOOD_MEAN).log() + 0.3 * offset
        # On scenes that it has not seen, the network goes too little by the mean itself.
        prior = 0 if self.training else DARK_ODDS * (1 - 2 * ramp(features.mean, *DOUBTFUL_MEANS))
        return log_mean.exp(), 3 * need + prior

    def shape(self, features: ExposureFeatures, wanted: Tensor) -> Tensor:
        """Return the N×4×8×8×8 log slopes, saturations and tints that bring a photo to the `wanted` mean."""
        with full_precision(wanted):
            gain = (wanted / features.mean).log()
            goal = torch.cat([2 * gain, 8 * (wanted - GOOD_MEAN)], 1).flatten(1)
            whole = self.whole(features.content, torch.cat([features.statistics, goal], 1))
            fixed, scaled, context = whole.split([3 * DEPTH, 3 * DEPTH, PLACE_WIDTH], 1)
            slopes, saturation, greying = (fixed + scaled * gain).split(DEPTH, 1)
            local = self.local(self.cells(torch.cat([self.texture(features.texture), features.tones], 1)) + context)
            removed = (2 * greying - 2).sigmoid() * ramp(wanted / features.mean, *TINTING_GAINS)
            colours = torch.cat(
                [saturation, *(removed * part for part in features.chroma[..., None, None].unbind(1))], 1
            )
            slopes = self.curves.lifted(slopes + local, features.weights, wanted)
            return torch.cat([slopes, colours.expand(-1, -1, PLACES, PLACES)], 1).unflatten(1, (4, DEPTH))

    def to_grid(self, shape: Tensor) -> Tensor:
        """Turn a `shape` into a gain grid. Zeros give a grid of ones."""
        with full_precision(shape):
            slopes, saturation, red, blue = shape.unbind(1)
            light = self.curves(slopes)
            # Colour may shift only as far as the light does, so whites and lamps keep theirs.
            red, blue = ((tint * (1 - light)).exp() for tint in (red, blue))
            grid = torch.stack([light * red, light, light * blue, (0.4 * saturation.tanh()).exp()], 1)
            fine = nn.functional.interpolate(grid.flatten(1, 2), size=(SIDE, SIDE), mode="bilinear")
            return fine.unflatten(1, (4, DEPTH))
