"""Playing a file at its own rate, without losing a frame."""

import time
from pathlib import Path

from tracker.capture.feed import Feed, Take
from tracker.capture.frames import Frame
from tracker.capture.opening import open_recording

_MAX_CATCH_UP_S = 0.25  # after a pause or a suspend, play on from there instead of racing
_ON_TIME_S = 0.002


class Playback(Feed):
    def __init__(self, path: Path, name: str, *, loop: bool) -> None:
        super().__init__(name)
        self._path, self._loop = path, loop
        self._recording = open_recording(self._path)
        self.interval_s = 1 / self._recording.rate
        self._held: Frame | None = None
        self._last_number, self._last_time_s = -1, -self.interval_s
        self._lap_number, self._lap_time_s = 0, 0.0  # where this pass through the file began
        self._zero_s = -float("inf")  # the monotonic clock at position 0
        self._zero_ns = 0  # and Unix time there

    def next(self, timeout_s: float, take: Take | None = None) -> Frame | None:
        if self.paused:
            time.sleep(timeout_s)
            return None
        if self._held is None:
            # Decoding when the frame is expected leaves its pixels in the cache, and takes one wake-up a frame.
            if not self._reach(self._last_time_s + min(self.interval_s, 1 / self._recording.rate), timeout_s):
                return None
            started = time.perf_counter()
            self._held = self._read()
            self.decode_seconds = time.perf_counter() - started
        frame = self._held
        if frame is None or not self._reach(frame.time_s, timeout_s):
            return None
        self._held = None
        self.interval_s = frame.time_s - self._last_time_s
        self._last_number, self._last_time_s = frame.number, frame.time_s
        self.captured += 1
        # A take keeps its own steps of time, so that avatars are eased as they were.
        self.capture_time_ns = self._zero_ns + round(frame.time_s * 1e9) if frame.recorded else time.time_ns()
        return frame

    def close(self) -> None:
        self._recording.close()

    def _read(self) -> Frame | None:
        while (frame := self._recording.read()) is None:
            if not self._lap_number:
                self._recording.report_damage()
            if not self._loop:
                self.ended = True
                return None
            self._recording.close()
            self._recording = open_recording(self._path)
            self._lap_number, self._lap_time_s = self._last_number + 1, self._last_time_s + 1 / self._recording.rate
        frame.number += self._lap_number
        frame.time_s += self._lap_time_s
        return frame

    def _reach(self, position_s: float, timeout_s: float) -> bool:
        """Sleep until `position_s` is due, or for `timeout_s`; return whether it is."""
        now = time.monotonic()
        wait_s = self._zero_s + position_s - now
        if wait_s < -_MAX_CATCH_UP_S:
            self._zero_s, self._zero_ns = now - position_s, time.time_ns() - round(position_s * 1e9)
        elif wait_s > _ON_TIME_S:
            time.sleep(min(wait_s, timeout_s))
        return wait_s <= timeout_s
