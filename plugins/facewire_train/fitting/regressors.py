"""Functions from features to parameter updates."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from facewire_train.fitting.parts import Axes, Part


class Regressor(Part):
    @abstractmethod
    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return (fits, parameters) updates for (fits, features) float32."""


@dataclass(frozen=True, eq=False)
class Linear(Regressor):
    gain: Annotated[np.ndarray, Axes("parameters", "features")]
    bias: Annotated[np.ndarray, Axes("parameters")]

    def predict(self, features: np.ndarray) -> np.ndarray:
        return features @ self.gain.T + self.bias


@dataclass(frozen=True, eq=False)
class RadialBasis(Regressor):
    """A sum of Gaussians around support vectors, which all parameters share (equations 4.45 and 4.48)."""

    expansion: Linear
    width: float
    supports: Annotated[np.ndarray, Axes("supports", "features")]

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.expansion.predict(gaussian_kernel(features, self.supports, self.width))


def gaussian_kernel(rows: np.ndarray, columns: np.ndarray, width: float) -> np.ndarray:
    exponents = rows @ columns.T
    exponents -= np.einsum("ij,ij->i", rows, rows)[:, None] / 2
    exponents -= np.einsum("ij,ij->i", columns, columns) / 2
    exponents /= width**2
    return np.exp(exponents, out=exponents)
