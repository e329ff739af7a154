"""Exact k-nearest-neighbour search, with ties. Identical rows are held once, so cost nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from densify._core.arrays import TIE, Bools, Floats, Ints, spans, sums_by
from densify._core.distances import MINKOWSKI_POWER
from densify._core.neighbours.brute_force import BruteForceSearch
from densify._core.neighbours.shared_levels import SharedLevelSearch
from densify._core.neighbours.tree import TreeSearch, locality_order
from densify._core.ordering import Distinct, distinct_rows
from densify._core.workers import map_blocks

TREE_DIMENSIONS = 7
ROWS_WORTH_A_TREE = 1000  # With fewer, importing SciPy takes longer than the search.
BLOCK_CELLS = 1 << 17
SPARE_FOR_TIES = 8  # One more neighbour is fetched for each this many, in case the last ones tie.
NO_NEIGHBOUR = -1


class Search(Protocol):
    """A way to find the nearest of some points."""

    @property
    def block_queries(self) -> int:
        """How many queries to ask about at once."""

    def visiting_order(self, queries: Floats) -> Ints:
        """The order in which the `queries` are quickest to answer."""

    def nearest(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        """For each of the `queries`, the distances and numbers of its `count` nearest, in order."""


@dataclass(frozen=True)
class Neighbourhoods:
    """One row per query, nearest first. An entry stands for `counts` identical rows."""

    distances: Floats
    rows: Ints
    counts: Ints

    def radius(self, k: int) -> Floats:
        """The distance to the `k`-th nearest row."""
        kth = np.argmax(np.cumsum(self.counts[:, : k + 1], axis=1) >= k, axis=1)
        return np.asarray(self.distances[np.arange(len(kth)), kth])

    def select(self, which: Bools) -> "Neighbourhoods":
        """Those of the queries that `which` marks."""
        return Neighbourhoods(self.distances[which], self.rows[which], self.counts[which])


Summary = Callable[[Neighbourhoods, Ints], Floats]


class NeighbourIndex:
    """An index of the points `x`, for about `k` neighbours at a time in that `distance`.

    For the cosine distance the points must have length 1, so that 1 − cos θ = ‖u − v‖² / 2.
    Point i stands for `counts[i]` identical rows. Identical points are merged, if `merge` says so.
    The last `coded_columns` of a point hold the codes of categories.
    """

    def __init__(
        self,
        x: Floats,
        distance: str,
        k: int,
        counts: Floats | None = None,
        coded_columns: int = 0,
        merge: bool = True,
    ) -> None:
        distinct = distinct_rows(x) if merge else Distinct.unmerged(len(x))
        n, d = len(distinct.first), x.shape[1] - coded_columns
        self._is_cosine = distance == "cosine"
        power = 2.0 if self._is_cosine else MINKOWSKI_POWER[distance]
        self.search: Search
        if power == 2 and (d > TREE_DIMENSIONS or n < ROWS_WORTH_A_TREE):
            order = np.argsort(distinct.first)
            points = x if n == len(x) else x[distinct.first[order]]
            self.search = BruteForceSearch(points, k, coded_columns)
        else:
            order = locality_order(x[distinct.first, :d])
            points = x[distinct.first[order]]
            if coded_columns:
                self.search = SharedLevelSearch(points, coded_columns, power)
            else:
                self.search = TreeSearch(points, power)
        self.first = distinct.first[order]  # a row of each entry
        if counts is None:
            self.counts = distinct.counts[order]
        else:
            self.counts = np.rint(sums_by(distinct.group, counts)).astype(np.intp)[order]
        entry = np.empty(n, np.intp)
        entry[order] = np.arange(n)
        self.entry = entry[distinct.group]  # of each row

    def summarise(
        self,
        queries: Floats,
        k: int,
        summary: Summary,
        leave_out: Ints | None = None,
        ties: bool = True,
    ) -> Floats:
        """`summary`(neighbourhoods, query numbers) for all the `queries`.

        A neighbourhood holds the `k` nearest rows and, with `ties`, all that tie with the k-th.
        `leave_out` names for each query a row that must not count.
        """
        count = k
        if leave_out is not None:
            count += 1
        if ties:
            count += 1 + k // SPARE_FOR_TIES
        order, most = self.search.visiting_order(queries), self.search.block_queries
        blocks = [order[span] for span in spans(len(queries), min(BLOCK_CELLS // count, most))]
        visit = partial(self._visit, queries, k, summary, leave_out, ties, count)
        parts = map_blocks(visit, blocks, "Finding neighbours")
        numbers, values = zip(*(piece for part in parts for piece in part), strict=True)
        result = np.empty((len(queries), *values[0].shape[1:]))
        result[np.concatenate(numbers)] = np.concatenate(values)
        return result

    def _visit(
        self,
        queries: Floats,
        k: int,
        summary: Summary,
        leave_out: Ints | None,
        ties: bool,
        first_count: int,
        block: Ints,
    ) -> list[tuple[Ints, Floats]]:
        """Summarises a block. Where the last neighbour found still ties, it fetches more."""
        pieces, pending = [], [(block, first_count)]
        while pending:
            numbers, count = pending.pop()
            own = None if leave_out is None else leave_out[numbers]
            found = self._nearest(queries[numbers], count, own)
            if not ties or count >= len(self.first):
                pieces.append((numbers, summary(found, numbers)))
                continue
            whole = found.distances[:, -1] > found.radius(k) * (1 + TIE)
            if whole.any():
                pieces.append((numbers[whole], summary(found.select(whole), numbers[whole])))
            tied, more = numbers[~whole], 2 * count + SPARE_FOR_TIES
            pending += [(tied[span], more) for span in spans(len(tied), BLOCK_CELLS // count)]
        return pieces

    def _nearest(self, queries: Floats, count: int, leave_out: Ints | None) -> Neighbourhoods:
        distances, entries = self.search.nearest(queries, min(count, len(self.first)))
        if self._is_cosine:
            distances = distances**2 / 2
        counts = self.counts[entries]
        if leave_out is not None:
            # By index: among equal distances, a row need not be its own first neighbour.
            counts[entries == self.entry[leave_out, None]] -= 1
        return Neighbourhoods(distances, self.first[entries], counts)


def kth_distances(points: Floats, coded_columns: int, queries: Floats, k: int) -> Floats:
    """The Euclidean distance from each of the `queries` to its `k`-th nearest, or its farthest.

    The last `coded_columns` of the `points` hold codes.
    """
    k = min(k, len(points))
    index = NeighbourIndex(points, "euclidean", k, coded_columns=coded_columns)
    return index.summarise(queries, k, lambda found, _: found.radius(k), ties=False)


class EntryRows:
    """Lists one by one the rows that entries stand for, given the `entry_of_row`."""

    def __init__(self, entry_of_row: Ints) -> None:
        self._rows = np.argsort(entry_of_row, kind="stable")
        self._sizes = np.bincount(entry_of_row)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def first(
        self, distances: Floats, entries: Ints, is_listed: Bools, most: int
    ) -> tuple[Floats, Ints]:
        """Each query's first rows, by distance and then by position, with their distances.

        `distances`, `entries` and `is_listed` have a row for each query, nearest first. The results
        have `most` columns, and are padded with ∞ and NO_NEIGHBOUR.
        """
        ranks = np.zeros(distances.shape, np.intp)  # Tied distances share a rank.
        ranks[:, 1:] = np.cumsum(distances[:, 1:] > distances[:, :-1] * (1 + TIE), axis=1)
        sizes = np.where(is_listed, np.minimum(self._sizes[entries], most), 0)
        cells = np.repeat(np.arange(sizes.size), sizes.ravel())
        rows = self._rows[self._starts[entries.take(cells)] + _places(sizes.ravel())]
        queries = cells // sizes.shape[1]
        order = np.lexsort((rows, ranks.take(cells), queries))
        places = _places(sizes.sum(axis=1))
        kept, places = order[places < most], places[places < most]
        first_distances = np.full((len(sizes), most), np.inf)
        first_rows = np.full((len(sizes), most), NO_NEIGHBOUR)
        first_distances[queries[kept], places] = distances.take(cells[kept])
        first_rows[queries[kept], places] = rows[kept]
        return first_distances, first_rows


def _places(sizes: Ints) -> Ints:
    """0, 1, … within each of consecutive runs of these sizes."""
    return np.asarray(np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes))
