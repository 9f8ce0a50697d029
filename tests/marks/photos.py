"""Pictures whose true marks are known."""

import re
import signal
import subprocess
from contextlib import contextmanager
from functools import cache

import cv2
import numpy as np

from facewire_train.annotations import write_points
from facewire_train.demo import demo_act, render
from tests.daemon import FACEWIRE, OWN_GROUP, PATIENCE_S, ask_to_end, environment

MOMENTS_S = (0.0, 1.9, 3.6, 5.0, 5.6, 7.0, 8.9, 9.6)  # rest, turns, nods, speech, a smile, raised brows


@cache
def puppet(time_s):
    """Return a BGR picture of the demo face, and its (70, 2) true points."""
    picture, (points,) = render([demo_act(time_s)])
    return picture, points.astype(np.float64)


def save_puppets(folder, count=None, marked=()):
    """Write 001.jpg and so on, with marks for the numbers in `marked`. Return each picture's true points."""
    folder.mkdir(exist_ok=True)
    truth = {}
    for number, time_s in enumerate(MOMENTS_S[:count], 1):
        path = folder / f"{number:03}.jpg"
        picture, truth[path] = puppet(time_s)
        cv2.imwrite(str(path), picture)
        if number in marked:
            write_points(path.with_suffix(".pts"), truth[path])
    return truth


def cloth(seed=0, bend=0.0, shift=(0, 0), light=0.0):
    """Return a grey picture of one blotchy cloth, bent by up to `bend` pixels, and where 25 spots of it went."""
    fine = np.random.default_rng(0).normal(size=(240, 240)).astype(np.float32)
    texture = sum(cv2.GaussianBlur(fine, (0, 0), radius) * radius for radius in (2, 5))
    phase = np.random.default_rng(seed).uniform(0, 6, 2)

    def moved(places):
        return bend * np.sin(places[..., ::-1] / 45 + phase) + shift

    grid = np.indices((240, 240))[::-1].transpose(1, 2, 0).astype(np.float64)
    picture = 125 + 70 * cv2.remap(texture, (grid - moved(grid)).astype(np.float32), None, cv2.INTER_CUBIC)
    rest = np.mgrid[60:181:30, 60:181:30].reshape(2, -1).T + np.random.default_rng(1).uniform(-6, 6, (25, 2))
    spots = rest
    for _ in range(20):
        spots = rest + moved(spots)
    return (picture + light * (grid[..., 0] / 120 - 1)).clip(0, 255).astype(np.uint8), spots


@contextmanager
def serving(arguments):
    """Run a command that serves a page, on a free port, and yield its address. Ctrl-C must end it with status 0."""
    command = [*FACEWIRE, *arguments, "--address", "127.0.0.1:0"]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True, **OWN_GROUP) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
            ask_to_end(process, signal.SIGINT)
            assert process.wait(PATIENCE_S) == 0
        finally:
            process.kill()
