"""Folders of pictures, each with a `.pts` or `.asf` file of the same name."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facewire_train.annotations import SUFFIXES, read_points
from tracker.capture.pictures import list_pictures, read_picture
from tracker.errors import BadInput


class Marked(NamedTuple):
    path: Path  # of the picture
    picture: np.ndarray  # (height, width, 3) BGR
    points: np.ndarray  # (points, 2) pixels


def find_marks(pictures: Iterable[Path]) -> dict[Path, Path]:
    """Return the marks file of each picture that has one. Where there are two, `.pts` wins."""
    pictures = list(pictures)
    beside = {
        (file.with_suffix(""), file.suffix.lower()): file
        for folder in {picture.parent for picture in pictures}
        for file in sorted(folder.iterdir())
    }
    return {
        picture: marks
        for picture in pictures
        for suffix in reversed(SUFFIXES)
        if (marks := beside.get((picture.with_suffix(""), suffix)) or beside.get((picture, suffix)))
    }


def iter_marked(folder: Path, *, allow_missing: bool = False, limit: int | None = None) -> Iterator[Marked]:
    """Yield a folder's marked pictures in name order. Every file is checked before the first is yielded."""
    marks = find_marks(list_pictures(folder))
    if not marks:
        raise BadInput(f"{folder} has no picture with a .pts or .asf file of the same name; mark some first")
    if limit is not None and len(marks) > limit:
        raise BadInput(f"{folder} has {len(marks)} marked pictures, over the limit of {limit}; use fewer")
    counts = {file: len(read_points(file, (1, 1), allow_missing=allow_missing)) for file in marks.values()}
    usual = Counter(counts.values()).most_common(1)[0][0]
    for file, count in counts.items():
        if count != usual:
            raise BadInput(f"{file} has {count} points and most others have {usual}; mark all pictures alike")
    for path, file in marks.items():
        picture = read_picture(path, colour=True)
        height, width = picture.shape[:2]
        yield Marked(path, picture, read_points(file, (width, height), allow_missing=allow_missing))
