"""VTube Studio's input parameters, from a motion. Its axes are the screen's: right, up and clockwise."""

from tracker.outputs.lips import lip_gap
from tracker.outputs.motion import Motion, clamp
from tracker.scheme import EXPRESSION_NAMES, FULL_LOOK

# Bare ARKit names would clash with its own CheekPuff and TongueOut, and with other plugins' parameters.
CUSTOM = {name: f"Facewire{name[0].upper()}{name[1:]}" for name in EXPRESSION_NAMES}

_VOWELS = {"aa": "VoiceA", "ih": "VoiceI", "ou": "VoiceU", "ee": "VoiceE", "oh": "VoiceO"}
# Models stretch these two inputs: their eyes are normally open at 0.5 to 0.7, and their mouths fully open near 0.45.
_RESTING_EYE, _FULL_MOUTH_MM = 0.6, 25.0


def parameters(motion: Motion) -> dict[str, float]:
    """Return the standard parameters and the custom ones. Brows and the smile rest at 0.5."""
    pose, weights = motion.pose, motion.weights
    left_brow, right_brow = (
        0.5 + ((weights["browInnerUp"] + weights[f"browOuterUp{side}"]) / 2 - weights[f"browDown{side}"]) / 2
        for side in ("Left", "Right")
    )
    smile = 0.5 + sum(weights[f"mouthSmile{side}"] - weights[f"mouthFrown{side}"] for side in ("Left", "Right")) / 4
    # Its automatic set-up reverses the eyes' X, and no other axis.
    eye_x, eye_y = (clamp(-angle / FULL_LOOK, -1.0) for angle in motion.gaze)
    left_eye, right_eye = (
        (_RESTING_EYE + (1 - _RESTING_EYE) * weights[f"eyeWide{side}"]) * (1 - weights[f"eyeBlink{side}"])
        for side in ("Left", "Right")
    )
    opening = min(lip_gap(weights) / _FULL_MOUTH_MM, 1.0)
    return {
        "FacePositionX": 100 * pose.x,
        "FacePositionY": 100 * pose.y,
        "FacePositionZ": -100 * pose.z,
        "FaceAngleX": pose.yaw,
        "FaceAngleY": -pose.pitch,
        "FaceAngleZ": -pose.roll,
        "EyeOpenLeft": left_eye,
        "EyeOpenRight": right_eye,
        "EyeLeftX": eye_x,
        "EyeLeftY": eye_y,
        "EyeRightX": eye_x,
        "EyeRightY": eye_y,
        "Brows": (left_brow + right_brow) / 2,
        "BrowLeftY": left_brow,
        "BrowRightY": right_brow,
        "MouthOpen": opening,
        "MouthSmile": smile,
        "MouthX": weights["mouthLeft"] - weights["mouthRight"],
        "CheekPuff": weights["cheekPuff"],
        "TongueOut": weights["tongueOut"],
        "VoiceVolumePlusMouthOpen": opening,
        "VoiceFrequencyPlusMouthSmile": smile,
        "VoiceSilence": 1 - sum(motion.visemes.values()),
        **{_VOWELS[name]: value for name, value in motion.visemes.items()},
        **{custom: weights[name] for name, custom in CUSTOM.items()},
    }
