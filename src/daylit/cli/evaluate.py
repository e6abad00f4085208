"""`daylit eval`."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from daylit.cli.options import (
    AsJson,
    Denoiser,
    Device,
    Encoding,
    Inputs,
    Labels,
    Model,
    Overwrite,
    Steps,
    Targets,
    Weights,
    with_options,
)
from daylit.cli.output import complain, print_scores
from daylit.errors import needs_extra
from daylit.runtime.own_file import Kind, OwnFile
from daylit.settings import VGG16, PixelSettings

app = typer.Typer(no_args_is_help=True, help="Score a model.")
#: The most photos on a library's sheet, which keeps it within the height of a WebP.
MOST_DRAWN = 180


@app.command()
@with_options(PixelSettings)
def exposure(
    data: Annotated[
        Path | None,
        typer.Argument(metavar="[DATA]", help="A set of pairs, a folder of good photos, or a folder of such sets."),
    ] = None,
    inputs: Inputs = None,
    targets: Targets = None,
    model: Model = None,
    denoiser: Denoiser = None,
    sheet: Annotated[Path | None, typer.Option(help="Draw before, after and target in this picture.")] = None,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Give PSNR, SSIM and CIEDE2000 against the targets, beside those of leaving the input unchanged."""
    with needs_extra("train", "evaluation"):
        from daylit.estimation.corrector import ArrayCorrector
        from daylit.media.sheet import save_sheet
        from daylit.training.exposure.scoring import evaluate
    _check(sheet, Kind.SHEET, [data, inputs, targets], overwrite)
    scores, rows = evaluate(ArrayCorrector(model, denoiser=denoiser, **options), data, inputs, targets, complain)
    if sheet:
        save_sheet(rows, sheet, [data, inputs, targets], overwrite)
    print_scores(scores, as_json)


@app.command()
@with_options(PixelSettings)
def library(
    folder: Annotated[Path, typer.Argument(help="Photos, and a labels.csv with the columns file and label.")],
    held_out: Annotated[
        bool,
        typer.Option("--held-out", help="FOLDER is the training pool: score the labelled photos that it holds out."),
    ] = False,
    model: Model = None,
    denoiser: Denoiser = None,
    sheet: Annotated[Path | None, typer.Option(help="Draw the photos that change, before and after.")] = None,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Count the good photos that are left alone, the flawed ones that are corrected, and the steady results."""
    with needs_extra("train", "evaluation"):
        from daylit.estimation.corrector import ArrayCorrector
        from daylit.media.sheet import save_sheet
        from daylit.training.exposure.library_scores import held_out_of, listed_in, score_library
    _check(sheet, Kind.SHEET, [folder], overwrite)
    photos = held_out_of(folder) if held_out else listed_in(folder)
    scores, pairs = score_library(ArrayCorrector(model, denoiser=denoiser, **options).fix_picture, photos)
    if sheet and pairs:
        rows = [list(chain(*pairs[at : at + 3])) for at in range(0, min(len(pairs), MOST_DRAWN), 3)]
        save_sheet(rows, sheet, [folder], overwrite)
    print_scores(scores, as_json)


def _check(path: Path | None, kind: Kind, inputs: list[Path | None], overwrite: bool) -> None:
    """Refuse before the long work what writing `path` would refuse after it."""
    if path:
        OwnFile(path, kind, inputs, overwrite).check()


@app.command()
def ablation(
    data: Annotated[Path, typer.Argument(help="Pairs with a training part and a test part, such as LOL.")],
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each row.")] = 2,
    last_block: Annotated[
        bool, typer.Option("--last-block", help="Let the encoder's last block learn. Otherwise all of it is frozen.")
    ] = False,
    weights: Weights = VGG16,
    steps: Steps = None,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Train and score the five rows of the exposure paper's ablation."""
    with needs_extra("train", "evaluation"):
        from daylit.training.papers.ablation import run_ablation
    print_scores(run_ablation(data, weights, seeds, steps, last_block, device, complain), as_json)


@app.command()
def illuminant(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Linear pictures or RAW files, with their illuminants.")
    ],
    method: Annotated[
        list[str] | None,
        typer.Option(help="auto, a classical method or a model file; may be repeated. By default, all but files."),
    ] = None,
    cross_validate: Annotated[
        bool, typer.Option("--cross-validate", help="Tune the fast network on two folds and score it on the third.")
    ] = False,
    paper: Annotated[bool, typer.Option("--paper", help="Reproduce the paper's Tables I to IV.")] = False,
    weights: Annotated[
        list[str] | None,
        typer.Option(help="For --paper: VGG or AlexNet for all tables, and then any network to compare in Table II."),
    ] = None,
    splits: Annotated[int, typer.Option(min=1, help="For --paper: the random splits.")] = 30,
    labels: Labels = None,
    encoding: Encoding = "auto",
    plot: Annotated[Path | None, typer.Option(help="Draw the distribution of errors in this picture.")] = None,
    steps: Steps = None,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
) -> None:
    """Give the mean, median, trimean, best and worst quarter, and maximum of the angular errors, in degrees."""
    with needs_extra("train", "evaluation"):
        from daylit.training import plots
        from daylit.training.illuminant import angular_errors
        from daylit.training.illuminant.camera_sets import load_illuminants
        from daylit.training.papers.tables import paper_tables
    _check(plot, Kind.PLOT, [folder, labels], overwrite)
    pictures = load_illuminants([folder], labels, encoding)
    if paper:
        errors = paper_tables(pictures, weights or [VGG16], splits)
    elif cross_validate:
        errors = {"fast, cross-validated": angular_errors.cross_validated(pictures, steps)}
    else:
        errors = angular_errors.errors_of(pictures, method)
    if plot:
        plots.plot_errors(errors, plot, [folder, labels], overwrite)
    print_scores({name: angular_errors.statistics(degrees) for name, degrees in errors.items()}, as_json)
