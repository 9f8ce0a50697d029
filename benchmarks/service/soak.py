"""Half a million frames, with face losses, reconnects, and subscribers that come, go and stall."""

import threading
import time
import urllib.request
from collections import deque

import numpy as np
import psutil
import zmq
from tqdm import tqdm

from benchmarks.report import Figures, Target
from benchmarks.service.crowd import subscriber
from benchmarks.service.scenes import demo_frames
from tests.daemon import Daemon, free_port
from tests.mjpeg import MjpegServer, to_jpeg

ROUND_FRAMES = 10_000


class _EagerStream(MjpegServer):
    """Sends the next frame as soon as the last one's message has come."""

    answered = threading.Event()

    def pace(self) -> None:
        self.answered.wait(0.05)
        self.answered.clear()


def run(share: float) -> Figures:
    port, rounds = free_port(), max(round(50 * share), 1)
    extras = ["--metrics", port, "--send", f"vmc=127.0.0.1:{free_port()}"]
    with _EagerStream(_scenes()) as stream, Daemon(stream.url, *extras) as daemon, zmq.Context() as context:
        process = psutil.Process(daemon.process.pid)
        _round(daemon, stream, context, port)  # every queue has been full once
        before, first = _usage(process, port), _metrics(port)
        for _ in (progress := tqdm(range(rounds), unit=" rounds")):
            _round(daemon, stream, context, port)
            progress.set_postfix(grown=f"{process.memory_info().rss / 1e6 - before[0]:.2f} MB")
        after, last = _usage(process, port), _metrics(port)
    figures = Figures("Soak")
    for name, counter in (("Frames", "frames_tracked"), ("Faces lost", "face_losses"), ("Reconnects", "reconnects")):
        figures.add(name, last[f"facewire_{counter}_total"] - first[f"facewire_{counter}_total"], digits=0)
    figures.add("Growth of resident memory, MB", after[0] - before[0], Target("<", 5))
    for index, name in enumerate(("descriptors", "threads", "metric series"), 1):
        figures.add(f"Growth in {name}", after[index] - before[index], Target("≤", 0), digits=0)
    return figures


def _scenes() -> list[bytes]:
    """A face, then half of it, then none."""
    frames = demo_frames(420, (160, 120))
    for frame in frames[400:412]:
        frame[60:] = 70
    for frame in frames[412:]:
        frame[:] = np.tile(frame[:, :20], 8)
    return [to_jpeg(frame) for frame in frames]


def _round(daemon: Daemon, stream: _EagerStream, context: zmq.Context, port: int) -> None:
    visitors: deque[zmq.Socket] = deque()
    with subscriber(context, daemon.endpoint, stalled=True):
        for index in range(ROUND_FRAMES):
            daemon.receive(lambda message: message["state"] != "no_source")
            stream.answered.set()
            if index % 500 == 0:
                visitors.append(subscriber(context, daemon.endpoint, stalled=False))
            elif index % 500 == 50:
                visitors.popleft().close()
            elif index % 2000 == 100:
                daemon.command(("mirror", "calibrate", "reset", "status", "unknown")[index // 2000])
                _metrics(port)
            elif index == ROUND_FRAMES // 2 + 1:
                stream.kill()
                daemon.wait_for_state("no_source")
                stream.start()


def _usage(process: psutil.Process, port: int) -> tuple[float, int, int, int]:
    time.sleep(2)  # for those who have left to be noticed
    return process.memory_info().rss / 1e6, process.num_fds(), process.num_threads(), len(_metrics(port))


def _metrics(port: int) -> dict[str, float]:
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        samples = (line.rsplit(" ", 1) for line in page.read().decode().splitlines() if not line.startswith("#"))
        return {name: float(value) for name, value in samples}
