"""Weighted grey edge (Gijsenij, Gevers and van de Weijer, 2012)."""

import numpy as np

from daylit.estimation.classical.filters import gradients, neighbourhoods, smoothed
from daylit.pixels.types import Floats, Pixels


def weighted_grey_edge(linear_rgb: Floats, usable: Pixels, sharpness: float = 10, rounds: int = 10) -> Floats:
    """Average edges, favouring those that run along the light's colour, as the edges of highlights do.

    That colour is not known at first, so the estimate is divided out and refined `rounds` times.
    """
    edges = gradients(neighbourhoods(smoothed(linear_rgb, usable, 0.5), usable))
    light = np.linalg.norm(edges, axis=1).sum(0)
    for _ in range(rounds):
        balanced = edges / (light + 1e-12)
        strengths = np.linalg.norm(balanced, axis=1)
        along_white = np.linalg.norm(balanced.sum(2), axis=1) / np.sqrt(3)
        weights = (along_white / (np.linalg.norm(strengths, axis=1) + 1e-12)) ** sharpness
        light = light * (weights @ strengths)
    return light
