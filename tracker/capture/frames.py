"""A frame, before and after it is turned into pixels, and the decoding that files, cameras and streams share."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import cv2
import msgspec
import numpy as np

if TYPE_CHECKING:
    from tracker.results import Result
    from tracker.vision.image import Image

_METERED, _BRIGHT = 16, 128  # places along the longer side, and the level that one of them must reach

# Gives uint8 pixels as a player shows them: (height, width, 3) BGR for True, (height, width) grey for False.
# They may be the decoder's own, so nobody writes into them. A well-lit video's grey may keep its levels of 16 to 235.
Pixels = Callable[[bool], np.ndarray]
# Gives what a take holds of a frame, as `takes.reading.Moment.replayed` does.
Recorded = Callable[[bool, bool], "Result"]


class Frame(msgspec.Struct, gc=False):
    number: int  # counts the source's frames from 0
    time_s: float  # never goes back; the position in a file
    image: np.ndarray | Image  # for the tracker, in whatever form was cheapest
    pixels: Callable[[bool], np.ndarray | None]  # as `Pixels`, from any thread; None if the frame is damaged
    recorded: Recorded | None = None  # in a take, whose image is only a backdrop


def turn(image: np.ndarray, transposed: bool, flip: int | None) -> np.ndarray:
    """Give any of a picture's eight orientations. `flip` comes second, and is as cv2.flip takes it."""
    image = cv2.transpose(image) if transposed else image
    return image if flip is None else cv2.flip(image, flip)


def is_dim(luma: np.ndarray) -> bool:
    """The tracker is blind to contrast, but in the dark it brightens the picture and needs black to be 0."""
    gap = max(max(luma.shape) // _METERED, 1)
    return luma[::gap, ::gap].max() < _BRIGHT


def stretch_luma(luma: np.ndarray, bits: int = 8) -> np.ndarray:
    """Map video levels (16 to 235, at 8 bits) onto 0 to 255, as a conversion to BGR does."""
    gain = 255 / 219
    return cv2.addWeighted(luma, gain / 2 ** (bits - 8), luma, 0, -16 * gain, dtype=cv2.CV_8U)
