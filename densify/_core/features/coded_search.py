"""Exact nearest neighbours among points that end in codes."""

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.distances import MINKOWSKI_POWER
from densify._core.features.encoding import split_codes
from densify._core.features.shared_levels import SharedLevels, joined_squares, parts_of
from densify._core.neighbours.index import NeighbourIndex, search_for

Candidates = tuple[Floats, Ints]  # squared distances and rows, one row of each per query


class CodedSearch:
    """A near row shares a level with the query, or is near in the other coordinates alone."""

    def __init__(self, points: Floats, coded_columns: int, distance: str, k: int) -> None:
        self._coded_columns = coded_columns
        self._parts = [
            (rows, _Part(points[rows], coded_columns, distance, k))
            for rows in parts_of(split_codes(points, coded_columns)[1])
        ]

    def nearest(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        """The distances to the `count` nearest rows, nearest first, and which rows they are."""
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


class _Part:
    """Points with no common level, unless they all have it."""

    def __init__(self, points: Floats, coded_columns: int, distance: str, k: int) -> None:
        self._shared = SharedLevels(points, coded_columns, MINKOWSKI_POWER[distance])
        self._plain = search_for(self._shared.numbers, distance, k)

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
        return [self._strangers(numbers, codes, count), *sharing.values()]

    def _strangers(self, numbers: Floats, codes: Ints, count: int) -> Candidates:
        shared = self._shared
        distances, rows = self._plain.nearest(numbers, count)
        shares_a_level = np.any((codes[:, None] == shared.codes[rows]) & shared.varies, axis=2)
        squares = joined_squares(distances**2, shared.apart(codes)[:, None], shared.power)
        return np.where(shares_a_level, np.inf, squares), rows


def neighbour_index(
    points: Floats, coded_columns: int, distance: str, k: int, labels: Ints | None = None
) -> NeighbourIndex:
    """An index of points whose last coordinates may be codes."""
    if not coded_columns:
        return NeighbourIndex(points, distance, k, labels)
    return NeighbourIndex(
        points, distance, k, labels, lambda rows: CodedSearch(rows, coded_columns, distance, k)
    )


def kth_distances(points: Floats, coded_columns: int, queries: Floats, k: int) -> Floats:
    """The Euclidean distance from each query to its k-th nearest point, or else its farthest."""
    k = min(k, len(points))
    index = neighbour_index(points, coded_columns, "euclidean", k)
    return index.summarise(queries, k, lambda found, _: found.radius(k), ties=False)
