"""Every error that daylit raises on purpose, each with the command's exit status."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike, fspath


class DaylitError(Exception):
    """The base of daylit's errors. Its text is one line, fit to show to a user."""

    exit_code = 1


class OptionError(DaylitError, ValueError):
    """An option is unknown, out of range, or at odds with another."""

    exit_code = 2


class ArrayError(DaylitError, ValueError):
    """An array is not a picture that daylit can read."""


class MissingExtraError(DaylitError, ImportError):
    """A feature's optional dependencies are not installed."""


class ContentError(DaylitError, ValueError):
    """Bytes are not a picture that daylit can use. `as_file_error` adds the name of their file."""


class TooLargeError(ContentError):
    """A picture has more pixels than the limit."""

    def __init__(self, width: int, height: int, limit: float) -> None:
        super().__init__(width, height, limit)
        self.megapixels = width * height / 1e6

    def __str__(self) -> str:
        width, height, limit = self.args
        return f"{width}×{height} pixels is over the limit of {limit:g} megapixels; raise it with --max-megapixels"


class FileError(DaylitError):
    """A file cannot be read or written."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        self.path = fspath(path) if isinstance(path, PathLike) else str(path)
        super().__init__(self.path, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class ModelError(FileError):
    """A model file is damaged, foreign, too new, or made for another job."""


class DataError(FileError):
    """A training or evaluation set cannot be used."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'{purpose} needs an extra. In your clone, run: pip install ".[{extra}]"'
        raise MissingExtraError(advice) from error


@contextmanager
def as_file_error(path: str | PathLike[str], kind: type[FileError] = FileError) -> Iterator[None]:
    """Report what goes wrong inside the block as a fault of the file at `path`."""
    try:
        yield
    except OSError as error:
        raise kind(path, (error.strerror or str(error)).lower()) from error
    except (ArrayError, ContentError, MissingExtraError) as error:
        raise kind(path, str(error)) from error
