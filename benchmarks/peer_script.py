"""The least that a MediaPipe user writes to do the job of `facewire run` or `facewire track`.

Arguments: the tracker's name, its model, `run` or `track`, a video, and an endpoint or an output file.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import msgpack
import numpy as np
import zmq

from benchmarks.engines import Engine, Setup, open_engine


def messages(engine: Engine, source: str, paced: bool) -> Iterator[dict[str, Any]]:
    capture = cv2.VideoCapture(source)
    fps, start = capture.get(cv2.CAP_PROP_FPS), time.monotonic()
    for index in range(int(capture.get(cv2.CAP_PROP_FRAME_COUNT))):
        if paced:
            time.sleep(max(0.0, start + index / fps - time.monotonic()))
        frame = capture.read()[1]
        decoded = time.time_ns()
        faces = engine.faces(engine.process(engine.prepare(frame), index / fps), frame)
        plain = [{key: np.asarray(value).tolist() for key, value in face.items()} for face in faces]
        yield {"frame": index, "time_ns": decoded, "faces": plain}


def main(name: str, model: str, verb: str, source: str, destination: str) -> None:
    engine = open_engine(Setup(name, model))
    if verb == "run":
        publisher: zmq.Socket = zmq.Context.instance().socket(zmq.PUB)
        publisher.bind(destination)
        for message in messages(engine, source, paced=True):
            publisher.send(msgpack.packb(message))
    else:
        with Path(destination).open("w") as file:
            file.writelines(json.dumps(message) + "\n" for message in messages(engine, source, paced=False))
    engine.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
