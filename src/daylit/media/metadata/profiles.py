"""What ICC profiles mean: the colour space of RGB or grey, and the way between CMYK and sRGB."""

from functools import lru_cache

import numpy as np
import pyvips

from daylit.errors import ContentError
from daylit.media.photo import Photo
from daylit.media.vips import reporting, to_array, to_image
from daylit.pixels.spaces import SRGB, STORED, ColourSpace, from_measurements
from daylit.pixels.transfer import SRGB_TO_XYZ
from daylit.pixels.types import Pixels, from_unit, to_unit
from daylit.rendering.bands import Rendering

_D50_TO_D65 = np.array([[0.95558, -0.02304, 0.06316], [-0.02829, 1.00994, 0.02101], [0.01230, -0.02048, 1.32991]])


def from_inks(inks: Pixels, icc: bytes) -> Pixels:
    with reporting("its CMYK profile cannot be used"):
        image = to_image(inks, icc, inks=True).icc_transform(
            "srgb", embedded=True, input_profile="cmyk", depth=8 * inks.itemsize
        )
    return to_array(image)


def to_inks(photo: Photo, picture: Rendering) -> Pixels:
    """Move a CMYK photo's inks by as much as the correction moves a fresh separation, which keeps its own black."""
    assert photo.inks is not None

    def separate(srgb: Pixels) -> Pixels:
        connected = to_image(srgb).icc_import(input_profile="srgb").copy()
        if photo.metadata.icc:
            connected.set_type(pyvips.GValue.blob_type, "icc-profile-data", photo.metadata.icc)
            return to_array(connected.icc_export(depth=16))
        return to_array(connected.icc_export(output_profile="cmyk", depth=16))

    with reporting("its CMYK profile cannot be used"):
        change = to_unit(separate(picture.whole())) - to_unit(separate(photo.pixels[:]))
    return from_unit(to_unit(photo.inks) + change, photo.inks.dtype)


def built_in_profile(name: str) -> bytes:
    """Return one of libvips' own ICC profiles."""
    return pyvips.Operation.call("profile_load", name)


@lru_cache(maxsize=16)
def space_of(icc: bytes) -> ColourSpace:
    """Measure an RGB or grey profile by passing a grey ramp and three colours through it."""
    if icc[16:20] not in (b"RGB ", b"GRAY"):
        return SRGB
    # Pure primaries of a wide space lie outside the Lab that profiles connect through, so paler ones stand in.
    ramp, tints = STORED[::16], (90 + 60 * np.eye(3)) / 255
    probes = np.vstack([np.repeat(ramp[:, None], 3, 1), tints])[None, :, : 3 if icc[16:20] == b"RGB " else 1]
    try:
        lab = to_image(from_unit(probes, np.uint16), icc).icc_import(embedded=True, intent="relative")
        # Lab is relative to the profile's white, D50. Bradford's transform takes that to D65.
        xyz = _D50_TO_D65 @ to_array(lab.Lab2XYZ(temp=[96.42, 100, 82.49]))[0].T.astype(float) / 100
        curve = np.interp(STORED, ramp, xyz[1, :-3].clip(0) ** 0.45) ** (1 / 0.45)
        primaries = xyz[:, -3:] @ np.linalg.inv(np.interp(tints, STORED, curve))
        return from_measurements(primaries if probes.shape[2] == 3 else SRGB_TO_XYZ, curve / curve[-1])
    except (pyvips.Error, ContentError, np.linalg.LinAlgError):
        return SRGB  # as viewers do with a profile that they cannot read
