"""The sets of shapes that the ISPM experiments run on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from facewire_lab.experiment import Lab
from facewire_lab.imm import load_imm
from facewire_train.facemodel import FaceModel, load_face_model, load_takes
from facewire_train.faces import load_labels
from tracker.scheme import EXPRESSION_NAMES

HEAD_WIDTH = 300  # pixels, as in the thesis
TURNS = 45, 22  # degrees of yaw and pitch

# The thesis's four expressions. A name stands for both of its sides.
_EXPRESSIONS: dict[str, dict[str, float]] = {
    "neutral": {},
    "happiness": {"mouthSmile": 1, "cheekSquint": 0.5, "jawOpen": 0.1},
    "sadness": {"mouthFrown": 1, "browInnerUp": 0.7, "mouthShrugLower": 0.5},
    "fear": {"eyeWide": 1, "browInnerUp": 1, "jawOpen": 0.4, "mouthStretch": 0.6},
}
_IMM_YAWS = {3: -30.0, 4: 30.0}  # nominal, by view


@dataclass(frozen=True)
class ShapeSet:
    name: str
    shapes: np.ndarray  # (N, P, 2) pixels
    yaws: np.ndarray  # (N,) degrees
    unseen: np.ndarray  # (N,) bool: kept out of training
    heads: np.ndarray | None = None  # (N, P, 3) the true faces, before they were turned
    blends: np.ndarray | None = None  # (4, P, 3) if there is one head: it at rest, then its three changes


def project(heads: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Return the orthographic pixels of (..., P, 3) heads at (N, 2) yaws and pitches, which broadcast against them."""
    return heads @ Rotation.from_euler("YX", turns, degrees=True).as_matrix().transpose(0, 2, 1)[..., :2] * [1, -1]


def thesis_set(head: FaceModel) -> ShapeSet:
    """One head, four expressions of varying strength, and eleven yaws. Every other yaw is unseen."""
    yaws = np.repeat(np.arange(-25.0, 26.0, 5.0), len(_EXPRESSIONS))
    weights = _four_expressions(len(yaws), np.random.default_rng(0))
    return _projected("thesis", head, np.zeros(len(head.identity)), weights, np.c_[yaws, 0 * yaws], yaws % 10 == 0)


def iter_sets(lab: Lab) -> Iterator[ShapeSet]:
    lab.folder("face-model")
    head, rng = load_face_model(lab.data), np.random.default_rng(0)
    yield thesis_set(head)

    count = 3_000 if lab.quick else 30_000
    unseen = np.arange(count + 500) >= count
    turns = rng.uniform(-1, 1, (len(unseen), 2)) * TURNS
    average = np.zeros(len(head.identity))
    yield _projected("turning", head, average, _four_expressions(len(turns), rng), turns, unseen)
    yield _projected("people", head, *random_people(lab, head, len(turns), rng), turns, unseen)

    photos = load_imm(lab.folder("imm"))
    people = sorted({photo.person for photo in photos})
    yield ShapeSet(
        "imm",
        np.array([photo.points for photo in photos]),
        np.array([_IMM_YAWS.get(photo.view, 0.0) for photo in photos]),
        np.isin([photo.person for photo in photos], people[::4]),
    )

    seen, kept = load_labels(lab.data, "train")[:count], load_labels(lab.data, "val")[:500]
    yield ShapeSet(
        "faces",
        np.concatenate([seen.points, kept.points])[..., :2].astype(np.float64),
        np.concatenate([seen.yaw_pitch_roll, kept.yaw_pitch_roll])[:, 0].astype(np.float64),
        np.arange(len(seen) + len(kept)) >= len(seen),
    )


def random_people(lab: Lab, head: FaceModel, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw identities, and a recorded expression for each."""
    return rng.standard_normal((count, len(head.identity))), rng.choice(load_takes(lab.data), count)


def _four_expressions(count: int, rng: np.random.Generator) -> np.ndarray:
    kinds = [name.removesuffix("Left").removesuffix("Right") for name in EXPRESSION_NAMES]
    full = np.array([[recipe.get(kind, 0.0) for kind in kinds] for recipe in _EXPRESSIONS.values()])
    return full[np.arange(count) % len(full)] * rng.uniform(0.5, 1, (count, 1))


def _projected(
    name: str, head: FaceModel, identity: np.ndarray, weights: np.ndarray, turns: np.ndarray, unseen: np.ndarray
) -> ShapeSet:
    heads = head.shapes(identity, weights) * HEAD_WIDTH / np.ptp(head.neutral[:, 0])
    blends = None if identity.any() else np.concatenate([heads[:1], heads[1 : len(_EXPRESSIONS)] - heads[0]])
    return ShapeSet(name, project(heads, turns), turns[:, 0], unseen, heads, blends)
