"""Encoding corrected frames as their source was encoded, each at its own time."""

import os
import struct
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.frame import PictureType

from daylit.media.video import bitstream
from daylit.media.video.frames import FULL_RANGE, LIMITED_RANGE, is_full_range
from daylit.media.video.source import VideoSource

os.environ.setdefault("SVT_LOG", "1")  # errors only

#: Codecs that take a quantiser, and codecs with nothing to choose. FFmpeg's encoders of both bear their names.
QUANTISED = ("mpeg1video", "mpeg2video", "mpeg4", "msmpeg4v2", "h263", "mjpeg", "wmv1", "wmv2")
FIXED = ("dvvideo", "ffv1", "huffyuv", "ffvhuff", "utvideo", "v210")
ENCODERS = {
    "h264": "libx264", "hevc": "libx265", "av1": "libsvtav1", "vp9": "libvpx-vp9", "vp8": "libvpx",
    "prores": "prores_ks", "msmpeg4v3": "msmpeg4", **{name: name for name in QUANTISED + FIXED},
}  # fmt: skip
#: The codecs that code the two fields of a frame apart, and the options that have them do it.
FIELD_FLAGS = {"h264": "+ildct", "mpeg2video": "+ildct+ilme", "mpeg4": "+ildct+ilme", "prores": "+ildct"}
#: The codecs whose samples are read in one range, unless their container says otherwise.
RANGES = {
    "mjpeg": FULL_RANGE,
    **dict.fromkeys(("mpeg1video", "mpeg2video", "mpeg4", "wmv2", "prores", "vp8"), LIMITED_RANGE),
}
#: Each encoder's rate factor at quality 1 and at quality 100, and the default quality, which gives x264 its 18.
RATE_FACTORS = {
    "libx264": (51, 10),
    "libx265": (51, 12),
    "libsvtav1": (63, 15),
    "libvpx-vp9": (63, 14),
    "libvpx": (63, 4),
}
QUALITY = 81
#: ProRes profiles, by their tags.
PRORES = {"apco": 0, "apcs": 1, "apcn": 2, "apch": 3, "ap4h": 4, "ap4x": 5}
#: The kinds of HDR metadata that change from frame to frame, by FFmpeg's names.
DYNAMIC_HDR = {
    "DOVI_RPU_BUFFER": "Dolby Vision metadata", "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
    "DYNAMIC_HDR_VIVID": "HDR Vivid metadata",
}  # fmt: skip
#: What an encoder says of its pictures, which their container repeats.
DESCRIPTION = (
    "width", "height", "pix_fmt", "color_range", "color_primaries", "color_trc", "colorspace", "field_order",
    "chroma_sample_location", "extradata",
)  # fmt: skip


class Encoding(NamedTuple):
    """How to encode the pictures. None keeps the source's codec, or gives the default quality."""

    codec: str | None
    quality: float | None
    threads: int


class VideoEncoder:
    """Encodes a clip's frames with `context`, which it sets up from the `first` of them.

    The codec sees the frames at a steady rate, as the MPEG codecs must. Their packets get the true times back.
    """

    def __init__(self, context: Any, source: VideoSource, first: Any, encoding: Encoding, strip: bool) -> None:
        self.context, self.source, self.codec = context, source, context.codec.canonical_name
        self._describe(first)
        context.thread_type = "AUTO"
        context.thread_count = encoding.threads + encoding.threads // 2  # as x264 chooses for itself
        context.options = self._options(first, encoding)
        if strip and self.codec in ("h264", "hevc", "mpeg2video"):
            context.options["a53cc"] = "0"  # closed captions
        self.is_recoloured = self.codec != source.codec or source.stream.codec_context.format.is_rgb
        #: What describes each frame's light, and would no longer be true.
        self.left_out = [DYNAMIC_HDR[kind.name] for kind in first.side_data if kind.name in DYNAMIC_HDR]
        self._strip, self._camcorder_note = strip, b""
        self._count = self._coded = 0
        #: The time, duration and source packet of the frames that packets may still refer to, by their number.
        self._pending: dict[int, tuple[int, int, Any]] = {}

    def _describe(self, first: Any) -> None:
        context, stream = self.context, self.source.stream
        rates = context.codec.frame_rates or [self.source.frame_rate]
        context.framerate = rate = min(rates, key=lambda other: abs(float(other) - float(self.source.frame_rate)))
        context.width, context.height = first.width, first.height
        context.time_base = Fraction(rate.denominator, rate.numerator)
        own = stream.codec_context.format
        offered = context.codec.video_formats or [own]
        if self.codec in ("h264", "hevc"):  # they refuse a size that their chroma does not divide
            offered = [
                layout
                for layout in offered
                if first.width % (4 // layout.chroma_width(4)) == first.height % (4 // layout.chroma_height(4)) == 0
            ]
        context.pix_fmt = min(offered, key=lambda other: _distance(own, other)).name
        for field in ("color_range", "color_primaries", "color_trc", "colorspace"):
            setattr(context, field, getattr(first, field))
        if context.format.is_rgb:
            context.colorspace, context.color_range = 0, FULL_RANGE
        elif self.codec != self.source.codec:
            context.color_range = RANGES.get(self.codec, FULL_RANGE if is_full_range(first) else first.color_range)
        context.chroma_sample_location = first.chroma_location
        context.field_order = stream.codec_context.field_order
        if aspect := stream.sample_aspect_ratio:
            context.sample_aspect_ratio = aspect

    def _options(self, first: Any, encoding: Encoding) -> dict[str, str]:
        context, name = self.context, self.context.name
        share, options = ((encoding.quality or QUALITY) - 1) / 99, {}
        if name in RATE_FACTORS:
            worst, best = RATE_FACTORS[name]
            options["crf"] = str(round(worst + share * (best - worst)))
        elif self.codec == "prores":
            profile = PRORES.get(self.source.stream.codec_context.codec_tag, 4 if "444" in context.pix_fmt else 3)
            options["profile"] = str(profile)
        elif self.codec not in FIXED:
            context.qmin = context.qmax = round(31 ** (1 - share))
        if self.codec in FIELD_FLAGS and (first.interlaced_frame or self.source.is_interlaced):
            options["flags"] = FIELD_FLAGS[self.codec]
        if name == "libx264":
            # Its AVX-512 code for the macroblock tree gives other bytes from run to run. This does without that code.
            options["x264-params"] = "cpu-independent=1"
        elif name == "libx265":
            options["x265-params"] = ":".join(["log-level=error", f"pools={encoding.threads}", *_mastering(first)])
        elif name.startswith("libvpx"):
            options["b"] = "0" if self.codec == "vp9" else "50M"
        return options

    def encode(self, frame: Any, early: bool) -> Iterator[Any]:
        """Take a frame, or None at the end, and yield the packets that are ready, in the source's time base.

        Where frames are reordered, decoding starts `early`, so that none is decoded after it is shown. Without
        that, packets are decoded at the frames' own times.
        """
        context = self.context
        if frame is not None:
            self._pending[self._count] = frame.pts, frame.duration, frame.opaque
            if context.color_range and is_full_range(frame) != (context.color_range == FULL_RANGE):
                own = FULL_RANGE if is_full_range(frame) else LIMITED_RANGE
                frame = frame.reformat(format=context.format, src_color_range=own, dst_color_range=context.color_range)
            frame.pts, frame.time_base, frame.duration = self._count, context.time_base, 1
            frame.pict_type = PictureType.NONE  # or the encoder would have to follow the source's choice
            self._count += 1
        for coded in context.encode(frame):
            time, duration, original = self._pending[coded.pts]
            packet = self._with_notes(coded, original)
            turn, self._coded = coded.dts if early else self._coded, self._coded + 1
            decoded_at = self._pending[max(turn, 0)][0] + min(turn, 0) * self.source.frame_duration
            self._pending.pop(coded.dts - 1, None)
            packet.pts, packet.dts, packet.duration = time, decoded_at, duration
            packet.time_base = self.source.stream.time_base
            yield packet

    def _with_notes(self, coded: Any, original: bytes | None) -> Any:
        """Add what the source said within its pictures and the encoder cannot."""
        if self.codec == "h264" and self.source.codec == "h264" and not self._strip:
            self._camcorder_note = original or self._camcorder_note
            if not (self._camcorder_note and (original or coded.is_keyframe)):
                return coded
            data = bitstream.with_sei(bytes(coded), self._camcorder_note)
        elif self.codec == self.source.codec == "dvvideo" and original:
            data = bitstream.with_dv_picture(original, bytes(coded))
        elif self.codec == "mpeg4" and coded.is_keyframe:
            data = bitstream.with_mpeg4_colours(bytes(coded), self.context)
        else:
            return coded
        packet = av.Packet(data)
        packet.is_keyframe = coded.is_keyframe
        return packet


def _distance(own: Any, other: Any) -> tuple[Any, ...]:
    """Order pixel formats by what they would lose of `own`, and then by what they would waste."""
    depth = other.components[0].bits - own.components[0].bits
    chroma = other.chroma_width(4) * other.chroma_height(4) - own.chroma_width(4) * own.chroma_height(4)
    return (
        other.name != own.name,
        len(other.components) < 3,
        depth < 0,
        chroma < 0,
        other.is_rgb != own.is_rgb,
        (len(other.components) == 4) != (len(own.components) == 4),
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
