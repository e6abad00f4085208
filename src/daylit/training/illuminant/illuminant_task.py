"""Training the fast illuminant network, for any camera or for one."""

import numpy as np
import torch
from torch import Tensor, nn

from daylit.errors import DataError
from daylit.estimation.camera_illuminant import SIZE
from daylit.nn import CameraNet, IlluminantNet, pretrained
from daylit.nn.losses import angle
from daylit.pixels.metrics import angular_error
from daylit.pixels.types import Floats
from daylit.training.illuminant.camera_sets import IlluminantSet
from daylit.training.loop import Schedule, TrainingTask
from daylit.training.run import Run

ANY_CAMERA = Schedule(steps=24000, batch=32, learning_rate=2e-3, weight_decay=0.05)
ONE_CAMERA = Schedule(steps=7000, batch=32, learning_rate=1e-3, weight_decay=0.05)


class IlluminantTask(TrainingTask):
    """Learn illuminants from `train`. With `any_camera`, each example is shown through an invented sensor."""

    def __init__(
        self, network: IlluminantNet, train: IlluminantSet, held_out: IlluminantSet | None, any_camera: bool
    ) -> None:
        self.network, self.held_out, self.any_camera = network, held_out, any_camera
        self.recipe = {"any_camera": any_camera, "data": train.describe()}
        self.lights = torch.from_numpy(train.illuminants).float()
        self.balanced = torch.from_numpy(train.images).permute(0, 3, 1, 2) / self.lights[:, :, None, None]
        # A camera with ten times the photos is seen about three times as often.
        _, camera, counts = np.unique(train.cameras, return_inverse=True, return_counts=True)
        odds = counts[camera] ** -0.5
        self.odds = odds / odds.sum()

    def batch(self, rng: np.random.Generator, size: int) -> tuple[Tensor, ...]:
        chosen = rng.choice(len(self.odds), size, p=self.odds)
        images, lights = _cropped(self.balanced, chosen, rng), self.lights[chosen]
        # Mostly a scene keeps its own light, since what it shows is evidence of that light.
        other = self.lights[rng.integers(len(self.lights), size=size)]
        share = (torch.rand(size, 1) < 0.25) * torch.rand(size, 1) if self.any_camera else torch.rand(size, 1) < 0.1
        lights, images = lights * (other / lights) ** share.float(), _collaged(images)
        if self.any_camera:
            images, lights = _through_invented_sensors(images, lights)
        return images * lights[:, :, None, None], lights

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        images, lights = batch
        degrees = angle(network(images), lights).rad2deg()
        # Concave past the error to be expected, so that scenes under two lights do not pull the easy ones off.
        return (degrees / (4 if self.any_camera else 1)).log1p().mean()

    def validate(self, network: nn.Module) -> dict[str, float]:
        if self.held_out is None:
            return {}
        errors = errors_on(network, self.held_out)
        return {"mean": float(errors.mean()), "median": float(np.median(errors))}


def errors_on(network: nn.Module, pictures: IlluminantSet) -> Floats:
    """Return a network's angular error on each picture."""
    images = torch.from_numpy(pictures.images).permute(0, 3, 1, 2)
    return angular_error(torch.cat([network(part) for part in images.split(128)]).numpy(), pictures.illuminants)


def camera_task(train: IlluminantSet, held_out: IlluminantSet | None) -> IlluminantTask:
    """Set the shipped network up to be tuned to the cameras of `train`."""
    network = CameraNet()
    network.load_state_dict(pretrained("illuminant").state_dict(), strict=False)
    network.remember(torch.from_numpy(train.illuminants))
    return IlluminantTask(network, train, held_out, any_camera=False)


def train_illuminant(run: Run, pictures: IlluminantSet, any_camera: bool) -> None:
    """Train for every camera from nothing, or tune the shipped network to the cameras of `pictures`."""
    if len(pictures) < 2:
        raise DataError("the set", "needs at least two pictures")
    train, held_out = pictures.split()
    task = IlluminantTask(IlluminantNet(), train, held_out, any_camera) if any_camera else camera_task(train, held_out)
    run.train(task, ANY_CAMERA if any_camera else ONE_CAMERA, "illuminant", SIZE, method="fast")


def _cropped(images: Tensor, chosen: np.ndarray, rng: np.random.Generator) -> Tensor:
    """Cut crops of one random size, mirrored at random. They are not resized, which would blur them."""
    full = images.shape[-1]
    height, width = (full - 8 * rng.integers(4, size=2)).tolist()
    crops = []
    for index in chosen:
        top, left = rng.integers(full - height + 1), rng.integers(full - width + 1)
        crop = images[index, :, top : top + height, left : left + width]
        crops.append(crop.flip(2) if rng.random() < 0.5 else crop)
    batch = torch.stack(crops)
    return batch.transpose(2, 3) if rng.random() < 0.25 else batch


def _collaged(balanced: Tensor) -> Tensor:
    """Shade each picture unevenly, in a slightly uneven colour, and give half of them a part of another."""
    count = len(balanced)
    fields = nn.functional.interpolate(torch.randn(count, 3, 3, 3), balanced.shape[2:], mode="bilinear")
    shade, tint, cut = fields.split(1, 1)
    shaded = balanced * (0.7 * shade * torch.rand(count, 1, 1, 1) + 0.05 * tint * torch.randn(count, 3, 1, 1)).exp()
    shaded = shaded / (shaded.mean((1, 2, 3), keepdim=True) + 1e-6)
    other = shaded.roll(1, 0) * (0.5 * torch.randn(count, 1, 1, 1)).exp()
    return torch.where((cut > 0.2) & (torch.rand(count, 1, 1, 1) < 0.5), other, shaded)


def _through_invented_sensors(balanced: Tensor, lights: Tensor) -> tuple[Tensor, Tensor]:
    """Vary what differs between cameras: channel gains, a few of them widely, how far channels overlap, and black."""
    count, grey = len(balanced), torch.full((3, 3), 1 / 3)
    lights = lights * (torch.where(torch.rand(count, 1) < 0.65, 0.06, 0.2) * torch.randn(count, 3)).exp()
    # A change of saturation plus some mixing of channels, both of which keep grey grey.
    mixing, saturation = 0.06 * torch.randn(count, 3, 3), (0.2 * torch.randn(count, 1, 1)).exp()
    matrices = grey + saturation * (torch.eye(3) - grey) + mixing - mixing.mean(2, keepdim=True)
    images = torch.einsum("nij,njhw->nihw", matrices, balanced)
    flare = 0.02 * torch.randn(count, 1, 1, 1) * images.mean((1, 2, 3), keepdim=True)
    images = images + flare * (lights.mean(1, keepdim=True) / lights)[:, :, None, None]
    return images.clamp(min=1e-5) * (balanced.amin(1, keepdim=True) > 0), lights
