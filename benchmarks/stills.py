"""The sets of photos. Each function gives the bench's half, as BGR pictures."""

import csv
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.bench import FPS, Bench
from benchmarks.clips import resized, with_noise
from benchmarks.engines import OURS
from facewire_train.annotations import read_points
from facewire_train.faces import Labels, load_labels, load_pictures
from facewire_train.marked import find_marks
from tracker.capture.pictures import list_pictures, read_picture

_CUT_SIDE, _CUT_SIDE_IN_FACES = 384, 2.0
_LONGEST_SIDE = 1280  # of a whole photo
_CK_BORDER = 32  # its crops end at the cheeks
_JAFFE_CODES = {"AN": "anger", "DI": "disgust", "SA": "sadness", "HA": "happiness", "SU": "surprise"}
_LONDON_SIDE = 480
_NEUTRAL_FRAMES, _POSED_FRAMES, _CAMERA_NOISE = 45, 8, 2


class Marked(NamedTuple):
    picture: np.ndarray
    points: np.ndarray  # (68, 2) pixels


class Posed(NamedTuple):
    emotion: str
    neutral: np.ndarray
    picture: np.ndarray


class Pointing(NamedTuple):
    series: str  # two digits for the person, and one for the sitting
    pitch: int  # degrees as asked of the person, in our signs
    yaw: int
    picture: np.ndarray


def marked_photos(bench: Bench) -> Iterator[Marked]:
    """300-W common at full size. Helen's photos of one group share the first part of their name."""
    helen = bench.half_of(list_pictures(bench.extra_path("helen")), lambda path: path.stem.partition("_")[0])
    lfpw = bench.half_of(list_pictures(bench.extra_path("lfpw")))
    for path, marks in find_marks(bench.some(helen + lfpw)).items():
        photo = read_picture(path, colour=True)
        yield Marked(photo, read_points(marks, (photo.shape[1], photo.shape[0])))


def whole_photo(marked: Marked) -> Marked:
    return _scaled(marked, min(1, _LONGEST_SIDE / max(marked.picture.shape)))


def cut_around_face(marked: Marked, cut_side: int = _CUT_SIDE) -> Marked:
    photo, points = marked
    side = round(_CUT_SIDE_IN_FACES * np.ptp(points, axis=0).max())
    corner = np.rint((points.min(0) + points.max(0) - side) / 2)
    shift = np.c_[np.eye(2), -corner]
    cut = cv2.warpAffine(photo, shift, (side, side), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    return _scaled(Marked(cut, points - corner), cut_side / side)


def _scaled(marked: Marked, scale: float) -> Marked:
    photo, points = marked
    size = (round(photo.shape[1] * scale), round(photo.shape[0] * scale))
    return Marked(resized(photo, size), (points + 0.5) * size / photo.shape[1::-1] - 0.5)


def aflw_photos(bench: Bench) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the photos and their yaws. They are dealt out by the size of the yaw, so each half has steep ones."""
    folder = bench.extra_path("aflw")
    with (bench.data / "aflw-val-yaw.csv").open(newline="") as file:
        yaws = {row["file"]: float(row["yaw"]) for row in csv.DictReader(file)}
    names = bench.half_of(yaws, lambda name: (abs(yaws[name]), name))
    return [read_picture(folder / name, colour=True) for name in names], np.array([yaws[name] for name in names])


def ck_faces(bench: Bench) -> list[Posed]:
    folder = bench.extra_path("ck")
    neutrals = {path.name[:8]: path for path in list_pictures(folder / "neutral")}
    paths = [path for emotion in _JAFFE_CODES.values() for path in list_pictures(folder / emotion)]

    def load(path: Path) -> np.ndarray:
        border = _CK_BORDER
        return cv2.copyMakeBorder(read_picture(path, colour=True), border, border, border, border, cv2.BORDER_REPLICATE)

    chosen = bench.half_of(paths, lambda path: path.name[:4])
    return [Posed(path.parent.name, load(neutrals[path.name[:8]]), load(path)) for path in chosen]


def jaffe_faces(bench: Bench) -> list[Posed]:
    paths = bench.half_of(list_pictures(bench.extra_path("jaffe")), lambda path: path.name[:2])
    neutrals = {path.name[:2]: read_picture(path, colour=True) for path in paths if path.name[3:6] == "NE1"}
    return [
        Posed(emotion, neutrals[path.name[:2]], read_picture(path, colour=True))
        for path in paths
        if (emotion := _JAFFE_CODES.get(path.name[3:5]))
    ]


def london_photos(bench: Bench, view: str) -> list[np.ndarray]:
    """`view` is a folder's name, such as `neutral_left_profile`. Every view has the same people in the same order."""
    paths = bench.some(bench.half_of(list_pictures(bench.extra_path(f"london/{view}"))))
    halved = (np.asarray(cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_2)) for path in paths)
    return [cv2.resize(photo, (_LONDON_SIDE, _LONDON_SIDE)) for photo in halved]


def pointing_photos(bench: Bench) -> list[Pointing]:
    """Of people 5 to 8; training may use the others."""
    with zipfile.ZipFile(bench.data / "pointing" / "pictures.zip") as archive:
        names = (re.fullmatch(r"person(0[5-8]\d)\d\d([+-]\d+)([+-]\d+)\.webp", name) for name in archive.namelist())
        return [
            Pointing(name[1], -int(name[2]), -int(name[3]), _decoded(archive.read(name[0])))
            for name in bench.half_of(filter(None, names), lambda name: name[1][:2])
        ]


def _decoded(file: bytes) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR))


def room_paths(bench: Bench) -> list[Path]:
    return bench.half_of(list_pictures(bench.extra_path("rooms")), lambda path: int(path.name.partition("_")[0]))


def held_out_labels(bench: Bench) -> Labels:
    labels = load_labels(bench.data, "val")
    return labels[np.isin(labels.name, bench.half_of(labels.name.tolist()))]


def held_out_pictures(bench: Bench, labels: Labels) -> Iterator[np.ndarray]:
    return (cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR) for grey in load_pictures(bench.data, labels.name))


def read_after_rest(bench: Bench, neutral: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Show a resting face long enough to be learned, then another picture. Return our last READING of each."""
    frames = with_noise([neutral] * _NEUTRAL_FRAMES + [picture] * _POSED_FRAMES, _CAMERA_NOISE)
    return bench.follow(OURS, frames, FPS)[[_NEUTRAL_FRAMES - 1, -1]]
