"""The features of networks that are newer than the paper, for its Table II. They load through `transformers`."""

import torch
from torch import Tensor, nn

from daylit.errors import ModelError, needs_extra


class BackboneFeatures(nn.Module):
    """Map N×3×224×224 values in [0, 1] to the features that the network's classifier would be given.

    Those are a transformer's class token, or the mean of a convolutional network's last map.
    """

    def __init__(self, source: str) -> None:
        super().__init__()
        with needs_extra("papers", "a network other than VGG or AlexNet"):
            from transformers import AutoModel, ImageProcessingMixin
        try:
            self.network = AutoModel.from_pretrained(source, use_safetensors=True, trust_remote_code=False)
            # The processor's settings are read, and not the processor itself, which would need torchvision.
            settings, _ = ImageProcessingMixin.get_image_processor_dict(source)
            self.mean, self.deviation = (
                torch.tensor(settings[f"image_{key}"])[:, None, None] for key in ("mean", "std")
            )
        except (OSError, KeyError, ValueError) as error:
            raise ModelError(source, "not VGG, AlexNet, or a network for pictures that transformers loads") from error

    def forward(self, picture: Tensor) -> list[Tensor]:
        last = self.network((picture - self.mean) / self.deviation).last_hidden_state
        return [last.mean((2, 3)) if last.ndim == 4 else last[:, 0]]
