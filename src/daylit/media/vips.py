"""Decoding and encoding pixels with libvips. Containers and their metadata are left to each format's module."""

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyvips

from daylit.errors import ContentError
from daylit.media import iptc
from daylit.media.photo import Metadata, Photo, UnchangeableError, check_size
from daylit.models.rendering import Rendering
from daylit.pixels.spaces import SRGB, STORED, ColourSpace, from_measurements
from daylit.pixels.transfer import SRGB_TO_XYZ
from daylit.pixels.types import Pixels, from_unit, to_unit

pyvips.cache_set_max(0)  # no picture is read twice, so the cache would only hold memory
logging.getLogger("pyvips").addHandler(logging.NullHandler())
_LOADED_IN = os.getpid()

SAMPLE_TYPES = {"uchar": np.uint8, "ushort": np.uint16, "float": np.float32, "double": np.float64}
#: Decoded rows are copied out this many at a time, while they are still in the cache.
STRIP = 16


@contextmanager
def reporting(action: str) -> Iterator[None]:
    """Turn libvips' many-line errors into one line."""
    try:
        yield
    except pyvips.Error as error:
        lines = [line.strip() for line in error.detail.splitlines() if line.strip()]
        raise ContentError(f"{action} ({lines[0] if lines else error.message})") from error


def to_array(image: pyvips.Image, top: int = 0, bottom: int | None = None) -> Pixels:
    """Compute rows of `image` on this thread, so that the caller's thread budget holds."""
    out = np.empty(((bottom or image.height) - top, image.width, image.bands), SAMPLE_TYPES[image.format])
    region = pyvips.Region.new(image)
    with reporting("damaged or cut short"):
        for start in range(0, len(out), STRIP):
            strip = out[start : start + STRIP]
            strip.ravel()[:] = np.frombuffer(region.fetch(0, top + start, image.width, len(strip)), out.dtype)
    return out


@dataclass(frozen=True)
class SpilledRows:
    """A picture too large to hold. libvips decodes it to a temporary file, from which bands are read."""

    image: pyvips.Image
    #: libvips reads these bytes when the first band is asked for, and does not keep them alive itself.
    data: bytes

    @property
    def shape(self) -> tuple[int, ...]:
        return self.image.height, self.image.width, self.image.bands

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(SAMPLE_TYPES[self.image.format])

    def __getitem__(self, rows: slice, /) -> Pixels:
        return to_array(self.image, *rows.indices(self.image.height)[:2])


def read(data: bytes, loader: str, max_megapixels: float, spill: bool = False, **options: Any) -> Photo:
    """Decode a file with the libvips `loader` of its format."""
    options = {"fail_on": "error", "access": "random" if spill else "sequential", **options}
    with reporting("damaged or cut short"):
        image = pyvips.Operation.call(f"{loader}_source", pyvips.Source.new_from_memory(data), **options)
    check_size(image.width, image.height, max_megapixels)
    if image.format not in SAMPLE_TYPES or image.bands > 4 or image.interpretation in ("lab", "labq", "labs", "xyz"):
        raise UnchangeableError("its samples are not grey, RGB or CMYK")
    fields = {name: image.get(name) for name in image.get_fields() if name.endswith("-data") or name == "orientation"}
    metadata = Metadata(
        icc=fields.get("icc-profile-data", b""),
        exif=fields.get("exif-data", b"").removeprefix(b"Exif\0\0"),
        xmp=fields.get("xmp-data", b""),
        iptc=iptc.records_in(fields.get("iptc-data", b"")),
    )
    orientation = fields["orientation"] if fields.get("orientation") in range(1, 9) else 1
    if image.interpretation == "cmyk":
        inks = to_array(image)
        return Photo(data, _from_inks(inks, metadata.icc), SRGB, orientation, metadata, inks=inks)
    return Photo(
        data, SpilledRows(image, data) if spill else to_array(image), space_of(metadata.icc), orientation, metadata
    )


def to_image(pixels: Pixels, icc: bytes = b"", inks: bool = False) -> pyvips.Image:
    """Wrap samples for libvips, labelled so that no saver converts them."""
    deep, grey = pixels.dtype == np.uint16, pixels.shape[2] < 3
    meaning = "cmyk" if inks else ("grey16" if deep else "b-w") if grey else "rgb16" if deep else "srgb"
    height, width, channels = pixels.shape
    kind = next(name for name, dtype in SAMPLE_TYPES.items() if dtype == pixels.dtype)
    image = pyvips.Image.new_from_memory(np.ascontiguousarray(pixels).data, width, height, channels, kind)
    image = image.copy(interpretation=meaning)
    if icc:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", icc)
    return image


def has_threads() -> bool:
    """Tell whether libvips may start threads here. In a forked child, it would wait for its parent's idle ones."""
    return os.getpid() == _LOADED_IN


def _in_fresh_process(*arguments: Any, **options: Any) -> bytes:
    code = (
        f"import pickle, sys; from {__name__} import encode; arguments, options = pickle.load(sys.stdin.buffer);"
        "sys.stdout.buffer.write(encode(*arguments, **options))"
    )
    done = subprocess.run(
        [sys.executable, "-P", "-c", code], input=pickle.dumps((arguments, options)), capture_output=True
    )
    if done.returncode:
        raise ContentError("cannot be encoded in this format")
    return done.stdout


def encode(pixels: Pixels, saver: str, threads: int, inks: bool = False, **options: Any) -> bytes:
    """Encode samples as a file with no metadata."""
    if not has_threads():
        return _in_fresh_process(pixels, saver, threads, inks, **options)
    image = to_image(pixels, inks=inks)
    image.set_type(pyvips.GValue.gint_type, "concurrency", threads)
    with reporting("cannot be encoded in this format"):
        return pyvips.Operation.call(f"{saver}_buffer", image, keep="none", **options)


def _from_inks(inks: Pixels, icc: bytes) -> Pixels:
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


_D50_TO_D65 = np.array([[0.95558, -0.02304, 0.06316], [-0.02829, 1.00994, 0.02101], [0.01230, -0.02048, 1.32991]])
