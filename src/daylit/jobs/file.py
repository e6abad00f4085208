"""One task, from the file on disk to a draft of its output. A local run and a cluster both call `run`."""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from daylit.errors import (
    ContentError,
    DaylitError,
    FileError,
    MissingExtraError,
    OptionError,
    TooLargeError,
    as_file_error,
    needs_extra,
)
from daylit.estimation.corrector import ArrayCorrector
from daylit.jobs.fix_photo import fix_photo, kind_of
from daylit.jobs.history.origin import Origin
from daylit.jobs.judging.judgement import Judgement, unusual
from daylit.jobs.outcome import Job, Outcome, Progress, Task
from daylit.jobs.planning import sidecars
from daylit.jobs.planning.output_names import format_for
from daylit.media.sniff import HEAD, is_live_photo_movie, sniff
from daylit.media.video import movie_scrub
from daylit.runtime.access import Access
from daylit.runtime.atomic import IS_INPUT, Draft, Permit, digest_of


def corrector_for(job: Job) -> ArrayCorrector:
    """Build a job's corrector. Models are loaded once in each process."""
    return ArrayCorrector(job.model, job.threads, denoiser=job.denoiser, device=job.device)


def attempt(task: Task, job: Job, progress: Progress | None = None) -> Outcome:
    """Run a task, and report a failure as its outcome. `progress` is given for a run of one file."""
    try:
        # Unpickling a correction would load the kernels in the process that hands work out.
        return replace(run(task, job, corrector_for(job), progress), correction=None)
    except DaylitError as error:
        if progress and isinstance(error, OptionError):  # a lone file's wrong option is wrong usage
            raise
        size = error.__cause__.megapixels if isinstance(error.__cause__, TooLargeError) else 0.0
        return replace(task.failed(error), megapixels=size)
    except Exception as error:  # one file's surprise must not end a run of thousands
        return task.failed(error)


def run(task: Task, job: Job, corrector: ArrayCorrector, progress: Progress | None = None) -> Outcome:
    """Run a task, and raise its failure. The caller publishes the outcome's draft."""
    if not (isinstance(task.source, Path) and isinstance(task.destination, Path)):
        return _run_remote(task, job, corrector)
    with as_file_error(task.source):
        correction, options = task.settled(job.options)
        task, job = replace(task, correction=correction), replace(job, options=options)
        if not stat.S_ISREG(task.source.stat().st_mode):
            raise ContentError("not a regular file; to read a pipe, give - as the input")
        with task.source.open("rb") as file:
            head = file.read(HEAD)
        is_movie = task.role == "companion" and is_live_photo_movie(task.source)
        is_video = task.role != "sidecar" and not is_movie and sniff(head) == "video"
        if not (task.role == "sidecar" or is_movie or is_video):
            kind_of(head, task.source.name)  # so that a large file of another kind is not read whole
        origin = Origin.of(task.source)
        if is_video:
            outcome = _run_video(task, job, corrector, progress)
        else:
            made = _made(task, job, corrector, is_movie)
            task = replace(task, skips_copy=False) if is_movie and task.still else task
            place = task.destination if made.format else task.fallback
            outcome = _deliver(task, job, place, made, lambda temporary: temporary.write_bytes(made.data))
    return replace(outcome, origin=origin, data=b"")


def _made(task: Task, job: Job, corrector: ArrayCorrector, is_movie: bool) -> Outcome:
    """Do the work on a file that fits in memory."""
    data, name = task.source.read_bytes(), task.source.name
    if task.role == "sidecar":
        data, note = sidecars.rewritten(data, task, job.options.strip)
        return Outcome(status="copied", note=note, data=data)
    if is_movie:
        return _live_movie(data, task.still, job, corrector)
    is_raw = kind_of(data, name) == "raw"
    options = job.options.changed(format=format_for(task.source, task.destination, job.options.format, is_raw))
    return fix_photo(data, name, corrector, options, task.correction, job.previews, encode=not job.dry_run)


def _live_movie(data: bytes, still: Task | None, job: Job, corrector: ArrayCorrector) -> Outcome:
    """Give a Live Photo's movie the correction of its still, which is estimated again as that may be long done."""
    note = "a Live Photo's movie"
    if still:
        with as_file_error(still.source):
            photo = still.source.read_bytes()
            given, options = still.settled(job.options)
            judged = fix_photo(photo, still.source.name, corrector, options, given, encode=False)
        if judged.status == "corrected" and judged.correction:
            try:
                with needs_extra("video", "correcting it"):
                    from daylit.jobs.fix_video import fix_movie
                movie = b"" if job.dry_run else fix_movie(data, judged.correction, corrector, job.options)
                return Outcome(status="corrected", note=note, change=judged.change, data=movie)
            except (ContentError, MissingExtraError) as error:
                note += f", not corrected: {error}"
    if job.options.strip:
        movie_scrub.scrub(scrubbed := bytearray(data))
        data, note = bytes(scrubbed), f"{note}; location and camera removed"
    return Outcome(status="copied", note=note, data=data)


def _run_video(task: Task, job: Job, corrector: ArrayCorrector, progress: Progress | None) -> Outcome:
    with needs_extra("video", "reading video"):
        from daylit.jobs.fix_video import fix_video
    place = task.fallback if job.options.format else task.destination

    def write(temporary: Path | None) -> Outcome:
        try:
            return fix_video(task, temporary, place.name, corrector, job.options, progress)
        except ContentError as error:  # what else goes wrong is the output's fault
            raise FileError(task.source, str(error)) from error

    outcome = _deliver(task, job, place, write(None) if job.dry_run else Outcome(status="corrected"), write)
    judgement = Judgement("untouched", outcome.change, outcome.note, unusual(job.options))
    return replace(
        outcome, judgement=replace(judgement, state="corrected") if outcome.status == "corrected" else judgement
    )


def _deliver(task: Task, job: Job, place: Path, outcome: Outcome, write: Callable[[Path], object]) -> Outcome:
    """Draft the output with its source's time. If `write` returns an outcome, that replaces the one given."""
    if not (task.skips_copy and outcome.status == "copied"):
        source = task.source.stat()
        draft = Draft.begin(place, task.permit_for(place), (task.source,), task.access & Access.of(source))
        if job.dry_run:
            draft.check()
            return replace(outcome, source=task.source, destination=place)
        with draft.writing(islice(task.source.parents, task.depth)) as temporary:
            outcome = written if isinstance(written := write(temporary), Outcome) else outcome
            os.utime(temporary, ns=(source.st_atime_ns, source.st_mtime_ns))
        if not (task.skips_copy and outcome.status == "copied"):
            return replace(outcome, source=task.source, destination=place, digest=draft.digest, draft=draft)
        draft.discard()
    reason = outcome.note.partition("; ")[0]  # what follows is about the copy
    return replace(outcome, source=task.source, status="unchanged", note=reason, format=None)


def _run_remote(task: Task, job: Job, corrector: ArrayCorrector) -> Outcome:
    """Work on local copies. An object store shows an upload only once it is whole."""
    with tempfile.TemporaryDirectory() as folder:
        local = replace(
            task,
            source=_fetched(task.source, folder),
            destination=Path(folder, "out", task.destination.name),
            fallback=Path(folder, "out", task.fallback.name),
            still=task.still and replace(task.still, source=_fetched(task.still.source, folder)),
            depth=0,
            permits=(Permit(), Permit()),
        )
        try:
            outcome = run(local, job, corrector)
        except FileError as error:
            raise FileError(task.source, error.cause) from error.__cause__
        if outcome.destination:
            place, made = task.destination.with_name(outcome.destination.name), outcome.draft
            if isinstance(place, Path):
                task_here = replace(task, source=local.source, skips_copy=False, depth=0)
                outcome = _deliver(
                    task_here, job, place, outcome, lambda to: made and shutil.copyfile(made.temporary, to)
                )
            else:
                _upload(made, place, task.permit_for(place))
                outcome = replace(outcome, destination=place, draft=None)
        return replace(outcome, source=task.source)


def _upload(made: Draft | None, place: Path, permit: Permit) -> None:
    if permit.is_input:
        raise FileError(place, IS_INPUT)
    with as_file_error(str(place)):
        if not permit.overwrite and place.exists():
            permit.check(place, digest_of(place), made.digest if made else "")
        if made:
            place.fs.put_file(str(made.temporary), place.path)  # type: ignore[attr-defined]


def _fetched(source: Path, folder: str) -> Path:
    local = Path(folder, "in", source.name)
    with as_file_error(str(source)), source.open("rb") as reading:
        local.parent.mkdir(exist_ok=True)
        with local.open("wb") as writing:
            shutil.copyfileobj(reading, writing)
        os.utime(local, (source.stat().st_mtime,) * 2)
    return local
