"""What is to be done to one file, and what came of it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from daylit import __version__
from daylit.errors import DaylitError, FileError, as_file_error
from daylit.jobs.history.origin import Origin
from daylit.jobs.judging.decision import Decision
from daylit.jobs.judging.judgement import Judgement
from daylit.runtime import DIGEST_LENGTH, WEIGHTS
from daylit.runtime.access import OPEN, Access
from daylit.runtime.atomic import Draft, Permit
from daylit.settings import FileSettings

if TYPE_CHECKING:
    from daylit.correction import Correction

Status = Literal["corrected", "converted", "copied", "unchanged", "up to date", "skipped", "passed over", "failed"]
#: A `companion` is a movie with a photo's name, which may be its Live Photo's. An `other` file is passed over.
Role = Literal["picture", "sidecar", "companion", "other", "unreadable"]
#: How the note of a file that was passed over begins. Its type follows.
NOT_HANDLED = "not handled: "
NEEDS_NO_CHANGE = "needs no visible change"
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
    #: Whether a file that needs no change is left out of the output.
    changed_only: bool = False

    def fingerprint(self) -> str:
        """Stand for everything besides the input that decides an output: the release, the options and the models."""
        options = {**asdict(self.options), "max_megapixels": None}
        digests = []
        for path in (*sorted(WEIGHTS.glob("*.onnx")), self.model, self.denoiser, self.options.white_balance):
            if isinstance(path, Path):
                with as_file_error(path), path.open("rb") as file:
                    file.seek(max(path.stat().st_size - DIGEST_LENGTH, 0))
                    digests.append(file.read())
        return repr((__version__, options, digests, self.device))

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
    #: The names that the two would have if no other source wanted them too.
    wanted: tuple[str, str] = ("", "")
    role: Role = "picture"
    #: Why it will not be done, if that is known from its name.
    refusal: str = ""
    #: Whether the user chose the output's name, which is then never changed.
    is_named: bool = False
    #: The photo or video that a sidecar or a companion goes with.
    leader: Path | None = None
    #: The name of the leader's output.
    leader_output: str = ""
    #: Whether a sidecar is a RAW file's, though the leader may be that file's JPEG.
    is_of_raw: bool = False
    #: The task of a companion's photo, if that has an output.
    still: "Task | None" = None
    #: How many of the folders above the destination mirror those above the source, and what those allow.
    depth: int = 0
    access: Access = OPEN
    #: What may be replaced at the destination, and at the fallback.
    permits: tuple[Permit, Permit] = (Permit(), Permit())
    #: Whether nothing is written where the output would be a copy.
    skips_copy: bool = False
    #: Used in place of an estimate, for a series or a saved correction.
    correction: "Correction | None" = None
    #: What a review decided, which goes before that and before the run's options for pixels.
    decision: Decision | None = None
    #: Stands for everything that decides the output.
    recipe: str = ""

    def settled(self, options: FileSettings) -> tuple["Correction | None", FileSettings]:
        """Return the correction that is given, if any, and a run's options as they are for this file."""
        if self.decision:
            return self.decision.correction(), self.decision.settings(options)
        return self.correction, options

    def permit_for(self, place: Path) -> Permit:
        """Return the permit for the destination or the fallback."""
        return self.permits[place != self.destination]

    def failed(self, why: Exception | str) -> "Outcome":
        """Return the outcome of a failure."""
        if not isinstance(why, DaylitError | str):
            why = f"unexpected {type(why).__name__}: {why}"
        is_own = isinstance(why, FileError) and why.path == str(self.source)
        return Outcome(source=self.source, status="failed", note=why.cause if is_own else str(why))  # type: ignore[union-attr]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What was done to one photo or video.

    Parameters
    ----------
    status
        "corrected", "converted" (to another format, with no visible change) or "copied". A run of the command
        also has "unchanged", "up to date", "skipped", "passed over" and "failed".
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
    is_suggested
        Whether a photo was left alone in doubt, with a suggestion that `daylit review` shows.
    is_reviewed
        Whether the output follows a decision from `daylit review`.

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
    is_suggested: bool = False
    is_reviewed: bool = False
    #: What a review will show of it.
    judgement: Judgement | None = field(default=None, repr=False)
    #: The SHA-256 of what was written.
    digest: str = field(default="", repr=False)
    #: What the source held.
    origin: Origin | None = field(default=None, repr=False)
    #: The written file, until it has been recorded and given its name.
    draft: Draft | None = field(default=None, repr=False)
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
            "suggested": self.is_suggested,
            "reviewed": self.is_reviewed,
        }
