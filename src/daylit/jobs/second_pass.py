"""What is done to a file that says that daylit has corrected it already."""

from dataclasses import replace

from daylit.correction import Correction
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.summary import PictureSummary
from daylit.pixels import grid as grids
from daylit.settings import PixelSettings

ALREADY_CORRECTED = "daylit has corrected it already"


def only_what_is_asked(summary: PictureSummary, corrector: ArrayCorrector, options: PixelSettings) -> Correction:
    """Return the change that the options ask for, with no automatic one. By default that is no change at all."""
    if corrector.network.sets_colour or options.brightness is not None:  # a look is asked for by naming its model
        return corrector.estimate_from(summary, options)
    manual = options.changed(white_balance="off") if options.white_balance == "auto" else options
    found = corrector.estimate_from(summary, manual)
    return replace(found, grid=grids.neutral(), verdict="leave", reasons=(f"{ALREADY_CORRECTED}.",), suggestion=None)
