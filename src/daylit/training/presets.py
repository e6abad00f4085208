"""The things that `daylit train exposure` can make."""

import zlib
from pathlib import Path

import numpy as np

from daylit.errors import DataError, ModelError, OptionError
from daylit.estimation.corrector import ArrayCorrector
from daylit.jobs.judging.decision_store import approved
from daylit.media.sheet import save_sheet, thumbnail_image
from daylit.nn import IlluminationLoss, LightNet, LookNet, PaperNet, pretrained
from daylit.nn.networks.exposure import REDUCTION
from daylit.nn.networks.paper import PAPER_SIZE
from daylit.pixels.sampling import SIZE
from daylit.pixels.types import Pixels, from_unit
from daylit.runtime.model_file import load
from daylit.settings import VGG16
from daylit.training.data.pair_files import given_pairs, load_pairs
from daylit.training.data.pairs import Pair
from daylit.training.data.pool import load_pool
from daylit.training.data.reading import read_rgb
from daylit.training.exposure.examples import SPOILT
from daylit.training.exposure.exposure_task import ExposureTask
from daylit.training.exposure.sources import Sources, from_photos, load_sources, reduced_pairs
from daylit.training.hub import load_mobilenet, pretrained_weights, reporting_wrong_weights
from daylit.training.look.look_task import LookTask
from daylit.training.loop import Schedule, is_leader
from daylit.training.papers.paper_task import PaperTask, cached_views, paper_schedule
from daylit.training.run import Run

SHIPPED = Schedule(steps=4800, batch=64, learning_rate=1.5e-3, weight_decay=0.05)
#: What a run follows that goes on from a trained model.
REFINING = Schedule(steps=2400, batch=64, learning_rate=5e-4, weight_decay=0.05)
LOL = Schedule(steps=400, batch=64, learning_rate=1.5e-3, weight_decay=0.05)
LOOK = Schedule(steps=2000, batch=8, learning_rate=6e-3)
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
    preset = preset or ("shipped" if data and (data / "pool").is_dir() else "look")
    if preset == "shipped":
        if not data:
            raise OptionError("the shipped preset needs DATA, a folder with pool, lol, brackets and good")
        _train_light_net(run, encoder, *load_sources(data), SHIPPED, preset)
        return
    if run.start and preset != "lol":
        raise OptionError(f"--start is not for the {preset} preset")
    files = given_pairs(data, inputs, targets, run.say).train
    pairs = load_pairs(files, PAPER_LONGEST if preset == "paper" else LONGEST, run.say)
    if len(pairs) < 2 or files[0][0] == files[0][1]:
        raise DataError(data or inputs or "", "needs at least two usable before/after pairs")
    train, held = _split(pairs)
    if preset == "lol":
        _train_light_net(
            run, encoder, Sources(pairs=reduced_pairs(train)), Sources(pairs=reduced_pairs(held)), LOL, preset
        )
        return
    if preset == "paper":
        _train_paper_net(run, encoder or VGG16, train, held, frozen)
    else:
        _train_look(run, train, held, sets_colour=True)
    _draw_samples(run, [(pair.input, pair.target) for pair in held])


def train_on_photos(run: Run, folder: Path, encoder: str | None) -> None:
    """Train the shipped network on a folder of good photos, which it spoils in every way that it learns to correct."""
    train, held = from_photos(load_pool(folder))
    if not (train.photos and held.photos):
        raise DataError(folder, "has too few photos to train on some and validate on others; it needs thousands")
    _train_light_net(run, encoder, train, held, SHIPPED, "photos")


def train_on_review(run: Run, output: Path) -> None:
    """Learn what a person changed in the automatic results. The look is then applied after the shipped model."""
    corrector, pairs, originals = ArrayCorrector(), [], {}
    for source, correction in approved(output):
        try:
            photo = originals[str(source)] = read_rgb(source, LONGEST)
        except DataError as error:
            run.say(f"skipped {error}")
            continue
        pairs.append(
            Pair(corrector.fix_picture(photo, {"denoise": 0}), correction.apply(photo, denoise=0), str(source))
        )
    if len(pairs) < 2:
        raise DataError(output, "needs decisions on at least two photos that can still be read")
    train, held = _split(pairs)
    _train_look(run, train, held, follows_shipped=True)
    _draw_samples(run, [(originals[pair.scene], pair.target) for pair in held])


def _train_light_net(
    run: Run, encoder: str | None, train: Sources, held: Sources, schedule: Schedule, preset: str
) -> None:
    network = pretrained("exposure", run.start) if run.start else LightNet()
    if not isinstance(network, LightNet):
        raise ModelError(run.start or "", "is another kind of network, which cannot be refined")
    task, rng = ExposureTask(network, train, held), np.random.default_rng(0)
    if run.start:
        schedule, task.recipe["started_from"] = REFINING, load("exposure", run.start).metadata["training"]
    else:
        load_mobilenet(network.encoder, encoder)
    run.train(task, schedule, "exposure", SIZE, preset=preset)
    examples = [task.held_out.draw(rng, kind) for kind in task.held_out.mix if kind in (*SPOILT, "lol", "bracket")]
    sides = ((e.picture, e.target.repeat(REDUCTION, 1).repeat(REDUCTION, 2)) for e in examples)
    _draw_samples(run, [(from_unit(a.transpose(1, 2, 0)), from_unit(b.transpose(1, 2, 0))) for a, b in sides])


def _train_paper_net(run: Run, weights: str, train: list[Pair], held: list[Pair], frozen: bool) -> None:
    with reporting_wrong_weights(weights):
        paper = PaperNet(pretrained_weights(weights))
    task = PaperTask(paper, IlluminationLoss(), train, held, cached_views(paper, train, run.device) if frozen else None)
    run.train(task, paper_schedule(len(train)), "exposure", PAPER_SIZE, preset="paper", sets_colour=True)


def _train_look(run: Run, train: list[Pair], held: list[Pair], **notes: bool) -> None:
    look = LookNet()
    look.encoder.load_state_dict(pretrained("exposure").get_submodule("encoder").state_dict())
    run.train(LookTask(look, train, held), LOOK, "exposure", SIZE, preset="look", **notes)


def _draw_samples(run: Run, pairs: list[tuple[Pixels, Pixels]]) -> None:
    if is_leader():
        fix = ArrayCorrector(run.output).fix_picture
        rows = [[thumbnail_image(side) for side in (before, fix(before), after)] for before, after in pairs[:8]]
        save_sheet(rows, run.beside("samples.jpg"), run.inputs, run.overwrite)


def _split(pairs: list[Pair]) -> tuple[list[Pair], list[Pair]]:
    """Hold out whole runs of neighbouring names, since neighbours are often of one scene."""
    pairs = sorted(pairs, key=lambda pair: (len(pair.scene), pair.scene))
    length, count = min(max(len(pairs) // 40, 1), 20), min(max(len(pairs) // 8, 1), MOST_HELD_OUT)
    order = sorted(range(len(pairs)), key=lambda index: zlib.crc32(pairs[index // length * length].scene.encode()))
    return [pairs[index] for index in sorted(order[count:])], [pairs[index] for index in sorted(order[:count])]
