"""A large JPEG is judged from a reduced decode only where the whole picture would be judged the same."""

import io

import numpy as np
import pytest
from builders import encoded
from helpers import good, lit, load
from PIL import Image

import daylit
from daylit.jobs.fix_photo import fix_photo
from daylit.media.formats import jpeg
from daylit.settings import FileSettings


def large(stops=0.0, light=(1, 1, 1), name="astronaut"):
    small = Image.fromarray(lit(good(name), stops, light))
    grain = np.random.default_rng(0).integers(-3, 4, (1024, 1280, 1))
    return encoded((np.asarray(small.resize((1280, 1024))) + grain).clip(0, 255).astype(np.uint8), quality=90)


def outcome_of(data, **options):
    return fix_photo(data, "a.jpg", daylit.Corrector(), FileSettings(**options), encode=False)


def test_a_clearly_good_photo_is_never_decoded_whole(monkeypatch):
    data = large()
    monkeypatch.delattr(jpeg, "read")
    outcome = outcome_of(data, sensitivity=0.2)
    assert (outcome.in_words, outcome.data) == ("copied; needs no visible change", data)


@pytest.mark.parametrize(("name", "light"), [("astronaut", (1, 1, 1)), ("coffee", (1, 1, 1)), ("chelsea", (0.8, 1, 1))])
def test_the_verdict_is_the_array_s_on_both_sides_of_the_threshold(name, light):
    verdicts = set()
    for stops in (0, -0.7, -1.4, -3):
        data = large(stops, light, name)
        pixels = load(io.BytesIO(data))
        for sensitivity in np.linspace(0, 1, 6):
            verdict = daylit.estimate(pixels, sensitivity=sensitivity).verdict
            outcome = outcome_of(data, sensitivity=sensitivity)
            assert (outcome.status == "corrected", outcome.is_suggested) == (verdict == "correct", verdict == "suggest")
            verdicts.add(verdict == "correct")
    assert verdicts == {False, True}


@pytest.mark.parametrize(
    "asked",
    [{"exposure": 0.3}, {"shadows": 0.5}, {"brightness": 0.7}, {"denoise": 1}, {"white_balance": "200,180,150"}],
)
def test_a_change_that_is_asked_for_is_made(asked):
    assert outcome_of(large(), sensitivity=0, **asked).status == "corrected"


def test_damage_is_still_found():
    data = large()
    with pytest.raises(daylit.DaylitError, match="cut short"):
        outcome_of(data[: len(data) * 9 // 10] + data[-2:], sensitivity=0)
