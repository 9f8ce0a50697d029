"""Talking to a running daemon: reading its stream and sending it commands."""

import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgpack
import zmq

from tracker.errors import BadInput, FacewireError
from tracker.net.endpoints import DEFAULT_ENDPOINT, parse_endpoint

if TYPE_CHECKING:
    from tracker.results import Result

MAX_MESSAGE_BYTES = 2**25
_LONGEST_WAIT_MS = 50

Key = str | Path | None


class NoAnswer(FacewireError, TimeoutError):
    """Nothing came from an endpoint in time."""


def subscribe(
    endpoint: str = DEFAULT_ENDPOINT, timeout_s: float | None = None, *, server_key: Key = None, key: Key = None
) -> Iterator[Result]:
    """Yield a daemon's results. A slow reader skips to the newest, and the daemon may start or restart at any time.

    The loop ends once the stream has been silent for `timeout_s`, or raises `TimeoutError` if nothing came at all.
    For CURVE, `server_key` is the daemon's public key or its file, and `key` is this client's .key_secret file.
    """
    with connected(zmq.SUB, endpoint, server_key, key, newest_only=True) as socket:
        if not _readable(socket, timeout_s):
            raise _silence(endpoint, timeout_s)
        while _readable(socket, timeout_s):
            yield _receive_result(socket, endpoint)


async def subscribe_async(
    endpoint: str = DEFAULT_ENDPOINT, timeout_s: float | None = None, *, server_key: Key = None, key: Key = None
) -> AsyncIterator[Result]:
    """As `subscribe`, for `async for`. Other tasks run while it waits, and it can be cancelled."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    # A thread waits, because Windows' event loop cannot watch a socket. It has ended before the socket closes.
    with connected(zmq.SUB, endpoint, server_key, key, newest_only=True) as socket, ThreadPoolExecutor(1) as waiter:

        async def readable() -> bool:
            for wait_ms in _waits(timeout_s):
                if await asyncio.wrap_future(waiter.submit(socket.poll, wait_ms)):
                    return True
            return False

        if not await readable():
            raise _silence(endpoint, timeout_s)
        while await readable():
            yield _receive_result(socket, endpoint)


def send_command(
    endpoint: str, request: dict[str, Any], timeout_s: float = 3.0, *, server_key: Key = None, key: Key = None
) -> dict[str, Any]:
    """Return the control socket's reply, or raise its error."""
    with connected(zmq.REQ, endpoint, server_key, key) as socket:
        socket.send(msgpack.packb(request))
        if not _readable(socket, timeout_s):
            raise NoAnswer(f"no daemon answers at {endpoint}; start 'facewire run', or give its --control endpoint")
        reply = receive_map(socket, endpoint)
    if "error" in reply:
        raise FacewireError(reply["error"])
    return reply


@contextmanager
def connected(kind: int, endpoint: str, server_key: Key, key: Key, newest_only: bool = False) -> Iterator[zmq.Socket]:
    endpoint = parse_endpoint(endpoint)
    with zmq.Context() as context, context.socket(kind) as socket:
        socket.linger, socket.maxmsgsize, socket.ipv6 = 0, MAX_MESSAGE_BYTES, "[" in endpoint
        if kind == zmq.SUB:
            socket.conflate = newest_only  # works only if set before connecting
            socket.subscribe(b"")
        if server_key or key:
            from tracker.net.keys import key_pair, public_key

            if not (server_key and key):
                raise BadInput("CURVE needs two keys; give the daemon's public key and this client's secret one")
            socket.curve_serverkey = public_key(server_key)
            socket.curve_publickey, socket.curve_secretkey = key_pair(key)
        try:
            socket.connect(endpoint)
        except zmq.ZMQError as error:
            raise BadInput(f"cannot connect to {endpoint}: {error.strerror}; check the endpoint") from None
        yield socket


def receive_map(socket: zmq.Socket, endpoint: str) -> dict[str, Any]:
    try:
        message = msgpack.unpackb(socket.recv())
    except ValueError, msgpack.UnpackException:
        message = None
    if not isinstance(message, dict):
        raise FacewireError(f"what {endpoint} sends is not from Facewire; check the endpoint")
    return message


def _receive_result(socket: zmq.Socket, endpoint: str) -> Result:
    from tracker.results import STREAM_VERSION, Result

    message = receive_map(socket, endpoint)
    if message.get("version") != STREAM_VERSION:
        raise FacewireError(f"{endpoint} does not send version {STREAM_VERSION} of the stream; upgrade Facewire")
    return Result.from_message(message)


def _silence(endpoint: str, timeout_s: float | None) -> NoAnswer:
    return NoAnswer(f"nothing came from {endpoint} in {timeout_s:g} s; check that 'facewire run' publishes there")


def _readable(socket: zmq.Socket, timeout_s: float | None) -> bool:
    return any(map(socket.poll, _waits(timeout_s)))


def _waits(timeout_s: float | None) -> Iterator[int]:
    """Cut a wait into short ones, in ms: nothing interrupts a thread's wait, nor does Ctrl-C on Windows."""
    deadline_s = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
    while (left_ms := 1000 * (deadline_s - time.monotonic())) > _LONGEST_WAIT_MS:
        yield _LONGEST_WAIT_MS
    yield math.ceil(max(0, left_ms))
