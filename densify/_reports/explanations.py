"""Why a row got its prediction: the columns that count most, and the neighbours that it came from.

A column's effect is how far a score falls, on average, when the row's own value in that column
gives way to typical ones. The score is the log odds of a class, or a regressor's prediction.
"""

from collections.abc import Callable

import numpy as np

from densify._core.arrays import Bools, Floats, Ints, log_sum_exp, spans
from densify._core.features.encoding import UNSEEN_LEVEL
from densify._core.forecast import forecasting
from densify._core.protocols import HasNeighbours, HasSmoothStandIn
from densify._core.sample import categories_among
from densify._core.workers import map_blocks
from densify._data.cells import NO_LABEL
from densify._data.results import Results
from densify._feedback import counted
from densify._models.classifiers import ClassifierModel
from densify._models.regressors import RegressorModel
from densify._models.supervised import SupervisedModel

MOST_REASONS = 3
LEAST_SHARE_OF_STRONGEST = 0.05  # A weaker column is not worth naming.
LEAST_STRENGTH = 1e-6  # in log odds, or ranges of the target; less is rounding
CERTAINTY = 1e6  # stands for infinite log odds
BLOCK_CELLS = 1 << 20


def class_explanations(model: ClassifierModel, x: Floats, classes: Ints) -> Results:
    """The columns that raise each row's given class. A row with NO_LABEL gets none."""
    return _explanations(
        model, x, classes != NO_LABEL, lambda rows: column_strengths(model, x[rows], classes[rows])
    )


def mean_explanations(model: RegressorModel, x: Floats) -> Results:
    """The columns that move each row's prediction most, up or down."""

    def strengths(rows: Ints) -> Floats:
        return np.abs(_effects(model, model.fitted_means, x[rows])) / (model.target_range or 1)

    return _explanations(model, x, model.schema.usable(x), strengths)


def column_strengths(model: ClassifierModel, x: Floats, classes: Ints) -> Floats:
    """For each row and column, how much that cell adds to the log odds of the row's class."""
    classifier = model.estimator
    if isinstance(classifier, HasSmoothStandIn):
        classifier = classifier.smoothed

    def log_odds(rows: Floats) -> Floats:
        scores = model.decision.log_scores(classifier, rows)
        cells = np.arange(len(rows)), classes
        own = scores[cells]
        scores[cells] = -np.inf
        with np.errstate(invalid="ignore"):
            odds = own - log_sum_exp(scores)
        return np.nan_to_num(odds, nan=0, posinf=CERTAINTY, neginf=-CERTAINTY)

    return _effects(model, log_odds, x)


def _explanations(
    model: SupervisedModel, x: Floats, explained: Bools, strengths: Callable[[Ints], Floats]
) -> Results:
    reasons, neighbours = np.full((2, len(x)), "", object)
    wanted, estimator = np.flatnonzero(explained), model.estimator
    blocks = spans(len(wanted), BLOCK_CELLS // x.shape[1])
    job = f"explaining {counted(len(wanted), 'row')}"
    for rows in (wanted[block] for block in blocks):
        with forecasting(job, "quicker: a query of only the rows to explain", len(blocks) > 1):
            reasons[rows] = _strongest(strengths(rows), model.schema.names)
        if isinstance(estimator, HasNeighbours):
            neighbours[rows] = [";".join(map(str, own)) for own in estimator.voters(x[rows])]
    # A fold in which no feature varies has a baseline inside, but must give the same columns.
    if "k" in model.settings:
        return Results.of({"reason": reasons, "neighbours": neighbours})
    return Results.of({"reason": reasons})


def _effects(model: SupervisedModel, score: Callable[[Floats], Floats], x: Floats) -> Floats:
    """For each row and column, the score less its mean with typical values in that column."""

    def when_replaced(column: int) -> Floats:
        distinct, repeats = np.unique(_typical_values(model, column), return_counts=True)
        changed, total = x.copy(), np.zeros(len(x))
        for value, count in zip(distinct, repeats, strict=True):
            changed[:, column] = value
            total += count * score(changed)
        return np.asarray(total / repeats.sum())

    as_given = score(x)
    replaced = map_blocks(when_replaced, range(x.shape[1]), "Finding reasons")
    effects = as_given[:, None] - np.column_stack(replaced)
    is_number = ~categories_among(model.schema.features)
    effects[np.isnan(x) & is_number] = 0
    return np.asarray(effects)


def _typical_values(model: SupervisedModel, column: int) -> Floats:
    if model.schema.features[column].levels is not None:
        return np.array([UNSEEN_LEVEL], float)  # which every model treats as saying nothing
    if model.typical is None:  # A model file of format 1 holds only the median, which imputes.
        return np.array([np.nan])
    return np.asarray(model.typical[:, column])


def _strongest(strengths: Floats, names: list[str]) -> list[str]:
    ranked = np.argsort(-strengths, axis=1, kind="stable")[:, :MOST_REASONS]
    best = np.take_along_axis(strengths, ranked, axis=1)
    worth_naming = best > np.maximum(LEAST_SHARE_OF_STRONGEST * best[:, :1], LEAST_STRENGTH)
    return [
        ";".join(names[column] for column in columns[named])
        for columns, named in zip(ranked, worth_naming, strict=True)
    ]
