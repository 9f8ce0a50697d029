"""The baselines, which descend the difference between the picture and an appearance model (section 5.1).

Each stage is one level of a pyramid, and iterates until its shape settles.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from facewire_train.fitting.canvas import FACE_WIDTH
from facewire_train.fitting.cascade import Stage, moved
from facewire_train.fitting.features import Batch, Texture
from facewire_train.fitting.models import POSE, ShapeSpace, combine
from facewire_train.fitting.parts import Axes, Part
from facewire_train.fitting.subspace import CoherentSolver, inlier_weights, residual_deviations, solve_each
from facewire_train.linear import fit_linear_model, rms_error
from facewire_train.warp import triangulate

MAX_ITERATIONS = 20

_MAX_MODES = 100
_SETTLED = 0.05  # the RMS movement at which a level stops, in its own pixels
_HALVINGS = 4
_MODES_PER_WIDTH = 0.4  # with more, a coarse level explains misalignment away as appearance
_MARGIN = 0.08  # past the hull, as a share of the face's width: the outline is what draws a distant start in
_PRIOR = 0.12  # times a level's width: the weight of equation 2.22's prior against the squared residuals
_JACOBIAN_PICTURES = 60


@dataclass(frozen=True, eq=False)
class Appearance(Part):
    """The appearance model of one level."""

    texture: Texture
    width: float  # of the mean shape, in the texture's pixels
    mean: Annotated[np.ndarray, Axes("pixels")]
    modes: Annotated[np.ndarray, Axes("modes", "pixels")]
    deviations: Annotated[np.ndarray, Axes("pixels")]  # of what the modes leave

    @classmethod
    def learn(cls, space: ShapeSpace, marked: Batch, width: float) -> Appearance:
        texture = Texture.around(space.mean, width, _MARGIN)
        textures, _ = texture.extract(marked)
        model = fit_linear_model(textures, variance=0.95, max_modes=min(_MAX_MODES, round(_MODES_PER_WIDTH * width)))
        deviations = residual_deviations(textures - model.synthesise(model.project(textures)))
        return cls(texture, float(width), model.mean, model.modes, deviations)

    @property
    def prior(self) -> float:
        return _PRIOR * self.width

    def residuals(self, batch: Batch) -> np.ndarray:
        return self.texture.extract(batch)[0] - self.mean

    def project_out(self, rows: np.ndarray) -> np.ndarray:
        return rows - (rows @ self.modes.T) @ self.modes


@dataclass(frozen=True, eq=False)
class Descent(Stage):
    appearance: Appearance

    def first_memory(self, batch: Batch) -> np.ndarray:
        return np.zeros((len(batch.which), len(self.appearance.modes)), np.float32)

    @abstractmethod
    def iterate(self, space: ShapeSpace, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Return the next parameters and memory."""

    def advance(self, space: ShapeSpace, batch: Batch) -> Batch:
        settled = _SETTLED * FACE_WIDTH / self.appearance.width
        results, moving = batch.parameters.copy(), np.arange(len(batch.which))
        fits = batch._replace(memory=self.first_memory(batch))
        for _ in range(MAX_ITERATIONS):
            following = moved(space, fits, *self.iterate(space, fits))
            results[moving] = following.parameters
            unsettled = rms_error(following.shapes, fits.shapes) > settled
            if not unsettled.any():
                break
            fits, moving = following.only(unsettled), moving[unsettled]
        return moved(space, batch, results, batch.memory)


@dataclass(frozen=True, eq=False)
class FixedJacobian(Descent):
    """FJ: pose and the combined model's parameters, with a Jacobian averaged over the training pictures."""

    shape_modes: Annotated[np.ndarray, Axes("combined", "shape")]
    appearance_modes: Annotated[np.ndarray, Axes("combined", "appearance")]
    gain: Annotated[np.ndarray, Axes("parameters", "errors")]

    @classmethod
    def learn(cls, space: ShapeSpace, marked: Batch, appearance: Appearance) -> FixedJacobian:
        coordinates = appearance.residuals(marked) @ appearance.modes.T
        shape_modes, appearance_modes = combine(marked.parameters[:, POSE:], coordinates)
        some = marked.only(np.s_[:: 1 + len(marked.which) // _JACOBIAN_PICTURES])
        pixel = np.ptp(space.mean, axis=0).max() / appearance.width
        steps = np.r_[np.full(POSE, pixel), 0.5 * space.model.deviations]
        by_parameter = []
        for update in np.diag(steps):
            ends = [space.updated(some.parameters, np.tile(way * update, (len(some.which), 1))) for way in (1, -1)]
            ahead, behind = (appearance.residuals(moved(space, some, end, some.memory)) for end in ends)
            by_parameter.append((ahead - behind).mean(axis=0) / (2 * update.sum()))
        by_pose, by_shape = np.split(np.array(by_parameter), [POSE])
        jacobian = np.r_[by_pose, shape_modes @ by_shape - appearance_modes @ appearance.modes]
        by_prior = np.sqrt(appearance.prior) * np.eye(len(jacobian))[:, POSE:]
        jacobian = np.c_[jacobian, by_prior]
        return cls(appearance, shape_modes, appearance_modes, -np.linalg.pinv(jacobian.T, rcond=1e-5))

    @cached_property
    def _from_shape(self) -> np.ndarray:
        return np.linalg.pinv(self.shape_modes, rcond=1e-3)

    def first_memory(self, batch: Batch) -> np.ndarray:
        """The likeliest combined parameters, given the shape."""
        return batch.parameters[:, POSE:].astype(np.float32) @ self._from_shape

    def _errors(self, batch: Batch) -> np.ndarray:
        errors = self.appearance.residuals(batch) - batch.memory @ self.appearance_modes @ self.appearance.modes
        return np.hstack([errors, self.appearance.prior**0.5 * batch.memory])

    def iterate(self, space: ShapeSpace, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        errors = self._errors(batch)
        updates, costs = errors @ self.gain.T, np.square(errors).sum(axis=1)
        parameters, combined, trying = batch.parameters.copy(), batch.memory.copy(), np.arange(len(errors))
        for halving in range(_HALVINGS):
            fits, (pose, modes) = batch.only(trying), np.hsplit(updates[trying] / 2**halving, [POSE])
            changes = np.hstack([pose, modes @ self.shape_modes])
            tried = moved(space, fits, space.updated(fits.parameters, changes), fits.memory + modes)
            better = np.square(self._errors(tried)).sum(axis=1) < costs[trying]
            parameters[trying[better]], combined[trying[better]] = tried.parameters[better], tried.memory[better]
            trying = trying[~better]
            if not len(trying):
                break
        return parameters, combined


@dataclass(frozen=True, eq=False)
class InverseCompositional(Descent):
    """Finds the small warp that takes the model to the picture, and composes its inverse with the current warp."""

    # How each parameter moves the mean shape, in its own units.
    motions: Annotated[np.ndarray, Axes("parameters", "points", 2)]
    # Gives the warp's derivative at each point from the shape.
    slopes: Annotated[np.ndarray, Axes("points", 2, "points")]
    pixels_per_unit: float

    @classmethod
    def learn(cls, space: ShapeSpace, marked: Batch, appearance: Appearance) -> InverseCompositional:
        count = len(space.mean)
        slopes, areas = np.zeros((count, 2, count)), np.zeros(count)
        for corners in triangulate(space.mean):
            affine = np.c_[space.mean[corners], np.ones(3)]
            area = abs(np.linalg.det(affine))
            slopes[np.ix_(corners, [0, 1], corners)] += area * np.linalg.pinv(affine)[:2]
            areas[corners] += area
        # A point in no triangle, which coincides with another, follows the whole shape.
        slopes = (slopes + 1e-4 * np.linalg.pinv(space.mean)) / (areas + 1e-4)[:, None, None]
        return cls(appearance, space.basis(), slopes, float(appearance.width / np.ptp(space.mean, axis=0).max()))

    @abstractmethod
    def system(self, residuals: np.ndarray, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each fit's Hessian and gradient for the small warp. Its appearance `coordinates` may be updated."""

    def iterate(self, space: ShapeSpace, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        coordinates = batch.memory.copy()
        hessians, gradients = self.system(self.appearance.residuals(batch), coordinates)
        prior = self.appearance.prior * np.r_[np.zeros(POSE), space.model.deviations**-2.0]
        updates = solve_each(hessians + np.diag(prior), gradients + prior * batch.parameters)
        motions = (updates @ self.motions.reshape(len(self.motions), -1)).reshape(batch.shapes.shape)
        slopes = (self.slopes.reshape(-1, len(self.slopes)) @ batch.shapes).reshape(*motions.shape, 2)
        shapes = batch.shapes - motions[..., :1] * slopes[:, :, 0] - motions[..., 1:] * slopes[:, :, 1]
        return space.constrained(space.parameters(shapes)), coordinates

    @cached_property
    def _pixel_motions(self) -> np.ndarray:
        texture = self.appearance.texture
        motions = np.einsum("pc,mpcd->dmp", texture.weights, (texture.vertices @ self.motions)[:, texture.corners])
        return np.ascontiguousarray(motions * self.pixels_per_unit, np.float32)

    @cached_property
    def _neighbours(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For x and y: each pixel's next and previous pixel (itself at the hull), and one over their distance."""
        x, y = self.appearance.texture.cells.T + 1
        own, index = np.arange(len(x)), np.full((y.max() + 2, x.max() + 2), -1)
        index[y, x] = own
        found = np.array([[index[y, x + 1], index[y + 1, x]], [index[y, x - 1], index[y - 1, x]]])
        ahead, behind = np.where(found < 0, own, found)
        return ahead, behind, (1 / (found >= 0).sum(axis=0).clip(1)).astype(np.float32)

    def jacobian(self, template: np.ndarray) -> np.ndarray:
        """Return the (parameters, pixels) steepest-descent images."""
        ahead, behind, scale = self._neighbours
        across, down = (template[ahead] - template[behind]) * scale
        return self._pixel_motions[0] * across + self._pixel_motions[1] * down


class ProjectOut(InverseCompositional):
    """POIC: works in the space that appearance cannot reach."""

    def hessian(self, jacobian: np.ndarray, projected: np.ndarray) -> np.ndarray:
        return projected @ projected.T

    @cached_property
    def _fixed(self) -> tuple[np.ndarray, np.ndarray]:
        jacobian = self.jacobian(self.appearance.mean)
        projected = self.appearance.project_out(jacobian)
        return self.hessian(jacobian, projected), projected

    def system(self, residuals: np.ndarray, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hessian, projected = self._fixed
        return np.broadcast_to(hessian, (len(residuals), *hessian.shape)), residuals @ projected.T


class Normalisation(ProjectOut):
    """NIC: removes appearance from the residual and then matches the mean, which differs from POIC in its Hessian."""

    def hessian(self, jacobian: np.ndarray, projected: np.ndarray) -> np.ndarray:
        return jacobian @ jacobian.T


class Simultaneous(InverseCompositional):
    """SIC: Gauss-Newton on shape and appearance, with the appearance block of the Hessian eliminated."""

    @cached_property
    def _couplings(self) -> np.ndarray:
        """The Jacobian's product with the modes is linear in the template: its terms, for the mean and each mode."""
        modes = self.appearance.modes
        return np.array([(self.jacobian(template) @ modes.T).ravel() for template in (self.appearance.mean, *modes)])

    def system(self, residuals: np.ndarray, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        modes = self.appearance.modes
        projected = residuals @ modes.T
        couplings = (self._couplings[0] + coordinates @ self._couplings[1:]).reshape(len(residuals), -1, len(modes))
        hessians, gradients = -couplings @ couplings.transpose(0, 2, 1), -(couplings @ projected[..., None])[..., 0]
        for fit, template in enumerate(self.appearance.mean + coordinates @ modes):
            jacobian = self.jacobian(template)
            hessians[fit] += jacobian @ jacobian.T
            gradients[fit] += jacobian @ residuals[fit]
        steps = solve_each(hessians.copy(), gradients)
        coordinates[:] = projected - (steps[:, None] @ couplings)[:, 0]
        return hessians, gradients


class RobustNormalisation(InverseCompositional):
    """RIC: NIC with one robust weight for each triangle, in the Hessian and the gradient alike (C-RIC)."""

    @cached_property
    def _solvers(self) -> tuple[CoherentSolver, CoherentSolver]:
        triangles = self.appearance.texture.corners
        by_shape = CoherentSolver(self.jacobian(self.appearance.mean), triangles)
        return CoherentSolver(self.appearance.modes, triangles), by_shape

    def system(self, residuals: np.ndarray, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (by_appearance, by_shape), modes = self._solvers, self.appearance.modes
        errors = residuals - coordinates @ modes
        weights = inlier_weights(errors, self.appearance.deviations)
        coordinates += solve_each(*by_appearance.system(errors, weights, commensurate=True))
        return by_shape.system(residuals - coordinates @ modes, weights, commensurate=True)
