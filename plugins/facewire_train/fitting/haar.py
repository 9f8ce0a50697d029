"""Boosted Haar-like features with binned responses (the thesis's section 4.3.2 and Algorithm 6).

A feature is the contrast between a window and a part of it, over the window's standard deviation. Features at 45° are
upright ones on the texture laid out along its diagonals, so one kind of summed-area table serves both.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from facewire_train.fitting.features import MAX_GRID_SIDE, Batch, Features, Texture
from facewire_train.fitting.parts import Axes, require, within
from facewire_train.fitting.regressors import Regressor
from facewire_train.fitting.solvers import barrier, error_bounds
from tracker.kernels.compiled import kernel

BINS = 12

_SPARSE_BIN = 0.01  # a bin with a smaller share of the samples makes no decision
_VARIANCE_FLOOR = 0.01  # of a normalised texture
# The part of a window that is set against the rest, in sixths: two edges, two lines and a centre.
_PARTS = np.array([[0, 0, 3, 6], [0, 0, 6, 3], [2, 0, 4, 6], [0, 2, 6, 4], [2, 2, 4, 4]])


@dataclass(frozen=True, eq=False)
class Haar(Features):
    texture: Texture
    # Of each pixel, in the upright and diagonal layouts.
    places: Annotated[np.ndarray, Axes(2, "pixels", 2, dtype=np.int32)]
    layouts: Annotated[np.ndarray, Axes("features", dtype=np.int32)]
    boxes: Annotated[np.ndarray, Axes("features", 2, 4, dtype=np.int32)]  # window and part: left, top, right, bottom
    weights: Annotated[np.ndarray, Axes("features", 2)]  # one over each box's number of pixels

    def check(self) -> None:
        require(self.places.shape[1] == len(self.texture.cells), "Haar features do not match their texture")
        require(within(self.places, 2 * MAX_GRID_SIDE) and within(self.layouts, 2), "a Haar layout is out of bounds")
        sides = self.places.max(axis=(1, 2)) + 2
        require(within(self.boxes, sides[self.layouts, None, None]), "a Haar feature is out of bounds")

    @classmethod
    def sample(cls, texture: Texture, count: int, rng: np.random.Generator) -> Haar:
        x, y = texture.cells.T
        places = np.array([np.c_[x, y], np.c_[x + y, x - y + y.max()]])
        sides = places.max(axis=(1, 2)) + 1
        layouts = rng.integers(2, size=count)
        sizes = np.exp(rng.uniform(np.log(3), np.log(max(4, sides[0] / 2)), (count, 2))) * 2 ** (layouts[:, None] / 2)
        corners = np.tile(places[layouts, rng.integers(len(x), size=count)] + 0.5 - sizes / 2, 2)[:, None]
        sixths = np.stack([np.tile([0, 0, 6, 6], (count, 1)), rng.choice(_PARTS, count)], axis=1)
        boxes = (corners + sixths / 6 * np.tile(sizes, 2)[:, None]).round().astype(int)
        boxes = boxes.clip(0, sides[layouts, None, None])
        filled = np.zeros((2, sides.max() + 1, sides.max() + 1))
        filled[[[0], [1]], places[..., 1] + 1, places[..., 0] + 1] = 1
        table, layout, (left, top, right, bottom) = (
            filled.cumsum(1).cumsum(2),
            layouts[:, None],
            boxes.transpose(2, 0, 1),
        )
        areas = table[layout, bottom, right] - table[layout, top, right] - table[layout, bottom, left]
        return cls(texture, places, layouts, boxes, 1 / (areas + table[layout, top, left]).clip(1))

    def extract(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        textures, memory = self.texture.extract(batch)
        return _responses(textures, self.places, self.layouts, self.boxes, self.weights), memory


@kernel
def _responses(
    textures: np.ndarray, places: np.ndarray, layouts: np.ndarray, boxes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    responses = np.empty((len(textures), len(boxes)), np.float32)
    sides = (places[0].max() + 2, places[1].max() + 2)
    tables = np.zeros((2, max(sides), max(sides), 2), np.float32)  # layout, row, column, sum or sum of squares
    for fit in range(len(textures)):
        tables[:] = 0
        for layout in range(2):
            table = tables[layout]
            for pixel in range(textures.shape[1]):
                x, y, value = places[layout, pixel, 0] + 1, places[layout, pixel, 1] + 1, textures[fit, pixel]
                table[y, x, 0], table[y, x, 1] = value, value * value
            for y in range(1, sides[layout]):
                total = energy = np.float32(0)
                for x in range(1, sides[layout]):
                    total, energy = total + table[y, x, 0], energy + table[y, x, 1]
                    table[y, x, 0], table[y, x, 1] = table[y - 1, x, 0] + total, table[y - 1, x, 1] + energy
        for index in range(len(boxes)):
            layout = layouts[index]
            mean = _box_sum(tables, layout, boxes, index, 0, 0) * weights[index, 0]
            variance = _box_sum(tables, layout, boxes, index, 0, 1) * weights[index, 0] - mean * mean
            part = _box_sum(tables, layout, boxes, index, 1, 0) * weights[index, 1]
            responses[fit, index] = (part - mean) / np.sqrt(abs(variance) + np.float32(_VARIANCE_FLOOR))
    return responses


@kernel
def _box_sum(tables: np.ndarray, layout: int, boxes: np.ndarray, index: int, box: int, power: int) -> float:
    left, top = np.uint32(boxes[index, box, 0]), np.uint32(boxes[index, box, 1])
    right, bottom = np.uint32(boxes[index, box, 2]), np.uint32(boxes[index, box, 3])
    across = tables[layout, bottom, right, power] - tables[layout, bottom, left, power]
    return across - tables[layout, top, right, power] + tables[layout, top, left, power]


@dataclass(frozen=True, eq=False)
class Boosted(Regressor):
    """For each parameter, a sum of weak learners that each look one feature's bin up in a table."""

    lows: Annotated[np.ndarray, Axes("features")]
    bins_per_unit: Annotated[np.ndarray, Axes("features")]
    chosen: Annotated[np.ndarray, Axes("parameters", "learners", dtype=np.int64)]
    votes: Annotated[np.ndarray, Axes("parameters", "learners", BINS)]

    def check(self) -> None:
        require(within(self.chosen, len(self.lows)), "a weak learner's feature is out of bounds")

    def predict(self, features: np.ndarray) -> np.ndarray:
        bins = _binned(features, self.lows, self.bins_per_unit)[:, self.chosen]
        return self.votes.take(bins + np.arange(0, self.votes.size, BINS).reshape(self.chosen.shape)).sum(axis=2)


def _binned(features: np.ndarray, lows: np.ndarray, bins_per_unit: np.ndarray) -> np.ndarray:
    return np.fmin(np.fmax((features - lows) * bins_per_unit, 0), BINS - 1).astype(np.uint8)


def boost(
    features: np.ndarray, updates: np.ndarray, *, learners: int = 50, candidates: int = 200, shrinkage: float = 0.5
) -> Boosted:
    """Minimise equation 4.37, adding the best of `candidates` random weak learners at a time."""
    rng = np.random.default_rng(0)
    mean, spread = features.mean(axis=0), features.std(axis=0) + np.float32(1e-6)
    lows, bins_per_unit = mean - 2.2 * spread, BINS / (4.4 * spread)
    bins = np.ascontiguousarray(_binned(features, lows, bins_per_unit).T)
    counts = np.array([np.bincount(row, minlength=BINS) for row in bins])
    counts[counts < _SPARSE_BIN * len(features)] = 0
    chosen = np.zeros((updates.shape[1], learners), np.int64)
    votes = np.zeros((*chosen.shape, BINS), np.float32)
    for parameter, bound in enumerate(error_bounds(updates)):
        remaining = updates[:, parameter].astype(np.float64) / bound
        for learner in range(learners):
            tried = rng.integers(len(bins), size=candidates)
            feature, signs = _best_learner(bins, counts, tried, remaining, barrier(remaining)[1])
            decisions = signs[bins[feature]]
            step = shrinkage * _line_search(remaining, decisions)
            remaining -= step * decisions
            chosen[parameter, learner], votes[parameter, learner] = feature, signs * step * bound
    return Boosted(lows, bins_per_unit, chosen, votes)


@kernel
def _best_learner(
    bins: np.ndarray, counts: np.ndarray, tried: np.ndarray, remaining: np.ndarray, slopes: np.ndarray
) -> tuple[int, np.ndarray]:
    """Return the feature along whose learner the cost falls fastest, and that learner's sign for each bin."""
    weights = np.sign(remaining) / (1 - np.abs(remaining))  # equations 4.42 and 4.43
    best, best_signs, best_gain = tried[0], np.zeros(BINS), 0.0
    histogram, signs = np.zeros(BINS, np.complex128), np.zeros(BINS)
    pairs = weights + 1j * slopes  # so that one vector addition fills both histograms
    for feature in tried:
        histogram[:] = 0
        row = bins[feature]
        for sample in range(len(pairs)):
            histogram[row[sample]] += pairs[sample]
        gain, deciding = 0.0, 1
        for index in range(BINS):
            signs[index] = np.sign(histogram[index].real) if counts[feature, index] else 0.0
            gain += signs[index] * histogram[index].imag
            deciding += counts[feature, index]
        if gain / np.sqrt(deciding) > best_gain:
            best, best_signs, best_gain = feature, signs.copy(), gain / np.sqrt(deciding)
    return best, best_signs


def _line_search(remaining: np.ndarray, decisions: np.ndarray) -> float:
    """Newton's method on a convex cost, kept short of the first sample to reach the bound."""
    step, longest = 0.0, 0.99 * (1 + (remaining * decisions).min())
    for _ in range(3):
        _, slopes, curvatures = barrier(remaining - step * decisions)
        step = min(max(step + slopes @ decisions / (curvatures @ np.abs(decisions) + 1e-12), 0.0), longest)
    return step
