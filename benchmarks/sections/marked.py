"""300-W "common": 554 photos whose 68 points the iBUG group marked."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.bench import Bench
from benchmarks.clips import resized
from benchmarks.metrics import FAILURE, landmark_errors, nearest_faces
from benchmarks.report import Figures, Table, Target
from facewire_train.annotations import read_points
from facewire_train.marked import find_marks
from tracker.capture.pictures import list_pictures, read_picture

_SIDE = 384  # of the square cut around the marked face
_SIDE_IN_FACES = 2.0
_LONGEST_SIDE = 1280  # of a whole photo
_MOST_FACES = 8


def run(bench: Bench) -> Iterator[Table]:
    photos = [path for name in ("helen", "lfpw") for path in list_pictures(bench.extra_path(name))]
    marks = find_marks(bench.some(photos))
    cuts, cut_points, whole_points = [], [], []

    def whole_photos() -> Iterator[np.ndarray]:
        """Each photo is decoded once, for both uses."""
        for path, marks_path in marks.items():
            photo, points = _load(path, marks_path)
            cut, in_cut = _cut_around(photo, points)
            photo, points = _scaled(photo, points, min(1, _LONGEST_SIDE / max(photo.shape)))
            cuts.append(cut)
            cut_points.append(in_cut)
            whole_points.append(points)
            yield photo

    whole = _errors(bench.read_stills(whole_photos(), _MOST_FACES), whole_points)
    cut = _errors(bench.read_stills(cuts, 2), cut_points)
    figures = Figures(f"300-W common, {len(cuts)} photos")
    for name, errors, targets in (
        ("Cut around the face", cut, (Target("≤", 2.33), Target("≤", 1))),
        ("Whole photo", whole, (None, None)),
    ):
        figures.add(
            f"{name}: median error", {engine: np.median(each) for engine, each in errors.items()}, targets[0], 3
        )
        figures.add(
            f"{name}: failures", {engine: (each > FAILURE).sum() for engine, each in errors.items()}, targets[1], 0
        )
    yield figures


def _errors(readings: dict[str, np.ndarray], points: list[np.ndarray]) -> dict[str, np.ndarray]:
    truth = np.array(points)
    return {engine: landmark_errors(nearest_faces(faces, truth)["points"], truth) for engine, faces in readings.items()}


def _load(path: Path, marks_path: Path) -> tuple[np.ndarray, np.ndarray]:
    photo = read_picture(path, colour=True)
    return photo, read_points(marks_path, (photo.shape[1], photo.shape[0]))


def _scaled(photo: np.ndarray, points: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    size = (round(photo.shape[1] * scale), round(photo.shape[0] * scale))
    return resized(photo, size), (points + 0.5) * size / photo.shape[1::-1] - 0.5


def _cut_around(photo: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    side = round(_SIDE_IN_FACES * np.ptp(points, axis=0).max())
    corner = np.rint((points.min(0) + points.max(0) - side) / 2)
    shift = np.c_[np.eye(2), -corner]
    cut = cv2.warpAffine(photo, shift, (side, side), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    return _scaled(cut, points - corner, _SIDE / side)
