"""The timed programs. Arguments: one's name, a mode, the folder of frames, an endpoint, a UDP port, and its own.

This module runs in the peer's environment too.
"""

import socket
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import zmq

from benchmarks.camera.stand_in import MODES, TIMED_S, StandIn

_MESSAGE, _DATAGRAM = bytes(4400), bytes(1000)  # about as long as the daemon's


def floor(camera: StandIn, endpoint: str, port: int) -> None:
    """Wait, read a frame, and send one message and one datagram. A JPEG is decoded in grey at half size."""
    import simplejpeg

    publisher, sender = _sockets(endpoint)
    is_jpeg, height, width = camera.mode.format == "MJPG", camera.mode.height // 2, camera.mode.width // 2
    while True:
        data = camera.read()[1]
        if is_jpeg:
            simplejpeg.decode_jpeg(data[0], "GRAY", min_height=height, min_width=width)
        publisher.send(_MESSAGE)
        sender.sendto(_DATAGRAM, ("127.0.0.1", port))


def call(camera: StandIn, endpoint: str, port: int) -> None:
    """Print the mean CPU time of `Tracker.process` alone, on a grey picture that has just been decoded."""
    from tracker import Tracker

    tracker, timed = Tracker(time_lapse=True), round(TIMED_S * camera.mode.rate)
    seconds: list[float] = []
    camera.report = lambda _: 1000 * sum(seconds[-timed:]) / timed
    while True:
        grey = _decoded(camera.read()[1], colour=False)
        now_s, before_s = time.monotonic(), time.process_time()
        tracker.process(grey, now_s)
        seconds.append(time.process_time() - before_s)


def daemon(camera: StandIn, endpoint: str, port: int, *arguments: str) -> None:
    from tracker.cli import main

    cv2.VideoCapture = lambda *_: camera  # type: ignore[assignment,misc]
    size, rate = f"{camera.mode.width}x{camera.mode.height}", str(camera.mode.rate)
    sys.argv[1:] = "run", "0", "--size", size, "--rate", rate, "--publish", endpoint, "--send", f"vmc=127.0.0.1:{port}"
    sys.argv += arguments
    main()


def peer(camera: StandIn, endpoint: str, port: int, model: str) -> None:
    """The floor's loop around MediaPipe. Packing its results is left out, in its favour."""
    from benchmarks.engines import LANDMARKER, Setup, open_engine

    engine, (publisher, sender) = open_engine(Setup(LANDMARKER, model)), _sockets(endpoint)
    while True:
        if engine.count(engine.process(_decoded(camera.read()[1], colour=True), time.monotonic())):
            publisher.send(_MESSAGE)
            sender.sendto(_DATAGRAM, ("127.0.0.1", port))


def _decoded(data: np.ndarray, colour: bool) -> np.ndarray:
    if data.ndim == 3:
        return cv2.cvtColor(data, cv2.COLOR_YUV2RGB_YUY2 if colour else cv2.COLOR_YUV2GRAY_YUY2)
    picture = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB if colour else cv2.IMREAD_GRAYSCALE)
    assert picture is not None
    return picture


def _sockets(endpoint: str) -> tuple[zmq.Socket, socket.socket]:
    publisher: zmq.Socket = zmq.Context.instance().socket(zmq.PUB)
    publisher.bind(endpoint)
    return publisher, socket.socket(type=socket.SOCK_DGRAM)


if __name__ == "__main__":
    name, mode, folder, endpoint, port, *own = sys.argv[1:]
    globals()[name](StandIn(MODES[mode], Path(folder)), endpoint, int(port), *own)
