"""`--match`: summarising a folder's photos, and giving each its correction as part of their series."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from daylit.correction import Correction
from daylit.errors import DaylitError, as_file_error
from daylit.estimation.series import match_series
from daylit.jobs.file import corrector_for
from daylit.jobs.fix_photo import open_photo
from daylit.jobs.outcome import Job, Task
from daylit.jobs.running.workers import in_workers
from daylit.media.sniff import VIDEO_EXTENSIONS, extension
from daylit.pixels.types import Floats
from daylit.settings import FileSettings

#: Thumbnails wait in memory up to this many bytes, and then in a file without a name.
IN_MEMORY = 2**25


def _summarise(job: Job, task: Task) -> tuple[Floats, FileSettings] | None:
    """Return a photo's thumbnail, and the options that are still to be applied to it."""
    try:
        opened = open_photo(task.source.read_bytes(), task.source.name, corrector_for(job), job.options)
    except (DaylitError, OSError):
        return None  # it is reported when its turn comes
    return opened.summary.thumbnail, opened.options


def _natural(task: Task) -> list[str]:
    """Order frame2 before frame10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(task.source).casefold())]


def _corrections(photos: list[Task], job: Job, workers: int) -> Iterator[tuple[Path, Correction]]:
    corrector, places = corrector_for(job), {task.source: index for index, task in enumerate(photos)}
    # A named method has balanced a RAW file as it was developed, so such files are a series of their own.
    series: dict[FileSettings, list[tuple[int, int]]] = defaultdict(list)
    with as_file_error(tempfile.gettempdir()), tempfile.SpooledTemporaryFile(IN_MEMORY) as file:
        for task, found in in_workers(partial(_summarise, replace(job, threads=1)), photos, workers):
            if isinstance(found, tuple):
                series[found[1]].append((places[task.source], file.tell()))
                shape, size = found[0].shape, file.write(found[0].astype(np.float16).tobytes())

        def thumbnail(members: list[tuple[int, int]], index: int) -> Floats:
            file.seek(members[index][1])
            return np.frombuffer(file.read(size), np.float16).reshape(shape).astype(np.float32)

        for options, members in series.items():
            members.sort()
            corrections = match_series(len(members), partial(thumbnail, members), corrector, options)
            for (place, _), correction in zip(members, corrections, strict=True):
                yield photos[place].source, correction


def matched(tasks: list[Task], stale: list[Task], job: Job, workers: int) -> Iterator[Task]:
    """Yield the `stale` tasks, each photo with the correction that it has among all of `tasks`."""
    photos = sorted((task for task in tasks if extension(task.source.name) not in VIDEO_EXTENSIONS), key=_natural)
    waiting: dict[Path, list[Task]] = defaultdict(list)
    for task in stale:
        waiting[(task.still or task).source].append(task)
    if any(photo.source in waiting for photo in photos):
        for source, correction in _corrections(photos, job, workers):
            for task in waiting.pop(source, ()):
                own = replace(task.still or task, correction=correction)
                yield replace(task, still=own) if task.still else own
    for rest in waiting.values():
        yield from rest
