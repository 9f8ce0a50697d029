"""Results as JSON lines and as CSV rows."""

import csv
import io
from collections.abc import Iterator
from typing import Any

import msgspec

from tracker.results import Face, Gaze, Pose, Result
from tracker.scheme import EXPRESSION_NAMES

_FRAME_COLUMNS = (
    "source",
    "version",
    "run",
    "frame",
    "time_ns",
    "size.width",
    "size.height",
    "model",
    "mirrored",
    "state",
)


class JsonLines:
    def header(self, point_count: int) -> bytes:
        return b""

    def encode(self, result: Result, source: str) -> bytes:
        return msgspec.json.encode({"source": source, **result.to_message()}) + b"\n"


class CsvRows:
    def __init__(self) -> None:
        self._ispm_lengths = (0, 0)  # the model's, which only a face tells

    def header(self, point_count: int) -> bytes:
        """Call once the first face has been encoded, or when there will be none."""
        columns = [
            *_FRAME_COLUMNS,
            "id",
            "primary",
            "confidence",
            *(f"box.{key}" for key in ("x", "y", "width", "height")),
            *(f"landmarks.{point}.{axis}" for point in range(point_count) for axis in "xy"),
            *(f"{pose}.{key}" for pose in ("pose", "relative_pose") for key in Pose._fields),
            *(f"gaze.{key}" for key in Gaze._fields),
            *(f"expression.{name}" for name in EXPRESSION_NAMES),
            *(f"ispm.pose.{index}" for index in range(self._ispm_lengths[0])),
            *(f"ispm.shape.{index}" for index in range(self._ispm_lengths[1])),
        ]
        return _row(columns) + b"\r\n"

    def encode(self, result: Result, source: str) -> bytes:
        if not result.faces:
            return b""
        ispm = result.faces[0].ispm
        self._ispm_lengths = len(ispm.pose), len(ispm.shape)
        place = [_text(source), result.version, result.run, result.frame, result.time_ns, *result.size]
        start = _row([*place, _text(result.model), str(result.mirrored).lower(), result.state])
        # JSON writes numbers as CSV does, and many times faster.
        return b"".join(
            b"%s,%s\r\n" % (start, msgspec.json.encode(list(_numbers(face)))[1:-1]) for face in result.faces
        )


def _numbers(face: Face) -> Iterator[float]:
    yield from (face.id, face.primary, face.confidence, *face.box, *face.landmarks.ravel().tolist())
    yield from (
        *face.pose,
        *face.relative_pose,
        *face.gaze,
        *face.expression.values(),
        *face.ispm.pose,
        *face.ispm.shape,
    )


def _text(text: str) -> str:
    """Keep a spreadsheet from running a file's name as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


def _row(cells: list[Any]) -> bytes:
    line = io.StringIO()
    # Where the list separator is a semicolon or a tab, a spreadsheet would start a new cell at one.
    risky = any(isinstance(cell, str) and (";" in cell or "\t" in cell) for cell in cells)
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC if risky else csv.QUOTE_MINIMAL).writerow(cells)
    return line.getvalue().removesuffix("\r\n").encode()
