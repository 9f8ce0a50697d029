"""HOST:PORT as users type it."""

import errno
import ipaddress
import re
from typing import NamedTuple

from tracker.errors import BadInput

LOOPBACK = "127.0.0.1"

_FORM = re.compile(r"(?:\[(?P<ipv6>[\w:.%]+)\]|(?P<host>(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?))?(?::(?P<port>[0-9]{1,5}))?")


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(text: str, default_port: int) -> Address:
    """Read HOST:PORT, [IPV6]:PORT, HOST or PORT. A missing host, like `localhost`, is 127.0.0.1."""
    typed = text.strip()
    form = _FORM.fullmatch(f":{typed}" if typed.isdigit() else typed) if len(typed) < 300 else None
    if not form or int(form["port"] or 0) > 65535 or _is_mistyped_ip(form["ipv6"] or form["host"] or ""):
        raise BadInput(f"{text[:80]!r} is not an address; write HOST:PORT, such as {LOOPBACK}:{default_port}")
    host = (form["ipv6"] or form["host"] or LOOPBACK).lower()
    # The name may resolve to ::1 first, where most programs do not listen.
    return Address(LOOPBACK if host == "localhost" else host, int(form["port"] or default_port))


def ip_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Return the address that `host` spells out, or None for a name."""
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    ip = ip_of(host)
    return ip.is_loopback if ip else host == "localhost"


def _is_mistyped_ip(host: str) -> bool:
    # The system would read 192.168.1 as 192.168.0.1, which is somebody else's machine.
    return (":" in host or host.replace(".", "").isdigit()) and not ip_of(host)


def why_not_bound(error: OSError) -> str:
    """Windows takes a long sentence to say that an address is in use."""
    return "it is in use" if error.errno == errno.EADDRINUSE else str(error.strerror)
