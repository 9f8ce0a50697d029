"""The faces that the networks learn from: photos with model-made labels, and rendered ones with exact labels."""

from dataclasses import dataclass, fields, replace
from functools import cache

import numpy as np
import torch
from torch import Tensor

from facewire_train.faces import PICTURE_SIDE, Labels
from facewire_train.rendering.sitters import EYES, LABEL_DEPTH_GAIN
from facewire_train.rendering.sittings import Rendered
from tracker import scheme
from tracker.scheme import EXPRESSION_INDEX, FULL_LOOK, LOOKS, weights_named
from tracker.vision.fit.cascade import FACE_WIDTH

BLINKS = [EXPRESSION_INDEX[name] for name in ("eyeBlinkRight", "eyeBlinkLeft")]

_WIDEST_EYE = 0.5  # the gap between the lids, over the eye's width
# The labeller gives nearly 0 for these whatever the face does. That is right of a smile, and a mere guess otherwise.
_UNSEEN = weights_named("mouthFrown", "noseSneer", "cheek", "jawForward", "mouthClose", "tongueOut")
_RARE = weights_named("cheekPuff", "jawForward", "mouthClose", "tongueOut")  # for these the guess is a good one
_ROUGH = weights_named(
    "mouthShrug", "mouthStretch", "mouthDimple", "mouthPress", "mouthRoll", "eyeWide", "jawLeft", "jawRight"
)


@cache
def mirrored_order(device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the rows that the points and the weights come from in a mirror."""
    return torch.tensor(scheme.MIRRORED_POINTS, device=device), torch.tensor(scheme.MIRRORED_WEIGHTS, device=device)


@dataclass
class Faces:
    pictures: Tensor  # (N, 1, 160, 160) uint8
    points: Tensor  # (N, 70, 3) pixels: x right, y down, z away from the camera
    weights: Tensor  # (N, 52) in the order of EXPRESSION_NAMES; in place of a blink, how closed that eye is
    certainty: Tensor  # (N, 52) how far each of those can be trusted, from 0 to 1
    covered: Tensor  # (N, 70) 1 for a point behind a hand or a mask
    angles: Tensor  # (N, 3) yaw, pitch and roll in radians
    priority: Tensor  # (N,) how often each is drawn

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, rows: Tensor | slice) -> Faces:
        return Faces(*(getattr(self, column.name)[rows] for column in fields(self)))

    def __setitem__(self, rows: Tensor | slice, faces: Faces) -> None:
        for column in fields(self):
            getattr(self, column.name)[rows] = getattr(faces, column.name)

    @property
    def places(self) -> Tensor:
        """(N, 70) complex x + iy."""
        return torch.complex(self.points[..., 0], self.points[..., 1])

    def to(self, device: torch.device | str) -> Faces:
        return Faces(*(getattr(self, column.name).to(device) for column in fields(self)))

    def mirrored(self) -> Faces:
        other_points, other_weights = mirrored_order(self.points.device)
        points, angles = self.points[:, other_points], self.angles.clone()
        angles[:, ::2] *= -1
        points[..., 0] = PICTURE_SIDE - 1 - points[..., 0]
        return replace(
            self,
            pictures=self.pictures.flip(3),
            points=points,
            weights=self.weights[:, other_weights],
            covered=self.covered[:, other_points],
            angles=angles,
        )

    @staticmethod
    def joined(parts: list[Faces]) -> Faces:
        return Faces(*(torch.cat([getattr(part, column.name) for part in parts]) for column in fields(Faces)))


def real_faces(labels: Labels, pictures: np.ndarray) -> Faces:
    """Rare faces are given priority. `pictures` are (N, 160, 160)."""
    points, weights = labels.points * np.array([1, 1, LABEL_DEPTH_GAIN], np.float32), labels.expression.copy()
    shut = np.max([_close_lids(points, eye, weights[:, blink]) for eye, blink in zip(EYES, BLINKS, strict=True)], 0)
    rarity = (weights / (weights.mean(0) + 3 * weights.std(0) + 0.05)).max(1).clip(0.5, 2) ** 2
    rarity += 3 * shut**2 + 5 * weights[:, EXPRESSION_INDEX["jawOpen"]]
    turn = np.hypot(labels.yaw_pitch_roll[:, 0], 1.3 * (labels.yaw_pitch_roll[:, 1] - 4))
    priority = (1 + rarity + (turn / 25).clip(0, 1.8) ** 2) / (1 + (labels.disagreement / 0.035) ** 4)
    # Dark faces, and those that the labeller found harder, take more practice to reach the same error.
    priority *= (110 / (pictures[:, 55:125, 50:110].mean((1, 2), np.float32) + 1)).clip(0.85, 1.7) ** 1.5
    priority *= (labels.disagreement / 0.01).clip(0.6, 1.5)

    certainty = np.ones_like(weights)
    certainty[:, _UNSEEN] = (0.04 + weights[:, weights_named("mouthSmile")].mean(1, keepdims=True)).clip(0, 0.6)
    certainty[:, _RARE], certainty[:, _ROUGH], certainty[:, weights_named("eyeLook")] = 0.6, 0.25, 0.12
    return _faces(pictures, points, weights, certainty, labels.yaw_pitch_roll, priority)


def rendered_faces(rendered: Rendered, real: Faces, resting: np.ndarray) -> Faces:
    """`real` holds the sitters, and `resting` says which of them have no expression of their own."""
    own, certainty = (column.numpy()[rendered.sitters] for column in (real.weights, real.certainty))
    certainty[np.ix_(resting[rendered.sitters], np.setdiff1d(np.arange(own.shape[1]), LOOKS))] = 1
    weights, priority = own + (1 - own) * rendered.weights, np.ones(len(own), np.float32)
    looks = (rendered.gaze[..., None, None] / FULL_LOOK * [[1], [-1]]).clip(0).repeat(2, 3)
    weights[:, LOOKS] = np.where(rendered.has_gaze[:, None, None, None], looks, own[:, LOOKS])
    certainty[np.ix_(rendered.has_gaze, LOOKS.ravel())] = 1
    return _faces(rendered.pictures, rendered.points, weights, certainty, rendered.yaw_pitch_roll, priority)


def _faces(
    pictures: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    certainty: np.ndarray,
    degrees: np.ndarray,
    priority: np.ndarray,
) -> Faces:
    for eye, blink in zip(EYES, BLINKS, strict=True):
        weights[:, blink] = (1 - _opening(points, eye) / _WIDEST_EYE).clip(0, 1)
    covered = np.zeros(points.shape[:2], np.float32)
    return Faces(
        *map(torch.from_numpy, (pictures[:, None], points, weights, certainty, covered, np.radians(degrees), priority))
    )


def _opening(points: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """Return the gap between the lids, along the line from the nose's base to its root, over the eye's width."""
    up = points[:, 27] - points[:, 33]
    gap = ((points[:, eye[[1, 2]]] - points[:, eye[[5, 4]]]).mean(1) * up).sum(1) / np.linalg.norm(up, axis=1)
    return gap / np.linalg.norm(points[:, eye[0]] - points[:, eye[3]], axis=1)


def _close_lids(points: np.ndarray, eye: np.ndarray, blink: np.ndarray) -> np.ndarray:
    """Return how surely an eye is shut, and bring the lids of shut eyes together in `points`.

    The labeller leaves a shut eye a tenth of its width open, at a weight of about 0.55.
    """
    evidence = ((blink - 0.15) / 0.4 + (0.25 - _opening(points, eye)) / 0.15) / 2
    shut, upper = ((evidence - 0.15) / 0.85).clip(0, 1) ** 1.3, eye[[1, 2]]
    points[:, upper] += (points[:, eye[[5, 4]]] - points[:, upper]) * (0.92 * shut**3)[:, None, None]
    return shut


def mean_shape(faces: Faces) -> Tensor:
    """Return the symmetric (70, 2) mean of the faces, centred and FACE_WIDTH wide."""
    mean = faces.points[..., :2].mean(0)
    mean = mean - mean.mean(0)
    mean = mean + mean[scheme.MIRRORED_POINTS] * mean.new_tensor([-1, 1])
    return mean * FACE_WIDTH / (mean[16, 0] - mean[0, 0])
