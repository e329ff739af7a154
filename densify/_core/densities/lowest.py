"""The least likely queries, found exactly without scoring most of them.

Any partial sum is a lower bound. The exact scores of a few queries give a cut-off, and a query
whose bound is above it is out. The rest get ever larger partial sums, until few are left to score.
"""

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.densities.folded import FoldedSums
from densify._core.sums.exact import LowerBoundSums

SMALLEST_BATCH = 128  # Scoring fewer queries at once takes hardly less time.
ROUNDING = 1e-6  # A bound is lowered by this share of itself and more, to stay one.


class LowestSearch:
    """Looks for the `count` queries with the lowest log sum + shift, up to a ceiling."""

    def __init__(
        self,
        sums: FoldedSums,
        x: Floats,
        leave_out: Ints,
        shifts: Floats,
        count: int,
        ceiling: float,
    ) -> None:
        self.sums = sums
        self.x = x
        self.leave_out = leave_out
        self.shifts = shifts
        self.count = count
        self.ceiling = ceiling
        self.found: Ints = np.empty(0, np.intp)  # the lowest so far, in order
        self.log_sums: Floats = np.empty(0)

    def by_scoring_all(self) -> tuple[Ints, Floats]:
        """The queries, lowest first, and their log sums."""
        self._score(np.arange(len(self.x)))
        return self.found, self.log_sums

    def by_pruning(self, partial: LowerBoundSums) -> tuple[Ints, Floats]:
        """The same, from lower bounds."""
        inside = self.sums.domain.holds(self.x)
        self._score(np.flatnonzero(~inside))
        pending = np.flatnonzero(inside)
        placed = self.sums.unfolded.placed(self.sums.domain.wrap(self.x))
        batch = max(self.count, SMALLEST_BATCH)
        for height in partial.heights:
            if len(pending) <= batch:
                break
            bounds = partial.log_sums(placed[pending], self.leave_out[pending], height)
            bounds += self.shifts[pending] - ROUNDING * (1 + np.abs(bounds))
            hopeful = self._may_be_lower(pending, bounds)
            pending, bounds = pending[hopeful], bounds[hopeful]
            order = np.argsort(bounds, kind="stable")
            self._score(pending[order[:batch]])
            rest = order[batch:]
            pending = np.sort(pending[rest][self._may_be_lower(pending[rest], bounds[rest])])
        self._score(pending)
        return self.found, self.log_sums

    def _may_be_lower(self, queries: Ints, bounds: Floats) -> Bools:
        if len(self.found) < self.count:
            return bounds <= self.ceiling
        last = self.found[-1]
        cutoff = self.log_sums[-1] + self.shifts[last]
        # Outside every compact window, any number of queries tie at −∞, and the first ones win.
        return np.asarray((bounds < cutoff) | ((bounds == cutoff) & (queries < last)))

    def _score(self, queries: Ints) -> None:
        if not len(queries):
            return
        log_sums = self.sums.log_sums(self.x[queries], self.leave_out[queries])
        queries, log_sums = np.r_[self.found, queries], np.r_[self.log_sums, log_sums]
        scores = log_sums + self.shifts[queries]
        kept = np.flatnonzero(scores <= self.ceiling)
        if len(kept) > self.count:
            kept = kept[scores[kept] <= np.partition(scores[kept], self.count)[self.count]]
        kept = kept[np.lexsort([queries[kept], scores[kept]])[: self.count]]
        self.found, self.log_sums = queries[kept], log_sums[kept]
