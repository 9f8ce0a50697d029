"""Receiving the frames of a stream URL."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from tracker.capture.display import Display, first_plane
from tracker.capture.ffmpeg import video_stream
from tracker.capture.formats import Decoded, Jpeg
from tracker.capture.live import Connection, Received
from tracker.capture.streams import stream_name
from tracker.errors import BadInput

TIMEOUT_S = 5.0


def connect_stream(url: str) -> Connection:
    scheme, rest = url.split("://", 1)
    scheme, name = scheme.lower(), stream_name(url)
    # Frames that arrive while FFmpeg studies a stream are stale when it hands them out.
    options = {"fpsprobesize": "0", "analyzeduration": "2000000"}  # microseconds
    if scheme == "rtsp":
        options["rtsp_flags"] = "prefer_tcp"  # over UDP, each lost packet smears the picture
    try:
        # FFmpeg reads neither a drive letter nor %20 in a file's URL.
        place = f"file:{Path.from_uri(f'file://{rest}')}" if scheme == "file" else f"{scheme}://{rest}"
        container = av.open(place, "r", container_options=options, timeout=TIMEOUT_S)
    except av.FFmpegError, ValueError:  # whose text has the password
        raise BadInput(f"cannot open {name}; check that it is running, and its address and password") from None
    try:
        if not (stream := video_stream(container, name, threads=1)):  # each further thread holds a frame back
            raise BadInput(f"{name} sends no video; check its address")
    except BadInput:
        container.close()
        raise
    return Connection(_receive(container, stream, name), container.close, recorded=bool(container.duration))


def _receive(container: InputContainer, stream: av.VideoStream, name: str) -> Iterator[Received]:
    display = Display(stream, name)
    # A JPEG needs no other frame, so only those that get tracked are decoded.
    separate_jpegs = stream.cctx.name == "mjpeg" and not container.duration
    with suppress(av.FFmpegError):  # the end of the frames says that the connection broke
        for packet in container.demux(stream):
            if separate_jpegs:
                if packet.size:
                    yield Received(np.frombuffer(memoryview(packet), np.uint8), Jpeg())
                continue
            with suppress(av.InvalidDataError):  # as before the first key frame
                for frame in stream.cctx.decode(packet):
                    yield Received(first_plane(frame), Decoded(display.pixels(frame)), frame.time or 0.0)
