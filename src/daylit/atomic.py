"""Writing a file so that it appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from daylit.errors import naming


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden temporary path beside `path`, and rename it once the block has succeeded."""
    target = Path(path)
    temporary = target.with_name(f".daylit-{secrets.token_hex(8)}.part")
    with naming(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            # Without this, a power cut can leave the new name on an empty file.
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    """Write `data` to `path` atomically."""
    with replacing(path) as temporary:
        temporary.write_bytes(data)
