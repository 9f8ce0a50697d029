"""What a head looks like, to tell one person from another in front of the same camera.

Looks are histograms of the directions of edges, as departures from the usual face. They bear a change of light, but
not of pose or a strong change of expression, and are far too weak to identify anyone.
"""

from functools import cached_property

import cv2
import numpy as np

from tracker.model.file import Section, array_of
from tracker.vision.fit.patch_fitter import PatchFitter
from tracker.vision.fit.records import FACE_WIDTH, Place
from tracker.vision.image import Image

_SIDE, _STEP = 96, 1.5  # samples across the picture of a head, and canvas pixels in each
_FACE, _CELLS = np.s_[16:76, 24:72], (8, 10)
_DIRECTIONS = np.exp(2j * np.pi * np.arange(8) / 8).astype(np.complex64).view(np.float32).reshape(8, 2)
EDGE_COUNT = _CELLS[0] * _CELLS[1] * len(_DIRECTIONS)

_FIRM_POINTS = [0, 1, 15, 16, 27, 28, 29, 31, 33, 35, 36, 39, 42, 45]  # expressions hardly move them
_TELLING_POINTS = [19, 24, 30, 48, 51, 54, 57]  # brows, nose and lips show pose and expression

_COARSE = 16
_DOWN, _ACROSS = np.mgrid[:_COARSE, :_COARSE] - (_COARSE - 1) / 2
_RADII = np.hypot(1.2 * _ACROSS, _DOWN + 1)
_AROUND_MOUTH = (_RADII < 7) & ((_DOWN < -1) | (_RADII > 4.5))  # hair, brow, ears and neck


def head_picture(fitter: PatchFitter, image: Image, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an upright picture of the head with these complex points, and its stance: a few points, in face widths."""
    firm, mean = points[_FIRM_POINTS], fitter.mean_shape[_FIRM_POINTS]
    middle = mean.sum() / len(mean)
    step = complex(np.vdot(mean - middle, firm) / np.vdot(mean - middle, mean))
    centre = complex(firm.sum() / len(firm) - step * middle)
    picture = fitter.cut(image, Place(centre, step * _STEP), _SIDE).reshape(_SIDE, _SIDE)
    return picture, (points[_TELLING_POINTS] - centre) / (step * FACE_WIDTH)


def edges_of(picture: np.ndarray) -> np.ndarray:
    """Return the EDGE_COUNT shares of each direction in each cell of the face in a head's picture."""
    tones = np.log(picture[_FACE] + 0.05)
    slopes = cv2.merge([cv2.Sobel(tones, -1, 1, 0), cv2.Sobel(tones, -1, 0, 1)])
    energy = np.maximum(slopes.reshape(-1, 2) @ _DIRECTIONS.T, 0).reshape(*tones.shape, -1) ** 2
    cells = np.sqrt(cv2.resize(energy, _CELLS, interpolation=cv2.INTER_AREA))
    return np.sqrt(cells / (cells.sum(-1, keepdims=True) + 0.05)).ravel()


class Traits:
    """The usual face's edges, and the ways in which people differ from it, each scaled to the same spread."""

    def __init__(self, section: Section) -> None:
        self._usual = array_of(section, "usual_edges", np.float32, (EDGE_COUNT,))
        self._ways = array_of(section, "traits", np.float32, (None, EDGE_COUNT))

    def of(self, picture: np.ndarray) -> np.ndarray:
        traits = self._ways @ (edges_of(picture) - self._usual)
        return traits / (np.linalg.norm(traits) + 1e-9)


class Looks:
    """One view of a head. Most are never compared, so the work waits until then."""

    def __init__(self, fitter: PatchFitter, traits: Traits, image: Image, points: np.ndarray) -> None:
        self._traits, (self._picture, self._stance) = traits, head_picture(fitter, image, points)

    def likeness(self, other: Looks) -> float:
        """About 0.25 for strangers, and up to 1."""
        return float(self._face @ other._face)

    def stance_change(self, other: Looks) -> float:
        """The farthest that a turn or an expression has moved the brows, nose or lips, in face widths."""
        return float(np.abs(self._stance - other._stance).max())

    def head_change(self, other: Looks) -> float:
        """The mean change in the logarithm of brightness, away from the mouth and apart from the exposure's."""
        change = self._head - other._head
        return float(np.abs(change - np.median(change)).mean())

    @cached_property
    def _face(self) -> np.ndarray:
        return self._traits.of(self._picture)

    @cached_property
    def _head(self) -> np.ndarray:
        return np.log(cv2.resize(self._picture, (_COARSE, _COARSE), interpolation=cv2.INTER_AREA) + 0.1)[_AROUND_MOUTH]
