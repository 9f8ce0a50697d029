"""The piecewise-affine warp, extended past the hull and to any quantity that is given at the points."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.ndimage import distance_transform_edt
from scipy.spatial import Delaunay, QhullError

from tracker.errors import BadInput
from tracker.kernels.compiled import kernel

_ON_EDGE = 1e-9


def triangulate(reference: np.ndarray) -> np.ndarray:
    """Return the (triangles, 3) point indices of a (points, 2) shape's Delaunay triangulation."""
    try:
        return Delaunay(reference).simplices.astype(np.int64)
    except QhullError:
        raise BadInput("the marked points lie on one line; mark at least three that span an area") from None


@kernel
def locate(reference: np.ndarray, triangles: np.ndarray, locations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each (count, 2) location's triangle, or -1 outside them all, and its (count, 3) barycentric weights."""
    found = np.full(len(locations), -1, np.int64)
    weights = np.zeros((len(locations), 3))
    for triangle in range(len(triangles)):
        i, j, k = triangles[triangle]
        ux, uy = reference[j, 0] - reference[i, 0], reference[j, 1] - reference[i, 1]
        vx, vy = reference[k, 0] - reference[i, 0], reference[k, 1] - reference[i, 1]
        area = ux * vy - uy * vx
        for index in range(len(locations)):
            x, y = locations[index, 0] - reference[i, 0], locations[index, 1] - reference[i, 1]
            alpha, beta = (x * vy - y * vx) / area, (ux * y - uy * x) / area
            if alpha >= -_ON_EDGE and beta >= -_ON_EDGE and alpha + beta <= 1 + _ON_EDGE:
                found[index] = triangle
                weights[index, 0], weights[index, 1], weights[index, 2] = 1 - alpha - beta, alpha, beta
    return found, weights


def warp_weights(reference: np.ndarray, triangles: np.ndarray, locations: np.ndarray) -> sparse.csr_array:
    """Return the (locations, points) matrix that carries values at the points, such as a shape, to the locations.

    Past the hull a location follows the nearest spot on the hull, and its offset from there follows the whole shape's
    best affine map. That is continuous and exact for affine maps, which extrapolating thin border triangles is not.
    """
    reference, locations = np.asarray(reference, np.float64), np.asarray(locations, np.float64)
    found, barycentric = locate(reference, triangles, locations)
    rows = np.repeat(np.arange(len(locations)), 3)
    size = (len(locations), len(reference))
    weights = sparse.csr_array((barycentric.ravel(), (rows, triangles[found].ravel())), shape=size)
    outside = np.flatnonzero(found < 0)
    if len(outside):
        spread = sparse.csr_array((np.ones(len(outside)), (outside, np.arange(len(outside)))), (size[0], len(outside)))
        weights += spread @ sparse.csr_array(_weights_past_hull(reference, triangles, locations[outside]))
    return weights


def _weights_past_hull(reference: np.ndarray, triangles: np.ndarray, locations: np.ndarray) -> np.ndarray:
    edges, uses = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0, return_counts=True)
    first, second = edges[uses == 1].T
    along, to_location = reference[second] - reference[first], locations[:, None] - reference[first]
    shares = ((to_location * along).sum(axis=2) / np.square(along).sum(axis=1)).clip(0, 1)
    offsets = to_location - shares[..., None] * along
    rows, nearest = np.arange(len(locations)), np.square(offsets).sum(axis=2).argmin(axis=1)
    weights = offsets[rows, nearest] @ np.linalg.pinv(reference - reference.mean(axis=0))
    weights[rows, first[nearest]] += 1 - shares[rows, nearest]
    weights[rows, second[nearest]] += shares[rows, nearest]
    return weights


@kernel
def bilinear(image: np.ndarray, x: Any, y: Any) -> Any:
    """Read a (height, width) image between its pixels. The border goes on for ever, and NaN reads a corner."""
    last_row, last_column = image.shape[0] - 1, image.shape[1] - 1
    x = min(x, np.float32(last_column)) if x > 0 else np.float32(0)
    y = min(y, np.float32(last_row)) if y > 0 else np.float32(0)
    left, top = min(np.uint32(x), np.uint32(last_column)), min(np.uint32(y), np.uint32(last_row))
    right, bottom = np.uint32(min(left + 1, last_column)), np.uint32(min(top + 1, last_row))
    across, down = x - np.float32(left), y - np.float32(top)
    upper, lower = np.float32(image[top, left]), np.float32(image[bottom, left])
    upper += across * (np.float32(image[top, right]) - upper)
    lower += across * (np.float32(image[bottom, right]) - lower)
    return upper + down * (lower - upper)


@kernel
def sample(image: np.ndarray, locations: np.ndarray) -> np.ndarray:
    """Return a (height, width) image's float32 values at (count, 2) locations."""
    values = np.empty(len(locations), np.float32)
    for index in range(len(locations)):
        values[index] = bilinear(image, np.float32(locations[index, 0]), np.float32(locations[index, 1]))
    return values


def pixel_grid(height: int, width: int) -> np.ndarray:
    """Return the (height * width, 2) x, y of an image's pixels, row by row."""
    return np.indices((height, width), np.float64)[::-1].reshape(2, -1).T.copy()


class Frame:
    """The canonical frame: the pixels within a reference shape's hull. A texture holds one value for each."""

    def __init__(self, reference: np.ndarray, triangles: np.ndarray) -> None:
        self.reference = np.asarray(reference, np.float64)  # (points, 2) pixels of the frame, none negative
        self.triangles = triangles
        width, height = np.ceil(self.reference.max(axis=0)).astype(int) + 1
        grid = pixel_grid(height, width)
        found, barycentric = locate(self.reference, triangles, grid)
        self.mask = (found >= 0).reshape(height, width)
        self.pixels = grid[found >= 0]  # (pixels, 2), row by row
        self.pixel_triangles = found[found >= 0]
        self.barycentric = barycentric[found >= 0].astype(np.float32)
        self.weights = warp_weights(self.reference, triangles, self.pixels)

    @classmethod
    def around(cls, shape: np.ndarray, width: float) -> Frame:
        """Scale `shape` until its longer side is `width` pixels."""
        reference = (shape - shape.min(axis=0)) * width / np.ptp(shape, axis=0).max()
        reference = reference.astype(np.float32)  # as it is stored, so that a loaded frame has the same pixels
        return cls(reference, triangulate(reference))

    def crop(self, image: np.ndarray, shape: np.ndarray) -> np.ndarray:
        """Return the texture of a (height, width) image under a (points, 2) shape."""
        return sample(image, self.weights @ shape)

    def to_image(self, texture: np.ndarray, outside: float = 0.0) -> np.ndarray:
        image = np.full((*self.mask.shape, *texture.shape[1:]), outside, texture.dtype)
        image[self.mask] = texture
        return image

    def padded_image(self, texture: np.ndarray) -> np.ndarray:
        """As `to_image`, with each pixel outside the hull copied from the nearest one inside."""
        nearest = distance_transform_edt(~self.mask, return_distances=False, return_indices=True)
        return self.to_image(texture)[tuple(nearest)]

    def render(self, texture: np.ndarray, shape: np.ndarray, canvas: np.ndarray) -> np.ndarray:
        """Return a float32 copy of a (height, width) canvas with the texture painted on under `shape`."""
        found, barycentric = locate(np.asarray(shape, np.float64), self.triangles, pixel_grid(*canvas.shape))
        covered = found >= 0
        sources = np.einsum("pc,pcd->pd", barycentric[covered], self.reference[self.triangles[found[covered]]])
        painted = canvas.astype(np.float32)
        painted[covered.reshape(canvas.shape)] = sample(self.padded_image(texture.astype(np.float32)), sources)
        return painted
