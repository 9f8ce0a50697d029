"""Who can reach the sockets, and what binding them may displace."""

import asyncio
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import zmq
from zmq.utils.monitor import recv_monitor_message

from tests.conftest import is_private, not_on_windows
from tests.daemon import Daemon, facewire, free_port, wait_for
from tests.service.conftest import json_lines
from tracker.config.settings import CurveSettings, Settings
from tracker.errors import BadInput, FacewireError
from tracker.net.client import connected
from tracker.net.keys import create_keys, public_key
from tracker.service.sockets import Sockets


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are too long for a socket
        yield Path(folder, "face")


@not_on_windows("ipc://")
def test_ipc_deletes_no_file(path, stack):
    path.write_text("precious")
    with pytest.raises(BadInput, match="is not a socket"):
        Sockets(Settings(publish=f"ipc://{path}"), stack)
    assert path.read_text() == "precious"


@not_on_windows("ipc://")
def test_ipc_takes_over_no_daemon_but_reuses_a_dead_ones_socket(path, stack):
    settings = Settings(publish=f"ipc://{path}")
    with socket.socket(socket.AF_UNIX) as other_program:
        other_program.bind(str(path))
        other_program.listen()
        with pytest.raises(FacewireError, match="is in use"), ExitStack() as refused:
            Sockets(settings, refused)
    first = Sockets(settings, stack)
    with pytest.raises(FacewireError, match="is in use"):
        Sockets(settings, stack)
    with connected(zmq.SUB, settings.publish, None, None) as subscriber:
        wait_for(lambda: first.stream.send(b"mine") or subscriber.poll(10))


def test_ipc_is_refused_where_the_system_has_none(monkeypatch, path, stack):
    monkeypatch.delattr(socket, "AF_UNIX", raising=False)
    with pytest.raises(BadInput, match="no ipc:// sockets; use a port"):
        Sockets(Settings(publish=f"ipc://{path}"), stack)


def test_curve_admits_only_listed_keys(tmp_path, stack, monkeypatch):
    # As on Windows, whose event loop cannot watch a socket.
    monkeypatch.setattr(asyncio.SelectorEventLoop, "add_reader", asyncio.AbstractEventLoop.add_reader)
    server, friend, stranger = (create_keys(tmp_path / name) for name in ("server", "friend", "stranger"))
    assert is_private(server[1])
    curve = CurveSettings(str(server[1]), (public_key(friend[0]).decode(),))
    sockets = Sockets(Settings(publish=str(free_port()), curve=curve), stack)
    sockets.stream.disable_monitor()  # the one that counts subscribers; a socket has only one
    events = sockets.stream.get_monitor_socket(
        zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL, "inproc://refusals"
    )
    unlisted = stack.enter_context(connected(zmq.SUB, sockets.stream_endpoint, server[0], stranger[1]))
    assert recv_monitor_message(events)["event"] == zmq.EVENT_HANDSHAKE_FAILED_AUTH
    sockets.stream.disable_monitor()
    plain = stack.enter_context(connected(zmq.SUB, sockets.stream_endpoint, None, None))
    listed = stack.enter_context(connected(zmq.SUB, sockets.stream_endpoint, server[0], friend[1]))
    for _ in range(10):
        wait_for(lambda: sockets.stream.send(b"face") or listed.poll(10))
        assert listed.recv() == b"face"
    assert not unlisted.poll(50)
    assert not plain.poll(50)


def test_curve_from_keygen_to_listen(tmp_path, clip):
    for name in ("desk", "laptop"):
        assert facewire("keygen", tmp_path / name).returncode == 0
    (tmp_path / "config.toml").write_text("[curve]\nkey = 'desk.key_secret'\nclients = ['laptop.key']")
    with Daemon(clip, "--loop", "--config", tmp_path / "config.toml") as daemon:
        keys = ["--server-key", tmp_path / "desk.key", "--key", tmp_path / "laptop.key_secret"]
        assert json_lines(facewire("listen", daemon.endpoint, "--count", 1, *keys).stdout)[0]["faces"]
        assert daemon.command("status")["ok"]  # local hotkeys need no key
        assert daemon.stop() == 0
    with pytest.raises(BadInput, match="already has keys"):
        create_keys(tmp_path / "desk")


def test_a_stalled_subscriber_costs_the_others_nothing(stack):
    sockets = Sockets(Settings(publish=str(free_port())), stack)
    with socket.create_connection(("127.0.0.1", int(sockets.stream_endpoint.rpartition(":")[2]))):  # never speaks
        context = stack.enter_context(zmq.Context())
        stalled, *readers = (stack.enter_context(context.socket(zmq.SUB)) for _ in range(4))
        for subscriber in (stalled, *readers):
            subscriber.rcvhwm = 1 if subscriber is stalled else 0
            subscriber.subscribe(b"")
            subscriber.connect(sockets.stream_endpoint)
            wait_for(lambda: sockets.stream.send(b"") or subscriber.poll(10))  # noqa: B023
        for number in range(1000):  # far more than the queues and the kernel hold
            message = number.to_bytes(20000)
            sockets.stream.send(message)
            assert [next(filter(None, iter(reader.recv, None))) for reader in readers] == [message] * 3
