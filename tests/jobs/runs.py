"""Small libraries, and ways to run `daylit fix` on them."""

import os
import sys
from pathlib import Path

import pytest
from helpers import dark, lit, save

from daylit.jobs.outcome import Job
from daylit.jobs.planning.plan import Plan
from daylit.jobs.running import batch
from daylit.settings import FileSettings

posix = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals, limits and file names")


def library(folder, count=3):
    return [save(folder / f"{number}.jpg", lit(dark(), -number / 10)) for number in range(count)]


def injecting(folder, code):
    """Return an environment in which every Python process first runs `code`."""
    (folder / "sitecustomize.py").write_text(code)
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


class InProcess(batch.Batch):
    """A run without the second that workers take to start."""

    def _in_workers(self, tasks):
        return ((task, batch.attempt(self.job, task)) for task in tasks)


def fix(*inputs, output=None, exclude=(), match=False, overwrite=False, changed_only=False, dry_run=False, **options):
    """Do what the command does, and return the outcomes."""
    outcomes = []
    job = Job(FileSettings(**options), overwrite=overwrite, changed_only=changed_only, dry_run=dry_run)
    plan = Plan(list(map(Path, inputs)), output and Path(output), job.options.format, exclude=exclude)
    InProcess(plan, job, outcomes.append, match).run()
    return outcomes


def summary(outcomes):
    """Each source's name, with its status and its output's name."""
    return sorted((one.source.name, one.status, one.destination and one.destination.name) for one in outcomes)
