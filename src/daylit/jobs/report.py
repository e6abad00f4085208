"""Reports of a run: a line that sums it up, JSON Lines for programs, and an HTML page of the largest changes."""

import base64
import heapq
import html
import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from daylit.errors import DaylitError, OptionError, as_file_error
from daylit.jobs.outcome import NOT_HANDLED, Job, Outcome
from daylit.jobs.running.memory import usable_memory, workers_in
from daylit.jobs.running.workers import in_workers
from daylit.runtime.access import Access
from daylit.runtime.own_file import Kind, OwnFile

#: The page shows this many pairs of pictures, and lists as many other files that were done, so that it opens quickly.
MOST_SHOWN = 500
#: Lines wait in memory up to this many bytes, and then in a file without a name.
IN_MEMORY = 2**22
_STYLE = (
    "body{font:15px system-ui;background:#1b1b1d;color:#e8e8e8;margin:2rem}"
    "figure{display:inline-block;margin:0 1.5rem 1.5rem 0}"
    "img{max-width:48%;margin-right:4px}figcaption,li{overflow-wrap:anywhere}figcaption{max-width:40rem}"
)


class Tally:
    """How many files had each outcome, and of what types those were that were passed over.

    >>> tally = Tally()
    >>> for status, note in [("corrected", ""), ("corrected", ""), ("passed over", NOT_HANDLED + ".psd")]:
    ...     tally.add(Outcome(status=status, note=note))
    >>> print(tally)
    2 corrected, 1 passed over (not handled: 1 .psd)
    """

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._types: Counter[str] = Counter()
        self._suggested = self._reviewed = 0

    def add(self, outcome: Outcome) -> None:
        """Count one file."""
        self.counts[outcome.status] += 1
        self._suggested += outcome.is_suggested
        self._reviewed += outcome.is_reviewed
        if outcome.status == "passed over":
            self._types[outcome.note.removeprefix(NOT_HANDLED)] += 1

    def __str__(self) -> str:
        parts = [f"{count} {status}" for status, count in self.counts.most_common() if status != "passed over"]
        parts = parts or ["no photos or videos found"]
        among = {"suggested": self._suggested, "as reviewed": self._reviewed}
        if any(among.values()):
            parts[-1] += f" (of all these, {' and '.join(f'{count} {kind}' for kind, count in among.items() if count)})"
        if self._types:
            types = ", ".join(f"{count} {name}" for name, count in self._types.most_common())
            parts.append(f"{self._types.total()} passed over ({NOT_HANDLED}{types})")
        return ", ".join(parts)


def is_page(path: Path) -> bool:
    """Tell the kind of a report from its name."""
    if path.suffix.lower() not in (".html", ".htm", ".jsonl", ".json", ".ndjson"):
        raise OptionError(f"{path}: a report's name must end in .jsonl or .html")
    return path.suffix.lower().startswith(".htm")


class ReportFile:
    """A report of `job` on `inputs`. Making one refuses a place that may not be written, before the run."""

    def __init__(self, path: Path, inputs: Sequence[Path | None], job: Job) -> None:
        self._file = OwnFile(path, Kind.REPORT, inputs, job.overwrite)
        self._file.check()
        self._contents = _Page(job) if is_page(path) else _Lines()

    def add(self, outcome: Outcome) -> None:
        """Take in one file's outcome."""
        with as_file_error(self._file.path):
            self._contents.add(outcome)

    def write(self, access: Access) -> None:
        """Write the report, no more readable than `access`."""
        with self._file.writing(access) as temporary, temporary.open("wb") as file:
            self._contents.write(file)


class _Lines:
    def __init__(self) -> None:
        self.lines = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115

    def add(self, outcome: Outcome) -> None:
        self.lines.write(json.dumps(outcome.to_json()).encode() + b"\n")

    def write(self, file: BinaryIO) -> None:
        with self.lines:
            self.lines.seek(0)
            shutil.copyfileobj(self.lines, file)


class _Page:
    def __init__(self, job: Job) -> None:
        self.job, self.tally = job, Tally()
        self.largest: list[tuple[float, int, Outcome]] = []
        self.lists: dict[str, list[str]] = {"failed": [], "suggested": [], "passed over": [], "others": []}

    def add(self, outcome: Outcome) -> None:
        self.tally.add(outcome)
        if outcome.is_suggested:
            self.lists["suggested"].append(_line(outcome))
        if outcome.previews or (outcome.status == "up to date" and outcome.format):
            push = heapq.heappush if len(self.largest) < MOST_SHOWN else heapq.heappushpop
            push(self.largest, (outcome.change, -self.tally.counts.total(), outcome))
        elif outcome.status in self.lists:
            self.lists[outcome.status].append(_line(outcome))
        elif len(self.lists["others"]) < MOST_SHOWN and not outcome.is_suggested:
            self.lists["others"].append(_line(outcome))

    def write(self, file: BinaryIO) -> None:
        shown = [outcome for *_, outcome in sorted(self.largest, reverse=True)]
        count, earlier = min(self.job.threads, workers_in(usable_memory())), [one for one in shown if not one.previews]
        drawn = in_workers(partial(_earlier_previews, replace(self.job, threads=1)), earlier, count)
        found = {outcome.destination: pair for outcome, pair in drawn if isinstance(pair, tuple)}
        figures = "".join(_figure(one, one.previews or found.get(one.destination, ())) for one in shown)
        failed, suggested, passed_over, others = (
            f"<h2>{title.capitalize()}</h2><ul>{''.join(f'<li>{line}</li>' for line in lines)}</ul>" if lines else ""
            for title, lines in self.lists.items()
        )
        page = (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>daylit report</title><style>{_STYLE}</style>'
            f"<h1>{html.escape(str(self.tally))}</h1>{failed}{figures}{suggested}{passed_over}{others}</html>\n"
        )
        file.write(page.encode(errors="replace"))


def _earlier_previews(job: Job, outcome: Outcome) -> tuple[bytes, ...]:
    """Draw a photo that an earlier run corrected, from its source and its output."""
    from daylit.jobs.file import corrector_for
    from daylit.jobs.fix_photo import PREVIEW, open_photo
    from daylit.media.previews import as_jpeg, shown
    from daylit.rendering.bands import Rendering

    def preview(path: Path) -> bytes:
        photo = open_photo(path.read_bytes(), path.name, corrector_for(job), job.options).photo
        return as_jpeg(shown(photo, Rendering(photo.pixels), PREVIEW), 80)

    try:
        return tuple(map(preview, filter(None, (outcome.source, outcome.destination))))
    except (DaylitError, OSError):  # it is listed without pictures
        return ()


def _figure(outcome: Outcome, previews: tuple[bytes, ...]) -> str:
    pictures = "".join(
        f'<img alt="{side}" loading="lazy" src="data:image/jpeg;base64,{base64.b64encode(picture).decode()}">'
        for side, picture in zip(("before", "after"), previews, strict=False)
    )
    return f"<figure>{pictures}<figcaption>{_line(outcome)} ({outcome.change:.1f} levels)</figcaption></figure>"


def _line(outcome: Outcome) -> str:
    return html.escape(f"{outcome.source}: {outcome.in_words}")
