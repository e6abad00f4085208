"""From the inputs that a user names to the tasks that they mean. Nothing is decoded here."""

import copy
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from daylit.errors import OptionError
from daylit.jobs.history.origin import joined, real_name, status_of
from daylit.jobs.outcome import Role, Task
from daylit.jobs.planning.output_names import SUFFIX, beside, converted_name, shortened, unique
from daylit.jobs.planning.sidecars import MOVIES, SIDECARS, belongs_to, follower_names, following, is_sidecar
from daylit.jobs.planning.tree import EXCLUDED, Folder, is_excluded, walk
from daylit.media.sniff import HEAD, RAW_EXTENSIONS, VIDEO_EXTENSIONS, extension, is_live_photo_movie, sniff
from daylit.runtime.atomic import IS_INPUT
from daylit.settings import PHOTO_FORMATS

PHOTO_EXTENSIONS = {*PHOTO_FORMATS, *RAW_EXTENSIONS, "gif"}


class Plan:
    """The tasks of a run, listed one folder at a time so that memory stays flat.

    Their names are those for an empty output folder. `history.output_folder` fits them to what is there.
    """

    def __init__(
        self, inputs: Sequence[Path], output: Path | None, format: str | None, into_folder: bool = False,
        exclude: Sequence[str] = (),
    ) -> None:  # fmt: skip
        inputs = list(dict.fromkeys(inputs))
        self.format, self.output, self.exclude = format, output, exclude
        is_folder = {path: _is(stat.S_ISDIR, path) for path in inputs}
        self.files = [path for path in inputs if not is_folder[path]]
        self.named_output = None
        if output and not (into_folder or _is(stat.S_ISDIR, output)):
            if len(self.files) == len(inputs) == 1:
                self.named_output = output if output.suffix or status_of(output) else None
            elif status_of(output) or extension(output.name) in PHOTO_EXTENSIONS:
                raise OptionError(f"{output}: with a folder or several files as input, the output must be a folder")
        #: Each input folder, and the folder that mirrors it.
        self.trees: list[tuple[Path, Path]] = []
        taken: set[str] = set()
        for folder in filter(is_folder.get, inputs):
            whole = folder.resolve() if folder.name in ("", "..") else folder
            if output is None:
                mirror = whole.parent / shortened(whole.name, SUFFIX)
            else:
                mirror = output if len(inputs) == 1 else output / unique(whole.name, whole.name, taken)
            if real_name(mirror) == real_name(folder):
                raise OptionError(f"{mirror}: is the input folder, and an input is never replaced")
            self.trees.append((folder, mirror))
        self._outputs = {real_name(path) for path in (output, *(mirror for _, mirror in self.trees)) if path}
        self._part: list[Task] | None = None
        self._loose = list(self._loose_tasks())
        #: The real names of the files and folders that are read. Links are followed before anything is written.
        self.inputs = {real_name(path) for path in (*inputs, *(task.source for task in self._loose))}
        for top, _ in self.trees:
            for found in walk(top, self._outputs, exclude) if isinstance(top, Path) else ():
                self.inputs.update(found.entered, map(real_name, found.links))

    def __iter__(self) -> Iterator[tuple[Path | None, list[Task]]]:
        """Yield the tasks of each output folder, with the root of their mirror. Loose files come first, with None."""
        if self._part:
            yield self.trees[0][1], self._part
            return
        by_folder: dict[str, list[Task]] = defaultdict(list)
        for task in self._loose:
            by_folder[real_name(task.destination.parent)].append(task)
        for tasks in by_folder.values():
            yield None, self._guarded(tasks)
        for top, mirror in self.trees:
            for folder in walk(top, self._outputs, self.exclude):
                if tasks := list(self._mirrored(folder, mirror.joinpath(*folder.parts))):
                    depth = len(folder.parts) + 1
                    yield mirror, self._guarded([replace(task, access=folder.access, depth=depth) for task in tasks])

    def part(self, tasks: list[Task]) -> "Plan":
        """Return the plan of one tree cut down to some tasks of one of its folders, without listing that again."""
        part = copy.copy(self)
        part._part = tasks
        return part

    def is_input(self, real: str) -> bool:
        """Tell whether a real name is an input, or lies in an input folder and not in an output folder within that."""
        place, below = real, ""
        while place != below and place not in self.inputs and (place == real or place not in self._outputs):
            below, place = place, os.path.dirname(place)  # noqa: PTH120 (it may be an address in object storage)
        return place in self.inputs

    def _guarded(self, tasks: list[Task]) -> list[Task]:
        folder = real_name(tasks[0].destination.parent)
        return [
            replace(task, refusal=f"its output {task.destination} {IS_INPUT}")
            if not (task.refusal or task.leader) and self.is_input(joined(folder, task.destination.name))
            else task
            for task in tasks
        ]

    def _loose_tasks(self) -> Iterator[Task]:
        leaders = _leaders(self.files, _found_beside)
        excluded = {path: EXCLUDED for path in (*self.files, *leaders) if self._is_excluded(path)}
        taken: dict[str, set[str]] = defaultdict(set)

        def own_task(source: Path) -> Task:
            if self.named_output:
                fallback = self.named_output.with_name(shortened(self.named_output.stem, source.suffix))
                names = self.named_output.name, fallback.name
                return Task(source, self.named_output, fallback, names, _role(source), is_named=True)
            folder, own = self.output or source.parent, source.name if self.output else beside(source.name)
            wanted, names_there = converted_name(own, self._format_of(source)), taken[real_name(folder)]
            name = unique(wanted, source.name, names_there)
            kept = name if wanted == own else unique(own, own, names_there)
            return Task(source, folder / name, folder / kept, (wanted, own), _role(source))

        # Those that keep their names go before those that must find one.
        files = sorted(self.files, key=lambda path: converted_name(path.name, self.format) != path.name)
        yield from _with_followers(files, leaders, own_task, excluded, Path())

    def _is_excluded(self, path: Path) -> bool:
        return is_excluded(path.name, self.exclude) or path.as_posix() in self.exclude

    def _format_of(self, path: Path) -> str | None:
        return None if is_sidecar(path.name) else self.format

    def _mirrored(self, folder: Folder, mirror: Path) -> Iterator[Task]:
        if folder.error:
            role: Role = "other" if folder.reason else "unreadable"
            yield Task(folder.path, mirror, mirror, ("", ""), role, folder.reason or folder.error)
        passed_over = dict(folder.passed_over)
        by_name = {path.name.casefold(): path for path in (*passed_over, *folder.files)}
        taken = {*by_name, *(subfolder.path.name.casefold() for subfolder in folder.subfolders)}
        has_json = any(extension(name) == "json" for name in by_name)

        def found_here(path: Path, is_photo: bool) -> Iterator[Path]:
            names = dict.fromkeys(name.casefold() for name in follower_names(path.name, is_photo, has_json))
            return (by_name[name] for name in names if name in by_name)

        def own_task(path: Path) -> Task:
            wanted = converted_name(path.name, self._format_of(path))
            name = wanted if wanted == path.name else unique(wanted, path.name, taken)
            return Task(path, mirror / name, mirror / path.name, (wanted, path.name), _role(path))

        files = list(filter(_is_wanted, folder.files))
        leaders = _leaders([*files, *(path for path, why in passed_over.items() if why == EXCLUDED)], found_here)
        for path in set(folder.files) - {*files, *leaders}:
            passed_over[path] = f".{extension(path.name)}" if extension(path.name) else "no extension"
        yield from _with_followers(files, leaders, own_task, passed_over, mirror)


def _leaders(files: Iterable[Path], found: Callable[[Path, bool], Iterable[Path]]) -> dict[Path, list[Path]]:
    """Return the sidecars and movies that are `found` for these files, each with those that it goes with."""
    leaders: dict[Path, list[Path]] = defaultdict(list)
    waiting = sorted(files, key=lambda path: extension(path.name) in MOVIES)
    seen = set(waiting)
    for path in waiting:
        if not is_sidecar(path.name):
            for other in found(path, extension(path.name) in PHOTO_EXTENSIONS):
                # A movie goes with one still, and a sidecar that it shares with the still goes with that.
                if other in leaders and (extension(other.name) in MOVIES or path in leaders):
                    continue
                if belongs_to(other, path.name):
                    leaders[other].append(path)
                    waiting += [other] * (other not in seen)
                    seen.add(other)
    return dict(leaders)


def _with_followers(
    files: list[Path], leaders: dict[Path, list[Path]], own_task: Callable[[Path], Task], passed_over: dict[Path, str],
    mirror: Path,
) -> Iterator[Task]:  # fmt: skip
    """Yield a task for each file, for each follower of one, and for each file that is passed over."""
    tasks = {path: own_task(path) for path in files if path not in leaders and path not in passed_over}
    yield from tasks.values()
    for path in sorted(leaders, key=lambda path: is_sidecar(path.name)):
        present = [tasks[leader] for leader in leaders[path] if leader in tasks and path not in passed_over]
        is_of_raw = any(extension(leader.name) in RAW_EXTENSIONS for leader in leaders[path])
        for leader in present:
            role: Role = "sidecar" if is_sidecar(path.name) else "companion"
            follower = replace(leader, source=path, role=role, leader=leader.source, is_of_raw=is_of_raw)
            tasks[path] = following(follower, leader.destination)
            yield tasks[path]
        if not present:
            passed_over.setdefault(path, EXCLUDED)
    for path, reason in sorted(passed_over.items()):
        yield Task(path, mirror / path.name, mirror / path.name, (path.name, path.name), "other", reason)


def _found_beside(path: Path, is_photo: bool) -> Iterable[Path]:
    """Look for a loose file's followers by name, since its folder may be too large to list."""
    found: dict[object, Path] = {}
    for name in dict.fromkeys(follower_names(path.name, is_photo)) if _is(stat.S_ISREG, path) else ():
        with suppress(OSError):
            status = (other := path.with_name(name)).stat()
            if stat.S_ISREG(status.st_mode) and (is_sidecar(name) or is_live_photo_movie(other)):
                found.setdefault((status.st_ino, name.casefold()) if status.st_ino else name, other)
    return found.values()


def _is(test: Callable[[int], bool], path: Path) -> bool:
    return bool((status := status_of(path)) and test(status.st_mode))


def _role(path: Path) -> Role:
    return "sidecar" if extension(path.name) in SIDECARS else "picture"


def _is_wanted(path: Path) -> bool:
    if extension(path.name) in PHOTO_EXTENSIONS or extension(path.name) in (*SIDECARS, *VIDEO_EXTENSIONS - {"ts"}):
        return True
    try:
        with path.open("rb") as file:
            return sniff(file.read(HEAD)) is not None
    except OSError:
        return False
