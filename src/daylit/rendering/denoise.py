"""Running the denoiser over a band of a picture, in overlapping tiles."""

from types import ModuleType

from daylit.pixels.types import Pixels, full_scale
from daylit.rendering import half_size, pyramid
from daylit.rendering.noise import LEVEL, visibility
from daylit.rendering.tiles import Settings, Tile
from daylit.runtime.compiled import compiled, read_only

#: One pixel in this many, each way, is probed. A tile is skipped unless a fiftieth of those show noise.
PROBE = 8


class Denoising(Settings):
    """Cleans the bands of one picture."""

    @property
    def design(self) -> ModuleType:
        """The module that runs this kind of network. It has `clean_tile`, and the sizes of its tiles."""
        return half_size if self.network.metadata["architecture"] == "Denoiser" else pyramid

    def clean(self, source: Pixels, lifted: Pixels, top: int, out: Pixels) -> None:
        """Fill `out` with the rows of `lifted` from `top`, denoised. `source` is `lifted` before the lift."""
        out[:] = lifted[top : top + len(out)]
        width, halo, multiple = out.shape[1], self.design.HALO, self.design.MULTIPLE
        count = -(-width // self.design.COLUMNS)
        tile = -(-width // (count * multiple)) * multiple  # equal tiles, so that none is mostly halo
        black = 4 * LEVEL * full_scale(source.dtype)
        for start in range(0, width, tile):
            columns = slice(max(start - halo, 0), start + tile + halo)
            before, after = (read_only(side[::PROBE, columns][:, ::PROBE]) for side in (source, lifted))
            if self.amount is not None or _shows_noise(before, after, black, self.toe_gain, float(self.noise)):
                self.design.clean_tile(self, Tile(source, lifted, columns, out, top, start, min(tile, width - start)))


@compiled
def _shows_noise(source: Pixels, lifted: Pixels, black: float, toe_gain: float, noise: float) -> bool:
    green, shown = int(source.shape[2] >= 3), 0
    for y in range(source.shape[0]):
        for x in range(source.shape[1]):
            if visibility((lifted[y, x, green] + black * toe_gain) / (source[y, x, green] + black), noise) > 0:
                shown += 1
        if shown > source.shape[0] * source.shape[1] // 50:
            return True
    return False


def is_visible(gain: float, noise: float) -> bool:
    """Tell whether noise of this deviation is worth removing after this gain."""
    return bool(visibility(gain, noise) > 0)
