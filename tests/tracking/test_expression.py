"""A standard rig, driven by the weights, repeats the face; and what is hidden is not invented."""

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.clips import with_noise
from benchmarks.rig import LIPS, lengths
from tests.tracking.acting import drawn, play, shifted, shown, weights
from tracker import Tracker
from tracker.model.loading import load_models
from tracker.scheme import EXPRESSION_NAMES, MIRRORED_POINTS, VISEME_NAMES, weights_named
from tracker.vision.describe.rig import SAME_SIDE, WORKSPACE, solve

BLINKS = "eyeBlinkLeft", "eyeBlinkRight"
OF_THE_MOUTH = [name for name in EXPRESSION_NAMES if name.startswith(("mouth", "jaw"))]


@pytest.fixture(scope="module")
def rig():
    return load_models(None)[0].rig[0]


@pytest.fixture(scope="module")
def tracker():
    return Tracker()


def after_rest(tracker, frames):
    tracker.forget()
    return play(shown(36) + frames, tracker)[-1]


def both(name, amount):
    return {EXPRESSION_NAMES[index]: amount for index in weights_named(name)}


@pytest.mark.parametrize("name", ["jawOpen", "mouthSmileLeft", "mouthFrown", "browDown", "browInnerUp", "mouthLeft"])
def test_the_solver_finds_a_weight_that_the_looks_underrate(rig, name):
    truth, found, work = np.zeros(52, np.float32), np.zeros(52, np.float32), np.zeros(1, WORKSPACE)[0]
    truth[weights_named(name)] = 0.7
    work["looks"], work["change"] = 0.3 * truth, truth @ rig["response"]
    solve(rig, work, (SAME_SIDE, SAME_SIDE), (1.0, 0.0), max(float(truth @ rig["parting"]), 0.0), found)
    assert found == pytest.approx(truth, abs=0.25)


def test_the_rig_s_lips_meet_the_gap_whatever_else_is_asked(rig):
    rng, found, work = np.random.default_rng(0), np.zeros(52, np.float32), np.zeros(1, WORKSPACE)[0]
    for gap in np.linspace(0, 25, 60):
        work["looks"] = rng.random(52) * 0.6 * (rng.random(52) < 0.1)
        work["change"] = work["looks"] @ rig["response"] + rng.normal(0, 0.3, 48)
        work["looks"][weights_named("jawOpen")] = 0.02 + gap / 150  # a fifth of what the gap needs
        solve(rig, work, (SAME_SIDE, SAME_SIDE), (1.0, 0.0), float(gap), found)
        assert found.min() >= 0 and found.max() <= 1
        assert found @ rig["parting"] == pytest.approx(gap, abs=1.5)


@pytest.mark.parametrize("act", [{"jawOpen": 0.15}, {"jawOpen": 0.6}, both("mouthLowerDown", 0.8) | {"jawOpen": 0.1}])
def test_the_rig_s_lips_part_as_far_as_the_landmarks(tracker, rig, act):
    face = after_rest(tracker, shown(5, **act))
    seen = lengths(face.landmarks[None])[LIPS][0]
    assert weights([face], *EXPRESSION_NAMES) @ rig["parting"] == pytest.approx(seen, abs=1.5) and seen > 3
    assert face.expression["jawForward"] < 0.1


@pytest.mark.parametrize("act", [{"mouthPucker": 0.6}, {"jawOpen": 0.2, "mouthFunnel": 0.6}, both("mouthStretch", 0.5)])
def test_the_rig_s_mouth_widens_as_far_as_the_landmarks(tracker, rig, act):
    faces = [after_rest(tracker, shown(8, **each)) for each in ({}, act)]
    seen = np.diff(lengths(np.array([face.landmarks for face in faces]))["Mouth's width"])
    assert np.diff(weights(faces, *EXPRESSION_NAMES) @ rig["widening"]) == pytest.approx(seen, rel=0.25)
    assert abs(seen) > 2


def test_shut_lips_give_no_vowel_and_parted_ones_the_right_one(tracker):
    assert after_rest(tracker, shown(5)).visemes == dict.fromkeys(VISEME_NAMES, 0)
    for vowels, act in (
        (["aa"], {"jawOpen": 0.2}),
        (["ou", "oh"], {"jawOpen": 0.2, "mouthPucker": 0.8, "mouthFunnel": 0.4}),
        (["ih", "ee"], {"jawOpen": 0.2} | both("mouthSmile", 0.6) | both("mouthStretch", 0.4)),
    ):
        visemes = after_rest(tracker, shown(5, **act)).visemes
        assert max(visemes, key=visemes.get) in vowels and 0.4 < sum(visemes.values()) <= 1


def test_lids_move_in_proportion_and_together(tracker):
    faces = [after_rest(tracker, shown(5, eyeBlinkLeft=lid + 0.1, eyeBlinkRight=lid - 0.1)) for lid in (0.3, 0.5, 0.7)]
    left, right = weights(faces, *BLINKS).T
    assert left == pytest.approx(right, abs=0.02) and np.diff(left) == pytest.approx([0.2, 0.2], abs=0.12)


def test_eyes_that_open_after_a_sleepy_start_are_not_wide(tracker):
    tracker.forget()
    face = play(shown(30, **both("eyeBlink", 0.7)) + shown(4, **both("mouthSmile", 1)), tracker)[-1]
    assert face.expression["eyeWideLeft"] < 0.2


def test_large_eyes_are_not_wide_after_they_have_blinked(tracker):
    large = both("eyeWide", 0.8)
    tracker.forget()
    faces = play(shown(30, **large) + (shown(4, **both("eyeBlink", 1)) + shown(20, **large)) * 4, tracker)
    assert weights(faces[-1:], "eyeWideLeft") == pytest.approx(weights(faces[29:30], "eyeWideLeft"), abs=0.03)


def test_looking_down_is_no_blink(tracker):
    face = after_rest(tracker, shown(8, gaze=(0, 22)))
    assert face.expression["eyeLookDownLeft"] > 0.35 and weights([face], *BLINKS).max() < 0.25


def test_a_covered_mouth_is_marked_and_eases_to_rest(tracker):
    picture, points = drawn(jawOpen=0.5, **both("mouthSmile", 1))
    masked = cv2.fillConvexPoly(
        picture.copy(), cv2.convexHull(points[[*range(2, 15), 29]].astype(np.int32)), (215, 200, 170)
    )
    face = after_rest(tracker, with_noise([picture] * 5 + [masked] * 12, 2))
    assert face.visibility[48:68].max() < 0.5 < face.visibility[36:48].min()
    assert weights([face], *OF_THE_MOUTH).max() < 0.1 and sum(face.visemes.values()) < 0.1


def test_points_outside_the_picture_or_turned_away_are_not_visible(tracker):
    picture, points = drawn()
    assert tracker.process_picture(picture).primary.visibility[17:].min() > 0.8
    cut = tracker.process_picture(shifted(picture, 0, len(picture) - points[57, 1] - 3)).primary
    assert cut.visibility[8] == 0 and cut.visibility[30] > 0.8
    turned = drawn(yaw=50)[0]
    visibility = tracker.process_picture(turned).primary.visibility
    assert visibility[13:17].max() < 0.3 and visibility[1:4].min() > 0.7
    assert Tracker(mirror=True).process_picture(turned).primary.visibility == pytest.approx(visibility[MIRRORED_POINTS])


def test_confidence_falls_when_the_points_are_guesses(tracker):
    assert after_rest(tracker, shown(3)).confidence > 0.9
    smeared = cv2.blur(drawn()[0], (1, 61))
    face = after_rest(tracker, with_noise([smeared] * 3, 20))
    assert face is None or face.confidence < 0.5


def test_another_model_s_calibration_keeps_its_pose_and_lets_the_face_rest():
    smirk, tracker = both("mouthSmile", 0.5) | {"yaw": 10}, Tracker()
    unaided = play(shown(40, **smirk), tracker)[-1]
    stored = tracker.calibrate()
    tracker.forget()
    tracker.calibration = replace(stored, edition="another", geometry=tuple(9 - value for value in stored.geometry))
    faces = play(shown(20, **smirk) + shown(60) + shown(6, **smirk) + shown(5, **both("mouthSmile", 1)), tracker)
    assert np.abs(faces[19].relative_pose[:3]).max() < 1
    assert weights(faces[:86], "mouthSmileLeft").max() < 0.15 < unaided.expression["mouthSmileLeft"]
    assert faces[-1].expression["mouthSmileLeft"] > 0.25


def test_a_model_whose_fitter_reads_faces_differently_is_another_edition():
    model = load_models(None)[0]
    edition = model.edition
    model.rig["open_lid"] += 0.01
    assert model.edition != edition
