"""What ICC profiles mean: the colour space of RGB or grey, and the way between CMYK and sRGB."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyvips
from numpy.typing import ArrayLike

from daylit.errors import ContentError
from daylit.media.photo import Metadata, Photo
from daylit.media.vips import to_array, to_image
from daylit.pixels.adaptation import RESPONSES
from daylit.pixels.spaces import SRGB, STORED, ColourSpace, from_codes, from_measurements
from daylit.pixels.transfer import SRGB_TO_XYZ, TOE_ENCODED, TOE_SLOPE
from daylit.pixels.types import Pixels, from_unit, to_unit
from daylit.rendering.bands import Rendering

_D50_TO_D65 = np.array([[0.95558, -0.02304, 0.06316], [-0.02829, 1.00994, 0.02101], [0.01230, -0.02048, 1.32991]])
#: The XYZ of the white that profiles connect through.
_D50 = np.array([0.9642, 1, 0.8249])
#: The x and y of D65, and of sRGB's red, green and blue.
SRGB_CHROMATICITIES = (0.3127, 0.3290, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)


def is_for_inks(icc: bytes) -> bool:
    """Tell whether a profile says that it is for CMYK."""
    return icc[16:20] == b"CMYK"


def _rendered(inks: Pixels, icc: bytes) -> Pixels:
    image = to_image(inks, icc, inks=True)
    return to_array(image.icc_transform("srgb", embedded=True, input_profile="cmyk", depth=8 * inks.itemsize))


def _separated(srgb: Pixels, icc: bytes) -> Pixels:
    connected = to_image(srgb).icc_import(input_profile="srgb").copy()
    if not icc:
        return to_array(connected.icc_export(output_profile="cmyk", depth=16))
    connected.set_type(pyvips.GValue.blob_type, "icc-profile-data", icc)
    return to_array(connected.icc_export(depth=16))


@lru_cache(maxsize=4)
def _if_usable(icc: bytes) -> bytes:
    """Return a CMYK profile if it works both ways. Without one, libvips' own stands in, as a viewer's would."""
    if is_for_inks(icc):
        with suppress(pyvips.Error, ContentError):
            _separated(_rendered(np.zeros((1, 1, 4), np.uint8), icc), icc)
            return icc
    return b""


def from_inks(inks: Pixels, icc: bytes) -> Pixels:
    """Render CMYK as sRGB."""
    return _rendered(inks, _if_usable(icc))


def to_inks(photo: Photo, picture: Rendering) -> Pixels:
    """Move a CMYK photo's inks by as much as the correction moves a fresh separation, which keeps its own black."""
    assert photo.inks is not None
    icc = _if_usable(photo.metadata.icc)
    fresh = to_unit(_separated(picture.whole(), icc))
    own = to_unit(photo.inks) - to_unit(_separated(photo.pixels[:], icc))
    # Where the photo has less black than the correction would take away, its other inks must give way instead.
    share = np.minimum((fresh[..., 3:] + 1e-4) / np.maximum(-own[..., 3:], 1e-4), 1)
    return from_unit(fresh + share * own, photo.inks.dtype)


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
        xyz = _D50_TO_D65 @ to_array(lab.Lab2XYZ(temp=(100 * _D50).tolist()))[0].T.astype(float) / 100
        curve = np.interp(STORED, ramp, xyz[1, :-3].clip(0) ** 0.45) ** (1 / 0.45)
        primaries = xyz[:, -3:] @ np.linalg.inv(np.interp(tints, STORED, curve))
        return from_measurements(primaries if probes.shape[2] == 3 else SRGB_TO_XYZ, curve / curve[-1])
    except (pyvips.Error, ContentError, np.linalg.LinAlgError):
        return SRGB  # as viewers do with a profile that they cannot read


def space_in(metadata: Metadata) -> ColourSpace:
    """Return the space that a photo's tags name. A profile comes before H.273 codes, unless those are for HDR."""
    coded = from_codes(*metadata.codes or (1, 13))
    return space_of(metadata.icc) if metadata.icc and not coded.is_hdr else coded


def is_alike(first: Metadata, second: Metadata) -> bool:
    """Tell whether two photos' tags name the same space, as nearly as a profile can be measured."""
    one, other, levels = space_in(first), space_in(second), np.linspace(0, 1, 9)
    return one is other or (
        np.allclose(one.matrix, other.matrix, atol=0.02)
        and np.allclose(one.decode(levels), other.decode(levels), atol=0.01)
    )


def matrix_profile(chromaticities: Sequence[float] | None, gamma: float | None, name: str) -> bytes:
    """Write a version 4 display profile (ICC.1:2010).

    `chromaticities` are the x and y of white, red, green and blue, or None for grey. No `gamma` means sRGB's curve.

    >>> space_of(matrix_profile(SRGB_CHROMATICITIES, None, "sRGB")) is SRGB
    True
    """

    def fixed(values: ArrayLike) -> bytes:
        return np.rint(np.ravel(values) * 65536).astype(">i4").tobytes()

    def tag(kind: bytes, *contents: bytes) -> bytes:
        whole = b"".join([kind, bytes(4), *contents])
        return whole + bytes(-len(whole) % 4)

    def text(words: str) -> bytes:
        return tag(b"mluc", struct.pack(">II4sII", 1, 12, b"enUS", 2 * len(words), 28), words.encode("utf-16-be"))

    numbers = [gamma] if gamma else [2.4, 1 / 1.055, 0.055 / 1.055, 1 / TOE_SLOPE, TOE_ENCODED]
    curve = tag(b"para", struct.pack(">H2x", 0 if gamma else 3), fixed(numbers))
    tags = {b"desc": text(name), b"cprt": text("No copyright"), b"wtpt": tag(b"XYZ ", fixed(_D50))}
    if chromaticities is None:
        tags[b"kTRC"] = curve
    else:
        x, y = np.reshape(chromaticities, (4, 2)).T
        xyz = np.stack([x, y, 1 - x - y])
        white, cones = xyz[:, 0] / y[0], RESPONSES["bradford"] @ np.linalg.inv(SRGB_TO_XYZ)
        adaptation = np.linalg.solve(cones, (cones @ _D50 / (cones @ white))[:, None] * cones)
        primaries = adaptation @ xyz[:, 1:] * np.linalg.solve(xyz[:, 1:], white)
        tags[b"chad"] = tag(b"sf32", fixed(adaptation))
        for letter, primary in zip((b"r", b"g", b"b"), primaries.T, strict=True):
            tags |= {letter + b"XYZ": tag(b"XYZ ", fixed(primary)), letter + b"TRC": curve}
    table, size = [struct.pack(">I", len(tags))], 132 + 12 * len(tags)
    for signature, whole in tags.items():
        table.append(struct.pack(">4sII", signature, size, len(whole)))
        size += len(whole)
    kinds = b"mntr" + (b"GRAY" if chromaticities is None else b"RGB ") + b"XYZ "
    # The date is fixed, so that the same input gives the same file.
    header = struct.pack(">I4xI12s3H6x4s28x", size, 0x04300000, kinds, 2000, 1, 1, b"acsp") + fixed(_D50)
    return b"".join([header.ljust(128, b"\0"), *table, *tags.values()])
