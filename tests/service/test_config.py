"""The config file, the flags, and endpoints as typed."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import not_on_windows
from tests.daemon import ROOT
from tracker.capture.streams import stream_name
from tracker.cli.logs import print_error
from tracker.config.reading import load_settings
from tracker.config.settings import Settings
from tracker.errors import BadInput
from tracker.net.endpoints import control_endpoint, parse_endpoint

SAMPLE = """max_faces = 2
mirror = true
send = ["vmc"]

[camera]
size = "1280x720"

[gains]
jawOpen = 1.5

[outputs.vmc]
expressions = "perfect-sync"
"""


@pytest.fixture
def load(tmp_path):
    def load(content, flags=None):
        (tmp_path / "facewire.toml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_settings(tmp_path / "facewire.toml", flags or {})

    return load


def test_flags_win_key_by_key(load):
    settings = load(SAMPLE, {"mirror": False, "camera.rate": 60, "gains.eyeblinkleft": 2, "max_faces": None})
    assert (settings.mirror, settings.max_faces, settings.send) == (False, 2, ("vmc",))
    assert (settings.camera.width_height, settings.camera.rate) == ((1280, 720), 60)
    assert settings.gains == {"jawOpen": 1.5, "eyeBlinkLeft": 2}


@pytest.mark.parametrize(
    "typed",
    [
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        SAMPLE.replace("max_faces = 2", 'Max-Faces = "2"').replace("[camera]", "[Camera]"),
        SAMPLE.replace("jawOpen", "jaw_open").replace("perfect-sync", "Perfect Sync").replace('["vmc"]', '"vmc"'),
    ],
)
def test_a_file_as_people_save_it_means_the_same(load, typed):
    assert load(typed) == load(SAMPLE) != Settings()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("max_face = 2", "unknown key 'max_face'; the nearest valid one is 'max_faces'"),
        ("[camra]", "unknown key 'camra'; the nearest valid one is 'camera'"),
        ("[gains]\njawOpn = 1", "unknown key 'gains.jawOpn'; the nearest valid one is 'jawOpen'"),
        ("[camera]\nmirror = true", "mirror belongs above the first [heading]"),
        ("rate = 60", "rate belongs under [camera]"),
        ("[outputs.vmc]\nexpressions = 'perfect'", "nearest valid one is 'perfect-sync'"),
        ("max_faces = 33", "bad value for max_faces: expected int <= 32"),
        ("max_faces = 1\nmax-faces = 2", "set twice"),
        ("fov = nan", "bad value for fov"),
        ("mirror = 'maybe'", "bad value for mirror: expected true or false"),
        ("[camera]\nsize = '720p'", "camera.size cannot be '720p'; give WIDTHxHEIGHT"),
        ("profile = '../other'", "profile cannot be '../other'"),
        ("[curve]\nkey = 'a'\nclients = []", "bad value for curve.clients"),
        ("source = demo", "not valid TOML: Invalid value (at line 1"),
        ("mirror =\xa0true", "retype or remove '\\xa0'"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("profile = 'é'".encode("cp1252"), "save it as UTF-8"),
        ("#" * 2**20 + "#", "over the limit"),
    ],
    ids=range(18),
)
def test_a_mistake_is_named(load, content, complaint):
    with pytest.raises(BadInput, match=re.escape(complaint)) as raised:
        load(content)
    assert "facewire.toml" in str(raised.value)


def test_paths_are_taken_from_the_files_folder(load, tmp_path):
    settings = load("source = 'take 1.mp4'\nmodel = 'own.fwm'")
    assert (settings.source, settings.model) == (str(tmp_path / "take 1.mp4"), str(tmp_path / "own.fwm"))
    for source in ("demo", "2", str(Path("/dev/video1").absolute()), "rtsp://camera/1", "USB Camera 2.0"):
        assert load(f"source = '{source}'").source == source


keys = st.sampled_from([*Settings.__struct_fields__, "size", "key", "clients", "vmc", "plugins", "jawOpen", "", "."])
values = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
)


@given(st.sampled_from(Settings.__struct_fields__), values)
def test_any_value_is_taken_or_refused_in_one_line(key, value):
    try:
        assert isinstance(load_settings(None, {key: value}), Settings)
    except BadInput as error:
        assert key in str(error)
        assert "\n" not in str(error)


def test_the_manual_lists_every_key_and_its_example_loads(load):
    manual = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in Settings.__struct_encode_fields__ if not re.search(rf"`\[?{key}\b", manual)] == []
    for example in re.findall(r"```toml\n(.*?)```", manual, re.DOTALL):
        assert load(example) != Settings()


@pytest.mark.parametrize(
    ("typed", "endpoint", "control"),
    [
        ("6000", "tcp://127.0.0.1:6000", "tcp://127.0.0.1:6001"),
        ("TCP://localhost:6000/", "tcp://127.0.0.1:6000", "tcp://127.0.0.1:6001"),
        ("tcp://*:6000", "tcp://0.0.0.0:6000", "tcp://127.0.0.1:6001"),
        ("[::1]:6000", "tcp://[::1]:6000", "tcp://127.0.0.1:6001"),
        pytest.param("ipc:///run/face", "ipc:///run/face", "ipc:///run/face-control", marks=not_on_windows("ipc://")),
    ],
)
def test_the_control_socket_stays_local_beside_any_endpoint(typed, endpoint, control):
    assert parse_endpoint(typed) == endpoint
    assert control_endpoint(endpoint) == control


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:hunter2@camera:554/live",
        "rtsp://admin:a@hunter2@camera/live",
        "http://admin:hunter2/hunter2#?@camera/live",
        "http://camera/video?user=admin&pwd=hunter2",
        "http://camera/video?pwd=a@hunter2",
        "rtsp://camera/user=admin&password=hunter2&channel=1",
    ],
)
def test_a_password_is_in_no_name_and_no_error(url, capsys):
    print_error(f"cannot read {url}, {url.replace('://', ':/')} or {url.partition('://')[2]}", 2)
    assert "hunter2" not in stream_name(url) + capsys.readouterr().err
