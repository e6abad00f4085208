"""The work that a review hands to other processes, at a low priority so that sliders stay quick."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import psutil

from daylit.errors import as_file_error
from daylit.jobs.file import corrector_for
from daylit.jobs.judging.assessing import assessed, unchangeable
from daylit.jobs.judging.judgement import Judgement
from daylit.jobs.judging.opening import estimated, open_file
from daylit.jobs.outcome import Job, Outcome, Task
from daylit.jobs.running.batch import attempt
from daylit.media.photo import UnchangeableError
from daylit.runtime.atomic import digest_of
from daylit.web.review import thumbnails


@cache
def _give_way() -> None:
    with suppress(psutil.Error):  # it is lower already
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 5))


def judge(job: Job, work: tuple[Task, Path]) -> tuple[Judgement, str]:
    """Judge a task's source, and keep its thumbnail at the path. Also return its SHA-256."""
    _give_way()
    task, thumbnail = work
    try:
        with as_file_error(task.source):
            digest, corrector = digest_of(task.source), corrector_for(job)
            try:
                opened = open_file(task.source, corrector, job.options)
            except UnchangeableError as reason:
                return unchangeable(reason, job.options), digest
        thumbnails.keep(thumbnail, opened.photo)
        judgement = assessed(opened.summary, opened.photo.metadata.exif, estimated(opened, corrector), job.options)
        return replace(judgement, correction=b"") if opened.kind == "video" else judgement, digest
    except Exception as error:  # one file's fault must not end the rest
        return Judgement("failed", note=task.failed(error).note), ""


def write(work: tuple[Job, Task]) -> Outcome:
    """Draft one output."""
    _give_way()
    return attempt(*work)
