"""Writing a container through FFmpeg: one picture stream is encoded again, and the other streams are copied."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any, BinaryIO, NamedTuple

import av

from daylit.errors import OptionError
from daylit.media.photo import UnchangeableError
from daylit.media.video import bitstream
from daylit.media.video.coding import DESCRIPTION, ENCODERS, Encoding, VideoEncoder
from daylit.media.video.contents import kind_of
from daylit.media.video.source import UNORDERED, VideoSource, later_than

#: The codecs to use, best first, where the source's own cannot be.
FALLBACKS = {"asf": ("wmv2", "h264"), "webm": ("vp9",), "vob": ("mpeg2video",)}
#: MPEG's own containers take any codec without complaint, though only these can be read back.
MPEG_STREAMS, MPEG_CODECS = ("mpeg", "vob", "dvd", "mpegts"), ("h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4")
#: Side data that only a stream's container holds.
CARRIED_SIDE_DATA = {"spherical", "stereo_3d", "mastering_display_metadata", "icc_profile", "frame_cropping"}
#: Sound whose packets each last as long, whatever their size.
FRAMED_SOUND = ("mp2", "mp3", "ac3", "eac3", "aac", "dts")
#: AVI gives only a number of channels, and MP4 must name them.
PLAIN_LAYOUTS = {"1 channels": "mono", "2 channels": "stereo"}
#: How the names of tags start that describe the old file's coding.
STALE_TAGS = (
    "major_brand", "minor_version", "compatible_brands", "encoder", "duration", "bps", "number_of_", "_statistics",
)  # fmt: skip
#: The only tags that outlast stripping.
VETTED_TAGS = (
    "title",
    "artist",
    "author",
    "copyright",
    "date",
    "creation_time",
    "language",
    "stereo_mode",
    "alpha_mode",
)


class Target(NamedTuple):
    """A container to write: FFmpeg's name and options for it, what it gets of the source, and tags to add."""

    muxer: str
    options: dict[str, str]
    streams: list[Any]
    chapters: list[Any]
    tags: dict[str, str]
    strip: bool
    #: Whether the streams keep their numbers, which only MPEG's transport streams let one choose.
    keeps_ids: bool = False


class Sink:
    """A container being written to `file`. With no `encoding`, the pictures are copied too."""

    def __init__(self, file: BinaryIO, target: Target, source: VideoSource, encoding: Encoding | None) -> None:
        self.file, self.target, self.source, self.encoding = file, target, source, encoding
        self.container: Any = None
        self.encoder: VideoEncoder | None = None
        #: When each encoded picture is decoded and shown, in the source's time base.
        self.times: list[tuple[int, int]] = []
        self._made: dict[int, Any] = {}
        self._last: dict[int, int] = {}
        self._early: list[Any] = []
        if not encoding:
            with self._writing():
                self._start(None, None)

    def copy(self, packet: Any) -> None:
        """Pass on a packet of a stream that is not encoded again."""
        if not (packet.size and packet.stream in self.target.streams):
            return
        if self.container is None:
            self._early.append(packet)
        elif packet.stream.index in self._made:
            with self._writing():
                self._mux(packet, packet.stream.index)

    def encode(self, frame: Any) -> None:
        """Encode a frame at its time. The first frame sets the container up."""
        if self.encoder is None:
            self.encoder = self._choose_encoder(frame)
            while self._early:
                self.copy(self._early.pop(0))
        with self._writing():
            for packet in self.encoder.encode(frame, early=self.target.muxer not in UNORDERED):
                self.times.append((packet.dts, packet.pts))
                self._mux(packet, self.source.stream.index)

    def finish(self) -> None:
        """Drain the encoder, and end the file."""
        if self.encoder:
            self.encode(None)
        with self._writing():
            self.container.close()
        self.file.flush()

    def abandon(self) -> None:
        """Let go of the container, whatever its state."""
        with suppress(av.FFmpegError):
            if self.encoder and self.encoder.codec == "av1" and self.encoder.context.is_open:
                self.encoder.context.encode(None)  # or it prints a complaint
        with suppress(av.FFmpegError, OSError):
            if self.container is not None:
                self.container.close()

    def _choose_encoder(self, first: Any) -> VideoEncoder:
        """Start the container with the first codec that takes these frames, and that it takes."""
        assert self.encoding
        muxer, asked = self.target.muxer, self.encoding.codec
        # FFmpeg's Motion JPEG has no fields.
        own = [] if self.source.codec == "mjpeg" and first.interlaced_frame else [self.source.codec]
        for codec in [asked] if asked else [*own, *FALLBACKS.get(muxer, ("h264",)), "ffv1"]:
            if codec in ENCODERS and (muxer not in MPEG_STREAMS or codec in MPEG_CODECS):
                try:
                    self._start(codec, first)
                except OptionError:
                    raise
                except (av.FFmpegError, ValueError):
                    self.abandon()
                else:
                    assert self.encoder
                    return self.encoder
        if asked:
            raise OptionError(f"this {muxer} file cannot hold {asked}; choose another codec or extension")
        raise UnchangeableError(f"a new {muxer} file cannot hold its streams")

    def _start(self, codec: str | None, first: Any) -> None:
        source, target = self.source, self.target
        self.file.seek(0)
        self.file.truncate()
        options = {
            "fflags": "+bitexact",
            **target.options,
        }  # no random identifiers, so a rerun gives the same file
        self.container = container = av.open(self.file, "w", format=target.muxer, container_options=options)
        container.metadata.update(_tags(source.container.metadata, target.strip) | target.tags)
        container.set_chapters(target.chapters)
        self._made = {}
        for stream in target.streams:
            made = self._add_pictures(codec, first) if stream is source.stream and codec else self._add_copy(stream)
            if made is not None:
                self._made[stream.index] = made
                made.disposition = stream.disposition
                if target.keeps_ids:
                    made.id = stream.id
                made.metadata.update(_tags(stream.metadata, target.strip))
        container.start_encoding()

    def _add_copy(self, stream: Any) -> Any:
        """Add a stream like the source's. Return None if it takes no packets, or has no place in this container."""
        kind, muxer = kind_of(stream), self.target.muxer
        if kind == "cover" and muxer == "matroska":  # FFmpeg reads an attached picture as a stream of one frame
            name = stream.metadata.get("filename") or f"cover.{'png' if stream.name == 'png' else 'jpg'}"
            media_type = stream.metadata.get("mimetype") or f"image/{'png' if stream.name == 'png' else 'jpeg'}"
            picture = b"".join(bytes(packet) for packet in self._early if packet.stream is stream)
            self.container.add_attachment(name, media_type, picture).metadata.update(stream.metadata)
            return None
        homes = {"cover": ("mp4",), "attachment": ("matroska",), "data": ("mpegts",), "unknown": ()}
        if muxer not in homes.get(kind, (muxer,)):
            return None
        try:
            made = self.container.add_stream_from_template(stream, opaque=True)
        except ValueError:
            return None  # comparing the two files will tell whether that matters
        if made.codec_context and muxer == self.source.demuxer and muxer in UNORDERED and kind == "video":
            made.codec_context.codec_tag = stream.codec_context.codec_tag
        if self.target.strip and self.source.demuxer == "avi" and stream.name.startswith(("mjpeg", "pcm")):
            made.codec_context.extradata = None  # these codecs have none, but FFmpeg reads a camera's notes as such
        if muxer == "mp4" and kind == "audio" and made.codec_context.layout.name in PLAIN_LAYOUTS:
            made.codec_context.layout = PLAIN_LAYOUTS[made.codec_context.layout.name]
        if muxer == "avi" and kind == "audio" and made.codec_context.codec.canonical_name in FRAMED_SOUND:
            # With a block size, AVI would tell the time by counting bytes. Only opening the codec can clear it.
            made.codec_context.options = {"block_align": "0"}
            made.codec_context.open()
        return made

    def _add_pictures(self, codec: str, first: Any) -> Any:
        assert self.encoding
        source, muxer = self.source, self.target.muxer
        side_data, tag = source.stream.codec_context.coded_side_data, source.stream.codec_context.codec_tag
        # Only a stream that is modelled on the source's gets its side data, or headers that are not its encoder's.
        needs_model = codec == "mpeg4" or side_data.keys() & CARRIED_SIDE_DATA
        is_modelled = needs_model and codec == source.codec and "dovi_conf" not in side_data
        if is_modelled:
            made = self.container.add_stream_from_template(source.stream, opaque=True)
            context: Any = av.CodecContext.create(ENCODERS[codec], "w")
            context.flags |= made.codec_context.flags & av.codec.context.Flags.global_header
        else:
            made = self.container.add_stream(ENCODERS[codec], source.frame_rate)
            context = made.codec_context
        self.encoder = VideoEncoder(context, source, first, self.encoding, self.target.strip)
        if muxer in UNORDERED and not (source.demuxer == muxer and source.stream.codec_context.has_b_frames):
            context.max_b_frames = 0  # players would show each frame late
        if muxer == "mpegts":
            context.gop_size = round(source.frame_rate) or 1  # there is no index, so players seek by trial
        context.open()
        for field in DESCRIPTION if is_modelled else ():
            setattr(made.codec_context, field, getattr(context, field))
        if is_modelled and codec == "mpeg4" and context.extradata:
            made.codec_context.extradata = bitstream.with_mpeg4_colours(context.extradata, context)
        if codec == "hevc" and muxer in ("mp4", "mov"):
            made.codec_context.codec_tag = tag if tag == "hev1" else "hvc1"  # Apple's players refuse the default
        elif codec == source.codec and muxer == source.demuxer == "avi":
            made.codec_context.codec_tag = tag
        if matrix := first.side_data.get("DISPLAYMATRIX"):
            made.set_display_matrix(struct.unpack("9i", bytes(matrix)))
        # AVI has a slot for every tick.
        is_new_avi = muxer == "avi" and source.demuxer != "avi"
        made.time_base = Fraction(1) / source.frame_rate if is_new_avi else source.stream.time_base
        return made

    def _mux(self, packet: Any, index: int) -> None:
        made = self._made[index]
        packet.rescale_ts(made.time_base)
        packet.stream = made
        if self.target.muxer in UNORDERED and made.type == "video":
            packet.pts = packet.dts
        if packet.dts is not None and made.type in ("audio", "video"):
            packet.dts = self._last[index] = later_than(
                self._last.get(index, packet.dts - 1), packet.dts, made.time_base
            )
            if packet.pts is not None:
                packet.pts = max(packet.pts, packet.dts)
        self.container.mux(packet)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """The file's own errors come as they are, so what FFmpeg raises is about the streams."""
        try:
            yield
        except av.FFmpegError as error:
            raise UnchangeableError(f"a new {self.target.muxer} file cannot hold its streams") from error


def _tags(tags: dict[str, str], strip: bool) -> dict[str, str]:
    """Leave out the tags that describe the old file's coding, and with `strip` all that were not vetted."""
    fresh = {key: value for key, value in tags.items() if not key.lower().startswith(STALE_TAGS)}
    return {key: value for key, value in fresh.items() if not strip or key.lower() in VETTED_TAGS}
