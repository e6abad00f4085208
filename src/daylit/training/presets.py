"""The four things that `daylit train exposure` can make."""

import zlib
from pathlib import Path
from typing import Any

from daylit.errors import DataError, OptionError
from daylit.estimation.corrector import ArrayCorrector
from daylit.media.sheet import save_sheet, thumbnail_image
from daylit.nn import ExposureNet, IlluminationLoss, LookNet, PaperNet, pretrained
from daylit.nn.networks.paper import PAPER_SIZE
from daylit.pixels.sampling import SIZE
from daylit.settings import VGG16
from daylit.training.data.corpus import Corpus, load_corpus
from daylit.training.data.pair_files import given_pairs, load_pairs
from daylit.training.data.pairs import Pair
from daylit.training.exposure.exposure_task import MIX, ExposureTask
from daylit.training.hub import load_mobilenet, pretrained_weights, reporting_wrong_weights
from daylit.training.look.look_task import LookTask
from daylit.training.loop import Schedule, is_leader
from daylit.training.papers.paper_task import PaperTask, cached_views, paper_schedule
from daylit.training.run import Run

SHIPPED = Schedule(steps=4500, batch=96, learning_rate=2e-3, weight_decay=0.1)
LOL = Schedule(steps=300, batch=96, learning_rate=2e-3, weight_decay=0.1)
LOOK = Schedule(steps=2000, batch=8, learning_rate=6e-3)
#: How many times the shipped network sees each of its examples.
EPOCHS = 8
#: The longer side that pairs are held at, in pixels: for the paper's 512-pixel crops, and otherwise.
PAPER_LONGEST, LONGEST = 1024, 640
#: One pair in eight is held out, up to this many.
MOST_HELD_OUT = 60


def train_exposure(
    run: Run,
    preset: str | None,
    data: Path | None,
    inputs: Path | None,
    targets: Path | None,
    encoder: str | None,
    frozen: bool,
) -> None:
    """Train one preset, and draw some of its held-out results."""
    preset = preset or ("shipped" if data and (data / "brackets").is_dir() else "look")
    if preset == "shipped":
        if not data:
            raise OptionError("the shipped preset needs DATA, a folder with lol, brackets and good")
        train, held = load_corpus(data)
        _train_curves(run, encoder, train, held, MIX, SHIPPED, preset=preset)
        samples = [pairs[0] for pairs in vars(held).values() if pairs]
    else:
        files = given_pairs(data, inputs, targets, run.say).train
        pairs = load_pairs(files, PAPER_LONGEST if preset == "paper" else LONGEST, run.say)
        if len(pairs) < 2 or files[0][0] == files[0][1]:
            raise DataError(data or inputs or "", "needs at least two usable before/after pairs")
        pairs, samples = _split(pairs)
        _train_on_pairs(run, preset, pairs, samples, encoder, frozen)
    if is_leader():
        corrector = ArrayCorrector(run.output)
        rows = [
            [thumbnail_image(side) for side in (p.input, corrector.fix_picture(p.input), p.target)] for p in samples[:8]
        ]
        save_sheet(rows, run.beside("samples.jpg"))


def _train_curves(
    run: Run, encoder: str | None, train: Corpus, held: Corpus, mix: dict[str, float], schedule: Schedule, **notes: Any
) -> None:
    network = ExposureNet()
    load_mobilenet(network.encoder, encoder)
    examples = (run.steps or schedule.steps) * schedule.batch // EPOCHS
    run.train(ExposureTask(network, train, held, mix, examples, run.device), schedule, "exposure", SIZE, **notes)


def _split(pairs: list[Pair]) -> tuple[list[Pair], list[Pair]]:
    """Hold out whole runs of neighbouring names, since neighbours are often of one scene."""
    pairs = sorted(pairs, key=lambda pair: (len(pair.scene), pair.scene))
    length, count = min(max(len(pairs) // 40, 1), 20), min(max(len(pairs) // 8, 1), MOST_HELD_OUT)
    order = sorted(range(len(pairs)), key=lambda index: zlib.crc32(pairs[index // length * length].scene.encode()))
    return [pairs[index] for index in sorted(order[count:])], [pairs[index] for index in sorted(order[:count])]


def _train_on_pairs(
    run: Run, preset: str, train: list[Pair], held: list[Pair], encoder: str | None, frozen: bool
) -> None:
    notes = {"preset": preset, "sets_colour": True}
    if preset == "paper":
        with reporting_wrong_weights(encoder or VGG16):
            paper = PaperNet(pretrained_weights(encoder or VGG16))
        task = PaperTask(
            paper, IlluminationLoss(), train, held, cached_views(paper, train, run.device) if frozen else None
        )
        run.train(task, paper_schedule(len(train)), "exposure", PAPER_SIZE, **notes)
    elif preset == "lol":
        _train_curves(run, encoder, Corpus(lol=train), Corpus(lol=held), {"lol": 1}, LOL, **notes)
    else:
        look = LookNet()
        look.encoder.load_state_dict(pretrained("exposure").encoder.state_dict())
        run.train(LookTask(look, train, held), LOOK, "exposure", SIZE, **notes)
