"""One `daylit train` run, from a task to a model file and its pictures."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from daylit import __version__
from daylit.errors import OptionError
from daylit.runtime.own_file import Kind, OwnFile
from daylit.settings import check_device
from daylit.training.export import export
from daylit.training.loop import Schedule, TrainingTask, fit, is_leader
from daylit.training.plots import plot_losses


@dataclass(frozen=True)
class Run:
    """What the user chose. Making one seeds PyTorch, so make it before the network."""

    output: Path
    steps: int | None = None
    seed: int = 0
    device: str = "cpu"
    #: The files and folders that it learns from.
    inputs: Sequence[Path | None] = ()
    overwrite: bool = False
    #: A model to go on from.
    start: Path | None = None

    def __post_init__(self) -> None:
        if self.output.suffix.lower() != ".onnx":
            raise OptionError(f"{self.output}: a model's name must end in .onnx")
        check_device(self.device)
        self.model.check()
        for ending, kind in (("loss.png", Kind.PLOT), ("samples.jpg", Kind.SHEET)):
            OwnFile(self.beside(ending), kind, self.inputs, self.overwrite).check()
        torch.manual_seed(self.seed)

    @property
    def model(self) -> OwnFile:
        """The model file to write."""
        return OwnFile(self.output, Kind.MODEL, self.inputs, self.overwrite)

    @property
    def checkpoint(self) -> Path:
        """The file from which a run that was cut off resumes."""
        return self.beside("checkpoint.safetensors")

    def beside(self, ending: str) -> Path:
        """Return the path of one of the run's other files."""
        return self.output.with_name(f"{self.output.stem}-{ending}")

    @staticmethod
    def say(message: str) -> None:
        """Report on stderr, from one process only."""
        if is_leader():
            print(message, file=sys.stderr)

    def train(self, task: TrainingTask, schedule: Schedule, kind: str, size: int, **notes: Any) -> None:
        """Fit, resuming if an earlier run was cut off, and write the model and the plot of its loss."""
        record = fit(
            task, replace(schedule, steps=self.steps or schedule.steps, seed=self.seed), self.checkpoint, self.device
        )
        if is_leader():
            scores = {name: round(value, 4) for name, value in record["validation"][-1].items()}
            training = {
                "daylit": __version__,
                **notes,
                **record["recipe"],
                "seconds": round(record["seconds"]),
                "held_out": scores,
            }
            export(task.network, kind, size, training, self.model)
            plot_losses(record, self.beside("loss.png"), self.inputs, self.overwrite)
            self.checkpoint.unlink()
            print(
                f"Wrote {self.output}. Held out: "
                + ", ".join(f"{name} {value:g}" for name, value in scores.items() if name != "step")
            )
