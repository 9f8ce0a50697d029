"""Procrustes alignment and linear (PCA) models.

A similarity is a pair of complex numbers (factor, shift) that takes the point z = x + iy to factor * z + shift.
"""

from dataclasses import dataclass

import numpy as np

from tracker.model.file import Section, array_of

Similarity = tuple[np.ndarray, np.ndarray]

_PROCRUSTES_ROUNDS = 50
_RANK_TOLERANCE = 1e-10  # of the largest variance


def as_complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]


def as_points(numbers: np.ndarray) -> np.ndarray:
    return np.stack([numbers.real, numbers.imag], axis=-1)


def fit_similarity(source: np.ndarray, target: np.ndarray) -> Similarity:
    """Return the least-squares similarity between (..., points, 2) shapes, which broadcast against each other."""
    start, end = as_complex(source), as_complex(target)
    centred = start - start.mean(axis=-1, keepdims=True)
    factor = (centred.conj() * end).sum(axis=-1) / (centred.conj() * centred).real.sum(axis=-1)
    return factor, end.mean(axis=-1) - factor * start.mean(axis=-1)


def apply_similarity(similarity: Similarity, shapes: np.ndarray) -> np.ndarray:
    factor, shift = similarity
    return as_points(np.asarray(factor)[..., None] * as_complex(shapes) + np.asarray(shift)[..., None])


def invert_similarity(similarity: Similarity) -> Similarity:
    factor, shift = similarity
    return 1 / factor, -shift / factor


def shape_size(shapes: np.ndarray) -> np.ndarray:
    """Return the RMS distance of each (..., points, 2) shape's points from their centroid."""
    return np.sqrt(shapes.var(axis=-2).sum(axis=-1))


def rms_error(shapes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return the RMS point-to-point distance between (..., points, 2) shapes."""
    return np.sqrt(np.square(shapes - truth).sum(axis=-1).mean(axis=-1))


def to_tangent_space(shapes: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Move shapes onto `mean`, so that what is left of each is orthogonal to every similarity of the mean."""
    return apply_similarity(invert_similarity(fit_similarity(mean, shapes)), shapes)


def procrustes(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Align (count, points, 2) shapes to their mean's tangent space, and return them and the mean.

    The mean is centred, has size 1, and is turned as the shapes are on average.
    """
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    mean = centred[0] / shape_size(centred[0])
    mean = apply_similarity(fit_similarity(centred, mean), centred).mean(axis=0)  # safe however unlike the shapes are
    for _ in range(_PROCRUSTES_ROUNDS):
        previous, mean = mean, to_tangent_space(centred, mean).mean(axis=0)
        mean /= shape_size(mean)
        if rms_error(mean, previous) < 1e-10:
            break
    factors, _ = fit_similarity(mean, centred)
    mean = as_points(as_complex(mean) * np.exp(1j * np.angle(np.exp(1j * np.angle(factors)).sum())))
    return to_tangent_space(centred, mean), mean


@dataclass(frozen=True)
class LinearModel:
    """vector = mean + parameters @ modes"""

    mean: np.ndarray  # (length,)
    modes: np.ndarray  # (modes, length), orthonormal rows
    deviations: np.ndarray  # (modes,) standard deviation of each parameter, largest first

    def project(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.mean) @ self.modes.T

    def synthesise(self, parameters: np.ndarray) -> np.ndarray:
        return self.mean + parameters @ self.modes

    def to_section(self) -> Section:
        return {name: array.astype(np.float32) for name, array in vars(self).items()}

    @classmethod
    def from_section(cls, section: Section, length: int) -> LinearModel:
        modes = array_of(section, "modes", np.float32, (None, length))
        return cls(
            array_of(section, "mean", np.float32, (length,)),
            modes,
            array_of(section, "deviations", np.float32, (len(modes),)),
        )


def fit_linear_model(vectors: np.ndarray, *, variance: float = 0.95, max_modes: int | None = None) -> LinearModel:
    """Keep the fewest principal components of (count, length) vectors that explain the share `variance`."""
    mean = vectors.mean(axis=0, dtype=np.float64)
    centred = vectors - mean
    few_vectors = len(vectors) < len(mean)
    energies, axes = np.linalg.eigh(centred @ centred.T if few_vectors else centred.T @ centred)
    energies, axes = energies[::-1], axes.T[::-1]
    floor = max(energies[0] * _RANK_TOLERANCE, np.square(mean).sum() * _RANK_TOLERANCE**2)
    energies = energies[energies > floor]
    count = min(len(energies), int(np.searchsorted(energies.cumsum(), variance * energies.sum())) + 1)
    count = count if max_modes is None else min(count, max_modes)
    lengths = np.sqrt(energies[:count])
    modes = axes[:count] @ centred / lengths[:, None] if few_vectors else axes[:count]
    return LinearModel(mean, np.ascontiguousarray(modes), lengths / np.sqrt(max(len(vectors) - 1, 1)))
