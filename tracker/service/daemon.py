"""Wiring the daemon together, and the main thread, which stays responsive whatever the source or the tracker does."""

import gc
import logging
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import zmq

from tracker.config.reading import Table
from tracker.config.settings import Settings
from tracker.service.bell import Bell
from tracker.service.control import Controller, Reply
from tracker.service.loading import TrackerLoader
from tracker.service.loop import TrackingLoop
from tracker.service.notify import Notifier
from tracker.service.setup import Setup, starting_point
from tracker.service.sockets import Sockets
from tracker.service.source import Source
lazy from tracker.preview.server import Preview
lazy from tracker.service.metrics import MetricsServer

log = logging.getLogger(__name__)

_STARTING_POLL_MS, _GUIDING_POLL_MS = 50, 200
_TURN_SECONDS = 0.001  # how long a frame waits for the interpreter, again and again, while a command is worked on


class Daemon:
    def __init__(
        self, settings: Settings, flags: Table, stop_requested: Callable[[], bool], take: Path | None = None
    ) -> None:
        """`flags` holds those of the settings that were given on the command line. `take` is where to record."""
        self._take = take
        self._profile, self._live = starting_point(settings, flags)
        self._settings, self._stop_requested = self._live.current, stop_requested
        self._notifier, self._loader = Notifier(), TrackerLoader(self._settings)
        self._metrics: MetricsServer | None = None
        self._has_ended = False
        self._failure: BaseException | None = None

    def serve(self) -> None:
        """Run until the source ends or a stop is requested. Raises whatever stopped the tracking."""
        sys.setswitchinterval(_TURN_SECONDS)
        with ExitStack() as stack:
            self._open(stack)
            tracking = threading.Thread(target=self._track, name="facewire-tracking", daemon=True)
            tracking.start()
            try:
                self._answer_requests()
            finally:
                self._notifier.tell(STOPPING="1")
                self.loop.stopping = True
                self._loader.cancel()
                if self.loop.tracker:
                    tracking.join(0.3)
                    if tracking.is_alive():  # hung, and may wake at any time: the process's end closes what it uses
                        self._abandoned = stack.pop_all()
        if failure := self._failure or self.loop.source.feed.failure:
            raise failure

    def _open(self, stack: ExitStack) -> None:
        """Take every port before the camera, so that a second daemon fails without touching it."""
        settings = self._settings
        self._sockets, self._bell = Sockets(settings, stack), stack.enter_context(closing(Bell()))
        wait = self._notifier.supervised if settings.wait_for_source is None else settings.wait_for_source
        # A camera that was chosen in the page may be gone, and the page is where another is chosen.
        wait |= settings.preview.address is not None and "source" in self._live.changes
        source = Source(settings, wait=wait)
        self.loop = TrackingLoop(settings, source, self._sockets.stream.send, self._notifier)
        self._setup = Setup(self.loop, self._live, self._profile)
        stack.callback(self._setup.close)
        self._controller = Controller(self.loop, self._setup, self._sockets.stream_endpoint)
        stack.callback(self.loop.stop_recording)
        if self._take:
            self.loop.record(self._take)
        source.open()
        stack.callback(source.close)
        if settings.metrics is not None:
            self._metrics = stack.enter_context(MetricsServer(str(settings.metrics), self.loop))
            self.loop.observe_timings = self._metrics.timings.observe
        if settings.preview.address is not None:
            if source.feed.failure:  # before a browser opens on nothing
                raise source.feed.failure
            self.loop.preview = stack.enter_context(Preview(settings.preview, self._answer_page))

    def _answer_page(self, request: dict[str, Any]) -> Reply:
        reply = self._controller.answer(request)
        if self._controller.needs_ticks:
            self._bell.ring()
        return reply

    def _track(self) -> None:
        try:
            self._notifier.tell(STATUS="loading the tracker")
            if (tracker := self._loader.load(self._note_compiling)) is None:
                return
            self.loop.waiting_for = "source"
            gc.freeze()  # a full collection would otherwise walk the compiler's objects between two frames
            gc.enable()
            if self.loop.source.feed.await_opening(lambda: self.loop.stopping):
                self._announce()
                self._setup.start(tracker)
                self.loop.run()
        except BaseException as error:
            self._failure = error
        finally:
            self._has_ended = True
            self._bell.ring()

    def _note_compiling(self) -> None:
        self.loop.waiting_for = "compiler"
        self._notifier.tell(STATUS="compiling for this processor")

    def _announce(self) -> None:
        sockets, name = self._sockets, self.loop.source.feed.name
        log.info("publishing %s on %s, control on %s", name, sockets.stream_endpoint, sockets.control_endpoint)
        sockets.warn_of_exposure()
        if self.loop.source.paused:
            log.warning("paused; resume in the page, or with 'facewire control resume'")
        if self._metrics:
            log.info("metrics on %s", self._metrics.url)
        self._notifier.tell(READY="1", STATUS=f"reading {name}")

    def _answer_requests(self) -> None:
        sockets, loop, poller = self._sockets, self.loop, zmq.Poller()
        for source in (sockets.control, sockets.comings_and_goings, self._bell.fileno()):
            poller.register(source, zmq.POLLIN)
        if self._metrics:
            poller.register(self._metrics.fileno(), zmq.POLLIN)
        loop.has_subscribers = sockets.count_connections() > 0
        while not (self._has_ended or self._stop_requested() or loop.source.feed.failure):
            wait_ms = _GUIDING_POLL_MS if self._controller.needs_ticks else None if loop.tracker else _STARTING_POLL_MS
            for ready, _ in poller.poll(wait_ms):
                if ready is sockets.control:
                    with suppress(zmq.Again):  # it had no envelope to answer to
                        ready.send(self._controller.answer_bytes(ready.recv_multipart(zmq.NOBLOCK)))
                elif ready is sockets.comings_and_goings:
                    loop.has_subscribers = sockets.count_connections() > 0
                elif ready == self._bell.fileno():
                    self._bell.silence()
                elif self._metrics:
                    self._metrics.handle_request()
            self._controller.tick()
