"""The functions and the class that `import daylit` offers."""

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack, cast, overload

from daylit.correction import Correction
from daylit.errors import OptionError, as_file_error
from daylit.estimation.corrector import ArrayCorrector
from daylit.pixels.types import Picture, Pixels
from daylit.settings import ArrayOptions, ChannelOrder, CorrectorOptions, DeviceName, FileOptions, PathLike

if TYPE_CHECKING:
    from PIL.Image import Image
    from torch import Tensor

    from daylit.jobs.outcome import Outcome


class FixOptions(ArrayOptions, CorrectorOptions, total=False):
    """The keywords of `fix` and `estimate`."""


class FixFileOptions(FileOptions, CorrectorOptions, total=False):
    """The keywords of `fix_file` and `fix_bytes`."""


class Corrector(ArrayCorrector):
    """Loaded models, default options and a thread budget, to use again and again.

    Calling one is the same as its `fix`. Threads may share one, and it can be pickled, as a DataLoader needs.

    Parameters
    ----------
    model
        A file from `daylit train exposure`, in place of the shipped model.
    threads
        The most cores to use. By default, all.
    denoiser
        A file from `daylit train denoise`, in place of the shipped one.
    device
        "cpu", or "cuda" for an NVIDIA GPU.
    channel_order
        "bgr" if arrays have blue first, as OpenCV's do.
    **options
        Defaults for every call. `daylit.settings.FileOptions` lists them.

    Raises
    ------
    ModelError
        If a model file is missing, damaged, or made for another job.
    OptionError
        If an option is unknown or out of range, or the device is absent.

    Examples
    --------
    >>> import numpy as np
    >>> Corrector(threads=1, strength=0.8).fix(np.zeros((48, 64, 3), np.uint8)).shape
    (48, 64, 3)
    """

    def __init__(
        self,
        model: PathLike | None = None,
        threads: int | None = None,
        *,
        denoiser: PathLike | None = None,
        device: DeviceName = "cpu",
        channel_order: ChannelOrder = "rgb",
        **options: Unpack[FileOptions],
    ) -> None:
        super().__init__(model, threads, denoiser=denoiser, device=device, channel_order=channel_order, **options)

    @overload
    def fix(self, image: Pixels, **options: Unpack[ArrayOptions]) -> Pixels: ...
    @overload
    def fix(self, image: "Image", **options: Unpack[ArrayOptions]) -> "Image": ...
    @overload
    def fix(self, image: "Tensor", **options: Unpack[ArrayOptions]) -> "Tensor": ...
    def fix(self, image: "Picture | Tensor", **options: Unpack[ArrayOptions]) -> "Picture | Tensor":
        """Do what `daylit.fix` does, with this corrector's models and defaults."""
        if "torch" in sys.modules and isinstance(image, sys.modules["torch"].Tensor):
            from daylit.nn.backend.tensors import fix_tensor

            return fix_tensor(self, image, options)
        return self.fix_picture(cast(Picture, image), options)

    __call__ = fix

    def fix_bytes(self, data: bytes | bytearray | memoryview, **options: Unpack[FileOptions]) -> "Outcome":
        """Do what `daylit.fix_bytes` does, with this corrector's models and defaults."""
        from daylit.jobs.fix_photo import fix_photo

        if not isinstance(data, bytes | bytearray | memoryview):
            advice = (
                "use fix_file for a path"
                if isinstance(data, str | os.PathLike)
                else "for an open file, pass file.read()"
            )
            raise OptionError(f"expected the bytes of a file, not {type(data).__name__}; {advice}")
        with as_file_error("the data"):
            return fix_photo(bytes(data), "", self, self.options.changed(**options))

    def estimate(self, image: Picture, **options: Unpack[ArrayOptions]) -> Correction:
        """Do what `daylit.estimate` does, with this corrector's models and defaults."""
        return self.estimate_picture(image, options)

    def fix_file(
        self,
        source: PathLike,
        destination: PathLike | None = None,
        *,
        overwrite: bool = False,
        **options: Unpack[FileOptions],
    ) -> "Outcome":
        """Do what `daylit.fix_file` does, with this corrector's models and defaults."""
        from daylit.jobs.single import fix_one

        if not all(isinstance(path, str | os.PathLike) for path in (source, destination or "")):
            raise OptionError("fix_file takes paths; for a file in memory, use fix_bytes(file.read())")
        return fix_one(self, source, destination, self.options.changed(**options), overwrite)


def _corrector(keywords: Mapping[str, Any]) -> tuple[Corrector, dict[str, Any]]:
    """Build a corrector from its own keywords, and return the others."""
    options = dict(keywords)
    return Corrector(
        **{name: options.pop(name) for name in keywords.keys() & CorrectorOptions.__annotations__}
    ), options


@overload
def fix(image: Pixels, **options: Unpack[FixOptions]) -> Pixels: ...
@overload
def fix(image: "Image", **options: Unpack[FixOptions]) -> "Image": ...
@overload
def fix(image: "Tensor", **options: Unpack[FixOptions]) -> "Tensor": ...
def fix(image: "Picture | Tensor", **options: Unpack[FixOptions]) -> "Picture | Tensor":
    """Make a picture look as if it had been shot in good light.

    Parameters
    ----------
    image
        sRGB, H×W or H×W×C (grey or RGB, with or without alpha), in uint8, uint16 or floats in [0, 1]; or a PIL
        image, whose profile and orientation are respected; or a PyTorch tensor, which may also be C×H×W or N×C×H×W.
    **options
        Those in `daylit.settings.ArrayOptions`, such as `exposure`, and the arguments of `Corrector`.

    Returns
    -------
    ndarray, PIL image or tensor
        A new picture, with the type, shape and sample type of `image`.

    Raises
    ------
    ArrayError
        If the shape, the type or the range is none of the above.
    OptionError
        If an option is unknown or out of range.
    ModelError
        If a model file is missing, damaged, or made for another job.

    Examples
    --------
    >>> from skimage.data import astronaut
    >>> dark = astronaut() // 4
    >>> bool(fix(dark).mean() > 2 * dark.mean()), bool((fix(dark, strength=0) == dark).all())
    (True, True)
    """
    corrector, rest = _corrector(options)
    return corrector.fix(image, **rest)


def estimate(image: Picture, **options: Unpack[FixOptions]) -> Correction:
    """Work out how a picture should be corrected, without changing it.

    Parameters
    ----------
    image
        An array or a PIL image, as for `fix`.
    **options
        The same as for `fix`.

    Returns
    -------
    Correction
        What `fix` would apply. It fits this picture at any size, and can be adjusted and saved.

    Raises
    ------
    ArrayError, OptionError, ModelError
        As `fix` does.

    Examples
    --------
    >>> from skimage.data import astronaut
    >>> dark = astronaut() // 4
    >>> estimate(dark[::4, ::4]).adjust(exposure=0.5).apply(dark).shape
    (512, 512, 3)
    """
    corrector, rest = _corrector(options)
    return corrector.estimate(image, **rest)


def fix_file(
    source: PathLike, destination: PathLike | None = None, *, overwrite: bool = False, **options: Unpack[FixFileOptions]
) -> "Outcome":
    """Correct a photo, a RAW file or a video, keeping its metadata and bringing its sidecars along.

    Parameters
    ----------
    source
        The file to read. It is never changed.
    destination
        The file to write, whose extension sets its format. By default, `photo.jpg` gives `photo-daylit.jpg`.
    overwrite
        Whether to replace a file that daylit did not write, or that was edited since.
    **options
        Those of `fix`, and those in `daylit.settings.FileOptions`, such as `quality` and `strip`.

    Returns
    -------
    Outcome
        What was done, and where the result is.

    Raises
    ------
    FileError
        If the source cannot be read, or the destination cannot be written or is somebody else's file.
    OptionError, ModelError
        As `fix` does.

    Examples
    --------
    >>> from PIL import Image
    >>> from skimage.data import astronaut
    >>> Image.fromarray(astronaut() // 4).save("photo.jpg")
    >>> outcome = fix_file("photo.jpg")
    >>> outcome.status, outcome.destination.name
    ('corrected', 'photo-daylit.jpg')
    """
    corrector, rest = _corrector(options)
    return corrector.fix_file(source, destination, overwrite=overwrite, **rest)


def fix_bytes(data: bytes | bytearray | memoryview, **options: Unpack[FixFileOptions]) -> "Outcome":
    """Correct a photo's file in memory, keeping its metadata.

    Parameters
    ----------
    data
        A whole photo or RAW file, in any format that daylit reads.
    **options
        The same as for `fix_file`. The result keeps its format, unless `format` names another. RAW becomes JPEG.

    Returns
    -------
    Outcome
        Its `data` is the corrected file, or the same bytes if the photo needs no change.

    Raises
    ------
    FileError
        If `data` is not a photo, is damaged, or has too many pixels.
    OptionError, ModelError
        As `fix` does.

    Examples
    --------
    >>> import io
    >>> from PIL import Image
    >>> from skimage.data import astronaut
    >>> Image.fromarray(astronaut() // 4).save(upload := io.BytesIO(), "JPEG")
    >>> outcome = fix_bytes(upload.getvalue(), format="png")
    >>> outcome.status, outcome.data[1:4]
    ('corrected', b'PNG')
    """
    corrector, rest = _corrector(options)
    return corrector.fix_bytes(data, **rest)
