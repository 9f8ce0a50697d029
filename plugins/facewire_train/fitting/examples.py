"""Training pictures on canvases, with mirror images and blends that stand in for more people."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from facewire_train.fitting.canvas import SIDE, Pyramid, build_pyramid, centred_on_canvas, cut_canvas, onto_canvas
from facewire_train.fitting.features import ringed
from facewire_train.linear import apply_similarity, fit_similarity, procrustes, shape_size
from facewire_train.warp import locate, pixel_grid, triangulate

_SYMMETRY_TOLERANCE = 0.12  # the furthest that a point may lie from its partner's mirror image, in sizes of the shape
_FLOW_SIDE = 64  # a blend's warp is computed on a grid this wide, and enlarged
_SHADES = (4, 0.15), (14, 0.13), (40, 0.1)  # knots across and spread: light, then blotches of skin and hair
_NEIGHBOURS = 0.25  # the share of pictures, nearest in shape, that a picture is blended with


@dataclass(frozen=True)
class Examples:
    """The first `real` canvases are the pictures and their mirror images; the rest are blends."""

    pyramid: Pyramid
    shapes: np.ndarray  # (canvases, points, 2) pixels of level 0
    real: int
    foregrounds: Pyramid  # for each real canvas, 255 where there is no background
    sources: np.ndarray  # (canvases,) the real canvas whose foreground each shares

    @classmethod
    def cut(
        cls,
        pictures: Iterable[np.ndarray],
        shapes: np.ndarray,
        rng: np.random.Generator,
        *,
        blends: int,
        foregrounds: Iterable[np.ndarray] | None = None,
        mirror: bool = True,
    ) -> Examples:
        """`foregrounds` are masks the size of the pictures. Without them, all past the marks' hull is background."""
        _, mean = procrustes(shapes)
        home = centred_on_canvas(mean)
        cuts = [cut_canvas(picture, shape, home) for picture, shape in zip(pictures, shapes, strict=True)]
        canvases = [canvas for canvas, _ in cuts]
        marks = np.array([onto_canvas(shape, to_picture) for shape, (_, to_picture) in zip(shapes, cuts, strict=True)])
        if foregrounds is None:
            masks = [_hull_mask(shape) for shape in marks]
        else:
            masks = [cut_canvas(mask, shape, home)[0] for mask, shape in zip(foregrounds, shapes, strict=True)]
        if mirror and (partners := mirror_partners(mean)) is not None:
            canvases += [canvas[:, ::-1].copy() for canvas in canvases]
            masks += [mask[:, ::-1] for mask in masks]
            marks = np.r_[marks, marks[:, partners] * [-1, 1] + [SIDE - 1, 0]]
        real = len(marks)
        sources = np.r_[np.arange(real), rng.integers(real, size=blends)]
        blender = _Blender(canvases, marks, home, rng)
        made = [blender.blend(source) for source in sources[real:]]
        all_marks = np.array([*marks, *(shape for _, shape in made)])
        pyramid = build_pyramid([*canvases, *(canvas for canvas, _ in made)])
        return cls(pyramid, all_marks, real, build_pyramid(masks), sources)


def mirror_partners(mean: np.ndarray) -> np.ndarray | None:
    """Return the point that each becomes in a mirror image, or None if the scheme is not symmetric."""
    mirrored = mean * [-1, 1]
    for _ in range(3):  # the mean may lean a little
        _, partners = linear_sum_assignment(cdist(mean, mirrored, "sqeuclidean"))
        mirrored = apply_similarity(fit_similarity(mirrored[partners], mean), mirrored)
    furthest = np.linalg.norm(mirrored[partners] - mean, axis=1).max() / shape_size(mean)
    return partners if furthest < _SYMMETRY_TOLERANCE and (partners[partners] == np.arange(len(mean))).all() else None


def _hull_mask(shape: np.ndarray) -> np.ndarray:
    return cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), cv2.convexHull(shape.round().astype(np.int32)), 255)


class _Blender:
    """Morphs two pictures of similar pose into one, with a mix and a shade that vary across the face."""

    def __init__(self, canvases: list[np.ndarray], shapes: np.ndarray, home: np.ndarray, rng: np.random.Generator):
        self.canvases, self.rng = canvases, rng
        self.point_count = shapes.shape[1]
        vertices = ringed(home, 1.5)
        self.meshes = vertices @ shapes
        self.triangles = triangulate(vertices @ home)
        self.grid = (pixel_grid(_FLOW_SIDE, _FLOW_SIDE) + 0.5) * SIDE / _FLOW_SIDE - 0.5
        self.pixels = pixel_grid(SIDE, SIDE).reshape(SIDE, SIDE, 2).astype(np.float32)

    def blend(self, first: int) -> tuple[np.ndarray, np.ndarray]:
        distances = np.square(self.meshes - self.meshes[first]).sum(axis=(1, 2))
        second = self.rng.choice(distances.argsort()[1 : 3 + int(_NEIGHBOURS * len(distances))])
        mesh = self.meshes[first] + self.rng.uniform(-0.2, 0.8) * (self.meshes[second] - self.meshes[first])
        found, weights = locate(mesh, self.triangles, self.grid)
        warped = []
        for index in (first, second):
            flow = np.einsum("pc,pcd->pd", weights, (self.meshes[index] - mesh)[self.triangles[found]])
            flow = cv2.resize(flow.reshape(_FLOW_SIDE, _FLOW_SIDE, 2).astype(np.float32), (SIDE, SIDE))
            canvas = self.canvases[index].astype(np.float32)
            canvas *= 110 / (canvas[SIDE // 3 : -SIDE // 3, SIDE // 3 : -SIDE // 3].mean() + 1)
            warped.append(cv2.remap(canvas, self.pixels + flow, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))
        share = (0.4 + 0.8 * self._smooth_noise(7)).clip(0, 1)
        shade = sum(spread * self._smooth_noise(knots) for knots, spread in _SHADES)
        blended = (warped[0] + share * (warped[1] - warped[0])) * np.exp(shade)
        return blended.clip(0, 255).astype(np.uint8), mesh[: self.point_count]

    def _smooth_noise(self, knots: int) -> np.ndarray:
        noise = self.rng.standard_normal((knots, knots), np.float32)
        return cv2.resize(noise, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
