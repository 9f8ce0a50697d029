"""Files that f441f6b wrote from the demo puppet, and a config file that it ran with. Never write them anew.

own.fwm is from `facewire train fitter --quick` on 12 pictures of 8 points. stream.jsonl is from `facewire track` on
face.jpg and an empty picture, and own.jsonl from the same with that model. anna.json is from calibrating a daemon,
and ben.json from calibrating on the puppet with a smile of 0.5.
"""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.tracking.acting import play, shown, weights
from tracker import Result, Tracker
from tracker.calibration import Calibration
from tracker.config.profiles import Profile
from tracker.config.reading import load_settings
from tracker.config.tracking import make_tracker

FILES = Path(__file__).with_name("files")
PICTURE = cv2.imread(str(FILES / "face.jpg"))


def messages(name):
    return [json.loads(line) for line in (FILES / name).read_text().splitlines()]


def holds(new, old):
    """Whether `new` has all that `old` has. Later releases may add keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old, strict=True))
    return new == old


def test_a_user_s_model_gives_the_points_that_it_gave():
    ((released,),) = (message["faces"] for message in messages("own.jsonl"))
    result = Tracker(model=FILES / "own.fwm").process_picture(PICTURE)
    assert result.model == "own"
    assert result.primary.landmarks == pytest.approx(np.array(released["landmarks"]), abs=1)
    assert len(result.primary.ispm.shape) == len(released["ispm"]["shape"]) > 0


def test_a_profile_opens_whole_and_sets_the_rest_pose(state_home):
    shutil.copytree(FILES, state_home / "facewire" / "profiles", ignore=lambda _, names: set(names) - {"anna.json"})
    stored, tracker = json.loads((FILES / "anna.json").read_text()), Tracker()
    tracker.calibration = Profile("anna").load()
    assert holds(json.loads(tracker.calibration.to_json()), {key: stored[key] for key in stored.keys() - {"version"}})
    face = tracker.process(PICTURE, 0).primary
    assert face.relative_pose.yaw == pytest.approx(face.pose.yaw - stored["pose"][0], abs=1)


def test_a_calibrated_half_smile_is_the_rest_from_the_first_frame_and_stays_so():
    def smiling(count, smile):
        return shown(count, mouthSmileLeft=smile, mouthSmileRight=smile)

    tracker = Tracker()
    tracker.calibration = Calibration.from_json((FILES / "ben.json").read_bytes())
    faces = play(smiling(20, 0.5) + smiling(90, 0) + smiling(6, 0.5) + smiling(6, 1), tracker)
    smiles = weights(faces, "mouthSmileLeft")
    assert smiles[:116].max() < 0.15
    assert smiles[-1] > 0.25
    assert np.abs([faces[0].gaze, faces[115].gaze]).max() < 3

    tracker.forget()  # and when he starts with a straight face, which is all that there is to learn from
    uncalibrated, calibrated = (play(smiling(30, 0) + smiling(4, 0.5), each)[-1] for each in (Tracker(), tracker))
    assert calibrated.expression["mouthSmileLeft"] < uncalibrated.expression["mouthSmileLeft"] / 2


def test_a_config_file_opens_whole():
    settings = load_settings(FILES / "config.toml", {})
    assert (settings.source, settings.profile, settings.freeze_seconds) == ("demo", "anna", 5)
    assert (settings.max_faces, settings.smoothing, settings.fov, settings.gains) == (2, 1.5, 70, {"jawOpen": 1.3})
    assert (settings.camera.width_height, settings.camera.rate, settings.camera.format) == ((1280, 720), 60, "MJPG")
    assert (settings.outputs.ease_seconds, settings.outputs.vmc.neck_share) == (0.4, 0.5)
    result = make_tracker(settings).process(PICTURE, 0)
    assert (result.model, result.mirrored, len(result.primary.landmarks)) == ("own", True, 8)


@pytest.mark.parametrize(("name", "face_counts"), [("stream.jsonl", [1, 0]), ("own.jsonl", [1])])
def test_a_stream_opens_whole(name, face_counts):
    results = [Result.from_message(message) for message in messages(name)]
    assert [len(result.faces) for result in results] == face_counts
    for result, message in zip(results, messages(name), strict=True):
        del message["source"]
        assert holds(result.to_message(), message)
