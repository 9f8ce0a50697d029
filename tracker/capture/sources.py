"""Telling from what the user typed which kind of source it is."""

import re
from functools import partial
from pathlib import Path

from tracker.capture.feed import Feed
from tracker.capture.playback import Playback
from tracker.capture.streams import stream_name
from tracker.config.settings import DEMO, Settings, is_file_name, is_url
from tracker.errors import BadInput
from tracker.model.file import shipped_path
lazy from tracker.capture.cameras import Camera
lazy from tracker.capture.live import LiveFeed
lazy from tracker.capture.network import connect_stream  # a camera should not pay for loading FFmpeg


def demo_path() -> Path:
    return shipped_path("demo.mp4")


def open_feed(settings: Settings, *, wait: bool) -> Feed:
    """Open a file now, or start opening a live source. With `wait`, a live source may be absent at first."""
    source = str(settings.source)
    live = partial(LiveFeed, wait=wait, freeze_s=settings.freeze_seconds)
    if source == DEMO:
        return Playback(demo_path(), DEMO, loop=True)
    if is_url(source):
        return live(stream_name(source), partial(connect_stream, source))
    path = Path(source)
    if re.fullmatch("[0-9]{1,4}", source):
        camera = Camera(int(source), settings.camera)
    elif path.is_char_device() or (re.match("/dev/(?!shm/)", source) and not path.exists()):
        camera = Camera(path, settings.camera)
    elif not (path.exists() or is_file_name(source)):
        camera = Camera(source, settings.camera)
    elif path.is_dir():
        raise BadInput(f"{source} is a folder; give 'facewire run' one video, or use 'facewire track' for pictures")
    else:
        return Playback(path, source, loop=settings.loop)
    return live(camera.name, camera.connect)
