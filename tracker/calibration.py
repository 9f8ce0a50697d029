"""A person's resting face and pose, as set on purpose and kept in a profile."""

from typing import Annotated

import msgspec

from tracker.errors import BadInput
from tracker.scheme import EXPRESSION_NAMES

FORMAT_VERSION = 2  # the first lacks `geometry` and `edition`

Angle = Annotated[float, msgspec.Meta(ge=-180, le=180)]
Metres = Annotated[float, msgspec.Meta(ge=-1e4, le=1e4)]
Measure = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class Calibration(msgspec.Struct, frozen=True, kw_only=True):
    """Values are unmirrored, in the units of the stream."""

    version: int = FORMAT_VERSION
    pose: tuple[Angle, Angle, Angle, Metres, Metres, Metres]
    gaze: tuple[Angle, Angle]
    expression: dict[str, Weight]  # as the face looks, before any rest is taken out; a missing weight rests at 0
    geometry: Annotated[tuple[Measure, ...], msgspec.Meta(max_length=1000)] = ()  # its shape, lip gap and turn
    edition: str = ""  # of the model that read them; another model finds the resting face by `expression`

    def __post_init__(self) -> None:
        if unknown := self.expression.keys() - EXPRESSION_NAMES:
            raise ValueError(f"{min(unknown)[:40]!r} is not an expression weight")

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"

    @classmethod
    def from_json(cls, data: bytes) -> Calibration:
        """Raise `BadInput`, without the file's name, for anything but a valid calibration."""
        try:
            text = data.decode("utf-8-sig")
            version = msgspec.json.decode(text, type=_Versioned).version
            if 1 <= version <= FORMAT_VERSION:
                return msgspec.json.decode(text, type=cls)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise BadInput(f"it is not a calibration ({' '.join(str(error).split())[:200]})") from None
        raise BadInput(f"it has format {version} and this release reads up to {FORMAT_VERSION}")
