"""`--match`: summarising a folder's photos, and giving each its correction as part of their series."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from daylit.errors import DaylitError
from daylit.estimation.series import match_series
from daylit.estimation.summary import PictureSummary
from daylit.jobs.file import corrector_for
from daylit.jobs.fix_photo import open_photo
from daylit.jobs.outcome import Job, Task
from daylit.jobs.workers import in_workers
from daylit.media.sniff import VIDEO_EXTENSIONS, extension


def _summarise(job: Job, task: Task) -> PictureSummary | None:
    try:
        return open_photo(task.source.read_bytes(), task.source.name, corrector_for(job), job.options).summary
    except (DaylitError, OSError):
        return None  # it is reported when its turn comes


def _natural(task: Task) -> list[str]:
    """Order frame2 before frame10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(task.source).casefold())]


def matched(tasks: list[Task], stale: list[Task], job: Job, workers: int) -> Iterator[Task]:
    """Yield the `stale` tasks, each photo with the correction that it has among all of `tasks`."""
    photos = sorted(
        (t for t in tasks if t.role == "picture" and extension(t.source.name) not in VIDEO_EXTENSIONS), key=_natural
    )
    corrector, waiting = corrector_for(job), {task.source: task for task in stale}
    places, size = {task.source: index for index, task in enumerate(photos)}, corrector.network.size
    with tempfile.TemporaryFile() as file:
        thumbnails = np.memmap(file, np.float16, "w+", shape=(len(photos) + 1, size, size, 4))
        readable = []
        for task, summary in in_workers(partial(_summarise, replace(job, threads=1)), photos, workers):
            if isinstance(summary, PictureSummary):
                thumbnails[places[task.source]] = summary.thumbnail
                readable.append(places[task.source])
        readable.sort()
        series = match_series(
            len(readable), lambda index: thumbnails[readable[index]].astype(np.float32), corrector, job.options
        )
        for place, correction in zip(readable, series, strict=True):
            if stale_task := waiting.pop(photos[place].source, None):
                yield replace(stale_task, correction=correction)
    yield from waiting.values()
