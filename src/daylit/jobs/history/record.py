"""The record of what daylit wrote, and from what.

It is an SQLite file: `.daylit.sqlite` in an output folder, or `outputs.sqlite` in the user's state folder. Its
`user_version` is its format version. One in an output folder names places relative to that folder, so it may be moved.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from daylit.errors import FileError, as_file_error
from daylit.jobs.history.origin import real_name, stamp, status_of
from daylit.jobs.judging.judgement import Judgement
from daylit.runtime.atomic import NOT_REGULAR

FORMAT_VERSION = 2
NAME = ".daylit.sqlite"
#: The seconds to wait for another program's lock. daylit holds one for about a millisecond at a time.
PATIENCE = 5.0
_SCHEMA = (
    "CREATE TABLE results (folder BLOB, folded BLOB, name BLOB, wanted BLOB, details TEXT,"
    " PRIMARY KEY (folder, folded, name)) WITHOUT ROWID",
    "CREATE INDEX by_wanted ON results (folder, wanted)",
    # For a review: what was made of each source, by its output's folder and its own name, and how the last run was set.
    "CREATE TABLE judgements (folder BLOB, source BLOB, details TEXT, correction BLOB, PRIMARY KEY (folder, source))",
    "CREATE TABLE last_run (id INTEGER PRIMARY KEY, details TEXT)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_ADVICE = {
    "SQLITE_BUSY": "the record of outputs is locked by another program; close that, and run again",
    "SQLITE_READONLY": "the record of outputs is read-only; make it and its folder writable",
    "SQLITE_CORRUPT": "the record of outputs is damaged; delete it, and outputs will be recognised by their contents",
}
_ADVICE["SQLITE_NOTADB"] = _ADVICE["SQLITE_CORRUPT"]


class RecordError(FileError):
    """The record cannot be used. It ends a run, as outputs that are not recorded would be disowned."""


@dataclass(frozen=True)
class RecordEntry:
    """One output. Version 1 kept only its `name`, `stamp` and `digests`."""

    name: str
    #: The name that it would have if no other source wanted that too.
    wanted: str
    #: The output's size and time.
    stamp: str = ""
    #: The output's SHA-256, and while it is being replaced, that of the one before. Empty if no copy was wanted.
    digests: list[str] = field(default_factory=list)
    #: Stands for all that decided the output, besides its source. Empty until the output has its name.
    recipe: str = ""
    #: The real name of the source, and of each copy of it that was given as a source too.
    sources: list[str] = field(default_factory=list)
    #: The source's `Origin`.
    source_digest: str = ""
    source_times: list[str] = field(default_factory=list)
    #: The source's size, time, time of last change and inode, which spare reading it again.
    source_status: list[float] = field(default_factory=list)
    #: What the `Outcome` said.
    status: str = ""
    note: str = ""
    change: float = 0.0
    format: str | None = None
    is_suggested: bool = False
    #: None if version 1 wrote it.
    is_stripped: bool | None = None


class Judged(NamedTuple):
    """A judgement, and its source as in an `RecordEntry`."""

    judgement: Judgement
    source_digest: str
    source_status: list[float]


class Record:
    """The record at `path`. Unless it is `writable`, the file is left as it is, and need not exist."""

    def __init__(self, path: Path, writable: bool) -> None:
        self.path, self.writable = path, writable
        self._root = str(path.parent) if path.name == NAME else None
        with self._reporting():
            if (present := status_of(path)) and not path.is_file():
                raise RecordError(path, NOT_REGULAR)
            self._database = self._connect(path if writable or present else ":memory:")
            try:
                self._bring_up_to_date()
            except BaseException:
                self.close()
                raise

    @staticmethod
    def _connect(place: Path | str) -> sqlite3.Connection:
        return sqlite3.connect(place, timeout=PATIENCE, isolation_level=None)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            with as_file_error(self.path, RecordError):
                yield
        except sqlite3.Error as error:
            kind = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            raise RecordError(self.path, _ADVICE.get(kind, f"the record of outputs cannot be used: {error}")) from error

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out, and save what the block adds only if it succeeds."""
        with self._reporting(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def _version(self) -> int:
        version = self._database.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise RecordError(self.path, f"has format version {version}; upgrade daylit to resume this folder")
        return version

    def _bring_up_to_date(self) -> None:
        if not self.writable:
            if self._version() == FORMAT_VERSION:
                return
            with closing(self._database) as stored:
                self._database = self._connect(":memory:")
                stored.backup(self._database)
        self._database.execute("PRAGMA synchronous = OFF")
        with self.locked():
            version = self._version()
            # Setting the version is a write, so a record that cannot be written is found before any work is done.
            for statement in _SCHEMA if version < FORMAT_VERSION else _SCHEMA[-1:]:
                self._database.execute(statement)
            if version == 1:
                self._migrate_version_1()

    def _migrate_version_1(self) -> None:
        @cache
        def names_by_stamp(folder: str) -> dict[str, str]:
            with suppress(OSError):
                return {stamp(path.lstat()): path.name for path in Path(folder).iterdir()}
            return {}

        rows = self._database.execute("SELECT name, fallback, stamp, digest FROM outputs").fetchall()
        for stored, fell_back, written, digest in rows:
            folder, name = os.path.split(os.fsdecode(stored))
            if "://" not in folder:
                folder = real_name(Path(self._root or "", folder))
            if fell_back:  # it was filed under the name that it would have had in the new format
                name = names_by_stamp(folder).get(written, name)
            self.put(folder, RecordEntry(name, name, written, [digest]))
        self._database.execute("DROP TABLE outputs")

    def _stored(self, place: str) -> str:
        if self._root and "://" not in place:
            with suppress(ValueError):  # on another of Windows' drives
                return os.path.relpath(place, self._root).replace(os.sep, "/")
        return place

    def _restored(self, place: str) -> str:
        return os.path.normpath(Path(self._root, place)) if self._root and "://" not in place else place

    def entries(self, folder: str, name: str | None = None, wanted: str | None = None) -> list[RecordEntry]:
        """Return the outputs in a folder: all, those with `name` in any letter case, or those that `wanted` a name."""
        query, values = "SELECT name, wanted, details FROM results WHERE folder = ?", [self._stored(folder)]
        if name:
            query, values = f"{query} AND folded = ?", [*values, name.casefold()]
        elif wanted:
            query, values = query.replace("WHERE", "INDEXED BY by_wanted WHERE") + " AND wanted = ?", [*values, wanted]
        with self._reporting():
            return [self._entry(*row) for row in self._database.execute(query, list(map(os.fsencode, values)))]

    def _entry(self, name: bytes, wanted: bytes, text: str) -> RecordEntry:
        try:
            details = json.loads(text)
            details["sources"] = list(map(self._restored, details["sources"]))
            return RecordEntry(os.fsdecode(name), os.fsdecode(wanted), **details)
        except (KeyError, TypeError, ValueError) as error:
            raise RecordError(self.path, _ADVICE["SQLITE_CORRUPT"]) from error

    def put(self, folder: str, entry: RecordEntry) -> None:
        """Note an output, in place of any with its name."""
        details = {**vars(entry), "sources": list(map(self._stored, entry.sources))}
        keys = self._stored(folder), entry.name.casefold(), details.pop("name"), details.pop("wanted")
        with self._reporting():
            row = [*map(os.fsencode, keys), json.dumps(details, separators=(",", ":"))]
            self._database.execute("REPLACE INTO results VALUES (?, ?, ?, ?, ?)", row)

    def judgements(self, folder: str) -> dict[str, Judged]:
        """Return, by their names, what was made of the sources whose outputs go in a folder."""
        query, found = "SELECT source, details, correction FROM judgements WHERE folder = ?", {}
        with self._reporting():
            for name, text, correction in self._database.execute(query, [os.fsencode(self._stored(folder))]):
                with suppress(TypeError, ValueError):  # it is judged again
                    details, *source = json.loads(text)
                    found[os.fsdecode(name)] = Judged(Judgement(**details, correction=correction), *source)
        return found

    def put_judgement(self, folder: str, source: str, judged: Judged) -> None:
        """Note a judgement, unless this is the record of loose files, which are not reviewed."""
        details = dict(vars(judged.judgement))
        correction = details.pop("correction")
        row = os.fsencode(self._stored(folder)), os.fsencode(source), json.dumps([details, *judged[1:]]), correction
        if self._root and self.writable:
            with self._reporting():
                self._database.execute("REPLACE INTO judgements VALUES (?, ?, ?, ?)", row)

    @property
    def last_run(self) -> dict[str, Any]:
        """How the last run that mirrored a folder here was set."""
        with self._reporting():
            return json.loads((self._database.execute("SELECT details FROM last_run").fetchone() or ["{}"])[0])

    @last_run.setter
    def last_run(self, details: dict[str, Any]) -> None:
        with self._reporting():
            self._database.execute("REPLACE INTO last_run VALUES (0, ?)", [json.dumps(details, default=str)])

    def close(self) -> None:
        """Close the file."""
        self._database.close()
