"""Which way each movement goes in each protocol, over real sockets."""

import pytest
from pytest import approx

from tests.avatars.receivers import received
from tests.avatars.scenes import face, result

RISES, FALLS, NOT_SENT = "rises", "falls", "not sent"

COLUMNS = ["vmc", "openseeface", "opentrack", "ifacialmocap", "livelink"]
MOVEMENTS = {
    "turns to their left": {"yaw": 20},
    "nods down": {"pitch": 20},
    "tips to the right shoulder": {"roll": 20},
    "moves to their left": {"x": 0.1},
    "moves up": {"y": 0.1},
    "moves away": {"z": -0.1},
    "closes their left eye": {"eyeBlinkLeft": 1},
}
TABLE = {
    "turns to their left": [("qy", -0.174), ("euler_y", 20), ("yaw", -20), ("ry", -20), ("HeadYaw", 0.349)],
    "nods down": [("qx", 0.174), ("euler_x", -160), ("pitch", -20), ("rx", 20), ("HeadPitch", -0.349)],
    "tips to the right shoulder": [("qz", -0.174), ("euler_z", 110), ("roll", -20), ("rz", -20), ("HeadRoll", 0.349)],
    "moves to their left": [("x", FALLS), ("second", FALLS), ("x", RISES), ("px", FALLS), (None, NOT_SENT)],
    "moves up": [("y", RISES), ("first", RISES), ("y", RISES), ("py", RISES), (None, NOT_SENT)],
    "moves away": [("z", FALLS), ("third", FALLS), ("z", RISES), ("pz", FALLS), (None, NOT_SENT)],
    "closes their left eye": [
        ("Blink_L", 1), ("left_open", 0), (None, NOT_SENT), ("eyeBlink_R", 100), ("EyeBlinkLeft", 1),
    ],
}  # fmt: skip
TEN_CENTIMETRES = {"vmc": 0.1, "openseeface": 0.1 / 0.14, "opentrack": 10, "ifacialmocap": 0.1}


@pytest.mark.parametrize("protocol", COLUMNS)
@pytest.mark.parametrize("movement", TABLE)
def test_sign_table(movement, protocol):
    key, expected = TABLE[movement][COLUMNS.index(protocol)]
    rest = received(protocol, result(face()))
    moved = received(protocol, result(face(**MOVEMENTS[movement])))
    if expected == NOT_SENT:
        assert moved == rest
    elif expected in (RISES, FALLS):
        assert moved[key] - rest[key] == approx(TEN_CENTIMETRES[protocol] * (1 if expected == RISES else -1))
    else:
        assert moved[key] == approx(expected, abs=1e-3)
        assert rest[key] != approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("protocol", "key", "value"),
    [
        ("vmc", "Blink_R", 0),
        ("openseeface", "right_open", 1),
        ("ifacialmocap", "eyeBlink_L", 0),
        ("livelink", "EyeBlinkRight", 0),
    ],
)
def test_the_other_eye_stays_open_in_a_wink(protocol, key, value):
    assert received(protocol, result(face(eyeBlinkLeft=1)))[key] == value
