"""The puppet's colours, as float32 BGR textures: the averaged skin tinted, and the rest drawn from formulas."""

import cv2
import numpy as np

from facewire_train.demo.face import (
    LEFT_LIDS,
    OUTER_LIP_EDGES,
    RIGHT_LIDS,
    SKIN_LEVEL,
    TEXTURE_METRES,
    TEXTURE_SIDE,
    TEXTURE_TOP,
    DemoFace,
    to_texture,
)
from facewire_train.demo.meshes import curve_weights
from tracker.scheme import JAW, LEFT_BROW, RIGHT_BROW

SKIN_ZOOM = 2  # skin textures have this many pixels to one of the stored ones, for lashes and brows
TILE_STEP = 0.0004  # metres to a pixel, inside the eyes and the mouth
BUST_STEP = 0.001
BUST_CORNER = np.array([-0.24, -0.06])  # x and y of the bust texture's first pixel

_SKIN_TONES = {
    0: (8, 8, 14),
    60: (34, 38, 58),
    110: (82, 104, 150),
    145: (122, 150, 198),
    170: (150, 180, 224),
    255: (235, 245, 255),
}
_IRIS_RADIUS = 0.0061
_LASHES = (22, 22, 30)


def skin_textures(face: DemoFace) -> np.ndarray:
    """Return the (looks, side, side, 3) coloured textures."""
    side = TEXTURE_SIDE * SKIN_ZOOM
    x, y = np.meshgrid(
        np.linspace(-0.5, 0.5, side) * TEXTURE_METRES, TEXTURE_TOP - np.linspace(0, TEXTURE_METRES, side)
    )

    def curve(through: list[int] | np.ndarray, steps: int = 24) -> np.ndarray:
        return curve_weights(face.rest, through, steps) @ face.rest

    def mask(outlines: list[np.ndarray], blur: float) -> np.ndarray:
        corners = [np.rint((to_texture(outline) + 0.5) * SKIN_ZOOM * 16 - 8).astype(np.int32) for outline in outlines]
        filled = cv2.fillPoly(np.zeros((side, side), np.uint8), corners, 255, cv2.LINE_AA, shift=4)
        return cv2.GaussianBlur(filled.astype(np.float32) / 255, (0, 0), blur)

    def stroke(line: np.ndarray, below: np.ndarray, above: np.ndarray) -> np.ndarray:
        return np.r_[line - np.outer(below, [0, 1, 0]), (line + np.outer(above, [0, 1, 0]))[::-1]]

    # The crops end at the forehead and hold hair and walls beside the face, so plain skin takes over there.
    above_brows = curve(np.r_[RIGHT_BROW, LEFT_BROW]) + np.array([0, 0.016, 0])
    core = mask([np.r_[curve(JAW), above_brows[::-1]] * [0.92, 0.97, 1]], 9)
    plain = SKIN_LEVEL * (np.interp(y, [-0.1, -0.02, 0.05], [0.8, 0.93, 1]) - 0.17 * (x / 0.07) ** 2)
    lips = mask([np.r_[curve(OUTER_LIP_EDGES[0]), curve(OUTER_LIP_EDGES[1])[::-1]]], 1.8)
    blush = np.exp(-(((np.abs(x) - 0.043) / 0.02) ** 2) - ((y + 0.036) / 0.018) ** 2)
    taper = np.sin(np.linspace(0.25, np.pi - 0.1, 24)) ** 0.6
    lashes = mask([stroke(curve(lids[0]), 0.0004 * taper, 0.0009 * taper) for lids in (RIGHT_LIDS, LEFT_LIDS)], 1.0)
    width = np.interp(np.arange(24), [0, 8, 20, 23], [0.0004, 0.0038, 0.0055, 0.003])
    brows = mask(
        [stroke(curve(brow), width + 0.001, -0.001 + 0 * width) for brow in (RIGHT_BROW, LEFT_BROW[::-1])], 2.0
    )
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(side, side)), (0, 0), 0.9)

    textures = []
    for stored in face.textures:
        grey = cv2.resize(stored.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
        grey += 1.1 * (grey - cv2.GaussianBlur(grey, (0, 0), 4))
        grey = _mix(plain, grey, core) * (1 - brows * (0.26 + 0.14 * grain)) + 3 * grain
        tones = np.array(list(_SKIN_TONES.values())).T
        colour = np.stack([np.interp(grey, list(_SKIN_TONES), tone) for tone in tones], -1)
        colour *= 1 + lips[..., None] * [-0.07, -0.2, -0.01] + blush[..., None] * [-0.02, -0.06, 0.01]
        textures.append(_mix(colour, _LASHES, 0.85 * lashes[..., None]))
    return np.array(textures, np.float32)


def spot(centre: np.ndarray, radius: float) -> tuple[tuple[slice, slice], np.ndarray]:
    """Return a window of the skin texture around a head-frame point, and shares that fade to 0 at `radius` metres."""
    column, row = np.rint(to_texture(centre) * SKIN_ZOOM).astype(int)
    reach = round(radius * SKIN_ZOOM * TEXTURE_SIDE / TEXTURE_METRES)
    distance = np.hypot(*np.mgrid[-reach:reach, -reach:reach]) / reach
    return np.s_[row - reach : row + reach, column - reach : column + reach], _step(0.75 - distance, 0.5)


def eye_tile(x: np.ndarray, y: np.ndarray, edges: np.ndarray, pupil: np.ndarray) -> np.ndarray:
    """Return the eye's colours at head-frame `x` and `y`, between the lids' (2, steps, 3) `edges`."""
    upper, lower = (np.interp(x, edge[:, 0], edge[:, 1]) for edge in edges)
    spoke = (x - pupil[0]) + 1j * (y - pupil[1])
    radius = np.abs(spoke) / _IRIS_RADIUS
    sideways = np.interp(x, edges[0, [0, -1], 0], [-1, 1])
    white = _mix((200, 205, 216), (128, 138, 186), sideways[..., None] ** 4)
    fibres = 1 + 0.12 * np.sin(np.angle(spoke) * 17) - 0.3 * np.sin(np.angle(spoke))
    iris = (fibres * np.interp(radius, [0.4, 0.7, 1], [0.8, 1.1, 0.5]))[..., None] * [34, 56, 88]
    colour = _mix(_mix(white, iris, _step(1 - radius, 0.1)), (12, 11, 13), _step(0.4 - radius, 0.08))
    colour *= (
        np.interp(upper - y, [0, 0.0008, 0.0035], [0.25, 0.62, 1]) * np.interp(y - lower, [0, 0.0008], [0.8, 1])
    )[..., None]
    return _mix(colour, (250, 250, 250), 0.85 * _step(0.0008 - np.abs(spoke - (-0.0017 + 0.0015j)), 0.0005))


def mouth_tile(x: np.ndarray, y: np.ndarray, edges: np.ndarray, bite: float, jaw_drop: float) -> np.ndarray:
    """Return the mouth's colours. The upper teeth end at height `bite`, and the lower ones start `jaw_drop` below."""
    upper = np.interp(x, edges[0, :, 0], edges[0, :, 1])
    arch = np.abs(x) / 0.027
    lower_teeth = bite - jaw_drop + 0.003 * arch**2
    gaps = 1 - 0.22 * np.exp(-(((np.abs(x)[..., None] - [0, 0.0085, 0.015, 0.0205, 0.025]) / 0.0004) ** 2)).sum(-1)
    enamel = (gaps * np.clip(1 - 0.62 * arch**2, 0.15, 1))[..., None] * [208, 222, 232]
    tongue = _step(1 - np.hypot(x / 0.019, (y - lower_teeth) / (0.002 + 0.4 * max(jaw_drop, 0))), 0.6)
    colour = _mix((24, 22, 44), (78, 76, 150), tongue)
    colour = _mix(colour, 0.75 * enamel, _step(lower_teeth - y, 0.0007))
    colour = _mix(colour, enamel, _step(y - bite - 0.003 * arch**2, 0.0007))
    lower = np.interp(x, edges[1, :, 0], edges[1, :, 1])
    return (
        colour
        * (np.interp(upper - y, [0, 0.002], [0.45, 1]) * np.interp(upper - lower, [0.001, 0.004], [0.3, 1]))[..., None]
    )


def hair_texture() -> np.ndarray:
    """Columns are strands, rows run from the crown to the tips."""
    rng = np.random.default_rng(1)
    strands = sum(
        strength * cv2.resize(rng.normal(size=(7, count)), (1024, 128), interpolation=cv2.INTER_CUBIC)
        for count, strength in ((40, 0.08), (170, 0.1), (600, 0.13))
    )
    along = np.linspace(0, 1, 128)[:, None]
    sheen = np.exp(-(((along - 0.27 + 0.12 * strands) / 0.075) ** 2)) + 0.4 * np.exp(-(((along - 0.74) / 0.13) ** 2))
    edge = np.interp(np.linspace(0, 1, 1024), [0, 0.012, 0.988, 1], [0.55, 1, 1, 0.55])
    return (((1 + strands) * edge)[..., None] * ([30, 41, 62] + sheen[..., None] * [26, 36, 50])).astype(np.float32)


def bust_texture() -> np.ndarray:
    """A neck in the chin's shadow, and a round-necked jumper."""
    x, y = np.meshgrid(BUST_CORNER[0] + BUST_STEP * np.arange(480), BUST_CORNER[1] - BUST_STEP * np.arange(300))
    lit = np.interp(y - 7 * x**2, [-0.185, -0.155, -0.13], [1, 0.7, 0.05])
    skin = _mix((64, 82, 122), (134, 163, 208), lit[..., None])
    from_neck = np.hypot(x / 0.074, np.minimum(y + 0.15, 0) / 0.052) - 1
    knit = 1 + 0.05 * cv2.GaussianBlur(np.random.default_rng(2).normal(size=x.shape), (0, 0), 0.8)
    jumper = (knit * np.interp(from_neck, [0, 0.03, 0.15, 0.18, 0.22], [0.6, 0.88, 0.9, 0.78, 1]))[..., None] * [
        132,
        112,
        48,
    ]
    return _mix(skin, jumper, _step(from_neck, 0.02)).astype(np.float32)


def _mix(under: np.ndarray | tuple[int, ...], over: np.ndarray | tuple[int, ...], share: np.ndarray) -> np.ndarray:
    return np.asarray(under) * (1 - share) + np.asarray(over) * share


def _step(inside: np.ndarray, softness: float) -> np.ndarray:
    """A share for `_mix` that rises from 0 to 1 where `inside` passes zero."""
    return np.clip(inside / softness + 0.5, 0, 1)[..., None]
