"""A set of rendered faces: who sits, what they do, and from where they are seen."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from facewire_train.facemodel import load_face_model, load_takes
from facewire_train.faces import PICTURE_SIDE, Labels, load_pictures
from facewire_train.rendering.acts import Act, Director
from facewire_train.rendering.head import load_head
from facewire_train.rendering.portraits import Studio
from facewire_train.rendering.sitters import SitterFitter, is_resting
from tracker.scheme import EXPRESSION_NAMES, POINT_COUNT

_KINDS = {"acting": 0.5, "acting and turned": 0.15, "profile": 0.22, "nod": 0.13}
_PICTURES_A_SITTING = 2
_BATCH, _BACKDROPS_A_BATCH = 1000, 200


@dataclass(frozen=True)
class Rendered:
    pictures: np.ndarray  # (N, 160, 160) uint8
    points: np.ndarray  # (N, 70, 3) pixels, as in `Labels`
    weights: np.ndarray  # (N, 52) added to whatever the sitter's photo shows
    gaze: np.ndarray  # (N, 2) degrees of yaw and pitch, where `has_gaze`
    has_gaze: np.ndarray  # (N,)
    yaw_pitch_roll: np.ndarray  # (N, 3) degrees
    sitters: np.ndarray  # (N,) rows of the labels


class _Batch(NamedTuple):
    """What one process renders at a time. It has its own generator, so the number of cores changes nothing."""

    labels: Labels  # a row for each picture, as are the next two
    sitters: np.ndarray
    kinds: np.ndarray
    backdrops: np.ndarray
    rng: np.random.Generator


def render_faces(
    data: Path, labels: Labels, mean_labels: np.ndarray, backdrops: np.ndarray, count: int, rng: np.random.Generator
) -> Rendered:
    """`mean_labels` is as for `SitterFitter`, and `backdrops` are (M, 160, 160) pictures without faces."""
    aside, is_sound = np.abs(labels.yaw_pitch_roll[:, 0]), labels.disagreement < 0.025
    # A face that is already turned shows the side that a further turn needs.
    odds = [
        is_resting(labels) * (aside < 35),
        is_resting(labels) * (aside + 5),
        is_sound * aside**3,
        is_sound * (aside < 40),
    ]
    sittings = np.arange(count) // _PICTURES_A_SITTING
    kinds = rng.choice(len(_KINDS), count, p=list(_KINDS.values()))[sittings]
    sitters = np.array([rng.choice(len(labels), count, p=each / each.sum()) for each in odds])[kinds, sittings]
    batches = np.split(np.arange(count), range(_BATCH, count, _BATCH))
    tasks = [
        _Batch(labels[sitters[rows]], sitters[rows], kinds[rows], rng.choice(backdrops, _BACKDROPS_A_BATCH), own_rng)
        for rows, own_rng in zip(batches, rng.spawn(len(batches)), strict=True)
    ]
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=_use_one_thread) as pool:
        parts = pool.map(partial(_render, data, mean_labels), tasks)
        columns = [vars(part).values() for part in tqdm(parts, "rendering", len(tasks), unit="batch", mininterval=1)]
    return Rendered(*map(np.concatenate, zip(*columns, strict=True)))


def _use_one_thread() -> None:
    threadpool_limits(1)
    cv2.setNumThreads(1)


def _render(data: Path, mean_labels: np.ndarray, batch: _Batch) -> Rendered:
    head, labels, count, rng = load_head(data), batch.labels, len(batch.labels), batch.rng
    fit, studio = SitterFitter(head, mean_labels), Studio(head)
    director = Director(load_face_model(data), load_takes(data))
    made = Rendered(
        pictures=np.empty((count, PICTURE_SIDE, PICTURE_SIDE), np.uint8),
        points=np.zeros((count, POINT_COUNT, 3), np.float32),
        weights=np.zeros((count, len(EXPRESSION_NAMES)), np.float32),
        gaze=np.zeros((count, 2), np.float32),
        has_gaze=np.zeros(count, bool),
        yaw_pitch_roll=np.zeros((count, 3), np.float32),
        sitters=batch.sitters,
    )
    for row, photo in enumerate(load_pictures(data, labels.name)):
        if row % _PICTURES_A_SITTING == 0:
            sitter = fit(photo, labels.points[row], rng)
        kind = list(_KINDS)[batch.kinds[row]]
        act = director.draw(rng) if kind.startswith("acting") else Act(np.zeros(len(EXPRESSION_NAMES)))
        if kind != "acting":
            act = act._replace(turn=_turn(kind, labels.yaw_pitch_roll[row, 0], rng))
        made.pictures[row], made.points[row], turn = studio.draw(sitter, act, rng.choice(batch.backdrops), rng)
        made.weights[row], made.gaze[row], made.has_gaze[row] = act.weights, act.gaze or 0, bool(act.gaze)
        made.yaw_pitch_roll[row] = Rotation.from_matrix(turn).as_euler("YXZ", degrees=True)
    return made


def _turn(kind: str, own_yaw: float, rng: np.random.Generator) -> np.ndarray:
    aside = abs(own_yaw)
    if kind == "profile":
        yaw, pitch = rng.uniform(min(max(aside + 10, 50), 80), 98), rng.normal(2, 18)
    elif kind == "nod":
        yaw, pitch = aside + abs(rng.normal(0, 22)), rng.uniform(28, 65) * rng.choice([1, -0.9], p=[0.55, 0.45])
    else:
        yaw, pitch = aside + rng.uniform(0, 45), rng.normal(3, 16)
    return Rotation.from_euler("YXZ", [np.copysign(yaw, own_yaw), pitch, rng.normal(0, 5)], degrees=True).as_matrix()
