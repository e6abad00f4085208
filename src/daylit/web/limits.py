"""What the server will take on, and how it says no."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """Bounds on one request, and on all of them together."""

    upload_bytes: int = 200_000_000
    megapixels: float = 150
    #: Requests at work or waiting.
    queue: int = 64
    #: How long an upload may stall while it holds a place in the queue.
    idle_seconds: float = 10
    #: The page's uploads, which are kept in memory.
    store_bytes: int = 1_000_000_000


class RefusalError(Exception):
    """An answer other than success, with a message for people."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
