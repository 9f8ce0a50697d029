"""A low-pass filter, driven by timestamps, that opens up as soon as a signal moves by more than its noise.

Signals are filtered in groups. A group's trend is its recent departure from the filtered values: noise cancels out
of it, and a real move does not. Lag is thus bounded by about one noise level, whatever the speed.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.kernels.compiled import inner_kernel

_TREND_SECONDS = 0.04
_STILL_RATE, _MOVING_RATE = 1.5, 12.0  # per second: with no trend, and added by a trend of one noise level


class Groups(NamedTuple):
    ends: np.ndarray  # (groups,) int64: each group's channels follow the last one's
    noise: np.ndarray  # (groups,) float32, in the group's unit


def make_groups(groups: Sequence[tuple[int, float]]) -> Groups:
    """Take each group's number of channels and its noise level."""
    counts, noise = zip(*groups, strict=True)
    return Groups(np.cumsum(counts, dtype=np.int64), np.array(noise, np.float32))


@inner_kernel
def smooth(
    groups: Groups, values: np.ndarray, filtered: np.ndarray, trend: np.ndarray, seconds: float, strength: float
) -> None:
    """Filter `values` in place. `filtered` and `trend` are as long, and are kept from one call to the next.

    `seconds` since the last call is infinite at the first.
    """
    if not (seconds < 1 and strength > 0):
        for channel in range(len(values)):
            filtered[channel], trend[channel] = values[channel], 0
        return
    news, start = 1 - math.exp(-seconds / _TREND_SECONDS), 0
    for group in range(len(groups.ends)):
        end, energy = groups.ends[group], 0.0
        for channel in range(start, end):
            trend[channel] += news * (values[channel] - filtered[channel] - trend[channel])
            energy += trend[channel] ** 2
        surprise = energy / ((end - start) * (groups.noise[group] * strength) ** 2)
        pull = seconds * (_STILL_RATE / strength + _MOVING_RATE * surprise * (1 + surprise) / 2)
        share = pull / (1 + pull)
        for channel in range(start, end):
            filtered[channel] += share * (values[channel] - filtered[channel])
            values[channel] = filtered[channel]
        start = end
