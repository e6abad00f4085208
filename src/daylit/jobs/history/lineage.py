"""Which recorded output a source made, though the source may have been moved, copied or edited since."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from daylit.jobs.history.origin import Origin, capture_times, status_of
from daylit.jobs.history.record import RecordEntry
from daylit.jobs.planning.sidecars import is_sidecar
from daylit.media.sniff import extension


class Source:
    """A source as it is now. It is read only if its place, size and times leave a doubt."""

    def __init__(self, path: Path, real: str) -> None:
        self.path, self.real, self.status = path, real, status_of(path)
        status = self.status
        #: As `RecordEntry.source_status`.
        self.numbers = [status.st_size, status.st_mtime, status.st_ctime, status.st_ino] if status else []

    @cached_property
    def origin(self) -> Origin | None:
        """What it holds, if it can be read."""
        with suppress(OSError):
            return Origin.of(self.path) if self.path.is_file() else None
        return None

    def is_as_in(self, entry: RecordEntry) -> bool:
        """Tell whether it has the bytes that an output was made from."""
        then, now = entry.source_status, self.numbers
        if not now or then[:1] != now[:1]:
            return False
        if then[:3] == now[:3] and (self.real in entry.sources or then[3] == now[3] != 0):
            return True
        return self.origin is not None and self.origin.digest == entry.source_digest


@dataclass
class Claim:
    """A source's need of one name, with the recorded outputs that may be its own, and the one that is."""

    source: Source
    candidates: list[RecordEntry]
    entry: RecordEntry | None = None
    #: Whether the source has the very bytes that `entry` was made from.
    is_exact: bool = False


@dataclass
class Lineage:
    """Gives the recorded outputs of one `folder` to their sources. In doubt, an output is another source's."""

    folder: Path
    entries: Callable[[], Iterable[RecordEntry]]
    #: How many photos of an earlier source folder were found again in a present one.
    _found: Counter[tuple[str | None, str]] = field(default_factory=Counter)

    def settle(self, claims: list[Claim]) -> None:
        """Set each claim's entry, by the surest signs first. No two sources get the same one."""
        given: set[str] = set()
        for sign in (self._is_unchanged, Source.is_as_in, self._has_its_time, self._was_edited):
            for claim in claims:
                for entry in claim.candidates:
                    if not claim.entry and entry.name not in given and sign(claim.source, entry):
                        claim.entry, claim.is_exact = entry, claim.source.is_as_in(entry)
                        given.add(entry.name)
                        if sign != self._was_edited and not is_sidecar(entry.name):
                            self._found[_source_folder(entry), _parent(claim.source.real)] += 1

    @staticmethod
    def _is_unchanged(source: Source, entry: RecordEntry) -> bool:
        return source.real in entry.sources and source.is_as_in(entry)

    def _has_its_time(self, source: Source, entry: RecordEntry) -> bool:
        """Version 1 did not record sources, but an output has always been given its source's time."""
        if entry.sources or not source.status:
            return False
        own, made = extension(source.path.name), Path(entry.name)
        is_named_for_it = own == extension(entry.name) or made.stem.endswith(f"-{own}")
        if not is_named_for_it and status_of(source.path.with_name(source.path.stem + made.suffix)):
            return False  # a RAW file and its JPEG have the same times, and the plain name is the JPEG's
        is_timed_alike = abs(float(entry.stamp.split()[-1]) - source.status.st_mtime) < 1e-3
        return is_timed_alike and self._may_be_same_shot(source, entry)

    def _was_edited(self, source: Source, entry: RecordEntry) -> bool:
        """Tell whether the source has taken the place of the output's, in its folder or where that folder went."""
        if any(other != source.real and status_of(Path(other)) for other in entry.sources):
            return False
        if source.real not in entry.sources:
            if entry.sources and Path(entry.sources[0]).name != source.path.name:
                return False
            earlier = _source_folder(entry)
            found = self._found[earlier, _parent(source.real)]
            if not found or 2 * found < self._photos_from[earlier]:
                return False
        return self._may_be_same_shot(source, entry)

    @cached_property
    def _photos_from(self) -> Counter[str | None]:
        return Counter(_source_folder(entry) for entry in self.entries() if not is_sidecar(entry.name))

    def _may_be_same_shot(self, source: Source, entry: RecordEntry) -> bool:
        """Every card is mounted in the same place, and its names start again. Capture times tell its photos apart."""
        if not (source.status and source.path.is_file()):
            return source.real in entry.sources
        with suppress(OSError):
            then = entry.source_times if entry.sources else capture_times(self.folder / entry.name)
            now = capture_times(source.path)
            return not (then and now) or bool({*then} & {*now})
        return True


def _parent(place: str) -> str:
    return os.path.dirname(place)  # noqa: PTH120 (it may be an address in object storage)


def _source_folder(entry: RecordEntry) -> str | None:
    return _parent(entry.sources[0]) if entry.sources else None
