"""The `[outputs]` table of the config file."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Gain = Annotated[float, Meta(ge=-10, le=10)]
Metres = Annotated[float, Meta(ge=-10, le=10)]


class VmcSettings(Struct, frozen=True, forbid_unknown_fields=True):
    expressions: Literal["vrm0", "vrm1", "perfect-sync", "arkit"] = "vrm0"
    emotions: bool = False
    gaze: Literal["auto", "bones", "weights", "both"] = "auto"  # auto: bones beside presets, else weights
    eye_gain: Gain = 0.5
    neck_share: Annotated[float, Meta(ge=0, le=1)] = 0.35
    position_gain: Gain = 1.0
    # Each bone's place in its parent, in Unity's axes, for the receivers that apply it.
    neck_offset: tuple[Metres, Metres, Metres] = (0.0, 0.1, 0.0)
    head_offset: tuple[Metres, Metres, Metres] = (0.0, 0.08, 0.0)
    right_eye_offset: tuple[Metres, Metres, Metres] = (0.02, 0.06, 0.03)


class IFacialMocapSettings(Struct, frozen=True, forbid_unknown_fields=True):
    separator: Literal["-", "&"] = "-"
    swap_sides: bool = True
    handshake: str | None = None  # HOST[:PORT] on which to listen for a receiver's greeting


class LiveLinkSettings(Struct, frozen=True, forbid_unknown_fields=True):
    subject: str = "Facewire"
    yaw_gain: Gain = 1.0
    pitch_gain: Gain = 1.0
    roll_gain: Gain = 1.0

    def __post_init__(self) -> None:
        if not (self.subject.isascii() and 1 <= len(self.subject) <= 32):
            raise ValueError("Unreal needs a subject of 1 to 32 ASCII characters")


class OutputSettings(Struct, frozen=True, forbid_unknown_fields=True):
    ease_seconds: Annotated[float, Meta(ge=0, le=60)] = 0.6
    vmc: VmcSettings = field(default_factory=VmcSettings)
    ifacialmocap: IFacialMocapSettings = field(default_factory=IFacialMocapSettings)
    livelink: LiveLinkSettings = field(default_factory=LiveLinkSettings)
    plugins: dict[str, dict[str, Any]] = field(default_factory=dict)  # by protocol, for other packages' outputs
