"""iFacialMocap's text frames, with us as the phone."""

import socket
from contextlib import suppress

from tracker.errors import FacewireError
from tracker.net.address import parse_address, why_not_bound
from tracker.outputs.motion import Motion
from tracker.outputs.output import Output
from tracker.outputs.settings import OutputSettings
from tracker.scheme import EXPRESSION_NAMES, other_side

_GREETING = b"iFacialMocap_sahuasouryya9218sauhuiayeta91555dy3719"
_WANTS_AMPERSAND = b"sendDataVersion=v2"
_DIRECTIONS = ("jawLeft", "jawRight", "mouthLeft", "mouthRight")  # not sides, so they keep the whole word
_PHONE_DISTANCE = 0.5  # metres from the face at rest
_POSE = b"=head#%.3f,%.3f,%.3f,%.4f,%.4f,%.4f|rightEye#%.3f,%.3f,%.3f|leftEye#%.3f,%.3f,0.000|"


class IFacialMocap(Output):
    default_port = 49983

    def __init__(self, settings: OutputSettings) -> None:
        super().__init__(settings)
        own = settings.ifacialmocap
        self._template = _template(own.separator, own.swap_sides)
        self._listener = None if own.handshake is None else _listen(own.handshake)

    def encode(self, motion: Motion) -> list[bytes]:
        yaw, pitch, roll, x, y, z = motion.pose
        head = (pitch, -yaw, -roll, -x, y, z - _PHONE_DISTANCE)
        eye = (motion.gaze.pitch, -motion.gaze.yaw)
        # Receivers take a repeated frame for a lost face, so a still one gets a tremor too small to see.
        tremor = 0.0 if motion.resting else motion.count % 2 / 1000
        percents = [weight * 100 + 0.5 for weight in motion.weights.values()]
        return [self._template % (*percents, *head, *eye, tremor, *eye)]

    def caller(self) -> str | None:
        if self._listener is None:
            return None
        host = None
        own = self.settings.ifacialmocap
        with suppress(OSError):  # nothing more has come
            for _ in range(8):  # a flood must not hold up the frame
                datagram, source = self._listener.recvfrom(2048)
                if datagram.startswith(_GREETING):
                    host = source[0]
                    self._template = _template("&" if _WANTS_AMPERSAND in datagram else own.separator, own.swap_sides)
        return host

    def close(self) -> None:
        if self._listener:
            self._listener.close()


def _template(separator: str, swap_sides: bool) -> bytes:
    names = map(other_side, EXPRESSION_NAMES) if swap_sides else EXPRESSION_NAMES
    spelled = (name if name in _DIRECTIONS else name.replace("Left", "_L").replace("Right", "_R") for name in names)
    return "".join(f"{name}{separator}%d|" for name in spelled).encode() + _POSE


def _listen(text: str) -> socket.socket:
    address = parse_address(text, IFacialMocap.default_port)
    listener = socket.socket(socket.AF_INET6 if ":" in address.host else socket.AF_INET, socket.SOCK_DGRAM)
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise FacewireError(
            f"cannot listen for iFacialMocap greetings on {address}: {why_not_bound(error)}; "
            "a receiver on this computer needs no handshake, so remove that setting"
        ) from None
    listener.setblocking(False)
    return listener
