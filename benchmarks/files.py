"""python -m benchmarks.files [CASE]...: `facewire track` beside `ffmpeg -f null` on the same files and cores."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

from benchmarks.report import Table, Target, number
from tracker.capture.sources import demo_path

FFMPEG = ["ffmpeg", "-v", "error", "-nostdin", "-y"]
TRACK = [sys.executable, "-m", "tracker", "track"]
_H264 = "-c:v libx264 -preset veryfast -b:v {0}M -maxrate {0}M -bufsize {0}M"
_FLAT_MEMORY = Target("≤", 1.1)


class Case(NamedTuple):
    size: str
    encoding: str  # at the bit rates of cameras and screen recorders
    suffix: str
    frames: int
    overlay: bool = False
    target: Target | None = None
    noise: int = 6
    lap: int = 30  # frames that are encoded once, and repeated
    start_s: int = 2


CASES = {
    "1080p": Case("1920:1080", _H264.format(10), ".mp4", 1800, target=Target("≤", 1.5)),
    # Those frames show no sign of life, so the search for a live face never ends. These have speech and a blink.
    "talk": Case("1920:1080", _H264.format(4), ".mp4", 1800, target=Target("≤", 1.5), noise=3, lap=60, start_s=6),
    "light": Case("1920:1080", _H264.format(2), ".mp4", 900, noise=0),  # the start weighs most here
    "4k": Case("3840:2160", _H264.format(40), ".mp4", 300),
    "hevc": Case("1920:1080", "-c:v libx265 -preset ultrafast -b:v 6M -x265-params log-level=none", ".mp4", 900),
    "mjpeg": Case("1920:1080", "-c:v mjpeg -q:v 4 -pix_fmt yuvj422p", ".avi", 900),
    "photos": Case("4000:3000", "-q:v 3 -pix_fmt yuvj420p", ".jpg", 90),
    "overlay": Case("1920:1080", _H264.format(10), ".mp4", 300, overlay=True),
}


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    megabytes: float  # at the peak


def run(command: Sequence[object]) -> Cost:
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE) as process:
        complaint = process.stderr.read().decode() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(complaint)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def _make(case: Case, frames: int, folder: Path) -> Path:
    """Return the demo, enlarged and with a sensor's noise, as a video or a folder of photos."""
    is_photo = case.suffix == ".jpg"
    lap = folder / f"lap{case.suffix}"
    if not lap.exists():
        filters = (
            f"scale={case.size}:force_original_aspect_ratio=increase,crop={case.size},noise=c0s={case.noise}:c0f=t"
        )
        options = ["-vf", filters, "-frames:v", 1 if is_photo else case.lap, *case.encoding.split()]
        run([*FFMPEG, "-ss", case.start_s, "-i", demo_path(), *options, lap])
    path = folder / f"{frames}{'' if is_photo else case.suffix}"
    if is_photo:
        path.mkdir()
        for index in range(frames):
            shutil.copy(lap, path / f"{index:04}.jpg")
    else:
        run([*FFMPEG, "-stream_loop", -1, "-i", lap, "-c", "copy", "-frames:v", frames, path])
    return path


def _measure(case: Case, frames: int, turns: int, live: bool, folder: Path) -> tuple[Cost, Cost, Cost]:
    """Return the median costs of FFmpeg and of `track`, and `track`'s on a third of the frames."""
    whole, third = (_make(case, count, folder) for count in (frames, frames // 3))
    outputs = ["-o", folder / "faces.csv", *(["--overlay", folder / "overlay.mp4"] if case.overlay else [])]
    outputs += ["--live"] * live
    encoding = ["-c:v", "libx264", "-preset", "ultrafast", folder / "copy.mp4"] if case.overlay else ["-f", "null", "-"]
    peer = [*FFMPEG, "-i", whole / "%04d.jpg" if whole.is_dir() else whole, *encoding]
    shorter = run([*TRACK, third, *outputs])
    runs = [(run(peer), run([*TRACK, whole, *outputs])) for _ in range(turns)]
    theirs, ours = (Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*runs, strict=True))
    return theirs, ours, shorter


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--share", type=click.FloatRange(0.1), default=1.0, help="Scale each input's length.")
@click.option("--turns", type=click.IntRange(1), default=3, help="Runs to take the median of.")
@click.option("--live", is_flag=True, help="Time `track --live`, which goes through a file only once.")
def main(names: tuple[str, ...], share: float, turns: int, live: bool) -> None:
    """Time whole commands, start included. For the overlay, FFmpeg encodes too."""
    run([*TRACK, "demo", "-o", os.devnull])  # compiles the kernels, if need be
    header = ["Input", "Frames", "FFmpeg, s", "track, s", "Ratio", "Ratio of CPU", "MB", "MB for a third", "Target"]
    table = Table(header)
    for name in names or CASES:
        case = CASES[name]
        frames = round(case.frames * share)
        with tempfile.TemporaryDirectory() as folder:
            theirs, ours, shorter = _measure(case, frames, turns, live, Path(folder))
        ratio = ours.wall_s / theirs.wall_s
        times = map(number, (theirs.wall_s, ours.wall_s, ratio, ours.cpu_s / theirs.cpu_s))
        memory = (number(cost.megabytes, 0) for cost in (ours, shorter))
        target = f"{case.target.relation} {case.target.bound}" if case.target else ""
        table.rows.append([name, str(frames), *times, *memory, target])
        if case.target and not case.target.is_met(ratio):
            table.missed.append(f"{name}: time")
        if not _FLAT_MEMORY.is_met(ours.megabytes / shorter.megabytes):
            table.missed.append(f"{name}: flat memory")
    click.echo(table.markdown())
    if table.missed:
        raise click.ClickException("missed " + "; ".join(table.missed))


if __name__ == "__main__":
    main()
