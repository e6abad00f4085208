"""A person's last word on one photo or video, as plain data."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from daylit.settings import FileSettings, PixelSettings

if TYPE_CHECKING:
    from daylit.correction import Correction

Choice = Literal["keep", "adjust", "original"]


@dataclass(frozen=True)
class Decision:
    """It takes the place of a run's options for pixels, and of its estimate. The options for the file still apply."""

    choice: Choice
    #: The options for pixels that were shown, from `judgement.unusual`.
    options: dict[str, Any] = field(default_factory=dict)
    #: The photo's correction that was shown, from `packing.packed`. A video has only its options.
    packed: bytes = field(default=b"", repr=False)

    def settings(self, options: FileSettings) -> FileSettings:
        """Return a run's options as they are for this file."""
        own = {"strength": 0} if self.choice == "original" else self.options
        return options.changed(**asdict(PixelSettings()) | own)

    def correction(self) -> "Correction | None":
        """Return the correction to apply, or None for a video that is to be estimated."""
        from daylit.correction import Correction
        from daylit.jobs.judging.packing import unpacked
        from daylit.pixels.grid import neutral

        if self.choice == "original":
            return Correction(neutral()).adjust(denoise=0)
        return unpacked(self.packed) if self.packed else None

    def fingerprint(self, options: FileSettings) -> str:
        """Stand for all that decides the output. The release and the models do not."""
        settings = {**asdict(self.settings(options)), "max_megapixels": None}
        return json.dumps([self.choice == "original", settings, hashlib.sha256(self.packed).hexdigest()], default=str)
