"""The record from which a killed run resumes: one safetensors file, no pickles."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from daylit.errors import ModelError
from daylit.runtime.access import Access
from daylit.runtime.own_file import Kind, OwnFile

FORMAT_VERSION = 1


def save_checkpoint(
    path: Path, modules: torch.nn.Module, optimisers: list[torch.optim.Optimizer], record: dict[str, Any]
) -> None:
    """Write the weights, the optimisers' moments and `record`, which is anything that JSON can hold.

    Only its owner may read it, as it was learnt from photos that may be private.
    """
    tensors = dict(modules.state_dict())
    for index, (optimiser, parameter) in enumerate(_parameters(optimisers)):
        tensors |= {f"optimiser.{index}.{name}": value for name, value in optimiser.state.get(parameter, {}).items()}
    metadata = {"daylit": json.dumps({"format_version": FORMAT_VERSION, **record})}
    with OwnFile(path, Kind.CHECKPOINT, overwrite=Kind.CHECKPOINT.describes(path)).writing(Access(0o600)) as temporary:
        temporary.write_bytes(save({name: value.cpu().contiguous() for name, value in tensors.items()}, metadata))


def load_checkpoint(
    path: Path, modules: torch.nn.Module, optimisers: list[torch.optim.Optimizer], recipe: dict[str, Any]
) -> dict[str, Any]:
    """Restore what `save_checkpoint` wrote for the same `recipe`, and return its record."""
    record, tensors = _read(path)
    changed = sorted(name for name in recipe if record["recipe"].get(name) != recipe[name])
    if changed:
        raise ModelError(path, f"belongs to a run with other {', '.join(changed)}; delete it or choose another output")

    parameters = _parameters(optimisers)
    for name in [name for name in tensors if name.startswith("optimiser.")]:
        _, index, moment = name.split(".")
        (optimiser, parameter), value = parameters[int(index)], tensors.pop(name)
        # A fused step takes each moment to be laid out as its parameter is.
        placed = value.to(parameter.device) if moment == "step" else torch.empty_like(parameter).copy_(value)
        optimiser.state[parameter][moment] = placed
    modules.load_state_dict(tensors)
    return record


def recipe_of(path: Path) -> dict[str, Any]:
    """Return what decided the run that a checkpoint belongs to."""
    return _read(path)[0]["recipe"]


def _read(path: Path) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    try:
        with safe_open(path, "pt") as file:
            record = json.loads(file.metadata()["daylit"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(path, "not a daylit checkpoint, or a damaged one; delete it to start again") from error
    if record["format_version"] > FORMAT_VERSION:
        raise ModelError(path, "written by a newer daylit; upgrade to resume it")
    return record, tensors


def _parameters(optimisers: list[torch.optim.Optimizer]) -> list[tuple[torch.optim.Optimizer, torch.Tensor]]:
    return [(one, parameter) for one in optimisers for group in one.param_groups for parameter in group["params"]]
