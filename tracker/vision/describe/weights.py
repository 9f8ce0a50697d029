"""The weights of the mouth, the jaw, the brows, the cheeks and the nose: the rig, solved against the person's rest."""

import numpy as np

from tracker.kernels.compiled import Record, kernel_part
from tracker.kernels.sampling import ramp
from tracker.scheme import EXPRESSION_INDEX, weights_named
from tracker.vision.describe.appearance import LIP_GAP, SHAPE, SNEERS, TOWARD, turned_apart
from tracker.vision.describe.head import SHAPE_COUNT, WEIGHT_COUNT
from tracker.vision.describe.rig import OTHER_SIDE, SAME_SIDE, STRANGER, solve

READ_APART = weights_named("eyeBlink", "eyeLook", "eyeWide")  # the lids and the gaze give these

_IS_SOLVED = np.ones(WEIGHT_COUNT)
_IS_SOLVED[READ_APART] = 0
_SNEER, _SNEER_NOISE = EXPRESSION_INDEX["noseSneerLeft"], 0.08
_OTHER_SIDE_FROM = 0.086  # as `turned_apart` gives 13°
_FAIR_VIEW, _NO_VIEW = 0.6, 0.25  # cosines of the turn, between which the shape says less and less
_MOST_SHUT_GAP = 1.0  # millimetres by which the points of a person's shut lips may lie farther apart than usual


@kernel_part
def solve_as_stranger(rig: Record, work: Record, face: np.ndarray, weights: np.ndarray) -> None:
    """Write the weights of a `face` whose rest is unknown."""
    for index in range(WEIGHT_COUNT):
        work.looks[index] = face[index] * _IS_SOLVED[index]
    for mode in range(SHAPE_COUNT):
        work.change[mode] = face[SHAPE + mode] - rig.mean_rest[mode]
    solve(rig, work, (STRANGER, STRANGER), (_view(face), 0.0), _parting(rig, face[LIP_GAP] - rig.shut_gap), weights)


@kernel_part
def solve_from_rest(
    rig: Record, work: Record, face: np.ndarray, rest: Record, known: float, weights: np.ndarray
) -> None:
    """Write the weights of a `face`. The `rest` is `known` from 0, in a first frame, to 1."""
    apart = turned_apart(face, rest.face[:])
    for mode in range(SHAPE_COUNT):
        work.change[mode] = face[SHAPE + mode] - rest.face[SHAPE + mode]
    for index in range(WEIGHT_COUNT):
        # An unusual shape alone may be the person's build, so what is kept must also look like an expression.
        plain = ramp(min(rest.as_stranger[index], rest.face[index]), min(rest.own_features[index], 0.99), 1.0)
        kept = rest.as_stranger[index] + known * (plain - rest.as_stranger[index])
        gained = face[index] - rest.face[index]
        if _SNEER <= index < _SNEER + 2:
            gained = max(gained, face[SNEERS + index - _SNEER] - rest.face[SNEERS + index - _SNEER] - _SNEER_NOISE)
        gained -= min(max(gained, 0.0), rig.turn_doubt[index] * min(apart, 1.0))
        # The looks are scaled so that the rest's give what is kept, and so that 0 and 1 stay as they are.
        room = (1 - kept) / max(1 - rest.face[index], 0.3) if gained > 0 else kept / max(rest.face[index], 1e-3)
        work.looks[index] = (kept + gained * room) * _IS_SOLVED[index]
        for mode in range(SHAPE_COUNT * (kept > 0)):
            work.change[mode] += kept * rig.response[index, mode]
    view, same = _view(face), 1 / (1 + (apart / _OTHER_SIDE_FROM) ** 2)
    own_gap = rest.face[LIP_GAP] - rig.shut_gap
    shut = rig.shut_gap + known * max(min(own_gap, 2 * _MOST_SHUT_GAP - own_gap), 0.0)
    solve(
        rig,
        work,
        (SAME_SIDE, OTHER_SIDE),
        (view * same, view * (1 - same)),
        _parting(rig, face[LIP_GAP] - shut),
        weights,
    )


@kernel_part
def _view(face: np.ndarray) -> float:
    return ramp(face[TOWARD + 2], _NO_VIEW, _FAIR_VIEW)


@kernel_part
def _parting(rig: Record, gap: float) -> float:
    return gap * ramp(gap, 0.0, rig.sure_gap)
