"""What the marking tools keep in a folder of pictures: new marks files, and the lists of unchecked and skipped ones."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from tracker.errors import BadInput
from tracker.files import replacing
from tracker.text import printable

DOUBTS_NAME = "doubts.json"
SKIPPED_NAME = "skipped-pictures.json"


class _Doubts(msgspec.Struct):
    version: Literal[1]
    doubts: dict[str, float]  # by `label`, the most doubtful first


class _Skipped(msgspec.Struct):
    version: Literal[1]
    skipped: list[str]  # by `label`


def label(picture: Path) -> str:
    """Return a file's name as valid Unicode, whatever bytes it has."""
    return printable(picture.name)


def new_marks_paths(pictures: Sequence[Path]) -> dict[Path, Path]:
    """Return where each picture's first marks go: NAME.pts, or NAME.jpg.pts if two pictures share a NAME."""
    uses = Counter(name.casefold() for picture in pictures for name in (picture.stem, picture.name))
    return {
        picture: picture.with_name(f"{picture.stem if uses[picture.stem.casefold()] == 1 else picture.name}.pts")
        for picture in pictures
    }


def read_doubts(folder: Path) -> dict[str, float]:
    record = read_record(folder / DOUBTS_NAME, _Doubts)
    return record.doubts if record else {}


def write_doubts(folder: Path, doubts: Mapping[str, float]) -> None:
    write_record(folder / DOUBTS_NAME, _Doubts(1, dict(sorted(doubts.items(), key=lambda entry: -entry[1]))))


def read_skipped(folder: Path) -> set[str]:
    record = read_record(folder / SKIPPED_NAME, _Skipped)
    return set(record.skipped) if record else set()


def write_skipped(folder: Path, skipped: Iterable[str]) -> None:
    write_record(folder / SKIPPED_NAME, _Skipped(1, sorted(skipped)))


def read_record[Record: msgspec.Struct](path: Path, kind: type[Record]) -> Record | None:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig", "replace"), type=kind)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise BadInput(f"{path} is not as this version of Facewire writes it ({error}); move it away") from None


def encode_record(record: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record)) + b"\n"


def write_record(path: Path, record: msgspec.Struct) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(encode_record(record))
