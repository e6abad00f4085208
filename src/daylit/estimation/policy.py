"""What to do about a prediction: correct the photo, leave it alone, or leave it alone and suggest a correction.

Every threshold is here, and every way into daylit comes through here. `decide` is arithmetic with no branches, on
NumPy arrays or PyTorch tensors, so that `nn.Enhancer` can train through it and be exported with it.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from daylit.correction import Correction
from daylit.estimation.prediction import Measures, Odds, Prediction
from daylit.pixels.adaptation import at_unit_luminance
from daylit.pixels.types import constant_like

#: The log odds at which the tones start to be corrected, and are corrected whole; and the same for a cast. They were
#: chosen on held-out labels and on everyday photos, as the model card says. A narrower range would make a slight
#: change of framing a large change of result.
TONE_ODDS, COLOUR_ODDS = (-1.0, 0.5), (-0.6, 0.8)
#: A photo that falls short of those by less than this, in log odds, gets a suggestion.
DOUBT = 1.0
#: The log odds that `sensitivity` adds at 1, and takes away at 0.
SENSITIVITY = 2.5
#: A smaller share of a correction than this would not be seen, and is not worth encoding a file again.
LEAST_SHARE = 0.1
#: A picture is a graphic as the log odds cross this range. They rise by `FLAT_ODDS` as its perfectly flat share
#: crosses the second: too little to overrule a network that sees a photo with an empty sky.
GRAPHIC_ODDS, FLAT_SHARE, FLAT_ODDS = (-0.5, 0.5), (0.1, 0.35), 3.0
#: A frame is blank if its cells' brightness deviates by less than this. Sensor noise alone stays under it.
BLANK_DEVIATION = 0.35 / 255
#: A photo is black-and-white below this colourfulness, which JPEG's rounding of a grey photo does not reach.
MONOCHROME = 0.01
#: The least and the most log(R / G) and log(B / G) that is removed. Beyond them the weak channel is only noise.
CAST_BOUNDS = ((-1.6, -2.8), (1.8, 1.6))
#: Of a warm cast, which is log chroma along `LAMPLIGHT`, this share stays, as photographers leave it.
WARMTH_KEPT, LAMPLIGHT = 0.1, (0.55, -0.84)
#: Of what lies beyond a tungsten bulb's, this share stays as well. Candlelight leaves so little blue in a file that
#: it turns ashen if it is made neutral. Both were chosen by eye.
TUNGSTEN, CANDLELIGHT_KEPT = 1.4, 0.6
#: The `Odds` that concern tone.
TONE_STATEMENTS = ("needs_tone", "backlit", "faded", "dark_on_purpose")


class Shares(NamedTuple):
    """How much of the predicted correction to apply to each of N photos, from 0 to 1."""

    tone: Any
    colour: Any


def _ramp(value: Any, low: float, high: float) -> Any:
    return ((value - low) / (high - low)).clip(0.0, 1.0)


def is_graphic(prediction: Prediction) -> Any:
    """Tell, from 0 to 1, whether each picture is a screenshot, a drawing or a document."""
    flatness = _ramp(Measures(*prediction.measures.T).flat_share, *FLAT_SHARE)
    return _ramp(Odds(*prediction.odds.T).graphic + FLAT_ODDS * flatness, *GRAPHIC_ODDS)


def is_blank(prediction: Prediction) -> Any:
    """Tell whether each picture shows nothing, as with the lens cap on. A lift could only turn it grey."""
    return Measures(*prediction.measures.T).deviation < BLANK_DEVIATION


def has_colour(prediction: Prediction) -> Any:
    """Tell whether each picture is not black-and-white."""
    return Measures(*prediction.measures.T).colourfulness > MONOCHROME


def is_photo(prediction: Prediction) -> Any:
    """Tell, from 0 to 1, whether each picture has any light to correct."""
    return (1 - is_graphic(prediction)) * ~is_blank(prediction)


def decide(prediction: Prediction, sensitivity: float, leniency: float = 0.0) -> Shares:
    """Return the shares to apply. `leniency` is added to the log odds."""
    odds, photo = Odds(*prediction.odds.T), is_photo(prediction)
    shift = SENSITIVITY * (2 * sensitivity - 1) + leniency
    tone = photo * _ramp(odds.needs_tone + shift, *TONE_ODDS)
    colour = photo * _ramp(odds.needs_colour + shift, *COLOUR_ODDS) * has_colour(prediction)
    return Shares(tone * (tone >= LEAST_SHARE), colour * (colour >= LEAST_SHARE))


def with_tones_from(prediction: Prediction, balanced: Prediction) -> Prediction:
    """Take what concerns tone from a second look, at the picture without its cast.

    A cast's one bright channel hides a dim photo, and its weak ones make a good photo seem dim.
    """
    from_second = constant_like(prediction.odds, [float(name in TONE_STATEMENTS) for name in Odds._fields])
    return prediction._replace(
        grid=balanced.grid, odds=prediction.odds + from_second * (balanced.odds - prediction.odds)
    )


def grid_at(prediction: Prediction, share: Any) -> Any:
    """Return the N gain grids that go these shares of the way. A share of 0 gives exactly 1."""
    return 1 / (1 + share[:, None, None, None, None] * (1 / prediction.grid - 1))


def illuminant_at(prediction: Prediction, share: Any) -> Any:
    """Return the N×3 lights to divide out for these shares of the casts, with a luminance of 1."""
    cast = prediction.cast
    cast = cast.clip(*(constant_like(cast, bound) for bound in CAST_BOUNDS))
    lamplight = constant_like(cast, LAMPLIGHT)
    warmth = (cast * lamplight).sum(1)[:, None]
    kept = (WARMTH_KEPT * warmth.clip(0.0) + CANDLELIGHT_KEPT * (warmth - TUNGSTEN).clip(0.0)) * lamplight
    logs = (share[:, None] * (cast - kept)) @ constant_like(cast, [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])
    return at_unit_luminance(np.e**logs)


def correction_from(prediction: Prediction, sensitivity: float, removes_cast: bool = True) -> Correction:
    """Turn the prediction for one photo into its correction, with the verdict and the reasons."""

    def decided(leniency: float) -> Shares:
        tone, colour = decide(prediction, sensitivity, leniency)
        return Shares(tone, colour * removes_cast)

    if any(shares := decided(0.0)):
        return replace(correction_at(prediction, shares), reasons=_faults(prediction, shares, sure=1.0))
    left = correction_at(prediction, shares)
    if any(doubts := decided(DOUBT)):
        suggestion = correction_at(prediction, Shares(*(np.ceil(share) for share in doubts)))
        return replace(left, verdict="suggest", reasons=_faults(prediction, doubts, sure=2.0), suggestion=suggestion)
    return replace(left, verdict="leave", reasons=_why_left(prediction))


def correction_at(prediction: Prediction, shares: Shares) -> Correction:
    """Return the correction of one photo that applies these shares."""
    light = illuminant_at(prediction, shares.colour)[0].astype(float) if shares.colour else np.ones(3)
    return Correction(grid_at(prediction, shares.tone)[0].round(5), light)  # rounding keeps saved corrections short


def _faults(prediction: Prediction, shares: Shares, sure: float) -> tuple[str, ...]:
    """Name what is wrong. A fault whose share is below `sure` is only a possible one."""
    odds, (red, blue) = Odds(*prediction.odds[0]), prediction.cast[0]
    tone = "under-exposed" if max(odds.backlit, odds.faded) < 0 else "backlit" if odds.backlit > odds.faded else "faded"
    hues = {"warm": red - blue, "blue": blue - red, "magenta": 1.5 * (red + blue), "green": -0.6 * (red + blue)}
    faults = ((shares.tone, tone), (shares.colour, f"tinted by a {max(hues, key=hues.__getitem__)} cast"))
    return tuple(f"It {'looks' if share >= sure else 'may be'} {fault}." for share, fault in faults if share)


def _why_left(prediction: Prediction) -> tuple[str, ...]:
    odds = Odds(*prediction.odds[0])
    if is_blank(prediction):
        return ("The frame is blank.",)
    if is_graphic(prediction) > 0.5:
        return ("It looks like a screenshot, a drawing or a document.",)
    tone = "It looks dark on purpose." if odds.dark_on_purpose > 0 else "It looks well exposed."
    if not has_colour(prediction):
        return tone, "It is in black and white."
    return (tone, "Its colour looks like the scene's own.") if odds.coloured_on_purpose > 0 else (tone,)
