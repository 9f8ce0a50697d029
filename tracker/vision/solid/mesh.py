"""From 70 landmarks to the mesh. ISPM lifts them into the head's frame, where the mesh is linear in them.

Each vertex is a weighted sum of the lifted points, which a vertex that is a landmark copies exactly. A few modes add
what such sums cannot give, such as lips that thin as they widen, and bring ISPM's depth to that of the labels.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from tracker.kernels.compiled import kernel, kernel_part, same_types
from tracker.model.file import Section, array_of, checking, read_model, shipped_path
from tracker.rotations import Vector
from tracker.scheme import POINT_COUNT, SKIN_COUNT, VERTEX_COUNT
from tracker.topology import MESH_MODEL
from tracker.vision import ispm

INPUT_COUNT = 3 * POINT_COUNT + ispm.SIGHT_TERMS


class MeshModel(NamedTuple):
    """In the frame and the unit of ISPM's structure. The two large tables are int16, and the others float32."""

    weights: np.ndarray  # (70, 478) of each point in each vertex
    weight_units: np.ndarray  # (70,)
    reader: np.ndarray  # (M, INPUT_COUNT) from the inputs that `lift` gives to the amounts of the modes
    modes: np.ndarray  # (M, 4, 478) moves in the head's frame, and then along the line of sight
    mode_units: np.ndarray  # (M, 4)


def load_mesh_model(section: Section) -> MeshModel:
    modes = array_of(section, "modes", np.float32, (None, 4, VERTEX_COUNT))
    return MeshModel(
        *ispm.in_16_bits(array_of(section, "weights", np.float32, (POINT_COUNT, VERTEX_COUNT))),
        array_of(section, "reader", np.float32, (len(modes), INPUT_COUNT)),
        *ispm.in_16_bits(modes),
    )


@cache
def shipped_mesh_model() -> MeshModel:
    path = shipped_path(MESH_MODEL)
    with checking(path):
        return load_mesh_model(read_model(path)["regression"])


def mesh_of(shape_model: ispm.ShapeModel, model: MeshModel, landmarks: np.ndarray) -> np.ndarray:
    """Return the (478, 3) mesh of (70, 2) pixels. Depth is in pixels, away from the camera, and 0 on average."""
    landmarks, mesh = np.ascontiguousarray(landmarks, np.float32), np.empty((VERTEX_COUNT, 3), np.float32)
    if landmarks.shape != (POINT_COUNT, 2):  # kernels check no bounds
        raise ValueError(f"a mesh needs {POINT_COUNT} landmarks of x and y, not an array of shape {landmarks.shape}")
    _write_mesh(shape_model, model, landmarks, mesh)
    return mesh


@kernel
def lift(model: ispm.ShapeModel, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mesh's inputs, and the (3, 4) affine camera that takes the head's frame to pixels and depth.

    The inputs are the (3, 70) points in the head's frame, which that camera takes back to `landmarks`, and then the
    terms of the line of sight. Any thread may call this: it shares no scratch.
    """
    camera, inputs = np.zeros((3, 4), np.float32), np.empty(INPUT_COUNT, np.float32)
    shape, terms = np.empty(len(model.modes), np.float32), np.empty(model.reader.shape[1], np.float32)
    offsets, sight = np.empty((3, POINT_COUNT), np.float32), np.empty(3, np.float32)
    ispm.read(model, landmarks, ispm.Reading(camera[:2], shape, offsets, sight, terms))

    along = np.zeros(POINT_COUNT, np.float32)
    for mode in range(len(shape)):
        for row in range(3):
            amount = shape[mode] * sight[row]
            for point in range(POINT_COUNT):
                along[point] += amount * model.modes[mode, row, point]
    area = 0.0  # in square pixels, of a unit square that faces the camera
    for row in range(3):
        for point in range(POINT_COUNT):
            inputs[row * POINT_COUNT + point] = (
                model.structure[row, point] + offsets[row, point] + along[point] * sight[row]
            )
        second, third = (row + 1) % 3, (row + 2) % 3
        area += sight[row] * (camera[0, second] * camera[1, third] - camera[0, third] * camera[1, second])
    for row in range(3):
        camera[2, row] = sight[row] * np.sqrt(abs(area))
    for index, term in enumerate(ispm.sight_terms(sight)):
        inputs[3 * POINT_COUNT + index] = term
    return inputs, camera


@kernel_part
def _in_units(model: MeshModel, inputs: np.ndarray, point: int) -> Vector:
    unit = model.weight_units[point]
    return inputs[point] * unit, inputs[POINT_COUNT + point] * unit, inputs[2 * POINT_COUNT + point] * unit


@same_types
@kernel
def _write_mesh(shape_model: ispm.ShapeModel, model: MeshModel, landmarks: np.ndarray, mesh: np.ndarray) -> None:
    inputs, camera = lift(shape_model, landmarks)
    head = np.zeros((4, VERTEX_COUNT), np.float32)
    xs, ys, zs, deeper = head[0], head[1], head[2], head[3]
    for point in range(0, POINT_COUNT, 2):  # in pairs, which halves the stores
        (x, y, z), (u, v, w) = _in_units(model, inputs, point), _in_units(model, inputs, point + 1)
        for vertex in range(VERTEX_COUNT):
            first, second = np.float32(model.weights[point, vertex]), np.float32(model.weights[point + 1, vertex])
            xs[vertex] += x * first + u * second
            ys[vertex] += y * first + v * second
            zs[vertex] += z * first + w * second
    for mode in range(len(model.modes)):
        amount = np.float32(0.0)
        for index in range(INPUT_COUNT):
            amount += model.reader[mode, index] * inputs[index]
        for row in range(4):
            scaled = amount * model.mode_units[mode, row]
            for vertex in range(VERTEX_COUNT):
                head[row, vertex] += scaled * np.float32(model.modes[mode, row, vertex])

    scale = np.sqrt(camera[2, 0] ** 2 + camera[2, 1] ** 2 + camera[2, 2] ** 2)
    for axis in range(3):
        u, v, w, shift = camera[axis, 0], camera[axis, 1], camera[axis, 2], camera[axis, 3]
        along = scale if axis == 2 else np.float32(0.0)
        for vertex in range(VERTEX_COUNT):
            mesh[vertex, axis] = u * xs[vertex] + v * ys[vertex] + w * zs[vertex] + along * deeper[vertex] + shift
    total = np.float32(0.0)
    for vertex in range(SKIN_COUNT):
        total += mesh[vertex, 2]
    for vertex in range(VERTEX_COUNT):
        mesh[vertex, 2] -= total / SKIN_COUNT
