"""Steadying the 70 landmarks: the face's place and each of its features are filtered on their own."""

from typing import NamedTuple

import numpy as np

from tracker import scheme
from tracker.kernels.compiled import Record, kernel_part
from tracker.kernels.smoothing import Groups, make_groups, smooth
from tracker.vision.fit.cascade import place_of

# Features and their noise, in canvas pixels (a 72nd of the face's width).
_FEATURES = (
    (scheme.JAW, 0.4),
    (np.arange(17, 27), 0.24),
    (scheme.NOSE, 0.18),
    (scheme.RIGHT_EYE, 0.16),
    (scheme.LEFT_EYE, 0.16),
    (np.arange(48, 68), 0.09),
    (np.arange(68, 70), 0.18),
)
_SHIFT_NOISE, _TURN_NOISE = 0.3, 0.009  # canvas pixels; and a share of the size, or radians
_PLACE_CHANNELS = 4
CHANNELS = _PLACE_CHANNELS + 2 * scheme.POINT_COUNT
_RIGID_POINTS = np.r_[17:37, 39, 42, 45]

_USUAL_SHAKE = 0.07  # of the nose between frames, in canvas pixels, in a good picture
_SHAKE_SECONDS = 0.6


STATE = np.dtype(
    [
        ("filtered", np.float32, CHANNELS),
        ("trend", np.float32, CHANNELS),
        ("unfiltered", np.float32, CHANNELS),  # the nose's channels in the last frame
        ("shakiness", np.float32),  # 1 in a good picture, and up to 4
        ("size", np.float32),  # in the last frame, as frame pixels a canvas pixel
    ],
    align=True,
)


class Steadier(NamedTuple):
    groups: Groups
    rigid_mean: np.ndarray  # (rigid points,) complex64, centred
    channels: np.ndarray  # (CHANNELS,) scratch


def make_steadier(mean_shape: np.ndarray) -> Steadier:
    groups = [(2, _SHIFT_NOISE), (2, _TURN_NOISE), *((2 * len(points), noise) for points, noise in _FEATURES)]
    rigid = mean_shape[_RIGID_POINTS]
    return Steadier(make_groups(groups), rigid - rigid.mean(), np.zeros(CHANNELS, np.float32))


@kernel_part
def steady(steadier: Steadier, points: np.ndarray, state: Record, seconds: float, strength: float) -> float:
    """Filter (70,) complex64 `points` in place. Returns `strength`, raised for a picture that makes points shake."""
    values = steadier.channels
    local = values[_PLACE_CHANNELS:].view(np.complex64)
    for index in range(len(_RIGID_POINTS)):
        local[index] = points[_RIGID_POINTS[index]]
    centre, factor = place_of(steadier.rigid_mean, local[: len(_RIGID_POINTS)])
    size = max(abs(factor), 1e-6)
    _move(points, -centre, factor.conjugate() * (1 / size**2), 0j, local)

    # Sideways noise of the nose is tracked at a low quantile, which real turns hardly raise.
    shake = 0.0
    for channel in range(_PLACE_CHANNELS + 2 * 27, _PLACE_CHANNELS + 2 * 36):
        shake += abs(values[channel] - state.unfiltered[channel]) / 18
        state.unfiltered[channel] = values[channel]
    if seconds < 1:
        drift = min(seconds / _SHAKE_SECONDS, 0.2) * (0.6 if shake > state.shakiness * _USUAL_SHAKE else -1.4)
        state.shakiness = min(max(state.shakiness * (1 + drift), 1.0), 4.0)
    else:
        state.shakiness = 1.0
    strength *= state.shakiness

    # The place is filtered in units of the face's own size, so the filter's past is rescaled to today's.
    values[0], values[1], values[2], values[3] = (
        centre.real / size,
        centre.imag / size,
        factor.real / size,
        factor.imag / size,
    )
    for channel in range(_PLACE_CHANNELS):
        state.filtered[channel] *= state.size / size
    state.size = size
    smooth(steadier.groups, values, state.filtered[:], state.trend[:], seconds, strength)
    centre, factor = complex(values[0], values[1]) * size, complex(values[2], values[3]) * size
    _move(local, 0j, factor, centre, points)
    return strength


@kernel_part
def _move(points: np.ndarray, before: complex, factor: complex, after: complex, moved: np.ndarray) -> None:
    """Write `(points + before) * factor + after`. Numba would call a function for each complex product."""
    for point in range(len(points)):
        x, y = points[point].real + before.real, points[point].imag + before.imag
        moved[point] = complex(x * factor.real - y * factor.imag, x * factor.imag + y * factor.real) + after
