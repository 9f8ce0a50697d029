"""A camera in the place of `cv2.VideoCapture`, which also times the process that reads it.

This module runs in the peer's environment too.
"""

import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

SETTLING_S, TIMED_S = 0.3, 1.2  # the two parts of a turn


class Mode(NamedTuple):
    format: str
    width: int
    height: int
    rate: int

    def __str__(self) -> str:
        return f"{self.width} × {self.height} {self.format} at {self.rate}"


MODES = {"yuyv": Mode("YUYV", 640, 480, 30), "mjpeg": Mode("MJPG", 1280, 720, 60)}


class StandIn:
    """Waits for each frame and copies it out of a buffer that is not in the cache, as OpenCV's V4L2 reader does.

    After each turn it prints the process's CPU milliseconds a frame, and stops the process until the next.
    """

    def __init__(self, mode: Mode, folder: Path) -> None:
        self.mode = mode
        self.report: Callable[[float], float] = float  # may give another figure in the place of the whole process's
        frames = [np.asarray(np.load(path, mmap_mode="r")) for path in sorted(folder.glob("*.npy"))]
        for frame in frames:
            frame.max()  # so that no page is first touched in a timed turn
        self.frames = frames + frames[-2:0:-1]  # to and fro
        self.index, self._left, self._due_s, self._cpu_s = -1, 0, 0.0, 0.0
        self._timed, self._settling = round(TIMED_S * mode.rate), round(SETTLING_S * mode.rate)

    def wait(self) -> None:
        if self._left == self._timed:
            self._cpu_s = time.process_time()
        elif not self._left:
            if self._cpu_s:
                print(self.report(1000 * (time.process_time() - self._cpu_s) / self._timed), flush=True)
                os.kill(os.getpid(), signal.SIGSTOP)
            self._left, self._due_s = self._settling + self._timed, time.monotonic()
        self._left -= 1
        self.index = (self.index + 1) % len(self.frames)
        # A late frame does not hurry the next, so that every frame costs a wake-up.
        now_s = time.monotonic()
        self._due_s = max(self._due_s + 1 / self.mode.rate, now_s + 0.003)
        time.sleep(self._due_s - now_s)

    def read(self) -> tuple[bool, np.ndarray]:
        self.wait()
        return True, self.frames[self.index].copy()

    def get(self, key: int) -> float:
        return {
            cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*self.mode.format),
            cv2.CAP_PROP_FRAME_WIDTH: self.mode.width,
            cv2.CAP_PROP_FRAME_HEIGHT: self.mode.height,
            cv2.CAP_PROP_FPS: self.mode.rate,
        }[key]

    def set(self, key: int, value: float) -> bool:
        return True

    def isOpened(self) -> bool:
        return True

    def release(self) -> None:
        pass
