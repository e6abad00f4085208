"""Model files as PyTorch modules, to fine-tune or to put in front of another network."""

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from daylit.estimation import policy
from daylit.nn.balance import without_cast
from daylit.nn.networks.denoiser import Denoiser
from daylit.nn.networks.exposure import LightNet
from daylit.nn.networks.illuminant import CameraNet, IlluminantNet
from daylit.nn.networks.look import LookNet
from daylit.nn.networks.noise_meter import NoiseMeter
from daylit.nn.networks.steered import SteeredDenoiser
from daylit.nn.slicing import apply_grid, thumbnail
from daylit.runtime.model_file import Network, load
from daylit.settings import PathLike, PixelSettings

ARCHITECTURES = {
    kind.__name__: kind for kind in (LightNet, LookNet, IlluminantNet, CameraNet, NoiseMeter, Denoiser, SteeredDenoiser)
}


class FixedGraph(nn.Module):
    """A model file whose architecture `daylit.nn` does not define. It runs on the CPU, and cannot be trained."""

    def __init__(self, file: Network) -> None:
        super().__init__()
        self.file = file

    def forward(self, batch: Tensor) -> Tensor:
        return batch.new_tensor(np.stack([self.file(planes) for planes in batch.detach().float().cpu().numpy()]))


def pretrained(kind: str = "exposure", path: PathLike | None = None) -> nn.Module:
    """Load a network as a PyTorch module.

    Parameters
    ----------
    kind
        "exposure", "illuminant", "noise" or "denoise".
    path
        A file from `daylit train`. By default, the shipped network of that kind.

    Returns
    -------
    torch.nn.Module
        In evaluation mode. The papers' models, and those of an architecture that daylit no longer defines, give
        their results but have no parameters.

    Raises
    ------
    ModelError
        If the file is missing, damaged, or of another kind.

    Examples
    --------
    >>> pretrained("exposure")(thumbnail(torch.rand(2, 3, 40, 60))).shape
    torch.Size([2, 4, 8, 16, 16])
    """
    file = load(kind, path)
    if file.metadata["architecture"] not in ARCHITECTURES:
        return FixedGraph(file)
    network = ARCHITECTURES[file.metadata["architecture"]]()
    stored = onnx.load_model_from_string(file.path.read_bytes()).graph.initializer
    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stored} | file.metadata["folded"]
    network.load_state_dict({name: torch.tensor(values[name]) for name in network.state_dict()})
    return network.eval()


class Enhancer(nn.Module):
    """What `daylit.fix` does, less its denoising, as a differentiable module from N×3×H×W sRGB in [0, 1] to the same.

    Parameters
    ----------
    model
        A file from `daylit train exposure`, in place of the shipped model.
    white_balance
        Whether to remove casts.
    sensitivity
        The same as for `daylit.fix`.

    Raises
    ------
    ModelError, OptionError
        As `daylit.fix` does.

    Examples
    --------
    >>> Enhancer()(torch.full((2, 3, 40, 60), 0.1)).shape
    torch.Size([2, 3, 40, 60])
    """

    def __init__(self, model: PathLike | None = None, white_balance: bool = True, sensitivity: float = 0.5) -> None:
        super().__init__()
        self.white_balance, self.sensitivity = white_balance, PixelSettings(sensitivity=sensitivity).sensitivity
        self.exposure, file = pretrained("exposure", model), load("exposure", model)
        self.size, self.follows_shipped = file.size, file.follows_shipped
        # A look is for every picture. Any other model that gives a grid alone leaves the judging to the shipped one.
        is_judged_apart = not (file.predicts or file.sets_colour)
        self.predictor = pretrained("exposure") if is_judged_apart else None
        self.eval()

    def forward(self, srgb: Tensor) -> Tensor:
        predictor = self.predictor or self.exposure
        if not isinstance(predictor, LightNet):
            return apply_grid(self.exposure(thumbnail(srgb, self.size)), srgb)
        prediction = predictor.predict(small := thumbnail(srgb))
        if self.white_balance:
            light = policy.illuminant_at(prediction, policy.decide(prediction, self.sensitivity).colour)
            srgb, small = without_cast(srgb, light), torch.cat([without_cast(small[:, :3], light), small[:, 3:]], 1)
            prediction = policy.with_tones_from(prediction, predictor.predict(small))
        shares = policy.decide(prediction, self.sensitivity)
        if not self.predictor:
            return apply_grid(policy.grid_at(prediction, shares.tone), srgb)
        start = apply_grid(policy.grid_at(prediction, shares.tone), srgb) if self.follows_shipped else srgb
        own = apply_grid(self.exposure(thumbnail(start, self.size)), start)
        return torch.lerp(srgb, own, policy.is_photo(prediction)[:, None, None, None])
