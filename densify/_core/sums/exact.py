"""Sums that are exact to rounding. In few dimensions a k-d tree skips rows that cannot count."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from densify._core.arrays import Floats, Ints, log, spans, sums_by, sums_of_others
from densify._core.ordering import Distinct, distinct_rows
from densify._core.sums.nearby import NearbySums
from densify._core.sums.pairs import PRODUCT_RADIUS, pair_log_sums
from densify._core.sums.sources import NO_ROW, Sources
from densify._core.sums.tiles import TILE_QUERIES, WIDEST_TILE, halves
from densify._core.workers import map_blocks

PAIRS_WORTH_A_TREE = 3e7


class ExactSums:
    """Identical rows, and identical queries, are summed once."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources

    @cached_property
    def _groups(self) -> Distinct:
        return distinct_rows(self.sources.rows)

    @cached_property
    def _merged(self) -> Sources:
        if len(self._groups.first) == len(self.sources.rows):
            return self.sources
        heights = sums_by(self._groups.group, self.sources.heights)
        return replace(self.sources.subset(self._groups.first), heights=heights)

    @cached_property
    def _nearby(self) -> NearbySums:
        return NearbySums(self._merged)

    def log_sums(self, queries: Floats, leave_out: Ints) -> Floats:
        leaving = leave_out != NO_ROW
        group = np.where(leaving, self._groups.group[leave_out], NO_ROW)
        distinct = distinct_rows(np.column_stack([queries, group]))
        sums = self._merged_log_sums(queries[distinct.first], group[distinct.first])[distinct.group]
        # The whole group was left out, so a row's identical twins are put back.
        twinned = leaving & (self._groups.counts[group] > 1)
        if len(own := leave_out[twinned]):
            twins = sums_of_others(self._groups.group, self.sources.heights)[own]
            log_twins = log(twins) + self.sources.log_profiles(queries[twinned], own)
            sums[twinned] = np.logaddexp(sums[twinned], log_twins)
        return sums

    def _merged_log_sums(self, queries: Floats, leave_out: Ints) -> Floats:
        n, d = self._merged.rows.shape
        few_dimensions = d <= (10 if self.sources.window.kernel.compact else 4)
        if few_dimensions and n > 1000 and n * len(queries) > PAIRS_WORTH_A_TREE:
            return self._nearby.log_sums(queries, leave_out)
        parts = map_blocks(
            lambda tile: self._tile_log_sums(queries[tile], leave_out[tile]),
            spans(len(queries), TILE_QUERIES),
            "Summing windows",
        )
        return np.concatenate(parts)

    def _tile_log_sums(self, queries: Floats, leave_out: Ints) -> Floats:
        units = self._merged.units(queries)
        extent = np.linalg.norm(np.ptp(units, axis=0))
        if extent <= (2 * PRODUCT_RADIUS if len(queries) > 64 else WIDEST_TILE):
            return pair_log_sums(self._merged, queries, leave_out)
        sums = np.empty(len(queries))
        for half in halves(units):
            sums[half] = self._tile_log_sums(queries[half], leave_out[half])
        return sums
