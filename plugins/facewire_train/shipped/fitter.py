"""Training the 70-point cascade, with its confidence and its readings of the face's appearance."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from facewire_train.shipped.cascade import HIDDEN_UNITS, CascadeNet, Fits, StagePlan, Windows, patches, whole_face
from facewire_train.shipped.chance import Chance
from facewire_train.shipped.corpus import BLINKS, Faces
from facewire_train.shipped.layers import Chain
from facewire_train.shipped.optimise import Job, optimise
from facewire_train.shipped.scenes import compose, place_of
from facewire_train.shipped.supply import Supply
from tracker import scheme
from tracker.modelfile import Section
from tracker.vision.cascade import FACE_WIDTH

_EYE_UNITS = 64
_EYE_DISTANCE = 0.63 * FACE_WIDTH
_FAR_SHARE, _CLUTTER_SHARE = 0.22, 0.15

# fmt: off
_COARSE_POINTS = [
    0, 2, 4, 6, 8, 10, 12, 14, 16, 17, 19, 21, 22, 24, 26, 28, 30, 31, 35, 36, 39, 42, 45, 48, 51, 54, 57, 66,
]
_FINE_POINTS = [
    1, 3, 5, 7, 8, 9, 11, 13, 15, 17, 18, 20, 21, 22, 23, 25, 26, 27, 29, 30, 31, 33, 35, 36, 68, 39, 42, 69, 45,
    48, 50, 52, 54, 56, 58, 62, 66,
]
_LAST_POINTS = [2, 6, 10, 14, 17, 19, 21, 22, 24, 26, 28, 30, 32, 34]
# fmt: on
_EYES = Windows([[36, 39], [42, 45]], 0, (20, 24), _EYE_UNITS, [(4, 2, 16), (3, 2, 32), (3, 1, 32)], flipped=[1])
_MOUTH = Windows([[48, 54, 51, 57]], 0, (32, 40), 96, [(4, 2, 16), (3, 2, 32), (3, 2, 32)])
PLAN = (
    whole_face(scheme.POINT_COUNT),
    StagePlan([patches(_COARSE_POINTS, 1, 10, 16)], step=2.0),
    StagePlan([patches(_FINE_POINTS, 0, 10, 16)], step=1.0),
    StagePlan([_EYES, _MOUTH, patches(_LAST_POINTS, 0, 10, 16)], step=0.7, units=(HIDDEN_UNITS, HIDDEN_UNITS)),
)


class FitterNet(nn.Module):
    """The cascade, a reader of all weights, and a reader of one lid that sees nothing but its own eye."""

    def __init__(self, mean_shape: Tensor) -> None:
        super().__init__()
        self.cascade = CascadeNet(mean_shape, PLAN)
        self.expression = Chain(self.cascade.feature_size, units=[64], outputs=len(scheme.EXPRESSION_NAMES))
        self.lid = Chain(_EYE_UNITS, units=[32], outputs=1)

    def stored(self) -> Section:
        spans = (self.expression, 0, self.cascade.feature_size), (self.lid, 0, 64), (self.lid, 64, 2 * _EYE_UNITS)
        readers = [{"network": reader.stored(), "start": start, "stop": stop} for reader, start, stop in spans]
        return self.cascade.stored() | {"readers": readers}


class _Trainer:
    def __init__(self, supply: Supply, batch: int) -> None:
        self.supply, device = supply, supply.device
        self.network = FitterNet(supply.mean_shape).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.chance = Chance(batch, device)
        self.clutter_count = round(_CLUTTER_SHARE * batch)
        self.face_count = batch - self.clutter_count
        self.is_far = (torch.arange(batch, device=device) < _FAR_SHARE * batch).float()
        self.is_face = (torch.arange(batch, device=device) < self.face_count).float()
        self.point_weights = torch.ones(scheme.POINT_COUNT, device=device)
        self.point_weights[scheme.JAW] = 0.35
        self.point_weights[[*scheme.RIGHT_EYE, *scheme.LEFT_EYE, *scheme.INNER_LIPS]] = 1.5
        self.point_weights[[scheme.RIGHT_PUPIL, scheme.LEFT_PUPIL]] = 3.0
        self.point_weights /= self.point_weights.sum()
        self.blinks = torch.tensor(BLINKS, device=device)
        self.weight_emphasis = 0.15 / (supply.faces.weights.std(0) + 0.05)
        # Each piece of clutter remembers where it looks most like a face, and how much.
        self.false_places = supply.draw_faces(len(supply.clutter)).places
        self.likeness = torch.ones(len(supply.clutter), device=device)

    def new_round(self) -> None:
        self.supply.renew()
        self.false_places.copy_(self.supply.draw_faces(len(self.likeness)).places)
        self.likeness.fill_(1)

    def loss(self) -> Tensor:
        supply, chance = self.supply, self.chance
        faces = supply.draw_faces(self.face_count)
        false_rows = Chance(self.clutter_count, supply.device).choose(self.likeness)
        far, closeness = self.is_far.view(-1, 1, 1, 1), chance.uniform(0.15, 1.2).clamp(max=1)
        shift = chance.in_disc(torch.lerp(0.115 * closeness, torch.full_like(far, 0.45), far))
        turn = chance.in_disc(0.14 * closeness) + far * torch.complex(chance.normal(0.17), chance.normal(0.33))
        hardship = chance.happens(0.65) * chance.uniform(0.4, 1)
        pictures = torch.cat([faces.pictures, supply.clutter[false_rows]])
        places = torch.cat([faces.places, self.false_places[false_rows]])
        scenes = compose(pictures, places, supply.mean, supply.draw_clutter(chance.count), shift, turn, hardship)
        fits = self.network.cascade(scenes.canvases)

        distances = ((fits.shapes - torch.view_as_real(scenes.points)).square().sum(-1) + 1e-3).sqrt()
        # The root keeps hopeless pictures from drowning out the last tenth of a pixel on good ones.
        errors = (distances * self.point_weights).sum(-1).add(0.3).sqrt() * self.is_face
        point_loss = errors[0].mean() + (errors[1:] * (1 - 0.85 * self.is_far)).mean(1).sum()
        final_error = distances[-1, :, 17:68].mean(1).detach() / _EYE_DISTANCE
        trust = self.is_face / (1 + (final_error / 0.11) ** 3)
        score_loss = cross_entropy(fits.scores[0], self.is_face) + cross_entropy(fits.scores[-1], trust)
        self._remember_false_faces(false_rows, fits, scenes.centres, scenes.steps)
        return point_loss + 0.6 * score_loss + self._reading_loss(fits.features, faces, trust)

    def _reading_loss(self, features: Tensor, faces: Faces, trust: Tensor) -> Tensor:
        count = self.face_count
        weights = self.network.expression(features)[:count]
        lids = self.network.lid(features[:, : 2 * _EYE_UNITS].reshape(-1, _EYE_UNITS)).view(-1, 2)[:count]
        weight_loss = (cross_entropy(weights, faces.weights, reduction="none") * self.weight_emphasis).mean(1)
        lid_loss = cross_entropy(lids, faces.weights[:, self.blinks], reduction="none").mean(1)
        return ((4 * weight_loss + 0.8 * lid_loss) * trust[:count]).mean()

    @torch.no_grad()
    def _remember_false_faces(self, rows: Tensor, fits: Fits, centres: Tensor, steps: Tensor) -> None:
        """Follow the fit, as the tracker would, so that clutter is next shown where it deceives best."""
        false = slice(self.face_count, None)
        scores = fits.scores[:, false].sigmoid()
        self.likeness[rows] = 0.02 + 0.5 * scores[0] + scores[-1]
        places = centres[false] + steps[false] * torch.view_as_complex(fits.shapes[-1, false].contiguous())
        centre, size = (value.view(-1, 1) for value in place_of(self.supply.mean, places))
        stays_inside = ((centre - (80 + 80j)).abs() < 35) & ((size - 1.7).abs() < 0.7)
        self.false_places[rows] = torch.where(stays_inside, places, self.false_places[rows])


def train_fitter(supply: Supply, job: Job, batch: int) -> FitterNet:
    trainer = _Trainer(supply, batch)
    optimise(job, trainer.network, trainer.loss, trainer.new_round)
    return trainer.network
