"""Talking to a running daemon: reading its stream and sending it commands."""

from collections.abc import AsyncIterator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgpack
import zmq

from tracker.errors import BadInput, FacewireError
from tracker.net.endpoints import DEFAULT_ENDPOINT, parse_endpoint

if TYPE_CHECKING:
    from tracker.results import Result

MAX_MESSAGE_BYTES = 2**25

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

    import zmq.asyncio

    with connected(zmq.SUB, endpoint, server_key, key, newest_only=True) as socket:
        waiter, timeout_ms = zmq.asyncio.Socket.from_socket(socket), _milliseconds(timeout_s)
        with closing(waiter):
            if not await waiter.poll(timeout_ms):
                raise _silence(endpoint, timeout_s)
            while await waiter.poll(timeout_ms):
                yield _receive_result(socket, endpoint)
                await asyncio.sleep(0)  # for a slow reader a message is always waiting, so the poll never gives way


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


def _milliseconds(timeout_s: float | None) -> int | None:
    return max(round(timeout_s * 1000), 0) if timeout_s is not None and timeout_s < 1e6 else None


def _readable(socket: zmq.Socket, timeout_s: float | None) -> bool:
    if (timeout_ms := _milliseconds(timeout_s)) is not None:
        return bool(socket.poll(timeout_ms))
    while not socket.poll(500):  # Windows would not see Ctrl-C during an endless wait
        pass
    return True
