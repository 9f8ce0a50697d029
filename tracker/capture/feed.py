"""What the daemon needs of a source, live or recorded."""

from collections.abc import Callable

from tracker.capture.frames import Frame
from tracker.errors import FacewireError


class Feed:
    """Hands frames to one thread at the source's own pace. Other threads may read its attributes and set `paused`."""

    def __init__(self, name: str) -> None:
        self.name = name  # safe to show: it holds no password
        self.paused = False
        self.ended = False
        self.trouble: str | None = None  # why no frames come, while that is so
        self.failure: FacewireError | None = None  # set if the source never worked and is not waited for
        self.captured = self.dropped = self.reconnects = 0
        self.interval_s = 0.0  # between recent frames
        self.capture_time_ns = 0  # Unix time of the last frame given out
        self.decode_seconds = 0.0  # what that frame took to decode

    def await_opening(self, give_up: Callable[[], bool]) -> bool:
        """Wait until it is known whether the run can start, and return that."""
        return not give_up()

    def next(self, timeout_s: float, colour: bool) -> Frame | None:
        """Return a frame, or None if none came in time. Without `colour` it is grey wherever that is cheaper."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError
