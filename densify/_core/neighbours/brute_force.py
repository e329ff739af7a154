"""Exact brute-force search in many dimensions: screen in float32, then rescore in float64.

The screen keeps only the least squared distance of each small group of points. From those it takes
a radius that surely holds k points, rounding included, and only the groups within it are rescored.

A differing category adds a fixed cost to a squared distance. So points are sorted by their
categories, and chunks of them that differ too much from a block of queries are not even screened.
"""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from densify._core import distances
from densify._core.arrays import Array, Bools, Floats, Ints, spans, thinned
from densify._core.distances import ProductSquares, differing_indicators, split_codes
from densify._core.neighbours.shared_levels import SharedLevelSearch
from densify._core.neighbours.tree import TreeSearch

BLOCK_QUERIES, FEWEST_QUERIES = 256, 32  # in one matrix product
TASK_QUERIES = 2048
SCREEN_CELLS = 1 << 22  # of groups and queries, held at once
RESCORE_CELLS = 1 << 17
LARGEST_GROUP = 64
COST_OF_A_GROUP = 2  # of keeping and testing its least square, in coordinates rescored
COST_OF_A_POINT = 30  # of ranking it once it is rescored, likewise
# The k-th least of the minima of 4k random sets of points has about 1.15 k points below it.
SETS_PER_NEIGHBOUR = 4
FEWEST_SETS = 64
# A query goes to a tree if it would rescore more than both of these.
SHARE_WORTH_RESCORING = 1 / 16  # of the points
BLURRED_SURPLUS = 50  # groups for each neighbour
USUAL_SURPLUS = 4  # A block with no more than this on average is not looked into.

FEWEST_CHUNKS_TO_SKIP = 8
ROWS_TO_FIND_ONE_HOT_COLUMNS = 512
FEWEST_POINTS_PER_COMBINATION = 8  # With fewer, the bounds cost as much as they save.
FIRST_REACH = 3.0  # One category that differs adds 2 to a square, and two add 4.
USUAL_SHARE_SCREENED = 1 / 4
MOST_SHARE_RETRIED = 3 / 4  # Past it, the categories say too little of the distances.


class BruteForceSearch:
    """Euclidean search among `points`, for about `typical_count` neighbours at a time.

    The last `coded_columns` of a point hold the codes of categories.
    """

    def __init__(self, points: Floats, typical_count: int, coded_columns: int = 0) -> None:
        n = len(points)
        # Shuffled, so that a query's neighbours fall into different groups in a sorted file too.
        self._rows = np.random.default_rng(0).permutation(n)
        self._chunks = math.ceil(n / distances.CHUNK_ROWS)
        self._combinations, screened = None, float(n)
        if self._chunks >= FEWEST_CHUNKS_TO_SKIP:
            self._combinations = _Combinations.of(points, coded_columns)
        self._points = points
        numbers, self._codes = split_codes(points, coded_columns)
        if self._combinations is not None:
            combination = self._combinations.of_point[self._rows]
            self._rows = self._rows[np.argsort(combination, kind="stable")]
            numbers = numbers[:, self._combinations.other_columns]
            screened *= USUAL_SHARE_SCREENED
        self._numbers = np.ascontiguousarray(numbers)
        d = numbers.shape[1]
        self._squares = ProductSquares(points, coded_columns, self._rows)
        # For each query, testing groups costs screened / size, and rescoring count × size × d.
        best_size = math.sqrt(COST_OF_A_GROUP * screened / (typical_count * (d + COST_OF_A_POINT)))
        self._size = min(2 ** max(round(math.log2(best_size)), 0), LARGEST_GROUP)
        self._width = distances.CHUNK_ROWS // self._size  # the groups in a chunk
        self._at_once = int(np.clip(SCREEN_CELLS * self._size // n, FEWEST_QUERIES, BLOCK_QUERIES))
        # Without bounds there are no second tries to gather, and smaller tasks share out better.
        self.block_queries = BLOCK_QUERIES if self._combinations is None else TASK_QUERIES

    def visiting_order(self, queries: Floats) -> Ints:
        """The order in which the `queries` are quickest to answer."""
        if self._combinations is None:
            return self._squares.visiting_order(queries)
        return self._combinations.order(queries)

    def nearest(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        """For each of the `queries`, the distances and numbers of its `count` nearest, in order."""
        squares = np.empty((len(queries), count))
        rows = np.empty((len(queries), count), np.intp)

        for block, chunks, is_near in self._near_groups(queries, count):
            if len(blurred := self._blurred(is_near, count)):
                is_near[:, blurred] = False
                exact, rows[block[blurred]] = self._tree.nearest(queries[block[blurred]], count)
                squares[block[blurred]] = exact**2
            for own, found in self._rescored(queries[block], chunks, is_near, count):
                squares[block[own]], rows[block[own]] = found
        return np.sqrt(squares), rows

    def _near_groups(self, queries: Floats, count: int) -> Iterator[tuple[Ints, Ints, Bools]]:
        """Blocks of queries, the chunks screened, and which of their groups each query needs."""
        radii, is_pending = np.full(len(queries), np.inf), np.ones(len(queries), bool)
        if self._combinations is not None:
            # A first try screens the chunks that differ in one category at most. That settles most
            # queries, and gives the others a radius that says which chunks they need.
            for block in self._blocks(np.arange(len(queries))):
                bounds = self._combinations.least(queries[block])
                is_close = np.any(bounds <= bounds.min(axis=1, keepdims=True) + FIRST_REACH, axis=0)
                chunks = np.flatnonzero(is_close)
                least = self._screen(queries[block], chunks)
                reach = self._radii(queries[block], least, count)
                radii[block] = reach.astype(float) * np.square(self._squares.unit)
                is_pending[block] = np.any(bounds[:, ~is_close] <= radii[block, None], axis=1)
                yield block, chunks, least <= np.where(is_pending[block], -np.inf, reach)
                if is_pending[block].mean() > MOST_SHARE_RETRIED:
                    break
        for block in self._blocks(np.flatnonzero(is_pending)):
            chunks = np.arange(self._chunks)
            if self._combinations is not None:
                is_needed = self._combinations.least(queries[block]) <= radii[block, None]
                chunks = chunks[is_needed.any(axis=0)]
            least = self._screen(queries[block], chunks)
            yield block, chunks, least <= self._radii(queries[block], least, count)

    def _blurred(self, is_near: Bools, count: int) -> Ints:
        """Queries whose neighbours float32 cannot part, as in a cluster far from the centre."""
        most = max(SHARE_WORTH_RESCORING * len(self._rows) / self._size, BLURRED_SURPLUS * count)
        if np.count_nonzero(is_near) <= max(most, USUAL_SURPLUS * count * is_near.shape[1]):
            return np.empty(0, np.intp)
        return np.flatnonzero(np.count_nonzero(is_near, axis=0) > most)

    @cached_property
    def _tree(self) -> TreeSearch | SharedLevelSearch:
        if coded_columns := self._codes.shape[1]:
            return SharedLevelSearch(self._points, coded_columns, 2)
        return TreeSearch(self._points, 2)

    def _blocks(self, numbers: Ints) -> list[Ints]:
        return [numbers[span] for span in spans(len(numbers), self._at_once)]

    def _screen(self, queries: Floats, chunks: Ints) -> Array:
        """For each group of these chunks and each query, the least squared distance.

        The members of a group lie `_width` rows apart, so that their minimum runs over whole rows.
        """
        m, rows = len(queries), distances.CHUNK_ROWS
        least = np.empty((len(chunks), self._width * m), np.float32)
        blocks = self._squares.blocks(queries, chunks=chunks)
        for block, least_of_chunk in zip(blocks, least, strict=True):
            whole = block
            if len(block) < rows:
                whole = np.vstack([block, np.full((rows - len(block), m), np.inf, np.float32)])
            np.minimum.reduce(whole.reshape(self._size, -1), axis=0, out=least_of_chunk)
        return least.reshape(-1, m)[: len(self._rows)]

    def _radii(self, queries: Floats, least: Array, count: int) -> Array:
        """For each query, a square that the screen gives none of its nearest points more than."""
        if count > len(least):
            return np.full(len(queries), np.inf, np.float32)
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

    def _candidates(self, chunks: Ints, is_near: Bools) -> Iterator[tuple[Ints, Ints]]:
        """Batches of the queries that have near groups, and for each the points of those groups.

        Queries with like numbers of groups go together, and are padded with a point past the last.
        """
        groups, queries = np.divmod(np.flatnonzero(is_near), is_near.shape[1])
        chunk, place = np.divmod(groups, self._width)
        firsts = chunks[chunk] * distances.CHUNK_ROWS + place
        by_query = np.argsort(queries.astype(np.uint16), kind="stable")
        firsts = np.append(firsts[by_query], len(self._rows))
        sizes = np.bincount(queries, minlength=is_near.shape[1])
        starts, members = np.cumsum(sizes) - sizes, self._width * np.arange(self._size)
        pending = np.argsort(-sizes)[: np.count_nonzero(sizes)]
        while len(pending):
            places = np.arange(sizes[pending[0]])
            cells = len(places) * self._size * (self._numbers.shape[1] + 1)
            batch = max(RESCORE_CELLS // cells, 1)
            own, pending = pending[:batch], pending[batch:]
            picked = firsts[np.where(places < sizes[own, None], starts[own, None] + places, -1)]
            yield own, (picked[:, None, :] + members[:, None]).reshape(len(own), -1)

    def _rescored(
        self, queries: Floats, chunks: Ints, is_near: Bools, count: int
    ) -> Iterator[tuple[Ints, tuple[Floats, Ints]]]:
        """Batches of queries, the least exact squares in their near groups, and whose they are."""
        numbers, codes = split_codes(queries, self._codes.shape[1])
        if combinations := self._combinations:
            numbers = numbers[:, combinations.other_columns]
            added, runs = combinations.squares(queries)
        for own, points in self._candidates(chunks, is_near):
            rows = self._rows.take(points, mode="clip")
            offsets = self._numbers.take(rows, axis=0)
            offsets -= numbers[own, None]
            squares = np.einsum("ijk,ijk->ij", offsets, offsets)
            if combinations:
                firsts = added.shape[1] * runs[own, None]
                squares += added.take(firsts + combinations.of_point.take(rows))
            elif codes.shape[1]:
                differs = self._codes.take(rows, axis=0) != codes[own, None]
                squares += differing_indicators(codes[own, None], differs)
            squares[points >= len(self._rows)] = np.inf
            kept = np.argsort(squares, axis=1)[:, :count]
            kept += points.shape[1] * np.arange(len(kept))[:, None]
            yield own, (squares.take(kept), rows.take(kept))


class _Combinations:
    """The combinations of levels among the points, in their two-valued `columns` and their codes.

    What those add to a squared distance is computed once for each pair of combinations. It is a
    lower bound on the whole, and leaves only the `other_columns` to measure point by point.
    """

    def __init__(self, points: Floats, columns: Ints, values: Floats, coded_columns: int) -> None:
        """`values` has a row with each column's usual value, and a row with its other one."""
        self._columns, self._values, self._coded_columns = columns, values, coded_columns
        self.other_columns = np.setdiff1d(np.arange(points.shape[1] - coded_columns), columns)
        keys = self._keys(points)
        order = np.lexsort(keys[::-1])
        is_new = np.r_[True, np.any([np.diff(key[order]) for key in keys], axis=0)]
        ascending = np.cumsum(is_new) - 1
        self.of_point = np.empty_like(ascending)
        self.of_point[order] = ascending
        chunks = spans(len(points), distances.CHUNK_ROWS)
        self._firsts = ascending[[chunk.start for chunk in chunks]]
        self._lasts = ascending[[chunk.stop - 1 for chunk in chunks]]
        self._examples = order[is_new]
        self._points = points

    @classmethod
    def of(cls, points: Floats, coded_columns: int) -> "_Combinations | None":
        """None if the points have no categories, or too many combinations of them."""
        numbers, _ = split_codes(points, coded_columns)
        few = thinned(numbers, ROWS_TO_FIND_ONE_HOT_COLUMNS)
        is_one_hot, values = _two_valued(few)
        if is_one_hot.any():  # Only then are all the rows worth a look.
            is_one_hot, values = _two_valued(numbers)
        if not coded_columns and not is_one_hot.any():
            return None
        lows, highs = np.count_nonzero(few == values[:, None], axis=1)
        values = np.where(lows >= highs, values, values[::-1])
        commonest_first = np.argsort(np.maximum(lows, highs), kind="stable")
        columns = commonest_first[is_one_hot[commonest_first]]
        found = cls(points, columns, values[:, columns], coded_columns)
        is_worth_it = len(found._examples) * FEWEST_POINTS_PER_COMBINATION <= len(points)
        return found if is_worth_it else None

    def order(self, points: Floats) -> Ints:
        """Sorts by the commonest level, then by the next, and last by the codes."""
        return np.asarray(np.lexsort(self._keys(points)[::-1]))

    def squares(self, queries: Floats) -> tuple[Floats, Ints]:
        """What each combination adds: a row for each run of like `queries`, and each one's row."""
        numbers, codes = split_codes(queries, self._coded_columns)
        chosen = np.c_[numbers[:, self._columns], codes]
        is_new = np.r_[True, np.any(chosen[1:] != chosen[:-1], axis=1)]
        numbers, codes = split_codes(chosen[is_new], self._coded_columns)
        has_value, own_codes = self._levels
        # Each column adds one of two squares. No term is negative, so nothing cancels.
        squares = np.hstack(list((numbers - self._values[:, None]) ** 2)) @ has_value.T
        if self._coded_columns:
            squares += differing_indicators(codes[:, None], codes[:, None] != own_codes)
        return squares, np.cumsum(is_new) - 1

    def least(self, queries: Floats) -> Floats:
        """For each query and each chunk of the sorted points, a square that none is below."""
        squares, runs = self.squares(queries)
        # A combination may run on into the next chunk, where `reduceat` would leave it out.
        least = np.minimum(
            np.minimum.reduceat(squares, self._firsts, axis=1), squares[:, self._lasts]
        )
        return np.asarray(least[runs])

    @cached_property
    def _levels(self) -> tuple[Floats, Ints]:
        """For each combination, 1 where a column has its usual value, then its other; its codes."""
        numbers, codes = split_codes(self._points[self._examples], self._coded_columns)
        is_usual = numbers[:, self._columns] == self._values[0]
        return np.hstack([is_usual, ~is_usual], dtype=float), codes

    def _keys(self, points: Floats) -> list[Array]:
        numbers, codes = split_codes(points, self._coded_columns)
        usual = np.zeros(numbers.shape[1])
        usual[self._columns] = self._values[0]
        bits = np.packbits((numbers != usual).take(self._columns, axis=1), axis=1)
        return [*bits.T, *codes.T]


def _two_valued(x: Floats) -> tuple[Bools, Floats]:
    """Which columns of `x` hold only their least and their greatest value, and those two rows."""
    low, high = x.min(axis=0), x.max(axis=0)
    return np.all((x == low) | (x == high), axis=0), np.array([low, high])
