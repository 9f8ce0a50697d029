"""Training the networks of `tracker.vision.head`: pose correction, gaze and weights, on what the fitter really gives."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from tqdm import tqdm

from facewire_train.facemodel import load_face_model, load_takes
from facewire_train.faces import PICTURE_SIDE
from facewire_train.ispm.shipped import STABLE_POINTS
from facewire_train.shipped.corpus import BLINKS, Faces
from facewire_train.shipped.layers import Chain
from facewire_train.shipped.optimise import Job, optimise
from facewire_train.shipped.solids import SUBTLE, Draw, Solids, metric_mean
from tracker.modelfile import Section
from tracker.scheme import EXPRESSION_INDEX, EXPRESSION_NAMES
from tracker.vision import cascade, head, ispm
from tracker.vision.networks import ONE
from tracker.vision.patch_fitter import PatchFitter
from tracker.vision.view import view_of

LABELLED = [
    name for name in EXPRESSION_NAMES if name not in SUBTLE and not name.startswith(("eyeBlink", "eyeLook", "tongue"))
]
_BATCH = 256


@dataclass
class Fitted:
    """What the fitter made of some faces."""

    faces: Faces
    landmarks: np.ndarray  # (N, 70, 2)
    readings: np.ndarray  # (N, READING_COUNT) int16


class Sighter:
    """Turns landmarks into the networks' inputs, with the tracker's own kernels."""

    def __init__(self, ispm_section: Section) -> None:
        self._model, self._to_metric = ispm.load_ispm(ispm_section), np.array(ispm_section["to_metric"])
        self.mean = metric_mean(ispm_section)

    def __call__(
        self, landmarks: np.ndarray, focal: Iterable[float], lids: Iterable[tuple[float, float]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (N, TAIL) inputs, and (N, 4) yaw, pitch, roll and log-scale. The camera's axis is pixel (0, 0)."""
        scratch = ispm.new_reading(self._model), np.zeros((70, 2), np.float32), head.new_values()
        inputs, rough = np.empty((len(landmarks), head.TAIL), np.float32), np.empty((len(landmarks), 4), np.float32)
        for row, (points, length, shut) in enumerate(zip(landmarks.astype(np.float32), focal, lids, strict=False)):
            seen = head.sight(self._model, self._to_metric, points, 0j, float(length), shut, *scratch)
            inputs[row], rough[row] = scratch[2][: head.TAIL] / ONE, (*seen[1:4], math.log(seen.scale))
        return inputs, rough


def fit_faces(fitter_section: Section, faces: Faces, rng: np.random.Generator) -> Fitted:
    """Run the real fitter from a slightly wrong start, on pictures that are blurred and noisy to varying degrees."""
    fitter = PatchFitter(fitter_section)
    shapes, readings = np.zeros((len(faces), 70), np.complex64), np.zeros((len(faces), head.READING_COUNT), np.int16)
    noise, trusted = rng.standard_normal((64, PICTURE_SIDE, PICTURE_SIDE), np.float32), np.zeros(len(faces), bool)
    pictures, truths = faces.pictures[:, 0].numpy(), faces.places.numpy()
    for row in tqdm(range(len(faces)), "fitting", unit="face", mininterval=1):
        blur, grain, *errors = rng.random(6)
        picture = cv2.GaussianBlur(pictures[row], (5, 5), 0.2 + 1.2 * blur**2)
        picture = cv2.add(picture, noise[row % len(noise)] * np.float32(8 * grain**3), dtype=cv2.CV_8U)
        centre, step = cascade.place_of(fitter.mean_shape, truths[row])
        shift, turn = np.array(errors).view(complex) - (0.5 + 0.5j)
        start = centre + 4 * shift, step * (1 + 0.06 * turn)
        trusted[row] = fitter.follow(view_of(picture), start, shapes[row], readings[row])[0] > 0.5
    return Fitted(
        faces[torch.from_numpy(trusted)], shapes[trusted].view(np.float32).reshape(-1, 70, 2), readings[trusted]
    )


def fitter_noise(fitter_section: Section, faces: Faces, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, 70, 2) errors in face widths: against the labels, and between two readings of the same face."""
    first, second = (
        fit_faces(fitter_section, replace(faces, priority=torch.arange(len(faces))), rng) for _ in range(2)
    )
    _, rows, other_rows = np.intersect1d(first.faces.priority, second.faces.priority, return_indices=True)
    truth = first.faces.points.numpy()[rows]
    widths = np.linalg.norm(truth[:, 0] - truth[:, 16], axis=1)[:, None, None]
    found = first.landmarks[rows]
    return (found - truth[..., :2]) / widths, (found - second.landmarks[other_rows]) / widths


def train_head(data: Path, fitter_section: Section, ispm_section: Section, faces: Faces, job: Job) -> Section:
    """Return the model's `head` section. `faces` are on the CPU."""
    rng, sighter = np.random.default_rng(job.seed), Sighter(ispm_section)
    fitted = fit_faces(fitter_section, faces, rng)
    real = fitted.faces
    # The photos' lenses are unknown: portraits are taken from half a metre to far away.
    focal = 950 * np.exp(rng.uniform(math.log(0.5), math.log(2), len(real)))
    centred = fitted.landmarks - fitted.landmarks[:, STABLE_POINTS].mean(1, keepdims=True)
    inputs, rough = sighter(centred, focal, map(head.read_lids, fitted.readings))
    weights, priority = real.weights.numpy(), real.priority.numpy()

    noise = fitter_noise(fitter_section, faces[: len(faces) // 20], rng)
    solids = Solids(load_face_model(data), load_takes(data), sighter.mean, *noise)
    made = solids.draw(len(real), rng)
    made_inputs, made_rough, change = sight_solids(sighter, made)
    # The fitter's faces bend a little as they turn, which the made ones must not take for an expression.
    turns, shapes = inputs[:, head.TURN : head.SHAPE], inputs[:, head.SHAPE :]
    bend = np.linalg.lstsq(np.c_[turns, np.ones(len(turns))], shapes, rcond=None)[0][:-1]
    made_turns = made_inputs[:, head.TURN : head.SHAPE]
    change += ((made_turns - rng.permutation(made_turns) * 0.1) @ bend * rng.uniform(0, 1.3, (len(change), 1))).astype(
        np.float32
    )

    def train(
        name: str,
        rows: np.ndarray,
        targets: np.ndarray,
        priority: np.ndarray,
        loss: Callable[[Tensor, Tensor], Tensor],
        units: list[int],
    ) -> list[Section]:
        torch.manual_seed(job.seed)
        start, stop = head.SPANS[name]
        network = Chain(stop - start, units=units, outputs=head.OUTPUT_COUNTS[name])
        x, y = (torch.tensor(array, dtype=torch.float32) for array in (rows[:, start:stop], targets))
        ends = torch.tensor(priority, dtype=torch.float64).cumsum(0)

        def batch_loss() -> Tensor:
            chosen = torch.searchsorted(ends, torch.rand(_BATCH) * ends[-1]).clamp(max=len(x) - 1)
            return loss(network(x[chosen]), y[chosen])

        optimise(replace(job, name=name), network, batch_loss)
        return network.stored()

    def distance(answer: Tensor, target: Tensor) -> Tensor:
        return torch.nn.functional.smooth_l1_loss(answer, target, beta=0.2)

    emphasis = torch.tensor(0.15 / (weights.std(0) + 0.05))
    corrections = (
        np.r_[rigid_poses(real.points.numpy(), sighter.mean) - rough, made.truth - made_rough] / head.POSE_UNIT
    )
    eyes_open = priority * (weights[:, BLINKS].max(1) < 0.4)
    appearance = fitted.readings[:, : head.WEIGHT_COUNT] / (ONE * head.READING_UNIT)
    return {
        "gaze": train("gaze", inputs, _gaze_of(weights), eyes_open, distance, [16]),
        "pose": train(
            "pose",
            np.r_[inputs, made_inputs],
            corrections,
            np.r_[priority / priority.mean(), np.ones(len(change))],
            distance,
            [64, 32],
        ),
        "weights": train(
            "weights",
            np.c_[inputs, appearance],
            weights,
            priority,
            lambda a, t: cross_entropy(a, t, emphasis),
            [128, 96],
        ),
        "subtle": train(
            "subtle", np.c_[made_inputs, change], made.weights, np.ones(len(change)), cross_entropy, [96, 64]
        ),
        "from_weights": LABELLED,
        "from_subtle": list(SUBTLE),
    }


def sight_solids(sighter: Sighter, made: Draw) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the inputs and the rough poses of made faces, and their shapes' change from rest."""
    open_lids = [(0.0, 0.0)] * len(made.focal)
    (inputs, rough), (rest, _) = (sighter(points, made.focal, open_lids) for points in (made.landmarks, made.at_rest))
    return inputs, rough, (inputs - rest)[:, head.SHAPE :]


def rigid_poses(points: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return the (N, 4) yaw, pitch, roll and log-scale that lay the metric `mean` on labelled (N, 70, 3) pixels."""
    stable = points[:, STABLE_POINTS] * [1, -1, -1]
    left, spread, right = np.linalg.svd(
        (stable - stable.mean(1, keepdims=True)).transpose(0, 2, 1) @ mean[STABLE_POINTS]
    )
    roll, yaw, pitch = Rotation.from_matrix(left @ right).as_euler("ZYX").T
    return np.c_[yaw, pitch, roll, np.log(spread.sum(1) / np.square(mean[STABLE_POINTS]).sum())]


def _gaze_of(weights: np.ndarray) -> np.ndarray:
    def look(*ways: str) -> np.ndarray:
        return weights[:, [EXPRESSION_INDEX[f"eyeLook{way}"] for way in ways]].mean(1)

    return np.c_[
        look("OutLeft", "InRight") - look("InLeft", "OutRight"),
        look("DownLeft", "DownRight") - 0.75 * look("UpLeft", "UpRight") - 0.08,
    ]
