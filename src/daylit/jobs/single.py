"""One file with its sidecars, in the calling process."""

import os
from contextlib import closing
from pathlib import Path

from daylit.errors import FileError
from daylit.estimation.corrector import ArrayCorrector
from daylit.jobs.file import run
from daylit.jobs.outcome import Job, Outcome
from daylit.jobs.plan import Plan
from daylit.jobs.record import OutputRecord
from daylit.settings import FileSettings


def fix_one(
    corrector: ArrayCorrector, source: str | os.PathLike[str], destination: str | os.PathLike[str] | None,
    options: FileSettings, overwrite: bool,
) -> Outcome:  # fmt: skip
    """Write `source` corrected, and return its outcome. Unlike a folder's run, it always does the work."""
    if Path(source).is_dir():
        raise FileError(source, "is a folder; for folders, use the command `daylit fix`")
    denoiser = corrector.denoiser.path if corrector.denoiser else None
    job = Job(options, corrector.network.path, denoiser, corrector.threads, overwrite, device=corrector.device)
    outcomes = []
    with closing(OutputRecord(None, job)) as record:
        for _, tasks in Plan([Path(source)], Path(destination) if destination else None, options.format):
            for task in map(record.with_history, tasks):
                outcomes.append(run(task, job, corrector))
                record.add(task, outcomes[-1])
    return outcomes[0]
