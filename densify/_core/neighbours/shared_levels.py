"""Neighbours among points that end in the codes of categories with many levels.

Nearly every pair of rows differs in every such category, which adds the same amount to each
distance. So the usual searches and sums run on the other coordinates, and only the few pairs that
share a level are measured apart. A common level would make many such pairs, so its rows get
searches and sums of their own.
"""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Bools, Floats, Ints, spans, varying
from densify._core.distances import differing_indicators, joined_squares, split_codes
from densify._core.neighbours.tree import TreeSearch

Candidates = tuple[Floats, Ints]  # squared distances and rows, one row of each per query

TILE_QUERIES = 64
COMMON_SHARE = 1 / 16
FEWEST_ROWS_OF_A_COMMON_LEVEL = 1_000


@dataclass(frozen=True)
class Tile:
    """Some queries, and the rows that share a level with one of them."""

    category: int
    queries: Ints
    rows: Ints


def parts_of(codes: Ints) -> list[Ints]:
    """Parts of the rows, in which each column of `codes` has either one level or no common one."""
    parts, pending = [], [np.arange(len(codes))]
    while pending:
        rows = pending.pop()
        has_it = _with_a_common_level(codes[rows])
        if has_it is None:
            parts.append(rows)
        else:
            pending += [rows[has_it], rows[~has_it]]
    return parts


def _with_a_common_level(codes: Ints) -> Bools | None:
    least = max(FEWEST_ROWS_OF_A_COMMON_LEVEL, COMMON_SHARE * len(codes))
    for column in codes.T:
        sizes = np.bincount(column)
        if least <= sizes.max() < len(codes):
            return np.asarray(column == sizes.argmax())
    return None


class SharedLevels:
    """Finds the pairs of a query and a point that share a level, in a category that varies.

    The last `coded_columns` of the `points` hold codes, and `power` is that of the norm.
    """

    def __init__(self, points: Floats, coded_columns: int, power: float) -> None:
        numbers, self.codes = split_codes(points, coded_columns)
        self.numbers, self.power = np.ascontiguousarray(numbers), power
        self.varies = varying(self.codes.astype(float))
        self._orders = [np.argsort(column, kind="stable") for column in self.codes.T]
        self._ascending = [np.sort(column) for column in self.codes.T]

    def apart(self, query_codes: Ints) -> Floats:
        """How many indicators differ between each of `query_codes` and a row in no such pair."""
        return differing_indicators(query_codes, self.varies | (query_codes != self.codes[0]))

    def tiles(self, query_codes: Ints) -> list[Tile]:
        """For each category, tiles with every such pair, and each of `query_codes` once at most."""
        tiles = []
        for category in np.flatnonzero(self.varies).tolist():
            column = query_codes[:, category]
            order = np.argsort(column, kind="stable")
            for span in spans(len(order), TILE_QUERIES):
                rows = self._rows_with(category, np.unique(column[order[span]]))
                if len(rows):
                    tiles.append(Tile(category, order[span], rows))
        return tiles

    def squares(self, tile: Tile, numbers: Floats, codes: Ints) -> tuple[Floats, Floats]:
        """A `tile`'s squared distances from the queries' `numbers`, and with their `codes` too.

        A pair belongs to the first category that it shares. The other pairs are infinitely far.
        """
        from scipy.spatial.distance import cdist

        plain = cdist(numbers[tile.queries], self.numbers[tile.rows], "minkowski", p=self.power)
        plain *= plain
        query_codes = codes[tile.queries, None, :]
        differs = query_codes != self.codes[tile.rows]
        earlier = np.flatnonzero(self.varies[: tile.category])
        belongs = ~differs[:, :, tile.category] & differs[:, :, earlier].all(axis=2)
        joined = joined_squares(plain, differing_indicators(query_codes, differs), self.power)
        return plain, np.where(belongs, joined, np.inf)

    def _rows_with(self, category: int, levels: Ints) -> Ints:
        starts = np.searchsorted(self._ascending[category], levels, "left")
        sizes = np.searchsorted(self._ascending[category], levels, "right") - starts
        skipped = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
        return np.asarray(self._orders[category][skipped + np.arange(sizes.sum())])


class SharedLevelSearch:
    """Exact search: a near row shares a level with the query, or is near in the numbers alone.

    The last `coded_columns` of the `points` hold codes, and `power` is that of the norm.
    """

    block_queries = 512

    def __init__(self, points: Floats, coded_columns: int, power: float) -> None:
        self._coded_columns = coded_columns
        self._parts = [
            (rows, _PartSearch(SharedLevels(points[rows], coded_columns, power)))
            for rows in parts_of(split_codes(points, coded_columns)[1])
        ]

    def visiting_order(self, queries: Floats) -> Ints:
        """The `queries` by level, so that a tile of them shares levels with few rows."""
        return np.asarray(np.lexsort(split_codes(queries, self._coded_columns)[1].T))

    def nearest(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        """For each of the `queries`, the distances and numbers of its `count` nearest, in order."""
        numbers, codes = split_codes(queries, self._coded_columns)
        found = [
            (squares, rows[own])
            for rows, part in self._parts
            for squares, own in part.candidates(numbers, codes, min(count, len(rows)))
        ]
        squares, rows = (np.hstack(lists) for lists in zip(*found, strict=True))
        nearest = np.argsort(squares, axis=1, kind="stable")[:, :count]
        distances = np.sqrt(np.take_along_axis(squares, nearest, axis=1))
        return distances, np.take_along_axis(rows, nearest, axis=1)


class _PartSearch:
    """Points with no common level, unless they all have it."""

    def __init__(self, shared: SharedLevels) -> None:
        self._shared = shared
        self._tree = TreeSearch(shared.numbers, shared.power)

    def candidates(self, numbers: Floats, codes: Ints, count: int) -> list[Candidates]:
        """Lists that hold the nearest rows between them. Fillers are infinitely far."""
        shape = (len(numbers), count)
        sharing = {
            category: (np.full(shape, np.inf), np.zeros(shape, np.intp))
            for category in np.flatnonzero(self._shared.varies).tolist()
        }
        for tile in self._shared.tiles(codes):
            _, joined = self._shared.squares(tile, numbers, codes)
            kept = min(count, len(tile.rows))
            best = np.argpartition(joined, kept - 1, axis=1)[:, :kept]
            squares, rows = sharing[tile.category]
            squares[tile.queries, :kept] = np.take_along_axis(joined, best, axis=1)
            rows[tile.queries, :kept] = tile.rows[best]
        return [self._sharing_no_level(numbers, codes, count), *sharing.values()]

    def _sharing_no_level(self, numbers: Floats, codes: Ints, count: int) -> Candidates:
        shared = self._shared
        distances, rows = self._tree.nearest(numbers, count)
        shares_a_level = np.any((codes[:, None] == shared.codes[rows]) & shared.varies, axis=2)
        squares = joined_squares(distances**2, shared.apart(codes)[:, None], shared.power)
        return np.where(shares_a_level, np.inf, squares), rows
