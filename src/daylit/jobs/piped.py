"""`-` for the input or the output: one photo, from standard input or to standard output."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from daylit.correction import Correction
from daylit.errors import OptionError, as_file_error
from daylit.jobs.file import corrector_for
from daylit.jobs.fix_photo import fix_photo, kind_of
from daylit.jobs.outcome import Job, Outcome
from daylit.media.sniff import HEAD
from daylit.runtime.access import OPEN, Access

PIPE = Path("-")
STDIN, STDOUT = "standard input", "standard output"
STDIN_FILE, STDOUT_FILE = 0, 1


def _read(source: Path | None) -> bytes:
    """Read a photo. Anything else is refused from its first bytes, as a stream may have no end."""
    if source is None and os.isatty(STDIN_FILE):
        raise OptionError("- reads a photo from standard input, which is a terminal; redirect it with < or |")
    with as_file_error(source or STDIN), source.open("rb") if source else open(STDIN_FILE, "rb", closefd=False) as file:
        kind_of(head := file.read(HEAD), source.name if source else "")
        return head + file.read()


def access_of(source: Path | None) -> Access:
    """Return what a file allows, or standard input if that is one."""
    with as_file_error(source or STDIN):
        status = source.stat() if source else os.fstat(STDIN_FILE)
    return Access.of(status) if stat.S_ISREG(status.st_mode) else OPEN


def to_stdout(source: Path | None, job: Job, correction: Correction | None) -> Outcome:
    """Correct a file, or standard input, in memory. Nothing is written unless all of it can be."""
    if os.isatty(STDOUT_FILE) and not job.dry_run:
        raise OptionError("the photo would go to standard output, which is a terminal; redirect it, or give -o FILE")
    data, name = _read(source), source.name if source else ""
    with as_file_error(source or STDIN):
        fixed = fix_photo(data, name, corrector_for(job), job.options, correction, job.previews, not job.dry_run)
    if not job.dry_run:
        with as_file_error(STDOUT), open(STDOUT_FILE, "wb", closefd=False) as file:
            file.write(fixed.data)
    return replace(fixed, source=source or PIPE, destination=PIPE, data=b"")


@contextmanager
def stdin_as_file() -> Iterator[Path]:
    """Yield a private copy of standard input, named for its format, so that its output follows the usual rules."""
    access, data = access_of(None), _read(None)
    with as_file_error(tempfile.gettempdir()):
        folder = tempfile.TemporaryDirectory()
    with folder:
        with as_file_error(STDIN):
            access.create_file(path := Path(folder.name, f"stdin.{kind_of(data, '')}"))
            path.write_bytes(data)
        yield path
