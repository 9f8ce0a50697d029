"""Making the demo face: the mean of many labelled faces, so that it is nobody's."""

from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

from facewire_train.demo.face import INNER_LIP_EDGES, SKIN_LEVEL, TEXTURE_SIDE, DemoFace, to_texture
from facewire_train.facemodel import load_face_model
from facewire_train.faces import Labels, load_labels, load_pictures
from tracker.scheme import EXPRESSION_INDEX, LEFT_EYE, MIRRORED_POINTS, RIGHT_EYE

_MOST_PICTURES = 1500
_LIP_GAP = 0.0005  # metres: the mesh needs the two lips to be distinct points


def average_face(data: Path) -> DemoFace:
    labels = load_labels(data, "train")
    yaw, pitch, _ = np.abs(labels.yaw_pitch_roll).T
    labels = labels[(yaw < 14) & (pitch < 14) & (labels.disagreement < 0.015)]
    blink, smile = _weight(labels, "eyeBlink"), _weight(labels, "mouthSmile")
    lip_gap = _distance(labels, 62, 66) / _distance(labels, 36, 45)
    resting = labels[(blink < 0.12) & (smile < 0.35) & (lip_gap < 0.02)]
    looks = (resting, labels[blink > 0.5], labels[(smile > 0.6) & (lip_gap < 0.07)])

    model = load_face_model(data)
    rest = _mean_shape(resting, model.neutral)
    textures = [_mean_texture(data, look[:_MOST_PICTURES], rest) for look in looks]
    return DemoFace(rest.astype(np.float32), model.expression, np.stack(textures))


def _weight(labels: Labels, name: str) -> np.ndarray:
    return labels.expression[:, [EXPRESSION_INDEX[name + "Left"], EXPRESSION_INDEX[name + "Right"]]].mean(1)


def _distance(labels: Labels, first: int, second: int) -> np.ndarray:
    return np.linalg.norm(labels.points[:, first, :2] - labels.points[:, second, :2], axis=1)


def _mean_shape(labels: Labels, metric: np.ndarray) -> np.ndarray:
    """The labels' points, with the size, the upright pose and the depth of relief of the scanned `metric` face."""
    target = metric - metric.mean(0)
    mean = np.zeros_like(target, float)
    for points in labels.points * [1, -1, -1]:
        points = points - points.mean(0)
        mean += Rotation.align_vectors(target, points)[0].apply(points) / np.linalg.norm(points)
    mean += mean[MIRRORED_POINTS] * [-1, 1, 1]
    mean[:, :2] *= np.linalg.norm(target[17:, :2] - target[17:, :2].mean(0)) / np.linalg.norm(
        mean[17:, :2] - mean[17:, :2].mean(0)
    )
    mean[:, 2] *= target[:, 2].std() / mean[:, 2].std()
    upper, lower = (edge[1:-1] for edge in INNER_LIP_EDGES)
    mean[upper] = mean[lower] = (mean[upper] + mean[lower]) / 2
    mean[lower, 1] -= _LIP_GAP
    return mean - mean[np.r_[RIGHT_EYE, LEFT_EYE]].mean(0)


def _mean_texture(data: Path, labels: Labels, rest: np.ndarray) -> np.ndarray:
    """Warp each picture to the resting shape, and average the more typical half: no glasses, beards or hands."""
    points = to_texture(rest[:68])
    border = np.array([(x, y) for x in (-1, 0.5, 2) for y in (-1, 0.5, 2) if (x, y) != (0.5, 0.5)]) * TEXTURE_SIDE
    # The border follows the affine fit of the points, so that each texel is linear in a picture's 68 points.
    border_weights = np.c_[border, np.ones(len(border))] @ np.linalg.pinv(np.c_[points, np.ones(len(points))])
    texels = np.stack(np.meshgrid(*[np.arange(TEXTURE_SIDE)] * 2), -1).reshape(-1, 2)
    weights = csr_array(LinearNDInterpolator(np.r_[points, border], np.eye(len(points) + len(border)))(texels))
    inside = cv2.fillConvexPoly(np.zeros((TEXTURE_SIDE,) * 2, np.uint8), cv2.convexHull(points.astype(np.int32)), 1) > 0

    warped = np.empty((len(labels), TEXTURE_SIDE, TEXTURE_SIDE), np.float16)
    for row, (picture, marks) in enumerate(
        zip(load_pictures(data, labels.name), labels.points[:, :68, :2], strict=True)
    ):
        where = (
            (weights @ np.r_[marks, border_weights @ marks]).reshape(TEXTURE_SIDE, TEXTURE_SIDE, 2).astype(np.float32)
        )
        texture = cv2.remap(picture, where[..., 0], where[..., 1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        texture = texture.astype(np.float32) + texture[:, ::-1]
        warped[row] = texture / max(np.percentile(texture[inside][::16], 70), 1)
    sample = warped[:, ::4, ::4][:, inside[::4, ::4]].astype(np.float32)
    oddness = np.abs(sample - sample.mean(0)).mean(1)
    mean = warped[oddness < np.median(oddness)].mean(0, dtype=np.float32)
    return (mean * SKIN_LEVEL).round().clip(0, 255).astype(np.uint8)
