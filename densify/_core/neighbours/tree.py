"""Search with a k-d tree: the quickest way in few dimensions."""

import numpy as np

from densify._core.arrays import Floats, Ints, thinned

LEAF_ROWS = 24
SHARE_WORTH_LISTING = 1 / 8  # The tree answers with a list, too slow a way to name more rows.
ROUNDING = 1e-12
KEY_BITS = 16  # NumPy sorts 16-bit keys by radix.
BULK = (0.005, 0.995)  # Values beyond these quantiles share the first and last cells.
ROWS_FOR_QUANTILES = 1024


class TreeSearch:
    """A search among `points`, in the Minkowski norm of that `power`."""

    block_queries = 4096

    def __init__(self, points: Floats, power: float) -> None:
        from scipy.spatial import cKDTree

        self.power = power
        # Sliding-midpoint splits build in half the time of medians, and search as well.
        self.tree = cKDTree(points, LEAF_ROWS, balanced_tree=False, compact_nodes=False)

    def visiting_order(self, queries: Floats) -> Ints:
        """The order in which the `queries` are quickest to answer."""
        return locality_order(queries)

    def nearest(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        """For each of the `queries`, the distances and numbers of its `count` nearest, in order."""
        distances, index = self.tree.query(queries, k=count, p=self.power)
        return np.reshape(distances, (-1, count)), np.reshape(index, (-1, count))

    def within_cube(self, centre: Floats, half_side: float) -> Ints:
        """The rows within `half_side` of `centre` on each axis, and perhaps others, ascending."""
        half_side *= 1 + ROUNDING
        count = self.tree.query_ball_point(centre, half_side, np.inf, return_length=True)
        if count > SHARE_WORTH_LISTING * self.tree.n:
            return np.arange(self.tree.n)
        return np.sort(np.array(self.tree.query_ball_point(centre, half_side, np.inf), np.intp))


def locality_order(points: Floats) -> Ints:
    """An order in which consecutive `points` are close, so that searches hit the cache."""
    columns = points.T[:KEY_BITS]
    cells = 2 ** (KEY_BITS // len(columns))
    key = np.zeros(len(points), np.uint16)
    for number, column in enumerate(columns[::-1]):
        low, high = np.quantile(thinned(column, ROWS_FOR_QUANTILES), BULK)
        position = (np.clip(column, low, high) - low) / ((high - low) or 1)
        key += (position * (cells - 1)).astype(np.uint16) * np.uint16(cells**number)
    return np.argsort(key, kind="stable")
