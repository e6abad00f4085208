"""Muon for convolutions. It makes each update orthogonal, which trains a small network in fewer steps than AdamW."""

from typing import Any

import torch
from torch import Tensor, nn


def with_muon(network: nn.Module, learning_rate: float, weight_decay: float) -> list[torch.optim.Optimizer]:
    """Return Muon for the kernels of a network that is laid out channels last, and AdamW for its biases.

    PyTorch's Muon takes only matrices, so it is given a view of each kernel with one row for each output.
    """
    kernels = [parameter for parameter in network.parameters() if parameter.ndim == 4]
    matrices = [_as_matrix(kernel.detach()) for kernel in kernels]

    def share_gradients(*_: Any) -> None:
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)

    muon = torch.optim.Muon(matrices, learning_rate, weight_decay, adjust_lr_fn="match_rms_adamw")
    muon.register_step_pre_hook(share_gradients)
    biases = [parameter for parameter in network.parameters() if parameter.ndim != 4]
    return [muon, torch.optim.AdamW(biases, learning_rate, weight_decay=0, fused=True)]


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
