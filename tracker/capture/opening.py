"""Opening a file with the reader for its kind."""

from pathlib import Path

from tracker.capture.kinds import is_picture, is_take
from tracker.capture.recording import Recording
lazy from tracker.capture.pictures import PictureFile
lazy from tracker.capture.video import VideoFile
lazy from tracker.takes.reading import Take


def open_recording(path: Path, *, threads: int = 1) -> Recording:
    """Open a picture, a video or a take, loading only the library that it needs."""
    if is_take(path):
        return Take(path)
    if is_picture(path):
        return PictureFile(path)
    return VideoFile(path, threads=threads)
