"""Who may read a file. Nothing that daylit makes is more readable than what it was made from."""

import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Access:
    """The most that may be allowed: permission bits, and the group that their middle three are meant for.

    >>> oct((Access(0o644, 1) & Access(0o640, 1)).mode), oct((Access(0o640, 1) & Access(0o640, 2)).mode)
    ('0o640', '0o600')
    """

    mode: int = 0o777
    group: int | None = None

    @classmethod
    def of(cls, status: os.stat_result) -> "Access":
        """Return a file's or a folder's own permissions."""
        access = cls(status.st_mode & 0o777, status.st_gid)
        return cls(access.mode) if access == cls(access._for_any_group, access.group) else access

    @classmethod
    def within(cls, status: os.stat_result) -> "Access":
        """Return what a file allows of its contents, or a folder of everything in it."""
        own = cls.of(status)
        if not stat.S_ISDIR(status.st_mode):
            return own
        return cls(0o700 | sum(0o7 << shift for shift in (0, 3) if own.mode >> shift & 0o5 == 0o5), own.group)

    @classmethod
    def of_all(cls, paths: Iterable[Path]) -> "Access":
        """Return what all these files allow, and everything in these folders."""
        access, waiting = cls(), list(paths)
        seen = set()
        while waiting:
            path = waiting.pop()
            with suppress(OSError):  # what cannot be read went into nothing
                status = path.stat()
                access &= cls.within(status)
                if stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in seen:
                    seen.add((status.st_dev, status.st_ino))
                    waiting += [child for child in path.iterdir() if not child.name.startswith(".")]
        return access

    @property
    def _for_any_group(self) -> int:
        """The mode with nothing for the group that others lack."""
        return self.mode & (0o707 | (self.mode & 0o7) << 3)

    def __and__(self, other: "Access") -> "Access":
        groups = {self.group, other.group} - {None}
        both = Access(self.mode & other.mode, min(groups, default=None))  # type: ignore[type-var]
        return both if len(groups) < 2 else Access(both._for_any_group)

    def create_file(self, path: Path) -> None:
        """Make a new, empty file."""
        self._create(path, lambda: path.touch(self.mode & 0o666 | 0o600, exist_ok=False))

    def create_folder(self, path: Path) -> None:
        """Make a new folder."""
        self._create(path, lambda: path.mkdir(self.mode | 0o700))

    def _create(self, path: Path, make: Callable[[], None]) -> None:
        make()
        if self.group not in (None, path.stat().st_gid):
            with suppress(OSError):  # only a member may give a file to a group
                os.chown(path, -1, self.group)
            self.restrict(path)

    def restrict(self, path: Path) -> None:
        """Take from a file or folder whatever it allows its group or others beyond this."""
        status = path.stat()
        allowed = self.mode if self.group in (None, status.st_gid) else self._for_any_group
        if excess := status.st_mode & 0o077 & ~allowed:
            with suppress(PermissionError):  # another user's file, or a FAT disk, which has no permissions
                path.chmod(stat.S_IMODE(status.st_mode) & ~excess)


#: What limits nothing, so that the umask alone decides.
OPEN = Access()


def make_folders(folder: Path, like: Iterable[Path] = ()) -> None:
    """Make a folder and those above it. `like` are the folders that it, its parent and so on are to mirror."""
    missing, models = [], iter(like)
    while not folder.exists() and folder != folder.parent:
        missing.append((folder, next(models, None)))
        folder = folder.parent
    for path, model in reversed(missing):
        with suppress(FileExistsError):  # another worker was first
            (Access.of(model.stat()) if isinstance(model, Path) else OPEN).create_folder(path)
