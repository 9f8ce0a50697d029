"""The linear models of a face: shape with its pose, appearance, and the two combined."""

from dataclasses import dataclass

import numpy as np

from facewire_train.fitting.canvas import SIDE
from facewire_train.linear import LinearModel, as_complex, fit_linear_model, fit_similarity, procrustes
from facewire_train.warp import Frame
from tracker.kernels.compiled import kernel
from tracker.model.file import Section, array_of

POSE = 4  # parameters before those of shape: the similarity's factor and shift, as real and imaginary parts
MAX_POINTS = 1000

_MAX_DEVIATIONS = 4.0


class ShapeSpace:
    """The parameterisation that is fitted. Rows of parameters are (POSE + modes) float64.

    An update is relative to the current pose, so one regressor serves faces of every size and roll.
    """

    def __init__(self, model: LinearModel) -> None:
        self.model = model
        self.mean = model.mean.astype(np.float64).reshape(-1, 2)
        self.modes = model.modes.astype(np.float64)
        self.limits = np.r_[np.full(POSE, np.inf), _MAX_DEVIATIONS * model.deviations]
        self.size = POSE + len(self.modes)

    @classmethod
    def learn(cls, shapes: np.ndarray, variance: float, max_modes: int = 120) -> ShapeSpace:
        aligned, _ = procrustes(shapes)
        return cls(fit_linear_model(aligned.reshape(len(shapes), -1), variance=variance, max_modes=max_modes))

    def shapes(self, parameters: np.ndarray) -> np.ndarray:
        """Return (count, points, 2) pixels."""
        return _shapes(parameters, self.mean, self.modes)

    def parameters(self, shapes: np.ndarray) -> np.ndarray:
        """Return the parameters of the model's nearest shapes."""
        factor, shift = fit_similarity(self.mean, shapes)
        local = ((as_complex(shapes) - shift[:, None]) / factor[:, None]).view(float)
        return np.hstack([np.stack([factor, shift], axis=1).view(float), (local - self.mean.ravel()) @ self.modes.T])

    def updated(self, parameters: np.ndarray, updates: np.ndarray) -> np.ndarray:
        """Apply updates, and keep the shape plausible."""
        return _updated(parameters, np.ascontiguousarray(updates, np.float64), self.limits)

    def constrained(self, parameters: np.ndarray) -> np.ndarray:
        return self.updated(parameters, np.zeros_like(parameters))

    def updates(self, parameters: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the updates that take `parameters` to `targets`."""
        result = targets - parameters
        result[:, :POSE].view(complex)[:] /= parameters[:, :2].view(complex)
        return result

    def basis(self) -> np.ndarray:
        """Return how each parameter moves the mean shape, as (parameters, points, 2)."""
        x, y = self.mean.T
        one, zero = np.ones_like(x), np.zeros_like(x)
        pose = np.array([[x, y], [-y, x], [one, zero], [zero, one]]).transpose(0, 2, 1)
        return np.concatenate([pose, self.modes.reshape(-1, *self.mean.shape)])


@kernel
def _shapes(parameters: np.ndarray, mean: np.ndarray, modes: np.ndarray) -> np.ndarray:
    shapes, local = np.empty((len(parameters), len(mean), 2)), np.empty(modes.shape[1])
    for fit in range(len(parameters)):
        local[:] = 0
        for mode in range(len(modes)):
            for index in range(len(local)):
                local[index] += parameters[fit, POSE + mode] * modes[mode, index]
        a, b = parameters[fit, 0], parameters[fit, 1]
        for point in range(len(mean)):
            x, y = mean[point, 0] + local[2 * point], mean[point, 1] + local[2 * point + 1]
            shapes[fit, point, 0] = a * x - b * y + parameters[fit, 2]
            shapes[fit, point, 1] = b * x + a * y + parameters[fit, 3]
    return shapes


@kernel
def _updated(parameters: np.ndarray, updates: np.ndarray, limits: np.ndarray) -> np.ndarray:
    if updates.shape != parameters.shape:
        raise ValueError("a regressor does not match the shape model")
    result = np.empty(parameters.shape)
    for fit in range(len(parameters)):
        a, b = parameters[fit, 0], parameters[fit, 1]
        for index in range(0, POSE, 2):
            x, y = updates[fit, index], updates[fit, index + 1]
            result[fit, index] = parameters[fit, index] + a * x - b * y
            result[fit, index + 1] = parameters[fit, index + 1] + b * x + a * y
        for index in range(POSE, len(limits)):
            result[fit, index] = min(max(parameters[fit, index] + updates[fit, index], -limits[index]), limits[index])
    return result


def normalised(textures: np.ndarray) -> np.ndarray:
    """Remove the lighting's gain and bias. The floor, of one grey level, keeps a blank texture finite."""
    centred = textures - textures.mean(axis=-1, keepdims=True)
    return centred / np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + 1)


def combine(shape: np.ndarray, appearance: np.ndarray, variance: float = 0.98) -> tuple[np.ndarray, np.ndarray]:
    """From each picture's shape and appearance parameters, return what one deviation of each combined mode adds to
    those parameters."""
    weight = np.sqrt(np.square(appearance).sum() / np.square(shape).sum()) if shape.any() and appearance.any() else 1.0
    combined = fit_linear_model(np.c_[shape * weight, appearance], variance=variance)
    modes = combined.modes * combined.deviations[:, None]
    return modes[:, : shape.shape[1]] / weight, modes[:, shape.shape[1] :]


@dataclass(frozen=True)
class FaceModel:
    """What is needed to draw a model's faces."""

    shape: LinearModel  # of (points, 2) shapes, raveled; the mean is centred and has size 1
    frame: Frame
    appearance: LinearModel  # of normalised textures on the frame

    def synthesise(
        self, shape_parameters: np.ndarray, appearance_parameters: np.ndarray, side: int = 256
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a grey picture and its points. Parameters are in deviations; those left off the end are zero."""
        shape = _instance(self.shape, shape_parameters).reshape(-1, 2)
        points = shape * 0.36 * side / np.abs(self.shape.mean).max() + side / 2
        texture = 140 + 40 * _instance(self.appearance, appearance_parameters)
        return self.frame.render(texture, points, np.zeros((side, side))).clip(0, 255).astype(np.uint8), points

    def to_section(self) -> Section:
        return {
            "shape": self.shape.to_section(),
            "reference": self.frame.reference,
            "triangles": self.frame.triangles,
            "appearance": self.appearance.to_section(),
        }

    @classmethod
    def from_section(cls, section: Section) -> FaceModel:
        reference = array_of(section, "reference", np.float64, (None, 2))
        triangles = array_of(section, "triangles", np.int64, (None, 3))
        if not (3 <= len(reference) <= MAX_POINTS and 0 < len(triangles) <= 2 * len(reference)):
            raise ValueError("the face has too few or too many points or triangles")
        if reference.min() < 0 or reference.max() > SIDE or triangles.min() < 0 or triangles.max() >= len(reference):
            raise ValueError("the face's mesh is out of bounds")
        frame = Frame(reference, triangles)
        shape = LinearModel.from_section(section["shape"], reference.size)
        return cls(shape, frame, LinearModel.from_section(section["appearance"], len(frame.pixels)))


def _instance(model: LinearModel, deviations: np.ndarray) -> np.ndarray:
    count = min(len(deviations), len(model.modes))
    return model.mean + (np.asarray(deviations[:count]) * model.deviations[:count]) @ model.modes[:count]
