"""Telling a live face from a picture of one, which neither moves against the room nor stirs its lids and lips."""

import math
from typing import NamedTuple

import numpy as np

from tracker.follow.person import is_clear
from tracker.vision.detect.verifier import Verifier
from tracker.vision.fit.readings import expected_error
from tracker.vision.fit.records import Fit, Place
from tracker.vision.image import Image

_TRIAL_SECONDS = 1.5  # a new face that shows no life for this long is a picture
_LIVE_SECONDS = 20.0  # and so is any face, this long after its last sign of life
_SUSPECT_SECONDS = 0.6
_WATCH_SECONDS, _PICTURE_WATCH_SECONDS = 0.09, 0.29

# Thumbnails differ by 1 less their product. One of a face that has moved by 0.5% of its width differs by 0.001.
_LEAST_DIFFERENCE, _MOST_IN_MOVING, _MOST_IN_STIRRING = 0.001, 0.1, 0.35
_UPPER, _LOWER = [37, 43, 62], [41, 47, 66]  # across both eyes and the mouth
_EYE_DISTANCE = 0.63  # face widths
_SAFETY = 1.5  # the expected error is a mean, and parted lips are less sure than most points
_ROOM_PLACES = (0.12 + 0.15j, 0.5 + 0.1j, 0.88 + 0.15j, 0.1 + 0.55j, 0.9 + 0.55j)  # as shares of the picture
_BODY_REACH = 1.6  # face widths


class _Moment(NamedTuple):
    fit: Fit
    thumbnail: np.ndarray
    room: list[tuple[Place, np.ndarray]]  # thumbnails of places away from the person


class Life:
    """Times are seconds on the tracker's clock."""

    def __init__(self, verifier: Verifier, now: float) -> None:
        self._verifier, self._first_seen, self._last_sign = verifier, now, -math.inf
        self._earlier: _Moment | None = None
        self.next_watch = now

    def is_live(self, now: float) -> bool:
        return now - self._last_sign < _LIVE_SECONDS

    def is_suspect(self, now: float) -> bool:
        """Whether it is worth looking for a live face to take this one's place."""
        return not self.is_live(now) and now - self._first_seen > _SUSPECT_SECONDS

    def is_picture(self, now: float) -> bool:
        return not self.is_live(now) and now - self._first_seen > _TRIAL_SECONDS

    def watch(self, image: Image, fit: Fit, now: float) -> None:
        """Look for a sign of life. Call it again at `next_watch`."""
        thumbnail, earlier = self._verifier.thumbnail(image, fit.place), self._earlier
        self.next_watch = now + (_PICTURE_WATCH_SECONDS if self.is_picture(now) else _WATCH_SECONDS)
        # Whatever passes before a picture, or shades it, pulls the fit about. It also changes the thumbnail.
        difference = 1 - thumbnail @ earlier.thumbnail if earlier else 1.0
        if earlier and (
            (_LEAST_DIFFERENCE < difference < _MOST_IN_STIRRING and _has_stirred(earlier.fit, fit))
            or (difference < _MOST_IN_MOVING and self._has_moved(image, earlier, fit.place, thumbnail))
        ):
            self._last_sign, self._earlier, self.next_watch = now, None, now + _LIVE_SECONDS / 2
        elif difference >= _MOST_IN_MOVING:
            self._earlier = _Moment(fit, thumbnail, self._room(image, fit.place))

    def _has_moved(self, image: Image, earlier: _Moment, place: Place, thumbnail: np.ndarray) -> bool:
        """Whether the face has moved, and no part of the room with it, as when the camera is shaken."""
        shift, look = place.centre - earlier.fit.place.centre, self._verifier.thumbnail
        return _is_nearer(earlier.thumbnail, thumbnail, look(image, earlier.fit.place)) and not any(
            _is_nearer(seen, look(image, Place(at.centre + shift, at.step)), look(image, at), 0)
            for at, seen in earlier.room
        )

    def _room(self, image: Image, face: Place) -> list[tuple[Place, np.ndarray]]:
        centres = (complex(share.real * image.width, share.imag * image.height) for share in _ROOM_PLACES)
        places = [Place(at, complex(face.scale)) for at in centres if abs(at - face.centre) > _BODY_REACH * face.width]
        return [(place, self._verifier.thumbnail(image, place)) for place in places]


def _is_nearer(earlier: np.ndarray, moved: np.ndarray, unmoved: np.ndarray, least: float = _LEAST_DIFFERENCE) -> bool:
    """Whether an earlier thumbnail matches a moved one clearly better. Noise and light spoil both alike."""
    return bool(1 - earlier @ unmoved > 1.5 * (1 - earlier @ moved) + least)


def _has_stirred(earlier: Fit, fit: Fit) -> bool:
    """Whether an eye or the mouth has opened or shut by more than the errors of both fits, which must be clear."""
    gaps = [np.abs(each.points[_UPPER] - each.points[_LOWER]) / each.place.width for each in (earlier, fit)]
    error = _SAFETY * (expected_error(earlier.readings) + expected_error(fit.readings))
    return bool(np.abs(gaps[0] - gaps[1]).max() > _EYE_DISTANCE * error) and is_clear(earlier) and is_clear(fit)
