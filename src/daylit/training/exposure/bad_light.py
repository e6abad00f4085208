"""Ways in which a good scene is badly lit or badly exposed.

Each takes a scene's linear light, 3×H×W with white at 1, and returns the light of the bad photo and of its correction.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

from daylit.pixels.types import Floats
from daylit.training.data.camera import Rng, log_uniform, smooth_field

Lights = tuple[Floats, Floats]


def _axis(light: Floats) -> Floats:
    return np.linspace(0, 1, light.shape[1], dtype=np.float32)


def _field(rng: Rng, light: Floats, most_cells: int) -> Floats:
    return smooth_field(rng, int(rng.integers(2, most_cells + 1)), light.shape[1:])[..., 0]


def under_exposed(rng: Rng, light: Floats, stops: float) -> Lights:
    """Expose it too little. What was clipped was brighter than white, and often stays so."""
    dark = light * np.float32(2**-stops)
    if rng.random() < 0.55:
        knee = rng.uniform(0.45, 0.92)
        dark *= 1 + 2 ** min(stops, 5) * rng.uniform(0.2, 1.2) * np.clip((light.min(0) - knee) / (1 - knee), 0, 1) ** 2
    if rng.random() < 0.35:  # a flash or a lamp falls off, and the correction evens some of that out
        falloff = np.exp2(rng.uniform(0.2, 0.7) * _field(rng, light, 4))
        dark, light = dark * falloff, light * falloff**0.5
    return dark, np.maximum(light, dark)


def murky(rng: Rng, light: Floats) -> Lights:
    """Sink its shadows and middle tones, and keep its highlights, as a meter that a bright patch fooled does."""
    level = np.minimum(light.max(0), 1)
    return light * np.exp2(-rng.uniform(0.9, 2.6) * (1 - level ** rng.uniform(0.7, 3))), light


def flat(rng: Rng, light: Floats) -> Lights:
    """Show it as a RAW converter does with every slider at zero: no contrast curve, and usually dim."""
    shoulder, grey = log_uniform(rng, 0.5, 4), np.maximum(light.mean(0), 1e-5)
    bent = np.maximum(light, 1e-6) ** np.float32(1 / rng.uniform(1.1, 1.6))
    bent /= 1 + shoulder * (1 - np.minimum(bent, 1))
    bent += rng.uniform(0, 0.5) * (light * (bent.mean(0) / grey) - bent)
    return (bent + log_uniform(rng, 0.0005, 0.01)) * np.float32(2 ** -rng.uniform(0.2, 1.5)), light


def faded(rng: Rng, light: Floats) -> Lights:
    """Veil its blacks and dull its whites and colours, as age does to a print."""
    grey, veil = light.mean(0), log_uniform(rng, 0.025, 0.14)
    return veil + (rng.uniform(0.5, 1) - veil) * (grey + rng.uniform(0.75, 1) * (light - grey)), light


def backlit(rng: Rng, light: Floats, subject: Floats | None, backdrop: Floats | None) -> Lights:
    """Put the subject, and perhaps the ground, in shade before a bright background. The background needs nothing.

    `subject` is an H×W mask. Without one, the darker and lower parts are the subject. `backdrop` is another scene.
    """
    if subject is not None and backdrop is not None:
        light = backdrop + subject * (light - backdrop)
    level, height = np.sqrt(light.mean(0)), 1 - 2 * _axis(light)[:, None]
    soft = gaussian_filter(level, rng.uniform(1, 4))
    openness = (soft - soft.mean()) / (soft.std() + 0.02) * rng.uniform(0.6, 1.5) + height * rng.uniform(0.2, 1.4)
    edge = np.quantile(openness[::4, ::4], rng.uniform(0.45, 0.8) if subject is None else rng.uniform(0, 0.5))
    shade = np.clip(0.5 + (edge - openness) * log_uniform(rng, 0.6, 2.5), 0, 1)
    shade = shade if subject is None else np.maximum(shade, subject)
    behind = float((level * (1 - shade)).sum() / ((1 - shade).sum() + 1)) + 0.05
    light = light * (1 + (1 - shade) * (min(max((rng.uniform(0.4, 1.1) / behind) ** 2, 1), 6) - 1))
    stops = rng.uniform(1.6, 4.8)
    # A photographer lifts it most of the way, so that it still reads as being in shade.
    return light * np.exp2(-stops * shade), light * np.exp2(-0.25 * stops * shade)


def plain_sky(rng: Rng, like: Floats) -> Floats:
    """Draw an empty sky, blown or pale blue. It is as flat as a drawing, and is none."""
    colour = np.exp(-rng.uniform(0, 1) * np.array([1, 0.5, 0.05])) * rng.uniform(0.7, 1) if rng.random() < 0.5 else 1.5
    shading = 1 + rng.uniform(0, 0.3) * _axis(like)[:, None]
    return np.ones_like(like) * shading * np.reshape(colour, (-1, 1, 1)).astype(np.float32)


def town_at_night(rng: Rng, light: Floats) -> Floats:
    """Make a night of an outdoor scene: a dim sky, and small lamps below it, scattered or in rows."""
    side, level = light.shape[1], log_uniform(rng, 0.004, 0.04)
    dusk = np.exp(rng.uniform(-0.3, 0.9) * np.array([-1, 0, 1], np.float32))[:, None, None]
    lamps = np.zeros(light.shape[1:], np.float32)
    for _ in range(rng.integers(1, 5)):
        count, pitch = int(rng.integers(4, 45)), rng.uniform(2, 8)
        rows = rng.uniform(0.45, 0.92) * side + rng.normal(0, log_uniform(rng, 0.1, 12), count)
        columns = rng.uniform(0, side) + pitch * (np.arange(count) + rng.normal(0, log_uniform(rng, 0.02, 1), count))
        lamps[rows.astype(int) % side, columns.astype(int) % side] = log_uniform(rng, 0.3, 5) * rng.uniform(
            0.5, 1, count
        )
    glow = gaussian_filter(lamps, rng.uniform(0.3, 0.8)) + rng.uniform(0, 0.6) * gaussian_filter(lamps, 3)
    colour = np.array([1.3, rng.uniform(0.8, 1.2), rng.uniform(0.3, 1.1)], np.float32)[:, None, None]
    return light * dusk * np.float32(min(level / (light.mean() + 1e-4), 1)) + 2 * glow * colour


def against_plain_background(rng: Rng, light: Floats, subject: Floats) -> Floats:
    """Keep the subject well lit, before a background that is dark or, as in a catalogue, white."""
    if rng.random() < 0.25:
        return 1 + subject * (light - 1)
    lit = np.maximum(subject, 1.5 * gaussian_filter(subject, rng.uniform(1, 12))).clip(0, 1)
    return light * np.exp2(rng.uniform(0, 0.5) - rng.uniform(3, 9) * (1 - lit))


def with_lights(rng: Rng, shot: Floats, wanted: Floats, view: Floats) -> Floats:
    """Add lamps, or a screen or a window that shows `view`, to both lights in place. Return their H×W mask.

    A room that is really dim has these, and a darkened good photo has none.
    """
    axis, covered = _axis(shot), np.zeros(shot.shape[1:], np.float32)
    for _ in range(rng.integers(1, 4)):
        y, x = rng.uniform(0.02, 0.7), rng.uniform(0, 1)
        if rng.random() < 0.5:
            distance = ((axis[:, None] - y) ** 2 + (axis - x) ** 2) / log_uniform(rng, 0.008, 0.05) ** 2
            glow = 2 / (1 + distance) ** 2
            lamp = glow * np.array([1.2, rng.uniform(0.8, 1.2), rng.uniform(0.5, 1.2)], np.float32)[:, None, None]
            shot += lamp
            wanted += lamp
            covered += glow
        else:
            slant = rng.normal(0, 0.1) * (axis - x)
            down = np.clip((log_uniform(rng, 0.04, 0.25) - abs(axis[:, None] - y + slant)) * 100, 0, 1)
            pane = down * np.clip((log_uniform(rng, 0.04, 0.2) - abs(axis - x)) * 100, 0, 1)
            shown = np.minimum(view * log_uniform(rng, 1, 10) + rng.uniform(0, 0.3), 1)
            shot += pane * (shown - shot)
            wanted += pane * (shown**0.75 - wanted)
            covered += pane
    return np.minimum(covered, 1)


def with_darker_skin(rng: Rng, light: Floats, person: Floats) -> Floats:
    """Darken the skin-coloured parts of an H×W mask, to show that a dark face can be well exposed."""
    red, green, blue = np.sqrt(light + 1e-3)
    warmth, hue = (red - blue) / red, (green - blue) / np.maximum(red - blue, 1e-3)
    skin = np.clip((0.3 - abs(warmth - 0.38)) * 10, 0, 1) * np.clip((0.5 - abs(hue - 0.35)) * 6, 0, 1) * person
    pigment = rng.uniform(1.2, 3) * np.array([0.92, 1.05, 1.1], np.float32)[:, None, None]
    return light * np.exp2(-pigment * skin * (1 - 0.5 * np.minimum(light.min(0), 1) ** 2))  # its sheen stays
