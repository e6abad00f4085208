"""Camera RAW files, developed from the sensor's data to 16 bits (the `raw` extra).

LibRaw decodes, balances and demosaics. The rest follows here: a DNG's instructions, rebuilt highlights, the camera's
tones and the output's colour space.
"""

from dataclasses import replace

import numpy as np

from daylit.estimation.camera_illuminant import illuminant
from daylit.media.formats.raw import container
from daylit.media.formats.raw.camera_style import style_of
from daylit.media.formats.raw.container import is_sensor_data
from daylit.media.formats.raw.development import develop
from daylit.media.formats.raw.sensor import opened
from daylit.media.metadata.profiles import SRGB_CHROMATICITIES, built_in_profile, matrix_profile
from daylit.media.photo import Photo
from daylit.pixels.spaces import PRIMARIES, SRGB, ColourSpace, from_codes
from daylit.pixels.types import Pixels
from daylit.settings import WhiteBalance

__all__ = ["is_sensor_data", "read", "unbalanced"]

#: The H.273 codes of the wide gamut, and the x and y of its white.
REC_2020, SRGB_CURVE, D65 = 9, 13, SRGB_CHROMATICITIES[:2]


def unbalanced(data: bytes) -> Pixels:
    """Return the sensor's own linear RGB at half size, with no white balance."""
    with opened(data) as sensor:
        return sensor.unbalanced()


def read(
    data: bytes, max_megapixels: float, white_balance: WhiteBalance, wide: bool = False, threads: int = 1
) -> tuple[Photo, WhiteBalance]:
    """Develop a file to sRGB or a `wide` gamut, and return the white balance that is still to be done on the result.

    A method or a model file judges the sensor's own RGB here. Every other choice starts from the camera's setting.
    """
    with opened(data, max_megapixels, threads) as sensor:
        keeps_setting = isinstance(white_balance, tuple) or white_balance in ("off", "as-shot")
        if white_balance == "auto":
            keeps_setting = sensor.as_shot is not None
        light = None
        if sensor.has_colour and not keeps_setting:
            light = np.maximum(illuminant(sensor.unbalanced(), white_balance), 0.02)  # type: ignore[arg-type]
            white_balance = "off"
        orientation, preview, capture = sensor.orientation, sensor.preview(), sensor.demosaiced(light)
    del sensor  # it may hold a decompressed copy of the file
    space, icc = _output_space(capture.samples.shape[2], wide)
    pixels = develop(capture, style_of(capture, preview), space, threads)
    return Photo(data, pixels, space, orientation, replace(container.metadata_of(data), icc=icc)), white_balance


def _output_space(channels: int, wide: bool) -> tuple[ColourSpace, bytes]:
    """Return the result's colour space and its profile. Each has sRGB's curve, which the denoiser needs."""
    if channels == 1:
        return SRGB, matrix_profile(None, None, "Grey, sRGB curve")
    if wide:
        return from_codes(REC_2020, SRGB_CURVE), matrix_profile(
            D65 + PRIMARIES[REC_2020], None, "Rec. 2020, sRGB curve"
        )
    return SRGB, built_in_profile("srgb")
