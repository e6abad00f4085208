"""Score a denoiser on photos that no training reads, for the model card.

    python scripts/score_denoiser.py DATA [DENOISER]

DATA is laid out as docs/training.md describes. DENOISER is a model file; by default, the shipped one.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

import daylit
from daylit.estimation.noise_level import measure_noise
from daylit.pixels import grid as grids
from daylit.pixels.metrics import psnr
from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import Pixels, from_unit
from daylit.runtime.model_file import load
from daylit.training.data.reading import pictures_in, read_rgb
from daylit.training.denoise.sets import still_pairs

#: Clean photos are also cut into squares of this side, so that some are texture all over.
SQUARE = 384
#: Each square is darkened by so many stops, and then lifted by so many.
LIFTS = ((0, 1.5), (2.5, 2.5))


def squares(photo: Pixels) -> Iterator[Pixels]:
    for top in range(0, photo.shape[0] - SQUARE + 1, SQUARE):
        for left in range(0, photo.shape[1] - SQUARE + 1, SQUARE):
            yield photo[top : top + SQUARE, left : left + SQUARE]


def main(data: Path, denoiser: Path | None = None) -> None:
    unchanged = daylit.Correction(grids.neutral(), denoiser=load("denoise", denoiser))

    def applied(photo: Pixels, **options: float) -> Pixels:
        return replace(unchanged, noise=measure_noise(photo)).apply(photo, **options)

    gains = [
        psnr(applied(pair.input, denoise=1), pair.target) - psnr(pair.input, pair.target)
        for pair in still_pairs(data / "stills" / "test")
    ]
    print(f"Real noise, denoise=1: {np.mean(gains):.2f} dB cleaner, over {len(gains)} squares")
    photos = [read_rgb(path) for folder in ("textures", "good/test") for path in pictures_in(data / folder)]
    kinds = {"photos": photos, "squares": [square for photo in photos for square in squares(photo)]}
    for (kind, clean), (darker, lift) in product(kinds.items(), LIFTS):
        darkened = from_unit(to_srgb(to_linear(np.arange(256) / 255) / 2**darker))
        shots = (darkened[picture] for picture in clean)
        kept = np.array([psnr(applied(one, exposure=lift), applied(one, exposure=lift, denoise=0)) for one in shots])
        print(
            f"Clean, {darker} stops down and {lift} up, auto against denoise=0: {kept.min():.1f} dB at worst, "
            f"and {(kept < 38).sum()} of {len(kept)} {kind} under 38"
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
