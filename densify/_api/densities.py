"""Densities in Python."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from densify._api.base import Fitted
from densify._core.answers.quantiles import quantiles
from densify._core.arrays import Array, Floats
from densify._core.workers import using_workers
from densify._data.results import Results, stacked
from densify._data.schema import ColumnChoice
from densify._data.table import Table
from densify._data.transforms import Axis, TransformChoice
from densify._errors import DensifyError, OptionError
from densify._feedback import counted
from densify._io.frames import as_column, as_frame, as_table, with_column, with_role
from densify._models.densities import scoring
from densify._models.densities.advice import advise
from densify._models.densities.fitting import DensityData, density_data
from densify._models.densities.model import DensityModel
from densify._models.densities.points import grid_axes
from densify._models.densities.registry import DENSITIES
from densify._models.densities.scoring import DensityScorer
from densify._options import parsers
from densify._options.catalogue.answers import ANSWERS, BAND, LEVELS
from densify._options.catalogue.densities import GRID, LOWEST, TRANSFORM_SETTINGS
from densify._options.catalogue.general import COLUMN_SETTINGS, JOBS, SEED
from densify._options.settings import Setting, make_spec, parsed, word_setting
from densify._reports.densities import answer, require_answerable

if TYPE_CHECKING:
    from pandas import DataFrame

Names = str | Sequence[str]
Missing = Literal["drop", "impute", "error"]
MOST_COLUMNS_SHOWN = 8
_COUNT = Setting("n", parsers.whole(1), "", "")
_REPORT = word_setting("report", ("rows", *ANSWERS, "summary"), "")


class Density(Fitted):
    """A fitted density, or one for each group. `fit_parzen`, `fit_knn_density` and `load` make one.

    A query is an array or a table, and a row with a gap gives NaN. With groups, each row needs its
    group: as a column of the query, or as `by`, which is one label or a label for each row.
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
        """p(x) for each row, in the data's own units."""
        return self._score(x, by)["density"]

    def log_density(self, x: Any, *, by: Any = None) -> Floats:
        """log p(x), which stays right where p(x) underflows."""
        return self._score(x, by)["log_density"]

    def cdf(self, x: Any, *, by: Any = None) -> Floats:
        """The share of the mass at or below each value, on one column."""
        return self._score(x, by, cdf=True)["cdf"]

    def leave_one_out(self) -> Floats:
        """log p(x) for each row that was given to fit, with that row left out."""
        with using_workers(self._jobs):
            return stacked(list(self._own_rows(DensityScorer(self._model), loo=True)))[
                "log_density"
            ]

    def quantile(self, levels: float | Sequence[float]) -> Any:
        """The inverse of `cdf`: a value for one level, or an array for several.

        Dates come as datetime64, and clock times as hours. With groups, it gives the DataFrame of
        `report("quantiles")`.
        """
        if self._model.by is not None:
            return self.report("quantiles", levels=levels)
        chosen = np.array(LEVELS.value(levels))
        require_answerable("quantiles", self._model.schema.names, None)
        with using_workers(self._jobs):
            values = quantiles(self._model.estimates[0].transformed("quantiles"), chosen)
        values = _with_dates(values, self._model.transform.axes[0])
        return values[0] if isinstance(levels, Real) else values

    def sample(self, n: int, seed: int = 0) -> Any:
        """n random rows: an array of shape (n,) for one column, and (n, d) for several.

        With groups (n rows for each), or with dates among several columns, it gives a DataFrame.
        """
        model, axes = self._model, self._model.transform.axes
        n, seed = _COUNT.value(n), SEED.value(seed)
        if model.by is not None or (len(axes) > 1 and any(map(_holds_dates, axes))):
            return as_frame(stacked(list(scoring.draws(model, n, seed))))
        drawn = np.vstack([rows for _, rows in scoring.drawn_rows(model, n, seed)])
        return drawn if len(axes) > 1 else _with_dates(drawn[:, 0], axes[0])

    def summary(self) -> "DataFrame":
        """What was fitted, as `--report summary` gives it."""
        return as_frame(self._model.summary())

    def report(
        self,
        name: Literal["rows", "quantiles", "modes", "regions", "summary"],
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

        "rows" scores x, a `grid`, or else the fitted rows, and takes the keywords after `levels`.
        """
        name, model = _REPORT.value(name), self._model
        asked = parsed(
            [LEVELS, GRID, BAND, LOWEST],
            {"levels": levels, "grid": grid, "band": band, "lowest": lowest},
        )
        require_answerable(name, model.schema.names, asked["levels"])
        places = [given for given in (x, grid, loo or None) if given is not None]
        if name != "rows" and (places or cdf or band or lowest):
            raise OptionError(f"the {name} report takes no rows to score; use report('rows')")
        if len(places) > 1:
            raise OptionError("x, grid= and loo= each say which rows to give; choose one")
        with using_workers(self._jobs):
            if name == "summary":
                return self.summary()
            if name != "rows":
                return as_frame(answer(model, name, asked["levels"]))
            scorer = DensityScorer(model, cdf, asked["lowest"], asked["band"])
            if x is not None:
                scored = scoring.score_query(scorer, [self._query(x)])
            elif grid is not None:
                scored = scoring.score_grid(scorer, grid_axes(model, asked["grid"]))
            else:
                scored = self._own_rows(scorer, loo)
            if lowest is not None:
                return as_frame(scoring.least_likely(scored, asked["lowest"]))
            return as_frame(stacked(list(scored)))

    def _score(self, x: Any, labels: Any, cdf: bool = False) -> Results:
        table, by = self._query(x), self._model.by
        if by is None and labels is not None:
            raise OptionError("this density has no groups; fit it with by=")
        if by is not None:
            table = _with_groups(table, by, labels)
        with using_workers(self._jobs):
            return scoring.score_table(DensityScorer(self._model, cdf), table)

    def _own_rows(self, scorer: DensityScorer, loo: bool) -> Iterator[Results]:
        model, data = self._model, self._data
        if data is None:
            raise OptionError("a loaded density does not hold its input; give it rows to score")
        shown = model.coordinates(data.x)
        if data.by is not None:
            labels = np.array([*data.group_names, ""], object)[data.named_groups]
            shown = Results.of({data.by: labels}).beside(shown)
        return scoring.score_rows(scorer, data.own_rows(model, shown, loo))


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
    """Fits a Parzen density to an array of shape (n, d) or (n,), or to a DataFrame.

    The keywords are the options of `densify parzen`. `weights`, `counts` and `by` each take an
    array or the name of a column. `bounds` is (low, high), or one such pair per column, with None
    for an open end. `log=True` and a bare number for `period` apply to every column.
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
    reading |= {"period": period, "point_mass": point_mass, "date_format": date_format}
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

    The keywords are the options of `densify knn-density`, and are given as to `fit_parzen`.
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
    table, named = as_table(x), {}
    for role, given in roles.items():
        table, named[role] = with_role(table, role, given)
    with using_workers(jobs):
        data = density_data(
            table, choice, **named, kinds=kinds, takes_point_mass="point_mass" in reading
        )
        data.require_within_bounds(table, spec)
        advise(data, spec, named.get("weights"))
        return Density(data.fit(spec), jobs, data)


def _with_groups(table: Table, by: str, labels: Any) -> Table:
    """The query, with the column of its groups."""
    own = table.lookup(by)
    if labels is None:
        if own is None:
            raise DensifyError(f"the data has no column {by!r} for its group; add it, or give by=")
        return table
    if own is not None:
        raise OptionError(f"the data has its own column {by!r}; leave it out, or leave out by=")
    column = as_column([labels] * len(table) if np.ndim(labels) == 0 else labels)
    return with_column(table, by, column)[0]


def _holds_dates(axis: Axis) -> bool:
    return axis.unit in ("date", "timestamp")


def _with_dates(values: Floats, axis: Axis) -> Array:
    return np.array(axis.column(values).texts(), "datetime64") if _holds_dates(axis) else values
