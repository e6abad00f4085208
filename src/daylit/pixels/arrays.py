"""Checking the pictures that callers pass, and handing results back in the same form."""

import sys
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from daylit.errors import ArrayError, OptionError
from daylit.pixels.spaces import SRGB, ColourSpace
from daylit.pixels.types import Pixels
from daylit.runtime.threads import for_each
from daylit.settings import check_channel_order

#: Floats may stray this far outside [0, 1], as rounding makes them do.
FLOAT_TOLERANCE = 1e-3
#: A thread takes about this many values or pixels at a time.
PIECE = 2**18
_PIL_MODES = ("L", "LA", "RGB", "RGBA", "I;16", "F")


class Bands(Protocol):
    """A result that has yet to be worked out, whole or a band of rows at a time."""

    def whole(self) -> Pixels: ...
    def bands(self) -> list[slice]: ...
    def band(self, rows: slice, /) -> Pixels: ...


def is_pil(image: Any) -> bool:
    """Tell whether `image` is a PIL image, without importing Pillow for callers who do not use it."""
    return "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image)


def as_pixels(image: Any, threads: int = 1) -> tuple[Pixels, Callable[[Pixels | Bands], Any]]:
    """Return `image` as checked H×W×C samples, and the function that puts a result into its form."""
    if is_pil(image):
        return _from_pil(image, threads)
    if not isinstance(image, np.ndarray):
        advice = "use fix_file for a file" if isinstance(image, str) or hasattr(image, "__fspath__") else "pass one"
        raise ArrayError(f"expected a NumPy array or a PIL image, not {type(image).__name__}; {advice}")
    if image.ndim not in (2, 3) or image.size == 0 or (image.ndim == 3 and image.shape[2] > 4):
        channels_first = image.ndim == 3 and image.shape[0] in (1, 3, 4)
        advice = "move channels last with image.transpose(1, 2, 0)" if channels_first else "pass one picture at a time"
        raise ArrayError(
            f"expected shape H×W or H×W×C with 1 to 4 channels and some pixels, not {image.shape}; {advice}"
        )
    if image.dtype.kind != "f" and not (image.dtype.kind == "u" and image.itemsize <= 2):
        raise ArrayError(
            f"expected uint8, uint16 or floats in [0, 1], not {image.dtype}; for 0-255, use image.astype(np.uint8)"
        )
    pixels = np.atleast_3d(np.asarray(image, image.dtype.newbyteorder("=")))
    if pixels.dtype.kind == "f":
        for_each(_check_range, np.array_split(pixels, min(len(pixels), 1 + pixels.size // PIECE)), threads)

    def as_array(result: Pixels | Bands) -> Pixels:
        whole = result if isinstance(result, np.ndarray) else result.whole()
        return whole.reshape(image.shape).astype(image.dtype, copy=False)

    return pixels, as_array


def _check_range(values: Pixels) -> None:
    low, high = values.min(), values.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ArrayError("the image holds NaN or infinity; replace them, for example with np.nan_to_num")
    if low < -FLOAT_TOLERANCE or high > 1 + FLOAT_TOLERANCE:
        advice = "if they are in 0-255, divide by 255" if high > 2 else "clip them with np.clip(image, 0, 1)"
        raise ArrayError(f"floats must be in [0, 1], but some reach {high if high > 1 else low:.4g}; {advice}")


def _from_pil(image: Any, threads: int) -> tuple[Pixels, Callable[[Pixels | Bands], Any]]:
    from PIL import Image

    if image.mode in ("P", "PA", "1") or (image.mode in ("L", "RGB") and "transparency" in image.info):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    if image.mode not in _PIL_MODES:
        raise ArrayError(f'PIL images of mode {image.mode} are not supported; use image.convert("RGB")')
    # Pillow converts on one thread, and through a second copy of everything. Strips stay in the cache, and are shared.
    width, height = image.size
    rows, first = 1 + PIECE // max(width, 1), np.asarray(image.crop((0, 0, width, min(height, 1))))
    samples, tops = np.empty((height, *first.shape[1:]), first.dtype), range(0, height, rows)

    def read(top: int) -> None:
        samples[top : top + rows] = image.crop((0, top, width, min(top + rows, height)))

    for_each(read, tops, threads)

    def as_image(result: Pixels | Bands) -> Any:
        made = Image.new(image.mode, image.size, None)

        def write(band: slice) -> None:
            pixels = result[band] if isinstance(result, np.ndarray) else result.band(band)
            made.paste(Image.fromarray(pixels.reshape(-1, *samples.shape[1:])), (0, band.start))

        bands = [slice(top, top + rows) for top in tops] if isinstance(result, np.ndarray) else result.bands()
        for_each(write, bands, threads)
        made.info = dict(image.info)
        return made

    return as_pixels(samples, threads)[0], as_image


def how_to_show(image: Any) -> tuple[ColourSpace, int]:
    """Return a picture's colour space and EXIF orientation. An array is upright sRGB; a PIL image may say otherwise."""
    if not is_pil(image):
        return SRGB, 1
    orientation, space = image.getexif().get(0x0112), SRGB
    if icc := image.info.get("icc_profile"):
        from daylit.media.metadata.profiles import space_of

        space = space_of(icc)
    return space, orientation if orientation in range(1, 9) else 1


def is_bgr(image: Any, channel_order: str) -> bool:
    """Tell whether blue is the first colour, if any, of a picture that the caller says is in `channel_order`."""
    if check_channel_order(channel_order) == "rgb":
        return False
    if is_pil(image):
        raise OptionError("a PIL image is always RGB; leave out channel_order")
    return True
