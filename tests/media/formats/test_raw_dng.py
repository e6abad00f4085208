"""A DNG's own instructions: opcodes, crop, exposure, and JPEG XL compression."""

import struct
from contextlib import suppress

import numpy as np
import pytest
from dng_builder import dng, fractions, gain_map, integers, levels, mosaic, opcodes
from helpers import good, load
from hypothesis import given, settings
from hypothesis import strategies as st

import daylit
from daylit.errors import ContentError, TooLargeError
from daylit.media.formats import raw
from daylit.pixels.transfer import to_linear
from daylit.pixels.types import to_unit

HEIGHT, WIDTH = 96, 144
WHOLE = (0, 0, HEIGHT, WIDTH)
GREY = np.full((HEIGHT, WIDTH, 3), 0.18)
#: Mid grey, in 8-bit sRGB.
MID = 117.6


def developed(data, **options):
    """The picture in 8-bit levels, not rounded."""
    return raw.read(data, 500, "as-shot", **options)[0].pixels / 257


def scene():
    return to_linear(to_unit(good()[100 : 100 + HEIGHT, 150 : 150 + WIDTH])) / 2


def shading(strength, shape=(HEIGHT, WIDTH), at_nodes=False):
    """A gain that grows from 1 near the centre, at pixels' centres or at a map's nodes. It is not symmetrical."""
    y, x = (np.linspace(0, 1, n) if at_nodes else (np.arange(n) + 0.5) / n for n in shape)
    return 1 + strength * ((y[:, None] - 0.4) ** 2 + (x - 0.55) ** 2)


def nodes(strength):
    return shading(strength, (13, 17), at_nodes=True)


def test_a_gain_map_flattens_lens_shading(tmp_path):
    samples = levels(mosaic(GREY) / shading(4), white=4095)
    (tmp_path / "a.dng").write_bytes(dng(samples, opcodes(51009, gain_map(nodes(4), WHOLE)), white=4095))
    assert developed(dng(samples, white=4095)).min() < 75
    assert np.abs(load(daylit.fix_file(tmp_path / "a.dng", strength=0).destination) - MID).max() < 1.5


@pytest.mark.parametrize(("margins", "uneven"), [((0, 0), 1), ((4, 8), 1), ((3, 5), 0)])
def test_a_phone_s_four_gain_maps_each_act_on_their_own_plane(margins, uneven):
    """LibRaw misplaces a pattern of black levels after odd margins, so that case has a single one."""
    strengths, blacks, neutral = np.array([[5, 3], [2, 4]]), 250 + uneven * np.array([[0, 6], [10, 30]]), (0.5, 1, 0.6)
    samples, maps = np.empty((HEIGHT, WIDTH), np.uint16), []
    for y, x in np.ndindex(2, 2):
        light = mosaic(GREY * neutral) / shading(strengths[y, x])
        samples[y::2, x::2] = np.rint(light * (4095 - blacks.min()) + blacks[y, x])[y::2, x::2]
        maps.append(gain_map(nodes(strengths[y, x]), (y, x, HEIGHT, WIDTH), pitch=(2, 2)))
    top, left = margins
    area = integers(50829, top, left, top + HEIGHT, left + WIDTH)
    samples = np.pad(samples, [(top, 2), (left, 2)])
    data = dng(samples, opcodes(51009, *maps), area, neutral=neutral, black=blacks, white=4095)
    assert np.abs(developed(data) - MID).max() < 1.5
    assert np.ptp(raw.unbalanced(data)[1:-1, 1:-1], (0, 1)).max() < 0.005 * 65535


@pytest.mark.parametrize(("tag", "layout"), [(51008, np.copy), (51009, np.copy), (51022, np.copy), (51022, mosaic)])
def test_a_gain_map_may_have_a_plane_for_each_colour(tag, layout):
    samples = levels(layout(GREY / np.dstack([shading(strength) for strength in (4, 2, 3)])))
    gains = np.dstack([nodes(strength) for strength in (4, 2, 3)])
    assert np.abs(developed(dng(samples, opcodes(tag, gain_map(gains, WHOLE, (0, 3))))) - MID).max() < 1.5


def test_a_gain_map_keeps_to_its_area_and_planes():
    light = GREY.copy()
    light[10:50, 20:70, 1] /= 2
    data = dng(levels(light), opcodes(51009, (1, bytes(68)), gain_map([[2.0]], (10, 20, 50, 70), (1, 1))))
    assert np.abs(developed(data) - MID).max() < 0.5


def test_a_radial_vignette_is_removed():
    y, x = np.indices((HEIGHT, WIDTH)) + 0.5
    squares = ((y - 48) ** 2 + (x - 36) ** 2) / (48**2 + 108**2)
    samples = levels(mosaic(GREY) / (1 + squares + 0.5 * squares**2))
    data = dng(samples, opcodes(51022, (3, struct.pack(">7d", 1, 0.5, 0, 0, 0, 0.25, 0.5))))
    assert np.abs(developed(data) - MID).max() < 1


@pytest.mark.parametrize("stops", [-1, 0.5, 2, 4])
@pytest.mark.parametrize("preview", [None, np.zeros((32, 48, 3), np.uint8)], ids=["alone", "in a sub-image"])
def test_baseline_exposure_brings_grey_to_the_middle(stops, preview):
    data = dng(levels(mosaic(GREY) / 2**stops), shared=[fractions(50730, stops)], preview=preview)
    assert np.abs(developed(data) - MID).max() < 0.5


def test_baseline_exposure_clips_nothing_that_the_sensor_kept():
    ramp = np.broadcast_to(np.linspace(0, 1, WIDTH)[:, None], GREY.shape)
    row = developed(dng(levels(ramp), shared=[fractions(50730, 2)]))[0, :, 1]
    assert (np.diff(row) > 0).all()
    assert row[-1] > 254.5


@pytest.mark.parametrize("margins", [(0, 0), (4, 8), (3, 5)])
@pytest.mark.parametrize("field", [integers, lambda tag, *values: fractions(tag, values, "2I")])
def test_the_default_crop_is_measured_from_the_active_area(margins, field):
    top, left = margins
    samples = np.pad(levels(mosaic(scene())), [(top, 0), (left, 0)])
    area = integers(50829, top, left, top + HEIGHT, left + WIDTH)
    cropped = developed(dng(samples, area, field(50719, 10, 13), field(50720, 121, 70)))
    assert cropped.shape == (70, 121, 3)
    assert np.abs(cropped - developed(dng(levels(mosaic(scene()))))[13:83, 10:131]).max() < 0.5


@pytest.mark.parametrize(("origin", "size"), [((0, 0), (0, 0)), ((500, 0), (10, 10)), ((0, 0), (9999, 9999))])
def test_a_crop_that_makes_no_sense_loses_nothing(origin, size):
    assert developed(dng(levels(GREY), integers(50719, *origin), integers(50720, *size))).shape == GREY.shape


@pytest.mark.parametrize("layout", [np.copy, mosaic], ids=["linear", "Bayer"])
@pytest.mark.parametrize(
    "coding",
    [{"tile": (64, 80)}, {"rows": 40}, {}, {"order": ">", "tile": (32, 32)}, {"jpeg_xl": {"usecontainer": True}}],
    ids=str,
)
def test_jpeg_xl_is_developed_like_its_uncompressed_twin(layout, coding):
    samples = levels(layout(scene() * (0.5, 1, 0.7)), 512)
    fields = integers(50719, 4, 6), integers(50720, 130, 80), opcodes(51009, gain_map(nodes(1), WHOLE))
    common = {"black": 512, "neutral": (0.5, 1, 0.7), "shared": [fractions(50730, 0.5)]}
    twin = developed(dng(samples, *fields, **common))
    assert (developed(dng(samples, *fields, **common, **{"jpeg_xl": {}, **coding}), threads=2) == twin).all()


@pytest.mark.parametrize("coding", ["jpeg", "jpeg xl", "plain"])
def test_jpeg_xl_in_a_sub_image_keeps_its_preview_and_orientation(coding):
    samples, preview = levels(scene()), good()[100 : 100 + HEIGHT, 150 : 150 + WIDTH]
    data = dng(samples, shared=[integers(274, 6, kind="H")], preview=preview, preview_coding=coding, jpeg_xl={})
    assert raw.read(data, 500, "as-shot")[0].orientation == 6
    assert np.abs(developed(data) - preview).mean() < 3


@pytest.mark.parametrize("white", [4095, 65535])
def test_twelve_bit_jpeg_xl_is_read_on_the_scale_of_its_white_level(white):
    data = dng(levels(mosaic(GREY), white=4095), white=white, jpeg_xl={"bitspersample": 12})
    assert np.abs(developed(data) - MID).max() < 0.5


def test_interleaved_jpeg_xl_is_put_back_in_order():
    samples = levels(mosaic(scene()))
    planes = np.block([[samples[y::2, x::2] for x in range(2)] for y in range(2)])
    data = dng(planes, integers(50975, 2, kind="H"), integers(52547, 2, kind="H"), jpeg_xl={}, tile=(48, 48))
    assert (developed(data) == developed(dng(samples))).all()


def test_lossy_jpeg_xl_has_its_curve_undone():
    squares = [(8, struct.pack(">8II3d", *WHOLE, plane, 1, 1, 1, 2, 0, 0, 1)) for plane in range(3)]
    data = dng(levels(np.sqrt(scene())), opcodes(51009, *squares), jpeg_xl={"lossless": False, "distance": 0.1})
    assert np.abs(developed(data) - developed(dng(levels(scene())))).mean() < 1.5


def test_half_floats_in_jpeg_xl():
    data = dng(scene().astype(np.float16), white=1, jpeg_xl={})
    assert np.abs(developed(data) - developed(dng(levels(scene())))).mean() < 0.5


def test_damage_is_named():
    data = dng(levels(scene()), jpeg_xl={}, tile=(64, 80))
    with pytest.raises(TooLargeError):
        raw.read(data, 0.01, "as-shot")
    for damaged in (
        data[:-100],
        data.replace(b"\xff\x0a", bytes(2)),
        dng(levels(GREY), opcodes(51009, (9, gain_map(nodes(1), WHOLE)[1][:-8]))),
        dng(levels(GREY), opcodes(51009, gain_map([[np.nan]], WHOLE))),
        dng(levels(GREY), opcodes(51009, *[gain_map([[1.0]], WHOLE)] * 100)),
    ):
        with pytest.raises(ContentError, match="damaged"):
            developed(damaged)


@pytest.mark.parametrize("jpeg_xl", [None, {}])
@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(8, 900), st.sampled_from([0, 1, 2, 127, 255])), min_size=1, max_size=3))
def test_a_file_with_wrong_fields_is_developed_or_refused(jpeg_xl, changes):
    fields = opcodes(51009, gain_map(np.ones((2, 2)), (0, 0, 32, 48))), integers(50719, 2, 2), integers(50720, 40, 28)
    data = bytearray(dng(levels(mosaic(scene()[:32, :48])), *fields, shared=[fractions(50730, 1)], jpeg_xl=jpeg_xl))
    for place, value in changes:
        data[place] = value
    with suppress(ContentError):
        assert raw.read(bytes(data), 1, "as-shot")[0].pixels.size
