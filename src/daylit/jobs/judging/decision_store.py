"""The decisions of reviews, which every later run into the same output folder honours.

They are an SQLite file in that folder, apart from the record of outputs: that can be made again, and these cannot.
Its `user_version` is its format version. Decisions are made in steps, and none is ever erased. The one that counts
for a photo is the latest whose step has not been undone.
"""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple

from daylit.errors import DaylitError, FileError, as_file_error
from daylit.jobs.history.lineage import Source
from daylit.jobs.history.origin import real_name
from daylit.jobs.judging.decision import Choice, Decision
from daylit.runtime.access import Access
from daylit.runtime.atomic import NOT_REGULAR
from daylit.settings import FileSettings

if TYPE_CHECKING:
    from daylit.correction import Correction

FORMAT_VERSION = 1
NAME = ".daylit-decisions.sqlite"
#: The seconds to wait for another program's lock.
PATIENCE = 30.0
#: `name` is a source's place in its library, `path` where it was last seen, and `near` the same from this folder.
#: `behind` names the outputs that have not followed their decisions yet.
_SCHEMA = (
    "CREATE TABLE decisions (serial INTEGER PRIMARY KEY AUTOINCREMENT, step TEXT, undone INTEGER, time REAL,"
    " name BLOB, path BLOB, near BLOB, size INTEGER, status TEXT, digest TEXT, likeness TEXT,"
    " choice TEXT, options TEXT, correction BLOB, UNIQUE (step, name))",
    "CREATE INDEX by_name ON decisions (name)",
    "CREATE INDEX by_size ON decisions (size)",
    "CREATE TABLE behind (ticket INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB UNIQUE)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class Made(NamedTuple):
    """A decision to store, with what will tell its photo later."""

    name: str
    source: Source
    digest: str
    likeness: str
    decision: Decision


class Found(NamedTuple):
    """A stored decision."""

    serial: int
    time: float
    name: bytes
    path: bytes
    near: bytes
    status: str
    digest: str
    likeness: str
    choice: Choice
    options: str
    correction: bytes

    @property
    def decision(self) -> Decision:
        """What was decided."""
        return Decision(self.choice, json.loads(self.options), self.correction)


class Decisions:
    """The decisions in the output folder `root`. Threads may share them. The file is made by the first decision.

    If they are `writable`, they note where a photo has moved to.
    """

    def __init__(self, root: Path, writable: bool = True) -> None:
        self.root, self.path, self._writable = real_name(root), root / NAME, writable
        self._lock = threading.RLock()
        self._database: sqlite3.Connection | None = None
        self._strays = cache(self._find_strays)
        self._rows("SELECT 1 FROM decisions LIMIT 1")  # refuses a damaged file before any work

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, as_file_error(self.path):
                if not self._database:
                    if not self.path.is_file():
                        raise FileError(self.path, NOT_REGULAR)
                    self._database = sqlite3.connect(self.path, PATIENCE, isolation_level=None, check_same_thread=False)
                    self._database.execute("PRAGMA synchronous = EXTRA")  # a decision outlasts a power cut
                    self._bring_up_to_date(self._database)
                yield self._database
        except sqlite3.Error as error:
            raise FileError(self.path, f"the decisions of a review cannot be used: {error}") from error

    def _bring_up_to_date(self, database: sqlite3.Connection) -> None:
        def version() -> int:
            return database.execute("PRAGMA user_version").fetchone()[0]

        if version() > FORMAT_VERSION:
            raise FileError(self.path, f"has format version {version()}; upgrade daylit to honour these decisions")
        if not version():
            with database:
                database.execute("BEGIN IMMEDIATE")
                for statement in () if version() else _SCHEMA:
                    database.execute(statement)

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    def _rows(self, query: str, *values: object) -> list[Any]:
        if not (self._database or os.path.lexists(self.path)):
            return []
        with self._connected() as database:
            return database.execute(query, values).fetchall()

    def _latest(self, condition: str, *values: object) -> list[Found]:
        """Return the decision that counts for each photo that meets a condition, newest first."""
        columns = ", ".join(Found._fields[1:])
        query = f"SELECT max(serial), {columns} FROM decisions WHERE NOT undone AND {condition} GROUP BY name, digest"
        return sorted((Found(*row) for row in self._rows(query, *values)), reverse=True)

    def _whereabouts(self, source: Source) -> tuple[object, ...]:
        """Return the columns `path`, `near`, `size` and `status`."""
        near = source.real
        with suppress(ValueError):  # on another of Windows' drives
            near = os.path.relpath(source.real, self.root)
        return os.fsencode(source.real), os.fsencode(near), source.numbers[0], json.dumps(source.numbers)

    def add(self, step: str, decisions: Sequence[Made], access: Access) -> None:
        """Store a step on disk, whole or not at all. Storing it again replaces it."""
        with self._lock, as_file_error(self.path):
            with suppress(FileExistsError):
                access.create_file(self.path)
            access.restrict(self.path)
        with self._changing() as database:
            for name, source, digest, likeness, decision in decisions:
                about = os.fsencode(name), *self._whereabouts(source), digest, likeness
                row = step, time.time(), *about, decision.choice, json.dumps(decision.options), decision.packed
                database.execute(f"REPLACE INTO decisions VALUES (NULL, ?, 0, {', '.join('?' * 11)})", row)
            database.execute("REPLACE INTO behind (name) SELECT name FROM decisions WHERE step = ?", [step])

    def set_undone(self, step: str, is_undone: bool) -> list[str]:
        """Take a step back, or make it again, and return its photos' names. Later steps, from any tab, stand."""
        names = [os.fsdecode(name) for (name,) in self._rows("SELECT name FROM decisions WHERE step = ?", step)]
        if names:
            with self._changing() as database:
                database.execute("UPDATE decisions SET undone = ? WHERE step = ?", [is_undone, step])
                database.execute("REPLACE INTO behind (name) SELECT name FROM decisions WHERE step = ?", [step])
        return names

    def behind(self) -> dict[str, int]:
        """Return the photos whose outputs have yet to follow, oldest first, each with a ticket for `caught_up`."""
        return {os.fsdecode(name): ticket for ticket, name in self._rows("SELECT * FROM behind ORDER BY ticket")}

    def caught_up(self, ticket: int) -> None:
        """Note that an output has followed. A decision that was made meanwhile has a new ticket."""
        self._rows("DELETE FROM behind WHERE ticket = ?", ticket)

    def find(self, name: str, source: Source) -> Found | None:
        """Return the decision on the photo at `name`: one on these bytes, here or before they were renamed, or else
        one on this picture here before its tags were edited."""
        if not source.numbers:
            return None
        here = self._latest("name = ?", os.fsencode(name))
        found = next((one for one in here if _has_its_bytes(source, one)), None)
        if not found and isinstance(source.path, Path):
            *_, library = source.path.absolute().parents[: name.count("/") + 1]
            strays = self._strays(library, source.numbers[0])
            for old in strays.get(source.origin.digest, ()) if strays and source.origin else ():
                found = found or next(iter(self._latest("name = ? AND digest = ?", *old)), None)
        found = found or next((one for one in here if _has_its_picture(source.path, one)), None)
        if found and self._writable:
            self._follow(found, source)
        return found

    def _find_strays(self, library: Path, size: int) -> dict[str, list[tuple[bytes, str]]]:
        """Return, by digest, the decided photos of this size that are no longer under their names."""
        strays: dict[str, list[tuple[bytes, str]]] = {}
        for one in self._latest("size = ?", size):
            if not _has_its_bytes(_source(library / os.fsdecode(one.name)), one):
                strays.setdefault(one.digest, []).append((one.name, one.digest))
        return strays

    def _follow(self, found: Found, source: Source) -> None:
        """Note a photo's new place and bytes, so that it need not be read again."""
        path, near, size, status = self._whereabouts(source)
        if (path, near, status) != (found.path, found.near, found.status):
            digest = source.origin.digest if status != found.status and source.origin else found.digest
            change = "UPDATE decisions SET path = ?, near = ?, size = ?, status = ?, digest = ?"
            values = path, near, size, status, digest, found.name, found.digest
            with suppress(FileError):  # decisions that can only be read still count
                self._rows(f"{change} WHERE name = ? AND digest = ?", *values)

    def current(self) -> Iterator[tuple[Path, Decision]]:
        """Yield each decided file that is still where it was last seen, with its decision."""
        seen = set()
        for found in self._latest("1"):
            places = (Path(os.path.normpath(Path(self.root, os.fsdecode(place)))) for place in (found.near, found.path))
            path = next((path for path in places if _is_photo_of(path, found)), None)
            if path and path not in seen:
                seen.add(path)
                yield path, found.decision

    def close(self) -> None:
        """Close the file."""
        with self._lock:
            if self._database:
                self._database.close()


def _source(path: Path) -> Source:
    return Source(path, real_name(path))


def _has_its_bytes(source: Source, found: Found) -> bool:
    then = json.loads(found.status)
    if then[:1] != source.numbers[:1]:
        return False
    return then == source.numbers or (source.origin is not None and source.origin.digest == found.digest)


def _has_its_picture(path: Path, found: Found) -> bool:
    if not found.likeness:
        return False
    from daylit.estimation.corrector import ArrayCorrector
    from daylit.jobs.judging.assessing import are_alike, likeness
    from daylit.jobs.judging.opening import open_file

    with suppress(DaylitError, OSError):
        options = FileSettings(white_balance=json.loads(found.options).get("white_balance", "auto"))
        return are_alike(likeness(open_file(path, ArrayCorrector(), options).summary), found.likeness)
    return False


def _is_photo_of(path: Path, found: Found) -> bool:
    return _has_its_bytes(_source(path), found) or _has_its_picture(path, found)


class Reviews:
    """The decisions that bear on a run: those in each of its output folders, and in the folders above."""

    def __init__(self, writable: bool) -> None:
        self._writable = writable
        self._open: dict[Path, Decisions] = {}
        self._above = cache(self._find_above)

    def _find_above(self, folder: Path) -> list[tuple[Decisions, PurePosixPath]]:
        real = Path(real_name(folder))
        roots = [root for root in (real, *real.parents) if os.access(root / NAME, os.R_OK if root != real else os.F_OK)]
        self._open |= {root: Decisions(root, self._writable) for root in roots if root not in self._open}
        return [(self._open[root], PurePosixPath(*real.relative_to(root).parts)) for root in roots]

    def decision(self, source: Source, folder: Path) -> Decision | None:
        """Return the latest decision on a source whose output goes into `folder`."""
        stores = self._above(folder) if isinstance(folder, Path) else ()
        found = [one for store, below in stores if (one := store.find(str(below / source.path.name), source))]
        return max(found, key=lambda one: one.time).decision if found else None

    def close(self) -> None:
        """Close them all."""
        for decisions in self._open.values():
            decisions.close()


def approved(output: Path) -> Iterator[tuple[Path, "Correction"]]:
    """Yield each photo that was reviewed into `output`, with the correction that the person ended up with.

    That is neutral where they chose the original. Videos are left out, and so are photos that have since gone.
    """
    if not (output / NAME).is_file():
        raise FileError(output, "holds no decisions; make some with `daylit review FOLDER -o` and this folder")
    from daylit.media.sniff import VIDEO_EXTENSIONS, extension

    with closing(Decisions(output, writable=False)) as decisions:
        for path, decision in decisions.current():
            with as_file_error(path):
                correction = extension(path.name) not in VIDEO_EXTENSIONS and decision.correction()
            if correction:
                yield path, correction
