"""Textures reduced by PCA, by least squares or robustly (the thesis's section 4.4 and Algorithm 7)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy.linalg import get_lapack_funcs

from facewire_train.fitting.features import Batch, Features, Texture
from facewire_train.fitting.models import normalised
from facewire_train.fitting.parts import Axes, require
from facewire_train.fitting.regressors import Linear
from facewire_train.fitting.solvers import least_squares
from facewire_train.linear import fit_linear_model

MAX_STEPS = 100

_ROBUST_MODES = 100  # the leading ones: enough to tell outliers, at a cost that grows with their cube
_LIGHTING = 2  # a memory row starts with the lighting's gain and bias
_REGIONS_ACROSS = 6
_INLIER_WIDTH = 2.5  # of the Gaussian weight, in deviations of an inlier
_MEDIAN_TO_DEVIATION = 1.4826


class CoherentSolver:
    """Weighted least squares whose Hessian takes one weight for each region of the face (equations 4.55 to 4.60)."""

    def __init__(self, basis: np.ndarray, labels: np.ndarray) -> None:
        """`basis` is (unknowns, pixels). Pixels whose rows of `labels` are equal form a region."""
        self.basis = basis
        self.regions = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
        sizes = np.bincount(self.regions)
        require(len(sizes) * (len(basis) ** 2 + len(labels)) < 2**26, "a robust fit has too many regions and modes")
        members = self.regions == np.arange(len(sizes))[:, None]
        self.averaging = (members.T / sizes).astype(np.float32)
        self.hessians = np.array([(basis[:, pixels] @ basis[:, pixels].T).ravel() for pixels in members])

    def system(
        self, residuals: np.ndarray, weights: np.ndarray, *, commensurate: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each fit's Hessian and gradient. With `commensurate`, the gradient takes the regions' weights too."""
        coherent = weights @ self.averaging + np.float32(1e-4)
        hessians = (coherent @ self.hessians).reshape(-1, len(self.basis), len(self.basis))
        return hessians, (residuals * (coherent[:, self.regions] if commensurate else weights)) @ self.basis.T


def solve_each(hessians: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """Solve positive semi-definite systems, whose Hessians are overwritten."""
    diagonals = np.einsum("fii->fi", hessians)
    diagonals += 1e-4 * diagonals + 1e-9
    solve = get_lapack_funcs("posv", (hessians,))
    return np.array(
        [solve(left.T, right, overwrite_a=True)[1] for left, right in zip(hessians, gradients, strict=True)]
    )


def inlier_weights(residuals: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Equation 4.64 for (fits, pixels) residuals, widened while most pixels are still far from the model."""
    scores = np.abs(residuals) / deviations
    some = scores[:, ::3]
    median = np.partition(some, some.shape[1] // 2)[:, some.shape[1] // 2, None]
    scores /= _INLIER_WIDTH * np.maximum(1, _MEDIAN_TO_DEVIATION * median)
    return np.exp(-0.5 * np.square(np.minimum(scores, 6)))


def residual_deviations(residuals: np.ndarray) -> np.ndarray:
    """Return each pixel's robust scale (section 4.4.2), from what a model leaves of (samples, pixels) textures."""
    return np.sqrt(np.square(residuals).mean(axis=0) + 0.05**2)


@dataclass(frozen=True, eq=False)
class Subspace(Features):
    """The coordinates of a normalised texture (equation 4.50)."""

    texture: Texture
    mean: Annotated[np.ndarray, Axes("pixels")]
    modes: Annotated[np.ndarray, Axes("modes", "pixels")]

    @classmethod
    def learn(cls, texture: Texture, batch: Batch, variance: float, max_modes: int) -> Subspace:
        model = fit_linear_model(texture.extract(batch)[0], variance=variance, max_modes=max_modes)
        return cls(texture, model.mean, model.modes)

    def extract(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        return self.reduce(self.texture.crop(batch))

    def reduce(self, textures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        coordinates = (normalised(textures) - self.mean) @ self.modes.T
        return coordinates, np.hstack([_lighting(textures), coordinates])


@dataclass(frozen=True, eq=False)
class RobustSubspace(Features):
    """The same coordinates, found with little regard for pixels that the subspace cannot explain."""

    subspace: Subspace
    mapping: Linear  # guesses the coordinates from the last stage's (equation 4.62)
    steps: int
    deviations: Annotated[np.ndarray, Axes("pixels")]

    def check(self) -> None:
        require(
            0 < self.steps <= MAX_STEPS and (self.deviations > 0).all(), "a robust fit's settings are out of bounds"
        )

    @classmethod
    def learn(cls, subspace: Subspace, batch: Batch) -> RobustSubspace:
        modes, departures = subspace.modes[:_ROBUST_MODES], subspace.texture.extract(batch)[0] - subspace.mean
        coordinates = departures @ modes.T
        residuals = departures - coordinates @ modes
        previous = batch.memory[:, _LIGHTING:]
        if previous.size:
            return cls(subspace, least_squares(previous, coordinates, penalty=0.01), 3, residual_deviations(residuals))
        average = Linear(np.zeros((len(modes), 0)), np.zeros(len(modes)))
        return cls(subspace, average, 8, residual_deviations(residuals))

    def for_training(self) -> Features:
        return self.subspace

    @cached_property
    def _solver(self) -> CoherentSolver:
        mean, cells = self.subspace.mean, self.subspace.texture.cells
        basis = np.vstack([mean, np.ones_like(mean), self.subspace.modes[:_ROBUST_MODES]])
        return CoherentSolver(basis, cells * _REGIONS_ACROSS // (cells.max() + 1))

    def extract(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        textures = self.subspace.texture.crop(batch)
        lighting = batch.memory[:, :_LIGHTING] if batch.memory.size else _lighting(textures)
        guesses = self.mapping.predict(batch.memory[:, _LIGHTING:])
        solver, unknowns = self._solver, np.hstack([lighting, lighting[:, :1] * guesses])
        deviations = self.deviations * (lighting[:, :1] + 1)
        residuals = textures - unknowns @ solver.basis
        weights = inlier_weights(residuals, deviations)
        for _ in range(self.steps):
            residuals -= solve_each(*solver.system(residuals, weights)) @ solver.basis
            weights = inlier_weights(residuals, deviations)
        # Equation 4.56 divides by the mean's coefficient, which is ill-determined when the modes nearly span the mean.
        # Normalising the cleaned texture gives the very coordinates that the regressor was trained on.
        return self.subspace.reduce(textures - (1 - weights) * residuals)


def _lighting(textures: np.ndarray) -> np.ndarray:
    return np.stack([textures.std(axis=1), textures.mean(axis=1)], axis=1)
