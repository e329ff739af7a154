"""What `outliers` does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from densify._cli.flags import CommandLine
from densify._cli.run import Run, started
from densify._core.outliers.monitor import CONFIDENCE, false_alarm_bound
from densify._core.tasks import on_cluster
from densify._data.preparation import RoleChoice
from densify._data.results import Results
from densify._data.schema import ColumnChoice
from densify._data.table import Table
from densify._data.transforms import TransformChoice
from densify._errors import OptionError
from densify._feedback import counted, notice, warn
from densify._models.outliers import scoring
from densify._models.outliers.model import OutlierModel, fit_model
from densify._options.catalogue.outliers import DEFAULT_RATE

if TYPE_CHECKING:
    from densify._display.charts.outliers import Watch

_FITTING = ("columns", "exclude", "categorical", "log", "period", "counts", "by")
_SCORING = ("flagged", "lowest", "query", "plot", "figure")


@dataclass(frozen=True)
class OutliersRequest:
    """The flags of `densify outliers`, other than those of reading and writing."""

    choice: ColumnChoice
    kinds: TransformChoice
    roles: RoleChoice
    rate: float | None = None  # None for the default, or for that of a loaded model
    report: str = "rows"
    flagged: bool = False
    lowest: int | None = None
    query: str | None = None
    load: str | None = None

    @property
    def scores_fitted_rows(self) -> bool:
        """Whether the rows to score are those that were fitted."""
        return self.query is None and self.load is None


def find_outliers(line: CommandLine) -> None:
    """Fits or loads a monitor, and writes its verdicts."""
    request = line.request(OutliersRequest)
    if request.roles.weights is not None:
        raise OptionError(
            "outliers takes no --weights, since a p-value is a count of rows; "
            "if each row stands for several, use --counts"
        )
    with started(line) as run:
        line.refuse("load", _FITTING, "the model is already fitted")
        if request.load is not None:
            line.refuse("query", ["file"], "with --load, each says which rows to score")
        if request.report == "summary":
            line.refuse("report", _SCORING, "a summary scores no rows")
        model, scored = _fitted(request, run) if request.load is None else _loaded(request, run)
        model.describe()
        run.outputs.save(model)
        if request.report == "summary":
            run.outputs.emit([model.summary()])
            return
        if run.pictures.wanted:
            from densify._display.charts.outliers import Watch

            watch = Watch()
            scored = _watched(scored, watch)
        tables: Iterable[Results] = _tallied(scored, model, request.scores_fitted_rows)
        if request.flagged:
            tables = scoring.only_flagged(tables)
        if request.lowest is not None:
            tables = [scoring.highest_scoring(tables, request.lowest)]
        run.outputs.emit(tables)
        if run.pictures.wanted:
            run.pictures.draw(watch.charts(model.schema.features, model.rate, model.transform))


def _loaded(request: OutliersRequest, run: Run) -> tuple[OutlierModel, Iterator[scoring.Scored]]:
    model = run.inputs.load("outliers")
    assert isinstance(model, OutlierModel)
    if request.rate is not None:
        model = replace(model, rate=request.rate)
    if (date_format := request.kinds.date_format) is not None:
        model = replace(model, transform=model.transform.with_date_format(date_format))
    return model, _queried(run, model, None)


def _fitted(request: OutliersRequest, run: Run) -> tuple[OutlierModel, Iterator[scoring.Scored]]:
    table = run.inputs.read(echo=request.scores_fitted_rows and request.report != "summary")
    rate = DEFAULT_RATE if request.rate is None else request.rate
    model, fitted = fit_model(table, request.choice, request.kinds, request.roles, rate)
    if request.scores_fitted_rows:
        return model, scoring.score_fitted(model, table, fitted)
    return model, _queried(run, model, table)


def _queried(run: Run, model: OutlierModel, training: Table | None) -> Iterator[scoring.Scored]:
    """Nothing is read until the first verdict is asked for."""
    read = run.inputs.query_parts if on_cluster() else run.inputs.query_batches
    yield from scoring.score_batches(model, read(model.schema, training))


def _watched(scored: Iterable[scoring.Scored], watch: "Watch") -> Iterator[scoring.Scored]:
    for batch in scored:
        watch.add(batch.x, batch.results)
        yield batch


def _tallied(
    scored: Iterable[scoring.Scored], model: OutlierModel, fitted: bool
) -> Iterator[Results]:
    """The results, and after them how many rows were flagged, and how many chance could flag."""
    read = flagged = 0
    by_group = np.zeros(len(model.groups), np.intp)
    for batch in scored:
        read += len(batch.x)
        has_score = ~np.isnan(batch.results["score"])
        by_group += np.bincount(batch.groups[has_score], minlength=len(by_group))
        flagged += int(batch.results["flagged"].sum())
        yield batch.results
    rows = int(by_group.sum())
    if not rows:
        warn("no row got a score, so none could be flagged")
        return
    passed_over = f" ({read - rows:,} more got no score)" if read > rows else ""
    if fitted:
        chance = "some fitted rows are flagged even in clean data, so judge them by their scores"
    else:
        sizes = [group.monitor.n for group in model.groups]
        bound = false_alarm_bound(sizes, by_group.tolist(), model.rate)
        chance = f"chance alone would flag up to {bound:,}, with {CONFIDENCE:.0%} confidence"
    notice(f"flagged {flagged:,} of {counted(rows, 'row')}{passed_over}; {chance}")
