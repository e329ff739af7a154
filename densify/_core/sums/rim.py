"""Exact sums in the tails from the outlying rows alone, which spares a tree of every row."""

import math

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.neighbours.tree import TreeSearch
from densify._core.sums.exact import ExactSums
from densify._core.sums.sources import Sources, positions

CELL = 2.0  # in bandwidths
CELLS_A_SIDE = {1: 1 << 16, 2: 512, 3: 96}
RIM_SHARE = 0.015


class RimSums:
    """The rim is the rows of the emptiest cells, and the core is the rest."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        n, d = sources.rows.shape
        side = CELLS_A_SIDE[d]
        cell = np.zeros(n, np.intp)
        for column in sources.row_units.T:
            cell *= side
            cell += np.clip(column / CELL + side // 2, 0, side - 1).astype(np.intp)
        counts = np.bincount(cell, minlength=side**d)
        ascending = np.sort(counts[counts > 0])
        crowded = counts >= ascending[np.searchsorted(np.cumsum(ascending), RIM_SHARE * n)]
        # Border cells hold whatever lies beyond them, so they cannot be core.
        core = np.pad(crowded.reshape((side,) * d)[(slice(1, -1),) * d], 1)
        self.rim = np.flatnonzero(~core.ravel()[cell])
        self.exact = ExactSums(sources.subset(self.rim))
        self.core_centres = (np.argwhere(core) - side // 2 + 0.5) * CELL
        self.log_total = math.log(sources.heights.sum())

    def read(self, queries: Floats, leave_out: Ints) -> tuple[Floats, Floats]:
        """The log of the rim's sums, and of a bound on what the core would add."""
        log_sums = np.full(len(queries), -np.inf)
        if not (len(self.rim) and len(self.core_centres)):
            return log_sums, np.full(len(queries), np.inf)
        distances, _ = TreeSearch(self.core_centres, 2).nearest(self.sources.units(queries), 1)
        gaps = np.maximum(distances[:, 0] - CELL * math.sqrt(queries.shape[1]) / 2, 0)
        log_bounds = self.log_total - gaps**2 / 2
        if (hopeful := log_bounds < 0).any():
            own = positions(leave_out[hopeful], self.rim)
            log_sums[hopeful] = self.exact.log_sums(queries[hopeful], own)
        return log_sums, log_bounds
