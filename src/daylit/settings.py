"""Every option, with its default, its range and its help. Python, the command line and HTTP all read them here."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from numbers import Real
from pathlib import Path
from typing import Any, Self

from daylit.errors import OptionError, needs_extra

ADAPTATIONS = ("von-kries", "bradford", "cat02")
CLASSICAL_METHODS = (
    "grey-world", "white-patch", "shades-of-grey", "general-grey-world", "grey-edge", "second-order-grey-edge",
    "weighted-grey-edge", "bright-pixels", "grey-pixel", "gamut-mapping",
)  # fmt: skip
WHITE_BALANCE_NAMES = ("auto", "off", "as-shot", *CLASSICAL_METHODS)
#: The weights that both papers' models start from, on Hugging Face.
VGG16 = "timm/vgg16.tv_in1k"

#: The formats that a photo can be written in, by every extension that names one.
PHOTO_FORMATS = {
    "jpg": "jpg", "jpeg": "jpg", "jpe": "jpg", "jfif": "jpg", "mpo": "jpg", "png": "png", "tif": "tiff", "tiff": "tiff",
    "webp": "webp", "avif": "avif", "heic": "heic", "heif": "heic", "hif": "heic", "jxl": "jxl",
}  # fmt: skip
CODECS = ("h264", "hevc", "av1", "vp9", "prores", "ffv1", "mpeg4", "mjpeg")

WhiteBalance = str | os.PathLike[str] | Sequence[float]


def _option(default: Any, description: str, **limits: Any) -> Any:
    return field(default=default, metadata={"help": description, **limits})


def _number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise OptionError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


@dataclass(frozen=True)
class _Checked:
    """Options that check their own ranges and choices."""

    def __post_init__(self) -> None:
        for option in fields(self):
            value, limits = getattr(self, option.name), option.metadata
            if value is None and option.default is None:
                continue
            if "range" in limits:
                self._set(option.name, _number(option.name, value, *limits["range"]))
            if option.default is False and value not in (True, False):
                raise OptionError(f"{option.name} must be true or false, not {value!r}")
            if "choices" in limits:
                if not isinstance(value, str) or value.lower() not in limits["choices"]:
                    raise OptionError(f"{option.name} must be one of {', '.join(limits['choices'])}, not {value!r}")
                self._set(option.name, value.lower())

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    @classmethod
    def names(cls) -> list[str]:
        """List the options."""
        return [option.name for option in fields(cls)]

    def changed(self, **options: Any) -> Self:
        """Return a copy with other values, refusing unknown names."""
        if unknown := sorted(options.keys() - self.__dict__.keys()):
            raise OptionError(f"unknown option {unknown[0]!r}; the options are {', '.join(self.names())}")
        return replace(self, **options) if options else self


@dataclass(frozen=True)
class Adjustments(_Checked):
    """The options that change a `Correction` without a new estimate."""

    exposure: float = _option(0.0, "Stops brighter or darker than the automatic result.", range=(-4, 4))
    strength: float = _option(1.0, "How much of the correction to apply. 0 returns the input.", range=(0, 1))
    smoothness: float = _option(0.0, "From fully local lighting (0) to one global curve (1).", range=(0, 1))
    warmth: float = _option(0.0, "Shift the result towards blue (-1) or amber (1).", range=(-1, 1))
    tint: float = _option(0.0, "Shift the result towards green (-1) or magenta (1).", range=(-1, 1))
    adaptation: str = _option("von-kries", "How a colour cast is divided out.", choices=ADAPTATIONS)
    denoise: str | float = _option("auto", "auto (where the lift shows noise), or an amount from 0 (off) to 1.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.denoise, str) and self.denoise == "auto"):
            try:
                self._set("denoise", _number("denoise", float(self.denoise), 0, 1))
            except (TypeError, ValueError):
                raise OptionError(f'denoise must be "auto" or a number from 0 to 1, not {self.denoise!r}') from None


@dataclass(frozen=True)
class Options(Adjustments):
    """Everything that decides the corrected pixels."""

    white_balance: WhiteBalance = _option(  # noqa: RUF009
        "auto",
        "auto, off, as-shot (RAW), a method such as grey-world, the R,G,B of something that should be grey, "
        "or a model file.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("white_balance", _white_balance(self.white_balance))

    @property
    def adjustments(self) -> Adjustments:
        """The options that need no new estimate."""
        return Adjustments(**{name: getattr(self, name) for name in Adjustments.names()})


@dataclass(frozen=True)
class FileOptions(Options):
    """The options for pixels, and those for the file that holds them."""

    format: str | None = _option(
        None, "Convert photos to this format. By default each keeps its own, and RAW becomes JPEG.",
        choices=tuple(PHOTO_FORMATS),
    )  # fmt: skip
    quality: float | None = _option(
        None, "Quality of lossy formats and video. By default a JPEG keeps its own quantisation.", range=(1, 100)
    )
    codec: str | None = _option(None, "Encode videos with this codec. By default each keeps its own.", choices=CODECS)
    strip: bool = _option(False, "Remove location and camera identity.")
    max_megapixels: float = _option(500.0, "Refuse larger pictures, from their header.", range=(1e-3, 1e5))


def known_name(text: str, names: Sequence[str]) -> str | None:
    """Return the one of `names` that `text` is, in any letter case and either spelling of grey."""
    name = text.lower().replace("gray", "grey").replace("_", "-")
    return name if name in names else None


def method_or_file(value: str | os.PathLike[str], names: Sequence[str], option: str) -> str | Path:
    """Return one of `names`, or else the path of a model file."""
    if isinstance(value, str) and (name := known_name(value, names)):
        return name
    if isinstance(value, os.PathLike) or (
        isinstance(value, str) and (value.lower().endswith(".onnx") or os.path.isfile(value))  # noqa: PTH113
    ):
        return Path(value)
    raise OptionError(f"{option} must be a model file or one of {', '.join(names)}; not {value!r}")


def grey_sample(value: Any) -> tuple[float, ...]:
    """Parse the sRGB of something that should be grey, as three numbers or "R,G,B".

    >>> grey_sample("200, 180, 150")
    (200.0, 180.0, 150.0)
    """
    try:
        rgb = tuple(float(part) for part in (value.split(",") if isinstance(value, str) else value))
    except (TypeError, ValueError):
        rgb = ()
    if len(rgb) != 3 or not all(math.isfinite(part) and 0 < part <= 65535 for part in rgb):
        raise OptionError(f"a white_balance colour must be three numbers above 0, such as 200,180,150; not {value!r}")
    return rgb


def _white_balance(value: Any) -> WhiteBalance:
    if isinstance(value, os.PathLike) or (
        isinstance(value, str) and ("," not in value or value.lower().endswith(".onnx"))
    ):
        return method_or_file(value, WHITE_BALANCE_NAMES, "white_balance, unless it is R,G,B,")
    return grey_sample(value)


def check_device(device: str) -> str:
    """Refuse a device that daylit does not know, or that is absent. There is no falling back to the CPU."""
    if device not in ("cpu", "cuda"):
        raise OptionError(f"device must be cpu or cuda, not {device!r}")
    if device == "cuda":
        with needs_extra("train", "a GPU"):
            torch = import_module("torch")
        if not torch.cuda.is_available():
            raise OptionError("device cuda was asked for, but PyTorch finds no CUDA GPU")
    return device
