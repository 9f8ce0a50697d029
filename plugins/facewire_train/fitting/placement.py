"""Learning where a scheme's points lie among the tracker's 70, so that a fit starts close."""

from typing import NamedTuple

import numpy as np

from facewire_train.linear import apply_similarity, as_complex, as_points, fit_similarity, procrustes, shape_size
from facewire_train.warp import triangulate, warp_weights
from tracker.scheme import LEFT_EYE_OUTER, POINT_COUNT, RIGHT_EYE_OUTER

_SIZE_PER_EYE_SPAN = 0.65  # the size of the standard shape, over the distance between its outer eye corners
_FURTHEST_FACE = 1.5  # from the marks' centroid, in sizes of the face
_OUTLIER = 3.0  # times the median error


class Placement(NamedTuple):
    mixes: np.ndarray  # (points, 70) complex: start = mixes @ guide
    offsets: np.ndarray | None  # (pictures, points, 2) its errors in the model's frame; None if no face was found


def nearest_face(faces: list[np.ndarray], marks: np.ndarray) -> np.ndarray | None:
    """Return the (70, 2) face that was marked, if it is among those found."""
    distances = [np.linalg.norm(face.mean(axis=0) - marks.mean(axis=0)) / shape_size(face) for face in faces]
    return faces[int(np.argmin(distances))] if distances and min(distances) < _FURTHEST_FACE else None


def learn_placement(guides: list[np.ndarray | None], shapes: np.ndarray) -> Placement:
    """Without any guide, take it that the marks cover the whole face."""
    _, mean = procrustes(shapes)
    found = [index for index, guide in enumerate(guides) if guide is not None]
    if not found:
        mixes = np.full((len(mean), POINT_COUNT), 1 / POINT_COUNT, complex)
        mixes[:, [RIGHT_EYE_OUTER, LEFT_EYE_OUTER]] += _SIZE_PER_EYE_SPAN * as_complex(mean)[:, None] * [-1, 1]
        return Placement(mixes, None)
    faces, marks = np.array([guides[index] for index in found], np.float64), shapes[found]
    _, mean_face = procrustes(faces)
    # The median, so that a picture in which the tracker went wrong moves nothing.
    usual = np.median(apply_similarity(fit_similarity(faces, mean_face), marks), axis=0)
    mixes = warp_weights(mean_face, triangulate(mean_face), usual).toarray().astype(complex)
    errors = (as_complex(faces) @ mixes.T - as_complex(marks)) / fit_similarity(mean, marks)[0][:, None]
    sizes = np.linalg.norm(errors, axis=1)
    return Placement(mixes, as_points(errors[sizes <= _OUTLIER * np.median(sizes)]))
