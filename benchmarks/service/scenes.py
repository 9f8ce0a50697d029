"""What the checks show to the daemon."""

from itertools import islice

import cv2
import numpy as np

from tracker.capture.sources import demo_path
from tracker.capture.video import VideoFile


def demo_frames(count: int, size: tuple[int, int]) -> list[np.ndarray]:
    """Return the demo's first frames in grey, each with noise of its own."""
    rng = np.random.default_rng(0)
    frames: list[np.ndarray] = []
    with VideoFile(demo_path()) as video:
        for shot in islice(video, count):
            grey = cv2.resize(cv2.cvtColor(shot.pixels(True), cv2.COLOR_BGR2GRAY), size, interpolation=cv2.INTER_AREA)
            frames.append(cv2.add(grey, rng.integers(0, 3, grey.shape, np.uint8)))
    return frames
