"""`daylit fix`."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from daylit.cli.options import Denoiser, Device, Model, Threads, with_options
from daylit.cli.output import complain, printable
from daylit.errors import OptionError, needs_extra
from daylit.runtime.threads import budget
from daylit.settings import Adjustments, FileSettings, check_device

if TYPE_CHECKING:
    from daylit.correction import Correction
    from daylit.jobs.outcome import Outcome
    from daylit.jobs.planning.plan import Plan


@with_options(FileSettings)
def fix(
    context: typer.Context,
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Photos, RAW files, videos or folders; or - for stdin.")
    ],
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", help="A file, a folder, or - for stdout. By default, NAME-daylit beside each input."
        ),
    ] = None,
    model: Model = None,
    denoiser: Denoiser = None,
    correction: Annotated[
        Path | None, typer.Option(help="Apply this file from `daylit inspect --save`, and estimate nothing.")
    ] = None,
    match: Annotated[
        bool, typer.Option("--match", help="Give each folder's photos one exposure and white balance.")
    ] = False,
    changed_only: Annotated[
        bool, typer.Option("--changed-only", help="Write no copies of the files that need no change.")
    ] = False,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Pass over the files and folders that match. May be repeated."),
    ] = None,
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
    from daylit.jobs.outcome import Job
    from daylit.jobs.planning.plan import Plan
    from daylit.jobs.report import ReportFile, Tally, is_page
    from daylit.jobs.running.batch import Batch

    if match and correction:
        raise OptionError("--match estimates a correction and --correction gives one; choose one of them")
    from_stdin = "-" in inputs
    to_stdout = output == "-" or (from_stdin and output is None)
    if (from_stdin or to_stdout) and (len(inputs) > 1 or match or ray or changed_only or exclude):
        raise OptionError("- is for one photo, without --match, --ray, --changed-only or --exclude")
    previews = sum(map(is_page, report or ())) > 0
    job = Job(
        FileSettings(**options), model, denoiser, budget(threads), overwrite, dry_run, previews, check_device(device),
        changed_only,
    ).checked()  # fmt: skip
    given = _saved_correction(correction, context, job.options) if correction else None
    tally, started = Tally(), time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as tidily as for Ctrl-C

    def reports_on(*sources: Path | None) -> list[ReportFile]:
        return [ReportFile(path, [*sources, correction], job) for path in dict.fromkeys(report or ())]

    def tell(outcome: "Outcome", is_one_of_many: bool = False) -> None:
        outcome = replace(outcome, source=Path("-")) if from_stdin else outcome
        tally.add(outcome)
        for file in reports:
            file.add(outcome)
        if outcome.status == "failed":
            complain(f"{outcome.source}: {outcome.note}")
        elif not (is_one_of_many and outcome.status in ("up to date", "unchanged", "passed over")):
            print(_line(outcome, dry_run), file=sys.stderr if to_stdout else sys.stdout, flush=True)

    with ExitStack() as stack:
        if from_stdin or to_stdout:
            from daylit.jobs import piped
        if to_stdout:
            source = None if from_stdin else Path(inputs[0])
            reports, access = reports_on(source), piped.access_of(source)
            tell(piped.to_stdout(source, job, given))
        else:
            sources = [stack.enter_context(piped.stdin_as_file())] if from_stdin else list(map(_place, inputs))
            into_folder = bool(output and output.endswith(("/", os.sep)))
            plan = Plan(sources, _place(output) if output else None, job.options.format, into_folder, exclude or ())
            reports = reports_on(*map(Path, plan.inputs))
            with _progress_bar(plan) as show_progress:

                def count_and_tell(outcome: "Outcome") -> None:
                    tell(outcome, bool(plan.trees))
                    show_progress(tally.counts.total())

                batch = Batch(plan, job, count_and_tell, match, given)
                batch.run(ray, lambda share: show_progress(tally.counts.total() + share))
            access = batch.access
            if plan.trees or len(plan.files) > 1:
                print(printable(f"{'Dry run: ' if dry_run else ''}{tally} in {time.monotonic() - started:.1f} s"))
    for file in reports:
        file.write(access)
    raise typer.Exit(1 if tally.counts["failed"] else 0)


def _saved_correction(path: Path, context: typer.Context, options: FileSettings) -> "Correction":
    """Load a correction, and adjust it by the options that were typed, even those with their default values."""
    from daylit.correction import Correction

    sources = {name: context.get_parameter_source(name) for name in Adjustments.names()}
    typed = [name for name, source in sources.items() if source and source.name == "COMMANDLINE"]
    return Correction.load(path).adjust(**{name: getattr(options, name) for name in typed})


def _line(outcome: "Outcome", dry_run: bool) -> str:
    tense = "would be " if dry_run and outcome.status != "up to date" else ""
    arrow = f" -> {outcome.destination}" if outcome.destination else ""
    return printable(f"{outcome.source}{arrow}: {tense}{outcome.in_words}")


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
