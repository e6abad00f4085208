"""The network that tells how much of a picture's roughness is noise, and how much is texture."""

import torch
from torch import Tensor, nn

from daylit.estimation.noise_level import PATCH
from daylit.nn.layers import conv_relu, zero_conv
from daylit.rendering.noise import LEVEL

#: Rounding to 8 bits leaves about this much roughness in the smoothest patch.
ROUNDING = 0.25 * LEVEL
#: The noise of a whole picture is at most this many times the roughness of the patches that it is judged by.
MOST = 1.5


def roughness(patches: Tensor) -> Tensor:
    """Return the deviation of the white noise that would be as rough as each of P×3×PATCH×PATCH patches.

    It is Immerkær's (1996) second difference, taken two pixels apart because demosaicing makes neighbours alike.
    """
    bends = patches[:, :, ::2, ::2].diff(2, 2).diff(2, 3)
    return (bends * bends).mean((1, 2, 3)).sqrt() / 6


class NoiseMeter(nn.Module):
    """Map N×3P×PATCH×PATCH, the red, green and blue of P patches of each picture, to N×1 deviations of noise.

    Each patch is divided by its own roughness, so the network sees its pattern apart from its strength. It weighs the
    patches, and says what share of their roughness is noise. So a picture with no roughness can have no noise.
    """

    def __init__(self) -> None:
        super().__init__()
        self.banks = nn.ModuleList(nn.Conv2d(3, 32, side, 4, bias=False) for side in (4, 8))
        self.patterns = nn.ModuleList(conv_relu(32, 32, kernel=1) for _ in self.banks)
        self.patch = nn.Sequential(conv_relu(67, 48, kernel=1), conv_relu(48, 32, kernel=1))
        self.weight = zero_conv(32, 1)
        self.share = nn.Sequential(conv_relu(64, 32, kernel=1), zero_conv(32, 1))

    def forward(self, planes: Tensor) -> Tensor:
        def by_picture(values: Tensor) -> Tensor:
            """Lay out each patch's C numbers as N×C×P×1."""
            return values.reshape(len(planes), planes.shape[1] // 3, -1, 1).transpose(1, 2)

        patches = planes.reshape(-1, 3, PATCH, PATCH)
        means, rough = patches.mean((2, 3), keepdim=True), roughness(patches) + ROUNDING
        scaled = (patches - means) * rough.reciprocal()[:, None, None, None]
        patterns = [
            by_picture(pattern((bank(scaled).abs() + 1).log()).mean((2, 3)))
            for bank, pattern in zip(self.banks, self.patterns, strict=True)
        ]
        level, strength = by_picture(means.mean(1)), by_picture(rough / LEVEL).log()
        told = [2 * level.sqrt() - 1, strength - 1, strength - strength.mean(2, keepdim=True)]
        seen = self.patch(torch.cat([*patterns, *told], 1))
        clipped = (level < LEVEL / 2) | (level > 0.98)  # black bars and burnt skies show nothing
        weights = (self.weight(seen).float() - strength - 20 * clipped).softmax(2)
        share = self.share(torch.cat([(weights * seen).sum(2, keepdim=True), seen.mean(2, keepdim=True)], 1)).float()
        noise = (weights * (strength.exp() * LEVEL - ROUNDING)).sum(2, keepdim=True) * MOST * share.sigmoid()
        return noise.relu().flatten(1)
