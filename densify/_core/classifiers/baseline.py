"""The priors alone: p(c | x) = π_c."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Floats
from densify._core.classifiers.base import Fit, Sample


@dataclass(frozen=True)
class Baseline:
    shares: Floats

    def log_scores(self, x: Floats) -> Floats:
        return np.tile(np.log(self.shares), (len(x), 1))


def fit(sample: Sample) -> Fit:
    return Fit(Baseline(sample.shares))
