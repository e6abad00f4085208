"""Sidecars and movies follow their photo's output."""

import json
from pathlib import Path

import pytest
from helpers import dark, ffmpeg, load, save, visible_files
from PIL import Image
from reviewed import ORIGINAL, decide
from runs import fix, summary

from daylit.jobs.planning.plan import Plan
from daylit.jobs.planning.sidecars import rewritten

pytestmark = pytest.mark.usefixtures("here")
TAKEOUT = {"title": "a", "photoTakenTime": {"timestamp": "15"}, "geoData": {"latitude": 48.25}, "url": "somewhere"}
LONG = "Screenshot_20190704-101112_Some Messenger Lite_"
DEVELOPED = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"'
    ' crs:Exposure2012="+2" xmp:Rating="4"/></rdf:RDF></x:xmpmeta>'
)


@pytest.mark.parametrize(
    ("photo", "sidecar", "converted"),
    [
        ("a.png", "a.png.json", "a.jpg.json"),
        ("a.png", "a.json", "a.json"),
        ("a.png", "a.png.supplemental-metadata.json", "a.jpg.supplemental-metadata.json"),
        ("a.png", "a.png.suppl.json", "a.jpg.supplemental-metadata.json"),
        ("a.png", "a.png..json", "a.jpg.supplemental-metadata.json"),
        ("a(1).png", "a.png(1).json", "a.jpg(1).json"),
        ("a(1).png", "a(1).png.json", "a(1).jpg.json"),
        ("a(1).png", "a.png.supplemental-metadata(1).json", "a.jpg.supplemental-metadata(1).json"),
        (f"{LONG}.png", f"{LONG[:46]}.json", f"{LONG}.jpg.json"),
    ],
)
def test_takeouts_json_travels_with_its_photo(photo, sidecar, converted):
    source = save(Path("in", photo), dark((48, 32)))
    Path("in", sidecar).write_text(json.dumps(TAKEOUT))
    for given in ("in", source):
        fix(given, output=(out := Path(f"same-{given == source}")))
        assert json.loads((out / sidecar).read_text()) == TAKEOUT
    fix("in", output="shared", format="jpg", strip=True)
    assert json.loads(Path("shared", converted).read_text()) == {"title": "a", "photoTakenTime": {"timestamp": "15"}}


def test_json_of_other_programs_is_passed_over():
    save(Path("in/a.png"), dark((48, 32)))
    for name in ("a.json", "metadata.json"):
        Path("in", name).write_text('{"boxes": []}')
    assert [one.status for one in fix("in") if one.source.suffix == ".json"] == ["passed over"] * 2


@pytest.mark.parametrize("name", ["a.xmp", "a.png.supplemental-metadata.json"])
def test_a_sidecar_that_cannot_be_vetted_fails_and_is_not_emptied(name):
    save(Path("in/a.png"), dark((48, 32)))
    Path("in", name).write_text("<a GPSLatitude='48")
    [failure] = [one for one in fix("in", output="out", strip=True) if one.status == "failed"]
    assert "cannot be checked" in failure.note
    assert visible_files(Path("out")) == ["a.png"]


def test_a_raw_file_and_its_jpeg_each_get_their_one_sidecar_without_develop_settings():
    Path("in").mkdir()
    for name in ("a.dng", "a.jpg", "a.xmp", "b.jpg", "b.xmp"):
        Path("in", name).touch()
    [(_, tasks)] = Plan([Path("in")], None, None)
    made = {task.destination.name: rewritten(DEVELOPED.encode(), task, False)[0] for task in tasks if task.leader}
    assert {name: b"Exposure" in data for name, data in made.items()} == {"a.xmp": 0, "a-dng.xmp": 0, "b.xmp": 1}
    assert all(b'Rating="4"' in data for data in made.values())


@pytest.mark.parametrize(("format", "orientation"), [("png", 1), ("tiff", 6)])
def test_a_sidecar_does_not_turn_a_picture_that_was_turned_upright(format, orientation):
    exif = Image.Exif()
    exif[274] = 6
    save(Path("in/a.jpg"), dark((48, 32)), exif=exif)
    Path("in/a.xmp").write_text("<x tiff:Orientation='6'/>")
    fix("in", output="out", format=format)
    assert Path("out/a.xmp").read_text() == f"<x tiff:Orientation='{orientation}'/>"


def test_the_sidecar_of_a_photo_that_keeps_its_format_keeps_its_name():
    Path("in").mkdir()
    Image.fromarray(dark((48, 32))).save("in/c.gif")
    Path("in/c.gif.xmp").write_text("<x/>")
    for status in ("copied", "up to date"):
        assert summary(fix("in", format="png")) == [("c.gif", status, "c.gif"), ("c.gif.xmp", status, "c.gif.xmp")]


def test_no_sidecar_is_put_beside_somebody_elses_photo():
    save(Path("in/a.png"), dark((48, 32)))
    Path("in/a.xmp").write_text("<x/>")
    save(Path("out/a.png"), dark())
    assert summary(fix("in", output="out")) == [("a.png", "failed", None), ("a.xmp", "skipped", None)]


def test_a_live_photos_movie_gets_its_stills_correction_even_in_a_later_run():
    still = save(Path("in/a.png"), dark())
    identified = ["-movflags", "use_metadata_tags", "-metadata", "com.apple.quicktime.content.identifier=1"]
    ffmpeg("-loop", 1, "-i", still, "-frames:v", 3, "-pix_fmt", "yuv420p", "-crf", 10, *identified, "in/a.mov")
    assert [one.status for one in fix("in", output="out", exposure=0.5)] == ["corrected"] * 2
    ffmpeg("-i", "out/a.mov", "-frames:v", 1, "frame.png")
    assert load("frame.png").mean() == pytest.approx(load("out/a.png").mean(), abs=4)
    movie = Path("out/a.mov").read_bytes()
    Path("out/a.mov").unlink()
    assert [one.status for one in fix("in", output="out", exposure=0.5)] == ["up to date", "corrected"]
    assert Path("out/a.mov").read_bytes() == movie
    decide(Path("in"), Path("out"), {"a.png": ORIGINAL})
    fix("in", output="out", exposure=0.5)
    assert Path("out/a.mov").read_bytes() == Path("in/a.mov").read_bytes()
