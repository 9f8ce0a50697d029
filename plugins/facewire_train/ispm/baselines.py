"""Three models of shapes seen from many sides, with one interface, so that experiments can compare them."""

from typing import Protocol

import numpy as np

from facewire_train.ispm.batch import read_all, synthesise_all
from facewire_train.ispm.build import build
from facewire_train.linear import (
    LinearModel,
    apply_similarity,
    fit_linear_model,
    fit_similarity,
    procrustes,
    to_tangent_space,
)
from tracker.vision.ispm import load_ispm


class MultiViewModel(Protocol):
    """Shapes are (N, P, 2) pixels. Only the coupled-view model reads their (N,) yaws, in degrees."""

    @property
    def mode_count(self) -> int: ...

    def reconstruct(self, shapes: np.ndarray, yaws: np.ndarray, modes: int) -> np.ndarray:
        """Return what the first `modes` modes make of each shape, in its own place."""
        ...

    def generate(self, deviations: np.ndarray, shapes: np.ndarray, yaws: np.ndarray) -> np.ndarray:
        """Make shapes from (N, modes) parameters. Only the pose of `shapes` is used, if the model has a pose."""
        ...


class IntegratedModel:
    def __init__(self, shapes: np.ndarray) -> None:
        self.built = build(shapes)
        self.model = load_ispm(self.built.section)
        self.mode_count = len(self.model.modes)

    def reconstruct(self, shapes: np.ndarray, yaws: np.ndarray, modes: int) -> np.ndarray:
        views, parameters, _ = read_all(self.model, shapes)
        return synthesise_all(self.model, views, parameters[:, :modes])

    def generate(self, deviations: np.ndarray, shapes: np.ndarray, yaws: np.ndarray) -> np.ndarray:
        return synthesise_all(self.model, read_all(self.model, shapes)[0], deviations)


class FlexibleModel:
    """The flexible shape model: principal components after Procrustes alignment, with pose among them."""

    def __init__(self, shapes: np.ndarray) -> None:
        aligned, self._mean = procrustes(shapes)
        self._model = fit_linear_model(_vectors(aligned), variance=1.0)
        self.mode_count = len(self._model.modes)

    def reconstruct(self, shapes: np.ndarray, yaws: np.ndarray, modes: int) -> np.ndarray:
        vectors = _nearest(self._model, _vectors(to_tangent_space(shapes, self._mean)), modes)
        return apply_similarity(fit_similarity(self._mean, shapes), vectors.reshape(shapes.shape))

    def generate(self, deviations: np.ndarray, shapes: np.ndarray, yaws: np.ndarray) -> np.ndarray:
        return _instances(self._model, deviations).reshape(shapes.shape)


class CoupledViewModel:
    """One flexible model for each half of the yaw range, less a regression on the angle, joined by one PCA.

    It must be trained on simultaneous pairs. As in the thesis, an ISPM supplies them: each shape is paired with
    itself as seen from the view of its opposite number in the other half.
    """

    def __init__(self, shapes: np.ndarray, yaws: np.ndarray, pairing: IntegratedModel) -> None:
        order = np.argsort(yaws, kind="stable")
        shapes, yaws = shapes[order], yaws[order]
        views, parameters, _ = read_all(pairing.model, shapes)
        partners = synthesise_all(pairing.model, views[::-1], parameters)
        half = len(shapes) // 2
        sides = np.concatenate([shapes[:half], partners[half:]]), np.concatenate([partners[:half], shapes[half:]])
        angles = np.minimum(yaws, yaws[::-1]), np.maximum(yaws, yaws[::-1])
        self._divide = np.median(yaws)
        self._means, self._trends, residuals = [], [], []
        for side, angle in zip(sides, angles, strict=True):
            aligned, mean = procrustes(side)
            self._means.append(mean)
            self._trends.append(np.linalg.lstsq(_harmonics(angle), _vectors(aligned))[0])
            residuals.append(_vectors(aligned) - _harmonics(angle) @ self._trends[-1])
        coupled = fit_linear_model(np.hstack(residuals), variance=1.0)
        self._modes = np.split(coupled.modes * coupled.deviations[:, None], 2, axis=1)
        self.mode_count = len(coupled.modes)

    def reconstruct(self, shapes: np.ndarray, yaws: np.ndarray, modes: int) -> np.ndarray:
        results = []
        for mean, trend, changes in zip(self._means, self._trends, self._modes, strict=True):
            posed = _harmonics(yaws) @ trend
            residuals = _vectors(to_tangent_space(shapes, mean)) - posed
            vectors = posed + residuals @ np.linalg.pinv(changes[:modes]) @ changes[:modes]
            results.append(apply_similarity(fit_similarity(mean, shapes), vectors.reshape(shapes.shape)))
        return np.where((yaws < self._divide)[:, None, None], *results)

    def generate(self, deviations: np.ndarray, shapes: np.ndarray, yaws: np.ndarray) -> np.ndarray:
        results = [
            _harmonics(yaws) @ trend + deviations @ changes[: deviations.shape[1]]
            for trend, changes in zip(self._trends, self._modes, strict=True)
        ]
        return np.where((yaws < self._divide)[:, None], *results).reshape(shapes.shape)


def _vectors(shapes: np.ndarray) -> np.ndarray:
    return shapes.reshape(len(shapes), -1)


def _harmonics(yaws: np.ndarray) -> np.ndarray:
    return np.c_[np.ones(len(yaws)), np.cos(np.radians(yaws)), np.sin(np.radians(yaws))]


def _nearest(model: LinearModel, vectors: np.ndarray, modes: int) -> np.ndarray:
    return _instances(model, model.project(vectors)[:, :modes] / model.deviations[:modes])


def _instances(model: LinearModel, deviations: np.ndarray) -> np.ndarray:
    count = deviations.shape[1]
    return model.mean + deviations * model.deviations[:count] @ model.modes[:count]
