"""Results made to order, a feeder that plays the daemon's part, and other helpers."""

import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tests.conftest import require
from tracker.results import Face, Gaze, Ispm, Pose, Result
from tracker.scheme import EXPRESSION_NAMES, VISEME_NAMES

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
TIME_NS = 1_800_000_000 * 10**9


def face(id=0, gaze=(0.0, 0.0), landmarks=None, primary=True, confidence=0.75, **values):
    """A face at rest, but for the pose keys, vowels and weights given."""
    pose = Pose(*(float(values.pop(key, 0)) for key in Pose._fields))
    visemes = {name: float(values.pop(name, 0)) for name in VISEME_NAMES}
    assert set(values) <= set(EXPRESSION_NAMES)
    weights = {name: float(values.get(name, 0)) for name in EXPRESSION_NAMES}
    if landmarks is None:
        landmarks = np.float32([[200 + index, 100 + 2 * index] for index in range(70)])
    box = [*landmarks.min(axis=0).tolist(), *np.ptp(landmarks, axis=0).tolist()]
    camera_pose = Pose(7.0, -9.0, 3.0, 0.05, 0.02, -0.6)  # which no avatar may see
    return Face(id, confidence, box, landmarks, camera_pose, pose, Gaze(*gaze), weights, Ispm([], []), primary, visemes)


def result(*faces, mirrored=False):
    state = "tracking" if faces else "searching"
    return Result(0, TIME_NS, (640, 480), "test", mirrored, state, list(faces), run="1")


@contextmanager
def feeding(preview, frame=None):
    """Show the last of a list of results ten times a second. Yields the list."""
    results = [result()]
    done = threading.Event()

    def feed():
        while not done.wait(0.1):
            preview.show(results[-1], None if frame is None else lambda colour: frame, 0.00125)

    thread = threading.Thread(target=feed)
    thread.start()
    try:
        yield results
    finally:
        done.set()
        thread.join()


def installed_example(name):
    require(shutil.which("npm") and (EXAMPLES / name / "node_modules").is_dir(), f"'npm ci' in examples/{name}")
    return EXAMPLES / name
