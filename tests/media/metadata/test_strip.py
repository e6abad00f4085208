"""`--strip` finds location and camera identity wherever they hide."""

import hashlib
import struct
from xml.etree import ElementTree

import pytest
from builders import FORMATS, box, brightened, encoded, packet, segment, shown, still, with_chunks, with_second_picture
from helpers import dark, ffmpeg, good, load, tag, tags
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import daylit
from daylit.media.formats.heif import items
from daylit.media.metadata import xmp

SECRETS = (b"Lumen", b"SN0451", b"48,15", b"+48.25")
XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:e="http://ns.adobe.com/exif/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 e:GPSLatitude="48,15N" xmp:Rating="5"><e:Make>Lumen</e:Make></rdf:Description></rdf:RDF></x:xmpmeta>"""


def assert_anonymous(path):
    assert not [secret for secret in SECRETS if secret in path.read_bytes()]
    assert not [
        name
        for name in tags(path, "-ee")
        if any(word in name for word in ("GPS", "Location", "City", "Make", "Model", "Serial"))
    ]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("needs_a_change", [True, False])
def test_every_format_is_stripped_and_keeps_the_rest(format, needs_a_change, tmp_path):
    path = tag(still(tmp_path / f"a.{format}", dark() if needs_a_change else good()))
    result = daylit.fix_file(path, strip=True).destination
    assert_anonymous(result)
    found = tags(result)
    assert (found["XMP-dc:Title"], found["ExifIFD:DateTimeOriginal"], found["IFD0:Artist"]) == (
        "Harbour",
        "2020:02:03 04:05:06",
        "Archive",
    )
    assert (shown(result) == shown(daylit.fix_file(path, tmp_path / f"b.{format}").destination)).all()


def movie(path, *more):
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        "testsrc=d=0.2:s=64x64",
        "-metadata",
        "location=+48.25+011.5/",
        "-metadata",
        "make=Lumen",
        *more,
        path,
    )
    return path


def test_embedded_pictures_videos_and_extended_xmp_are_stripped(tmp_path):
    video = movie(tmp_path / "v.mov").read_bytes()
    gain_map = tag(still(tmp_path / "g.jpg")).read_bytes()
    header = (
        b"http://ns.adobe.com/xmp/extension/\0"
        + hashlib.md5(XMP).hexdigest().upper().encode()
        + struct.pack(">II", len(XMP), 0)
    )
    main = encoded(dark(), comment="Lumen")
    (tmp_path / "a.jpg").write_bytes(
        with_second_picture(main[:2] + segment(0xE1, header + XMP) + main[2:], gain_map, video=video)
    )
    result = daylit.fix_file(tmp_path / "a.jpg", strip=True).destination
    assert_anonymous(result)
    assert b'Rating="5"' in result.read_bytes()
    image = Image.open(result)
    image.seek(1)
    assert image.tobytes() == load(tmp_path / "g.jpg").tobytes()
    (tmp_path / "cut.mov").write_bytes(result.read_bytes()[result.read_bytes().index(b"ftyp") - 4 :])
    ffmpeg("-xerror", "-i", tmp_path / "cut.mov", "-f", "null", "-")


def test_sidecars_and_a_live_photo_movie_follow_their_photo_stripped(tmp_path):
    still(tmp_path / "a.jpg")
    (tmp_path / "a.xmp").write_bytes(b"\xef\xbb\xbf" + XMP)
    movie(tmp_path / "a.MOV", "-movflags", "use_metadata_tags", "-metadata", "com.apple.quicktime.content.identifier=1")
    daylit.fix_file(tmp_path / "a.jpg", tmp_path / "plain" / "b.jpg", strength=0)
    assert (tmp_path / "plain" / "b.MOV").read_bytes() == (tmp_path / "a.MOV").read_bytes()
    daylit.fix_file(tmp_path / "a.jpg", strip=True)
    assert_anonymous(tmp_path / "a-daylit.xmp")
    assert_anonymous(tmp_path / "a-daylit.MOV")
    assert tags(tmp_path / "a-daylit.xmp")["XMP-xmp:Rating"] == 5


@pytest.mark.parametrize("strength", [0, 1])
def test_a_video_is_stripped_whether_or_not_it_changes(strength, tmp_path):
    assert_anonymous(daylit.fix_file(movie(tmp_path / "a.mov"), strip=True, exposure=1, strength=strength).destination)


def test_a_stray_latin_1_byte_does_not_empty_a_packet(tmp_path):
    text = packet("exif:GPSLatitude='48,15N' xmp:Label='Zoë, cafX'").replace(b"cafX", b"caf\xe9")
    (tmp_path / "a.xmp").write_bytes(text)
    brightened(tmp_path / "a.jpg", encoded(dark(), xmp=text), strip=True)
    for name in ("a-daylit.jpg", "a-daylit.xmp"):
        assert_anonymous(tmp_path / name)
        assert tags(tmp_path / name)["XMP-xmp:Label"] == "Zoë, café"


def test_a_packet_that_is_not_xml_is_never_emptied_in_silence(tmp_path):
    broken = packet("exif:GPSLatitude='48,15N' xmp:Label='R&B'")
    outcome = brightened(tmp_path / "a.jpg", encoded(dark(), xmp=broken), strip=True)
    assert_anonymous(outcome.destination)
    assert outcome.note == "left out, as it cannot be vetted: XMP"
    with pytest.raises(daylit.DaylitError, match="not valid XML"):
        xmp.stripped(broken)


def test_xmp_keeps_only_namespaces_that_are_known():
    text = packet("xmlns:d='http://drone.example/' d:Home='48,15N' xmp:Rating='5'", "<!-- Lumenville -->")
    assert [word in xmp.stripped(text) for word in (b"48,15", b"drone", b"Lumen", b"Rating")] == [False] * 3 + [True]


@given(
    st.text(st.characters(min_codepoint=32, max_codepoint=0x2FFF, exclude_characters="<&")),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_editing_xmp_never_changes_other_text(title, encoding):
    text = packet("exif:GPSLatitude='48,15N'", f"<dc:source>.{title}</dc:source>").decode().encode(encoding)
    result = xmp.stripped(xmp.marked(text))
    assert xmp.is_marked(result)
    assert ElementTree.fromstring(result).findtext(".//{*}source") == f".{title}"


def hiding(path):
    """A file with a place's name where no tag is."""
    data, secret = still(path).read_bytes(), b"Lumenville"
    if path.suffix == ".jpg":
        resources = (
            b"Photoshop 3.0\08BIM\x0f\xa0\0\0\0\0\0\x0a" + secret + b"8BIM\4\4\0\0\0\0\0\x0f\x1c\2\xc8\0\x0a" + secret
        )
        return data[:2] + segment(0xED, resources + b"\0") + data[2:-2] + segment(0xE5, secret) + data[-2:] + secret
    if path.suffix == ".png":
        return with_chunks(data, tEXt=b"Where\0" + secret, prVt=secret) + secret
    if path.suffix in (".heic", ".avif"):
        file = items.parse(data)
        file.put(file.primary, b"udes", bytes(4) + b"en\0" + secret + bytes(3))
        file.kept.append(box(b"xml ", secret))
        return bytes(file) + box(b"mdat", secret) + box(b"abcd", secret)
    return data + box(b"abcd", secret)


@pytest.mark.parametrize("format", [*FORMATS, "bmp"])
@pytest.mark.parametrize("strength", [0, 1])
def test_only_what_was_vetted_is_kept(format, strength, tmp_path):
    path = tmp_path / f"a.{format}"
    result = brightened(path, hiding(path), strip=True, strength=strength).destination
    assert b"Lumen" not in result.read_bytes()
    assert shown(result).shape == dark().shape
