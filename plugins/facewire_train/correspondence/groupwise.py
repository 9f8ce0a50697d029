"""Groupwise learning: all pictures share one model of shape and one of appearance (Saragih 2008, Algorithm 8).

Both are probabilistic PCA under a transform of each picture's own, x = gain · basis @ [1; weights] + offset + noise.
With vertices as complex numbers, a similarity is such a gain and offset too, so one M-step serves both models.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from facewire_train.correspondence.mesh import LEVELS, Level, Template, View, edges
from facewire_train.linear import as_complex, as_points, fit_linear_model, fit_similarity, to_tangent_space

_LINEARISATIONS = 6
_EM_STEPS = 1
_M_STEPS = 1
_SHAPE_MODES = 24
_PICTURES_PER_APPEARANCE_MODE = 20  # with more modes, a picture explains its own misalignment
_SMOOTH_DEVIATION = 2.0  # canvas pixels of smooth deformation that the first shape model allows
_SIMILARITY_DEVIATION = 5.0
_FIRST_SHAPE_NOISE = 0.1  # canvas pixels squared
_NOISE_FLOOR = 1e-4
# Far more than in a pair, since nothing else keeps this likelihood, which is not robust, from chasing outliers.
_NUMBERS_PER_OBSERVATION = 400


class Moments(NamedTuple):
    """One picture's posterior expectations, for a vector x and its weights q = [1; weights]."""

    cross: np.ndarray  # E[x qᵀ], (length, 1 + modes)
    second: np.ndarray  # E[q qᵀ]
    energy: float  # E[|x|²]


@dataclass
class Ppca:
    basis: np.ndarray  # (length, 1 + modes): the mean, then the modes
    gains: np.ndarray  # (pictures,); the template comes first, and keeps its gain and offset
    offsets: np.ndarray
    noise: float  # the variance of each real number

    def maximise(self, pictures: Sequence[Moments]) -> None:
        """Update the transforms (equations B.52, B.67), the basis (B.62, B.83) and the noise (B.58, B.78)."""
        for index, (matrix, target) in enumerate(self._normal_equations(pictures)):
            if index:
                self.gains[index], self.offsets[index] = np.linalg.lstsq(matrix, target)[0]
        pulls, spread = np.zeros_like(self.basis), np.zeros_like(pictures[0].second)
        for (cross, second, _), gain, offset in zip(pictures, self.gains.tolist(), self.offsets.tolist(), strict=True):
            pulls += gain.conjugate() * (cross - (offset * second[0]).astype(cross.dtype))
            spread += abs(gain) ** 2 * second
        self.basis = pulls @ np.linalg.inv(spread).astype(pulls.dtype)
        transforms = np.column_stack([self.gains, self.offsets])
        error = sum(
            moments.energy + (transform.conj() @ (matrix @ transform - 2 * target)).real
            for moments, transform, (matrix, target) in zip(
                pictures, transforms, self._normal_equations(pictures), strict=True
            )
        )
        numbers = len(pictures) * len(self.basis) * (2 if np.iscomplexobj(self.basis) else 1)
        self.noise = max(error / numbers, _NOISE_FLOOR)

    def _normal_equations(self, pictures: Sequence[Moments]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each picture's least-squares equations for its [gain, offset]."""
        gram, sums = self.basis.conj().T @ self.basis, self.basis.sum(axis=0)
        equations = []
        for cross, second, _ in pictures:
            total = sums @ second[0]
            matrix = np.array([[(gram * second).sum(), total.conjugate()], [total, len(self.basis)]])
            equations.append((matrix, np.array([np.vdot(self.basis, cross), cross[:, 0].sum()])))
        return equations


class Linearised(NamedTuple):
    """A picture's texture near its current vertices (equation B.17)."""

    vertices: np.ndarray
    texture: np.ndarray
    jacobian: sparse.csr_array
    hessian: np.ndarray  # JᵀJ


def learn_group(
    template: Template, views: Sequence[View], starts: Sequence[np.ndarray], *, levels: int = LEVELS
) -> list[np.ndarray]:
    """Return each view's vertices, by Algorithm 8 on each of `levels` pyramid levels."""
    shapes = [template.vertices, *starts]
    for level in template.levels[:levels][::-1]:
        images = [level.images(view, edges) for view in (template.view, *views)]
        shape_model, appearance_model = _first_shape_model(template, np.array(shapes)), None
        for _ in range(_LINEARISATIONS):
            pictures = [_linearise(level, *pair) for pair in zip(images, shapes, strict=True)]
            appearance_model = appearance_model or _first_appearance_model(pictures)
            for _ in range(_EM_STEPS):
                shape_moments, appearance_moments = zip(
                    *(expect(picture, index, shape_model, appearance_model) for index, picture in enumerate(pictures)),
                    strict=True,
                )
                for _ in range(_M_STEPS):
                    appearance_model.maximise(appearance_moments)
                    shape_model.maximise(shape_moments)
            shapes = [as_points(moments.cross[:, 0]) for moments in shape_moments]
    return shapes[1:]


def _linearise(level: Level, images: list[np.ndarray], vertices: np.ndarray) -> Linearised:
    crop = level.crop(images, vertices)
    return Linearised(vertices, crop.values.ravel(), level.jacobian(crop), level.motion_hessian(crop))


def _first_shape_model(template: Template, shapes: np.ndarray) -> Ppca:
    """Allow what the shapes vary in so far, and smooth deformations, since shapes from boxes do not vary at all."""
    aligned = to_tangent_space(shapes, template.vertices)
    mean = aligned.mean(axis=0)
    deviations = (aligned - mean).transpose(0, 2, 1).reshape(len(shapes), -1)
    smooth = np.linalg.pinv(template.differences.T * template.closeness @ template.differences, hermitian=True)
    smooth *= _SMOOTH_DEVIATION**2 / smooth.diagonal().mean()
    variances, axes = np.linalg.eigh(deviations.T @ deviations / len(shapes) + np.kron(np.eye(2), smooth))
    across, down = np.split(axes[:, -_SHAPE_MODES:] * np.sqrt(variances[-_SHAPE_MODES:].clip(0)), 2)
    # Left to the M-step alone, a similarity creeps: each step moves it by no more than the shape noise.
    centred = as_complex(mean - mean.mean(axis=0))
    similarities = np.kron(np.column_stack([centred / centred.std(), np.ones(len(mean))]), [1, 1j])
    basis = np.column_stack([as_complex(mean), across + 1j * down, _SIMILARITY_DEVIATION * similarities])
    return Ppca(basis, *fit_similarity(mean, shapes), _FIRST_SHAPE_NOISE)


def _first_appearance_model(pictures: Sequence[Linearised]) -> Ppca:
    textures = np.array([picture.texture for picture in pictures])
    model = fit_linear_model(textures, variance=1.0, max_modes=len(textures) // _PICTURES_PER_APPEARANCE_MODE)
    noise = np.square(textures - model.synthesise(model.project(textures))).mean()
    basis = np.column_stack([model.mean, model.modes.T * model.deviations]).astype(np.float32)
    return Ppca(basis, np.ones(len(textures)), np.zeros(len(textures)), max(noise, _NOISE_FLOOR))


def expect(picture: Linearised, index: int, shape: Ppca, appearance: Ppca) -> tuple[Moments, Moments]:
    """The E-step (equations B.27 and B.28) over z = [moves in x; moves in y; appearance weights; shape weights]."""
    vertices, texture, jacobian, hessian = picture
    count, gain = len(vertices), float(appearance.gains[index])
    modes = gain * appearance.basis[:, 1:]
    residual = texture - gain * appearance.basis[:, 0] - float(appearance.offsets[index])
    placed = shape.gains[index] * shape.basis
    shape_residual = as_complex(vertices) - placed[:, 0] - shape.offsets[index]
    shape_modes = np.vstack([placed[:, 1:].real, placed[:, 1:].imag])
    moves, appearance_weights, shape_weights = np.split(
        np.arange(2 * count + modes.shape[1] + shape_modes.shape[1]), [2 * count, 2 * count + modes.shape[1]]
    )

    information = np.diag(np.r_[np.zeros(2 * count), np.ones(len(appearance_weights) + len(shape_weights))])
    pull = np.zeros(len(information))
    coupling = -(jacobian.T @ modes)
    for others, variance, matrix, vector in (
        (
            appearance_weights,
            appearance.noise * _NUMBERS_PER_OBSERVATION,
            [[hessian, coupling], [coupling.T, modes.T @ modes]],
            [jacobian.T @ residual, -modes.T @ residual],
        ),
        (
            shape_weights,
            shape.noise,
            [[np.eye(2 * count), -shape_modes], [-shape_modes.T, shape_modes.T @ shape_modes]],
            [flat := np.r_[shape_residual.real, shape_residual.imag], -shape_modes.T @ flat],
        ),
    ):
        places = np.r_[moves, others]
        information[np.ix_(places, places)] += np.block(matrix) / variance
        pull[places] -= np.concatenate(vector) / variance

    free = slice(0 if index else 2 * count, None)  # the template's vertices are known
    covariance = np.zeros_like(information)
    covariance[free, free] = cho_solve(cho_factor(information[free, free]), np.eye(len(pull[free])))
    mean = covariance @ pull
    extended = np.r_[1, mean]
    second = np.pad(covariance, (1, 0)) + np.outer(extended, extended)  # equation B.36
    move_second = second[np.ix_(moves + 1, moves + 1)]

    weights = np.r_[0, shape_weights + 1]
    across, down = np.split(second[np.ix_(moves + 1, weights)], 2)
    shape_moments = Moments(
        np.outer(as_complex(vertices), extended[weights]) + across + 1j * down,
        second[np.ix_(weights, weights)],
        np.square(vertices).sum() + 2 * vertices.T.ravel() @ mean[moves] + move_second.trace(),
    )
    weights = np.r_[0, appearance_weights + 1]
    change = jacobian @ second[np.ix_(moves + 1, weights)].astype(np.float32)
    appearance_moments = Moments(
        np.outer(texture, extended[weights].astype(np.float32)) + change,
        second[np.ix_(weights, weights)],
        float(texture @ (texture + 2 * change[:, 0])) + (hessian * move_second).sum(),
    )
    return shape_moments, appearance_moments
