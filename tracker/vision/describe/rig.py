"""Finding the weights with which a standard rig makes the shape that was seen.

The weights minimise three terms: how far the rig's shape is from ISPM's pose-free one, measured against that shape's
usual errors; how far the rig's lips are from the real gap; and how far the weights are from what the face looks like.
A small price on each weight keeps those at zero that explain nothing.
"""

import math

import numpy as np

from tracker.kernels.compiled import Record, inner_kernel, kernel_part
from tracker.model.file import Section, array_of
from tracker.scheme import EXPRESSION_INDEX, POINT_COUNT
from tracker.vision.describe.head import SHAPE_COUNT, TURN_TERMS, WEIGHT_COUNT

# What a shape is compared with, which sets its errors: the average face, or the person's own rest as seen from the
# same side or from another.
STRANGER, SAME_SIDE, OTHER_SIDE = range(3)

RIG = np.dtype(
    [
        ("response", np.float32, (WEIGHT_COUNT, SHAPE_COUNT)),  # of the shape to each weight
        (
            "pull",
            np.float32,
            (3, WEIGHT_COUNT, SHAPE_COUNT),
        ),  # the response times the inverse of the errors' covariance
        ("coupling", np.float32, (3, WEIGHT_COUNT, WEIGHT_COUNT)),  # the pull times the response
        ("bend", np.float32, (TURN_TERMS, SHAPE_COUNT)),  # what a turn alone does to a fitted shape
        ("mean_rest", np.float32, SHAPE_COUNT),
        ("parting", np.float32, WEIGHT_COUNT),  # millimetres between the lips at a weight of 1
        ("widening", np.float32, WEIGHT_COUNT),  # and between their corners
        ("spread", np.float32, (2, WEIGHT_COUNT)),  # a weight's distance from its looks: unseen, and more when seen
        ("price", np.float32, WEIGHT_COUNT),
        ("turn_doubt", np.float32, WEIGHT_COUNT),  # how much a turn of 45° from the rest can add to its looks
        ("is_shown", np.float32, WEIGHT_COUNT),  # 0 for a weight that cannot be told, and so stays 0
        ("shown_by", np.float32, (WEIGHT_COUNT, POINT_COUNT)),  # shares of the points that must be in sight
        ("shut_gap", np.float32),  # millimetres between the fitted points of shut lips
        ("sure_gap", np.float32),  # a smaller opening than this may be the noise of shut lips
        ("shut_lid", np.float32),  # how closed a shut eye reads
        ("open_lid", np.float32),  # and a resting one
    ],
    align=True,
)
WORKSPACE = np.dtype(
    [
        *((name, np.float32, WEIGHT_COUNT) for name in ("looks", "stiffness", "curvature", "give", "slope")),
        ("change", np.float32, SHAPE_COUNT),
    ],
    align=True,
)

_SWEEPS = 10
_GAP_STIFFNESS = 1 / 1.5**2  # per square millimetre; a stiffer gap slows the sweeps, so it is made exact afterwards
_JAW, _CLOSE = EXPRESSION_INDEX["jawOpen"], EXPRESSION_INDEX["mouthClose"]


def load_rig(section: Section) -> np.ndarray:
    """Return a model's `rig` section as one record of RIG."""
    rig = np.zeros(1, RIG)
    for name in RIG.names or ():
        rig[name] = array_of(section, name, np.float32, RIG[name].shape)
    if not ((rig["spread"] > 0).all() and rig["sure_gap"] > 0 and 0 < rig["open_lid"] < rig["shut_lid"] <= 1):
        raise ValueError("its rig's spreads or lids are out of range")
    return rig


@inner_kernel
def solve(
    rig: Record, work: Record, sides: tuple[int, int], trusts: tuple[float, float], gap: float, weights: np.ndarray
) -> None:
    """Write the weights that explain `work.change` of shape, near `work.looks`, with the lips `gap` millimetres apart.

    The change is trusted as each of two `sides` would have it, in the shares `trusts`.
    """
    first, second = sides
    near, far = np.float32(trusts[0]), np.float32(trusts[1])
    for index in range(WEIGHT_COUNT):
        pull = np.float32(0)
        for mode in range(SHAPE_COUNT):
            pull += (near * rig.pull[first, index, mode] + far * rig.pull[second, index, mode]) * work.change[mode]
        looks, parting = work.looks[index], rig.parting[index]
        stiffness = 1 / (rig.spread[0, index] + rig.spread[1, index] * math.sqrt(abs(looks))) ** 2
        coupling = near * rig.coupling[first, index, index] + far * rig.coupling[second, index, index]
        work.slope[index] = pull + stiffness * looks + _GAP_STIFFNESS * parting * gap - rig.price[index]
        work.stiffness[index], work.curvature[index] = stiffness, coupling + stiffness + _GAP_STIFFNESS * parting**2
        work.give[index], weights[index] = 1 / work.curvature[index], 0
    # One weight at a time. The first sweep only moves each to its looks, so that no weight gains from coming first.
    for sweep in range(_SWEEPS + 1):
        is_settled = sweep > 0
        for turn in range(WEIGHT_COUNT):
            index = turn if sweep % 2 else WEIGHT_COUNT - 1 - turn
            if sweep and weights[index] == 0 and work.slope[index] <= 0:
                continue
            wanted = weights[index] + work.slope[index] * work.give[index] if sweep else work.looks[index]
            step = min(max(wanted, np.float32(0)), _most(rig, weights, index)) - weights[index]
            if abs(step) > 1e-3:
                weights[index], is_settled = weights[index] + step, False
                work.slope[index] -= step * work.stiffness[index]
                parted, a, b = step * np.float32(_GAP_STIFFNESS) * rig.parting[index], step * near, step * far
                for other in range(WEIGHT_COUNT):
                    coupled = a * rig.coupling[first, index, other] + b * rig.coupling[second, index, other]
                    work.slope[other] -= coupled + parted * rig.parting[other]
        if is_settled:
            break
    _meet_gap(rig, work, gap, weights)


@kernel_part
def _meet_gap(rig: Record, work: Record, gap: float, weights: np.ndarray) -> None:
    """Share out what is left of the gap among the weights that are in use, the least constrained first."""
    for _ in range(3):
        left, freedom = gap, 1e-2
        for index in range(WEIGHT_COUNT):
            left -= rig.parting[index] * weights[index]
        for index in range(WEIGHT_COUNT):
            # A weight near one of its limits gets a smaller share, so that the answer changes smoothly.
            parting = rig.parting[index]
            room = _most(rig, weights, index) - weights[index] if parting * left > 0 else weights[index]
            use = 1.0 if index == _JAW else min(10 * weights[index], 1.0)
            work.slope[index] = (
                use * min(20 * room, 1.0) * parting / (work.curvature[index] - _GAP_STIFFNESS * parting**2)
            )
            freedom += parting * work.slope[index]
        for index in range(WEIGHT_COUNT):
            step = min(max(work.slope[index] * left / freedom, -0.3), 0.3)
            weights[index] = min(max(weights[index] + step, 0.0), _most(rig, weights, index))


@kernel_part
def _most(rig: Record, weights: np.ndarray, index: int) -> float:
    return weights[_JAW] if index == _CLOSE else rig.is_shown[index]  # mouthClose only undoes an open jaw
