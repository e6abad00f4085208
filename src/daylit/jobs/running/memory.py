"""How much work fits in memory at once."""

from contextlib import suppress
from pathlib import Path

import psutil

#: A worker's libraries and models, and the most that a pixel costs: a 16-bit source, its result and the codec's copies.
WORKER_BYTES, PIXEL_BYTES = 300e6, 24
#: A worker is worth starting if it has room for a photo of this many megapixels.
USUAL_MEGAPIXELS = 25
#: Where Linux states a container's limit, in the second and the first version of control groups.
LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def usable_memory() -> float:
    """Return the bytes that a run may use."""
    limits = [psutil.virtual_memory().available]
    for path in LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(path.read_text()))
    return 0.8 * min(limits)


def workers_in(memory: float) -> int:
    """Count the workers that fit.

    >>> workers_in(2e9), workers_in(1e8)
    (2, 1)
    """
    return max(1, int(memory / (WORKER_BYTES + USUAL_MEGAPIXELS * 1e6 * PIXEL_BYTES)))


def megapixels_in(memory: float) -> float:
    """Return the size of the largest photo that one worker can correct in `memory`."""
    return max(1.0, (memory - WORKER_BYTES) / PIXEL_BYTES / 1e6)
