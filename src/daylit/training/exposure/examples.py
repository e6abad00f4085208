"""The examples that the shipped network learns from, each drawn afresh.

A labelled photo teaches whether a correction is needed, and roughly how much. A good photo whose light or colour has
been spoilt, or a real pair, teaches the correction itself. Tone and colour are spoilt and taught independently.
"""

from collections.abc import Sized
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from daylit.nn.networks.exposure import GOOD_MEAN, REDUCTION
from daylit.pixels.adaptation import at_unit_luminance
from daylit.pixels.sampling import SIZE
from daylit.pixels.types import Floats, Pixels, to_unit
from daylit.training.data.camera import Rng, ToneCurve, log_uniform
from daylit.training.data.pairs import Pair, pick
from daylit.training.data.pool import PoolPhoto
from daylit.training.exposure import bad_light
from daylit.training.exposure.casts import DIRECTIONS, draw_cast, draw_sensor, tinted
from daylit.training.exposure.sources import Sources


class Answer(NamedTuple):
    """The probability that a statement holds, and the weight of that answer in the loss."""

    probability: float
    weight: float


UNKNOWN, NO, YES = Answer(0.0, 0.0), Answer(0.0, 1.0), Answer(1.0, 1.0)
#: What each label says of whether the tones need correcting, and the least and most that the mean should then rise.
TONE_LABELS = {
    "good": (NO, (0.0, 0.1)), "on purpose": (NO, (0.0, 0.06)), "graphic": (NO, (0.0, 0.1)),
    "unlabelled": (Answer(0.04, 0.5), (0.0, 0.1)), "dull": (Answer(0.7, 1.0), (0.06, 0.11)),
    "dark": (YES, (0.09, 0.17)), "very dark": (YES, (0.14, 0.3)), "backlit": (YES, (0.06, 0.16)),
    "faded": (Answer(0.9, 1.0), (-0.08, 0.08)),
}  # fmt: skip
#: The same for colour. Every other label names a cast.
COLOUR_LABELS = {
    "good": NO, "on purpose": NO, "monochrome": NO, "unlabelled": Answer(0.03, 0.5), "slight": Answer(0.45, 0.7),
}  # fmt: skip
#: How often a photo with each label is drawn as it is, against one with none of these.
EMPHASIS = {
    "dark": 2, "very dark": 3, "backlit": 6, "faded": 1.5, "warm": 2, "blue": 3, "green": 2, "magenta": 4,
    "unlabelled": 0.3, "graphic": 2, "on purpose": 2,
}  # fmt: skip
#: The same for portraits. The pool has few with dark skin, and light skin is often darkened to make up for that.
SKIN_EMPHASIS = {"dark": 6, "light": 2}
#: The sources whose every photo is of a person.
PEOPLE = ("portraits/", "street/")
#: The share of each kind of example. Those that the sources cannot give are left out.
MIX = {
    "flawed": 0.18, "fine": 0.24, "dark": 0.11, "night": 0.03, "murky": 0.03, "flat": 0.035, "faded": 0.015,
    "backlit": 0.055, "cast": 0.19, "camera": 0.015, "lol": 0.035, "bracket": 0.06, "graphic": 0.025,
}  # fmt: skip
#: The kinds that are spoilt good photos, and the share of them that get a cast as well.
SPOILT, WITH_CAST = ("dark", "night", "murky", "flat", "faded", "backlit"), 0.3
#: A photo that is dark on purpose serves as a night if its top is below this 8-bit level.
NIGHT_SKY = 70


@dataclass
class Example:
    """A 3×128×128 sRGB picture, and what is known of it. The reference pictures are 3×32×32."""

    picture: Floats
    #: The picture without its cast, and as it should be in the end. Each has a weight, which is 0 if it is not known.
    neutral: Floats
    target: Floats
    neutral_weight: float = 0.0
    target_weight: float = 0.0
    #: The least and the most that the corrected picture's mean should be, and the weight of that.
    means: tuple[float, float] = (0.0, 1.0)
    means_weight: float = 1.0
    #: The direction in log chroma of a cast that is known only by its label.
    direction: Floats = field(default_factory=lambda: np.zeros(2))
    #: An answer for each of the `Odds` that is known.
    answers: dict[str, Answer] = field(default_factory=dict)


def view(rng: Rng, *pictures: Pixels, least: float = 0.75) -> Floats:
    """Crop and mirror H×W×C pictures alike, and return all their channels at thumbnail size, in [0, 1]."""
    side = len(pictures[0])
    height, width = (round(side * rng.uniform(least, 1)) for _ in range(2))
    top, left = rng.integers(side - height + 1), rng.integers(side - width + 1)
    step = -1 if rng.random() < 0.5 else 1
    parts = [to_unit(picture[top : top + height, left : left + width]) for picture in pictures]
    planes = torch.from_numpy(parts[0] if len(parts) == 1 else np.concatenate(parts, 2)).permute(2, 0, 1)[None]
    return np.ascontiguousarray(functional.interpolate(planes, (SIZE, SIZE), mode="bilinear")[0].numpy()[..., ::step])


def small(planes: Floats) -> Floats:
    """Reduce planes as the network does."""
    return functional.avg_pool2d(torch.from_numpy(planes), REDUCTION).numpy()


def shows_light_skin(photo: PoolPhoto) -> bool:
    """Tell whether a photo is of a person whose skin may be darkened, by its label or else by its source."""
    return photo.skin == "light" or (not photo.skin and photo.name.startswith(PEOPLE))


def _weighted(photos: list[PoolPhoto], weights: Floats) -> list[PoolPhoto]:
    """Repeat each photo in proportion to its weight."""
    return [photo for photo, weight in zip(photos, weights.tolist(), strict=True) for _ in range(round(10 * weight))]


class Examples:
    """Draws examples from the sources."""

    def __init__(self, sources: Sources) -> None:
        self.sources, photos = sources, sources.photos
        emphasis = [
            max(EMPHASIS.get(p.tone, 1), EMPHASIS.get(p.colour, 1)) * SKIN_EMPHASIS.get(p.skin, 1) for p in photos
        ]
        good_tone = np.array([TONE_LABELS[photo.tone][0].probability < 0.1 for photo in photos], bool)
        good_colour = np.array([COLOUR_LABELS.get(photo.colour, YES).probability < 0.1 for photo in photos], bool)
        is_fine, in_colour = good_tone & good_colour, np.array([p.colour != "monochrome" for p in photos], bool)
        self.flawed = _weighted(photos, np.multiply(emphasis, ~is_fine))
        self.fine = _weighted(photos, np.multiply(emphasis, is_fine))
        # A night that is darkened, or a sunset that is tinted, is hard to tell from another night or sunset.
        rarely = {"on purpose": 0.1, "graphic": 0, "unlabelled": 0.7}
        self.nights = [
            p for p in photos if p.tone == "on purpose" and p.pixels[: SIZE // 4 : 4, ::4, :3].mean() < NIGHT_SKY
        ]
        self.outdoors = [p for p in photos if p.name.startswith("landscapes/")]
        self.well_exposed = _weighted(photos, np.multiply([rarely.get(p.tone, 1) for p in photos], good_tone))
        weights = [rarely.get(p.colour, 1) * rarely.get(p.tone, 1) for p in photos]
        self.well_balanced = _weighted(photos, np.multiply(weights, good_colour & in_colour))
        self.masked = [p for p in self.well_exposed if p.tone != "on purpose" and p.pixels[SIZE // 2, SIZE // 2, 3]]
        needs: dict[str, Sized] = {
            "flawed": self.flawed, "camera": sources.balanced, "lol": sources.pairs, "bracket": sources.brackets,
            "graphic": sources.graphics, "night": self.nights,
        }  # fmt: skip
        self.mix = {kind: share for kind, share in MIX.items() if len(needs.get(kind, photos))}

    def kinds(self, rng: Rng, count: int) -> list[str]:
        """Draw kinds of example in the proportions of the mix."""
        shares = np.array(list(self.mix.values()))
        return rng.choice(list(self.mix), count, p=shares / shares.sum()).tolist()

    def draw(self, rng: Rng, kind: str) -> Example:
        """Draw one example of a kind in `MIX`."""
        if kind in ("lol", "bracket"):
            return self._pair(rng, pick(rng, self.sources.pairs if kind == "lol" else self.sources.brackets), kind)
        if kind == "graphic":
            example = self._labelled(view(rng, pick(rng, self.sources.graphics), least=0.8), "graphic", "good")
            example.means_weight = example.neutral_weight = example.target_weight = 0
            return example
        if kind == "camera":
            return self._camera(rng)
        own = {"flawed": self.flawed, "fine": self.fine, "cast": self.well_balanced, "night": self.nights}
        choices = own.get(kind, self.well_exposed)
        if kind == "night" and self.outdoors and rng.random() < 0.5:
            choices = self.outdoors
        elif kind == "backlit" and self.masked and rng.random() < 0.75:
            choices = self.masked
        elif kind in ("flat", "dark") and self.sources.retouched and rng.random() < (0.3 if kind == "flat" else 0.03):
            choices = self.sources.retouched
        photo = pick(rng, choices)
        # A close crop is often of one colour, as a lawn or a wall is, and that is no cast.
        is_close = kind in ("fine", "cast") and rng.random() < 0.12
        planes = view(rng, photo.pixels, least=0.25 if is_close else 0.75)
        example = self._shot(rng, kind, photo, planes[:3], planes[3])
        if is_close:
            example.answers["needs_tone"] = UNKNOWN
        return example

    @staticmethod
    def _labelled(picture: Floats, tone: str, colour: str) -> Example:
        reference, (needs_tone, rise) = small(picture), TONE_LABELS[tone]
        needs_colour, mean = COLOUR_LABELS.get(colour, YES), float(reference.mean())
        weight = 0.3 * (tone != "unlabelled")
        if colour in DIRECTIONS and tone == "good":  # a cast's one bright channel hides how dim the rest is
            needs_tone, rise = Answer(0.3, 0.3), (0.02, 0.12)
        said = {"backlit": tone == "backlit", "faded": tone == "faded", "graphic": tone == "graphic"}
        said |= {"dark_on_purpose": tone == "on purpose", "coloured_on_purpose": colour == "on purpose"}
        answers = {name: Answer(float(holds), 1.0 if name == "graphic" else weight) for name, holds in said.items()}
        # A gate protects good photos, so the corrections need only lean towards leaving them alone.
        return Example(
            picture, reference, reference,
            neutral_weight=0.25 * (needs_colour.probability < 0.1), target_weight=0.05 * (needs_tone.probability < 0.1),
            means=(mean + rise[0], mean + rise[1]), direction=DIRECTIONS.get(colour, np.zeros(2)),
            answers={"needs_tone": needs_tone, "needs_colour": needs_colour, **answers},
        )  # fmt: skip

    def _shot(self, rng: Rng, kind: str, photo: PoolPhoto, srgb: Floats, subject: Floats) -> Example:
        """Take a photo again, through a random camera, with the fault that `kind` names."""
        if kind in ("flawed", "fine") and rng.random() < (0.25 if shows_light_skin(photo) else 0.5):
            return self._labelled(srgb, photo.tone, photo.colour)
        curve, colour = ToneCurve.draw(rng), photo.colour
        light = curve.invert(srgb)
        if kind != "flawed" and rng.random() < (0.09 if kind == "fine" else 0.03):
            # Black and white; or one colour all over, as a toned print or a painted wall is.
            toning = np.exp(draw_cast(rng) @ [[1, 0, 0], [0, 0, 1]] * rng.uniform(0, 1.3) * (rng.random() < 0.7))
            light = light.mean(0) * at_unit_luminance(toning).astype(np.float32)[:, None, None]
            colour = "monochrome"
        elif shows_light_skin(photo) and rng.random() < (0.9 if kind == "fine" else 0.35):
            light = bad_light.with_darker_skin(rng, light, subject if subject.any() else subject + 1)
        if kind == "fine" and 0.15 < subject.mean() < 0.8 and photo.tone != "on purpose" and rng.random() < 0.2:
            light = bad_light.against_plain_background(rng, light, subject)
        elif kind == "fine" and rng.random() < 0.1:  # a generous exposure is no fault
            light = light * 2 ** rng.uniform(0, 1.6)
        # Every photo is nudged, so that the traces of this rendering say nothing of whether it is good.
        light = light * np.exp(
            rng.normal(0, 0.02, (3, 1, 1)) * (colour != "monochrome") + rng.normal(0.02, 0.06), dtype=np.float32
        )
        neutral, wanted, sure = self._relit(rng, kind, photo, light, subject) if kind in SPOILT else (light, light, NO)

        can_tint = colour != "monochrome" and COLOUR_LABELS.get(colour, YES).probability < 0.1
        has_cast = can_tint and (
            kind == "cast" or (kind in SPOILT and rng.random() < WITH_CAST * (1 + (kind == "faded")))
        )
        chroma = draw_cast(rng, of_people=photo.name.startswith(PEOPLE))
        shot = tinted(rng, neutral, chroma) if has_cast else neutral
        if rng.random() < (0.3 if kind in ("dark", "night", "murky") else 0.1 * has_cast + 0.04 * (kind == "fine")):
            shot, wanted = shot.copy(), wanted.copy()
            outside = curve.invert(view(rng, pick(rng, self.well_exposed).pixels[..., :3]))
            covered = bad_light.with_lights(rng, shot, wanted, outside)
            neutral = neutral + covered * (shot - neutral)

        example = self._labelled(_as_stored(rng, curve.render(shot)), photo.tone, colour)
        if has_cast:
            example.neutral, example.neutral_weight = small(curve.render(neutral)), 1.0
            # Out of doors and on flowers, a warm or a purple light is far more often the scene's own.
            is_unlikely = photo.name.startswith(("landscapes", "flowers")) and chroma[0] > 0
            is_cold = chroma[0] < 0 < chroma[1]  # which people mind more, and good photos seldom are
            sureness = min(0.25 + 1.5 * float(np.hypot(*chroma)), 1.0)
            example.answers["needs_colour"] = Answer(sureness, 0.2 if is_unlikely else 1.3 if is_cold else 0.6)
            example.answers["coloured_on_purpose"] = Answer(0.0, 0.1)
            if kind == "cast":  # the cast has changed its brightness a little
                example.answers["needs_tone"] = example.answers["needs_tone"]._replace(weight=0.4)
                example.target_weight = 0
        if kind in SPOILT:
            example.target, example.target_weight = small(curve.render(wanted)), 1.0
            example.means = (float(example.target.mean()),) * 2
            example.answers |= {"needs_tone": sure, "dark_on_purpose": UNKNOWN}
            example.answers |= {name: Answer(float(kind == name), 0.3) for name in ("backlit", "faded")}
        return example

    def _relit(
        self, rng: Rng, kind: str, photo: PoolPhoto, light: Floats, subject: Floats
    ) -> tuple[Floats, Floats, Answer]:
        """Return the bad light, the wanted light, and how surely the first needs correcting."""
        if kind == "dark":
            is_mild = rng.random() < 0.7 and photo.tone != "on purpose"
            stops = rng.uniform(0.6, 1.9) if is_mild else 1.9 + rng.exponential(1.3)
            return *bad_light.under_exposed(rng, light, min(stops, 7)), Answer(min(0.3 + 0.5 * stops, 1.0), 0.4)
        if kind == "night":  # one that is too dark is brought only part of the way back, and stays a night
            if photo.tone != "on purpose" or rng.random() < 0.15:
                light = bad_light.town_at_night(rng, light)
            stops = rng.uniform(0, 3.5)
            dark = bad_light.under_exposed(rng, light, stops)[0] + light * (light.min(0) > 1)  # lamps stay lit
            return dark, np.maximum(dark, light * 2 ** (-0.6 * stops)), Answer(max(stops - 1.5, 0) / 3, 1.0)
        if kind == "backlit":
            has_subject = 0.08 < subject.mean() < 0.7
            other = pick(rng, self.well_exposed).pixels[..., :3]
            backdrop = pick(rng, [None, None, ToneCurve().invert(view(rng, other)), bad_light.plain_sky(rng, light)])
            return *bad_light.backlit(rng, light, subject if has_subject else None, backdrop), Answer(1.0, 0.7)
        spoil = {"murky": bad_light.murky, "flat": bad_light.flat, "faded": bad_light.faded}[kind]
        return *spoil(rng, light), Answer(0.9, 0.3)

    def _camera(self, rng: Rng) -> Example:
        light = np.tensordot(draw_sensor(rng).astype(np.float32), view(rng, pick(rng, self.sources.balanced)), 1)
        light = np.maximum(light, 0) * (log_uniform(rng, 0.05, 0.25) / (abs(light.mean()) + 1e-6))
        curve, has_cast = ToneCurve.draw(rng), rng.random() < 0.65
        picture = curve.render(tinted(rng, light, draw_cast(rng)) if has_cast else light)
        neutral = small(curve.render(light))
        return Example(picture, neutral, neutral, 1.0, answers={"needs_colour": Answer(float(has_cast), 0.5)})

    def _pair(self, rng: Rng, pair: Pair, kind: str) -> Example:
        planes = view(rng, pair.input, pair.target)
        gains = np.exp(rng.normal(0, 0.025, (3, 1, 1)), dtype=np.float32)  # so that a scene is not known by its colours
        picture, target = planes[:3] * gains / gains.max(), np.minimum(small(planes[3:]) * gains, 1)
        picture = picture ** np.float32(2 ** rng.normal(0, 0.03)) * np.float32(2 ** -abs(rng.normal(0, 0.15)))
        # A bracket's target is whichever frame fell nearest a good mean. How near is chance, which a network could
        # learn only by recognising the scene, so it is taught the good mean itself.
        mean = (
            GOOD_MEAN * float(target.mean() / pair.target.mean(dtype=np.float32))
            if kind == "bracket"
            else float(target.mean())
        )
        answers = {"needs_tone": Answer(1.0, 0.7), "needs_colour": Answer(0.0, 0.4), "graphic": NO}
        return Example(picture, small(picture), target, 0.25, 1.0, (mean, mean), answers=answers)


def _as_stored(rng: Rng, srgb: Floats) -> Floats:
    """Add what a sensor and an 8-bit file leave in a thumbnail: a black that is not quite right, and grain."""
    offset = (rng.normal(0, 0.5) + rng.normal(0, 0.2, (3, 1, 1))).astype(np.float32) / 255
    grain = (rng.random(srgb.shape[1:], np.float32) - 0.5) * (log_uniform(rng, 0.3, 3) / 255)
    return np.clip(srgb + offset + grain, 0, 1)
