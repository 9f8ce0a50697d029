"""What the daemon needs of a source, live or recorded."""

from collections.abc import Callable

from tracker.capture.frames import Frame
from tracker.errors import FacewireError

Take = Callable[[Frame], None]


class Feed:
    """Hands frames to one thread at the source's own pace. Other threads may read its attributes and set `paused`."""

    def __init__(self, name: str) -> None:
        self.name = name  # safe to show: it holds no password
        self.paused = False
        self.shrink = 1  # how many times smaller each way the taker can bear the next frames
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

    def next(self, timeout_s: float, take: Take | None = None) -> Frame | None:
        """Return a frame, or None if none was left to return in time.

        While this call sleeps, a source's own thread may hand frames to `take`, which saves waking this one for each.
        What `take` raises is raised here.
        """
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError
