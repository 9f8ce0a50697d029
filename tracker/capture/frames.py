"""A decoded frame, and the decoding that files, cameras and streams share."""

from dataclasses import dataclass

import cv2
import numpy as np

_JPEG_CODECS = ("MJPG", "JPEG")


@dataclass(slots=True)
class Frame:
    number: int  # counts the source's frames from 0
    time_s: float  # never goes back; the position in a file
    image: np.ndarray  # uint8, upright: (height, width) grey or (height, width, 3) BGR


def fourcc_of(capture: cv2.VideoCapture, key: int = cv2.CAP_PROP_FOURCC) -> str:
    code = int(capture.get(key)) & 0xFFFFFFFF
    return code.to_bytes(4, "little").decode("ascii", "ignore").strip("\0 ").upper()


def gives_jpegs(capture: cv2.VideoCapture) -> bool:
    return fourcc_of(capture) in _JPEG_CODECS


def decode_jpeg(packet: np.ndarray, colour: bool) -> np.ndarray | None:
    """Return None for a damaged packet. Grey skips the chroma planes' transforms and the colour conversion."""
    try:
        return cv2.imdecode(packet, cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE)
    except cv2.error:
        return None


def stretch_luma(luma: np.ndarray) -> np.ndarray:
    """Map video levels (16 to 235) onto 0 to 255, as a conversion to BGR does."""
    return cv2.convertScaleAbs(cv2.subtract(luma, (16,)), alpha=255 / 219)  # type: ignore[call-overload]
