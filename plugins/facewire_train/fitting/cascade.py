"""The one fitting loop (the thesis's Algorithm 4)."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facewire_train.fitting.canvas import SIDE, Pyramid, build_pyramid, centred_on_canvas, cut_canvas, onto_canvas
from facewire_train.fitting.features import Batch, Features
from facewire_train.fitting.models import ShapeSpace
from facewire_train.fitting.parts import Part
from facewire_train.fitting.regressors import Regressor
from facewire_train.linear import apply_similarity


class Stage(Part):
    @abstractmethod
    def advance(self, space: ShapeSpace, batch: Batch) -> Batch:
        """Return the fits after this stage."""


@dataclass(frozen=True, eq=False)
class Regression(Stage):
    """One iteration of ID fitting: look, predict an update, apply it and constrain the shape."""

    features: Features
    regressor: Regressor

    def advance(self, space: ShapeSpace, batch: Batch) -> Batch:
        features, memory = self.features.extract(batch)
        return moved(space, batch, space.updated(batch.parameters, self.regressor.predict(features)), memory)


def begin(space: ShapeSpace, pyramid: Pyramid, which: np.ndarray, parameters: np.ndarray) -> Batch:
    return Batch(pyramid, which, parameters, space.shapes(parameters), np.empty((len(which), 0), np.float32))


def moved(space: ShapeSpace, batch: Batch, parameters: np.ndarray, memory: np.ndarray) -> Batch:
    return Batch(batch.pyramid, batch.which, parameters, space.shapes(parameters), memory)


def run(space: ShapeSpace, stages: Sequence[Stage], batch: Batch) -> Batch:
    for stage in stages:
        batch = stage.advance(space, batch)
    return batch


class Cascade:
    """A trained fitter of any method: a parameterisation, and stages to take in turn."""

    def __init__(self, space: ShapeSpace, stages: Sequence[Stage]) -> None:
        self.space, self.stages = space, stages
        self._home = centred_on_canvas(space.mean)

    def fit(self, picture: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Return the shape reached from each of (fits, points, 2) starts, on a grey or BGR picture.

        A fit that runs away gives its start back.
        """
        canvases, maps = zip(*(cut_canvas(picture, start, self._home) for start in starts), strict=True)
        factors, shifts = np.array(maps).T
        with np.errstate(all="ignore"):
            parameters = self.space.parameters(onto_canvas(starts, (factors, shifts)))
            batch = begin(self.space, build_pyramid(canvases), np.arange(len(starts)), parameters)
            shapes = run(self.space, self.stages, batch).shapes
            near = (np.abs(shapes) < 10 * SIDE).all(axis=(1, 2), keepdims=True)
            return np.where(near, apply_similarity((factors, shifts), shapes), starts)
