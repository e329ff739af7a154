"""Cross-validation inside the training rows, which chooses every `auto` setting.

Candidates are scored by squared error, which is smooth: the Brier score for labels, and for numbers
the mean squared error as a share of the target's variance. Rows are held out as the sample's scheme
says: alone, by group, or by time. Counts tune as the repeated rows would.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from densify._core.arrays import Floats, Ints, softmax, sums_by
from densify._core.duplicates import counted_duplicate_sets
from densify._core.features.scaling import standardising
from densify._core.ordering import distinct_rows, subsample
from densify._core.records import stored
from densify._core.sample import RegressionSample, Rows, Sample
from densify._core.splitting import Scheme
from densify._core.workers import map_blocks
from densify._feedback import collected_warnings

FOLDS = 5
MOST_FOLDS = 10  # where folds stand in for leaving out one row or group at a time
NEGLIGIBLE_GAIN = 1e-6

AnyRows = TypeVar("AnyRows", bound=Rows)
Choice = str | int | float
# From training rows and held-out ones to their log scores or means, for each candidate in turn.
Path: TypeAlias = Callable[[AnyRows, Floats], Iterable[Floats]]


@stored("trial", "settings", "score")
@dataclass(frozen=True)
class Trial:
    """A candidate that an `auto` tried, with its score on held-out rows."""

    settings: dict[str, Choice]
    score: float


def best_trial(trials: Sequence[Trial]) -> Trial:
    """Of the `trials` that are as good as makes no difference, the first."""
    least = min(trial.score for trial in trials)
    return next(trial for trial in trials if trial.score <= least + NEGLIGIBLE_GAIN)


def brier(probabilities: Floats, labels: Ints) -> Floats:
    """Σ_c (p_c − [y = c])² for each row of `probabilities` and its label y in `labels`.

    It is halved for two classes, to give the usual (p − y)².
    """
    own = probabilities[np.arange(len(labels)), labels]
    scores = np.maximum(np.vecdot(probabilities, probabilities) - 2 * own + 1, 0)
    return np.asarray(scores / 2 if probabilities.shape[1] == 2 else scores)


def squared_errors(held: Rows, predictions: Floats, rows: Ints | slice = np.s_[:]) -> Floats:
    """The loss of these `rows` of `held`, whose `predictions` are probabilities or means."""
    if isinstance(held, Sample):
        return brier(predictions, held.labels[rows])
    assert isinstance(held, RegressionSample)
    return (predictions - held.y[rows]) ** 2


def for_tuning(sample: AnyRows) -> AnyRows:
    """The `sample` with identical rows held once, and a numeric target standardised."""
    scheme, weights = sample.scheme, sample.weights
    columns = [sample.x, sample.target, weights.relative, scheme.groups, scheme.times]
    rows = np.column_stack([column for column in columns if column is not None])
    distinct = distinct_rows(rows.astype(float, copy=False))
    if len(distinct.first) < len(rows):
        counts = sums_by(distinct.group, weights.observations.astype(float)).astype(np.intp)
        sample = sample.subset(distinct.first).with_counts(counts)
    if isinstance(sample, RegressionSample):
        y = sample.y[:, None]
        sample = replace(sample, y=standardising(y, sample.weights.uneven_mass).apply(y)[:, 0])
    return splittable(sample)


def thinned_to(sample: AnyRows, most_rows: int) -> AnyRows:
    """At most `most_rows` of the `sample`, drawn at random from all its observations."""
    if len(sample.x) <= most_rows:
        return sample
    rows, counts = _drawn(sample, most_rows)
    thinned = sample.subset(rows)
    weights = replace(thinned.weights, counts=None if counts.max() == 1 else counts)
    return splittable(replace(thinned, weights=weights))


def splittable(sample: AnyRows) -> AnyRows:
    """The `sample`, held out by row if it has a single group or time, as an early fold may."""
    units = sample.scheme.units()
    return replace(sample, scheme=Scheme()) if units is not None and not units.any() else sample


def with_counted_duplicates_grouped(sample: AnyRows) -> AnyRows:
    """The `sample`, with counted copies held out together where the expanded table's would be."""
    if sample.weights.counts is None or sample.scheme.units() is not None:
        return sample
    groups = counted_duplicate_sets(sample.x, sample.target, sample.weights.counts)
    return (
        sample if groups is None else replace(sample, scheme=Scheme(groups, found_duplicates=True))
    )


def without_absent_classes(sample: Sample) -> tuple[Sample, Ints]:
    """The `sample` with only the classes that it holds, and which of the old ones those are."""
    present, labels = np.unique(sample.labels, return_inverse=True)
    classes = tuple(sample.classes[label] for label in present)
    return replace(sample, labels=labels, classes=classes), present


@dataclass(frozen=True)
class ValidationSplit(Generic[AnyRows]):
    """Rows to predict, and the rows to predict them from."""

    training: AnyRows
    held: AnyRows
    rows: Ints  # where the held rows are in the sample
    mass: Floats  # that each held row stands for, on a scale that all a sample's splits share
    # The training rows are then the whole sample. Each held row must do without its group, or if
    # there are no groups without one observation of itself.
    is_leave_one_out: bool


def validation_splits(
    sample: AnyRows, most_held: int, largest_group: float = np.inf
) -> list[ValidationSplit[AnyRows]]:
    """Splits that hold out at most `most_held` rows of the `sample` between them.

    They leave out one row or one group at a time. Times take folds, as do groups if any has more
    than `largest_group` rows.
    """
    groups = sample.scheme.groups
    if sample.scheme.times is not None:
        splits = sample.splits(FOLDS)
    elif groups is not None and np.unique(groups, return_counts=True)[1].max() > largest_group:
        splits = sample.splits(MOST_FOLDS)
    else:
        rows, mass = _representatives(sample, most_held)
        return [ValidationSplit(sample, sample.subset(rows), rows, mass, True)]
    found = []
    for split in splits:
        training, held = sample.training(split), sample.held_out(split)
        rows, mass = _representatives(held, max(most_held // len(splits), 1))
        found.append(ValidationSplit(training, held.subset(rows), split.test[rows], mass, False))
    return found


def mean_losses(
    splits: Sequence[ValidationSplit[AnyRows]], losses: Callable[[ValidationSplit[AnyRows]], Floats]
) -> list[float]:
    """Each candidate's score over the `splits`. `losses` has a row per held row, a column each."""
    totals = np.sum([split.mass @ losses(split) for split in splits], axis=0)
    return [float(total) for total in totals / sum(split.mass.sum() for split in splits)]


def _representatives(sample: Rows, most_rows: int) -> tuple[Ints, Floats]:
    """Rows that stand for the whole sample, and the mass that each stands for."""
    if len(sample.x) <= most_rows:
        return np.arange(len(sample.x)), sample.weights.per_row
    rows, draws = _drawn(sample, most_rows)
    return rows, sample.weights.per_observation[rows] * draws * (sample.size / most_rows)


def _drawn(sample: Rows, size: int) -> tuple[Ints, Ints]:
    """Which rows a subsample holds, and how often."""
    drawn = subsample(sample.x, size, sample.strata, sample.weights.counts)
    return np.unique(drawn, return_counts=True)


def cross_validate(
    name: str, values: Sequence[float], path: Path[AnyRows], sample: AnyRows, most_rows: int
) -> tuple[Trial, ...]:
    """A trial for each of the `values` of the setting `name`, on `most_rows` of the `sample`.

    It follows the `path` in every fold at once, and stops when it has got worse twice running.
    """
    sample = thinned_to(for_tuning(sample), most_rows)
    folds = [(sample.training(split), sample.held_out(split)) for split in sample.splits(FOLDS)]
    paths = [_path_losses(path, training, held) for training, held in folds]
    total = sum(held.weights.per_row.sum() for _, held in folds)
    trials: list[Trial] = []
    with collected_warnings():
        for value in values:
            loss = sum(map_blocks(next, paths, "Tuning"))
            trials.append(Trial({name: value}, float(loss / total)))
            if len(trials) > 2 and trials[-3].score < trials[-2].score < trials[-1].score:
                break
    return tuple(trials)


def _path_losses(path: Path[Any], training: Rows, held: Rows) -> Iterator[float]:
    """For each candidate, the weighted sum of the held-out rows' losses."""
    if isinstance(training, Sample):
        all_predictions: Iterable[Floats] = _probabilities(path, training, held.x)
    else:
        all_predictions = path(training, held.x)
    for predictions in all_predictions:
        yield float(held.weights.per_row @ squared_errors(held, predictions))


def _probabilities(path: Path[Sample], training: Sample, held: Floats) -> Iterator[Floats]:
    """The path's posteriors for every class, although a fold may lack some."""
    probabilities = np.zeros((len(held), len(training.classes)))
    training, present = without_absent_classes(training)
    if len(present) > 1:
        all_scores = path(training, held)
    else:
        all_scores = itertools.repeat(np.zeros((len(held), 1)))
    for scores in all_scores:
        probabilities[:, present] = softmax(scores)
        yield probabilities


def held_out_predictions(
    sample: RegressionSample, predict: Callable[[RegressionSample, Floats], Floats]
) -> tuple[Ints, Floats]:
    """The rows of the `sample` that folds hold out, and `predict`(training rows, x) for each.

    A row whose observations fall in several folds gets their mean prediction.
    """
    sample = splittable(sample)
    splits = sample.splits(FOLDS if sample.scheme.times is not None else MOST_FOLDS)
    if not splits:  # A single observation can only be predicted from itself.
        return np.arange(len(sample.x)), sample.y
    found = map_blocks(
        lambda split: predict(sample.training(split), sample.x[split.test]), splits, "Holding out"
    )
    rows, places = np.unique(np.concatenate([split.test for split in splits]), return_inverse=True)
    return rows, sums_by(places, np.concatenate(found)) / np.bincount(places)
