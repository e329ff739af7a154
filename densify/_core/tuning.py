"""Which training rows a candidate setting is scored on, and which it may learn from meanwhile."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Floats, Ints, softmax, sums_by
from densify._core.copies import sets_of_counted_copies
from densify._core.ordering import distinct_rows, shuffled_order
from densify._core.records import stored
from densify._core.sample import Sample
from densify._core.splitting import Scheme
from densify._core.workers import map_blocks
from densify._feedback import collected_warnings

FOLDS = 5
MOST_FOLDS_OF_LARGE_GROUPS = 10

NEGLIGIBLE_GAIN = 1e-6

# From a training sample and held-out rows to their log scores, for each candidate in turn.
Path = Callable[[Sample, Floats], Iterable[Floats]]


Choice = str | int | float


@stored("trial", "settings", "score")
@dataclass(frozen=True)
class Trial:
    """A candidate that an `auto` tried, with its Brier score on held-out rows."""

    settings: dict[str, Choice]
    score: float


@dataclass(frozen=True)
class Quiz:
    """Rows to predict, and the rows to predict them from."""

    known: Sample
    x: Floats
    labels: Ints
    mass: Floats  # on a scale that all the quizzes of a sample share
    # Where the rows are among the known ones, if they are. Each must then do without its group,
    # or if there are no groups without one copy of itself.
    own_rows: Ints | None = None


def with_copies_together(sample: Sample) -> Sample:
    """Counted copies are held out together where those of the expanded table would be."""
    if sample.weights.counts is None or sample.scheme.units() is not None:
        return sample
    groups = sets_of_counted_copies(sample.x, sample.labels, sample.weights.counts)
    return sample if groups is None else replace(sample, scheme=Scheme(groups, found_copies=True))


def for_tuning(sample: Sample) -> Sample:
    """The sample with identical rows held once, so that counts tune as the repeated rows do."""
    scheme = sample.scheme
    columns = [sample.x, sample.labels, sample.weights.relative, scheme.groups, scheme.times]
    rows = np.column_stack([column for column in columns if column is not None])
    distinct = distinct_rows(rows.astype(float, copy=False))
    if len(distinct.first) < len(rows):
        copies = sums_by(distinct.group, sample.weights.observations.astype(float)).astype(np.intp)
        sample = sample.subset(distinct.first).with_counts(copies)
    return _splittable(sample)


def thinned_to(sample: Sample, most_rows: int) -> Sample:
    """At most so many rows, drawn at random from all the copies."""
    if len(sample.x) <= most_rows:
        return sample
    rows, copies = _drawn(sample, most_rows)
    thinned = sample.subset(rows)
    weights = replace(thinned.weights, counts=None if copies.max() == 1 else copies)
    return _splittable(replace(thinned, weights=weights))


def quizzes(sample: Sample, most_queries: int, largest_group: float = np.inf) -> list[Quiz]:
    """Leaves out one row or one group at a time. Times, and groups past that size, take folds."""
    groups = sample.scheme.groups
    if sample.scheme.times is not None:
        splits = sample.splits(FOLDS)
    elif groups is not None and np.unique(groups, return_counts=True)[1].max() > largest_group:
        splits = sample.splits(MOST_FOLDS_OF_LARGE_GROUPS)
    else:
        rows, mass = _queries(sample, most_queries)
        return [Quiz(sample, sample.x[rows], sample.labels[rows], mass, rows)]
    found = []
    for split in splits:
        held = sample.held_out(split)
        rows, mass = _queries(held, max(most_queries // len(splits), 1))
        found.append(Quiz(sample.training(split), held.x[rows], held.labels[rows], mass))
    return found


def _splittable(sample: Sample) -> Sample:
    """With a single group or time, as an early fold may have, only rows can be held out."""
    is_tied = sample.scheme.groups is not None or sample.scheme.times is not None
    if is_tied and not sample.splits(FOLDS):
        return replace(sample, scheme=Scheme())
    return sample


def _queries(sample: Sample, most_rows: int) -> tuple[Ints, Floats]:
    """Rows that stand for the whole sample, and the mass that each stands for."""
    weights, copies = sample.weights.per_observation, sample.weights.observations
    if len(sample.x) <= most_rows:
        return np.arange(len(sample.x)), np.asarray(weights * copies)
    rows, draws = _drawn(sample, most_rows)
    return rows, np.asarray(weights[rows] * draws * (sample.size / most_rows))


def _drawn(sample: Sample, size: int) -> tuple[Ints, Ints]:
    """Evenly spaced copies of the shuffled rows: which rows, and how often each was drawn."""
    order = shuffled_order(sample.x, 0, sample.labels)
    ends = np.cumsum(sample.weights.observations[order])
    positions = np.arange(size) * float(sample.size) / size
    rows, draws = np.unique(order[np.searchsorted(ends, positions, "right")], return_counts=True)
    return rows, draws


def brier(probabilities: Floats, labels: Ints) -> Floats:
    """Σ_c (p_c − [y = c])² for each row, halved for two classes to give the usual (p − y)²."""
    own = probabilities[np.arange(len(labels)), labels]
    scores = np.maximum(np.vecdot(probabilities, probabilities) - 2 * own + 1, 0)
    return np.asarray(scores / 2 if probabilities.shape[1] == 2 else scores)


def best_trial(trials: Sequence[Trial]) -> Trial:
    """Of trials that are as good as makes no difference, the first."""
    least = min(trial.score for trial in trials)
    return next(trial for trial in trials if trial.score <= least + NEGLIGIBLE_GAIN)


def without_absent_classes(sample: Sample) -> tuple[Sample, Ints]:
    """The sample with only the classes that it holds, and which of the old ones those are."""
    present, labels = np.unique(sample.labels, return_inverse=True)
    classes = tuple(sample.classes[label] for label in present)
    return replace(sample, labels=labels, classes=classes), present


def cross_validate(
    name: str, values: Sequence[float], path: Path, sample: Sample, most_rows: int
) -> tuple[Trial, ...]:
    """Follows the path in every fold at once, and stops when it has got worse twice running."""
    sample = thinned_to(for_tuning(sample), most_rows)
    folds = [(sample.training(split), sample.held_out(split)) for split in sample.splits(FOLDS)]
    paths = [_losses(path, training, held) for training, held in folds]
    total = sum(held.weights.per_row.sum() for _, held in folds)
    trials: list[Trial] = []
    with collected_warnings():
        for value in values:
            loss = sum(map_blocks(next, paths, "Tuning"))
            trials.append(Trial({name: value}, float(loss / total)))
            if len(trials) > 2 and trials[-3].score < trials[-2].score < trials[-1].score:
                break
    return tuple(trials)


def _losses(path: Path, training: Sample, held: Sample) -> Iterator[float]:
    """For each candidate, the weighted sum of the held-out rows' scores."""
    training, present = without_absent_classes(training)
    if len(present) > 1:
        all_scores = path(training, held.x)
    else:
        all_scores = itertools.repeat(np.zeros((len(held.x), 1)))
    probabilities = np.zeros((len(held.x), len(held.classes)))
    for scores in all_scores:
        probabilities[:, present] = softmax(scores)
        yield float(held.weights.per_row @ brier(probabilities, held.labels))
