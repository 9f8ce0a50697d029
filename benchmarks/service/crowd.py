"""A hundred subscribers at 60 frames a second, one of which never reads."""

import msgspec
import zmq

from benchmarks.report import Figures, Target
from benchmarks.service.scenes import demo_frames
from tests.daemon import Daemon
from tests.mjpeg import MjpegServer, to_jpeg


class _Numbered(msgspec.Struct):
    frame: int


def run(share: float) -> Figures:
    jpegs = [to_jpeg(frame) for frame in demo_frames(60, (320, 240))]
    with MjpegServer(jpegs, rate=60) as stream, Daemon(stream.url) as daemon, zmq.Context() as context:
        daemon.wait_for_state("tracking")
        _stalled, *readers = (subscriber(context, daemon.endpoint, stalled=index == 0) for index in range(100))
        received: list[set[int]] = [set() for _ in readers]
        sent = []  # as the one subscriber that was there from the start saw them
        for message in daemon.messages():
            sent.append(message["frame"])
            for reader, numbers in zip(readers, received, strict=True):
                while reader.poll(0):
                    numbers.add(msgspec.msgpack.decode(reader.recv(), type=_Numbered).frame)
            if len(sent) >= 3600 * share:
                break
        context.destroy(linger=0)
    due = set(sent[120:-60])  # after all have joined, and before the last are under way
    figures = Figures("100 subscribers, one stalled")
    figures.add("Messages due to each", len(due), digits=0)
    figures.add("Messages missed by the other 99", sum(len(due - numbers) for numbers in received), Target("≤", 0), 0)
    figures.add("Frames that the daemon dropped", max(due) - min(due) + 1 - len(due), digits=0)
    return figures


def subscriber(context: zmq.Context, endpoint: str, stalled: bool) -> zmq.Socket:
    socket = context.socket(zmq.SUB)
    socket.linger = 0
    if stalled:  # with small buffers, the daemon's own queue fills soon
        socket.rcvhwm, socket.rcvbuf = 1, 4096
    socket.subscribe(b"")
    socket.connect(endpoint)
    return socket
