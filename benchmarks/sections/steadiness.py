"""Jitter at rest and lag in speech, with each tracker's default filter: on real clips, and at three frame rates."""

from collections.abc import Iterator

import numpy as np

from benchmarks.bench import Bench
from benchmarks.clips import load_clip, speech_clips, webcam_clip, with_noise
from benchmarks.engines import LANDMARKER, OURS
from benchmarks.metrics import jitter, lag, lip_gap
from benchmarks.report import Figures, Table, Target
from benchmarks.sections.eyes import BLINKS
from facewire_train.demo import demo_act, render
from facewire_train.demo.script import SPEECH_SECONDS

_RATES = (15, 30, 60)
_STILL_SECONDS = 3
_PUPPET_SIZE = (480, 360)


def run(bench: Bench) -> Iterator[Table]:
    bench.python(LANDMARKER)  # its readings are the targets
    figures = Figures("Real clips")
    for name in ("center_focus", "center_left_center"):
        clip = load_clip(webcam_clip(bench, name))
        jitters = {engine: jitter(bench.follow(engine, clip.frames, clip.fps)["points"]) for engine in bench.engines}
        figures.add(f"Jitter in {name}", jitters, Target("≤", jitters[LANDMARKER]), 3)
        raw = {
            engine: bench.follow(engine, clip.frames, clip.fps, smoothing=False) for engine in bench.expressive_engines
        }
        figures.add("The same, unfiltered", {engine: jitter(each["points"]) for engine, each in raw.items()}, digits=3)

    lags: dict[str, list[float]] = {engine: [] for engine in bench.engines}
    for path in bench.some(speech_clips(bench), 3):
        clip = load_clip(path)
        unfiltered = lip_gap(bench.follow(LANDMARKER, clip.frames, clip.fps, smoothing=False)["points"])
        for engine, each in lags.items():
            each.append(
                1000 / clip.fps * lag(lip_gap(bench.follow(engine, clip.frames, clip.fps)["points"]), unfiltered)
            )
    medians = {engine: float(np.median(each)) for engine, each in lags.items()}
    figures.add(
        f"Lag of the lips, median of {len(lags[OURS])} clips, ms", medians, Target("±", medians[LANDMARKER] / 2), 1
    )
    yield figures
    yield _rates(bench)


def _rates(bench: Bench) -> Table:
    """The puppet sits still, then speaks its line from the demo, which holds a blink."""
    fastest = max(_RATES)
    drawn = [render([demo_act(time_s)], _PUPPET_SIZE) for time_s in np.arange(*SPEECH_SECONDS, 1 / fastest)]
    drawn = drawn[:1] * (_STILL_SECONDS * fastest) + drawn
    frames, truth = with_noise([picture for picture, _ in drawn], 3), np.array([points[0] for _, points in drawn])

    figures = Figures("The puppet, with noise of sigma 3")
    for fps in _RATES:
        step, speech = fastest // fps, _STILL_SECONDS * fps
        readings = {engine: bench.follow(engine, frames[::step], fps) for engine in bench.engines}
        jitters = {engine: jitter(each["points"][fps:speech]) for engine, each in readings.items()}
        figures.add(f"{fps} frames a second: jitter", jitters, Target("≤", jitters[LANDMARKER]), 3)
        true_gap = lip_gap(truth[::step][speech:])
        lags = {
            engine: 1000 / fps * lag(lip_gap(each["points"][speech:]), true_gap) for engine, each in readings.items()
        }
        figures.add(f"{fps} frames a second: lag of the lips, ms", lags, Target("±", lags[LANDMARKER] / 2), 1)
        peaks = {
            engine: np.nanmax(readings[engine]["weights"][speech:, BLINKS].min(1))
            for engine in bench.expressive_engines
        }
        figures.add(f"{fps} frames a second: blink's peak", peaks, Target("≥", 0.9))
    return figures
