"""Random draws for a whole batch, and the sampling of batches of pictures."""

import math
from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


class RandomDraws:
    """Each draw has one value a sample, shaped (N, 1, 1, 1) to act on pictures."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.count, self.device = count, device

    def uniform(self, low: float | Tensor = 0.0, high: float | Tensor = 1.0) -> Tensor:
        return torch.rand(self.count, 1, 1, 1, device=self.device) * (high - low) + low

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, spread: float = 1.0) -> Tensor:
        return torch.randn(self.count, 1, 1, 1, device=self.device) * spread

    def happens(self, probability: float | Tensor) -> Tensor:
        """Return 1.0 or 0.0."""
        return (self.uniform() < probability).float()

    def sign(self) -> Tensor:
        return self.happens(0.5) * 2 - 1

    def direction(self) -> Tensor:
        return torch.polar(torch.ones(1, device=self.device), self.uniform(0, 2 * math.pi))

    def in_disc(self, radius: float | Tensor) -> Tensor:
        """Return a complex number."""
        return self.direction() * (self.uniform().sqrt() * radius)

    def clouds(self, cells: int, side: int) -> Tensor:
        """Return (N, 1, side, side) smooth noise with a spread of about 0.7."""
        return resized(torch.randn(self.count, 1, cells, cells, device=self.device), side)

    def choose(self, weights: Tensor) -> Tensor:
        """Return (N,) rows, drawn in proportion to `weights`."""
        ends = weights.double().cumsum(0)
        return torch.searchsorted(ends, self.uniform().flatten() * ends[-1]).clamp(max=len(weights) - 1)


def resized(pictures: Tensor, side: int) -> Tensor:
    """Bilinear, for square pictures. Two matrix products take a third of the time of PyTorch's own."""
    shares = _interpolation(pictures.shape[-1], side, pictures.device)
    return (pictures.mT @ shares).mT @ shares


@cache
def _interpolation(known: int, wanted: int, device: torch.device) -> Tensor:
    return functional.interpolate(torch.eye(known, device=device)[None], wanted, mode="linear")[0]


def pixel_places(side: int, device: torch.device) -> Tensor:
    """Return the (side, side) complex places x + iy of a picture's pixels."""
    along = torch.arange(side, dtype=torch.float32, device=device)
    return torch.complex(*torch.meshgrid(along, along, indexing="xy"))


def sample(pictures: Tensor, places: Tensor, side: int = 0) -> Tensor:
    """Read square pictures, taken as `side` pixels wide if that is given, at (N, 1, rows, columns) complex places."""
    if side and (zoom := pictures.shape[-1] / side) != 1:
        places = (places * zoom).add_((zoom - 1) / 2 * (1 + 1j))
    maps = torch.view_as_real(places[:, 0].cpu()).numpy()
    samples = torch.empty(*pictures.shape[:2], *places.shape[2:])
    # OpenCV takes under half the time of PyTorch's `grid_sample`.
    for planes, where, results in zip(pictures.cpu().numpy(), maps, samples.numpy(), strict=True):
        for plane, result in zip(planes, results, strict=True):
            cv2.remap(np.asarray(plane, np.float32), where, None, cv2.INTER_LINEAR, result, cv2.BORDER_REFLECT)
    return samples.to(pictures.device)


def shrunk(pictures: Tensor, factor: int) -> Tensor:
    """Average uint8 pictures over blocks, for the networks that see few pixels."""
    return torch.cat([functional.avg_pool2d(part.float(), factor).round().byte() for part in pictures.split(1024)])
