"""The Bayes decision rule: from any classifier's scores, priors and costs to a class."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import TIE, Bools, Floats, Ints, log, softmax
from densify._core.classifiers.base import Classifier
from densify._core.protocols import HasClassDistances
from densify._core.records import stored
from densify._feedback import warn_rows


@stored("decision", "shares", "priors", "costs", "positive", "threshold")
@dataclass(frozen=True)
class Decision:
    """The rule that turns scores into a class."""

    shares: Floats  # of the classes in training; a fold may lack a class, whose share is 0
    priors: Floats
    costs: Floats  # of missing each class
    positive: int
    threshold: float | None

    def log_scores(self, classifier: Classifier, x: Floats) -> Floats:
        """The `classifier`'s log p(c | x) under the priors, up to a constant in each row of `x`."""
        known = self.shares > 0
        scores = np.full((len(x), len(known)), -np.inf)
        scores[:, known] = classifier.log_scores(x) + log(self.priors[known] / self.shares[known])
        return scores

    def apply(self, classifier: Classifier, x: Floats) -> tuple[Ints, Floats]:
        """For each row of `x`: the class of least expected cost, and `classifier`'s posteriors."""
        scores = self.log_scores(classifier, x)
        blank = ~np.isfinite(scores.max(axis=1))
        warn_rows(
            int(blank.sum()),
            "no class has a density above 0 (no fitted row is near), so the priors decide",
        )
        scores[blank] = log(self.priors)
        posteriors = softmax(scores)
        if self.threshold is not None:
            called = posteriors[:, self.positive] >= self.threshold * (1 - TIE)
            return np.where(called, self.positive, 1 - self.positive), posteriors
        best = _largest(posteriors * self.costs)
        tied = best.sum(axis=1) > 1
        if tied.any():
            best[tied] = self._settle(classifier, x[tied], best[tied])
        return best.argmax(axis=1), posteriors

    def _settle(self, classifier: Classifier, x: Floats, best: Bools) -> Bools:
        """The nearer neighbours win, then the larger prior; class order settles the rest."""
        if isinstance(classifier, HasClassDistances):
            distances = np.full(best.shape, np.inf)
            distances[:, self.shares > 0] = classifier.class_distances(x)
            distances[~best] = np.inf
            best = best & (distances <= distances.min(axis=1, keepdims=True) * (1 + TIE))
        return best & _largest(np.where(best, self.priors, 0))


def _largest(values: Floats) -> Bools:
    """In each row, the values that tie for the largest."""
    return np.asarray(values >= values.max(axis=1, keepdims=True) * (1 - TIE))
