"""Where to look for faces: everywhere in a first picture, and after that wherever it has changed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tracker.kernels.compiled import same_types
from tracker.kernels.networks import padded
from tracker.kernels.sampling import GREY_UNIT, QUICK_TAPS, new_plane, resample
from tracker.vision.detect.detector import Region
from tracker.vision.fit.records import Place
from tracker.vision.image import Image

NARROWEST_FACE = 22.0  # pixels

# The cost of a pass, as the number of its narrowest faces that would tile its region.
_COARSE_COST, _FINE_COST, _STRIP_COST = 200, 5000, 80
_SWEEP_SECONDS = 2.0
_LEAST_CHANGES = ((1, 10.0), (4, 3.0))  # grey levels, in the mean of a square of so many cells a side
_NOISE_MARGIN = 7  # times the median change

_resample = same_types(resample)


class Pass(NamedTuple):
    """The arguments of `Detector.propose`, and how many proposals may fail before the rest are dropped."""

    region: Region
    narrowest: float
    widest: float
    up: complex
    margin: float
    patience: int


def whole(image: Image) -> Region:
    return Region(complex(image.width - 1, image.height - 1) / 2, image.width, image.height)


def upright(image: Image, region: Region) -> list[Pass]:
    """Passes for every face that touches `region`, the large faces first."""
    coarse, fine = _narrowest(image, _COARSE_COST), _narrowest(image, _FINE_COST)
    return [
        Pass(region, coarse, math.inf, 1, 1, 32),
        *([Pass(region, fine, coarse, 1, 1, 12)] if fine < coarse else []),
    ]


def sideways(image: Image, region: Region) -> list[Pass]:
    return [Pass(region, _narrowest(image, _COARSE_COST), math.inf, up, 1, 4) for up in (1j, -1j)]


def around(place: Place) -> Pass:
    """A pass near where a face just was, at its size and lean."""
    width, lean = place.width, place.step / place.scale
    up = min((1, 1j, -1j), key=lambda direction: abs(lean - direction))
    return Pass(Region(place.centre, 5 * width, 5 * width), 0.7 * width, 1.3 * width, up, 0, 3)


class Watch:
    """Knows the picture as it was last searched, in cells half as wide as the narrowest face."""

    def __init__(self, image: Image, now: float) -> None:
        self._gap = _narrowest(image, _FINE_COST) / 2
        self._shape = math.ceil(image.height / self._gap), padded(math.ceil(image.width / self._gap))
        self._plane = new_plane(image.width, self._shape[0])
        self._searched, self._noise = self._survey(image), [math.inf] * len(_LEAST_CHANGES)
        self._last_sweep, self._sweeps = now, 0

    def changed(self, image: Image, faces: Sequence[Place]) -> Region | None:
        """Return the box around all that has changed outside `faces`, and take it as searched."""
        latest, some = self._survey(image), np.s_[::3, ::3]
        exposure = _median((latest[some] + 0.01) / (self._searched[some] + 0.01))
        change, changed = latest - exposure * self._searched, np.zeros(self._shape, np.uint8)
        for index, (side, least) in enumerate(_LEAST_CHANGES):
            size, least = np.abs(cv2.blur(change, (side, side))), least / GREY_UNIT / image.gain
            # Noise is believed only as it lasts, or a change of the whole picture would pass for it.
            self._noise[index] = min(_median(size[some]), 1.5 * self._noise[index] + least / _NOISE_MARGIN)
            changed |= size > max(least, _NOISE_MARGIN * self._noise[index])
        for face in faces:
            centre = face.centre / self._gap
            cv2.circle(changed, (round(centre.real), round(centre.imag)), round(face.width / self._gap), 0, cv2.FILLED)
        left, top, across, down = cv2.boundingRect(changed)
        if not across:
            return None
        self._searched = latest
        return Region(complex(left + across / 2, top + down / 2) * self._gap, across * self._gap, down * self._gap)

    def strip(self, image: Image, now: float) -> Region | None:
        """Return the next strip of a slow sweep, when it is due. That finds what came too faintly to be noticed."""
        if now - self._last_sweep < _SWEEP_SECONDS:
            return None
        count = math.ceil(image.width * image.height / (2 * self._gap) ** 2 / _STRIP_COST)
        self._last_sweep, self._sweeps = now, self._sweeps + 1
        height = image.height / count
        return Region(complex(image.width / 2, (self._sweeps % count + 0.5) * height), image.width, height)

    def _survey(self, image: Image) -> np.ndarray:
        (rows, columns), cells = self._shape, np.zeros(self._shape, np.float32)
        centre, step = image.inward(complex(columns, rows) / 2 * self._gap, complex(self._gap))
        _resample(image.pixels, centre, step, QUICK_TAPS, 1.0, self._plane, cells.ravel(), rows, columns)
        return cells


def _narrowest(image: Image, cost: int) -> float:
    return max(NARROWEST_FACE, math.sqrt(image.width * image.height / cost))


def _median(values: np.ndarray) -> float:
    """Several times quicker than NumPy's on a small array."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])
