"""The IMM Face Database (Nordstrøm, Larsen, Sierakowski and Stegmann, 2004): 40 people, 6 views, 58 points."""

import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from facewire_train.marked import iter_marked
from tracker.errors import BadInput

FOLDS = 4
# Model-labelled from each person's first picture. Stubble (19, 21, 28, 39) does not count.
BEARDED = frozenset({1, 2, 4, 5, 6, 10, 18, 23, 26, 27, 29, 31, 32, 34})

_NAME = re.compile(r"(\d\d)-(\d)[mf]")


@dataclass(frozen=True, eq=False)
class Photo:
    path: Path
    person: int  # 1 to 40
    view: int  # 1 frontal, 2 smiling, 3 and 4 turned, 5 lit from the side, 6 any expression
    colour: np.ndarray  # (480, 640, 3) BGR
    grey: np.ndarray  # (480, 640)
    points: np.ndarray  # (58, 2) pixels

    @property
    def has_colour(self) -> bool:
        return bool(np.ptp(self.colour[::8, ::8], axis=2).mean() > 3)


def load_imm(folder: Path) -> list[Photo]:
    """Return the photos in name order."""
    photos = []
    for path, colour, points in iter_marked(folder):
        name = _NAME.fullmatch(path.stem)
        if not name:
            raise BadInput(f"{path} is not named as IMM pictures are (01-1m.jpg); give --data the unchanged database")
        photos.append(Photo(path, int(name[1]), int(name[2]), colour, cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), points))
    return photos


def split_by_person(photos: list[Photo]) -> list[tuple[list[Photo], list[Photo]]]:
    """Return each fold's training and test photos. A fold tests a run of consecutive people."""
    people = sorted({photo.person for photo in photos})
    if len(people) < FOLDS:
        raise BadInput(f"imm/ shows {len(people)} people and {FOLDS} folds need at least {FOLDS}; add the rest")
    return [
        (
            [photo for photo in photos if photo.person not in tested],
            [photo for photo in photos if photo.person in tested],
        )
        for tested in np.array_split(people, FOLDS)
    ]
