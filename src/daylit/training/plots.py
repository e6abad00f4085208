"""Plots of training runs and of angular errors."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from daylit.errors import OptionError
from daylit.pixels.types import Floats
from daylit.runtime.own_file import Kind, OwnFile


def _save(figure: Figure, path: Path, inputs: Sequence[Path | None], overwrite: bool) -> None:
    kind = path.suffix.lower()[1:]
    if kind not in ("png", "jpg", "svg", "pdf"):
        raise OptionError(f"{path}: a plot's name must end in .png, .jpg, .svg or .pdf")
    file = io.BytesIO()
    mark = {"pil_kwargs": {"comment": "daylit plot"}} if kind == "jpg" else {"metadata": {"Creator": "daylit plot"}}
    figure.savefig(file, format=kind, dpi=110, **mark)  # type: ignore[arg-type]
    OwnFile(path, Kind.PLOT, inputs, overwrite).write(file.getvalue())


def plot_losses(
    record: dict[str, Any], path: Path, inputs: Sequence[Path | None] = (), overwrite: bool = False
) -> None:
    """Draw a run's loss beside its held-out scores."""
    figure = Figure((10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    window = len(record["losses"]) // 100 + 1
    left.plot(np.convolve(record["losses"], np.ones(window) / window, "valid"))
    left.set(title="Training loss", xlabel="step")
    steps = [scores["step"] for scores in record["validation"]]
    for name in list(record["validation"][0])[1:]:
        right.plot(steps, [scores[name] for scores in record["validation"]], marker=".", label=name)
    right.set(title="Held-out scores", xlabel="step")
    right.legend(fontsize="small")
    _save(figure, path, inputs, overwrite)


def plot_errors(
    errors: Mapping[str, Floats], path: Path, inputs: Sequence[Path | None] = (), overwrite: bool = False
) -> None:
    """Draw, for each method, the share of pictures whose error is below each angle."""
    figure = Figure((8, 5), layout="constrained")
    axes = figure.subplots()
    for index, (name, degrees) in enumerate(errors.items()):
        axes.ecdf(degrees.ravel(), label=name.replace("$", r"\$"), linestyle=["-", "--", ":"][index // 10 % 3])
    axes.set(xlabel="angular error (degrees)", ylabel="share of pictures", xlim=(0, 15))
    axes.legend(fontsize="small")
    _save(figure, path, inputs, overwrite)
