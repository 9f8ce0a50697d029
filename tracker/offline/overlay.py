"""Writing frames with their results drawn in as one video, or as a picture."""

import math
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange
from PIL import Image, PngImagePlugin

from tracker.capture.kinds import is_picture
from tracker.capture.video import VideoFile
from tracker.errors import BadInput, FacewireError
from tracker.files import is_stream
from tracker.model.file import checking, read_model
from tracker.offline.drawing import Lines, draw
from tracker.offline.inputs import Input
from tracker.offline.options import EACH_NAME
from tracker.offline.sound import SoundTrack, has_sound
from tracker.offline.tracking import Tracked

_CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
_PICTURE = ".png"
_MARK = "Facewire overlay"  # its comment, by which it is known to be safe to replace
_MAX_SIDE = 4096  # players stop soon after
_STILL_RATE = 2.0
_TICK = Fraction(1, 90000)
_BT601 = 6  # FFmpeg's number for the colour matrix that OpenCV converts with
_WAITING_FRAMES = 3


def is_overlay(path: Path) -> bool:
    try:
        if is_picture(path):
            with PngImagePlugin.PngImageFile(path) as picture:
                return picture.info.get("Comment") == _MARK
        with VideoFile(path) as video:
            return video.comment == _MARK
    except BadInput, OSError, SyntaxError, ValueError:
        return False


def check_overlay(name: Path, inputs: Sequence[Input]) -> None:
    if name.suffix.lower() not in (*_CONTAINERS, _PICTURE):
        raise BadInput(f"cannot write an overlay as {name}; end its name in {', '.join(_CONTAINERS)} or {_PICTURE}")
    if name.suffix.lower() == _PICTURE and [item.frames for item in inputs] != [1]:
        raise BadInput(f"{name} can hold only one picture; end its name in .mp4, or write one each with {EACH_NAME}")


def lines_of(model: str | None) -> Lines | None:
    """Return the lines that a user's own model draws between its points, if it has any."""
    if model is None:
        return None
    with checking(path := Path(model)):
        lines = read_model(path)["ispm"].get("lines", ())
        return [[abs(int(point)) for point in line] for line in lines if len(line)] or None


def open_overlay(path: Path, name: Path, inputs: Sequence[Input], lines: Lines | None) -> OverlayVideo | OverlayPicture:
    """Write to `path` what the user knows as `name`."""
    if name.suffix.lower() == _PICTURE:
        return OverlayPicture(path, lines)
    return OverlayVideo(path, name, lines, with_sound=any(has_sound(item.path) for item in inputs))


def _drawn(tracked: Tracked, lines: Lines | None) -> np.ndarray:
    if tracked.pixels is None:
        raise FacewireError("a video changed while it was tracked; wait until it is complete")
    return draw(tracked.pixels(True), tracked.result, lines=lines)


class OverlayPicture(AbstractContextManager["OverlayPicture"]):
    def __init__(self, path: Path, lines: Lines | None) -> None:
        self._path, self._lines = path, lines

    def __exit__(self, *_: object) -> None:
        pass

    def add(self, tracked: Tracked, begun: Input | None) -> None:
        (notes := PngImagePlugin.PngInfo()).add_text("Comment", _MARK)
        picture = Image.fromarray(cv2.cvtColor(_drawn(tracked, self._lines), cv2.COLOR_BGR2RGB))
        with self._path.open("wb") as file:
            picture.save(file, "PNG", pnginfo=notes, compress_level=1)


class OverlayVideo:
    """The first frame sets the size, and others are fitted into it. A thread of its own draws and encodes."""

    def __init__(self, path: Path, name: Path, lines: Lines | None, with_sound: bool) -> None:
        kind = _CONTAINERS[name.suffix.lower()]
        options = {"movflags": "frag_keyframe+empty_moov"} if is_stream(path) and kind in ("mp4", "mov") else {}
        self._name, self._kind, self._lines, self._with_sound = name, kind, lines, with_sound
        self._container = av.open(f"file:{path}", "w", kind, container_options=options)
        self._container.metadata["comment"] = _MARK
        self._stream: av.VideoStream | None = None
        self._sound: SoundTrack | None = None
        self._start_s = self._end_s = 0.0  # where the present input began, and where the last frame ends
        self._last_tick, self._frame_ticks = -1, 1
        self._writer = ThreadPoolExecutor(1)
        self._pending: deque[Future[None]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self._pending.append(self._writer.submit(self._finish))
                self._await(0)
        finally:
            self._writer.shutdown(cancel_futures=True)
            with suppress(av.FFmpegError):
                self._container.close()

    def add(self, tracked: Tracked, begun: Input | None) -> None:
        """`begun` is the input whose first frame this is."""
        rate, position_s = tracked.rate or _STILL_RATE, tracked.time_s
        if begun or not tracked.rate:
            self._start_s = self._end_s
        self._end_s = self._start_s + position_s + 1 / rate
        self._pending.append(self._writer.submit(self._write, tracked, self._start_s, rate, begun))
        self._await(_WAITING_FRAMES)

    def _await(self, left: int) -> None:
        try:
            while len(self._pending) > left:
                self._pending.popleft().result()
        except av.FFmpegError as error:
            raise FacewireError(f"cannot write {self._name}: {error.strerror}; check the free space") from None

    def _write(self, tracked: Tracked, start_s: float, rate: float, begun: Input | None) -> None:
        canvas, time_s = _drawn(tracked, self._lines), start_s + tracked.time_s
        stream = self._stream = self._stream or self._add_stream(canvas.shape[1], canvas.shape[0], rate)
        if self._with_sound:
            self._sound = self._sound or SoundTrack(self._container)
            if begun:
                self._sound.begin(begun.path, start_s)
            self._sound.play_until(time_s + 1 / rate)
        planes = cv2.cvtColor(_fit(canvas, stream.cctx.width, stream.cctx.height), cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(np.asarray(planes, np.uint8), "yuv420p")
        frame.time_base = tick = stream.cctx.time_base
        frame.pts = self._last_tick = max(round(time_s / float(tick)), self._last_tick + 1)
        self._frame_ticks = round(1 / rate / float(tick))
        self._mux(stream.encode(frame))

    def _finish(self) -> None:
        if self._stream:
            self._mux(self._stream.encode(None))
        if self._sound:
            self._sound.finish()
        self._container.close()

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self._frame_ticks  # only the last frame's is used
            self._container.mux(packet)

    def _add_stream(self, width: int, height: int, rate: float) -> av.VideoStream:
        exact_rate = Fraction(max(rate, 0.1)).limit_denominator(1001)
        options = {"preset": "ultrafast", "crf": "23"}
        stream = self._container.add_stream("libx264", exact_rate, options)
        encoder, shrink = stream.cctx, min(_MAX_SIDE / max(width, height), 1)
        encoder.width, encoder.height = (max(math.ceil(side * shrink / 2) * 2, 16) for side in (width, height))
        encoder.pix_fmt, encoder.colorspace, encoder.color_range = "yuv420p", _BT601, ColorRange.MPEG
        encoder.time_base = 1 / exact_rate if self._kind == "avi" else _TICK  # AVI stores an entry for every tick
        encoder.thread_type = "FRAME"  # threads that share one frame keep waiting for each other
        return stream


def _fit(canvas: np.ndarray, width: int, height: int) -> np.ndarray:
    if canvas.shape[:2] == (height, width):
        return canvas
    scale = min(width / canvas.shape[1], height / canvas.shape[0])
    size = max(int(canvas.shape[1] * scale), 1), max(int(canvas.shape[0] * scale), 1)
    left, top = (width - size[0]) // 2, (height - size[1]) // 2
    fitted = np.zeros((height, width, 3), np.uint8)
    fitted[top : top + size[1], left : left + size[0]] = cv2.resize(canvas, size, interpolation=cv2.INTER_AREA)
    return fitted
