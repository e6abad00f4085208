"""How an output folder was last written, so that a review can write into it in the same way."""

from collections.abc import Sequence
from pathlib import Path

from daylit.jobs.history.origin import real_name
from daylit.jobs.history.records import Records
from daylit.jobs.judging.judgement import unusual
from daylit.jobs.outcome import Job
from daylit.settings import FileSettings


def note_run(records: Records, mirror: Path, job: Job, exclude: Sequence[str]) -> None:
    """Note a run's settings in the record of one of its mirrors."""
    records.about(real_name(mirror))[0].last_run = {
        "options": unusual(job.options, FileSettings),
        "model": job.model,
        "denoiser": job.denoiser,
        "changed_only": job.changed_only,
        "exclude": exclude,
    }


def last_run(records: Records, mirror: Path) -> tuple[Job, list[str]]:
    """Return the job and the exclusions of the last run into a folder or one above it, or else the defaults.

    The shipped models stand in for any that have gone, since what those judged is stored.
    """
    run = next(filter(None, (record.last_run for record in records.of_mirrors(real_name(mirror)))), {})
    model, denoiser = (
        Path(path) if (path := run.get(kind)) and Path(path).is_file() else None for kind in ("model", "denoiser")
    )
    job = Job(FileSettings(**run.get("options", {})), model, denoiser, changed_only=run.get("changed_only", False))
    return job, run.get("exclude", [])
