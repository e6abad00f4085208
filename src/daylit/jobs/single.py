"""One file with its sidecars, in the calling process."""

import os
from pathlib import Path

from daylit.errors import FileError
from daylit.estimation.corrector import ArrayCorrector
from daylit.jobs.outcome import Job, Outcome
from daylit.jobs.planning.plan import Plan
from daylit.jobs.running.batch import Batch
from daylit.settings import FileSettings


def fix_one(
    corrector: ArrayCorrector, source: str | os.PathLike[str], destination: str | os.PathLike[str] | None,
    options: FileSettings, overwrite: bool,
) -> Outcome:  # fmt: skip
    """Write `source` corrected, and return its outcome. Unlike a folder's run, it always does the work."""
    if os.path.isdir(source):  # noqa: PTH112 (which, unlike Path's, raises nothing)
        raise FileError(source, "is a folder; for folders, use the command `daylit fix`")
    denoiser = corrector.denoiser.path if corrector.denoiser else None
    job = Job(options, corrector.network.path, denoiser, corrector.threads, overwrite, device=corrector.device)
    outcomes: list[Outcome] = []
    plan = Plan([Path(source)], Path(destination) if destination else None, options.format)
    Batch(plan, job, outcomes.append).call(corrector)
    return outcomes[0]
