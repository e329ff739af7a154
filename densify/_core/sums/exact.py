"""Sums that are exact to rounding. In few dimensions a k-d tree skips rows that cannot count."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from densify._core.arrays import EPSILON, Floats, Ints, log, log_sum_exp, spans
from densify._core.neighbours.tree import TreeSearch
from densify._core.ordering import Distinct, distinct_rows
from densify._core.sums.pairs import BLOCK_PAIRS, PRODUCT_RADIUS, pair_log_sums
from densify._core.sums.sources import NO_ROW, Sources, positions
from densify._core.workers import map_blocks

LOG_NEGLIGIBLE = math.log(1e-13)  # All skipped rows together stay below this share of a sum.
TILE_QUERIES = 640
WIDEST_TILE = 1e5  # in bandwidths; beyond it, centring would cost digits
PAIRS_WORTH_A_TREE = 3e7
FIRST_NEIGHBOURS = 8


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
        heights = np.bincount(self._groups.group, self.sources.heights)
        return replace(self.sources.subset(self._groups.first), heights=heights)

    @cached_property
    def _nearby(self) -> "_NearbySums":
        return _NearbySums(self._merged)

    def log_sums(self, queries: Floats, leave_out: Ints) -> Floats:
        leaving = leave_out != NO_ROW
        group = np.where(leaving, self._groups.group[leave_out], NO_ROW)
        distinct = distinct_rows(np.column_stack([queries, group]))
        sums = self._merged_log_sums(queries[distinct.first], group[distinct.first])[distinct.group]
        # The whole group was left out, so a row's identical twins are put back.
        twinned = leaving & (self._groups.counts[group] > 1)
        own = leave_out[twinned]
        twins = np.maximum(self._merged.heights[group[twinned]] - self.sources.heights[own], 0)
        log_twins = log(twins) + self.sources.log_profiles(queries[twinned], own)
        sums[twinned] = np.logaddexp(sums[twinned], log_twins)
        return sums

    def _merged_log_sums(self, queries: Floats, leave_out: Ints) -> Floats:
        n, d = self._merged.rows.shape
        few_dimensions = d <= (10 if self.sources.window.kernel.compact else 4)
        if few_dimensions and n > 1000 and n * len(queries) > PAIRS_WORTH_A_TREE:
            return self._nearby.log_sums(queries, leave_out)
        units = self._merged.units(queries)

        def tile_sums(tile: Ints) -> Floats:
            extent = np.linalg.norm(np.ptp(units[tile], axis=0))
            if extent > (2 * PRODUCT_RADIUS if len(tile) > 64 else WIDEST_TILE):
                sums = np.empty(len(tile))
                for half in _halves(units[tile]):
                    sums[half] = tile_sums(tile[half])
                return sums
            return pair_log_sums(self._merged, queries[tile], leave_out[tile])

        tiles = [np.arange(len(queries))[span] for span in spans(len(queries), TILE_QUERIES)]
        return np.concatenate(map_blocks(tile_sums, tiles, "Summing windows"))


class _NearbySums:
    """A query's nearest rows bound its sum from below, which says how far rows can matter."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.kernel = sources.window.kernel
        self.tree = TreeSearch(sources.row_units, self.kernel.power)
        self.log_total = math.log(sources.heights.sum())
        self.widest = 1.0 if sources.stretch is None else float(sources.stretch.max())

    def log_sums(self, queries: Floats, leave_out: Ints) -> Floats:
        units = self.sources.units(queries)
        sums, reach = np.empty(len(queries)), np.empty(len(queries))

        def start(block: slice) -> Ints:
            distances, nearest = self.tree.nearest(units[block], FIRST_NEIGHBOURS)
            terms = self.sources.log_profiles(queries[block, None], nearest)
            terms += np.log(self.sources.heights[nearest])
            terms[nearest == leave_out[block, None]] = -np.inf
            sums[block] = log_sum_exp(terms)
            radius = self.kernel.radius_at(sums[block] + LOG_NEGLIGIBLE - self.log_total)
            rounding = 16 * EPSILON * (np.abs(units[block]).sum(axis=1) + distances[:, -1])
            reach[block] = self.widest * radius + rounding
            return block.start + np.flatnonzero(distances[:, -1] <= reach[block])

        def finish(tile: Ints, near: Ints | None = None) -> None:
            low, high, radius = units[tile].min(axis=0), units[tile].max(axis=0), reach[tile].max()
            extent = np.max(high - low)
            if near is None:
                near = self.tree.within_cube((low + high) / 2, extent / 2 + radius)
            x = self.sources.row_units[near]
            gaps = np.maximum(np.maximum(low - x, x - high), 0)
            near = near[np.linalg.norm(gaps, self.kernel.power, axis=1) <= radius]
            wasteful = len(tile) * len(near) > 2 * BLOCK_PAIRS and extent > min(radius / 2, 4)
            if wasteful or extent > WIDEST_TILE:
                for half in _halves(units[tile]):
                    finish(tile[half], near)
            else:
                own = positions(leave_out[tile], near)
                sums[tile] = pair_log_sums(self.sources.subset(near), queries[tile], own)

        unsettled = np.concatenate(map_blocks(start, spans(len(queries), 8192), "Finding rows"))
        map_blocks(finish, _compact_tiles(units, unsettled), "Summing windows")
        return sums


def _halves(points: Floats) -> tuple[Ints, Ints]:
    """A cut through the middle of the widest axis, which parts outliers from the rest."""
    column = points[:, np.argmax(np.ptp(points, axis=0))]
    lower = column < max((column.min() + column.max()) / 2, np.nextafter(column.min(), np.inf))
    return np.flatnonzero(lower), np.flatnonzero(~lower)


def _compact_tiles(points: Floats, members: Ints) -> list[Ints]:
    tiles, pending = [], [members] if len(members) else []
    while pending:
        tile = pending.pop()
        if len(tile) > TILE_QUERIES:
            lower, upper = _halves(points.T[:, tile].T)
            pending += [tile[lower], tile[upper]] if len(upper) else np.array_split(tile, 2)
        else:
            tiles.append(tile)
    return tiles
