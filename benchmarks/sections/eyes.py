"""Blinks, winks and gaze. Face Landmarker's unfiltered reading only says in which frames to look."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import binary_dilation
from scipy.signal import find_peaks

from benchmarks.bench import Bench
from benchmarks.clips import Clip, expressive_clips, load_clip, speech_clips, webcam_clip
from benchmarks.engines import LANDMARKER, OURS
from benchmarks.metrics import correlation, eye_distance
from benchmarks.report import Figures, Table, Target
from tracker.scheme import EXPRESSION_INDEX, LEFT_EYE, RIGHT_EYE

BLINKS = [EXPRESSION_INDEX["eyeBlinkRight"], EXPRESSION_INDEX["eyeBlinkLeft"]]

_WITH_GLASSES = ("d9", "lbax4n")
_SHUT = 0.35  # of the clip's usual gap between the lids
_LEAD_IN, _WINK_FRAMES = 25, 6
_RIGID_POINTS = [27, 28, 29, 30, 31, 35, 36, 39, 42, 45]

Samples = dict[str, list[float]]  # by tracker


def run(bench: Bench) -> Iterator[Table]:
    paths = [
        *expressive_clips(bench),
        *speech_clips(bench),
        *(webcam_clip(bench, name) for name in ("cap12_edit", "cap13_edit2")),
    ]
    samples: dict[str, Samples] = defaultdict(lambda: {engine: [] for engine in bench.expressive_engines})
    for path in bench.some(paths, 3):
        _measure_clip(bench, path, samples)

    figures = Figures("Eyes")

    def add(name: str, key: str, percentile: float, target: Target | None) -> None:
        values = {engine: np.percentile(each, percentile) if each else np.nan for engine, each in samples[key].items()}
        figures.add(name.format(len(samples[key][OURS])), values, target)

    for key in ("Blink", "Blink behind glasses"):
        add(f"{key}: peak, median of {{}}", key, 50, Target("≥", 0.9))
        add(f"{key}: peak, 10th percentile", key, 10, Target("≥", 0.9))
    add("Open eye: median, in the worst of {} clips", "rest", 100, Target("<", 0.15))
    add("Open eye: 95th percentile, in the median clip", "rest high", 50, Target("<", 0.15))
    add("Wink: closed eye, median of {}", "winking", 50, Target("≥", 0.8))
    add("Wink: closed eye, 10th percentile", "winking", 10, Target("≥", 0.8))
    add("Wink: open eye, median", "other", 50, Target("≤", 0.25))
    add("Wink: open eye, 90th percentile", "other", 90, Target("≤", 0.25))
    yield figures
    yield _gaze(bench)


def find_blinks(reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames in which a blink is deepest, and a mask of those with both eyes as open as usual."""
    points = reference["points"]
    gaps = (
        np.linalg.norm(points[:, [37, 38, 43, 44]] - points[:, [41, 40, 47, 46]], axis=-1)
        / eye_distance(points)[:, None]
    )
    openness = np.nan_to_num(gaps.reshape(-1, 2, 2).mean(2) / np.nanpercentile(gaps, 70), nan=0.5)
    peaks = find_peaks(-openness.max(1), height=-_SHUT, prominence=0.3)[0]
    return peaks, ~binary_dilation(openness.min(1) < 0.85, iterations=2)


def paste_eye(clip: Clip, points: np.ndarray, shut: int, opened: int, eye: np.ndarray) -> np.ndarray:
    """Return the frame `opened`, with one eye taken from the frame `shut`."""
    frame = clip.frames[opened]
    onto = cv2.estimateAffinePartial2D(
        points[shut, _RIGID_POINTS], points[opened, _RIGID_POINTS], ransacReprojThreshold=99
    )[0]
    aligned = cv2.warpAffine(clip.frames[shut], onto, frame.shape[1::-1])
    unit = float(eye_distance(points[opened]))
    share: np.ndarray = np.zeros(frame.shape[:2], np.float32)
    cv2.ellipse(share, (points[opened, eye].mean(0).tolist(), (0.52 * unit, 0.34 * unit), 0), 1, cv2.FILLED)
    share = cv2.GaussianBlur(share, (0, 0), 0.025 * unit)
    return cv2.blendLinear(aligned, frame, share, 1 - share)


def _measure_clip(bench: Bench, path: Path, samples: dict[str, Samples]) -> None:
    clip = load_clip(path)
    reference = bench.follow(LANDMARKER, clip.frames, clip.fps, smoothing=False)
    peaks, is_open = find_blinks(reference)
    for engine in bench.expressive_engines:
        # The peer is given its unfiltered reading, in which blinks are deepest.
        blinks = (bench.follow(OURS, clip.frames, clip.fps) if engine == OURS else reference)["weights"][:, BLINKS]
        key = "Blink behind glasses" if path.stem in _WITH_GLASSES else "Blink"
        samples[key][engine] += [np.nan_to_num(blinks[max(peak - 2, 0) : peak + 3]).max(0).min() for peak in peaks]
        if is_open.any():
            samples["rest"][engine].append(np.nanmedian(blinks[is_open].max(1)))
            samples["rest high"][engine].append(np.nanpercentile(blinks[is_open].max(1), 95))

    for peak in peaks:
        opened = max(np.flatnonzero(is_open[:peak]).tolist(), default=-_LEAD_IN)
        if peak - opened > 12:
            continue
        for side, eye in enumerate((RIGHT_EYE, LEFT_EYE)):
            wink = paste_eye(clip, reference["points"], peak, opened, eye)
            frames = clip.frames[max(opened - _LEAD_IN, 0) : opened] + [wink] * _WINK_FRAMES
            for engine in bench.expressive_engines:
                last = bench.follow(engine, frames, clip.fps)["weights"][-1, BLINKS]
                samples["winking"][engine].append(np.nan_to_num(last[side], nan=0))
                samples["other"][engine].append(np.nan_to_num(last[1 - side], nan=1))


def _gaze(bench: Bench) -> Table:
    figures = Figures("Gaze")
    clip = load_clip(webcam_clip(bench, "center_left_center"))
    yaw = bench.follow(OURS, clip.frames, clip.fps)["gaze"][:, 0]
    # The eyes look ahead, then from frame 136 to the picture's left, then from frame 250 to its right.
    ahead, left, right = (np.nanmedian(yaw[start:stop]) for start, stop in ((20, 125), (145, 240), (260, None)))
    figures.add("Glance to the picture's left, °", left - ahead, Target("≤", -3), 1)
    figures.add("Glance to the picture's right, °", right - ahead, Target("≥", 3), 1)
    weights = bench.follow(LANDMARKER, clip.frames, clip.fps, smoothing=False)["weights"]
    sideways = weights[:, EXPRESSION_INDEX["eyeLookOutLeft"]] - weights[:, EXPRESSION_INDEX["eyeLookInLeft"]]
    figures.add("Correlation with Face Landmarker's eyeLook weights", correlation(yaw, sideways))

    clip = load_clip(webcam_clip(bench, "center_focus"))
    gaze = bench.follow(OURS, clip.frames, clip.fps)["gaze"]
    wander = np.linalg.norm(gaze - np.nanmedian(gaze, 0), axis=1)
    figures.add("Fixed gaze: distance from its median, 95th percentile, °", np.nanpercentile(wander, 95))
    figures.add("Fixed gaze: distance from its median, most, °", np.nanmax(wander), Target("≤", 2))
    return figures
