"""Distances between points that end in codes, as if each code were a set of indicators.

Nearly every pair of rows differs in every coded category, which adds the same amount to each
distance. So the usual searches and sums run on the other coordinates, and only the few pairs that
share a level are measured apart. A common level would make many such pairs, so its rows get
searches and sums of their own.
"""

import math
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Bools, Floats, Ints, spans, varying
from densify._core.features.encoding import split_codes
from densify._core.features.levels import NO_CODE

TILE_QUERIES = 64
COMMON_SHARE = 1 / 16
FEWEST_ROWS_OF_A_COMMON_LEVEL = 1_000


def differing_indicators(query_codes: Ints, differs: Bools) -> Floats:
    """Two indicators for each category that `differs`, or one where the query's level is unseen.

    Categories run along the last axis.
    """
    return np.asarray(np.sum(differs * np.where(query_codes == NO_CODE, 1.0, 2.0), axis=-1))


def joined_squares(squares: Floats, indicators: Floats, power: float) -> Floats:
    """Squared distances, once so many indicators differ as well."""
    if power == math.inf:
        return np.maximum(squares, np.minimum(indicators, 1))
    if power == 1:
        return np.asarray((np.sqrt(squares) + indicators) ** 2)
    return squares + indicators


@dataclass(frozen=True)
class Tile:
    """Some queries, and the rows that share a level with one of them."""

    category: int
    queries: Ints
    rows: Ints


def parts_of(codes: Ints) -> list[Ints]:
    """Cuts the rows into parts, in which each category has either one level or no common one."""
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
    """Finds the pairs of a query and a row that share a level, in a category that varies."""

    def __init__(self, points: Floats, coded_columns: int, power: float) -> None:
        numbers, self.codes = split_codes(points, coded_columns)
        self.numbers, self.power = np.ascontiguousarray(numbers), power
        self.varies = varying(self.codes.astype(float))
        self._orders = [np.argsort(column, kind="stable") for column in self.codes.T]
        self._ascending = [np.sort(column) for column in self.codes.T]

    def apart(self, query_codes: Ints) -> Floats:
        """How many indicators differ between each query and a row that makes no such pair."""
        return differing_indicators(query_codes, self.varies | (query_codes != self.codes[0]))

    def tiles(self, query_codes: Ints) -> list[Tile]:
        """For each category, tiles that hold every such pair, and each query once at most."""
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
        """A tile's squared distances without the codes, and with them.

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
