"""A second opinion on a fitted face. The fitter's confidence judges the fit; this judges whether it is a face."""

import numpy as np

from tracker.modelfile import Section
from tracker.vision.cascade import CANVAS_SIDE, CONTRAST_FLOOR
from tracker.vision.compiled import same_types
from tracker.vision.networks import ONE, NetworkPacker, run
from tracker.vision.patch_fitter import PatchFitter, Place
from tracker.vision.sampling import BLACK_OFFSET, TONE_GAIN
from tracker.vision.view import View

SIDE, VIEW_SIDE = 32, 40  # it sees the middle of a canvas that is shrunk to VIEW_SIDE

_MIDDLE = slice(9, 23)
_BACKLIT, _DIMMED = 3.0, 1.5  # times the brightest place in the middle

_run = same_types(run)


class Verifier:
    def __init__(self, section: Section, fitter: PatchFitter) -> None:
        packer, self._fitter = NetworkPacker(), fitter
        outputs = packer.add(section["network"], SIDE, SIDE).outputs
        self._networks = packer.pack()
        self._answer, self._scratch = np.zeros(outputs, np.int16), np.zeros(packer.scratch_size, np.int16)

    def look(self, view: View, place: Place) -> tuple[float, np.ndarray]:
        """Return the logit of there being a face at `place`, and a unit vector of its looks.

        The looks of one person, a moment apart, have a product near 1.
        """
        picture = self._fitter.cut(view, (place[0], place[1] * (CANVAS_SIDE / VIEW_SIDE)), SIDE)
        # Before a window, a face's own contrast is lost beside that of its outline, unless the window is dimmed.
        brightest = float(picture.reshape(SIDE, SIDE)[_MIDDLE, _MIDDLE].max())
        if picture.max() > _BACKLIT * brightest:
            np.minimum(picture, _DIMMED * brightest, out=picture)
        picture = np.sqrt(np.sqrt(picture + BLACK_OFFSET))
        picture -= picture.sum() / SIDE**2
        energy = float(picture @ picture)
        gain = TONE_GAIN / (TONE_GAIN**2 * energy / SIDE**2 + CONTRAST_FLOOR**2) ** 0.5
        _run(self._networks, 0, (picture * (gain * ONE)).astype(np.int16), SIDE, SIDE, self._answer, self._scratch)
        return int(self._answer[0]) / ONE, picture / (energy**0.5 + 1e-6)
