"""The template's triangle mesh, and pictures as that mesh reads them.

All learning happens on a canvas: a small grey square on which the marked object has a fixed size, so that neither
the cost nor any constant depends on a photo's resolution. A mesh's vertices are the marks and then a ring of extra
points, as (vertices, 2) canvas pixels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse

from facewire_train.linear import Similarity, apply_similarity, fit_similarity, invert_similarity
from facewire_train.warp import Frame, triangulate, warp_weights

OBJECT_SIDE = 96  # canvas pixels along the longer side of the marks
CANVAS_SIDE = 2 * OBJECT_SIDE
LEVELS = 3
# Neighbouring residuals are far from independent: a patch of this many pixels counts as one observation.
PIXELS_PER_OBSERVATION = 40

Features = Callable[[np.ndarray], np.ndarray]  # (height, width) grey levels -> (height, width, channels), float32

_RING_POINTS = 16
_CONTRAST_RADIUS = 5.0  # pixels
_CONTRAST_FLOOR = 3.0  # grey levels a pixel; weaker gradients are noise, and are not amplified
_SIGNED_GAIN, _UNSIGNED_GAIN = 14.0, 32.0  # these give edges about the spread of grey levels


def brightness(grey: np.ndarray) -> np.ndarray:
    return grey[..., None]


def edges(grey: np.ndarray) -> np.ndarray:
    """Return gradients over local contrast, signed and unsigned: those outlast a change of light or of backdrop."""
    smooth = _blurred(grey, 0.7)
    across, down = cv2.Sobel(smooth, -1, 1, 0, scale=1 / 8), cv2.Sobel(smooth, -1, 0, 1, scale=1 / 8)
    contrast = np.sqrt(_blurred(across**2 + down**2, _CONTRAST_RADIUS) + _CONTRAST_FLOOR**2)
    slopes = np.dstack([across / contrast, down / contrast])
    return _blurred(np.dstack([_SIGNED_GAIN * slopes, _UNSIGNED_GAIN * abs(slopes)]), 0.7)


def _blurred(image: np.ndarray, deviation: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), deviation)


@dataclass(frozen=True)
class View:
    """The part of a picture around a first guess at its marks."""

    canvas: np.ndarray  # (CANVAS_SIDE, CANVAS_SIDE) uint8
    to_picture: Similarity
    start: np.ndarray  # (vertices, 2): the first guess


class Crop(NamedTuple):
    """A picture under the mesh, each (pixels, channels): its values, and their slopes for a canvas pixel's move."""

    values: np.ndarray
    across: np.ndarray
    down: np.ndarray


class Level:
    """The mesh's pixels at one level of a Gaussian pyramid; 0 is the finest."""

    def __init__(self, vertices: np.ndarray, triangles: np.ndarray, depth: int) -> None:
        self.depth = depth
        frame = Frame(vertices / 2**depth, triangles)
        self.weights = frame.weights.astype(np.float32)  # (pixels, vertices)
        self._corners, self._barycentric = triangles[frame.pixel_triangles], frame.barycentric
        pixel_count, vertex_count = self.weights.shape
        products = self._barycentric[:, :, None] * self._barycentric[:, None]
        pairs = self._corners[:, :, None] * vertex_count + self._corners[:, None]
        places = pairs.ravel(), np.repeat(np.arange(pixel_count), 9)
        self._products = sparse.csr_array((products.ravel(), places), (vertex_count**2, pixel_count))

    def images(self, view: View, features: Features) -> list[np.ndarray]:
        """Return a view's features and their two slopes, for `crop`."""
        grey: np.ndarray = view.canvas.astype(np.float32)
        for _ in range(self.depth):
            grey = cv2.pyrDown(grey)
        values, scale = features(grey), 0.5 / 2**self.depth
        return [values, *(cv2.Sobel(values, -1, dx, 1 - dx, ksize=1, scale=scale) for dx in (1, 0))]

    def crop(self, images: list[np.ndarray], vertices: np.ndarray) -> Crop:
        x, y = np.ascontiguousarray((self.weights @ (vertices / 2**self.depth).astype(np.float32)).T[:, None])
        read = (cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for image in images)
        return Crop(*(values.reshape(x.size, -1) for values in read))

    def grams(self, factors: np.ndarray) -> np.ndarray:
        """Return weightsᵀ · diag(f) · weights for each column f of (pixels, k) factors, as (k, vertices, vertices)."""
        count = self.weights.shape[1]
        return (self._products @ factors).T.reshape(-1, count, count).astype(np.float64)

    def motion_hessian(self, crop: Crop, pixel_weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Return Jᵀ · diag(pixel_weights) · J for the `jacobian` J, without forming it."""
        pairs = (crop.across, crop.across), (crop.across, crop.down), (crop.down, crop.down)
        xx, xy, yy = self.grams(np.column_stack([dot_channels(*pair) * pixel_weights for pair in pairs]))
        return np.block([[xx, xy], [xy, yy]])

    def jacobian(self, crop: Crop) -> sparse.csr_array:
        """Return the slopes of a crop's flattened values, for all the vertices' x and then all their y."""
        count, channels = self.weights.shape[1], crop.values.shape[1]
        shares = self._barycentric[:, None]
        slopes = np.concatenate([crop.across[..., None] * shares, crop.down[..., None] * shares], axis=2)
        columns = np.repeat(np.hstack([self._corners, self._corners + count]).astype(np.int32), channels, axis=0)
        starts = np.arange(0, slopes.size + 1, 6, dtype=np.int32)
        return sparse.csr_array((slopes.ravel(), columns.ravel(), starts), (crop.values.size, 2 * count))


def dot_channels(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second) @ np.ones(first.shape[1], np.float32)


class Template:
    """A grey picture with (points, 2) marks, and its mesh.

    The mesh reaches `margin` (a share of the object's size) past the marks' hull. Without that, an outline is seen
    from one side only, and nothing stops it from shrinking.
    """

    def __init__(self, grey: np.ndarray, marks: np.ndarray, margin: float = 0.12) -> None:
        self.marks = marks
        middle = (marks.min(axis=0) + marks.max(axis=0)) / 2
        self._placed = (marks - middle) * OBJECT_SIDE / np.ptp(marks, axis=0).max() + CANVAS_SIDE / 2
        triangulate(self._placed)  # refuses marks that span no area
        # A triangulation would drop one of two marks that coincide, as those of closed lips do.
        inner = self._placed + np.random.default_rng(0).normal(scale=1e-4, size=marks.shape)
        angles = np.linspace(0, 2 * np.pi, _RING_POINTS if margin else 0, endpoint=False)
        outward = np.column_stack([np.cos(angles), np.sin(angles)])
        ring = inner[(inner @ outward.T).argmax(axis=0)] + outward * margin * OBJECT_SIDE
        self.vertices = np.vstack([inner, ring])
        self.triangles = triangulate(self.vertices)
        self._to_ring = warp_weights(inner, triangulate(inner), ring)
        self.levels = [Level(self.vertices, self.triangles, depth) for depth in range(LEVELS)]
        self.view = self.look(grey, marks)

        sides = np.unique(np.sort(self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
        identity = np.eye(len(self.vertices))
        self.differences = identity[sides[:, 0]] - identity[sides[:, 1]]  # (sides, vertices)
        # Equation 3.19, with a floor so that marks which touch can still part.
        self.closeness = 1 / np.maximum(np.square(self.differences @ self.vertices).sum(axis=1), 4.0)

    def look(self, grey: np.ndarray, guess: np.ndarray) -> View:
        """Put a picture on the canvas, so that its (points, 2) `guess` lies as near the template's marks as it can."""
        to_picture = factor, shift = fit_similarity(self._placed, guess)
        shrink = 1
        while abs(factor) > 2 * shrink and min(grey.shape) > 1:
            grey, shrink = cv2.pyrDown(grey), 2 * shrink
        matrix = np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]) / shrink
        canvas = cv2.warpAffine(
            _blurred(grey, 0.4 * float(abs(factor)) / shrink),
            matrix,
            (CANVAS_SIDE, CANVAS_SIDE),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return View(canvas, to_picture, self.ringed(apply_similarity(invert_similarity(to_picture), guess)))

    def ringed(self, marks: np.ndarray) -> np.ndarray:
        """Return the vertices that go with some marks."""
        return np.vstack([marks, self._to_ring @ marks])

    def marks_in(self, view: View, vertices: np.ndarray) -> np.ndarray:
        """Return the marks among a view's vertices, in its picture's pixels."""
        return apply_similarity(view.to_picture, vertices[: len(self.marks)])

    def mismatch(self, view: View, vertices: np.ndarray, depth: int = 1) -> float:
        """Return one minus the correlation of a view's edges under the mesh with the template's: 0 is a copy."""
        level = self.levels[depth]
        crops = [
            level.crop(level.images(seen, edges), shape).values
            for seen, shape in ((self.view, self.vertices), (view, vertices))
        ]
        ours, theirs = ((values - values.mean(axis=0)).ravel() for values in crops)
        return float(1 - ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-6))
