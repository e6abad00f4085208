"""Log chroma, in which a change of illuminant is a shift, and its histogram."""

import torch
from torch import Tensor, nn


def log_chroma(linear_rgb: Tensor) -> Tensor:
    """Map positive N×3×… values to N×2×…: log(R / G) and log(B / G)."""
    log = linear_rgb.log()
    return torch.cat([log[:, :1], log[:, 2:]], 1) - log[:, 1:2]


def from_log_chroma(chroma: Tensor) -> Tensor:
    """Invert `log_chroma`, giving vectors of unit length."""
    rgb = torch.cat([chroma[:, :1], torch.zeros_like(chroma[:, :1]), chroma[:, 1:]], 1).exp()
    return rgb / rgb.square().sum(1, keepdim=True).sqrt()


class ChromaHistogram(nn.Module):
    """Give five bins×bins planes: histograms of all pixels, bright pixels and edges, and the bins' places.

    Each pixel is shared linearly between the four nearest bins. The bins span ±`extent` in log chroma.
    """

    centres: Tensor

    def __init__(self, bins: int, extent: float) -> None:
        super().__init__()
        self.bins, self.extent = bins, extent
        axis = torch.linspace(-extent, extent, bins)
        centres = torch.stack(torch.meshgrid(axis, axis, indexing="ij"))[None]
        self.register_buffer("centres", centres, persistent=False)

    def forward(self, linear_rgb: Tensor, valid: Tensor) -> Tensor:
        level = linear_rgb.mean(1, keepdim=True)
        first, later = slice(-1), slice(1, None)
        corner, right, below = (..., first, first), (..., first, later), (..., later, first)
        edges = (linear_rgb[corner] - linear_rgb[right]).abs() + (linear_rgb[corner] - linear_rgb[below]).abs()
        strength = edges.mean(1, keepdim=True).clamp(min=1e-20).sqrt()  # the floor keeps gradients finite
        edge_weight = valid[corner] * valid[right] * valid[below] * strength
        pixels = self.weighted(linear_rgb, torch.cat([valid, valid * level.square()], 1))
        places = self.centres.expand(linear_rgb.shape[0], -1, -1, -1)
        return torch.cat([pixels, self.weighted(edges + 1e-4, edge_weight), places], 1)

    def weighted(self, linear_rgb: Tensor, weights: Tensor) -> Tensor:
        """Return a histogram for each plane of `weights`. A root evens out the counts, to a size of about 1."""
        last = self.bins - 1
        place = ((log_chroma(linear_rgb).flatten(2) / self.extent + 1) * (last / 2)).clamp(0.0, last - 1e-3)
        low = place.floor()
        u, v = (place - low).split(1, 1)
        first = (low[:, :1] * self.bins + low[:, 1:]).long()
        index = torch.cat([first, first + 1, first + self.bins, first + self.bins + 1], 2)
        weights = weights.flatten(2)
        near, far = weights * (1 - u), weights * u
        shares = torch.cat([near * (1 - v), near * v, far * (1 - v), far * v], 2)
        counts = shares.new_zeros(shares.shape[0], shares.shape[1], self.bins**2)
        counts = counts.scatter_add(2, index.expand_as(shares), shares)
        density = counts / (counts.sum(2, keepdim=True) + 1e-6) + 1e-6  # the root is infinitely steep at zero
        return (self.bins / 2 * density.sqrt()).unflatten(2, (self.bins, self.bins))
