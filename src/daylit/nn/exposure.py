"""The shipped exposure network: a thumbnail in, a gain grid out."""

import math

import torch
from torch import Tensor, nn

from daylit.nn.layers import conv_relu, full_precision, zero_conv
from daylit.nn.scene import SCENE_WIDTH, TONE_STATISTICS, Gate, Scene, normalising_gain, tone_statistics
from daylit.pixels.grid import DEPTH, SIDE, node_levels

#: No stretch of a tone curve is flatter than this, so highlights roll off but keep their detail.
LEAST_SLOPE = 0.08
#: The most that an encoded value is multiplied by. Beyond it, an 8-bit file holds no signal to lift.
MOST_GAIN = 32.0
#: The mean sRGB value of the training sets' good photos.
GOOD_MEAN = 0.45
#: The share of the way from the network's choice to a good photo's mean that a large lift goes, by validation.
BOLDNESS = 0.3
#: The most that a night's mean is multiplied by.
NIGHT_GAIN = 2.0
#: A lift of t multiplies a curve's slope at level v by exp(−t·v). It gives blacks a gain of about t.
LIFTS = (-4.0, -1.5, 0.0, 1.0, 2.0, 3.5, 6.0, 10.0, 17.0, 30.0)


def night(thumbnail: Tensor) -> Tensor:
    """Tell how surely a photo is of a night, from 0 to 1: dark, with lamps, and with a dark, empty top.

    This is a rule because no training pair shows a night as it should look; they all lift it into day.
    """

    def ramp(value: Tensor, low: float, high: float) -> Tensor:
        return ((value - low) / (high - low)).clamp(0.0, 1.0)

    grey = thumbnail[:, :3].mean(1, keepdim=True)
    mean, top = grey.mean((2, 3), keepdim=True), grey[:, :, :50]
    lamps = ramp(thumbnail[:, 3:], 0.8, 0.9).mean((2, 3), keepdim=True)
    log = (top + 0.5 * mean + 0.004).log()
    edges = (log[:, :, 2:, :-2] - log[:, :, :-2, :-2]).abs() + (log[:, :, :-2, 2:] - log[:, :, :-2, :-2]).abs()
    empty = ramp(nn.functional.avg_pool2d(edges, 6), 0.14, 0.08).mean((2, 3), keepdim=True)
    sky = ramp(empty, 0.2, 0.35) * ramp(top.mean((2, 3), keepdim=True) / (mean + 1e-4), 1.8, 1.4)
    return ramp(mean, 0.17, 0.125) * sky * ramp(lamps, 0.002, 0.004)


class ExposureNet(nn.Module):
    """Map N×4×128×128 thumbnails to N×4×8×16×16 gain grids.

    At each place the network gives the log slopes of a tone curve. Every curve therefore rises, keeps black
    and white where they are, and cannot reverse a gradient. A gate sets well-exposed photos' grids to exactly 1.
    """

    levels: Tensor
    lifts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.scene = Scene(TONE_STATISTICS)
        self.need = nn.Conv2d(SCENE_WIDTH, 1, 1)
        self.gate = Gate()
        # Slopes, saturation and two tints for each level: once as they are, once times the darkness.
        self.whole = zero_conv(SCENE_WIDTH, 2 * 4 * DEPTH)
        self.brightness = zero_conv(SCENE_WIDTH, 4)
        self.texture = nn.Sequential(nn.Dropout(0.3), nn.Conv2d(96, 8, 1))
        self.cells = nn.Conv2d(8 + 4, 48, 1)
        self.register_buffer("lifts", torch.tensor(LIFTS), persistent=False)
        self.modulation = nn.Conv2d(SCENE_WIDTH, 48, 1)
        self.local = nn.Sequential(nn.ReLU(), conv_relu(48, 32), zero_conv(32, DEPTH))
        self.register_buffer("levels", torch.from_numpy(node_levels())[:, None, None], persistent=False)

    def forward(self, thumbnail: Tensor) -> Tensor:
        shape, log_odds = self.propose(thumbnail)
        return self.to_grid(shape * self.gate(log_odds)[:, :, None, None, None])

    def propose(self, thumbnail: Tensor) -> tuple[Tensor, Tensor]:
        """Return the ungated N×4×8×8×8 curve shapes, and the N×1 log odds that they are needed."""
        srgb = thumbnail[:, :3]
        with full_precision(thumbnail):
            statistics = tone_statistics(thumbnail)
            darkness = normalising_gain(srgb).log()
            level = (srgb.amax(1, keepdim=True) + 0.01).log()
            peak = (nn.functional.max_pool2d(thumbnail[:, 3:], 16) + 0.01).log()
            mean = nn.functional.avg_pool2d(level, 16)
            tones = torch.cat([mean + 1, peak + 0.5, 2 * (mean - mean.mean((2, 3), keepdim=True)), peak - mean], 1)
        texture, scene = self.scene(srgb, statistics)
        local = self.local(self.cells(torch.cat([self.texture(texture), tones], 1)) + self.modulation(scene))
        with full_precision(thumbnail):
            scene = scene.float()
            fixed, scaled = self.whole(scene).chunk(2, 1)
            whole = (fixed + scaled * darkness).unflatten(1, (4, DEPTH))
            lift = self._lift(whole[:, 0], srgb, self._wanted_mean(scene, thumbnail))
            slopes = whole[:, :1] + (lift + local.float())[:, None]
            colours = whole[:, 1:].expand(-1, -1, -1, *local.shape[2:])
            return torch.cat([slopes, colours], 1), self.need(scene).flatten(1)

    def _wanted_mean(self, scene: Tensor, thumbnail: Tensor) -> Tensor:
        """Weigh three guesses at the result's mean: as it is, a good photo's, and with the peak brought to white."""
        mean = (thumbnail[:, :3].mean((1, 2, 3), keepdim=True) + 1e-3).log()
        peak = (thumbnail[:, 3:].amax((2, 3), keepdim=True) + 0.01).log()
        guesses = torch.cat([mean, torch.full_like(mean, math.log(GOOD_MEAN)), mean - peak], 1)
        votes = self.brightness(scene)
        wanted = (votes[:, :3].softmax(1) * guesses).sum(1, keepdim=True) + 0.3 * votes[:, 3:]
        if not self.training:
            # On scenes that it has not seen, the network lifts too little.
            wanted = wanted + BOLDNESS * ((wanted - mean) / 0.7).clamp(0.0, 1.0) * (math.log(GOOD_MEAN + 0.02) - wanted)
            wanted = wanted - night(thumbnail) * (wanted - mean - math.log(NIGHT_GAIN)).clamp(min=0.0)
        return wanted.exp()

    def _lift(self, slopes: Tensor, srgb: Tensor, wanted: Tensor) -> Tensor:
        """Return what to add to N×D×1×1 `slopes` so that the result has the `wanted` mean. Ten lifts are tried."""
        few = srgb[:, :, 2::4, 2::4].flatten(2)
        depth = (few.amax(1, keepdim=True) + 1e-6).sqrt() * (DEPTH - 1)
        shares = (1 - (depth - self.levels[:, 0].sqrt() * (DEPTH - 1)).abs()).clamp(min=0.0)
        weights = (shares * few.mean(1, keepdim=True)).mean(2)[:, :, None, None]
        middles = torch.cat([self.levels[:1], (self.levels[1:] + self.levels[:-1]) / 2])
        means = (weights / self._light(slopes - middles * self.lifts)).sum(1, keepdim=True)
        passed = ((wanted - means[..., :-1]) / (means[..., 1:] - means[..., :-1]).clamp(min=1e-3)).clamp(0.0, 1.0)
        return -middles * (self.lifts[0] + (passed * (self.lifts[1:] - self.lifts[:-1])).sum(3, keepdim=True))

    def _light(self, slopes: Tensor) -> Tensor:
        """Return S at each node from N×D×H×W log slopes. The first of the D bends the toe."""
        widths = self.levels[1:] - self.levels[:-1]
        rises = (widths.log() + slopes[:, 1:]).softmax(1) * (1 - LEAST_SLOPE) + LEAST_SLOPE * widths
        light = self.levels[1:] / rises.cumsum(1)
        toe = light[:, :1] * (0.7 * slopes[:, :1].tanh()).exp()
        return torch.cat([toe, light], 1).clamp(min=1 / MOST_GAIN)

    def to_grid(self, shape: Tensor) -> Tensor:
        """Turn curve shapes into a gain grid. Zeros give a grid of ones."""
        with full_precision(shape):
            slopes, saturation, red, blue = shape.unbind(1)
            light = self._light(slopes)
            # Colour may shift only as far as the light does, so whites and lamps keep theirs.
            red, blue = (light ** (0.05 * tint.tanh()) for tint in (red, blue))
            grid = torch.stack([light * red, light, light * blue, (0.4 * saturation.tanh()).exp()], 1)
            fine = nn.functional.interpolate(grid.flatten(1, 2), size=(SIDE, SIDE), mode="bilinear")
            return fine.unflatten(1, (4, DEPTH))
