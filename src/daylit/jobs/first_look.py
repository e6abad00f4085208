"""Finding out from a reduced decode that a JPEG needs no change, as most of a library does not."""

from dataclasses import replace

import numpy as np

from daylit.estimation import policy
from daylit.estimation.corrector import DEFAULTS, ArrayCorrector
from daylit.estimation.prediction import Measures, Odds
from daylit.estimation.summary import summarise
from daylit.jobs.judging.assessing import assessed
from daylit.jobs.judging.judgement import Judgement
from daylit.media.formats import jpeg
from daylit.media.photo import Photo
from daylit.settings import PHOTO_FORMATS, FileSettings, PixelSettings

#: In log odds. In 253 photos, those of needing a correction were at most 0.33 higher whole than reduced.
MARGIN = 0.5
#: The options that can change a photo which is judged to need nothing.
_ACTIVE = set(PixelSettings.names()) - {"sensitivity", "strength", "smoothness", "adaptation"}


def if_clearly_good(data: bytes, corrector: ArrayCorrector, options: FileSettings) -> tuple[Photo, Judgement] | None:
    """Return a JPEG's reduced picture and its judgement, if the whole one would be left alone without a suggestion."""
    asks_for_change = any(getattr(options, name) not in (getattr(DEFAULTS, name), "off", 0) for name in _ACTIVE)
    is_encoded_anyway = options.quality or PHOTO_FORMATS[options.format or "jpg"] != "jpg"
    if asks_for_change or is_encoded_anyway or not corrector.network.predicts:
        return None
    if (photo := jpeg.reduced(data, options.max_megapixels)) is None:
        return None
    summary = summarise(photo.pixels, photo.space, photo.orientation, corrector.network.size, is_reduced=True)
    prediction = corrector.predict(summary)
    # Reducing flattens a picture, so it must not be spared for seeming a drawing, blank or without colour.
    as_a_photo = prediction._replace(
        odds=np.array([Odds(*prediction.odds[0])._replace(graphic=-np.inf)]),
        measures=np.array([Measures(flat_share=0, deviation=1, colourfulness=1)]),
    )
    if any(policy.decide(as_a_photo, options.sensitivity, policy.DOUBT + MARGIN)):
        return None
    left = replace(policy.correction_from(as_a_photo, options.sensitivity), adjustments=options.adjustments)
    return photo, assessed(summary, photo.metadata.exif, left, options)
