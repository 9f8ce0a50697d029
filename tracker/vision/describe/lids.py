"""Blinks and wide eyes, from how far each lid is from where the person's rest, gaze and squint would put it."""

import numpy as np

from tracker.kernels.compiled import Record, kernel_part
from tracker.kernels.sampling import ramp
from tracker.scheme import EXPRESSION_INDEX, FULL_LOOK
from tracker.vision.describe.appearance import BLINK_LEFT, BLINK_RIGHT, GAZE, turned_apart

# The share of the standard rig's eye that a weight of 1 closes. Any lowered lid looks somewhat like a squint, so a
# squint counts for half of its share.
_LOOKING_DOWN, _LOOKING_UP, _WIDE = 0.55, -0.2, -0.33
_NARROWING = {"eyeSquint": 0.12, "cheekSquint": 0.29, "noseSneer": 0.13, "mouthSmile": 0.1}
_NARROWERS = np.array([[EXPRESSION_INDEX[name + side] for name in _NARROWING] for side in ("Right", "Left")])
_SHARES = np.array(list(_NARROWING.values()))
_WIDES, _SQUINTS = (
    np.array([EXPRESSION_INDEX[name + side] for side in ("Right", "Left")]) for name in ("eyeWide", "eyeSquint")
)

_MOST_OWN_CLOSURE = 0.2  # by which a person's resting eye may read more closed than the usual one
_NOISE, _SHUT, _LEAST_WIDE = 0.015, 0.95, 0.1
_TURN_DOUBT = 0.3  # by which an eye may seem wider from 45° away
_LOWERED = 0.07  # by which a lid must read more closed than at rest
_UNCLEAR_WINK, _CLEAR_WINK = 0.4, 0.6  # the difference between the lids
WINK_SECONDS = 0.1  # that it must last, as one lid often leads the other in a blink


@kernel_part
def lowering(face: np.ndarray, rest: np.ndarray) -> float:
    """Return how surely both lids are lower than at rest, from 0 to 1."""
    return ramp(min(face[BLINK_RIGHT] - rest[BLINK_RIGHT], face[BLINK_LEFT] - rest[BLINK_LEFT]), _LOWERED, 3 * _LOWERED)


@kernel_part
def write_lids(
    rig: Record,
    face: np.ndarray,
    rest: np.ndarray,
    known: float,
    in_sight: tuple[float, float],
    most_apart: float,
    weights: np.ndarray,
) -> float:
    """Add the lids to the other `weights`, and return how far they were let move apart, which is up to `most_apart`.

    `in_sight` is how well the right and the left eye are seen. All of these run from 0 to 1.
    """
    down = (face[GAZE + 1] - known * rest[GAZE + 1]) / FULL_LOOK
    by_gaze = _LOOKING_DOWN * min(down, 1.0) if down > 0 else -_LOOKING_UP * max(down, -1.0)
    right = _closure(rig, face[BLINK_RIGHT], rest[BLINK_RIGHT], known, by_gaze, _NARROWERS[0], weights)
    left = _closure(rig, face[BLINK_LEFT], rest[BLINK_LEFT], known, by_gaze, _NARROWERS[1], weights)

    # Lids move together, unless both are in plain sight and one is clearly shut while the other is not.
    both = (right * in_sight[0] + left * in_sight[1]) / (in_sight[0] + in_sight[1] + 1e-6)
    apart = ramp(abs(max(right, 0.0) - max(left, 0.0)), _UNCLEAR_WINK, _CLEAR_WINK) * ramp(min(in_sight), 0.3, 0.7)
    apart = min(apart, most_apart)
    seen = ramp(max(in_sight), 0.1, 0.5)
    least_wide = _LEAST_WIDE + _TURN_DOUBT * min(turned_apart(face, rest), 1.0)
    for side, lid in enumerate((BLINK_RIGHT, BLINK_LEFT)):
        closure = (both + apart * ((left if side else right) - both)) * seen
        blink = ramp(closure, _NOISE, _SHUT)
        weights[lid], weights[_WIDES[side]] = blink, ramp(-closure, least_wide, least_wide - _WIDE)
        weights[_SQUINTS[side]] *= 1 - blink  # a shut eye only looks like a squinting one
    return apart


@kernel_part
def _closure(
    rig: Record, closed: float, at_rest: float, known: float, by_gaze: float, narrowers: np.ndarray, weights: np.ndarray
) -> float:
    """Return 1 for a shut eye, 0 for one that is as open as expected, and less for a wider one."""
    usual = rig.open_lid + known * min(at_rest - rig.open_lid, _MOST_OWN_CLOSURE)
    opening, expected = (rig.shut_lid - closed) / max(rig.shut_lid - usual, 0.1), 1 - by_gaze
    for index in range(len(narrowers)):
        expected -= _SHARES[index] * weights[narrowers[index]]
    expected = max(expected, 0.4)
    if opening < expected:
        return 1 - opening / expected
    # A rest with lowered lids does not say how far this eye opens, so it must open past the usual one to be wide.
    opening = (rig.shut_lid - closed) / (rig.shut_lid - min(usual, 1.5 * rig.open_lid - 0.5 * usual))
    # It also seems to look up, so eyes that open from it only seem to look down.
    expected += max(by_gaze, 0.0) * ramp(usual - rig.open_lid, 0.0, _MOST_OWN_CLOSURE)
    return min(expected - opening, 0.0)
