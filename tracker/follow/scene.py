"""A glance at the whole picture, to tell a cut from a movement or a change of light."""

import math

import numpy as np

from tracker.vision.fit.records import Place
from tracker.vision.image import Image

_CELLS = 48  # along the longer side
_CHANGE, _CHANGE_SHARE = 4, 0.1  # a cell has changed by more than these grey levels and this share of its own
_SAME_SCENE = 0.6  # a correlation, as a share of what the noise leaves possible
_LEAST_ORDER = 0.5  # the correlation of neighbouring cells; under it a picture is mostly noise


class Scene:
    def __init__(self, image: Image) -> None:
        self._gap, self._cells = image.cell_side(_CELLS), image.glance(_CELLS).astype(np.float32)

    def differs(self, other: Scene, at: Place | None = None) -> bool:
        """Whether much of the picture, or of the face at a place, has changed for whatever reason."""
        changed = np.abs(self._cells - other._cells) > _CHANGE + _CHANGE_SHARE * self._cells
        if at:
            centre, reach = at.centre / self._gap, at.width / self._gap / 2
            rows, columns = (slice(max(int(to - reach), 0), int(to + reach) + 2) for to in (centre.imag, centre.real))
            changed = changed[rows, columns]
        return bool(np.count_nonzero(changed) > 0.5 * changed.size)

    def is_cut_from(self, other: Scene) -> bool:
        """Whether the two show different things, and not the same in another light."""
        if not self.differs(other):
            return False
        orders = self._order(), other._order()
        alike = correlation(self._cells, other._cells)
        return min(orders) > _LEAST_ORDER and alike < _SAME_SCENE * min(orders)

    def _order(self) -> float:
        """The better of both directions, as a curtain or a blind is orderly in only one."""
        return max(correlation(cells[1:], cells[:-1]) for cells in (self._cells, self._cells.T))


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    if not first.size:
        return 0.0
    first, second = first - first.mean(), second - second.mean()
    return float(np.vdot(first, second)) / math.sqrt(float(np.vdot(first, first) * np.vdot(second, second)) + 1e-9)
