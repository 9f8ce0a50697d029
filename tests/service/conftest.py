import json
import shutil
import subprocess
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

import cv2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.conftest import require
from tests.mjpeg import MjpegServer, to_jpeg
from tracker.capture.sources import demo_path
from tracker.capture.video import VideoFile
from tracker.config.settings import Settings
from tracker.offline.batch import track_files


@pytest.fixture(scope="session")
def frames():
    """The demo's first second, in which the face is at rest, as 320 x 240 BGR."""
    with VideoFile(demo_path()) as video:
        return [cv2.resize(video.read().pixels(True), (320, 240), interpolation=cv2.INTER_AREA) for _ in range(30)]


@pytest.fixture(scope="session")
def jpegs(frames):
    """Each differs from the last, as a sensor's do."""
    return [to_jpeg(cv2.add(frame, (index % 3,) * 3)) for index, frame in enumerate(frames)]


@pytest.fixture(scope="session")
def clip(frames, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.avi", frames)


@pytest.fixture
def stream(jpegs):
    with MjpegServer(jpegs) as server:
        yield server


def write_video(path, frames, rate=30):
    codec = cv2.VideoWriter.fourcc(*("MJPG" if path.suffix in (".avi", ".mov") else "mp4v"))
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, rate, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def program(name):
    require(shutil.which(name), name)
    return name


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-v", "error", "-nostdin", *map(str, arguments)], check=True)
    return arguments[-1]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def tracked_in_process(path):
    """Return the messages that `facewire track` writes for a file or folder."""
    with tempfile.TemporaryDirectory() as folder:
        track_files([str(path)], Path(folder, "faces.jsonl"), None, Settings(), 1)
        return json_lines(Path(folder, "faces.jsonl").read_text("utf-8"))


def error_line(finished, status=2):
    """Return a failed command's one line."""
    assert (finished.returncode, finished.stderr.count("\n")) == (status, 1), finished.stderr
    assert finished.stderr.startswith("facewire: error: ")
    return finished.stderr


def get(port, path):
    """Return the status and the text of a page on loopback."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://127.0.0.1:{port}{path}", timeout=60) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def scrape(port):
    """Return each sample's value by its name, followed by its labels' values."""
    families = text_string_to_metric_families(get(port, "/metrics")[1])
    return {" ".join([item.name, *item.labels.values()]): item.value for family in families for item in family.samples}
