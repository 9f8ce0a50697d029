"""Drawing a sitter who acts, as a distant camera sees it."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from facewire_train.faces import PICTURE_SIDE
from facewire_train.rendering.acts import Act
from facewire_train.rendering.creases import Creases
from facewire_train.rendering.head import Head
from facewire_train.rendering.raster import draw_triangles, vertex_normals
from facewire_train.rendering.sitters import EYES, TO_PIXELS, Sitter
from facewire_train.rendering.surfaces import Surface, eyeball, mouth, pupil_of, tongue
from tracker.scheme import EXPRESSION_INDEX, LEFT_PUPIL, RIGHT_PUPIL

_SUPERSAMPLING = 2
_BORDER = 80  # mirrored pixels around the photo, for the parts of the head that it cuts off
_TURNED_SHRINK = 0.85  # leaves room for a profile's nose and ear
_SHUT = 0.0004  # metres; lips that part less show nothing behind them
_ROOM_FOR_A_TONGUE = 0.009
_BLINKS = [EXPRESSION_INDEX[name] for name in ("eyeBlinkRight", "eyeBlinkLeft")]
_FROWNS = [EXPRESSION_INDEX[name] for name in ("mouthFrownRight", "mouthFrownLeft")]
_EYE_WEIGHTS = [np.arange(blink, blink + 7) for blink in _BLINKS]  # the seven of one eye follow each other


class Portrait(NamedTuple):
    picture: np.ndarray  # (160, 160) uint8
    points: np.ndarray  # (70, 3) pixels: x right, y down, z away from the camera
    turn: np.ndarray  # (3, 3) from the head's frame to the camera's


def _to_arches(head: Head) -> np.ndarray:
    """Return (2, V, 3) moves that turn each side's frown, which only hooks the lips' corner, into a real one's arch."""
    corner, frowns = head.landmarks[54], head.expression[_FROWNS]
    (half_width, height, _), (x, y, z) = head.neutral[corner], head.neutral.T
    aside, arches = np.abs(x) / half_width, np.zeros_like(frowns)
    # The middle rises as the corners fall, since the chin pushes the lips up.
    bow = np.minimum(aside, 1) ** 1.7 - 0.3
    reach = np.exp(-(((y - height) / 0.02) ** 2) - ((aside - 1).clip(0) / 0.6) ** 2)
    is_moved = (z > 0.05) & ~(head.parts["teeth"] | head.parts["gums_tongue"])
    sides = (0.5 + np.outer([-1, 1], x) / half_width).clip(0, 1)
    arches[..., 1] = 1.1 * frowns[1, corner, 1] * bow * reach * is_moved * sides
    return arches - frowns


class Studio:
    def __init__(self, head: Head) -> None:
        self._head, self._creases = head, Creases(head)
        skin = slice(head.skin_count)
        drops = -head.expression[_BLINKS, skin, 1]
        self._lids = (drops / drops.max(1, keepdims=True)).clip(0)  # (2, skin vertices): 1 on an upper lid's edge
        _, y, z = head.neutral[skin].T
        self._past_hairline = y + 0.75 * np.maximum(0.088 - z, 0) - 0.105  # metres
        self._to_arches = _to_arches(head)
        self._is_ear = (np.abs(head.neutral[skin, 0]) > 0.077) & (y < 0.05)

    def draw(self, sitter: Sitter, act: Act, backdrop: np.ndarray, rng: np.random.Generator) -> Portrait:
        """`backdrop` is a (160, 160) uint8 picture, for behind a head that has left its place in the photo."""
        vertices, points = self._posed(sitter, act, rng)
        turn = sitter.turn if act.turn is None else act.turn.astype(np.float32)
        camera = turn.T * TO_PIXELS * np.float32(sitter.scale * (1 if act.turn is None else _TURNED_SHRINK))
        origin = sitter.origin if act.turn is None else PICTURE_SIDE / 2 - points.mean(0) @ camera
        side = PICTURE_SIDE * _SUPERSAMPLING
        canvas = cv2.resize(sitter.photo if act.turn is None else backdrop, (side, side))[..., None]
        nearness = np.zeros((side, side), np.float32)
        for surface in self._surfaces(sitter, act, vertices, points, turn, rng):
            placed = (surface.vertices @ camera + origin + 0.5) * _SUPERSAMPLING - 0.5
            placed[:, 2] = 1e4 - placed[:, 2] - surface.set_back * sitter.scale * _SUPERSAMPLING
            rows = np.concatenate([placed, surface.texels, surface.light[:, None]], 1, dtype=np.float32)
            draw_triangles(canvas, nearness, rows, surface.triangles, surface.texture[..., None])
        picture = cv2.resize(canvas, (PICTURE_SIDE, PICTURE_SIDE), interpolation=cv2.INTER_AREA)
        return Portrait(cv2.GaussianBlur(picture, (3, 3), rng.uniform(0.2, 0.7)), points @ camera + origin, turn)

    def _posed(self, sitter: Sitter, act: Act, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the vertices and the 70 points, in the head's frame."""
        head, amounts = self._head, act.weights.astype(np.float32)
        lid_moves = head.expression[:, head.landmarks, 1]
        for eye, blink, own in zip(EYES, _BLINKS, _EYE_WEIGHTS, strict=True):
            # The eye's modes are scaled to this sitter's opening, so that a blink of 1 shuts it exactly.
            opening = (lid_moves[:, eye[[1, 2]]] - lid_moves[:, eye[[5, 4]]]).mean(1)
            gap = (sitter.points[eye[[1, 2]], 1] - sitter.points[eye[[5, 4]], 1]).mean()
            share, amounts[blink] = amounts[blink], 0
            amounts[own] *= gap / -opening[blink]
            amounts[blink] = share * max(gap + amounts @ opening, 0) / -opening[blink]
        moves = np.zeros_like(sitter.vertices)
        for row in np.flatnonzero(amounts):
            cv2.scaleAdd(head.expression[row], float(amounts[row]), moves, moves)
        broadness = min(rng.uniform(0, 1.4), 1)
        for frown, to_arch in zip(_FROWNS, self._to_arches, strict=True):
            cv2.scaleAdd(to_arch, float(amounts[frown] * broadness), moves, moves)
        points = sitter.points + np.r_[moves[head.landmarks], np.zeros((2, 3), np.float32)]
        if act.gaze:
            points[[RIGHT_PUPIL, LEFT_PUPIL]] = [pupil_of(centre, act.gaze) for centre in sitter.eyeballs]
        return sitter.vertices + moves, points

    def _surfaces(
        self,
        sitter: Sitter,
        act: Act,
        vertices: np.ndarray,
        points: np.ndarray,
        turn: np.ndarray,
        rng: np.random.Generator,
    ) -> Iterator[Surface]:
        lamp = np.array([rng.normal(0, 0.5), rng.normal(0.5, 0.4), 1], np.float32)
        lamp /= np.linalg.norm(lamp)
        yield self._skin(sitter, act, vertices[: self._head.skin_count], turn, lamp, rng)
        look = rng.random(6)
        for side in range(2):
            yield eyeball(sitter, side, points, act.gaze, look)
        if points[62, 1] - points[66, 1] > sitter.points[62, 1] - sitter.points[66, 1] + _SHUT:
            yield mouth(self._head, sitter, vertices, points, rng)
        out = act.weights[EXPRESSION_INDEX["tongueOut"]]
        if out or (points[62, 1] - points[66, 1] > _ROOM_FOR_A_TONGUE and rng.random() < 0.55):
            yield tongue(sitter, points, out, lamp @ turn, rng)

    def _skin(
        self, sitter: Sitter, act: Act, skin: np.ndarray, turn: np.ndarray, lamp: np.ndarray, rng: np.random.Generator
    ) -> Surface:
        ambient = rng.uniform(0.5, 1.5)
        before = ambient + (sitter.normals @ (lamp @ sitter.turn)).clip(0)
        after = ambient + (vertex_normals(skin, self._head.skin) @ (lamp @ turn)).clip(0)
        light, source = (after / before).clip(0.55, 1.25) ** rng.uniform(0.4, 1), sitter.vertices[: len(skin)].copy()

        # A closing lid unfolds skin that the photo hides. It is taken from above the fold; the lashes stay.
        lowered = (sitter.vertices[: len(skin), 1] - skin[:, 1]) * self._lids
        for lid, drop in zip(self._lids, lowered, strict=True):
            closure = np.clip(drop.max() / 0.007, 0, 1)
            is_unfolded = (lid > 0.12) & (lid < 0.86) & (closure > 0.15)
            light[lid > 0.12] = 1 - 0.3 * closure * (lid[lid > 0.12] > 0.86)
            source[is_unfolded, 1] += 0.0045 * closure * np.sin(np.pi * lid[is_unfolded]) ** 0.5

        if act.turn is not None:
            # Where the photo only grazes the head, it may show the wall behind.
            grazing = (1 - np.abs(sitter.normals @ sitter.turn[2]) / 0.45).clip(0) * (source[:, 2] < 0.085)
            source -= (0.009 * grazing)[:, None] * sitter.normals
            hair = (
                ((self._past_hairline + rng.normal(0, 0.012)) / 0.012).clip(0, 1) * ~self._is_ear * (rng.random() < 0.9)
            )
            skin = skin + (hair * rng.uniform(0, 0.02)).astype(np.float32)[:, None] * sitter.normals
            light *= 1 + hair * (rng.uniform(0.15, 0.9) * rng.uniform(0.6, 1.4, len(hair)) - 1)
        texture = np.pad(self._creases.on_photo(sitter, act.weights, rng), _BORDER, "symmetric")
        return Surface(skin, sitter.in_photo(source) + _BORDER, light, self._head.skin, texture)
