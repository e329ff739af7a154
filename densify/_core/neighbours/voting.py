"""The votes of a query's k nearest rows. Rows tied with the k-th share the votes that remain."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densify._core.arrays import EPSILON, TIE, Array, Floats, Ints, sums_by
from densify._core.neighbours.index import EntryRows, Neighbourhoods, NeighbourIndex
from densify._core.ordering import distinct_rows
from densify._core.sample import RegressionSample, Rows, Sample

MOST_NAMED_VOTERS = 10


@dataclass(frozen=True)
class Ballots:
    """One row per query, nearest first. An entry stands for all the identical rows of a class.

    Where the target is a number there are no classes, and an entry has the mean of its rows.
    """

    distances: Floats
    entries: Ints
    targets: Array  # each entry's label, or mean
    counts: Ints
    weights: Floats | None  # the mean weight of an entry's observations
    classes: int | None

    def votes(self, k: int, vote: str) -> Floats:
        """Each entry's share of the `k` votes, as far as the last entry that has any.

        `vote` is `uniform`, or `distance` for votes that weigh 1/distance.
        """
        kth = np.argmax(self._counts_so_far >= k, axis=1)
        radius = self.distances[np.arange(len(kth)), kth, None]
        within = self.distances <= radius * (1 + TIE)
        width = np.count_nonzero(within.any(axis=0))
        distances, counts = self.distances[:, :width], self.counts[:, :width]
        nearer = np.where(distances < radius * (1 - TIE), counts, 0)
        tied = np.where(within[:, :width], counts, 0) - nearer
        remaining = k - nearer.sum(axis=1, keepdims=True)
        votes: Floats = nearer + tied * (remaining / tied.sum(axis=1, keepdims=True))
        if self.weights is not None:
            votes *= self.weights[:, :width]
        if vote == "distance":
            # Rows at the very point take all the votes.
            nearest = np.where(votes > 0, distances, np.inf).min(axis=1, keepdims=True)
            votes *= np.divide(nearest, distances, out=np.ones_like(votes), where=distances > 0)
        return votes

    def predictions(self, k: int, vote: str) -> Floats:
        """Each class's share of the `votes(k, vote)`, or the mean target that they weigh."""
        votes = self.votes(k, vote)
        if self.classes is None:
            shares = votes / votes.sum(axis=1, keepdims=True)
            return np.asarray(np.vecdot(shares, self.targets[:, : votes.shape[1]]))
        totals = self._by_class(votes)
        return np.asarray(totals / totals.sum(axis=1, keepdims=True))

    def mean_distances(self, k: int, vote: str) -> Floats:
        """The mean distance of each class's `votes(k, vote)`, which is ∞ if it has none."""
        votes = self.votes(k, vote)
        totals = self._by_class(votes)
        sums = self._by_class(votes * self.distances[:, : votes.shape[1]])
        return np.divide(sums, totals, out=np.full_like(sums, np.inf), where=totals > 0)

    def without(self, counts: Ints, mass: Floats, sums: Floats) -> "Ballots":
        """The ballots once `counts` observations have left each entry.

        They had that `mass`, and their weighted numeric targets added up to `sums`.
        """
        left = replace(self, counts=self.counts - counts)
        if self.weights is None and self.classes is not None:
            return left
        whole = self.counts * (1.0 if self.weights is None else self.weights)
        # The floor keeps light rows whose mass was lost in rounding beside a heavy one.
        mass_left = np.maximum(whole - mass, whole * EPSILON)
        if self.weights is not None:
            left = replace(left, weights=mass_left / np.maximum(left.counts, 1))
        if self.classes is None:
            shifts = np.where(left.counts > 0, (self.targets * mass - sums) / mass_left, 0)
            left = replace(left, targets=self.targets + shifts)
        return left

    @cached_property
    def _counts_so_far(self) -> Ints:
        return np.cumsum(self.counts, axis=1)

    def _by_class(self, values: Floats) -> Floats:
        assert self.classes is not None
        queries, width = values.shape
        cells = self.targets[:, :width] + self.classes * np.arange(queries)[:, None]
        return sums_by(cells, values, queries * self.classes).reshape(queries, -1)


class Voters:
    """Training `points` with their targets, indexed for about `k` neighbours in that `distance`.

    The last `coded_columns` of a point hold codes.
    """

    def __init__(self, points: Rows, coded_columns: int, distance: str, k: int) -> None:
        labels, weights = points.strata, points.weights
        distinct = distinct_rows(points.x if labels is None else np.c_[points.x, labels])
        self.entry_of_row = distinct.group
        self.entry_count = len(distinct.first)
        self._counts = sums_by(distinct.group, weights.observations.astype(float)).astype(np.intp)
        mass = sums_by(distinct.group, weights.per_row)
        self._weights = None if weights.relative is None else mass / self._counts
        self._classes: int | None = None
        self._targets: Array
        if isinstance(points, Sample):
            self._classes = len(points.classes)
            self._targets = points.labels[distinct.first]
        else:
            self._targets = sums_by(distinct.group, weights.per_row * _numbers(points)) / mass
        x = points.x[distinct.first]
        self._index = NeighbourIndex(x, distance, k, coded_columns=coded_columns, merge=False)

    def poll(self, queries: Floats, reach: int, count: Callable[[Ballots, Ints], Floats]) -> Floats:
        """`count`(ballots, query numbers), where ballots hold the `reach` nearest entries."""

        def summary(found: Neighbourhoods, numbers: Ints) -> Floats:
            return count(self._ballots(found), numbers)

        return self._index.summarise(queries, min(reach, self.entry_count), summary)

    def poll_distinct(self, queries: Floats, k: int, count: Callable[[Ballots], Floats]) -> Floats:
        """`count`(ballots) for `k` neighbours. Identical `queries` are asked about once."""
        distinct = distinct_rows(queries)
        found = self.poll(queries[distinct.first], k, lambda ballots, _: count(ballots))
        return found[distinct.group]

    def named(self, queries: Floats, k: int, vote: str, numbers: Ints) -> list[list[int]]:
        """For each of the `queries`, the nearest rows that have `votes(k, vote)`.

        `numbers` holds each row's position in the input from 0, and the result counts from 1.
        """
        entry_rows = EntryRows(self.entry_of_row)

        def first_rows(ballots: Ballots) -> Floats:
            has_votes = ballots.votes(k, vote) > 0
            near = np.s_[:, : has_votes.shape[1]]
            distances, entries = ballots.distances[near], ballots.entries[near]
            return entry_rows.first(distances, entries, has_votes, MOST_NAMED_VOTERS)[1].astype(
                float
            )

        rows = self.poll_distinct(queries, k, first_rows).astype(np.intp)
        return [(numbers[own[own >= 0]] + 1).tolist() for own in rows]

    def _ballots(self, found: Neighbourhoods) -> Ballots:
        entries = found.rows
        return Ballots(
            found.distances,
            entries,
            self._targets[entries],
            self._counts[entries],
            None if self._weights is None else self._weights[entries],
            self._classes,
        )


class LeaveOut:
    """What may not vote while one of the `points` is predicted: its group, or one observation."""

    def __init__(self, points: Rows, voters: Voters) -> None:
        self._entry_count = voters.entry_count
        self._entry_of_row = voters.entry_of_row
        weights = points.weights
        self._groups = None
        self.most_entries = 1  # that one prediction can lose
        if points.scheme.groups is None:
            self._counts = np.ones(len(points.x), np.intp)
            self._mass = weights.per_observation
            self._sums = self._mass * _numbers(points)
            return
        self._groups = np.unique(points.scheme.groups, return_inverse=True)[1]
        keys = self._groups * self._entry_count + self._entry_of_row
        self._keys, cell = np.unique(keys, return_inverse=True)
        self._counts = sums_by(cell, weights.observations.astype(float)).astype(np.intp)
        self._mass = sums_by(cell, weights.per_row)
        self._sums = sums_by(cell, weights.per_row * _numbers(points))
        self.most_entries = int(np.bincount(self._keys // self._entry_count).max())

    def apply(self, ballots: Ballots, rows: Ints) -> Ballots:
        """The `ballots` of these `rows` of the points, without what may not vote on each."""
        if self._groups is None:
            cells = rows[:, None]
            is_own = ballots.entries == self._entry_of_row[cells]
        else:
            keys = self._groups[rows, None] * self._entry_count + ballots.entries
            cells = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
            is_own = self._keys[cells] == keys
        return ballots.without(
            np.where(is_own, self._counts[cells], 0),
            np.where(is_own, self._mass[cells], 0),
            np.where(is_own, self._sums[cells], 0),
        )


def _numbers(points: Rows) -> Floats:
    """Each row's numeric target. Labels are never averaged, and give 0."""
    return points.y if isinstance(points, RegressionSample) else np.zeros(len(points.x))
