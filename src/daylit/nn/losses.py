"""The three losses of Wang et al. (CVPR 2019), on N×3×H×W tensors in [0, 1].

The paper writes sums. These are means, so that their sizes do not depend on the crop or the batch.
"""

import torch
from torch import Tensor, nn

#: The paper's θ and ε in the smoothness weights.
EDGE_SENSITIVITY, EDGE_FLOOR = 1.2, 1e-4
#: Added before taking the logarithm of the input, which has zeros: one 8-bit level.
LOG_OFFSET = 1 / 255


def reconstruction_loss(image: Tensor, illumination: Tensor, target: Tensor) -> Tensor:
    """Return Lr, the mean of (I − S·T)²."""
    return (image - illumination * target).square().mean()


def smoothness_loss(image: Tensor, illumination: Tensor) -> Tensor:
    """Return Ls, the mean of w·(∂S)² along x plus that along y, with w = 1 / (|∂ log I|^1.2 + 0.0001)."""
    log = (image + LOG_OFFSET).log()
    along = [
        (illumination.diff(dim=axis).square() / (log.diff(dim=axis).abs() ** EDGE_SENSITIVITY + EDGE_FLOOR)).mean()
        for axis in (2, 3)
    ]
    return along[0] + along[1]


def angle(first: Tensor, second: Tensor) -> Tensor:
    """Return the angle in radians between colours along axis 1. It is zero where either is black.

    The arctangent keeps a finite gradient at zero, where the arccosine's is infinite.
    """
    sine = torch.linalg.cross(first, second, dim=1).square().sum(1).add(1e-18).sqrt()
    return torch.atan2(sine, (first * second).sum(1) + 1e-6)


def colour_loss(output: Tensor, target: Tensor) -> Tensor:
    """Return Lc, the mean angle in radians between each pixel's colour and its target's."""
    return angle(output, target).mean()


class IlluminationLoss(nn.Module):
    """The weighted sum of Lr, Ls and Lc. The default weights are the paper's.

    On dark photos the plain means differ in size a thousandfold, and Lr all but vanishes. If `balanced`, Lr and Ls
    are taken relative to each input's mean square, and the weights of Ls are scaled to at most 1.
    """

    def __init__(
        self, reconstruction: float = 1.0, smoothness: float = 2.0, colour: float = 1.0, balanced: bool = True
    ) -> None:
        super().__init__()
        self.balanced = balanced
        self.reconstruction, self.smoothness, self.colour = reconstruction, smoothness, colour

    def forward(self, image: Tensor, illumination: Tensor, target: Tensor) -> Tensor:
        size = image.square().mean((1, 2, 3), keepdim=True).sqrt() + LOG_OFFSET if self.balanced else 1.0
        total = self.reconstruction * reconstruction_loss(image / size, illumination / size, target)
        if self.smoothness:
            scale = EDGE_FLOOR if self.balanced else 1.0
            total = total + self.smoothness * scale * smoothness_loss(image, illumination / size)
        if self.colour:
            total = total + self.colour * colour_loss(image / illumination, target)
        return total
