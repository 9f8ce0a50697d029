"""The forms in which a live source's frames come, each with its cheapest way to the tracker."""

from collections.abc import Callable

import cv2
import numpy as np
import simplejpeg

from tracker.capture.frames import is_dim, stretch_luma
from tracker.limits import check_size
from tracker.vision.image import Image, image_of

_END_OF_JPEG = b"\xff\xd9"
_METERING_FRAMES = 8


class Format:
    """This kind is pixels already: grey or BGR. Methods return None for a damaged frame."""

    def pixels(self, data: np.ndarray, colour: bool) -> np.ndarray | None:
        """As `frames.Pixels`, from any thread."""
        return data

    def image(self, data: np.ndarray, shrink: int) -> Image | None:
        """Return the frame for the tracker, up to `shrink` times smaller each way if that saves work."""
        pixels = self.pixels(data, False)
        return None if pixels is None else image_of(pixels)


class Decoded(Format):
    """One frame that has left a video decoder."""

    def __init__(self, pixels: Callable[[bool], np.ndarray]) -> None:
        self._pixels = pixels

    def pixels(self, data: np.ndarray, colour: bool) -> np.ndarray:
        return self._pixels(colour)


class Jpeg(Format):
    """OpenCV's decoder would print a line for each frame of some cameras."""

    def pixels(self, data: np.ndarray, colour: bool) -> np.ndarray | None:
        image = _decode_jpeg(data, "BGR" if colour else "GRAY", 1)
        return image.picture if image else None

    def image(self, data: np.ndarray, shrink: int) -> Image | None:
        return _decode_jpeg(data, "GRAY", shrink)


class Yuyv(Format):
    """Takes (height, width, 2) arrays, whose luma the tracker reads where it lies."""

    def __init__(self) -> None:
        self._is_dim, self._unmetered = False, 0

    def pixels(self, data: np.ndarray, colour: bool) -> np.ndarray:
        return cv2.cvtColor(data, cv2.COLOR_YUV2BGR_YUY2) if colour else stretch_luma(cv2.extractChannel(data, 0))

    def image(self, data: np.ndarray, shrink: int) -> Image:
        if not self._unmetered:
            self._is_dim, self._unmetered = is_dim(data[..., 0]), _METERING_FRAMES
        self._unmetered -= 1
        return image_of(self.pixels(data, False)) if self._is_dim else Image(data, data.shape[1], len(data))


def _decode_jpeg(data: np.ndarray, layout: str, shrink: int) -> Image | None:
    packet = data.data.cast("B")
    # Some cameras put stray bytes into every frame, so only one that may be cut short is held to the rules.
    strict = packet[-2:] != _END_OF_JPEG
    try:
        height, width, _, _ = simplejpeg.decode_jpeg_header(packet, strict=False)
        check_size(width, height, "a frame")
        rows, columns = -(-height // shrink), -(-width // shrink)
        pixels = simplejpeg.decode_jpeg(packet, layout, min_height=rows, min_width=columns, strict=strict)
    except ValueError, KeyError:  # the second for a header that names no picture
        return None
    return Image(pixels, width, height, 1.0, shrink)
