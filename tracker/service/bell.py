"""Waking the main thread, so that it need not wake by the clock to see whether anything has happened."""

import signal
import socket
from contextlib import suppress


class Bell:
    """Its socket is readable after a signal, or after any thread has called `ring`. Create it in the main thread."""

    def __init__(self) -> None:
        self._heard, self._rung = socket.socketpair()
        self._rung.setblocking(False)
        self._earlier = signal.set_wakeup_fd(self._rung.fileno(), warn_on_full_buffer=False)

    def fileno(self) -> int:
        return self._heard.fileno()

    def ring(self) -> None:
        with suppress(OSError):  # it is ringing already, or closed
            self._rung.send(b"\0")

    def silence(self) -> None:
        self._heard.recv(4096)

    def close(self) -> None:
        signal.set_wakeup_fd(self._earlier)
        self._heard.close()
        self._rung.close()
