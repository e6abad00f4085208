"""`daylit inspect` and `daylit lut`: what was estimated of one photo."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from daylit.cli.options import AsJson, Model, Overwrite, with_options
from daylit.errors import OptionError, as_file_error
from daylit.runtime.own_file import Kind, OwnFile
from daylit.settings import FileSettings, PixelSettings

if TYPE_CHECKING:
    from daylit.correction import Correction
    from daylit.jobs.fix_photo import DecodedPhoto

Input = Annotated[Path, typer.Argument(metavar="INPUT", help="A photo or a RAW file.")]


def _estimate(path: Path, model: Path | None, options: dict[str, Any]) -> tuple["DecodedPhoto", "Correction"]:
    from daylit.estimation.corrector import ArrayCorrector
    from daylit.jobs.fix_photo import correction_for, open_photo

    corrector = ArrayCorrector(model)
    with as_file_error(path):
        opened = open_photo(path.read_bytes(), path.name, corrector, FileSettings(**options))
    return opened, correction_for(opened, corrector)


@with_options(PixelSettings)
def inspect(
    photo: Input,
    as_json: AsJson = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Draw the photo, its illumination and the result.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Save the correction, for `daylit fix --correction`.")] = None,
    overwrite: Overwrite = False,
    model: Model = None,
    **options: Any,
) -> None:
    """Show what daylit finds in a photo."""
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
    print(
        json.dumps(found)
        if as_json
        else "\n".join(f"{name.replace('_', ' '):16}{value}" for name, value in found.items())
    )


@with_options(PixelSettings)
def lut(
    photo: Input,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The .cube file. By default, beside the photo.")
    ] = None,
    size: Annotated[int, typer.Option(min=2, max=129, help="The points along each axis.")] = 65,
    overwrite: Overwrite = False,
    model: Model = None,
    **options: Any,
) -> None:
    """Write the global part of a photo's correction as a .cube file, from sRGB to sRGB."""
    from daylit.jobs.describe import cube_text

    output = output or photo.with_name(f"{photo.stem}-daylit.cube")
    if output.suffix.lower() != ".cube":
        raise OptionError(f"{output}: a look-up table's name must end in .cube")
    table = cube_text(_estimate(photo, model, options)[1], size)
    OwnFile(output, Kind.LOOK_UP_TABLE, [photo], overwrite).write(table.encode())
    print(output)
