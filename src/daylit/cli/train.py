"""`daylit train`. A run that was killed resumes when the same command is given again."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from daylit.cli.options import Device, Encoding, Inputs, Labels, Steps, Targets, Weights
from daylit.errors import needs_extra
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
            metavar="[DATA]", help="Pairs in the layout of LOL or FiveK, or a folder with lol, brackets and good."
        ),
    ] = None,
    inputs: Inputs = None,
    targets: Targets = None,
    preset: Annotated[
        Preset | None, typer.Option(help="By default, look for pairs and shipped for a whole data folder.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(help="Pretrained weights: a Hugging Face name or a safetensors file.")
    ] = None,
    frozen_encoder: Annotated[
        bool, typer.Option("--frozen-encoder", help="For the paper preset: cache VGG's features. A CPU needs this.")
    ] = False,
    steps: Steps = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Learn your own look from before/after pairs, or train the shipped model or the paper's."""
    with needs_extra("train", "training"):
        from daylit.training.presets import train_exposure
        from daylit.training.run import Run
    train_exposure(Run(output, steps, seed, device), preset, data, inputs, targets, encoder, frozen_encoder)


@app.command()
def denoise(data: Corpus, output: Output, steps: Steps = None, seed: Seed = 0, device: Device = "cpu") -> None:
    """Train the denoiser. DATA may also be any folder of good photos."""
    with needs_extra("train", "training"):
        from daylit.training.denoise.denoise_task import train_denoiser
        from daylit.training.run import Run
    train_denoiser(Run(output, steps, seed, device), data)


@app.command()
def cast(
    data: Corpus,
    output: Output,
    encoder: Annotated[
        str | None, typer.Option(help="MobileNetV4 weights: a Hugging Face name or a safetensors file.")
    ] = None,
    steps: Steps = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Train the network that finds casts in sRGB photos. DATA also needs illuminants."""
    with needs_extra("train", "training"):
        from daylit.training.exposure.cast_task import train_cast
        from daylit.training.run import Run
    train_cast(Run(output, steps, seed, device), data, encoder)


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
) -> None:
    """Fit white balance to your own camera."""
    with needs_extra("train", "training"):
        from daylit.training.illuminant.camera_sets import load_illuminants
        from daylit.training.illuminant.illuminant_task import train_illuminant
        from daylit.training.papers.structured_model import train_structured
        from daylit.training.run import Run
    run = Run(output, steps, seed, device)
    pictures = load_illuminants(folders, labels, encoding)
    train_structured(run, pictures, weights) if method is Method.paper else train_illuminant(run, pictures, any_camera)
