"""A folder under review: its photos, what was judged and decided of each, and the threads that keep that up to date."""

import hashlib
import os
import secrets
import threading
import time
from collections import ChainMap
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from daylit.errors import DaylitError, FileError, as_file_error
from daylit.estimation.corrector import ArrayCorrector
from daylit.jobs.history.lineage import Source
from daylit.jobs.history.origin import joined, real_name
from daylit.jobs.history.record import Judged
from daylit.jobs.history.records import Records
from daylit.jobs.judging.decision import Choice, Decision
from daylit.jobs.judging.decision_store import Decisions, Made
from daylit.jobs.judging.judgement import Judgement, unusual
from daylit.jobs.judging.last_run import last_run
from daylit.jobs.judging.packing import packed
from daylit.jobs.outcome import Task
from daylit.jobs.planning.plan import Plan
from daylit.jobs.running.batch import CRASHED
from daylit.jobs.running.memory import usable_memory, workers_in
from daylit.jobs.running.workers import Crash, Workers, in_workers
from daylit.media.sniff import extension, is_live_photo_movie
from daylit.runtime.access import OPEN, Access
from daylit.runtime.atomic import digest_of
from daylit.settings import PHOTO_FORMATS, FileSettings
from daylit.web.editor import Editor
from daylit.web.review import background, thumbnails
from daylit.web.review.item import ReviewItem
from daylit.web.review.outputs import write_output

#: For so many seconds after the page has asked for a picture, the listing pauses for the second number at each photo.
#: Otherwise it would take the cores from the first screen.
GIVES_WAY_FOR, PAUSE = 0.3, 0.001


class Library:
    """The photos of `folder`, with the options and the models of the last `daylit fix` into its output."""

    def __init__(self, folder: Path, output: Path | None, threads: int | None) -> None:
        with as_file_error(folder):
            if not folder.is_dir():
                folder.stat()
                raise FileError(folder, "is not a folder; for single photos, use `daylit serve`")
        [(self.folder, self.output)] = Plan([folder], output, None, into_folder=True).trees
        with self._records() as records:
            job, self._exclude = last_run(records, self.output)
        self.corrector = ArrayCorrector(job.model, threads, denoiser=job.denoiser)
        self.job, self.decisions = replace(job, threads=self.corrector.threads), Decisions(self.output)
        self.items: dict[str, ReviewItem] = {}
        self._lock, self._run, self._version = threading.RLock(), secrets.token_hex(4), 0
        self._is_listed, self._trouble, self._gives_way_until = threading.Event(), "", 0.0
        #: The judgements of files whose times have changed, as in a copy, by path and by the SHA-256 that was judged.
        self._if_unchanged: dict[tuple[Path, str], Judgement] = {}
        #: Wakes the writers of photos and of videos. They are apart so that no photo waits for a long clip.
        self._wakers = threading.Event(), threading.Event()

    def _records(self) -> closing[Records]:
        """Open the records of the output, for one thread."""
        records = Records(writable=True)
        records.add_root(self.output, self.folder)
        return closing(records)

    def start(self) -> None:
        """Begin to list the folder, to judge what has not been judged, and to write what was decided."""
        for work in (self._list_and_judge, partial(self._follow, False), partial(self._follow, True)):
            threading.Thread(target=self._reporting, args=[work], daemon=True).start()

    def _reporting(self, work: Callable[[], None]) -> None:
        try:
            work()
        except DaylitError as error:
            self._trouble = f"{error}. Then start daylit review again."
        finally:
            self._is_listed.set()

    def _id(self, name: str) -> str:
        """It outlasts a restart, and means nothing to the review of another folder."""
        return hashlib.sha256(os.fsencode(f"{self.decisions.root}\0{name}")).hexdigest()[:16]

    def item(self, id: str) -> ReviewItem | None:
        """Return a photo, once the listing has reached it."""
        if id not in self.items:
            self._is_listed.wait()
        self._gives_way_until = time.monotonic() + GIVES_WAY_FOR
        return self.items.get(id)

    def _update(self, item: ReviewItem, **changes: Any) -> None:
        with self._lock:
            self._version += 1
            vars(item).update(changes, version=self._version)
            self.items[item.id] = item

    def news(self, seen: str) -> dict[str, Any]:
        """Return what has changed since the answer whose `seen` this is."""
        run, _, version = seen.partition("-")
        since = int(version) if run == self._run and version.isdecimal() else 0
        with self._lock:
            is_listing, now = not self._is_listed.is_set(), self._version
            changed = [item for item in self.items.values() if item.version > since]
        behind = (self.items.get(self._id(name)) for name in self.decisions.behind())
        return {
            "seen": f"{self._run}-{now}",
            "folder": Path(real_name(self.folder)).name,
            "is_listing": is_listing,
            "behind": sum(1 for item in behind if item and not item.trouble),
            "trouble": self._trouble,
            "photos": [item.to_json() for item in changed],
        }

    def _list_and_judge(self) -> None:
        self._plan = Plan([self.folder], self.output, self.job.options.format, True, self._exclude)
        with self._records() as records:
            for _, tasks in self._plan:
                self._list(tasks, records)
            self._is_listed.set()
            self._judge(records)
        thumbnails.delete_unused()

    def _list(self, tasks: list[Task], records: Records) -> None:
        """Take in one folder's photos."""
        mirror, real = tasks[-1].destination.parent, real_name(tasks[-1].source.parent)
        judged = ChainMap(*(record.judgements(real_name(mirror)) for record in records.of_mirrors(real_name(mirror))))
        below, usual = "".join(f"{part}/" for part in mirror.parts[len(self.output.parts) :]), unusual(self.job.options)
        families: dict[Path, list[Task]] = {}
        for task in tasks:
            family = families[task.source] = families[task.leader] if task.leader else []
            family.append(task)
            is_clip = task.role == "companion" and not is_live_photo_movie(task.source)
            if not (is_clip or task.role in ("picture", "unreadable")):
                continue
            name, source = below + task.source.name, Source(task.source, joined(real, task.source.name))
            item = ReviewItem(self._id(name), name, source, task, family, usual)
            then = judged.get(task.source.name)
            if task.refusal:
                item.judgement = Judgement("failed", note=task.refusal)
            elif then and then.source_status[:2] == source.numbers[:2]:
                item.judgement, item.usual = then.judgement, then.judgement.options
                item.digest = then.source_digest if then.source_status == source.numbers else ""
            elif then:
                self._if_unchanged[task.source, then.source_digest] = then.judgement
            self._update(item, decision=self._decision_on(item))
            if time.monotonic() < self._gives_way_until:
                time.sleep(PAUSE)

    def _decision_on(self, item: ReviewItem) -> Decision | None:
        found = self.decisions.find(item.name, item.source)
        return found.decision if found else None

    def _judge(self, records: Records) -> None:
        """Judge what no run has. Then make the thumbnails that would be slow to make when they are asked for."""

        def is_slow(item: ReviewItem) -> bool:
            is_shown = item.judgement and item.judgement.state != "failed" and not item.judgement.is_fixed
            return bool(is_shown and PHOTO_FORMATS.get(extension(item.name)) != "jpg" and not place(item).exists())

        def place(item: ReviewItem) -> Path:
            return thumbnails.place_of(item.source, self.job.options.white_balance)

        items = {item.source.path: item for item in self.items.values()}
        waiting = [item for item in items.values() if not item.judgement] + list(filter(is_slow, items.values()))
        count = min(self.job.threads, workers_in(usable_memory()))
        work = partial(background.judge, replace(self.job, threads=1))
        for (task, _), result in in_workers(work, ((item.task, place(item)) for item in waiting), count):
            judgement, digest = (Judgement("failed", note=CRASHED), "") if isinstance(result, Crash) else result
            if not (item := items[task.source]).judgement:
                judgement = self._if_unchanged.get((task.source, digest), judgement)
                self._update(item, judgement=judgement, usual=judgement.options, digest=digest)
                if digest:
                    folder = real_name(task.destination.parent)
                    record = records.about(folder)[0]
                    _access([item]).restrict(record.path)
                    record.put_judgement(folder, task.source.name, Judged(judgement, digest, item.source.numbers))

    def decide(self, step: str, choice: Choice, shown: dict[ReviewItem, FileSettings], editor: Editor) -> None:
        """Store a decision on each photo as it is shown with its options. When this returns, they are on disk."""
        made = {}
        for item, options in shown.items():
            own, correction = unusual(item.settled(options)), b""
            try:
                if choice != "original" and not item.is_video:
                    correction = item.known_correction(own) or packed(
                        item.correction(editor.copy_of(item, options), self.corrector, options)
                    )
                with as_file_error(item.name):
                    digest = item.digest or digest_of(item.source.path)
            except FileError as error:
                self._update(item, trouble=f"no decision was saved: {error.cause}")
                continue
            likeness = item.judgement.likeness if item.judgement and not item.is_video else ""
            made[item] = Made(item.name, item.source, digest, likeness, Decision(choice, own, correction))
        with self._lock:
            self.decisions.add(step, list(made.values()), _access(made))
            for item, one in made.items():
                self._update(item, decision=one.decision, trouble="")
        self._wake()

    def set_undone(self, step: str, is_undone: bool) -> None:
        """Take a step back, or make it again."""
        self._is_listed.wait()
        with self._lock:
            for name in self.decisions.set_undone(step, is_undone):
                if item := self.items.get(self._id(name)):
                    self._update(item, decision=self._decision_on(item), trouble="")
        self._wake()

    def _wake(self) -> None:
        for waker in self._wakers:
            waker.set()

    def _follow(self, videos: bool) -> None:
        """Write the outputs that are behind their decisions, the latest first, and those that a killed review left."""
        self._is_listed.wait()
        waker = self._wakers[videos]
        with closing(Workers(background.write, 1)) as worker:
            while True:
                waker.clear()
                for name, ticket in takewhile(lambda _: not waker.is_set(), reversed(self.decisions.behind().items())):
                    item = self.items.get(self._id(name))
                    if item and item.is_video == videos and not item.trouble:
                        with self._records() as records:
                            trouble = write_output(item, self._plan, self.job, records, worker)
                        if trouble:
                            self._update(item, trouble=trouble)
                        else:
                            self.decisions.caught_up(ticket)
                waker.wait()


def _access(items: Iterable[ReviewItem]) -> Access:
    """Return what all these photos and their folders allow."""
    access = OPEN
    for item in items:
        access &= item.task.access & (Access.of(item.source.status) if item.source.status else OPEN)
    return access
