"""What `compare` does."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from densify._cli.flags import CommandLine
from densify._cli.run import Run, started
from densify._data.preparation import RoleChoice
from densify._data.schema import ColumnChoice, Schema
from densify._data.supervised import labelled_rows, numeric_rows
from densify._data.table import Table, concatenated
from densify._data.transforms import TransformChoice
from densify._display import layouts
from densify._errors import DensifyError, OptionError
from densify._evaluation.classification import Classification
from densify._evaluation.comparison import Comparison, ComparisonChoice
from densify._evaluation.density_comparison import compare_densities
from densify._evaluation.plan import Plan
from densify._evaluation.regression import Regression
from densify._evaluation.supervised_comparison import compare_classifiers, compare_regressors
from densify._feedback import listed, notice
from densify._io.model_files import Model
from densify._models.classifiers import DecisionChoice
from densify._models.densities.fitting import density_data
from densify._models.densities.model import DENSITIES
from densify._models.registry import CLASSIFIERS, REGRESSORS
from densify._options.catalogue.classifiers import DECISION_SETTINGS
from densify._options.catalogue.evaluation import DEFAULT_INTERVAL
from densify._options.settings import Spec, expand_specs
from densify._setting_names import flag_of

_FOR_CLASSIFIERS = [own.name for own in DECISION_SETTINGS]
_FOR_TARGETS = ["regress", "target", "categorical", "metric"]
_NEEDS = dict.fromkeys(["log", "period", "point_mass", "geo"], "density") | {"interval": "regress"}
MOST_COLUMNS_DRAWN = 2


@dataclass(frozen=True)
class CompareRequest:
    columns: ColumnChoice
    roles: RoleChoice
    plan: Plan
    results: ComparisonChoice
    decision: DecisionChoice
    kinds: TransformChoice
    model: tuple[str, ...] = ()
    target: str | None = None
    density: bool = False
    regress: bool = False
    interval: float = DEFAULT_INTERVAL
    query: str | None = None
    save: str | None = None


def rank(line: CommandLine) -> None:
    """Runs the command."""
    request = line.request(CompareRequest)
    if request.density:
        rank_models, specs = _rank_densities, expand_specs(DENSITIES, request.model)
    elif request.regress:
        rank_models, specs = _rank_regressors, expand_specs(REGRESSORS, request.model)
    else:
        rank_models, specs = _rank_classifiers, expand_specs(CLASSIFIERS, request.model)
    with started(line) as run:
        _check_combinations(line)
        rank_models(request, run, run.inputs.read(echo=False), specs)


def _rank_classifiers(request: CompareRequest, run: Run, table: Table, specs: list[Spec]) -> None:
    data = labelled_rows(table, request.target, request.columns, _own_roles(request, table))
    learner = Classification(request.decision)
    plan = _plan(request, run, data.schema, table, data.target)
    found = compare_classifiers(table, data, learner, specs, plan, request.roles, request.results)
    _save_and_write(request, run, found, lambda spec: learner.fit(data, spec))
    _draw_scores(run, found)


def _rank_regressors(request: CompareRequest, run: Run, table: Table, specs: list[Spec]) -> None:
    data = numeric_rows(table, request.target, request.columns, _own_roles(request, table))
    learner = Regression(request.interval)
    plan = _plan(request, run, data.schema, table, data.target)
    found = compare_regressors(table, data, learner, specs, plan, request.roles, request.results)
    _save_and_write(request, run, found, lambda spec: learner.fit(data, spec))
    _draw_scores(run, found)


def _rank_densities(request: CompareRequest, run: Run, table: Table, specs: list[Spec]) -> None:
    data = density_data(table, request.columns, _own_roles(request, table), request.kinds)
    notice(f"estimating the density of {listed(data.schema.names)}")
    plan = _plan(request, run, data.schema, table)
    found = compare_densities(table, data, specs, plan, request.roles, request.results)
    _save_and_write(request, run, found, data.fit)
    is_drawable = len(data.schema.features) <= MOST_COLUMNS_DRAWN
    if run.pictures.wanted and is_drawable:
        from densify._display.charts.comparison import density_comparison_charts

        run.pictures.draw(density_comparison_charts(found, data.fit, found.specs))
    else:
        _draw_scores(run, found)


def _draw_scores(run: Run, comparison: Comparison) -> None:
    if run.pictures.wanted:
        from densify._display.charts.comparison import comparison_charts

        run.pictures.draw(comparison_charts(comparison))


def _save_and_write(
    request: CompareRequest, run: Run, comparison: Comparison, refit: Callable[[Spec], Model]
) -> None:
    if request.save is not None:
        if comparison.winner is None:
            raise DensifyError("no model could be ranked, so there is none to save")
        run.outputs.save(refit(comparison.winner))
        notice(f"saving {comparison.winner.text}, refitted on all rows, to {request.save}")
    layout = None if request.results.per_fold else layouts.ranking(comparison)
    run.outputs.emit([comparison.table], layout)


def _plan(
    request: CompareRequest, run: Run, schema: Schema, table: Table, target: str | None = None
) -> Plan:
    if request.query is None:
        return request.plan
    batches = run.inputs.query_batches(schema, table, echo=False, also=[target])
    return replace(request.plan, test_table=concatenated(list(batches)))


def _own_roles(request: CompareRequest, table: Table) -> RoleChoice:
    """With a test file, the training file need not have the --truth column."""
    roles = request.roles
    if roles.truth and request.query is not None and table.lookup(roles.truth) is None:
        return replace(roles, truth=None)
    return roles


def _check_combinations(line: CommandLine) -> None:
    line.refuse("query", ["folds", "repeats"], "the query is the test")
    line.refuse("density", _FOR_TARGETS, "that is for classifiers and regressors")
    for kind in ("density", "regress"):
        line.refuse(kind, _FOR_CLASSIFIERS, "that is for classifiers")
    for name, kind in _NEEDS.items():
        if line.given(name) and not line.given(kind):
            raise OptionError(f"{flag_of(name)} needs {flag_of(kind)}")
