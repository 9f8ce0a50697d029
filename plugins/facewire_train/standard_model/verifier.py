"""Training the verifier on real faces, and on what the proposer and the fitter together take for faces."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from tqdm import tqdm

from facewire_train.faces import PICTURE_SIDE
from facewire_train.standard_model.cascade import toned
from facewire_train.standard_model.layers import Chain, adopt_statistics
from facewire_train.standard_model.optimise import Job, optimise
from facewire_train.standard_model.random_draws import RandomDraws, shrunk
from facewire_train.standard_model.replay_buffer import ReplayBuffer
from facewire_train.standard_model.scenes import compose, place_of
from facewire_train.standard_model.training_set import TrainingSet
from tracker.kernels.sampling import GREY_UNIT
from tracker.model.file import Section
from tracker.vision.detect.detector import Detector, Region
from tracker.vision.detect.verifier import SIDE, VIEW_SIDE
from tracker.vision.fit.cascade import CONTRAST_FLOOR, FACE_WIDTH
from tracker.vision.fit.patch_fitter import PatchFitter
from tracker.vision.fit.records import Place
from tracker.vision.image import image_of

_CONVOLUTIONS = (4, 2, 32), (3, 2, 48), (3, 1, 48), (3, 2, 64)
_KEPT_SIDE = PICTURE_SIDE // 2
_CROP_STEP = 1.75  # crop pixels in a canvas pixel, for a false face
_SCENE_SIDE = 2 * PICTURE_SIDE


def false_faces(training_set: TrainingSet, proposer: Section, cascade: Section, count: int, seed: int) -> Tensor:
    """Search face-free scenes as the tracker would, and return (count, 1, 80, 80) crops of what it fits."""
    rng, detector, fitter = np.random.default_rng(seed), Detector(proposer), PatchFitter(cascade)
    panoramas, clutter = (
        training_set.things.panoramas[:, 0].byte().cpu().numpy(),
        training_set.clutter[:, 0].cpu().numpy(),
    )
    crops: list[np.ndarray] = []
    with tqdm(desc="false faces", total=count, unit="face", mininterval=1) as progress:
        while len(crops) < count:
            scene, taken = _scene(training_set, panoramas, clutter, rng)
            image, whole = image_of(scene), Region(_SCENE_SIDE / 2 * (1 + 1j), _SCENE_SIDE, _SCENE_SIDE)
            starts = [proposal.place for proposal in detector.propose(image, whole, 26, _SCENE_SIDE)[:30]]
            # A tracked face that vanishes leaves the fitter to start anywhere.
            starts += [Place(complex(*rng.uniform(0, _SCENE_SIDE, 2)), complex(rng.uniform(0.6, 3))) for _ in range(8)]
            for start in starts:
                fit = fitter.follow(image, start)
                centre, step = fit.place.centre, fit.place.step
                near = 0.4 * FACE_WIDTH * abs(step)
                if fit.confidence < rng.uniform(0, 0.5) or any(
                    abs(centre - other) < near and 0.55 < abs(step / other_step) < 1.8 for other, other_step in taken
                ):
                    continue
                taken.append((centre, step))
                crop = fitter.cut(image, Place(centre, step * 2 / _CROP_STEP), _KEPT_SIDE)
                crops.append((crop * GREY_UNIT).round().astype(np.uint8))
            progress.update(min(len(crops), count) - progress.n)
    return torch.from_numpy(np.stack(crops[:count])).view(-1, 1, _KEPT_SIDE, _KEPT_SIDE).to(training_set.device)


def _scene(
    training_set: TrainingSet, panoramas: np.ndarray, clutter: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, list[tuple[complex, complex]]]:
    """Return a picture, and the places of the real faces in it. Those offer eyes, ears and hair to be fooled by."""
    kind = rng.random()
    if 0.2 < kind < 0.45:
        shelf = training_set.things.shelves[rng.integers(len(training_set.things.shelves)), 0].cpu().numpy()
        return cv2.resize(np.rot90(shelf, rng.choice([0, 0, 1, 2, 3])), (_SCENE_SIDE, _SCENE_SIDE)), []
    if kind < 0.45:
        centre = rng.uniform([0, 150], [512, 380])
        turn: np.ndarray = cv2.getRotationMatrix2D(
            centre.tolist(), float(rng.choice([0, rng.uniform(0, 360)])), rng.uniform(0.9, 4)
        )
        turn[:, 2] += _SCENE_SIDE / 2 - centre
        panorama = panoramas[rng.integers(len(panoramas))]
        scene = cv2.warpAffine(panorama, turn, (_SCENE_SIDE, _SCENE_SIDE), borderMode=cv2.BORDER_REFLECT)
        return cv2.bitwise_not(scene) if kind < 0.04 else scene, []
    tiles = clutter[rng.integers(len(clutter), size=4)]
    faces = training_set.draw_faces(int(rng.integers(1, 5)) if kind < 0.85 else 1).to("cpu")
    scene, places = np.block([[tiles[0], tiles[1]], [tiles[2], tiles[3]]]), []
    centres, steps = (values.flatten().tolist() for values in place_of(training_set.mean.cpu(), faces.places))
    for index, picture in enumerate(faces.pictures[:, 0].numpy()):
        side = PICTURE_SIDE if kind < 0.85 else int(rng.integers(40, 110))
        left, top = (index % 2 * side, index // 2 * side) if kind < 0.85 else rng.integers(60, 150, 2).tolist()
        scene[top : top + side, left : left + side] = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
        places.append((complex(left, top) + centres[index] * side / PICTURE_SIDE, steps[index] * side / PICTURE_SIDE))
    return scene, places


def train_verifier(training_set: TrainingSet, false: Tensor, start: Section | None, job: Job) -> Chain:
    device, batch, margin = training_set.device, job.batch, (VIEW_SIDE - SIDE) // 2
    network = Chain((SIDE, SIDE), _CONVOLUTIONS, [64], outputs=1).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    pictures = torch.cat([shrunk(training_set.faces.pictures, 2), false])
    false_places = (training_set.mean * _CROP_STEP + (PICTURE_SIDE - 1) / 2 * (1 + 1j)).expand(len(false), -1)
    places, face_count = torch.cat([training_set.faces.places, false_places]), len(training_set.faces)
    backdrops, likeness = shrunk(training_set.clutter, 4), torch.ones(len(pictures), device=device)

    def fresh(count: int) -> tuple[Tensor, Tensor]:
        draws = RandomDraws(count, device)
        false_rows = face_count + draws.choose(likeness[face_count:])
        rows = torch.where(draws.happens(0.45).flatten() > 0, draws.choose(training_set.faces.priority), false_rows)
        behind = backdrops[torch.randint(len(backdrops), (count,), device=device)]
        errors, hardship = (draws.in_disc(0.05), draws.in_disc(0.09)), draws.happens(0.6) * draws.uniform(0.3, 0.9)
        canvases = compose(
            pictures[rows], places[rows], training_set.mean, behind, *errors, hardship, VIEW_SIDE
        ).canvases
        seen = toned(canvases[..., margin:-margin, margin:-margin])
        seen = seen - seen.mean((2, 3), keepdim=True)
        return seen * (seen.square().mean((2, 3), keepdim=True) + CONTRAST_FLOOR**2).rsqrt(), rows

    replay = ReplayBuffer(fresh, batch, echo=2)

    def loss() -> Tensor:
        seen, rows = replay.draw()
        scores = network(torch.where(RandomDraws(batch, device).happens(0.5) > 0, seen.flip(3), seen))[:, 0]
        likeness[rows] = 0.05 + scores.detach().sigmoid()  # the most deceptive come back most often
        return cross_entropy(scores, (rows < face_count).float())

    if start:
        network.restore(start["network"])
        adopt_statistics(network.to(device), loss)
    optimise(job, network, loss)
    return network
