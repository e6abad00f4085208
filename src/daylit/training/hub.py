"""Pretrained weights, from a safetensors file or by name from Hugging Face."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from daylit.errors import ModelError, as_file_error
from daylit.nn.networks.mobilenet import PRETRAINED, MobileNet


def pretrained_weights(source: str) -> dict[str, Tensor]:
    """Load the file at `source`, or the `model.safetensors` of the folder or Hugging Face repository of that name."""
    path = str(Path(source, "model.safetensors")) if Path(source).is_dir() else source
    if not (Path(source).exists() or source.lower().endswith(".safetensors")):
        try:
            path = hf_hub_download(source, "model.safetensors")
        except Exception as error:  # the hub's errors and its HTTP client's share no base class
            cause = f"not a file, and Hugging Face did not supply it ({type(error).__name__})"
            raise ModelError(source, cause) from error
    with as_file_error(source, ModelError):
        try:
            return load_file(path)
        except SafetensorError as error:
            raise ModelError(source, "not a safetensors file, or a damaged one") from error


@contextmanager
def reporting_wrong_weights(source: str) -> Iterator[None]:
    """Report weights that do not fit the network built inside the block."""
    try:
        yield
    except (KeyError, ValueError, RuntimeError) as error:
        raise ModelError(source, f"the weights of another network ({error})") from error


def load_mobilenet(encoder: MobileNet, source: str | None) -> None:
    """Give an encoder its ImageNet weights."""
    with reporting_wrong_weights(source or PRETRAINED):
        encoder.load_timm(pretrained_weights(source or PRETRAINED))
