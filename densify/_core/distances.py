"""Distances between points: Minkowski norms, and squared distances by matrix products.

A category of many levels is not expanded to one-hot columns. It is one of a point's last
coordinates, which holds the code of its level, and it counts as those columns would.
"""

import math
from collections.abc import Iterator

import numpy as np

from densify._core.arrays import Array, Bools, Floats, Ints, spans, thinned
from densify._core.workers import map_blocks

MINKOWSKI_POWER = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": math.inf}
NO_CODE = -1  # the code of a level that training never saw

CHUNK_ROWS = 512  # in one matrix product, whose result then fits the cache
POINTS_FOR_A_CENTRE = 256
SINGLE_EPSILON = 2.0**-24
SINGLE_UNDERFLOW = 1e-36
FARTHEST_QUERY = 1e15  # in spreads of the points; its square must fit a float32


def log_unit_ball_volume(d: int, power: float) -> float:
    """V = (2 Γ(1 + 1/p))ᵈ / Γ(1 + d/p) for the ball ‖u‖ₚ ≤ 1, where p is the `power`."""
    return d * (math.log(2) + math.lgamma(1 + 1 / power)) - math.lgamma(1 + d / power)


def pairwise_squares(a: Floats, b: Floats, power: float = 2.0) -> Floats:
    """‖aᵢ − bⱼ‖² by differences, which cannot cancel as products do. `power` is 2 or ∞."""
    combine = np.maximum if power == math.inf else np.add
    total: Floats = np.subtract.outer(a[:, 0], b[:, 0])
    total *= total
    square = np.empty_like(total)
    for axis in range(1, a.shape[1]):
        np.subtract.outer(a[:, axis], b[:, axis], out=square)
        square *= square
        combine(total, square, out=total)
    return total


def split_codes(points: Floats, coded_columns: int) -> tuple[Floats, Ints]:
    """The numbers and the codes of `points`, whose last `coded_columns` hold codes."""
    width = points.shape[1] - coded_columns
    return points[:, :width], points[:, width:].astype(np.intp)


def differing_indicators(query_codes: Ints, differs: Bools) -> Floats:
    """How many one-hot columns differ: two for each category that `differs`, or one if unseen.

    Categories run along the last axis of `query_codes` and of `differs`.
    """
    costs = np.where(query_codes == NO_CODE, 1.0, 2.0)
    total: Floats = costs[..., 0] * differs[..., 0]
    for category in range(1, costs.shape[-1]):
        total += differs[..., category] * costs[..., category]
    return total


def joined_squares(squares: Floats, indicators: Floats, power: float) -> Floats:
    """The `squares` of distances in the norm of that `power`, once `indicators` differ as well."""
    if power == math.inf:
        return np.maximum(squares, np.minimum(indicators, 1))
    if power == 1:
        return np.asarray((np.sqrt(squares) + indicators) ** 2)
    return squares + indicators


class ProductSquares:
    """Squared Euclidean distances in single precision, with a bound on their rounding.

    ‖q − x‖² = (−2q, ‖q‖², 1) · (x, 1, ‖x‖²), so a matrix product gives a block of them. Points are
    measured from their median, in a `unit` that keeps every square within the range of a float32.
    The last `coded_columns` of the `points` hold codes, and `order` is that in which blocks run.
    """

    def __init__(self, points: Floats, coded_columns: int, order: Ints) -> None:
        numbers, codes = split_codes(points, coded_columns)
        self._centre = np.median(thinned(numbers, POINTS_FOR_A_CENTRE), axis=0)
        highest, lowest = numbers.max(axis=0), numbers.min(axis=0)
        spread = max(np.max(highest - self._centre), np.max(self._centre - lowest))
        self.unit = float(max(spread, 1) if coded_columns else spread or 1)
        self._levels = codes.max(axis=0) + 1
        self._chunks = map_blocks(
            lambda rows: (*self._augmented(numbers[rows]), codes[rows].T.copy()),
            [order[span] for span in spans(len(points), CHUNK_ROWS)],
            "Indexing the rows",
        )

    def visiting_order(self, queries: Floats) -> Ints:
        """An order in which consecutive `queries` have the same one-hot columns at 0."""
        numbers, _ = split_codes(queries, len(self._levels))
        return np.asarray(np.lexsort(np.packbits(numbers != self._centre, axis=1).T))

    def blocks(
        self, queries: Floats, factor: float = 1.0, chunks: Ints | None = None
    ) -> Iterator[Array]:
        """`factor` × ‖q − x‖² / unit², for each of these `chunks` of the points, or for all.

        A block has a row for each point and a column for each of the `queries`. The next block
        overwrites it.
        """
        numbers, codes = split_codes(queries, len(self._levels))
        q = self._scaled(numbers)
        right = factor * np.vstack([-2 * q.T, np.vecdot(q, q), np.ones(len(q))])
        single, is_used = right.astype(np.float32), right.any(axis=1)
        costs = [
            self._mismatch_costs(column, levels, factor)
            for column, levels in zip(codes.T, self._levels, strict=True)
        ]
        products, looked_up = np.empty((2, CHUNK_ROWS, len(q)), np.float32)
        for chunk in range(len(self._chunks)) if chunks is None else chunks.tolist():
            left, is_set, chunk_codes = self._chunks[chunk]
            rows = left.shape[1]
            # A coordinate that is 0 all over one side adds nothing, as most one-hot columns are.
            (both,) = (is_used & is_set).nonzero()
            if len(both) == len(single):
                block = np.matmul(left.T, single, out=products[:rows])
            else:
                block = np.matmul(left[both].T, single[both], out=products[:rows])
            for table, column in zip(costs, chunk_codes, strict=True):
                block += table.take(column, axis=0, out=looked_up[:rows], mode="clip")
            yield block

    def rounding(self, queries: Floats, squares: Floats) -> Floats:
        """The most by which a block errs, for points within √`squares` of each of the `queries`.

        Such a point has ‖x‖ ≤ ‖q‖ + r, and a sum of t products errs by t ε (‖q‖ + ‖x‖)² at most.
        Both `squares` and the result are in units squared.
        """
        numbers, _ = split_codes(queries, len(self._levels))
        q = self._scaled(numbers)
        norms = np.linalg.norm(q, axis=1)
        terms = np.count_nonzero(q, axis=1) + len(self._levels) + 5
        errors = terms * SINGLE_EPSILON * (2 * norms + np.sqrt(np.maximum(squares, 0))) ** 2
        return np.where(norms < FARTHEST_QUERY, errors + SINGLE_UNDERFLOW, np.inf)

    def _scaled(self, numbers: Floats) -> Floats:
        scaled: Floats = (numbers - self._centre) / self.unit
        return scaled.clip(-FARTHEST_QUERY, FARTHEST_QUERY)

    def _augmented(self, numbers: Floats) -> tuple[Array, Bools]:
        """The columns (x, 1, ‖x‖²), and which rows are not all 0. The numbers are overwritten."""
        numbers -= self._centre
        numbers /= self.unit
        augmented = np.empty((numbers.shape[1] + 2, len(numbers)), np.float32)
        augmented[:-2], augmented[-2], augmented[-1] = numbers.T, 1, np.vecdot(numbers, numbers)
        return augmented, np.asarray(augmented.any(axis=1))

    def _mismatch_costs(self, query_codes: Ints, levels: int, factor: float) -> Array:
        """For each level of a category and each query, what the category adds to a square."""
        costs = np.empty((levels, len(query_codes)), np.float32)
        costs[:] = np.where(query_codes == NO_CODE, 1, 2) * factor / self.unit**2
        known = np.flatnonzero((query_codes != NO_CODE) & (query_codes < levels))
        costs[query_codes[known], known] = 0
        return costs
