"""The record of what daylit wrote, from which a rerun knows what is done and what it may replace.

It is an SQLite file: `.daylit.sqlite` in an output folder, or `outputs.sqlite` in the user's state folder for
loose files and object storage. Its `user_version` is its format version.
"""

import hashlib
import os
import sqlite3
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from platformdirs import user_state_path

from daylit import __version__
from daylit.errors import FileError, as_file_error
from daylit.jobs.outcome import Job, Outcome, Task
from daylit.runtime import DIGEST_LENGTH, WEIGHTS

FORMAT_VERSION = 1
NAME = ".daylit.sqlite"
_TABLE = (
    "CREATE TABLE IF NOT EXISTS outputs (name BLOB PRIMARY KEY, recipe TEXT, fallback INTEGER, stamp TEXT, digest TEXT)"
)


def fingerprint(job: Job) -> str:
    """Stand for everything besides the input that decides an output: the release, the options and the models."""
    options = {**asdict(job.options), "max_megapixels": None}
    digests = []
    for path in (*sorted(WEIGHTS.glob("*.onnx")), job.model, job.denoiser, job.options.white_balance):
        if isinstance(path, Path):
            with as_file_error(path), path.open("rb") as file:
                file.seek(max(path.stat().st_size - DIGEST_LENGTH, 0))
                digests.append(file.read())
    return repr((__version__, options, digests, job.device))


def stamp(path: Path) -> str:
    """Return a file's size and time, or nothing if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime}"


class OutputRecord:
    """The record of the outputs under `root`, or of those anywhere if it is None.

    Losing a record loses no file: an output is then kept, or recognised by its bytes.
    """

    def __init__(self, root: Path | None, job: Job) -> None:
        self.root = root if isinstance(root, Path) else None
        self.path = self.root / NAME if self.root else user_state_path("daylit") / "outputs.sqlite"
        self.job, self.fingerprint = job, fingerprint(job)
        try:
            if not job.dry_run:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            self.database = self._open(f"{self.path.absolute().as_uri()}?mode={'ro' if job.dry_run else 'rwc'}")
        except (OSError, sqlite3.OperationalError):  # a place that cannot be written, or nothing there yet to read
            self.database = self._open("file::memory:")
        except sqlite3.DatabaseError as error:
            raise FileError(
                self.path, "damaged; delete it, and outputs will be recognised by their contents"
            ) from error

    def _open(self, address: str) -> sqlite3.Connection:
        database = sqlite3.connect(address, timeout=30, isolation_level=None, uri=True)
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise FileError(self.path, f"has format version {version}; upgrade daylit to resume this folder")
        database.execute("PRAGMA synchronous = OFF")
        if not version:
            database.executescript(f"{_TABLE}; PRAGMA user_version = {FORMAT_VERSION}")
        return database

    def _name(self, task: Task) -> bytes:
        if self.root:
            return os.fsencode("/".join(task.destination.parts[len(self.root.parts) :]))
        return os.fsencode(task.destination.absolute() if isinstance(task.destination, Path) else str(task.destination))

    def _row(self, task: Task) -> tuple[str, int, str, str]:
        query = "SELECT recipe, fallback, stamp, digest FROM outputs WHERE name = ?"
        return self.database.execute(query, [self._name(task)]).fetchone() or ("", 0, "", "")

    def with_history(self, task: Task, context: str = "") -> Task:
        """Give a task its recipe, and the digest of what daylit last wrote in its place."""
        recipe = hashlib.sha256(os.fsencode(f"{self.fingerprint} {task.source.name} {stamp(task.source)} {context}"))
        return replace(task, recipe=recipe.hexdigest()[:32], last_written=self._row(task)[3])

    def already(self, task: Task) -> Outcome | None:
        """Return the outcome of a task from `with_history` if there is nothing to do."""
        recipe, fell_back, written, _ = self._row(task)
        output = task.fallback if fell_back else task.destination
        if recipe == task.recipe and (now := stamp(output)):
            if now == written:
                return Outcome(source=task.source, destination=output, status="up to date")
            if not self.job.overwrite and not now.startswith("0 "):
                return Outcome(
                    source=task.source,
                    destination=output,
                    status="skipped",
                    note="its output was edited since; replace it with --overwrite",
                )
        return None

    def add(self, task: Task, outcome: Outcome) -> None:
        """Note an output that was just written."""
        if outcome.digest and outcome.destination:
            row = [
                self._name(task),
                task.recipe,
                outcome.destination != task.destination,
                stamp(outcome.destination),
                outcome.digest,
            ]
            with suppress(sqlite3.OperationalError):  # a full disk
                self.database.execute("REPLACE INTO outputs VALUES (?, ?, ?, ?, ?)", row)

    def close(self) -> None:
        """Close the file."""
        self.database.close()
