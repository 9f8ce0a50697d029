"""The steps from a fit to everything that is published about it, in one call that allocates nothing."""

import math
from typing import NamedTuple

import numpy as np

from tracker.kernels.compiled import Record, hot_kernel, kernel_part
from tracker.kernels.networks import ONE
from tracker.kernels.pinned import Pinned, unpin
from tracker.kernels.smoothing import Groups, make_groups, smooth
from tracker.scheme import EXPRESSION_NAMES, LEFT_PUPIL, POINT_COUNT, RIGHT_PUPIL
from tracker.vision import ispm
from tracker.vision.describe import appearance, rest_face, rest_pose
from tracker.vision.describe.appearance import BLINK_LEFT, BLINK_RIGHT, read_looks
from tracker.vision.describe.description import (
    BOX,
    FARTHEST,
    GAZE,
    LANDMARKS,
    POSE,
    RELATIVE,
    SHAPE,
    VIEW,
    VISEMES,
    VISIBILITY,
    WEIGHTS,
)
from tracker.vision.describe.gaze import read_gaze, write_looks
from tracker.vision.describe.head import SHAPE as SHAPE_INPUTS
from tracker.vision.describe.head import SHAPE_COUNT, TURN, TURN_TERMS, WEIGHT_COUNT, HeadModel, new_values
from tracker.vision.describe.lids import WINK_SECONDS, lowering, write_lids
from tracker.vision.describe.memory import remember
from tracker.vision.describe.pose import read_pose
from tracker.vision.describe.rig import WORKSPACE
from tracker.vision.describe.sighting import Sighting, sight
from tracker.vision.describe.steady import Steadier, make_steadier, steady
from tracker.vision.describe.visemes import write_visemes
from tracker.vision.describe.visibility import follow_shown, hide_turned_away, write_clear
from tracker.vision.describe.weights import solve_as_stranger, solve_from_rest
from tracker.vision.fit.readings import ERROR, log_error

_QUICK_WEIGHTS = ("eyeBlink", "jawOpen", "mouthClose", "mouthFunnel", "mouthLowerDown", "mouthUpperUp")
_MOST_OWN_GAZE = 7.0  # degrees of a resting gaze that are put down to the eyes' shape
_DOUBTFUL_ERROR = 0.042  # of the eye distance; at this expected error the confidence is a half
_UNSOUND = -1.0


class Setup(NamedTuple):
    """What all faces share: the model, the settings and scratch."""

    head: HeadModel
    rig: np.ndarray  # one record of `rig.RIG`
    steadier: Steadier
    signals: Groups
    gains: np.ndarray  # (52,)
    focal_share: float  # the focal length over the picture's longer side
    strength: float  # of the filters
    reading: ispm.Reading
    seen: np.ndarray  # (70, 2) landmarks as the virtual camera sees them
    face: np.ndarray  # a row as in `appearance`
    workspace: np.ndarray  # one record of `rig.WORKSPACE`
    values: np.ndarray  # the networks' inputs and layers
    description: np.ndarray  # what `describe` writes


def make_setup(
    head: HeadModel,
    rig: np.ndarray,
    mean_shape: np.ndarray,
    gains: np.ndarray,
    fov: float,
    strength: float,
    description: np.ndarray,
) -> Setup:
    weights = [(1, 0.012 if name.startswith(_QUICK_WEIGHTS) else 0.025) for name in EXPRESSION_NAMES]
    return Setup(
        head,
        rig,
        make_steadier(mean_shape),
        signals=make_groups([(3, 0.25), (2, 0.0003), (1, 0.0003), (2, 1.5), *weights]),  # angles, x and y, z, gaze
        gains=gains.astype(np.float32),
        focal_share=0.5 / math.tan(math.radians(fov) / 2),
        strength=float(strength),
        reading=ispm.new_reading(head.shape_model),
        seen=np.zeros((POINT_COUNT, 2), np.float32),
        face=np.zeros(appearance.CHANNELS, np.float32),
        workspace=np.zeros(1, WORKSPACE),
        values=new_values(head.scratch_size),
        description=description,
    )


@hot_kernel
def describe(
    pinned: Pinned,
    memory: np.ndarray,
    points: np.ndarray,
    readings: np.ndarray,
    width: int,
    height: int,
    age: float,
    seconds: float,
) -> float:
    """Write the description of a fit's `points` and `readings` in the `pinned` Setup, and update a `FaceMemory.state`.

    `age` is the time for which the face's rest has been learned, and `seconds` that since its last frame.
    Returns the share of its confidence that the fit's expected error leaves the face. That is negative if a value is
    absurd or not a number, as a strange model may give. `memory` is then spoilt.
    """
    setup: Setup = unpin(pinned)  # type: ignore[call-arg]
    description = setup.description
    state, head, rig, face, values = memory[0], setup.head, setup.rig[0], setup.face, setup.values
    middle, focal = complex(width - 1, height - 1) / 2, setup.focal_share * max(width, height)
    pose, gaze, weights = description[POSE:GAZE], description[GAZE:WEIGHTS], description[WEIGHTS:SHAPE]
    landmarks = description[LANDMARKS:VISIBILITY].reshape(POINT_COUNT, 2)
    steadied, visibility = description[LANDMARKS:VISIBILITY].view(np.complex64), description[VISIBILITY:]
    elapsed = seconds if seconds < 1 else 0.0
    known = 1.0 if state.is_calibrated else min(age / rest_face.FADE_IN_SECONDS, 1.0)

    for point in range(POINT_COUNT):
        steadied[point] = points[point]
    if not _is_sound(description[LANDMARKS:VISIBILITY]):
        return _UNSOUND
    strength = steady(setup.steadier, steadied, state.landmarks, seconds, setup.strength)
    write_clear(readings, landmarks, width, height, visibility)
    follow_shown(rig, visibility, seconds, state.shown[:])
    read_looks(readings, face)

    eyes = visibility[RIGHT_PUPIL] * (1 - face[BLINK_RIGHT]), visibility[LEFT_PUPIL] * (1 - face[BLINK_LEFT])
    sighting = sight(
        head.shape_model, head.to_metric, landmarks, readings, middle, focal, eyes, setup.reading, setup.seen, values
    )
    hide_turned_away(head.facing, sighting.toward, visibility)
    read_pose(head, sighting, landmarks, middle, focal, values, pose)
    opening, lowered = (np.float64(max(eyes)), lowering(face, state.rest.face[:])) if elapsed else (1.0, 0.0)
    read_gaze(head, values, gaze, state.filtered[GAZE:], opening, lowered)
    _complete_face(setup, sighting, gaze)

    _write_weights(setup, state, (visibility[RIGHT_PUPIL], visibility[LEFT_PUPIL]), known, age, elapsed, weights)
    smooth(setup.signals, description[:SHAPE], state.filtered[:], state.trend[:], seconds, strength)
    remember(state, pose, face, age)
    own_gaze = state.rest.face[appearance.GAZE :]
    for axis in range(2):
        given, doubt = state.calibrated_gaze[axis], state.gaze_doubt[axis]
        gaze[axis] -= min(max(own_gaze[axis], given - doubt), given + doubt)
    write_looks(gaze, own_gaze, 0.0 if state.is_calibrated else known * _MOST_OWN_GAZE, weights)
    write_visemes(rig, weights, description[VISEMES:BOX])
    for index in range(WEIGHT_COUNT):
        weights[index] = min(weights[index] * setup.gains[index], 1.0)

    if not state.is_calibrated:
        rest_pose.learn_pose(pose, state.rest_pose, age, elapsed)
    rest_pose.relate(pose, state.rest_pose.pose[:], description[RELATIVE:VISEMES])
    for mode in range(SHAPE_COUNT):
        description[SHAPE + mode] = setup.reading.shape[mode]
    ispm.fit_view(head.shape_model.solver, landmarks, description[VIEW:RELATIVE].reshape(2, 4))
    _write_box(landmarks, description[BOX:LANDMARKS])
    doubt = math.exp(log_error(readings[ERROR])) / _DOUBTFUL_ERROR
    return 1 / (1 + doubt**6) if _is_sound(description) else _UNSOUND


@kernel_part
def _complete_face(setup: Setup, sighting: Sighting, gaze: np.ndarray) -> None:
    face, rig = setup.face, setup.rig[0]
    for mode in range(SHAPE_COUNT):
        face[appearance.SHAPE + mode] = setup.values[SHAPE_INPUTS + mode] / ONE
    for term in range(TURN_TERMS):
        turned = np.float32(setup.values[TURN + term] / ONE)
        for mode in range(SHAPE_COUNT):
            face[appearance.SHAPE + mode] -= rig.bend[term, mode] * turned
    face[appearance.LIP_GAP] = sighting.lip_gap
    for axis in range(3):
        face[appearance.TOWARD + axis] = sighting.toward[axis]
    face[appearance.GAZE], face[appearance.GAZE + 1] = gaze[0], gaze[1]


@kernel_part
def _write_weights(
    setup: Setup,
    state: Record,
    eyes: tuple[float, float],
    known: float,
    age: float,
    elapsed: float,
    weights: np.ndarray,
) -> None:
    """Write all but the looks. `eyes` is the visibility of the right and the left one."""
    rig, work, face, rest = setup.rig[0], setup.workspace[0], setup.face, state.rest
    strain = 0.0
    for index in range(WEIGHT_COUNT):
        strain += 0.2 * (1 - state.shown[index])
    if not state.is_rest_given and rest_face.learn_face(face, strain, rig, rest, age, elapsed):
        solve_as_stranger(rig, work, rest.face[:], rest.as_stranger[:])
    solve_from_rest(rig, work, face, rest, known, weights)
    for index in range(WEIGHT_COUNT):
        weights[index] *= state.shown[index]
    most_apart = state.wink + elapsed / WINK_SECONDS if elapsed else 1.0
    state.wink = write_lids(rig, face, rest.face[:], known, eyes, most_apart, weights)


@kernel_part
def _write_box(landmarks: np.ndarray, box: np.ndarray) -> None:
    for axis in range(2):
        low = high = landmarks[0, axis]
        for point in range(POINT_COUNT):
            low, high = min(low, landmarks[point, axis]), max(high, landmarks[point, axis])
        box[axis], box[2 + axis] = low, high - low


@kernel_part
def _is_sound(values: np.ndarray) -> bool:
    sound = 0
    for index in range(len(values)):
        sound += abs(values[index]) < FARTHEST
    return sound == len(values)
