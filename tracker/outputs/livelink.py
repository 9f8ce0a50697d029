"""Live Link Face's ARKit packet, version 6."""

import math
import struct
import uuid

from tracker.outputs.motion import Motion
from tracker.outputs.output import Output
from tracker.outputs.settings import OutputSettings

_VERSION = 6
_TIMECODE_RATE = 60
_FRAMES_A_DAY = 86400 * _TIMECODE_RATE
_VALUE_COUNT = 61
_BODY = struct.Struct(f">ifiiB{_VALUE_COUNT}f")


class LiveLink(Output):
    default_port = 11111

    def __init__(self, settings: OutputSettings) -> None:
        super().__init__(settings)
        subject = settings.livelink.subject
        # Unreal tells devices apart by this id, so it must be the same in every run.
        device = str(uuid.uuid5(uuid.NAMESPACE_OID, f"facewire.{subject}")).upper()
        self._header = struct.pack(
            f">Bi36si{len(subject)}s", _VERSION, 36, device.encode(), len(subject), subject.encode()
        )
        self._frame = -1

    def encode(self, motion: Motion) -> list[bytes]:
        gains, pose = self.settings.livelink, motion.pose
        self._frame = max(self._frame + 1, motion.time_ns * _TIMECODE_RATE // 10**9)
        timecode = (self._frame % _FRAMES_A_DAY, 0.0, _TIMECODE_RATE, 1)
        head = (
            math.radians(pose.yaw) * gains.yaw_gain,
            math.radians(-pose.pitch) * gains.pitch_gain,
            math.radians(pose.roll) * gains.roll_gain,
        )
        eye = (math.radians(-motion.gaze.yaw), math.radians(motion.gaze.pitch), 0.0)
        return [self._header + _BODY.pack(*timecode, _VALUE_COUNT, *motion.weights.values(), *head, *eye, *eye)]
