"""The outlier monitor in Python."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from densify._api.base import Fitted
from densify._api.inputs import Names, column_choice, with_roles
from densify._core.workers import using_workers
from densify._data.preparation import RoleChoice
from densify._data.results import Results
from densify._data.table import Table
from densify._data.transforms import TransformChoice
from densify._errors import DensifyError
from densify._feedback import counted, listed
from densify._io.frames import as_frame, as_table, with_role
from densify._models.outliers import scoring
from densify._models.outliers.model import FittedRows, OutlierModel, fit_model
from densify._options.catalogue import outliers as catalogue
from densify._options.catalogue.general import JOBS
from densify._options.settings import parsed, word_setting

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_VERDICTS = ("score", "p_value", "flagged", "reason")


class OutlierMonitor(Fitted):
    """Says which rows are outliers, and why. `fit_outliers` and `load` make one."""

    _model: OutlierModel
    _fitted: FittedRows | None = None
    _index: Any = None  # of the fitted rows

    def __repr__(self) -> str:
        model = self._model
        by = f", by {model.by.title!r}" if model.by.columns else ""
        rows = counted(model.n, "row")
        return f"<OutlierMonitor on {listed(model.schema.names)}{by}: {rows}, rate {model.rate:g}>"

    def score(self, x: Any = None, *, rate: float | None = None) -> "DataFrame":
        """The score, conformal p_value, flagged and reason of each row, with the rows' index.

        Args:
            x: New rows, as a table or an array. By default, the fitted rows, each left out in turn.
            rate: The share of ordinary rows that may be flagged, in place of the fitted one.
        """
        results = self._scored(self._at_rate(rate), x).results
        frame = as_frame(Results(_VERDICTS, results.columns[-len(_VERDICTS) :]))
        return _with_index(frame, self._index if x is None else _index_of(x))

    def summary(self) -> "DataFrame":
        """What was fitted, as `--report summary` gives it."""
        return as_frame(self._model.summary())

    def report(self, name: Literal["rows", "summary"], x: Any = None) -> "DataFrame":
        """The table that `--report` gives.

        Args:
            name: "rows" for `score(x)`, or "summary" for `summary()`.
            x: For "rows", the rows to score. By default, the fitted rows.
        """
        name = word_setting("report", catalogue.REPORTS, "").value(name)
        return self.summary() if name == "summary" else self.score(x)

    def plot(
        self,
        x: Any = None,
        *,
        rate: float | None = None,
        title: str | None = None,
        xlabel: str | None = None,
        ylabel: str | None = None,
    ) -> "Figure":
        """A matplotlib Figure of the rows with the flagged ones marked, as `--figure` draws it.

        Args:
            x: New rows, as a table or an array. By default, the fitted rows.
            rate: The share of ordinary rows that may be flagged, in place of the fitted one.
            title: Replaces the title.
            xlabel: Replaces the label of the horizontal axis.
            ylabel: Replaces the label of the vertical axis.
        """
        from densify._display.charts.outliers import Watch
        from densify._display.pictures import Captions, figure_of

        model, watch = self._at_rate(rate), Watch()
        scored = self._scored(model, x)
        watch.add(scored.x, scored.results)
        charts = watch.charts(model.schema.features, model.rate, model.transform)
        return figure_of(charts, Captions(title, xlabel, ylabel))

    def _at_rate(self, rate: float | None) -> OutlierModel:
        if rate is None:
            return self._model
        return replace(self._model, rate=catalogue.RATE.value(rate))

    def _scored(self, model: OutlierModel, x: Any) -> scoring.Scored:
        with using_workers(self._jobs):
            if x is not None:
                (scored,) = scoring.score_batches(model, [self._query(x)])
                return scored
            if (fitted := self._fitted) is None:
                raise DensifyError(
                    "a loaded monitor does not hold the fitted rows; give rows to score"
                )
            scoring.warn_of_unreachable_rate(model, fitted=True)
            return scoring.Scored(scoring.fitted_verdicts(model, fitted), fitted.x, fitted.groups)


def fit_outliers(
    x: Any,
    *,
    rate: float = catalogue.DEFAULT_RATE,
    columns: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    missing: Literal["drop", "error"] | None = None,
    log: Names | bool | None = None,
    period: Mapping[str, float] | float | str | None = None,
    date_format: str | None = None,
    counts: Any = None,
    by: Any = None,
    jobs: int | None = None,
) -> OutlierMonitor:
    """Fits an outlier monitor: a robust kernel density estimate, with conformal p-values.

    Args:
        x: A table of numbers and categories, which may have missing values, or an array.
        rate: The share of ordinary rows that may be flagged.
        columns: The columns to use. By default, all but identifiers, counters, dates and free text.
        exclude: Columns to leave out.
        categorical: Columns of numbers that are to be read as categories.
        missing: "drop" gives a row with a missing value no score, and "error" stops at it. By
            default it is scored on the cells that it has.
        log: Positive columns to compare by ratio, on a log scale; True for all.
        period: The period of each column that wraps around, by name, or one for all.
        date_format: How dates are written, as for `strptime`, if that is ambiguous.
        counts: How many identical rows each row stands for: an array, or a column's name.
        by: The groups within which rows are judged: a column's name, a list of names, or an
            array. New rows hold their group in columns of those names; an unnamed array's is "by".
        jobs: The number of threads. By default, one for each core.
    """
    table, roles = _with_roles(as_table(x), counts, by)
    chosen = {
        "columns": columns,
        "exclude": exclude,
        "categorical": categorical,
        "missing": missing,
    }
    choice = column_choice(catalogue.COLUMN_CHOICE, chosen, x)
    typed = {"log": log, "period": period, "date_format": date_format}
    kinds = TransformChoice(**parsed(catalogue.COLUMN_KINDS, typed))
    jobs = None if jobs is None else JOBS.value(jobs)
    with using_workers(jobs):
        model, fitted = fit_model(table, choice, kinds, roles, catalogue.RATE.value(rate))
    monitor = OutlierMonitor(model, jobs)
    monitor._fitted, monitor._index = fitted, _index_of(x)
    return monitor


def _with_roles(table: Table, counts: Any, by: Any) -> tuple[Table, RoleChoice]:
    """A named series of groups keeps its name, under which new rows will hold theirs."""
    name = getattr(by, "name", None)
    if isinstance(name, str) and name not in table.names:
        table, by = with_role(table, name, by)
    return with_roles(table, {"counts": counts, "by": by})


def _index_of(x: Any) -> Any:
    """The row labels of a pandas object. A list has an `index` too, but it is a method."""
    index = getattr(x, "index", None)
    return None if callable(index) else index


def _with_index(frame: "DataFrame", index: Any) -> "DataFrame":
    return frame if index is None or len(index) != len(frame) else frame.set_axis(index)
