"""The policy on predictions made by hand, and that every way into daylit goes through it."""

import numpy as np
import pytest
import torch
from helpers import dark, gap, good, lit, screenshot
from hypothesis import given
from hypothesis import strategies as st

import daylit
from daylit import nn
from daylit.estimation import policy
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.prediction import Prediction
from daylit.estimation.series import match_series
from daylit.pixels.grid import neutral
from daylit.pixels.sampling import thumbnail
from daylit.pixels.types import from_unit, to_unit
from daylit.settings import PixelSettings

GREY = np.full((1, 1, 3), 60, np.uint8)


def predicted(tone=-9, colour=-9, cast=(0.5, -0.8), backlit=-9, graphic=-9, flat=0, deviation=0.1, colourfulness=0.3):
    """A prediction that would double every level, and remove a warm cast."""
    grid = neutral() * np.float32([0.5, 0.5, 0.5, 1])[:, None, None, None]
    odds = [tone, colour, backlit, -9, -9, -9, graphic]
    return Prediction(*(np.float32([part]) for part in (grid, cast, odds, [flat, deviation, colourfulness])))


def test_the_three_answers():
    sure, doubtful, fine = (
        policy.correction_from(predicted(tone, backlit=2), 0.5) for tone in (9, policy.TONE_ODDS[0] - 0.3, -9)
    )
    assert [c.verdict for c in (sure, doubtful, fine)] == ["correct", "suggest", "leave"]
    assert [c.apply(GREY, denoise=0)[0, 0, 0] for c in (sure, doubtful, doubtful.suggestion, fine)] == [
        120,
        60,
        120,
        60,
    ]
    assert [c.reasons for c in (sure, doubtful, fine)] == [
        ("It looks backlit.",), ("It may be backlit.",), ("It looks well exposed.",),
    ]  # fmt: skip


@given(odds=st.floats(-6, 6), low=st.floats(0, 1), high=st.floats(0, 1))
def test_more_sensitivity_never_corrects_less(odds, low, high):
    less, more = (policy.decide(predicted(odds, odds), value) for value in sorted((low, high)))
    assert 0 <= less.tone <= more.tone <= 1
    assert 0 <= less.colour <= more.colour <= 1


def test_sensitivity_settles_a_doubt_either_way():
    doubtful = predicted(policy.TONE_ODDS[0] - 0.3)
    assert [policy.correction_from(doubtful, value).verdict for value in (0, 1)] == ["leave", "correct"]


@pytest.mark.parametrize("evidence", [{"graphic": 3}, {"flat": 0.6, "graphic": -2}, {"deviation": 0.0005}])
def test_what_is_no_photo_is_left_at_any_sensitivity(evidence):
    found = policy.correction_from(predicted(9, 9, **evidence), 1)
    assert (found.verdict, found.pixel_pass()) == ("leave", None)


def test_a_black_and_white_photo_is_lifted_and_gets_no_colour():
    assert policy.correction_from(predicted(9, 9, colourfulness=0), 1).apply(GREY, denoise=0).tolist() == [[[120] * 3]]


def test_a_warm_cast_leaves_a_trace_a_blue_one_none_and_gains_are_bounded():
    def removed(cast):
        red, green, blue = policy.correction_from(predicted(colour=9, cast=cast), 0.5).illuminant
        return np.log([red / green, blue / green])

    assert 0.75 < removed((0.55, -0.84))[1] / -0.84 < 0.9
    assert 0.6 < removed((1.2, -1.85))[1] / -1.85 < 0.7  # candlelight keeps more
    assert removed((-0.55, 0.84)) == pytest.approx([-0.55, 0.84], abs=1e-4)
    assert np.abs(removed((-9, 9))).max() < 2


def through_enhancer(pictures):
    batch = torch.from_numpy(to_unit(np.stack(pictures))).permute(0, 3, 1, 2)
    return from_unit(nn.Enhancer()(batch).detach().permute(0, 2, 3, 1).numpy())


def through_series(pictures):
    series = match_series(len(pictures), lambda index: thumbnail(pictures[index]), ArrayCorrector(), PixelSettings())
    return [correction.apply(picture) for correction, picture in zip(series, pictures, strict=True)]


def through_stream(pictures):
    return [daylit.Stream().fix(picture) for picture in pictures]


@pytest.mark.parametrize("way_in", [through_enhancer, through_series, through_stream])
def test_every_way_in_leaves_screenshots_and_black_frames_and_adds_no_colour(way_in):
    capped = np.random.default_rng(0).integers(3, size=(600, 900, 3), dtype=np.uint8)
    shot = dark((900, 600))
    warm, grey = lit(shot, light=(1, 0.8, 0.6)), shot[..., [1, 1, 1]]
    pictures = [warm, screenshot("#1e1e1e", "#d4d4d4"), warm[::-1], capped, grey, screenshot("#d8d0b8", "black")]
    results = way_in(pictures)
    assert [gap(results[index], pictures[index]).max() for index in (1, 3, 5)] == [0, 0, 0]
    assert results[0].mean() > 1.5 * warm.mean()
    assert np.ptp(results[4], axis=2).max() <= 1


@pytest.mark.parametrize("side", [32, 200, 1500])
def test_whether_a_frame_is_blank_does_not_depend_on_its_size(side):
    capped = np.random.default_rng(0).normal(2, 1.2, (side, side, 3)).round().clip(0).astype(np.uint8)
    assert daylit.estimate(capped).reasons == ("The frame is blank.",)
    assert daylit.estimate(lit(dark((side, side)), -4)).verdict == "correct"


def test_reasons_name_the_fault():
    assert "warm" in daylit.estimate(lit(good(), light=(1, 0.55, 0.2))).reasons[-1]
    assert daylit.estimate(dark()).reasons[0] == "It looks under-exposed."
