"""One task, from the file on disk to the file on disk. A local run and a cluster both call `run`."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from daylit.errors import ContentError, DaylitError, FileError, OptionError, TooLargeError, as_file_error, needs_extra
from daylit.estimation.corrector import ArrayCorrector
from daylit.jobs.fix_photo import fix_photo, kind_of
from daylit.jobs.outcome import Job, Outcome, Progress, Task
from daylit.jobs.output_names import format_for
from daylit.media.metadata import xmp
from daylit.media.sniff import HEAD, extension, is_live_photo_movie, sniff
from daylit.media.video import movie_scrub
from daylit.runtime.atomic import replacing


def corrector_for(job: Job) -> ArrayCorrector:
    """Build a job's corrector. Models are loaded once in each process."""
    return ArrayCorrector(job.model, job.threads, denoiser=job.denoiser, device=job.device)


def attempt(task: Task, job: Job, progress: Progress | None = None) -> Outcome:
    """Run a task, and report a failure as its outcome. `progress` is given for a run of one file."""
    try:
        return run(task, job, corrector_for(job), progress)
    except DaylitError as error:
        if progress and isinstance(error, OptionError):  # a lone file's wrong option is wrong usage
            raise
        own = isinstance(error, FileError) and error.path == str(task.source)
        size = error.__cause__.megapixels if isinstance(error.__cause__, TooLargeError) else 0.0
        return Outcome(source=task.source, status="failed", note=error.cause if own else str(error), megapixels=size)  # type: ignore[attr-defined]
    except Exception as error:  # one file's surprise must not end a run of thousands
        return Outcome(source=task.source, status="failed", note=f"unexpected {type(error).__name__}: {error}")


def run(task: Task, job: Job, corrector: ArrayCorrector, progress: Progress | None = None) -> Outcome:
    """Run a task, and raise its failure."""
    if task.refusal:
        raise FileError(task.source, task.refusal)
    if not (isinstance(task.source, Path) and isinstance(task.destination, Path)):
        return _run_remote(task, job, corrector)
    with as_file_error(task.source), task.source.open("rb") as file:
        head = file.read(HEAD)
    options, outcome = job.options, Outcome(source=task.source, destination=task.fallback, status="copied")
    with as_file_error(task.source):
        if task.role == "sidecar":
            data = task.source.read_bytes()
            data = xmp.stripped(data) if options.strip and extension(task.source.name) == "xmp" else data
            outcome = replace(outcome, note="a sidecar")
        elif task.role == "companion" and is_live_photo_movie(task.source):
            movie = bytearray(task.source.read_bytes())
            if options.strip:
                movie_scrub.scrub(movie)
            data, outcome = bytes(movie), replace(outcome, note="a Live Photo's movie")
        elif sniff(head) == "video":
            return _run_video(task, job, corrector, progress)
        else:
            kind_of(head, task.source.name)  # so that a large file of another kind is not read whole
            options = options.changed(format=format_for(task, options.format))
            data, name = task.source.read_bytes(), task.source.name
            fixed = fix_photo(data, name, corrector, options, task.correction, job.previews, encode=not job.dry_run)
            data, destination = fixed.data, task.destination if fixed.format else task.fallback
            outcome = replace(fixed, source=task.source, destination=destination, data=b"")
    return _deliver(task, job, outcome, lambda temporary: temporary.write_bytes(data))


def _run_video(task: Task, job: Job, corrector: ArrayCorrector, progress: Progress | None) -> Outcome:
    with needs_extra("video", "reading video"):
        from daylit.jobs.fix_video import fix_video
    destination = task.fallback if job.options.format else task.destination
    outcome = Outcome(source=task.source, destination=destination, status="corrected")

    def write(temporary: Path) -> Outcome:
        try:
            fixed = fix_video(task, temporary, destination.name, corrector, job.options, progress)
        except ContentError as error:  # what else goes wrong is the output's fault
            raise FileError(task.source, str(error)) from error
        return replace(fixed, source=task.source, destination=destination)

    return _deliver(task, job, outcome, write)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _deliver(task: Task, job: Job, outcome: Outcome, write: Callable[[Path], object]) -> Outcome:
    """Write the output whole, with its source's time, unless that would replace somebody's file."""
    destination = outcome.destination
    assert destination is not None
    with as_file_error(destination):
        if destination.exists() and destination.samefile(task.source):
            raise FileError(destination, "is the input, and an input is never replaced")
        present = (
            _digest(destination)
            if not job.overwrite and destination.exists() and destination.stat().st_size
            else task.last_written
        )
    if job.dry_run:
        _check_replaceable(destination, present, task.last_written)
        return outcome
    with replacing(destination) as temporary:
        written = write(temporary)
        digest = _digest(temporary)
        # A file with the very bytes that would be written is daylit's own, though a killed run did not record it.
        _check_replaceable(destination, present, task.last_written, digest)
        source = task.source.stat()
        temporary.chmod(source.st_mode & temporary.stat().st_mode | 0o600)  # a private photo stays private
        os.utime(temporary, ns=(source.st_atime_ns, source.st_mtime_ns))
    return replace(written if isinstance(written, Outcome) else outcome, digest=digest)


def _check_replaceable(destination: Path, present: str, *allowed: str) -> None:
    if present not in allowed:
        raise FileError(
            destination, "exists, and daylit did not write it or it was edited since; replace it with --overwrite"
        )


def _run_remote(task: Task, job: Job, corrector: ArrayCorrector) -> Outcome:
    """Work on local copies. An object store shows an upload only once it is whole."""
    with tempfile.TemporaryDirectory() as folder:
        source, destination, fallback = (
            Path(folder, side, path.name)
            for side, path in (("in", task.source), ("out", task.destination), ("out", task.fallback))
        )
        _copy(task.source, source)
        try:
            outcome = run(replace(task, source=source, destination=destination, fallback=fallback), job, corrector)
        except FileError as error:
            raise FileError(task.source, error.cause) from error.__cause__
        made, target = (
            (destination, task.destination) if outcome.destination == destination else (fallback, task.fallback)
        )
        if isinstance(target, Path):
            local = replace(task, source=source)
            _deliver(
                local, job, replace(outcome, destination=target), lambda temporary: shutil.copyfile(made, temporary)
            )
        else:
            with as_file_error(str(target)):
                if not job.overwrite and target.exists():
                    _check_replaceable(target, _digest(target), task.last_written, outcome.digest)
                if not job.dry_run:
                    target.fs.put_file(str(made), target.path)
        return replace(outcome, source=task.source, destination=target)


def _copy(source: Path, local: Path) -> None:
    with as_file_error(str(source)), source.open("rb") as reading:
        local.parent.mkdir()
        with local.open("wb") as writing:
            shutil.copyfileobj(reading, writing)
        os.utime(local, (source.stat().st_mtime,) * 2)
