"""A tracker in a process of its own, under any Python: `Worker` starts this module and calls its `Session`."""

import io
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.engines import Engine, Setup, open_engine, read_frame
from tracker.errors import FacewireError

ROOT = Path(__file__).resolve().parents[1]
TIMED_FPS = 30


class Session:
    """The calls that a worker answers. Each takes one array, which may be empty, and returns one or nothing."""

    def __init__(self) -> None:
        self._engine: Engine | None = None
        self._frames: list[np.ndarray] = []
        self._played = 0

    def open(self, _: np.ndarray, setup: list[Any]) -> None:
        if self._engine:
            self._engine.close()
        self._engine, self._played = open_engine(Setup(*setup)), 0

    def read(self, frame: np.ndarray, time_s: float, max_faces: int) -> np.ndarray:
        assert self._engine
        return read_frame(self._engine, frame, time_s, max_faces)

    def hold(self, frame: np.ndarray) -> None:
        """Keep a frame for `play`."""
        assert self._engine
        self._frames.append(self._engine.prepare(frame))

    def play(self, _: np.ndarray, count: int, paced: bool) -> np.ndarray:
        """Time the next `count` calls, to and fro over the frames held. Rows: seconds, CPU seconds, faces found."""
        assert self._engine
        order = self._frames + self._frames[-2:0:-1]
        timings = []
        start = time.perf_counter()
        for step in range(count):
            frame, time_s = order[self._played % len(order)], self._played / TIMED_FPS
            self._played += 1
            if paced:
                time.sleep(max(0.0, start + (step + 1) / TIMED_FPS - time.perf_counter()))
            cpu, wall = time.process_time(), time.perf_counter()
            output = self._engine.process(frame, time_s)
            timings.append((time.perf_counter() - wall, time.process_time() - cpu, self._engine.count(output)))
        return np.array(timings)

    def memory(self, _: np.ndarray) -> np.ndarray:
        """Resident bytes, without the frames held."""
        return np.array(psutil.Process().memory_info().rss - sum(frame.nbytes for frame in self._frames))


class Worker:
    def __init__(self, python: Path, core: int | None = None, environment: Mapping[str, str] | None = None) -> None:
        ours, theirs = socket.socketpair()
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (MediaPipe's chatter, shown only if it fails)
        with theirs:
            self._process = subprocess.Popen(
                [*pinned(core), python, "-m", "benchmarks.worker", str(theirs.fileno())],
                cwd=ROOT,
                env={**os.environ, **(environment or {})},
                pass_fds=[theirs.fileno()],
                stderr=self._log,
            )
        self._connection = Connection(ours.detach())

    def call(self, method: str, array: np.ndarray | None = None, **arguments: Any) -> np.ndarray:
        try:
            self._connection.send_bytes(json.dumps([method, arguments]).encode())
            _send(self._connection, array)
            return _receive(self._connection)
        except (EOFError, OSError):
            self._process.wait()
            self._log.seek(0)
            cause = self._log.read().strip().rpartition("\n")[2]
            raise FacewireError(f"a tracker's process ended ({cause}); see docs/performance.md for --peer") from None

    def close(self) -> None:
        self._connection.close()
        self._process.kill()
        self._process.wait()
        self._log.close()


def pinned(core: int | None) -> list[str]:
    """The start of a command line that keeps every thread of a program on one core."""
    return [] if core is None else ["taskset", "-c", str(core)]


def _send(connection: Connection, array: np.ndarray | None) -> None:
    buffer = io.BytesIO()
    np.save(buffer, np.empty(0) if array is None else array, allow_pickle=False)
    connection.send_bytes(buffer.getbuffer())


def _receive(connection: Connection) -> np.ndarray:
    return np.load(io.BytesIO(connection.recv_bytes()))


def _serve(connection: Connection) -> None:
    session = Session()
    while True:
        method, arguments = json.loads(connection.recv_bytes())
        _send(connection, getattr(session, method)(_receive(connection), **arguments))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
