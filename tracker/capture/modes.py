"""Getting a camera into the cheapest mode that gives the wanted size and rate."""

from typing import NamedTuple

import cv2

from tracker.capture import devices
from tracker.config.settings import CameraSettings

_SURE_RAW_PIXELS, _SURE_RAW_RATE = 640 * 480, 30  # what USB 2 carries uncompressed, and webcams offer


class Granted(NamedTuple):
    format: str  # empty if it has no name
    width: int
    height: int
    rate: float  # 0 if unknown

    @classmethod
    def of(cls, capture: cv2.VideoCapture) -> Granted:
        width, height = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        code = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little").strip(b"\0 ")
        name = format_name(code.decode()) if code.isalnum() else ""  # DirectShow's RGB24 is a bare number
        return cls(name, int(width), int(height), max(capture.get(cv2.CAP_PROP_FPS), 0.0))

    def meets(self, wanted: CameraSettings) -> tuple[bool, bool]:
        """Return whether it has the rate, and whether it has the size."""
        return not 0 < self.rate < 0.95 * wanted.rate, (self.width, self.height) == wanted.width_height

    def __str__(self) -> str:
        return f"{self.format} {self.width}x{self.height} at {self.rate:.4g} frames a second".strip()


def format_name(code: str) -> str:
    return code.upper().replace("YUY2", "YUYV")  # Windows' name for the same layout


def negotiate(capture: cv2.VideoCapture, wanted: CameraSettings) -> Granted:
    """Setters report success for what they ignore, so read everything back."""
    width, height = wanted.width_height
    surely_fits = width * height <= _SURE_RAW_PIXELS and wanted.rate <= _SURE_RAW_RATE
    # Raw video needs no decoding, but may not fit the cable. Only Linux tells the rate that it will really give.
    names = ["YUYV", "MJPG"] if surely_fits or devices.SYSTEM == "linux" else ["MJPG", "YUYV"]
    offers: dict[str, Granted] = {}
    for name in [format_name(wanted.format)] if wanted.format else names:
        offers[name] = granted = _request(capture, name, wanted)
        if all(granted.meets(wanted)) and (granted.rate or surely_fits or name != "YUYV"):
            return granted
    best = max(offers, key=lambda name: (offers[name].meets(wanted), offers[name].rate, name == names[0]))
    return granted if best == name else _request(capture, best, wanted)


def _request(capture: cv2.VideoCapture, name: str, wanted: CameraSettings) -> Granted:
    on_windows = devices.SYSTEM == "win32"
    spelling = name.replace("YUYV", "YUY2") if on_windows else name
    code = [(cv2.CAP_PROP_FOURCC, float(int.from_bytes(spelling.ljust(4).encode(), "little")))]
    size = list(
        zip((cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT), map(float, wanted.width_height), strict=True)
    )
    rate = [(cv2.CAP_PROP_FPS, wanted.rate)]
    # DirectShow forgets the format when the size or rate is set. V4L2 keeps the last granted rate through a change.
    for key, value in rate + size + code if on_windows else code + size + rate:
        capture.set(key, value)
    return Granted.of(capture)
