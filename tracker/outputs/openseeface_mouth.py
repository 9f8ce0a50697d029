"""OpenSeeFace's two features of the mouth."""

from tracker.outputs.lips import lip_gap
from tracker.outputs.motion import Motion

_LEVEL_MM, _TOP_LEVEL = 0.25, 80  # so that the median stays under 20 mm
_LEAST_RANGE_MM = 7.0  # or the tremor of shut lips would fill the range
_FORGETTING_SECONDS = 30.0  # or one yawn would shrink all later speech


class Mouth:
    """The real tracker's opening runs from a person's median gap so far to the widest, and receivers expect that."""

    def __init__(self) -> None:
        self._counts = [0] * (_TOP_LEVEL + 1)  # of the frames at each level; the last also has those above
        self._median = self._below = self._total = 0  # a level; the frames under it; all frames
        self._widest, self._time_ns = 0.0, 0

    def features(self, motion: Motion, time_ns: int) -> tuple[float, float]:
        """Return how open it is, from 0 to 1, and how wide, from -1 to 1."""
        gap, visemes = lip_gap(motion.weights), motion.visemes
        if motion.tracked:
            self._learn_median(min(round(gap / _LEVEL_MM), _TOP_LEVEL))
        seconds, self._time_ns = (time_ns - self._time_ns) / 1e9, time_ns
        self._widest = max(gap, self._widest * (1 - seconds / _FORGETTING_SECONDS))
        median = self._median * _LEVEL_MM
        opening = max(gap - median, 0.0) / max(self._widest - median, _LEAST_RANGE_MM)
        return opening, visemes["ih"] + visemes["ee"] - visemes["ou"] - visemes["oh"]

    def _learn_median(self, level: int) -> None:
        self._counts[level] += 1
        self._total += 1
        self._below += level < self._median
        while 2 * self._below > self._total:
            self._median -= 1
            self._below -= self._counts[self._median]
        while 2 * (self._below + self._counts[self._median]) < self._total:
            self._below += self._counts[self._median]
            self._median += 1
