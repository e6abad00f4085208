"""The network of Wang et al. (CVPR 2019), and the two rivals of its ablation."""

from typing import Literal

import torch
from torch import Tensor, nn

from daylit.nn.layers import conv_relu, full_precision, zero_conv
from daylit.nn.networks.mobilenet import standardise
from daylit.nn.networks.scene import normalising_gain
from daylit.nn.networks.vgg import convolutions
from daylit.pixels.grid import AFFINE_CHANNELS, DEPTH, neutral

#: The side of the network's input. Four poolings bring it to the grid's 16.
PAPER_SIZE = 256
#: The least illumination, which bounds the gain.
LEAST_LIGHT = 0.01
#: About the size of VGG's features, which are divided by it.
FEATURE_SIZE = 20
Output = Literal["illumination", "affine", "direct"]


class PaperNet(nn.Module):
    """Map N×4×256×256 thumbnails to grids, through VGG16 and a local and a global branch.

    The grid holds an illumination of at most 1 (the paper), HDRNet's `affine` transforms, or, for
    `direct` regression, affine transforms with nothing but an offset, which is then the result itself.
    """

    def __init__(self, vgg_weights: dict[str, Tensor], output: Output = "illumination") -> None:
        super().__init__()
        self.output = output
        self.vgg = convolutions(vgg_weights, poolings=4)
        width = next(layer for layer in reversed(self.vgg) if isinstance(layer, nn.Conv2d)).out_channels + 1
        self.local = nn.Sequential(conv_relu(width, 64), nn.Conv2d(64, 64, 3, padding=1))
        self.whole = nn.Sequential(
            conv_relu(width, 64, stride=2), conv_relu(64, 64, stride=2), nn.Flatten(),
            nn.Linear(64 * 16, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 64),
        )  # fmt: skip
        self.predict = zero_conv(64, DEPTH * (AFFINE_CHANNELS if output == "affine" else 3))

    def forward(self, thumbnail: Tensor) -> Tensor:
        return self.to_grid(self.encode(thumbnail))

    def encode(self, thumbnail: Tensor) -> Tensor:
        """Return VGG's features, which can be cached while it is frozen, and after them the input's darkness.

        VGG was made to ignore brightness, and is given a brightened copy. The grid starts from undoing the darkness.
        """
        gain = normalising_gain(thumbnail[:, :3])
        features = self.vgg(standardise((thumbnail[:, :3] * gain).clamp(0.0, 1.0))).float() / FEATURE_SIZE
        return torch.cat([features, gain.log().expand(-1, -1, *features.shape[2:])], 1)

    def to_grid(self, features: Tensor) -> Tensor:
        """Return the grid for `encode`'s features."""
        joined = (self.local(features) + self.whole(features)[:, :, None, None]).relu()
        with full_precision(features):
            cells = self.predict(joined.float()).unflatten(1, (-1, DEPTH))
            darkness = features[:, -1:, None].float()
            if self.output == "affine":
                return (cells + cells.new_tensor(neutral(AFFINE_CHANNELS)[:, :1, :1, :1].copy())) * darkness.exp()
            if self.output == "direct":
                return nn.functional.pad(cells.sigmoid()[:, :, None], (0, 0, 0, 0, 0, 0, 3, 0)).flatten(1, 2)
            light = LEAST_LIGHT + (1 - LEAST_LIGHT) * (cells - darkness).sigmoid()
            return torch.cat([light, torch.ones_like(light[:, :1])], 1)


class LastBlockNet(PaperNet):
    """The paper's network, in which VGG's last block learns on the cached features of the blocks before it.

    So that a CPU can afford that, VGG sees the thumbnail at a quarter of its size. It skips its last pooling, and its
    features are doubled in size, which gives as many cells.
    """

    def __init__(self, vgg_weights: dict[str, Tensor], output: Output = "illumination") -> None:
        super().__init__(vgg_weights, output)
        start = [index for index, layer in enumerate(self.vgg) if isinstance(layer, nn.MaxPool2d)][-2] + 1
        layers = list(self.vgg)
        self.vgg, self.last_block = nn.Sequential(*layers[:start]), nn.Sequential(*layers[start:-1])

    def encode(self, thumbnail: Tensor) -> Tensor:
        return super().encode(nn.functional.avg_pool2d(thumbnail, 4))

    def to_grid(self, features: Tensor) -> Tensor:
        learnt = self.last_block(features[:, :-1] * FEATURE_SIZE) / FEATURE_SIZE
        cells = torch.cat([learnt, features[:, -1:]], 1)
        return super().to_grid(nn.functional.interpolate(cells, scale_factor=2, mode="bilinear"))
