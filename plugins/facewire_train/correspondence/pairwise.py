"""Pairwise learning: the template deforms, in shape and appearance, until it looks like one picture.

A deformation is (fields, vertices): the thesis's u and v, and then a w for each channel if appearance deforms.
Equation numbers are those of Saragih (2008).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve

from facewire_train.correspondence.mesh import (
    LEVELS,
    OBJECT_SIDE,
    PIXELS_PER_OBSERVATION,
    Features,
    Level,
    Template,
    View,
    dot_channels,
    edges,
)

_ROUNDS = 2  # of Algorithm 2, at each level
_MAP_STEPS = 8
_SETTLED = 0.03  # pixels of the level
_RIDGE = 1e-6  # holds a deformation that neither a blank picture nor the prior can see
# The ε of equation 3.20. The thesis's 0.0001 makes reweighting stall wherever a difference starts at zero.
_RESIDUAL_FLOOR, _DIFFERENCE_FLOOR = 4.0, 0.25
_FIRST_SHAPE_STIFFNESS, _FIRST_APPEARANCE_STIFFNESS = 3000.0, 100.0  # the λ of equation 3.76
_TURN = 0.22  # how far a turned head's middle moves against its outline, as a share of its size


@dataclass(frozen=True)
class Recipe:
    """The first three choices are those of table 3.1; the rest default to what measured best."""

    deforms_appearance: bool = False
    robust_likelihood: bool = True
    robust_prior: bool = True
    features: Features = edges
    noise_from_residuals: bool = True  # or by equation 3.66, which takes no account of how poor the match is
    affine_freedom: float = 0.7  # the share of a deformation's affine part that the prior ignores
    tries_turns: bool = True
    em_steps: int = 3
    anchor: float = (
        0.0  # above 0, the prior favours the first guess instead of the template, and ties each vertex to it
    )


class Linearisation(NamedTuple):
    """The Gaussian approximations of sections 3.4.1 and 3.4.2, about one deformation."""

    deformation: np.ndarray
    hessian: np.ndarray  # D
    gradient: np.ndarray  # −D q̄
    priors: list[np.ndarray]  # H, for each field
    residual_precision: float  # the τ that best explains the residuals themselves


class Hyperparameters(NamedTuple):
    precision: float  # τ
    stiffness: np.ndarray  # (fields,): alpha, beta and each gamma, over τ


def learn_pair(template: Template, view: View, recipe: Recipe, *, levels: int = LEVELS) -> np.ndarray:
    """Return the view's vertices, by Algorithm 2 on each of `levels` pyramid levels."""
    rest = view.start if recipe.anchor else template.vertices
    problems = [Problem(template, view, level, recipe, rest) for level in template.levels[:levels][::-1]]
    starts = [view.start, *(_turned(view.start) if recipe.tries_turns else ())]
    trials = [problems[0].solve(*problems[0].first_guess(start)) for start in starts]
    _, first_hyperparameters = problems[0].first_guess(view.start)
    deformation, hyperparameters = min(trials, key=lambda trial: problems[0].cost(trial[0], first_hyperparameters))
    for problem in problems[1:]:
        deformation, hyperparameters = problem.solve(deformation, hyperparameters)
    return rest + deformation[:2].T


def _turned(vertices: np.ndarray) -> list[np.ndarray]:
    """Return a shape as it would look if it were a dome turned to either side."""
    offsets = vertices[:, 0] - vertices[:, 0].mean()
    height = 1 - np.square(offsets / np.abs(offsets).max())
    return [vertices + np.outer(height - height.mean() / 2, [side * _TURN * OBJECT_SIDE, 0]) for side in (-1, 1)]


class Problem:
    """One template and one view, at one pyramid level."""

    def __init__(self, template: Template, view: View, level: Level, recipe: Recipe, rest: np.ndarray) -> None:
        self._level, self._recipe, self._rest = level, recipe, rest
        self._images = level.images(view, recipe.features)
        self._target = level.crop(level.images(template.view, recipe.features), template.vertices).values
        basis = np.column_stack([template.vertices, np.ones(len(rest))])
        affine_part = template.differences @ basis @ np.linalg.pinv(basis)
        self._differences = template.differences - recipe.affine_freedom * affine_part
        self._closeness = template.closeness
        if recipe.anchor:
            self._differences = np.vstack([self._differences, np.eye(len(rest))])
            self._closeness = np.r_[self._closeness, np.full(len(rest), recipe.anchor)]

    def first_guess(self, start: np.ndarray) -> tuple[np.ndarray, Hyperparameters]:
        channels = self._target.shape[1] if self._recipe.deforms_appearance else 0
        deformation = np.vstack([(start - self._rest).T, np.zeros((channels, len(start)))])
        stiffness = np.array([_FIRST_SHAPE_STIFFNESS] * 2 + [_FIRST_APPEARANCE_STIFFNESS] * channels)
        return deformation, Hyperparameters(0.01, stiffness)

    def solve(self, deformation: np.ndarray, hyperparameters: Hyperparameters) -> tuple[np.ndarray, Hyperparameters]:
        """Algorithm 2. EM goes first, as in Algorithm 1, because each level weighs its pixels differently."""
        for _ in range(_ROUNDS):
            linearisation = self.linearise(deformation)
            for _ in range(self._recipe.em_steps):
                hyperparameters = em_step(linearisation, hyperparameters, self._recipe.noise_from_residuals)
            deformation = self._maximise_posterior(linearisation, hyperparameters)
        return deformation, hyperparameters

    def _maximise_posterior(self, linearisation: Linearisation, hyperparameters: Hyperparameters) -> np.ndarray:
        """Algorithm 3."""
        for steps_left in reversed(range(_MAP_STEPS)):
            step, _ = _posterior(linearisation, hyperparameters)
            deformation = linearisation.deformation + step
            if not steps_left or np.abs(step[:2]).max() < _SETTLED * 2**self._level.depth:
                break
            linearisation = self.linearise(deformation)
        return deformation

    def cost(self, deformation: np.ndarray, hyperparameters: Hyperparameters) -> float:
        """Equation 3.75."""
        residuals = self._residuals(deformation, self._level.crop(self._images, self._rest + deformation[:2].T).values)
        penalties, _ = _penalise(dot_channels(residuals, residuals), _RESIDUAL_FLOOR, self._recipe.robust_likelihood)
        return float(penalties.sum() + hyperparameters.stiffness @ self._roughness(deformation)[0] @ self._closeness)

    def linearise(self, deformation: np.ndarray) -> Linearisation:
        level, robust = self._level, self._recipe.robust_likelihood
        crop = level.crop(self._images, self._rest + deformation[:2].T)
        residuals = self._residuals(deformation, crop.values)
        penalties, weights = _penalise(dot_channels(residuals, residuals), _RESIDUAL_FLOOR, robust)
        hessian = level.motion_hessian(crop, weights)
        pulls = [-dot_channels(crop.across, residuals), -dot_channels(crop.down, residuals)]
        channels = residuals.shape[1]
        if self._recipe.deforms_appearance:
            grams = level.grams(np.column_stack([weights, *(-slope * weights[:, None] for slope in crop[1:])]))
            mixed = np.block([list(grams[1 : 1 + channels]), list(grams[1 + channels :])])
            hessian = np.block([[hessian, mixed], [mixed.T, block_diag(*[grams[0]] * channels)]])
            pulls.append(residuals)
        hessian[np.diag_indices_from(hessian)] += _RIDGE * (1 + hessian.diagonal())
        gradient = (level.weights.T @ (np.column_stack(pulls) * weights[:, None])).T.ravel().astype(np.float64)
        side_weights = self._roughness(deformation)[1] * self._closeness
        priors = [self._differences.T * row @ self._differences for row in side_weights]
        # exp(−τ|e|) and exp(−τe²) in this many dimensions have these most likely rates.
        precision = channels / (1 if robust else 2) / max(penalties.mean(), 1.0) / PIXELS_PER_OBSERVATION
        return Linearisation(deformation, hessian, gradient, priors, float(precision))

    def _residuals(self, deformation: np.ndarray, values: np.ndarray) -> np.ndarray:
        if not self._recipe.deforms_appearance:
            return self._target - values
        return self._target + self._level.weights @ deformation[2:].T.astype(np.float32) - values

    def _roughness(self, deformation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _penalise(np.square(deformation @ self._differences.T), _DIFFERENCE_FLOOR, self._recipe.robust_prior)


def _penalise(squares: np.ndarray, floor: float, robust: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the penalty of squared errors (equation 3.20, or the squares themselves), and its derivative."""
    if not robust:
        return squares, np.ones_like(squares)
    roots = np.sqrt(squares + floor)
    return roots, 0.5 / roots


def _posterior(linearisation: Linearisation, hyperparameters: Hyperparameters) -> tuple[np.ndarray, tuple]:
    """Return the most likely step (equations 3.55 and 3.85), and the Cholesky factor of Σ / τ."""
    deformation, hessian, gradient, priors, _ = linearisation
    prior = block_diag(*(weight * block for weight, block in zip(hyperparameters.stiffness, priors, strict=True)))
    factor = cho_factor(hessian + prior, check_finite=False)
    step = -cho_solve(factor, gradient + prior @ deformation.ravel(), check_finite=False)
    return step.reshape(deformation.shape), factor


def em_step(linearisation: Linearisation, hyperparameters: Hyperparameters, from_residuals: bool) -> Hyperparameters:
    """Equations 3.66 to 3.69."""
    deformation, hessian, gradient, priors, precision = linearisation
    fields, count = deformation.shape
    step, factor = _posterior(linearisation, hyperparameters)
    known_precision = precision if from_residuals else hyperparameters.precision
    covariance = cho_solve(factor, np.eye(deformation.size), check_finite=False) / (2 * known_precision)
    if not from_residuals:
        from_best_match = step.ravel() + np.linalg.solve(hessian, gradient)
        precision = deformation.size / 2 / (from_best_match @ hessian @ from_best_match + (hessian * covariance).sum())
    blocks = covariance.reshape(fields, count, fields, count)
    energies = [
        mean @ prior @ mean + (prior * blocks[field, :, field]).sum()
        for field, (mean, prior) in enumerate(zip(deformation + step, priors, strict=True))
    ]
    # The thesis counts one degree of freedom more, but the prior cannot see a shift of all vertices.
    return Hyperparameters(precision, (count - 1) / 2 / np.array(energies) / precision)


def marginal_cost(linearisation: Linearisation, hyperparameters: Hyperparameters) -> float:
    """Equation 3.58, which every `em_step` that does not go by the residuals must lower."""
    deformation, hessian, gradient, priors, _ = linearisation
    precision, stiffness = hyperparameters
    step, (triangle, _) = _posterior(linearisation, hyperparameters)
    from_best_match = step.ravel() + np.linalg.solve(hessian, gradient)
    roughness = [mean @ prior @ mean for mean, prior in zip(deformation + step, priors, strict=True)]
    energy = precision * (from_best_match @ hessian @ from_best_match + stiffness @ roughness)
    normalisers = (deformation.shape[1] - 1) / 2 * np.log(stiffness * precision).sum()
    return float(energy - normalisers + np.log(triangle.diagonal()).sum())
