"""From first guesses to learned marks, each with a measure of doubt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facewire_train.correspondence import mirror
from facewire_train.correspondence.groupwise import learn_group
from facewire_train.correspondence.mesh import LEVELS, Template, View
from facewire_train.correspondence.pairwise import Recipe, learn_pair

GROUP_SIZE = 40  # pictures that are learned together; more cost memory

_FROM_TRACKER = Recipe(anchor=0.1, affine_freedom=0.0, tries_turns=False)


class Learned(NamedTuple):
    marks: np.ndarray  # (points, 2) pixels of the picture
    doubt: float  # 0 for a copy of the template, about 1 for something unrelated


def learn_pairs(template: Template, views: Sequence[View], *, trusts_start: bool) -> list[np.ndarray]:
    """Return each view's vertices. A start that is trusted is near already, so the coarsest level could only harm."""
    recipe, levels = (_FROM_TRACKER, LEVELS - 1) if trusts_start else (Recipe(), LEVELS)
    return [learn_pair(template, view, recipe, levels=levels) for view in views]


def refine_together(
    template: Template, views: Sequence[View], shapes: Sequence[np.ndarray], *, trusts_start: bool
) -> list[np.ndarray]:
    """Return each view's vertices. The mean of pictures that are not aligned yet is a blur, so give pairwise shapes."""
    own = learn_group(template, views, shapes, levels=LEVELS - 1)
    if trusts_start or (twin := mirror.mirrored(template)) is None:
        return own
    seen = [mirror.as_seen_by(twin, template, view) for view in views]
    other = learn_group(twin, seen, learn_pairs(twin, seen, trusts_start=False), levels=LEVELS - 1)
    return [mirror.weigh((template, twin), view, pair) for view, *pair in zip(views, own, other, strict=True)]


def judge(template: Template, views: Sequence[View], shapes: Sequence[np.ndarray]) -> list[Learned]:
    return [
        Learned(template.marks_in(view, shape), template.mismatch(view, shape))
        for view, shape in zip(views, shapes, strict=True)
    ]
