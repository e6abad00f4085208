"""The shipped network: one look at a thumbnail gives its colour cast, its tone curves, and whether it needs them."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from daylit.estimation import policy
from daylit.estimation.prediction import Measures, Odds, Prediction
from daylit.nn.balance import without_cast
from daylit.nn.layers import conv_relu, full_precision, highest, ramp, zero_conv
from daylit.nn.networks.borders import picture_span, resampled
from daylit.nn.networks.chroma import ChromaHistogram, from_log_chroma, log_chroma
from daylit.nn.networks.curves import Curves, node_shares
from daylit.nn.networks.scene import TEXTURE_WIDTH, TONE_STATISTICS, Encoder, normalising_gain, tone_statistics
from daylit.pixels.grid import DEPTH, SIDE
from daylit.settings import PixelSettings

#: The mean sRGB value of good photos.
GOOD_MEAN = 0.45
#: Between these gains of the mean, each level's own mean colour may start to be removed. A sensor's black is not
#: quite grey, and a large lift shows it. Under a smaller one every hue stays exactly as it was.
TINTING_GAINS = (4.0, 7.0)
#: The most log chroma that is removed so. More would be the scene's own colour.
MOST_TINT = 0.2
#: The cells along each side of the picture, and the number of features of a cell and of the whole scene.
CELLS, CELL_WIDTH, SCENE_WIDTH = 8, 96, 256
#: Colours and tones are measured on a copy of the thumbnail that is this many times smaller.
REDUCTION = 4


class Reading(NamedTuple):
    """What the network makes of N pictures, before it shapes their tone curves."""

    #: N×2 log chroma, N×7 `Odds`, and the N×1×1×1 mean that each would have if it were corrected.
    cast: Tensor
    odds: Tensor
    wanted: Tensor
    #: The reduced pictures, and the features of each cell and of the whole.
    small: Tensor
    cells: Tensor
    scene: Tensor


class LightNet(nn.Module):
    """The network that judges N×4×128×128 thumbnails, in tone and colour together.

    The right brightness is partly taste, and curves that were learnt together with that guess would hedge and come
    out flat. So `read` guesses the mean, and `shape` gives the curves for any mean. Training hands it the true one.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.content = conv_relu(128, 256, kernel=1)
        self.histogram = ChromaHistogram(bins=24, extent=2.4)
        self.colours = nn.Sequential(
            conv_relu(5, 16, stride=2), conv_relu(16, 32, stride=2), conv_relu(32, 32, stride=2)
        )
        self.numbers = conv_relu(32 * 9 + TONE_STATISTICS + 4, 160, kernel=1)
        # A cell is its texture with its own colours and levels, seen in the light of what surrounds it.
        self.cell_input, self.cell_context = nn.Conv2d(TEXTURE_WIDTH + 10, CELL_WIDTH, 1), nn.Conv2d(256, CELL_WIDTH, 1)
        self.cell_scene, self.cells = nn.Conv2d(160, CELL_WIDTH, 1), conv_relu(CELL_WIDTH, CELL_WIDTH, kernel=1)
        self.forget = nn.Dropout(0.2)
        self.scene = nn.Sequential(
            conv_relu(256 + 2 * CELL_WIDTH + 160, SCENE_WIDTH, kernel=1), conv_relu(SCENE_WIDTH, SCENE_WIDTH, kernel=1)
        )
        self.whole = zero_conv(SCENE_WIDTH, len(Odds._fields) + 4)
        # Each cell votes on how far the light is from its own colour, and on its own weight.
        self.votes = zero_conv(CELL_WIDTH, 4)
        self.goal = conv_relu(SCENE_WIDTH + 2, 128, kernel=1)
        # For each level a slope, a saturation and the share of its colour to remove; and each times the log gain.
        self.tones = zero_conv(128, 2 * 3 * DEPTH)
        self.local_cells, self.local_goal = nn.Conv2d(CELL_WIDTH, 32, 1), nn.Conv2d(128, 32, 1)
        self.local = nn.Sequential(nn.ReLU(), conv_relu(32, 32), zero_conv(32, 2))
        self.curves = Curves()

    def forward(self, thumbnail: Tensor) -> Tensor:
        """Return the N×4×8×16×16 gain grids that the policy allows by default. A good photo's is exactly 1."""
        prediction = self.predict(thumbnail)
        return policy.grid_at(prediction, policy.decide(prediction, PixelSettings().sensitivity).tone)

    def predict(self, thumbnail: Tensor) -> Prediction:
        """Return what a model file gives: a correction for every photo, and the odds that it needs it."""
        with full_precision(thumbnail):
            # Removing a cast can take a vivid colour below zero, where it has no logarithm.
            srgb, size = thumbnail[:, :3].clamp(min=0.0), thumbnail.shape[2]
            spans = [picture_span(srgb, axis) for axis in (2, 3)]
            centres = (torch.arange(size, dtype=srgb.dtype, device=srgb.device) + 0.5) / size
            picture = resampled(srgb, *(first + count * centres - 0.5 for first, count in spans))
        reading = self.read(picture)
        with full_precision(thumbnail):
            share = reading.odds[:, 1:2].sigmoid()  # the curves act on what the white balance leaves
            balanced = without_cast(reading.small, from_log_chroma(share * reading.cast))
            grid = self.to_grid(
                self.shape(reading, balanced, reading.wanted), [(first / size, count / size) for first, count in spans]
            )
            return Prediction(grid, reading.cast, reading.odds, torch.stack(_measures(picture, reading.small), 1))

    def read(self, srgb: Tensor) -> Reading:
        """Judge N×3×128×128 pictures that have no borders."""
        with full_precision(srgb):
            small = functional.avg_pool2d(srgb, REDUCTION)
            peak, cell = functional.max_pool2d(highest(srgb), REDUCTION), small.shape[2] // CELLS
            mean, gain = small.mean((1, 2, 3), keepdim=True) + 1e-3, normalising_gain(small)
            # Near enough to linear light. The offset keeps the chroma of crushed channels finite.
            linear = (small * gain + 0.04) ** 2.3
            own, brightest = functional.avg_pool2d(linear, cell), functional.max_pool2d(linear, cell)
            guesses = [log_chroma(part.mean((2, 3), keepdim=True)) for part in (own, brightest.square())]
            statistics = tone_statistics(torch.cat([small, peak], 1), step=1)[..., None, None]
            histogram, brightest = self.histogram(linear, torch.ones_like(peak)), log_chroma(brightest)
            places = torch.cat([log_chroma(own), brightest, _levels(small, peak, mean, cell)], 1)
        texture, deep = self.encoder.feature_maps(srgb)
        content = self.content(deep)
        numbers = self.numbers(
            torch.cat([self.colours(histogram).flatten(1)[..., None, None], statistics, *guesses], 1)
        )
        context = functional.interpolate(self.cell_context(content), scale_factor=2)
        cells = self.cells(
            (self.cell_input(torch.cat([texture, places], 1)) + context + self.cell_scene(numbers)).relu()
        )
        pooled = [part.mean((2, 3), keepdim=True) for part in (content, cells)]
        scene = self.scene(torch.cat([self.forget(torch.cat([*pooled, cells.amax((2, 3), True) / 2], 1)), numbers], 1))
        with full_precision(srgb):
            cells, scene = cells.float(), scene.float()
            odds, shift, trust, offset = self.whole(scene).split([len(Odds._fields), 2, 1, 1], 1)
            votes = self.votes(cells).flatten(2)
            offers = brightest.flatten(2) * votes[:, 1:2].sigmoid() + votes[:, 2:]
            cast = (offers * votes[:, :1].softmax(2)).sum(2) + 0.5 * shift.flatten(1)
            wanted = (math.log(GOOD_MEAN) + trust.sigmoid() * (mean / GOOD_MEAN).log() + 0.3 * offset).exp()
            return Reading(3 * (cast / 3).tanh(), 2 * odds.flatten(1), wanted, small, cells, scene)

    def shape(self, reading: Reading, balanced: Tensor, wanted: Tensor) -> Tensor:
        """Return N×4×8×8×8 log slopes, saturations and tints that bring reduced, balanced pictures to a mean."""
        mean, shares = balanced.mean((1, 2, 3), keepdim=True) + 1e-3, node_shares(balanced)
        gain = (wanted / mean).log()
        goal = self.goal(torch.cat([reading.scene, 2 * gain, 8 * (wanted - GOOD_MEAN)], 1))
        fixed, scaled = self.tones(goal).chunk(2, 1)
        slopes, saturation, greying = (fixed + scaled * gain).chunk(3, 1)
        # Two maps of local lift: one for all tones, and one that acts more on the deepest.
        broad, deep = self.local(self.local_cells(reading.cells) + self.local_goal(goal)).chunk(2, 1)
        slopes = slopes - 2 * (broad * self.curves.levels + deep * self.curves.levels**0.4)
        weights = functional.avg_pool2d(shares * balanced.mean(1, keepdim=True), shares.shape[2] // CELLS) / CELLS**2
        # The constant stands for a few grey pixels, so that a level with none has no colour.
        chroma = log_chroma(balanced.flatten(2).clamp(min=0.0) @ shares.flatten(2).transpose(1, 2) + 20 * mean[:, 0])
        removed = (2 * greying - 2).sigmoid() * ramp(wanted / mean, *TINTING_GAINS)
        tints = [removed * part for part in chroma.clamp(-MOST_TINT, MOST_TINT)[..., None, None].unbind(1)]
        colours = torch.cat([saturation, *tints], 1).expand(-1, -1, CELLS, CELLS)
        return torch.cat([self.curves.lifted(slopes, weights, wanted), colours], 1).unflatten(1, (4, DEPTH))

    def to_grid(self, shape: Tensor, spans: list[tuple[Tensor, Tensor]] | None = None) -> Tensor:
        """Turn a `shape` into a gain grid. `spans` are the picture's start and length, down and across."""
        slopes, saturation, red, blue = shape.unbind(1)
        light = self.curves(slopes)
        # Colour may shift only as far as the light does, so whites and lamps keep theirs.
        red, blue = ((tint * (1 - light).clamp(min=0.0)).exp() for tint in (red, blue))
        grid = torch.cat([light * red, light, light * blue, (0.4 * saturation.tanh()).exp()], 1)
        nodes = torch.linspace(0, 1, SIDE, dtype=shape.dtype, device=shape.device)[None]
        places = [(nodes - first) / count for first, count in spans] if spans else [nodes, nodes]
        return resampled(grid, *(CELLS * place - 0.5 for place in places)).unflatten(1, (4, DEPTH))


def _levels(small: Tensor, peak: Tensor, mean: Tensor, cell: int) -> Tensor:
    """Return each cell's typical and highest level, as they are and relative to the picture, and how central it is."""
    level = functional.avg_pool2d((highest(small) + 0.01).log(), cell)
    top = (functional.max_pool2d(peak, cell) + 0.01).log()
    axis = torch.linspace(-1, 1, CELLS, dtype=small.dtype, device=small.device)
    position = [axis[:, None].expand_as(level), axis.abs().expand_as(level)]
    return torch.cat([level + 1, 2 * top + 1, 2 * (level - mean.log()), 3 * level.exp() - 1.5, *position], 1)


def _measures(picture: Tensor, small: Tensor) -> Measures:
    green = picture[:, 1, ::2, ::2]
    corner = green[:, 1:, 1:]
    steps = torch.maximum((corner - green[:, :-1, 1:]).abs(), (corner - green[:, 1:, :-1]).abs())
    # Crushed shadows and a blown sky are flat in a photo too.
    is_flat = (steps < 1e-5) & (corner > 0.06) & (corner < 0.985)
    grey = functional.avg_pool2d(small.mean(1, keepdim=True), small.shape[2] // CELLS).flatten(1)
    deviation = ((grey - grey.mean(1, keepdim=True)).square().mean(1) + 1e-7).sqrt()
    colourfulness = (highest(small) + highest(-small)).mean((1, 2, 3)) / (grey.mean(1) + 1e-3)
    return Measures(is_flat.float().mean((1, 2)), deviation, colourfulness)
