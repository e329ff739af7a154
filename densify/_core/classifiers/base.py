"""What every classifier takes and gives."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from densify._core.arrays import TIE, Floats, Ints, sums_by
from densify._core.records import stored
from densify._core.sample import Sample
from densify._core.tuning import Choice, Trial


class Classifier(Protocol):
    """What a fitted model must do. Priors, costs and ties are left to `Decision`."""

    def log_scores(self, x: Floats) -> Floats:
        """log p(c | x) under the training shares, up to a constant in each row."""


@stored("fit", "classifier", "chosen", "trials")
@dataclass(frozen=True)
class Fit:
    """A classifier, and how its settings were chosen."""

    classifier: Classifier
    chosen: dict[str, Choice] = field(default_factory=dict)  # settings that the fit decided
    trials: tuple[Trial, ...] = ()


def class_means(x: Floats, labels: Ints, mass: Floats | None = None) -> Floats:
    """The mean of each class, one row per class. Every class must have a row."""
    sizes = np.bincount(labels, mass)
    sums = np.empty((len(sizes), x.shape[1]))
    for number, column in enumerate(x.T):
        sums[:, number] = np.bincount(labels, column if mass is None else column * mass)
    return np.asarray(sums / sizes[:, None])


def class_divisors(sample: Sample, ddof: int) -> Floats:
    """What divides each class's sum of squares: Σw − ddof Σw²/Σw, or n − ddof without weights."""
    sizes = sample.class_sizes
    squares = sums_by(sample.labels, sample.mass**2 / sample.weights.observations, len(sizes))
    return np.asarray(sizes - ddof * squares / sizes)


def usable_divisor(divisor: float) -> float:
    """A divisor of 0 goes with a sum of squares of 0, which then stays 0."""
    return float(divisor) if divisor > TIE else 1.0


def pooled_divisor(sample: Sample, ddof: int) -> float:
    """What divides the pooled sum of squares: n − ddof × classes without weights."""
    return usable_divisor(class_divisors(sample, ddof).sum())
