"""Carrying the inputs' sound into an overlay, each in step with its own frames."""

import logging
from collections.abc import Generator
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer

from tracker.capture.kinds import is_picture, is_take

log = logging.getLogger(__name__)

_RATE, _FORMAT, _LAYOUT = 48000, "fltp", "stereo"
_SLACK = _RATE // 50  # samples by which sound may be out of step before it is padded or cut
_JUMP = 10 * _RATE  # a longer step is a restart of the file's clock, as between joined recordings


def has_sound(path: Path) -> bool:
    if is_picture(path) or is_take(path):
        return False
    try:
        with av.open(f"file:{path}", "r") as container:
            return bool(container.streams.audio)
    except av.FFmpegError:  # told when it is tracked
        return False


class SoundTrack:
    """One AAC track for inputs of any kind, with silence for those that have no sound."""

    def __init__(self, container: OutputContainer) -> None:
        self._container, self._written = container, 0
        self._stream = container.add_stream("aac", _RATE, {"aac_coder": "fast"}, layout=_LAYOUT)
        self._pieces: Generator[tuple[int, np.ndarray]] | None = None
        self._held: tuple[int, np.ndarray] | None = None

    def begin(self, path: Path, start_s: float) -> None:
        """Go on with another input, whose first frame is at `start_s`."""
        self._pieces, self._held = _pieces(path, round(start_s * _RATE)) if has_sound(path) else None, None

    def play_until(self, time_s: float) -> None:
        end = round(time_s * _RATE)
        while (room := end - self._written) > 0:
            self._held = self._held or (next(self._pieces, None) if self._pieces else None)
            start, samples = self._held or (end + _SLACK + 1, np.zeros((2, 0), np.float32))
            if (early := start - self._written) > _SLACK:
                self._write(np.zeros((2, min(early, room, _RATE)), np.float32))
                continue
            skipped = -early if early < -_SLACK else 0
            self._write(samples[:, skipped : skipped + room])
            used = skipped + room
            self._held = (start + used, samples[:, used:]) if used < samples.shape[1] else None

    def finish(self) -> None:
        self._pieces = None
        self._container.mux(self._stream.encode(None))

    def _write(self, samples: np.ndarray) -> None:
        if samples.size:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), _FORMAT, _LAYOUT)
            frame.sample_rate, frame.pts = _RATE, self._written
            self._written += samples.shape[1]
            self._container.mux(self._stream.encode(frame))


def _pieces(path: Path, first: int) -> Generator[tuple[int, np.ndarray]]:
    """Yield (2, count) samples and the overlay's sample at which they start, given that of the file's first frame."""
    try:
        with av.open(f"file:{path}", "r") as container:
            video, resampler = container.streams.video[0], av.AudioResampler(_FORMAT, _LAYOUT, _RATE, threads=1)
            zero, expected = first - round((video.start_time or 0) * (video.time_base or 0) * _RATE), None
            for frame in container.decode(audio=0):
                start = (expected or first) if frame.time is None else zero + round(frame.time * _RATE)
                if expected is not None and not -_RATE < start - expected < _JUMP:
                    zero, start = zero + expected - start, expected
                frame.pts, expected = None, start + frame.samples * _RATE // frame.sample_rate
                for piece in resampler.resample(frame):
                    yield start, np.nan_to_num(piece.to_ndarray())
                    start += piece.samples
    except av.FFmpegError, ValueError:
        log.warning("%s: its sound is damaged or changes its format, so the overlay is silent from there", path)
