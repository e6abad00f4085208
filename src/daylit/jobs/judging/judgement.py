"""A judgement as plain data. The process that hands work out stores it without loading the kernels."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from daylit.settings import PixelSettings

State = Literal["corrected", "suggested", "untouched", "failed"]


@dataclass(frozen=True)
class Judgement:
    """What daylit would do to one photo or video, left to itself."""

    state: State
    #: The mean change in 8-bit levels, by the suggestion if there is one.
    change: float = 0.0
    note: str = ""
    #: The options for pixels, from `unusual`.
    options: dict[str, Any] = field(default_factory=dict)
    #: Whether its pixels can only be copied, so that there is nothing to decide.
    is_fixed: bool = False
    #: When the camera says that it was taken, as "2020-02-03 04:05:06".
    taken: str = ""
    #: See `assessing.likeness`.
    likeness: str = ""
    #: A photo's correction or its suggestion, from `packing.packed`. A video has none that would hold throughout.
    correction: bytes = field(default=b"", repr=False)


def unusual(options: PixelSettings, kind: type[PixelSettings] = PixelSettings) -> dict[str, Any]:
    """Return those options of `kind` that are not at their defaults, in a form that JSON holds.

    >>> unusual(PixelSettings(exposure=1, white_balance="200,180,150"))
    {'exposure': 1.0, 'white_balance': (200.0, 180.0, 150.0)}
    """
    values = {option.name: (getattr(options, option.name), option.default) for option in fields(kind)}
    return {name: str(now) if isinstance(now, Path) else now for name, (now, usual) in values.items() if now != usual}
