"""From the proposer's starts to fits, each with its evidence of being a face."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tracker.follow.schedule import NARROWEST_FACE, Pass
from tracker.model.loading import Model
from tracker.scheme import MIRRORED_POINTS
from tracker.vision.detect.detector import FAIR_SCORE
from tracker.vision.fit.patch_fitter import LEAST_CONFIDENCE
from tracker.vision.fit.readings import expected_error
from tracker.vision.fit.records import Fit, Place
from tracker.vision.image import Image, image_of

HELD = 1.5  # the evidence that keeps a followed face
EXPECTED = 4.0  # that takes back a face where it is expected; a new face needs as much in its `odds`
SURE = 7.0  # that needs no second opinion; no more than this is carried into the next frame
PROMISING = EXPECTED - 3  # that earns a closer look
_WORTH_REFITTING = PROMISING - 2
_GUESSED_ERROR = 0.064  # of the eye distance

_FADING = 0.5  # the share of a face's evidence that is carried into the next frame
_LEAST_PLACES = 16  # even a face that fills the picture could lie in several ways
_LEAST_CLUTTER = 0.06  # proposals a place
_SAME_PLACE = 0.4  # face widths
_SIDEWAYS = -2.0  # the logarithm of how much rarer a face is that leans by over 60°
_MOST_REFITS, _AT_REST = 3, 0.015  # face widths by which a fit still moves


class Finding(NamedTuple):
    fit: Fit
    evidence: float
    faceness: float  # the verifier's logit
    thumbnail: np.ndarray  # what it saw: a unit vector
    prior: float = 0.0  # what the proposer's score and the room for false faces add to the evidence

    @property
    def place(self) -> Place:
        return self.fit.place

    @property
    def odds(self) -> float:
        """Their logarithm, for a face that nothing led us to expect. One whose points are mere guesses stays a lead."""
        odds = self.evidence + self.prior
        return odds if expected_error(self.fit.readings) < _GUESSED_ERROR else min(odds, EXPECTED)

    @property
    def merit(self) -> float:
        """Among sure faces the largest comes first, and among doubtful ones the surest."""
        return min(self.evidence, SURE) + 4 * math.log(self.place.scale)

    def after(self, earlier: Finding) -> Finding:
        """Add the evidence of the last frame. The same picture again proves nothing, so it only keeps its level."""
        repeated = max(float(self.thumbnail @ earlier.thumbnail), 0.0)
        evidence = _FADING * min(earlier.evidence, SURE) + (1 - _FADING * repeated) * self.evidence
        return Finding(self.fit, evidence, self.faceness, self.thumbnail, earlier.prior)


class Finder:
    def __init__(self, model: Model) -> None:
        self._detector, self._fitter, self._verifier = model.detector, model.fitter, model.verifier
        self._evidence = model.evidence
        self._clutter = 1.0  # proposals a place, in the last search of the whole picture

    def search(self, image: Image, where: Pass, taken: Sequence[Place], wanted: int) -> list[Finding]:
        """Return what may be faces, away from the places that are `taken`."""
        found: list[Finding] = []
        taken, failures = list(taken), 0
        proposals = self._detector.propose(
            image, where.region, where.narrowest, where.widest, where.up, where.margin, where.patience
        )
        clutter = max(
            sum(score >= FAIR_SCORE for score, _ in proposals) * where.narrowest**2 / (image.width * image.height),
            _LEAST_CLUTTER,
        )
        if where.widest == math.inf and where.up == 1:
            is_whole = where.region.width >= image.width and where.region.height >= image.height
            self._clutter = clutter if is_whole else max(clutter, self._clutter)
        for score, start in proposals:
            if any(overlap(start, place) for place in taken):
                continue
            finding = self.try_at(image, start, score)
            found += [finding] if finding else []
            if finding and finding.odds > EXPECTED:
                taken.append(finding.place)
            else:
                failures += 1
            if failures >= where.patience or len(found) > 2 * wanted + 8:
                break
        return found

    def try_at(self, image: Image, start: Place, score: float = 0.0) -> Finding | None:
        """Fit from `start`, and return what is more likely a face than not. `score` is the proposer's."""
        found = self.judge(image, self._fitter.home_in(image, start))
        if found is None or found.evidence < 0:
            return None
        places = image.width * image.height / found.place.width**2
        # Small false faces have more places to lie in, and a blurred or bare picture has few things to be mistaken.
        prior = min(self._evidence.of_proposal(score) - math.log((places + _LEAST_PLACES) * self._clutter), 0)
        prior += min(score - FAIR_SCORE, 0)  # the weights were fitted to fair proposals; a faint one counts in full
        return found._replace(prior=prior + _SIDEWAYS * (found.place.step.real < found.place.scale / 2))

    def refit(self, image: Image, found: Finding) -> Finding:
        """Fit a doubtful find until it stops moving. From a start that is far off, a true face takes several fits."""
        if not _WORTH_REFITTING < found.odds <= SURE:
            return found
        fit = found.fit
        for _ in range(_MOST_REFITS):
            before, fit = fit.place, self._fitter.follow(image, fit.place)
            if fit.confidence < LEAST_CONFIDENCE or travel(before, fit.place) < _AT_REST:
                break
        rested = self.judge(image, fit)
        return rested._replace(prior=found.prior) if rested else found._replace(evidence=0.0)

    def judge(self, image: Image, fit: Fit) -> Finding | None:
        """Ask the verifier about a fit, unless no face in view could have it."""
        centre, width = fit.place.centre, fit.place.width
        margin = 0.2 * width
        inside = -margin < centre.real < image.width + margin and -margin < centre.imag < image.height + margin
        fitting = 0.6 * NARROWEST_FACE < width < 1.5 * (image.width + image.height)
        if not (fit.confidence >= LEAST_CONFIDENCE and inside and fitting):
            return None
        faceness, thumbnail = self._verifier.look(image, fit.place)
        return Finding(fit, self._evidence.of_look(fit, faceness), faceness, thumbnail)

    def look_closer(self, image: Image, found: Finding) -> Finding | None:
        """Fit again from several starts, and return that fit with the mean evidence of both."""
        settled = self.judge(image, self._fitter.settle(image, found.place))
        return settled and settled._replace(evidence=(found.evidence + settled.evidence) / 2, prior=found.prior)

    def examine(self, image: Image, found: Finding) -> Finding | None:
        """Look closer at what may be a new face. It loses the evidence that its mirror image lacks."""
        if closer := self.look_closer(image, found):
            loss = max(closer.faceness - self._verifier.look_in_mirror(image, closer.place), 0.0)
            return closer._replace(evidence=closer.evidence - self._evidence.of_faceness(loss))
        return None

    def polish(self, image: Image, fit: Fit) -> Fit:
        """Average a still's points with those of its mirror image, as it has no other frames to be averaged with."""
        centre, step, reach = fit.place.centre, fit.place.step, round(1.3 * fit.place.width)
        left, top = max(round(centre.real) - reach, 0), max(round(centre.imag) - reach, 0)
        around = image.picture[top : round(centre.imag) + reach, left : round(centre.real) + reach]
        flipped = image_of(cv2.flip(around, 1))
        flipped.gain = image.gain
        corner = complex(left + flipped.width - 1, top)
        mirrored = self._fitter.settle(flipped, Place(-(centre - corner).conjugate(), step.conjugate()))
        if mirrored.confidence <= fit.confidence / 2:
            return fit
        points = (fit.points + corner - mirrored.points[MIRRORED_POINTS].conjugate()) / 2
        return Fit(fit.place, points, fit.readings, fit.confidence)


def travel(before: Place, after: Place) -> float:
    """Return how far a face has moved and grown, in its own widths."""
    return (abs(after.centre - before.centre) + abs(after.width - before.width) / 2) / before.width


def overlap(first: Place, second: Place) -> bool:
    """Whether two places are one face, or one is a part of the other."""
    return abs(first.centre - second.centre) < _SAME_PLACE * max(first.width, second.width)
