"""Gamut mapping (Forsyth, 1990), choosing the map that leaves the largest gamut."""

from itertools import product

import numpy as np

from daylit.pixels.types import Floats, Pixels

#: The canonical gamut is the set of colours that reach no further than `CANONICAL` along these directions.
DIRECTIONS = np.array([d for d in product((-1, 0, 1), repeat=3) if max(d) > 0], float)
#: How far nine in ten of the white-balanced NUS and Cube+ pictures reach along each, once scaled to a maximum of 1.
CANONICAL = np.array([
    0.125, 0.446, 0.028, 0.231, 1.119, 0.335, 1.0, 0.355, 0.982, 1.962, 0.276, 0.441, 1.071, 0.631, 1.0, 1.957, 1.246,
    1.964, 2.924,
])  # fmt: skip
#: The ratios of red, and of blue, to green that are tried.
RATIOS = np.exp(np.linspace(-2, 2, 101))


def gamut_mapping(linear_rgb: Floats, usable: Pixels, canonical: Floats = CANONICAL) -> Floats:
    """Return the light of the diagonal map that fits the picture's colours into the canonical gamut most fully."""
    colours = linear_rgb[usable]
    maps = np.stack(np.broadcast_arrays(RATIOS[:, None], 1.0, RATIOS), -1).reshape(-1, 3)
    # Only corners of the picture's hull can touch a face, and a coarse set of maps finds them.
    probes = (maps[::97, None] * DIRECTIONS).reshape(-1, 3)
    corners = colours[np.unique((probes @ colours.T).argmax(1))]
    overflow = np.max(
        [(maps @ (corners * way).T).max(1) / limit for way, limit in zip(DIRECTIONS, canonical, strict=True)], 0
    )
    return 1 / maps[np.argmax(maps.prod(1) / overflow**3)]
