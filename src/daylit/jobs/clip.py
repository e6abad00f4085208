"""Correcting a clip's frames in order, following its light a few frames ahead."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from daylit.correction import Correction
from daylit.errors import ContentError
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.summary import PictureSummary, summarise_frame
from daylit.estimation.timeline import FRAME_THUMBNAIL, FrameLight, Timeline, measure_frame
from daylit.media.photo import UnchangeableError, check_size
from daylit.media.video.frames import frame_orientation, is_transparent, planes_of, space_of, workable
from daylit.media.video.source import TRANSPARENT, Timestamps, VideoSource
from daylit.pixels.ycbcr import Planes
from daylit.rendering.bands import BAND
from daylit.rendering.pixel_pass import PixelPass
from daylit.rendering.temporal import TemporalFilter
from daylit.runtime.threads import for_each
from daylit.settings import FileSettings

#: The frames that are decoded ahead of the one being corrected, to tell flicker from a fade.
LOOK_AHEAD = 12
#: Gives a whole clip one correction, from the summary of its first frame.
Fixed = Callable[[PictureSummary], Correction]


class Clip:
    """Corrects frames in place, and hands them to `deliver`. `change` is their mean change, in 8-bit levels of luma."""

    def __init__(
        self,
        source: VideoSource,
        deliver: Callable[[Any], None] | None,
        corrector: ArrayCorrector,
        options: FileSettings,
        fixed: Fixed | None,
    ) -> None:
        self.source, self.deliver, self.corrector, self.options = source, deliver, corrector, options
        self.is_changed = False
        self._fixed, self._timestamps = fixed, Timestamps(source)
        self._timeline = Timeline(corrector, options, float(source.frame_rate))
        #: For each field, a filter for each plane. A progressive clip has one field.
        self._filters: list[list[TemporalFilter]] = []
        self._waiting: deque[tuple[Any, FrameLight]] = deque()
        self._latest: FrameLight | None = None
        self._correction: Correction | None = None
        self._pixel_pass: PixelPass | None = None
        self._size: tuple[int, int] | None = None
        self._frames, self._total_change = 0, 0.0

    @property
    def change(self) -> float:
        """The mean change of the frames."""
        return self._total_change / self._frames

    def add(self, decoded: Any) -> None:
        """Take the next frame."""
        check_size(decoded.width, decoded.height, self.options.max_megapixels)
        self._size = self._size or (decoded.width, decoded.height)
        if self._size != (decoded.width, decoded.height):
            raise UnchangeableError("its frames change size")
        if is_transparent(decoded):
            raise UnchangeableError(TRANSPARENT)
        frame = workable(decoded)
        planes, space = planes_of(frame), space_of(frame)
        summarise = partial(summarise_frame, planes, space, frame_orientation(frame), self.corrector.network.size)
        self._latest = measure_frame(space.to_srgb(planes.thumbnail(FRAME_THUMBNAIL)), summarise, self._latest)
        self._waiting.append((frame, self._latest))
        self._timestamps.note(frame)
        if len(self._waiting) > LOOK_AHEAD:
            self._correct_next()

    def finish(self) -> None:
        """Correct the frames that are waiting."""
        while self._waiting:
            self._correct_next()
        if not self._frames:
            raise ContentError("damaged (no frame decodes)")

    def _correct_next(self) -> None:
        frame, light = self._waiting.popleft()
        if self._fixed:
            correction = self._correction or self._fixed(light.summarise())
        else:
            correction = self._timeline.correction(light, [later for _, later in self._waiting])
        if correction is not self._correction:
            self._correction = correction
            self._pixel_pass = correction.pixel_pass(space_of(frame), frame_orientation(frame))
        self.is_changed = self.is_changed or correction.change_to(light.thumbnail).is_visible
        denoising = correction.temporal_denoising(float(light.grey.mean()))

        planes = planes_of(frame)
        before = planes.visible(0)[::16, ::16].astype(np.float32)
        # The two fields of an interlaced frame show different moments, so each is a picture of its own.
        is_interlaced = (frame.interlaced_frame or self.source.is_interlaced) and frame.height > 2
        fields = [planes.field(0), planes.field(1)] if is_interlaced else [planes]
        if light.is_cut or not denoising[0] or len(self._filters) != len(fields):
            self._filters = [[TemporalFilter() for _ in range(3)] for _ in fields]
        for parity, (field, filters) in enumerate(zip(fields, self._filters, strict=True)):
            self._correct(field, filters, *denoising)
            if is_interlaced:
                planes.set_field(parity, field)
        self._frames += 1
        self._total_change += 255 * float(np.abs(planes.visible(0)[::16, ::16] - before).mean()) / planes.coding.most
        frame.pts = self._timestamps.next()
        if self.deliver:
            self.deliver(frame)

    def _correct(self, planes: Planes, filters: list[TemporalFilter], amount: float, grain: float) -> None:
        pixel_pass, height, threads = self._pixel_pass, len(planes.arrays[0]), self.corrector.threads

        def correct(top: int) -> None:
            assert pixel_pass
            pixel_pass.apply_to_planes(planes, planes, top, min(top + BAND, height))

        def clean(plane: int) -> None:
            filters[plane].clean(
                planes.arrays[plane], planes.visible(plane).shape[1], grain * planes.coding.most, amount
            )

        if pixel_pass:
            for_each(correct, range(0, height, BAND), threads)
        if amount:
            for_each(clean, range(3), threads)
