"""`facewire train demo`."""

import shutil

from click.testing import CliRunner

from benchmarks.clips import load_clip
from facewire_train.demo import command
from facewire_train.demo.puppet import shipped_puppet
from tests.conftest import require
from tests.tracking.acting import play


def test_it_writes_a_clip_whose_face_is_tracked_and_can_replace_it(tmp_path, monkeypatch):
    require(shutil.which("ffmpeg"), "ffmpeg")
    monkeypatch.setattr(command, "average_face", lambda data: shipped_puppet().face)  # which needs the photos
    monkeypatch.setattr(command, "DEMO_SECONDS", 1)
    for _ in range(2):
        CliRunner().invoke(command.command, ["--data", tmp_path, "--out", tmp_path], catch_exceptions=False)
    faces = play(load_clip(tmp_path / "demo.mp4").frames)
    assert len(faces) == command.CLIP_FPS and all(faces)
