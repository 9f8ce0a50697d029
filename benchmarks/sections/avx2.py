"""Results and speed with numba limited to AVX2, as on most desktop processors."""

import platform
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from benchmarks.bench import Bench, Unavailable
from benchmarks.engines import LANDMARKER, OURS
from benchmarks.report import Figures, Table
from benchmarks.timing import Contender, speed_up, time_calls, webcam_frames
from benchmarks.worker import TIMED_FPS, Worker


def run(bench: Bench) -> Iterator[Table]:
    if platform.machine() != "x86_64":
        raise Unavailable("needs an x86-64 processor")
    limited = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2",
        "NUMBA_CACHE_DIR": str(bench.cache.resolve() / "numba-avx2"),
    }
    frames = webcam_frames(bench)
    contenders = [Contender(OURS, frames), Contender(OURS, frames, environment=limited)]
    contenders += [Contender(LANDMARKER, frames)] * bool(bench.peer)
    native, avx2, *peer = time_calls(bench, contenders, calls=150, turns=2 if bench.quick else 5)

    expected = bench.follow(OURS, frames, TIMED_FPS)
    with closing(Worker(bench.python(OURS), environment=limited)) as worker:
        worker.call("open", setup=bench.setup(OURS))
        got = np.concatenate(
            [worker.call("read", frame, time_s=at / TIMED_FPS, max_faces=1) for at, frame in enumerate(frames)]
        )

    figures = Figures("Limited to AVX2")
    figures.add("Median, ms", avx2.median, digits=3)
    figures.add("Over the unlimited time", avx2.cpu_median / native.cpu_median)
    for timing in peer:
        figures.add("Times faster than Face Landmarker, which is not limited", speed_up(avx2, timing), digits=1)
    for name, unit in (("points", "a point, pixels"), ("angles", "an angle, °"), ("weights", "a weight")):
        figures.add(f"Largest change in {unit}", np.abs(got[name] - expected[name]).max(), digits=4)
    yield figures
