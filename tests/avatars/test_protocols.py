"""What each protocol carries beyond the signs."""

import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

from tests.avatars.receivers import received
from tests.avatars.scenes import TIME_NS, face, result
from tracker.outputs.motion import Easing
from tracker.outputs.openseeface import OpenSeeFace
from tracker.outputs.openseeface_mouth import Mouth
from tracker.outputs.settings import IFacialMocapSettings, LiveLinkSettings, OutputSettings, VmcSettings
from tracker.scheme import EXPRESSION_NAMES

DISTINCT = {name: (index + 1) / 100 for index, name in enumerate(EXPRESSION_NAMES)}
CAPITALISED = {name[0].upper() + name[1:]: weight for name, weight in DISTINCT.items()}
angles = st.tuples(st.floats(-80, 80), st.floats(-80, 80), st.floats(-180, 180))


def vmc(shown, **settings):
    return received("vmc", result(shown), vmc=VmcSettings(**settings))


@given(angles)
def test_vmc_neck_and_head_share_any_turn(turn):
    yaw, pitch, roll = turn
    bones = vmc(face(yaw=yaw, pitch=pitch, roll=roll))["bones"]
    unity = Rotation.from_euler("YXZ", [-yaw, pitch, -roll], degrees=True)
    assert (bones["Neck"][1] * bones["Head"][1]).approx_equal(unity, atol=1e-5)
    assert bones["Neck"][1].magnitude() == approx(0.35 * unity.magnitude(), abs=1e-5)


def test_vmc_says_it_tracks_and_gives_bones_a_length():
    frame = vmc(face(), head_offset=(0, 0.2, 0))
    assert frame["OK"] == [1, 3, 0, 1]
    assert frame["bones"]["Head"][0] == approx([0, 0.2, 0])
    assert frame["bones"]["LeftEye"][0][0] < 0 < frame["bones"]["RightEye"][0][0]
    assert received("vmc", result())["OK"] == [1, 3, 0, 0]


def test_vmc_leaves_the_avatar_where_it_stands_without_a_position_gain():
    frame = vmc(face(x=0.1, yaw=20), position_gain=0)
    assert set(frame["bones"]) == {"Neck", "Head", "LeftEye", "RightEye"}
    assert frame["qy"] == approx(-0.174, abs=1e-3)


@pytest.mark.parametrize(("expressions", "expected"), [("perfect-sync", CAPITALISED), ("arkit", DISTINCT)])
def test_vmc_perfect_sync_sends_the_52_names_and_no_presets(expressions, expected):
    assert vmc(face(**DISTINCT), expressions=expressions)["weights"] == approx(expected)


@pytest.mark.parametrize(
    ("weights", "vrm0", "vrm1"),
    [
        ({"aa": 1}, "A", "aa"),
        ({"ih": 1}, "I", "ih"),
        ({"ou": 1}, "U", "ou"),
        ({"ee": 1}, "E", "ee"),
        ({"oh": 1, "jawOpen": 1, "mouthSmileLeft": 1}, "O", "oh"),
        ({"eyeBlinkRight": 0.7}, "Blink_R", "blinkRight"),
    ],
)
def test_vmc_presets(weights, vrm0, vrm1):
    for expressions, name in (("vrm0", vrm0), ("vrm1", vrm1)):
        sent = vmc(face(**weights), expressions=expressions)["weights"]
        assert sent == approx(dict.fromkeys(sent, 0) | {name: 1})
        assert len(sent) == 8


def test_vmc_sends_only_the_strongest_emotion():
    sent = vmc(face(mouthSmileLeft=0.8, mouthSmileRight=0.8, eyeBlinkLeft=1), emotions=True)
    assert (sent["Joy"], sent["Fun"], sent["Blink_L"]) == approx((2 / 3, 0, 1 / 3))


@pytest.mark.parametrize(
    ("settings", "look", "by_bones", "by_weights"),
    [
        ({}, "LookLeft", True, False),
        ({"gaze": "weights"}, "LookLeft", False, True),
        ({"expressions": "perfect-sync"}, "EyeLookOutLeft", False, True),
        ({"expressions": "perfect-sync", "gaze": "bones"}, "EyeLookOutLeft", True, False),
        ({"expressions": "perfect-sync", "gaze": "both"}, "EyeLookOutLeft", True, True),
    ],
)
def test_vmc_moves_the_eyes_only_once_unless_asked(settings, look, by_bones, by_weights):
    frame = vmc(face(gaze=(20, 10), eyeLookOutLeft=0.5, eyeLookInRight=0.5), **settings)
    assert frame.get(look, 0) == 0.5 * by_weights
    for eye in ("LeftEye", "RightEye"):
        turn = frame["bones"][eye][1].as_euler("YXZ", degrees=True)
        assert turn == approx([-10 * by_bones, 5 * by_bones, 0], abs=1e-4)


@pytest.mark.parametrize(
    ("pose", "quaternion"),
    [
        ({}, [0.707, 0.707, 0, 0]),
        ({"yaw": 20}, [0.696, 0.696, -0.123, -0.123]),
        ({"pitch": 20}, [0.696, 0.696, -0.123, 0.123]),
        ({"roll": 20}, [0.574, 0.819, 0, 0]),
    ],
)
def test_openseeface_quaternion(pose, quaternion):
    assert received("openseeface", result(face(**pose)))["quaternion"] == approx(quaternion, abs=1e-3)


@given(angles)
def test_openseeface_euler_angles_describe_any_turn(turn):
    frame = received("openseeface", result(face(yaw=turn[0], pitch=turn[1], roll=turn[2])))
    sent = Rotation.from_euler("ZYX", [frame["euler_z"] - 90, frame["euler_y"], frame["euler_x"] - 180], degrees=True)
    assert sent.approx_equal(Rotation.from_euler("YXZ", turn, degrees=True), atol=1e-4)
    assert max(abs(frame["euler_x"]), abs(frame["euler_z"])) <= 180


def test_openseeface_header_and_landmarks():
    shown = face(id=7)
    frame = received("openseeface", result(shown))
    assert (frame["time"], frame["id"], frame["size"], frame["fitted"]) == (TIME_NS / 1e9, 0, [640, 480], 1)
    assert frame["error"] < 100
    assert (frame["confidence"] == 0.75).all()
    # The chin, the lips' four middles, the mouth's corners and the pupils.
    theirs, ours = [8, 50, 55, 60, 64, 58, 62, 66, 67], [8, 51, 57, 62, 66, 48, 54, 68, 69]
    assert (frame["landmarks"][theirs] == shown.landmarks[ours]).all()


def test_openseeface_fills_the_box_for_a_model_with_other_points():
    frame = received("openseeface", result(face(landmarks=np.float32([[10, 20], [110, 170], [50, 50]]))))
    assert [*frame["landmarks"].min(axis=0), *frame["landmarks"].max(axis=0)] == approx([10, 20, 110, 170])


def test_openseeface_3d_points():
    def points(**values):
        return received("openseeface", result(face(**values)))["points"]

    rest = points()  # +x is the subject's right, +y down, +z into the head
    assert (points(yaw=30) == rest).all()
    assert rest[30] == approx(0)
    assert (rest[36, 0] - rest[45, 0], rest[0, 0] - rest[16, 0]) == approx((0.632, 0.910), abs=1e-3)
    assert rest[19, 1] < rest[37, 1] < rest[41, 1] < 0 < rest[50, 1] < rest[60, 1] < rest[64, 1] < rest[8, 1]
    assert (np.delete(rest, 30, axis=0)[:, 2] > 0).all()
    assert (np.diff(rest[[58, 48, 49, 50, 51, 52, 62], 0]) < 0).all()
    assert (np.diff(rest[[62, 53, 54, 55, 56, 57, 58], 0]) > 0).all()

    wink = points(eyeBlinkLeft=1)
    assert 0 < wink[47, 1] - wink[43, 1] < 0.2 * (rest[47, 1] - rest[43, 1])
    assert (wink[36:42] == rest[36:42]).all()
    assert points(jawOpen=1)[64, 1] > rest[64, 1] + 0.1
    assert points(mouthSmileRight=1)[58, 1] < rest[58, 1]
    assert points(jawLeft=1)[8, 0] < 0 < points(jawRight=1)[8, 0]

    glance = points(gaze=(20, 10))
    for x, y, z in glance[66:68] - glance[68:70]:
        assert np.degrees([np.arctan2(-x, -z), np.arctan2(y, np.hypot(x, z))]) == approx([20, 10], abs=1e-3)


@pytest.mark.parametrize(
    ("weight", "features"),
    [
        ("eyeBlinkLeft", {0: -1}),
        ("eyeWideRight", {1: 1}),
        ("browDownLeft", {3: -1}),
        ("browOuterUpRight", {5: -1, 6: 0.5}),
        ("mouthSmileLeft", {8: -1, 9: 1}),
        ("mouthFrownRight", {10: 1}),
        ("mouthPucker", {9: -1, 11: -1}),
        ("browInnerUp", {2: 1, 3: 0.5, 5: 1, 6: 0.5}),
        ("ee", {13: 1}),
        ("oh", {13: -1}),
    ],
)
def test_openseeface_features(weight, features):
    sent = received("openseeface", result(face(**{weight: 1})))["features"]
    assert sent == approx([features.get(index, 0) for index in range(14)], abs=0.02)


def test_openseeface_fit_error_passes_its_receivers_limit_only_for_a_doubtful_face():
    errors = [received("openseeface", result(face(confidence=each)))["error"] for each in (0.95, 0.5, 0.1)]
    assert errors[0] < 1 < errors[1] < 100 < errors[2]


def mouth_openings(jaws):
    mouth, easing = Mouth(), Easing(0)
    motions = (easing.step(result(face(jawOpen=jaw)), index * 10**9 // 30, 0) for index, jaw in enumerate(jaws))
    return np.array([mouth.features(motion, motion.time_ns)[0] for motion in motions])


@given(st.lists(st.floats(0, 0.3), min_size=1, max_size=50))
def test_openseeface_measures_the_mouth_from_the_median_to_the_widest(jaws):
    shown = [*jaws, *jaws, 0.9, 0.6]
    *earlier, widest, last = mouth_openings(shown)
    low, high = statistics.median_low(shown), statistics.median_high(shown)
    assert 0 <= min(earlier) <= max(earlier) <= widest == 1
    assert (0.6 - high) / (0.9 - high) - 0.02 < last < (0.6 - low) / (0.9 - low) + 0.02


def test_openseeface_passes_its_receivers_threshold_alike_for_small_and_large_speech():
    speech = np.sin(np.arange(300) / 2.1) ** 2
    small, large = (np.mean(mouth_openings(size * speech) > 0.2) for size in (0.35, 0.9))
    assert 0.35 < small == approx(large, abs=0.05)
    assert mouth_openings(0.03 * speech).max() < 0.2  # lips that only tremble
    assert mouth_openings([0, 1, *np.tile(0.35 * speech, 6)])[-30:].max() > 0.7  # a minute after a yawn


def test_openseeface_gives_each_further_face_a_record():
    frame = received("openseeface", result(face(id=4), face(id=9, primary=False, yaw=20)))
    assert (frame["id"], frame["next"]["id"], frame["next"]["euler_y"]) == (0, 1, approx(20))


def test_a_bystander_alone_drives_no_avatar():
    alone = result(face(primary=False, yaw=20))
    assert not any(received("opentrack", alone).values())
    assert received("vmc", alone)["OK"][3] == 0
    assert received("openseeface", alone)["id"] == 1


def test_openseeface_numbers_stay_with_their_faces():
    output = OpenSeeFace(OutputSettings())

    def numbers(*ids):
        [packet] = output.encode(Easing(0).step(result(*(face(id, primary=id == 5) for id in ids)), 0, 0))
        return list(packet[8::1785])

    assert [numbers(5, 6, 7), numbers(5, 7), numbers(5, 8, 7)] == [[0, 1, 2], [0, 2], [0, 1, 2]]


def test_ifacialmocap_swaps_every_side_unless_told_not_to():
    shown = result(face(gaze=(20, 10), **DISTINCT))
    swapped = received("ifacialmocap", shown)
    straight = received("ifacialmocap", shown, ifacialmocap=IFacialMocapSettings(swap_sides=False))
    names = ["eyeLookIn_L", "jawLeft", "mouthRight", "noseSneer_R", "mouthClose", "tongueOut"]
    assert [straight[name] for name in names] == [3, 16, 23, 51, 19, 52]
    assert [swapped[name] for name in names] == [10, 17, 22, 50, 19, 52]
    assert (swapped["eyes"], swapped["pz"]) == ([[10, -20, 0], [10, -20, 0]], -0.5)


@pytest.mark.parametrize("subject", ["", "Zoë", "x" * 33])
def test_livelink_refuses_a_subject_that_unreal_would_drop(subject):
    with pytest.raises(ValueError, match="1 to 32 ASCII"):
        LiveLinkSettings(subject=subject)


def test_livelink_weights_eyes_and_gains():
    settings = LiveLinkSettings(subject="Player 2", roll_gain=-0.5)
    frame = received("livelink", result(face(roll=20, gaze=(20, 10), **DISTINCT)), livelink=settings)
    assert {name: frame[name] for name in CAPITALISED} == approx(CAPITALISED)
    eyes = [frame[f"{side}Eye{angle}"] for side in ("Left", "Right") for angle in ("Yaw", "Pitch", "Roll")]
    assert np.degrees([frame["HeadRoll"], *eyes]) == approx([-10, -20, 10, 0, -20, 10, 0])
    assert frame["subject"] == "Player 2"
    assert frame["device"] == received("livelink", result(), livelink=settings)["device"]
    assert frame["device"] != received("livelink", result())["device"]
