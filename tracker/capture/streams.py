"""Opening a stream URL, and naming it without its password."""

import re

import cv2
import numpy as np

from tracker.capture.frames import decode_jpeg, gives_jpegs
from tracker.capture.live import Connection
from tracker.errors import BadInput

TIMEOUT_MS = 5000


def stream_name(url: str) -> str:
    """Return the scheme and the host only: cameras take passwords in the path and the query too."""
    scheme, rest = url.split("://", 1)
    login, _, place = rest.rpartition("@")
    if re.search("[/?#]", login):  # there is no telling which side of the @ is the secret
        return f"the {scheme} stream"
    return f"{scheme}://{re.split('[/?#]', place)[0]}"


def connect_stream(url: str) -> Connection:
    scheme, rest = url.split("://", 1)
    options = {cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC: TIMEOUT_MS}
    options[cv2.CAP_PROP_N_THREADS] = 1  # each further thread holds a frame back
    address = f"{scheme.lower()}://{rest}".encode(errors="replace").decode()
    capture = cv2.VideoCapture(address, cv2.CAP_FFMPEG, [number for option in options.items() for number in option])
    if not capture.isOpened():
        raise BadInput(f"cannot open {stream_name(url)}; check that it is running, and its address and password")
    recorded = 0 < capture.get(cv2.CAP_PROP_FRAME_COUNT) < 2**31
    if recorded or not gives_jpegs(capture):
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    else:
        capture.set(cv2.CAP_PROP_FORMAT, -1)
    return Connection(capture, _decode, recorded=recorded)


def _decode(data: np.ndarray, colour: bool) -> np.ndarray | None:
    return data if data.ndim == 3 else decode_jpeg(data, colour)
