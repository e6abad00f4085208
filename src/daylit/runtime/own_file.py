"""Writing what daylit makes besides photos and videos: reports, sheets, plots, corrections, tables and models.

Each kind has a signature, by which daylit knows its own on any machine. To tell whether one was edited since, a
note of its SHA-256 is kept in the user's state folder. The name of the notes' folder holds their format version.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from platformdirs import user_state_path

from daylit.errors import FileError
from daylit.runtime.access import Access
from daylit.runtime.atomic import IS_INPUT, Draft, Permit, digest_of, sweep, write_bytes

NOTES = "written-1"
#: A signature lies within this many bytes of one end of its file.
ENDS = 4096


class Kind(Enum):
    """What a file is, and the pattern that shows that daylit wrote it."""

    CORRECTION = rb'\A\{\s*"format":\s*"daylit-correction"'
    LOOK_UP_TABLE = rb'\ATITLE "daylit"\n'
    REPORT = rb'\A\{"input": "[^\n]*", "output": |\A<!doctype html>[^\n]*<title>daylit report</title>'
    SHEET = rb"daylit sheet\0"
    PLOT = rb"daylit plot"
    MODEL = rb"\n\x06sha256\x12\x40[0-9a-f]{64}\Z"
    CHECKPOINT = rb'"__metadata__":\{"daylit":'

    def describes(self, path: Path) -> bool:
        """Tell whether `path` is a regular file with this signature."""
        with suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    head = file.read(ENDS)
                    file.seek(max(path.stat().st_size - ENDS, len(head)))
                    return bool(re.search(self.value, head + file.read()))
        return False


@dataclass(frozen=True)
class OwnFile:
    """A file of some `kind` that is to be written from `inputs`, which are files and folders."""

    path: Path
    kind: Kind
    inputs: Sequence[Path | None] = ()
    overwrite: bool = False

    def check(self) -> None:
        """Refuse now what `write` would refuse, before any long work."""
        self._draft(Access()).check()

    def write(self, data: bytes) -> None:
        """Write the file, by the rule in `runtime.atomic`."""
        with self.writing() as temporary:
            temporary.write_bytes(data)

    @contextmanager
    def writing(self, access: Access | None = None) -> Iterator[Path]:
        """Yield the hidden file to fill. `access` is what the inputs allow, where the caller knows it already."""
        draft = self._draft(access or Access.of_all(filter(None, self.inputs)))
        sweep(self.path.parent)
        with draft.writing() as temporary:
            yield temporary
        # The note comes first and names both files, so that it is true wherever the process is killed.
        with suppress(FileError):  # without a state folder, the signature alone decides
            own = {draft.found_digest} & set(draft.permit.own)
            write_bytes(self._note, " ".join({draft.digest, *own}).encode())
        draft.publish()

    @property
    def _note(self) -> Path:
        name = hashlib.sha256(os.fsencode(f"{self.kind.name} {os.path.realpath(self.path)}")).hexdigest()
        return user_state_path("daylit") / NOTES / name[:32]

    def _own(self) -> tuple[str, ...]:
        try:
            return tuple(self._note.read_text("latin-1").split())
        except OSError:
            return (digest_of(self.path),) if self.kind.describes(self.path) else ()

    def _draft(self, access: Access) -> Draft:
        inputs = tuple(path for path in self.inputs if isinstance(path, Path))
        place = Path(os.path.realpath(self.path))
        if any(place.is_relative_to(os.path.realpath(folder)) for folder in inputs):
            permit = Permit(self._own(), objection=IS_INPUT)
        else:
            permit = Permit(self._own(), self.overwrite)
        return Draft.begin(self.path, permit, inputs, access)
