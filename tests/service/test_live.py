"""Settings that change while the daemon runs, and the profiles that keep them."""

import json
import shutil
from contextlib import ExitStack, suppress

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.avatars import rigged
from tests.avatars.receivers import Receiver
from tests.conftest import not_on_windows
from tests.daemon import ROOT, Daemon, facewire, state_in, wait_for
from tests.service.conftest import error_line, json_lines
from tests.service.test_config import values
from tracker.calibration import Calibration
from tracker.config.live import LIVE_KEYS
from tracker.config.profiles import Profile
from tracker.config.reading import flag_table, load_settings
from tracker.errors import BadInput
from tracker.net.commands import COMMANDS
from tracker.service.control import Controller
from tracker.service.loop import TrackingLoop
from tracker.service.notify import Notifier
from tracker.service.setup import Setup, starting_point
from tracker.service.source import Source

RELEASED_PROFILE = ROOT / "tests/released/files/anna.json"


@pytest.fixture
def profiles(state_home):
    (folder := state_home / "facewire/profiles").mkdir(parents=True)
    return folder


@pytest.fixture
def start(profiles):
    """Starts all of a daemon that needs no socket and no tracker, and returns a function that sends it commands."""

    def started(config=None, **flags):
        profile, live = starting_point(load_settings(config, flags), flag_table(flags))
        loop = TrackingLoop(live.current, Source(live.current, wait=False), len, Notifier())
        stack.callback((setup := Setup(loop, live, profile)).close)
        controller = Controller(loop, setup, "")

        def ask(command="status", **fields):
            return msgpack.unpackb(controller.answer_bytes([msgpack.packb({"command": command, **fields})]))

        return ask

    with ExitStack() as stack:
        yield started


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"smoothing": 11}, "bad value for smoothing: expected float <= 10"),
        ({"smothing": 1}, "the nearest valid one is 'smoothing'"),
        ({"gains": {"jawOpen": float("nan")}}, "bad value for gains"),
        ({"responses": {"eyeBlink": {"low": 0.5, "high": 0.4}}}, "low must be less than high"),
        ({"fov": {}}, "bad value for fov"),
        ({"send": ["vcm"]}, "cannot send 'vcm'"),
        ({"source": "take.mp4"}, "a camera's number or to 'demo'"),
        ({"Source": "/dev/video0"}, "a camera's number or to 'demo'"),
        ({"source": "rtsp://127.0.0.1/live"}, "a camera's number or to 'demo'"),
        ({"model": "own.fwm"}, "model cannot change while the daemon runs"),
        ({"publish": "ipc://face"}, "publish cannot change"),
        ({"preview": {"origins": ["http://localhost:1"]}}, "preview cannot change"),
        ({"profile": "../other"}, "profile cannot be '../other'"),
        ({"profile": ["other"]}, "bad value for profile"),
        ({"profile": "other", "fov": 0}, "bad value for fov"),
        ({"outputs": {"plugins": {"log": {"file": "faces.txt"}}}}, "only be set in the config file"),
        ({"Outputs": {"iFacialMocap": {"Handshake": "127.0.0.1:0"}}}, "only be set in the config file"),
    ],
)
def test_a_bad_value_changes_nothing(start, profiles, settings, complaint):
    ask = start(profile="me")
    before = ask()
    assert complaint in ask("set", settings={"mirror": True, **settings})["error"]
    assert (ask(), list(profiles.iterdir())) == (before, [])


def test_any_value_is_refused_or_comes_back_after_a_restart(start):
    ask = start(profile="me")

    @given(st.sampled_from([key for key in LIVE_KEYS if key != "send"]), values)
    def check(key, value):
        with suppress(OverflowError):  # a number that msgpack cannot carry
            before, reply = ask()["settings"], ask("set", settings={key: value})
            assert start(profile="me")()["settings"] == reply.get("settings", before)

    check()


def test_a_profile_wins_over_the_config_file_and_a_flag_over_both(start, tmp_path):
    (config := tmp_path / "config.toml").write_text("profile = 'me'\nfov = 70\nsmoothing = 3\n[gains]\njawOpen = 2")
    start(config)("set", settings={"FOV": "80", "smoothing": 4, "gains": {"eyeBlink": 1.5}})
    ask = start(config, smoothing=5)
    settings = ask()["settings"]
    assert (settings["fov"], settings["smoothing"], len(settings["gains"])) == (80, 5, 3)
    settings = ask("set", settings={"fov": None, "gains": {"eyeBlinkLeft": None}})["settings"]
    assert (settings["fov"], settings["gains"]) == (70, {"jawOpen": 2, "eyeBlinkRight": 1.5})
    assert start(config)()["settings"] == settings | {"smoothing": 4}


def test_programs_that_were_added_come_back_beside_those_of_the_flag(start):
    with Receiver("vmc") as flagged, Receiver("opentrack") as added:
        start(profile="me", send=[flagged.target])("set", settings={"send": [flagged.target, added.target]})
        sending = start(profile="me", send=[flagged.target])()["sending"]
        assert [each["target"] for each in sending] == [flagged.target, added.target]


def test_profiles_are_created_renamed_and_switched_and_a_pause_outlasts_that(start, profiles):
    shutil.copy(RELEASED_PROFILE, profiles / "old.json")
    ask = start()
    ask("set", settings={"fov": 80})
    assert ask("create", name="Zoë")["profile"] == "Zoë"
    assert "already" in ask("create", name="ZOË")["error"] + ask("rename", name="Old")["error"]
    ask("pause")
    status = ask("set", settings={"profile": "old"})
    assert (status["settings"]["fov"], status["calibrated"], status["paused"]) == (60, True, True)
    assert ask("rename", name="Older")["calibrated"]
    assert ask("choices")["profiles"] == ["Older", "Zoë"]
    assert Profile("older").load() == Calibration.from_json(RELEASED_PROFILE.read_bytes())
    ask("resume")
    status = ask("set", settings={"profile": "zoë"})
    assert (status["settings"]["fov"], status["calibrated"], status["paused"]) == (80, False, False)


def test_only_a_daemon_with_a_page_returns_to_the_profile_that_was_chosen(start):
    page = {"preview.address": "0"}
    assert start(**page)("create", name="Anna")["profile_returns"]
    assert not start(profile="Ben", **page)("create", name="Cleo")["profile_returns"]
    assert [start(**flags)()["profile"] for flags in (page, {})] == ["Anna", None]
    start(**page)("set", settings={"profile": None})
    assert start(**page)()["profile"] is None


@pytest.mark.parametrize(
    "content", ["{", '{"version": 2, "name": "me"}', '{"version": 1, "name": "", "settings": {"model": "x"}}']
)
def test_a_settings_file_that_cannot_be_used_is_named_and_kept(start, profiles, content):
    (profiles / "me.settings").write_text(content)
    with pytest.raises(BadInput, match=r"me\.settings"):
        start(profile="me")
    assert "me.settings" in start()("set", settings={"profile": "me"})["error"]
    assert (profiles / "me.settings").read_text() == content


def test_status_shows_no_password_and_curve_keeps_faces_from_being_sent_elsewhere(start):
    secrets = {"source": "rtsp://me:hunter2@127.0.0.1/", "outputs.plugins.own.key": "hunter2"}
    ask = start(**secrets, curve={"key": "desk.key_secret", "clients": ["laptop.key"]})
    assert "hunter2" not in str(ask())
    assert "under [curve]" in ask("set", settings={"send": ["vmc"]})["error"]


def test_the_manual_lists_every_command_and_every_key_of_the_status(start):
    manual = (ROOT / "docs/control.md").read_text()
    assert [name for name in (*COMMANDS, *LIVE_KEYS, *start()()) if f"`{name}`" not in manual] == []


def test_a_change_is_in_the_stream_within_two_frames_and_drops_none(clip):
    with Daemon(clip, "--loop") as daemon:
        numbers = [daemon.wait_for_state("tracking")["frame"]]
        for gain, mirror in ((0, True), (1, False), (0, False)):
            tracked = daemon.set(head_gain=gain, mirror=mirror, smoothing=2 * gain, fov=50 + gain)["frames"]["tracked"]
            while numbers[-1] <= tracked:  # the frame numbered `tracked` may have begun before the change
                numbers.append((message := daemon.receive())["frame"])
            assert (message["mirrored"], any(message["faces"][0]["relative_pose"].values())) == (mirror, bool(gain))
        assert numbers == list(range(numbers[0], numbers[-1] + 1))

        control = ["--control", daemon.control_endpoint]
        printed = facewire("control", "set", "gains.mouthSmile=2", "mirror=true", "fov=", "send=[]", *control).stdout
        settings = json.loads(printed)["settings"]
        assert (settings["gains"]["mouthSmileRight"], settings["mirror"], settings["fov"]) == (2, True, 60)
        assert "bad value for fov" in error_line(facewire("control", "set", "fov=wide", *control), status=1)


def test_a_paused_camera_stays_off_through_a_kill(tmp_path):
    options = {"env": {**state_in(tmp_path), "CAMERA_LOG": tmp_path / "opened"}, "program": rigged.PROGRAM}
    with Daemon("demo", "--profile", "me", **options) as daemon:
        daemon.command("mirror")
        daemon.command("pause")
        daemon.set(source=2)
    with Daemon("--profile", "me", **options) as daemon:
        assert [(each["state"], each["mirrored"]) for each in (daemon.receive(), daemon.receive())] == [
            ("paused", True)
        ] * 2
        assert not (tmp_path / "opened").exists()
        daemon.command("resume")
        assert daemon.wait_for_state("tracking")["size"] == [640, 240]


@not_on_windows("way to delete a file that is being read")
def test_a_looped_file_that_goes_missing_is_waited_for(clip, tmp_path):
    path = tmp_path / "take.avi"
    with Daemon(path, "--loop", "--wait") as daemon:
        numbers = []
        for _ in range(2):
            daemon.wait_for_state("no_source")
            assert "take.avi" in wait_for(lambda: daemon.command("status")["trouble"])
            path.hardlink_to(clip)
            numbers.append(daemon.wait_for_state("tracking")["frame"])
            path.unlink()
        assert numbers[1] >= numbers[0] + 29


def test_track_takes_a_released_calibration_and_a_profiles_gains_but_not_its_mirror(clip, start, profiles):
    shutil.copy(RELEASED_PROFILE, profiles / "me.json")
    ask = start(profile="me")
    ask("set", settings={"head_gain": 0, "mirror": True})
    assert (profiles / "me.json").read_bytes() == RELEASED_PROFILE.read_bytes()
    last = json_lines(facewire("track", clip, "--profile", "me", "-o", "-").stdout)[-1]
    assert (last["mirrored"], any(last["faces"][0]["relative_pose"].values())) == (False, False)
