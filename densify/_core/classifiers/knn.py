"""The k-nearest-neighbour classifier (Fix and Hodges, 1951): p(c | x) = k_c / k.

With weights, it is class c's share of the neighbours' weight. Leave-one-out cross-validation
chooses k and the scale, for the regressor too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from densify._core.arrays import Floats, Ints, log
from densify._core.classifiers.base import Classifier, Fit
from densify._core.classifiers.parzen import like_neighbours
from densify._core.densities.knn import neighbours_for, require_rows
from densify._core.features.spaces import Space, placed, spaces_to_try
from densify._core.neighbours.voting import Ballots, LeaveOut, Voters
from densify._core.records import stored
from densify._core.sample import Rows, Sample
from densify._core.tuning import (
    AnyRows,
    Choice,
    Trial,
    ValidationSplit,
    best_trial,
    for_tuning,
    mean_losses,
    squared_errors,
    validation_splits,
)
from densify._core.weights import RowWeights
from densify._feedback import warn

FIRST_CANDIDATES = (*range(1, 11), *range(11, 50, 2))
WIDER_CANDIDATES = (60, 75, 100, 125, 150, 200, 250)
K_WORTH_A_WIDER_SEARCH = 41
MOST_TUNING_QUERIES = 4_000
LARGEST_GROUP_TO_SEARCH_PAST = 250  # For larger groups, an index of each fold is quicker.


@stored(
    "knn", "space", "rows", "labels", "k", "distance", "vote", "weights", "numbers", copies="counts"
)
@dataclass(frozen=True)
class Knn:
    """The training rows as points, and how they vote."""

    space: Space
    rows: Floats
    labels: Ints
    k: int
    distance: str
    vote: str
    weights: Floats | None
    counts: Ints | None
    numbers: Ints | None  # each row's position in the input, which format 1 did not store

    def log_scores(self, x: Floats) -> Floats:
        """The log of each class's share of the votes, for each row of `x`."""
        return log(self._poll(x, lambda ballots: ballots.predictions(self.k, self.vote)))

    def class_distances(self, x: Floats) -> Floats:
        """The mean distance of each class's voters from each row of `x`."""
        return self._poll(x, lambda ballots: ballots.mean_distances(self.k, self.vote))

    def voters(self, x: Floats) -> list[list[int]]:
        """For each row of `x`, the nearest training rows that voted, numbered from 1."""
        return self._voters.named(self.space.positions(x), self.k, self.vote, self._numbers)

    @property
    def column_shares(self) -> Floats | None:
        """Each feature's share of the mean squared distance, if the metric was learned."""
        return self.space.column_shares

    @cached_property
    def smoothed(self) -> Classifier:
        """A stand-in whose odds are finite, and change smoothly."""
        return like_neighbours(self.space, self._sample, self.k)

    def _poll(self, x: Floats, count: Callable[[Ballots], Floats]) -> Floats:
        return self._voters.poll_distinct(self.space.positions(x), self.k, count)

    @cached_property
    def _sample(self) -> Sample:
        classes = tuple(map(str, range(self.labels.max() + 1)))
        weights = RowWeights(len(self.rows), self.weights, self.counts)
        return Sample(self.rows, (), self.labels, classes, weights=weights)

    @cached_property
    def _voters(self) -> Voters:
        return Voters(self._sample, len(self.space.coded_levels), self.distance, self.k)

    @cached_property
    def _numbers(self) -> Ints:
        if self.numbers is not None:
            return self.numbers
        warn(
            "this model was saved without row numbers, so the neighbours are counted among "
            "the fitted rows; if any row was dropped or had no label, fit and save it again"
        )
        return np.arange(len(self.rows))


@dataclass(frozen=True)
class Options:
    """The settings that the classifier and the regressor take."""

    k: int | str
    alpha: float | None
    distance: str
    vote: str
    scale: str


def fit(sample: Sample, options: Options) -> Fit:
    """Places the rows of the `sample`, and chooses the `options` that are `auto`."""
    space, chosen, trials = tune(sample, options)
    classifier = Knn(
        space,
        space.positions(sample.x),
        sample.labels,
        int(chosen["k"]),
        options.distance,
        options.vote,
        sample.weights.relative,
        sample.weights.counts,
        sample.row_numbers,
    )
    return Fit(classifier, chosen, trials)


def tune(sample: Rows, options: Options) -> tuple[Space, dict[str, Choice], tuple[Trial, ...]]:
    """For a `sample` and its `options`: the space, the scale and k, and the trials behind them.

    It tries each scale with small k, and larger k with the best scale if they may do better.
    """
    k = options.k if options.alpha is None else neighbours_for(options.alpha, sample.size)
    if isinstance(k, int):
        require_rows(k, sample.size)
    spaces = spaces_to_try(options.scale, sample, options.distance)
    if "auto" not in (k, options.scale):
        ((scale, space),) = spaces.items()
        return space, {"scale": scale, "k": k}, ()
    trials: list[Trial] = []
    splits = {}
    for scale, space in spaces.items():
        points = for_tuning(placed(sample, space))
        splits[scale] = validation_splits(points, MOST_TUNING_QUERIES, LARGEST_GROUP_TO_SEARCH_PAST)
        candidates = (k,) if isinstance(k, int) else FIRST_CANDIDATES
        trials += _trials(splits[scale], scale, space, candidates, options)
    best = best_trial(trials).settings
    scale = str(best["scale"])
    if k == "auto":
        if int(best["k"]) >= K_WORTH_A_WIDER_SEARCH and sample.size > WIDER_CANDIDATES[0]:
            trials += _trials(splits[scale], scale, spaces[scale], WIDER_CANDIDATES, options)
        k = int(best_trial(trials).settings["k"])
    return spaces[scale], {"scale": scale, "k": k}, tuple(trials)


def held_out_votes(
    split: ValidationSplit[AnyRows],
    space: Space,
    candidates: list[int],
    options: Options,
    summary: Callable[[Floats, Ints], Floats],
) -> Floats:
    """`summary`(predictions, held rows) of the `split`, in a column for each k in `candidates`.

    The split holds points of the `space`, which vote as the `options` say. One search for the
    largest k serves them all.
    """
    ks = np.minimum(candidates, _fewest_voters(split)).tolist()
    voters = Voters(split.training, len(space.coded_levels), options.distance, ks[-1])
    leave_out = LeaveOut(split.training, voters) if split.is_leave_one_out else None

    def summaries(ballots: Ballots, held: Ints) -> Floats:
        if leave_out is not None:
            ballots = leave_out.apply(ballots, split.rows[held])
        return np.column_stack([summary(ballots.predictions(k, options.vote), held) for k in ks])

    reach = ks[-1] if leave_out is None else ks[-1] + leave_out.most_entries
    return voters.poll(split.held.x, reach, summaries)


def _trials(
    splits: list[ValidationSplit[Rows]],
    scale: str,
    space: Space,
    candidates: tuple[int, ...],
    options: Options,
) -> list[Trial]:
    most_voters = max(map(_fewest_voters, splits))
    ks = sorted({min(candidate, most_voters) for candidate in candidates})

    def losses(split: ValidationSplit[Rows]) -> Floats:
        return held_out_votes(split, space, ks, options, partial(squared_errors, split.held))

    scores = mean_losses(splits, losses)
    return [Trial({"scale": scale, "k": k}, score) for k, score in zip(ks, scores, strict=True)]


def _fewest_voters(split: ValidationSplit[AnyRows]) -> int:
    """How many observations every held row of a split can count on."""
    training = split.training
    if not split.is_leave_one_out:
        return training.size
    if training.scheme.groups is None:
        return training.size - 1
    group = np.unique(training.scheme.groups, return_inverse=True)[1]
    return training.size - int(np.bincount(group, training.weights.observations).max())
