"""Calibrating the evidence: true faces against the false ones that the finished networks really find in clutter."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit

from facewire_train.standard_model.random_draws import RandomDraws
from facewire_train.standard_model.scenes import compose
from facewire_train.standard_model.training_set import TrainingSet
from tracker.follow.schedule import NARROWEST_FACE, whole
from tracker.kernels.sampling import GREY_UNIT
from tracker.model.file import Section
from tracker.vision.detect.detector import Detector, Proposal
from tracker.vision.detect.evidence import fit_signs, proposal_sign
from tracker.vision.detect.looks import edges_of, head_picture
from tracker.vision.detect.verifier import Verifier
from tracker.vision.fit.patch_fitter import LEAST_CONFIDENCE, PatchFitter
from tracker.vision.fit.records import FACE_WIDTH, Fit
from tracker.vision.image import Image, image_of

_BATCH = 64
_MOST_PROPOSALS = 24
_ON_THE_FACE = 0.15  # face widths of mean error
_TRAITS, _FRONTAL = 128, math.radians(30)
_RIDGE = 1.0  # keeps the weights finite where few faces are mistaken


def fit_evidence(sections: Section, training_set: TrainingSet, count: int = 4000, seed: int = 0) -> Section:
    """Return the `evidence` section for a model's `detector`, `fitter` and `verifier`, from about `count` faces."""
    torch.manual_seed(seed)
    judges, rng = _Judges(sections), np.random.default_rng(seed)
    true = [signs for picture, points in _canvases(training_set, count, True) for signs in judges.true(picture, points)]
    false, places, judges.proposed = [], 0.0, 0
    for picture in _clutter(training_set, count, rng):
        false += judges.false(picture)
        places += picture.size / NARROWEST_FACE**2
    signs, is_face = np.reshape(true + false, (-1, 4)), np.arange(len(true) + len(false)) < len(true)
    # From the odds among these samples to those where there is one face for each place that was searched.
    shift = math.log(places / max(len(true), 1))
    design = np.c_[np.ones(len(signs)), signs]
    fit, look = (_logistic(design[:, :columns], is_face, 0.0) for columns in (3, 4))
    proposal = _logistic(design[:, [0, 4]], is_face, design[:, :4] @ look)
    fit[0] += shift
    look[0] += shift
    proposal[0] += math.log((judges.proposed + 1) / places)  # the tracker takes off the like figure for its own picture
    return {"fit": fit, "look": look, "proposal": proposal} | _traits(judges.fitter, training_set, count)


class _Judges:
    """Searches as the tracker does. A row of signs holds the fitter's two, the verifier's and the proposer's."""

    def __init__(self, sections: Section) -> None:
        self._detector, self.fitter = Detector(sections["detector"]), PatchFitter(sections["fitter"])
        self._verifier = Verifier(sections["verifier"], self.fitter)
        self.proposed = 0

    def true(self, picture: np.ndarray, points: np.ndarray) -> list[list[float]]:
        """Return the signs of the first fit that lies on the face, if there is one."""
        for fit, signs in self._fits(picture, 0.6 * FACE_WIDTH):
            if np.abs(fit.points - points).mean() < _ON_THE_FACE * FACE_WIDTH:
                return [signs]
        return []

    def false(self, picture: np.ndarray) -> list[list[float]]:
        return [signs for _, signs in self._fits(picture, NARROWEST_FACE)]

    def _fits(self, picture: np.ndarray, narrowest: float) -> Iterator[tuple[Fit, list[float]]]:
        image = image_of(picture)
        image.gain = image.needed_gain()
        for score, start in self._proposals(image, narrowest):
            fit = self.fitter.home_in(image, start)
            if fit.confidence >= LEAST_CONFIDENCE:
                yield fit, [*fit_signs(fit), self._verifier.look(image, fit.place)[0], proposal_sign(score)]

    def _proposals(self, image: Image, narrowest: float) -> list[Proposal]:
        proposals = self._detector.propose(image, whole(image), narrowest, math.inf)
        self.proposed += len(proposals)
        return proposals[:_MOST_PROPOSALS]


def _canvases(training_set: TrainingSet, count: int, with_faces: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield pictures through a poor camera, of faces or else of clutter, with the faces' complex points."""
    for _ in range(math.ceil(count / _BATCH)):
        draws, faces = RandomDraws(_BATCH, training_set.device), training_set.draw_faces(_BATCH)
        pictures = faces.pictures if with_faces else training_set.draw_clutter(_BATCH)
        errors, hardship = (draws.in_disc(0.08), draws.in_disc(0.15)), draws.happens(0.6) * draws.uniform(0.3, 1)
        scenes = compose(
            pictures, faces.places, training_set.mean, training_set.draw_clutter(_BATCH), *errors, hardship
        )
        canvases = (scenes.canvases[:, 0] * GREY_UNIT).round().clamp(0, 255).byte().cpu().numpy()
        yield from zip(canvases, scenes.points.cpu().numpy() + (canvases.shape[1] - 1) / 2 * (1 + 1j), strict=True)


def _clutter(training_set: TrainingSet, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield pictures without faces: sharp ones, and ones spoilt like the faces, so that poor quality proves nothing."""
    yield from (picture for picture, _ in _canvases(training_set, count // 2, False))
    things = training_set.things
    for pictures, number in ((things.panoramas, count // 8), (things.shelves, count // 4)):
        for row in rng.integers(len(pictures), size=number):
            picture = pictures[row, 0].byte().cpu().numpy()
            side = len(picture)
            turn = cv2.getRotationMatrix2D(
                (side / 2, side / 2), float(rng.choice([0, rng.uniform(0, 360)])), rng.uniform(0.8, 2)
            )
            yield cv2.warpAffine(picture, turn, (side, side), borderMode=cv2.BORDER_REFLECT)


def _logistic(design: np.ndarray, is_face: np.ndarray, known: np.ndarray | float) -> np.ndarray:
    """Return the weights of the columns of `design`, whose sum is added to the `known` logits."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, factors = design @ weights + known, np.r_[0, weights[1:]]
        value = (np.logaddexp(0, logits) - logits * is_face).sum() + _RIDGE * factors @ factors / 2
        return value, (expit(logits) - is_face) @ design + _RIDGE * factors

    return np.array(minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x)


def _traits(fitter: PatchFitter, training_set: TrainingSet, count: int) -> Section:
    """Whitened principal components of edges. Each photo is averaged with its mirror image, to even out the light."""
    faces, rows = training_set.faces[training_set.real_rows], []
    faces = faces[(faces.angles[:, 0].abs() < _FRONTAL).nonzero()[:count, 0]].to("cpu")
    for picture, points in zip(faces.pictures[:, 0].numpy(), faces.places.numpy(), strict=True):
        head = head_picture(fitter, image_of(picture), points)[0]
        rows.append((edges_of(head) + edges_of(head[:, ::-1])) / 2)
    variances, ways = np.linalg.eigh(np.cov(np.transpose(rows)))
    traits = (ways / np.sqrt(np.abs(variances) + 1e-8)).T[-_TRAITS:]
    return {"usual_edges": np.mean(rows, 0, np.float32), "traits": traits.astype(np.float16)}
