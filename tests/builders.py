"""Files made from their specifications, with libraries other than daylit."""

import io
import struct
import subprocess
import zlib
from fractions import Fraction

import av
import dng_builder
import imagecodecs
import numpy as np
import pillow_heif
import pyvips
from helpers import dark, good, program
from PIL import Image, ImageOps

import daylit
from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import from_unit, to_unit

FORMATS = ["jpg", "png", "tiff", "webp", "avif", "heic", "jxl", "jp2"]


def encoded(pixels, format="JPEG", **settings):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, **settings)
    return file.getvalue()


def still(path, pixels=None):
    """Write 8-bit pixels in the format of the path's extension."""
    pixels = dark() if pixels is None else pixels
    if path.suffix == ".heic":
        pillow_heif.from_pillow(Image.fromarray(pixels)).save(path, quality=90, enc_params={"preset": "ultrafast"})
    elif path.suffix == ".jxl":
        path.write_bytes(imagecodecs.jpegxl_encode(pixels, level=95, effort=2, usecontainer=True))
    else:
        Image.fromarray(pixels).save(path, **({} if path.suffix in (".tiff", ".bmp", ".jp2") else {"quality": 92}))
    return path


def shown(path):
    """Decode a file as a viewer would show it."""
    if path.suffix == ".heic":
        return np.asarray(pillow_heif.open_heif(path))[..., :3]
    if path.suffix == ".jxl":
        return imagecodecs.jpegxl_decode(path.read_bytes())[..., :3]
    return np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))


def extracted(path, name):
    """The bytes of a tag that exiftool finds in a file."""
    return subprocess.run([program("exiftool"), "-a", "-b", f"-{name}", path], capture_output=True).stdout


def brightened(path, data=None, **options):
    """Write `data`, if given, and have daylit change the file by an amount that does not depend on its judgement."""
    if data is not None:
        path.write_bytes(data)
    return daylit.fix_file(path, **{"exposure": 0.5, "denoise": 0, **options})


def expected(pixels):
    """What `brightened` should make of these pixels."""
    return daylit.fix(pixels, exposure=0.5, denoise=0)


def in_profile(pixels, name):
    """Convert sRGB with littleCMS to one of libvips' profiles, as a 16-bit image."""
    return pyvips.Image.new_from_array(pixels, interpretation="srgb").icc_transform(
        name, input_profile="srgb", depth=16
    )


def segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def box(type, *contents):
    return struct.pack(">I4s", 8 + sum(map(len, contents)), type) + b"".join(contents)


def with_chunks(png, **chunks):
    """Put chunks after a PNG's header."""
    named = [name.encode() + body for name, body in chunks.items()]
    return (
        png[:33]
        + b"".join(struct.pack(">I", len(n) - 4) + n + struct.pack(">I", zlib.crc32(n)) for n in named)
        + png[33:]
    )


def packet(attributes="", elements=""):
    """An XMP packet, in which the usual prefixes are declared."""
    prefixes = {
        "rdf": "www.w3.org/1999/02/22-rdf-syntax-ns#", "dc": "purl.org/dc/elements/1.1/",
        "xmp": "ns.adobe.com/xap/1.0/", "exif": "ns.adobe.com/exif/1.0/", "dcterms": "purl.org/dc/terms/",
        "hdrgm": "ns.adobe.com/hdr-gain-map/1.0/", "GPano": "ns.google.com/photos/1.0/panorama/",
        "GCamera": "ns.google.com/photos/1.0/camera/", "Container": "ns.google.com/photos/1.0/container/",
        "Item": "ns.google.com/photos/1.0/container/item/",
    }  # fmt: skip
    used = " ".join(
        f'xmlns:{name}="http://{uri}"' for name, uri in prefixes.items() if f"{name}:" in f"rdf:{attributes}{elements}"
    )
    description = f"<rdf:Description rdf:about='' {attributes}>{elements}</rdf:Description>"
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {used}>{description}</rdf:RDF></x:xmpmeta>'.encode()


def samsung_trailer(**blocks):
    """Named blocks, and the directory that finds them."""
    types = {"MotionPhoto_Data": 0x0A30, "Image_UTC_Data": 0x0A01, "MCC_Data": 0x0AA1}
    wholes = [struct.pack("<2xHI", types[name], len(name)) + name.encode() + body for name, body in blocks.items()]
    entries = [own[:4] + struct.pack("<II", sum(map(len, wholes[at:])), len(own)) for at, own in enumerate(wholes)]
    directory = b"SEFH" + struct.pack("<II", 107, len(wholes)) + b"".join(entries)
    return b"".join(wholes) + directory + struct.pack("<I", len(directory)) + b"SEFT"


def with_second_picture(main, second, role=0, video=b""):
    """Join two JPEGs by a multi-picture header (CIPA DC-007), as a gain map is, and append a motion photo's video."""

    def header(size):
        pictures = struct.pack(">IIIIIIII", 0x20030000, size, 0, 0, role, len(second), max(size - 10, 0), 0)
        fields = struct.pack(">HHI4sHHIIHHII", 0xB000, 7, 4, b"0100", 0xB001, 4, 1, 2, 0xB002, 7, 32, 50)
        return segment(0xE2, b"MPF\0MM\0*" + struct.pack(">IH", 8, 3) + fields + bytes(4) + pictures)

    return main[:2] + header(len(main) + len(header(0))) + main[2:] + second + video


def exif_with_preview(preview):
    """An EXIF block with a maker note and a preview."""
    first = struct.pack("<HHHIII", 1, 0x8769, 4, 1, 26, 44)
    details = struct.pack("<HHHIII", 1, 0x927C, 7, 16, 74, 0)
    second = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 90, 514, 4, 1, len(preview), 0)
    return b"Exif\0\0II*\0\x08\0\0\0" + first + details + second + b"private maker 16" + preview


def dng(path, light=(0.9, 1.0, 0.45), as_shot=None, stops=-2):
    """A Bayer DNG of a good photo, from a camera whose preview adds no tone curve."""
    linear, neutral = to_linear(to_unit(good())) * light * 2.0**stops, as_shot or light
    samples, preview = dng_builder.levels(dng_builder.mosaic(linear)), from_unit(to_srgb(linear / neutral))
    path.write_bytes(dng_builder.dng(samples, shared=[(274, "H", 1, 6)], neutral=neutral, preview=preview))
    return path


def clip(path, frames, times=None, codec="libx264"):
    """Write RGB frames without loss beyond 4:2:0, at 30 a second or at `times` in milliseconds."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 30, {"crf": "0", "preset": "ultrafast"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000) if times else Fraction(1, 30)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = times[index] if times else index, stream.codec_context.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def frames_of(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
