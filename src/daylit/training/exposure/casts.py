"""Colour casts as cameras make them: by wrong gains in the sensor's own RGB."""

import numpy as np

from daylit.pixels.adaptation import CAMERA_TO_SRGB, at_unit_luminance
from daylit.pixels.types import Floats
from daylit.training.data.camera import Rng, log_uniform

#: The way that light moves in linear sRGB log chroma as it warms towards tungsten, and as it turns green.
WARM, GREEN = np.array([0.55, -0.85]), np.array([-0.75, -0.65])
#: The direction of each cast that a label names.
DIRECTIONS = {"warm": WARM, "blue": -WARM, "green": np.array([-0.35, -0.94]), "magenta": np.array([0.85, 0.53])}


def draw_cast(rng: Rng, of_people: bool = False) -> Floats:
    """Draw the log chroma of a light that a white balance missed. People, whom it harms most, get more cold light."""
    chance = 0.6 if of_people and rng.random() < 0.3 else rng.random()
    if chance < 0.46:  # tungsten and warm LEDs
        return WARM * log_uniform(rng, 0.35, 2.4) + GREEN * rng.normal(0.03, 0.12)
    if chance < 0.72:  # shade, or daylight under a tungsten setting
        return -WARM * log_uniform(rng, 0.3, 1.7) + GREEN * rng.normal(0, 0.09)
    if chance < 0.82:  # fluorescent tubes
        return GREEN * rng.uniform(0.2, 0.6) + WARM * rng.normal(0.2, 0.3)
    if chance < 0.93:  # faded dyes, and stage LEDs
        return -GREEN * log_uniform(rng, 0.25, 1.2) + WARM * rng.normal(0, 0.3)
    turn = rng.uniform(0, 2 * np.pi)
    return np.array([np.cos(turn), np.sin(turn)]) * rng.uniform(0.35, 0.9)


def draw_sensor(rng: Rng) -> Floats:
    """Draw a matrix from a sensor's RGB to sRGB. The identity stands for a cast that an editor or a scanner made."""
    matrix = np.eye(3) + (CAMERA_TO_SRGB - np.eye(3)) * (rng.uniform(0.5, 1.35) if rng.random() < 0.8 else 0)
    matrix = matrix + rng.normal(0, 0.06, (3, 3))
    return matrix + np.diag(1 - matrix.sum(1))


def tinted(rng: Rng, light: Floats, chroma: Floats) -> Floats:
    """Return a 3×H×W scene's light with gains in a sensor's RGB that give a grey this log chroma."""
    colour, sensor = at_unit_luminance(np.exp([chroma[0], 0, chroma[1]])), draw_sensor(rng)
    to_sensor = np.linalg.inv(sensor)
    matrix = sensor @ np.diag(to_sensor @ colour / colour.max() ** rng.uniform(0, 0.6)) @ to_sensor
    shifted = np.tensordot(matrix.astype(np.float32), light, 1)
    if rng.random() < 0.6:  # a camera clips highlights to white, whatever the light
        shifted += np.clip((light.min(0) - 0.7) * 3.3, 0, 1) ** 2
    return shifted
