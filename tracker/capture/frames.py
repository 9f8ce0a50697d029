"""A frame, before and after it is turned into pixels, and the decoding that files, cameras and streams share."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from tracker.limits import check_size

if TYPE_CHECKING:
    from PIL.Image import Image

    from tracker.results import Result

# Gives uint8 pixels as a player shows them: (height, width, 3) BGR for True, (height, width) grey for False.
# They may be the decoder's own, so nobody writes into them. A well-lit video's grey may keep its levels of 16 to 235.
Pixels = Callable[[bool], np.ndarray]
# Gives what a take holds of a frame, as `takes.reading.Moment.replayed` does.
Recorded = Callable[[bool, bool], "Result"]


@dataclass(slots=True)
class Frame:
    number: int  # counts the source's frames from 0
    time_s: float  # never goes back; the position in a file
    image: np.ndarray  # uint8, upright: (height, width) grey or (height, width, 3) BGR
    recorded: Recorded | None = None  # in a take, whose image is only a backdrop


def decode_jpeg(packet: np.ndarray, colour: bool) -> np.ndarray | None:
    """Return None for a damaged packet. OpenCV's decoder would print a line for each frame of some cameras."""
    from PIL.JpegImagePlugin import JpegImageFile

    try:
        picture = JpegImageFile(io.BytesIO(packet.data))
        check_size(*picture.size, "a frame")
        return pixels_of(picture, colour)
    except OSError, SyntaxError:
        return None


def pixels_of(picture: Image, colour: bool) -> np.ndarray:
    """Decode a picture of 8 bits."""
    mode = "RGB" if colour else "L"
    picture.draft(mode, None)  # a grey JPEG skips the chroma planes' transforms and the colour conversion
    if picture.mode == mode == "L" and picture.format == "JPEG":
        return _decode_into_array(picture)
    pixels = np.asarray(picture if picture.mode == mode else picture.convert(mode))
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if colour else pixels


def _decode_into_array(grey_jpeg: Image) -> np.ndarray:
    """Copying out of Pillow's own memory would take as long as the decoding."""
    from PIL.Image import frombuffer

    pixels = np.zeros(grey_jpeg.size[::-1], np.uint8)
    grey_jpeg.im = shared = frombuffer("L", grey_jpeg.size, pixels, "raw", "L", 0, 1).im
    grey_jpeg.load()
    return pixels if grey_jpeg.im is shared else np.asarray(grey_jpeg)


def turn(image: np.ndarray, transposed: bool, flip: int | None) -> np.ndarray:
    """Give any of a picture's eight orientations. `flip` comes second, and is as cv2.flip takes it."""
    image = cv2.transpose(image) if transposed else image
    return image if flip is None else cv2.flip(image, flip)


def stretch_luma(luma: np.ndarray, bits: int = 8) -> np.ndarray:
    """Map video levels (16 to 235, at 8 bits) onto 0 to 255, as a conversion to BGR does."""
    gain = 255 / 219
    return cv2.addWeighted(luma, gain / 2 ** (bits - 8), luma, 0, -16 * gain, dtype=cv2.CV_8U)
