"""Fitting the weights and the modes that `tracker.vision.solid.mesh` runs."""

from typing import NamedTuple

import numpy as np

from facewire_train.mesh.labels import MeshLabels
from tracker.scheme import POINT_COUNT, VERTEX_COUNT
from tracker.vision import ispm
from tracker.vision.solid.mesh import INPUT_COUNT, lift

_MODE_COUNT = 24
_NOISE = 0.004  # in eye distances: the error that each point is assumed to have
_CONSTANT = 3 * POINT_COUNT  # the input that is always 1


class Examples(NamedTuple):
    """Labels in the frame of ISPM's structure."""

    inputs: np.ndarray  # (N, INPUT_COUNT)
    sights: np.ndarray  # (N, 3) unit vectors, away from the camera
    heads: np.ndarray  # (N, 3, 478)


def in_head_frame(shape_model: ispm.ShapeModel, labels: MeshLabels) -> Examples:
    landmarks = np.ascontiguousarray(labels.meshes[:, labels.landmarks, :2], np.float32)
    inputs, cameras = (
        np.array(part, np.float64) for part in zip(*(lift(shape_model, each) for each in landmarks), strict=True)
    )
    seen = labels.meshes.mT - cameras[:, :, 3:]
    depths = cameras[:, 2:, :3] @ _points(inputs)
    seen[:, 2:] += (depths - seen[:, 2:, labels.landmarks]).mean(-1, keepdims=True)  # a label's depth has no origin
    sights = cameras[:, 2, :3] / np.linalg.norm(cameras[:, 2, :3], axis=1, keepdims=True)
    return Examples(inputs, sights, np.linalg.solve(cameras[:, :, :3], seen))


def fit_mesh_model(examples: Examples, landmarks: np.ndarray) -> dict[str, np.ndarray]:
    """Return what `load_mesh_model` reads. `landmarks` are the (70,) vertices that are our points."""
    inputs, sights, heads = examples
    moves = (heads - heads.mean(0)).reshape(-1, VERTEX_COUNT)
    weights = _ridge(moves[:, landmarks], moves)
    weights[:, landmarks] = np.eye(POINT_COUNT)

    # A landmark's vertex keeps its place in the picture: it differs from the lifted point only along the line of sight.
    points = heads[:, :, landmarks]
    deeper = sights[:, None] @ (points - _points(inputs)) @ weights
    rest = np.hstack([heads - points @ weights, deeper]).reshape(len(heads), -1)
    centred = inputs - inputs.mean(0)
    slopes = _ridge(centred, rest - rest.mean(0))
    spread = np.linalg.qr(centred, mode="r")
    modes = np.linalg.svd(spread @ slopes, full_matrices=False)[2][:_MODE_COUNT]
    reader = modes @ slopes.T
    reader[:, _CONSTANT] -= reader @ inputs.mean(0)

    reader = np.vstack([np.eye(INPUT_COUNT)[_CONSTANT], reader])  # the first mode is the mean
    modes = np.vstack([rest.mean(0), modes]).reshape(-1, 4, VERTEX_COUNT)
    arrays = {"weights": weights, "reader": reader, "modes": modes}
    return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}


def _points(inputs: np.ndarray) -> np.ndarray:
    return inputs[:, :_CONSTANT].reshape(-1, 3, POINT_COUNT)


def _ridge(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return np.linalg.solve(inputs.T @ inputs + len(inputs) * _NOISE**2 * np.eye(inputs.shape[1]), inputs.T @ outputs)
