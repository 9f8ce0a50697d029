"""The measuring clips, and scenes put together from them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.bench import Bench
from tracker.errors import BadInput

VGA = (640, 480)


@dataclass(frozen=True)
class Clip:
    frames: list[np.ndarray]  # BGR
    fps: float


def load_clip(path: Path, start: int = 0, count: int | None = None, size: tuple[int, int] | None = None) -> Clip:
    capture = cv2.VideoCapture(str(path))
    for _ in range(start):  # seeking is not exact
        capture.grab()
    frames: list[np.ndarray] = []
    while len(frames) != count and (frame := capture.read()[1]) is not None:
        frames.append(resized(frame, size) if size else frame)
    if not frames:
        raise BadInput(f"cannot read {path}; check --data and --extra")
    return Clip(frames, capture.get(cv2.CAP_PROP_FPS))


def speech_clips(bench: Bench) -> list[Path]:
    paths = sorted((bench.data / "clips" / "grid").glob("*.mpg"))
    if not paths:
        raise BadInput(f"{bench.data} has no clips/grid; check --data")
    return paths


def webcam_clip(bench: Bench, name: str) -> Path:
    return bench.data / "clips" / "webcam" / f"{name}.mp4"


def expressive_clips(bench: Bench) -> list[Path]:
    return [bench.extra_path(f"clips/{name}.mp4") for name in ("d9", "d6", "d10")]


def labelled_points(path: Path) -> np.ndarray:
    """The (frames, 70, 2) model-made points that lie beside a clip. Used to place things, never to score."""
    with np.load(path.with_suffix(".npz")) as stored:
        return stored["points"]


def face_width(points: np.ndarray) -> float:
    return float(np.median(np.linalg.norm(points[..., 16, :] - points[..., 0, :], axis=-1)))


def resized(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    shrinking = size[0] < picture.shape[1]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def with_noise(frames: list[np.ndarray], sigma: float, seed: int = 0) -> list[np.ndarray]:
    """Add Gaussian noise, independent in each channel. Each frame takes a random window of one long draw."""
    rng, size = np.random.default_rng(seed), frames[0].size
    draw = np.rint(sigma * rng.standard_normal(2 * size, np.float32)).astype(np.int16)
    return [
        cv2.add(frame, draw[start : start + size].reshape(frame.shape), dtype=cv2.CV_8U)
        for frame, start in zip(frames, rng.integers(size, size=len(frames)), strict=True)
    ]


class Head:
    """A talking head cut out of a clip, to be pasted into other pictures."""

    def __init__(self, path: Path, width: float, count: int = 75) -> None:
        """`width` is that of the face, in pixels."""
        frames, points = load_clip(path, count=count).frames, labelled_points(path)[:count]
        scale = width / face_width(points)
        self._size = np.rint([1.5 * width, 2 * width]).astype(int)
        centre = (points[:, 17:68].mean((0, 1)) + 0.5) * scale - 0.5
        self._points = (points + 0.5) * scale - 0.5 - centre
        size = (round(frames[0].shape[1] * scale), round(frames[0].shape[0] * scale))
        self._cuts = [cv2.getRectSubPix(resized(frame, size), self._size.tolist(), centre.tolist()) for frame in frames]
        x, y = np.meshgrid(*(np.linspace(-1, 1, length) for length in self._size))
        self._opacity = np.clip((1 - np.hypot(x, y)) / 0.12, 0, 1).astype(np.float32)

    def paste(self, picture: np.ndarray, centre: tuple[float, float], frame: int) -> np.ndarray:
        """Draw the head, which must lie inside the picture, and return its points. The clip plays to and fro."""
        last = len(self._cuts) - 1
        frame = last - abs(frame % (2 * last) - last)
        left, top = np.rint(np.array(centre) - self._size / 2).astype(int)
        window = picture[top : top + self._size[1], left : left + self._size[0]]
        window[:] = cv2.blendLinear(self._cuts[frame], window, self._opacity, 1 - self._opacity)
        return self._points[frame] + np.array([left, top]) + (self._size - 1) / 2
