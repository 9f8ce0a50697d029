"""Binding the stream and control sockets without exposing or displacing anything."""

import logging
import os
import socket
import stat
from contextlib import ExitStack
from pathlib import Path

import zmq
from zmq.utils.monitor import parse_monitor_message
lazy import filelock

from tracker.config.settings import CurveSettings, Settings
from tracker.errors import BadInput, FacewireError
from tracker.net.endpoints import control_endpoint, is_local, parse_endpoint
lazy from tracker.net.keys import key_pair, public_key
lazy from tracker.service.admission import admitting

log = logging.getLogger(__name__)

QUEUED_MESSAGES = 256  # for each subscriber; a stalled one loses what comes after these
MAX_REQUEST_BYTES = 2**24  # ZeroMQ hangs up on a longer one, which can then get no answer

_DOMAIN = "facewire"


class Sockets:
    """The two sockets, which close with `stack`. Each is for one thread only."""

    def __init__(self, settings: Settings, stack: ExitStack) -> None:
        self._stack = stack
        self._context = zmq.Context()
        stack.callback(self._context.destroy)
        self._keys = self._admit_clients(settings.curve) if settings.curve else None

        self.stream = self._context.socket(zmq.PUB)
        self.stream.sndhwm, self.stream.maxmsgsize = QUEUED_MESSAGES, 4096
        self.stream.linger = 100  # milliseconds for a file's last frames to get out
        self.comings_and_goings = self.stream.get_monitor_socket(zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)
        self._connections = 0
        self.stream_endpoint = self._bind(self.stream, parse_endpoint(settings.publish), "--publish", encrypt=True)

        self.control = self._context.socket(zmq.REP)
        self.control.maxmsgsize, self.control.rcvhwm, self.control.linger = MAX_REQUEST_BYTES, 2, 0
        wanted = parse_endpoint(settings.control) if settings.control else control_endpoint(self.stream_endpoint)
        self.control_endpoint = self._bind(self.control, wanted, "--control", encrypt=not is_local(wanted))

    def count_connections(self) -> int:
        """Return how many programs are connected to the stream. Call when `comings_and_goings` is readable."""
        while self.comings_and_goings.poll(0):
            event = parse_monitor_message(self.comings_and_goings.recv_multipart())["event"]
            self._connections += 1 if event == zmq.EVENT_ACCEPTED else -1
        return self._connections

    def warn_of_exposure(self) -> None:
        for endpoint in (self.stream_endpoint, self.control_endpoint):
            if not (self._keys or is_local(endpoint)):
                log.warning(
                    "anyone who can reach %s can use it, unencrypted; [curve] admits listed keys only", endpoint
                )

    def _admit_clients(self, curve: CurveSettings) -> tuple[bytes, bytes]:
        keys = key_pair(curve.key)
        self._stack.enter_context(admitting(self._context, _DOMAIN, map(public_key, curve.clients)))
        return keys

    def _bind(self, server: zmq.Socket, endpoint: str, flag: str, encrypt: bool) -> str:
        # With a domain, ZeroMQ refuses its first protocol, which a web page's HTTP request can pass for.
        server.zap_domain, server.ipv6 = _DOMAIN.encode(), "[" in endpoint
        if self._keys and encrypt:
            server.curve_publickey, server.curve_secretkey = self._keys
            server.curve_server = True
        busy = FacewireError(f"{endpoint} is in use; stop the program that has it, or choose another with {flag}")
        try:
            if endpoint.startswith("ipc://") and not self._claim(Path(endpoint.removeprefix("ipc://")), flag):
                raise busy
            server.bind(endpoint)
        except (zmq.ZMQError, OSError) as error:
            if error.errno == zmq.EADDRINUSE:
                raise busy from None
            cause = zmq.strerror(error.errno) if error.errno else error
            raise BadInput(f"cannot listen on {endpoint}: {cause}; choose another with {flag}") from None
        return os.fsdecode(server.getsockopt(zmq.LAST_ENDPOINT))  # type: ignore[arg-type]

    def _claim(self, path: Path, flag: str) -> bool:
        """Return whether an ipc path is free. ZeroMQ would delete whatever is there."""
        if os.path.lexists(path) and not stat.S_ISSOCK(path.lstat().st_mode):
            raise BadInput(f"{path} exists and is not a socket; choose another path with {flag}")
        if str(path).startswith("@"):  # the kernel guards abstract sockets itself
            return True
        if not path.parent.is_dir():
            raise BadInput(f"there is no folder {path.parent}; make it, or choose another path with {flag}")
        try:
            self._stack.enter_context(filelock.FileLock(f"{path}.facewire-lock", timeout=0))
        except filelock.Timeout:
            return False
        with socket.socket(socket.AF_UNIX) as probe:  # another program takes no lock of ours
            probe.settimeout(1)
            try:
                probe.connect(str(path))
            except ConnectionRefusedError, FileNotFoundError:
                return True
        return False
