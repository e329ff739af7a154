"""k nearest neighbours: p(c | x) = k_c / k, or with weights class c's share of theirs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Floats, Ints, log
from densify._core.classifiers.base import Classifier, Fit
from densify._core.classifiers.parzen import like_neighbours
from densify._core.classifiers.voting import Absentees, Ballots, Electorate, Roll
from densify._core.densities.knn import neighbours_for, require_rows
from densify._core.features.spaces import Space, placed, spaces_to_try
from densify._core.ordering import distinct_rows
from densify._core.records import stored
from densify._core.sample import Sample
from densify._core.tuning import Quiz, Trial, best_trial, brier, for_tuning, quizzes
from densify._core.weights import RowWeights
from densify._feedback import warn

FIRST_CANDIDATES = (*range(1, 11), *range(11, 50, 2))
WIDER_CANDIDATES = (60, 75, 100, 125, 150, 200, 250)
K_WORTH_A_WIDER_SEARCH = 41
MOST_TUNING_QUERIES = 4_000
LARGEST_GROUP_TO_SEARCH_PAST = 250  # For larger groups, an index of each fold is quicker.
MOST_NAMED_VOTERS = 10


@stored("knn", "space", "rows", "labels", "k", "distance", "vote", "weights", "copies", "numbers")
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
    copies: Ints | None
    numbers: Ints | None  # each row's position in the input, which format 1 did not store

    def log_scores(self, x: Floats) -> Floats:
        """The log of each class's share of the votes."""
        return log(self._poll(x, lambda ballots: ballots.posteriors(self.k, self.vote)))

    def remoteness(self, x: Floats) -> Floats:
        """The mean distance of each class's voters, which settles a tied vote."""
        return self._poll(x, lambda ballots: ballots.mean_distances(self.k, self.vote))

    def voters(self, x: Floats) -> list[list[int]]:
        """For each row, the nearest training rows that voted, numbered from 1."""
        roll = self._roll
        found = self._poll(
            x, lambda ballots: roll.voters(ballots, ballots.votes(self.k, self.vote)).astype(float)
        )
        numbers = found.astype(np.intp).tolist()
        return [[number + 1 for number in own if number != Roll.NOBODY] for own in numbers]

    def _poll(self, x: Floats, count: Callable[[Ballots], Floats]) -> Floats:
        """Identical rows are asked about once."""
        points = self.space.positions(x)
        distinct = distinct_rows(points)
        found = self._electorate.poll(
            points[distinct.first], self.k, lambda ballots, _: count(ballots)
        )
        return found[distinct.group]

    @cached_property
    def smoothed(self) -> Classifier:
        """A stand-in whose odds are finite, and change smoothly."""
        return like_neighbours(self.space, self._sample, self.k)

    @cached_property
    def _sample(self) -> Sample:
        classes = tuple(map(str, range(self.labels.max() + 1)))
        weights = RowWeights(len(self.rows), self.weights, self.copies)
        return Sample(self.rows, (), self.labels, classes, weights=weights)

    @cached_property
    def _electorate(self) -> Electorate:
        return Electorate(self._sample, len(self.space.coded_levels), self.distance, self.k)

    @cached_property
    def _roll(self) -> Roll:
        numbers = self.numbers
        if numbers is None:
            numbers = np.arange(len(self.rows))
            warn(
                "this model was saved without row numbers, so the neighbours are counted among "
                "the fitted rows; if any row was dropped or had no label, fit and save it again"
            )
        return Roll(self._electorate, numbers, MOST_NAMED_VOTERS)


@dataclass(frozen=True)
class Options:
    """The settings that this model takes."""

    k: int | str
    alpha: float | None
    distance: str
    vote: str
    scale: str


def fit(sample: Sample, options: Options) -> Fit:
    """Places the rows, and chooses k and the scale if they are `auto`."""
    k = options.k if options.alpha is None else neighbours_for(options.alpha, sample.size)
    if isinstance(k, int):
        require_rows(k, sample.size)
    spaces = spaces_to_try(options.scale, sample)
    scale = options.scale
    trials: list[Trial] = []
    if "auto" in (k, scale):
        trials = _search(sample, spaces, k, options)
        best = best_trial(trials).settings
        scale = str(best["scale"])
        if k == "auto":
            k = int(best["k"])
    classifier = Knn(
        spaces[scale],
        spaces[scale].positions(sample.x),
        sample.labels,
        int(k),
        options.distance,
        options.vote,
        sample.weights.relative,
        sample.weights.counts,
        sample.row_numbers,
    )
    return Fit(classifier, {"scale": scale, "k": k}, tuple(trials))


def _search(
    sample: Sample, spaces: dict[str, Space], k: int | str, options: Options
) -> list[Trial]:
    """Tries each scale with small k, and larger k with the best scale if they may do better."""
    trials: list[Trial] = []
    candidates = (k,) if isinstance(k, int) else FIRST_CANDIDATES
    for scale, space in spaces.items():
        trials += _trials(sample, scale, space, candidates, options)
    best = best_trial(trials).settings
    may_do_better = int(best["k"]) >= K_WORTH_A_WIDER_SEARCH and sample.size > WIDER_CANDIDATES[0]
    if k == "auto" and may_do_better:
        scale = str(best["scale"])
        trials += _trials(sample, scale, spaces[scale], WIDER_CANDIDATES, options)
    return trials


def _trials(
    sample: Sample, scale: str, space: Space, candidates: tuple[int, ...], options: Options
) -> list[Trial]:
    points = for_tuning(placed(sample, space))
    asked = quizzes(points, MOST_TUNING_QUERIES, LARGEST_GROUP_TO_SEARCH_PAST)
    most_voters = max(map(_fewest_voters, asked))
    possible = sorted({min(candidate, most_voters) for candidate in candidates})
    losses = [quiz.mass @ _losses(quiz, space, possible, options) for quiz in asked]
    scores = np.sum(losses, axis=0) / sum(quiz.mass.sum() for quiz in asked)
    return [
        Trial({"scale": scale, "k": k}, float(score))
        for k, score in zip(possible, scores, strict=True)
    ]


def _fewest_voters(quiz: Quiz) -> int:
    """How many rows every query of a quiz can count on."""
    known = quiz.known
    if quiz.own_rows is None:
        return known.size
    if known.scheme.groups is None:
        return known.size - 1
    group = np.unique(known.scheme.groups, return_inverse=True)[1]
    return known.size - int(np.bincount(group, known.weights.observations).max())


def _losses(quiz: Quiz, space: Space, candidates: list[int], options: Options) -> Floats:
    """Each query's Brier score for each k. One search for the largest serves them all."""
    ks = np.minimum(candidates, _fewest_voters(quiz)).tolist()
    electorate = Electorate(quiz.known, len(space.coded_levels), options.distance, ks[-1])
    absentees = Absentees(quiz.known, electorate)

    def losses(ballots: Ballots, queries: Ints) -> Floats:
        if quiz.own_rows is not None:
            ballots = absentees.leave(ballots, quiz.own_rows[queries])
        labels = quiz.labels[queries]
        return np.column_stack([brier(ballots.posteriors(k, options.vote), labels) for k in ks])

    reach = ks[-1] if quiz.own_rows is None else ks[-1] + absentees.most_entries
    return electorate.poll(quiz.x, reach, losses)
