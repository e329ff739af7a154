"""Regressors in Python."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from densify._api.inputs import Missing, Names, TargetTable
from densify._api.supervised import Folds, Supervised, indexed_like
from densify._core.arrays import Bools, Floats
from densify._core.regressors.distribution import RowDistributions
from densify._core.workers import using_workers
from densify._data.supervised import numeric_rows
from densify._errors import DensifyError, OptionError
from densify._evaluation.regression import Regression
from densify._io.frames import as_frame
from densify._models.registry import REGRESSORS
from densify._models.regressors import RegressorModel
from densify._options.catalogue.classifiers import MODEL_SETTINGS
from densify._options.catalogue.evaluation import (
    ABOVE,
    DEFAULT_INTERVAL,
    INTERVAL,
    QUANTILE_LEVELS,
    REGRESSION_REPORT,
)
from densify._options.catalogue.general import JOBS, SEED
from densify._options.settings import make_spec, parsed
from densify._reports.regressors import NumberColumns, regressor_report
from densify._reports.study import Training

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Report = Literal[
    "rows", "metrics", "calibration", "importance", "coefficients", "tuning", "summary"
]


class Regressor(Supervised):
    """The distribution of a numeric target, given a row. `fit_regressor` and `load` make one.

    Rows to predict are a DataFrame, an Arrow table or an array, with the fitted columns. One that
    `missing="drop"` drops gives NaN.
    """

    _model: RegressorModel

    def __init__(self, model: RegressorModel, jobs: int | None = None) -> None:
        super().__init__(model, jobs)
        self._learner = Regression(model.interval)

    def __repr__(self) -> str:
        return f"<densify.Regressor {self._described(REGRESSORS, repr(self._model.target))}>"

    def predict(self, x: Any) -> Floats:
        """The conditional mean of each row.

        Args:
            x: The rows to predict.
        """
        return self._for_each_row(x, lambda predictive, _: predictive.mean)

    def quantile(self, x: Any, levels: float | Sequence[float]) -> Floats:
        """Conditional quantiles, with one row per row of x and one column per level.

        Args:
            x: The rows to predict.
            levels: Shares above 0 and below 1, such as [0.05, 0.95].
        """
        chosen = np.array(QUANTILE_LEVELS.value(levels))
        return self._for_each_row(x, lambda predictive, _: predictive.quantiles(chosen))

    def cdf(self, x: Any, y: Any) -> Floats:
        """For each row, the chance of a target of at most y.

        Args:
            x: The rows to predict.
            y: One number, or one for each row.
        """

        def chances(predictive: RowDistributions, usable: Bools) -> Floats:
            try:
                values = np.broadcast_to(np.asarray(y, float), usable.shape)[usable]
            except (TypeError, ValueError):
                raise DensifyError("y must be one number, or one for each row of x") from None
            return np.where(np.isnan(values), np.nan, predictive.cdf(np.nan_to_num(values)))

        return self._for_each_row(x, chances)

    def sample(self, x: Any, seed: int = 0) -> Floats:
        """One random target for each row, from its conditional distribution.

        Args:
            x: The rows to draw for.
            seed: The source of the randomness.
        """
        rng = np.random.default_rng(SEED.value(seed))
        return self._for_each_row(x, lambda predictive, _: predictive.draw(rng))

    def explain(self, x: Any) -> "DataFrame":
        """Each row's prediction, its interval and its `reason`, as `--explain` gives them.

        Args:
            x: The rows to explain.
        """
        with using_workers(self._jobs):
            results = self._rows(self._study(x), NumberColumns(explain=True))
        return indexed_like(as_frame(results), x)

    def summary(self) -> "DataFrame":
        """What was fitted and chosen, as `--report summary` gives it."""
        return self.report("summary")

    def report(
        self,
        name: Report,
        x: Any = None,
        y: Any = None,
        *,
        levels: float | Sequence[float] | None = None,
        above: float | None = None,
        weights: Any = None,
        counts: Any = None,
        group: Any = None,
        folds: Folds | None = None,
        seed: int | None = None,
    ) -> "DataFrame":
        """The table of `densify regress --report NAME`.

        Args:
            name: The report.
            x: The rows to score. Without them, the training rows are cross-validated.
            y: Their targets. Without it, x must hold the target's column.
            levels: For the rows, adds these quantiles.
            above: For the rows, adds the chance of a target above this.
            weights: Relative weights of the rows x: an array, or a column's name.
            counts: How many identical rows each row of x stands for.
            group: The subjects of the rows x, for standard errors.
            folds: Without x, the number of folds, or "loo".
            seed: The source of the randomness in folds and shuffles.
        """
        report = REGRESSION_REPORT.value(name)
        asked = parsed([QUANTILE_LEVELS, ABOVE], {"levels": levels, "above": above})
        columns = NumberColumns(asked["levels"] or (), asked["above"])
        if report != "rows" and columns != NumberColumns():
            raise OptionError("levels= and above= add columns to the rows; use report('rows')")
        roles = {"weights": weights, "counts": counts, "group": group}
        with using_workers(self._jobs):
            study = self._study(x, y, roles, folds, seed)
            if report == "rows":
                return indexed_like(as_frame(self._rows(study, columns)), x)
            return as_frame(regressor_report(report, study))

    def plot(
        self,
        report: Report = "rows",
        x: Any = None,
        y: Any = None,
        *,
        title: str | None = None,
        xlabel: str | None = None,
        ylabel: str | None = None,
    ) -> "Figure":
        """The picture of `densify regress --figure`, as a matplotlib Figure.

        Args:
            report: The report to draw. The rows give the fitted curve on one feature, and
                otherwise predicted against observed; a few rows x give their densities.
            x: The rows to draw or to score; by default the training rows.
            y: Their targets. Without it, x may hold the target's column.
            title: A title for the figure.
            xlabel: A label for its horizontal axis.
            ylabel: A label for its vertical axis.
        """
        from densify._display.charts.regression import regressor_charts
        from densify._display.pictures import Captions, figure_of

        name = REGRESSION_REPORT.value(report)
        with using_workers(self._jobs):
            study = self._study(x, y)
            table = None if name == "rows" else regressor_report(name, study)
            charts = regressor_charts(study, name, table)
        return figure_of(charts, Captions(title, xlabel, ylabel))

    def _for_each_row(self, x: Any, answer: Callable[[RowDistributions, Bools], Floats]) -> Floats:
        """`answer` gets the distribution of the usable rows, and which rows those are."""
        model = self._model
        with using_workers(self._jobs):
            matrix = model.schema.matrix(self._table(x))
            usable = model.schema.usable(matrix)
            model.warn_of_extrapolation(matrix)
            found = answer(model.predictive(matrix[usable]), usable)
        answers = np.full((len(matrix), *found.shape[1:]), np.nan)
        answers[usable] = found
        return answers


def fit_regressor(
    x: Any,
    y: Any,
    *,
    model: str = "kernel-machine",
    interval: float = DEFAULT_INTERVAL,
    weights: Any = None,
    counts: Any = None,
    group: Any = None,
    time: Any = None,
    date_format: str | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    missing: Missing | None = None,
    k: int | Literal["auto"] | None = None,
    vote: Literal["uniform", "distance"] | None = None,
    distance: Literal["euclidean", "manhattan", "chebyshev", "cosine"] | None = None,
    scale: Literal["standard", "none", "whiten", "auto", "learned"] | None = None,
    alpha: float | None = None,
    bandwidth: float | Literal["auto"] | None = None,
    kernel: str | None = None,
    schedule: Literal["edge", "volume"] | None = None,
    tolerance: float | None = None,
    l2: float | Literal["auto"] | None = None,
    degree: int | None = None,
    rbf: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Regressor:
    """Fits the conditional distribution of the numbers y, given the rows x.

    A setting that is None keeps the model's default.

    Args:
        x: The rows: a DataFrame, an Arrow table or an array.
        y: Their targets, or the name of the column of x that holds them.
        model: kernel-machine, knn, parzen (Nadaraya–Watson), linear or baseline; or a spec, such
            as "knn:k=5".
        interval: The chance that the target lies from `low` to `high`, in the reports.
        weights: Relative weights of the rows: an array, or a column's name.
        counts: How many identical rows each stands for: an array, or a column's name.
        group: Subjects whose rows are held out together: an array, or names of columns.
        time: Held-out rows are predicted from earlier ones: an array, or a column's name.
        date_format: How dates are written: dmy, mdy, ymd, or codes such as %d.%m.%Y.
        columns: The columns to use as features.
        exclude: Columns to leave out.
        categorical: Columns to read as categories.
        missing: What to do with a row that has a missing value: impute, drop or error.
        k: (knn) The number of neighbours, or "auto".
        vote: (knn) With "distance", each neighbour is weighted by 1/distance.
        distance: (knn) How distance is measured.
        scale: (knn, parzen) The units in which it is measured.
        alpha: (knn, parzen) Sets k to alpha √n, or the bandwidth to alpha / √n.
        bandwidth: (parzen) The width of the kernel in the units of `scale`, or "auto".
        kernel: (parzen) The shape of the kernel.
        schedule: (parzen) How `alpha` shrinks the bandwidth with n.
        tolerance: (parzen) The relative error allowed on every kernel sum; 0 is exact.
        l2: (linear) The strength of a ridge penalty, or "auto".
        degree: (linear) Adds powers and products of the columns, up to this degree.
        rbf: (linear) Adds this many radial basis functions.
        seed: The source of the randomness in the folds of `report`.
        jobs: Worker threads; by default one for each core.
    """
    given = dict(locals())
    spec = make_spec(REGRESSORS, model, {own.name: given.get(own.name) for own in MODEL_SETTINGS})
    learner = Regression(**parsed([INTERVAL], given))
    seed, jobs = parsed([SEED, JOBS], given).values()
    with using_workers(jobs):
        own = TargetTable.of(x, y, given)
        data = numeric_rows(own.table, own.target, own.columns, own.roles)
        regressor = Regressor(learner.fit(data, spec), jobs)
    regressor._training, regressor._seed = Training(data, spec, own.roles), seed
    return regressor
