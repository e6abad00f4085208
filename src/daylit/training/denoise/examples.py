"""What the denoiser learns from: real noisy photos, and good ones shot again as a camera would in poor light."""

import io
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy.ndimage import convolve, gaussian_filter
from torch.nn import functional

from daylit.estimation.noise_level import measure_noise
from daylit.pixels.types import Floats, Pixels, from_unit, highest, to_unit
from daylit.training.data.camera import Rng, ToneCurve, log_uniform
from daylit.training.data.pairs import Pair, pick

#: The side of an invented example, in pixels.
SHOT = 128
#: A real pair is used if at least this share of its target's fine detail is found in the same place in its input.
ALIGNED = 0.75
#: The share of invented examples that have no noise goes between these values as `_texture` goes between the next.
CLEAN_SHARE, TEXTURED = (0.07, 0.65), (2.5, 6.0)
#: The shares that have no colour, that are as dark and neutral as a black suit, and whose noise is plain white grain.
GREY_SHARE, CLOTH_SHARE, WHITE_SHARE = 0.08, 0.12, 0.1
#: From a typical camera's white-balanced RGB to sRGB.
CAMERA_MATRIX = np.array([[1.75, -0.65, -0.10], [-0.20, 1.55, -0.35], [0.03, -0.55, 1.52]], np.float32)
#: Which colour each cell of the sensor sees.
BAYER = np.tile(np.eye(3, dtype=np.float32)[[[0, 1], [1, 2]]], (SHOT // 2, SHOT // 2, 1))


class Example(NamedTuple):
    """A photo, the same lifted, its clean version, its measured noise, and the gain of its blacks."""

    source: Pixels
    lifted: Pixels
    clean: Pixels
    noise: float
    toe_gain: float
    #: Whether it has no noise at all. It may still have been compressed.
    is_clean: bool = False


def lifted_example(pair: Pair) -> Example | None:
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
    return Example(pair.input, lifted, clean, measure_noise(pair.input), float(gain.max()))


def _blurred(values: Floats, pixels: int) -> Floats:
    planes = torch.from_numpy(values).permute(2, 0, 1)[None]
    small = functional.interpolate(planes, scale_factor=1 / pixels, mode="bilinear", antialias=True)
    return functional.interpolate(small, values.shape[:2], mode="bilinear")[0].permute(1, 2, 0).numpy()


def still_example(rng: Rng, pair: Pair) -> Example:
    """Take a real noisy shot and the mean of many. Half get more of the same noise, and half need a lift."""
    gain = log_uniform(rng, 1.3, 4) if rng.random() < 0.5 else 1.0
    mean, more = to_unit(pair.target), rng.uniform(1, 2.2) if rng.random() < 0.5 else 1.0
    source = from_unit((mean + more * (to_unit(pair.input) - mean)) / gain)
    return Example(source, from_unit(to_unit(source) * gain), pair.target, measure_noise(source), gain)


def invented_example(rng: Rng, photo: Pixels) -> Example:
    """Shoot part of a good photo again, in poor light or at a high ISO."""
    # Reducing hides the photo's own noise, and enlarging makes it as soft as a large photo is up close.
    part, is_grey = _part_of(rng, photo, log_uniform(rng, 0.45, 2.2)), rng.random() < GREY_SHARE
    # Fine texture all over is what looks most like noise, so a photo that has some is often left clean.
    roughest = max((_part_of(rng, photo, log_uniform(rng, 0.9, 2)) for _ in range(3)), key=_texture)
    if is_clean := rng.random() < np.interp(_texture(roughest), TEXTURED, CLEAN_SHARE):
        part = roughest
    curve = ToneCurve.draw(rng)
    light = curve.invert(to_unit(np.asarray(part.convert("L").convert("RGB") if is_grey else part)))
    if is_cloth := not is_clean and rng.random() < CLOTH_SHARE:
        grey = light.mean(2, keepdims=True)
        light = (grey + (light - grey) * rng.uniform(0, 0.5) ** 2) * 2 ** -rng.uniform(2, 5)
    elif rng.random() < 0.5:
        light *= 2 ** -rng.uniform(0, 3)  # a lifted night scene is still dim
    stops = 0 if not is_cloth and rng.random() < 0.3 else rng.uniform(0.5, 3.5 if is_clean else 5)
    bright, light = curve.render(light), light * 2**-stops
    clean = curve.render(light)
    if is_clean:
        noisy = clean
    elif rng.random() < WHITE_SHARE * (4 if is_cloth or is_grey else 1):
        noisy = clean + rng.standard_normal(light.shape, np.float32) * log_uniform(rng, 3, 20) * 2 ** (-stops / 2) / 255
    else:
        noisy = curve.render(light + _camera_noise(rng, light, 0.25 if stops < 1 else 0.5))
    dark = from_unit(noisy[..., [1, 1, 1]] if is_grey else noisy)
    if rng.random() < (0.4 if is_clean else 0.65):
        file, quality = io.BytesIO(), int(101 - log_uniform(rng, 2, 36))
        Image.fromarray(dark).save(file, "JPEG", quality=quality, subsampling=pick(rng, [0, 1, 1, 2, 2]))
        dark = np.asarray(Image.open(file))

    gain, power = float(bright.mean() / clean.mean()), rng.uniform(0, min(0.3, stops / 4))

    def lift(srgb: Floats) -> Pixels:
        return from_unit(srgb * gain * ((highest(srgb)[..., None] + 0.02) / (clean.mean() + 0.02)) ** -power)

    return Example(dark, lift(to_unit(dark)), lift(clean), measure_noise(dark), gain, bool(is_clean))


def _part_of(rng: Rng, photo: Pixels, zoom: float) -> Image.Image:
    side = round(min(min(photo.shape[:2]), SHOT * zoom))
    top, left = (int(rng.integers(length - side + 1)) for length in photo.shape[:2])
    return Image.fromarray(photo[top : top + side, left : left + side]).resize((SHOT, SHOT), Image.Resampling.LANCZOS)


def _texture(part: Image.Image) -> float:
    """Return how rough the smoothest quarter of a picture is, in 8-bit levels."""
    twist = np.abs(np.diff(np.diff(np.asarray(part.convert("L"), np.float32), axis=0, prepend=0), prepend=0)) / 2
    return float(np.quantile(twist.reshape(SHOT // 16, 16, -1, 16).mean((1, 3)), 0.25))


def _camera_noise(rng: Rng, light: Floats, most: float) -> Floats:
    """Draw shot and read noise on a sensor, and follow it through demosaicing, colour and the camera's own denoising.

    At the picture's mean light, its deviation is up to `most` times that light.
    """
    level = float(light.mean()) + 1e-4
    balance = np.array([rng.uniform(1.2, 2.4), 1, rng.uniform(1.3, 3)], np.float32)
    raw = (light / balance * BAYER).sum(2, keepdims=True)
    variance = level * (raw + level * log_uniform(rng, 0.03, 1)) * log_uniform(rng, 0.025, most) ** 2
    noise = np.sqrt(variance) * rng.standard_normal(raw.shape, np.float32)
    if rng.random() < 0.3:  # cut off at black, it turns shadows purple
        noise = np.maximum(noise, -raw)
    noise = _demosaiced(noise * BAYER * balance, rng.uniform(0, 1))
    noise = noise + rng.uniform(0.3, 1.2) * (noise @ CAMERA_MATRIX.T - noise)
    luma = noise @ np.array([[0.3], [0.59], [0.11]], np.float32)
    chroma, width = noise - luma, log_uniform(rng, 0.4, 4)
    chroma = gaussian_filter(chroma, (width, width, 0)) * rng.uniform(0.4, 1) * max(width, 1) ** 0.5
    width = log_uniform(rng, 0.5, 1.5)
    soft = gaussian_filter(luma, (width, width, 0))
    return chroma + (soft + rng.uniform(0, 1) ** 2 * 1.3 * (luma - soft)) * rng.uniform(1, 1.5)


def _demosaiced(mosaic: Floats, sharpness: float) -> Floats:
    """Fill in a Bayer mosaic bilinearly, and give red and blue a share of green's detail, as good methods do."""
    tent = np.outer([0.5, 1, 0.5], [0.5, 1, 0.5])[..., None]
    cross = np.array([[0, 0.25, 0], [0.25, 1, 0.25], [0, 0.25, 0]])[..., None]
    green = convolve(mosaic[..., 1:2], cross, mode="mirror")
    others = convolve((mosaic - sharpness * green * BAYER)[..., ::2], tent, mode="mirror") + sharpness * green
    return np.dstack([others[..., :1], green, others[..., 1:]])
