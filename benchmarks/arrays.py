"""Pictures in memory."""

import tracemalloc
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFilter
from skimage import data

import daylit
from benchmarks.common import TUNGSTEN, clahe, compare, expect, photo, row
from daylit.pixels.metrics import psnr
from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import from_unit, to_unit


def sizes(folder: Path) -> None:
    """Time `daylit.fix`, estimate included."""
    table = ImageFilter.Color3DLUT.generate(33, lambda r, g, b: (r**0.7, g**0.7, b**0.7))
    for megapixels in (0.3, 2, 12, 24, 100):
        rgb = expect(photo(megapixels, -0.5, TUNGSTEN), balanced=True)
        peers = {"CLAHE": partial(clahe, rgb)}
        if megapixels == 24:
            peers |= {"a memory copy": rgb.copy, "Pillow's 3D LUT": partial(Image.fromarray(rgb).filter, table)}
        compare(
            f"{megapixels} MP, exposure and white balance",
            partial(daylit.fix, rgb),
            peers,
            5 if megapixels > 20 else 21,
        )
    rgb = expect(photo(24))
    compare("24 MP, exposure alone", partial(daylit.fix, rgb), {"CLAHE": partial(clahe, rgb)})
    for megapixels in (2, 12):
        rgb = expect(photo(megapixels, -3, TUNGSTEN, 2), denoised=True, balanced=True)
        compare(f"{megapixels} MP, noisy, everything on", partial(daylit.fix, rgb), {"CLAHE": partial(clahe, rgb)}, 5)
    for name, rgb in (("without", photo(24)), ("with", photo(24, -4, noise=2))):
        tracemalloc.start()
        daylit.fix(rgb)
        row(
            f"24 MP {name} denoising, arrays' peak beyond the output",
            f"{(tracemalloc.get_traced_memory()[1] - rgb.nbytes) / 1e6:.0f} MB",
        )
        tracemalloc.stop()


def kinds(folder: Path) -> None:
    """Time other layouts against as many bytes of 8-bit RGB, and other interfaces."""
    import torch

    rgb, fix = expect(photo(12)), partial(daylit.fix, denoise=0)
    layouts = {
        "uint16": rgb * np.uint16(257),
        "float32": to_unit(rgb),
        "RGBA": np.dstack([rgb, np.full_like(rgb[..., 0], 255)]),
        "grey": np.tile(rgb[..., 1], (3, 1)),
        "BGR view": rgb[..., ::-1].copy()[..., ::-1],
        "turned view": rgb.swapaxes(0, 1).copy().swapaxes(0, 1),
    }
    for name, pixels in layouts.items():
        same_bytes = cv2.resize(rgb, (rgb.shape[1], pixels.nbytes // rgb[0].nbytes))
        compare(name, partial(fix, pixels), {"as many bytes of uint8 RGB": partial(fix, same_bytes)})
    image = Image.fromarray(rgb)
    compare(
        "12 MP PIL image",
        partial(fix, image),
        {"CLAHE, from and to PIL": lambda: Image.fromarray(clahe(np.asarray(image)))},
    )
    small = photo(2)
    enhancer, batch = daylit.nn.Enhancer(), torch.from_numpy(to_unit(small)).permute(2, 0, 1)[None].contiguous()
    compare("2 MP CPU tensor", partial(fix, batch), {"CLAHE": partial(clahe, small)})
    with torch.no_grad():
        compare("2 MP, `nn.Enhancer` on the CPU", partial(enhancer, batch), {"CLAHE": partial(clahe, small)}, 3)


def networks(folder: Path) -> None:
    """Time the estimate and the denoiser alone."""
    from daylit.training.exposure.scoring import ssim

    rgb = expect(photo(2, -0.5, TUNGSTEN), balanced=True)
    for name, shot in (("with a cast", rgb), ("with none", photo(2))):
        compare(f"the estimate, {name}", partial(daylit.estimate, shot), {"CLAHE on 2 MP": partial(clahe, shot)}, 51)
    good = np.vstack([np.hstack([data.coffee()[:400, :512], data.astronaut()[:400]])] * 2)
    dark = to_srgb(to_linear(to_unit(good)) / 20)
    noisy = from_unit(dark + np.random.default_rng(0).normal(0, 2.5 / 255, dark.shape))
    correction = daylit.estimate(noisy, white_balance="off")
    clean, lifted = from_unit(correction.apply(dark, denoise=0)), correction.apply(noisy, denoise=0)
    means = max(
        (cv2.fastNlMeansDenoisingColored(lifted, None, h, h) for h in (4, 6, 8, 11)),
        key=lambda result: psnr(result, clean),
    )
    compare(
        "lift and denoise 0.8 MP",
        partial(correction.apply, noisy),
        {"non-local means": partial(cv2.fastNlMeansDenoisingColored, lifted)},
        3,
    )
    ours, theirs = (
        f"{psnr(result, clean):.1f} dB, SSIM {ssim(result, clean):.3f}" for result in (correction.apply(noisy), means)
    )
    row("its result", ours, "non-local means at its best strength", theirs)


def illuminant(folder: Path) -> None:
    """Time the shipped illuminant network against the paper's features alone. This downloads VGG16."""
    import torch

    from daylit.nn.networks.vgg import DeepFeatures
    from daylit.settings import VGG16
    from daylit.training.hub import pretrained_weights
    from daylit.training.papers.deep_features import prepare

    torch.set_num_threads(1)  # as daylit's networks run
    linear, vgg = to_linear(to_unit(data.astronaut()[::8, ::8])), DeepFeatures(pretrained_weights(VGG16), depth=1)
    batch = torch.from_numpy(linear).permute(2, 0, 1)[None]
    with torch.no_grad():
        peers = {"one pass of VGG16 to fc6": lambda: vgg(prepare(batch))}
        compare("100 calls of `daylit.illuminant`", lambda: [daylit.illuminant(linear) for _ in range(100)], peers)
