"""Opening a camera, finding it again after it was replugged, and saying why one does not open."""

import errno
import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2

from tracker.capture import devices, macos, v4l2
from tracker.capture.devices import OTHER_SOURCES
from tracker.capture.formats import Format, Jpeg, Yuyv
from tracker.capture.live import Connection, Received
from tracker.capture.modes import Granted, format_name, negotiate
from tracker.config.settings import CameraSettings
from tracker.errors import BadInput, FacewireError

log = logging.getLogger(__name__)

ON_LINUX = devices.SYSTEM == "linux"

_PATIENCE_S = 5.0  # for a frame; on Windows and macOS a read gives up after one
_MAX_FAILED_READS = 5  # in a row, once frames have come
# What OpenCV's V4L2 reader converts.
_READABLE = {"MJPG", "JPEG", "YUYV", "UYVY", "YU12", "YV12", "NV12", "NV21", "411P", "BGR3", "RGB3", "XR24", "AR24"}
_READABLE |= {"GREY", "Y10", "Y12", "Y16", "BA81", "GBRG", "S910"}


class Camera:
    """A camera that can be opened again and again, by number, by device path or by name."""

    def __init__(self, device: int | Path | str, settings: CameraSettings) -> None:
        self.name = f"camera {device}"
        self._asked, self._settings = device, settings
        self._logged: Granted | None = None
        # What it was when it first opened. Replugging changes the numbers, and its own may go to a capture card.
        self._identity = ""
        self._links: list[Path] = []
        self._described: v4l2.Camera | None = None
        if devices.SYSTEM == "darwin":
            macos.ask_permission()  # here, because the capture thread may get no prompt

    def connect(self) -> Connection:
        if devices.SYSTEM == "darwin":
            macos.await_permission()
        device = self._locate()
        capture = cv2.VideoCapture(device if isinstance(device, int) else str(device), devices.backend())
        if not capture.isOpened():
            capture.release()
            raise self.diagnose()
        if not (self._logged or isinstance(self._asked, Path)):
            self._remember(device)
        granted = negotiate(capture, self._settings)
        if granted != self._logged:
            self._logged = granted
            self._report(granted)
        if devices.SYSTEM == "linux" and granted.format in ("MJPG", "JPEG", "YUYV"):
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        return Connection(_receive(capture, granted), capture.release, granted.rate, fixed_size=True)

    def diagnose(self) -> FacewireError:
        """OpenCV fails alike for every cause, so ask the system."""
        if not ON_LINUX:
            return BadInput(
                f"cannot open {self.name}; allow camera access, close programs that use it, {OTHER_SOURCES}"
            )
        path = _path_of(self._locate())
        try:
            if (described := v4l2.describe(path)) is None:
                return BadInput(f"{path} is not a camera; {OTHER_SOURCES}")
            if described.formats and _READABLE.isdisjoint(described.formats):
                return BadInput(
                    f"{self.name} gives only {', '.join(described.formats[:4])}, which cannot be read; for a bare "
                    "sensor, such as a Raspberry Pi's, go through libcamera: 'libcamerify facewire run'"
                )
        except PermissionError:
            return BadInput(f"no permission to use {self.name}; join the 'video' group and log in again")
        except OSError as error:
            if error.errno != errno.EBUSY:
                return BadInput(f"{self.name} is missing; plug it in, {OTHER_SOURCES}")
        return FacewireError(f"{self.name} is busy; close the program that uses it ('fuser -v {path}' names it)")

    def _remember(self, device: int | Path) -> None:
        if devices.SYSTEM == "linux":
            self._links = v4l2.stable_paths(_path_of(device))
            with suppress(OSError):
                self._described = v4l2.describe(_path_of(device))
        else:
            self._identity = next((found.identity for found in devices.list_cameras() if found.number == device), "")

    def _locate(self) -> int | Path:
        for link in self._links:
            with suppress(OSError):
                if v4l2.describe(link) == self._described:  # a laptop's infrared camera may have taken the link
                    return link
        if self._identity:
            for found in devices.list_cameras():
                if found.identity == self._identity:
                    return found.number
        if isinstance(self._asked, str):
            return devices.find_camera(self._asked).number
        if self._identity:
            raise BadInput(f"{self.name} is missing; plug it into the same socket, {OTHER_SOURCES}")
        return self._links[0] if self._links else self._asked

    def _report(self, granted: Granted) -> None:
        wanted = self._settings
        asked = Granted(format_name(wanted.format or granted.format), *wanted.width_height, wanted.rate)
        if granted.format == asked.format and all(granted.meets(wanted)):
            log.info("%s granted %s", self.name, granted)
        else:
            log.warning("%s granted %s, not %s; 'facewire cameras' lists its modes", self.name, granted, asked)


def _path_of(device: int | Path) -> Path:
    return v4l2.DEVICES / f"video{device}" if isinstance(device, int) else device


def _receive(capture: cv2.VideoCapture, granted: Granted) -> Iterator[Received]:
    """A camera may send an empty buffer now and then, and take seconds over its first frame."""
    begun, failures, heard_s = False, 0, time.monotonic()
    converted, jpeg, yuyv = Format(), Jpeg(), Yuyv()
    yuyv_size = 2 * granted.width * granted.height if granted.format == "YUYV" else 0
    while True:
        ok, data = capture.read()
        if ok and data is not None and data.size:
            # Unconverted frames come in a shape that depends on the format and on OpenCV's version.
            if data.ndim == 3:
                yield Received(data, yuyv if data.shape[2] == 2 else converted)
            elif data.size == yuyv_size:
                yield Received(data.reshape(granted.height, granted.width, 2), yuyv)
            else:
                yield Received(data, jpeg if data.ndim == 1 or len(data) == 1 else converted)
            begun, failures, heard_s = True, 0, time.monotonic()
            continue
        failures += 1
        if (begun and failures >= _MAX_FAILED_READS) or time.monotonic() - heard_s > _PATIENCE_S:
            return
        time.sleep(0.005)
