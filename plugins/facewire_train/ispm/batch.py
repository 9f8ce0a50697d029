"""The tracker's ISPM kernels, applied to many shapes."""

import numpy as np

from tracker.vision import ispm


def read_all(model: ispm.ShapeModel, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the (N, 2, 4) views, (N, K) parameters and (N, 2, P, 2) basis images of (N, P, 2) shapes."""
    reading = ispm.new_reading(model)
    views = np.empty((len(shapes), 2, 4), np.float32)
    parameters = np.empty((len(shapes), len(model.modes)), np.float32)
    images = np.empty((len(shapes), 2, *shapes.shape[1:]), np.float32)
    for index, shape in enumerate(np.ascontiguousarray(shapes, np.float32)):
        ispm.read(model, shape, reading)
        ispm.transfer(model, reading, images[index])
        views[index], parameters[index] = reading.pose, reading.shape
    return views, parameters, images


def synthesise_all(model: ispm.ShapeModel, views: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Return (N, P, 2) shapes for (N, 2, 4) views and (N, at most K) parameters."""
    shapes = np.empty((len(views), model.structure.shape[1], 2), np.float32)
    views, parameters = np.ascontiguousarray(views, np.float32), np.ascontiguousarray(parameters, np.float32)
    for view, values, shape in zip(views, parameters, shapes, strict=True):
        ispm.synthesise(model, view, values, shape)
    return shapes
