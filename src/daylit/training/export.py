"""Writing a trained network as a model file. `runtime.model_file` describes the format."""

import copy
import hashlib
import json
import logging
import warnings
from typing import Any

import onnx
import torch
from torch import nn

from daylit.estimation.noise_level import PATCHES
from daylit.nn import LightNet
from daylit.runtime import DIGEST_LENGTH
from daylit.runtime.model_file import FORMAT_VERSION
from daylit.runtime.own_file import OwnFile

#: What each kind of model takes: its channels, and what they hold.
INPUTS = {
    "exposure": (4, "sRGB thumbnail in [0, 1]: mean red, green and blue, and the highest sample"),
    "illuminant": (3, "linear camera RGB with a maximum of 1, masked and clipped pixels zero"),
    "noise": (3 * PATCHES**2, "the red, green and blue planes of each patch, in [0, 1]"),
    "denoise": (16, "a reduced summary of a lifted tile, with its noise and gain"),
}


def export(network: nn.Module, kind: str, size: int, training: dict[str, Any], file: OwnFile) -> None:
    """Write `network`, which takes size×size pictures (any size, for a denoiser), with the record of its training.

    The exporter drops the addition of a constant below 1e-8, so no network may guard a division with one.
    """
    channels, holds = INPUTS[kind]
    sides = {2: 4 * torch.export.Dim("height"), 3: 4 * torch.export.Dim("width")} if kind == "denoise" else {}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        example, network = (torch.rand(1, channels, size, size),), copy.copy(network.eval())
        if isinstance(network, LightNet):
            vars(network)["forward"] = network.predict  # a file holds the prediction, and the policy stays in daylit
        names: dict[str, Any] = {"input_names": ["input"], "output_names": getattr(network(*example), "_fields", None)}
        program = torch.onnx.export(network, example, dynamic_shapes=(sides,), opset_version=18, verbose=False, **names)
    assert program is not None
    model = program.model_proto
    parts: tuple[Any, ...] = (
        model,
        model.graph,
        *model.graph.node,
        *model.graph.initializer,
        *model.graph.input,
        *model.graph.output,
        *model.graph.value_info,  # ONNX Runtime fuses a sum only where these show that its sides have one shape
    )
    for part in parts:
        del part.metadata_props[:]  # the exporter's notes hold paths of the machine that ran it
    description = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "input": {"channels": channels, "size": size, "holds": holds},
    }
    # The exporter folds a few small weights into others. `daylit.nn.pretrained` finds them here.
    stored = {tensor.name: tuple(tensor.dims) for tensor in model.graph.initializer}
    folded = {
        name: value.tolist()
        for name, value in network.state_dict().items()
        if stored.get(name) != value.shape and value.numel() <= 4096
    }
    description |= {"architecture": type(network).__name__, "folded": folded}
    model.metadata_props.add(key="daylit", value=json.dumps({**description, "training": training}))
    # Protobuf merges messages that follow one another, so the checksum can be the file's last bytes.
    tail = onnx.ModelProto(metadata_props=[onnx.StringStringEntryProto(key="sha256", value="0" * DIGEST_LENGTH)])
    body = model.SerializeToString() + tail.SerializeToString()[:-DIGEST_LENGTH]
    file.write(body + hashlib.sha256(body).hexdigest().encode())
