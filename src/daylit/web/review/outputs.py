"""Making one output follow its decision."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from daylit.errors import DaylitError, FileError
from daylit.estimation.corrector import ArrayCorrector
from daylit.jobs.history.origin import real_name
from daylit.jobs.history.records import Records
from daylit.jobs.judging.decision import Decision
from daylit.jobs.judging.opening import open_file
from daylit.jobs.outcome import Job, Outcome, Task
from daylit.jobs.planning.plan import Plan
from daylit.jobs.running.batch import Batch
from daylit.jobs.running.workers import Workers
from daylit.media.metadata import exif, ifd
from daylit.settings import FileSettings
from daylit.web.review.item import ReviewItem


def write_output(item: ReviewItem, plan: Plan, job: Job, records: Records, worker: Workers) -> str:
    """Write an item and its sidecars as `daylit fix` would, in a `worker` for `background.write`. Return any fault."""
    outcomes: list[Outcome] = []

    def execute(tasks: Iterable[Task]) -> Iterator[tuple[Task, Any]]:
        return ((task, outcome) for (_, task), outcome in worker.map((job, task) for task in tasks))

    # Once a decision is undone, the output returns to what was judged. A suggestion was never applied.
    judged = item.judgement.correction if item.judgement and item.judgement.state != "suggested" else b""
    otherwise = {item.source.path: Decision("keep", item.usual, judged)} if judged else {}
    try:
        job = replace(job, options=job.options.changed(strip=job.options.strip or _was_stripped(item, records)))
        Batch(plan.part(item.family), job, outcomes.append).follow(execute, otherwise)
    except FileError as error:
        return str(error)
    return next((outcome.note for outcome in outcomes if outcome.status in ("failed", "skipped")), "")


def _was_stripped(item: ReviewItem, records: Records) -> bool:
    """Tell whether an item's present output was stripped, though the last run of the whole folder may not have."""
    task = item.task
    folder = real_name(task.destination.parent)
    for entry in (entry for record in records.about(folder) for entry in record.entries(folder, wanted=task.wanted[0])):
        if entry.is_stripped is not None:
            return entry.is_stripped
        return item.digest not in entry.digests and not _names_camera_or_place(Path(folder, entry.name))
    return False


def _names_camera_or_place(path: Path) -> bool:
    with suppress(DaylitError, OSError):
        page = ifd.Tiff(open_file(path, ArrayCorrector(), FileSettings()).photo.metadata.exif).pages()[0]
        return ifd.GPS in page.children or bool(exif.IDENTIFYING & page.entries.keys())
    return False
