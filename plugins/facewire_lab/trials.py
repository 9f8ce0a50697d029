"""Scoring fitters from perturbed starts, as chapter 5 of the first thesis does."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from facewire_lab.experiment import Row
from facewire_lab.imm import Photo
from facewire_train.fitting import methods
from facewire_train.fitting.training import Perturbation
from facewire_train.linear import rms_error

SHIFT_PX = 20.0
ERROR_EDGES = np.arange(0, 15.5, 0.5)
START_EDGES = np.arange(5.0, 36, 5)

_TIMED_EVERY = 4  # pictures


class Fitter(Protocol):
    def fit(self, picture: np.ndarray, starts: np.ndarray) -> np.ndarray: ...


class Fold:
    """Training photos, prepared once for all methods."""

    def __init__(self, photos: list[Photo], quick: bool, foregrounds: Sequence[np.ndarray] | None = None) -> None:
        shapes = np.array([photo.points for photo in photos])
        self.quick = quick
        self.perturb = Perturbation.learn(shapes)
        self.examples = methods.cut_examples([photo.grey for photo in photos], shapes, foregrounds, quick=quick)


@dataclass
class Score:
    """One method's trials of one test, over all folds."""

    errors: list[np.ndarray] = field(default_factory=list)  # each (3, trials): at the start, at the end, in the model
    fit_seconds: list[float] = field(default_factory=list)
    train_seconds: list[float] = field(default_factory=list)

    def add(self, fitter: Fitter, fold: Fold, photos: list[Photo], pictures: Sequence[np.ndarray], trials: int) -> None:
        """A photo's starts depend only on the fold, so every method gets the same."""
        space = fold.perturb.space
        for index, (photo, picture) in enumerate(zip(photos, pictures, strict=True)):
            rng = np.random.default_rng([photo.person, photo.view])
            starts = fold.perturb(np.tile(photo.points, (trials, 1, 1)), rng, SHIFT_PX)
            ends = fitter.fit(picture, starts)
            nearest = space.shapes(space.parameters(np.r_[[photo.points], ends]))
            self.errors.append(
                np.array([*rms_error(np.array([starts, ends]), photo.points), rms_error(nearest[1:], nearest[0])])
            )
            if index % _TIMED_EVERY == 0:
                began = time.thread_time()
                fitter.fit(picture, starts[:1])
                self.fit_seconds.append(time.thread_time() - began)

    def row(self, method: str, test: str) -> Row:
        starts, ends, in_model = np.concatenate(self.errors, axis=1)
        converged = ends < starts
        bands = np.digitize(starts, START_EDGES)
        return {
            "method": method,
            "test": test,
            "trials": len(ends),
            "converged_percent": 100 * float(converged.mean()),
            "error_px": _mean(ends[converged]),
            "per_axis_px": _mean(ends[converged] / np.sqrt(2)),
            "in_model_px": _mean(in_model[converged]),
            "all_trials_px": _mean(ends),
            "fit_ms": 1000 * float(np.median(self.fit_seconds)),
            "train_s": max(self.train_seconds, default=None),
            "percent_within_error": [100 * float((ends <= edge).mean()) for edge in ERROR_EDGES],
            "error_by_start": [_mean(ends[converged & (bands == band)]) for band in range(1, len(START_EDGES))],
            "converged_by_start": [_mean(100 * converged[bands == band]) for band in range(1, len(START_EDGES))],
        }


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None


def draw_curves(axes: Any, rows: list[Row], title: str) -> None:
    """Draw on three axes: the errors' distribution, and how error and convergence depend on the start."""
    from matplotlib import colormaps

    within, by_start, converged = axes
    middles = (START_EDGES[1:] + START_EDGES[:-1]) / 2
    colours = [*colormaps["tab10"](range(10)), "black", "gold", "navy", "lime"]
    for index, row in enumerate(rows):
        style = {
            "color": colours[index % len(colours)],
            "linestyle": "--" if row["method"] in methods.BASELINES else "-",
        }
        within.plot(ERROR_EDGES, row["percent_within_error"], label=row["method"], **style)
        by_start.plot(middles, np.array(row["error_by_start"], float), **style)
        converged.plot(middles, np.array(row["converged_by_start"], float), **style)
    within.set(title=title, xlabel="RMS error (px)", ylabel="Trials within it (%)")
    within.legend(fontsize="small", ncols=1 + len(rows) // 8, loc="lower right")
    by_start.set(xlabel="RMS error at the start (px)", ylabel="Error of converged trials (px)")
    converged.set(xlabel="RMS error at the start (px)", ylabel="Converged (%)")
