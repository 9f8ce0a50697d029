"""The tracking loop: a frame in, a message out."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import msgspec

from tracker.capture.frames import Frame
from tracker.config.live import TRACKER_KEYS
from tracker.config.settings import Settings
from tracker.errors import FacewireError
from tracker.results import Result, State
from tracker.service.notify import Notifier
from tracker.service.shrinking import bearable_shrink
from tracker.service.source import Source
from tracker.takes.recorder import Recorder, tunable_values
from tracker.tuning import Tuning
lazy from tracker.outputs.senders import Senders
lazy from tracker.pipeline import Tracker
lazy from tracker.preview.server import Preview

log = logging.getLogger(__name__)

Awaited = Literal["tracker", "compiler", "source"]

HEARTBEAT_S = 0.4
HUNG_AFTER_S = 5.0
NOT_RESPONDING = "the tracker does not respond; try again, or restart the daemon"
_WAIT_S, _WAIT_WITH_AVATARS_S = 0.2, 0.045
_SIZING_FRAMES = 8


class TrackingLoop:
    """One thread calls `run`. Others may read and set the attributes, and use `holding_tracker`."""

    def __init__(
        self, settings: Settings, source: Source, publish: Callable[[bytes], object], notifier: Notifier
    ) -> None:
        self.settings, self.source = settings, source
        self.observe_untuned: Callable[[Result], None] | None = None
        self.senders: Senders | None = None
        self.preview: Preview | None = None
        self.recorder: Recorder | None = None  # the present one, or the last
        self.observe_timings: Callable[..., None] | None = None  # takes seconds, by the name of a stage
        self.tracker: Tracker | None = None  # None while the kernels load
        self.waiting_for: Awaited = "tracker"  # until the first message
        self.stopping = False
        self.has_subscribers = True  # while it is False, no message is made for `publish`
        self.run_id = secrets.token_hex(8)
        self.last: Result | None = None
        self.tracked = self.losses = 0
        self.track_seconds = 0.0  # of the last frame
        self._lock = threading.Lock()
        self._in_force: Settings | None = None
        self._tuning: Tuning | None = None
        self._publish, self._notifier = publish, notifier
        self._encode = msgspec.msgpack.Encoder().encode
        self._trouble: str | None = None
        self._tracked_feed, self._is_replaying = source.feed, False
        self._first_number = self._next_number = 0  # frame numbers count on from one feed to the next
        self._turned_s = self._announced_s = time.monotonic()

    @property
    def state(self) -> str:
        """The stream's state, or `starting` before its first message, or `hung`."""
        if self.tracker and time.monotonic() - self._turned_s > HUNG_AFTER_S:
            return "hung"
        return "paused" if self.source.paused else self.last.state if self.last else "starting"

    @contextmanager
    def holding_tracker(self) -> Iterator[Tracker]:
        """Borrow the tracker between two frames."""
        if self.tracker is None:
            raise FacewireError("the tracker is still starting; try again in a moment")
        if not self._lock.acquire(timeout=0.5):
            raise FacewireError(NOT_RESPONDING)
        try:
            yield self.tracker
        finally:
            self._lock.release()

    def record(self, path: Path | None = None) -> None:
        """Begin a take, unless one is running. Without `path` it is named by the time."""
        if not (self.recorder and self.recorder.is_running):
            self.recorder = Recorder(path) if path else Recorder.named_by_time()
            log.info("recording to %s", self.recorder.path)

    def stop_recording(self) -> None:
        if self.recorder:
            self.recorder.close()

    def start(self, tracker: Tracker) -> None:
        self._turned_s = time.monotonic()
        self.tracker, self._tracked_feed = tracker, self.source.feed

    def run(self) -> None:
        source, tracker = self.source, self.tracker
        assert tracker
        wait_s = _WAIT_S
        while not (self.stopping or source.feed.ended or source.feed.failure):
            self._turned_s, tracked = time.monotonic(), self.tracked
            self._notifier.feed_watchdog()
            if frame := source.next(wait_s, self._track):
                self._track(frame)
            if self.tracked == tracked:
                self._do_without_frame(tracker)
            # Avatars need packets between the frames of a slow source, and while none come.
            is_flowing = self.tracked > tracked and source.feed.interval_s < _WAIT_WITH_AVATARS_S
            wait_s = _WAIT_S
            if self.senders and not is_flowing:
                self.senders.idle()
                wait_s = _WAIT_WITH_AVATARS_S

    def _do_without_frame(self, tracker: Tracker) -> None:
        source = self.source
        self._catch_up(tracker)
        if source.paused or self._trouble:
            self._announce(tracker, "paused" if source.paused else "no_source")
        elif self.last and self.last.state in ("paused", "no_source") and not self._is_replaying:
            self._announce(tracker, "no_source", repeat_only=True)  # resumed, and not open again yet

    def _catch_up(self, tracker: Tracker) -> None:
        if self.settings is not self._in_force:
            self._take_up(self.settings, tracker)
        if self.source.feed.trouble != self._trouble:
            self._report(self.source.feed.trouble)

    def _take_up(self, settings: Settings, tracker: Tracker) -> None:
        with self._lock:
            for key in TRACKER_KEYS:
                if self._in_force is None or getattr(settings, key) != getattr(self._in_force, key):
                    setattr(tracker, key, getattr(settings, key))
        self._in_force, self._tuning = settings, Tuning.of(settings)

    def _track(self, frame: Frame) -> None:
        """Runs in the loop's thread, or in the source's while that one sleeps."""
        started, feed, tracker = time.perf_counter(), self.source.feed, self.tracker
        assert tracker
        if self.settings is not self._in_force or self._trouble:
            self._catch_up(tracker)
        with self._lock:
            if feed is not self._tracked_feed:  # another picture, on another clock
                self._tracked_feed, self._first_number = feed, self._next_number
                tracker.forget()
            self._is_replaying = frame.recorded is not None
            if frame.recorded:
                result = frame.recorded(self._tuning is not None, tracker.mirror)
            else:
                result = tracker.process(frame.image, frame.time_s)
        result.frame, result.time_ns = self._first_number + frame.number, feed.capture_time_ns
        self._next_number = result.frame + 1
        if not (result.faces and self.tracked % _SIZING_FRAMES) and not tracker.parts.own:  # which gets every pixel
            feed.shrink = bearable_shrink(result.faces, tracker.max_faces, feed.shrink)
        if observe := self.observe_untuned:
            observe(result)
        untuned = None
        if self._tuning:
            untuned = tunable_values(result)
            self._tuning.apply(result)
        tracked = time.perf_counter()
        self.track_seconds = tracked - started
        self.tracked += 1
        published_ns = self._emit(result, frame, untuned)
        if self.observe_timings:
            self.observe_timings(
                decode=feed.decode_seconds,
                search=tracker.search_seconds,
                fit=self.track_seconds - tracker.search_seconds,
                publish=time.perf_counter() - tracked,
                latency=(published_ns - result.time_ns) / 1e9,
            )

    def _announce(self, tracker: Tracker, state: State, repeat_only: bool = False) -> None:
        last, now = self.last, time.monotonic()
        if now - self._announced_s >= HEARTBEAT_S or not (repeat_only or (last and last.state == state)):
            self._announced_s = now
            frame, size = (last.frame, last.size) if last else (0, (0, 0))
            self._emit(Result(frame, time.time_ns(), size, tracker.model_name, tracker.mirror, state), None)

    def _emit(self, result: Result, frame: Frame | None, untuned: list[dict[str, Any]] | None = None) -> int:
        """Return the Unix time, in nanoseconds, at which the message was handed to ZeroMQ."""
        result.run, message = self.run_id, None
        if self.has_subscribers:
            self._publish(self._encode(message := result.to_message()))
        published_ns = time.time_ns()
        if self.senders is not None:
            self.senders.send(result)
        if self.preview and self.preview.watchers:
            weights = untuned[0]["expression"] if untuned and result.primary else None
            self.preview.show(result, frame.pixels if frame else None, self.track_seconds, weights)
        if (recorder := self.recorder) and recorder.is_running:
            recorder.add(message or result.to_message(), untuned)
        earlier, faces, self.last = self.last.faces if self.last else (), result.faces, result
        if earlier and result.state != "paused" and not (len(earlier) == 1 and faces and faces[0].id == earlier[0].id):
            self.losses += len({face.id for face in earlier} - {face.id for face in faces})
        return published_ns

    def _report(self, trouble: str | None) -> None:
        self._trouble = trouble
        news = trouble or f"reading {self.source.feed.name}"
        log.log(logging.WARNING if trouble else logging.INFO, "%s", f"no source: {trouble}" if trouble else news)
        self._notifier.tell(STATUS=news)
