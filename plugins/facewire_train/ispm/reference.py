"""The thesis's iterative tensor and pose alignment, as it states them. They test the tracker's closed forms.

The centred affine trifocal tensor has twelve elements, which tie an image (x, y) to the basis images:

    t1 x + t5 y + t9 x" + t11 x' = 0        t3 x + t7 y + t10 x" + t11 y' = 0
    t2 x + t6 y + t9 y" + t12 x' = 0        t4 x + t8 y + t10 y" + t12 y' = 0
"""

import numpy as np
from scipy.optimize import minimize

from facewire_train.ispm.alignment import align_all
from facewire_train.ispm.section import view_solver
from facewire_train.ispm.selection import enforce_correspondence

_FIRST, _SECOND = [0, 0, 1, 1], [0, 1, 0, 1]  # which coordinate of each basis image the four equations use
_MAX_ROUNDS = 10


def tensor_of(view: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return the twelve elements that (2, 4) view coefficients stand for, given a model's (4, 3) basis."""
    x, y = np.asarray(view[:, :3], np.float64)
    first, second = np.asarray(basis, np.float64).reshape(2, 2, 3)
    crossed, sight = np.cross(first[_FIRST], second[_SECOND]), np.cross(x, y)
    tensor = np.r_[crossed @ y, -crossed @ x, -first @ sight, second @ sight]
    return tensor / np.linalg.norm(tensor[8:])


def tensor_residuals(tensor: np.ndarray, image: np.ndarray, basis_images: np.ndarray) -> np.ndarray:
    """Return the (points, 4) left sides of the equations, for a (points, 2) image and (2, points, 2) basis images."""
    image, (first, second) = image - image.mean(0), basis_images - basis_images.mean(1, keepdims=True)
    own = image @ tensor[:8].reshape(2, 4)
    return own + second[:, _SECOND] * tensor[8:10][_FIRST] + first[:, _FIRST] * tensor[10:][_SECOND]


def estimate_tensor(image: np.ndarray, basis_images: np.ndarray) -> np.ndarray:
    """Minimise the equations' residuals over stable points, under the constraints (2.52) and (3.4). Sign is free."""
    design = np.stack([tensor_residuals(unit, image, basis_images).ravel() for unit in np.eye(12)], axis=1)
    design /= np.linalg.norm(design)

    def constraints(tensor: np.ndarray) -> np.ndarray:
        t9, t10, t11, t12 = tensor[8:]
        dependence = tensor[:8].reshape(2, 4) @ [t10 * t12, -t10 * t11, -t9 * t12, t9 * t11]
        return np.r_[dependence, tensor[8:] @ tensor[8:] - 1]

    unconstrained = np.linalg.svd(design, full_matrices=False)[2][-1]
    return minimize(
        lambda tensor: np.square(design @ tensor).sum(),
        unconstrained / np.linalg.norm(unconstrained[8:]),
        jac=lambda tensor: 2 * design.T @ (design @ tensor),
        constraints={"type": "eq", "fun": constraints},
        method="SLSQP",
        options={"ftol": 1e-15, "maxiter": 500},
    ).x


def align_iteratively(structure: np.ndarray, basis: np.ndarray, stable: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Algorithm 4.4: return the (N, 2, P, 2) basis images of (N, P, 2) shapes of their scale and roll."""
    cameras = basis.reshape(2, 2, 3).transpose(0, 2, 1)
    means = structure.T @ cameras
    views = view_solver(structure, stable) @ shapes
    guesses = means + (shapes - structure.T @ views[:, :3] - views[:, 3:])[:, None]

    offsets, sights = align_all(structure, stable, shapes)
    on_lines = (structure + offsets).transpose(0, 2, 1)[:, None] @ cameras
    lines = sights[:, None, None] @ cameras  # a point, if the shape is seen from that basis view
    along = ((guesses - on_lines) * lines).sum(3, keepdims=True) / (np.square(lines).sum(3, keepdims=True) + 1e-12)
    images = on_lines + along * lines

    for _ in range(_MAX_ROUNDS):
        previous, images = images, enforce_correspondence(images, stable)
        padded = np.concatenate([images, np.ones_like(images[..., :1])], axis=3)
        images = padded @ (np.linalg.pinv(padded[:, :, stable]) @ means[:, stable])
        if np.allclose(images, previous, atol=1e-6):
            break
    return images
