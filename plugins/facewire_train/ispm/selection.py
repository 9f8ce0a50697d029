"""Choosing the stable points and the two basis views from unlabelled shapes."""

import numpy as np

_RANDOM_SUBSETS = 1000
_REFINEMENTS, _SWAPS = 25, 150
_MAX_PAIRS = 2000
_RIGID = 1e-7  # a variance, for shapes of size 1, below which points count as not moving at all


def choose_stable_points(shapes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Find, by RANSAC, the points of (N, P, 2) shapes of size 1 that best act as one rigid body with depth.

    All views of rigid points have rank three, and what lies beyond that is the tensor's error. The thesis minimises
    it, and rejects coplanar subsets by eye. Here it is multiplied by how much the subset magnifies an error across
    the face, which rejects flat and huddled subsets alike.
    """
    points = shapes.shape[1]
    size = min(points, int(np.clip(points // 5, 6, 16)))
    scatter = _scatter(shapes)
    rough = np.c_[np.linalg.eigh(scatter)[1][:, -3:] * np.sqrt(points), np.ones(points)]
    centring = np.eye(size) - 1 / size

    def errors(orders: np.ndarray) -> np.ndarray:
        subsets = orders[:, :size]
        energies = np.linalg.eigvalsh(centring @ scatter[subsets[:, :, None], subsets[:, None]] @ centring)
        moments = rough[subsets].transpose(0, 2, 1) @ rough[subsets] + 1e-9 * np.eye(4)
        return (energies[:, :-3].sum(1) + _RIGID) * np.trace(np.linalg.inv(moments), axis1=1, axis2=2)

    orders = rng.permuted(np.tile(np.arange(points), (_RANDOM_SUBSETS, 1)), axis=1)
    for _ in range(_REFINEMENTS):  # random subsets seldom avoid every moving point, so improve the best by swaps
        orders = np.tile(orders[errors(orders).argmin()], (_SWAPS + 1, 1))
        rows, old, new = np.arange(_SWAPS), rng.integers(size, size=_SWAPS), rng.integers(points, size=_SWAPS)
        orders[rows, old], orders[rows, new] = orders[rows, new], orders[rows, old]
    return np.sort(orders[errors(orders).argmin(), :size])


def enforce_correspondence(pairs: np.ndarray, stable: np.ndarray) -> np.ndarray:
    """Give both images of (..., 2, P, 2) pairs one shape, as if taken at one instant (Algorithms 4.2 and 4.3).

    The stable points give the affine fundamental matrix, and every point moves the least that satisfies it. The
    thesis iterates towards the same constraint; it is linear, so one projection meets it.
    """
    stacked = np.concatenate([pairs[..., 0, :, :], pairs[..., 1, :, :]], axis=-1)
    centred = stacked - stacked[..., stable, :].mean(-2, keepdims=True)
    fundamental = np.linalg.svd(centred[..., stable, :], full_matrices=False)[2][..., 3:, :]
    stacked = stacked - (centred * fundamental).sum(-1, keepdims=True) * fundamental
    return np.stack([stacked[..., :2], stacked[..., 2:]], axis=-3)


def choose_basis_views(shapes: np.ndarray, stable: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the (2, P, 2) pair of shapes, put in correspondence, that best combine into all others (Algorithm 4.1).

    Every pair is tried if there are few, and a random sample otherwise.
    """
    if len(shapes) * (len(shapes) - 1) // 2 <= _MAX_PAIRS:
        indices = np.transpose(np.triu_indices(len(shapes), 1))
    else:
        indices = rng.integers(len(shapes), size=(_MAX_PAIRS, 2))
    pairs = enforce_correspondence(shapes[indices], stable)
    stacked = np.concatenate([pairs[:, 0], pairs[:, 1]], axis=-1)
    spans = np.linalg.svd(stacked - stacked.mean(1, keepdims=True), full_matrices=False)[0][..., :3]
    # The batch error is whatever of the shapes' scatter lies outside a pair's span.
    return pairs[(_scatter(shapes) @ spans * spans).sum((1, 2)).argmax()]


def _scatter(shapes: np.ndarray) -> np.ndarray:
    rows = (shapes - shapes.mean(1, keepdims=True)).transpose(0, 2, 1).reshape(-1, shapes.shape[1])
    return rows.T @ rows / len(rows)
