"""`daylit inspect` on a folder: what is found in each photo and video."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from daylit.errors import as_file_error
from daylit.jobs.outcome import Job, Task
from daylit.jobs.planning.plan import Plan
from daylit.jobs.running.batch import CRASHED
from daylit.jobs.running.memory import usable_memory, workers_in
from daylit.jobs.running.workers import Crash, in_workers


def _found_in(job: Job, task: Task) -> dict[str, Any]:
    from daylit.jobs.describe import findings
    from daylit.jobs.file import corrector_for
    from daylit.jobs.judging.opening import estimated, open_file
    from daylit.media.photo import UnchangeableError

    if task.refusal:
        return {"error": task.refusal}
    try:
        with as_file_error(task.source):
            try:
                opened = open_file(task.source, corrector := corrector_for(job), job.options)
            except UnchangeableError as reason:
                return {"verdict": "leave", "reasons": [f"It is not corrected, as {reason}."]}
        return findings(opened, estimated(opened, corrector))
    except Exception as error:  # one file's fault must not end the rest
        return {"error": task.failed(error).note}


def survey(folder: Path, job: Job) -> Iterator[dict[str, Any]]:
    """Yield, in the order of their names, each file's `input` with its findings or its `error`."""
    listed = (task for _, tasks in Plan([folder], None, None) for task in tasks)
    tasks = sorted((task for task in listed if task.role in ("picture", "companion", "unreadable")), key=_source)
    work, count = partial(_found_in, replace(job, threads=1)), min(job.threads, workers_in(usable_memory()))
    early: dict[Path, dict[str, Any]] = {}
    due = [task.source for task in reversed(tasks)]
    for task, found in in_workers(work, tasks, count):
        early[task.source] = {"error": CRASHED} if isinstance(found, Crash) else found
        while due and due[-1] in early:
            yield {"input": str(due[-1]), **early.pop(due.pop())}


def _source(task: Task) -> Path:
    return task.source
