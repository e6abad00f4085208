"""Make a dark or tinted photo or video look as if it had been shot in good light.

Names are imported when they are first used, so that `import daylit` loads no compiler and no network.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from daylit.errors import ArrayError, DaylitError, FileError, MissingExtraError, ModelError, OptionError

if TYPE_CHECKING:
    from daylit.api import Corrector, estimate, fix, fix_bytes, fix_file
    from daylit.correction import Correction
    from daylit.estimation.camera_illuminant import illuminant
    from daylit.estimation.stream import Stream
    from daylit.jobs.outcome import Outcome

__version__ = "0.1.0"
__all__ = [
    "ArrayError", "Correction", "Corrector", "DaylitError", "FileError", "MissingExtraError", "ModelError",
    "OptionError", "Outcome", "Stream", "estimate", "fix", "fix_bytes", "fix_file", "illuminant",
]  # fmt: skip

_HOMES = {
    "Correction": "correction",
    "illuminant": "estimation.camera_illuminant",
    "Outcome": "jobs.outcome",
    "Stream": "estimation.stream",
}


def _import_on_first_use(name: str) -> Any:
    if name == "nn":
        return import_module("daylit.nn")
    if name not in __all__:
        raise AttributeError(f"module 'daylit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"daylit.{_HOMES.get(name, 'api')}"), name)
    return globals()[name]


if not TYPE_CHECKING:  # a checker would otherwise accept any name
    __getattr__ = _import_on_first_use


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
