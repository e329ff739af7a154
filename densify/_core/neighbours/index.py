"""The neighbours of each query, with identical rows held once so that they cost nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import TIE, Bools, Floats, Ints, spans
from densify._core.distances import MINKOWSKI_POWER
from densify._core.neighbours.screen import ScreenSearch
from densify._core.neighbours.tree import TreeSearch, locality_order
from densify._core.ordering import distinct_rows
from densify._core.workers import map_blocks

TREE_DIMENSIONS = 7
ROWS_WORTH_A_TREE = 1000  # With fewer, importing SciPy takes longer than the search.
BLOCK_CELLS = 1 << 17


@dataclass(frozen=True)
class Neighbourhoods:
    """A row a query, nearest first. An entry stands for `counts` identical rows."""

    distances: Floats
    rows: Ints
    counts: Ints

    def radius(self, k: int) -> Floats:
        """The distance to the k-th nearest row."""
        kth = np.argmax(np.cumsum(self.counts[:, : k + 1], axis=1) >= k, axis=1)
        return np.asarray(self.distances[np.arange(len(kth)), kth])

    def select(self, which: Bools) -> "Neighbourhoods":
        return Neighbourhoods(self.distances[which], self.rows[which], self.counts[which])


class NeighbourIndex:
    """Rows with different labels are never merged."""

    def __init__(self, x: Floats, distance: str, k: int, labels: Ints | None = None) -> None:
        distinct = distinct_rows(x if labels is None else np.column_stack([x, labels]))
        n, d = len(distinct.first), x.shape[1]
        self.search: TreeSearch | ScreenSearch
        if distance == "euclidean" and (d > TREE_DIMENSIONS or n < ROWS_WORTH_A_TREE):
            order = np.arange(n)
            self.search = ScreenSearch(x[distinct.first], k)
        else:
            order = locality_order(x[distinct.first])
            self.search = TreeSearch(x[distinct.first[order]], MINKOWSKI_POWER[distance])
        self.first, self.counts = distinct.first[order], distinct.counts[order]
        entry = np.empty(n, np.intp)
        entry[order] = np.arange(n)
        self.entry = entry[distinct.group]

    def summarise(
        self,
        queries: Floats,
        k: int,
        summary: Callable[[Neighbourhoods, Ints], Floats],
        leave_out: Ints | None = None,
        ties: bool = True,
    ) -> Floats:
        """summary(neighbourhoods, query numbers) for every query.

        A neighbourhood holds the k nearest rows and, with `ties`, all that tie with the k-th.
        """

        def visit(block: Ints, first_count: int) -> Iterator[tuple[Ints, Floats]]:
            pending = [(block, first_count)]
            while pending:
                numbers, count = pending.pop()
                own = None if leave_out is None else leave_out[numbers]
                found = self._nearest(queries[numbers], count, own)
                if not ties or count >= len(self.first):
                    yield numbers, summary(found, numbers)
                    continue
                whole = found.distances[:, -1] > found.radius(k) * (1 + TIE)
                if whole.any():
                    yield numbers[whole], summary(found.select(whole), numbers[whole])
                tied = numbers[~whole]
                pending += [
                    (tied[p], 2 * count + 8) for p in spans(len(tied), BLOCK_CELLS // count)
                ]

        count = k + (leave_out is not None) + ties * (1 + k // 8)
        on_tree = isinstance(self.search, TreeSearch)
        order = locality_order(queries) if on_tree else np.arange(len(queries))
        size = min(BLOCK_CELLS // count, 4096 if on_tree else 512)
        blocks = [order[span] for span in spans(len(queries), size)]
        parts = map_blocks(lambda block: list(visit(block, count)), blocks, "Finding neighbours")
        numbers, values = zip(*(piece for part in parts for piece in part), strict=True)
        result = np.empty((len(queries), *values[0].shape[1:]))
        result[np.concatenate(numbers)] = np.concatenate(values)
        return result

    def _nearest(self, queries: Floats, count: int, leave_out: Ints | None) -> Neighbourhoods:
        distances, entries = self.search.nearest(queries, min(count, len(self.first)))
        counts = self.counts[entries]
        if leave_out is not None:
            # By index: among equal distances, a row need not be its own first neighbour.
            counts -= entries == self.entry[leave_out, None]
        return Neighbourhoods(distances, self.first[entries], counts)
