"""The functions and the class that `import daylit` offers."""

import os
import sys
from typing import TYPE_CHECKING, Any

from daylit.correction import Correction
from daylit.corrector import ArrayCorrector, ModelPath

if TYPE_CHECKING:
    from daylit.jobs.outcome import Outcome

PathLike = str | os.PathLike[str]


class Corrector(ArrayCorrector):
    """Loaded models, default options and a thread budget, to use again and again. Threads may share one.

    `model` is a file from `daylit train exposure`, and `denoiser` one from `daylit train denoise`.
    """

    def fix(self, image: Any, **options: Any) -> Any:
        """Return an array, a PIL image or a PyTorch tensor corrected, in the form that it came in."""
        is_tensor = "torch" in sys.modules and isinstance(image, sys.modules["torch"].Tensor)
        if is_tensor:
            from daylit.nn.tensors import fix_tensor

            return fix_tensor(self, image, options)
        return super().fix(image, **options)

    def fix_file(
        self, source: PathLike, destination: PathLike | None = None, *, overwrite: bool = False, **options: Any
    ) -> "Outcome":
        """Correct a photo, RAW or video file. With no `destination`, `photo.jpg` gives `photo-daylit.jpg`."""
        from daylit.jobs.single import fix_one

        return fix_one(self, source, destination, self.options.changed(**options), overwrite)


def _corrector(
    model: ModelPath = None, threads: int | None = None, denoiser: ModelPath = None, device: str = "cpu", **options: Any
) -> tuple[Corrector, dict[str, Any]]:
    return Corrector(model, threads, denoiser=denoiser, device=device), options


def fix(image: Any, **options: Any) -> Any:
    """Return `image` as if it had been shot in good light.

    `image` is sRGB, H×W or H×W×C (grey or RGB, with or without alpha), of uint8, uint16 or floats in [0, 1];
    or a PIL image; or a PyTorch tensor. `options` are those of `daylit.settings.Options`, and the arguments
    of `Corrector`.

    >>> import numpy as np
    >>> dark = np.random.default_rng(0).integers(0, 40, (48, 64, 3), np.uint8)
    >>> bool(fix(dark).mean() > 2 * dark.mean()), bool((fix(dark, strength=0) == dark).all())
    (True, True)
    """
    corrector, options = _corrector(**options)
    return corrector.fix(image, **options)


def estimate(image: Any, **options: Any) -> Correction:
    """Return the `Correction` that `fix` would apply."""
    corrector, options = _corrector(**options)
    return corrector.estimate(image, **options)


def fix_file(source: PathLike, destination: PathLike | None = None, **options: Any) -> "Outcome":
    """Correct a photo, RAW or video file, and return what was done. The extension of `destination` sets its format."""
    corrector, options = _corrector(**options)
    return corrector.fix_file(source, destination, **options)
