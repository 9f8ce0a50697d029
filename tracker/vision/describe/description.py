"""One face's published values in a single array, which kernels write, and the `Face` that is made from it."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from tracker.results import Extras, Face, Gaze, Ispm, Pose
from tracker.scheme import EXPRESSION_NAMES, POINT_COUNT
from tracker.vision.describe.head import SHAPE_COUNT, WEIGHT_COUNT

# Where each value starts in a description. Those before SHAPE are the signals, which are filtered.
POSE, GAZE, WEIGHTS = 0, 6, 8
SHAPE = WEIGHTS + WEIGHT_COUNT
VIEW = SHAPE + SHAPE_COUNT
RELATIVE, VISEMES, BOX, LANDMARKS = VIEW + 8, VIEW + 14, VIEW + 19, VIEW + 23
VISIBILITY = LANDMARKS + 2 * POINT_COUNT
DESCRIPTION_SIZE = VISIBILITY + POINT_COUNT

FARTHEST = 1e6  # no published value is this large

_record = tuple.__new__  # a named tuple from a list, in a third of the time of its own constructors
_STARTS = POSE, GAZE, WEIGHTS, SHAPE, VIEW, RELATIVE, VISEMES, BOX, LANDMARKS


def _namer(names: Iterable[str]) -> Callable[[Iterable[float]], dict[str, float]]:
    """Return what does `dict(zip(names, values))` in half the time: one assignment, written out, to a ready map."""
    scope: dict[str, Any] = {"blank": dict.fromkeys(names)}
    targets = ", ".join(f"named[{name!r}]" for name in scope["blank"])
    exec(f"def name(values): named = blank.copy(); {targets} = values; return named", scope)
    return scope["name"]


_name_weights = _namer(EXPRESSION_NAMES)


class Description:
    """A buffer that is written anew for each face. Making views of it costs more than keeping them."""

    __slots__ = ("_parts", "array")

    def __init__(self) -> None:
        self.array = array = np.zeros(DESCRIPTION_SIZE, np.float32)
        lists = (array[start:stop].data for start, stop in pairwise(_STARTS))  # memoryviews give floats faster
        self._parts: tuple[Any, ...] = *lists, array[LANDMARKS:VISIBILITY].reshape(-1, 2), array[VISIBILITY:]

    def to_face(self, id: int, confidence: float, is_primary: bool, extras: Extras) -> Face:
        """Return a face that shares no memory with this buffer."""
        pose, gaze, weights, shape, view, relative, visemes, box, landmarks, visibility = self._parts
        aa, ih, ou, ee, oh = visemes.tolist()
        return Face(
            id,
            confidence,
            box.tolist(),
            landmarks.copy(),
            _record(Pose, pose.tolist()),
            _record(Pose, relative.tolist()),
            _record(Gaze, gaze.tolist()),
            _name_weights(weights.tolist()),
            _record(Ispm, (view.tolist(), shape.tolist())),
            is_primary,
            {"aa": aa, "ih": ih, "ou": ou, "ee": ee, "oh": oh},
            visibility.copy(),
            extras,
        )
