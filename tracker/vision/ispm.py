"""The Integrated Shape and Pose Model at work: landmarks to view coefficients and pose-free shape, and back.

A face is known by its images in two basis views. Their four rows of coordinates have rank three, so the model keeps
three independent combinations of them, the *structure*. Every other view is a linear combination of those rows: its
coefficients are the centred affine trifocal tensor, solved for that view. docs/ispm.md explains the method.
"""

from typing import NamedTuple

import numpy as np

from tracker.kernels.compiled import hot_kernel, inner_kernel, kernel_part
from tracker.model.file import Section, array_of
from tracker.rotations import Vector

SIGHT_TERMS = 6
_MAX_DEVIATIONS = 50.0
_MAX_COEFFICIENT = 1e9
_MIN_FLATNESS = 1e-8  # of the stable points' image: below it they lie on a line, and tell no view
_MAX_DEPTH_SHARE = 0.3  # of the distance to the camera; nearer than that, the focal length is surely wrong


class ShapeModel(NamedTuple):
    """P points and K shape parameters. All arrays but one are float32."""

    structure: np.ndarray  # (3, P) of the mean face, centred on its stable points
    basis: np.ndarray  # (4, 3): basis @ structure is x and y in the first basis view, then in the second
    solver: np.ndarray  # (4, P): solver @ landmarks is the transposed view; zero but for the stable points
    modes: np.ndarray  # (K, 3, P) change of structure for one standard deviation
    point_modes: np.ndarray  # (P, 3, K) the same, for work on a few points
    reader: np.ndarray  # (K, SIGHT_TERMS * 2 * P) int16: takes `Reading.terms` to the shape parameters
    reader_units: np.ndarray  # (K,) of its rows


class Reading(NamedTuple):
    """One face's results, and the room to work them out. All arrays are float32."""

    pose: np.ndarray  # (2, 4) view coefficients: landmarks = pose @ [structure; 1], in pixels
    shape: np.ndarray  # (K,) standard deviations
    offsets: np.ndarray  # (3, P) from the mean structure to the nearest place on each point's epipolar lines
    sight: np.ndarray  # (3,) the unit direction of those lines, along which this view is blind
    terms: np.ndarray  # (SIGHT_TERMS * 2 * P,) two rows of offsets times each of `sight_terms`


def load_ispm(section: Section) -> ShapeModel:
    """Unpack a model's `ispm` section. Call it inside `modelfile.checking`."""
    structure = array_of(section, "structure", np.float32, (3, None))
    points = structure.shape[1]
    modes = array_of(section, "modes", np.float32, (None, 3, points))
    model = ShapeModel(
        structure,
        array_of(section, "basis", np.float32, (4, 3)),
        array_of(section, "solver", np.float32, (4, points)),
        modes,
        np.ascontiguousarray(modes.T),
        *in_16_bits(array_of(section, "reader", np.float32, (len(modes), SIGHT_TERMS * 2 * points))),
    )
    recovered = np.einsum("ap,bp->ab", model.solver, np.vstack([structure, np.ones(points)]))
    if not np.allclose(recovered, np.eye(4), atol=1e-2):
        raise ValueError("the stable points do not give back the mean face's view")
    return model


def in_16_bits(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a table as int16, and the unit of each row. A large table's cost lies in fetching it from memory."""
    units = np.abs(rows).max(-1, initial=1e-30) / np.float32(2**15 - 1)
    return np.rint(rows / units[..., None]).astype(np.int16), units


def new_reading(model: ShapeModel) -> Reading:
    count, _, points = model.modes.shape
    shapes = (2, 4), count, (3, points), 3, model.reader.shape[1]
    return Reading(*(np.zeros(shape, np.float32) for shape in shapes))


@inner_kernel
def read(model: ShapeModel, landmarks: np.ndarray, reading: Reading) -> None:
    """Fill `reading` from (P, 2) pixels. Landmarks that show no view give the mean shape."""
    fit_view(model.solver, landmarks, reading.pose)
    align(model.structure, landmarks, reading.pose, reading.offsets, reading.sight)
    offsets, terms, reader, shape = reading.offsets, reading.terms, model.reader, reading.shape
    points = offsets.shape[1]
    factors = sight_terms(reading.sight)
    for row in range(2 * SIGHT_TERMS):
        factor, source, target = np.float32(factors[row // 2]), offsets[row % 2], terms[row * points :]
        for point in range(points):
            target[point] = factor * source[point]
    for mode in range(0, len(shape), 2):  # in pairs, which halves the loads of `terms`
        other = min(mode + 1, len(shape) - 1)
        first = second = np.float32(0.0)
        for term in range(len(terms)):
            first += np.float32(reader[mode, term]) * terms[term]
            second += np.float32(reader[other, term]) * terms[term]
        first, second = first * model.reader_units[mode], second * model.reader_units[other]
        shape[mode], shape[other] = _bounded(first, _MAX_DEVIATIONS), _bounded(second, _MAX_DEVIATIONS)


@inner_kernel
def fit_view(solver: np.ndarray, landmarks: np.ndarray, view: np.ndarray) -> None:
    """Write the (2, 4) combination of the basis views that best gives the stable points of (P, 2) `landmarks`."""
    for column in range(4):
        x = y = 0.0
        for point in range(len(landmarks)):
            weight = np.float64(solver[column, point])
            x += weight * landmarks[point, 0]
            y += weight * landmarks[point, 1]
        view[0, column] = _bounded(x, _MAX_COEFFICIENT)
        view[1, column] = _bounded(y, _MAX_COEFFICIENT)


@inner_kernel
def align(
    structure: np.ndarray, landmarks: np.ndarray, view: np.ndarray, offsets: np.ndarray, sight: np.ndarray
) -> None:
    """Implicit pose alignment: move each point of the mean, as little as will do, onto its epipolar lines.

    Writes the (3, P) moves and the lines' direction. A point that is not finite stays at the mean.
    """
    (a, b, c), (d, e, f), (across, skew, down), inverse = _look_along(view, sight)
    for point in range(len(landmarks)):
        u, v, w = structure[0, point], structure[1, point], structure[2, point]
        x = landmarks[point, 0] - (a * u + b * v + c * w + view[0, 3])
        y = landmarks[point, 1] - (d * u + e * v + f * w + view[1, 3])
        first = _bounded((down * x - skew * y) * inverse, _MAX_COEFFICIENT)
        second = _bounded((across * y - skew * x) * inverse, _MAX_COEFFICIENT)
        offsets[0, point] = a * first + d * second
        offsets[1, point] = b * first + e * second
        offsets[2, point] = c * first + f * second


@kernel_part
def _look_along(view: np.ndarray, sight: np.ndarray) -> tuple[Vector, Vector, Vector, float]:
    """Write a view's line of sight. Returns its two rows, their three products, and 1 over the determinant of those."""
    a, b, c = np.float64(view[0, 0]), np.float64(view[0, 1]), np.float64(view[0, 2])
    d, e, f = np.float64(view[1, 0]), np.float64(view[1, 1]), np.float64(view[1, 2])
    across, skew, down = a * a + b * b + c * c, a * d + b * e + c * f, d * d + e * e + f * f
    area = across * down - skew * skew
    inverse = 1.0 / area if area > _MIN_FLATNESS * (across + down) ** 2 else 0.0
    length = np.sqrt(inverse)
    sight[0], sight[1], sight[2] = (b * f - c * e) * length, (c * d - a * f) * length, (a * e - b * d) * length
    return (a, b, c), (d, e, f), (across, skew, down), inverse


@inner_kernel
def sight_terms(sight: np.ndarray) -> tuple[float, ...]:
    """The polynomial in which the reader varies with the line of sight. It is even, as a line has no sign."""
    u, v, w = np.float64(sight[0]), np.float64(sight[1]), np.float64(sight[2])
    return 1.0, u * w, v * w, u * u, u * v, v * v


@hot_kernel
def synthesise(model: ShapeModel, view: np.ndarray, shape: np.ndarray, landmarks: np.ndarray) -> None:
    """Write the (P, 2) pixels of a face with parameters `shape`, seen in `view`."""
    for point in range(len(landmarks)):
        x, y = np.float64(view[0, 3]), np.float64(view[1, 3])
        for row in range(3):
            value = model.structure[row, point]
            for mode in range(len(shape)):
                value += shape[mode] * model.modes[mode, row, point]
            x += view[0, row] * value
            y += view[1, row] * value
        landmarks[point, 0], landmarks[point, 1] = x, y


@hot_kernel
def transfer(model: ShapeModel, reading: Reading, images: np.ndarray) -> None:
    """Write the (2, P, 2) images, in both basis views, of the face that was just read.

    Each point lies on its epipolar line, so no detail is lost. The shape parameters say where along it.
    """
    for point in range(model.structure.shape[1]):
        for axis in range(4):
            total = 0.0
            for row in range(3):
                total += model.basis[axis, row] * coordinate(model, reading, point, row)
            images[axis // 2, point, axis % 2] = total


@kernel_part
def coordinate(model: ShapeModel, reading: Reading, point: int, row: int) -> float:
    """Return one of a point's three values in the structure of the face that was just read."""
    along = 0.0
    for axis in range(3):
        moved = np.float32(0.0)
        for mode in range(len(reading.shape)):
            moved += reading.shape[mode] * model.point_modes[point, axis, mode]
        along += moved * reading.sight[axis]
    return model.structure[row, point] + reading.offsets[row, point] + along * reading.sight[row]


@inner_kernel
def remove_perspective(
    model: ShapeModel, landmarks: np.ndarray, focal_length: float, reading: Reading, distant: np.ndarray
) -> None:
    """Write the (P, 2) pixels that a distant camera would see, and use `reading` as scratch.

    The tensor is affine, so it would take a near nose for a large one. `focal_length` is in pixels. The structure
    must be metric up to scale, with its third row towards the viewer, as the shipped model's is.
    """
    view, sight, structure = reading.pose, reading.sight, model.structure
    fit_view(model.solver, landmarks, view)
    _look_along(view, sight)
    scale = 0.0
    for row in range(3):
        scale += 0.5 * (np.float64(view[0, row]) ** 2 + np.float64(view[1, row]) ** 2)
    nearness = -np.sqrt(scale) / focal_length  # with y down, the line of sight leads away from the camera
    for point in range(len(landmarks)):
        depth = sight[0] * structure[0, point] + sight[1] * structure[1, point] + sight[2] * structure[2, point]
        shrink = 1.0 - _bounded(depth * nearness, _MAX_DEPTH_SHARE)
        for axis in range(2):
            distant[point, axis] = view[axis, 3] + (landmarks[point, axis] - view[axis, 3]) * shrink


@kernel_part
def _bounded(value: float, limit: float) -> float:
    """Return `value` held within ±`limit`, and 0 for NaN."""
    return min(max(value, -limit), limit) if value == value else 0.0
