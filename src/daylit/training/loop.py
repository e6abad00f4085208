"""The training loop that every network shares."""

import copy
import json
import math
import os
import sys
import time
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, Dataset

from daylit.errors import DaylitError
from daylit.runtime.threads import available
from daylit.settings import check_device
from daylit.training.checkpoint import load_checkpoint, save_checkpoint

#: The most work that a killed run loses, in seconds.
CHECKPOINT_SECONDS = 30
#: How many times a run is scored on its held-out data.
VALIDATIONS = 8


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train."""

    steps: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.0
    #: Warm up, decay the rate along a cosine, clip gradients and average the weights. False is plain Adam.
    annealed: bool = True
    seed: int = 0


class TrainingTask(ABC):
    """What to learn: a network, its data, its loss and its held-out score."""

    network: nn.Module
    #: Whatever besides the schedule decides the result. It is stored in the checkpoint and the model file.
    recipe: dict[str, Any]

    @abstractmethod
    def batch(self, rng: np.random.Generator, size: int) -> tuple[Tensor, ...]:
        """Draw training examples on the CPU, taking all randomness from `rng` and PyTorch's generator."""

    @abstractmethod
    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        """Return the number to minimise."""

    @abstractmethod
    def validate(self, network: nn.Module) -> dict[str, float]:
        """Score a network, which is on the CPU, on held-out data."""

    def calibrate(self, network: nn.Module) -> None:  # noqa: B027
        """Set whatever a trained network takes from held-out data, such as a threshold."""

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """Give a pretrained encoder a lower rate than the layers that start from nothing."""
        learning = [(name, p) for name, p in self.network.named_parameters() if p.requires_grad]
        return [
            {"params": [p for name, p in learning if "encoder." not in name], "lr": learning_rate},
            {"params": [p for name, p in learning if "encoder." in name], "lr": learning_rate / 8},
        ]

    def optimisers(self, schedule: Schedule) -> list[torch.optim.Optimizer]:
        """Return what updates the network. Each parameter belongs to one of them."""
        groups = self.parameter_groups(schedule.learning_rate)
        return [torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)]


class _Objective(nn.Module):
    """A task's loss as a module, since DistributedDataParallel shares only gradients that pass through one."""

    def __init__(self, task: TrainingTask) -> None:
        super().__init__()
        self.network, self.loss = task.network, task.loss

    def forward(self, *batch: Tensor) -> Tensor:
        return self.loss(self.network, *batch)


class _Batches(Dataset[tuple[int, tuple[Tensor, ...]]]):
    """For each step, a seed for the network's dropout, and one process's examples."""

    def __init__(self, task: TrainingTask, seed: int, rank: int, size: int) -> None:
        self.task, self.seed, self.rank, self.size = task, seed, rank, size

    def __getitem__(self, step: int) -> tuple[int, tuple[Tensor, ...]]:
        rng = np.random.default_rng([self.seed, step, self.rank])
        seed = int(rng.integers(2**62))
        torch.manual_seed(seed)
        return seed, self.task.batch(rng, self.size)


def _workers(place: torch.device) -> int:
    """Count the processes that draw batches ahead. A GPU would wait for one core, and a CPU has none to spare.

    They are forked, which only Linux does safely, so that they share the data.
    """
    cores = available() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(cores - 1, 0) if place.type == "cuda" and sys.platform == "linux" else 0


def mixed_precision(device: torch.device) -> torch.autocast:
    """Use bfloat16 on a GPU, and on a CPU that has instructions for it."""
    return torch.autocast(
        device.type, torch.bfloat16, enabled=device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    )


def is_leader() -> bool:
    """Tell whether this is the process that reports and writes files: the only one, or torchrun's first."""
    return os.environ.get("RANK", "0") == "0"


def fit(task: TrainingTask, schedule: Schedule, checkpoint: Path | None = None, device: str = "cpu") -> dict[str, Any]:
    """Train `task.network` in place, resuming from `checkpoint` if it exists, and return the run's record.

    Each step's examples depend only on the seed, the step and the process, so a resumed run ends with
    the weights of an unbroken one. The result is the last step's; no checkpoint is picked by its score.
    """
    place, rank, processes = _join(device)
    network = task.network.to(place, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    average = copy.deepcopy(network)
    both = nn.ModuleDict({"network": network, "average": average})
    optimisers = task.optimisers(schedule)
    rates = [group["lr"] for optimiser in optimisers for group in optimiser.param_groups]
    recipe = json.loads(json.dumps({**task.recipe, **asdict(schedule)}))
    record: dict[str, Any] = {"recipe": recipe, "seconds": 0.0, "losses": [], "validation": []}
    if checkpoint and checkpoint.exists():
        record = load_checkpoint(checkpoint, both, optimisers, recipe)
    groups = [group for optimiser in optimisers for group in optimiser.param_groups]
    objective: nn.Module = _Objective(task)
    if processes > 1:
        objective = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)

    console = Console(stderr=True, quiet=not is_leader(), soft_wrap=True)
    first, saved = len(record["losses"]), time.monotonic()
    if first:
        console.print(f"Resuming at step {first} of {schedule.steps}.")
    workers = _workers(place)
    batches = iter(
        DataLoader(
            _Batches(task, schedule.seed, rank, max(1, schedule.batch // processes)),
            batch_size=None,
            sampler=range(first, schedule.steps),
            num_workers=workers,
            pin_memory=place.type == "cuda",
            multiprocessing_context="fork" if workers else None,
        )
    )
    with Progress(*Progress.get_default_columns(), TimeElapsedColumn(), console=console) as progress:
        bar = progress.add_task("Training", total=schedule.steps, completed=first)
        for step in range(first, schedule.steps):
            started = time.monotonic()
            for group, rate in zip(groups, rates, strict=True):
                group["lr"] = rate * _rate_factor(step, schedule)
            seed, batch = next(batches)
            torch.manual_seed(seed)
            with mixed_precision(place):
                loss = objective(*(part.to(place, non_blocking=True) for part in batch))
            if not loss.isfinite():
                raise DaylitError(f"training diverged at step {step}; lower the learning rate")
            network.zero_grad()
            loss.backward()
            if schedule.annealed:
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            for optimiser in optimisers:
                optimiser.step()
            _follow(average, network, max(0.002, 10 / (step + 10)) if schedule.annealed else 1.0)
            record["losses"].append(round(loss.item(), 6))
            record["seconds"] += time.monotonic() - started
            progress.advance(bar)

            last = step + 1 == schedule.steps
            if is_leader() and (last or (step + 1) % math.ceil(schedule.steps / VALIDATIONS) == 0):
                with torch.no_grad():
                    scores = task.validate(copy.deepcopy(average).cpu().eval())
                record["validation"].append({"step": step + 1, **scores})
                shown = "  ".join(f"{name} {value:.4g}" for name, value in scores.items())
                if scores:
                    console.print(f"step {step + 1}  {record['seconds']:.0f} s  {shown}", highlight=False)
            if checkpoint and is_leader() and (last or time.monotonic() - saved > CHECKPOINT_SECONDS):
                save_checkpoint(checkpoint, both, optimisers, record)
                saved = time.monotonic()

    if processes > 1:
        distributed.destroy_process_group()
    network.load_state_dict(average.state_dict())
    network.to("cpu", memory_format=torch.contiguous_format).eval()
    with torch.no_grad():
        task.calibrate(network)
    return record


def _join(device: str) -> tuple[torch.device, int, int]:
    """Return this process's device, its rank and the number of processes, joining torchrun's group if any."""
    place = torch.device(check_device(device))
    if device == "cuda":
        place = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(place)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return place, 0, 1
    distributed.init_process_group("nccl" if device == "cuda" else "gloo")
    return place, distributed.get_rank(), distributed.get_world_size()


def _rate_factor(step: int, schedule: Schedule) -> float:
    if not schedule.annealed:
        return 1.0
    warm_up = min(1.0, (step + 1) / min(100, schedule.steps / 10))
    return warm_up * (0.01 + 0.495 * (1 + math.cos(math.pi * step / schedule.steps)))


@torch.no_grad()
def _follow(average: nn.Module, network: nn.Module, weight: float) -> None:
    for slow, fast in zip(average.parameters(), network.parameters(), strict=True):
        if fast.requires_grad:
            slow.lerp_(fast, weight)
