"""The room behind the puppet: a wall, a window, a shelf and a plant, a little out of focus."""

from functools import lru_cache

import cv2
import numpy as np


@lru_cache(maxsize=4)
def room(size: tuple[int, int]) -> np.ndarray:
    """Return the empty room as a read-only BGR picture of (width, height)."""
    rng = np.random.default_rng(3)
    picture: np.ndarray = np.full((480, 640, 3), (206, 216, 222), np.uint8)
    cv2.rectangle(picture, (-10, 30), (128, 300), (236, 240, 242), cv2.FILLED)
    for top, bottom, colour in ((42, 160, (250, 232, 208)), (170, 288, (246, 238, 222))):
        cv2.rectangle(picture, (-10, top), (42, bottom), colour, cv2.FILLED)
        cv2.rectangle(picture, (52, top), (116, bottom), colour, cv2.FILLED)
    for height in (150, 290):
        cv2.rectangle(picture, (492, height), (650, height + 15), (176, 188, 196), cv2.FILLED)
        cv2.rectangle(picture, (488, height), (650, height + 8), (104, 146, 186), cv2.FILLED)
    for book, colour in enumerate(
        [(128, 104, 78), (104, 122, 190), (196, 208, 214), (118, 142, 112), (112, 174, 208)] * 2
    ):
        cv2.rectangle(
            picture, (522 + 14 * book, int(rng.integers(222, 240))), (534 + 14 * book, 289), colour, cv2.FILLED
        )
    for angle in np.linspace(-62, 62, 9):
        length, lean = int(rng.integers(22, 34)), np.radians(angle)
        centre = (round(566 + length * np.sin(lean)), round(118 - length * np.cos(lean)))
        green = (rng.uniform(0.8, 1.15) * np.array([92, 138, 88])).tolist()
        cv2.ellipse(picture, centre, (5, length), angle, 0, 360, green, cv2.FILLED, cv2.LINE_AA)
    cv2.fillConvexPoly(
        picture, np.array([[546, 116], [586, 116], [580, 149], [552, 149]]), (232, 236, 238), cv2.LINE_AA
    )
    x, y = np.meshgrid(np.linspace(0, 1, 640), np.linspace(0, 1, 480))
    daylight = 1.02 - 0.13 * x - 0.12 * y**2
    picture = (cv2.GaussianBlur(picture, (0, 0), 2.2) * daylight[..., None]).clip(0, 255).round().astype(np.uint8)
    picture = cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR)
    picture.flags.writeable = False
    return picture
