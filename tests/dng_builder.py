"""DNG files of known scenes, from a sensor whose primaries are sRGB's unless a test says otherwise."""

import io
import struct

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from daylit.pixels.transfer import SRGB_TO_XYZ

CFA, LINEAR_RAW, JPEG_XL = 32803, 34892, 52546
#: The colour of each place in a Bayer cell.
RGGB = np.array([[0, 1], [1, 2]])
#: From linear sRGB to the RGB of a typical camera, which sees colours outside it.
CAMERA = np.linalg.inv([[1.75, -0.65, -0.10], [-0.20, 1.55, -0.35], [0.03, -0.55, 1.52]])


def fractions(tag, values, kind="2i"):
    values = np.ravel(values)
    return tag, kind, len(values), [part for value in values for part in (round(value * 10000), 10000)]


def integers(tag, *values, kind="I"):
    return tag, kind, len(values), values


def opcodes(tag, *listed):
    """An opcode list, from (number, parameters) pairs."""
    block = struct.pack(">I", len(listed))
    block += b"".join(struct.pack(">4I", code, 0x01030000, 0, len(body)) + body for code, body in listed)
    return tag, 7, len(block), block


def gain_map(gains, area, planes=(0, 1), pitch=(1, 1)):
    """A GainMap opcode whose rows×columns(×planes) gains span the picture."""
    gains = np.atleast_3d(gains)
    rows, columns, count = gains.shape
    grid = struct.pack(">2I4dI", rows, columns, 1 / max(rows - 1, 1), 1 / max(columns - 1, 1), 0, 0, count)
    return 9, struct.pack(">8I", *area, *planes, *pitch) + grid + gains.astype(">f4").tobytes()


def mosaic(rgb):
    """What a Bayer sensor keeps of a picture."""
    rows, columns = np.indices(rgb.shape[:2], sparse=True)
    return rgb[rows, columns, RGGB[rows % 2, columns % 2]]


def levels(light, black=0, white=65535):
    """The samples of a sensor that clips at a light of 1."""
    return np.rint(black + np.clip(light, 0, 1) * (white - black)).astype(np.uint16)


def _jpeg_xl(samples, tile, rows, options):
    height, width = tile or (rows, samples.shape[1])
    for top in range(0, samples.shape[0], height):
        for left in range(0, samples.shape[1], width):
            part = samples[top : top + height, left : left + width]
            if tile:
                part = np.pad(part, [(0, height - len(part)), (0, width - part.shape[1]), (0, 0)][: part.ndim])
            yield imagecodecs.jpegxl_encode(np.ascontiguousarray(part), **{"lossless": True, "effort": 1, **options})


def _write(file, samples, photometric, fields, jpeg_xl=None, tile=None, rows=None, **settings):
    """Write one directory. tifffile cannot code every layout in JPEG XL, so it is handed finished tiles."""
    colour = {"planarconfig": "contig"} if samples.ndim == 3 else {}
    settings |= {"photometric": photometric, "extratags": fields, "metadata": None, "tile": tile, **colour}
    if jpeg_xl is None:
        return file.write(samples, **settings)
    rows = rows or len(samples)
    parts = _jpeg_xl(samples, tile, rows, jpeg_xl)
    file.write(parts, shape=samples.shape, dtype=samples.dtype, compression=JPEG_XL, rowsperstrip=rows, **settings)


def dng(
    samples, *fields, shared=(), neutral=(1, 1, 1), camera=None, black=0, white=65535, is_grey=False,
    preview=None, preview_coding="jpeg", order="<", **layout,
):  # fmt: skip
    """The bytes of a DNG of H×W Bayer or H×W×3 linear samples. With a preview they lie in a sub-image, as is usual."""
    is_mosaic, channels = samples.ndim == 2 and not is_grey, np.atleast_3d(samples).shape[2]
    shared = [(271, "s", 0, "Lumen"), (272, "s", 0, "Lumen R"), integers(50706, 1, 7, 0, 0, kind="B"), *shared]
    if not is_grey:
        from_xyz = np.diag(neutral) @ (np.eye(3) if camera is None else camera) @ np.linalg.inv(SRGB_TO_XYZ)
        shared += [fractions(50721, from_xyz), fractions(50728, neutral, "2I"), integers(50778, 21, kind="H")]
    own = [*fields, integers(50717, *[white] * channels)]
    if np.ndim(black):
        own += [integers(50713, 2, 2, kind="H"), integers(50714, *np.ravel(black))]
    else:
        own += [integers(50714, *[black] * channels)]
    if is_mosaic:
        own += [integers(33421, 2, 2, kind="H"), integers(33422, *RGGB.ravel(), kind="B")]
    out = io.BytesIO()
    with tifffile.TiffWriter(out, byteorder=order) as file:
        if preview is not None:
            _write_preview(file, preview, preview_coding, shared)
            shared = []
        _write(file, samples, 1 if is_grey else CFA if is_mosaic else LINEAR_RAW, shared + own, **layout)
    if is_grey:  # tifffile writes linear samples only in threes
        plain, linear = (struct.pack(f"{order}HHIH", 262, 3, 1, photometric) for photometric in (1, LINEAR_RAW))
        return out.getvalue().replace(plain, linear)
    return out.getvalue()


def _write_preview(file, preview, coding, fields):
    settings = {"subfiletype": 1, "subifds": 1}
    if coding != "jpeg":
        return _write(file, preview, 2, fields, {} if coding == "jpeg xl" else None, **settings)
    coded = io.BytesIO()
    Image.fromarray(preview).save(coded, "JPEG", quality=90, subsampling=0)
    file.write(
        iter([coded.getvalue()]), shape=preview.shape, dtype=np.uint8, photometric=6, compression=7, subsampling=(1, 1),
        rowsperstrip=len(preview), extratags=fields, metadata=None, **settings,
    )  # fmt: skip
