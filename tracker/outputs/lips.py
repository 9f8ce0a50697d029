"""How far the weights part the lips of the standard rig."""

import math
from collections.abc import Mapping
from functools import cache
from types import SimpleNamespace

from tracker.model.file import read_model, shipped_path


@cache
def rig_lips() -> SimpleNamespace:
    """The `parting` and `widening` of the shipped rig, as lists, for code that must not wait for the compiler."""
    from tracker.model.loading import SHIPPED_MODEL

    rig = read_model(shipped_path(SHIPPED_MODEL))["rig"]
    return SimpleNamespace(parting=rig["parting"].tolist(), widening=rig["widening"].tolist())


def lip_gap(weights: Mapping[str, float]) -> float:
    """Millimetres. Unlike the vowels' sum, it goes on rising past the range of speech."""
    return max(math.sumprod(rig_lips().parting, weights.values()), 0.0)
