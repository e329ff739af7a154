"""The mean alone: E[y | x] = ȳ."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Floats
from densify._core.records import stored
from densify._core.regressors.base import RegressionFit
from densify._core.sample import RegressionSample
from densify._core.tuning import held_out_predictions


@stored("baseline-regressor", "mean")
@dataclass(frozen=True)
class BaselineRegressor:
    """Gives every row the training mean."""

    mean: float

    @classmethod
    def of(cls, sample: RegressionSample) -> "BaselineRegressor":
        """The weighted mean of the `sample`'s target."""
        return cls(sample.weights.mean(sample.y))

    def predict(self, x: Floats) -> Floats:
        """The mean, for each row of `x`."""
        return np.full(len(x), self.mean)


@dataclass(frozen=True)
class Options:
    """The baseline takes no settings."""


def fit(sample: RegressionSample, options: Options) -> RegressionFit:
    """Averages the target of the `sample`. There are no `options`."""
    rows, predictions = held_out_predictions(
        sample, lambda training, x: BaselineRegressor.of(training).predict(x)
    )
    return RegressionFit(BaselineRegressor.of(sample), rows, predictions)
