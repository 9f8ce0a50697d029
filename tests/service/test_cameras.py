"""Cameras, through a scripted fake at the `VideoCapture` boundary."""

import errno
import logging
import struct
import sys
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from tests.daemon import wait_for
from tests.service.fake_camera import FakeCamera
from tracker.capture import devices as listing
from tracker.capture import live, v4l2
from tracker.capture.cameras import Camera
from tracker.capture.frames import stretch_luma
from tracker.capture.sources import open_feed
from tracker.cli import cameras
from tracker.config.settings import CameraSettings, Settings
from tracker.errors import BadInput


@pytest.fixture
def devices(tmp_path, monkeypatch):
    """A /dev that holds video0 and its stable link."""
    if sys.platform != "linux":
        pytest.skip("only Linux has V4L2 devices")
    monkeypatch.setattr(v4l2, "DEVICES", tmp_path)
    (tmp_path / "v4l/by-id").mkdir(parents=True)
    (tmp_path / "video0").touch()
    (tmp_path / "v4l/by-id/usb-webcam").symlink_to("../../video0")
    return tmp_path


@pytest.fixture
def camera(frames, request, monkeypatch, caplog):
    if sys.platform == "linux":
        request.getfixturevalue("devices")  # in place of this computer's own
    fake = FakeCamera(frames[0])
    monkeypatch.setattr(cv2, "VideoCapture", fake)
    caplog.set_level(logging.INFO)
    yield fake
    fake.unstall.set()


def watch(wait=False, **settings):
    return closing(open_feed(Settings(camera=CameraSettings(size="320x240"), **settings), wait=wait))


def next_frame(feed):
    return wait_for(lambda: feed.next(0.05))


def next_trouble(feed, words):
    wait_for(lambda: feed.next(0.05) is None and words in (feed.trouble or ""))


@pytest.mark.parametrize(
    ("rates", "chosen"),
    [({"YUYV": 5, "MJPG": 30}, "MJPG"), ({"YUYV": 30}, "YUYV"), ({"MJPG": 30, "YUYV": 30}, "YUYV")],
)
def test_picks_a_format_that_gives_thirty_frames_a_second(camera, devices, caplog, rates, chosen):
    camera.rates = rates
    Camera(0, CameraSettings(size="320x240")).connect()
    assert camera.handle.format == chosen
    order = [cv2.CAP_PROP_FOURCC, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS]
    assert camera.settings[:4] == order
    assert caplog.record_tuples[0][1:] == (logging.INFO, f"camera 0 granted {chosen} 320x240 at 30 frames a second")


@pytest.mark.parametrize(
    ("settings", "granted"), [({"size": "320x240"}, "MJPG 320x240 at 15"), ({"format": "yuyv"}, "YUYV 320x240 at 5")]
)
def test_warns_when_the_mode_falls_short(camera, devices, caplog, settings, granted):
    camera.rates = {"YUYV": 5, "MJPG": 15}
    Camera(0, CameraSettings(**settings)).connect()
    assert caplog.records[0].levelno == logging.WARNING
    assert granted in caplog.text


@pytest.mark.parametrize(("code", "flat_rows"), [("MJPG", False), ("YUYV", False), ("YUYV", True)])
def test_takes_only_the_luma_until_colour_is_wanted(camera, devices, code, flat_rows):
    camera.rates, camera.flat_rows = {code: 30}, flat_rows
    with watch() as feed:
        frame = next_frame(feed)
    grey, colour = frame.image.picture, frame.pixels(True)
    grey = grey if code == "MJPG" else stretch_luma(grey)
    assert np.abs(grey - cv2.cvtColor(camera.picture, cv2.COLOR_BGR2GRAY).astype(int)).mean() < 1.5
    assert np.abs(colour - camera.picture.astype(int)).mean() < 3


def test_a_stalled_camera_is_named_and_reopened_once_its_read_returns(camera):
    with watch() as feed:
        next_frame(feed)
        camera.fault = "stalled"
        next_trouble(feed, "camera 0 has stalled")
        camera.unstall.set()
        wait_for(lambda: len(camera.opened) > 1)
        camera.fault = None
        next_frame(feed)
        assert feed.trouble is None
        assert feed.reconnects >= 1


def test_an_unplugged_camera_is_retried_with_back_off_and_may_return_at_another_size(camera, devices):
    with watch() as feed:
        last = next_frame(feed).number
        (devices / "video0").unlink()
        camera.fault, started = "unplugged", time.monotonic()
        next_trouble(feed, "is missing")
        wait_for(lambda: len(camera.opened) >= 4)
        assert time.monotonic() - started >= 7 * live.FIRST_RETRY_S
        camera.picture, camera.fault = cv2.resize(camera.picture, (160, 120)), None
        frame = next_frame(feed)
    assert frame.image.picture.shape == (120, 160)
    assert frame.number > last


def test_a_camera_that_repeats_its_last_frame_is_no_source_and_no_busy_loop(camera):
    with watch(freeze_seconds=0.2) as feed:
        next_frame(feed)
        camera.fault, reads, started = "frozen", camera.reads, time.monotonic()
        next_trouble(feed, "repeats one picture")
        captured = feed.captured
        wait_for(lambda: len(camera.opened) >= 3)
        assert feed.captured == captured  # reopening does not pass the same picture off as new
        assert camera.reads - reads < 500 * (time.monotonic() - started)
        camera.fault = None
        next_frame(feed)


def test_a_covered_lens_is_not_a_fault(camera):
    camera.picture = np.zeros_like(camera.picture)
    with watch(freeze_seconds=0.05) as feed:
        next_frame(feed)
        camera.frames, camera.fault, reads = 0, "frozen", camera.reads
        wait_for(lambda: camera.reads > reads + 50)
        assert len(camera.opened) == 1


def test_a_change_of_size_is_reported_and_the_camera_reopened(camera):
    with watch() as feed:
        next_frame(feed)
        camera.picture = cv2.resize(camera.picture, (160, 120))
        next_trouble(feed, "changed size to 160 x 120")
        assert next_frame(feed).image.picture.shape[:2] == (120, 160)  # outside Linux, OpenCV gives colour
    assert len(camera.opened) == 2


def test_reopening_follows_the_camera_when_the_numbers_change(camera, devices):
    webcam = Camera(0, CameraSettings())
    webcam.connect().close()
    (devices / "video2").touch()  # a capture card has taken number 0
    (devices / "v4l/by-id/usb-webcam").unlink()
    (devices / "v4l/by-id/usb-webcam").symlink_to("../../video2")
    webcam.connect()
    assert (devices / camera.opened[-1]).resolve() == devices / "video2"


def test_a_slow_tracker_gets_the_newest_frame_and_drops_are_counted(camera):
    with watch() as feed:
        for _ in range(3):
            seen = next_frame(feed).number
            wait_for(lambda: feed.captured > seen + 5)  # noqa: B023
            newest = feed.captured - 1
            assert next_frame(feed).number >= newest
    assert feed.dropped >= 12


def test_a_camera_slower_than_it_claims_is_blamed_on_exposure(camera, caplog, monkeypatch):
    monkeypatch.setattr(live, "RATE_CHECK_S", 0.3)
    camera.real_rate = 8
    with watch() as feed:
        wait_for(lambda: "promised 30 frames a second" in caplog.text)
    assert feed.interval_s > 0.1


def test_pausing_releases_the_camera(camera):
    with watch() as feed:
        next_frame(feed)
        feed.paused = True
        wait_for(lambda: camera.handle is None)
        assert feed.next(0.01) is None
        feed.paused = False
        next_frame(feed)


def test_an_absent_camera_is_fatal_unless_waited_for(camera, devices):
    camera.fault = "unplugged"
    with watch(source=7) as feed:
        assert "'facewire run demo'" in str(wait_for(lambda: feed.failure))
    with watch(source=7, wait=True) as feed:
        next_trouble(feed, "camera 7 is missing")
        camera.fault = None
        next_frame(feed)


def fake_ioctl(descriptor, request, data):
    """Answers as a webcam with one format, one size and two rates. The offsets are from <linux/videodev2.h>."""
    data, index = bytearray(data), data[0]
    assert len(data) == request >> 16 & 0x3FFF
    match request & 0xFF:
        case 0:
            data[16:22] = b"Webcam"
            struct.pack_into("II", data, 84, 0x84A00001, 0x04200001)
        case 2 if index == 0:
            data[44:48] = b"MJPG"
        case 74 if index == 0 and data[4:8] == b"MJPG":
            struct.pack_into("III", data, 8, 1, 1280, 720)
        case 75 if index < 2 and struct.unpack_from("II", data, 8) == (1280, 720):
            struct.pack_into("III", data, 16, 1, *[(2, 15), (1, 30)][index])
        case _:
            raise OSError(errno.EINVAL, "Invalid argument")
    return bytes(data)


def test_missing_busy_and_forbidden_cameras_are_told_apart(devices, monkeypatch):
    def diagnosis(number):
        return str(Camera(number, CameraSettings()).diagnose())

    def forbid(device):
        raise PermissionError(errno.EACCES, "Permission denied")

    assert "is missing; plug it in" in diagnosis(1)
    assert "is not a camera" in diagnosis(0)
    monkeypatch.setattr("fcntl.ioctl", fake_ioctl)
    assert "is busy; close the program" in diagnosis(0)
    monkeypatch.setattr(v4l2, "describe", forbid)
    assert "join the 'video' group" in diagnosis(0)


def test_cameras_lists_devices_stable_paths_and_modes(devices, monkeypatch):
    monkeypatch.setattr("fcntl.ioctl", fake_ioctl)
    monkeypatch.setattr(cameras, "prepare_for_tracking", lambda: None)
    assert CliRunner().invoke(cameras.cameras).output.splitlines() == [
        f"0: Webcam ({devices}/video0)",
        f"   {devices}/v4l/by-id/usb-webcam",
        "   MJPG  1280x720 at 30, 7.5",
    ]


def test_raw_video_is_not_taken_at_the_cost_of_size(camera, devices):
    camera.sizes = {"YUYV": (160, 120)}
    Camera(0, CameraSettings(size="320x240")).connect()
    assert camera.handle.format == "MJPG"


def test_a_slow_first_frame_and_an_empty_buffer_do_not_reopen_the_camera(camera):
    camera.empty_reads = 12
    with watch() as feed:
        next_frame(feed)
        camera.empty_reads, captured = 2, feed.captured
        wait_for(lambda: feed.captured > captured + 5)
    assert len(camera.opened) == 1


@pytest.mark.parametrize("moved", ["by-id", "by-path"])
def test_a_laptop_does_not_reopen_on_its_infrared_camera(camera, devices, monkeypatch, moved):
    kinds = {"video0": v4l2.Camera("Laptop", [], ("YUYV",)), "video2": v4l2.Camera("Laptop", [], ("GREY",))}
    monkeypatch.setattr(v4l2, "describe", lambda path: kinds[path.resolve().name])
    (devices / "v4l/by-path").mkdir()
    (devices / "v4l/by-path/usb-webcam").symlink_to("../../video0")
    webcam = Camera(0, CameraSettings())
    webcam.connect().close()
    (devices / "v4l" / moved / "usb-webcam").unlink()
    (devices / "v4l" / moved / "usb-webcam").symlink_to("../../video2")
    webcam.connect()
    assert (devices / camera.opened[-1]).resolve() == devices / "video0"


def test_a_bare_sensor_is_pointed_to_libcamera(devices, monkeypatch):
    monkeypatch.setattr(v4l2, "describe", lambda path: v4l2.Camera("unicam", [], ("pRAA", "RG10")))
    assert "only pRAA, RG10" in (diagnosis := str(Camera(0, CameraSettings()).diagnose()))
    assert "libcamerify" in diagnosis


def test_a_camera_is_chosen_by_name_on_linux(camera, devices, monkeypatch):
    monkeypatch.setattr("fcntl.ioctl", fake_ioctl)
    (devices / "video0").rename(devices / "video4")
    with watch(source="webcam") as feed:
        next_frame(feed)
    assert camera.opened == [4]
    with watch(source="Camera 2.0") as feed:
        assert "no camera or file called 'Camera 2.0'" in str(wait_for(lambda: feed.failure))
    with pytest.raises(BadInput, match="No such file"):
        watch(source="webcam.mp4")


@pytest.fixture
def plugged(monkeypatch):
    """The names of the cameras on Windows, in the system's order."""
    names = ["OBS Virtual Camera", "USB Camera", "USB Camera Pro"]

    def enumerate_cameras(backend):
        return [SimpleNamespace(index=index, name=name, path=f"usb#{name}") for index, name in enumerate(names)]

    monkeypatch.setitem(sys.modules, "cv2_enumerate_cameras", SimpleNamespace(enumerate_cameras=enumerate_cameras))
    monkeypatch.setattr(listing, "SYSTEM", "win32")
    return names


def test_names_on_windows(plugged, monkeypatch):
    monkeypatch.setattr(cameras, "prepare_for_tracking", lambda: None)
    assert CliRunner().invoke(cameras.cameras).output.splitlines()[1:] == ["1: USB Camera", "2: USB Camera Pro"]
    assert [listing.find_camera(name).number for name in ("obs", "usb camera", "Pro")] == [0, 1, 2]
    with pytest.raises(BadInput, match=r"1 \(USB Camera\), 2 \(USB Camera Pro\)"):
        listing.find_camera("usb")


def test_windows_finds_a_camera_again_under_another_number(camera, plugged):
    webcam = Camera(1, CameraSettings())
    webcam.connect().close()
    name = plugged.pop(1)
    with pytest.raises(BadInput, match="is missing"):
        webcam.connect()
    plugged.append(name)
    webcam.connect()
    assert camera.opened == [1, 2]


@pytest.mark.parametrize(("settings", "chosen"), [({}, "YUY2"), ({"format": "yuyv"}, "YUY2"), ({"rate": 60}, "MJPG")])
def test_directshow_keeps_the_format(camera, plugged, caplog, settings, chosen):
    camera.rates = {"NV12": 60, "YUY2": 60, "MJPG": 60}  # it repeats whatever rate was asked for
    Camera(0, CameraSettings(size="320x240", **settings)).connect()
    assert (camera.handle.format, caplog.records[0].levelno) == (chosen, logging.INFO)


@pytest.mark.parametrize("allowed", [True, False])
def test_macos_waits_for_the_prompt_and_names_the_setting(camera, plugged, monkeypatch, allowed):
    statuses, askers = [0], []
    device = SimpleNamespace(
        authorizationStatusForMediaType_=lambda kind: statuses[-1],
        requestAccessForMediaType_completionHandler_=lambda kind, handler: askers.append(threading.current_thread()),
    )
    monkeypatch.setitem(sys.modules, "AVFoundation", SimpleNamespace(AVCaptureDevice=device, AVMediaTypeVideo="vide"))
    monkeypatch.setattr(listing, "SYSTEM", "darwin")
    with watch() as feed:
        assert (feed.next(0.2), feed.failure, camera.opened) == (None, None, [])
        assert askers == [threading.current_thread()]
        statuses.append(3 if allowed else 2)
        if allowed:
            next_frame(feed)
        else:
            assert "Privacy & Security > Camera" in str(wait_for(lambda: feed.failure))


def test_a_prompt_taker_gets_frames_in_the_cameras_thread_and_a_slow_one_only_the_newest(camera):
    taken, delay_s = [], 0.0

    def take(frame):
        taken.append((frame.number, threading.current_thread().name == "facewire-capture"))
        time.sleep(delay_s)

    def last_of(count):
        enough = len(taken) + count
        while len(taken) < enough:
            if frame := feed.next(0.05, take):
                take(frame)
        return np.transpose(taken[2 - count :])

    with watch() as feed:
        assert last_of(20)[1].any()
        delay_s = 0.1
        numbers, direct = last_of(5)
        assert not direct.any() and numbers[-1] - numbers[0] > 2
        delay_s = 0.0
        assert last_of(20)[1].any()
        with pytest.raises(ZeroDivisionError):
            wait_for(lambda: feed.next(0.05, lambda frame: 1 / 0) and False)
    assert (np.diff([number for number, _ in taken]) > 0).all()
