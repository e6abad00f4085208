"""Training the cast network: photos rendered with a wrong white balance, among as many that are right."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from daylit.errors import DataError
from daylit.nn.networks.cast import CastNet
from daylit.nn.networks.chroma import log_chroma
from daylit.pixels.sampling import SIZE, thumbnail
from daylit.pixels.transfer import LUMINANCE, to_linear, to_srgb
from daylit.pixels.types import Floats
from daylit.training.data.camera import Rng, ToneCurve, log_uniform
from daylit.training.data.corpus import Corpus, load_corpus
from daylit.training.data.pairs import pick, random_view, stacked
from daylit.training.exposure import relighting
from daylit.training.hub import load_mobilenet
from daylit.training.illuminant.camera_sets import IlluminantSet, load_illuminants
from daylit.training.loop import Schedule, TrainingTask
from daylit.training.run import Run

SCHEDULE = Schedule(steps=3500, batch=32, learning_rate=2e-3, weight_decay=0.05)
#: The camera sets that are used if present. Gehler-Shi is not among them: it stays a test of unseen cameras.
CAMERA_SETS = ("nus", "cube", "tau")
#: The share of each source of examples, and the share of its examples that are given a cast.
MIX = {
    "good": (0.44, 0.5), "camera": (0.24, 0.55), "settled": (0.12, 0.5), "under": (0.07, 0.45),
    "lol": (0.05, 0.3), "night": (0.04, 0.0), "graphics": (0.04, 0.0),
}  # fmt: skip
#: The way that light moves in linear sRGB log chroma as it warms towards tungsten, and as it turns green.
WARM, GREEN = np.array([0.55, -0.85]), np.array([-0.75, -0.65])


def draw_cast(rng: Rng) -> Floats:
    """Draw the linear sRGB colour of a light that a white balance missed."""
    chance = rng.random()
    if chance < 0.42:  # tungsten
        chroma = WARM * rng.uniform(0.45, 2.1) + GREEN * rng.normal(0, 0.13)
    elif chance < 0.62:  # shade, or daylight under a tungsten setting
        chroma = -WARM * rng.uniform(0.4, 1.6) + GREEN * rng.normal(0, 0.1)
    elif chance < 0.8:  # fluorescent
        chroma = GREEN * rng.uniform(0.3, 0.7) + WARM * rng.normal(0.15, 0.3)
    else:
        turn = rng.uniform(0, 2 * np.pi)
        chroma = np.array([np.cos(turn), np.sin(turn)]) * rng.uniform(0.45, 0.9)
    return np.exp([chroma[0], 0, chroma[1]])


def draw_mood(rng: Rng) -> Floats:
    """Draw a shift of colour that is slight enough to be the film's or the photographer's own."""
    chroma = WARM * rng.normal(0.03, 0.13) + GREEN * rng.normal(0, 0.07)
    return np.exp([chroma[0], 0, chroma[1]])


def tinted(rng: Rng, light: Floats, curve: ToneCurve, colour: Floats, camera_to_srgb: Floats) -> tuple[Floats, Floats]:
    """Render linear sRGB `light` with gains applied in a camera's own RGB that turn white into `colour`.

    Return the picture, and the log chroma that its middle grey has after the tone curve.
    """
    colour = colour / (colour.max() if rng.random() < 0.3 else colour @ LUMINANCE)
    to_camera = np.linalg.inv(camera_to_srgb)
    matrix = camera_to_srgb @ np.diag(to_camera @ colour) @ to_camera
    shifted = light @ matrix.T.astype(np.float32)
    if rng.random() < 0.6:  # a camera clips highlights to white, whatever the light
        shifted += np.clip((light.min(2, keepdims=True) - 0.8) * 5, 0, 1)
    grey = np.log(to_linear(curve.render(colour * np.clip(1.3 * light.mean(), 0.01, 0.3))))
    return curve.render(shifted), grey[::2] - grey[1]


class CastTask(TrainingTask):
    """Learn the cast where there is one, and everywhere whether there is one."""

    def __init__(
        self, network: CastNet, train: Corpus, held_out: Corpus, cameras: IlluminantSet, matrices: Sequence[Floats]
    ) -> None:
        self.network, self.train, self.cameras, self.matrices = network, train, cameras, matrices
        self.recipe = {"mix": MIX, "data": {**train.describe(), **cameras.describe()}}
        self.odds = np.array([share for share, _ in MIX.values()])
        rng = np.random.default_rng(0)
        photos = [thumbnail(pair.input)[..., :3] for pair in held_out.good]
        self.good = stacked(photos)
        examples = [self._tint(rng, photo, draw_cast(rng)) for photo in photos * 4]
        self.tinted = stacked([picture for picture, _ in examples])
        self.casts = torch.tensor(np.stack([chroma for _, chroma in examples]))

    def _tint(self, rng: Rng, srgb: Floats, colour: Floats) -> tuple[Floats, Floats]:
        curve = ToneCurve.draw(rng)
        matrix = pick(rng, self.matrices) if rng.random() < 0.6 else np.eye(3)
        return tinted(rng, curve.invert(srgb), curve, colour, matrix)

    def _example(self, rng: Rng, kind: str, has_cast: bool) -> tuple[Floats, Floats]:
        colour = draw_cast(rng) if has_cast else draw_mood(rng)
        if kind == "camera":
            index, matrix, curve = rng.integers(len(self.cameras)), pick(rng, self.matrices), ToneCurve.draw(rng)
            light = np.maximum(self.cameras.images[index] / self.cameras.illuminants[index] @ matrix.T, 0)
            light *= log_uniform(rng, 0.08, 0.3) / (light.mean() + 1e-6)
            picture, chroma = tinted(rng, light, curve, colour, matrix)
            planes = nn.functional.interpolate(stacked([picture]), (SIZE, SIZE), mode="bilinear")
            return planes[0].permute(1, 2, 0).numpy(), chroma
        pair = pick(rng, getattr(self.train, "good" if kind == "night" else kind))
        # Close crops are often of one colour, as a lawn or a wall is.
        small = thumbnail(random_view(rng, pair, 0.3 if rng.random() < 0.4 else 0.7)[0])
        if kind == "night":
            small = relighting.night(rng, small)[0]
        elif kind == "good" and rng.random() < 0.45:  # tinted photos are often dark ones
            small = to_srgb(to_linear(small) * np.float32(2 ** -rng.uniform(0.5, 4.5)))
        srgb = small[..., :3]
        grey = srgb.mean(2, keepdims=True)
        srgb = np.clip(grey + rng.uniform(0.75, 1.2) * (srgb - grey), 0, 1)
        return self._tint(rng, srgb, colour) if has_cast or rng.random() < 0.7 else (srgb, np.zeros(2))

    def batch(self, rng: Rng, size: int) -> tuple[Tensor, ...]:
        kinds = rng.choice(list(MIX), size, p=self.odds)
        has_cast = [bool(rng.random() < MIX[kind][1]) for kind in kinds]
        examples = [self._example(rng, *choice) for choice in zip(kinds, has_cast, strict=True)]
        chroma = torch.from_numpy(np.stack([chroma for _, chroma in examples])).float()
        return stacked([picture for picture, _ in examples]), chroma, torch.tensor(has_cast).float()

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        pictures, truth, has_cast = batch
        chroma, log_odds = cast(CastNet, network).propose(pictures)
        miss = ((chroma - truth).square().sum(1) + 1e-3).sqrt()
        gate = nn.functional.binary_cross_entropy_with_logits(log_odds[:, 0], 0.01 + 0.98 * has_cast)
        return 3 * (miss * (0.5 + 0.5 * has_cast)).mean() + gate

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Give the share of a cast that is left, with and without the gate, and the log chroma put on good photos."""
        found, false = network(self.tinted), network(self.good)
        chroma, size = log_chroma(found[:, :3]), self.casts.norm(dim=1).mean()
        return {
            "left": ((chroma * found[:, 3:] - self.casts).norm(dim=1).mean() / size).item(),
            "left ungated": ((chroma - self.casts).norm(dim=1).mean() / size).item(),
            "harm": (log_chroma(false[:, :3]) * false[:, 3:]).norm(dim=1).mean().item(),
        }


def train_cast(run: Run, data: Path, encoder: str | None) -> None:
    """Train on a data folder's photos, its camera sets and its cameras' colour matrices."""
    root, network = data / "illuminants", CastNet()
    load_mobilenet(network.encoder, encoder)
    # A matrix from camera RGB to sRGB has negative entries. One without any goes the other way, and is left out.
    matrices = [np.loadtxt(path).reshape(3, 3) for path in sorted(root.glob("camera_matrices/*.txt"))]
    matrices = [matrix / matrix.sum(1, keepdims=True) for matrix in matrices if matrix.min() < 0]
    folders = [root / name for name in CAMERA_SETS if (root / name).is_dir()]
    if not (matrices and folders):
        raise DataError(root, f"needs camera_matrices, and one of {', '.join(CAMERA_SETS)}")
    run.train(CastTask(network, *load_corpus(data), load_illuminants(folders), matrices), SCHEDULE, "cast", SIZE)
