"""Correcting live frames as they come, with no look-ahead."""

from typing import Unpack

import numpy as np

from daylit.correction import Correction
from daylit.errors import OptionError
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.summary import summarise
from daylit.estimation.timeline import FRAME_THUMBNAIL, FrameLight, Timeline, measure_frame
from daylit.pixels.arrays import as_pixels
from daylit.pixels.sampling import thumbnail_of_rows
from daylit.pixels.types import Pixels, full_scale
from daylit.rendering.temporal import TemporalFilter
from daylit.settings import ArrayOptions, PathLike


class Stream:
    """Corrects the frames of one camera or clip, in order. Use one stream for each source.

    Parameters
    ----------
    fps
        The frames that arrive each second. It sets how fast the correction follows the light.
    model, threads
        The same as for `Corrector`.
    **options
        The same as for `fix`.

    Raises
    ------
    OptionError
        If `fps` or an option is out of range, or an option is unknown.

    Examples
    --------
    >>> stream = Stream(fps=30, denoise=0)
    >>> stream.fix(np.full((90, 160, 3), 20, np.uint8)).shape
    (90, 160, 3)
    """

    def __init__(
        self,
        fps: float = 30,
        model: PathLike | None = None,
        threads: int | None = None,
        **options: Unpack[ArrayOptions],
    ) -> None:
        if not (isinstance(fps, int | float) and 0 < fps <= 10_000):
            raise OptionError(f"fps must be a number above 0, not {fps!r}")
        self._corrector, self._fps = ArrayCorrector(model, threads), fps
        self._options, self._bgr = self._corrector.for_array(None, options)
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far. Cuts are noticed without this."""
        self._timeline = Timeline(self._corrector, self._options, self._fps)
        self._before: FrameLight | None = None
        self._filter = TemporalFilter()
        #: What was applied to the latest frame.
        self.correction: Correction | None = None

    def fix(self, frame: Pixels) -> Pixels:
        """Correct the next frame.

        Parameters
        ----------
        frame
            An sRGB array, as for `daylit.fix`.

        Returns
        -------
        ndarray
            A new frame, with the shape and sample type of `frame`.

        Raises
        ------
        ArrayError
            If `frame` is not a picture that `daylit.fix` takes.

        Examples
        --------
        >>> Stream().fix(np.zeros((90, 160), np.uint16)).dtype
        dtype('uint16')
        """
        corrector = self._corrector
        pixels, in_same_form = as_pixels(frame, corrector.threads)
        self._before = measure_frame(
            thumbnail_of_rows(pixels, FRAME_THUMBNAIL),
            lambda: summarise(pixels, size=corrector.network.size, bgr=self._bgr),
            self._before,
        )
        self.correction = self._timeline.correction(self._before)
        result = self.correction.adjust(denoise=0).rendering(pixels, threads=corrector.threads, bgr=self._bgr).whole()
        amount, grain = self.correction.temporal_denoising(float(self._before.grey.mean()))
        if self._before.is_cut or not amount:
            self._filter.forget()
        if amount:
            has_alpha = pixels.shape[2] % 2 == 0
            samples = result[..., : pixels.shape[2] - has_alpha]
            plane = np.ascontiguousarray(samples, np.float32 if result.dtype.kind == "f" else None)
            self._filter.apart = plane.shape[2]
            self._filter.clean(plane.reshape(len(plane), -1), plane[0].size, grain * full_scale(plane.dtype), amount)
            if not np.shares_memory(plane, result):
                samples[:] = plane
        return in_same_form(result)
