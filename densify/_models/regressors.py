"""A fitted regressor with its columns, and the predictive distribution of its target."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from densify._core.arrays import Floats, spans
from densify._core.features.encoding import informative
from densify._core.records import stored
from densify._core.regressors import baseline
from densify._core.regressors.base import Regressor
from densify._core.sample import RegressionSample, categories_among
from densify._core.tuning import Choice, Trial, with_counted_duplicates_grouped
from densify._data.schema import Schema
from densify._data.supervised import TrainingData
from densify._feedback import warn_rows
from densify._models.registry import REGRESSORS
from densify._models.supervised import SCORED_CELLS, resolved_settings, typical_values
from densify._options.settings import Spec

if TYPE_CHECKING:  # It brings the kernel machine, which only a fit or a saved model should import.
    from densify._core.regressors.distribution import PredictiveDistribution, RowDistributions

# A query is far outside a column if it passes the fitted extreme by a share of the range, and also
# by a multiple of the tail's length, since a long tail makes new extremes ordinary.
FAR_SHARE_OF_RANGE = 0.25
FAR_TAIL_LENGTHS = 2.0
TAIL_SHARE = 0.025


@stored(
    "regressor-model",
    "schema",
    "target",
    "name",
    "settings",
    "chosen",
    "trials",
    "rows",
    "distribution",
    "interval",
    "target_range",
    "typical",
    "extents",
    regressor="estimator",
)
@dataclass(frozen=True)
class RegressorModel:
    """All that it takes to predict the rows of another table. It is a `SupervisedModel`."""

    schema: Schema
    target: str
    name: str
    settings: dict[str, Choice]
    chosen: dict[str, Choice]
    trials: tuple[Trial, ...]
    rows: int
    estimator: Regressor
    distribution: "PredictiveDistribution"
    interval: float  # the chance that `low` and `high` hold the target
    target_range: float
    typical: Floats
    extents: Floats  # each feature's least value, the starts of its two tails, and its greatest

    command: ClassVar[str] = "regress"
    classes: ClassVar[tuple[str, ...]] = ()

    @property
    def interval_levels(self) -> Floats:
        """The levels of the two quantiles that end the central prediction interval."""
        return np.array([(1 - self.interval) / 2, (1 + self.interval) / 2])

    def fitted_means(self, x: Floats) -> Floats:
        """The regressor's own predictions."""
        means = np.empty(len(x))
        for part in spans(len(x), SCORED_CELLS // x.shape[1]):
            means[part] = self.estimator.predict(x[part])
        return means

    def predictive(self, x: Floats) -> "RowDistributions":
        """The distribution of the target in each row. No row may be one that is dropped."""
        return self.distribution.at(x, self.fitted_means(x))

    def warn_of_extrapolation(self, x: Floats) -> None:
        """Far from the fitted rows a kernel fit goes flat, and a linear one runs on unchecked."""
        least, low_tail, high_tail, greatest = self.extents
        margin = FAR_SHARE_OF_RANGE * (greatest - least)
        floor = least - np.maximum(margin, FAR_TAIL_LENGTHS * (low_tail - least))
        ceiling = greatest + np.maximum(margin, FAR_TAIL_LENGTHS * (greatest - high_tail))
        is_number = ~categories_among(self.schema.features)
        far = ((x < floor) | (x > ceiling)) & is_number & (least < greatest)
        for column in np.flatnonzero(far.any(axis=0)):
            name, rows = self.schema.names[column], np.flatnonzero(far[:, column])
            low, high, first = (
                self.schema.text(name, value)
                for value in (least[column], greatest[column], x[rows[0], column])
            )
            message = (
                f"{name!r} is far outside the fitted range of {low} to {high}, "
                "so the prediction and its interval are an extrapolation"
            )
            warn_rows(len(rows), message, first)

    def try_out(self) -> None:
        """Predicts one row, which fails if the parts of a file do not fit together."""
        self.predictive(np.zeros((1, len(self.schema.features)))).quantiles(self.interval_levels)


def fit_regressor(
    data: TrainingData[RegressionSample], spec: Spec, interval: float
) -> RegressorModel:
    """Fits the model that the spec names, and then a distribution to its held-out residuals."""
    from densify._core.regressors.distribution import fit_distribution

    sample = with_counted_duplicates_grouped(data.sample)
    if np.ptp(sample.y) > 0 and informative(sample).any():
        fit = REGRESSORS.fit(sample, spec)
    else:
        fit = baseline.fit(sample, baseline.Options())
    settings, chosen = resolved_settings(spec, fit.chosen)
    return RegressorModel(
        data.schema,
        data.target,
        spec.name,
        settings,
        chosen,
        fit.trials,
        sample.size,
        fit.regressor,
        fit_distribution(sample, fit),
        interval,
        float(np.ptp(sample.y)),
        typical_values(sample),
        _extents(sample),
    )


def _extents(sample: RegressionSample) -> Floats:
    tails = [sample.weights.quantiles(own, (TAIL_SHARE, 1 - TAIL_SHARE)) for own in sample.x.T]
    return np.vstack([np.fmin.reduce(sample.x), np.transpose(tails), np.fmax.reduce(sample.x)])
