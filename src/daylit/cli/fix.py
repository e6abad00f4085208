"""`daylit fix`."""

import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from daylit.cli.options import Denoiser, Device, Model, Threads, with_options
from daylit.cli.output import complain, printable
from daylit.errors import OptionError, needs_extra
from daylit.runtime.threads import budget
from daylit.settings import FileSettings, check_device

if TYPE_CHECKING:
    from daylit.jobs.plan import Plan


@with_options(FileSettings)
def fix(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Photos, RAW files, videos or folders.")],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", help="A file or a folder. By default, NAME-daylit beside each input."),
    ] = None,
    model: Model = None,
    denoiser: Denoiser = None,
    correction: Annotated[
        Path | None, typer.Option(help="Apply this file from `daylit inspect --save`, and estimate nothing.")
    ] = None,
    match: Annotated[
        bool, typer.Option("--match", help="Give each folder's photos one exposure and white balance.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace outputs that daylit did not write, or that were edited.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be done, and write nothing but reports.")
    ] = False,
    report: Annotated[
        list[Path] | None, typer.Option(help="Write a .jsonl or an .html report. May be given twice.")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Ray cluster at this address, or auto.")
    ] = None,
    threads: Threads = None,
    device: Device = "cpu",
    **options: Any,
) -> None:
    """Correct photos and videos. A rerun does only what is missing or stale."""
    from daylit.jobs.batch import Batch
    from daylit.jobs.outcome import Job, Outcome
    from daylit.jobs.plan import Plan
    from daylit.jobs.report import is_page, reporting_to, summary_line

    if match and correction:
        raise OptionError("--match estimates a correction and --correction gives one; choose one of them")
    previews = sum(map(is_page, report or ())) > 0
    job = Job(
        FileSettings(**options), model, denoiser, budget(threads), overwrite, dry_run, previews, check_device(device)
    ).checked()
    given = None
    if correction:
        from daylit.correction import Correction

        asked = {
            name: value for name, value in vars(job.options.adjustments).items() if value != getattr(FileSettings, name)
        }
        given = Correction.load(correction).adjust(**asked)
    into_folder = bool(output and output.endswith(("/", os.sep)))
    plan = Plan([_place(name) for name in inputs], _place(output) if output else None, job.options.format, into_folder)

    counts: Counter[str] = Counter()
    started = time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as tidily as for Ctrl-C
    with ExitStack() as stack:
        reports = [stack.enter_context(reporting_to(path)) for path in report or ()]
        show_progress = stack.enter_context(_progress_bar(plan))

        def tell(outcome: Outcome) -> None:
            counts[outcome.status] += 1
            show_progress(counts.total())
            for add in reports:
                add(outcome)
            if outcome.status == "failed":
                complain(f"{outcome.source}: {outcome.note}")
            elif outcome.status != "up to date" or not plan.trees:
                tense = "would be " if dry_run and outcome.status != "up to date" else ""
                print(printable(f"{outcome.source} -> {outcome.destination}: {tense}{outcome.in_words}"), flush=True)

        Batch(plan, job, tell, match, given).run(ray, lambda share: show_progress(counts.total() + share))
    if plan.trees or len(plan.files) > 1:
        print(f"{'Dry run: ' if dry_run else ''}{summary_line(counts)} in {time.monotonic() - started:.1f} s")
    raise typer.Exit(1 if counts["failed"] else 0)


def _place(name: str) -> Path:
    """Return a local path, or one in object storage for a name such as s3://bucket/photos."""
    if "://" not in name:
        return Path(name)
    with needs_extra("ray", "object storage"):
        from upath import UPath

        try:
            place = UPath(name)
            place.exists()
        except ModuleNotFoundError:
            raise
        except Exception as error:  # each store has errors of its own
            raise OptionError(f"{name}: cannot be reached ({error})") from error
    return Path(place.path) if place.protocol == "file" else place  # type: ignore[return-value]


@contextmanager
def _progress_bar(plan: "Plan") -> Iterator[Callable[[float], None]]:
    """Yield the function that shows how many files are done, if there is a terminal to show it on."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        bar = progress.add_task("Correcting", total=sum(len(tasks) for _, tasks in plan))
        yield lambda done: progress.update(bar, completed=done)
