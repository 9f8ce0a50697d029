"""Telling a service manager how the daemon is doing, by the sd_notify protocol. Without one, nothing happens."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self.supervised = bool(address) and hasattr(socket, "AF_UNIX")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        period_us = os.environ.get("WATCHDOG_USEC", "")
        ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._feed_every_s = int(period_us) / 3e6 if self.supervised and ours and period_us.isdecimal() else 0.0
        self._next_feed_s = 0.0

    def tell(self, **fields: str) -> None:
        if self.supervised:
            lines = "\n".join(f"{key}={' '.join(value.split())}" for key, value in fields.items())
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.setblocking(False)
                manager.sendto(lines.encode(errors="replace"), self._address)

    def feed_watchdog(self) -> None:
        """Call from the loop whose hanging should get the daemon restarted, as often as it likes."""
        if self._feed_every_s and (now := time.monotonic()) >= self._next_feed_s:
            self._next_feed_s = now + self._feed_every_s
            self.tell(WATCHDOG="1")
