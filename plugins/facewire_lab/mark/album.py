"""A folder of pictures and their marks, as the page reads and changes it."""

import hashlib
import os
from copy import deepcopy
from pathlib import Path

import msgspec
import numpy as np

from facewire_lab.mark.guesses import Guesser, as_in_another, count_points, keep_own
from facewire_lab.mark.marks import Edit, Marks, Place, Status, as_array, as_places, merge, same_place
from facewire_lab.mark.set_changes import MarksFile, SetChange, finish_change
from facewire_train.annotations import Size, read_contours, read_points, write_points
from facewire_train.correspondence import folders
from facewire_train.correspondence.folders import label
from facewire_train.marked import find_marks, marks_owners
from facewire_train.point_set import POINT_SET_NAME, Line, PointSet, read_point_set
from tracker.capture.pictures import list_pictures, read_picture
from tracker.errors import BadInput
from tracker.scheme import POINT_COUNT


class Entry(msgspec.Struct):
    id: str
    name: str
    status: Status
    doubt: float | None  # 0 if only a point that was added to the folder is unchecked
    skipped: bool
    stamp: str  # changes whenever the picture's sheet may have


class Sheet(msgspec.Struct):
    """All that the page shows of one picture."""

    marks: Marks
    size: Size
    lines: list[Line]
    set_size: int
    last_removed: int | None


class Album:
    """Other programs change the folder too, so each request begins with `look`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._guesser = Guesser()
        self._guessed_set: tuple[object, PointSet | None] = None, None  # and the files that it was guessed from
        self.look()

    def look(self) -> None:
        finish_change(self.folder)
        pictures = list_pictures(self.folder)
        # An id covers the whole path, so that an edit kept by the browser can never land in another folder.
        self.pictures = {_digest(os.fsencode(picture)): picture for picture in pictures}
        self._stored = read_point_set(self.folder)
        self._skipped = folders.read_skipped(self.folder)
        guessed = [name for point in self._stored.points for name in point.guessed] if self._stored else []
        self._doubts = dict.fromkeys(guessed, 0.0) | folders.read_doubts(self.folder)
        marks = find_marks(pictures)
        by_trust = sorted(marks, key=lambda path: (label(path) in self._skipped, self._doubts.get(label(path), -1)))
        self._marks = {picture: marks[picture] for picture in by_trust}

    def entries(self) -> list[Entry]:
        """List learned marks first, the most doubtful at the top, and the rest by name."""
        entries, set_stamp = [], _stamp(self.folder / POINT_SET_NAME)
        for key, picture in self.pictures.items():
            state = self._state(picture)
            stamp = _digest(repr((state, set_stamp, _stamp(picture), _stamp(self._marks.get(picture)))).encode())
            entries.append(Entry(key, label(picture), *state, stamp))
        return sorted(entries, key=lambda entry: (entry.doubt is None or entry.skipped, -(entry.doubt or 0)))

    def read(self, picture: Path) -> Sheet:
        """An unmarked picture gets the tracker's points or, if it shows no face, missing ones."""
        grey, file = read_picture(picture), self._marks.get(picture)
        face = None if file else self._guesser.face(grey)
        point_set = self._point_set(on_face=face is not None)
        if file:
            places = _read_places(file, _size(grey), point_set)
        elif face is None:
            places = dict.fromkeys(point_set.ids)
        else:
            places = _named(point_set, self._guesser.on_face(face, point_set, self._marks))
        marks = Marks(list(places), list(places.values()), *self._state(picture))
        marks.suffix = ".asf" if file and file.suffix.lower() == ".asf" else ".pts"
        removed = point_set.removed[-1].id if point_set.removed else None
        return Sheet(marks, _size(grey), point_set.lines, len(point_set.points), removed)

    def propose(self, picture: Path) -> dict[int, Place]:
        """Return the folder's points for a picture, with or without a face, keeping those of its marks that match."""
        grey, point_set = read_picture(picture), self._point_set()
        if (face := self._guesser.face(grey)) is not None:
            points = self._guesser.on_face(face, point_set, self._marks)
        else:
            points = as_in_another(grey, len(point_set.points), self._marks)
        if file := self._marks.get(picture):
            points = keep_own(read_points(file, _size(grey), allow_missing=True), points)
        return _named(point_set, points)

    def save(self, picture: Path, edit: Edit) -> None:
        """Raise `Conflict` if something else has changed the same points."""
        name, after = label(picture), edit.after
        if not edit.moves_nothing():
            self._save_points(picture, edit)
        if after.skipped != edit.before.skipped:
            folders.write_skipped(self.folder, self._skipped | {name} if after.skipped else self._skipped - {name})

    def add_point(self, picture: Path, shown: Marks, place: Place) -> int:
        """Add a point to the whole folder, and return its id. An unmarked picture is saved as it is `shown`."""
        point_set = self._point_set(on_face=bool(shown.ids))
        change, file = SetChange(self.folder, point_set, self._marks), self._file_for(picture, shown)
        if file not in change.files:
            points = as_array(self._in_order(picture, shown.places, point_set))
            change.files[file] = MarksFile(picture, _size(read_picture(picture)), points)
        return change.add(file, as_array([place])[0])

    def remove_point(self, point_id: int) -> None:
        SetChange(self.folder, self._point_set(), self._marks).remove(point_id)

    def restore_point(self, point_id: int) -> None:
        change = SetChange(self.folder, self._point_set(on_face=False), self._marks)
        change.restore(point_id, lambda picture: self._guesser.face(read_picture(picture)))

    def _state(self, picture: Path) -> tuple[Status, float | None, bool]:
        doubt = self._doubts.get(label(picture)) if picture in self._marks else None
        status: Status = "unmarked" if picture not in self._marks else "marked" if doubt is None else "learned"
        return status, doubt, label(picture) in self._skipped

    def _point_set(self, on_face: bool = True) -> PointSet:
        """A folder without any marks begins with the tracker's points on a face, and with none on anything else."""
        stored, files = self._stored, self._marks.values()
        if stored and stored.points and any(count_points(file) == len(stored.points) for file in files):
            return stored
        stamps = {file: _stamp(file) for file in files}
        if stamps != self._guessed_set[0]:
            self._guessed_set = stamps, self._guesser.point_set(self._marks)
        if guessed := self._guessed_set[1]:
            return deepcopy(guessed)
        if stored and (stored.points or not on_face):
            return stored
        return PointSet.following(range(POINT_COUNT if on_face else 0))

    def _save_points(self, picture: Path, edit: Edit) -> None:
        after, point_set, size = edit.after, self._point_set(), _size(read_picture(picture))
        file = self._file_for(picture, after)
        on_disk = _read_places(file, size, point_set) if picture in self._marks else {}
        places = merge(edit, on_disk) if on_disk else after.places
        if after.status == "unmarked":
            self._unmark(picture)
            return self._set_doubt(picture, None)
        points = [places[point] for point in after.ids] if after.is_odd else self._in_order(picture, places, point_set)
        if not any(points):
            raise BadInput("there are no points to save; place some, or skip the picture")
        if point_set is not self._stored:
            folders.write_record(self.folder / POINT_SET_NAME, point_set)
        if after.status == "learned":  # before the points, so that they never pass for checked ones
            self._set_doubt(picture, after.doubt or 0.0)
        if len(points) != len(on_disk) or not all(map(same_place, points, on_disk.values(), strict=True)):
            contours = read_contours(file) if len(points) == len(on_disk) else []
            contours = contours or ([] if after.is_odd else point_set.contours)
            write_points(file, as_array(points), size, contours=contours, picture=picture.name)
        if after.status == "marked":
            self._set_doubt(picture, None)

    def _in_order(self, picture: Path, places: dict[int, Place], point_set: PointSet) -> list[Place]:
        """Points that were added to the folder after the page read it are filled in."""
        if not places.keys() >= set(point_set.ids):
            places = self.propose(picture) | places
        return [places[point] for point in point_set.ids]

    def _file_for(self, picture: Path, marks: Marks) -> Path:
        fresh = folders.new_marks_paths(list(self.pictures.values()))[picture]
        return self._marks.get(picture) or fresh.with_suffix(marks.suffix)

    def _unmark(self, picture: Path) -> None:
        for file, owner in marks_owners(self.folder).items():
            if owner == picture and file != self._marks[picture]:  # undo could not bring it back
                file.replace(file.with_name(f"{file.name}.unmarked"))
        if picture in self._marks:
            self._marks[picture].unlink()

    def _set_doubt(self, picture: Path, doubt: float | None) -> None:
        name, doubts = label(picture), folders.read_doubts(self.folder)
        if doubt is not None:
            folders.write_doubts(self.folder, doubts | {name: doubt})
            return
        if doubts.pop(name, None) is not None:
            folders.write_doubts(self.folder, doubts)
        stored = read_point_set(self.folder)
        if stored and any(name in point.guessed for point in stored.points):
            for point in stored.points:
                point.guessed = [other for other in point.guessed if other != name]
            folders.write_record(self.folder / POINT_SET_NAME, stored)


def _read_places(file: Path, size: Size, point_set: PointSet) -> dict[int, Place]:
    points = read_points(file, size, allow_missing=True)
    if len(points) == len(point_set.points):
        return _named(point_set, points)
    return {-1 - index: place for index, place in enumerate(as_places(points))}


def _named(point_set: PointSet, points: np.ndarray) -> dict[int, Place]:
    return dict(zip(point_set.ids, as_places(points), strict=True))


def _size(picture: np.ndarray) -> Size:
    return picture.shape[1], picture.shape[0]


def _stamp(file: Path | None) -> tuple[int, ...]:
    try:
        found = file.stat() if file else None
    except OSError:
        found = None
    return (found.st_ino, found.st_size, found.st_ctime_ns, found.st_mtime_ns) if found else ()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
