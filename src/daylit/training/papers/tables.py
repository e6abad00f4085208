"""The comparisons of the paper's Tables I to IV."""

from pathlib import PurePath

import numpy as np
from rich.console import Console
from rich.progress import track

from daylit.errors import DataError
from daylit.estimation.classical import METHODS
from daylit.pixels.metrics import angular_error
from daylit.pixels.types import Floats
from daylit.training.illuminant.angular_errors import errors_of
from daylit.training.illuminant.camera_sets import IlluminantSet
from daylit.training.papers.deep_features import Extractor
from daylit.training.papers.grid_search import REGRESSORS, Grid, Search, thirds


def paper_tables(pictures: IlluminantSet, weights: list[str], splits: int) -> dict[str, Floats]:
    """Return each row's test errors, one line for each split. Rows that learn nothing are scored on every picture."""
    if len(pictures) < 6:
        raise DataError("the set", "needs at least six pictures to be split in thirds")
    lights, console = pictures.illuminants, Console(stderr=True)
    parts = [thirds(len(pictures), split) for split in range(splits)]
    chosen: dict[str, tuple[dict[str, float], ...]] = {}
    rows = {"I doing nothing": angular_error(np.ones(3), lights)}
    rows |= {f"I {name}": errors for name, errors in errors_of(pictures, list(METHODS)).items()}

    def add(row: str, features: Floats, regressor: str = "MSVR", grids: list[Grid] | None = None) -> None:
        search, work = Search(features, lights), list(zip(parts, grids or [Grid()] * splits, strict=True))
        chosen[row], errors = zip(
            *(search.best(regressor, *part, grid) for part, grid in track(work, row, console=console)), strict=True
        )
        rows[row] = np.stack(errors)

    extractor = Extractor.with_fc6(weights[0])
    whole = extractor(pictures)
    for regressor in REGRESSORS:
        add(f"I fc6 + {regressor}", whole["fc6"], regressor)
    for other in weights[1:]:
        layer, features = next(iter(Extractor(other)(pictures).items()))
        add(f"II {PurePath(other).name} {layer} + MSVR", features)
    for layer in ("fc7", "fc8"):
        add(f"III {layer} + MSVR", whole[layer])
    # Patches make each solve hundreds of times dearer, so only the neighbours of each split's best C are tried.
    near = [
        Grid([best["C"] / 10, best["C"], best["C"] * 10], [best["gamma"]], [best["epsilon"]])
        for best in chosen["I fc6 + MSVR"]
    ]
    for kind in ("random", "regular"):
        add(f"IV {kind} patches", extractor(pictures, kind)["fc6"], grids=near)
    return rows
