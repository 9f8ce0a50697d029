"""Hiding parts of a face, and changing what is behind it (the first thesis's sections 5.4 and 5.5)."""

import cv2
import numpy as np

from facewire_lab.imm import Photo

FILLS = ("black", "white", "random")

_BLOB_RADIUS_PX = 10
_CORNER_PX = 100


def filled(grey: np.ndarray, mask: np.ndarray, fill: str, rng: np.random.Generator) -> np.ndarray:
    result = grey.copy()
    result[mask] = rng.integers(256, size=mask.sum()) if fill == "random" else {"black": 0, "white": 255}[fill]
    return result


def occluded(photo: Photo, share: float, fill: str, rng: np.random.Generator) -> np.ndarray:
    """Cover a share of the marked points with discs."""
    mask = np.zeros_like(photo.grey)
    for x, y in rng.choice(photo.points, round(share * len(photo.points)), replace=False):
        cv2.circle(mask, (round(x), round(y)), _BLOB_RADIUS_PX, 1, cv2.FILLED)
    return filled(photo.grey, mask > 0, fill, rng)


def foregrounds(photos: list[Photo]) -> list[np.ndarray]:
    """Return masks that are 255 off IMM's green board, by comparing two histograms of CIE-Lab chrominance.

    The board's is taken from the pictures' top corners, and the people's from around their marks.
    """
    chroma = [cv2.cvtColor(cv2.blur(photo.colour, (3, 3)), cv2.COLOR_BGR2Lab)[..., 1:].copy() for photo in photos]
    histograms = np.zeros((2, 256, 256), np.float32)
    for photo, colours in zip(photos, chroma, strict=True):
        board, person = np.zeros((2, *photo.grey.shape), np.uint8)
        board[:_CORNER_PX, :_CORNER_PX] = board[:_CORNER_PX, -_CORNER_PX:] = 1
        cv2.fillConvexPoly(person, cv2.convexHull(photo.points.round().astype(np.int32)), 1)
        left, right = np.quantile(photo.points[:, 0], [0.25, 0.75]).astype(int)
        person[max(int(photo.points[:, 1].min()) - 80, 0) :, left:right] = 1  # hair and clothes
        for histogram, mask in zip(histograms, (board, person), strict=True):
            histogram += cv2.calcHist([colours], [0, 1], mask, [256, 256], [0, 256, 0, 256])
    board, person = (cv2.GaussianBlur(histogram / histogram.sum(), (0, 0), 1) for histogram in histograms)
    is_person = np.where(person >= board, 255, 0).astype(np.uint8)
    return [cv2.medianBlur(is_person[tuple(colours.transpose(2, 0, 1))], 5) for colours in chroma]
