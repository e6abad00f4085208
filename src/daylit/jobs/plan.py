"""From the inputs that a user names to the tasks that they mean. Nothing is decoded here."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from daylit.errors import OptionError
from daylit.jobs.outcome import Task
from daylit.jobs.output_names import SUFFIX, beside, converted_name, unique
from daylit.media.sniff import HEAD, RAW_EXTENSIONS, VIDEO_EXTENSIONS, extension, is_live_photo_movie, sniff
from daylit.settings import PHOTO_FORMATS

SIDECARS = ("xmp", "aae")
PHOTO_EXTENSIONS = {*PHOTO_FORMATS, *RAW_EXTENSIONS, "gif"}
#: Folders that systems and file servers keep for themselves. Names that start with a dot are skipped too.
CLUTTER = {"@eadir", "__macosx", "$recycle.bin", "system volume information", "#recycle"}


class Plan:
    """The tasks of a run, listed one folder at a time so that memory stays flat."""

    def __init__(
        self, inputs: Sequence[Path], output: Path | None, format: str | None, into_folder: bool = False
    ) -> None:
        inputs = list(dict.fromkeys(inputs))
        self.format = format
        self.files = [path for path in inputs if not path.is_dir()]
        folders = [path for path in inputs if path.is_dir()]
        self.named_output = None
        if output and not (into_folder or output.is_dir()):
            if len(self.files) == len(inputs) == 1:
                self.named_output = output if output.suffix or output.exists() else None
            elif output.exists() or extension(output.name) in PHOTO_EXTENSIONS:
                raise OptionError(f"{output}: with a folder or several files as input, the output must be a folder")
        self.output = output
        #: Each input folder, and the folder that mirrors it.
        self.trees: list[tuple[Path, Path]] = []
        taken: set[str] = set()
        for folder in folders:
            whole = folder.resolve() if folder.name in ("", "..") else folder
            if output is None:
                mirror = whole.with_name(whole.name + SUFFIX)
            else:
                mirror = output if len(inputs) == 1 else output / unique(whole.name, whole.name, taken)
            if mirror.resolve() == folder.resolve():
                raise OptionError(f"{mirror}: is the input folder, and an input is never replaced")
            self.trees.append((folder, mirror))
        self._inputs = {_real(path) for path in self.files}
        self._roots = [_real(folder) + os.sep for folder in folders]
        self._outputs = {_real(path) for path in (output, *(mirror for _, mirror in self.trees)) if path}

    def __iter__(self) -> Iterator[tuple[Path | None, list[Task]]]:
        """Yield the tasks of each folder, with the root of their mirror. Loose files come first, with None."""
        if self.files:
            yield (None, [self._guarded(task, _real(task.destination), _real(task.fallback)) for task in self._loose()])
        for folder, mirror in self.trees:
            for tasks in self._walk(folder, mirror, (_real(folder),)):
                yield mirror, tasks

    def _guarded(self, task: Task, *targets: str) -> Task:
        for target in targets:
            roots = [root for root in self._roots if target.startswith(root)]
            within_output = any(
                out.startswith(root) and target.startswith(out + os.sep) for root in roots for out in self._outputs
            )
            if target in self._inputs or (roots and not within_output):
                return replace(
                    task, refusal=f"its output {task.destination} is an input, and an input is never replaced"
                )
        return task

    def _loose(self) -> Iterator[Task]:
        taken: dict[str, set[str]] = defaultdict(set)
        done: set[Path] = set()
        # Photos go before their companions, and those that keep their names before those that must find one.
        for source in sorted(
            self.files,
            key=lambda path: (
                extension(path.name) not in PHOTO_EXTENSIONS,
                converted_name(path.name, self.format) != path.name,
            ),
        ):
            if source in done:
                continue
            if self.named_output:
                task = Task(source, self.named_output, self.named_output.with_suffix(source.suffix))
            else:
                folder, own = self.output or source.parent, source.name if self.output else beside(source.name)
                task = _claim(source, folder, own, self.format, taken[str(folder)])
            yield task
            if extension(source.name) in (*SIDECARS, "") or not source.is_file():
                continue
            names = [
                f"{base}.{case(kind)}"
                for base in (source.name, source.stem)
                for kind in (*SIDECARS, "mov")
                for case in (str.lower, str.upper)
            ]
            for other in {
                path.stat().st_ino or path: path for name in names if (path := source.with_name(name)).is_file()
            }.values():
                is_sidecar = extension(other.name) in SIDECARS
                if other not in done and (
                    is_sidecar or (extension(source.name) in PHOTO_EXTENSIONS and is_live_photo_movie(other))
                ):
                    done.add(other)
                    yield _following(other, task, taken[str(task.destination.parent)])

    def _walk(self, folder: Path, mirror: Path, ancestors: tuple[str, ...]) -> Iterator[list[Task]]:
        files, subfolders, refused = [], [], []
        try:
            entries = sorted(folder.iterdir(), key=lambda path: path.name)
        except OSError as error:
            entries, refused = [], [Task(folder, mirror, mirror, refusal=str(error.strerror).lower())]
        for path in entries:
            if path.name.startswith(".") or path.name.lower() in CLUTTER:
                continue
            try:
                mode = path.stat().st_mode
            except OSError:  # a broken link, which is reported if its name is a photo's
                mode = stat.S_IFREG * (extension(path.name) in PHOTO_EXTENSIONS)
            if stat.S_ISDIR(mode):
                subfolders.append(path)
            elif stat.S_ISREG(mode) and _is_wanted(path):
                files.append(path)
        real_mirror = _real(mirror)
        self._inputs |= {_real(path) for path in files if path.is_symlink()}
        yield refused + [
            self._guarded(task, *{f"{real_mirror}{os.sep}{path.name}" for path in (task.destination, task.fallback)})
            for task in self._mirrored(files, mirror, {path.name.casefold() for path in subfolders})
        ]
        for path in subfolders:
            real = _real(path)
            # A link to a folder of this tree would repeat it, and a link to one above would loop.
            repeats = path.is_symlink() and any(
                f"{real}{os.sep}".startswith(above + os.sep) or above.startswith(real.rstrip(os.sep) + os.sep)
                for above in ancestors
            )
            if not repeats and real not in self._outputs:
                yield from self._walk(path, mirror / path.name, (*ancestors, real))

    def _mirrored(self, files: list[Path], mirror: Path, taken: set[str]) -> list[Task]:
        taken |= {path.name.casefold() for path in files}
        owners: dict[str, Task] = {}
        tasks = []
        for path in sorted(files, key=lambda path: extension(path.name) in (*SIDECARS, "mov")):
            own, owner = extension(path.name), owners.get(path.stem.casefold())
            if owner and (own in SIDECARS or (own == "mov" and extension(owner.source.name) in PHOTO_EXTENSIONS)):
                taken.discard(path.name.casefold())
                tasks.append(_following(path, owner, taken))
                continue
            name = converted_name(path.name, None if own in SIDECARS else self.format)
            name = name if name == path.name else unique(name, path.name, taken)
            tasks.append(Task(path, mirror / name, mirror / path.name, "sidecar" if own in SIDECARS else "picture"))
            owners[path.name.casefold()] = tasks[-1]
            if Path(name).stem == path.stem or path.stem.casefold() not in owners:
                owners[path.stem.casefold()] = tasks[-1]
        return tasks


def _real(path: Path) -> str:
    return os.path.realpath(path) if isinstance(path, Path) else str(path).rstrip("/")


def _is_wanted(path: Path) -> bool:
    if extension(path.name) in PHOTO_EXTENSIONS or extension(path.name) in (*SIDECARS, *VIDEO_EXTENSIONS - {"ts"}):
        return True
    try:
        with path.open("rb") as file:
            return sniff(file.read(HEAD)) is not None
    except OSError:
        return False


def _claim(source: Path, folder: Path, own: str, format: str | None, taken: set[str]) -> Task:
    name = unique(converted_name(own, format), source.name, taken)
    fallback = name if converted_name(own, format) == own else unique(own, own, taken)
    return Task(source, folder / name, folder / fallback)


def _following(other: Path, photo: Task, taken: set[str]) -> Task:
    """Name a sidecar or a movie after its photo's output, in the same style as before."""
    base = photo.destination.name if other.stem.casefold() == photo.source.name.casefold() else photo.destination.stem
    destination = photo.destination.with_name(unique(base + other.suffix, other.name, taken))
    return Task(other, destination, destination, "sidecar" if extension(other.name) in SIDECARS else "companion")
