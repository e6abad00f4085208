"""Judging where a lift makes noise visible."""

import numpy as np
from numba.extending import register_jitable

#: One 8-bit level.
LEVEL = 1 / 255
#: Compression turns grain into blocks and steps that a patch does not show. They count as this much noise.
NOISE_FLOOR = 0.4 * LEVEL
#: Denoising fades in as the noise after the lift goes from the first value to the second ...
VISIBLE = (2.0 * LEVEL, 3.5 * LEVEL)
#: ... and as the gain does likewise. Grain that was not lifted is the photographer's own.
LIFTED = (1.2, 1.6)


@register_jitable
def _ramp(value: float, low: float, high: float) -> np.float32:
    return min(max((value - np.float32(low)) * np.float32(1 / (high - low)), np.float32(0)), np.float32(1))


@register_jitable
def visibility(gain: float, noise: float) -> np.float32:
    """Return how much denoising a region needs, from 0 to 1, given its gain and the photo's noise."""
    lifted_noise = gain * np.sqrt(noise * noise + np.float32(NOISE_FLOOR**2))
    return _ramp(lifted_noise, VISIBLE[0], VISIBLE[1]) * _ramp(gain, LIFTED[0], LIFTED[1])
