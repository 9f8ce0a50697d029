"""opentrack's "UDP over network" input: the head's pose as six doubles."""

import struct

from tracker.outputs.motion import Motion
from tracker.outputs.output import Output

_PACKET = struct.Struct("<6d")


class Opentrack(Output):
    default_port = 4242

    def encode(self, motion: Motion) -> list[bytes]:
        yaw, pitch, roll, x, y, z = motion.pose
        return [_PACKET.pack(100 * x, 100 * y, -100 * z, -yaw, -pitch, -roll)]
