"""Training the 70-point cascade, with its score and its readers."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from facewire_train.facemodel import FaceModel
from facewire_train.standard_model.cascade import Fits
from facewire_train.standard_model.corpus import BLINKS, mirrored_order
from facewire_train.standard_model.fitter_plan import EYE_UNITS, FitterNet
from facewire_train.standard_model.layers import adopt_statistics
from facewire_train.standard_model.optimise import Job, optimise
from facewire_train.standard_model.random_draws import RandomDraws
from facewire_train.standard_model.replay_buffer import ReplayBuffer
from facewire_train.standard_model.scenes import compose, place_of
from facewire_train.standard_model.training_set import TrainingSet
from tracker import scheme
from tracker.model.file import Section
from tracker.vision.fit.cascade import FACE_WIDTH
from tracker.vision.fit.readings import FAIR_ERROR

_EYE_DISTANCE = 0.63 * FACE_WIDTH
_FAR_SHARE, _CLUTTER_SHARE = 0.17, 0.11
_STATISTICS_RATE = 0.02  # the normalisations' last statistics are stored, so they should span many batches


class _Samples(NamedTuple):
    canvases: Tensor  # these five as in `Scenes`
    points: Tensor
    centres: Tensor
    steps: Tensor
    covered: Tensor
    weights: Tensor  # these two as in `Faces`
    certainty: Tensor
    is_face: Tensor  # (N,) 1 or 0
    is_far: Tensor  # (N,) 1 if the start is too far off for any stage but the first
    clutter_rows: Tensor  # (N,) the last, spare row for a face


class _Trainer:
    def __init__(self, training_set: TrainingSet, face_model: FaceModel, network: FitterNet, job: Job) -> None:
        self.training_set, self.network, device = training_set, network, training_set.device
        self.point_weights = torch.ones(scheme.POINT_COUNT, device=device)
        self.point_weights[scheme.JAW] = 0.35
        self.point_weights[[*scheme.RIGHT_EYE, *scheme.LEFT_EYE, *scheme.INNER_LIPS]] = 1.5
        self.point_weights[[scheme.RIGHT_PUPIL, scheme.LEFT_PUPIL]] = 3.0
        self.point_weights /= self.point_weights.sum()
        self.blinks, self.looks, self.shown_by = (
            torch.tensor(rows, device=device) for rows in (BLINKS, scheme.LOOKS, face_model.shown_by())
        )
        self.other_points, self.other_weights = mirrored_order(device)
        self.eye_signs = torch.tensor([1, -1], device=device)  # the left eye's window is seen mirrored
        self.weight_emphasis = 0.15 / (training_set.faces.weights[training_set.rendered_rows].std(0) + 0.04)
        # Each piece of clutter remembers where it looks most like a face, and how much.
        self.false_places = training_set.draw_faces(len(training_set.clutter) + 1).places
        self.likeness = torch.ones(len(self.false_places), device=device)
        self.replay = ReplayBuffer(self.fresh, job.batch, job.echo)

    def new_round(self) -> None:
        self.training_set.renew()
        self.false_places = self.training_set.draw_faces(len(self.likeness)).places
        self.likeness.fill_(1)
        self.replay.refill()

    def loss(self) -> Tensor:
        samples = self._mirror_some(_Samples(*self.replay.draw()))
        fits = self.network.cascade(samples.canvases)

        distances = ((fits.shapes - torch.view_as_real(samples.points)).square().sum(-1) + 1e-3).sqrt()
        errors = (distances * self.point_weights).sum(-1) * samples.is_face
        counted = torch.cat([samples.is_face[None], (samples.is_face * (1 - 0.85 * samples.is_far)).expand(3, -1)])
        # The root keeps hopeless pictures from drowning out the last tenth of a pixel on good ones.
        point_loss = ((errors + 0.3).sqrt() * counted).mean(1).sum()
        final_error = distances[-1, :, 17:68].mean(1).detach() / _EYE_DISTANCE
        trust = samples.is_face / (1 + (final_error / 0.14) ** 3)
        score_loss = _cross_entropy(fits.scores[0], samples.is_face) + _cross_entropy(fits.scores[-1], trust)
        self._remember_false_faces(samples, fits)
        reading_loss = self._expression_loss(fits.features, samples) * trust
        return (
            point_loss
            + (0.6 * score_loss + reading_loss + self._doubt_loss(fits.features, samples, final_error)).mean()
        )

    def fresh(self, count: int) -> _Samples:
        training_set, draws = self.training_set, RandomDraws(count, self.training_set.device)
        faces, rows = training_set.draw_faces(count), draws.choose(self.likeness[:-1])
        is_face, far = draws.happens(1 - _CLUTTER_SHARE) > 0, draws.happens(_FAR_SHARE)
        closeness = draws.uniform(0.15, 1.2).clamp(max=1)
        shift = draws.in_disc(0.115 * closeness * (1 - far) + 0.42 * far)
        turn = draws.in_disc(0.14 * closeness) + far * torch.complex(draws.normal(0.16), draws.normal(0.3))
        hardship = draws.happens(0.6) * draws.uniform(0.3, 1)
        pictures, is_clutter = faces.pictures, ~is_face.flatten()
        pictures[is_clutter] = training_set.clutter[rows[is_clutter]]
        places = torch.where(is_face[:, 0, 0], faces.places, self.false_places[rows])
        scenes = compose(pictures, places, training_set.mean, training_set.draw_clutter(count), shift, turn, hardship)
        scenes = scenes._replace(covered=scenes.covered.maximum(faces.covered))
        rows = torch.where(is_face.flatten(), len(training_set.clutter), rows)
        return _Samples(*scenes, faces.weights, faces.certainty, is_face.flatten().float(), far.flatten(), rows)

    def _mirror_some(self, samples: _Samples) -> _Samples:
        """Mirror the faces in the first half. The canvases are changed in place."""
        half, chosen = len(samples.is_face) // 2, samples.is_face[:, None] > 0
        chosen[half:], canvases = False, samples.canvases[:half]
        torch.where(chosen[:half, ..., None, None], canvases.flip(3), canvases, out=canvases)
        points = samples.points[:, self.other_points]
        return samples._replace(
            points=torch.where(chosen, torch.complex(-points.real, points.imag), samples.points),
            covered=torch.where(chosen, samples.covered[:, self.other_points], samples.covered),
            weights=torch.where(chosen, samples.weights[:, self.other_weights], samples.weights),
        )

    def _expression_loss(self, features: Tensor, samples: _Samples) -> Tensor:
        certainty = samples.certainty * (1 - samples.covered @ self.shown_by.T).square()
        weights = _cross_entropy(self.network.expression(features), samples.weights) * self.weight_emphasis * certainty
        lids, across, down = (
            self.network.eye(features[:, : 2 * EYE_UNITS].reshape(-1, EYE_UNITS)).view(-1, 2, 3).unbind(2)
        )
        lid_errors = _absolute_error(lids.sigmoid(), samples.weights[:, self.blinks]) * certainty[:, self.blinks]
        gazes = torch.stack([across * self.eye_signs, down], 1)
        looks, is_open = samples.weights[:, self.looks], samples.weights[:, None, self.blinks] < 0.85
        gaze_errors = _absolute_error(gazes, looks[:, :, 0] - looks[:, :, 1]) * certainty[:, self.looks[:, 0]] * is_open
        return 9 * weights.mean(1) + 2.5 * lid_errors.mean(1) + 2 * gaze_errors.mean((1, 2))

    def _doubt_loss(self, features: Tensor, samples: _Samples, error: Tensor) -> Tensor:
        answers = self.network.doubt(features)
        log_error = torch.where(samples.is_face > 0, error / FAIR_ERROR, 8).clamp(max=8).log()
        cover_loss = _cross_entropy(answers[:, :-1], samples.covered).mean(1) * samples.is_face
        return 0.8 * cover_loss + 0.3 * smooth_l1_loss(answers[:, -1], log_error, reduction="none", beta=0.5)

    @torch.no_grad()
    def _remember_false_faces(self, samples: _Samples, fits: Fits) -> None:
        """Follow the fit, as the tracker would, so that clutter is next shown where it deceives best."""
        rows, scores = samples.clutter_rows, fits.scores.sigmoid()
        self.likeness[rows] = 0.02 + 0.5 * scores[0] + scores[-1]
        places = samples.centres + samples.steps * torch.view_as_complex(fits.shapes[-1].contiguous())
        centre, size = (value.view(-1, 1) for value in place_of(self.training_set.mean, places))
        stays_inside = ((centre - (80 + 80j)).abs() < 35) & ((size - 1.8).abs() < 0.7)
        self.false_places[rows] = torch.where(stays_inside, places, self.false_places[rows])


def _absolute_error(values: Tensor, truth: Tensor) -> Tensor:
    return smooth_l1_loss(values, truth, reduction="none", beta=0.05)


def _cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, truth, reduction="none")


def train_fitter(training_set: TrainingSet, face_model: FaceModel, start: Section | None, job: Job) -> FitterNet:
    """`start` is a stored fitter to go on from. Its readers are not used."""
    network = FitterNet(training_set.mean_shape.cpu())
    assert network.expression.last and network.doubt.last
    network.expression.last.bias.data = training_set.faces.weights.mean(0).logit(1e-3).cpu()
    network.doubt.last.bias.data[:-1] = -3
    if start:
        network.cascade.restore(start)
    network.to(training_set.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    trainer = _Trainer(training_set, face_model, network, job)
    if start:
        adopt_statistics(network, lambda: network.cascade(trainer.fresh(4 * job.batch).canvases))
    optimise(job, network, trainer.loss, trainer.new_round)
    return network


def refine_fitter(training_set: TrainingSet, face_model: FaceModel, network: FitterNet, job: Job) -> None:
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            module.momentum = _STATISTICS_RATE
    trainer = _Trainer(training_set, face_model, network, job)
    optimise(job, network, trainer.loss, trainer.new_round)
