"""Reports of a run: JSON Lines for programs, and an HTML page of the largest changes for people."""

import base64
import heapq
import html
import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from daylit.errors import OptionError
from daylit.jobs.outcome import Outcome
from daylit.runtime.atomic import replacing, write_bytes

#: The page shows this many pairs of pictures, and lists as many other files, so that it stays quick to open.
MOST_SHOWN = 500
_STYLE = (
    "body{font:15px system-ui;background:#1b1b1d;color:#e8e8e8;margin:2rem}"
    "figure{display:inline-block;margin:0 1.5rem 1.5rem 0}"
    "img{max-width:48%;margin-right:4px}figcaption,li{overflow-wrap:anywhere}figcaption{max-width:40rem}"
)


def summary_line(counts: Counter[str]) -> str:
    """Say how many files had each outcome.

    >>> summary_line(Counter(corrected=2, failed=1))
    '2 corrected, 1 failed'
    """
    return ", ".join(f"{count} {status}" for status, count in counts.most_common()) or "no photos or videos found"


def is_page(path: Path) -> bool:
    """Tell the kind of a report from its name."""
    if path.suffix.lower() not in (".html", ".htm", ".jsonl", ".json", ".ndjson"):
        raise OptionError(f"{path}: a report's name must end in .jsonl or .html")
    return path.suffix.lower().startswith(".htm")


@contextmanager
def reporting_to(path: Path) -> Iterator[Callable[[Outcome], object]]:
    """Yield the function that adds an outcome. The file appears when the run has ended."""
    if is_page(path):
        page = _Page()
        yield page.add
        write_bytes(path, page.text().encode(errors="replace"))
    else:
        with replacing(path) as temporary, temporary.open("w", encoding="ascii") as file:
            yield lambda outcome: file.write(json.dumps(outcome.to_json()) + "\n")


class _Page:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.largest: list[tuple[float, int, Outcome]] = []
        self.failed: list[Outcome] = []
        self.others: list[Outcome] = []

    def add(self, outcome: Outcome) -> None:
        self.counts[outcome.status] += 1
        if outcome.previews:
            push = heapq.heappush if len(self.largest) < MOST_SHOWN else heapq.heappushpop
            push(self.largest, (outcome.change, -self.counts.total(), outcome))
        elif outcome.status == "failed":
            self.failed.append(outcome)
        elif len(self.others) < MOST_SHOWN:
            self.others.append(outcome)

    def text(self) -> str:
        figures = [
            "<figure>"
            + "".join(
                f'<img alt="{side}" loading="lazy" src="data:image/jpeg;base64,{base64.b64encode(picture).decode()}">'
                for side, picture in zip(("before", "after"), outcome.previews, strict=True)
            )
            + f"<figcaption>{_line(outcome)} ({change:.1f} levels)</figcaption></figure>"
            for change, _, outcome in sorted(self.largest, reverse=True)
        ]
        failed, others = (
            "".join(f"<li>{_line(outcome)}</li>" for outcome in kind) for kind in (self.failed, self.others)
        )
        return (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>daylit report</title><style>{_STYLE}</style>'
            f"<h1>{summary_line(self.counts)}</h1><ul>{failed}</ul>{''.join(figures)}<ul>{others}</ul></html>\n"
        )


def _line(outcome: Outcome) -> str:
    return html.escape(f"{outcome.source}: {outcome.in_words}")
