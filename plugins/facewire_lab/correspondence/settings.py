"""Which picture is the template for which others: the thesis's three settings, and one whose marks are exact."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from facewire_lab.imm import Photo
from facewire_train.correspondence.learning import GROUP_SIZE
from facewire_train.correspondence.starts import between_boxes
from facewire_train.demo import DEMO_SECONDS, demo_act, render
from tracker.errors import BadInput

IMM_SETTINGS = ("person", "pose", "generic")
RELIT_VIEW = 5
BOX_DEVIATION = 0.04  # of a box's place and size, as a share of its size

_FRONTAL_VIEWS = (1, 2, RELIT_VIEW)
_FRONTAL_DEGREES = 15
# The thesis names no pictures. These are the first in colour of its kinds: bearded, female, shaven, with a moustache.
_POSE_TEMPLATES = (1, 8, 7, 10)


class Picture(NamedTuple):
    grey: np.ndarray
    marks: np.ndarray  # (points, 2) pixels
    frontal: bool
    view: int  # IMM's; 0 for the puppet


class Group(NamedTuple):
    template: Picture
    others: list[Picture]


def make_settings(photos: Sequence[Photo], quick: bool) -> dict[str, list[Group]]:
    pictures = [Picture(photo.grey, photo.points, photo.view in _FRONTAL_VIEWS, photo.view) for photo in photos]
    firsts = {photo.person: picture for photo, picture in zip(photos, pictures, strict=True) if photo.view == 1}
    person = [
        Group(first, others)
        for number, first in firsts.items()
        if (others := [pictures[i] for i, photo in enumerate(photos) if photo.person == number and photo.view != 1])
    ]
    if len(firsts) < 2 or not person:
        raise BadInput("imm/ needs view 1 of two people, and another view of one of them; add the rest of the database")
    templates = [firsts[number] for number in _POSE_TEMPLATES if number in firsts] or [person[0].template]
    pose = [Group(first, [other for other in firsts.values() if other is not first]) for first in templates]
    anyone = _some(pictures[1:], GROUP_SIZE // 2 if quick else 2 * GROUP_SIZE)
    generic = [Group(pictures[0], anyone[start : start + GROUP_SIZE]) for start in range(0, len(anyone), GROUP_SIZE)]
    if quick:
        person, pose = person[::4], [Group(first, _some(others, 15)) for first, others in pose]
    return {"person": person, "pose": pose, "generic": generic, "puppet": [_puppet(min(len(anyone), 24))]}


def thinned(groups: Sequence[Group], pairs: int) -> list[Group]:
    """Keep this many pairs, drawn at random."""
    kept = _some([(index, other) for index, group in enumerate(groups) for other in group.others], pairs)
    indices = sorted({index for index, _ in kept})
    return [Group(groups[index].template, [other for home, other in kept if home == index]) for index in indices]


def from_rough_box(template: Picture, picture: Picture) -> np.ndarray:
    """Place the template's marks by the box about the picture's own, which is off as a detector's would be."""
    noise = np.random.default_rng(int(picture.grey.sum())).normal(scale=BOX_DEVIATION, size=3)
    middle, side = picture.marks.mean(axis=0), np.sqrt(np.ptp(picture.marks, axis=0).prod())
    rough = (picture.marks - middle) * np.exp(noise[2]) + middle + noise[:2] * side
    return between_boxes(template.marks, template.marks, rough)


def _some(items: list, count: int) -> list:
    return [items[index] for index in np.random.default_rng(0).permutation(len(items))[:count]]


def _puppet(count: int) -> Group:
    pictures = []
    for act in map(demo_act, np.linspace(0, DEMO_SECONDS, count + 1, endpoint=False)):
        colour, (marks,) = render([act])
        frontal = max(abs(act.pose.yaw), abs(act.pose.pitch)) < _FRONTAL_DEGREES
        pictures.append(Picture(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), marks.astype(np.float64), frontal, 0))
    return Group(pictures[0], pictures[1:])
