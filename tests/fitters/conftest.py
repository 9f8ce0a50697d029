import cv2
import numpy as np
import pytest

from facewire_train.fitting.examples import Examples
from facewire_train.fitting.training import Perturbation

# A cartoon face of 14 points: eight on the outline, two eyes, a nose and three on the mouth.
ANGLES = np.arange(8) * np.pi / 4
CARTOON = np.r_[
    np.c_[np.cos(ANGLES), 1.2 * np.sin(ANGLES)],
    [[-0.45, -0.35], [0.45, -0.35], [0, 0.1], [-0.4, 0.55], [0, 0.7], [0.4, 0.55]],
]


def cartoon(rng, background=40):
    """Return a grey picture and its points."""
    shape = CARTOON.copy()
    shape[8:, 0] += rng.normal(0, 0.07)
    shape[8:10, 1] += rng.normal(0, 0.06)
    shape[12, 1] += rng.normal(0, 0.07)
    turn = rng.normal(0, 0.1)
    points = shape @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]] * rng.uniform(55, 65)
    points += rng.uniform(140, 160, 2)
    fine = (points * 16).round().astype(np.int32)
    picture = np.full((300, 300), background, np.uint8)
    cv2.fillConvexPoly(picture, fine[:8], int(rng.integers(150, 190)), cv2.LINE_AA, 4)
    for centre, shade in zip(fine[8:11], (20, 20, 100), strict=True):
        cv2.circle(picture, centre, 10 * 16, shade, cv2.FILLED, cv2.LINE_AA, 4)
    cv2.polylines(picture, [fine[11:]], False, 70, 7, cv2.LINE_AA, 4)
    return cv2.add(cv2.GaussianBlur(picture, (0, 0), 2), rng.integers(6, size=picture.shape, dtype=np.uint8)), points


@pytest.fixture(scope="session")
def lessons():
    """Examples of cartoons, and the perturbation to train them with."""
    rng = np.random.default_rng(0)
    pictures, shapes = zip(*(cartoon(rng) for _ in range(16)), strict=True)
    return Examples.cut(pictures, np.array(shapes), rng, blends=16), Perturbation.learn(np.array(shapes))
