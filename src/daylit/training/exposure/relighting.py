"""Ways to spoil the light of a good photo. Each takes its H×W×4 thumbnail and returns an input and a target.

The fourth channel, the peak, is treated as one more grey value.
"""

import numpy as np

from daylit.pixels.types import Floats
from daylit.training.data.camera import Rng, ToneCurve, log_uniform, smooth_field

Example = tuple[Floats, Floats]


def lowered(rng: Rng, good: Floats) -> Example:
    """Under-expose it, mostly by a stop or two."""
    stops = rng.uniform(0.7, 2) if rng.random() < 0.75 else rng.uniform(2, 5)
    curve = ToneCurve.draw(rng)
    light = curve.invert(good)
    if rng.random() < 0.3:  # what was clipped was brighter than white, and stays bright
        light = light * (1 + rng.uniform(0, 4) * np.clip((good - 0.94) / 0.06, 0, 1))
    return curve.render(light * 2**-stops), good


def raised(rng: Rng, good: Floats) -> Example:
    """Over-expose it. The target comes half-way back, and what is clipped stays white."""
    curve = ToneCurve.draw(rng)
    bright = curve.render(curve.invert(good) * 2 ** rng.uniform(1.2, 2.5))
    return bright, towards(bright, good)


def high_key(rng: Rng, good: Floats) -> Example:
    """Expose it generously, as a photographer might on purpose. It is its own target."""
    curve = ToneCurve.draw(rng)
    bright = curve.render(curve.invert(good) * 2 ** rng.uniform(0, 0.9))
    return bright, bright


def towards(bright: Floats, good: Floats) -> Floats:
    """Return a target for an over-exposed photo that leaves no grey patch where it is clipped."""
    share = 0.6 * np.clip((1 - bright[..., :3].max(2, keepdims=True)) / 0.2, 0, 1)
    return bright + share * (good - bright)


def flattened(rng: Rng, good: Floats) -> Example:
    """Show it as a RAW converter does with every slider at zero: no contrast curve, and usually dim."""
    curve = ToneCurve(log_uniform(rng, 1, 6), rng.uniform(1.2, 1.75))
    light = curve.invert(good)
    grey = light[..., :3].mean(2, keepdims=True)
    light[..., :3] = grey + rng.uniform(0.8, 1.1) * (light[..., :3] - grey)
    flare = log_uniform(rng, 0.0005, 0.012)
    return ToneCurve().render((light + flare) * 2 ** -rng.uniform(-0.2, 1.4)), good


def backlit(rng: Rng, good: Floats) -> Example:
    """Put its darker parts in shade and leave the bright ones, as a window or a sky behind the subject does."""
    level = good[..., :3].mean(2, keepdims=True)
    height = np.linspace(1, -1, len(good), dtype=np.float32)[:, None, None]
    openness = (level - level.mean()) / (level.std() + 0.02) * rng.uniform(0.3, 1.5)
    openness += smooth_field(rng, int(rng.integers(2, 5)), good.shape) * 0.6 + height * rng.uniform(0, 1.2)
    edge = np.quantile(openness[::4, ::4], rng.uniform(0.4, 0.85))
    shade = np.clip(0.5 + (edge - openness) * log_uniform(rng, 0.6, 4), 0, 1)
    curve, stops = ToneCurve.draw(rng), rng.uniform(1.8, 4.5)
    light = curve.invert(good) * 2 ** ((1 - shade) * rng.uniform(0, 1.3))
    return curve.render(light * 2 ** (-stops * shade)), curve.render(light * 2 ** (-0.2 * stops * shade))


def dimmed(rng: Rng, dim: Floats) -> Example:
    """Under-expose a photo that is dim already, keeping its lamps. The target is a stop above the original."""
    curve = ToneCurve.draw(rng)
    light = curve.invert(dim)
    lamps = 1 + 15 * np.clip((dim - 0.9) / 0.1, 0, 1)
    return curve.render(light * lamps * 2 ** -rng.uniform(0, 1.5)), curve.render(light * 2 ** (1.2 * (1 - light)))


def night(rng: Rng, good: Floats) -> Example:
    """Give it a dark sky, pools of light and lamps. The target lifts what is lit and keeps the sky dark."""
    size = len(good)
    axis = np.linspace(0, 1, size, dtype=np.float32)
    skyline = rng.uniform(0, 0.7) + rng.uniform(0, 0.12) * (
        smooth_field(rng, 12, (1, size)) + smooth_field(rng, 3, good.shape)
    )
    ground = np.clip((axis[:, None, None] - skyline) * log_uniform(rng, 3, 60), 0, 1)
    curve = ToneCurve.draw(rng)
    warmth = np.exp(rng.uniform(-0.1, 0.9) * np.array([0.5, 0, -1, 0.4])).astype(np.float32)
    scene = curve.invert(good) * warmth * ground
    stops = np.clip(rng.uniform(2, 6) + rng.uniform(0.5, 1.8) * smooth_field(rng, 5, good.shape), 0, None)
    # A town's light tints the sky, most of all near the horizon.
    glow = (
        curve.invert(np.array(log_uniform(rng, 0.006, 0.11), np.float32))
        * warmth
        * rng.uniform(0.8, 1.2, 4).astype(np.float32)
    )
    glow[3] = glow.max()
    glow = glow * (1 - 0.7 * ground) * 2 ** (rng.uniform(0, 3) * np.minimum(axis[:, None, None] - skyline.mean(), 0))
    lamps, haze = np.zeros_like(good), rng.uniform(1.1, 2.2)
    for _ in range(rng.integers(1, 7)):
        (y, x), radius = rng.uniform(0.05, 0.85, 2).tolist(), log_uniform(rng, 0.002, 0.015)
        distance = ((axis[:, None] - y) ** 2 / log_uniform(rng, 0.3, 3) + (axis - x) ** 2)[..., None] / radius**2
        lamps += (1 + distance) ** -haze * np.array([3, rng.uniform(1.5, 3), rng.uniform(0.6, 3), 4], np.float32)
    dark = curve.render(scene * 2**-stops + glow + lamps)
    return dark, curve.render(scene * 2 ** (-0.4 * stops) + 2 * glow + 1.5 * lamps)


def with_noise(rng: Rng, thumbnail: Floats) -> Floats:
    """Add the trace that sensor noise leaves in a thumbnail: a little grain, and a higher peak."""
    deviation = log_uniform(rng, 0.3, 4) / 255
    noisy = thumbnail + (rng.random(thumbnail.shape, np.float32) - 0.5) * deviation
    noisy[..., 3] = np.hypot(noisy[..., 3], 3 * deviation)
    return np.clip(noisy, 0, 1)


def with_glints(rng: Rng, thumbnail: Floats) -> Floats:
    """Add a few white specks, as a hot pixel or a reflection does. They must not decide the exposure."""
    rows, columns = rng.integers(len(thumbnail), size=(2, rng.integers(1, 8)))
    specked = thumbnail.copy()
    specked[rows, columns] += (1 - specked[rows, columns]) * np.array([*[rng.uniform(0.05, 1)] * 3, 1], np.float32)
    return specked
