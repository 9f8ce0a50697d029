"""A folder of pictures and their marks, as the page reads and changes it."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from facewire_train.annotations import Size, read_points, write_points
from facewire_train.correspondence.folders import contours_of, label, new_marks_paths, read_doubts, write_doubts
from facewire_train.correspondence.starts import MAX_FACES, between_faces, between_pictures, find_face
from facewire_train.marked import find_marks
from tracker.capture.pictures import list_pictures, read_picture
from tracker.errors import BadInput
from tracker.pipeline import Tracker

Points = list[tuple[float, float] | None]  # pixels; None is a missing point

_SAME_POINT = 1e-3  # pixels; files round a little


class Entry(msgspec.Struct):
    id: str
    name: str
    state: Literal["unmarked", "learned", "marked"]
    doubt: float | None


class Sheet(msgspec.Struct):
    """One picture's points."""

    size: Size
    points: Points
    source: Literal["file", "tracker", "no_face"]
    revision: str  # changes whenever the file does; empty while there is none
    contours: list[tuple[list[int], bool]]
    sets_scheme: bool  # no other picture has marks, so points may be added and removed


class Conflict(Exception):
    """The marks file has changed since the page read it."""


class Album:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.pictures: dict[str, Path] = {}
        self.entries()
        self._tracker = Tracker(max_faces=MAX_FACES)

    def entries(self) -> list[Entry]:
        """List the folder afresh: learned marks first, the most doubtful at the top, and the rest by name."""
        pictures = list_pictures(self.folder)
        # An id covers the whole path, so that an edit kept by the browser can never land in another folder.
        self.pictures = {_digest(os.fsencode(picture)): picture for picture in pictures}
        marks, doubts = find_marks(pictures), read_doubts(self.folder)
        entries = []
        for key, picture in self.pictures.items():
            doubt = doubts.get(label(picture)) if picture in marks else None
            state: Literal["learned", "marked"] = "marked" if doubt is None else "learned"
            entries.append(Entry(key, label(picture), state if picture in marks else "unmarked", doubt))
        return sorted(entries, key=lambda entry: (entry.doubt is None, -(entry.doubt or 0)))

    def read(self, picture: Path) -> Sheet:
        grey = read_picture(picture)
        marks = find_marks(self.pictures.values())
        file = marks.pop(picture, None)
        source: Literal["file", "tracker", "no_face"] = "file"
        revision, lines_from = _revision(file), file
        if file:
            points = read_points(file, _size(grey), allow_missing=True)
        else:
            face = find_face(self._tracker, grey)
            points, lines_from = self._propose(grey, face, marks)
            source = "no_face" if face is None else "tracker"
        contours = [(indices.tolist(), closed) for indices, closed in contours_of(lines_from, len(points))]
        listed: Points = [None if np.isnan([x, y]).any() else (x, y) for x, y in points.tolist()]
        return Sheet(_size(grey), listed, source, revision, contours, not marks)

    def save(self, picture: Path, points: Points, revision: str) -> str:
        """Write the points, unless the file is no longer at `revision`. Return its new revision."""
        shape = np.array([point or (np.nan, np.nan) for point in points])
        file = find_marks([picture]).get(picture)
        size = _size(read_picture(picture))
        old = read_points(file, size, allow_missing=True) if file else shape[:0]
        # A page that closed before it had the answer sends the same edit again.
        if old.shape != shape.shape or not np.allclose(old, shape, rtol=0, atol=_SAME_POINT, equal_nan=True):
            if file and _revision(file) != revision:
                raise Conflict
            contours = contours_of(file if len(old) == len(shape) else None, len(shape))
            file = file or new_marks_paths(list(self.pictures.values()))[picture]
            write_points(file, shape, size, contours=contours, picture=picture.name)
        doubts = read_doubts(self.folder)
        if doubts.pop(label(picture), None) is not None:
            write_doubts(self.folder, doubts)
        return _revision(file)

    def _propose(
        self, grey: np.ndarray, face: np.ndarray | None, marks: dict[Path, Path]
    ) -> tuple[np.ndarray, Path | None]:
        """Return points for an unmarked picture in the scheme that the folder uses, and the file that shows it."""
        doubts = read_doubts(self.folder)
        for other in sorted(marks, key=lambda picture: doubts.get(label(picture), -1.0)):
            with suppress(BadInput):  # the page reports it when that picture is opened
                example = read_picture(other)
                points = read_points(marks[other], _size(example))
                example_face = None if face is None else find_face(self._tracker, example, near=points)
                if face is not None and example_face is not None:
                    return between_faces(points, example_face, face), marks[other]
                return between_pictures(points, example, grey), marks[other]
        return (np.empty((0, 2)) if face is None else face), None


def _size(picture: np.ndarray) -> Size:
    return picture.shape[1], picture.shape[0]


def _revision(file: Path | None) -> str:
    if file is None:
        return ""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
