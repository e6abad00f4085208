"""A whole run: every task of a plan that is not done yet, in this process, in workers or on a cluster."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daylit.jobs.memory import megapixels_in, usable_memory, workers_in
from daylit.jobs.outcome import Job, Outcome, Progress, Task
from daylit.jobs.plan import Plan
from daylit.jobs.record import OutputRecord, stamp
from daylit.jobs.workers import Crash, in_workers
from daylit.media.sniff import VIDEO_EXTENSIONS, extension
from daylit.runtime.atomic import sweep

if TYPE_CHECKING:
    from daylit.correction import Correction

Report = Callable[[Outcome], None]
CRASHED = "its decoder crashed, or ran out of memory"


def attempt(job: Job, task: Task, progress: Progress | None = None) -> Outcome:
    """Run a task. The import is late so that a process that only hands work out never loads the kernels."""
    from daylit.jobs import file

    return file.attempt(task, job, progress)


class Batch:
    """Runs a plan, and calls `report` with each file's outcome."""

    def __init__(
        self, plan: Plan, job: Job, report: Report, match: bool = False, correction: "Correction | None" = None
    ) -> None:
        self.plan, self.job, self.report, self.match, self.correction = plan, job, report, match, correction
        self._records: dict[Path, OutputRecord] = {}

    def run(self, ray: str | None = None, progress: Progress | None = None) -> None:
        """Do the work, on the Ray cluster at `ray` if given. `progress` follows a lone video."""
        with ExitStack() as stack:
            tasks = self._stale(stack)
            if ray:
                from daylit.jobs.cluster import on_cluster

                results = on_cluster(partial(attempt, replace(self.job, threads=1)), tasks, ray)
            elif len(self.plan.files) == 1 and not self.plan.trees:
                results = ((task, attempt(self.job, task, progress)) for task in tasks)
            else:
                results = self._in_workers(tasks)
            for task, outcome in stack.enter_context(closing(results)):  # type: ignore[type-var]
                if isinstance(outcome, Crash):
                    outcome = Outcome(source=task.source, status="failed", note=CRASHED)
                self._records.pop(task.destination).add(task, outcome)
                self.report(outcome)

    def _stale(self, stack: ExitStack) -> Iterator[Task]:
        """Report what is up to date or refused, and yield the rest."""
        open_records: dict[Path | None, OutputRecord] = {}
        given = hashlib.sha256(json.dumps(self.correction.to_json()).encode()).hexdigest() if self.correction else ""
        for root, tasks in self.plan:
            if tasks and root not in open_records:
                open_records[root] = stack.enter_context(closing(OutputRecord(root, self.job)))
            if tasks and not self.job.dry_run:
                for folder in {task.destination.parent for task in tasks}:
                    sweep(folder)
            # In a series, each output depends on every input.
            context = (
                hashlib.sha256(repr([stamp(task.source) for task in tasks]).encode()).hexdigest()
                if self.match
                else given
            )
            stale = []
            for task in tasks:
                task = open_records[root].with_history(task, context)
                outcome = open_records[root].already(task)
                if task.refusal and not outcome:
                    outcome = Outcome(source=task.source, status="failed", note=task.refusal)
                self.report(outcome) if outcome else stale.append(replace(task, correction=self.correction))
            if self.match and stale:
                from daylit.jobs.matching import matched

                stale = matched(tasks, stale, self.job, self._workers())  # type: ignore[assignment]
            for task in stale:
                self._records[task.destination] = open_records[root]
                yield task

    def _workers(self) -> int:
        return min(self.job.threads, workers_in(usable_memory()))

    def _in_workers(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Any]]:
        """Share the cores and the memory out evenly. What needs more than its share goes last, alone."""
        count, limit = self._workers(), self.job.options.max_megapixels
        share = limit if count == 1 else min(limit, megapixels_in(usable_memory() / count))
        shared = replace(
            self.job, threads=max(1, self.job.threads // count), options=self.job.options.changed(max_megapixels=share)
        )
        large: list[Task] = []

        def photos() -> Iterator[Task]:
            for task in tasks:
                if task.role == "picture" and extension(task.source.name) in VIDEO_EXTENSIONS:
                    large.append(task)
                else:
                    yield task

        for task, outcome in in_workers(partial(attempt, shared), photos(), count):
            if isinstance(outcome, Outcome) and outcome.megapixels and share < limit:
                large.append(task)
            else:
                yield task, outcome
        yield from in_workers(partial(attempt, self.job), large, 1)
