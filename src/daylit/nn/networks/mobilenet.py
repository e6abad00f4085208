"""The first stages of MobileNetV4-Conv-Small (Qin et al. 2024), with batch normalisation folded away.

It is written out here because timm needs torchvision, which does not import beside every CPU build of PyTorch.
"""

import torch
from torch import Tensor, nn

#: The ImageNet weights that training starts from, on Hugging Face.
PRETRAINED = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
#: The mean and deviation of ImageNet's channels, which pretrained encoders expect to be removed.
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def standardise(srgb: Tensor) -> Tensor:
    """Scale N×3×H×W values in [0, 1] as ImageNet encoders expect."""
    return (srgb - srgb.new_tensor(IMAGENET_MEAN)[:, None, None]) / srgb.new_tensor(IMAGENET_DEVIATION)[:, None, None]


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups)
    return conv.requires_grad_(groups == 1)  # a CPU spends most of a step on depthwise weights' gradients


class _Bottleneck(nn.Sequential):
    """An inverted bottleneck, with depthwise convolutions of size `before` and `within` (0 for none)."""

    def __init__(self, inputs: int, wide: int, outputs: int, before: int, within: int, stride: int = 1) -> None:
        layers: list[nn.Module] = [_conv(inputs, inputs, before, groups=inputs)] if before else []
        layers += [_conv(inputs, wide, 1), nn.ReLU(inplace=True)]
        if within:
            # The same as a strided convolution, whose backward pass is twenty times slower on a CPU.
            every_second = [nn.AvgPool2d(1, stride)] if stride > 1 else []
            layers += [_conv(wide, wide, within, groups=wide), *every_second, nn.ReLU(inplace=True)]
        super().__init__(*layers, _conv(wide, outputs, 1))
        self.residual = stride == 1

    def forward(self, features: Tensor) -> Tensor:
        changed = super().forward(features)
        return features + changed if self.residual else changed


class MobileNet(nn.Module):
    """Map N×3×H×W sRGB to 96 features at a sixteenth of its size and 128 at a thirty-second."""

    def __init__(self) -> None:
        super().__init__()
        stem = [(3, 32, 3, 2), (32, 32, 3, 2), (32, 32, 1), (32, 96, 3, 2), (96, 64, 1)]
        self.stem = nn.Sequential(*(part for shape in stem for part in (_conv(*shape), nn.ReLU(inplace=True))))
        self.middle = nn.Sequential(
            _Bottleneck(64, 192, 96, 5, 5, stride=2),
            *(_Bottleneck(96, 192, 96, 0, 3) for _ in range(4)),
            _Bottleneck(96, 384, 96, 3, 0),
        )
        self.deep = nn.Sequential(_Bottleneck(96, 576, 128, 3, 3, stride=2), _Bottleneck(128, 512, 128, 5, 5))
        for early in (self.stem, self.middle[0]):
            early.requires_grad_(False)  # they are most of the work, and edges need no retraining

    def forward(self, srgb: Tensor) -> tuple[Tensor, Tensor]:
        middle = self.middle(self.stem(standardise(srgb).contiguous(memory_format=torch.channels_last)))
        return middle, self.deep(middle)

    @torch.no_grad()
    def load_timm(self, weights: dict[str, Tensor]) -> None:
        """Take the weights of `PRETRAINED`, folding each normalisation into the convolution before it."""
        plain = [f"blocks.{stage}.{block}" for stage in (0, 1) for block in (0, 1)]
        names = [("conv_stem", "bn1")] + [(f"{block}.conv", f"{block}.bn1") for block in plain]
        for block in [f"blocks.2.{index}" for index in range(6)] + ["blocks.3.0", "blocks.3.1"]:
            parts = [f"{block}.{part}" for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj")]
            names += [(f"{part}.conv", f"{part}.bn") for part in parts if f"{part}.conv.weight" in weights]
        convolutions = [module for module in self.modules() if isinstance(module, nn.Conv2d)]
        for conv, (source, norm) in zip(convolutions, names, strict=True):
            scale = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + 1e-5).sqrt()
            conv.weight.copy_(weights[f"{source}.weight"] * scale[:, None, None, None])
            conv.get_parameter("bias").copy_(weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale)
