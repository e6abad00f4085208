"""The one rule for every write.

A file appears whole or not at all, and no more readable than what it was made from. It takes the place of
nothing but a regular file that is no input, that has not changed since the work began, and that either loses
nothing (it is empty, has the same bytes, or is what daylit wrote) or is to be overwritten.
"""

import hashlib
import os
import secrets
import socket
import stat
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from daylit.errors import FileError, as_file_error
from daylit.runtime.access import OPEN, Access, make_folders

#: A temporary file's name tells the machine and the process that is writing it.
_PREFIX = f".daylit-{zlib.crc32(socket.gethostname().encode()):08x}-"
#: Another machine's temporary file counts as abandoned after this many seconds without a write.
ABANDONED = 600

IS_INPUT = "is an input, and an input is never replaced"
NOT_OWN = "exists, and daylit did not write it or it was edited since; replace it with --overwrite"
NOT_REGULAR = "is a link, a pipe, a device or a folder, and only a regular file is ever replaced"
CHANGED = "was written by something else while daylit worked, and is left as it is"


def digest_of(path: Path) -> str:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _version(path: Path) -> tuple[int, ...]:
    """Return numbers that change with any write to `path`, or none if nothing is there."""
    try:
        status = path.lstat()
    except FileNotFoundError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@dataclass(frozen=True)
class Permit:
    """What may be replaced at one place."""

    #: The SHA-256 of each file that daylit wrote there for the same purpose.
    own: tuple[str, ...] = ()
    overwrite: bool = False
    #: Why any other file is kept.
    objection: str = NOT_OWN
    #: Whether the run reads from this place, so that nothing may be put there.
    is_input: bool = False

    def check(self, path: Path, present: str, new: str = "") -> None:
        """Refuse to put a file with the digest `new` in the place of one with the digest `present`."""
        # A file with the very bytes that would be written is daylit's own, though its record was lost.
        if present and not self.overwrite and present not in (*self.own, new):
            raise FileError(path, self.objection)


@dataclass
class Draft:
    """A file on its way to `path`. Any process on the machine may publish it."""

    path: Path
    permit: Permit
    access: Access
    temporary: Path
    #: What was at `path` when the work began. The digest is empty where there is nothing to lose.
    found_version: tuple[int, ...]
    found_digest: str
    #: The SHA-256 of the new file, once it is written.
    digest: str = ""

    @classmethod
    def begin(cls, path: Path, permit: Permit, inputs: tuple[Path, ...] = (), access: Access = OPEN) -> "Draft":
        """Note what is at `path`, and refuse what may never be replaced. Nothing is written yet."""
        if permit.is_input:
            raise FileError(path, IS_INPUT)
        with as_file_error(path):
            version, digest = _version(path), ""
            if version:
                if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
                    raise FileError(path, IS_INPUT)
                if not stat.S_ISREG((status := path.lstat()).st_mode):
                    raise FileError(path, NOT_REGULAR)
                if status.st_size:
                    access &= Access.of(status)
                    digest = "" if permit.overwrite else digest_of(path)
        temporary = path.with_name(f"{_PREFIX}{os.getpid()}-{secrets.token_hex(4)}.part")
        return cls(path, permit, access, temporary, version, digest)

    @contextmanager
    def writing(self, like: Iterable[Path] = ()) -> Iterator[Path]:
        """Yield the hidden file to fill. If the block fails, it is removed. `like` is as for `make_folders`."""
        with as_file_error(self.path):
            make_folders(self.path.parent, like)
            try:
                self.access.create_file(self.temporary)
                yield self.temporary
                self.access.restrict(self.temporary)
                # Without this, a power cut can leave the new name on an empty file.
                with self.temporary.open("rb+") as file:
                    os.fsync(file.fileno())
                self.digest = digest_of(self.temporary)
            except BaseException:
                self.discard()
                raise

    def check(self) -> None:
        """Refuse unless the place may be taken now."""
        self.permit.check(self.path, self.found_digest, self.digest)
        with as_file_error(self.path):
            if _version(self.path) not in ((), self.found_version) and not self._is_there_already():
                raise FileError(self.path, CHANGED)

    def _is_there_already(self) -> bool:
        return stat.S_ISREG(self.path.lstat().st_mode) and digest_of(self.path) == self.digest

    def publish(self) -> None:
        """Give the written file its name, or else remove it."""
        try:
            self.check()
            with as_file_error(self.path):
                self.temporary.replace(self.path)
        finally:
            self.discard()

    def discard(self) -> None:
        """Remove the hidden file, if it is still there."""
        with suppress(OSError):
            self.temporary.unlink()


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    """Write a file in a folder that is daylit's alone, such as its cache. Elsewhere, use `OwnFile`."""
    draft = Draft.begin(Path(path), Permit(overwrite=True))
    with draft.writing() as temporary:
        temporary.write_bytes(data)
    draft.publish()


def sweep(folder: Path) -> None:
    """Remove the temporary files that killed runs left in a local folder."""
    try:
        found = list(folder.glob(".daylit-*.part")) if isinstance(folder, Path) else []
    except OSError:  # the write that follows reports it
        return
    for path in found:
        import psutil

        with suppress(OSError, ValueError, IndexError):
            if path.name.startswith(_PREFIX):
                try:
                    alive = psutil.Process(int(path.name.split("-")[2])).status() != psutil.STATUS_ZOMBIE
                except psutil.NoSuchProcess:
                    alive = False
            else:
                alive = time.time() - path.stat().st_ctime < ABANDONED
            if not alive:
                path.unlink()
