"""Exact brute-force search in many dimensions: screen in float32, then rescore in float64.

The screen keeps only the least squared distance of each small group of points. From those it takes
a radius that surely holds k points, rounding included, and only the groups within it are rescored.
"""

import math
from collections.abc import Iterator

import numpy as np

from densify._core import distances
from densify._core.arrays import Array, Floats, Ints, spans
from densify._core.distances import ProductSquares, differing_indicators, split_codes

BLOCK_QUERIES = 256
SCREEN_CELLS = 1 << 22  # of groups and queries, held at once
RESCORE_CELLS = 1 << 17
LARGEST_GROUP = 64
COST_OF_A_GROUP = 0.5  # of keeping and testing its least square, in coordinates rescored
COST_OF_A_POINT = 30  # of ranking it once it is rescored, likewise
# The k-th least of the minima of 4k random sets of points has about 1.15 k points below it.
SETS_PER_NEIGHBOUR = 4
FEWEST_SETS = 64


class BruteForceSearch:
    """Euclidean search among `points`, for about `typical_count` neighbours at a time.

    The last `coded_columns` of a point hold the codes of categories.
    """

    block_queries = BLOCK_QUERIES

    def __init__(self, points: Floats, typical_count: int, coded_columns: int = 0) -> None:
        n, d = points.shape
        # Shuffled, so that a query's neighbours fall into different groups in a sorted file too.
        self._rows = np.random.default_rng(0).permutation(n)
        numbers, self._codes = split_codes(points, coded_columns)
        self._numbers = np.ascontiguousarray(numbers)
        self._squares = ProductSquares(points, coded_columns, self._rows)
        # For each query, testing groups costs n / size, and rescoring count × size × d.
        best_size = math.sqrt(COST_OF_A_GROUP * n / (typical_count * (d + COST_OF_A_POINT)))
        self._size = min(2 ** max(round(math.log2(best_size)), 0), LARGEST_GROUP)
        self._width = distances.CHUNK_ROWS // self._size  # the groups in a chunk
        self._chunks = math.ceil(n / distances.CHUNK_ROWS)

    def visiting_order(self, queries: Floats) -> Ints:
        """The order in which the `queries` are quickest to answer."""
        return self._squares.visiting_order(queries)

    def nearest(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        """For each of the `queries`, the distances and numbers of its `count` nearest, in order."""
        squares = np.empty((len(queries), count))
        rows = np.empty((len(queries), count), np.intp)
        at_once = np.clip(SCREEN_CELLS // (self._chunks * self._width), 32, BLOCK_QUERIES)
        for span in spans(len(queries), int(at_once)):
            block = queries[span]
            least = self._screen(block)
            for own, points in self._candidates(least <= self._radii(block, least, count)):
                found = self._rescore(block[own], points, count)
                squares[span][own], rows[span][own] = found
        return np.sqrt(squares), rows

    def _screen(self, queries: Floats) -> Array:
        """For each group and query, the least squared distance.

        The members of a group lie `_width` rows apart, so that their minimum runs over whole rows.
        """
        m, rows = len(queries), distances.CHUNK_ROWS
        least = np.empty((self._chunks, self._width * m), np.float32)
        for block, least_of_chunk in zip(self._squares.blocks(queries), least, strict=True):
            whole = block
            if len(block) < rows:
                whole = np.vstack([block, np.full((rows - len(block), m), np.inf, np.float32)])
            np.minimum.reduce(whole.reshape(self._size, -1), axis=0, out=least_of_chunk)
        return least.reshape(-1, m)[: len(self._rows)]

    def _radii(self, queries: Floats, least: Array, count: int) -> Array:
        """For each query, a square that the screen gives none of its nearest points more than."""
        if count > len(least):
            return np.full(len(queries), np.inf)
        sets = min(max(SETS_PER_NEIGHBOUR * count, FEWEST_SETS), len(least))
        rounds = len(least) // sets
        sets = len(least) // rounds
        minima = least[: rounds * sets].reshape(rounds, sets, -1).min(axis=0).T.copy()
        minima.partition(count - 1, axis=1)
        screened = minima[:, count - 1].astype(float)
        # The true k-th square may be one error above the screened one, and the screen may add
        # another. Errors grow with the square, but it is surely below `ceiling`.
        rounding = self._squares.rounding
        ceiling = 2 * (screened + rounding(queries, np.zeros(len(queries))) * 2)
        radii = screened + 2 * rounding(queries, ceiling)
        return np.asarray(np.nextafter(radii.astype(np.float32), np.float32(np.inf)))

    def _candidates(self, is_near: Array) -> Iterator[tuple[Ints, Ints]]:
        """Batches of queries, and for each query the points of the groups that are near it.

        Queries with like numbers of groups go together, and are padded with a point past the last.
        """
        groups, queries = np.divmod(np.flatnonzero(is_near), is_near.shape[1])
        chunk, place = np.divmod(groups, self._width)
        firsts = chunk * distances.CHUNK_ROWS + place
        by_query = np.argsort(queries.astype(np.uint16), kind="stable")
        firsts = np.append(firsts[by_query], len(self._rows))
        sizes = np.bincount(queries, minlength=is_near.shape[1])
        starts, members = np.cumsum(sizes) - sizes, self._width * np.arange(self._size)
        pending = np.argsort(-sizes)
        while len(pending):
            places = np.arange(sizes[pending[0]])
            cells = len(places) * self._size * self._numbers.shape[1]
            batch = max(RESCORE_CELLS // cells, 1)
            own, pending = pending[:batch], pending[batch:]
            picked = firsts[np.where(places < sizes[own, None], starts[own, None] + places, -1)]
            yield own, (picked[:, None, :] + members[:, None]).reshape(len(own), -1)

    def _rescore(self, queries: Floats, points: Ints, count: int) -> tuple[Floats, Ints]:
        """The least exact squares among each query's points, and whose they are."""
        numbers, codes = split_codes(queries, self._codes.shape[1])
        rows = self._rows.take(points, mode="clip")
        offsets = self._numbers.take(rows, axis=0)
        offsets -= numbers[:, None]
        squares = np.einsum("ijk,ijk->ij", offsets, offsets)
        if codes.shape[1]:
            differs = self._codes.take(rows, axis=0) != codes[:, None]
            squares += differing_indicators(codes[:, None], differs)
        squares[points >= len(self._rows)] = np.inf
        kept = np.argsort(squares, axis=1)[:, :count]
        kept += points.shape[1] * np.arange(len(kept))[:, None]
        return squares.take(kept), rows.take(kept)
