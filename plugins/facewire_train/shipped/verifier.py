"""Training the verifier on real faces, and on what the proposer and the fitter together take for faces."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from tqdm import tqdm

from facewire_train.faces import PICTURE_SIDE
from facewire_train.shipped.cascade import toned
from facewire_train.shipped.chance import Chance, shrunk
from facewire_train.shipped.layers import Chain
from facewire_train.shipped.optimise import Job, optimise
from facewire_train.shipped.pool import Pool
from facewire_train.shipped.scenes import compose, place_of
from facewire_train.shipped.supply import Supply
from tracker.modelfile import Section
from tracker.vision.cascade import CONTRAST_FLOOR, FACE_WIDTH
from tracker.vision.detector import Detector, Region
from tracker.vision.patch_fitter import PatchFitter
from tracker.vision.sampling import GREY_UNIT
from tracker.vision.verifier import SIDE, VIEW_SIDE
from tracker.vision.view import view_of

_CONVOLUTIONS = (4, 2, 32), (3, 2, 48), (3, 1, 48), (3, 2, 64)
_KEPT_SIDE = PICTURE_SIDE // 2
_CROP_STEP = 1.75  # crop pixels in a canvas pixel, for a false face
_SCENE_SIDE = 2 * PICTURE_SIDE


def false_faces(supply: Supply, proposer: Section, cascade: Section, count: int, seed: int) -> Tensor:
    """Search face-free scenes as the tracker would, and return (count, 1, 80, 80) crops of what it fits."""
    rng, detector, fitter = np.random.default_rng(seed), Detector(proposer), PatchFitter(cascade)
    panoramas, clutter = supply.panoramas[:, 0].byte().cpu().numpy(), supply.clutter[:, 0].cpu().numpy()
    shape, readings = fitter.mean_shape.copy(), fitter.new_readings()
    crops: list[np.ndarray] = []
    with tqdm(desc="false faces", total=count, unit="face", mininterval=1) as progress:
        while len(crops) < count:
            scene, taken = _scene(supply, panoramas, clutter, rng)
            view, whole = view_of(scene), Region(_SCENE_SIDE / 2 * (1 + 1j), _SCENE_SIDE, _SCENE_SIDE)
            starts = [proposal[1:] for proposal in detector.propose(view, whole, 26, _SCENE_SIDE)[:30]]
            # A tracked face that vanishes leaves the fitter to start anywhere.
            starts += [(complex(*rng.uniform(0, _SCENE_SIDE, 2)), complex(rng.uniform(0.6, 3))) for _ in range(8)]
            for start in starts:
                confidence, centre, step = fitter.follow(view, start, shape, readings)
                near = 0.4 * FACE_WIDTH * abs(step)
                if confidence < rng.uniform(0, 0.5) or any(
                    abs(centre - other) < near and 0.55 < abs(step / other_step) < 1.8 for other, other_step in taken
                ):
                    continue
                taken.append((centre, step))
                crop = fitter.cut(view, (centre, step * 2 / _CROP_STEP), _KEPT_SIDE)
                crops.append((crop * GREY_UNIT).round().astype(np.uint8))
            progress.update(min(len(crops), count) - progress.n)
    return torch.from_numpy(np.stack(crops[:count])).view(-1, 1, _KEPT_SIDE, _KEPT_SIDE).to(supply.device)


def _scene(
    supply: Supply, panoramas: np.ndarray, clutter: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, list[tuple[complex, complex]]]:
    """Return a picture, and the places of the real faces in it. Those offer eyes, ears and hair to be fooled by."""
    kind = rng.random()
    if kind < 0.45:
        centre = rng.uniform([0, 150], [512, 380])
        turn: np.ndarray = cv2.getRotationMatrix2D(
            centre.tolist(), rng.choice([0, rng.uniform(0, 360)]), rng.uniform(0.9, 4)
        )
        turn[:, 2] += _SCENE_SIDE / 2 - centre
        panorama = panoramas[rng.integers(len(panoramas))]
        scene = cv2.warpAffine(panorama, turn, (_SCENE_SIDE, _SCENE_SIDE), borderMode=cv2.BORDER_REFLECT)
        return cv2.bitwise_not(scene) if kind < 0.08 else scene, []
    tiles = clutter[rng.integers(len(clutter), size=4)]
    faces = supply.draw_faces(int(rng.integers(1, 5)) if kind < 0.85 else 1).on_cpu()
    scene, places = np.block([[tiles[0], tiles[1]], [tiles[2], tiles[3]]]), []
    centres, steps = (values.flatten().tolist() for values in place_of(supply.mean.cpu(), faces.places))
    for index, picture in enumerate(faces.pictures[:, 0].numpy()):
        side = PICTURE_SIDE if kind < 0.85 else int(rng.integers(40, 110))
        left, top = (index % 2 * side, index // 2 * side) if kind < 0.85 else rng.integers(60, 150, 2).tolist()
        scene[top : top + side, left : left + side] = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
        places.append((complex(left, top) + centres[index] * side / PICTURE_SIDE, steps[index] * side / PICTURE_SIDE))
    return scene, places


def train_verifier(supply: Supply, false: Tensor, job: Job, batch: int) -> Chain:
    device, margin = supply.device, (VIEW_SIDE - SIDE) // 2
    network = Chain((SIDE, SIDE), _CONVOLUTIONS, [64], outputs=1).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    pictures = torch.cat([shrunk(supply.faces.pictures, 2), false])
    false_places = (supply.mean * _CROP_STEP + (PICTURE_SIDE - 1) / 2 * (1 + 1j)).expand(len(false), -1)
    places, face_count = torch.cat([supply.faces.places, false_places]), len(supply.faces)
    backdrops, likeness = shrunk(supply.clutter, 4), torch.ones(len(pictures), device=device)

    def fresh(count: int) -> tuple[Tensor, Tensor]:
        chance = Chance(count, device)
        false_rows = face_count + chance.choose(likeness[face_count:])
        rows = torch.where(chance.happens(0.45).flatten() > 0, chance.choose(supply.faces.priority), false_rows)
        behind = backdrops[torch.randint(len(backdrops), (count,), device=device)]
        errors, hardship = (chance.in_disc(0.05), chance.in_disc(0.09)), chance.happens(0.6) * chance.uniform(0.3, 0.9)
        canvases = compose(pictures[rows], places[rows], supply.mean, behind, *errors, hardship, VIEW_SIDE).canvases
        seen = toned(canvases[..., margin:-margin, margin:-margin])
        seen = seen - seen.mean((2, 3), keepdim=True)
        return seen * (seen.square().mean((2, 3), keepdim=True) + CONTRAST_FLOOR**2).rsqrt(), rows

    pool = Pool(fresh, batch, echo=2)

    def loss() -> Tensor:
        seen, rows = pool.draw()
        scores = network(torch.where(Chance(batch, device).happens(0.5) > 0, seen.flip(3), seen))[:, 0]
        likeness[rows] = 0.05 + scores.detach().sigmoid()  # the most deceptive come back most often
        return cross_entropy(scores, (rows < face_count).float())

    optimise(job, network, loss)
    return network
