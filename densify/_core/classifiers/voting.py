"""Who votes for a query, and how much. Rows tied with the k-th share the votes that remain."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densify._core.arrays import TIE, Floats, Ints, sums_by
from densify._core.features.coded_search import neighbour_index
from densify._core.neighbours.index import Neighbourhoods
from densify._core.ordering import distinct_rows
from densify._core.sample import Sample


@dataclass(frozen=True)
class Ballots:
    """One row per query, nearest first. An entry stands for all the identical rows of a class."""

    distances: Floats
    entries: Ints
    labels: Ints
    copies: Ints
    weights: Floats | None  # the mean weight of the copies
    classes: int

    def votes(self, k: int, vote: str) -> Floats:
        """Each entry's votes, as far as the last entry that has any."""
        kth = np.argmax(self._copies_so_far >= k, axis=1)
        radius = np.take_along_axis(self.distances, kth[:, None], axis=1)
        within = self.distances <= radius * (1 + TIE)
        width = np.count_nonzero(within.any(axis=0))
        distances, copies = self.distances[:, :width], self.copies[:, :width]
        nearer = np.where(distances < radius * (1 - TIE), copies, 0)
        tied = np.where(within[:, :width], copies, 0) - nearer
        remaining = k - nearer.sum(axis=1, keepdims=True)
        votes: Floats = nearer + tied * (remaining / tied.sum(axis=1, keepdims=True))
        if self.weights is not None:
            votes *= self.weights[:, :width]
        if vote == "distance":
            # Votes weigh 1/distance, so rows at the very point take them all.
            nearest = np.where(votes > 0, distances, np.inf).min(axis=1, keepdims=True)
            votes *= np.divide(nearest, distances, out=np.ones_like(votes), where=distances > 0)
        return votes

    def posteriors(self, k: int, vote: str) -> Floats:
        """Each class's share of the votes."""
        totals = self._by_class(self.votes(k, vote))
        return np.asarray(totals / totals.sum(axis=1, keepdims=True))

    def mean_distances(self, k: int, vote: str) -> Floats:
        """The mean distance of each class's voters, which is infinite if it has none."""
        votes = self.votes(k, vote)
        totals = self._by_class(votes)
        sums = self._by_class(votes * self.distances[:, : votes.shape[1]])
        return np.divide(sums, totals, out=np.full_like(sums, np.inf), where=totals > 0)

    def without(self, copies: Ints, mass: Floats) -> "Ballots":
        """The ballots once so many copies, of so much mass, have left each entry."""
        left = self.copies - copies
        if self.weights is None:
            return replace(self, copies=left)
        # The floor keeps light rows whose mass was lost in rounding beside a heavy one.
        whole = self.weights * self.copies
        mass_left = np.maximum(whole - mass, whole * np.finfo(float).eps)
        return replace(self, copies=left, weights=mass_left / np.maximum(left, 1))

    @cached_property
    def _copies_so_far(self) -> Ints:
        return np.cumsum(self.copies, axis=1)

    def _by_class(self, values: Floats) -> Floats:
        queries, width = values.shape
        cells = self.labels[:, :width] + self.classes * np.arange(queries)[:, None]
        return sums_by(cells, values, queries * self.classes).reshape(queries, -1)


class Electorate:
    """Labelled points, indexed for search."""

    def __init__(self, sample: Sample, coded_columns: int, distance: str, typical_k: int) -> None:
        distinct = distinct_rows(np.column_stack([sample.x, sample.labels]))
        self.entry_of_row = distinct.group
        self.entry_count = len(distinct.first)
        self._classes = len(sample.classes)
        self._labels = sample.labels[distinct.first]
        self._copies = sums_by(distinct.group, sample.weights.observations.astype(float)).astype(
            np.intp
        )
        self._weights = None
        if sample.weights.relative is not None:
            self._weights = sums_by(distinct.group, sample.weights.per_row) / self._copies
        points = sample.x[distinct.first]
        self._index = neighbour_index(points, coded_columns, distance, typical_k, self._labels)

    def poll(self, points: Floats, reach: int, count: Callable[[Ballots, Ints], Floats]) -> Floats:
        """count(ballots, query numbers), where the ballots hold the `reach` nearest entries."""

        def summary(found: Neighbourhoods, numbers: Ints) -> Floats:
            return count(self._ballots(found), numbers)

        return self._index.summarise(points, min(reach, self.entry_count), summary)

    def _ballots(self, found: Neighbourhoods) -> Ballots:
        entries = found.rows
        return Ballots(
            found.distances,
            entries,
            self._labels[entries],
            self._copies[entries],
            None if self._weights is None else self._weights[entries],
            self._classes,
        )


class Absentees:
    """What may not vote while a known row is predicted: its group, or else one copy of it."""

    def __init__(self, sample: Sample, electorate: Electorate) -> None:
        self._entry_count = electorate.entry_count
        self._entry_of_row = electorate.entry_of_row
        self._weights = sample.weights.per_observation
        self._groups = None
        self.most_entries = 1
        if sample.scheme.groups is not None:
            self._groups = np.unique(sample.scheme.groups, return_inverse=True)[1]
            keys = self._groups * self._entry_count + self._entry_of_row
            self._keys, cell = np.unique(keys, return_inverse=True)
            self._copies = sums_by(cell, sample.weights.observations.astype(float)).astype(np.intp)
            self._mass = sums_by(cell, sample.weights.per_row)
            self.most_entries = int(np.bincount(self._keys // self._entry_count).max())

    def leave(self, ballots: Ballots, rows: Ints) -> Ballots:
        """The ballots for these rows of the sample, without what may not vote on each."""
        if self._groups is None:
            is_own = ballots.entries == self._entry_of_row[rows, None]
            own_mass = np.where(is_own, self._weights[rows, None], 0)
            return ballots.without(np.where(is_own, 1, 0), own_mass)
        keys = self._groups[rows, None] * self._entry_count + ballots.entries
        cells = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        is_own = self._keys[cells] == keys
        copies, mass = self._copies[cells], self._mass[cells]
        return ballots.without(np.where(is_own, copies, 0), np.where(is_own, mass, 0))


class Roll:
    """Names the training rows behind each entry."""

    NOBODY = -1

    def __init__(self, electorate: Electorate, numbers: Ints, most_named: int) -> None:
        self._most_named = most_named
        self._past_last = int(numbers.max()) + 1
        order = np.lexsort((numbers, electorate.entry_of_row))
        entries = electorate.entry_of_row[order]
        place = np.arange(len(order)) - np.searchsorted(entries, entries)
        kept = place < most_named
        width = int(place[kept].max()) + 1
        self._members = np.full((electorate.entry_count, width), self.NOBODY)
        self._members[entries[kept], place[kept]] = numbers[order][kept]

    def voters(self, ballots: Ballots, votes: Floats) -> Ints:
        """The rows that have votes, by distance and then by number, padded with NOBODY."""
        queries, width = votes.shape
        distances = ballots.distances[:, :width]
        ranks = np.zeros(votes.shape, np.intp)  # Tied distances share a rank.
        ranks[:, 1:] = np.cumsum(distances[:, 1:] > distances[:, :-1] * (1 + TIE), axis=1)
        members = self._members[ballots.entries[:, :width]]
        has_voted = (members != self.NOBODY) & (votes > 0)[:, :, None]
        last_key = width * self._past_last
        keys = np.where(has_voted, ranks[:, :, None] * self._past_last + members, last_key)
        first = np.sort(keys.reshape(queries, -1), axis=1)[:, : self._most_named]
        named = np.full((queries, self._most_named), self.NOBODY)
        named[:, : first.shape[1]] = np.where(
            first < last_key, first % self._past_last, self.NOBODY
        )
        return named
