"""The priors alone: p(c | x) = π_c."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Floats
from densify._core.classifiers.base import Fit
from densify._core.records import stored
from densify._core.sample import Sample


@stored("baseline", "shares")
@dataclass(frozen=True)
class Baseline:
    """Gives every row the training shares."""

    shares: Floats

    def log_scores(self, x: Floats) -> Floats:
        """The log of each class's share, for each row of `x`."""
        return np.tile(np.log(self.shares), (len(x), 1))


@dataclass(frozen=True)
class Options:
    """The baseline takes no settings."""


def fit(sample: Sample, options: Options) -> Fit:
    """Counts the classes of the `sample`. There are no `options`."""
    return Fit(Baseline(sample.shares))
