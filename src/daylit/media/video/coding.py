"""Setting a video encoder up to match its source, and seeing frames as planes."""

import os
import struct
from typing import Any

import av
import numpy as np

from daylit.errors import OptionError
from daylit.pixels.spaces import ColourSpace, from_codes
from daylit.pixels.ycbcr import LUMA_WEIGHTS, Planes, YCbCrCoding

os.environ.setdefault("SVT_LOG", "1")  # errors only

ENCODERS = {
    "h264": "libx264", "hevc": "libx265", "av1": "libsvtav1", "vp9": "libvpx-vp9", "vp8": "libvpx",
    "prores": "prores_ks", "ffv1": "ffv1", "mpeg4": "mpeg4", "mpeg2video": "mpeg2video", "mjpeg": "mjpeg",
    "wmv2": "wmv2",
}  # fmt: skip
#: MPEG's own containers do not list all that they take.
MPEG_STREAM_ENCODERS = ("libx264", "libx265", "mpeg2video")
#: Each encoder's rate factor at quality 1 and at quality 100, and the default quality, which gives x264 its 18.
RATE_FACTORS = {
    "libx264": (51, 10),
    "libx265": (51, 12),
    "libsvtav1": (63, 15),
    "libvpx-vp9": (63, 14),
    "libvpx": (63, 4),
}
QUALITY = 81
#: FFmpeg's code for samples that span their whole range.
FULL_RANGE = 2
#: ProRes profiles, by their tags.
PRORES = {"apco": 0, "apcs": 1, "apcn": 2, "apch": 3, "ap4h": 4, "ap4x": 5}


def choose_encoder(source: Any, codec: str | None, container: Any) -> str:
    """Return the encoder of `codec`, or of the source's codec, or else one that the container takes."""
    wanted = [codec] if codec else [source.codec_context.codec.canonical_name, "h264", "vp9", "mpeg2video"]
    takes = MPEG_STREAM_ENCODERS if container.format.name.startswith("mpeg") else container.supported_codecs
    for name in wanted:
        if ENCODERS.get(name) in av.codecs_available and ENCODERS[name] in takes:
            return ENCODERS[name]
    raise OptionError(f"a {container.format.name} file cannot hold {wanted[0]}; choose another codec or extension")


def configure(stream: Any, source: Any, first: Any, quality: float | None, threads: int) -> None:
    """Give an encoder the size, depth, colours and time base of the source and its `first` frame."""
    encoder, name = stream.codec_context, stream.codec_context.name
    encoder.width, encoder.height, encoder.time_base = first.width, first.height, source.time_base
    offered = encoder.codec.video_formats or [first.format]
    encoder.pix_fmt = min(offered, key=lambda other: _distance(first.format, other)).name
    for field in ("color_range", "color_primaries", "color_trc", "colorspace"):
        setattr(encoder, field, getattr(first, field))
    if first.format.is_rgb and not encoder.format.is_rgb:
        encoder.colorspace = 1
    encoder.chroma_sample_location = first.chroma_location
    if aspect := source.sample_aspect_ratio:
        encoder.sample_aspect_ratio = aspect
    encoder.thread_type, encoder.thread_count = "AUTO", threads + threads // 2  # as x264 chooses for itself

    share, tag = ((quality or QUALITY) - 1) / 99, source.codec_context.codec_tag
    options = {}
    if name in RATE_FACTORS:
        worst, best = RATE_FACTORS[name]
        options = {
            "crf": str(round(worst + share * (best - worst))),
            **({"b": "0" if "vp9" in name else "50M"} if "vpx" in name else {}),
        }
    elif name == "prores_ks":
        options = {"profile": str(PRORES.get(tag, 4 if "444" in encoder.pix_fmt else 3))}
    elif name != "ffv1":
        encoder.qmin = encoder.qmax = round(31 ** (1 - share))
        if name.startswith("mpeg") and source.time_base.denominator > 65535:  # too fine for these codecs
            encoder.time_base = 1 / encoder.framerate
    if first.interlaced_frame and name in ("libx264", "mpeg2video", "mpeg4"):
        options["flags"], encoder.field_order = "+ildct+ilme", source.codec_context.field_order
    if name == "libx265":
        options["x265-params"] = ":".join(["log-level=error", f"pools={threads}", *_mastering(first)])
        if stream.container.format.name in ("mp4", "mov"):
            encoder.codec_tag = tag if tag == "hev1" else "hvc1"  # Apple's players refuse the default
    encoder.options = options


def _distance(own: Any, other: Any) -> tuple[Any, ...]:
    """Order pixel formats by what they would lose of `own`, and then by what they would waste."""
    depth = other.components[0].bits - own.components[0].bits
    chroma = other.chroma_width(4) * other.chroma_height(4) - own.chroma_width(4) * own.chroma_height(4)
    return (
        other.name != own.name,
        len(other.components) != 3,
        depth < 0,
        other.is_rgb,
        chroma < 0,
        abs(depth),
        abs(chroma),
        "j" in other.name,
    )


def _mastering(frame: Any) -> list[str]:
    """Return x265's settings for HDR10's static metadata, from FFmpeg's structures of it."""
    settings = []
    if display := frame.side_data.get("MASTERING_DISPLAY_METADATA"):
        *fractions, has_primaries, has_luminance = struct.unpack_from("22i", bytes(display))
        if has_primaries and has_luminance and all(fractions[1::2]):
            values = np.array(fractions[::2]) / fractions[1::2] * ([50000] * 8 + [10000] * 2)
            settings.append(
                "master-display=G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*values.round().astype(int))
            )
    if light := frame.side_data.get("CONTENT_LIGHT_LEVEL"):
        settings.append("max-cll={},{}".format(*struct.unpack_from("2I", bytes(light))))
    return settings


def has_alpha(frame: Any) -> bool:
    """Tell whether a frame has transparency."""
    return any(component.is_alpha for component in frame.format.components) and not frame.format.has_palette


def space_of(frame: Any) -> ColourSpace:
    """Return the colour space of a frame's R′G′B′. Standard definition's primaries are near enough to sRGB's."""
    return from_codes(frame.color_primaries if frame.color_primaries > 8 else 1, frame.color_trc)


def workable(frame: Any) -> Any:
    """Return the frame in a planar Y′CbCr format that the kernel reads, which most frames are in already."""
    layout = frame.format
    if (
        layout.name.startswith("yuv")
        and layout.is_planar
        and not layout.is_big_endian
        and layout.chroma_width(4) >= 2
        and frame.colorspace
    ):
        return frame
    deep = "" if layout.components[0].bits <= 8 and not layout.is_rgb else "16le"
    return frame.reformat(format=f"yuv444p{deep}", dst_colorspace="ITU709" if layout.is_rgb else None)


def planes_of(frame: Any) -> Planes:
    """View a `workable` frame's memory."""
    layout = frame.format
    bits = layout.components[0].bits
    guess = 1 if frame.height > 576 else 6  # as players do
    matrix = frame.colorspace if frame.colorspace in LUMA_WEIGHTS else guess
    coding = YCbCrCoding(
        matrix,
        bits,
        frame.color_range == FULL_RANGE or "j" in layout.name,
        4 // layout.chroma_width(4),
        4 // layout.chroma_height(4),
    )
    arrays = tuple(
        np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16).reshape(plane.height, -1) for plane in frame.planes
    )
    return Planes(arrays, frame.width, coding)


def blank_like(frame: Any) -> Any:
    """Return a new frame of the same size, format and colours."""
    made = av.VideoFrame(frame.width, frame.height, frame.format.name)
    for field in ("color_range", "color_primaries", "color_trc", "colorspace"):
        setattr(made, field, getattr(frame, field))
    return made
