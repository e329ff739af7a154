"""Kernel density estimates and k-nearest-neighbour densities in Python."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from densify._api.base import Fitted
from densify._api.inputs import Missing, Names, with_roles
from densify._core.arrays import Array, Floats
from densify._core.workers import using_workers
from densify._data.results import Results, stacked
from densify._data.schema import ColumnChoice
from densify._data.table import Table
from densify._data.transforms import ColumnScale, TransformChoice
from densify._errors import DensifyError, OptionError
from densify._feedback import counted, listed
from densify._io.frames import as_column, as_frame, as_table, with_column, with_role
from densify._models.densities import scoring
from densify._models.densities.advice import advise, advise_of_cdf
from densify._models.densities.fitting import DensityData, density_data
from densify._models.densities.model import DENSITIES, DensityModel
from densify._models.densities.scoring import DensityScorer
from densify._options import parsers
from densify._options.catalogue.densities import (
    ANSWERS,
    BAND,
    GRID,
    LEVELS,
    LOWEST,
    TRANSFORM_SETTINGS,
)
from densify._options.catalogue.general import COLUMN_SETTINGS, JOBS, SEED
from densify._options.settings import Setting, make_spec, parsed, word_setting
from densify._reports import densities as reports
from densify._reports.densities import DensityRequest

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Report = Literal["rows", "quantiles", "modes", "regions", "clusters", "summary"]
MOST_COLUMNS_SHOWN = 8
_COUNT = Setting("n", parsers.whole(1), "", "")
_REPORT = word_setting("report", ("rows", *ANSWERS, "summary"), "")


class Density(Fitted):
    """A fitted density, or one for each group. `fit_parzen`, `fit_knn_density` and `load` make one.

    A query is an array or a table, and a row with a missing value gives NaN. With groups, each row
    needs its group: in the query's own columns, or as `by`.
    """

    _model: DensityModel

    def __init__(
        self, model: DensityModel, jobs: int | None = None, data: DensityData | None = None
    ) -> None:
        super().__init__(model, jobs)
        self._data = data

    def __repr__(self) -> str:
        model = self._model
        axes = zip(model.schema.names, model.transform.axes, strict=True)
        columns = [f"{name!r} {axis.description()}".strip() for name, axis in axes]
        if len(columns) > MOST_COLUMNS_SHOWN:
            columns = [counted(len(columns), "column")]
        fitted = model.described(0)
        if model.by is not None:
            rows = counted(sum(estimate.size for estimate in model.estimates), "row")
            fitted = f"{rows} in {counted(len(model.groups), 'group')} by {model.by!r}"
        return f"<Density: {model.command} on {', '.join(columns)}; {fitted}>"

    def density(self, x: Any, *, by: Any = None) -> Floats:
        """p(x) for each row, in the data's own units.

        Args:
            x: The points, as an array or a table.
            by: With groups, one label or a label for each row. Groups by several columns take a
                tuple of labels, or a table of them.
        """
        return self._score(x, by)["density"]

    def log_density(self, x: Any, *, by: Any = None) -> Floats:
        """log p(x), which stays right where p(x) underflows. `x` and `by` are as for `density`."""
        return self._score(x, by)["log_density"]

    def cdf(self, x: Any, *, by: Any = None) -> Floats:
        """The share of the mass at or below each value. `x` and `by` are as for `density`."""
        return self._score(x, by, cdf=True)["cdf"]

    def leave_one_out(self) -> Floats:
        """log p(x) for each row that was given to fit, with that row left out."""
        return self._table(DensityRequest(loo=True))["log_density"]

    def quantile(self, levels: float | Sequence[float]) -> Any:
        """The values of one column below which given shares of the mass lie.

        Dates come as datetime64, and clock times as hours. A period is cut open where the density
        is lowest. With groups, it gives the DataFrame of `report("quantiles")`.

        Args:
            levels: One share, which gives one value, or several, which give an array.
        """
        if self._model.by is not None:
            return self.report("quantiles", levels=levels)
        request = self._checked(DensityRequest("quantiles", LEVELS.value(levels)))
        with using_workers(self._jobs):
            values = reports.quantile_values(self._model, 0, request.chosen_levels)
        values = _with_dates(values, self._model.transform.axes[0])
        return values[0] if isinstance(levels, Real) else values

    def sample(self, n: int, seed: int = 0) -> Any:
        """Random rows: an array of shape (n,) for one column, and (n, d) for several.

        With groups, or with dates among several columns, it gives a DataFrame.

        Args:
            n: How many rows to draw, from each group.
            seed: The seed of the draws.
        """
        model, axes = self._model, self._model.transform.axes
        n, seed = _COUNT.value(n), SEED.value(seed)
        request = self._checked(DensityRequest(sample=n, seed=seed))
        if model.by is not None or (len(axes) > 1 and any(map(_holds_dates, axes))):
            return as_frame(self._table(request))
        drawn = np.vstack([rows for _, rows in reports.draws(model, n, seed)])
        return drawn if len(axes) > 1 else _with_dates(drawn[:, 0], axes[0])

    def summary(self) -> "DataFrame":
        """What was fitted, as `--report summary` gives it."""
        return as_frame(self._model.summary())

    def report(
        self,
        name: Report,
        x: Any = None,
        *,
        levels: float | Sequence[float] | None = None,
        grid: int | str | None = None,
        loo: bool = False,
        cdf: bool = False,
        band: float | None = None,
        lowest: int | None = None,
    ) -> "DataFrame":
        """The table that `--report` gives.

        Args:
            name: "rows" gives each row its density, and "clusters" the distinct mode that it
                climbs to. "quantiles", "modes", "regions" and "summary" describe the estimate.
            x: The rows for "rows" or "clusters". By default, the fitted ones.
            levels: The shares of the mass, for "quantiles" or "regions".
            grid: In place of x, a grid: "N" or "LO:HI:N", for all columns or for each.
            loo: Score each fitted row with that row left out.
            cdf: Add the share of the mass at or below each row, on one column.
            band: Add confidence intervals at this level, to densities, the cdf or quantiles.
            lowest: Give only this many rows, the least likely.
        """
        asked = {"levels": levels, "grid": grid, "band": band, "lowest": lowest}
        request = _request(name, asked, loo=loo, cdf=cdf)
        return as_frame(self._table(request, x))

    def geojson(
        self,
        name: Literal["regions", "modes"] = "regions",
        *,
        levels: float | Sequence[float] | None = None,
    ) -> dict[str, Any]:
        """A report on two columns as a GeoJSON FeatureCollection, with its rows as properties.

        Args:
            name: "regions" gives a MultiPolygon for each region, and "modes" a Point for each mode.
            levels: The shares of the mass that the regions hold.
        """
        from densify._io.geojson import feature_collection

        request = self._checked(_request(name, {"levels": levels}))
        request.require_shapes(self._model.schema.names)
        with using_workers(self._jobs):
            table, shapes = reports.features(self._model, request)
        return dict(json.loads(feature_collection(table, shapes, None)))

    def plot(
        self,
        report: Report = "rows",
        *,
        levels: float | Sequence[float] | None = None,
        grid: int | str | None = None,
        cdf: bool = False,
        band: float | None = None,
        title: str | None = None,
        xlabel: str | None = None,
        ylabel: str | None = None,
    ) -> "Figure":
        """The picture that `--figure` draws: a curve on one column, and a map on two.

        Args:
            report: "quantiles", "modes", "regions" or "clusters" marks those in the picture.
            levels: The shares of the mass, for "quantiles" or "regions".
            grid: "LO:HI:N", for all columns or for each, sets the ends of the axes.
            cdf: Draw the distribution function.
            band: Shade a pointwise confidence interval at this level.
            title: In place of the usual title.
            xlabel: In place of the usual label of the horizontal axis.
            ylabel: The same for the vertical axis.
        """
        from densify._display.charts.density import density_charts
        from densify._display.charts.framing import require_drawable
        from densify._display.pictures import Captions, figure_of

        model = self._model
        request = _request(report, {"levels": levels, "grid": grid, "band": band}, cdf=cdf)
        request.require_consistent(model.command, has_query=False, is_pictured=True)
        request.require_columns(model.schema.names, model.transform)
        require_drawable(model.schema.features)
        with using_workers(self._jobs):
            table = None
            if request.report not in reports.REPORTS_OF_ROWS:
                (table,) = reports.report(model, request, partial(self._scored_rows, None, False))
            charts = density_charts(model, request.grid, cdf, request.band, request.report, table)
        return figure_of(charts, Captions(title, xlabel, ylabel))

    def _checked(self, request: DensityRequest, has_query: bool = False) -> DensityRequest:
        request.require_consistent(self._model.command, has_query)
        request.require_columns(self._model.schema.names, self._model.transform)
        return request

    def _table(self, request: DensityRequest, x: Any = None) -> Results:
        if request.report == "summary" and x is not None:
            raise OptionError("the summary report takes no rows to score; use report('rows')")
        self._checked(request, has_query=x is not None)
        with using_workers(self._jobs):
            rows = partial(self._scored_rows, x, request.loo)
            return stacked(list(reports.report(self._model, request, rows)))

    def _scored_rows(self, x: Any, loo: bool, scorer: DensityScorer) -> Iterable[Results]:
        if x is not None:
            return scoring.score_query(scorer, [self._query(x)])
        model, data = self._model, self._data
        if data is None:
            raise OptionError("a loaded density does not hold its input; give it rows to score")
        shown = data.grouping.labels(data.named_groups).beside(model.coordinates(data.x))
        return scoring.score_rows(scorer, data.own_rows(model, shown, loo))

    def _score(self, x: Any, labels: Any, cdf: bool = False) -> Results:
        model = self._model
        table = _with_groups(self._query(x), model.grouping.columns, labels)
        with using_workers(self._jobs):
            features = model.matrix(table)
            scored = scoring.score_matrix(DensityScorer(model, cdf), table, features)
            if cdf:
                advise_of_cdf(model, features[:, 0])
        return scored


def _request(name: str, asked: Mapping[str, Any], **switches: bool) -> DensityRequest:
    values: dict[str, Any] = parsed([LEVELS, GRID, BAND, LOWEST], asked) | switches
    return DensityRequest(_REPORT.value(name), **values)


def fit_parzen(
    x: Any,
    *,
    bandwidth: float | Sequence[float] | str = "auto",
    kernel: str = "gaussian",
    weights: Any = None,
    counts: Any = None,
    by: Any = None,
    bounds: Any = None,
    log: Names | bool = False,
    period: Mapping[str, float] | float | str | None = None,
    point_mass: Any = None,
    geo: Names | bool = False,
    date_format: str | None = None,
    adaptive: bool = False,
    covariance: Literal["diagonal", "full"] = "diagonal",
    alpha: float | None = None,
    schedule: Literal["edge", "volume"] = "edge",
    tolerance: float = 1e-4,
    columns: Names | None = None,
    exclude: Names | None = None,
    missing: Missing = "drop",
    seed: int = 0,
    jobs: int | None = None,
) -> Density:
    """Fits a kernel density estimate (Parzen windows), as `densify parzen` does.

    Args:
        x: An array of shape (n, d) or (n,), or a table.
        bandwidth: The kernel's width: one number, one for each column, or a rule. The rules are
            "auto", "scott", "silverman", "sj" (Sheather-Jones), and "lscv" or "mlcv"
            (least-squares or likelihood cross-validation).
        kernel: "gaussian", "epanechnikov", "biweight", "triangular", "cosine", "exponential",
            "tophat" or "hypercube".
        weights: The relative weight of each row: an array, or a column's name.
        counts: How many identical rows each stands for: an array, or a column's name.
        by: Fit a density to each group: an array of labels, a column's name, or a list of names.
        bounds: Hard limits (low, high), or one such pair for each column. None is an open end.
        log: The columns to estimate on a log scale, or True for all.
        period: The period at which columns wrap around, by name, or one number for all.
        point_mass: A value, such as 0, whose rows are kept apart and not smoothed.
        geo: The names of the longitude and the latitude, in degrees, or True if x is just those
            two. The kernel is then von Mises-Fisher, the bandwidth is in km, and densities are
            per km².
        date_format: How dates are written: "dmy", "mdy", "ymd", or codes such as "%d.%m.%Y".
        adaptive: Widen the kernels where rows are sparse, by Abramson's square-root law.
        covariance: "full" tilts the kernel with the correlations of the columns.
        alpha: In place of a bandwidth, use alpha/√n.
        schedule: With alpha, whether the kernel's "edge" or its "volume" shrinks as 1/√n.
        tolerance: The relative error allowed in a density on many rows. 0 is exact.
        columns: The columns to fit. By default, every numeric one.
        exclude: Columns to leave out.
        missing: For a row with a missing value: "drop" it, "impute" medians, or raise an "error".
        seed: Accepted as by every model. This fit draws no random numbers.
        jobs: The most threads to use. By default, one for each core.
    """
    settings = {
        "bandwidth": bandwidth,
        "kernel": kernel,
        "bounds": bounds,
        "adaptive": adaptive,
        "covariance": covariance,
        "alpha": alpha,
        "schedule": schedule,
        "tolerance": tolerance,
    }
    reading: dict[str, Any] = {
        "columns": columns,
        "exclude": exclude,
        "missing": missing,
        "log": log,
    }
    reading |= {"period": period, "point_mass": point_mass, "geo": geo, "date_format": date_format}
    roles = {"weights": weights, "counts": counts, "by": by}
    return _fit("parzen", x, settings, reading | {"seed": seed, "jobs": jobs}, roles)


def fit_knn_density(
    x: Any,
    *,
    k: int | None = None,
    alpha: float | None = None,
    distance: Literal["euclidean", "manhattan", "chebyshev"] = "euclidean",
    scale: Literal["none", "standard"] = "none",
    counts: Any = None,
    by: Any = None,
    log: Names | bool = False,
    date_format: str | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    missing: Missing = "drop",
    seed: int = 0,
    jobs: int | None = None,
) -> Density:
    """Fits a k-nearest-neighbour density, which ranks rows but does not have mass 1.

    Args:
        x: An array of shape (n, d) or (n,), or a table.
        k: The number of neighbours.
        alpha: In place of k, use alpha √n. Without either, alpha is 1.
        distance: "euclidean", "manhattan" or "chebyshev".
        scale: "standard" divides each column by its standard deviation.
        counts: How many identical rows each stands for: an array, or a column's name.
        by: Fit a density to each group: an array of labels, a column's name, or a list of names.
        log: The columns to estimate on a log scale, or True for all.
        date_format: How dates are written: "dmy", "mdy", "ymd", or codes such as "%d.%m.%Y".
        columns: The columns to fit. By default, every numeric one.
        exclude: Columns to leave out.
        missing: For a row with a missing value: "drop" it, "impute" medians, or raise an "error".
        seed: Accepted as by every model. This fit draws no random numbers.
        jobs: The most threads to use. By default, one for each core.
    """
    settings = {"k": k, "alpha": alpha, "distance": distance, "scale": scale}
    reading: dict[str, Any] = {
        "columns": columns,
        "exclude": exclude,
        "missing": missing,
        "log": log,
    }
    reading |= {"date_format": date_format, "seed": seed, "jobs": jobs}
    return _fit("knn-density", x, settings, reading, {"counts": counts, "by": by})


def _fit(
    name: str,
    x: Any,
    settings: Mapping[str, Any],
    reading: Mapping[str, Any],
    roles: Mapping[str, Any],
) -> Density:
    # A default is no choice of the caller's, and so conflicts with no other setting.
    defaults = {own.name: own.default for own in DENSITIES[name] if isinstance(own.default, str)}
    chosen = {
        key: value
        for key, value in settings.items()
        if not (isinstance(value, str) and value == defaults.get(key))
    }
    spec = make_spec(DENSITIES, name, chosen)
    jobs = parsed([SEED, JOBS], reading)["jobs"]
    choice = ColumnChoice(**parsed(COLUMN_SETTINGS, reading))
    kinds = TransformChoice(**parsed(TRANSFORM_SETTINGS, reading))
    table, by = as_table(x), roles["by"]
    if not isinstance(by, list | tuple):
        table, by = with_role(table, "by", by)  # In the results, an array's column is named "by".
    table, role_choice = with_roles(table, {**roles, "by": by})
    with using_workers(jobs):
        data = density_data(table, choice, role_choice, kinds, "point_mass" in reading)
        data.require_within_bounds(table, spec)
        advise(table, data, spec, role_choice)
        return Density(data.fit(spec), jobs, data)


def _with_groups(table: Table, names: Sequence[str], labels: Any) -> Table:
    """The query, with the columns of its groups."""
    own = [name for name in names if table.lookup(name) is not None]
    if labels is None:
        if absent := [name for name in names if name not in own]:
            raise DensifyError(
                f"the data has no column {absent[0]!r} for its group; add it, or give by="
            )
        return table
    if not names:
        raise OptionError("this density has no groups; fit it with by=")
    if own:
        raise OptionError(f"the data has its own column {own[0]!r}; leave it out, or leave out by=")
    by_column = [labels] if len(names) == 1 else np.atleast_1d(np.array(labels, object).T).tolist()
    if len(by_column) != len(names):
        raise OptionError(f"by= needs a label for each of {listed(names)}")
    for name, given in zip(names, by_column, strict=True):
        column = as_column([given] * len(table) if np.ndim(given) == 0 else given)
        table, _ = with_column(table, name, column)
    return table


def _holds_dates(axis: ColumnScale) -> bool:
    return axis.unit in ("date", "timestamp")


def _with_dates(values: Floats, axis: ColumnScale) -> Array:
    return np.array(axis.column(values).texts(), "datetime64") if _holds_dates(axis) else values
