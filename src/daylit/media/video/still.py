"""One frame that stands for a clip."""

from pathlib import Path
from typing import Any

import av

from daylit.errors import ContentError
from daylit.media.metadata import xmp
from daylit.media.photo import Metadata, Photo, check_size
from daylit.media.video.frames import frame_orientation, space_of
from daylit.media.video.rewrite import is_marked
from daylit.media.video.source import VideoSource, open_source

#: Where frames are looked at, as shares of a clip's length. Its ends are often fades.
PLACES = (0.1, 0.3, 0.5, 0.7, 0.9)
#: At each place, the most frames that are decoded on the way from the key frame before it.
MOST_FRAMES = 30


def typical_frame(path: Path, max_megapixels: float) -> Photo:
    """Return the frame of middling brightness among a few, as a photo."""
    with open_source(path, 1) as source:
        check_size(source.stream.codec_context.width, source.stream.codec_context.height, max_megapixels)
        source.check_changeable()
        first = _frame_near(source, 0)
        # Seeking in a transport stream can pass the only key frame.
        frames = [frame for place in PLACES if (frame := _frame_near(source, place) or first)]
    if not frames:
        raise ContentError("damaged or cut short (no frame decodes)")
    frames.sort(key=lambda frame: frame.to_ndarray(width=32, height=32, format="gray").mean())
    frame, metadata = frames[len(frames) // 2], Metadata(xmp=xmp.marked(b"") if is_marked(path) else b"")
    pixels = frame.to_ndarray(format="rgb48le" if frame.format.components[0].bits > 8 else "rgb24")
    return Photo(b"", pixels.copy(), space_of(frame), frame_orientation(frame), metadata)


def _frame_near(source: VideoSource, place: float) -> Any:
    container, frame = source.container, None
    time = (container.start_time or 0) + place * (container.duration or 0)
    try:
        if place:
            container.seek(int(time))
        for count, frame in enumerate(container.decode(source.stream), 1):
            if count == MOST_FRAMES or (frame.time or 0) * av.time_base >= time:
                break
    except av.FFmpegError as error:
        raise ContentError(f"damaged or cut short ({error.strerror})") from error
    return frame
