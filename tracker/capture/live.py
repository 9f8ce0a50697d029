"""Keeping a camera or a stream open, and always giving its newest frame."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from tracker.capture.feed import Feed, Take
from tracker.capture.formats import Format
from tracker.capture.frames import Frame
from tracker.errors import BadInput, FacewireError

log = logging.getLogger(__name__)

FIRST_RETRY_S, LAST_RETRY_S = 0.1, 2.0
STALL_S = 0.7
RATE_CHECK_S = 3.0
_PROMPT_SHARE = 0.75  # of the time between frames; a taker that needs more would leave them waiting in the driver
_SAMPLE_BYTES = 512


class Received(msgspec.Struct, gc=False):
    data: np.ndarray  # as it came, contiguous
    format: Format
    position_s: float = 0.0  # in a recording


class Connection(NamedTuple):
    frames: Iterator[Received]  # ends when the source stops sending
    close: Callable[[], object]
    promised_rate: float = 0.0  # frames a second, if the source says
    recorded: bool = False  # a file on a server, which comes as fast as it is read
    fixed_size: bool = False  # another size means that the mode was lost


class _Shot(msgspec.Struct, gc=False):
    number: int
    time_s: float  # monotonic
    received: Received
    connection: Connection


class LiveFeed(Feed):
    """A thread drains the source. Only the frames that get tracked are decoded.

    That thread hands them to the taker itself while the taker keeps up. Otherwise it leaves the newest for `next`.
    """

    def __init__(self, name: str, connect: Callable[[], Connection], *, wait: bool, freeze_s: float) -> None:
        super().__init__(name)
        self._connect, self._wait, self._freeze_s = connect, wait, freeze_s
        self._newest: queue.SimpleQueue[_Shot | str] = queue.SimpleQueue()  # at most one frame or complaint
        self._raised: BaseException | None = None  # by the taker, in the source's thread
        self._closed = threading.Event()
        self._heard_s = time.monotonic()
        self._shown: tuple[Connection, int, int] | None = None  # the last frame's origin, width and height
        self._discarded: Connection | None = None  # asks the thread to reopen
        self._frozen: np.ndarray | None = None
        self._undecodable = 0
        self._take: Take | None = None  # while `next` sleeps
        self._taking = threading.Lock()  # keeps `next` from returning while `_take` runs
        self._last_number, self._given_s, self._busy_s = -1, 0.0, 0.0  # of the last frame that was given out
        self._thread = threading.Thread(target=self._keep_reading, name="facewire-capture", daemon=True)
        self._thread.start()

    def await_opening(self, give_up: Callable[[], bool]) -> bool:
        while not (self._wait or self.captured or self.paused or self.failure or give_up()):
            time.sleep(0.005)
        return not (self.failure or give_up())

    def next(self, timeout_s: float, take: Take | None = None) -> Frame | None:
        if self._given_s:
            self._busy_s, self._given_s = time.monotonic() - self._given_s, 0.0
        self._take = take
        try:
            news = self._newest.get(timeout=timeout_s)
        except queue.Empty:
            news = None
        with self._taking:
            self._take = None
        if self._raised:
            raise self._raised
        if isinstance(news, _Shot):
            self._given_s = time.monotonic()
            return self._frame_of(news, self._given_s)
        if news:
            self.trouble = news
        elif self.paused:
            self._heard_s = time.monotonic()
        elif not self.trouble and time.monotonic() - self._heard_s > max(STALL_S, 2.5 * self.interval_s):
            self.trouble = f"{self.name} has stalled" if self.captured else f"waiting for {self.name}"
        return None

    def close(self) -> None:
        self._closed.set()
        self._thread.join(0.15)  # a stalled read is left to the end of the process

    def _frame_of(self, shot: _Shot, now_s: float) -> Frame | None:
        """Return None for a frame that is dropped."""
        connection, data, format = shot.connection, shot.received.data, shot.received.format
        if self.paused or connection is self._discarded or shot.number < self._last_number:
            self.dropped += 1
            return None
        try:
            image = format.image(data, self.shrink)
            if image is None:
                self._undecodable += 1
                if not self._undecodable % 30:
                    raise FacewireError(f"{self.name} sends frames that cannot be decoded; try another format or size")
            else:
                shown, self._shown = self._shown, (connection, image.width, image.height)
                if shown != self._shown and shown and shown[0] is connection and connection.fixed_size:
                    raise FacewireError(f"{self.name} changed size to {image.width} x {image.height}")
        except FacewireError as error:
            self.trouble, self._discarded, image = str(error), connection, None
        if image is None:
            self.dropped += 1
            return None
        self.trouble, self._undecodable, self._last_number, self._heard_s = None, 0, shot.number, time.monotonic()
        self.decode_seconds = self._heard_s - now_s
        # The time at which a plain read would have returned this frame: waiting for the tracker makes it older.
        self.capture_time_ns = time.time_ns() - int((now_s - shot.time_s) * 1e9)
        return Frame(shot.number, shot.time_s, image, partial(format.pixels, data))

    def _hand_over(self, shot: _Shot) -> None:
        with self._taking:
            take = self._take
            if not (take and self._busy_s < _PROMPT_SHARE * self.interval_s and self._newest.empty()):
                self._offer(shot)
                return
            try:
                if frame := self._frame_of(shot, shot.time_s):
                    take(frame)
            except BaseException as error:
                self._raised, self._take = error, None
                self._offer(str(error))
            self._heard_s = time.monotonic()
            self._busy_s = self._heard_s - shot.time_s

    def _keep_reading(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._closed.is_set():
            if self.paused:  # the camera stays released, so that its light is off
                self._closed.wait(0.1)
                continue
            started, captured = time.monotonic(), self.captured
            try:
                connection = self._connect()
                try:
                    self._read(connection)
                finally:
                    connection.close()
            except (FacewireError, cv2.error) as error:
                known = error if isinstance(error, FacewireError) else FacewireError(f"cannot read {self.name}")
                if not (self._wait or self.captured):
                    self.failure = known
                    return
                self._offer(str(known))
            if self.captured > captured and time.monotonic() - started > LAST_RETRY_S:
                retry_s = FIRST_RETRY_S
            self._closed.wait(retry_s)
            retry_s = min(2 * retry_s, LAST_RETRY_S)
            self.reconnects += not (self.paused or self._closed.is_set())

    def _read(self, connection: Connection) -> None:
        """Pass frames on until a fault, which is raised, or until the connection is no longer wanted."""
        previous, sample, count = self._frozen, _sample(self._frozen) if self._frozen is not None else b"", 0
        zero_s = first_s = last_s = changed_s = time.monotonic()
        rate_checked = False
        while not (self._closed.is_set() or self.paused or connection is self._discarded):
            received = next(connection.frames, None)
            if received is None:
                if count:
                    raise FacewireError(f"{self.name} stopped sending frames")
                raise BadInput(f"{self.name} opened but sends no frames; close other programs that use it")
            if not count:
                zero_s = time.monotonic() - received.position_s
            elif connection.recorded:
                self._closed.wait(zero_s + received.position_s - time.monotonic())
            now, data = time.monotonic(), received.data
            earlier_sample, sample = sample, _sample(data)
            if (
                sample != earlier_sample
                or previous is None
                or connection.recorded
                or not np.array_equal(data, previous)
            ):
                previous, changed_s, self._frozen = data, now, None
            else:
                if self._freeze_s and now - changed_s > self._freeze_s:
                    changed_s = now
                    image = received.format.pixels(data, False)
                    if image is None or cv2.meanStdDev(image)[1].max() > 2:  # a covered lens is not a fault
                        self._frozen = data
                        raise FacewireError(f"{self.name} repeats one picture; if it should, set freeze_seconds = 0")
                if self._frozen is not None or now - last_s < 0.002:  # an unplugged camera may repeat without waiting
                    time.sleep(0.005)
                    last_s = time.monotonic()
                    continue
            if count:
                self.interval_s += (min(now - last_s, 5.0) - self.interval_s) / min(count, 10)
            else:
                first_s = now
            if not rate_checked and now - first_s > RATE_CHECK_S:
                rate_checked = True
                self._check_rate(count / (now - first_s), connection.promised_rate)
            self.captured += 1
            self._hand_over(_Shot(self.captured - 1, now, received, connection))
            count, last_s = count + 1, now

    def _offer(self, news: _Shot | str) -> None:
        if not self._newest.empty():
            with suppress(queue.Empty):
                stale = self._newest.get_nowait()
                self.dropped += isinstance(stale, _Shot)
        self._newest.put(news)

    def _check_rate(self, measured: float, promised: float) -> None:
        if measured < 0.8 * promised:
            log.warning(
                "%s promised %.0f frames a second and gives %.0f; add light or shorten its exposure",
                *(self.name, promised, measured),
            )


def _sample(data: np.ndarray) -> bytes:
    """A few bytes from the middle, which nearly always tell two frames apart."""
    middle = data.size // 2
    return data.data.cast("B")[middle : middle + _SAMPLE_BYTES].tobytes()
