"""Extended Procrustes alignment: the mean face in both basis views, and every shape aligned to it (Algorithm 3.1)."""

from typing import NamedTuple

import numpy as np

from facewire_train.ispm.section import view_solver
from facewire_train.linear import rms_error, shape_size
from tracker.vision import ispm

TOLERANCE = 1e-3  # of the face's size
_MAX_ITERATIONS = 30
_DEPTH = 0.45  # RMS, of a face of size 1


class Alignment(NamedTuple):
    structure: np.ndarray  # (3, P) the mean, as in `ShapeModel`
    basis: np.ndarray  # (4, 3)
    offsets: np.ndarray  # (N, 3, P) of each shape, as in `Reading`
    sights: np.ndarray  # (N, 3)
    changes: list[float]  # how far each iteration moved the mean basis images, as a share of their size


def extended_procrustes(
    shapes: np.ndarray, references: np.ndarray, stable: np.ndarray, *, tolerance: float = TOLERANCE
) -> Alignment:
    """Align (N, P, 2) shapes of size 1 to the two views of `references` (2, P, 2), which must be in correspondence."""
    targets = np.hstack(references - references[:, stable].mean(1, keepdims=True)).T
    structure = np.linalg.svd(targets[:, stable], full_matrices=False)[0][:, :3].T @ targets
    moving = np.setdiff1d(np.arange(shapes.shape[1]), stable)
    images = targets
    changes: list[float] = []
    while True:
        structure = _facing_frame(structure, shapes, stable)
        offsets, sights = align_all(structure, stable, shapes)
        basis = targets[:, stable] @ np.linalg.pinv(structure[:, stable])
        if changes and (changes[-1] < tolerance or len(changes) == _MAX_ITERATIONS):
            return Alignment(structure, basis, offsets, sights, changes)

        # The thesis averages the aligned shapes, but each only repeats the old mean along its line of sight, so the
        # mean creeps. Counting each shape in the directions that it saw reaches the same mean at once.
        seen = np.eye(3) - sights.T @ sights / len(sights)
        evidence = seen @ structure + offsets.mean(0)
        structure = np.linalg.solve(seen + 1e-15 * np.eye(3), evidence)
        # Views that hardly differ say little about depth: doubt it in proportion, or expression would pass for it.
        doubt = np.diag([0, 0, np.square(offsets).mean() / (_DEPTH**2 * len(shapes))])
        structure[:, moving] = np.linalg.solve(seen + doubt + 1e-15 * np.eye(3), evidence[:, moving])

        previous, images = images, targets[:, stable] @ np.linalg.pinv(structure[:, stable]) @ structure
        changes.append(float(rms_error(images.T, previous.T) / shape_size(images.T)))


def align_all(structure: np.ndarray, stable: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Run the tracker's implicit pose alignment on (N, P, 2) shapes. Returns their offsets and sights."""
    views = np.ascontiguousarray((view_solver(structure, stable) @ shapes).transpose(0, 2, 1))
    offsets, sights = np.empty((len(shapes), *structure.shape)), np.empty((len(shapes), 3))
    structure = np.ascontiguousarray(structure)
    for shape, view, offset, sight in zip(np.ascontiguousarray(shapes), views, offsets, sights, strict=True):
        ispm.align(structure, shape, view, offset, sight)
    return offsets, sights


def _facing_frame(structure: np.ndarray, shapes: np.ndarray, stable: np.ndarray) -> np.ndarray:
    """Recombine the rows into the average view's x and upward y, and a third row about as deep as a face.

    No result depends on the angles being true, but "the nearest point" means more in a frame that is nearly metric.
    """
    structure = structure - structure[:, stable].mean(1, keepdims=True)
    average = (view_solver(structure, stable)[:3] @ shapes.mean(0)).T
    facing = average @ structure * [[1], [-1]]
    depth = np.cross(*average) @ structure
    centred = facing - facing.mean(1, keepdims=True)
    depth -= depth @ np.linalg.pinv(centred) @ facing
    # Views cannot tell a face from its hollow mask. A face's middle is nearer than its rim.
    bulge = -np.cov(depth, np.square(centred).sum(0))[0, 1]
    return np.vstack([facing, depth * np.copysign(_DEPTH, bulge) / depth.std()])
