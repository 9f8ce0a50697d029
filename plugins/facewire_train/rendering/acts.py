"""What a sitter is made to do: expressions from recorded takes and from a list of gestures, and a gaze."""

from typing import NamedTuple

import numpy as np

from facewire_train.facemodel import FaceModel
from tracker.scheme import EXPRESSION_INDEX, EXPRESSION_NAMES, FULL_LOOK, MIRRORED_WEIGHTS, weights_named

# Weights that real faces raise together. A name without its side stands for both.
_UPPER_GESTURES = (
    {"browDown": 1.3, "eyeSquint": 0.4},
    {"browDown": 1.3},
    {"browInnerUp": 1, "browOuterUp": 0.9, "eyeWide": 0.7},
    {"browInnerUp": 1, "browDown": 0.5},
    {"browOuterUp": 1},
    {"eyeSquint": 1, "cheekSquint": 0.7},
    {"eyeWide": 1},
)
_LOWER_GESTURES = (
    {"mouthFrown": 1.1},
    {"mouthFrown": 1, "mouthShrugLower": 0.6},
    {"mouthFrown": 0.9, "mouthShrugLower": 0.9, "mouthShrugUpper": 0.4, "mouthPucker": 0.3},
    {"mouthFrown": 0.8, "mouthShrugLower": 0.5, "mouthPress": 0.5},
    {"mouthFrown": 0.8, "mouthStretch": 0.5, "mouthLowerDown": 0.6},
    {"noseSneer": 0.9, "browDown": 0.6, "eyeSquint": 0.5},
    {"noseSneer": 0.7, "mouthShrugLower": 0.5, "cheekSquint": 0.5},
    {"noseSneer": 0.6, "mouthUpperUp": 0.5},
    {"noseSneer": 0.8, "mouthShrugLower": 0.9, "mouthFrown": 0.3, "browDown": 0.5},
    {"mouthSmile": 0.9, "cheekSquint": 0.4, "mouthDimple": 0.3},
    {"mouthSmile": 0.8, "mouthUpperUp": 0.4, "mouthLowerDown": 0.8, "jawOpen": 0.15},
    {"cheekPuff": 1.1, "mouthPucker": 0.2},
    {"cheekPuff": 1.2, "mouthPucker": 0.6, "mouthPress": 0.4},
    {"jawOpen": 1},
    {"jawOpen": 0.9, "mouthLowerDown": 1, "mouthUpperUp": 0.6, "mouthStretch": 0.4},
    {"jawOpen": 0.8, "mouthSmile": 0.7, "mouthLowerDown": 0.6},
    {"jawOpen": 0.7, "mouthLeft": 0.6, "jawLeft": 0.6, "mouthLowerDown": 0.6},
    {"jawOpen": 0.3, "mouthLowerDown": 1.1, "mouthShrugUpper": 0.3},
    {"jawOpen": 0.1, "mouthFunnel": 0.6, "mouthLowerDown": 0.7},
    {"jawOpen": 0.4, "mouthLowerDown": 0.5, "mouthUpperUp": 0.3},
    {"jawOpen": 0.35, "mouthFunnel": 0.7, "mouthPucker": 0.6},
    {"jawOpen": 0.5, "mouthClose": 1},
    {"mouthPucker": 1.1},
    {"mouthPucker": 1.5, "mouthFunnel": 0.9, "jawOpen": 0.12},
    {"mouthPucker": 1.5, "mouthFunnel": 0.4},
    {"mouthPress": 1, "mouthRollLower": 0.8, "mouthRollUpper": 0.7},
    {"tongueOut": 1.3, "jawOpen": 0.4},
    {"mouthLeft": 1},
    {"jawLeft": 1, "jawOpen": 0.15},
    {"jawForward": 1, "jawOpen": 0.1},
)
_IS_UPPER = np.array([name.startswith(("eye", "brow")) for name in EXPRESSION_NAMES])
_BLINKS, _SET_APART = weights_named("eyeBlink"), weights_named("eyeBlink", "eyeLook", "tongue")
_RIGHT_BROW = weights_named("browDownRight", "browOuterUpRight")
_JAW, _CLOSE, _TONGUE, _PUFF = (EXPRESSION_INDEX[name] for name in ("jawOpen", "mouthClose", "tongueOut", "cheekPuff"))
GAZE_SPREAD = np.array([15.0, 12.0])  # degrees of yaw and pitch
_TONGUE_GAP = 0.007  # metres between the lips that a tongue needs


class Act(NamedTuple):
    weights: np.ndarray  # (52,); a blink is a share of the gap that the other weights leave between the lids
    gaze: tuple[float, float] | None = None  # yaw and pitch in degrees; None keeps the photo's own eyes
    turn: np.ndarray | None = None  # (3, 3) from the head's frame to the camera's; None keeps the photo's


class Director:
    def __init__(self, model: FaceModel, takes: np.ndarray) -> None:
        self._takes = (takes - np.percentile(takes, 25, axis=0)).clip(0)
        self._parting = model.expression[:, 62, 1] - model.expression[:, 66, 1]  # metres of lip gap at weight 1

    def draw(self, rng: np.random.Generator) -> Act:
        weights = np.maximum(self._half(_UPPER_GESTURES, _IS_UPPER, rng), self._half(_LOWER_GESTURES, ~_IS_UPPER, rng))
        if rng.random() < 0.15:  # each brow goes its own way
            weights[_RIGHT_BROW] = self._half(_UPPER_GESTURES, _IS_UPPER, rng)[_RIGHT_BROW]
        self._mind_the_lips(weights, rng)
        lid = rng.choice([0, rng.uniform(0, 1), 1], p=[0.58, 0.34, 0.08])
        weights[_BLINKS] = lid * (np.eye(2)[rng.integers(2)] if rng.random() < 0.25 else 1)
        if rng.random() < 0.3:
            return Act(weights)
        yaw, pitch = (rng.standard_normal(2) * GAZE_SPREAD).clip(-0.95 * FULL_LOOK, 0.95 * FULL_LOOK)
        # Lids follow the gaze, but in some people hardly.
        weights[weights_named("eyeLookDown" if pitch > 0 else "eyeLookUp")] = (
            abs(pitch) / FULL_LOOK * rng.uniform(0.3, 1.1)
        )
        return Act(weights, (yaw, pitch))

    def _half(self, gestures: tuple[dict, ...], own: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One actor ties many weights together, so each half of the face is drawn on its own."""
        weights, kind = np.zeros(len(own), np.float32), rng.random()
        if kind < 0.25:
            weights += self._takes[rng.integers(len(self._takes))] * own * (rng.random(len(own)) < 0.8)
            weights[_SET_APART] = 0
        elif kind < 0.85:
            strength = rng.uniform(0.15, 1)
            for name, most in gestures[rng.integers(len(gestures))].items():
                rows = weights_named(name)
                weights[rows] = most * strength * rng.uniform(0.6, 1.1) * rng.uniform(0.85, 1.1, len(rows))
            if rng.random() < 0.2:
                weights[[name.endswith("Right") for name in EXPRESSION_NAMES]] *= rng.uniform(0, 0.4)
        strays = rng.random(len(own)) * 0.6 * (rng.random(len(own)) < 0.03) * own
        strays[_SET_APART] = 0
        weights = np.maximum(weights, strays, dtype=np.float32).clip(0, 1)
        return weights[MIRRORED_WEIGHTS] if rng.random() < 0.5 else weights

    def _mind_the_lips(self, weights: np.ndarray, rng: np.random.Generator) -> None:
        """Keep the lips from passing through each other, shut on puffed cheeks, and open for a tongue."""
        if weights[_PUFF] > 0.15:
            weights[self._parting > 0.002] = 0
        if weights[_TONGUE]:
            weights[_CLOSE] = 0
            weights[_JAW] += max(_TONGUE_GAP * rng.uniform(1, 3.5) - weights @ self._parting, 0) / self._parting[_JAW]
        weights[_CLOSE] = max(weights[_CLOSE] - min(weights @ self._parting, 0) / self._parting[_CLOSE], 0)
        lift = EXPRESSION_INDEX["mouthShrugUpper"]
        weights[lift] = min(weights[lift] - min(weights @ self._parting, 0) / self._parting[lift], 1)
