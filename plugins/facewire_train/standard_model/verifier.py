"""Training the verifier on real faces, and on what the proposer and the fitter together take for faces."""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from tqdm import tqdm

from facewire_train.faces import PICTURE_SIDE
from facewire_train.standard_model.heads import Heads, with_heads
from facewire_train.standard_model.layers import Chain, adopt_statistics
from facewire_train.standard_model.optimise import Job, optimise
from facewire_train.standard_model.random_draws import RandomDraws, shrunk
from facewire_train.standard_model.replay_buffer import ReplayBuffer
from facewire_train.standard_model.scenes import compose, place_of, toned
from facewire_train.standard_model.training_set import TrainingSet
from tracker.follow.schedule import whole
from tracker.kernels.sampling import GREY_UNIT
from tracker.model.file import Section
from tracker.vision.detect.detector import Detector
from tracker.vision.detect.verifier import SIDE, VIEW_SIDE
from tracker.vision.fit.patch_fitter import PatchFitter
from tracker.vision.fit.records import Place
from tracker.vision.fit.windows import CONTRAST_FLOOR
from tracker.vision.image import image_of

_CONVOLUTIONS = (4, 2, 32), (3, 2, 48), (3, 1, 48), (3, 2, 64)
_KEPT_SIDE = PICTURE_SIDE // 2
_CROP_STEP = 1.75  # crop pixels in a canvas pixel, for a false face
_SCENE_SIDE = 2 * PICTURE_SIDE
_CROPS_A_TASK, _MOST_THREADS, _FACES_IN_SCENES = 500, 6, 3000
_HEADS_SHARE = 0.06


def false_faces(
    training_set: TrainingSet, heads: Heads, proposer: Section, cascade: Section, count: int, seed: int
) -> Tensor:
    """Search scenes as the tracker would, and return (count, 1, 80, 80) crops of what it fits that is no face."""
    scenes, size = _Scenes(training_set, heads), min(count, _CROPS_A_TASK)

    def search(task: int) -> np.ndarray:
        rng, detector, fitter = np.random.default_rng([seed, task]), Detector(proposer), PatchFitter(cascade)
        crops: list[np.ndarray] = []
        while len(crops) < size:
            crops += _false_crops(detector, fitter, *scenes.draw(rng), rng)
        return np.stack(crops[:size])

    tasks = range(math.ceil(count / size))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        parts = list(tqdm(pool.map(search, tasks), "false faces", len(tasks), unit="batch", mininterval=1))
    return torch.from_numpy(np.concatenate(parts)[:count]).view(-1, 1, _KEPT_SIDE, _KEPT_SIDE).to(training_set.device)


def _false_crops(
    detector: Detector, fitter: PatchFitter, scene: np.ndarray, taken: list[Place], rng: np.random.Generator
) -> list[np.ndarray]:
    image, crops = image_of(scene), []
    up = (1, 1, 1, 1j, -1j)[rng.integers(5)]
    starts = [proposal.place for proposal in detector.propose(image, whole(image), rng.uniform(22, 40), math.inf, up)]
    # A tracked face that vanishes leaves the fitter to start anywhere.
    anywhere = [Place(complex(*rng.uniform(0, scene.shape[::-1])), complex(rng.uniform(0.6, 3))) for _ in range(4)]
    for start in starts[:30] + anywhere:
        fit = fitter.home_in(image, start)
        place = fit.place
        if fit.confidence > 0.8 * rng.random() ** 0.5 and not any(_is_same(place, other) for other in taken):
            taken.append(place)
            crop = fitter.cut(image, Place(place.centre, place.step * 2 / _CROP_STEP), _KEPT_SIDE)
            crops.append((crop * GREY_UNIT).round().astype(np.uint8))
    return crops


def _is_same(place: Place, other: Place) -> bool:
    """A face that is fitted on its side or upside down is a false one."""
    factor = place.step / other.step
    return abs(place.centre - other.centre) < 0.4 * place.width and 0.55 < abs(factor) < 1.8 and factor.real > 0.3


class _Scenes:
    """Pictures to search. Some hold real faces, which offer eyes, ears and hair to be fooled by."""

    def __init__(self, training_set: TrainingSet, heads: Heads) -> None:
        things, faces = training_set.things, training_set.draw_faces(_FACES_IN_SCENES).to("cpu")
        self._panoramas, self._shelves, self._clutter, self._faces = (
            each[:, 0].byte().cpu().numpy()
            for each in (things.panoramas, things.shelves, training_set.clutter, faces.pictures)
        )
        centres, steps = (values.flatten().tolist() for values in place_of(training_set.mean.cpu(), faces.places))
        self._places, self._heads = [Place(*each) for each in zip(centres, steps, strict=True)], heads.photos

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, list[Place]]:
        """Return a picture, and the places of the real faces in it."""
        kind = rng.random()
        if kind < 0.65:
            return self._without_people(rng), []
        if kind < 0.73 and self._heads:
            photo, place = self._heads[rng.integers(len(self._heads))]
            return photo, [place]
        tiles = self._clutter[rng.integers(len(self._clutter), size=4)]
        scene, places, is_large = np.block([[tiles[0], tiles[1]], [tiles[2], tiles[3]]]), [], kind < 0.9
        for index, row in enumerate(rng.integers(len(self._faces), size=rng.integers(1, 5) if is_large else 1)):
            side = PICTURE_SIDE if is_large else int(rng.integers(40, 110))
            left, top = (index % 2 * side, index // 2 * side) if is_large else rng.integers(60, 150, 2).tolist()
            face = cv2.resize(self._faces[row], (side, side), interpolation=cv2.INTER_AREA)
            scene[top : top + side, left : left + side], place, zoom = face, self._places[row], side / PICTURE_SIDE
            places.append(Place(complex(left, top) + place.centre * zoom, place.step * zoom))
        return scene, places

    def _without_people(self, rng: np.random.Generator) -> np.ndarray:
        """There are few panoramas, so each view is stretched and toned anew."""
        if rng.random() < 0.3:
            picture, centre, zoom = rng.choice(self._shelves), rng.uniform(80, 136, 2), rng.uniform(1.2, 2.2)
        else:
            picture, centre, zoom = rng.choice(self._panoramas), rng.uniform([0, 150], [512, 380]), 4 ** rng.random()
        turn = cv2.getRotationMatrix2D((0, 0), float(rng.choice([0, rng.uniform(0, 360)])), zoom)[:, :2]
        turn = turn @ (np.diag([rng.choice([-1, 1]), 1]) + rng.normal(0, 0.15, (2, 2)))
        move = np.c_[turn, _SCENE_SIDE / 2 - turn @ centre]
        scene = cv2.warpAffine(picture, move, (_SCENE_SIDE, _SCENE_SIDE), borderMode=cv2.BORDER_REFLECT)
        if rng.random() < 0.15:  # furniture is symmetric, as faces are
            scene[:, _SCENE_SIDE // 2 :] = scene[:, _SCENE_SIDE // 2 - 1 :: -1]
        tones = (255 * np.linspace(0, 1, 256) ** math.exp(rng.normal(0, 0.35))).astype(np.uint8)
        return cv2.LUT(scene, tones[::-1].copy() if rng.random() < 0.15 else tones)


def train_verifier(training_set: TrainingSet, heads: Heads, false: Tensor, start: Section | None, job: Job) -> Chain:
    device, batch, margin = training_set.device, job.batch, (VIEW_SIDE - SIDE) // 2
    network = Chain((SIDE, SIDE), _CONVOLUTIONS, [64], outputs=1).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    faces = training_set.faces
    pictures = torch.cat([*(shrunk(each, 2) for each in (faces.pictures, heads.pictures) if len(each)), false])
    false_places = (training_set.mean * _CROP_STEP + (PICTURE_SIDE - 1) / 2 * (1 + 1j)).expand(len(false), -1)
    places, face_count = torch.cat([faces.places, heads.places, false_places]), len(pictures) - len(false)
    priority = with_heads(faces.priority, heads, _HEADS_SHARE)
    backdrops, likeness = shrunk(training_set.clutter, 4), torch.ones(len(pictures), device=device)

    def fresh(count: int) -> tuple[Tensor, Tensor]:
        draws = RandomDraws(count, device)
        false_rows = face_count + draws.choose(likeness[face_count:])
        rows = torch.where(draws.happens(0.45).flatten() > 0, draws.choose(priority), false_rows)
        behind = backdrops[torch.randint(len(backdrops), (count,), device=device)]
        errors, hardship = (draws.in_disc(0.05), draws.in_disc(0.09)), draws.happens(0.7) * draws.uniform(0.4, 1)
        # At twice the size, as a camera's noise and compression are finer than the verifier's pixels.
        scenes = compose(pictures[rows], places[rows], training_set.mean, behind, *errors, hardship, 2 * VIEW_SIDE)
        seen = toned(avg_pool2d(scenes.canvases, 2)[..., margin:-margin, margin:-margin])
        seen = seen - seen.mean((2, 3), keepdim=True)
        return seen * (seen.square().mean((2, 3), keepdim=True) + CONTRAST_FLOOR**2).rsqrt(), rows

    replay = ReplayBuffer(fresh, batch, job.echo)

    def loss() -> Tensor:
        seen, rows = replay.draw()
        scores = network(torch.where(RandomDraws(batch, device).happens(0.5) > 0, seen.flip(3), seen))[:, 0]
        likeness[rows] = 0.03 + scores.detach().sigmoid()  # the most deceptive come back most often
        return cross_entropy(scores, (rows < face_count).float())

    if start:
        network.restore(start["network"])
        adopt_statistics(network.to(device), loss)
    optimise(job, network, loss)
    return network
