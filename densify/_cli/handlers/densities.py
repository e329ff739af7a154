"""What `parzen` and `knn-density` do: fit or load a density, and write and draw what is asked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from densify._cli.flags import CommandLine
from densify._cli.run import Run, started
from densify._core.tasks import on_cluster
from densify._data.preparation import RoleChoice
from densify._data.results import Results, stacked
from densify._data.schema import ColumnChoice, Schema
from densify._data.table import Table
from densify._data.transforms import NumberForDate, Transform, TransformChoice
from densify._display.layouts import Layout
from densify._feedback import counted, notice
from densify._models.densities import scoring
from densify._models.densities.advice import advise
from densify._models.densities.fitting import DensityData, density_data
from densify._models.densities.model import DENSITIES, DensityModel, describe
from densify._models.densities.scoring import DensityScorer
from densify._options.settings import Spec, make_spec
from densify._reports.densities import (
    REPORTS_OF_ROWS,
    DensityRequest,
    distinct_modes,
    features,
    report,
)

DEGREES_PATTERN = ".4f"  # about 10 m
_OTHER_ROWS = ("query", "at", "grid", "sample")
_FITTING = (
    *("columns", "exclude", "weights", "counts", "by", "loo"),
    *("log", "period", "point_mass", "geo"),
)


@dataclass(frozen=True)
class _Command:
    """What was typed."""

    request: DensityRequest
    choice: ColumnChoice
    roles: RoleChoice
    kinds: TransformChoice
    load: str | None = None
    query: str | None = None


@dataclass(frozen=True)
class _Training:
    """The rows that a model was fitted on in this run."""

    table: Table
    data: DensityData


def estimate(name: str, line: CommandLine) -> None:
    """Fits or loads the density of this name, and gives what the flags ask of it."""
    settings = line.of(DENSITIES[name])
    spec, command = make_spec(DENSITIES, name, settings), line.request(_Command)
    request = command.request
    with started(line) as run:
        request.require_consistent(name, command.query is not None, run.pictures.wanted)
        line.refuse("load", [*settings, *_FITTING], "the model is already fitted")
        if command.load is None:
            echo = request.report in REPORTS_OF_ROWS and not any(map(line.given, _OTHER_ROWS))
            training = _read(command, run, spec, echo, line.offers("point_mass"))
            model = training.data.fit(spec)
        else:
            for place in _OTHER_ROWS:
                line.refuse(place, ["file"], "with --load, each says which rows to give")
            if request.report not in (*REPORTS_OF_ROWS, "summary"):
                line.refuse("load", ["file"], f"the {request.report} come from the model alone")
            training, model = None, _loaded(command, run, name)
        describe(model)
        run.outputs.save(model)
        table = _write(command, run, model, training)
        if run.pictures.wanted:
            from densify._display.charts.density import density_charts

            run.pictures.draw(
                density_charts(
                    model, request.grid, request.cdf, request.band, request.report, table
                )
            )


def _loaded(command: _Command, run: Run, name: str) -> DensityModel:
    model = run.inputs.load(name)
    assert isinstance(model, DensityModel)
    if date_format := command.kinds.date_format:
        model = replace(model, transform=model.transform.with_date_format(date_format))
    _check_columns(command.request, run, model.schema, model.transform)
    return model


def _read(command: _Command, run: Run, spec: Spec, echo: bool, takes_point_mass: bool) -> _Training:
    table = run.inputs.read(echo=echo)

    def checked(kinds: TransformChoice) -> DensityData:
        data = density_data(table, command.choice, command.roles, kinds, takes_point_mass)
        _check_columns(command.request, run, data.schema, data.transform)
        data.require_within_bounds(table, spec)
        return data

    try:
        data = checked(command.kinds)
    except NumberForDate:
        # A point that is no date shows that a column such as 20240301 is meant as numbers.
        data = checked(replace(command.kinds, digits_as_dates=False))
    advise(table, data, spec, command.roles)
    return _Training(table, data)


def _check_columns(request: DensityRequest, run: Run, schema: Schema, transform: Transform) -> None:
    """Whatever can be refused before the bandwidth is chosen."""
    request.require_columns(schema.names, transform)
    if run.outputs.format == "geojson":
        request.require_shapes(schema.names)
    if run.pictures.wanted:
        from densify._display.charts.framing import require_drawable

        require_drawable(schema.features)


def _write(
    command: _Command, run: Run, model: DensityModel, training: _Training | None
) -> Results | None:
    """Writes the report, and returns its table unless it is one of rows."""
    request = command.request
    if run.outputs.format == "geojson":
        table, shapes = features(model, request)
        run.outputs.emit_features(table, shapes)
        return table
    batches = report(model, request, partial(_scored_rows, command, run, model, training))
    if request.report in REPORTS_OF_ROWS:
        run.outputs.emit(batches)
        return None
    table = stacked(list(batches))
    run.outputs.emit([table], _for_people(model, table) if request.report == "modes" else None)
    return table


def _scored_rows(
    command: _Command,
    run: Run,
    model: DensityModel,
    training: _Training | None,
    scorer: DensityScorer,
) -> Iterable[Results]:
    if training is None or command.query is not None:
        table = None if training is None else training.table
        read = run.inputs.query_parts if on_cluster() else run.inputs.query_batches
        return scoring.score_query(scorer, read(model.schema, table))
    if command.request.lowest and not command.request.loo:
        notice("each row adds to its own density; --loo tests outliers better")
    rows = training.data.own_rows(model, training.table.echoed(), command.request.loo)
    return scoring.score_rows(scorer, rows)


def _for_people(model: DensityModel, modes: Results) -> Layout:
    """Only the distinct modes, and how many others there are."""
    shown = distinct_modes(model)
    patterns = dict.fromkeys(model.schema.names, DEGREES_PATTERN) if model.transform.geo else {}
    if len(shown) == len(modes):
        return Layout(shown, patterns=patterns)
    footnote = (
        f"Not shown: {counted(len(modes) - len(shown), 'other mode')} that sampling noise "
        "explains. Their rows count toward the shares above; --format csv lists every mode."
    )
    return Layout(shown, footnotes=(footnote,), patterns=patterns)
