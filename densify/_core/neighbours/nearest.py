"""The k nearest rows of each query, in the distance of the knn models. No label is needed."""

import numpy as np

from densify._core.arrays import TIE, Floats, Ints
from densify._core.features.spaces import spaces_to_try
from densify._core.neighbours.index import EntryRows, Neighbourhoods, NeighbourIndex
from densify._core.sample import Rows


class NearestRows:
    """An exact index of some `rows`, which lists the `k` nearest, or all if there are fewer.

    `scale` is `standard`, `none` or `whiten`. `distance` is `euclidean`, `manhattan`, `chebyshev`
    or `cosine`.
    """

    def __init__(self, rows: Rows, scale: str, distance: str, k: int) -> None:
        (self.space,) = spaces_to_try(scale, rows, distance).values()
        self._k, self._size = k, len(rows.x)
        self._index = NeighbourIndex(
            self.space.positions(rows.x), distance, k, coded_columns=len(self.space.coded_levels)
        )
        self._entry_rows = EntryRows(self._index.entry)

    def nearest(self, x: Floats, leave_out: Ints | None = None) -> tuple[Floats, Ints]:
        """For each row of `x`, the distances and the positions of its neighbours.

        They come nearest first, and ties in the order of the indexed rows. `leave_out` gives for
        each row of `x` the position of a row that is not to be listed, such as itself.
        """
        count = min(self._k if leave_out is None else self._k + 1, self._size)

        def listed(found: Neighbourhoods, _: Ints) -> Floats:
            is_near = found.distances <= found.radius(count)[:, None] * (1 + TIE)
            entries = self._index.entry[found.rows]
            return np.stack(self._entry_rows.first(found.distances, entries, is_near, count), 1)

        both = np.empty((0, 2, count))
        if len(x):
            both = self._index.summarise(self.space.positions(x), count, listed)
        distances, rows = both[:, 0], both[:, 1].astype(np.intp)
        if leave_out is None:
            return distances, rows
        is_kept = rows != leave_out[:, None]
        is_kept[is_kept.all(axis=1), -1] = False
        shape = (len(x), count - 1)
        return distances[is_kept].reshape(shape), rows[is_kept].reshape(shape)
