"""`daylit train`. A run that was killed resumes when the same command is given again."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from daylit.cli.options import Device, Encoding, Inputs, Labels, Overwrite, Steps, Targets, Weights
from daylit.errors import OptionError, needs_extra
from daylit.settings import VGG16

app = typer.Typer(no_args_is_help=True, help="Train a model.")

Output = Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed repeats a run.")]
Corpus = Annotated[Path, typer.Argument(metavar="DATA", help="A folder with lol, brackets and good.")]


class Preset(StrEnum):
    look = "look"
    shipped = "shipped"
    lol = "lol"
    paper = "paper"


class Method(StrEnum):
    fast = "fast"
    paper = "paper"


@app.command()
def exposure(
    output: Output,
    data: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DATA]", help="Pairs in the layout of LOL or FiveK, or a whole data folder with its pool."
        ),
    ] = None,
    inputs: Inputs = None,
    targets: Targets = None,
    photos: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Train the shipped model's recipe on these good photos alone.")
    ] = None,
    from_review: Annotated[
        Path | None, typer.Option(metavar="OUTPUT", help="Learn a look from the decisions of `daylit review`.")
    ] = None,
    preset: Annotated[
        Preset | None, typer.Option(help="By default, look for pairs and shipped for a whole data folder.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(help="Pretrained weights: a Hugging Face name or a safetensors file.")
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="Refine this model from the shipped or lol preset, or from --photos."),
    ] = None,
    frozen_encoder: Annotated[
        bool, typer.Option("--frozen-encoder", help="For the paper preset: cache VGG's features. A CPU needs this.")
    ] = False,
    steps: Steps = None,
    seed: Seed = 0,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Learn your own look from before/after pairs or a review, or train the shipped model or the paper's."""
    with needs_extra("train", "training"):
        from daylit.training import presets
        from daylit.training.run import Run
    run = Run(output, steps, seed, device, [data, inputs, targets, photos, from_review, start], overwrite, start)
    if (photos or from_review) and sum(map(bool, (data, inputs, targets, preset, photos, from_review))) > 1:
        raise OptionError("--photos and --from-review each name all the data and the recipe; give one of them alone")
    if start and from_review:
        raise OptionError("--start is not for --from-review")
    if photos:
        presets.train_on_photos(run, photos, encoder)
    elif from_review:
        presets.train_on_review(run, from_review)
    else:
        presets.train_exposure(run, preset, data, inputs, targets, encoder, frozen_encoder)


@app.command()
def denoise(
    data: Corpus,
    output: Output,
    steps: Steps = None,
    seed: Seed = 0,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Train the denoiser. DATA may also be any folder of good photos."""
    with needs_extra("train", "training"):
        from daylit.training.denoise.denoise_task import train_denoiser
        from daylit.training.run import Run
    train_denoiser(Run(output, steps, seed, device, [data], overwrite), data)


@app.command()
def illuminant(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Linear pictures or RAW files, with their illuminants.")
    ],
    output: Output = Path("illuminant.onnx"),
    labels: Labels = None,
    method: Annotated[
        Method, typer.Option(help="fast tunes the shipped network; paper fits MSVR to VGG's fc6.")
    ] = Method.fast,
    any_camera: Annotated[
        bool, typer.Option("--any-camera", help="Train from nothing for unseen cameras, as the shipped network was.")
    ] = False,
    weights: Weights = VGG16,
    encoding: Encoding = "auto",
    steps: Steps = None,
    seed: Seed = 0,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Fit white balance to your own camera."""
    with needs_extra("train", "training"):
        from daylit.training.illuminant.camera_sets import load_illuminants
        from daylit.training.illuminant.illuminant_task import train_illuminant
        from daylit.training.papers.structured_model import train_structured
        from daylit.training.run import Run
    run = Run(output, steps, seed, device, [*folders, labels], overwrite)
    pictures = load_illuminants(folders, labels, encoding)
    train_structured(run, pictures, weights) if method is Method.paper else train_illuminant(run, pictures, any_camera)
