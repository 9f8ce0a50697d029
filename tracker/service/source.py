"""The daemon's source: one feed after another, as the settings change or a looped file goes and comes back."""

import math
import time
from pathlib import Path
from typing import NamedTuple

from tracker.capture.feed import Feed, Take
from tracker.capture.frames import Frame
from tracker.capture.sources import open_feed
from tracker.capture.streams import stream_name
from tracker.config.settings import Settings, is_url
from tracker.errors import FacewireError

RETRY_S = 0.5


class Counts(NamedTuple):
    captured: int = 0
    dropped: int = 0
    reconnects: int = 0


class _Closed(Feed):
    """Stands in for a source that is not open."""

    def __init__(self, settings: Settings, trouble: str | None = None) -> None:
        source = str(settings.source)
        super().__init__(stream_name(source) if is_url(source) else f"camera {source}" if source.isdigit() else source)
        self.trouble = trouble

    def next(self, timeout_s: float, take: Take | None = None) -> None:
        time.sleep(timeout_s)

    def close(self) -> None:
        pass


class Source:
    """One thread calls `next`. Others may read `feed` and `counts`, set `paused`, and call `switch`."""

    def __init__(self, settings: Settings, *, wait: bool) -> None:
        self.feed: Feed = _Closed(settings)
        self._settings = self._wanted = settings
        self._paused, self._wait = settings.paused, wait
        self._earlier = Counts()  # of the feeds before this one
        self._open_at_s: float | None = -math.inf  # None while a feed is open

    @property
    def paused(self) -> bool:
        return self._paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self._paused = self.feed.paused = paused

    @property
    def counts(self) -> Counts:
        feed, earlier = self.feed, self._earlier
        return Counts(
            earlier.captured + feed.captured, earlier.dropped + feed.dropped, earlier.reconnects + feed.reconnects
        )

    def open(self) -> None:
        """Open the first feed, or raise why not. A paused camera is not touched, so that its light stays off."""
        if not self._paused:
            try:
                self._open(self._wait)
            except FacewireError as error:
                if not self._wait or Path(str(self._settings.source)).exists():  # waiting cures only absence
                    raise
                self._lose(error)

    def switch(self, settings: Settings) -> None:
        self._wanted = settings

    def next(self, timeout_s: float, take: Take) -> Frame | None:
        """As `Feed.next`."""
        if self._wanted is not self._settings:
            self._settings = self._wanted
            self._replace(_Closed(self._settings), open_at_s=-math.inf)
        try:
            if self._open_at_s is not None and not self._paused and time.monotonic() >= self._open_at_s:
                self._open(wait=True)
            self.feed.paused = self._paused
            return self.feed.next(timeout_s, take)
        except FacewireError as error:
            if self._open_at_s is None and not (self._settings.loop or self._wait):
                raise
            self._lose(error)
            return None

    def close(self) -> None:
        self.feed.close()

    def _open(self, wait: bool) -> None:
        self._replace(open_feed(self._settings, wait=wait), open_at_s=None)

    def _lose(self, error: FacewireError) -> None:
        self.feed.reconnects += 1
        self._replace(_Closed(self._settings, str(error)), open_at_s=time.monotonic() + RETRY_S)

    def _replace(self, feed: Feed, open_at_s: float | None) -> None:
        self.feed.close()
        self.feed, self._earlier = feed, self.counts
        self._open_at_s = open_at_s
