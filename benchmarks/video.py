"""Clips and live frames."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

import daylit
from benchmarks.common import clahe, compare, photo
from daylit.pixels.types import Pixels

FRAMES = 90


def pan(stops: float, noise: float) -> list[Pixels]:
    """Return 1080p frames that pan across a dark photo, each with noise of its own."""
    scene, frames = photo(12, stops, noise=0), []
    grain = np.random.default_rng(0).normal(0, noise, (1200, 1920, 3)).round().astype(np.int16)
    for index in range(FRAMES):
        view = scene[500:1580, 900 + 4 * index :][:, :1920]
        frames.append(cv2.add(view, grain[index * 37 % 120 :][:1080], dtype=cv2.CV_8U))
    return frames


def write(path: Path, frames: Iterable[av.VideoFrame]) -> None:
    """Encode as daylit does by default: x264's medium preset at a rate factor of 18."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "18"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.thread_type = 1920, 1080, "AUTO"
        for frame in frames:
            frame.pict_type = 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def transcode(path: Path) -> None:
    """Decode and encode, correcting nothing."""
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        write(path.with_stem("plain"), container.decode(video=0))


def clips(folder: Path) -> None:
    """Time files against a plain transcode, and live frames against CLAHE."""
    frames, path = pan(-2.5, 2), folder / "a.mp4"
    write(path, (av.VideoFrame.from_ndarray(frame, "rgb24") for frame in frames))
    write(short := folder / "short.mp4", [av.VideoFrame.from_ndarray(frames[0], "rgb24")])
    for name, denoise in (("without", 0), ("with", 1)):
        daylit.fix_file(short, denoise=denoise)  # so that compiling is not timed
        compare(
            f"1080p H.264 {name} denoising",
            partial(daylit.fix_file, path, denoise=denoise),
            {"a PyAV transcode": partial(transcode, path)},
            1,
            warm=False,
        )
        stream = daylit.Stream(denoise=denoise)
        compare(
            f"{FRAMES} live 1080p frames {name} denoising",
            partial(each, stream.fix, frames),
            {"CLAHE": partial(each, clahe, frames)},
            3,
        )


def each(work: Callable[[Pixels], Pixels], frames: list[Pixels]) -> None:
    """Pass every frame to `work`, keeping no result."""
    for frame in frames:
        work(frame)
