"""In near darkness a face is fainter than the noise, so frames are averaged wherever nothing has moved."""

import cv2
import numpy as np
from msgspec.structs import replace

from tracker.vision.image import Image

_DARK_GAIN = 4.0  # nothing is brighter than 25 of 255
_EARLY_GAIN, _EXTRA_GAIN = 4.0, 2.0
_LEAST_NEWS = 0.3  # a frame's share of the average
_CELL, _MOVED = 8, 1.5  # pixels a side, and grey levels by which a cell's mean has changed
_LONGEST_GAP = 0.2  # seconds


class Exposure:
    """Brightens dim frames, and averages dark ones."""

    def __init__(self) -> None:
        self._gain, self._count, self._last_time = 1.0, 0, 0.0
        self._mean = np.zeros((0, 0), np.float32)

    def meter(self, image: Image) -> None:
        self._gain = image.needed_gain()

    def applied_to(self, image: Image, now: float) -> Image:
        """Return what the networks should see of a frame. A second call for one frame adds nothing to the average."""
        if self._gain < _DARK_GAIN:
            image.gain = self._gain
            return image
        if now != self._last_time or self._mean.shape != image.pixels.shape[:2]:
            self._add(image, now)
        # The average has less noise, so it bears more gain. Some of that comes before rounding.
        averaged = replace(image, pixels=cv2.convertScaleAbs(self._mean, alpha=_EARLY_GAIN)[..., None])
        averaged.gain = _EXTRA_GAIN * averaged.needed_gain()
        return averaged

    def _add(self, image: Image, now: float) -> None:
        grey = (image.picture if image.picture.ndim == 2 else cv2.cvtColor(image.picture, cv2.COLOR_BGR2GRAY)).astype(
            "f4"
        )
        is_continued, self._last_time = self._mean.shape == grey.shape and now - self._last_time < _LONGEST_GAP, now
        if not is_continued:
            self._mean, self._count = grey, 1
            return
        self._count += 1
        cells = -(-grey.shape[1] // _CELL), -(-grey.shape[0] // _CELL)
        change = cv2.resize(grey - self._mean, cells, interpolation=cv2.INTER_AREA)
        moved = cv2.dilate((np.abs(change) > _MOVED).astype(np.uint8), np.ones((3, 3), np.uint8))
        cv2.accumulateWeighted(grey, self._mean, max(1 / self._count, _LEAST_NEWS))
        cv2.copyTo(grey, cv2.resize(moved, grey.shape[::-1], interpolation=cv2.INTER_NEAREST), self._mean)
