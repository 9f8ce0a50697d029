"""A second opinion on a fitted face. The fitter's confidence judges the fit; this judges whether it is a face."""

import math

import numpy as np

from tracker.kernels.compiled import hot_kernel, same_types
from tracker.kernels.lanes import WIDTH, load, multiply_add, splat, store, total
from tracker.kernels.networks import ONE, NetworkPacker, run
from tracker.kernels.sampling import toned
from tracker.model.file import Section
from tracker.vision.fit.cascade import CANVAS_SIDE
from tracker.vision.fit.patch_fitter import PatchFitter
from tracker.vision.fit.records import Place
from tracker.vision.fit.windows import CONTRAST_FLOOR
from tracker.vision.image import Image

SIDE, VIEW_SIDE = 32, 40  # it sees the middle of a canvas that is shrunk to VIEW_SIDE

_run = same_types(run)


class Verifier:
    def __init__(self, section: Section, fitter: PatchFitter) -> None:
        packer, self._fitter = NetworkPacker(), fitter
        outputs = packer.add(section["network"], SIDE, SIDE).outputs
        self._networks = packer.pack()
        self._inputs = np.zeros(SIDE**2, np.int16)
        self._answer, self._scratch = np.zeros(outputs, np.int16), np.zeros(packer.scratch_size, np.int16)

    def look(self, image: Image, place: Place) -> tuple[float, np.ndarray]:
        """Return the logit of there being a face at `place`, and its `thumbnail`."""
        thumbnail = self.thumbnail(image, place)
        return self._logit(self._inputs), thumbnail

    def look_in_mirror(self, image: Image, place: Place) -> float:
        """Return the logit for the mirror image. A face is as good either way round."""
        self.thumbnail(image, place)
        return self._logit(self._inputs.reshape(SIDE, SIDE)[:, ::-1].flatten())

    def thumbnail(self, image: Image, place: Place) -> np.ndarray:
        """Return what the network sees, as a unit vector. Two of one face, a moment apart, have a product near 1."""
        picture = self._fitter.cut(image, Place(place.centre, place.step * (CANVAS_SIDE / VIEW_SIDE)), SIDE)
        _normalise(picture, self._inputs)
        return picture

    def _logit(self, inputs: np.ndarray) -> float:
        _run(self._networks, 0, inputs, SIDE, SIDE, self._answer, self._scratch)
        return int(self._answer[0]) / ONE


@same_types
@hot_kernel
def _normalise(picture: np.ndarray, inputs: np.ndarray) -> None:
    """Make the flat `picture` a unit vector of tones about their mean, and write it at the network's contrast."""
    sums = squares = splat(0.0)
    for at in range(0, SIDE**2, WIDTH):
        store(picture, at, toned(load(picture, at)))
        sums = sums + load(picture, at)
    mean = splat(total(sums) / SIDE**2)
    for at in range(0, SIDE**2, WIDTH):
        squares = multiply_add(load(picture, at) - mean, load(picture, at) - mean, squares)
    energy = total(squares)
    to_inputs, to_unit = ONE / math.sqrt(energy / SIDE**2 + CONTRAST_FLOOR**2), 1 / (math.sqrt(energy) + 1e-5)
    for at in range(0, SIDE**2, WIDTH):
        store(inputs, at, (load(picture, at) - mean) * splat(to_inputs))
        store(picture, at, (load(picture, at) - mean) * splat(to_unit))
