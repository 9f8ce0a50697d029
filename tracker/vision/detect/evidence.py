"""One measure of how much a fit looks like a face, from what three networks say of it.

Evidence is a natural logarithm: of the odds that a fit is a face, where a face is as likely as not to be. The weights
are fitted to each model, on true faces and on the false ones that its own search finds.
"""

import math

import numpy as np

from tracker.model.file import Section, array_of
from tracker.vision.fit.readings import ERROR, log_error
from tracker.vision.fit.records import Fit

_SCORE_LIMIT = 9.0  # a logit; past it the proposer is no surer


def fit_signs(fit: Fit) -> tuple[float, float]:
    """Return the logit of the fitter's score, and the logarithm of the error that it expects."""
    return math.log((fit.confidence + 1e-3) / (1.001 - fit.confidence)), log_error(fit.readings.item(ERROR))


def proposal_sign(score: float) -> float:
    return min(score, _SCORE_LIMIT)


class Evidence:
    """Each row of weights is a constant, then one factor for each sign."""

    def __init__(self, section: Section) -> None:
        self._fit: list[float]
        self._fit, self._look, self._proposal = (
            array_of(section, key, np.float64, (count,)).tolist()
            for key, count in (("fit", 3), ("look", 4), ("proposal", 2))
        )

    def of_fit(self, fit: Fit) -> float:
        """From the fitter alone, which costs nothing."""
        (constant, by_score, by_error), (score, error) = self._fit, fit_signs(fit)
        return constant + by_score * score + by_error * error

    def of_look(self, fit: Fit, faceness: float) -> float:
        """From the fitter and the verifier's logit."""
        (constant, by_score, by_error, by_faceness), (score, error) = self._look, fit_signs(fit)
        return float(constant + by_score * score + by_error * error + by_faceness * faceness)

    def of_faceness(self, change: float) -> float:
        """What a change of the verifier's logit adds to `of_look`."""
        return float(self._look[3] * change)

    def of_proposal(self, score: float) -> float:
        """What the proposer's score adds to `of_look`."""
        return float(self._proposal[0] + self._proposal[1] * proposal_sign(score))
