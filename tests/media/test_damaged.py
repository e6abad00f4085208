"""Mutated files against the parsers that daylit wrote itself. Each must succeed, or refuse in its own words.

HYPOTHESIS_PROFILE=long runs far more examples.
"""

import json
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from builders import FORMATS, clip, encoded, exif_with_preview, still, with_second_picture
from helpers import dark, good
from hypothesis import example, given
from hypothesis import strategies as st

import daylit
from daylit.jobs.fix_photo import fix_photo
from daylit.media.formats import gif, registry
from daylit.media.metadata import exif
from daylit.media.metadata.ifd import Tiff
from daylit.media.video import movie_scrub
from daylit.rendering.bands import Rendering
from daylit.settings import FileSettings
from daylit.training.data.csv_files import read_table

edits = st.lists(
    st.tuples(st.integers(0, 900), st.integers(0, 3), st.binary(max_size=4) | st.sampled_from([b"\xff\xff", bytes(4)])),
    min_size=1,
    max_size=4,
)


def mutated(data, changes):
    data = bytearray(data)
    for place, more, new in changes:
        place %= len(data) + 1
        data[place : place + (len(new) if more else 2)] = new
    return bytes(data)


@cache
def sample(format):
    small = dark((32, 24))
    if format == "jpg":
        return with_second_picture(
            encoded(small, exif=exif_with_preview(encoded(small)), optimize=True), encoded(small), 0x010001
        )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"a.{format}")
        return (clip(path, [small]) if format == "mp4" else still(path, small)).read_bytes()


@pytest.mark.parametrize("format", [*FORMATS, "bmp"])
@given(edits)
@example([(584, 3, bytes(4)), (484, 1, b""), (371, 2, bytes(4))])  # a HEIC with no picture that decodes
@example([(314, 0, b"\xff\xff")])  # and one of no width
def test_whole_photos(format, changes):
    options = FileSettings(strip=True, max_megapixels=1)
    with suppress(daylit.DaylitError):
        assert fix_photo(mutated(sample(format), changes), f"a.{format}", daylit.Corrector(), options).data


def test_a_preview_s_overstated_length_costs_no_memory():
    block = bytearray(exif_with_preview(encoded(dark((32, 24)))).removeprefix(b"Exif\0\0"))
    tiff = Tiff(bytes(block))
    tiff.put(block, tiff.pages()[1].entries[exif.PREVIEW_LENGTH], 50_000_000)
    assert len(exif.refreshed(bytes(block), Rendering(good()))) < 2 * len(block)


@pytest.mark.parametrize("format", [*FORMATS, "bmp", "gif"])
@given(edits)
def test_stripping_containers(format, changes):
    with suppress(daylit.DaylitError):
        module = gif if format == "gif" else registry.FORMATS[format].module
        assert isinstance(module.strip(mutated(sample(format), changes)), bytes)


@given(edits)
def test_scrubbing_a_movie_never_moves_it(changes):
    data = bytearray(mutated(sample("mp4")[::-1], changes)[::-1])  # its tables are at the end
    length = len(data)
    movie_scrub.scrub(data)
    assert len(data) == length


json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["exposure", "denoise", "x"]), inner),
    max_leaves=5,
)


@given(st.sampled_from(["format", "format_version", "illuminant", "noise", "adjustments", "grid"]), json_values)
def test_corrections(tmp_path_factory, key, value):
    path = tmp_path_factory.getbasetemp() / "c.json"
    path.write_text(json.dumps({**daylit.estimate(dark()).to_json(), key: value}))
    with suppress(daylit.FileError):
        assert np.isfinite(daylit.Correction.load(path).apply(np.full((4, 4, 3), 0.2, np.float32))).all()


@given(edits)
def test_label_files(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    path.write_bytes(mutated(b'file,r,g,b\n"a,1.png",0.5,0.6,0.4\nb.png,1,1,1\n', changes))
    with suppress(daylit.FileError):
        assert all(np.isfinite(row.number("r")) for row in read_table(path, ["file", "r", "g", "b"]))
