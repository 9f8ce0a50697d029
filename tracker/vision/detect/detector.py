"""The proposer: a small convolutional network, run over a pyramid, that points at likely faces.

It is cheap and often wrong. The fitter's first stage and its confidence decide which proposals are faces.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from tracker.kernels.compiled import hot_kernel, same_types
from tracker.kernels.lanes import WIDTH, load, splat, store
from tracker.kernels.networks import ONE, NetworkPacker, Networks, padded, run
from tracker.kernels.sampling import QUICK_TAPS, new_plane, resample, toned
from tracker.model.file import Section
from tracker.vision.fit.cascade import FACE_WIDTH
from tracker.vision.fit.records import Place
from tracker.vision.image import Image

WINDOW, STRIDE = 20, 4  # level pixels
SHRINK = 4  # canvas pixels in one level pixel
MIDDLE_TONE = 3.0
FACE_IN_LEVEL = FACE_WIDTH / SHRINK
FAIR_SCORE = -2.5  # a logit

_LEVEL_RATIO = 1.45
_BORDER = 4  # level pixels added on each side, for faces at or over the edge
_FAINT_SCORE = -5.0
_MOST_PROPOSALS = 16384


class Region(NamedTuple):
    """An upright box in frame pixels."""

    centre: complex
    width: float
    height: float

    def grown(self, margin: float, image: Image) -> Region:
        """Return the part of the picture that lies within `margin` pixels."""
        centre, across, down = self.centre + (0.5 + 0.5j), self.width / 2 + margin, self.height / 2 + margin
        left, right = max(centre.real - across, 0), min(centre.real + across, image.width)
        top, bottom = max(centre.imag - down, 0), min(centre.imag + down, image.height)
        return Region(complex(left + right - 1, top + bottom - 1) / 2, right - left, bottom - top)


class Proposal(NamedTuple):
    score: float
    place: Place


class Detector:
    def __init__(self, section: Section) -> None:
        packer = NetworkPacker()
        sizes = [packer.add(section["network"], side, side).outputs for side in (WINDOW, WINDOW + STRIDE)]
        if sizes != [WIDTH, 4 * WIDTH]:
            raise ValueError("the detector has the wrong window or stride")
        self._networks = packer.pack()
        # Layers lose at most a window of each side, so no level needs a quarter more for each pixel than this one.
        packer.add(section["network"], 10 * WINDOW, 10 * WINDOW)
        self._scratch_per_pixel = math.ceil(1.25 * packer.scratch_size / (10 * WINDOW) ** 2)
        self._found = np.empty((_MOST_PROPOSALS, 3), np.complex128)

    def propose(
        self,
        image: Image,
        region: Region,
        narrowest: float,
        widest: float,
        up: complex = 1,
        margin: float = 0,
        at_least: int = 0,
    ) -> list[Proposal]:
        """Return proposals, best first, for faces of those widths in pixels that lean at most 45° from `up`.

        `up` is 1 for upright faces, and 1j or -1j for faces that lie on their side. With a `margin`, the region grows
        by that many face widths on every side, but not past the picture. Proposals under FAIR_SCORE only fill the list
        up to `at_least`: a smeared face scores little, but may still be the best thing in its picture.
        """
        shorter = min(image.width, image.height) if margin else min(region.width, region.height)
        size, count = narrowest * math.sqrt(_LEVEL_RATIO) / FACE_IN_LEVEL, 0
        while size * FACE_IN_LEVEL < min(widest, 1.3 * shorter) * math.sqrt(_LEVEL_RATIO):
            seen = region.grown(margin * size * FACE_IN_LEVEL, image) if margin else region
            across, down = (seen.width, seen.height) if up == 1 else (seen.height, seen.width)
            width = padded(max(WINDOW, round(across / size) + 2 * _BORDER))
            height = max(WINDOW, round(down / size / STRIDE) * STRIDE + 2 * _BORDER)
            buffers = (
                new_plane(image.width, height if up == 1 else width),
                np.empty(height * width, np.float32),
                np.empty(height * width * (2 + self._scratch_per_pixel), np.int16),
            )
            place = *image.inward(seen.centre, complex(size * up)), image.gain
            count = _scan(self._networks, image.pixels, *place, height, width, *buffers, self._found, count)
            size *= _LEVEL_RATIO
        found = self._found[:count]
        scores = found[:, 0].real
        found = found[np.argsort(-scores)[: max(np.count_nonzero(scores >= FAIR_SCORE), at_least)]]
        return [Proposal(score.real, Place(*image.outward(*place))) for score, *place in found.tolist()]


@same_types
@hot_kernel
def _scan(
    networks: Networks,
    frame: np.ndarray,
    centre: complex,
    step: complex,
    gain: float,
    height: int,
    width: int,
    plane: np.ndarray,
    level: np.ndarray,
    values: np.ndarray,
    found: np.ndarray,
    count: int,
) -> int:
    """Add one level's peaks to the first `count` rows of `found`, and return the new count."""
    if not resample(frame, centre, step, QUICK_TAPS, gain, plane, level, height, width):
        return count
    pixels = height * width
    for at in range(0, pixels, WIDTH):
        store(values, at, (toned(load(level, at)) - splat(MIDDLE_TONE)) * splat(ONE))
    answers = values[pixels:]
    run(networks, 0, values, height, width, answers, answers[pixels:])
    rows, columns = (height - WINDOW) // STRIDE + 1, (width - WINDOW) // STRIDE + 1
    for row in range(rows):
        for column in range(columns):
            answer = answers[(row * columns + column) * WIDTH :]
            if answer[0] < _FAINT_SCORE * ONE or count == len(found):
                continue
            highest = answer[0]
            for near_row in range(max(row - 1, 0), min(row + 2, rows)):
                for near_column in range(max(column - 1, 0), min(column + 2, columns)):
                    highest = max(highest, answers[(near_row * columns + near_column) * WIDTH])
            if answer[0] == highest:
                cell = complex(column + answer[1] / ONE, row + answer[2] / ONE) * STRIDE
                found[count, 0] = answer[0] / ONE
                found[count, 1] = centre + step * (cell + complex(WINDOW - width, WINDOW - height) / 2)
                found[count, 2] = step * cmath.rect(math.exp(answer[3] / ONE) / SHRINK, answer[4] / ONE)
                count += 1
    return count
