"""The one training loop: iterative error bound minimisation with resampling (the thesis's Algorithm 5)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from facewire_train.fitting.cascade import Regression, begin, run
from facewire_train.fitting.examples import Examples
from facewire_train.fitting.features import Batch, Features
from facewire_train.fitting.models import POSE, ShapeSpace
from facewire_train.fitting.regressors import Regressor
from facewire_train.linear import as_complex, as_points


@dataclass(frozen=True)
class Perturbation:
    """Starts as in section 5.1: off by up to 10°, a tenth in scale, a shift, and 1.5 deviations of each mode."""

    space: ShapeSpace
    strength: float = 1.0
    offsets: np.ndarray | None = None  # (count, points, 2) errors in the model's frame; one is added to each start

    @classmethod
    def learn(cls, shapes: np.ndarray, strength: float = 1.0, offsets: np.ndarray | None = None) -> Perturbation:
        return cls(ShapeSpace.learn(shapes, 0.95), strength, offsets)

    def __call__(self, shapes: np.ndarray, rng: np.random.Generator, shift_px: float | None = None) -> np.ndarray:
        """The shift is by default 0.28 of the shape's size, which is 20 pixels on a smallish IMM face."""
        parameters = self.space.parameters(shapes)
        factors = as_complex(parameters[:, :2])
        draws = self.strength * rng.uniform(-1, 1, parameters.shape)
        turned = factors * (1 + 0.1 * draws[:, 0]) * np.exp(1j * np.radians(10) * draws[:, 1])
        parameters[:, :2] = as_points(turned)
        parameters[:, 2:POSE] += draws[:, 2:POSE] * (shift_px or 0.28 * np.abs(factors)[:, None])
        parameters[:, POSE:] += draws[:, POSE:] * 1.5 * self.space.model.deviations
        starts = self.space.shapes(parameters)
        if self.offsets is not None:
            starts += as_points(as_complex(rng.choice(self.offsets, len(shapes))) * factors[:, None])
        return starts


class Lesson(NamedTuple):
    """What a stage may look at to choose its features."""

    space: ShapeSpace
    examples: Examples
    batch: Batch  # fresh samples, as the stages so far leave them
    rng: np.random.Generator


Solver = Callable[[np.ndarray, np.ndarray], Regressor]
Chooser = Callable[[Lesson], tuple[Features, Solver]]


def train_stages(
    space: ShapeSpace,
    examples: Examples,
    perturb: Perturbation,
    choosers: Sequence[Chooser],
    samples: int,
    rng: np.random.Generator,
) -> list[Regression]:
    """Learn one stage for each chooser, each from new samples that have passed through the stages before it."""
    optima = space.parameters(examples.shapes)
    stages: list[Regression] = []
    rehearsal: list[Regression] = []
    for choose in tqdm(choosers, desc="Stages", leave=False, disable=None):
        which = np.sort(np.resize(rng.permutation(len(optima)), samples))
        starts = space.parameters(perturb(examples.shapes[which], rng))
        batch = run(space, rehearsal, begin(space, examples.pyramid, which, starts))
        features, solve = choose(Lesson(space, examples, batch, rng))
        updates = space.updates(batch.parameters, optima[which]).astype(np.float32)
        regressor = solve(features.for_training().extract(batch)[0], updates)
        stages.append(Regression(features, regressor))
        rehearsal.append(Regression(features.for_training(), regressor))
    return stages
