"""Training the denoiser on real dark photos, and on good ones darkened as a camera would have shot them."""

import io
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter
from torch import Tensor, nn
from torch.nn import functional

from daylit.errors import DataError
from daylit.nn.layers import full_precision
from daylit.nn.networks.denoiser import Denoiser
from daylit.pixels.types import Floats, Pixels, from_unit, highest, to_unit
from daylit.rendering.noise import CENTRE, measure_noise, pack
from daylit.training.data.camera import Rng, ToneCurve, log_uniform
from daylit.training.data.corpus import LONGEST, Corpus, load_corpus
from daylit.training.data.pairs import Pair, pick
from daylit.training.data.reading import pictures_in, read_rgb
from daylit.training.loop import Schedule, TrainingTask
from daylit.training.run import Run

SCHEDULE = Schedule(steps=30000, batch=16, learning_rate=3e-3, weight_decay=0.01)
#: A dark photo, the same lifted, its clean version, its measured noise, and the gain of its blacks.
Example = tuple[Pixels, Pixels, Pixels, float, float]
#: The sides of an invented example and of a training crop, in pixels.
SHOT, CROP = 176, 64
#: How many dark shots are invented from each good photo, and the share of crops that come from real ones.
SHOTS_PER_PHOTO, REAL_SHARE = 4, 0.5
#: A real pair is used if at least this share of its target's fine detail is found in the same place in its input.
ALIGNED = 0.75


def real_example(pair: Pair) -> Example | None:
    """Lift a real dark photo to its target's brightness, and give the target the lifted photo's tones.

    What then differs is noise alone, so the network learns no exposure, contrast or white balance.
    A pair whose frames do not quite line up would teach it to blur, and gives None.
    """
    dark, target = to_unit(pair.input), to_unit(pair.target)
    gain = float(target.mean() / dark.mean()) * ((highest(dark)[..., None] + 0.01) / (dark.mean() + 0.01)) ** -0.15
    lifted = from_unit(dark * gain)
    # Fit each channel locally as a line in the target's, on copies that are too soft to hold noise.
    target_blur, lifted_blur = (_blurred(side, 4) for side in (target, to_unit(lifted)))
    mean_theirs, mean_ours, square, product = (
        _blurred(part, 32) for part in (target_blur, lifted_blur, target_blur * target_blur, target_blur * lifted_blur)
    )
    slope = (product - mean_theirs * mean_ours + 1e-4) / (square - mean_theirs**2 + 1e-4)
    clean = from_unit(_blurred(slope, 16) * target + _blurred(mean_ours - slope * mean_theirs, 16))
    fine = [(grey := to_unit(side[..., 1:2])) - _blurred(grey, 3) for side in (lifted, clean)]
    if np.vdot(*fine) < ALIGNED * np.vdot(fine[1], fine[1]):
        return None
    return pair.input, lifted, clean, measure_noise(pair.input), float(gain.max())


def _blurred(values: Floats, pixels: int) -> Floats:
    planes = torch.from_numpy(values).permute(2, 0, 1)[None]
    small = functional.interpolate(planes, scale_factor=1 / pixels, mode="bilinear", antialias=True)
    return functional.interpolate(small, values.shape[:2], mode="bilinear")[0].permute(1, 2, 0).numpy()


def invented_example(rng: Rng, photo: Pixels) -> Example:
    """Shoot part of a good photo in poor light: shot and read noise, demosaicing, few levels and JPEG."""
    side = round(min(min(photo.shape[:2]), SHOT * log_uniform(rng, 0.5, 2)))  # large photos are soft up close
    top, left = (int(rng.integers(length - side + 1)) for length in photo.shape[:2])
    part = Image.fromarray(photo[top : top + side, left : left + side])
    curve = ToneCurve.draw(rng)
    light = curve.invert(to_unit(np.asarray(part.resize((SHOT, SHOT), Image.Resampling.LANCZOS))))
    light *= 2 ** -rng.uniform(0, 2.5) if rng.random() < 0.5 else 1  # a lifted night scene is still dim
    bright, light = curve.render(light), light * 2 ** -rng.uniform(1, 5)
    clean = curve.render(light)

    grain = rng.standard_normal(light.shape, np.float32)
    luma, blur = grain.mean(2, keepdims=True), log_uniform(rng, 0.5, 4)
    parts = [(luma, log_uniform(rng, 0.3, 1)), (grain - luma, blur)]
    fine, blotches = (gaussian_filter(part, (width, width, 0)) for part, width in parts)
    grain = fine / fine.std() + blotches / blotches.std() * rng.uniform(0.1, 1.2) / blur**0.5
    level = float(light.mean()) + 1e-4
    deviation = log_uniform(rng, 0.015, 0.45) * np.sqrt(level * (light + level * log_uniform(rng, 0.05, 1)))
    dark = from_unit(curve.render(light + deviation * grain))
    if rng.random() < 0.75:
        file = io.BytesIO()
        Image.fromarray(dark).save(file, "JPEG", quality=int(rng.uniform(65, 99)), subsampling=pick(rng, [0, 1, 2, 2]))
        dark = np.asarray(Image.open(file))

    gain, power = float(bright.mean() / clean.mean()), rng.uniform(0, 0.3)

    def lift(srgb: Floats) -> Floats:
        return srgb * gain * ((srgb.max(2, keepdims=True) + 0.02) / (clean.mean() + 0.02)) ** -power

    return dark, from_unit(lift(to_unit(dark))), from_unit(lift(clean)), measure_noise(dark), gain


def _crop(rng: Rng, example: Example, side: int) -> tuple[Floats, Floats]:
    *pictures, noise, toe_gain = example
    top, left = (rng.integers(length - side + 1) for length in example[0].shape[:2])
    down, across = rng.choice([-1, 1], 2)
    dark, lifted, clean = (p[top : top + side, left : left + side][::down, ::across] for p in pictures)
    return pack(dark, lifted, noise * 2 ** rng.normal(0, 0.2), toe_gain), to_unit(clean).transpose(2, 0, 1)


def _cleaned(network: nn.Module, packed: Tensor) -> Tensor:
    return functional.pixel_shuffle((packed[:, :12] + float(CENTRE)) / 2 + network(packed).float(), 2).contiguous()


def _similarity(first: Tensor, second: Tensor) -> Tensor:
    """Return SSIM's contrast and structure term over 4×4 blocks. In a loss it keeps texture that L1 smooths away."""
    moments = torch.cat([first, second, first * first + second * second, first * second], 1)
    blocks = moments.unflatten(2, (-1, 4)).mean(3).unflatten(3, (-1, 4)).mean(4)
    mean_first, mean_second, squares, product = blocks.chunk(4, 1)
    spread = squares - mean_first**2 - mean_second**2
    return ((2 * (product - mean_first * mean_second) + 0.03**2) / (spread + 0.03**2)).mean()


class DenoiseTask(TrainingTask):
    """Learn from `lol` pairs and `good` photos. Either kind may be absent."""

    def __init__(self, network: Denoiser, train: Corpus, held_out: Corpus) -> None:
        self.network = network
        self.recipe = {"data": {"lol": len(train.lol), "good": len(train.good)}}
        rng = np.random.default_rng(0)
        self.real = list(filter(None, map(real_example, train.lol)))
        self.invented = [invented_example(rng, pair.input) for pair in train.good * SHOTS_PER_PHOTO]
        self.held_out = {
            "real": list(filter(None, map(real_example, held_out.lol))),
            "invented": [invented_example(rng, pair.input) for pair in held_out.good],
        }

    def batch(self, rng: Rng, size: int) -> tuple[Tensor, ...]:
        pools = [self.real if rng.random() < REAL_SHARE else self.invented for _ in range(size)]
        crops = [_crop(rng, pick(rng, pool or self.real or self.invented), CROP) for pool in pools]
        packed, clean = (torch.from_numpy(np.stack(side)) for side in zip(*crops, strict=True))
        return packed.contiguous(memory_format=torch.channels_last), clean

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        packed, clean = batch
        cleaned = _cleaned(network, packed)
        with full_precision(packed):
            return 10 * functional.l1_loss(cleaned, clean) + 1 - _similarity(cleaned, clean)

    def validate(self, network: nn.Module) -> dict[str, float]:
        scores, rng = {}, np.random.default_rng(0)
        for kind, examples in self.held_out.items():
            if examples:
                side = min(min(example[0].shape[:2]) for example in examples) // 8 * 8
                crops = [_crop(rng, example, min(side, 256)) for example in examples]
                packed, clean = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
                cleaned = _cleaned(network, packed)
                scores[f"{kind} dB"] = -10 * (cleaned - clean).square().mean((1, 2, 3)).log10().mean().item()
                scores[f"{kind} structure"] = _similarity(cleaned, clean).item()
        return scores


def train_denoiser(run: Run, data: Path) -> None:
    """Train on a whole data folder, or on any folder of good photos."""
    if (data / "brackets").is_dir():
        train, held_out = load_corpus(data)
    else:
        photos = [Pair(photo, photo, "") for photo in (read_rgb(path, LONGEST) for path in pictures_in(data))]
        if len(photos) < 2:
            raise DataError(data, "needs at least two photos")
        held = max(1, len(photos) // 8)
        train, held_out = Corpus(good=photos[held:]), Corpus(good=photos[:held])
    run.train(DenoiseTask(Denoiser(), train, held_out), SCHEDULE, "denoise", CROP // 2)
