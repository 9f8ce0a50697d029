"""The model-labelled FairFace crops of `faces/`: their labels, and their pictures on demand."""

import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from tracker.errors import BadInput
from tracker.scheme import EXPRESSION_INDEX, EXPRESSION_NAMES

PICTURE_SIDE = 160


@dataclass(frozen=True)
class Labels:
    """One row a picture. Index it with a mask, a slice or row numbers to get a subset."""

    name: np.ndarray  # (N,)
    points: np.ndarray  # (N, 70, 3) pixels: x right, y down, z away from the camera
    expression: np.ndarray  # (N, 52) in the order of EXPRESSION_NAMES; tongueOut is zero
    yaw_pitch_roll: np.ndarray  # (N, 3) degrees
    disagreement: np.ndarray  # (N,) share of the face's width; high means a doubtful label
    group: np.ndarray  # (N,) FairFace's seven groups, for measuring fairness only

    def __len__(self) -> int:
        return len(self.name)

    def __getitem__(self, rows: np.ndarray | slice) -> Labels:
        return Labels(*(getattr(self, column.name)[rows] for column in fields(self)))


def load_labels(data: Path, split: Literal["train", "val"]) -> Labels:
    """Read one split's labels, as float32."""
    path = data / "faces" / "labels.npz"
    if not path.is_file():
        raise BadInput(f"{path} is missing; give the data folder that holds faces/")
    with np.load(path) as stored:
        rows = np.char.startswith(stored["name"], f"{split}-")
        expression = np.zeros((rows.sum(), len(EXPRESSION_NAMES)), np.float32)
        expression[:, [EXPRESSION_INDEX[name] for name in stored["expression_names"]]] = stored["expression"][rows]
        points, angles, disagreement = (
            stored[key][rows].astype(np.float32) for key in ("points", "yaw_pitch_roll", "disagreement")
        )
        return Labels(stored["name"][rows], points, expression, angles, disagreement, stored["group"][rows])


def load_pictures(data: Path, names: Iterable[str]) -> np.ndarray:
    """Decode the named pictures into an (N, 160, 160) uint8 array, in the order given."""
    names = list(names)
    pictures = np.empty((len(names), PICTURE_SIDE, PICTURE_SIDE), np.uint8)
    missing = set(names)
    for path in sorted((data / "faces").glob("faces-*.zip")):
        with zipfile.ZipFile(path) as archive:
            here = missing.intersection(archive.namelist())
            for row, name in enumerate(names):
                if name in here:
                    picture = cv2.imdecode(np.frombuffer(archive.read(name), np.uint8), cv2.IMREAD_GRAYSCALE)
                    if picture is None:
                        raise BadInput(f"{name} in {path} is damaged; copy the archive again")
                    pictures[row] = picture
            missing -= here
    if missing:
        raise BadInput(f"{min(missing)} is in no archive of {data / 'faces'}; copy the folder again")
    return pictures
