"""A second opinion from the template's mirror image, whose marks have errors of their own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from facewire_train.correspondence.mesh import CANVAS_SIDE, OBJECT_SIDE, Template, View
from facewire_train.correspondence.pairwise import Recipe, learn_pair
from facewire_train.linear import rms_error

_SYMMETRY_TOLERANCE = 0.05 * OBJECT_SIDE  # RMS canvas pixels between the marks and their partners


def mirrored(template: Template) -> Template | None:
    """Return the mirror image, with each mark under its partner's number, or None if marks have no partners."""
    count, canvas = len(template.marks), template.view.canvas[:, ::-1].copy()
    flipped = template.vertices[:count] * [-1, 1] + [CANVAS_SIDE - 1, 0]
    # By position alone, a small turn of the head would pair a mark with its partner's neighbour.
    expected = learn_pair(template, replace(template.view, canvas=canvas), Recipe())[:count]
    costs = cdist(expected, flipped, "sqeuclidean")
    _, partners = linear_sum_assignment(costs + costs.T)
    if (partners[partners] != np.arange(count)).any() or rms_error(flipped[partners], expected) > _SYMMETRY_TOLERANCE:
        return None
    return Template(canvas, flipped[partners])


def as_seen_by(twin: Template, template: Template, view: View) -> View:
    """Move the twin's marks as the view's first guess moves the template's."""
    return replace(view, start=twin.ringed((view.start - template.vertices)[: len(twin.marks)] + twin.marks))


def weigh(templates: Sequence[Template], view: View, shapes: Sequence[np.ndarray]) -> np.ndarray:
    """Average two templates' vertices for a view. A stranger matches both alike; the template's own face does not."""
    mismatches = np.array([each.mismatch(view, shape) for each, shape in zip(templates, shapes, strict=True)])
    count = len(templates[0].marks)
    return templates[0].ringed(np.average([shape[:count] for shape in shapes], 0, mismatches.clip(1e-3) ** -2))
