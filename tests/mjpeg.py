"""A real MJPEG stream on loopback, which can stall, die and come back."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Self

import cv2
import numpy as np

from tests.daemon import free_port


def to_jpeg(frame: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", frame)[1].tobytes()


class MjpegServer:
    """Sends `jpegs` round and round. Its attributes may be changed while it does."""

    def __init__(self, jpegs: Sequence[bytes], rate: float = 30.0) -> None:
        self.jpegs, self.rate, self.stalled = jpegs, rate, False
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/video"
        self.logins: list[str | None] = []  # each request's Authorization header
        self.needs_login = False
        self._numbers = count()
        self._server: ThreadingHTTPServer | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        stream = self

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                with suppress(OSError):
                    stream._serve(self)

            def log_message(self, format: str, *args: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def kill(self) -> None:
        server, self._server = self._server, None
        if server:
            server.shutdown()
            server.server_close()

    def pace(self) -> None:
        time.sleep(1 / self.rate)

    def _serve(self, request: BaseHTTPRequestHandler) -> None:
        self.logins.append(request.headers["Authorization"])
        if self.needs_login and not self.logins[-1]:
            request.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="camera"\r\n\r\n')
            return
        request.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
        while request.server is self._server:
            if not self.stalled:
                jpegs = self.jpegs
                jpeg = jpegs[next(self._numbers) % len(jpegs)]
                part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
                request.wfile.write(part % (len(jpeg), jpeg))
            self.pace()
