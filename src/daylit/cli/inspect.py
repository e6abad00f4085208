"""`daylit inspect` and `daylit lut`: what was estimated of a photo, a video or a folder of them."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from daylit.cli.options import AsJson, Model, Overwrite, Threads, with_options
from daylit.cli.output import complain, printable
from daylit.errors import OptionError, as_file_error
from daylit.runtime.own_file import Kind, OwnFile
from daylit.runtime.threads import budget
from daylit.settings import FileSettings, PixelSettings

if TYPE_CHECKING:
    from daylit.correction import Correction
    from daylit.jobs.fix_photo import DecodedPhoto
    from daylit.jobs.outcome import Job


def _estimate(path: Path, model: Path | None, options: dict[str, Any]) -> tuple["DecodedPhoto", "Correction"]:
    from daylit.estimation.corrector import ArrayCorrector
    from daylit.jobs.judging.opening import estimated, open_file

    corrector = ArrayCorrector(model)
    with as_file_error(path):
        opened = open_file(path, corrector, FileSettings(**options))
    return opened, estimated(opened, corrector)


def _inspect_folder(folder: Path, as_json: bool, job: "Job") -> None:
    """Print a line for each photo and video."""
    from daylit.jobs.judging.survey import survey

    verdicts: Counter[str] = Counter()
    if not as_json:
        print("verdict   lift   cast  noise  change  input")
    for found in survey(folder, job.checked()):
        verdicts[verdict := found.get("verdict", "failed")] += 1
        if "error" in found:
            complain(f"{found['input']}: {found['error']}")
        numbers = [
            f"{found[name]:.1f}" if name in found else "" for name in ("lift", "cast_degrees", "noise", "change")
        ]
        line = "{:7}{:>7}{:>7}{:>7}{:>8}  {}".format(verdict, *numbers, printable(found["input"]))
        print(json.dumps(found) if as_json else line, flush=True)
    if not as_json:
        print(
            ", ".join(f"{verdict}: {count}" for verdict, count in verdicts.most_common()) or "no photos or videos found"
        )
    raise typer.Exit(1 if verdicts["failed"] else 0)


@with_options(PixelSettings)
def inspect(
    photo: Annotated[Path, typer.Argument(metavar="INPUT", help="A photo, a RAW file, a video or a folder.")],
    as_json: AsJson = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Draw the photo, its illumination and the result.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Save the correction, for `daylit fix --correction`.")] = None,
    overwrite: Overwrite = False,
    model: Model = None,
    threads: Threads = None,
    **options: Any,
) -> None:
    """Show what daylit finds in a photo, in a video's typical frame, or in each of a folder's."""
    if os.path.isdir(photo):  # noqa: PTH112 (which, unlike Path's, raises nothing)
        from daylit.jobs.outcome import Job

        if output or save:
            raise OptionError("--output and --save are for one photo or video; to see a folder's, use `daylit review`")
        return _inspect_folder(photo, as_json, Job(FileSettings(**options), model, threads=budget(threads)))
    from daylit.jobs.describe import before_light_after, findings
    from daylit.media.sheet import save_sheet

    if save and save.suffix.lower() != ".json":
        raise OptionError(f"{save}: a correction's name must end in .json")
    saved = OwnFile(save, Kind.CORRECTION, [photo], overwrite) if save else None
    if saved:
        saved.check()
    opened, correction = _estimate(photo, model, options)
    if output:
        save_sheet([before_light_after(opened, correction, 800)], output, [photo], overwrite)
    if saved:
        saved.write(json.dumps(correction.to_json(), separators=(",", ":")).encode())
    found = findings(opened, correction)
    in_words = found | {"reasons": " ".join(correction.reasons)}
    print(
        json.dumps(found)
        if as_json
        else "\n".join(f"{name.replace('_', ' '):16}{value}" for name, value in in_words.items())
    )


@with_options(PixelSettings)
def lut(
    photo: Annotated[Path, typer.Argument(metavar="INPUT", help="A photo, a RAW file or a video.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The .cube file. By default, beside the photo.")
    ] = None,
    size: Annotated[int, typer.Option(min=2, max=129, help="The points along each axis.")] = 65,
    overwrite: Overwrite = False,
    model: Model = None,
    **options: Any,
) -> None:
    """Write the global part of a photo's or a video's correction as a .cube file, from sRGB to sRGB."""
    from daylit.jobs.describe import cube_text

    output = output or photo.with_name(f"{photo.stem}-daylit.cube")
    if output.suffix.lower() != ".cube":
        raise OptionError(f"{output}: a look-up table's name must end in .cube")
    table = cube_text(_estimate(photo, model, options)[1], size)
    OwnFile(output, Kind.LOOK_UP_TABLE, [photo], overwrite).write(table.encode())
    print(output)
