"""Who may use the preview's server, and what slow or absent watchers cost."""

import asyncio
import http.client
import json
import socket
import weakref

import aiohttp
import cv2
import numpy as np
import pytest
from yarl import URL

from tests.avatars.scenes import face, feeding, result
from tests.daemon import wait_for
from tracker.errors import BadInput, FacewireError
from tracker.preview import server
from tracker.preview.server import Preview
from tracker.preview.settings import PreviewSettings

LISTED = "http://localhost:5573"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
SUCCESS = {"/": 200, "/scheme": 200, "/static/preview.js": 200, "/control": 200, "/stream": 101, "/picture": 101}


@pytest.fixture
def commands():
    return []


@pytest.fixture
def preview(commands):
    settings = PreviewSettings("127.0.0.1:0", origins=("HTTP://LocalHost:5573/",))
    with Preview(settings, lambda request: commands.append(request) or {"ok": True}) as started:
        yield started


def status(preview, path, body='{"command": "mirror"}', **headers):
    connection = http.client.HTTPConnection("127.0.0.1", URL(preview.url).port, timeout=60)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if path == "/control":
        connection.request("POST", path, body, headers)
    else:
        connection.request("GET", path, headers=headers | (UPGRADE if SUCCESS[path] == 101 else {}))
    code = connection.getresponse().status
    connection.close()
    return code


def stalled_watcher(preview, path):
    watcher = socket.socket()
    watcher.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    watcher.connect(("127.0.0.1", URL(preview.url).port))
    lines = [f"GET {path} HTTP/1.1", "Host: localhost", *(f"{name}: {value}" for name, value in UPGRADE.items())]
    watcher.sendall("\r\n".join([*lines, "", ""]).encode())
    assert watcher.recv(12) == b"HTTP/1.1 101"
    return watcher


def talk(preview, path, conversation):
    async def run():
        async with aiohttp.ClientSession() as session, session.ws_connect(preview.url + path) as opened:
            return await conversation(opened)

    return asyncio.run(run())


@pytest.mark.parametrize("path", SUCCESS)
def test_a_foreign_origin_or_host_is_refused(preview, commands, path):
    port = URL(preview.url).port
    for origin in ["https://example.com", "null", "", "http://127.0.0.1:1", f"https://127.0.0.1:{port}", LISTED + "0"]:
        assert status(preview, path, Origin=origin) == 403
    for host in [f"example.com:{port}", f"127.0.0.1.example.com:{port}", "localhost.example.com", "", "["]:
        assert status(preview, path, Host=host) == 403
        assert status(preview, path, Host=host, Origin=f"http://{host}") == 403
    assert commands == []


@pytest.mark.parametrize(("path", "success"), SUCCESS.items())
def test_the_page_itself_and_local_programs_are_admitted(preview, path, success):
    assert status(preview, path) == success
    assert status(preview, path, Origin=preview.url.rstrip("/")) == success
    assert status(preview, path, Host="localhost:8000", Origin="http://localhost:8000") == success  # a tunnel


def test_a_listed_origin_gets_the_stream_but_no_picture_and_no_buttons(preview):
    assert [status(preview, path, Origin=LISTED) for path in ("/stream", "/picture", "/control")] == [101, 403, 403]


def test_another_site_may_link_to_the_page_but_embed_nothing(preview):
    assert [status(preview, path, Sec_Fetch_Site="same-site") for path in ("/", "/scheme")] == [200, 403]


def test_only_a_small_map_passes_as_a_command(preview, commands):
    bodies = ["", "[]", '{"a":' + "[" * 9999, b'{"command": "\xff"}', " " * 2**17, '{"command": "calibrate"}']
    assert [status(preview, "/control", body) for body in bodies] == [400, 400, 400, 400, 413, 200]
    assert commands == [{"command": "calibrate"}]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (PreviewSettings("0.0.0.0:0"), "loopback only"),
        (PreviewSettings("0", origins=("*",)), "not an origin"),
        (PreviewSettings("0", origins=("null",)), "not an origin"),
        (PreviewSettings("0", origins=("localhost:5573",)), "not an origin"),
    ],
)
def test_unsafe_settings_are_refused(settings, words):
    with pytest.raises(BadInput, match=words):
        Preview(settings, dict)


def test_a_busy_port_is_named(preview):
    with pytest.raises(FacewireError, match="in use; choose another port"):
        Preview(PreviewSettings(str(URL(preview.url).port)), dict)


def test_open_starts_the_browser(monkeypatch):
    opened = []
    monkeypatch.setattr(server.webbrowser, "open", opened.append)
    with Preview(PreviewSettings("0", open=True), dict) as started:
        assert wait_for(lambda: opened) == [started.url]


def test_the_stream_is_the_published_message_as_json(preview):
    with feeding(preview) as results:
        results.append(result(face(jawOpen=0.5)))
        assert talk(preview, "stream", lambda opened: opened.receive_json()) == results[-1].to_message()


def test_a_large_grey_picture_arrives_shrunk(preview):
    async def conversation(opened):
        return await opened.receive_json(), await opened.receive_bytes()

    with feeding(preview, np.full((1080, 1920), 77, np.uint8)):
        _, jpeg = talk(preview, "picture", conversation)
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert (picture.shape, picture.mean()) == ((540, 960), pytest.approx(77, abs=1))


def test_no_picture_is_kept_once_nobody_watches(preview):
    def frame(colour):
        return np.zeros((48, 64), np.uint8)

    kept = weakref.ref(frame)
    with stalled_watcher(preview, "/picture"):
        wait_for(lambda: preview.wants_picture)
        preview.show(result(), frame, 0)
    wait_for(lambda: not preview.wants_picture)
    preview.show(result(), frame, 0)
    del frame
    wait_for(lambda: kept() is None)


def test_stalled_watchers_hold_up_neither_the_others_nor_the_end(preview):
    crowd = result(*map(face, range(32)))
    assert len(json.dumps(crowd.to_message())) * 150 > 10**7  # more than the system's buffers take

    async def conversation(opened):
        for crowd.frame in range(150):
            preview.show(crowd, lambda colour: np.zeros((48, 64), np.uint8), 0)
            assert f'"frame":{crowd.frame},' in await opened.receive_str()

    with stalled_watcher(preview, "/stream"), stalled_watcher(preview, "/picture"):
        talk(preview, "stream", conversation)
        preview.close()


def test_a_silent_watcher_is_dropped(preview, monkeypatch):
    monkeypatch.setattr(server, "HEARTBEAT_SECONDS", 0.1)
    with stalled_watcher(preview, "/picture"):
        wait_for(lambda: not preview.wants_picture)


def test_watchers_past_the_limit_are_turned_away(preview, monkeypatch):
    monkeypatch.setattr(server, "MAX_WATCHERS", 1)
    with stalled_watcher(preview, "/stream"):
        assert status(preview, "/stream") == 503
    wait_for(lambda: status(preview, "/stream") == 101)
