"""A RAW file in LibRaw's hands, up to linear camera RGB."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from daylit.errors import ContentError, needs_extra
from daylit.media.formats.raw import container, dng_jpegxl, dng_opcodes
from daylit.media.formats.raw.dng import Dng
from daylit.media.formats.raw.highlights import rim_colours
from daylit.media.photo import check_size
from daylit.pixels.transfer import SRGB_TO_XYZ
from daylit.pixels.types import Floats, Pixels

#: The EXIF orientation of each of LibRaw's flips.
ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)
#: A preview is decoded to no less than this many pixels a side.
PREVIEW = 256
#: As in LibRaw, a highest sample above this share of the white level is taken to be where the sensor clips.
LEAST_REACH = 0.75


@dataclass(frozen=True)
class Capture:
    """A demosaiced, white-balanced picture in linear camera RGB, or grey."""

    #: H×W×C, in uint16.
    samples: Pixels
    #: The sample value at which each of R, G and B clips. White balance has made them differ.
    limits: Floats
    #: From camera RGB to linear sRGB. It keeps grey.
    matrix: Floats
    #: The light that one step of a sample stands for, where mid grey is 0.18.
    exposure: float
    #: The gains that take R, G and B to the camera's own white balance.
    to_as_shot: Floats
    #: A grid over the picture of the colour that a clipped pixel is taken to have.
    highlight_colours: Floats

    @property
    def peak(self) -> float:
        """The light of a pixel whose channels have all clipped."""
        return float(self.limits.max()) * self.exposure


@dataclass(frozen=True)
class Sensor:
    """An open file's mosaic, or its linear samples."""

    libraw: Any
    dng: Dng | None
    #: The bytes that LibRaw was given.
    data: bytes

    @property
    def orientation(self) -> int:
        """The EXIF orientation."""
        return ORIENTATIONS[self.libraw.sizes.flip & 7]

    @property
    def has_colour(self) -> bool:
        """Whether the sensor has colour filters."""
        return bool(self.libraw.num_colors >= 3)

    @property
    def as_shot(self) -> Floats | None:
        """The camera's white balance as gains for R, G and B, if the file has it."""
        gains = np.array(self.libraw.camera_whitebalance[:3])
        return gains if gains.min() > 0 else None

    def preview(self) -> Image.Image | None:
        """Decode the camera's own rendering, if there is one that can be read."""
        from rawpy import LibRawError, RawPy

        # It gets a LibRaw of its own: a damaged preview resets one, and rawpy drops its buffer after the samples.
        unreadable = (LibRawError, NotImplementedError, OSError, ValueError, Image.DecompressionBombError)
        with suppress(*unreadable), RawPy() as libraw:
            libraw.open_buffer(io.BytesIO(self.data))
            stored = libraw.extract_thumb().data
            image = Image.open(io.BytesIO(stored)) if isinstance(stored, bytes) else Image.fromarray(stored.squeeze())
            image.draft("RGB", (PREVIEW, PREVIEW))
            image.thumbnail((2 * PREVIEW, 2 * PREVIEW), Image.Resampling.BOX)
            return image.convert("RGB")
        return None

    def unbalanced(self) -> Pixels:
        """Return the sensor's own linear RGB at half size, with no white balance."""
        from rawpy import ColorSpace

        return self._processed(half_size=True, user_wb=[1] * 4, output_color=ColorSpace.raw)[..., :3]

    def demosaiced(self, light: Floats | None) -> Capture:
        """Demosaic the picture, balanced for `light` or else as the camera was set."""
        from rawpy import ColorSpace, HighlightMode

        options: dict[str, Any] = {"use_camera_wb": True}
        if light is not None:
            options = {"user_wb": (light[1] / light[[0, 1, 2, 1]]).tolist()}
        limits, to_as_shot, reach = np.full(3, 65535.0), np.ones(3), 1.0
        if (matrix := self._matrix()) is None:  # LibRaw converts to sRGB itself, clipping as it goes
            samples, matrix = self._processed(**options), np.eye(3)
        else:
            if self.dng:  # LibRaw would brighten it until its highest sample is white
                options["adjust_maximum_thr"], reach = 0, self._reach()
            samples = self._processed(output_color=ColorSpace.raw, highlight_mode=HighlightMode.Ignore, **options)
            limits *= self.libraw.auto_whitebalance[:3]  # despite the name, the gains that were used; at most 1
            if light is not None and self.as_shot is not None:
                to_as_shot = self.as_shot * light / (self.as_shot * light)[1]
        if not limits.min() > 1:
            raise ContentError("damaged (its white balance makes no sense)")
        exposure = 2 ** (self.dng.baseline_exposure if self.dng else 0) / limits.min()
        limits *= reach
        return Capture(samples, limits, matrix, exposure, to_as_shot, rim_colours(samples, limits))

    def _reach(self) -> float:
        """Return the share of its stated range at which the sensor clips. Some files overstate the range."""
        black = min(self.libraw.black_level_per_channel[:3])
        share = (int(self.libraw.raw_image_visible.max()) - black) / max(self.libraw.white_level - black, 1)
        return share if LEAST_REACH < share < 1 else 1

    def _matrix(self) -> Floats | None:
        """Return the matrix to linear sRGB of a three-colour sensor, where rawpy tells what LibRaw would use."""
        if self.libraw.num_colors != 3:
            return None
        if self.dng and self.libraw.color_matrix[0, 0] > 0.125:  # LibRaw's own test of a DNG's matrix
            return np.array(self.libraw.color_matrix[:, :3], float)
        from_srgb = self.libraw.rgb_xyz_matrix[:3] @ SRGB_TO_XYZ
        return np.linalg.pinv(from_srgb / from_srgb.sum(1, keepdims=True)) if from_srgb.sum(1).min() > 0 else None

    def _processed(self, **options: Any) -> Pixels:
        sizes = self.libraw.sizes
        samples = self.libraw.postprocess(no_auto_bright=True, output_bps=16, user_flip=0, gamma=(1, 1), **options)
        if not self.dng:
            return samples
        return self.dng.cropped(samples, sizes.top_margin, sizes.left_margin, sizes.height, sizes.width)


@contextmanager
def opened(data: bytes, max_megapixels: float = np.inf, threads: int = 1) -> Iterator[Sensor]:
    """Decode a file's samples, and apply a DNG's opcodes to them."""
    with needs_extra("raw", "reading RAW"):
        import rawpy
    container.check_whole(data)
    if dng := Dng.within(data):
        check_size(dng.width, dng.height, max_megapixels)
        data = dng_jpegxl.decompressed(data, dng, threads)
    try:
        with rawpy.RawPy() as libraw:
            libraw.open_buffer(io.BytesIO(data))
            check_size(libraw.sizes.width, libraw.sizes.height, max_megapixels)
            if dng:
                dng_opcodes.apply(dng, libraw)
            yield Sensor(libraw, dng, data)
    except (rawpy.LibRawError, NotImplementedError) as error:  # the second is rawpy's, for an unknown mosaic
        cause = error.args[0].decode() if isinstance(error.args[0], bytes) else error
        raise ContentError(f"damaged, or from a camera that LibRaw does not know ({cause})") from error
