"""One video: decode, follow the light a few frames ahead, correct the planes, and encode."""

import shutil
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from daylit.correction import Correction
from daylit.errors import ContentError, OptionError
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.summary import summarise_frame
from daylit.estimation.timeline import FRAME_THUMBNAIL, FrameLight, Timeline, measure_frame
from daylit.jobs.outcome import Outcome, Progress, Task
from daylit.media.photo import check_size
from daylit.media.sniff import extension
from daylit.media.video.coding import blank_like, has_alpha, planes_of, space_of, workable
from daylit.media.video.sink import CONTAINERS, Encoding, Sink, open_sink
from daylit.media.video.source import Source, open_source
from daylit.pixels import grid as grids
from daylit.pixels.orientation import orientation_of
from daylit.rendering.bands import BAND
from daylit.rendering.pixel_pass import PixelPass
from daylit.rendering.temporal import TemporalFilter
from daylit.runtime.threads import for_each
from daylit.settings import FileSettings

#: The frames that are decoded ahead of the one being corrected, to tell flicker from a fade.
LOOK_AHEAD = 12


class _Clip:
    """Corrects one clip's frames. `total_change` sums each one's mean change, in 8-bit levels of luma."""

    def __init__(
        self, source: Source, sink: Sink, corrector: ArrayCorrector, options: FileSettings, fixed: Correction | None
    ) -> None:
        self.sink, self.corrector, self.options, self.fixed = sink, corrector, options, fixed
        self.timeline = Timeline(corrector, options, float(source.frame_rate))
        self.filters = [TemporalFilter() for _ in range(3)]
        self.waiting: deque[tuple[Any, Any, FrameLight]] = deque()
        self.latest: FrameLight | None = None
        self.prepared: tuple[Correction | None, PixelPass | None] = (None, None)
        self.frames, self.total_change, self.is_changed = 0, 0.0, False

    def add(self, original: Any) -> None:
        check_size(original.width, original.height, self.options.max_megapixels)
        if has_alpha(original):
            raise ContentError("it has transparency, which a corrected video would lose")
        frame = workable(original)
        planes, space = planes_of(frame), space_of(frame)
        summarise = partial(summarise_frame, planes, space, _orientation(original), self.corrector.network.size)
        self.latest = measure_frame(space.to_srgb(planes.thumbnail(FRAME_THUMBNAIL)), summarise, self.latest)
        self.waiting.append((original, frame, self.latest))
        if len(self.waiting) > LOOK_AHEAD:
            self.write_next()

    def write_next(self) -> None:
        original, frame, light = self.waiting.popleft()
        correction = self.fixed or self.timeline.correction(light, [later for *_, later in self.waiting])
        if correction is not self.prepared[0]:
            self.prepared = correction, correction.pixel_pass(space_of(frame), _orientation(original))
        amount, grain = correction.temporal_denoising(float(light.grey.mean()))
        self.is_changed = self.is_changed or correction.change_to(light.thumbnail).is_visible
        pixel_pass, made = self.prepared[1] or PixelPass(grids.neutral()), blank_like(frame)
        source, out, threads = planes_of(frame), planes_of(made), self.corrector.threads
        for_each(
            lambda top: pixel_pass.apply_to_planes(source, out, top, min(top + BAND, frame.height)),
            range(0, frame.height, BAND),
            threads,
        )

        def clean(plane: int) -> None:
            if light.is_cut or not amount:
                self.filters[plane].forget()
            if amount:
                self.filters[plane].clean(
                    out.arrays[plane], out.visible(plane).shape[1], grain * out.coding.most, amount
                )

        for_each(clean, range(3), threads if amount else 1)
        before, after = (side.visible(0)[::16, ::16].astype(np.float32) for side in (source, out))
        self.frames += 1
        self.total_change += 255 * float(np.abs(after - before).mean()) / out.coding.most
        self.sink.encode(made, original)


def _orientation(frame: Any) -> int:
    return orientation_of(np.rot90(np.arange(4).reshape(2, 2), round(frame.rotation / 90)))


def fix_video(
    task: Task,
    temporary: Path,
    name: str,
    corrector: ArrayCorrector,
    options: FileSettings,
    progress: Progress | None,
) -> Outcome:
    """Write the clip to `temporary`, as the container that `name` asks for."""
    if corrector.backend:
        raise OptionError("video is corrected on the CPU, where it is decoded; leave out the device")
    same_container = extension(name) == extension(task.source.name)
    if not (same_container or extension(name) in CONTAINERS):
        raise OptionError(f"{name}: a video's name must end in one of {', '.join(CONTAINERS)}")
    encoding = Encoding(options.codec, options.quality, corrector.threads)
    with (
        open_source(task.source, corrector.threads) as source,
        open_sink(temporary, name, source, options.strip, encoding) as sink,
    ):
        clip = _Clip(source, sink, corrector, options, task.correction)
        for packet in source.packets():
            if packet.stream is not source.stream:
                sink.copy(packet)
                continue
            for frame in source.decode(packet):
                clip.add(frame)
            if progress and packet.size:
                progress(source.progress(packet))
        while clip.waiting:
            clip.write_next()
    if clip.is_changed or options.codec or options.quality or not same_container:
        note = f"left out: {', '.join(sink.left_out)}" if sink.left_out else ""
        change = clip.total_change / clip.frames
        return Outcome(status="corrected" if clip.is_changed else "converted", note=note, change=change)

    # No frame needed anything, and the source is better than any encoding of it.
    if not options.strip:
        shutil.copyfile(task.source, temporary)
        return Outcome(status="copied", note="needs no visible change")
    with open_source(task.source, 1) as source, open_sink(temporary, name, source, True, None) as sink:
        for packet in source.packets():
            sink.copy(packet)
    notes = ["needs no visible change", "location and camera removed", *(f"left out: {part}" for part in sink.left_out)]
    return Outcome(status="copied", note="; ".join(notes))
