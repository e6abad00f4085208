"""What is to be done to one file, and what came of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from daylit.settings import FileSettings

if TYPE_CHECKING:
    from daylit.correction import Correction

Status = Literal["corrected", "converted", "copied", "up to date", "skipped", "failed"]
#: Is told the share of a video that is done.
Progress = Callable[[float], None]


@dataclass(frozen=True)
class Job:
    """What every file of a run shares."""

    options: FileSettings
    model: Path | None = None
    denoiser: Path | None = None
    threads: int = 1
    overwrite: bool = False
    dry_run: bool = False
    #: Whether outcomes carry before and after thumbnails.
    previews: bool = False
    device: str = "cpu"

    def checked(self) -> "Job":
        """Refuse a bad model file once, and not for every photo. Make paths hold in any working folder."""
        files = {"exposure": self.model, "denoise": self.denoiser, "illuminant": self.options.white_balance}
        whole = {}
        for kind, path in files.items():
            if isinstance(path, Path):
                from daylit.runtime.model_file import load

                whole[kind] = load(kind, path).path
        options = self.options.changed(white_balance=whole.get("illuminant", self.options.white_balance))
        return replace(self, options=options, model=whole.get("exposure"), denoiser=whole.get("denoise"))


@dataclass(frozen=True)
class Task:
    """One input and its output. Paths may also be `UPath`s in object storage."""

    source: Path
    destination: Path
    #: Where the file goes if it cannot be converted, and so keeps its own extension.
    fallback: Path
    #: A `sidecar` is copied. So is a `companion` movie, if it is a Live Photo's.
    role: Literal["picture", "sidecar", "companion"] = "picture"
    #: Why it will not be done, if that is known from its name.
    refusal: str = ""
    #: The SHA-256 of what daylit last wrote there, which it may therefore replace.
    last_written: str = ""
    #: Used in place of an estimate, for a series or a saved correction.
    correction: "Correction | None" = None
    #: Stands for everything that decides the output.
    recipe: str = ""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What was done to one photo or video.

    Parameters
    ----------
    status
        "corrected", "converted" (to another format, with no visible change) or "copied". A run of the command
        also has "up to date", "skipped" and "failed".
    note
        Why it was copied or failed, or what was left out.
    change
        The mean change of the picture, in 8-bit levels.
    source, destination
        The file that was read and the file that was written, where there are files.
    data
        The finished file, where it was not written to disk.
    format
        The format of a photo's result, such as "jpg". It is None if the photo could not be converted.
    correction
        The correction that was applied to a photo, or None.

    Examples
    --------
    >>> Outcome(status="copied", note="needs no visible change").in_words
    'copied; needs no visible change'
    """

    status: Status
    note: str = ""
    change: float = 0.0
    source: Path | None = None
    destination: Path | None = None
    data: bytes = field(default=b"", repr=False)
    format: str | None = None
    correction: "Correction | None" = field(default=None, repr=False)
    #: The SHA-256 of what was written.
    digest: str = field(default="", repr=False)
    #: Small JPEGs of the picture before and after, for a report.
    previews: tuple[bytes, ...] = field(default=(), repr=False)
    #: The picture's megapixels, if it was refused for having too many.
    megapixels: float = field(default=0.0, repr=False)

    @property
    def in_words(self) -> str:
        """The status and the note."""
        return f"{self.status}; {self.note}" if self.note else self.status

    def to_json(self) -> dict[str, Any]:
        """Return a line of the report."""
        output = self.destination and str(self.destination)
        return {
            "input": str(self.source),
            "output": output,
            "status": self.status,
            "note": self.note,
            "change": round(self.change, 2),
        }
