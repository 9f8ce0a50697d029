"""Vowels for takes of the first release, which has only the weights."""

from collections.abc import Mapping

from tracker.outputs.lips import rig_lips
from tracker.scheme import VISEME_NAMES


def vowels_of(weights: Mapping[str, float]) -> dict[str, float]:
    """The tracker's own formula, run as plain Python on lists, which spares a wait for the compiler."""
    from tracker.vision.describe.visemes import write_visemes

    visemes = [0.0] * len(VISEME_NAMES)
    write_visemes(rig_lips(), list(weights.values()), visemes)
    return dict(zip(VISEME_NAMES, visemes, strict=True))
