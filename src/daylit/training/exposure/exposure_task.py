"""Training the shipped network: its loss, and its scores on held-out photos."""

from typing import NamedTuple, cast

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn import functional

from daylit.estimation.prediction import Odds
from daylit.nn.balance import without_cast
from daylit.nn.layers import full_precision
from daylit.nn.networks.chroma import from_log_chroma
from daylit.nn.networks.exposure import LightNet, Reading
from daylit.nn.slicing import apply_grid
from daylit.pixels.sampling import SIZE
from daylit.pixels.types import to_unit
from daylit.training.data.camera import Rng
from daylit.training.data.pairs import stacked
from daylit.training.exposure.casts import DIRECTIONS
from daylit.training.exposure.examples import SPOILT, UNKNOWN, Example, Examples
from daylit.training.exposure.sources import Sources
from daylit.training.loop import TrainingTask

#: One example in this many is shown again once corrected, and as many again reframed.
SHOWN_AGAIN = 8
#: A cast that was plain to the eye has at least this much log chroma.
PLAIN_CAST = 0.5
#: How many examples of each kind a validation draws.
VALIDATED = 128


class ExampleBatch(NamedTuple):
    """The fields of N `Example`s. `answers` is N×7×2: a probability and a weight for each of the `Odds`."""

    picture: Tensor
    neutral: Tensor
    target: Tensor
    neutral_weight: Tensor
    target_weight: Tensor
    means: Tensor
    means_weight: Tensor
    direction: Tensor
    answers: Tensor

    @classmethod
    def of(cls, examples: list[Example]) -> "ExampleBatch":
        """Stack examples."""
        columns = [[getattr(example, name) for example in examples] for name in cls._fields[:-1]]
        columns.append([[example.answers.get(name, UNKNOWN) for name in Odds._fields] for example in examples])
        return cls(*(torch.from_numpy(np.array(column, np.float32)) for column in columns))


def colour_error(balanced: Tensor, neutral: Tensor) -> Tensor:
    """Return how far the colours of N pictures are from their references', once both have a good brightness."""
    first, second = (side * (0.45 / (side.mean((1, 2, 3), keepdim=True) + 0.01)) for side in (balanced, neutral))
    difference = (first - second) * (first.detach().amax(1, keepdim=True).clamp(min=1) ** -2)
    return ((difference - difference.mean(1, keepdim=True)).square().sum(1) + 1e-5).sqrt().mean((1, 2))


def _outside(values: Tensor, low: Tensor | float, high: Tensor | float) -> Tensor:
    return (((low - values).relu() + (values - high).relu()).square() + 1e-4).sqrt()


class ExposureTask(TrainingTask):
    """Learn each part of a prediction from the examples that know it."""

    def __init__(self, network: LightNet, train: Sources, held_out: Sources) -> None:
        self.network, self.examples, self.held_out = network, Examples(train), Examples(held_out)
        self.recipe = {"mix": self.examples.mix, "data": train.describe()}

    def batch(self, rng: Rng, size: int) -> tuple[Tensor, ...]:
        kinds = self.examples.kinds(rng, size)
        # The first are shown again once corrected, and the last reframed.
        kinds.sort(key=lambda kind: rng.random() - 0.7 * (kind in ("flawed", "bracket")) + 0.1 * (kind == "fine"))
        return ExampleBatch.of([self.examples.draw(rng, kind) for kind in kinds])

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        net, known = cast(LightNet, network), ExampleBatch(*batch)
        reading = net.read(known.picture)
        probabilities, weights = known.answers.unbind(2)
        with full_precision(known.picture):
            odds = functional.binary_cross_entropy_with_logits(
                reading.odds, 0.005 + 0.99 * probabilities, weights, reduction="none"
            ).sum(1)

            balanced = without_cast(reading.small, from_log_chroma(reading.cast))
            along = (reading.cast * known.direction).sum(1)
            colour = known.neutral_weight * colour_error(balanced, known.neutral)
            colour = colour + 0.1 * known.direction.norm(dim=1) * (PLAIN_CAST - along).relu()

            # The curves learn on what is left once the network's own white balance is done, where one is needed.
            light = from_log_chroma(reading.cast.detach() * probabilities[:, 1:2])
            balanced, has_target = without_cast(reading.small, light), known.target_weight[:, None, None, None] > 0
            wanted = torch.where(has_target, known.target.mean((1, 2, 3), keepdim=True) + 1e-3, reading.wanted.detach())
            shape = net.shape(reading, balanced, wanted)
            grid = net.to_grid(shape)
            result = apply_grid(grid, balanced)
            tone = known.target_weight * ((result - known.target).square().mean((1, 2, 3)) + 1e-4).sqrt()
            tone = tone + known.means_weight * _outside(reading.wanted.flatten(), *known.means.unbind(1))
            is_backlit = probabilities[:, Odds._fields.index("backlit")]
            tone = tone + _unnatural(balanced, result, is_backlit, probabilities[:, 0] * (known.target_weight < 1))

            slopes = shape[:, 0]
            halos = slopes.diff(dim=2).square().mean() + slopes.diff(dim=3).square().mean()
            kinks = slopes[:, 1:].diff(n=2, dim=1).square().mean() + shape[:, 1:].diff(dim=2).square().mean()
            smooth = 0.15 * halos + 0.02 * kinks + 0.01 * shape[:, 1:].square().mean()
        steadiness = self._steadiness(net, known, reading, light, grid) if "fine" in self.examples.mix else 0
        return (odds + 14 * colour + 8 * tone).mean() + smooth + steadiness

    @staticmethod
    def _steadiness(net: LightNet, known: ExampleBatch, reading: Reading, light: Tensor, grid: Tensor) -> Tensor:
        """A corrected photo needs nothing more, and a photo that is cropped a little needs what it did before.

        The first also stops the network from learning the few flawed photos by heart.
        """
        count = -(-len(known.picture) // SHOWN_AGAIN)
        chosen = torch.randperm(len(known.picture))[:count]
        with torch.no_grad(), full_precision(grid):
            corrected = apply_grid(grid[:count], without_cast(known.picture[:count], light[:count]))
            top, left = torch.randint(0, 2, (2,)).tolist()
            cut = SIZE // 14
            cropped = known.picture[chosen, :, top * cut :, left * cut :][..., : SIZE - cut, : SIZE - cut]
            if torch.rand(()) < 0.4:  # between bars a picture has fewer of the thumbnail's lines
                cropped = functional.interpolate(cropped, (3 * SIZE // 4, SIZE), mode="bilinear", antialias=True)
            cropped = functional.interpolate(cropped, (SIZE, SIZE), mode="bilinear")
        again = net.read(torch.cat([corrected, cropped]))
        with full_precision(grid):
            was_needed = known.answers[:count, :2, 0].amax(1, keepdim=True)
            settled = (was_needed * functional.softplus(again.odds[:count, :2])).sum(1).mean()
            moved = (_openness(again.odds[count:]) - _openness(reading.odds[chosen])).abs().sum(1)
            moved = moved + (again.cast[count:] - reading.cast[chosen]).abs().sum(1) / 2
            return 0.14 * settled + 1.4 * moved.mean()

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Give the gates' AUC on real labels, the share of a cast that is left, and the PSNR of each other kind."""
        net, scores = cast(LightNet, network), self._gate_scores(cast(LightNet, network))
        for kind in self.held_out.mix.keys() & {*SPOILT, "cast", "lol", "bracket"}:
            rng = np.random.default_rng(0)
            known = ExampleBatch.of([self.held_out.draw(rng, kind) for _ in range(VALIDATED)])
            reading = net.read(known.picture)
            balanced = without_cast(reading.small, from_log_chroma(reading.cast * known.answers[:, 1, :1]))
            if kind == "cast":
                left = colour_error(balanced, known.neutral).sum() / colour_error(reading.small, known.neutral).sum()
                scores["cast left"] = left.item()
            else:
                result = apply_grid(net.to_grid(net.shape(reading, balanced, reading.wanted)), balanced)
                scores[kind] = -10 * (result - known.target).square().mean((1, 2, 3)).log10().mean().item()
        return dict(sorted(scores.items()))

    def _gate_scores(self, net: LightNet) -> dict[str, float]:
        photos = [photo for photo in self.held_out.sources.photos if photo.tone != "unlabelled"]
        if not photos:
            return {}
        batches = (
            stacked([to_unit(p.pixels[..., :3]) for p in photos[at : at + 64]]) for at in range(0, len(photos), 64)
        )
        odds = torch.cat(
            [net.read(functional.interpolate(part, SIZE, mode="bilinear")).odds for part in batches]
        ).numpy()
        scores = {}
        for column, (name, flaws) in enumerate(
            {"tone": ("dark", "very dark", "backlit"), "colour": DIRECTIONS}.items()
        ):
            labels = np.array([getattr(photo, name) for photo in photos])
            is_flawed = np.isin(labels, list(flaws))
            is_clear = is_flawed | np.isin(labels, ["good", "on purpose"])
            if 0 < is_flawed.sum() < is_clear.sum():
                scores[f"{name} AUC"] = float(roc_auc_score(is_flawed[is_clear], odds[is_clear, column]))
        return scores


def _openness(odds: Tensor) -> Tensor:
    """Return the two gates' probabilities, shifted to change fastest where the policy starts to act."""
    return (odds[:, :2] + odds.new_tensor([0.5, -0.5])).sigmoid()


def _unnatural(before: Tensor, after: Tensor, is_backlit: Tensor, lacks_target: Tensor) -> Tensor:
    """Judge a lift without a target. A backlit subject must rise well, and what was bright must not wash out."""
    grey, order = before.mean(1).flatten(1).sort(1)
    rise, tenth = after.mean(1).flatten(1).gather(1, order) - grey, grey.shape[1] // 10
    too_dark = (0.115 - rise[:, : 3 * tenth].mean(1)).relu()
    sky_moved = (rise[:, -2 * tenth :].abs().mean(1) - 0.02).relu()
    washed_out = (rise - 0.5 * (1 - grey)).relu()[:, -2 * tenth :].mean(1)
    return is_backlit * (too_dark + sky_moved) + lacks_target * washed_out
