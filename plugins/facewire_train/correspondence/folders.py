"""What the marking tools keep in a folder of pictures: new marks files, and the list of those not checked yet."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from facewire_train.annotations import Contour, read_contours
from tracker.errors import BadInput
from tracker.files import replacing
from tracker.scheme import CONTOURS, POINT_COUNT, RIGHT_PUPIL

DOUBTS_NAME = "doubts.json"


class _Doubts(msgspec.Struct):
    version: Literal[1]
    doubts: dict[str, float]  # by `label`, the most doubtful first


def label(picture: Path) -> str:
    """Return a file's name as valid Unicode, whatever bytes it has."""
    return picture.name.encode(errors="backslashreplace").decode()


def new_marks_paths(pictures: Sequence[Path]) -> dict[Path, Path]:
    """Return where each picture's first marks go: NAME.pts, or NAME.jpg.pts if two pictures share a NAME."""
    uses = Counter(picture.stem.casefold() for picture in pictures)
    return {
        picture: picture.with_name(f"{picture.stem if uses[picture.stem.casefold()] == 1 else picture.name}.pts")
        for picture in pictures
    }


def contours_of(marks_file: Path | None, count: int) -> list[Contour]:
    """Return the lines that a marks file names or, for 68 or 70 points, those of the standard scheme."""
    named = read_contours(marks_file) if marks_file else []
    return named or (list(CONTOURS) if count in (RIGHT_PUPIL, POINT_COUNT) else [])


def read_doubts(folder: Path) -> dict[str, float]:
    path = folder / DOUBTS_NAME
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig", "replace"), type=_Doubts).doubts
    except FileNotFoundError:
        return {}
    except msgspec.DecodeError as error:
        raise BadInput(f"{path} is not a list made by 'facewire train correspond' ({error}); move it away") from None


def write_doubts(folder: Path, doubts: Mapping[str, float]) -> None:
    ranked = dict(sorted(doubts.items(), key=lambda entry: -entry[1]))
    with replacing(folder / DOUBTS_NAME) as scratch:
        scratch.write_bytes(msgspec.json.format(msgspec.json.encode(_Doubts(1, ranked))) + b"\n")
