"""A cascade with its scratch memory: the shipped `Fitter`."""

import cmath

import numpy as np

from tracker.kernels.compiled import same_types
from tracker.kernels.sampling import FINE_TAPS, QUICK_TAPS, new_plane, resample
from tracker.model.file import Section
from tracker.vision.fit import cascade
from tracker.vision.fit.cascade_model import load_cascade
from tracker.vision.fit.records import Fit, Place
from tracker.vision.image import Image, image_of

LEAST_CONFIDENCE = 0.15  # a fit with less lies on no face
_CONVERGED = 0.97
_CENTRE_GRID, _STEP_GRID = 1 / 4, 1 / 128  # canvas pixels; and a share of the size, or radians

_fit, _resample = same_types(cascade.fit), same_types(resample)
_POINT, _READING = np.dtype(np.complex64), np.dtype(np.int16)

# Starts around the face, as (shift in canvas pixels, factor). Their fits' errors are partly independent.
_STARTS = [(cmath.rect(1.5, 2.4 * turn), 0.98 + cmath.rect(0.045, turn * cmath.tau / 7)) for turn in range(7)]


class PatchFitter:
    """Owns the scratch that every fit reuses, so it serves one thread at a time.

    A fit magnifies some tiny changes of its start, so traces of earlier frames do not fade by themselves. One that
    `is_forgetful` recalls nothing and starts on a grid: two pasts that once meet give the very same fits from there on.
    """

    def __init__(self, section: Section) -> None:
        self._cascade = load_cascade(section)
        self.mean_shape, self.reading_count = self._cascade.mean_shape, self._cascade.reading_size
        self.point_count, self.is_forgetful = len(self.mean_shape), False
        self._workspace, self._plane, self._plane_width = cascade.new_workspace(self._cascade), np.empty(0), 0

    def fit(self, frame: np.ndarray, guide: np.ndarray) -> np.ndarray:
        """Fit from the place of `guide`, which has this fitter's own points."""
        points = np.array(guide, np.float32, order="C").view(np.complex64)[:, 0]
        fit = self.settle(image_of(frame), self.place_of(points))
        return (fit.points if fit.confidence else points).view(np.float32).reshape(-1, 2)

    def place_of(self, points: np.ndarray) -> Place:
        """Return the place of a face with these complex64 points."""
        return Place(*cascade.place_of(self.mean_shape, points))

    def new_recall(self) -> np.ndarray:
        return cascade.new_recall(self._cascade)

    def follow(self, image: Image, start: Place, recall: np.ndarray | None = None, taps: int = QUICK_TAPS) -> Fit:
        """Fit once. `recall` carries work over from a face's last frame, and is updated."""
        if self.is_forgetful and recall is not None:
            step = cmath.exp(_on_grid(cmath.log(start.step), _STEP_GRID))
            start, recall = Place(_on_grid(start.centre, _CENTRE_GRID * abs(step)), step), None
        plane = self._plane if image.width == self._plane_width else self._plane_for(image)
        points, readings = np.zeros(self.point_count, _POINT), np.zeros(self.reading_count, _READING)
        centre, step = (start.centre, start.step) if image.shrink == 1 else image.inward(start.centre, start.step)
        confidence, centre, step = _fit(
            self._cascade, image.pixels, centre, step, taps, image.gain, plane, self._workspace,
            points, readings, self.new_recall() if recall is None else recall,
        )  # fmt: skip
        if image.shrink > 1:
            points, (centre, step) = image.outward(points, step)[0], image.outward(centre, step)
        return Fit(Place(centre, step), points, readings, confidence)

    def home_in(self, image: Image, start: Place) -> Fit:
        """Fit from a rough start, and once more from the result if that is in doubt."""
        fit = self.follow(image, start)
        return self.follow(image, fit.place) if LEAST_CONFIDENCE < fit.confidence < _CONVERGED else fit

    def settle(self, image: Image, start: Place) -> Fit:
        """Like `follow`, but average several fits: more exact, and few false faces convince them all."""
        starts = (Place(start.centre + start.step * shift, start.step * factor) for shift, factor in _STARTS)
        fits = [self.follow(image, each, taps=FINE_TAPS) for each in starts]
        confidences = np.array([fit.confidence for fit in fits])
        if not confidences.any():
            return fits[0]
        points = np.average([fit.points for fit in fits], 0, confidences**2).astype(_POINT)
        readings = np.average([fit.readings for fit in fits], 0, confidences**2).astype(_READING)
        return Fit(self.place_of(points), points, readings, float(confidences.mean()))

    def cut(self, image: Image, place: Place, side: int) -> np.ndarray:
        """Return the flat square of samples at a place. `side` is a multiple of 16, and no more than the canvas's."""
        picture, plane = np.zeros(side * side, np.float32), self._plane_for(image)
        centre, step = image.inward(place.centre, place.step)
        _resample(image.pixels, centre, step, QUICK_TAPS, image.gain, plane, picture, side, side)
        return picture

    def _plane_for(self, image: Image) -> np.ndarray:
        if image.width != self._plane_width:
            self._plane, self._plane_width = new_plane(image.width, 3 * cascade.CANVAS_SIDE // 2), image.width
        return self._plane


def _on_grid(value: complex, gap: float) -> complex:
    return complex(round(value.real / gap), round(value.imag / gap)) * gap
