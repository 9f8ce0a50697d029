"""The label file of `benchmarks/label_meshes.py`, and what it tells about the order of the vertices."""

from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from facewire_train.faces import PICTURE_SIDE
from tracker.errors import BadInput
from tracker.scheme import LEFT_EYE_OUTER, MIRRORED_POINTS, POINT_COUNT, RIGHT_EYE_OUTER, VERTEX_COUNT

LABELS_VERSION = 1
MIN_FACES = 200

_MAX_DISAGREEMENT = 0.08  # in eye distances, between the readings of a picture and of its mirror image
_REMEDY = "make it with 'python -m benchmarks.label_meshes'"


class MeshLabels(NamedTuple):
    meshes: np.ndarray  # (N, 478, 3) pixels: x right, y down, z away from the camera
    landmarks: np.ndarray  # (70,) the vertex that each of our points is
    mirror: np.ndarray  # (478,) the vertex that each vertex becomes in a mirror image

    def with_mirror_images(self) -> MeshLabels:
        return self._replace(meshes=np.concatenate([self.meshes, _flipped(self.meshes)[:, self.mirror]]))


def load_mesh_labels(path: Path) -> MeshLabels:
    """Each label is the mean of two readings, of a picture and of its mirror image. Doubtful ones are left out."""
    points, readings = _read(path)
    straight, flipped = readings[:, 0], _flipped(readings[:, 1])
    mirror = _matches(straight, flipped)
    flipped = flipped[:, mirror]
    meshes = (straight + flipped) / 2
    landmarks = _matches(points, meshes)
    is_symmetric = (mirror[mirror] == np.arange(VERTEX_COUNT)).all()
    if not is_symmetric or (mirror[landmarks] != landmarks[MIRRORED_POINTS]).any():
        raise BadInput(f"the meshes in {path} do not match their mirror images; {_REMEDY}")
    sure = np.linalg.norm(straight - flipped, axis=-1).mean(1) < _MAX_DISAGREEMENT * eye_distances(meshes[:, landmarks])
    if sure.sum() < MIN_FACES:
        raise BadInput(f"{path} has {sure.sum()} sure faces; label enough to have {MIN_FACES}")
    return MeshLabels(meshes[sure], landmarks, mirror)


def eye_distances(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[:, LEFT_EYE_OUTER] - points[:, RIGHT_EYE_OUTER], axis=-1)


def _read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        with np.load(path) as stored:
            version, points, readings = int(stored["version"]), stored["points"], stored["meshes"]
        count = len(points)
        if version != LABELS_VERSION or not count or not (np.isfinite(points).all() and np.isfinite(readings).all()):
            raise ValueError
        if (points.shape, readings.shape) != ((count, POINT_COUNT, 3), (count, 2, VERTEX_COUNT, 3)):
            raise ValueError
    except OSError, EOFError, BadZipFile, ValueError, TypeError, KeyError:
        raise BadInput(f"{path} is not a file of mesh labels; {_REMEDY}") from None
    return points.astype(np.float64), readings.astype(np.float64)


def _matches(points: np.ndarray, meshes: np.ndarray) -> np.ndarray:
    """Return the vertex of (N, 478, 3) `meshes` that stays nearest to each of (N, P, 3) `points`, and none twice."""
    tracks = [each.transpose(1, 0, 2).reshape(each.shape[1], -1) for each in (points, meshes)]
    return linear_sum_assignment(cdist(*tracks, "sqeuclidean"))[1]


def _flipped(meshes: np.ndarray) -> np.ndarray:
    return meshes * [-1, 1, 1] + [PICTURE_SIDE - 1, 0, 0]
