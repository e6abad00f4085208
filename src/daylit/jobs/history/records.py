"""Finding the records that know of an output folder, whichever command wrote there."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from platformdirs import user_state_path

from daylit.errors import as_file_error
from daylit.jobs.history.origin import real_name, status_of
from daylit.jobs.history.record import NAME, Record, RecordError
from daylit.runtime.access import Access, make_folders


class Records:
    """The records that a run has open. A dry run's are not `writable`."""

    def __init__(self, writable: bool) -> None:
        self._writable = writable
        self._open: dict[tuple[Path, bool], Record] = {}
        self._roots: set[str] = set()
        self._without: set[str] = set()
        self._state = user_state_path("daylit") / "outputs.sqlite"

    def add_root(self, mirror: Path, source: Path) -> None:
        """Give the folder that mirrors `source` a record of its own."""
        if isinstance(mirror, Path):
            self._roots.add(real_name(mirror))
            if self._writable:
                with as_file_error(mirror, RecordError):
                    make_folders(mirror, [source])

    def about(self, folder: str) -> list[Record]:
        """Return the records in and above a folder, nearest first, and the user's own. The first is written to."""
        nearest, *others = *self._above(folder), self._state
        writable = self._writable and (nearest != self._state or self._has_state)
        others = [path for path in others if _is_usable(path)]
        return [self._opened(nearest, writable), *(self._opened(path, False) for path in others)]

    def of_mirrors(self, folder: str) -> list[Record]:
        """Return those of `about` that lie in output folders, as only they serve a review."""
        return [record for record in self.about(folder) if record.path != self._state]

    def _above(self, folder: str) -> Iterator[Path]:
        below = folder if "://" in folder else ""
        while folder != below:
            if folder in self._roots or (folder not in self._without and _is_usable(Path(folder, NAME))):
                yield Path(folder, NAME)
            else:
                self._without.add(folder)
            below, folder = folder, os.path.dirname(folder)  # noqa: PTH120

    @cached_property
    def _has_state(self) -> bool:
        """Make the user's own record. Containers and services often have nowhere to keep it, and must still run."""
        try:
            make_folders(self._state.parent)
            with suppress(FileExistsError):
                Access(0o600).create_file(self._state)
        except OSError as error:
            warning = "daylit: %s: %s, so this output is not recorded, and replacing it will need --overwrite"
            logging.getLogger("daylit").warning(warning, self._state, str(error.strerror).lower())
            return False
        return True

    def _opened(self, path: Path, writable: bool) -> Record:
        if (path, writable) not in self._open:
            self._open[path, writable] = Record(path, writable)
        return self._open[path, writable]

    def close(self) -> None:
        """Close them all."""
        for record in self._open.values():
            record.close()


def _is_usable(path: Path) -> bool:
    """Tell whether there is a record that is this user's business: one that they own, or may write."""
    if not (status := status_of(path)):
        return False
    return os.access(path, os.R_OK | os.W_OK) or status.st_uid == getattr(os, "getuid", lambda: 0)()
