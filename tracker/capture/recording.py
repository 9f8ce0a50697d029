"""What videos, picture files and takes have in common."""

import stat
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from tracker.capture.frames import Frame, Pixels, Recorded
from tracker.errors import BadInput

USUAL_RATE = 30.0


class Shot(NamedTuple):
    """A frame whose pixels are made on request, in grey, in colour or both."""

    number: int
    time_s: float
    pixels: Pixels
    recorded: Recorded | None = None


class Recording:
    """An open file, whose frames are read once: by iterating, or with `read`."""

    rate = USUAL_RATE  # frames a second
    declared_frames = 0  # 0 if unknown
    stills = False  # its frames are unrelated to each other, as pages are

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Shot]:
        """Raises `BadInput` if there is no frame at all."""
        raise NotImplementedError

    def read(self) -> Frame | None:
        """Return the next frame in grey, or None at the end."""
        shot = next(self._unread, None)
        return Frame(shot.number, shot.time_s, shot.pixels(False), shot.pixels, shot.recorded) if shot else None

    def report_damage(self) -> None:
        """After the last frame, warn if the file held fewer than it should."""

    def close(self) -> None:
        raise NotImplementedError

    @cached_property
    def _unread(self) -> Iterator[Shot]:
        return iter(self)


def file_size(path: Path) -> int:
    """Return the size of a file that can be read and holds something, or raise `BadInput`."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):  # opening a pipe could wait for ever
            raise BadInput(f"{path} is not a regular file; give a video or a picture")
        path.open("rb").close()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}; check the path and its permissions") from None
    if not found.st_size:
        raise BadInput(f"{path} is empty; copy or record it again")
    return found.st_size
