"""What a regressor sees of the picture under the current shape."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

from facewire_train.fitting.canvas import FACE_WIDTH, LEVELS, Pyramid, level_for
from facewire_train.fitting.parts import Axes, Part, require, within
from facewire_train.warp import Frame, bilinear, triangulate, warp_weights
from tracker.kernels.compiled import kernel

MAX_GRID_SIDE = 256

_RING_POINTS = 24
_CELLS, _CELL_SIDE, _DIRECTIONS = 3, 4, 8
_NEAR_PATCHES, _NEAR_DISTANCE = 6, 0.3  # the distance is in sizes of the shape
_PARAMETER_REMOTENESS = 100.0


class Batch(NamedTuple):
    """Fits that are under way."""

    pyramid: Pyramid
    which: np.ndarray  # (fits,) the canvas of each
    parameters: np.ndarray  # (fits, parameters)
    shapes: np.ndarray  # (fits, points, 2) pixels of level 0
    memory: np.ndarray  # (fits, any) what the last stage's features left for the next

    def only(self, fits: np.ndarray | slice) -> Batch:
        return Batch(self.pyramid, self.which[fits], self.parameters[fits], self.shapes[fits], self.memory[fits])


class Features(Part):
    @abstractmethod
    def extract(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Return (fits, features) float32, and the memory for the next stage."""

    def for_training(self) -> Features:
        """Return features that are the same on clean pictures, and may be cheaper."""
        return self


@dataclass(frozen=True, eq=False)
class Texture(Features):
    """The picture warped onto a grid, at zero mean and unit variance (the thesis's equation 4.4)."""

    # Each vertex as a mix of the shape's points.
    vertices: Annotated[np.ndarray, Axes("vertices", "points", dtype=np.float64)]
    corners: Annotated[np.ndarray, Axes("pixels", 3, dtype=np.int32)]  # each pixel's vertices
    weights: Annotated[np.ndarray, Axes("pixels", 3)]
    cells: Annotated[np.ndarray, Axes("pixels", 2, dtype=np.int32)]  # each pixel's column and row
    level: int

    def check(self) -> None:
        require(len(self.corners) and within(self.corners, len(self.vertices)), "a texture's corners are out of bounds")
        require(within(self.cells, MAX_GRID_SIDE) and within(self.level, LEVELS), "a texture's grid is out of bounds")

    @classmethod
    def on(cls, frame: Frame, vertices: np.ndarray, width: float) -> Texture:
        corners = frame.triangles[frame.pixel_triangles]
        return cls(vertices, corners, frame.barycentric, frame.pixels.astype(int), level_for(FACE_WIDTH / width))

    @classmethod
    def around(cls, mean: np.ndarray, width: float, margin: float) -> Texture:
        """Cover a mean shape that is `width` pixels wide, and a `margin` (a share of that) past its hull."""
        vertices = ringed(mean, margin) if margin else np.eye(len(mean))
        outline = vertices @ mean
        frame = Frame.around(outline, width * np.ptp(outline, axis=0).max() / np.ptp(mean, axis=0).max())
        return cls.on(frame, vertices, width)

    def only(self, pixels: np.ndarray) -> Texture:
        return replace(self, corners=self.corners[pixels], weights=self.weights[pixels], cells=self.cells[pixels])

    def crop(self, batch: Batch, *, normalise: bool = False) -> np.ndarray:
        vertices = np.multiply(self.vertices @ batch.shapes, 0.5**self.level, dtype=np.float32)
        return _crop(batch.pyramid[self.level], batch.which, vertices, self.corners, self.weights, normalise)

    def extract(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        return self.crop(batch, normalise=True), batch.memory


def ringed(mean: np.ndarray, margin: float) -> np.ndarray:
    """Return the matrix that gives a shape's points, and then a ring of points `margin` widths past its hull."""
    angles = np.linspace(0, 2 * np.pi, _RING_POINTS, endpoint=False)
    outwards = np.c_[np.cos(angles), np.sin(angles)]
    ring = mean[(mean @ outwards.T).argmax(axis=0)] + outwards * margin * np.ptp(mean, axis=0).max()
    ring = ring[ConvexHull(ring).vertices]
    return np.r_[np.eye(len(mean)), warp_weights(mean, triangulate(mean), ring).toarray()]


@kernel
def _crop(
    canvases: np.ndarray,
    which: np.ndarray,
    vertices: np.ndarray,
    corners: np.ndarray,
    weights: np.ndarray,
    normalise: bool,
) -> np.ndarray:
    count = len(corners)
    textures = np.empty((len(which), count), np.float32)
    for fit in range(len(which)):
        canvas, at, texture = canvases[which[fit]], vertices[fit], textures[fit]
        for pixel in range(count):
            i, j, k = np.uint32(corners[pixel, 0]), np.uint32(corners[pixel, 1]), np.uint32(corners[pixel, 2])
            a, b, c = weights[pixel, 0], weights[pixel, 1], weights[pixel, 2]
            x, y = a * at[i, 0] + b * at[j, 0] + c * at[k, 0], a * at[i, 1] + b * at[j, 1] + c * at[k, 1]
            texture[pixel] = bilinear(canvas, x, y)
        if normalise:
            _normalise(texture, np.float32(1))
    return textures


@kernel
def _normalise(values: np.ndarray, floor: np.float32) -> None:
    """Give values zero mean and unit variance. `floor` is added to the variance, so that a blank stays blank."""
    total = energy = np.float32(0)
    for index in range(len(values)):
        total += values[index]
    mean = total / np.float32(len(values))
    for index in range(len(values)):
        energy += (values[index] - mean) * (values[index] - mean)
    gain = np.float32(1) / np.sqrt(energy / np.float32(len(values)) + floor)
    for index in range(len(values)):
        values[index] = (values[index] - mean) * gain


@dataclass(frozen=True, eq=False)
class Gradients(Features):
    """Histograms of gradient direction around some of the points, followed by the shape's own parameters."""

    points: Annotated[np.ndarray, Axes("patches", dtype=np.int64)]
    parameter_gains: Annotated[np.ndarray, Axes("parameters")]
    span: float  # a patch's side, in sizes of the shape
    level: int

    def check(self) -> None:
        require(within(self.level, LEVELS), "a patch's level is out of bounds")

    @classmethod
    def around(cls, mean: np.ndarray, points: np.ndarray, parameter_gains: np.ndarray, span: float) -> Gradients:
        """`span` is a share of the mean shape's width."""
        level = level_for(span * FACE_WIDTH / (_CELLS * _CELL_SIDE))
        return cls(points, parameter_gains, float(span * np.ptp(mean, axis=0).max()), level)

    def extract(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        scale = 0.5**self.level
        centres = np.ascontiguousarray(batch.shapes[:, self.points] * scale, np.float32)
        steps = (batch.parameters[:, :2] * (self.span * scale / (_CELLS * _CELL_SIDE))).astype(np.float32)
        histograms = _histograms(batch.pyramid[self.level], batch.which, centres, steps, _POOLING)
        parameters = (batch.parameters * self.parameter_gains).astype(np.float32)
        return np.concatenate([histograms.reshape(len(steps), -1), parameters], axis=1), batch.memory

    def remoteness(self, mean: np.ndarray) -> np.ndarray:
        """Return (points, features): how little each should bear on a point, from 1 for its own patch to infinity."""
        distances = cdist(mean[self.points], mean[self.points])
        ranks = distances.argsort(axis=1).argsort(axis=1)
        patches = np.where(ranks < _NEAR_PATCHES, 1 + np.square(distances / _NEAR_DISTANCE), np.inf)
        histograms = patches[cdist(mean, mean[self.points]).argmin(axis=1)].repeat(_DIRECTIONS * _CELLS**2, axis=1)
        return np.pad(histograms, ((0, 0), (0, len(self.parameter_gains))), constant_values=_PARAMETER_REMOTENESS)


def spread_points(count: int, most: int) -> np.ndarray:
    """Return the indices of at most `most` of a shape's points, evenly through its list."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _pooling() -> np.ndarray:
    """Return each cell's share of each pixel of a patch, which falls linearly to the next cell's centre."""
    along = (np.arange(_CELLS * _CELL_SIDE) + 0.5) / _CELL_SIDE - 0.5
    shares = (1 - np.abs(along - np.arange(_CELLS)[:, None])).clip(0)
    return np.kron(shares, shares).astype(np.float32)


_POOLING = _pooling()
_COSINES = np.cos(np.arange(_DIRECTIONS // 2) * 2 * np.pi / _DIRECTIONS).astype(np.float32)
_SINES = np.sin(np.arange(_DIRECTIONS // 2) * 2 * np.pi / _DIRECTIONS).astype(np.float32)


@kernel
def _histograms(
    canvases: np.ndarray, which: np.ndarray, centres: np.ndarray, steps: np.ndarray, pooling: np.ndarray
) -> np.ndarray:
    side = _CELLS * _CELL_SIDE
    histograms = np.empty((len(which), centres.shape[1], _DIRECTIONS * _CELLS**2), np.float32)
    patch = np.empty((side + 2, side + 2), np.float32)
    across, down = np.empty(side * side, np.float32), np.empty(side * side, np.float32)
    rising, falling = np.empty(side * side, np.float32), np.empty(side * side, np.float32)
    for fit in range(len(which)):
        canvas, dx, dy = canvases[which[fit]], steps[fit, 0], steps[fit, 1]
        for point in range(centres.shape[1]):
            for row in range(side + 2):
                for column in range(side + 2):
                    u, v = np.float32(column - (side + 1) / 2), np.float32(row - (side + 1) / 2)
                    x, y = centres[fit, point, 0] + u * dx - v * dy, centres[fit, point, 1] + u * dy + v * dx
                    patch[row, column] = bilinear(canvas, x, y)
            for row in range(side):
                for column in range(side):
                    across[row * side + column] = patch[row + 1, column + 2] - patch[row + 1, column]
                    down[row * side + column] = patch[row + 2, column + 1] - patch[row, column + 1]
            histogram = histograms[fit, point]
            for direction in range(_DIRECTIONS // 2):
                for pixel in range(side * side):
                    slope = across[pixel] * _COSINES[direction] + down[pixel] * _SINES[direction]
                    sideways = down[pixel] * _COSINES[direction] - across[pixel] * _SINES[direction]
                    strength = max(abs(slope) - abs(sideways), np.float32(0))  # falls to zero at the next direction
                    rising[pixel] = strength if slope > 0 else np.float32(0)
                    falling[pixel] = strength - rising[pixel]
                for cell in range(_CELLS**2):
                    up = back = np.float32(0)
                    for pixel in range(side * side):
                        up += pooling[cell, pixel] * rising[pixel]
                        back += pooling[cell, pixel] * falling[pixel]
                    index = 2 * (direction * _CELLS**2 + cell)
                    histogram[index], histogram[index + 1] = np.sqrt(up), np.sqrt(back)
            _normalise(histogram, np.float32(1))
    return histograms
