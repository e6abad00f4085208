"""A correction bound to one picture, worked out a band at a time so that memory stays flat."""

from dataclasses import dataclass

import numpy as np

from daylit.pixels.sampling import Rows, sample_positions, shrink, take_rows
from daylit.pixels.types import Pixels
from daylit.rendering.denoise import Denoising
from daylit.rendering.pixel_pass import PixelPass, contiguous
from daylit.runtime.threads import for_each

#: Bands are multiples of this many rows: eight rows of JPEG blocks, one full cycle of its restart markers.
BAND = 128


@dataclass(frozen=True)
class Rendering:
    """The corrected picture. With no `pixel_pass` it is the source itself. Results do not depend on `threads`."""

    source: Rows
    pixel_pass: PixelPass | None = None
    denoising: Denoising | None = None
    threads: int = 1

    def bands(self) -> list[slice]:
        """Cut the rows into units of work. Denoised bands are taller, since each also pays for its halo."""
        height = self.source.shape[0]
        rows = min(BAND * max(round(height / (2 * BAND)), 1), self.denoising.design.ROWS) if self.denoising else BAND
        return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]

    def band(self, rows: slice, out: Pixels | None = None) -> Pixels:
        """Return one of `bands`, corrected, in `out` if given."""
        height = self.source.shape[0]
        if out is None:
            out = np.empty((rows.stop - rows.start, *self.source.shape[1:]), self.source.dtype)
        if self.pixel_pass is None:
            out[:] = self.source[rows]
        elif self.denoising is None:
            self.pixel_pass.apply_to_rows(self.source[rows], out, rows.start, height)
        else:
            halo = self.denoising.design.HALO
            top = max(rows.start - halo, 0)
            kind = np.float32 if out.dtype.kind == "f" else out.dtype
            source = contiguous(self.source[top : min(rows.stop + halo, height)]).astype(kind, copy=False)
            lifted, cleaned = np.empty_like(source), out if out.dtype == kind else np.empty(out.shape, kind)
            self.pixel_pass.apply_to_rows(source, lifted, top, height)
            self.denoising.clean(source, lifted, rows.start - top, cleaned)
            if cleaned is not out:
                out[:] = cleaned
        return out

    def whole(self) -> Pixels:
        """Return the corrected picture as a new array."""
        out = np.empty(self.source.shape, self.source.dtype)
        for_each(lambda rows: self.band(rows, out[rows]), self.bands(), self.threads)
        return out

    def preview(self, height: int, width: int) -> Pixels:
        """Return a small corrected copy, without reading the whole picture."""
        small = shrink(take_rows(self.source, sample_positions(self.source.shape[0], height)), height, width)
        return self.pixel_pass.apply(small) if self.pixel_pass else small
