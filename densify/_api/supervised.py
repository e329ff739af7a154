"""What classifiers and regressors share in Python, and `compare`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from densify._api.base import Fitted
from densify._api.inputs import Missing, Names, TargetTable, with_roles, with_target
from densify._core.workers import using_workers
from densify._data.preparation import NO_ROLES
from densify._data.results import Results
from densify._data.supervised import labelled_rows, numeric_rows
from densify._data.table import Table
from densify._errors import OptionError
from densify._evaluation.classification import Classification
from densify._evaluation.comparison import ComparisonChoice
from densify._evaluation.outcomes import Learner, RowPredictor
from densify._evaluation.plan import Plan
from densify._evaluation.queries import QueryTest
from densify._evaluation.regression import Regression
from densify._evaluation.supervised_comparison import compare_classifiers, compare_regressors
from densify._feedback import counted
from densify._io.frames import as_frame
from densify._models.classifiers import ClassifierModel, DecisionChoice
from densify._models.registry import CLASSIFIERS, REGRESSORS
from densify._models.regressors import RegressorModel
from densify._models.supervised import describe
from densify._options.catalogue.classifiers import DECISION_SETTINGS
from densify._options.catalogue.evaluation import FOLDS, INTERVAL, METRIC, REPEATS
from densify._options.catalogue.general import JOBS, SEED
from densify._options.settings import Catalogue, expand_specs, parsed
from densify._reports.study import Query, Study, Training

if TYPE_CHECKING:
    from pandas import DataFrame

Folds = int | Literal["loo"]


class Supervised(Fitted):
    """A fitted model that predicts one column from the others."""

    _model: ClassifierModel | RegressorModel
    _learner: Learner[Any, Any]
    _training: Training | None = None
    _seed: int = 0

    def __getstate__(self) -> dict[str, Any]:
        # Like a model file, a pickle does not carry the training table about.
        return super().__getstate__() | {"_training": None}

    @property
    def features(self) -> list[str]:
        """The names of the columns that it predicts from."""
        return self._model.schema.names

    def _described(self, kinds: Catalogue, target: str) -> str:
        """The model, with the settings that were tuned or that differ from their defaults."""
        model = self._model
        defaults = {setting.name: setting.default for setting in kinds[model.name]}
        settings = {key: own for key, own in model.settings.items() if own != defaults.get(key)}
        return (
            f"{describe(model.name, [settings])}, predicting {target} "
            f"from {counted(len(model.schema.features), 'feature')}, "
            f"fitted on {counted(model.rows, 'row')}"
        )

    def _table(self, x: Any) -> Table:
        """As `_query`, but an array may also hold the columns that the fit left out."""
        table = self._query(x)
        if table.origin.headed or not set(self.features) <= set(table.names):
            return table
        fitted_names = self._model.schema.layout
        fitted_width = fitted_names.index(self._model.target)
        is_like_training = table.names == fitted_names[:fitted_width]
        return replace(table, origin=replace(table.origin, headed=is_like_training))

    def _study(
        self,
        x: Any = None,
        y: Any = None,
        roles: Mapping[str, Any] | None = None,
        folds: Folds | None = None,
        seed: int | None = None,
    ) -> Study[Any, Any]:
        """The model with the rows x to test it on, or without them its folds."""
        roles, model, training = roles or {}, self._model, self._training
        if x is None and any(given is not None for given in (y, *roles.values())):
            raise OptionError("y, weights=, counts= and group= describe the rows x; give x too")
        if x is not None and folds is not None:
            raise OptionError("folds= cannot be used with x: those rows are the test")
        given = {"folds": folds, "seed": self._seed if seed is None else seed}
        plan = Plan(**parsed([FOLDS, SEED], given))
        if x is None:
            return Study(self._learner, plan, training, model)

        table = self._table(x)
        model.schema.column_of(table, model.target)  # An array of the wrong width is an error.
        if y is not None:
            table, target = with_target(table, y, model.target)
            model = replace(model, target=target)
        table, own_roles = with_roles(table, roles)
        query: Query[Any] = Query(lambda _: [table], own_roles, True, is_drawn=True)
        if own_roles == NO_ROLES and training is not None:
            query = replace(query, roles=training.roles, roles_required=False)
        return Study(self._learner, plan, training, model, query)

    def _rows(self, study: Study[Any, Any], columns: RowPredictor[Any, Any]) -> Results:
        """The predictions for the study's rows, or for its folds."""
        test = study.test
        if isinstance(test, QueryTest):
            ((results, _),) = test.rows(columns)
            return Results(results.names[results.echoed :], results.columns[results.echoed :])
        if test.data.sample.weights.counts is not None:
            raise OptionError("with counts=, a row's observations fall in several folds; give x")
        return test.rows(columns)[0]


def compare(
    x: Any,
    y: Any,
    *,
    models: str | Iterable[str] = (),
    regress: bool = False,
    metric: str | None = None,
    interval: float | None = None,
    folds: Folds = 5,
    repeats: int = 1,
    group: Any = None,
    time: Any = None,
    date_format: str | None = None,
    weights: Any = None,
    counts: Any = None,
    priors: Mapping[Any, float] | str | None = None,
    costs: Mapping[Any, float] | str | None = None,
    positive: Any = None,
    threshold: float | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    missing: Missing | None = None,
    per_fold: bool = False,
    timings: bool = False,
    seed: int = 0,
    jobs: int | None = None,
) -> "DataFrame":
    """Cross-validates classifiers or regressors on the same folds, and ranks them, best first.

    Args:
        x: The rows: a DataFrame, an Arrow table or an array.
        y: Their targets, or the name of the column of x that holds them.
        models: Specs such as "knn:k=1,5". Without any, the default models are tried.
        regress: Compare regressors of a numeric target, not classifiers.
        metric: The score that ranks: accuracy (the default), balanced_accuracy, macro_f1,
            log_loss, brier or auc; for regressors rmse (the default), mae or pinball.
        interval: For regressors, the prediction interval that coverage and width are for.
        folds: The number of folds, or "loo" to leave out one row or group at a time.
        repeats: How many times to reshuffle the folds.
        group: Subjects whose rows stay in one fold: an array, or names of columns.
        time: Predict each block of time from the earlier ones: an array, or a column's name.
        date_format: How dates are written: dmy, mdy, ymd, or codes such as %d.%m.%Y.
        weights: Relative weights of the rows: an array, or a column's name.
        counts: How many identical rows each stands for: an array, or a column's name.
        priors: How common each class is, or "equal".
        costs: The cost of missing each class.
        positive: Which of two classes to detect.
        threshold: Predict the positive class where its probability is at least this.
        columns: The columns to use as features.
        exclude: Columns to leave out.
        categorical: Columns to read as categories.
        missing: What to do with a row that has a missing value: impute, drop or error.
        per_fold: Give a row for each model and fold.
        timings: Add the seconds that each model took.
        seed: The source of the folds' randomness.
        jobs: Worker threads; by default one for each core.
    """
    given = dict(locals())
    texts = [models] if isinstance(models, str) else models
    specs = expand_specs(REGRESSORS if regress else CLASSIFIERS, texts)
    plan = Plan(**parsed([FOLDS, REPEATS, SEED], given))
    choice = ComparisonChoice(**parsed([METRIC], given), per_fold=per_fold, timings=timings)
    decision = DecisionChoice(**parsed(DECISION_SETTINGS, given))
    if regress and decision != DecisionChoice():
        raise OptionError("priors=, costs=, positive= and threshold= are for classifiers")
    if interval is not None and not regress:
        raise OptionError("interval= needs regress=True")
    with using_workers(parsed([JOBS], given)["jobs"]):
        own = TargetTable.of(x, y, given)
        table, roles = own.table, own.roles
        if regress:
            numbers = numeric_rows(table, own.target, own.columns, roles)
            regression = Regression(**parsed([INTERVAL], given))
            found = compare_regressors(table, numbers, regression, specs, plan, roles, choice)
        else:
            labels = labelled_rows(table, own.target, own.columns, roles)
            learner = Classification(decision)
            found = compare_classifiers(table, labels, learner, specs, plan, roles, choice)
        return as_frame(found.table)


def indexed_like(frame: "DataFrame", x: Any) -> "DataFrame":
    """So that the results can be joined to a DataFrame of the rows."""
    import pandas as pd

    if isinstance(x, pd.DataFrame):
        frame.index = x.index
    return frame
