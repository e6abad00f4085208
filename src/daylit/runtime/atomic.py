"""Writing a file so that it appears whole or not at all."""

import os
import secrets
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from daylit.errors import as_file_error

#: A temporary file's name tells the machine and the process that is writing it.
_PREFIX = f".daylit-{zlib.crc32(socket.gethostname().encode()):08x}-"
#: Another machine's temporary file counts as abandoned after this many seconds without a write.
ABANDONED = 600


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden temporary path beside `path`, and rename it once the block has succeeded."""
    target = Path(path)
    temporary = target.with_name(f"{_PREFIX}{os.getpid()}-{secrets.token_hex(4)}.part")
    with as_file_error(target):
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


def sweep(folder: Path) -> None:
    """Remove the temporary files that killed runs left in a local folder."""
    for path in folder.glob(".daylit-*.part") if isinstance(folder, Path) else ():
        import psutil

        with suppress(OSError, ValueError, IndexError):
            if path.name.startswith(_PREFIX):
                try:
                    alive = psutil.Process(int(path.name.split("-")[2])).status() != psutil.STATUS_ZOMBIE
                except psutil.NoSuchProcess:
                    alive = False
            else:
                alive = time.time() - path.stat().st_ctime < ABANDONED
            if not alive:
                path.unlink()
