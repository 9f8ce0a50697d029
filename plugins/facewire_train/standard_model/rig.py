"""The model's `rig` section: how each weight moves ISPM's shape, and how far a real face's shape may be from that."""

from dataclasses import dataclass

import numpy as np

from facewire_train.facemodel import FaceModel
from facewire_train.standard_model.corpus import BLINKS
from facewire_train.standard_model.fitted import NO_PERSPECTIVE, Fitted, Sighted, lids_of, sight_faces
from facewire_train.standard_model.projected_faces import metric_mean
from facewire_train.standard_model.training_set import TrainingSet
from tracker import scheme
from tracker.model.file import Section
from tracker.scheme import EXPRESSION_NAMES, POINT_COUNT, weights_named
from tracker.vision.describe.weights import READ_APART

# Millimetres, across and up, by which a real face's points may miss the rig's. Later rows overrule earlier ones.
# Real brows sink without narrowing as the rig's do, so only their height counts.
TOLERANCES = [
    (np.arange(POINT_COUNT), 3.0, 3.0),
    (scheme.JAW, 1.5, 1.5),
    (np.r_[scheme.RIGHT_BROW, scheme.LEFT_BROW], 3.0, 0.6),
    (scheme.NOSE, 1.0, 0.6),
    (np.r_[scheme.OUTER_LIPS, scheme.INNER_LIPS], 2.0, 1.3),
    (np.array([48, 54, 60, 64]), 0.25, 0.55),
    (np.array([36, 39, 42, 45]), 0.6, 0.6),
    (np.array([scheme.RIGHT_PUPIL, scheme.LEFT_PUPIL]), 50.0, 50.0),
]
# How far a weight may stray from its looks when they are 0, how much farther when they are 1, and its price.
LEEWAYS = {
    "browDown": (0.27, 0.3, 1.0),
    "browInnerUp": (0.12, 0.3, 1.5),
    "browOuterUp": (0.12, 0.3, 1.5),
    "mouthFrown": (0.12, 0.15, 0.0),
    "jawOpen": (0.005, 0.2, 0.0),
    "mouthLowerDown": (0.08, 0.2, 1.0),
    "mouthPucker": (0.06, 0.12, 1.5),
    "jawForward": (0.02, 0.1, 20.0),
    "mouthClose": (0.02, 0.2, 5.0),
    "cheekSquint": (0.02, 0.1, 5.0),
    "eyeSquint": (0.02, 0.1, 5.0),
    "mouthShrugUpper": (0.04, 0.2, 4.0),
    "mouthRoll": (0.04, 0.15, 4.0),
    "": (0.08, 0.3, 1.5),
}
# Pairs that undo each other, or of which one would only patch the other's misfit. Each raises the other's price.
RIVALS = [
    ("mouthFrown", "jawOpen", 60.0),
    ("mouthFrown", "mouthLowerDown", 5.0),
    ("mouthFrown", "mouthUpperUp", 5.0),
    ("mouthFrown", "mouthSmile", 15.0),
    ("mouthFrown", "mouthPucker", 20.0),
    ("mouthFrown", "mouthFunnel", 20.0),
    ("browDown", "mouthSmile", 3.0),
    ("browDownLeft", "browOuterUpLeft", 5.0),
    ("browDownRight", "browOuterUpRight", 5.0),
    ("mouthRollUpper", "mouthUpperUp", 15.0),
    ("mouthRollUpper", "mouthShrugUpper", 30.0),
    ("mouthRollLower", "mouthLowerDown", 15.0),
    ("mouthLeft", "mouthRight", 100.0),
    ("jawLeft", "jawRight", 100.0),
]
VIEW_TOLERANCE = 0.5  # millimetres by which a slightly wrong view shifts, stretches and tilts all points together
# Millimetres by which the rig may miss the change in the mouth's width, and in the arch of the lips that makes a frown.
WIDTH_TOLERANCE, ARCH_TOLERANCE = 0.3, 0.3
MOUTH_SHARES = 0.0, 1.0, 0.05  # how far those two hold against a stranger, a rest from this side, and one from another
STRANGER_SHARE = 0.03  # of the variance between people. With all of it, a still's rig would hardly follow its points
OTHER_SIDE_SHARE = 5.0  # real faces err more in a turn than rendered ones
TURN_DOUBTS = 0.2, 0.08  # for the brows and the nose, and for the others
NEVER_SHOWN = weights_named("tongueOut", "cheekPuff")

_SAME_SIDE, _FAIR_VIEW = 10.0, 55.0  # degrees
_TRIAL_WEIGHT = 0.3


@dataclass(frozen=True)
class _Measured:
    bend: np.ndarray  # (turn terms, K)
    resting_shapes: np.ndarray  # (people, K)
    turning_errors: np.ndarray  # (N, K): what is left of a rendered face's change when it has also turned


def make_rig(model: FaceModel, ispm: Section, training_set: TrainingSet, fitted: Fitted, sighted: Sighted) -> Section:
    """`fitted` and `sighted` hold the training set's real faces, then its rendered ones."""
    response, signs = _response(model, ispm), ispm["mirror_signs"]
    measured, misfit = _measure(training_set, sighted, response), _misfit(ispm)
    covariances = (
        misfit + STRANGER_SHARE * _covariance(measured.resting_shapes, signs),
        misfit,
        misfit + OTHER_SIDE_SHARE * _covariance(measured.turning_errors, signs),
    )
    pull = response @ (np.linalg.inv(covariances) + np.multiply.outer(MOUTH_SHARES, _mouth_precision(ispm)))
    rivalry = np.zeros((len(EXPRESSION_NAMES),) * 2)
    for first, second, price in RIVALS:
        rivalry[np.ix_(weights_named(first), weights_named(second))] = price

    leeways = np.array([next(row for key, row in LEEWAYS.items() if name.startswith(key)) for name in EXPRESSION_NAMES])
    real, is_resting = training_set.real_rows, training_set.resting
    lids, is_shut = lids_of(fitted.readings[real]), training_set.faces.weights[real][:, BLINKS].cpu().numpy() > 0.97
    shut_gaps = sighted.lip_gaps[real][is_resting]
    section = {
        "response": response,
        "pull": pull,
        "coupling": pull @ response.T + rivalry + rivalry.T,
        "bend": measured.bend,
        "mean_rest": measured.resting_shapes.mean(0) * (signs > 0),
        "parting": 1000 * (model.expression[:, 62, 1] - model.expression[:, 66, 1]),
        "widening": 1000 * (model.expression[:, 54, 0] - model.expression[:, 48, 0]),
        "spread": leeways[:, :2].T,
        "price": leeways[:, 2],
        "turn_doubt": np.where(np.isin(np.arange(len(EXPRESSION_NAMES)), weights_named("brow", "nose")), *TURN_DOUBTS),
        "is_shown": ~np.isin(np.arange(len(EXPRESSION_NAMES)), np.r_[READ_APART, NEVER_SHOWN]),
        "shown_by": model.shown_by(),
        "shut_gap": np.median(shut_gaps),
        "sure_gap": max(np.percentile(shut_gaps, 97) - np.median(shut_gaps), 0.1),
        "shut_lid": max(np.percentile(lids[is_shut], 40), np.median(lids[is_resting]) + 0.01),
        "open_lid": np.median(lids[is_resting]),
    }
    return {name: np.asarray(value, np.float32) for name, value in section.items()}


def _response(model: FaceModel, ispm: Section) -> np.ndarray:
    """Return (52, K): what ISPM reads when the mean face, seen from the front, is given each of the rig's weights."""
    faces = metric_mean(ispm) + _TRIAL_WEIGHT * np.r_[np.zeros((1, POINT_COUNT, 3)), model.expression]
    shapes = sight_faces(ispm, faces[..., :2] * [1000, -1000], NO_PERSPECTIVE).shapes
    response = (shapes[1:] - shapes[0]) / _TRIAL_WEIGHT
    response[READ_APART] = 0
    return response


def _misfit(ispm: Section) -> np.ndarray:
    """Return the (K, K) covariance of shape parameters that TOLERANCES amount to, for a face seen from the front."""
    tolerances = np.empty((2, POINT_COUNT))
    for points, *across_and_up in TOLERANCES:
        tolerances[:, points] = np.array(across_and_up)[:, None]
    views = np.c_[np.ones(POINT_COUNT), metric_mean(ispm) / 0.05] * VIEW_TOLERANCE
    of_points = np.diag(tolerances.ravel() ** 2) + np.kron(np.eye(2), views @ views.T)
    modes = _flat_modes(ispm).reshape(len(ispm["modes"]), -1)
    return np.linalg.inv(modes @ np.linalg.solve(of_points, modes.T) + 1e-4 * np.eye(len(modes)))


def _mouth_precision(ispm: Section) -> np.ndarray:
    """Return the (K, K) inverse covariance of shape parameters that holds the mouth's width and arch."""
    (x, y), mean_x = _flat_modes(ispm).transpose(1, 2, 0), ispm["structure"][0]
    width = x[54] - x[48] - (x[45] - x[36]) * (mean_x[54] - mean_x[48]) / (mean_x[45] - mean_x[36])
    arch = y[[51, 62, 66, 57]].mean(0) - y[[48, 54, 60, 64]].mean(0)
    lengths = np.array([width / WIDTH_TOLERANCE, arch / ARCH_TOLERANCE])
    return lengths.T @ lengths


def _flat_modes(ispm: Section) -> np.ndarray:
    """Return (K, 2, 70): the millimetres by which each shape parameter moves the points across and up."""
    return ispm["modes"][:, :2] * 1000 / ispm["to_metric"][0, 0]


def _measure(training_set: TrainingSet, sighted: Sighted, response: np.ndarray) -> _Measured:
    rendered, is_resting = training_set.rendered, training_set.resting
    real, rows = np.arange(len(is_resting)), len(is_resting) + np.arange(len(rendered.sitters))
    degrees = np.degrees(training_set.faces.angles[: rows[-1] + 1, :2].cpu().numpy())
    is_fair = np.hypot(*degrees.T) < _FAIR_VIEW

    # What turning does is told apart from the expressions that go with it in the photos.
    photos = real[is_fair[real]]
    known = np.c_[sighted.turn_terms[photos], training_set.faces.weights[photos].cpu().numpy(), np.ones(len(photos))]
    effects = np.linalg.solve(known.T @ known + np.eye(known.shape[1]), known.T @ sighted.shapes[photos])
    bend = effects[: sighted.turn_terms.shape[1]]
    shapes = sighted.shapes - sighted.turn_terms @ bend

    has_turned = np.hypot(*(degrees[rows] - degrees[rendered.sitters]).T) > _SAME_SIDE
    errors = shapes[rows] - shapes[rendered.sitters] - rendered.weights @ response
    return _Measured(bend, shapes[real[is_resting]], errors[is_resting[rendered.sitters] & is_fair[rows] & has_turned])


def _covariance(rows: np.ndarray, mirror_signs: np.ndarray) -> np.ndarray:
    """That of the rows and of their mirror images."""
    return np.cov(np.r_[rows, rows * mirror_signs].T)
