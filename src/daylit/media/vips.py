"""Passing samples to and from libvips. Containers and their metadata are left to each format's module."""

import errno
import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyvips

from daylit.errors import ContentError
from daylit.pixels.types import Pixels

pyvips.cache_set_max(0)  # no picture is read twice, so the cache would only hold memory
logging.getLogger("pyvips").addHandler(logging.NullHandler())
_LOADED_IN = os.getpid()

SAMPLE_TYPES = {"uchar": np.uint8, "ushort": np.uint16, "float": np.float32, "double": np.float64}
#: Decoded rows are copied out this many at a time, while they are still in the cache.
STRIP = 16


@contextmanager
def reporting(action: str) -> Iterator[None]:
    """Turn libvips' many-line errors into one line. A full disk is not the picture's fault."""
    try:
        yield
    except pyvips.Error as error:
        lines = [line.strip() for line in error.detail.splitlines() if line.strip()]
        for number in (errno.EFBIG, errno.ENOSPC):
            if os.strerror(number) in error.detail:
                raise OSError(number, f"a temporary file cannot be written ({os.strerror(number)})") from error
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


def encode(pixels: Pixels, saver: str, threads: int, **options: Any) -> bytes:
    """Encode samples as a file with no metadata."""
    if not has_threads():
        return _in_fresh_process(pixels, saver, threads, **options)
    image = to_image(pixels)
    image.set_type(pyvips.GValue.gint_type, "concurrency", threads)
    with reporting("cannot be encoded in this format"):
        return pyvips.Operation.call(f"{saver}_buffer", image, keep="none", **options)
