"""From launch to the first face, memory, and from a signal to the exit."""

import signal
import statistics
import tempfile
import time

import psutil

from benchmarks.report import Figures, Target
from benchmarks.service.scenes import demo_frames
from tests.daemon import Daemon, free_port
from tests.mjpeg import MjpegServer, to_jpeg


def run(share: float) -> Figures:
    figures = Figures("Starting and stopping")
    extras = ["--preview", free_port(), "--metrics", free_port(), "--send", f"vmc=127.0.0.1:{free_port()}"]
    with tempfile.TemporaryDirectory() as cache:
        environment = {"NUMBA_CACHE_DIR": cache}
        seconds, cpu_seconds, megabytes = _launch([], environment)
        figures.add("First run: launch to first face, s", seconds, Target("≤", 30))
        figures.add("First run: CPU time to first face, s", cpu_seconds)
        figures.add("First run: resident memory, MB", megabytes, Target("≤", 200), digits=0)
        for name, arguments in (("Warm", []), ("Warm, with preview, metrics and VMC", extras)):
            launches = [_launch(arguments, environment) for _ in range(max(round(5 * share), 1))]
            seconds, cpu_seconds, megabytes = map(statistics.median, zip(*launches, strict=True))
            figures.add(f"{name}: launch to first face, s", seconds, Target("≤", 1.5))
            figures.add(f"{name}: CPU time to first face, s", cpu_seconds)
            figures.add(f"{name}: resident memory, MB", megabytes, Target("≤", 200), digits=0)
        jpegs = [to_jpeg(frame) for frame in demo_frames(10, (640, 480))]
        for number in (signal.SIGTERM, signal.SIGINT):
            with MjpegServer(jpegs) as stream, Daemon(stream.url, *extras, env=environment) as daemon:
                daemon.wait_for_state("tracking")
                stream.stalled = True
                time.sleep(0.3)
                figures.add(f"{number.name} to exit in a stalled read, s", _stop(daemon, number), Target("<", 1))
    with tempfile.TemporaryDirectory() as cache, Daemon("demo", env={"NUMBA_CACHE_DIR": cache}) as daemon:
        while "compiling" not in daemon.log and daemon.process.poll() is None:
            time.sleep(0.5)
        figures.add("SIGTERM to exit while compiling, s", _stop(daemon, signal.SIGTERM), Target("<", 1))
    return figures


def _launch(arguments: list, environment: dict[str, str]) -> tuple[float, float, float]:
    started = time.monotonic()
    with Daemon("demo", *arguments, env=environment) as daemon:
        daemon.wait_for_state("tracking")
        seconds, process = time.monotonic() - started, psutil.Process(daemon.process.pid)
        cpu_seconds = sum(process.cpu_times()[:4])
        daemon.receive(lambda message: message["frame"] >= 45)
        return seconds, cpu_seconds, process.memory_info().rss / 1e6


def _stop(daemon: Daemon, number: int) -> float:
    started = time.monotonic()
    return time.monotonic() - started if daemon.stop(number) == 0 else float("inf")
