"""Why a row was given its class: the columns that favour it, and the neighbours that voted.

A column's strength is how far the log odds of the predicted class fall, on average, when the row's
own value in that column gives way to typical ones.
"""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Array, Floats, Ints, log_sum_exp, spans
from densify._core.classifiers.base import Classifier
from densify._core.classifiers.decision import Decision
from densify._core.features.encoding import UNSEEN_LEVEL
from densify._core.forecast import forecasting
from densify._core.workers import map_blocks
from densify._data.cells import NO_LABEL
from densify._feedback import counted
from densify._models.classifiers import ClassifierModel

MOST_REASONS = 3
LEAST_SHARE_OF_STRONGEST = 0.05  # A weaker column is not worth naming.
LEAST_STRENGTH = 1e-6  # Below this, a change in the log odds is rounding.
CERTAINTY = 1e6  # stands for infinite log odds
BLOCK_CELLS = 1 << 20


def explanation_names(model_name: str) -> tuple[str, ...]:
    """The columns that explain the predictions of this kind of model."""
    return ("reason", "neighbours") if model_name == "knn" else ("reason",)


def explanations(model: ClassifierModel, x: Floats, predicted: Ints) -> dict[str, Array]:
    """A column of text for each of `explanation_names`, empty where there is no prediction."""
    columns = {name: np.full(len(x), "", object) for name in explanation_names(model.name)}
    classifier = model.fit.classifier
    scored = np.flatnonzero(predicted != NO_LABEL)
    blocks = spans(len(scored), BLOCK_CELLS // x.shape[1])
    job = f"explaining {counted(len(scored), 'row')}"
    for block in blocks:
        rows = scored[block]
        with forecasting(job, "quicker: a query of only the rows to explain", len(blocks) > 1):
            strengths = column_strengths(model, x[rows], predicted[rows])
        columns["reason"][rows] = _strongest(strengths, model.schema.names)
        if hasattr(classifier, "voters"):
            numbers = classifier.voters(x[rows])
            columns["neighbours"][rows] = [";".join(map(str, own)) for own in numbers]
    return columns


def column_strengths(model: ClassifierModel, x: Floats, predicted: Ints) -> Floats:
    """For each row and column, how much that cell adds to the log odds of the predicted class."""
    # Votes and compact windows give odds that jump or are infinite, so they have a stand-in.
    classifier = getattr(model.fit.classifier, "smoothed", model.fit.classifier)
    odds = _Odds(classifier, model.decision, x, predicted)
    as_given = odds.of(x)
    replacements = [(column, _typical_values(model, column)) for column in range(x.shape[1])]
    replaced = map_blocks(odds.when_replaced, replacements, "Finding reasons")
    strengths = as_given[:, None] - np.column_stack(replaced)
    is_number = np.array([feature.levels is None for feature in model.schema.features])
    strengths[np.isnan(x) & is_number] = 0
    return np.asarray(strengths)


@dataclass(frozen=True)
class _Odds:
    """The log odds of each row's predicted class against all the others."""

    classifier: Classifier
    decision: Decision
    x: Floats
    predicted: Ints

    def of(self, x: Floats) -> Floats:
        scores = self.decision.log_scores(self.classifier, x)
        cells = np.arange(len(x)), self.predicted
        own = scores[cells]
        scores[cells] = -np.inf
        with np.errstate(invalid="ignore"):
            odds = own - log_sum_exp(scores)
        return np.nan_to_num(odds, nan=0, posinf=CERTAINTY, neginf=-CERTAINTY)

    def when_replaced(self, replacement: tuple[int, Floats]) -> Floats:
        column, values = replacement
        distinct, repeats = np.unique(values, return_counts=True)
        changed, total = self.x.copy(), np.zeros(len(self.x))
        for value, count in zip(distinct, repeats, strict=True):
            changed[:, column] = value
            total += count * self.of(changed)
        return total / len(values)


def _typical_values(model: ClassifierModel, column: int) -> Floats:
    if model.schema.features[column].levels is not None:
        return np.array([UNSEEN_LEVEL], float)  # which every model treats as saying nothing
    if model.typical is None:
        return np.array([np.nan])  # An older model file holds only the median, which fills a gap.
    return np.asarray(model.typical[:, column])


def _strongest(strengths: Floats, names: list[str]) -> list[str]:
    ranked = np.argsort(-strengths, axis=1, kind="stable")[:, :MOST_REASONS]
    best = np.take_along_axis(strengths, ranked, axis=1)
    worth_naming = best > np.maximum(LEAST_SHARE_OF_STRONGEST * best[:, :1], LEAST_STRENGTH)
    return [
        ";".join(names[column] for column in columns[named])
        for columns, named in zip(ranked, worth_naming, strict=True)
    ]
