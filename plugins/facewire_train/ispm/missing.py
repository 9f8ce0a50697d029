"""Filling in the points that were not marked, from how the marked ones go together in all the shapes."""

import numpy as np

from facewire_train.linear import apply_similarity, fit_similarity, invert_similarity, procrustes

_RIDGES = 1e-1, 1e-5  # variances, for shapes of size 1: from the broad trends down to the detail
_BATCH_ELEMENTS = 2**22


def fill_missing(shapes: np.ndarray) -> np.ndarray:
    """Return (N, P, 2) shapes with each NaN replaced by its likeliest value. Marked points are kept as they are."""
    missing = np.isnan(shapes)
    if not missing.any():
        return shapes
    centres = np.nanmean(shapes, axis=1, keepdims=True)
    sizes = np.sqrt(np.nanvar(shapes, axis=1, keepdims=True).sum(2, keepdims=True))
    filled = np.where(missing, centres + sizes * np.nanmean((shapes - centres) / sizes, axis=0), shapes)
    rounds = int(np.clip(100_000 / len(shapes), 6, 40))  # many shapes pin the trends down sooner
    for ridge in np.geomspace(*_RIDGES, rounds):
        aligned, mean = procrustes(filled)
        vectors = aligned.reshape(len(shapes), -1)
        offsets = vectors - vectors.mean(0)
        precision = np.linalg.inv(offsets.T @ offsets / len(offsets) + ridge * np.eye(offsets.shape[1]))
        vectors = vectors - _corrections(offsets @ precision, precision, missing.reshape(len(shapes), -1))
        back = invert_similarity(fit_similarity(filled, aligned))
        filled = np.where(missing, apply_similarity(back, vectors.reshape(-1, *mean.shape)), shapes)
    return filled


def _corrections(slopes: np.ndarray, precision: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Take a Newton step in each vector's missing elements. Vectors that miss equally many are solved together."""
    steps = np.zeros_like(slopes)
    counts = missing.sum(1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, 1 + len(alike) * count**2 // _BATCH_ELEMENTS):
            columns = np.nonzero(missing[rows])[1].reshape(-1, count)
            blocks = precision[columns[:, :, None], columns[:, None]]
            place = rows[:, None], columns
            steps[place] = np.linalg.solve(blocks, slopes[place][..., None])[..., 0]
    return steps
