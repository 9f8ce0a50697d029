"""How the ISPM experiments score a model."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from facewire_lab.ispm.sets import HEAD_WIDTH, TURNS, project
from facewire_train.ispm.baselines import MultiViewModel
from facewire_train.ispm.batch import read_all, synthesise_all
from facewire_train.linear import apply_similarity, fit_similarity, procrustes, rms_error, shape_size, to_tangent_space
from tracker.scheme import LEFT_EYE_OUTER, RIGHT_EYE_OUTER
from tracker.vision.ispm import ShapeModel

_UNEXPLAINED = 0.01  # the thesis gives each model the modes that it needs for 99% of all variation


class PoseFreedom(NamedTuple):
    variation: float  # standard deviation of the parameters over poses, as a share of that over faces
    synthesis: float  # mean distance of the synthesised points, as a share of the outer eye corners' distance


def reconstruction_errors(model: MultiViewModel, shapes: np.ndarray, yaws: np.ndarray, modes: int) -> np.ndarray:
    """Return each shape's RMS error as a percentage of its size."""
    return 100 * rms_error(model.reconstruct(shapes, yaws, modes), shapes) / shape_size(shapes)


def modes_needed(model: MultiViewModel, shapes: np.ndarray, yaws: np.ndarray) -> int:
    """Return the fewest modes that explain 99% of the shapes' variation in shape and pose, or all the model has."""
    allowed = _UNEXPLAINED * procrustes(shapes)[0].var(0).sum(1).mean() * 100**2
    enough = (
        modes
        for modes in range(1, model.mode_count)
        if np.square(reconstruction_errors(model, shapes, yaws, modes)).mean() <= allowed
    )
    return next(enough, model.mode_count)


class Specificity:
    """The thesis's D: the RMS distance, over whole aligned shapes, from each shape to the nearest training shape."""

    def __init__(self, training: np.ndarray) -> None:
        aligned, self._mean = procrustes(training)
        self._pixels = shape_size(training).mean()
        self._training = aligned.reshape(len(aligned), -1)

    def __call__(self, shapes: np.ndarray) -> float:
        vectors = to_tangent_space(shapes, self._mean).reshape(len(shapes), -1)
        lengths = np.square(self._training).sum(1)
        nearest = [(lengths - 2 * part @ self._training.T).argmin(1) for part in np.array_split(vectors, 10)]
        return float(np.sqrt(np.square(vectors - self._training[np.concatenate(nearest)]).sum(1).mean()) * self._pixels)


def impossibility(shapes: np.ndarray, blends: np.ndarray) -> float:
    """As `Specificity`, but to the nearest true view of one head, at any angle and in any blend of its expressions.

    D also counts the gaps between training shapes, which no model can close. This counts only confounded pose.
    """

    def misfit(unknowns: np.ndarray, shape: np.ndarray) -> np.ndarray:
        truth = project(np.tensordot(np.r_[1, unknowns[2:]], blends, 1), unknowns[None, :2])[0]
        return (apply_similarity(fit_similarity(shape, truth), shape) - truth).ravel()

    fits = [
        least_squares(misfit, np.ones(len(blends) + 1), args=(shape.astype(float),), method="lm") for shape in shapes
    ]
    return float(np.sqrt(np.mean([2 * fit.cost for fit in fits])))


def transfer_error(model: ShapeModel, stable: np.ndarray, images: np.ndarray, heads: np.ndarray) -> float:
    """Return the RMS pixels between (N, 2, P, 2) basis images and the true ones of (N, P, 3) heads.

    The true images are the affine views of each head that best put its stable points on the mean's.
    """
    means = (model.basis @ model.structure).reshape(2, 2, -1).transpose(0, 2, 1)
    padded = np.concatenate([heads, np.ones_like(heads[..., :1])], axis=2)[:, None]
    truth = padded @ (np.linalg.pinv(padded[:, :, stable]) @ means[:, stable])
    return float(np.sqrt(np.square(rms_error(images, truth)).mean()) * HEAD_WIDTH / np.ptp(model.structure[0]))


def pose_freedom(model: ShapeModel, heads: np.ndarray) -> PoseFreedom:
    """Turn (N, 70, 3) heads through five yaws and three pitches, and read each view."""
    turns = np.array([(yaw, pitch) for yaw in np.linspace(-1, 1, 5) for pitch in (-1, 0, 1)]) * TURNS
    eyes = np.linalg.norm(heads[:, LEFT_EYE_OUTER] - heads[:, RIGHT_EYE_OUTER], axis=1)
    shapes = np.concatenate(project((100 * heads / eyes[:, None, None])[:, None], turns))
    views, parameters, _ = read_all(model, shapes)
    by_head = parameters.reshape(len(heads), len(turns), -1)
    return PoseFreedom(
        float(np.sqrt(by_head.var(1).mean() / by_head.mean(1).var(0).mean())),
        float(np.linalg.norm(synthesise_all(model, views, parameters) - shapes, axis=2).mean() / 100),
    )
