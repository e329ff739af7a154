"""What `outliers` does."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from densify._cli.flags import CommandLine
from densify._cli.run import Run, started
from densify._core.tasks import on_cluster
from densify._data.results import Results
from densify._data.schema import ColumnChoice
from densify._data.table import Table
from densify._data.transforms import TransformChoice
from densify._errors import OptionError
from densify._feedback import counted, notice, warn
from densify._models.outliers import scoring
from densify._models.outliers.fitting import Options, fit_model
from densify._models.outliers.model import OutlierModel, describe

if TYPE_CHECKING:
    from densify._display.charts.outliers import Watch

_FITTING = ("columns", "exclude", "categorical", "log", "period", "counts", "by")


def find_outliers(flags: CommandLine) -> None:
    """Fits or loads a monitor, and writes its verdicts."""
    if flags.given("weights"):
        raise OptionError(
            "outliers takes no --weights, since a p-value is a count of rows; "
            "if each row stands for several, use --counts"
        )
    with started(flags) as run:
        flags.refuse("load", _FITTING, "the model is already fitted")
        if flags.given("load"):
            flags.refuse("query", ["file"], "with --load, each says which rows to score")
        summary = flags["report"] == "summary"
        if summary:
            others = ["flagged", "lowest", "query", "plot", "figure"]
            flags.refuse("report", others, "a summary scores no rows")
        model, scored = _loaded(flags, run) if flags.given("load") else _fitted(flags, run)
        describe(model)
        run.outputs.save(model)
        if summary:
            run.outputs.emit([model.summary()])
            return
        if run.pictures.wanted:
            from densify._display.charts.outliers import Watch

            watch = Watch()
            scored = _watched(scored, watch)
        tables: Iterable[Results] = _tallied(scored, model.rate)
        if flags.given("flagged"):
            tables = scoring.only_flagged(tables)
        if flags.given("lowest"):
            tables = [scoring.oddest(tables, flags["lowest"])]
        run.outputs.emit(tables)
        if run.pictures.wanted:
            run.pictures.draw(watch.charts(model.schema.features, model.rate, model.transform))


def _loaded(flags: CommandLine, run: Run) -> tuple[OutlierModel, Iterator[scoring.Scored]]:
    model = run.inputs.load("outliers")
    assert isinstance(model, OutlierModel)
    if flags.given("rate"):
        model = replace(model, rate=flags["rate"])
    if flags.given("date_format"):
        model = replace(model, transform=model.transform.with_date_format(flags["date_format"]))
    return model, _queried(run, model, None)


def _fitted(flags: CommandLine, run: Run) -> tuple[OutlierModel, Iterator[scoring.Scored]]:
    table = run.inputs.read(echo=not flags.given("query") and flags["report"] != "summary")
    model, fitted = fit_model(
        table, flags.record(ColumnChoice), flags.record(TransformChoice), flags.record(Options)
    )
    if flags.given("query"):
        return model, _queried(run, model, table)
    return model, scoring.score_fitted(model, table, fitted)


def _queried(run: Run, model: OutlierModel, training: Table | None) -> Iterator[scoring.Scored]:
    """Nothing is read until the first verdict is asked for."""
    read = run.inputs.query_parts if on_cluster() else run.inputs.query_batches
    yield from scoring.score_batches(model, read(model.schema, training, also=[model.by]))


def _watched(scored: Iterable[scoring.Scored], watch: "Watch") -> Iterator[scoring.Scored]:
    for batch in scored:
        watch.add(batch.x, batch.results)
        yield batch


def _tallied(scored: Iterable[scoring.Scored], rate: float) -> Iterator[Results]:
    """The results, and after them a word on how many rows were flagged."""
    read = rows = flagged = 0
    for batch in scored:
        read += len(batch.x)
        rows += int(np.count_nonzero(~np.isnan(batch.results["score"])))
        flagged += int(batch.results["flagged"].sum())
        yield batch.results
    if not rows:
        warn("no row got a score, so none could be flagged")
        return
    passed_over = f" ({read - rows:,} more got no score)" if read > rows else ""
    notice(
        f"flagged {flagged:,} of {counted(rows, 'row')}{passed_over}; "
        f"chance alone would flag up to about {rate * rows:,.0f}"
    )
