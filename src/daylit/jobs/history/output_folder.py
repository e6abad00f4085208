"""One folder of outputs: the name that each source gets there, what is done already, and recording what is new."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from daylit.jobs.history.lineage import Claim, Lineage, Source
from daylit.jobs.history.origin import Origin, joined, real_name, stamp, status_of
from daylit.jobs.history.record import Judged, RecordEntry
from daylit.jobs.history.records import Records
from daylit.jobs.outcome import Job, Outcome, Task
from daylit.jobs.planning.output_names import alternatives
from daylit.jobs.planning.sidecars import following
from daylit.runtime.access import Access
from daylit.runtime.atomic import Permit, digest_of

ANOTHER_RESULT = "holds the result of another file; choose another name, or replace it with --overwrite"
EDITED = "its output was edited since; replace it with --overwrite"


class OutputFolder:
    """The folder that `tasks` write to. `is_input` is asked about real names.

    A source keeps the name that it was once given. A new one takes its planned name, or if that holds the result
    of another source, the next that is free.
    """

    def __init__(self, tasks: list[Task], records: Records, job: Job, is_input: Callable[[str], bool]) -> None:
        self.path, self._job, self._is_input = tasks[0].destination.parent, job, is_input
        self._real = real_name(self.path)
        self._records = records.about(self._real)
        self._lineage = Lineage(self.path, self._entries)
        self._sources = dict(_sources(tasks))
        #: The tasks of the sidecars and the movie that go with each source.
        self.followers: dict[Path, list[Task]] = defaultdict(list)
        for task in tasks:
            if task.leader:
                self.followers[task.leader].append(task)
        self._planned = {path.name.casefold() for task in tasks for path in (task.destination, task.fallback)}
        #: Each name that was given in this run, with the name that was wanted and the claim to it.
        self._given: dict[str, tuple[str, Claim]] = {}
        self._folded: set[str] = set()
        self._followed: set[tuple[Path, str]] = set()

    def _entries(self, name: str | None = None, wanted: str | None = None) -> list[RecordEntry]:
        """Return the entries of all records. Where two name the same file, the nearer one is the later."""
        found: dict[str, RecordEntry] = {}
        for distance, record in enumerate(self._records):
            for entry in record.entries(self._real, name, wanted):
                nearer = (e.name for near in self._records[:distance] for e in near.entries(self._real, entry.name))
                if entry.name not in nearer:
                    found[entry.name] = entry
        return list(found.values())

    def _claim(self, task: Task, planned: str, wanted: str) -> Claim:
        there = [entry for entry in self._entries(planned) if entry.name == planned]
        if task.is_named:
            return Claim(self._sources[task.source], there)
        candidates = [*self._entries(wanted=wanted), *there]
        return Claim(self._sources[task.source], [entry for entry in candidates if entry.name not in self._given])

    def place(self, tasks: Iterable[Task]) -> list[Task]:
        """Give tasks their final names, and their permits to replace what is there. Nothing is written."""
        # A task's two sides are mostly the same, and are then looked up once.
        wishes = [(task, {side: self._claim(task, *side) for side in dict.fromkeys(_sides(task))}) for task in tasks]
        self._lineage.settle([claim for _, wish in wishes for claim in wish.values()])
        for task, wish in wishes:
            for (_, wanted), claim in wish.items():
                if claim.entry:
                    self._give(claim.entry.name, claim.entry.wanted if task.is_named else wanted, claim)
        placed = []
        for task, wish in wishes:
            chosen = {key: self._choose(task, *key, claim) for key, claim in wish.items()}
            first, second = (chosen[side] for side in _sides(task))
            permits = self._permit(first), self._permit(second)
            placed.append(replace(task, destination=self.path / first, fallback=self.path / second, permits=permits))
        return placed

    def place_follower(self, task: Task, output_name: str) -> Task | None:
        """Place a sidecar or a movie by its leader's output. Return None if it has gone there with another leader."""
        task = following(task, self.path / output_name)
        if (key := (task.source, task.destination.name)) in self._followed:
            return None
        self._followed.add(key)
        return self.place([task])[0]

    def _give(self, name: str, wanted: str, claim: Claim) -> None:
        self._given[name] = wanted, claim
        self._folded.add(name.casefold())

    def _choose(self, task: Task, planned: str, wanted: str, claim: Claim) -> str:
        if claim.entry:
            return claim.entry.name
        name = planned
        if not task.is_named and (planned in self._given or not self._is_free(task, planned)):
            name = next(
                other
                for other in alternatives(wanted, task.source.name)
                if other.casefold() not in self._planned
                and other.casefold() not in self._folded
                and not status_of(self.path / other)
                and self._is_free(task, other)
            )
        self._give(name, wanted, claim)
        return name

    def _holders(self, name: str) -> list[RecordEntry]:
        return [entry for entry in self._entries(name) if entry.digests and status_of(self.path / entry.name)]

    def _is_free(self, task: Task, name: str) -> bool:
        """Tell whether no other source's result has this name, or one that the task's sidecars would then need."""
        if self._holders(name):
            return False
        for follower in self.followers.get(task.source, ()):
            if holders := self._holders(following(follower, self.path / name).destination.name):
                self._lineage.settle([claim := Claim(self._sources[follower.source], holders)])
                if not claim.entry:
                    return False
        return True

    def _permit(self, name: str) -> Permit:
        permit = Permit(overwrite=self._job.overwrite, is_input=self._is_input(joined(self._real, name)))
        if entry := self._given[name][1].entry:
            return replace(permit, own=tuple(entry.digests))
        return replace(permit, objection=ANOTHER_RESULT) if self._holders(name) else permit

    def has_output(self, task: Task) -> bool:
        """Tell whether an earlier run left an output for a placed task."""
        paths = task.destination, task.fallback
        return any(permit.own and status_of(path) for permit, path in zip(task.permits, paths, strict=True))

    def already(self, task: Task) -> Outcome | None:
        """Return the outcome of a placed task if there is nothing to do."""
        for path in dict.fromkeys((task.destination, task.fallback)):
            claim = self._given[path.name][1]
            entry, source = claim.entry, claim.source
            if not (entry and claim.is_exact and entry.recipe == task.recipe):
                continue
            if source.real in entry.sources[:1] and entry.source_status[1] != source.numbers[1]:
                continue  # its time was set, and the output is to follow
            outcome = Outcome(source=task.source, status="unchanged", note=entry.note, change=entry.change)
            outcome = replace(outcome, is_suggested=entry.is_suggested)
            if not entry.digests and task.skips_copy:
                self._refresh(task, entry, source, "")
                return outcome
            if not (entry.digests and (status := status_of(path)) and status.st_size and path.is_file()):
                continue
            if stamp(status) == entry.stamp or _digest(path) in entry.digests:
                self._refresh(task, entry, source, stamp(status))
                made = None if entry.status == "copied" else entry.format
                return replace(outcome, status="up to date", destination=path, format=made)
            if not self._job.overwrite:
                return replace(outcome, status="skipped", destination=path, note=EDITED)
        return None

    def _refresh(self, task: Task, entry: RecordEntry, source: Source, written: str) -> None:
        """Note where a source is now, so that it need not be read again, and a later edit is known for one."""
        now = replace(entry, stamp=written, sources=_places(source, entry), source_status=source.numbers)
        if now != entry:
            self._put(task, now)

    def access(self, task: Task) -> Access:
        """Return what a task's source and its folders allow."""
        status = self._sources[task.source].status
        return task.access & Access.of(status) if status and isinstance(task.source, Path) else task.access

    def source(self, task: Task) -> Source:
        """Return a task's source, which is read once at most."""
        return self._sources[task.source]

    def source_stamp(self, task: Task) -> list[float]:
        """Return the size and the time of a task's source."""
        return self._sources[task.source].numbers[:2]

    def _put(self, task: Task, entry: RecordEntry) -> None:
        if (record := self._records[0]).writable:
            self.access(task).restrict(record.path)
            record.put(self._real, entry)

    def commit(self, task: Task, outcome: Outcome, origin: Origin) -> None:
        """Record an outcome and publish its draft, in such an order that a kill at any point disowns nothing."""
        path, draft = outcome.destination or task.destination, outcome.draft
        wanted, claim = self._given[path.name]
        entry = RecordEntry(
            path.name,
            wanted,
            digests=[outcome.digest] if outcome.digest else [],
            sources=_places(claim.source, claim.entry if claim.is_exact else None),
            source_digest=origin.digest,
            source_times=list(origin.times),
            source_status=claim.source.numbers,
            status=outcome.status,
            note=outcome.note,
            change=outcome.change,
            format=outcome.format,
            is_suggested=outcome.is_suggested,
            is_stripped=self._job.options.strip,
        )
        if not outcome.digest and self._holders(path.name):
            return  # nothing was written, and what is there keeps its entry
        record = self._records[0]
        if draft:
            with record.locked():
                draft.check()
                self._put(task, replace(entry, digests=[outcome.digest, *draft.permit.own]))
        with record.locked():
            if draft:
                draft.publish()
            if outcome.judgement and not task.decision:
                judged = Judged(outcome.judgement, origin.digest, claim.source.numbers)
                record.put_judgement(self._real, task.source.name, judged)
            status = status_of(path)
            self._put(task, replace(entry, recipe=task.recipe, stamp=stamp(status) if status and entry.digests else ""))


def _sides(task: Task) -> list[tuple[str, str]]:
    return list(zip((task.destination.name, task.fallback.name), task.wanted, strict=True))


def _sources(tasks: list[Task]) -> Iterable[tuple[Path, Source]]:
    folders = {folder: real_name(folder) for folder in {task.source.parent for task in tasks}}
    for path in {task.source for task in tasks}:
        yield path, Source(path, joined(folders[path.parent], path.name))


def _places(source: Source, entry: RecordEntry | None) -> list[str]:
    """List the source, and the copies of it that made the same output and are still there."""
    others = [place for place in (entry.sources if entry else ()) if place != source.real]
    return [source.real, *(place for place in others if status_of(Path(place)))]


def _digest(path: Path) -> str:
    try:
        return digest_of(path)
    except OSError:
        return ""
