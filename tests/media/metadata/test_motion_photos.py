"""A motion photo's movie gets its still's correction, and everything that finds it follows."""

import io
import struct
import sys

import numpy as np
import pillow_heif
import pytest
from builders import (
    box,
    brightened,
    clip,
    encoded,
    extracted,
    frames_of,
    packet,
    samsung_trailer,
    shown,
    with_second_picture,
)
from helpers import dark, tags
from PIL import Image

UTC = b"1500000000000"


@pytest.fixture(scope="module")
def movie(tmp_path_factory):
    return clip(tmp_path_factory.mktemp("movie") / "a.mp4", [dark((96, 64))] * 3).read_bytes()


def directory(still, movie):
    items = [f"Item:Semantic='Primary' Item:Length='{still}'", f"Item:Mime='video/mp4' Item:Length='{movie}'"]
    listed = "".join(f"<rdf:li rdf:parseType='Resource'><Container:Item {item}/></rdf:li>" for item in items)
    return packet(
        "GCamera:MotionPhoto='1' hdrgm:Version='1.0' xmp:Rating='4'",
        f"<Container:Directory><rdf:Seq>{listed}</rdf:Seq></Container:Directory>",
    )


def assert_matches(movie, still):
    level = np.mean(frames_of(io.BytesIO(movie)))
    assert level > 1.15 * dark().mean()
    assert level == pytest.approx(shown(still).mean(), rel=0.12)


def lengths(path):
    found = tags(path, "-struct")
    items = next(value for name, value in found.items() if name.endswith("Directory") and name.startswith("XMP"))
    return [item["Item"]["Length"] for item in items]


@pytest.mark.parametrize("strip", [False, True])
def test_google_s_jpeg_with_a_gain_map(strip, movie, tmp_path):
    gain_map = encoded(dark()[::4, ::4, 0])
    data = with_second_picture(encoded(dark(), xmp=directory(0, len(movie))), gain_map, video=movie)
    outcome = brightened(tmp_path / "a.jpg", data, strip=strip)
    result, (still, length) = outcome.destination.read_bytes(), lengths(outcome.destination)
    assert (outcome.note, still, result[:-length].endswith(gain_map)) == ("", 0, True)
    assert_matches(result[-length:], outcome.destination)
    assert result[: result.index(gain_map)].count(b"<rdf:Description") == 1  # Android gives up at a second one


def test_google_s_older_jpeg(movie, tmp_path):
    data = encoded(dark(), xmp=packet(f"GCamera:MicroVideo='1' GCamera:MicroVideoOffset='{len(movie)}'")) + movie
    result = brightened(tmp_path / "a.jpg", data).destination
    assert_matches(result.read_bytes()[-tags(result)["XMP-GCamera:MicroVideoOffset"] :], result)


@pytest.mark.parametrize("strip", [False, True])
def test_samsung_s_jpeg(strip, movie, tmp_path):
    data = encoded(dark()) + samsung_trailer(Image_UTC_Data=UTC, MotionPhoto_Data=movie, MCC_Data=b"262")
    result = brightened(tmp_path / "a.jpg", data, strip=strip).destination
    own = extracted(result, "EmbeddedVideoFile")
    assert_matches(own, result)
    assert result.read_bytes().endswith(
        samsung_trailer(Image_UTC_Data=UTC, MotionPhoto_Data=own, MCC_Data=bytes(3) if strip else b"262")
    )


def samsung_heic(movie):
    def tail(start):
        record = b"mpv2" + struct.pack(">II", start, len(movie))
        return box(b"mpvd", movie) + box(b"sefd", samsung_trailer(Image_UTC_Data=UTC, MotionPhoto_Data=record))

    still = bytes(1000)
    for _ in range(3):  # until it gives its own length
        file, xmp = io.BytesIO(), directory(len(still), len(tail(0)) - 8)
        pillow_heif.from_pillow(Image.fromarray(dark())).save(file, xmp=xmp, quality=90)
        still = file.getvalue()
    return still + tail(len(still) + 8)


@pytest.mark.parametrize("options", [{}, {"strip": True}, {"strip": True, "strength": 0}])
def test_samsung_s_heic(options, movie, tmp_path):
    result = brightened(tmp_path / "a.heic", samsung_heic(movie), **options).destination
    data = result.read_bytes()
    start, length = struct.unpack_from(">II", data, data.rindex(b"mpv2") + 4)
    assert data[start - 8 : start] == struct.pack(">I4s", length + 8, b"mpvd")
    assert lengths(result) == [start - 8, len(data) - start]
    if "strength" not in options:
        assert_matches(data[start : start + length], result)


def test_without_the_video_extra_the_movie_stays_and_the_note_says_so(movie, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "daylit.jobs.fix_video", None)
    outcome = brightened(tmp_path / "a.heic", samsung_heic(movie))
    data = outcome.destination.read_bytes()
    assert data.index(movie) == int.from_bytes(data[data.rindex(b"mpv2") + 4 :][:4])
    assert (outcome.status, "kept as it is" in outcome.note, ".[video]" in outcome.note) == ("corrected", True, True)


def test_a_movie_that_something_unknown_may_point_to_stays(movie, tmp_path):
    tail = movie + b"LIVE_%-15d" % len(movie)
    outcome = brightened(tmp_path / "a.jpg", encoded(dark()) + tail)
    assert (outcome.destination.read_bytes().endswith(tail), "kept as it is" in outcome.note) == (True, True)


def test_a_conversion_no_longer_claims_a_movie_or_a_gain_map(movie, tmp_path):
    outcome = brightened(tmp_path / "a.jpg", encoded(dark(), xmp=directory(0, len(movie))) + movie, format="webp")
    assert outcome.note == "left out, as webp cannot hold it: motion video"
    assert not [word for word in (b"MotionPhoto", b"hdrgm", b"Container") if word in outcome.destination.read_bytes()]
    assert tags(outcome.destination)["XMP-xmp:Rating"] == 4
