"""The page's uploads, held in memory within a bound, each visible to its sender alone."""

import secrets
import threading
from collections import OrderedDict
from dataclasses import dataclass

from daylit.estimation.summary import PictureSummary
from daylit.pixels.spaces import ColourSpace
from daylit.pixels.types import Pixels
from daylit.settings import WhiteBalance
from daylit.web.limits import RefusalError


@dataclass(frozen=True)
class Upload:
    """A file, and what makes its previews quick: its summary and an upright copy the size of a screen."""

    name: str
    data: bytes
    #: None for a file that is passed through unchanged.
    summary: PictureSummary | None
    screen: Pixels
    space: ColourSpace
    #: The white balance that a RAW file was developed with, which later changes of it must redo.
    developed_with: WhiteBalance | None = None

    @property
    def size(self) -> int:
        """The bytes that it holds."""
        return len(self.data) + self.screen.nbytes + (self.summary.thumbnail.nbytes if self.summary else 0)


class Store:
    """When it is full, the upload that was used longest ago goes. The page then sends it again."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._lock = capacity, threading.Lock()
        self._uploads: OrderedDict[tuple[str, str], Upload] = OrderedDict()

    def put(self, owner: str, upload: Upload, key: str | None = None) -> str:
        """Keep an upload, and return its key."""
        key = key or secrets.token_urlsafe(16)
        with self._lock:
            self._uploads[owner, key] = upload
            while len(self._uploads) > 1 and sum(kept.size for kept in self._uploads.values()) > self._capacity:
                self._uploads.popitem(last=False)
        return key

    def get(self, owner: str, key: str) -> Upload:
        """Return an upload of `owner`'s."""
        with self._lock:
            if (owner, key) not in self._uploads:
                raise RefusalError(404, "no such photo; it may have made room for newer ones")
            self._uploads.move_to_end((owner, key))
            return self._uploads[owner, key]

    def remove(self, owner: str, key: str) -> None:
        """Forget an upload of `owner`'s."""
        with self._lock:
            self._uploads.pop((owner, key), None)
