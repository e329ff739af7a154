"""The tables that are asked of a regressor: its predictions, its scores and its coefficients."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Floats
from densify._core.protocols import LinearRegressor
from densify._core.sample import RegressionSample
from densify._core.weights import RowWeights
from densify._data.results import Results
from densify._data.supervised import Targets
from densify._errors import DensifyError
from densify._evaluation.regression import LEVELS, METRICS, ErrorTotals, RegressionOutcome
from densify._evaluation.uncertainty import UPPER_POINT
from densify._models.regressors import RegressorModel
from densify._models.supervised import shown
from densify._options.parsers import number_text
from densify._reports import fitted
from densify._reports.explanations import mean_explanations
from densify._reports.study import Study
from densify._setting_names import setting

RegressorStudy = Study[RegressorModel, RegressionOutcome]


@dataclass(frozen=True)
class NumberColumns:
    """The columns that are written beside each row."""

    levels: tuple[float, ...] = ()
    above: float | None = None
    explain: bool = False

    def __call__(
        self, model: RegressorModel, x: Floats, targets: Targets, weights: RowWeights
    ) -> tuple[Results, ErrorTotals]:
        usable = model.schema.usable(x)
        predictive, y = model.predictive(x[usable]), targets.given[usable]
        low, high, *others = predictive.quantiles(np.r_[model.interval_levels, self.levels]).T
        found = {"predicted": predictive.mean, "low": low, "high": high}
        for level, quantiles in zip(self.levels, others, strict=True):
            found[f"q_{number_text(level)}"] = quantiles
        if self.above is not None:
            found["p_above"] = 1 - predictive.cdf(np.full(len(y), self.above))
        if targets.has_column:
            found["cdf"] = np.where(np.isnan(y), np.nan, predictive.cdf(np.nan_to_num(y)))

        columns = {name: np.full(len(x), np.nan) for name in found}
        for name, values in found.items():
            columns[name][usable] = values
        table = Results.of(columns)
        if self.explain:
            table = table.beside(mean_explanations(model, x))
        scored = targets.values[usable], predictive.mean, low, high, weights.take(usable)
        return table, ErrorTotals.of(*scored)


def regressor_report(name: str, study: RegressorStudy) -> Results:
    """Any report but the rows."""
    if name == "summary":
        return fitted.summary(study.model, {"interval": shown(study.model.interval)})
    if name == "tuning":
        return fitted.tuning(study.model)
    if name == "coefficients":
        return _coefficients(study.model, study.training_sample("coefficients"))
    if name == "importance":
        return study.test.importance()
    outcome = study.test.outcome
    if name == "calibration":
        return Results.of({"level": LEVELS, "observed": outcome.observed_shares()}, exact=["level"])
    return Results.of({metric: [outcome.metric(metric)] for metric in METRICS})


def _coefficients(model: RegressorModel, sample: RegressionSample) -> Results:
    """Each term's estimate, with Student's t test and a 95% confidence interval."""
    from scipy.special import stdtr, stdtrit

    if not isinstance(model.estimator, LinearRegressor):
        raise DensifyError(
            f"coefficients need {setting('model', 'linear')}; "
            "there are none for other models, or if no feature varies"
        )
    terms, estimates, errors, freedom = model.estimator.estimates(sample)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = estimates / errors
    reach = stdtrit(freedom, UPPER_POINT) * errors
    return Results.of(
        {
            "term": np.array([term.name for term in terms], object),
            "estimate": estimates,
            "se": errors,
            "t": t,
            "p_value": 2 * stdtr(freedom, -np.abs(t)),
            "ci_low": estimates - reach,
            "ci_high": estimates + reach,
            "reference": np.array([term.reference for term in terms], object),
        }
    )
