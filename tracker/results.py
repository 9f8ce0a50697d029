"""What tracking gives for one frame, and its form on the wire."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

STREAM_VERSION = 1

State = Literal["tracking", "searching", "paused", "no_source"]


class Pose(NamedTuple):
    """Degrees and metres. R = Ry(yaw) · Rx(pitch) · Rz(roll); +X is the picture's right, +Y up, +Z to the camera."""

    yaw: float
    pitch: float
    roll: float
    x: float
    y: float
    z: float


class Gaze(NamedTuple):
    """Degrees relative to the head, with the signs of `Pose`."""

    yaw: float
    pitch: float


class Ispm(NamedTuple):
    """The view coefficients, and the pose-free shape parameters in standard deviations."""

    pose: list[float]
    shape: list[float]


@dataclass(slots=True, eq=False)
class Face:
    """One face in one frame."""

    id: int
    confidence: float
    box: list[float]  # x, y, width, height in pixels
    landmarks: np.ndarray  # (points, 2) pixels: x right, y down, (0, 0) the centre of the top left pixel
    pose: Pose  # camera frame, of the point midway between the eyes
    relative_pose: Pose  # from the rest pose, of the neck pivot
    gaze: Gaze
    expression: dict[str, float]  # in the order of scheme.EXPRESSION_NAMES
    ispm: Ispm
    primary: bool = True  # the face that drives avatars; while it is briefly hidden, no face is

    def to_message(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "primary": self.primary,
            "confidence": self.confidence,
            "box": self.box,
            "landmarks": self.landmarks.tolist(),
            "pose": self.pose._asdict(),
            "relative_pose": self.relative_pose._asdict(),
            "gaze": self.gaze._asdict(),
            "expression": self.expression,
            "ispm": self.ispm._asdict(),
        }

    @classmethod
    def from_message(cls, message: dict[str, Any]) -> "Face":
        return cls(
            id=message["id"],
            confidence=message["confidence"],
            box=message["box"],
            landmarks=np.array(message["landmarks"], np.float32),
            pose=Pose(**message["pose"]),
            relative_pose=Pose(**message["relative_pose"]),
            gaze=Gaze(**message["gaze"]),
            expression=message["expression"],
            ispm=Ispm(**message["ispm"]),
            primary=message["primary"],
        )


@dataclass(slots=True, eq=False)
class Result:
    """One frame's faces, the primary face first."""

    frame: int
    time_ns: int
    size: tuple[int, int]  # width, height
    model: str
    mirrored: bool
    state: State
    faces: list[Face] = field(default_factory=list)
    run: str = ""
    version: int = STREAM_VERSION

    @property
    def primary(self) -> Face | None:
        return self.faces[0] if self.faces and self.faces[0].primary else None

    def to_message(self) -> dict[str, Any]:
        """Return the stream's map, of plain types only."""
        return {
            "version": self.version,
            "run": self.run,
            "frame": self.frame,
            "time_ns": self.time_ns,
            "size": list(self.size),
            "model": self.model,
            "mirrored": self.mirrored,
            "state": self.state,
            "faces": [face.to_message() for face in self.faces],
        }

    @classmethod
    def from_message(cls, message: dict[str, Any]) -> "Result":
        return cls(
            frame=message["frame"],
            time_ns=message["time_ns"],
            size=tuple(message["size"]),
            model=message["model"],
            mirrored=message["mirrored"],
            state=message["state"],
            faces=[Face.from_message(face) for face in message["faces"]],
            run=message["run"],
            version=message["version"],
        )
