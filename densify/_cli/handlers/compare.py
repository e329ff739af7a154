"""What `compare` does."""

from collections.abc import Callable
from dataclasses import replace

from densify._cli.flags import CommandLine
from densify._cli.run import Run, started
from densify._data.labelled import labelled_rows
from densify._data.roles import RoleChoice
from densify._data.schema import ColumnChoice, Schema
from densify._data.table import Table, concatenated
from densify._data.transforms import TransformChoice
from densify._display import layouts
from densify._errors import DensifyError, OptionError
from densify._evaluation.classifier_comparison import compare_classifiers
from densify._evaluation.comparison import Comparison
from densify._evaluation.density_comparison import compare_densities
from densify._evaluation.plan import Plan
from densify._feedback import listed, notice
from densify._io.model_files.archive import Model
from densify._models.classifiers import DecisionChoice, fit_classifier
from densify._models.densities.fitting import density_data
from densify._models.densities.registry import DENSITIES
from densify._models.registry import CLASSIFIERS
from densify._options.catalogue.classifiers import DECISION_SETTINGS
from densify._options.catalogue.evaluation import FOLDS, METRIC, REPEATS
from densify._options.catalogue.general import SEED
from densify._options.settings import Spec, expand_specs
from densify._setting_names import flag_of

_FOR_CLASSIFIERS = ["target", "categorical", "metric", *(s.name for s in DECISION_SETTINGS)]
_FOR_DENSITIES = ("log", "period", "point_mass")
MOST_COLUMNS_DRAWN = 2


def rank(flags: CommandLine) -> None:
    """Runs the command."""
    specs = expand_specs(DENSITIES if flags["density"] else CLASSIFIERS, flags["model"])
    with started(flags) as run:
        flags.refuse("query", ["folds", "repeats"], "the query is the test")
        flags.refuse("density", _FOR_CLASSIFIERS, "that is for classifiers")
        for name in _FOR_DENSITIES:
            if flags.given(name) and not flags["density"]:
                raise OptionError(f"{flag_of(name)} is for densities, so it needs --density")
        roles = flags.record(RoleChoice)
        table = run.inputs.read(echo=False)
        if flags["density"]:
            _rank_densities(flags, run, table, specs, roles)
        else:
            _rank_classifiers(flags, run, table, specs, roles)


def _rank_classifiers(
    flags: CommandLine, run: Run, table: Table, specs: list[Spec], roles: RoleChoice
) -> None:
    truth = _own_truth(flags, table)
    data = labelled_rows(table, flags["target"], flags.record(ColumnChoice), truth, roles)
    choice, plan = flags.record(DecisionChoice), _plan(flags, run, data.schema, table, data.target)
    comparison = compare_classifiers(table, data, specs, choice, plan, flags.value(METRIC), roles)
    _save_and_write(flags, run, comparison, lambda spec: fit_classifier(data, spec, choice))
    if run.pictures.wanted:
        from densify._display.charts.comparison import comparison_charts

        run.pictures.draw(comparison_charts(comparison))


def _rank_densities(
    flags: CommandLine, run: Run, table: Table, specs: list[Spec], roles: RoleChoice
) -> None:
    choice = flags.record(ColumnChoice)
    ties = tuple(name for name in (roles.group, roles.time) if name is not None)
    roles.columns(table)  # A wrong name is reported under its own flag.
    data = density_data(
        table,
        replace(choice, exclude=choice.exclude + ties),
        roles.weights,
        truth=_own_truth(flags, table),
        counts=roles.counts,
        kinds=flags.record(TransformChoice),
    )
    notice(f"estimating the density of {listed(data.schema.names)}")
    plan = _plan(flags, run, data.schema, table)
    comparison = compare_densities(table, data, specs, plan, roles)
    _save_and_write(flags, run, comparison, data.fit)
    if not run.pictures.wanted:
        return
    from densify._display.charts.comparison import comparison_charts, density_comparison_charts

    if len(data.schema.features) <= MOST_COLUMNS_DRAWN:
        run.pictures.draw(density_comparison_charts(comparison, data.fit, comparison.specs))
    else:
        run.pictures.draw(comparison_charts(comparison))


def _save_and_write(
    flags: CommandLine, run: Run, comparison: Comparison, refit: Callable[[Spec], Model]
) -> None:
    if flags.given("save"):
        if comparison.winner is None:
            raise DensifyError("no model could be ranked, so there is none to save")
        run.outputs.save(refit(comparison.winner))
        notice(f"saving {comparison.winner.text}, refitted on all rows, to {flags['save']}")
    layout = None if flags.given("per_fold") else layouts.ranking(comparison)
    run.outputs.emit([comparison.table], layout)


def _plan(
    flags: CommandLine, run: Run, schema: Schema, table: Table, target: str | None = None
) -> Plan:
    query = None
    if flags.given("query"):
        batches = run.inputs.query_batches(schema, table, echo=False, also=[target])
        query = concatenated(list(batches))
    return Plan(
        flags.value(FOLDS),
        flags.value(REPEATS),
        flags.value(SEED),
        query,
        flags["truth"],
        flags.given("per_fold"),
        flags.given("timings"),
    )


def _own_truth(flags: CommandLine, table: Table) -> str | None:
    """With a test file, the training file need not have the --truth column."""
    truth: str | None = flags["truth"]
    return None if truth and flags.given("query") and table.lookup(truth) is None else truth
