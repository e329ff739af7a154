"""What `parzen` and `knn-density` do."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from densify._cli.flags import CommandLine
from densify._cli.run import Run, started
from densify._core.tasks import on_cluster
from densify._data.results import Results
from densify._data.schema import ColumnChoice, Schema
from densify._data.table import Table
from densify._data.transforms import NumberForDate, Transform, TransformChoice
from densify._feedback import notice
from densify._models.densities import points, scoring
from densify._models.densities.advice import advise
from densify._models.densities.estimate import no_mass
from densify._models.densities.fitting import DensityData, density_data
from densify._models.densities.model import DensityModel, describe
from densify._models.densities.registry import DENSITIES
from densify._options.catalogue.answers import ANSWERS
from densify._options.catalogue.general import SEED
from densify._options.settings import Spec, make_spec
from densify._reports.densities import answer, require_answerable

_OTHER_ROWS = ("query", "at", "grid", "sample")
_PLACES = (*_OTHER_ROWS, "loo")
_FITTING = ("columns", "exclude", "weights", "counts", "by", "loo", "log", "period", "point_mass")


@dataclass(frozen=True)
class _Training:
    """The rows that a model was fitted on in this run."""

    table: Table
    data: DensityData


def estimate(name: str, flags: CommandLine) -> None:
    """Fits or loads the density of this name, and gives what the flags ask of it."""
    settings = flags.of(DENSITIES[name])
    spec = make_spec(DENSITIES, name, settings)
    with started(flags) as run:
        _check_combinations(flags, settings)
        _check_report(flags, run, name)
        training = None
        if flags.given("load"):
            model = _loaded(flags, run, name)
        else:
            training = _read(flags, run, spec)
            model = training.data.fit(spec)
        describe(model)
        run.outputs.save(model)
        table = _report(flags, model)
        run.outputs.emit(_rows(flags, run, model, training) if table is None else [table])
        if run.pictures.wanted:
            from densify._display.charts.density import density_charts

            charts = density_charts(
                model, flags["grid"], flags.given("cdf"), flags["band"], flags["report"], table
            )
            run.pictures.draw(charts)


def _loaded(flags: CommandLine, run: Run, name: str) -> DensityModel:
    model = run.inputs.load(name)
    assert isinstance(model, DensityModel)
    if flags.given("date_format"):
        model = replace(model, transform=model.transform.with_date_format(flags["date_format"]))
    _check_columns(flags, run, model.schema, model.transform)
    return model


def _read(flags: CommandLine, run: Run, spec: Spec) -> _Training:
    echo = flags["report"] in (None, "rows") and not any(map(flags.given, _OTHER_ROWS))
    table, kinds = run.inputs.read(echo=echo), flags.record(TransformChoice)
    try:
        data = _checked_data(flags, run, spec, table, kinds)
    except NumberForDate:
        # A point that is no date shows that a column such as 20240301 is meant as numbers.
        data = _checked_data(flags, run, spec, table, replace(kinds, digits_as_dates=False))
    advise(data, spec, flags["weights"])
    return _Training(table, data)


def _checked_data(
    flags: CommandLine, run: Run, spec: Spec, table: Table, kinds: TransformChoice
) -> DensityData:
    data = density_data(
        table,
        flags.record(ColumnChoice),
        flags["weights"],
        flags["by"],
        counts=flags["counts"],
        kinds=kinds,
        takes_point_mass="point_mass" in flags.values,
    )
    _check_columns(flags, run, data.schema, data.transform)
    data.require_within_bounds(table, spec)
    return data


def _report(flags: CommandLine, model: DensityModel) -> Results | None:
    """The table of any report but the rows."""
    if flags["report"] == "summary":
        return model.summary()
    if flags["report"] in ANSWERS:
        return answer(model, flags["report"], flags["levels"])
    return None


def _rows(
    flags: CommandLine, run: Run, model: DensityModel, training: _Training | None
) -> Iterable[Results]:
    if flags.given("sample"):
        return scoring.draws(model, flags["sample"], flags.value(SEED))
    scorer = scoring.DensityScorer(model, flags.given("cdf"), flags["lowest"], flags["band"])
    if flags.given("at"):
        x = points.given_points(flags["at"], model.schema.names, model.transform)
        scored = scoring.score_points(scorer, x)
    elif flags.given("grid"):
        scored = scoring.score_grid(scorer, points.grid_axes(model, flags["grid"]))
    elif training is None or flags.given("query"):
        table = None if training is None else training.table
        if on_cluster():
            scored = scoring.score_query_parts(scorer, run.inputs.query_parts(model.schema, table))
        else:
            scored = scoring.score_query(scorer, run.inputs.query_batches(model.schema, table))
    else:
        rows = training.data.own_rows(model, training.table.echoed(), flags.given("loo"))
        scored = scoring.score_rows(scorer, rows)
        if flags.given("lowest") and not flags.given("loo"):
            notice("each row adds to its own density; --loo tests outliers better")
    return [scoring.least_likely(scored, flags["lowest"])] if flags.given("lowest") else scored


def _check_combinations(flags: CommandLine, settings: Iterable[str]) -> None:
    flags.refuse("loo", _OTHER_ROWS, "only a fitted row can be left out")
    for number, place in enumerate(_PLACES):
        flags.refuse(place, _PLACES[number + 1 :], "each says which rows to give")
    flags.refuse("sample", ["cdf", "lowest", "band"], "drawn rows are not scored")
    flags.refuse("load", [*settings, *_FITTING], "the model is already fitted")
    if flags.given("load"):
        for place in _OTHER_ROWS:
            flags.refuse(place, ["file"], "with --load, each says which rows to give")


def _check_report(flags: CommandLine, run: Run, name: str) -> None:
    if flags["report"] not in ANSWERS:
        return
    if name != "parzen":
        raise no_mass(name, flags["report"])
    for_rows = ["query", "at", "sample", "loo", "lowest"]
    if not run.pictures.wanted:
        for_rows += ["grid", "cdf", "band"]
    flags.refuse("report", for_rows, f"the {flags['report']} take the place of the rows")
    flags.refuse("load", ["file"], f"the {flags['report']} come from the model alone")


def _check_columns(flags: CommandLine, run: Run, schema: Schema, transform: Transform) -> None:
    """Whatever can be refused before the bandwidth is chosen."""
    require_answerable(flags["report"] or "rows", schema.names, flags["levels"])
    if flags.given("grid"):
        points.check_grid(flags["grid"], schema.names, transform)
    if flags.given("at"):
        points.given_points(flags["at"], schema.names, transform)
    if flags.given("sample"):
        scoring.require_few_draws(flags["sample"], schema.names)
    if flags.given("cdf") and flags["report"] in (None, "rows"):
        scoring.require_one_column("--cdf", schema.names)
    if run.pictures.wanted:
        from densify._display.charts.framing import require_drawable

        require_drawable(schema.features)
