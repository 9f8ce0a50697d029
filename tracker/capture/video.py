"""Reading a video file's frames, upright and with their own times, by the cheapest route that is correct."""

import logging
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from tracker.capture.frames import Frame, decode_jpeg, fourcc_of, gives_jpegs, stretch_luma
from tracker.capture.pictures import file_size
from tracker.errors import BadInput
from tracker.limits import check_size

log = logging.getLogger(__name__)

_TEXT_CODECS = ("ANSI", "BINT", "XBIN")  # FFmpeg would film a text file
_PLANAR_LAYOUTS = ("I420", "Y42B", "444P", "Y800")  # 8 bits, with the luma plane first
_COUNTED_CONTAINERS = (".m4v", ".mov", ".mp4")
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_MAX_DAMAGED_RUN = 300  # frames
_USUAL_RATE = 30.0

Decoder = Callable[[np.ndarray, bool], np.ndarray | None]


class VideoFile:
    """An open video. With `grey`, the caller promises never to need colour."""

    def __init__(self, path: Path, *, grey: bool = False, threads: int = 1) -> None:
        file_size(path)
        self.path = path
        self._threads = threads
        self._opened = ExitStack()
        try:
            self._capture, self._decode = self._choose_route(grey)
        except BaseException:
            self.close()
            raise
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate = rate if 0.001 <= rate <= 10000 else _USUAL_RATE
        self.declared_frames = _declared_frames(self._capture)
        self._turn = _TURNS.get(round(self._capture.get(cv2.CAP_PROP_ORIENTATION_META)) % 360)
        self._number, self._time_s, self._delivered = -1, -1.0, 0

    def __enter__(self) -> "VideoFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    def read(self, colour: bool = False) -> Frame | None:
        """Return the next frame that decodes, or None at the end. It may be BGR even without `colour`."""
        for damaged in range(_MAX_DAMAGED_RUN):  # OpenCV answers alike for a damaged frame and for the end
            ok, data = self._capture.read()
            if ok and (image := self._decode(data, colour)) is not None:
                self._number += 1 + damaged
                self._delivered += 1
                position_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                if not position_s > max(self._time_s, -1e-9):
                    position_s = self._time_s + 1 / self.rate if self._delivered > 1 else 0.0
                self._time_s = position_s
                return Frame(self._number, position_s, image if self._turn is None else cv2.rotate(image, self._turn))
        if not self._delivered:
            raise _unreadable(self.path)
        return None

    def report_damage(self) -> None:
        """After the last frame, warn if the file held fewer than it should."""
        if damaged := self._number + 1 - self._delivered:
            log.warning("%s: %d damaged frames were skipped", self.path, damaged)
        if self._number + 1 < self.declared_frames and self._ended_early():
            log.warning(
                "%s ended early, after %d of %d frames; it may be truncated",
                *(self.path, self._number + 1, self.declared_frames),
            )

    def _ended_early(self) -> bool:
        suffix = self.path.suffix.lower()
        if suffix in _COUNTED_CONTAINERS:  # one that was trimmed without re-encoding keeps frames that it never shows
            return sum(1 for _ in iter(self._open(cv2.CAP_PROP_FORMAT, -1).grab, False)) < self.declared_frames
        # The others declare a duration, in frames of the nominal rate; all but AVI take it from the longest track.
        slack_s = 2.5 / self.rate if suffix == ".avi" else max(2.5 / self.rate, 0.5)
        return self.declared_frames / self.rate - self._time_s > slack_s

    def _choose_route(self, grey: bool) -> tuple[cv2.VideoCapture, Decoder]:
        """Try each shortcut on the first frame, and take it only if it agrees with the full decoder."""
        probe = self._open()
        shortcuts: list[Decoder]
        if gives_jpegs(probe):
            option, shortcuts = (cv2.CAP_PROP_FORMAT, -1), [decode_jpeg]
        elif grey and fourcc_of(probe, cv2.CAP_PROP_CODEC_PIXEL_FORMAT) in _PLANAR_LAYOUTS:
            option, shortcuts = (cv2.CAP_PROP_CONVERT_RGB, 0), [_as_it_is, lambda luma, _: stretch_luma(luma)]
        else:
            return probe, _as_it_is
        (ok, reference), (raw_ok, raw) = probe.read(), self._open(*option).read()
        self.close()
        if ok and raw_ok:
            reference = cv2.cvtColor(reference, cv2.COLOR_BGR2GRAY)
            errors = [_mean_difference(decode(raw, False), reference) for decode in shortcuts]
            # A picture with no dark or bright parts does not show which range of levels the video uses.
            if min(errors) < 2 and (len(errors) == 1 or max(errors) > 2):
                return self._open(*option), shortcuts[int(np.argmin(errors))]
        return self._open(), _as_it_is

    def _open(self, key: int | None = None, value: int = 0) -> cv2.VideoCapture:
        capture = _open(self.path, self._threads, self._opened)
        if key is not None:
            capture.set(key, value)
        return capture


def declared_frames(path: Path) -> int:
    """Return how many frames a video says it has, or 0. Raises `BadInput` for a file that is no usable video."""
    with ExitStack() as opened:
        return _declared_frames(_open(path, 1, opened))


def _declared_frames(capture: cv2.VideoCapture) -> int:
    count = capture.get(cv2.CAP_PROP_FRAME_COUNT)
    return int(count) if 0 < count < 2**31 else 0


def _open(path: Path, threads: int, opened: ExitStack) -> cv2.VideoCapture:
    options = [cv2.CAP_PROP_N_THREADS, threads]
    name = str(path.absolute())  # FFmpeg would take "a:b.mp4" for a URL
    if name.encode(errors="replace") == os.fsencode(name):
        capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG, options)
    else:  # OpenCV passes names on as UTF-8, and crashes on those that are not
        file = opened.enter_context(path.open("rb"))
        capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, options)  # type: ignore[call-overload]
    opened.callback(capture.release)
    if not capture.isOpened() or fourcc_of(capture) in _TEXT_CODECS:
        raise _unreadable(path)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # its default varies, and it would turn undecoded packets too
    check_size(capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT), path)
    return capture


def _unreadable(path: Path) -> BadInput:
    return BadInput(f"{path} is damaged or is not a video; check that it plays, or convert it to H.264 MP4")


def _as_it_is(image: np.ndarray, colour: bool) -> np.ndarray:
    return image


def _mean_difference(image: np.ndarray | None, reference: np.ndarray) -> float:
    if image is None or image.shape != reference.shape or image.dtype != reference.dtype:
        return np.inf
    return cv2.norm(image, reference, cv2.NORM_L1) / image.size
