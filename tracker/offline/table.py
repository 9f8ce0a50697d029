"""Results as CSV rows."""

import csv
import difflib
import io
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from tracker.errors import BadInput
from tracker.offline.options import Options
from tracker.results import Face, Gaze, Pose, Result
from tracker.scheme import EXPRESSION_NAMES, POINT_COUNT, VISEME_NAMES

_FIRST_COLUMNS = ["source", "version", "run", "frame", "time_ns", "size.width", "size.height", "model", "mirrored"]
_FIRST_COLUMNS += ["state", "id", "primary"]
_PIXELS, _DEGREES, _METRES, _SHARES, _DEVIATIONS = 2, 3, 5, 4, 3  # decimals, each well under the tracker's own noise
_EXTRAS = {"landmarks_3d": (POINT_COUNT, "xyz", _METRES), "matrix": (4, "0123", _METRES), "mesh": (478, "xyz", _PIXELS)}


class Layout(NamedTuple):
    """How many numbers a model gives for a face."""

    points: int
    view: int
    shape: int
    extras: tuple[str, ...] = ()

    @classmethod
    def of(cls, face: Face) -> Self:
        return cls(len(face.landmarks), len(face.ispm.pose), len(face.ispm.shape), face.extras.published)

    def columns(self) -> Iterator[tuple[str, int]]:
        """Yield each number's name and decimals, in the order of `_numbers`."""

        def under(key: str, names: Iterable[object], decimals: int) -> Iterator[tuple[str, int]]:
            return ((f"{key}.{name}", decimals) for name in names)

        yield "confidence", _SHARES
        yield from under("box", ("x", "y", "width", "height"), _PIXELS)
        yield from under("landmarks", (f"{point}.{axis}" for point in range(self.points) for axis in "xy"), _PIXELS)
        for pose in ("pose", "relative_pose"):
            yield from (*under(pose, Pose._fields[:3], _DEGREES), *under(pose, Pose._fields[3:], _METRES))
        yield from under("gaze", Gaze._fields, _DEGREES)
        yield from under("expression", EXPRESSION_NAMES, _SHARES)
        yield from under("ispm.pose", range(self.view), _SHARES)
        yield from under("ispm.shape", range(self.shape), _DEVIATIONS)
        yield from under("visemes", VISEME_NAMES, _SHARES)
        yield from under("visibility", range(self.points), 2)
        for name in self.extras:
            rows, cells, decimals = _EXTRAS[name]
            yield from under(name, (f"{row}.{cell}" for row in range(rows) for cell in cells), decimals)


def _numbers(face: Face) -> np.ndarray:
    moves = [*face.pose, *face.relative_pose, *face.gaze, *face.expression.values()]
    moves += [*face.ispm.pose, *face.ispm.shape, *face.visemes.values()]
    # The first release's takes have no visibility, so its cells stay empty.
    visibility = face.visibility if face.visibility.shape == face.landmarks.shape[:1] else face.landmarks[:, 0] * np.nan
    extras = (getattr(face, name).ravel() for name in face.extras.published)
    return np.concatenate([[face.confidence, *face.box], face.landmarks.ravel(), moves, visibility, *extras])


class Table:
    def __init__(self, layout: Layout, options: Options) -> None:
        names, decimals = zip(*layout.columns(), strict=True)
        self._layout, self._names, self._empty_rows = layout, [*_FIRST_COLUMNS, *names], options.empty_rows
        self._scales = 10.0 ** np.array(decimals if options.decimals is None else options.decimals)
        self._chosen = _choose(self._names, options.columns) if options.columns else None

    def header(self) -> bytes:
        return self._row([name.encode() for name in self._names])

    def encode(self, result: Result, source: str) -> bytes:
        if not (result.faces or self._empty_rows):
            return b""
        start = [_text(source), *_cells([result.version]), _text(result.run)]
        start += _cells([result.frame, result.time_ns, *result.size])
        start += [_text(result.model), *_cells([result.mirrored]), result.state.encode()]
        if not result.faces:
            return self._row(start + [b""] * (len(self._names) - len(start)))
        if any(Layout.of(face) != self._layout for face in result.faces):
            raise BadInput(f"{source} has faces from another model than the table's; give it a table of its own")
        tails = (_joined_cells([face.id, face.primary, *self._rounded(face)]) for face in result.faces)
        return b"".join(self._row(start + (tail.split(b",") if self._chosen else [tail])) for tail in tails)

    def _rounded(self, face: Face) -> list[float]:
        return (np.rint(_numbers(face) * self._scales) / self._scales + 0.0).tolist()  # the sum leaves no negative zero

    def _row(self, cells: list[bytes]) -> bytes:
        return b",".join(cells if self._chosen is None else [cells[index] for index in self._chosen]) + b"\r\n"


def _choose(names: list[str], patterns: Iterable[str]) -> list[int]:
    """Return the places of the columns that the patterns name or lie above, in the patterns' order."""
    chosen: list[int] = []
    for pattern in patterns:
        found = [at for at, name in enumerate(names) if fnmatchcase(f"{name}.".lower(), f"{pattern}.*".lower())]
        if not found:
            known = [*names, *{name.partition(".")[0] for name in names}]
            close = [name for name in names if name.lower().endswith(f".{pattern}".lower())]
            close = close or difflib.get_close_matches(pattern[:80], known, 1)
            advice = f"did you mean {close[0]}?" if close else "give names such as frame, pose or expression.jawOpen"
            raise BadInput(f"no column is called {pattern[:80]!r}; {advice}")
        chosen += found
    return list(dict.fromkeys(chosen))


def _cells(numbers: list[Any]) -> list[bytes]:
    return _joined_cells(numbers).split(b",")


def _joined_cells(numbers: list[Any]) -> bytes:
    """JSON writes numbers as CSV does, and many times faster."""
    return msgspec.json.encode(numbers)[1:-1].replace(b"null", b"")


@lru_cache(64)
def _text(text: str) -> bytes:
    """Keep a spreadsheet from running a file's name as a formula."""
    if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")):
        text = f"'{text}"
    line = io.StringIO()
    # Where the list separator is a semicolon or a tab, a spreadsheet would start a new cell at one.
    csv.writer(line, quoting=csv.QUOTE_ALL if ";" in text or "\t" in text else csv.QUOTE_MINIMAL).writerow([text])
    return line.getvalue().removesuffix("\r\n").encode() if text else b""
