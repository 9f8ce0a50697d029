"""A person's resting face and pose, as set on purpose and kept in a profile."""

from typing import Annotated

import msgspec
import numpy as np

from tracker.errors import BadInput
from tracker.scheme import EXPRESSION_NAMES

FORMAT_VERSION = 1

Angle = Annotated[float, msgspec.Meta(ge=-180, le=180)]
Metres = Annotated[float, msgspec.Meta(ge=-1e4, le=1e4)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class Calibration(msgspec.Struct, frozen=True, kw_only=True):
    """Values are unmirrored, in the units of the stream."""

    version: int = FORMAT_VERSION
    pose: tuple[Angle, Angle, Angle, Metres, Metres, Metres]
    gaze: tuple[Angle, Angle]
    expression: dict[str, Weight]  # as read, before any rest is taken out; a missing weight rests at 0

    def __post_init__(self) -> None:
        if unknown := self.expression.keys() - EXPRESSION_NAMES:
            raise ValueError(f"{min(unknown)[:40]!r} is not an expression weight")

    def signals(self) -> np.ndarray:
        """Return the pose, the gaze and the weights in one row."""
        return np.array([*self.pose, *self.gaze, *(self.expression.get(name, 0) for name in EXPRESSION_NAMES)])

    @classmethod
    def from_signals(cls, signals: np.ndarray) -> "Calibration":
        values = signals.round(5).tolist()
        weights = {name: value for name, value in zip(EXPRESSION_NAMES, values[8:], strict=True) if "Look" not in name}
        return cls(pose=tuple(values[:6]), gaze=tuple(values[6:8]), expression=weights)

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"

    @classmethod
    def from_json(cls, data: bytes) -> "Calibration":
        """Raise `BadInput`, without the file's name, for anything but a valid calibration."""
        try:
            text = data.decode("utf-8-sig")
            version = msgspec.json.decode(text, type=_Versioned).version
            if version == FORMAT_VERSION:
                return msgspec.json.decode(text, type=cls)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise BadInput(f"it is not a calibration ({' '.join(str(error).split())[:200]})") from None
        raise BadInput(f"it has format {version} and this release reads {FORMAT_VERSION}")
