"""Making small clips with FFmpeg's command, and asking ffprobe about them."""

import json
import subprocess

import numpy as np
from helpers import dark, ffmpeg, program, save
from PIL import Image

FIELDS = "-flags +ildct+ilme -vf setfield="
DESCRIPTION = (
    "codec_type", "codec_name", "codec_tag_string", "width", "height", "field_order", "color_range", "color_transfer",
    "color_primaries", "channels", "start_time",
)  # fmt: skip


def make(path, options="", *more, inputs=(), seconds=0.4):
    """Write a dark, still clip of 96×64 pixels with a tone."""
    picture = save(path.parent / "frame.png", np.asarray(Image.fromarray(dark()).resize((96, 64))))
    sources = ["-loop", 1, "-t", seconds, "-i", picture, "-f", "lavfi", "-i", f"sine=r=48000:d={seconds}"]
    others = [part for other in inputs for part in ("-i", other)]
    ffmpeg(*sources, *others, "-pix_fmt", "yuv420p", *options.split(), *more, path)
    picture.unlink()
    return path


def probe(path, *more):
    """Return ffprobe's account of a file's streams, chapters and tags."""
    shown = ["-show_streams", "-show_chapters", "-show_format", *more]
    return json.loads(subprocess.check_output([program("ffprobe"), "-v", "error", "-of", "json", *shown, path]))


def account(path):
    """Return what must outlast a correction: each stream's description, all but the pictures' bytes, and all times."""
    found = probe(path, "-show_packets", "-show_frames", "-show_data_hash", "md5")
    streams, entries = found["streams"], found["packets_and_frames"]
    picture = next(stream["index"] for stream in streams if stream["codec_type"] == "video")
    frames = [entry for entry in entries if entry["type"] == "frame" and entry.get("stream_index") == picture]
    copied = [entry for entry in entries if entry["type"] == "packet" and entry["stream_index"] != picture]
    return {
        "streams": [{key: stream.get(key) for key in DESCRIPTION} for stream in streams],
        "side data": [side for side in streams[picture].get("side_data_list", []) if "CPB" not in str(side)],
        "frames": [
            (frame["interlaced_frame"], frame["interlaced_frame"] and frame["top_field_first"]) for frame in frames
        ],
        "times": [frame.get("best_effort_timestamp_time") for frame in frames],
        "copied": sorted(
            (packet["stream_index"], packet.get("pts_time", ""), packet["data_hash"]) for packet in copied
        ),
    }


def brightness(path):
    """Return the mean of a clip's frames, as FFmpeg's command shows them."""
    command = [program("ffmpeg"), "-v", "error", "-xerror", "-i", path, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"]
    return np.frombuffer(subprocess.check_output(command), np.uint8).mean()
