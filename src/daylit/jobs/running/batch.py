"""A whole run: every task of a plan that is not done yet, in this process, in workers or on a cluster.

Workers only draft outputs. This process records each one and gives it its name, so none appears unrecorded.
"""

import hashlib
import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daylit.errors import FileError
from daylit.jobs.history.origin import stamp, status_of
from daylit.jobs.history.output_folder import OutputFolder
from daylit.jobs.history.record import RecordError
from daylit.jobs.history.records import Records
from daylit.jobs.judging.decision import Decision
from daylit.jobs.judging.decision_store import Reviews
from daylit.jobs.judging.last_run import note_run
from daylit.jobs.outcome import NEEDS_NO_CHANGE, NOT_HANDLED, Job, Outcome, Progress, Task
from daylit.jobs.planning.plan import Plan
from daylit.jobs.running.memory import megapixels_in, usable_memory, workers_in
from daylit.jobs.running.workers import Crash, Workers
from daylit.media.sniff import VIDEO_EXTENSIONS, extension
from daylit.runtime.access import OPEN
from daylit.runtime.atomic import sweep

if TYPE_CHECKING:
    from daylit.correction import Correction
    from daylit.estimation.corrector import ArrayCorrector

Report = Callable[[Outcome], None]
Results = Iterator[tuple[Task, Any]]
#: Yields each task that it is given with its outcome.
Executor = Callable[[Iterable[Task]], Results]
CRASHED = "its decoder crashed, or ran out of memory"


def attempt(job: Job, task: Task, progress: Progress | None = None) -> Outcome:
    """Run a task. The import is late so that a process that only hands work out never loads the kernels."""
    from daylit.jobs import file

    return file.attempt(task, job, progress)


def _hashed(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]


def _as_decided(outcome: Outcome, decision: Decision) -> Outcome:
    """Say that it was a person, and not daylit, who chose."""
    notes = [note for note in outcome.note.split("; ") if note not in ("", NEEDS_NO_CHANGE)]
    chosen = "the original, as reviewed" if decision.choice == "original" else "as reviewed"
    return replace(outcome, note="; ".join([chosen, *notes]), is_reviewed=True)


class Batch:
    """Runs a plan, and calls `report` with each file's outcome."""

    def __init__(
        self, plan: Plan, job: Job, report: Report, match: bool = False, correction: "Correction | None" = None
    ) -> None:
        self.plan, self.job, self.report, self.match, self.correction = plan, job, report, match, correction
        #: What all the sources so far allow, and so a report of them.
        self.access = OPEN
        self._records = Records(writable=not job.dry_run)
        #: The folder of each task that is under way, by its destination.
        self._folders: dict[Path, OutputFolder] = {}
        #: The folders that tasks were given out for. A worker that is killed leaves its hidden file in one.
        self._written_to: set[Path] = set()
        #: Sidecars and movies whose photos are done, so that their names are known.
        self._ready: deque[Task] = deque()
        self._reviews = Reviews(writable=not job.dry_run)
        #: What stands in for a decision on a source that has none.
        self._otherwise: dict[Path, Decision] = {}
        #: The mirrors whose records have yet to hear how this run is set.
        self._unnoted = set() if job.dry_run else {mirror for _, mirror in plan.trees if isinstance(mirror, Path)}
        self._is_call = False

    def run(self, ray: str | None = None, progress: Progress | None = None) -> None:
        """Do the work, on the Ray cluster at `ray` if given. `progress` follows a lone video."""
        if ray:
            from daylit.jobs.running.cluster import on_cluster

            self._run(partial(on_cluster, partial(attempt, replace(self.job, threads=1)), address=ray))
        elif len(self.plan.files) == 1 and not self.plan.trees:
            self._run(lambda tasks: ((task, attempt(self.job, task, progress)) for task in tasks))
        else:
            self._run(self._in_workers)

    def call(self, corrector: "ArrayCorrector") -> None:
        """Do the work as a function would: in this process, even if it was done before, and raising a failure."""
        from daylit.jobs.file import run

        self._is_call = True
        self._run(lambda tasks: ((task, run(task, self.job, corrector)) for task in tasks))

    def follow(self, execute: Executor, otherwise: dict[Path, Decision]) -> None:
        """Do the work for a review, which has its own workers, and its own idea of what undecided photos get."""
        self._otherwise, self._unnoted = otherwise, set()
        self._run(execute)

    def _run(self, execute: Executor) -> None:
        try:
            results = self._until_done(execute, self._stale())
            with closing(self._records), closing(self._reviews), closing(results):  # type: ignore[type-var]
                for task, outcome in results:
                    outcome = task.failed(CRASHED) if isinstance(outcome, Crash) else outcome
                    folder = self._folders[task.destination]
                    self._finish(folder, task, self._committed(folder, task, outcome))
                    del self._folders[task.destination]
        finally:
            for path in () if self.job.dry_run or self._is_call else self._written_to:
                sweep(path)

    def _until_done(self, execute: Executor, tasks: Iterable[Task]) -> Results:
        """Execute the tasks, and the followers that each one's outcome makes ready."""

        def with_followers(tasks: Iterable[Task]) -> Iterator[Task]:
            for task in tasks:
                yield task
                yield from self._take_ready()
            yield from self._take_ready()

        yield from execute(with_followers(tasks))
        while self._ready:
            yield from execute(with_followers(()))

    def _take_ready(self) -> Iterator[Task]:
        while self._ready:
            yield self._ready.popleft()

    def _committed(self, folder: OutputFolder, task: Task, outcome: Outcome) -> Outcome:
        try:
            if outcome.origin and not self.job.dry_run:
                folder.commit(task, outcome, outcome.origin)
        except FileError as error:
            if self._is_call or isinstance(error, RecordError):
                raise
            return task.failed(error)
        finally:
            if outcome.draft:
                outcome.draft.discard()
        return replace(outcome, draft=None)

    def _stale(self) -> Iterator[Task]:
        """Report what is up to date, passed over or refused, and yield the rest."""
        given = json.dumps(self.correction.to_json()) if self.correction else ""
        fingerprint, tops = _hashed(self.job.fingerprint() + given), {mirror: top for top, mirror in self.plan.trees}
        for root, listed in self.plan:
            tasks = []
            for task in listed:
                self.access &= task.access
                if task.role == "other":
                    self.report(Outcome(source=task.source, status="passed over", note=NOT_HANDLED + task.refusal))
                elif task.role == "unreadable":
                    self.report(task.failed(task.refusal))
                else:
                    tasks.append(task)
            if not tasks:
                continue
            if root:
                self._records.add_root(root, tops[root])
            if root in self._unnoted:
                self._unnoted.remove(root)
                note_run(self._records, root, self.job, self.plan.exclude)
            folder = OutputFolder(tasks, self._records, self.job, self.plan.is_input)
            if not self.job.dry_run:
                sweep(folder.path)
            series = [task for task in tasks if task.role == "picture"] if self.match else []
            # In a series, each output depends on every input.
            recipe = _hashed(
                fingerprint + repr([(found := status_of(task.source)) and stamp(found) for task in series])
            )
            for task in folder.place(task for task in tasks if not task.leader):
                self._consider(folder, replace(task, correction=self.correction), recipe, self.job.changed_only)
            if self.match and self._ready:
                from daylit.jobs.running.matching import matched

                yield from matched(series, list(self._take_ready()), self.job, self._workers())
            yield from self._take_ready()

    def _consider(self, folder: OutputFolder, task: Task, recipe: str, skips_copy: bool) -> None:
        """Make a placed task ready, or finish it if there is nothing to do."""
        self.access &= folder.access(task)
        if task.role != "sidecar":
            decision = self._reviews.decision(folder.source(task), folder.path) or self._otherwise.get(task.source)
            task = replace(task, decision=decision)
            recipe = decision.fingerprint(self.job.options) if decision else recipe
        # An earlier output is kept true, even if it then becomes a copy.
        skips_copy = skips_copy and not folder.has_output(task)
        task = replace(task, recipe=_hashed(f"{recipe} {extension(task.destination.name)}"), skips_copy=skips_copy)
        if not self._is_call and (outcome := folder.already(task)):
            self._finish(folder, task, outcome)
        elif task.refusal and self._is_call:
            raise FileError(task.source, task.refusal)
        elif task.refusal:
            self._finish(folder, task, task.failed(task.refusal))
        else:
            self._folders[task.destination] = folder
            self._written_to.add(folder.path)
            self._ready.append(task)

    def _finish(self, folder: OutputFolder, task: Task, outcome: Outcome) -> None:
        """Report an outcome, and send the task's sidecars and movie after its output."""
        is_done = outcome.status not in ("failed", "skipped")
        self.report(_as_decided(outcome, task.decision) if task.decision and is_done else outcome)
        for follower in folder.followers.get(task.source, ()):
            is_sidecar, output = follower.role == "sidecar", outcome.destination
            if is_sidecar and outcome.status == "failed":
                self.report(Outcome(source=follower.source, status="skipped", note="a sidecar of a file that failed"))
            elif placed := folder.place_follower(follower, (output or task.fallback).name):
                still = task if output and not is_sidecar else None
                recipe = (
                    f"{task.recipe} {placed.is_of_raw} {placed.leader_output} {still and folder.source_stamp(still)}"
                )
                skips_copy = self.job.changed_only and not (is_sidecar and output)
                self._consider(folder, replace(placed, still=still, correction=self.correction), recipe, skips_copy)

    def _workers(self) -> int:
        return min(self.job.threads, workers_in(usable_memory()))

    def _in_workers(self, tasks: Iterable[Task]) -> Results:
        """Share the cores and the memory out evenly. What needs more than its share goes last, alone."""
        count, limit = self._workers(), self.job.options.max_megapixels
        share = limit if count == 1 else min(limit, megapixels_in(usable_memory() / count))
        shared = replace(
            self.job, threads=max(1, self.job.threads // count), options=self.job.options.changed(max_megapixels=share)
        )
        large: list[Task] = []

        def small(tasks: Iterable[Task]) -> Iterator[Task]:
            for task in tasks:
                if extension(task.source.name) in VIDEO_EXTENSIONS:
                    large.append(task)
                else:
                    yield task

        with closing(Workers(partial(attempt, shared), count)) as workers:
            for task, outcome in self._until_done(lambda tasks: workers.map(small(tasks)), tasks):
                if isinstance(outcome, Outcome) and outcome.megapixels and share < limit:
                    large.append(task)
                else:
                    yield task, outcome
        with closing(Workers(partial(attempt, self.job), 1)) as worker:
            yield from self._until_done(worker.map, large)
