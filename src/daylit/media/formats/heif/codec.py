"""The pixels of HEIC (through pillow-heif) and AVIF (through libvips), on one scale whatever their depth."""

import io
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from daylit.errors import ContentError, needs_extra
from daylit.media import vips
from daylit.media.formats import decoding
from daylit.media.formats.heif import coded_tags
from daylit.media.formats.heif.items import Heif, parse
from daylit.pixels.types import Pixels, from_unit, to_unit

HEVC, AV1 = b"hvc1", b"av01"
#: The property that configures each codec's decoder.
CONFIGURATION = {HEVC: b"hvcC", AV1: b"av1C"}
#: Each codec's default quality, on its encoder's own scale. The first is about an iPhone's.
QUALITY = {HEVC: 62, AV1: 75}
#: The primaries and the transfer curves that H.273 defines.
KNOWN_CODES = ({1, *range(4, 13), 22}, {1, *range(4, 19)})
#: Most of x265's time goes on trying blocks of 8 and 4 pixels, which `ultrafast` does not. Choosing each coefficient by
#: its cost, a lighter deblocking and finer chroma win back the PSNR, in half the time of `superfast`. Blocks of 32
#: must stay: phones use them, and a photo that is coded again in smaller ones loses 1 to 2 dB.
X265 = {"preset": "ultrafast", "tune": "psnr"} | {
    f"x265:{name}": str(value)
    for name, value in {
        "tu-intra-depth": 2, "rd": 1, "splitrd-skip": 1, "rdoq-level": 2, "psy-rdoq": 0, "sao": 1,
        "deblock": "-1,-1", "cbqpoffs": -3, "crqpoffs": -2, "frame-threads": 1, "log-level": "none",
    }.items()
}  # fmt: skip
#: Tiles are encoded side by side, each on one thread. Above this many pixels, x265 shares out the rows of one.
LARGEST_TILE = 2**20


@dataclass(frozen=True)
class HeifCodec:
    """A codec, a depth, and a chroma format: 0 for grey, 1 for 4:2:0, 2 for 4:2:2 and 3 for 4:4:4."""

    codec: bytes
    bits: int
    chroma: int

    @classmethod
    def of(cls, codec: bytes, configuration: bytes) -> "HeifCodec":
        """Read a decoder's configuration."""
        if len(configuration) < (19 if codec == HEVC else 4):
            raise ContentError("damaged (it does not say how its picture is coded)")
        if codec == HEVC:
            return cls(codec, 8 + (configuration[17] & 7), configuration[16] & 3)
        flags = configuration[2]
        bits = 12 if flags & 0x20 else 10 if flags & 0x40 else 8
        return cls(codec, bits, 0 if flags & 0x10 else 1 if flags & 0x04 else 2 if flags & 0x08 else 3)

    def decode(self, data: bytes) -> Pixels:
        """Decode a file's primary picture, whose size has been vetted."""
        if self.codec == AV1:
            pixels = decoding.with_vips(data, "heifload", math.inf, unlimited=True)[:]
        else:
            try:
                pixels = np.atleast_3d(np.asarray(_pillow_heif().open_heif(data, convert_hdr_to_8bit=False)))
            except (ValueError, EOFError, IndexError, RuntimeError, SyntaxError) as error:
                raise ContentError(f"damaged or cut short ({str(error).strip().splitlines()[0]})") from error
        if self.chroma == 0 and pixels.shape[2] >= 3:
            pixels = pixels[..., 2:]
        # Both libraries shift deep samples up, which leaves white short of 65535.
        return pixels if pixels.dtype == np.uint8 else pixels | pixels >> self.bits

    def encode(self, pixels: Pixels, codes: coded_tags.Codes, quality: float | None, threads: int) -> Heif:
        """Encode a file with one picture and no metadata. Its coded data names its colours by `codes`."""
        if self.bits > 8:
            pixels = np.rint(to_unit(pixels) * (2**self.bits - 1)).astype(np.uint16) << 16 - self.bits
        elif pixels.dtype != np.uint8:
            pixels = from_unit(to_unit(pixels))
        level = round(quality or QUALITY[self.codec])
        if self.codec == AV1:
            options = {"Q": level, "bitdepth": self.bits, "subsample_mode": "on" if self.chroma == 1 else "off"}
            fresh = parse(vips.encode(pixels, "heifsave", threads, compression="av1", effort=1, **options))
            for item in (fresh.items[tile] for tile in fresh.tiles(fresh.primary)):
                item.data = coded_tags.with_av1_codes(item.data, codes)
            return fresh
        height, width, channels = pixels.shape
        mode = ("L", "LA", "RGB", "RGBA")[channels - 1] + (";16" if self.bits > 8 else "")
        depth = 12 if self.bits > 10 else 10  # of deep samples
        parameters = X265 | {"x265:pools": str(threads) if height * width > LARGEST_TILE else "none"}
        file, settings = io.BytesIO(), {"quality": level, "enc_params": parameters, "bit_depth": depth}
        # libheif refuses a code that it does not know.
        primaries, transfer = (code if code in known else 2 for code, known in zip(codes, KNOWN_CODES, strict=True))
        settings |= {"color_primaries": primaries, "transfer_characteristics": transfer}
        settings |= {"matrix_coefficients": 6, "full_range_flag": 1}
        if channels >= 3:
            settings["chroma"] = (420, 420, 422, 444)[self.chroma]
        _pillow_heif().encode(mode, (width, height), pixels.tobytes(), file, **settings)
        return parse(file.getvalue())


def _pillow_heif() -> Any:
    with needs_extra("heic", "HEIC"):
        import pillow_heif
    return pillow_heif
