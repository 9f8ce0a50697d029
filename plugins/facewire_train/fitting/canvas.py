"""Pictures resampled so that the face has a fixed size. Fitting then costs the same for any picture."""

from collections.abc import Iterable

import cv2
import numpy as np

from facewire_train.linear import Similarity, apply_similarity, fit_similarity, invert_similarity

SIDE = 224
FACE_WIDTH = 128  # the mean shape's longer side, in pixels of level 0
LEVELS = 4

Pyramid = list[np.ndarray]  # for each level, (canvases, side, side) uint8; a level's pixel is two of the one before


def centred_on_canvas(mean: np.ndarray) -> np.ndarray:
    low, high = mean.min(axis=0), mean.max(axis=0)
    return (mean - (low + high) / 2) * FACE_WIDTH / (high - low).max() + SIDE / 2


def cut_canvas(picture: np.ndarray, shape: np.ndarray, home: np.ndarray) -> tuple[np.ndarray, Similarity]:
    """Return the grey canvas on which `shape` lies closest to `home`, and the map from it to the picture."""
    to_picture = fit_similarity(home, shape)
    factor, shift = map(complex, to_picture)
    corners = [shift + factor * SIDE * corner for corner in (0, 1, 1j, 1 + 1j)]
    left, right = _covering([corner.real for corner in corners], picture.shape[1])
    top, bottom = _covering([corner.imag for corner in corners], picture.shape[0])
    part = picture[top:bottom, left:right]
    if part.ndim == 3:
        part = cv2.cvtColor(part, cv2.COLOR_BGR2GRAY)
    shift -= complex(left, top)
    while abs(factor) >= 2 and max(part.shape) > 1:
        part, factor, shift = cv2.pyrDown(part), factor / 2, shift / 2
    return resampled(part, factor, shift, SIDE), to_picture


def resampled(image: np.ndarray, factor: complex, shift: complex, side: int) -> np.ndarray:
    """Return the square whose pixel z shows the image at factor * z + shift."""
    matrix = np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _covering(positions: list[float], length: int) -> tuple[int, int]:
    """Return a range of pixels that is never empty."""
    start, last = (int(min(max(end, 0), length - 1)) for end in (min(positions), max(positions)))
    return start, last + 1


def onto_canvas(shapes: np.ndarray, to_picture: Similarity) -> np.ndarray:
    return apply_similarity(invert_similarity(to_picture), shapes)


def build_pyramid(canvases: Iterable[np.ndarray]) -> Pyramid:
    levels = [np.array(list(canvases))]
    for _ in range(1, LEVELS):
        levels.append(np.array([cv2.pyrDown(canvas) for canvas in levels[-1]]))
    return levels


def level_for(spacing: float) -> int:
    """Return the level to read for samples that lie `spacing` pixels of level 0 apart."""
    return int(np.clip(np.log2(spacing) + 0.25, 0, LEVELS - 1))
