"""`python -m benchmarks.camera`: the daemon on a stand-in camera, beside the floor, the call and MediaPipe."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import click
import cv2
import numpy as np
import zmq
from pythonosc.osc_message_builder import build_msg

from benchmarks.bench import Bench
from benchmarks.camera.page import Page
from benchmarks.camera.stand_in import MODES, SETTLING_S, TIMED_S, Mode
from benchmarks.checkouts import before_option, environment_for
from benchmarks.clips import resized, with_noise
from benchmarks.commands import ONE_THREAD
from benchmarks.engines import LANDMARKER
from benchmarks.options import SETTINGS, bench_options
from benchmarks.report import Table, Target, number
from benchmarks.sections.shrunk import AS_WEBCAMS
from benchmarks.timing import webcam_frames
from benchmarks.worker import ROOT, pinned
from tests.daemon import FACEWIRE, free_port

_TARGET = Target("≤", 1.15)
_SAME_COST = Target("≤", 1.05)  # two copies of one program differ by about this much
_NO_FACE = build_msg("/VMC/Ext/OK", [1, 3, 0, 0]).dgram
_WARMING_TURNS = 3
_LEAST_DELIVERED = 0.97  # of a turn's frames; a program that skips some would seem cheap


class Case(NamedTuple):
    program: str
    subscriber: bool = False
    preview: bool = False
    page: bool = False
    before: bool = False  # from the other checkout


_FLOOR, _CALL, _CLOSED, _BEFORE = (
    "The floor",
    "The call alone",
    "With a preview whose page is closed",
    "The same, before",
)
_SUBSCRIBED_FLOOR, _DAEMON = "The floor with a subscriber", "The daemon, sending VMC"
_CASES = {
    _FLOOR: Case("floor"),
    _CALL: Case("call"),
    _DAEMON: Case("daemon"),
    _SUBSCRIBED_FLOOR: Case("floor", subscriber=True),
    "The daemon with a subscriber": Case("daemon", subscriber=True),
    "With the page open": Case("daemon", preview=True, page=True),
    _CLOSED: Case("daemon", preview=True),
    _BEFORE: Case("daemon", preview=True, before=True),
    LANDMARKER: Case("peer"),
}


class Program:
    """One case's process, which runs only during its turns, and whatever listens to it."""

    def __init__(self, case: Case, arguments: list[Any], bench: Bench, before: Path | None, stack: ExitStack) -> None:
        self.case = case
        self.page: Page | None = None
        self._receiver = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self._receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**21)
        self._receiver.bind(("127.0.0.1", 0))
        self._receiver.setblocking(False)
        self._preview_port, endpoint = free_port(), f"tcp://127.0.0.1:{free_port()}"
        python, own = sys.executable, ["--preview", self._preview_port] * case.preview
        if case.program == "peer":
            python, own = str(bench.peer), [bench.setup(LANDMARKER).model]
        command = [python, "-P", "-m", "benchmarks.camera.programs", case.program, *arguments, endpoint]
        command += [self._receiver.getsockname()[1], *own]
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = os.environ | ONE_THREAD | environment_for(before if before and case.before else ROOT, scratch)
        self._log = stack.enter_context((scratch / "log").open("w+"))
        self._process = stack.enter_context(
            subprocess.Popen(
                [*pinned(bench.core), *map(str, command)],
                env=environment,
                stdout=subprocess.PIPE,
                stderr=self._log,
            )
        )
        stack.callback(self._process.kill)
        if case.subscriber:
            subscriber: zmq.Socket = stack.enter_context(zmq.Context.instance().socket(zmq.SUB))
            subscriber.rcvhwm, subscriber.linger = 0, 0
            subscriber.subscribe(b"")
            subscriber.connect(endpoint)

    def resume(self) -> None:
        if self.page:
            self.page.pictures = 0
        self._process.send_signal(signal.SIGCONT)

    def finish_turn(self) -> tuple[float, int]:
        """Return the CPU milliseconds a frame, and for how many frames all listeners were sent a face."""
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            self._log.seek(0)
            raise click.ClickException(f"{self.case} ended: {self._log.read()[-2000:]}")
        os.waitid(os.P_PID, self._process.pid, os.WSTOPPED)
        served = 0
        with suppress(BlockingIOError):
            while datagram := self._receiver.recv(2048):
                served += _NO_FACE not in datagram
        if self.case.page and served and not self.page:
            self.page = Page(self._preview_port)
        return float(line), min(served, self.page.pictures) if self.page else served


def _write_frames(bench: Bench, mode: Mode, folder: Path) -> None:
    """A real face that talks and turns, with a sensor's noise, in the layouts that OpenCV gives unconverted."""
    frames = [resized(frame, (mode.height * 4 // 3, mode.height)) for frame in webcam_frames(bench)]
    margin = (mode.width - frames[0].shape[1]) // 2
    frames = [cv2.copyMakeBorder(frame, 0, 0, margin, margin, cv2.BORDER_REFLECT) for frame in frames]
    for index, frame in enumerate(with_noise(frames, 1)):
        if mode.format == "MJPG":
            data: np.ndarray = cv2.imencode(".jpg", frame, AS_WEBCAMS)[1].reshape(1, -1)
        else:
            data = cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_YUY2)
        np.save(folder / f"{index:04}.npy", data)


def _measure(bench: Bench, mode: str, names: list[str], turns: int, before: Path | None) -> dict[str, np.ndarray]:
    """Return each case's CPU milliseconds a frame in each turn."""
    least_served = _LEAST_DELIVERED * (SETTLING_S + TIMED_S) * MODES[mode].rate
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        _write_frames(bench, MODES[mode], folder)
        programs = {name: Program(_CASES[name], [mode, folder], bench, before, stack) for name in names}
        # All warm up at once, and for equally many turns, so that each turn shows all of them the same frames.
        warm_turns = 0
        while warm_turns < _WARMING_TURNS:
            for program in programs.values():
                program.resume()
            served = [program.finish_turn()[1] or name == _CALL for name, program in programs.items()]
            warm_turns += all(served)
        costs: dict[str, list[float]] = {name: [] for name in names}
        for _ in range(turns):
            for name, program in programs.items():
                program.resume()
                cost, count = program.finish_turn()
                costs[name].append(cost if count >= least_served or name == _CALL else np.nan)
    return {name: np.array(each) for name, each in costs.items()}


def _table(mode: Mode, costs: dict[str, np.ndarray]) -> Table:
    table = Table([str(mode), "CPU a frame, ms", "Over floor and call", "Least", "Most", "Turns", "Target", "Met"])
    for name, cost in costs.items():
        case, cells = _CASES[name], [""] * 3
        target, judged = None, np.nan
        if case.program in ("daemon", "peer"):
            ratios = cost / (costs[_SUBSCRIBED_FLOOR if case.subscriber else _FLOOR] + costs[_CALL])
            cells = [number(summary(ratios)) for summary in (np.nanmedian, np.nanmin, np.nanmax)]
            if case.program == "daemon" and not case.preview:
                target, judged = _TARGET, np.nanmedian(ratios)
        verdict = ["", ""]
        if name == _CLOSED and _BEFORE in costs:
            target, judged = _SAME_COST, np.nanmedian(cost / costs[_BEFORE])
        if target:
            bound = f"{target.relation} {target.bound}" + " of the next" * (name == _CLOSED)
            verdict = [bound, "yes" if target.is_met(judged) else "**no**"]
            table.missed += [] if target.is_met(judged) else [name]
        table.rows.append([name, number(np.nanmedian(cost), 3), *cells, str(np.isfinite(cost).sum()), *verdict])
    return table


@click.command(context_settings=SETTINGS)
@click.argument("modes", nargs=-1, type=click.Choice(list(MODES)))
@bench_options
@click.option("--turns", type=click.IntRange(1), default=7, help="Turns of each program to take the median of.")
@click.option("--pages/--no-pages", default=True, help="Time the daemon with a preview too.")
@before_option
def main(modes: tuple[str, ...], turns: int, pages: bool, before: Path | None, **options: Any) -> None:
    """Time whole processes, which take turns on one core. Exits with 1 if a target is missed."""
    bench = Bench(**options, core=min(os.sched_getaffinity(0)))
    subprocess.run([*FACEWIRE, "track", "demo", "-o", os.devnull], capture_output=True, check=True)  # compiles
    names = [
        name
        for name, case in _CASES.items()
        if (pages or not case.preview) and (before or not case.before) and (bench.peer or case.program != "peer")
    ]
    missed = False
    for mode in modes or MODES:
        table = _table(MODES[mode], _measure(bench, mode, names, turns, before))
        click.echo(table.markdown() + "\n")
        missed |= bool(table.missed)
    raise SystemExit(missed)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.camera")
