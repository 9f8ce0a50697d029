"""`facewire track`, as a user runs it."""

import csv
import os
import signal
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.conftest import not_on_windows
from tests.daemon import FACEWIRE, facewire, wait_for
from tests.service.conftest import error_line, json_lines, write_video
from tracker import Tracker
from tracker.capture.video import VideoFile
from tracker.cli.console import with_wildcards_expanded


def flattened(message, face):
    """The cells that a message's face should have, by the rule that columns are keys joined with dots."""
    names = {"size": ("width", "height"), "box": ("x", "y", "width", "height"), "point": "xy"}

    def walk(value, key):
        if isinstance(value, list):
            kind = "point" if key.startswith("landmarks.") else key
            value = dict(zip(names.get(kind, range(len(value))), value, strict=True))
        if not isinstance(value, dict):
            return {key: value}
        return {k: v for name, inner in value.items() for k, v in walk(inner, f"{key}.{name}".lstrip(".")).items()}

    return walk({key: value for key, value in message.items() if key != "faces"} | face, "")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, frames, clip):
    """A folder with a hard name: two videos, and pictures among strays."""
    home = tmp_path_factory.mktemp("track") / "顔 é 50%"
    (home / "stills").mkdir(parents=True)
    (home / "=1+1;=2.AVI").write_bytes(clip.read_bytes())
    write_video(home / "empty room.mp4", [np.full((48, 64, 3), 90, np.uint8)] * 5)
    for name, picture in [("b.png", frames[0][:, ::-1]), ("a.PNG", frames[0]), ("c.png", frames[0][:1, :1])]:
        (home / "stills" / name).write_bytes(cv2.imencode(".png", picture)[1])
    (home / "stills/broken.jpg").write_text("not a picture")
    (home / "stills/notes.txt").write_text("notes")
    (home / "réglages.toml").write_text("smoothing = 0.5")
    return home


def track_all(home, *arguments, env=None):
    sources = ["=1+1;=2.AVI", "stills", "empty room.mp4", "stills/a.PNG"]
    finished = facewire("track", *sources, "--config", home / "réglages.toml", *arguments, cwd=home, env=env)
    assert finished.returncode == 0, finished.stderr
    return finished


@pytest.fixture(scope="module")
def tracked(inputs):
    return track_all(inputs, "-o", "-", "--jobs", 1)


def test_every_frame_is_written_in_input_order(tracked):
    messages = json_lines(tracked.stdout)
    messages = [message | {"source": Path(message["source"]).as_posix()} for message in messages]
    assert [(message["source"], message["frame"], len(message["faces"])) for message in messages] == [
        *(("=1+1;=2.AVI", number, 1) for number in range(30)),
        *[("stills/a.PNG", 0, 1), ("stills/b.png", 0, 1), ("stills/c.png", 0, 0)],
        *(("empty room.mp4", number, 0) for number in range(5)),
        ("stills/a.PNG", 0, 1),
    ]
    assert messages[15]["time_ns"] == pytest.approx(0.5e9, abs=1e3)
    assert messages[30] == messages[-1]  # a picture owes nothing to what came before it
    assert tracked.stderr.count("\n") == 1
    assert f"skipped: {Path('stills/broken.jpg')} is damaged" in tracked.stderr


def test_the_command_agrees_with_the_python_call_on_colour_frames(clip):
    tracked = facewire("track", clip, "-o", "-", "--live", "--smoothing", 0.5)
    tracker, capture = Tracker(smoothing=0.5), cv2.VideoCapture(str(clip))
    for message in json_lines(tracked.stdout):
        face = tracker.process(capture.read()[1], message["time_ns"] / 1e9).faces[0]
        assert np.abs(face.landmarks - message["faces"][0]["landmarks"]).mean() < 0.3


def test_many_workers_and_a_plain_locale_change_nothing(inputs, tracked):
    track_all(inputs, "-o", inputs / "résultat.JSONL", "--jobs", 3, env={"LC_ALL": "C"})
    assert (inputs / "résultat.JSONL").read_text("utf-8") == tracked.stdout


def test_csv_has_a_row_a_face_and_names_stay_text(inputs, tracked):
    track_all(inputs, "-o", "faces.csv", "--overlay", inputs / "drawn.mp4")
    with (inputs / "faces.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    expected = [flattened(message, face) for message in json_lines(tracked.stdout) for face in message["faces"]]
    assert [list(row) for row in rows] == [list(cells) for cells in expected]
    assert rows[0]["source"] == "'=1+1;=2.AVI"
    for key in ("frame", "landmarks.30.x", "landmarks.69.y", "pose.yaw", "expression.jawOpen", "ispm.shape.1"):
        assert float(rows[-1][key]) == pytest.approx(expected[-1][key], abs=0.0051 if "landmarks" in key else 0.00051)

    with VideoFile(inputs / "drawn.mp4") as video:
        drawn = [frame.pixels(True) for frame in iter(video.read, None)]
    assert len(drawn) == 39
    x, y = np.round([expected[-1]["landmarks.8.x"], expected[-1]["landmarks.8.y"]]).astype(int)
    chin = np.s_[y - 3 : y + 4, x - 3 : x + 4]
    still = cv2.imdecode(np.fromfile(inputs / "stills/a.PNG", np.uint8), cv2.IMREAD_COLOR)
    assert np.abs(drawn[-1][chin].astype(int) - still[chin]).max() > 40


def test_sizes_from_one_pixel_to_8k_and_faces_off_the_edge(tmp_path, frames):
    picture = frames[0]
    huge = np.full((4320, 7680), 90, np.uint8)
    huge[1000:3400, 2000:5200] = cv2.resize(picture[..., 1], (3200, 2400))
    pictures = [picture[:1, :1], picture[:1], cv2.resize(picture, (641, 479)), huge]
    pictures += [picture[:, :160], picture[:, 160:], picture[:120], picture[120:]]
    for index, image in enumerate(pictures):
        cv2.imwrite(str(tmp_path / f"{index}.jpg"), image)
    messages = json_lines(facewire("track", tmp_path, "-o", "-").stdout)
    assert [message["size"] for message in messages] == [list(image.shape[1::-1]) for image in pictures]
    assert [len(message["faces"]) for message in messages[:4]] == [0, 0, 1, 1]


def test_a_picture_past_the_limit_is_refused_by_its_header(tmp_path):
    png = bytearray(cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1])
    struct.pack_into(">II", png, 16, 16000, 16000)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    (tmp_path / "vast.png").write_bytes(png)
    assert "over the limit of 16384 pixels a side" in error_line(facewire("track", tmp_path / "vast.png", "-o", "-"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("clip.avi missing.mp4 -o out.csv", "cannot read missing.mp4"),
        ("clip.avi junk.png -o out.csv --overlay out.mp4", "junk.png is damaged"),
        ("clip.avi -o out.csv --model junk.png", "not a Facewire model"),
        ("clip.avi -o out.csv --overlay ./clip.avi", "also an input"),
        ("clip.avi -o out.mp4", "end its name in .jsonl or .csv"),
        ("clip.avi -o nowhere/out.csv", "there is no folder nowhere"),
        ("clip.avi -o out.csv --max-faces 99", "max_faces: expected int <= 32"),
        ("clip.avi -o out.csv --rest 2-1", "a start and a later end"),
        ("clip.avi -o out.csv --rest 0:01-0:02.5 --live", "needs the whole file"),
        ("clip.avi -o out.glb --as livelink", "writes a .csv"),
        ("clip.avi", "Missing option '-o'"),
    ],
)
def test_a_failure_is_one_line_and_touches_no_file(tmp_path, clip, arguments, cause):
    before = {"clip.avi": clip.read_bytes(), "junk.png": b"junk", "out.csv": b"precious", "out.mp4": b"precious"}
    for name, data in before.items():
        (tmp_path / name).write_bytes(data)
    assert cause in error_line(facewire("track", *arguments.split(), cwd=tmp_path))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


@not_on_windows("pseudo-terminals")
def test_a_terminal_shows_progress_and_an_interrupt_leaves_the_old_output(tmp_path):
    (tmp_path / "out.jsonl").write_text("precious")
    screen, terminal = os.openpty()
    pytest.importorskip("termios").tcsetwinsize(terminal, (24, 100))
    with subprocess.Popen(
        [*FACEWIRE, "track", *["demo"] * 50, "-o", tmp_path / "out.jsonl"], stderr=terminal
    ) as process:
        os.close(terminal)
        wait_for(lambda: b"/21000" in os.read(screen, 4096))
        process.send_signal(signal.SIGINT)
    os.close(screen)
    assert process.returncode == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_a_log_line_starts_no_process_where_a_progress_bar_could_be_shown():
    """In a frozen program, that process would be the program itself."""
    script = "import logging, psutil, tqdm, tracker.cli.logs as logs; logs.set_up_logging()\n"
    script += "before = psutil.Process().children(); logging.getLogger('tracker').info('hello')\n"
    script += "assert psutil.Process().children() == before"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "facewire: hello\n")


def test_on_windows_only_wildcards_are_expanded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("take 1.mp4", "take [1].mp4", "take [1].avi"):
        (tmp_path / name).touch()
    kept = ["take [1].mp4", "rtsp://me:pa$$%%word@camera/live?size=1", "*.mov", "send=[vmc]"]
    assert list(with_wildcards_expanded(kept)) == kept
    assert list(with_wildcards_expanded(["take [1].*", "take ?.mp4"])) == ["take [1].avi", "take [1].mp4", "take 1.mp4"]
