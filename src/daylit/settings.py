"""Every option, with its default, its range and its help. Python, the command line and HTTP all read them here.

The `...Options` dictionaries define the keywords that a caller may pass. The classes at the end hold a full, checked
set of their values.
"""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypedDict, TypeVar, cast, get_args

from daylit.errors import OptionError, needs_extra

Settings = TypeVar("Settings", bound=type)
Adaptation = Literal["camera", "von-kries", "bradford", "cat02"]
ClassicalMethod = Literal[
    "grey-world", "white-patch", "shades-of-grey", "general-grey-world", "grey-edge", "second-order-grey-edge",
    "weighted-grey-edge", "bright-pixels", "grey-pixel", "gamut-mapping",
]  # fmt: skip
#: Every extension that names a format which a photo can be written in.
PhotoFormat = Literal[
    "jpg", "jpeg", "jpe", "jfif", "mpo", "png", "tif", "tiff", "webp", "avif", "heic", "heif", "hif", "jxl",
    "bmp", "dib", "jp2", "jpf", "jpx", "j2k",
]  # fmt: skip
Codec = Literal["h264", "hevc", "av1", "vp9", "prores", "ffv1", "mpeg4", "mjpeg"]
ChannelOrder = Literal["rgb", "bgr"]
DeviceName = Literal["cpu", "cuda"]
PathLike = str | os.PathLike[str]
WhiteBalance = Literal["auto", "off", "as-shot"] | ClassicalMethod | PathLike | Sequence[float]

ADAPTATIONS, CLASSICAL_METHODS, CODECS = get_args(Adaptation), get_args(ClassicalMethod), get_args(Codec)
WHITE_BALANCE_NAMES = ("auto", "off", "as-shot", *CLASSICAL_METHODS)
#: The weights that both papers' models start from, on Hugging Face.
VGG16 = "timm/vgg16.tv_in1k"

_SYNONYMS = {
    "jpeg": "jpg", "jpe": "jpg", "jfif": "jpg", "mpo": "jpg", "tif": "tiff", "heif": "heic", "hif": "heic",
    "dib": "bmp", "jpf": "jp2", "jpx": "jp2", "j2k": "jp2",
}  # fmt: skip
#: The format that each extension names.
PHOTO_FORMATS = {extension: _SYNONYMS.get(extension, extension) for extension in get_args(PhotoFormat)}


def _option(default: Any, description: str, **limits: Any) -> dict[str, Any]:
    return {"default": default, "metadata": {"help": description, **limits}}


class AdjustmentOptions(TypedDict, total=False):
    """The options that change a `Correction` without a new estimate."""

    exposure: Annotated[float, _option(0.0, "Stops brighter or darker than the automatic result.", range=(-4, 4))]
    strength: Annotated[float, _option(1.0, "How much of the correction to apply. 0 returns the input.", range=(0, 1))]
    smoothness: Annotated[float, _option(0.0, "From fully local lighting (0) to one global curve (1).", range=(0, 1))]
    shadows: Annotated[float, _option(0.0, "Darken or lift the dark tones, and leave the light.", range=(-1, 1))]
    highlights: Annotated[float, _option(0.0, "Dim or brighten the light tones. White stays.", range=(-1, 1))]
    contrast: Annotated[float, _option(0.0, "Flatten or steepen the middle tones.", range=(-1, 1))]
    blacks: Annotated[float, _option(0.0, "Deepen or open the darkest tones.", range=(-1, 1))]
    saturation: Annotated[float, _option(0.0, "From no colour (-1) to vivid colour (1).", range=(-1, 1))]
    warmth: Annotated[float, _option(0.0, "Shift the result towards blue (-1) or amber (1).", range=(-1, 1))]
    tint: Annotated[float, _option(0.0, "Shift the result towards green (-1) or magenta (1).", range=(-1, 1))]
    adaptation: Annotated[Adaptation, _option("camera", "How a colour cast is divided out.", choices=ADAPTATIONS)]
    denoise: Annotated[
        Literal["auto"] | float, _option("auto", "auto (where the lift shows noise), or an amount from 0 (off) to 1.")
    ]


class PixelOptions(AdjustmentOptions, total=False):
    """Every option that decides the corrected pixels."""

    sensitivity: Annotated[float, _option(0.5, "How readily a doubtful photo is corrected.", range=(0, 1))]
    brightness: Annotated[
        float | None, _option(None, "The mean level to reach, in place of the judged one.", range=(0.05, 0.95))
    ]
    white_balance: Annotated[
        WhiteBalance,
        _option(
            "auto",
            "auto, off, as-shot (RAW), a method such as grey-world, the R,G,B of something that should be grey, "
            "or a model file.",
        ),
    ]


class ArrayOptions(PixelOptions, total=False):
    """The options for pixels, and how an array in memory holds them."""

    #: "bgr" for OpenCV's frames.
    channel_order: ChannelOrder


class FileOptions(PixelOptions, total=False):
    """The options for pixels, and those for the file that holds them."""

    format: Annotated[
        PhotoFormat | None,
        _option(
            None,
            "Convert photos to this format. By default each keeps its own, and RAW becomes JPEG.",
            choices=tuple(PHOTO_FORMATS),
        ),
    ]
    quality: Annotated[
        float | None,
        _option(
            None, "Quality of lossy formats and video. By default a JPEG keeps its own quantisation.", range=(1, 100)
        ),
    ]
    codec: Annotated[
        Codec | None, _option(None, "Encode videos with this codec. By default each keeps its own.", choices=CODECS)
    ]
    strip: Annotated[bool, _option(False, "Remove location and camera identity.")]
    max_megapixels: Annotated[float, _option(500.0, "Refuse larger pictures, from their header.", range=(1e-3, 1e5))]


class CorrectorOptions(TypedDict, total=False):
    """What corrects, as opposed to how: the arguments of `daylit.Corrector`."""

    model: PathLike | None
    threads: int | None
    denoiser: PathLike | None
    device: DeviceName


def _fields_from(options: Any) -> Callable[[Settings], Settings]:
    """Make a class a frozen dataclass, with a field for each option in one of the dictionaries above."""

    def decorate(kind: Settings) -> Settings:
        kind.__annotations__ = dict(options.__annotations__)
        for name, annotation in options.__annotations__.items():
            setattr(kind, name, field(**annotation.__metadata__[0]))
        return cast(Settings, dataclass(frozen=True)(kind))

    return decorate


def _number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise OptionError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


@dataclass(frozen=True)
class _Checked:
    """Options that check their own ranges and choices."""

    if TYPE_CHECKING:  # the fields come from `_fields_from`

        def __init__(self, **options: Any) -> None: ...
        def __getattr__(self, name: str) -> Any: ...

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


@_fields_from(AdjustmentOptions)
class Adjustments(_Checked):
    """A checked value for each of the `AdjustmentOptions`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.denoise, str) and self.denoise == "auto"):
            try:
                self._set("denoise", _number("denoise", float(self.denoise), 0, 1))
            except (TypeError, ValueError):
                raise OptionError(f'denoise must be "auto" or a number from 0 to 1, not {self.denoise!r}') from None


@_fields_from(PixelOptions)
class PixelSettings(Adjustments):
    """A checked value for each of the `PixelOptions`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("white_balance", _white_balance(self.white_balance))

    @property
    def adjustments(self) -> Adjustments:
        """The options that need no new estimate."""
        return Adjustments(**{name: getattr(self, name) for name in Adjustments.names()})


@_fields_from(FileOptions)
class FileSettings(PixelSettings):
    """A checked value for each of the `FileOptions`."""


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


def check_channel_order(channel_order: str) -> str:
    """Refuse an order that daylit does not know."""
    if not isinstance(channel_order, str) or channel_order.lower() not in get_args(ChannelOrder):
        raise OptionError(f"channel_order must be rgb or bgr, not {channel_order!r}")
    return channel_order.lower()


def check_device(device: str) -> str:
    """Refuse a device that daylit does not know, or that is absent. There is no falling back to the CPU."""
    if device not in get_args(DeviceName):
        raise OptionError(f"device must be cpu or cuda, not {device!r}")
    if device == "cuda":
        with needs_extra("train", "a GPU"):
            torch = import_module("torch")
        if not torch.cuda.is_available():
            raise OptionError("device cuda was asked for, but PyTorch finds no CUDA GPU")
    return device
