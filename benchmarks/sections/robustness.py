"""Frames lost as clips are degraded step by step, and how confidence follows the true error."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.stats import spearmanr

from benchmarks.bench import Bench
from benchmarks.clips import labelled_points, load_clip, studio_clips, webcam_clip, with_noise
from benchmarks.degradations import LADDERS, Shot, dimmed, ramp, shrunk, tiny_and_jumping
from benchmarks.engines import LANDMARKER, OURS
from benchmarks.metrics import eye_distance, plain_errors
from benchmarks.report import Figures, Table, Target, number
from facewire_train.demo import REST_POSE, Act, render

_FRAMES = 40
_FPS = 25
_WEBCAM_STARTS = {"cap12_edit": 485, "cap13_edit2": 430, "center_left_center": 115}  # a turn, an open mouth, a glance
_WIDEST_FACE = 130  # pixels; larger ones are scaled down first, so that a step means the same for every clip
_TURNS = (("yaw", (45, -60, 70, -80)), ("pitch", (30, 45, 55, -40)))
_PUPPET_SIZE = (400, 300)
_LEAST_HELD: dict[tuple[object, float], float] = {(dimmed, 10.0): 95, (tiny_and_jumping, 8.0): 80}  # percent
_ERROR_BANDS = (0, 2, 4, 7, 10, 20, np.inf)


def run(bench: Bench) -> Iterator[Table]:
    shots = _shots(bench)
    clean = {engine: [bench.follow(engine, shot.frames, _FPS)["points"] for shot in shots] for engine in bench.engines}
    lost = Figures("Frames lost, %")
    held = Figures("Frames held, %")
    errors_and_confidence = []
    for ladder in LADDERS:
        for step in ladder.steps:
            errors: dict[str, list[np.ndarray]] = {engine: [] for engine in bench.engines}
            for index, shot in enumerate(shots):
                degraded = ladder.degrade(shot, step)
                for engine in errors:
                    readings = bench.follow(engine, degraded.frames, _FPS)
                    errors[engine].append(plain_errors(readings["points"], degraded.moved(clean[engine][index])))
                    if engine == OURS:
                        errors_and_confidence.append(np.c_[errors[engine][-1], readings["confidence"]])
            name = ladder.label.format(step)
            shares = {
                engine: 100 * float(np.mean(np.array(each) > ladder.tolerance)) for engine, each in errors.items()
            }
            lost.add(name, shares, _half_of_peer(shares), 1)
            if least := _LEAST_HELD.get((ladder.degrade, step)):
                held.add(name, {engine: 100 - share for engine, share in shares.items()}, Target("≥", least), 1)
    for angle, steps in _TURNS:
        for step in bench.some(steps, 2):
            shares = _lost_in_turn(bench, angle, step)
            lost.add(f"Puppet turning to {step}° of {angle}", shares, _half_of_peer(shares), 1)
    yield lost
    yield held
    yield from _confidence(np.concatenate(errors_and_confidence))


def _shots(bench: Bench) -> list[Shot]:
    starts = dict.fromkeys(studio_clips(bench), 15)
    starts |= {webcam_clip(bench, name): start for name, start in _WEBCAM_STARTS.items()}
    shots = []
    for path, start in bench.some(list(starts.items()), 3):
        shot = Shot.plain(load_clip(path, start, _FRAMES).frames, labelled_points(path)[start : start + _FRAMES])
        shot = shrunk(shot, min(shot.face_width, _WIDEST_FACE))
        shots.append(Shot.plain(shot.frames, shot.moved(shot.points)))
    return shots


def _half_of_peer(lost: dict[str, float]) -> Target | None:
    return Target("≤", lost[LANDMARKER] / 2) if lost.get(LANDMARKER) else None


def _lost_in_turn(bench: Bench, angle: str, degrees: float) -> dict[str, float]:
    """Against the true points, in units of the frontal eye distance."""
    acts = [Act(REST_POSE._replace(**{angle: degrees * share})) for share in ramp(_FRAMES).tolist()]
    drawn = {act.pose: render([act], _PUPPET_SIZE) for act in {act.pose: act for act in acts}.values()}
    frames = with_noise([drawn[act.pose][0] for act in acts], 3)
    truth = np.array([drawn[act.pose][1][0] for act in acts])
    readings = {engine: bench.follow(engine, frames, _FPS)["points"] for engine in bench.engines}
    unit = eye_distance(truth[0])
    return {engine: 100 * (plain_errors(points, truth, unit=unit) > 10).mean() for engine, points in readings.items()}


def _confidence(rows: np.ndarray) -> Iterator[Table]:
    error, confidence = rows[np.isfinite(rows).all(1)].T
    table = Table(["True error", "Frames", "Median confidence"])
    medians = []
    for low, high in pairwise(_ERROR_BANDS):
        if (band := (error >= low) & (error < high)).any():
            medians.append(np.median(confidence[band]))
            name = f"{low} to {high}" if np.isfinite(high) else f"over {low}"
            table.rows.append([name, str(band.sum()), number(medians[-1])])
    yield table
    figures = Figures("Confidence")
    figures.add("Rank correlation with the true error", spearmanr(error, confidence).statistic, Target("<", 0))
    figures.add("Bands where it fails to fall", (np.diff(medians) >= 0).sum(), Target("≤", 0), 0)
    yield figures
