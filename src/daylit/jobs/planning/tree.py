"""Walking an input folder, so that every file in it is either listed or passed over for a reason."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from daylit.jobs.history.origin import joined, real_name
from daylit.runtime.access import OPEN, Access

#: Folders that systems and file servers keep for themselves.
CLUTTER = {"@eadir", "__macosx", "$recycle.bin", "system volume information", "#recycle"}
EXCLUDED = "excluded"


@dataclass
class Folder:
    """One folder of a tree."""

    path: Path
    #: The names that lead to it from the top of the tree.
    parts: tuple[str, ...]
    real: str
    #: The real names of the top and of each folder that a link led to on the way here.
    entered: tuple[str, ...]
    #: What it and the folders above it in the tree allow.
    access: Access = OPEN
    #: Why all that it holds is passed over, if it is.
    reason: str = ""
    #: Why it cannot be listed, if it cannot.
    error: str = ""
    files: list[Path] = field(default_factory=list)
    subfolders: list["Folder"] = field(default_factory=list)
    passed_over: dict[Path, str] = field(default_factory=dict)
    #: The files that are links.
    links: list[Path] = field(default_factory=list)


def is_excluded(relative: str, patterns: Sequence[str]) -> bool:
    """Tell whether a path below an input ends in one of the patterns, in any letter case.

    >>> [is_excluded("2019/Raw/a.NEF", [glob]) for glob in ("*.nef", "raw/*", "**/2019/**", "/2019/*", "/raw/*")]
    [True, True, True, True, False]
    """
    whole = f"/{relative}".casefold()
    globs = (pattern.casefold().removeprefix("**/").rstrip("/") for pattern in patterns)
    return any(fnmatchcase(whole, glob if glob.startswith("/") else f"*/{glob}") for glob in globs)


def walk(top: Path, outputs: Collection[str], exclude: Sequence[str] = ()) -> Iterator[Folder]:
    """Yield each folder in the order of their names, except the `outputs`, which are real names."""
    # A pattern that the shell completed begins with the folder as it was typed.
    starts = (f"{top.as_posix()}/", f"./{top.as_posix()}/", "./")
    exclude = [next(("/" + glob[len(start) :] for start in starts if glob.startswith(start)), glob) for glob in exclude]
    waiting = [Folder(top, (), real_name(top), (real_name(top),))]
    while waiting:
        folder = waiting.pop()
        try:
            if isinstance(top, Path):
                folder.access &= Access.within(folder.path.stat())
            entries: list[Any] = list(os.scandir(folder.path) if isinstance(top, Path) else folder.path.iterdir())
        except OSError as error:
            entries, folder.error = [], str(error.strerror).lower()
        for entry in sorted(entries, key=lambda entry: entry.name):
            _sort_into(folder, entry, outputs, exclude)
        yield folder
        waiting += reversed(folder.subfolders)


def _sort_into(folder: Folder, entry: Any, outputs: Collection[str], exclude: Sequence[str]) -> None:
    path, parts, reason = folder.path / entry.name, (*folder.parts, entry.name), folder.reason
    if not reason and (entry.name.startswith(".") or entry.name.lower() in CLUTTER):
        reason = "hidden"
    if not reason and exclude and is_excluded("/".join(parts), exclude):
        reason = EXCLUDED
    try:
        is_link, is_folder, is_file = entry.is_symlink(), entry.is_dir(), entry.is_file()
        is_file = is_file or (is_link and not path.exists())  # a broken link fails in its turn, if named like a photo
    except OSError:
        is_link, is_folder, is_file = True, False, True
    if is_folder:
        real = real_name(path) if is_link else joined(folder.real, entry.name)
        # A link to a folder of this tree would repeat it, and a link to one above would loop.
        if is_link and (reason or real in outputs or any(_are_nested(real, above) for above in folder.entered)):
            folder.passed_over[path] = reason or "link to a folder"
        elif real not in outputs:
            entered = (*folder.entered, real) if is_link else folder.entered
            folder.subfolders.append(Folder(path, parts, real, entered, folder.access, reason))
    elif reason or not is_file:
        folder.passed_over[path] = reason or "pipe or device"
    else:
        folder.files.append(path)
        folder.links += [path] * is_link


def _are_nested(first: str, second: str) -> bool:
    return Path(first).is_relative_to(second) or Path(second).is_relative_to(first)
