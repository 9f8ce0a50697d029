"""Reading a take: what `run --record`, `listen` or `track` wrote."""

import json
import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import asdict, astuple

from tracker.capture.recording import USUAL_RATE, Recording, Shot, file_size
from tracker.capture.timeline import Timeline
from tracker.errors import BadInput
from tracker.limits import MAX_PICTURE_SIDE
from tracker.results import STREAM_VERSION, Face, Gaze, Ispm, Pose, Result, State
from tracker.scheme import EXPRESSION_NAMES, VISEME_NAMES
from tracker.takes.vowels import vowels_of

log = logging.getLogger(__name__)

MAX_LINE = 2**25  # characters
_RATE_LINES, _BUFFER = 16, 2**18
_BACKDROP = np.uint8(40)

_Number = Annotated[float, msgspec.Meta(ge=-1e7, le=1e7)]
_Weight = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Side = Annotated[int, msgspec.Meta(ge=0, le=MAX_PICTURE_SIDE)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


def _table(names: tuple[str, ...], kind: object) -> Any:
    return msgspec.defstruct("Table", [(name, kind) for name in names], gc=False)


_Pose, _Gaze = _table(Pose._fields, _Number), _table(Gaze._fields, _Number)
_Weights, _Visemes = _table(EXPRESSION_NAMES, _Weight), _table(VISEME_NAMES, _Weight)


class _Motion(msgspec.Struct, gc=False):
    """What gains and responses change."""

    relative_pose: _Pose  # type: ignore[valid-type]
    expression: _Weights  # type: ignore[valid-type]
    visemes: _Visemes | None = None  # type: ignore[valid-type]


class _Face(_Motion, kw_only=True):
    id: _Count
    gaze: _Gaze  # type: ignore[valid-type]
    primary: bool = True
    untuned: _Motion | None = None


class _Line(msgspec.Struct, gc=False):
    """What moves an avatar. The points, which are most of a line, are passed over without being parsed."""

    version: Literal[1]
    frame: _Count
    time_ns: _Count
    size: tuple[_Side, _Side]
    model: str
    mirrored: bool
    state: State
    faces: list[_Face]
    run: str = ""


_decode = msgspec.json.Decoder(_Line).decode
_NO_POINTS, _NO_POSE, _NO_ISPM = np.zeros((0, 2), np.float32), Pose(0, 0, 0, 0, 0, 0), Ispm([], [])


class Moment(NamedTuple):
    """One line of a take."""

    number: int  # its `frame`, counted on where that starts again
    time_s: float  # from 0, and always later than the last
    result: Result  # as it was published
    untuned: list[_Motion | None]  # each face's values before gains and responses, where the take has them

    def replayed(self, untuned: bool, mirror: bool) -> Result:
        """Return the result, once: if asked, as it was before any gains and responses, and mirrored."""
        result = self.result
        for face, motion in zip(result.faces, self.untuned, strict=True):
            if motion and untuned:
                face.relative_pose, face.expression, face.visemes = _values(motion)
        if mirror and not result.mirrored:
            from tracker.takes.mirroring import flip  # loads the compiler

            flip(result)
        return result

    def pixels(self, colour: bool) -> np.ndarray:
        """A plain backdrop, in place of the picture that a take does not have."""
        width, height = (max(side, 1) for side in self.result.size)
        return np.broadcast_to(_BACKDROP, (height, width, 3) if colour else (height, width))


class Take(Recording):
    """With `motion_only`, which is many times faster, faces have only what moves an avatar."""

    def __init__(self, path: Path, *, motion_only: bool = False) -> None:
        file_size(path)
        self.path, self._motion_only, self._damaged = path, motion_only, 0
        with path.open("rb") as file:
            start = file.read(_BUFFER)
        encoding = json.detect_encoding(start)  # PowerShell's > writes UTF-16
        is_plain = encoding == "utf-8" and b"\n" in start  # the parser takes such bytes as they are, which is faster
        self._file = path.open("rb", _BUFFER) if is_plain else path.open(encoding=encoding, errors="replace")
        try:
            times = [line.time_ns for line, _ in islice(self._lines(), _RATE_LINES)]
        except BadInput:
            self.close()
            raise
        steps = [step for step in np.diff(times).tolist() if 1e5 < step < 1e9]
        self.rate = 1e9 / median(steps) if steps else USUAL_RATE

    def moments(self) -> Iterator[Moment]:
        timeline, zero_ns = Timeline(self.rate, clock_restarts=True), None
        number, last_frame = -1, -1
        for line, result in self._lines():
            zero_ns = line.time_ns if zero_ns is None else zero_ns
            if line.state in ("tracking", "searching"):  # the others repeat a frame's number
                number, last_frame = number + max(line.frame - last_frame, 1), line.frame
            timeline.advance((line.time_ns - zero_ns) / 1e9, near_damage=False)
            yield Moment(max(number, 0), timeline.time_s, result, [face.untuned for face in line.faces])

    def __iter__(self) -> Iterator[Shot]:
        return (Shot(moment.number, moment.time_s, moment.pixels, moment.replayed) for moment in self.moments())

    def report_damage(self) -> None:
        if self._damaged:
            log.warning("%s: %d damaged or unfinished lines were skipped", self.path, self._damaged)

    def close(self) -> None:
        self._file.close()

    def _lines(self) -> Iterator[tuple[_Line, Result]]:
        """From the start. The first line must be sound, so that another kind of file is refused at once."""
        self._file.seek(0)
        self._damaged, is_take = 0, False
        while text := self._file.readline(MAX_LINE):
            if text.isspace():
                continue
            try:
                line = _decode(text)
                result = _motion_of(line) if self._motion_only else _all_of(line, text)
            except (ValueError, TypeError, LookupError, RecursionError) as error:
                if not is_take:
                    raise self._refusal(str(error)) from None
                self._damaged += 1
            else:
                is_take = True
                yield line, result
        if not is_take:
            raise self._refusal("it has only blank lines")

    def _refusal(self, cause: str) -> BadInput:
        if "$.version" in cause:
            return BadInput(f"{self.path} does not hold version {STREAM_VERSION} of the stream; upgrade Facewire")
        cause = " ".join(cause.split())[:120]
        return BadInput(f"{self.path} is not a take ({cause}); give what 'run --record', 'listen' or 'track' wrote")


def _values(motion: _Motion) -> tuple[Pose, dict[str, float], dict[str, float]]:
    weights = asdict(motion.expression)
    visemes = asdict(motion.visemes) if motion.visemes else vowels_of(weights)
    return Pose._make(astuple(motion.relative_pose)), weights, visemes


def _motion_of(line: _Line) -> Result:
    faces = []
    for face in line.faces:
        (pose, weights, visemes), gaze = _values(face), Gaze._make(astuple(face.gaze))
        faces.append(Face(face.id, 1.0, [], _NO_POINTS, _NO_POSE, pose, gaze, weights, _NO_ISPM, face.primary, visemes))
    return Result(line.frame, line.time_ns, line.size, line.model, line.mirrored, line.state, faces, line.run)


def _all_of(line: _Line, text: str | bytes) -> Result:
    result = Result.from_message(msgspec.json.decode(text))
    for face, motion in zip(result.faces, line.faces, strict=True):
        face.relative_pose, face.expression, face.visemes = _values(motion)  # in order, even if a tool sorted the keys
        face.pose = Pose._make(map(float, face.pose))
        if face.landmarks.shape[1:] != (2,) or len(face.box) != 4 or not np.isfinite(face.landmarks).all():
            raise ValueError("a face's points or box are malformed")
    return result
