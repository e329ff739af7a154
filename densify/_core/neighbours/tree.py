"""Search with a k-d tree: the quickest way in few dimensions."""

import numpy as np

from densify._core.arrays import Floats, Ints


class TreeSearch:
    def __init__(self, points: Floats, power: float) -> None:
        from scipy.spatial import cKDTree

        self.power = power
        # Sliding-midpoint splits build in half the time of medians, and search as well.
        self.tree = cKDTree(points, leafsize=24, balanced_tree=False, compact_nodes=False)

    def nearest(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        distances, index = self.tree.query(queries, k=count, p=self.power)
        return np.reshape(distances, (-1, count)), np.reshape(index, (-1, count))

    def within_cube(self, centre: Floats, half_side: float) -> Ints:
        """The rows in the cube, and perhaps others, in ascending order."""
        half_side *= 1 + 1e-12
        # The tree answers with a list, which is too slow a way to name most of the rows.
        if (
            self.tree.query_ball_point(centre, half_side, np.inf, return_length=True)
            > self.tree.n / 8
        ):
            return np.arange(self.tree.n)
        return np.sort(np.array(self.tree.query_ball_point(centre, half_side, np.inf), np.intp))


def locality_order(points: Floats) -> Ints:
    """An order in which consecutive points are close, so that searches hit the cache."""
    bits = max(16 // points.shape[1], 1)
    key = np.zeros(len(points), np.uint16)
    for column in points.T[:16]:
        low, high = np.quantile(column[:: max(1, len(column) // 1024)], [0.005, 0.995])
        position = (np.clip(column, low, high) - low) / ((high - low) or 1)
        key = (key << (bits % 16)) + (position * (2**bits - 1)).astype(np.uint16)
    return np.argsort(key, kind="stable")
