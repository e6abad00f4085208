"""The rule that recognises a night. It is a rule because every training pair of a night lifts it into day."""

from torch import Tensor, nn

from daylit.nn.layers import ramp

#: A night's mean is multiplied by at most this, and is not taken above this level. A second pass then stays there.
NIGHT_GAIN, NIGHT_MEAN = 2.2, 0.16


def kept_dark(thumbnail: Tensor, mean: Tensor, wanted: Tensor) -> Tensor:
    """Lower the `wanted` mean of a photo whose own is `mean`, as far as it is of a night."""
    most = (NIGHT_GAIN * mean).clamp(max=NIGHT_MEAN).maximum(mean)
    return wanted * (most / wanted).clamp(max=1.0) ** night(thumbnail)


def night(thumbnail: Tensor) -> Tensor:
    """Tell how surely a photo is of a night, from 0 to 1: dark, with lamps, a dark and empty top, and no daylight."""

    def mean(values: Tensor) -> Tensor:
        return values.mean((2, 3), keepdim=True)

    grey, red, blue = thumbnail[:, :3].mean(1, keepdim=True), thumbnail[:, :1], thumbnail[:, 2:3]
    level = mean(grey)
    lamps = mean(ramp(thumbnail[:, 3:], 0.8, 0.9))
    log = (grey[:, :, :50] + 0.5 * level + 0.004).log()
    edges = (log[:, :, 2:, :-2] - log[:, :, :-2, :-2]).abs() + (log[:, :, :-2, 2:] - log[:, :, :-2, :-2]).abs()
    empty = mean(ramp(nn.functional.avg_pool2d(edges, 6), 0.14, 0.08))
    sky = ramp(empty, 0.2, 0.35) * ramp(mean(grey[:, :, :32]) / (level + 1e-4), 1.5, 1.2)
    # A dark room has an empty top too. Its windows are larger than lamps and not warm, or reach the upper edge.
    windows = mean(ramp(blue, 0.5, 0.7) * ramp(blue - red, -0.12, -0.04))
    no_daylight = ramp(windows, 0.025, 0.017) * ramp(mean(ramp(grey[:, :, :10], 0.3, 0.5)), 0.045, 0.025)
    return ramp(level, 0.22, 0.18) * sky * ramp(lamps, 0.002, 0.004) * no_daylight
