"""Following the light of a video from frame to frame, without flicker.

The mean light of every frame is measured, and a few a second are estimated. The correction glides towards
the latest estimate and jumps at a cut. It is a curve for the whole frame: a local grid that is smoothed in time would
trail behind whatever moves.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from daylit.correction import Correction
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.summary import PictureSummary
from daylit.pixels import grid as grids
from daylit.pixels.transfer import to_linear
from daylit.pixels.types import Floats
from daylit.settings import PixelSettings

#: The side of the thumbnail that every frame gets.
FRAME_THUMBNAIL = 48
#: In seconds: between estimates, and for the correction to go two thirds of the way to a new one.
ESTIMATE_EVERY, GLIDE = 0.2, 0.3
#: A new estimate is ignored unless it would move the picture by this much, where white is 1.
DEAD_BAND = 4 / 255
#: Frames darker than this are black, and say nothing of the light.
BLACK = 1.2 / 255
#: Changes of light are natural logarithms. One this large from one frame to the next is a cut, or a light switch.
SWITCH = 0.9
#: A cut is also where the layout of light and dark changes by this much, from 0 (not at all) to 1.
NEW_LAYOUT = 0.5
#: A fade changes the light at least this fast, each second.
FADE = 0.15
#: Flicker is judged over this many frames each way, as far as they are known, and evened out if it swings this far.
FLICKER_FRAMES, LEAST_FLICKER = 24, 0.04


@dataclass(frozen=True)
class FrameLight:
    """A frame's light, compared with the frame before it."""

    #: The frame as a small sRGB thumbnail, and the mean of its channels at 16×16.
    thumbnail: Floats
    grey: Floats
    level: float
    #: The change of `level`, if the whole picture shares it, and not just something that moved.
    step: float
    is_cut: bool
    #: Takes the full summary, should the frame be estimated.
    summarise: Callable[[], PictureSummary]

    @property
    def is_black(self) -> bool:
        """Whether the frame shows nothing."""
        return bool(self.grey.max() < 2 * BLACK and self.grey.mean() < BLACK)


def measure_frame(small: Floats, summarise: Callable[[], PictureSummary], before: FrameLight | None) -> FrameLight:
    """Compare a frame, given as a small sRGB thumbnail, with the one before."""
    grey = small[..., :3].reshape(16, FRAME_THUMBNAIL // 16, 16, -1).sum(1).mean(2) / (FRAME_THUMBNAIL // 16)
    level = _level(grey.mean())
    if before is None:
        return FrameLight(small, grey, level, 0.0, True, summarise)
    change = level - before.level
    shared = float(np.median(np.log((grey + BLACK) / (before.grey + BLACK))))
    is_shared = shared * change > 0 and abs(shared) > 0.15 * abs(change)
    layouts = [(side - side.mean()) / (side.mean() + BLACK) for side in (grey, before.grey)]
    # A flat or a very dark frame has no layout but its noise, which the last term outweighs.
    contrast = sum(side.std() for side in layouts) + 0.05 + BLACK / (min(grey.mean(), before.grey.mean()) + 1e-4)
    is_switch = abs(change) > SWITCH and abs(before.step) < abs(change) / 6
    is_cut = is_switch or (layouts[0] - layouts[1]).std() > NEW_LAYOUT * contrast
    return FrameLight(small, grey, level, change * is_shared, bool(is_cut), summarise)


def _level(mean: float) -> float:
    return float(np.log(to_linear(np.asarray(mean)) + 1e-5))


def flicker(steps: Sequence[float], now: int) -> float:
    """Return how far the light at index `now` is above its trend, if the light swings to and fro.

    A fade is one swing, a step is one, and a flash is two. Only a third swing makes it flicker.

    >>> round(flicker([0.2, -0.2] * 20, 20), 2), flicker([-0.1] * 40, 20)
    (0.1, 0.0)
    """
    swings = [0.0]
    for step in steps:
        if step * swings[-1] < 0:
            swings.append(0.0)
        swings[-1] += step
    reach = sorted(map(abs, swings))[-3] if len(swings) >= 3 else 0.0
    if reach < LEAST_FLICKER:
        return 0.0
    levels = np.cumsum(steps)
    weights = np.exp(-2 * ((np.arange(len(steps)) - now) / FLICKER_FRAMES) ** 2)
    return float(np.clip(levels[now] - weights @ levels / weights.sum(), -1.5 * reach, 1.5 * reach))


class Timeline:
    """Turns the light of a clip's frames, in order, into its corrections."""

    def __init__(self, corrector: ArrayCorrector, options: PixelSettings, frame_rate: float) -> None:
        self.corrector, self.options, self.frame_rate = corrector, options, frame_rate
        self._steps: deque[float] = deque(maxlen=FLICKER_FRAMES + 1)
        self._current = self._target = Correction(grids.neutral(), adjustments=options.adjustments)
        self._since_estimate, self._is_unset = 0, True

    def correction(self, frame: FrameLight, ahead: Sequence[FrameLight] = ()) -> Correction:
        """Return the next frame's correction. `ahead` are the frames that follow it, if they are known."""
        if frame.is_cut:
            self._steps.clear()
        self._is_unset = self._is_unset or frame.is_cut or frame.is_black
        self._steps.append(0.0 if frame.is_cut else frame.step)
        shot = [frame, *ahead[: next((index for index, later in enumerate(ahead) if later.is_cut), len(ahead))]]
        steps = [*self._steps, *(later.step for later in shot[1:])]
        excess = float(np.exp(flicker(steps, len(self._steps) - 1)))

        self._since_estimate += 1
        is_due = self._is_unset or self._since_estimate >= ESTIMATE_EVERY * self.frame_rate
        trend = self._trend(steps[max(len(self._steps) - 3, 0) :][:6] if len(shot) > 3 else steps[-4:])
        if is_due and not frame.is_black and (self._is_unset or trend >= 0):
            # In a fade from black, the light to correct for is the light that is coming.
            self._estimate(shot[-1] if trend > 0 else frame, excess)
        if self._current is not self._target:
            self._glide(1 - np.exp(-1 / (GLIDE * self.frame_rate)))
        return self._current if excess == 1 else replace(self._current, illuminant=self._current.illuminant * excess)

    def _trend(self, steps: Sequence[float]) -> int:
        """Return 1 in a fade in, -1 in a fade out, and otherwise 0."""
        rates = [step * self.frame_rate for step in steps if step]
        return 0 if len(rates) < 3 else (min(rates) > FADE) - (max(rates) < -FADE)

    def _estimate(self, frame: FrameLight, excess: float) -> None:
        summary = frame.summarise()
        summary = replace(
            summary, thumbnail=self.corrector.balanced(summary.thumbnail, np.full(3, excess), self.options)
        )
        found = self.corrector.estimate_from(summary, self.options, one_curve=True)
        self._since_estimate = 0
        if self._is_unset:
            self._current, self._target, self._is_unset = found, found, False
            return
        sample = np.ascontiguousarray(summary.thumbnail[::4, ::4, :3])
        old, new = (c.adjust(denoise=0).rendering(sample).whole() for c in (self._target, found))
        if np.abs(new - old).mean() > DEAD_BAND:
            self._target = found

    def _glide(self, share: float) -> None:
        now, goal = self._current, self._target
        if np.allclose(now.grid, goal.grid, 1e-3, 1e-5) and np.allclose(now.illuminant, goal.illuminant, 1e-3):
            self._current = goal
            return
        self._current = replace(
            goal,
            grid=grids.mixed([now.grid, goal.grid], np.array([1 - share, share])),
            illuminant=now.illuminant ** (1 - share) * goal.illuminant**share,
            noise=now.noise + share * (goal.noise - now.noise),
        )
