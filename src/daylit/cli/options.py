"""Turning the options in `daylit.settings` into a command's own."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from daylit.settings import PixelSettings

Model = Annotated[Path | None, typer.Option(help="A file from `daylit train exposure`, in place of the shipped model.")]
Denoiser = Annotated[Path | None, typer.Option(help="A file from `daylit train denoise`, in place of the shipped one.")]
Threads = Annotated[int | None, typer.Option(min=1, help="The most cores to use. By default, all.")]
Device = Annotated[str, typer.Option(help="cpu, or cuda for an NVIDIA GPU.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Inputs = Annotated[Path | None, typer.Option("--input", help="A folder of photos before editing.")]
Targets = Annotated[Path | None, typer.Option("--target", help="A folder of the same photos after editing.")]
Labels = Annotated[Path | None, typer.Option(help="A CSV with the columns file, r, g, b. By default, the one in DIR.")]
Encoding = Annotated[str, typer.Option(help="Whether 8-bit pictures are linear or srgb; auto tells from the labels.")]
Weights = Annotated[str, typer.Option(help="VGG or AlexNet weights: a Hugging Face name or a safetensors file.")]
Steps = Annotated[int | None, typer.Option(min=1, help="Training steps. By default, the recipe's.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace files that daylit did not write, or that were edited.")
]


def with_options(kind: type[PixelSettings]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Replace a command's `**options` by one option for each field of `kind`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        for option in fields(kind):
            limits, flag = option.metadata, f"--{option.name.replace('_', '-')}"
            value_type: Any = bool if option.default is False else float | None if "range" in limits else str | None
            allowed = (
                "{:g} to {:g}".format(*limits["range"]) if "range" in limits else ", ".join(limits.get("choices", ()))
            )
            annotation = Annotated[
                value_type, typer.Option(flag, help=limits["help"] + (f" ({allowed})" if allowed else ""))
            ]
            own.append(
                inspect.Parameter(
                    option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation
                )
            )
        command.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return command

    return decorate
