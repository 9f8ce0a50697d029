"""The preview's server: the page, its picture, its commands, and the stream as JSON for users' own pages."""

import asyncio
import logging
import statistics
import threading
import time
import webbrowser
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import msgspec
import numpy as np
from aiohttp import WSMsgType, web

from tracker.errors import FacewireError
from tracker.net.address import parse_address
from tracker.net.commands import MAX_COMMAND_BYTES
from tracker.outputs.programs import PROGRAMS
from tracker.preview.settings import DEFAULT_PORT, PreviewSettings
from tracker.preview.web import STATIC, LocalServer, private_app
from tracker.results import Result
from tracker.scheme import CONTOURS, EXPRESSION_NAMES, POINT_COUNT, VISEME_NAMES
from tracker.tuning import SPEECH_WEIGHTS

MAX_WATCHERS = 128
PICTURE_SIDE = 960  # pixels; a larger picture is shrunk
JPEG_QUALITY = 80
HEARTBEAT_SECONDS = 20.0

Pixels = Callable[[bool], np.ndarray | None]  # as in a `Frame`; asked only for a picture that a page is ready for
Control = Callable[[dict[str, Any]], dict[str, Any]]

log = logging.getLogger(__name__)


@dataclass
class _Shot:
    """One frame's news, encoded only when a watcher is ready for it, and then only once."""

    result: Result
    pixels: Pixels | None
    untuned: Mapping[str, float] | None

    @cached_property
    def json(self) -> bytes:
        return msgspec.json.encode(self.result.to_message())

    @cached_property
    def jpeg(self) -> bytes:
        picture = None
        with suppress(FacewireError):  # a picture file may have gone
            picture = self.pixels and self.pixels(True)
        if picture is None:
            return b""
        height, width = picture.shape[:2]
        if (scale := PICTURE_SIDE / max(height, width)) < 1:
            picture = cv2.resize(picture, (max(1, round(width * scale)), max(1, round(height * scale))))
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


class Preview:
    """Serves the page until closed. `control` takes and returns the control socket's maps, from any thread."""

    def __init__(self, settings: PreviewSettings, control: Control) -> None:
        self._control = control
        # Each watcher is sent the newest shot whenever it is ready for one, so nothing queues behind a slow one.
        self.watchers: set[asyncio.Event] = set()
        self._picture_watchers = 0
        self._shot: _Shot | None = None
        self._timings: deque[tuple[float, float]] = deque(maxlen=60)  # when each frame came, and what it took

        app = private_app(STATIC, shared={"/stream": settings.origins}, max_body_bytes=MAX_COMMAND_BYTES)
        app.router.add_get("/scheme", _scheme)
        app.router.add_get("/stream", self._stream)
        app.router.add_get("/picture", self._picture)
        app.router.add_post("/control", self._command)
        self._server = LocalServer(app, parse_address(settings.address or "", DEFAULT_PORT))
        self.url = self._server.url
        log.info("the preview is at %s", self.url)
        if settings.open:
            threading.Thread(target=webbrowser.open, args=(self.url,), name="browser", daemon=True).start()

    @property
    def wants_picture(self) -> bool:
        return self._picture_watchers > 0

    def show(
        self, result: Result, pixels: Pixels | None, seconds: float, untuned: Mapping[str, float] | None = None
    ) -> None:
        """Offer a result, what gives its unmirrored picture, and its tracking time.

        `untuned` holds the primary face's weights as the tracker read them, if they have been changed since.
        """
        if self.watchers:
            shot = _Shot(result, pixels if self.wants_picture else None, untuned)
            self._server.loop.call_soon_threadsafe(self._announce, shot, time.monotonic(), seconds)

    def close(self) -> None:
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _announce(self, shot: _Shot, now_s: float, seconds: float) -> None:
        self._shot = shot if self.watchers else None
        if shot.pixels is None:
            self._timings.clear()
        else:
            self._timings.append((now_s, seconds))
        for news in self.watchers:
            news.set()

    async def _stream(self, request: web.Request) -> web.WebSocketResponse:
        async def deliver(socket: web.WebSocketResponse, shot: _Shot) -> None:
            await socket.send_frame(shot.json, WSMsgType.TEXT)

        return await self._serve(request, deliver)

    async def _picture(self, request: web.Request) -> web.WebSocketResponse:
        # The page answers each picture once it is drawn. Otherwise the system's buffers would fill with old ones.
        drawn = asyncio.Event()

        async def deliver(socket: web.WebSocketResponse, shot: _Shot) -> None:
            drawn.clear()
            news = {"result": msgspec.Raw(shot.json), "untuned": shot.untuned, **self._speed()}
            await socket.send_frame(msgspec.json.encode(news), WSMsgType.TEXT)
            await socket.send_bytes(shot.jpeg)
            await drawn.wait()

        self._picture_watchers += 1
        try:
            return await self._serve(request, deliver, on_message=drawn.set)
        finally:
            self._picture_watchers -= 1

    async def _serve(
        self,
        request: web.Request,
        deliver: Callable[[web.WebSocketResponse, _Shot], Awaitable[None]],
        on_message: Callable[[], None] = lambda: None,
    ) -> web.WebSocketResponse:
        if len(self.watchers) >= MAX_WATCHERS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_WATCHERS} pages are watching already; close one.")
        socket = web.WebSocketResponse(heartbeat=HEARTBEAT_SECONDS, compress=False, max_msg_size=1024)
        await socket.prepare(request)
        news = asyncio.Event()

        async def keep_delivering() -> None:
            with suppress(ConnectionError):
                while await news.wait() and self._shot:
                    news.clear()
                    await deliver(socket, self._shot)

        self.watchers.add(news)
        delivery = asyncio.create_task(keep_delivering())
        try:
            async for _ in socket:
                on_message()
        finally:
            delivery.cancel()
            self.watchers.remove(news)
            if not self.watchers:
                self._shot = None
                self._timings.clear()
            if request.transport and request.transport.get_write_buffer_size():
                request.transport.abort()  # a polite close would wait for ever for a stalled reader
        return socket

    def _speed(self) -> dict[str, float]:
        span_s = self._timings[-1][0] - self._timings[0][0] if self._timings else 0.0
        if span_s == 0:
            return {}
        return {
            "fps": (len(self._timings) - 1) / span_s,
            "milliseconds": 1000 * statistics.median(seconds for _, seconds in self._timings),
        }

    async def _command(self, request: web.Request) -> web.Response:
        try:
            command = msgspec.json.decode(await request.read(), type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return web.json_response({"error": f"not a command: {error}"}, status=400)
        return web.json_response(await asyncio.to_thread(self._control, command))


async def _scheme(request: web.Request) -> web.Response:
    contours = [{"points": points.tolist(), "closed": closed} for points, closed in CONTOURS]
    scheme = {"pointCount": POINT_COUNT, "contours": contours, "weights": EXPRESSION_NAMES, "speech": SPEECH_WEIGHTS}
    return web.json_response(scheme | {"visemes": VISEME_NAMES, "programs": msgspec.to_builtins(PROGRAMS)})
