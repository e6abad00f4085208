"""The deep features of linear pictures and of their patches, cached for each picture."""

import hashlib
import io
from collections.abc import Iterable
from itertools import product

import numpy as np
import torch
from platformdirs import user_cache_path
from rich.console import Console
from rich.progress import track
from torch import Tensor

from daylit.errors import ModelError
from daylit.estimation.camera_illuminant import reduce
from daylit.nn.networks.vgg import DeepFeatures
from daylit.pixels.types import Floats
from daylit.runtime.atomic import write_bytes
from daylit.training.data.pairs import stacked
from daylit.training.hub import pretrained_weights, reporting_wrong_weights
from daylit.training.illuminant.camera_sets import IlluminantSet
from daylit.training.loop import mixed_precision
from daylit.training.papers.backbones import BackboneFeatures

INPUT = 224
#: The paper cuts 224-pixel patches from a picture of 1000×667. These are the same shares of any picture's sides.
PATCH = (224 / 667, 224 / 1000)
#: The windows that fit in it side by side, and the number cut at random.
PATCH_GRID, RANDOM_PATCHES = (2, 4), 4
#: A picture is scaled to this mean and clipped at 1. Each channel's clipped share then tells its colour, which a
#: network made to ignore lighting passes on best. It was chosen on a camera of the NUS set.
MEAN = 1.5


def prepare(linear_rgb: Tensor) -> Tensor:
    """Bring N×3×H×W linear pictures to one brightness and to the network's size."""
    scaled = (linear_rgb * (MEAN / (linear_rgb.mean((1, 2, 3), keepdim=True) + 1e-6))).clamp(0.0, 1.0)
    return torch.nn.functional.interpolate(scaled, size=(INPUT, INPUT), mode="bilinear")


def views(picture: Floats, kind: str, rng: np.random.Generator) -> list[Floats]:
    """Return the `whole` picture, or its `regular` or its `random` patches, each at its own size up to 224."""
    if kind == "whole":
        return [reduce(picture, min(INPUT, max(picture.shape[:2])))]
    square = reduce(picture, min(1000, max(picture.shape[:2])))
    height, width = (max(1, round(share * len(square))) for share in PATCH)
    places: Iterable[Iterable[float]] = rng.random((RANDOM_PATCHES, 2))
    if kind == "regular":
        places = product(*((np.arange(count) + 0.5) / count for count in PATCH_GRID))
    corners = [(round(y * (len(square) - height)), round(x * (len(square) - width))) for y, x in places]
    return [square[top : top + height, left : left + width] for top, left in corners]


class Extractor:
    """A pretrained network that is never fine-tuned. `layers` gives the name and the width of each kind of feature."""

    def __init__(self, weights: str) -> None:
        self.tensors = tensors = pretrained_weights(weights)
        network: torch.nn.Module
        if "features.0.weight" in tensors:
            with reporting_wrong_weights(weights):
                network = DeepFeatures(tensors)
            names = ["fc6", "fc7", "fc8"]
        else:
            network, names = BackboneFeatures(weights), ["pooled"]
        self.network = network.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        with torch.no_grad():
            widths = [part.shape[1] for part in network(torch.zeros(1, 3, INPUT, INPUT))]
        self.layers = dict(zip(names, widths, strict=True))
        self._identity = b"".join(tensors[name].flatten()[:64].float().numpy().tobytes() for name in sorted(tensors))

    @classmethod
    def with_fc6(cls, weights: str) -> "Extractor":
        """Load VGG or AlexNet, and refuse any other network."""
        if "fc6" not in (extractor := cls(weights)).layers:
            raise ModelError(weights, "has no fc6; this needs VGG or AlexNet")
        return extractor

    @torch.no_grad()
    def _of_views(self, pictures: list[Floats]) -> Floats:
        prepared = prepare(stacked(pictures))
        key = hashlib.sha256(self._identity + prepared[..., ::3, ::3].numpy().tobytes()).hexdigest()
        path = user_cache_path("daylit") / "features" / f"{key}.npy"
        if path.exists():
            return np.load(path)
        with mixed_precision(prepared.device):
            features = torch.cat(self.network(prepared.contiguous(memory_format=torch.channels_last)), 1).half().numpy()
        file = io.BytesIO()
        np.save(file, features)
        write_bytes(path, file.getvalue())
        return features

    def __call__(self, pictures: IlluminantSet, kind: str = "whole") -> dict[str, Floats]:
        """Return each layer's N×views×D features, scaled to unit length."""
        rng, console = np.random.default_rng(0), Console(stderr=True)
        with mixed_precision(torch.device("cpu")):  # one block, so that the weights are converted once
            joined = np.stack(
                [
                    self._of_views(views(read(), kind, rng))
                    for read in track(pictures.readers, f"Features ({kind})", console=console)
                ]
            )
        ends = np.cumsum(list(self.layers.values()))[:-1]
        layers = np.split(joined.astype(np.float32), ends, axis=2)
        return {
            name: layer / (np.linalg.norm(layer, axis=2, keepdims=True) + 1e-9)
            for name, layer in zip(self.layers, layers, strict=True)
        }
