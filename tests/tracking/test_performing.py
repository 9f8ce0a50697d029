"""Pose, eyes, expression and steadiness: rows 1 to 7, 10 and 14 to 16 of what users report of other trackers."""

import cv2
import numpy as np
import pytest

from benchmarks.clips import load_clip, with_noise
from benchmarks.degradations import Shot, bespectacled
from benchmarks.metrics import correlation, jitter, lag, landmark_errors, lip_gap
from benchmarks.rig import LIPS, SHUT_MM, lengths
from facewire_train.demo import REST_POSE, demo_act, render
from facewire_train.demo.script import BLINK_TIMES, WINK_TIMES
from facewire_train.faces import load_labels, load_pictures
from tests.tracking.acting import SIZE, demo_frames, drawn, play, shifted, shown, weights
from tracker import FacewireError, Tracker
from tracker.calibration import Calibration
from tracker.scheme import EXPRESSION_NAMES, MIRRORED_POINTS, other_side

BLINKS = "eyeBlinkLeft", "eyeBlinkRight"
SHUT = dict.fromkeys(BLINKS, 1)
SMILE = dict.fromkeys(("mouthSmileLeft", "mouthSmileRight"), 1) | {"mouthUpperUpLeft": 0.5, "mouthUpperUpRight": 0.5}


@pytest.fixture(scope="module")
def demo():
    return play(demo_frames())


@pytest.mark.parametrize("glasses", [False, True])
def test_a_head_at_rest_gives_points_angles_and_weights_at_rest(glasses):
    frames = shown(120, noise=3)
    if glasses:
        frames = bespectacled(Shot.plain(frames, np.tile(drawn()[1], (120, 1, 1))), 20).frames
    faces = play(frames)[45:]
    assert jitter(np.array([face.landmarks for face in faces])) < (0.1 if glasses else 0.05)
    poses = np.array([face.pose for face in faces]).std(0)
    assert poses[:3].max() < (0.6 if glasses else 0.2) and poses[3:].max() < 0.003
    assert weights(faces, *BLINKS, "jawOpen", "mouthSmileLeft", "browInnerUp").max() < 0.15


@pytest.mark.parametrize("fps", [15, 30, 60])
def test_a_step_settles_at_once_and_a_short_blink_closes_at_any_rate(fps):
    picture = drawn()[0]
    blink = [shifted(drawn(**SHUT)[0], 40)] * max(1, round(0.1 * fps))
    faces = play(with_noise([picture] * fps + [shifted(picture, 40)] * fps + blink, 3), fps=fps)
    moved = faces[fps + round(0.07 * fps)].landmarks - faces[fps - 1].landmarks
    assert moved[17:68].mean(0) == pytest.approx([40, 0], abs=0.5)
    assert weights(faces[2 * fps :], *BLINKS).min(-1).max() >= 0.9


def test_more_smoothing_is_steadier():
    shaking = [
        jitter(np.array([face.landmarks for face in play(shown(60, noise=6), Tracker(smoothing=strength))[20:]]))
        for strength in (False, True, 4)
    ]
    assert shaking[0] > 3 * shaking[1] > 3 * shaking[2]


def test_lips_lag_by_under_a_third_of_a_frame(demo):
    unfiltered = play(demo_frames()[:260], Tracker(smoothing=False))
    gaps = [lip_gap(np.array([face.landmarks for face in faces[175:260]])) for faces in (demo, unfiltered)]
    assert lag(*gaps) < 0.33


def test_the_demo_s_pose_follows_its_script(demo):
    truth = np.array([demo_act(index / 30).pose for index in range(len(demo))])
    errors = np.abs(np.array([face.pose for face in demo]) - truth).mean(0)
    assert errors[:3].max() < 3
    assert errors[3:5].max() < 0.01 and errors[5] < 0.04
    # The puppet turns about its neck, which therefore stays put.
    assert np.abs([face.relative_pose[3:] for face in demo]).mean(0).max() < 0.01


def test_blinks_close_and_winks_leave_the_other_eye_alone(demo):
    for time_s in BLINK_TIMES:
        assert weights(demo[round(time_s * 30) - 1 :][:3], *BLINKS).max(0).min() >= 0.9
    for side, time_s in WINK_TIMES.items():
        face, before = demo[round(time_s * 30)], demo[round(time_s * 30) - 9]
        assert face.expression[f"eyeBlink{side}"] >= 0.8
        assert face.expression[other_side(f"eyeBlink{side}")] < 0.2
        assert np.abs(np.subtract(face.gaze, before.gaze)).max() < 6


def test_a_blink_drags_neither_brows_nor_pitch_nor_gaze():
    faces = play(shown(60, gaze=(15, 0)) + shown(6, gaze=(15, 0), **SHUT))
    before, during = faces[59], faces[-1]
    assert during.pose.pitch == pytest.approx(before.pose.pitch, abs=2)
    assert during.gaze == pytest.approx(before.gaze, abs=1)
    names = "browDownLeft", "browInnerUp", "eyeLookDownLeft"
    assert weights([during], *names) == pytest.approx(weights([before], *names), abs=0.15)


@pytest.mark.parametrize(("yaw", "weight"), [(22, "eyeLookOutLeft"), (-22, "eyeLookOutRight")])
def test_a_sideways_glance_has_the_sign_of_yaw(yaw, weight):
    faces = play(shown(40) + shown(8, gaze=(yaw, 0)))
    assert np.subtract(faces[-1].gaze, faces[39].gaze) == pytest.approx([yaw, 0], abs=9)
    assert faces[-1].expression[weight] > 0.2


@pytest.mark.parametrize("move", [-40, 0, 40])
def test_a_square_frame_gives_the_pose_of_one_a_pixel_shorter(move):
    picture, truth = drawn()
    side = round(2.2 * np.ptp(truth[:, 0]))
    left, top = (truth.mean(0) - side / 2).round().astype(int)
    square = shifted(picture, move - left, -top)[:side, :side]
    first, second = (Tracker().process_picture(frame).primary.pose for frame in (square, square[:-1]))
    assert first[:3] == pytest.approx(second[:3], abs=0.5)


def test_a_turn_does_not_leak_into_pitch_with_the_camera_above_eye_level():
    frames = shown(40, y=-0.12) + [drawn(y=-0.12, yaw=yaw)[0] for yaw in (10, 20, 30, 30, 30)]
    turned = play(frames)[-1].relative_pose
    assert turned.yaw == pytest.approx(30, abs=5)
    assert abs(turned.pitch) < 3.5 and abs(turned.roll) < 3


def test_sliding_sideways_does_not_read_as_turning():
    slid = play(shown(40, z=-0.6) + [drawn(x=x, z=-0.6)[0] for x in (0.05, 0.1, 0.15, 0.2, 0.2, 0.2)])[-1].relative_pose
    assert np.abs(slid[:3]).max() < 4  # the camera now sees the face from 18° aside
    assert slid.x == pytest.approx(0.2, abs=0.03)


def test_the_field_of_view_scales_the_distance():
    narrow = render([demo_act(0)], SIZE, fov=40)[0]
    assert play([narrow], Tracker(fov=40))[0].pose.z == pytest.approx(REST_POSE.z, rel=0.1)


@pytest.mark.parametrize(
    "expression", [SMILE, {"jawOpen": 0.7}, {"browInnerUp": 1, "browOuterUpLeft": 1, "browOuterUpRight": 1}]
)
def test_an_expression_neither_leaks_into_pose_nor_fades(expression):
    faces = play(shown(45) + shown(10, **expression) * 90)
    name = next(iter(expression))
    assert faces[60].expression[name] > 0.35
    assert faces[-1].expression[name] == pytest.approx(faces[60].expression[name], abs=0.06)
    assert np.abs(faces[-1].relative_pose[:3]).max() < 3


def test_someone_who_starts_out_smiling_is_not_stuck_with_it():
    faces = play(shown(10, **SMILE) * 12 + shown(60) + shown(10, **SMILE))
    smiles = weights(faces, "mouthSmileLeft")
    assert smiles[119] > 0.6 and smiles[179] < 0.1 and smiles[-1] > 0.6


def test_calibration_sets_the_rest_despite_a_blink_and_survives_a_restart():
    odd = {"eyeBlinkLeft": 0.35, "eyeBlinkRight": 0.35, "mouthPucker": 0.7, "yaw": 12}
    tracker = Tracker()
    play(shown(14, **odd) + shown(3, **odd | SHUT) + shown(13, **odd), tracker)
    restarted = Tracker()
    restarted.calibration = Calibration.from_json(tracker.calibrate().to_json())
    faces = play(shown(10, **odd) + shown(10, **odd, roll=20) + shown(3, **odd | SHUT, roll=20), restarted)
    assert np.abs(faces[9].relative_pose[:3]).max() < 1
    assert faces[19].relative_pose.roll == pytest.approx(20, abs=2)
    assert weights([faces[9], faces[19]], *BLINKS, "mouthPucker", "jawOpen").max() < 0.2
    assert weights(faces[-1:], *BLINKS).min() >= 0.9
    restarted.reset_calibration()
    assert restarted.calibration is None


def test_calibrating_without_a_face_says_so():
    with pytest.raises(FacewireError, match="no face"):
        Tracker().calibrate()


def test_a_gain_scales_its_weight_alone():
    plain, halved = (
        play(shown(3, jawOpen=0.6), Tracker(gains=gains))[-1].expression for gains in ({}, {"jawOpen": 0.5})
    )
    assert halved == pytest.approx(plain | {"jawOpen": plain["jawOpen"] / 2})


def test_mirroring_gives_what_a_flipped_picture_would():
    frames = shown(30) + shown(8, eyeBlinkLeft=1, yaw=20, roll=8, x=0.04, gaze=(15, 0))
    plain, mirrored = (play(frames, Tracker(mirror=mirror))[-1] for mirror in (False, True))
    flipped = play([cv2.flip(frame, 1) for frame in frames])[-1]
    assert mirrored.expression == {name: plain.expression[other_side(name)] for name in EXPRESSION_NAMES}
    assert mirrored.expression["eyeBlinkRight"] > 0.8
    assert mirrored.landmarks == pytest.approx(plain.landmarks[MIRRORED_POINTS] * [-1, 1] + [SIZE[0] - 1, 0])
    for key in ("pose", "relative_pose"):
        assert getattr(mirrored, key) == pytest.approx(np.multiply(getattr(plain, key), [-1, 1, -1, -1, 1, 1]))
        assert getattr(mirrored, key) == pytest.approx(getattr(flipped, key), abs=2.5)
    assert mirrored.box == pytest.approx(flipped.box, abs=2.5)
    assert mirrored.gaze == pytest.approx(np.multiply(plain.gaze, [-1, 1]))
    assert mirrored.gaze.yaw == pytest.approx(flipped.gaze.yaw, abs=5)
    assert mirrored.ispm.pose == pytest.approx(flipped.ispm.pose, abs=3)
    assert correlation(np.array(mirrored.ispm.shape), np.array(flipped.ispm.shape)) > 0.7


@pytest.fixture(scope="module")
def photos(shared_data):
    labels, tracker = load_labels(shared_data, "val")[:1000], Tracker()
    pictures = load_pictures(shared_data, labels.name)
    return labels, [[tracker.process_picture(picture // dimming).primary for picture in pictures] for dimming in (1, 2)]


def test_every_group_is_found_and_fitted_alike_even_a_stop_darker(photos):
    labels, readings = photos
    for faces in readings:
        points = np.array([face.landmarks if face else np.full((70, 2), np.nan) for face in faces])
        errors = landmark_errors(points, labels.points[..., :2])
        for group in np.unique(labels.group):
            assert np.isfinite(errors[labels.group == group]).mean() > 0.94
            assert np.median(errors[labels.group == group]) < 1.7


def test_closed_mouths_read_closed_whatever_surrounds_them(photos):
    labels, (faces, _) = photos
    closed = lengths(labels.points[..., :2])[LIPS] < SHUT_MM
    assert (
        np.percentile(weights([face for face, shut in zip(faces, closed, strict=True) if shut and face], "jawOpen"), 98)
        < 0.15
    )


def test_a_real_glance_has_the_right_sign(shared_data):
    clip = load_clip(shared_data / "clips" / "webcam" / "center_left_center.mp4")
    yaws = np.array([face.gaze.yaw for face in play(clip.frames, fps=clip.fps)])
    assert np.median(yaws[145:240]) < np.median(yaws[20:125]) - 10
