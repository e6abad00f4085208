"""VGG and AlexNet, built from whichever of their weights are given, in timm's layout or torchvision's.

They are written out here because timm needs torchvision, which does not import beside every CPU build of PyTorch.
"""

from itertools import pairwise

from torch import Tensor, nn

from daylit.nn.networks.mobilenet import standardise


def convolutions(weights: dict[str, Tensor], poolings: int | None = None) -> nn.Sequential:
    """Return the convolutional part, up to and with that many poolings, or all of it.

    Layers are numbered in order, so a convolution whose successor is three on is followed by a ReLU and a pooling.
    """
    numbers = sorted(
        int(key.split(".")[1]) for key in weights if key.startswith("features.") and key.endswith(".weight")
    )
    if not numbers or any(weights[f"features.{number}.weight"].ndim != 4 for number in numbers):
        raise ValueError("these are not the weights of VGG without batch normalisation, or of AlexNet")
    is_alexnet = weights["features.0.weight"].shape[-1] == 11
    layers: list[nn.Module] = []
    for number, following in pairwise([*numbers, numbers[-1] + 3]):
        outputs, inputs, kernel, _ = weights[f"features.{number}.weight"].shape
        conv = nn.Conv2d(inputs, outputs, kernel, *((4, 2) if kernel == 11 else (1, kernel // 2)))
        conv.load_state_dict({part: weights[f"features.{number}.{part}"] for part in ("weight", "bias")})
        layers += [conv, nn.ReLU(inplace=True)]
        if following == number + 3:
            layers.append(nn.MaxPool2d(3 if is_alexnet else 2, 2))
            if sum(isinstance(layer, nn.MaxPool2d) for layer in layers) == poolings:
                break
    return nn.Sequential(*layers)


class DeepFeatures(nn.Module):
    """Map N×3×224×224 values in [0, 1] to the first `depth` of fc6 and fc7, after their ReLUs, and fc8."""

    def __init__(self, weights: dict[str, Tensor], depth: int = 3) -> None:
        super().__init__()
        self.convolutions = convolutions(weights)
        names = [
            key.removesuffix(".weight")
            for key in sorted(weights)
            if key.startswith("classifier.") and key.endswith(".weight")
        ]
        self.dense = nn.ModuleList()
        for name in (names or ["pre_logits.fc1", "pre_logits.fc2", "head.fc"])[:depth]:
            if f"{name}.weight" not in weights:
                raise ValueError("these weights have no fully connected layers")
            matrix = weights[f"{name}.weight"].flatten(1)
            layer = nn.Linear(matrix.shape[1], matrix.shape[0], device="meta")
            layer.load_state_dict({"weight": matrix.float(), "bias": weights[f"{name}.bias"].float()}, assign=True)
            self.dense.append(layer)

    def forward(self, picture: Tensor) -> list[Tensor]:
        features = [self.convolutions(standardise(picture)).flatten(1)]
        for index, layer in enumerate(self.dense):
            features.append(layer(features[-1]).relu() if index < 2 else layer(features[-1]))
        return features[1:]
