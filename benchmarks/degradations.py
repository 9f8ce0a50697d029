"""Ways to spoil a clip, each in steps of severity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from benchmarks.clips import face_width, resized, with_noise
from benchmarks.metrics import eye_distance
from tracker.scheme import LEFT_EYE, RIGHT_EYE

_RAMP_FRAMES = 15


@dataclass(frozen=True)
class Shot:
    frames: list[np.ndarray]
    points: np.ndarray  # (frames, 70, 2) in the undegraded frames: where things are put
    motion: np.ndarray  # (frames, 3, 3) from undegraded pixels to these frames' pixels

    @classmethod
    def plain(cls, frames: list[np.ndarray], points: np.ndarray) -> Shot:
        return cls(frames, points, np.tile(np.eye(3), (len(frames), 1, 1)))

    def moved(self, points: np.ndarray) -> np.ndarray:
        """Carry (frames, 70, 2) points of the undegraded frames into these frames."""
        return points @ self.motion[:, :2, :2].transpose(0, 2, 1) + self.motion[:, None, :2, 2]

    @property
    def face_width(self) -> float:
        return face_width(self.moved(self.points))

    @property
    def size(self) -> tuple[int, int]:
        return self.frames[0].shape[1], self.frames[0].shape[0]


def dimmed(shot: Shot, percent: float) -> Shot:
    return noisy(replace(shot, frames=[cv2.convertScaleAbs(frame, alpha=percent / 100) for frame in shot.frames]), 3)


def noisy(shot: Shot, sigma: float) -> Shot:
    return replace(shot, frames=with_noise(shot.frames, sigma))


def backlit(shot: Shot, percent: float) -> Shot:
    """The head keeps `percent` of its light, before a burnt-out window whose glare veils it."""
    frames = []
    for frame, points in zip(shot.frames, shot.points, strict=True):
        head: np.ndarray = np.zeros(frame.shape[:2], np.float32)
        width = face_width(points)
        cv2.ellipse(head, (points[28].tolist(), (1.25 * width, 1.75 * width), 0), 1, cv2.FILLED)
        head = cv2.blur(head, (round(width / 8),) * 2)
        shaded = cv2.convertScaleAbs(frame, alpha=percent / 100, beta=25)
        frames.append(cv2.blendLinear(shaded, cv2.convertScaleAbs(frame, alpha=0.6, beta=190), head, 1 - head))
    return noisy(replace(shot, frames=frames), 2)


def flickering(shot: Shot, gain: float) -> Shot:
    """Exposure that hunts between 1 / `gain` and `gain`."""
    gains = gain ** np.sin(np.linspace(0, 2 * np.pi, len(shot.frames)))
    return replace(
        shot, frames=[cv2.convertScaleAbs(frame, alpha=now) for frame, now in zip(shot.frames, gains, strict=True)]
    )


def smeared(shot: Shot, percent: float) -> Shot:
    """Motion blur, `percent` of the face's width long: sideways, then up and down."""
    length = round(percent / 200 * shot.face_width) * 2 + 1
    half = len(shot.frames) // 2
    return replace(
        shot,
        frames=[cv2.blur(frame, (length, 1) if at < half else (1, length)) for at, frame in enumerate(shot.frames)],
    )


def compressed(shot: Shot, quality: float) -> Shot:
    files = (cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1] for frame in shot.frames)
    return replace(shot, frames=[np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR)) for file in files])


def shrunk(shot: Shot, width: float) -> Shot:
    """The whole picture is scaled until the face is `width` pixels wide."""
    size = np.rint(np.array(shot.size) * width / shot.face_width).astype(int)
    x, y = size / shot.size
    scaling = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return Shot([resized(frame, tuple(size)) for frame in shot.frames], shot.points, scaling @ shot.motion)


def framed(picture: np.ndarray, points: np.ndarray, count: int) -> Shot:
    """A crop of a face as `count` frames of 320 × 240, its edges drawn out to fill them."""
    crop = Shot.plain([picture], points[None])
    wide = distant(crop, crop.face_width)
    return Shot.plain(wide.frames * count, np.repeat(wide.moved(crop.points), count, axis=0))


def distant(shot: Shot, width: float) -> Shot:
    """A face `width` pixels wide in the middle of a 320 × 240 picture."""
    small = shrunk(shot, width)
    return _shifted(small, np.tile((np.array([320, 240]) - small.size) // 2, (len(shot.frames), 1)), (320, 240))


def swinging(shot: Shot, percent: float) -> Shot:
    """A circling move of `percent` of the face's width in each frame, within half a width of the start."""
    step = 2 * np.arcsin(min(percent / 100, 1.0))
    angles = step * np.arange(len(shot.frames))
    radius = shot.face_width / 2
    margin = round(radius)
    shifts = np.rint(radius * np.c_[np.cos(angles), np.sin(angles)]) + margin
    return _shifted(shot, shifts, (shot.size[0] + 2 * margin, shot.size[1] + 2 * margin))


def tiny_and_jumping(shot: Shot, pixels: float, width: float = 35) -> Shot:
    """A blurred face `width` pixels wide that lands up to `pixels` from its place, anew in each frame."""
    small = distant(shot, width)
    small = _shifted(
        small, np.random.default_rng(0).integers(-int(pixels), int(pixels) + 1, (len(shot.frames), 2)), small.size
    )
    return noisy(replace(small, frames=[cv2.GaussianBlur(frame, (0, 0), 1.2) for frame in small.frames]), 2)


def tilting(shot: Shot, degrees: float) -> Shot:
    return _rolled(shot, degrees * ramp(len(shot.frames)))


def tilted(shot: Shot, degrees: float) -> Shot:
    return _rolled(shot, np.full(len(shot.frames), -degrees))


def bespectacled(shot: Shot, opacity: float) -> Shot:
    """Thick rims, and lenses whose tint and moving glare are `opacity` percent opaque."""
    frames = []
    for at, (frame, points) in enumerate(zip(shot.frames, shot.points, strict=True)):
        unit, lenses = float(eye_distance(points)), frame.copy()
        centres = [points[eye].mean(0) for eye in (RIGHT_EYE, LEFT_EYE)]
        rims = [(centre.tolist(), (0.58 * unit, 0.44 * unit), 0) for centre in centres]
        for centre, rim in zip(centres, rims, strict=True):
            cv2.ellipse(lenses, rim, (30, 30, 30), cv2.FILLED)
            glare = centre + unit * np.array([0.14 * np.sin(at / 5), -0.04])
            cv2.ellipse(lenses, (glare.tolist(), (0.16 * unit, 0.24 * unit), 20), (255, 250, 245), cv2.FILLED)
        frame = cv2.addWeighted(lenses, opacity / 100, frame, 1 - opacity / 100, 0)
        thickness = max(1, round(unit / 20))
        for rim in rims:
            cv2.ellipse(frame, rim, (20, 20, 25), thickness, cv2.LINE_AA)
        bridge = np.rint([0.58 * centres[0] + 0.42 * centres[1], 0.42 * centres[0] + 0.58 * centres[1]]).astype(int)
        frames.append(cv2.line(frame, bridge[0].tolist(), bridge[1].tolist(), (20, 20, 25), thickness, cv2.LINE_AA))
    return replace(shot, frames=frames)


def behind_hand(shot: Shot, percent: float) -> Shot:
    """Four fingers in the cheek's own colour rise until they reach `percent` of the way from chin to brows."""
    frames = []
    for frame, points, rise in zip(shot.frames, shot.points, ramp(len(shot.frames)), strict=True):
        width, frame = face_width(points), frame.copy()
        skin = cv2.getRectSubPix(frame, (5, 5), ((points[30] + points[2]) / 2).tolist()).mean((0, 1))
        top = points[8] + rise * percent / 100 * (points[21:23].mean(0) - points[8])
        for across, lower in ((-0.26, 0.2), (0.22, 0.12), (-0.1, 0.1), (0.06, 0.08)):
            tip = top + width * np.array([across, lower])
            ends = np.rint([tip, tip + width * np.array([0.15, 1.2])]).astype(int).tolist()
            for thickness, shade in ((0.18, 0.6), (0.15, 0.9), (0.09, 1.05)):
                cv2.line(frame, ends[0], ends[1], (shade * skin).tolist(), round(thickness * width), cv2.LINE_AA)
        frames.append(frame)
    return replace(shot, frames=frames)


def behind_microphone(shot: Shot, percent: float) -> Shot:
    """A dark ball on a stand, `percent` of the face's width across, stays before one corner of the mouth."""
    radius, centre = percent / 200 * shot.face_width, shot.points[0, 54]
    x, y = np.rint(centre).astype(int).tolist()
    frames = [frame.copy() for frame in shot.frames]
    for frame in frames:
        cv2.line(frame, (x, y), (x + 120, y + 400), (22, 22, 22), round(radius), cv2.LINE_AA)
        for share, grey in ((1, 28), (0.75, 42), (0.4, 60)):
            cv2.circle(frame, (x, y), round(share * radius), (grey,) * 3, cv2.FILLED, cv2.LINE_AA)
    return replace(shot, frames=frames)


def ramp(count: int) -> np.ndarray:
    """From 0 to 1 over the first frames, then 1."""
    return np.minimum(np.arange(count) / _RAMP_FRAMES, 1)


def _rolled(shot: Shot, degrees: np.ndarray) -> Shot:
    centre = shot.points[0, 30].tolist()
    return _warped(shot, [cv2.getRotationMatrix2D(centre, angle, 1) for angle in degrees.tolist()], shot.size)


def _shifted(shot: Shot, shifts: np.ndarray, size: tuple[int, int]) -> Shot:
    return _warped(shot, [np.c_[np.eye(2), shift] for shift in shifts], size)


def _warped(shot: Shot, warps: list[np.ndarray], size: tuple[int, int]) -> Shot:
    frames = [
        cv2.warpAffine(frame, warp, size, borderMode=cv2.BORDER_REPLICATE)
        for frame, warp in zip(shot.frames, warps, strict=True)
    ]
    return Shot(frames, shot.points, np.array([np.r_[warp, [[0, 0, 1]]] for warp in warps]) @ shot.motion)


@dataclass(frozen=True)
class Ladder:
    label: str  # with {} for the step
    degrade: Callable[[Shot, float], Shot]
    steps: Sequence[float]
    tolerance: float = 10.0  # percent of the eye distance


LADDERS = (
    Ladder("Brightness {}% with noise", dimmed, (20, 10, 5, 3)),
    Ladder("Backlight, face at {}%", backlit, (25, 12, 6)),
    Ladder("Exposure hunting × {}", flickering, (3, 6)),
    Ladder("Noise, sigma {}", noisy, (20, 40, 60, 90)),
    Ladder("Motion blur, {}% of the face", smeared, (10, 20, 30, 40)),
    Ladder("Picture shrunk, face {} px", shrunk, (40, 30, 20), 20),
    Ladder("Far face, {} px", distant, (45, 30, 24), 20),
    Ladder("Moving {}% of the face a frame", swinging, (15, 30, 50, 80)),
    Ladder("Blurred 35 px face, jumps of ± {} px", tiny_and_jumping, (4, 8, 16), 20),
    Ladder("JPEG quality {}", compressed, (10, 5, 2)),
    Ladder("Glasses, {}% opaque", bespectacled, (20, 50, 90)),
    Ladder("Hand over {}% of the face", behind_hand, (35, 55, 75)),
    Ladder("Microphone, {}% of the face", behind_microphone, (30, 50, 70)),
    Ladder("Rolling to {}°", tilting, (45, 90)),
    Ladder("Rolled {}° from the start", tilted, (30, 60, 90)),
)
