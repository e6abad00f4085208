"""What the shipped network says of a photo. `estimation.policy` decides what to do about it."""

from typing import Any, NamedTuple


class Odds(NamedTuple):
    """The log odds of each statement about the photo."""

    #: Its tones, or its colours, would be better corrected.
    needs_tone: Any
    needs_colour: Any
    backlit: Any
    faded: Any
    dark_on_purpose: Any
    coloured_on_purpose: Any
    #: It is a screenshot, a drawing or a document.
    graphic: Any


class Measures(NamedTuple):
    """Plain statistics of the picture inside any borders, in sRGB where white is 1."""

    #: The share of it that is perfectly flat, and neither black nor white.
    flat_share: Any
    #: The deviation of its brightness among 8×8 cells, which are large enough to average noise away at any size.
    deviation: Any
    #: The mean difference between a pixel's highest and lowest channel, over the picture's mean.
    colourfulness: Any


class Prediction(NamedTuple):
    """The outputs of a model file, for N photos. Each is a NumPy array or a PyTorch tensor."""

    #: N×4×8×16×16: the gain grid that would put the tones right, if they are wrong.
    grid: Any
    #: N×2: log(R / G) and log(B / G) of a middle grey under the cast, if there is one.
    cast: Any
    #: N×7 `Odds` and N×3 `Measures`.
    odds: Any
    measures: Any
