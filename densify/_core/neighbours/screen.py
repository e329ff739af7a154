"""Euclidean search in many dimensions: screen in float32, then rescore exactly.

The screen keeps only the least distance of each group of rows. The best groups are rescored in
float64 by differences, and a rounding bound shows that no other group can hold a nearer row.
"""

import math
from functools import cached_property

import numpy as np

from densify._core.arrays import Array, Bools, Floats, Ints, spans, thinned
from densify._core.neighbours.tree import TreeSearch

GROUPS_A_CHUNK = 64
SCREEN_QUERIES = 128
RESCORE_CELLS = 1 << 17


class ScreenSearch:
    def __init__(self, points: Floats, typical_count: int) -> None:
        self.points = points
        n, d = points.shape
        # Choosing groups costs n / size a query, and rescoring them count × size × d.
        self.size = int(np.clip(math.sqrt(2 * n / (typical_count * d)), 1, 64))
        self.width = min(GROUPS_A_CHUNK, -(-n // self.size))
        chunks = -(-n // (self.size * self.width))
        padded = np.full((chunks * self.width * self.size, d), np.inf)
        padded[:n] = points
        self.groups = padded.reshape(-1, self.size, d)

        self.centre = np.median(thinned(points), axis=0)
        centred = points - self.centre
        self.unit = float(np.abs(centred).max()) or 1.0
        centred /= self.unit
        # ‖q − x‖² − ‖q‖² = (q, 1) · (−2x, ‖x‖²)
        rows = np.zeros((len(padded), d + 1), np.float32)
        rows[:n, :d], rows[:n, d], rows[n:, d] = -2 * centred, np.vecdot(centred, centred), 1e38
        # Members of a group lie `width` rows apart, so that their minimum runs over whole rows.
        by_member = rows.reshape(chunks, self.width, self.size, d + 1).transpose(0, 2, 1, 3)
        self.chunks = by_member.reshape(chunks, -1, d + 1)

    @cached_property
    def _tree(self) -> TreeSearch:
        return TreeSearch(self.points, 2)

    def nearest(self, queries: Floats, count: int) -> tuple[Floats, Ints]:
        distances = np.empty((len(queries), count))
        index = np.empty((len(queries), count), np.intp)
        for block in spans(len(queries), SCREEN_QUERIES):
            pending = np.arange(len(queries))[block]
            least = self._screen(queries[block])
            for groups in (count + 1, 4 * count + 16):
                found = self._rescore(queries[pending], least, groups, count)
                distances[pending], index[pending], sure = found
                pending, least = pending[~sure], least[~sure]
                if not len(pending):
                    break
            else:
                # float32 cannot part these rows: they lie far from the centre, as timestamps do.
                distances[pending], index[pending] = self._tree.nearest(queries[pending], count)
        return distances, index

    def _scaled(self, queries: Floats) -> Floats:
        return np.asarray((queries - self.centre) / self.unit)

    def _screen(self, queries: Floats) -> Array:
        """For each query and group, the least ‖q − x‖² − ‖q‖²."""
        m = len(queries)
        right = np.ones((queries.shape[1] + 1, m), np.float32)
        right[:-1] = np.clip(self._scaled(queries), -1e15, 1e15).T
        least = np.empty((m, len(self.chunks), self.width), np.float32)
        block = np.empty((self.size * self.width, m), np.float32)
        for number, chunk in enumerate(self.chunks):
            np.matmul(chunk, right, out=block)
            least[:, number] = block.reshape(self.size, self.width, m).min(axis=0).T
        return least.reshape(m, -1)

    def _rescore(
        self, queries: Floats, least: Array, groups: int, count: int
    ) -> tuple[Floats, Ints, Bools]:
        m, d = queries.shape
        if groups < least.shape[1]:
            ranked = np.argpartition(least, groups, axis=1)
            best, next_least = ranked[:, :groups], least[np.arange(m), ranked[:, groups]]
        else:
            best, next_least = np.tile(np.arange(least.shape[1]), (m, 1)), np.full(m, np.inf)
        squares = np.empty((m, best.shape[1] * self.size))
        for part in spans(m, RESCORE_CELLS // (squares.shape[1] * d)):
            offsets = self.groups.take(best[part], axis=0).reshape(-1, squares.shape[1], d)
            offsets -= queries[part, None]
            np.einsum("ijk,ijk->ij", offsets, offsets, out=squares[part])
        row = np.arange(m)[:, None]
        kept = np.argpartition(squares, count - 1, axis=1)[:, :count]
        kept = kept[row, np.argsort(squares[row, kept], axis=1)]
        distances = np.sqrt(squares[row, kept])
        index = best[row, kept // self.size] * self.size + kept % self.size

        # A nearer row has ‖x‖ ≤ ‖q‖ + r, which bounds the rounding of its score.
        norms, radii = np.linalg.norm(self._scaled(queries), axis=1), distances[:, -1] / self.unit
        rounding = (d + 4) * 2.0**-24 * (2 * norms + radii) ** 2 + 1e-36
        sure = (next_least + norms**2 > radii**2 + rounding) & (norms < 1e15)
        return distances, index, sure | (next_least == np.inf)
