"""Pictures, programs and measures that many tests use."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import from_unit, to_unit

COMMAND = [sys.executable, "-m", "daylit"]


@cache
def good(name="astronaut"):
    """A public-domain photo that scikit-image ships, and that no model was trained on."""
    photo = data.stereo_motorcycle()[0] if name == "motorcycle" else getattr(data, name)()
    photo.flags.writeable = False
    return photo


def lit(photo, stops=0.0, light=(1, 1, 1), noise=0.0, seed=0):
    """Relight a photo in linear light, and add noise of so many 8-bit levels."""
    srgb = to_srgb(to_linear(to_unit(photo)) * np.float32(2**stops) * np.array(light, np.float32))
    return from_unit(srgb + np.random.default_rng(seed).normal(0, noise / 255, photo.shape) if noise else srgb)


@cache
def dark(size=(192, 128)):
    photo = lit(np.asarray(Image.fromarray(good()).resize(size)), -3)
    photo.flags.writeable = False
    return photo


def screenshot(paper, ink):
    image = Image.new("RGB", (900, 600), paper)
    for line in range(24):
        ImageDraw.Draw(image).text(
            (30, 20 + 22 * line), "for photo in folder: correct(photo)"[: 10 + line], ink, font_size=15
        )
    return np.asarray(image)


def save(path, pixels, **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **settings)
    return path


def load(path):
    return np.asarray(Image.open(path).convert("RGB"))


def gap(first, second):
    """The absolute differences, in 8-bit levels."""
    return 255 * np.abs(to_unit(first) - to_unit(second))


def daylit_command(*arguments, status=0, **settings):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **settings)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def errors_in(done):
    return [line for line in done.stderr.splitlines() if "compiling" not in line]


def program(name):
    """The path of a system program. Without it a test is skipped, except under .ci/run."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("DAYLIT_NO_SKIPS") else pytest.skip)(f"{name} is not installed")
    return path


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)], check=True)


def tags(path, *more):
    """What exiftool finds in a file, by group and name."""
    found = json.loads(
        subprocess.run([program("exiftool"), "-j", "-G1", "-a", "-n", *more, path], capture_output=True).stdout
    )[0]
    return {
        name: value
        for name, value in found.items()
        if not name.startswith(("System", "SourceFile", "ExifTool:ExifTool"))
    }


def tag(path):
    """Give a file the tags of a real photo."""
    values = [
        "-Make=Lumen", "-Model=Lumen X9", "-SerialNumber=SN0451", "-LensModel=Lumen 35mm", "-ISO=800",
        "-Artist=Archive",
        "-DateTimeOriginal=2020:02:03 04:05:06", "-GPSLatitude=48.25", "-GPSLatitudeRef=N", "-GPSLongitude=11.5",
        "-GPSLongitudeRef=E", "-XMP:Title=Harbour", "-XMP:City=Lumenville", "-XMP-exif:GPSLatitude=48.25",
        "-IPTC:City=Lumenville", "-IPTC:Keywords=boats",
    ]  # fmt: skip
    subprocess.run([program("exiftool"), "-q", "-m", "-overwrite_original", *values, path], check=True)
    return path


def visible_files(folder):
    return sorted(
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_file() and path.name != ".daylit.sqlite"
    )
