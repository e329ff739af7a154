"""Kernel sums that are exact to rounding, and quick lower bounds on them.

In few dimensions a k-d tree skips the rows that are too far to count. `LowerBoundSums` adds up only
the rows in a query's own branch, which rules out most rows in a search for the least likely.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from densify._core.arrays import (
    EPSILON,
    Bools,
    Floats,
    Ints,
    log,
    log_sum_exp,
    spans,
    sums_by,
    sums_of_others,
    take_rows,
    thinned,
)
from densify._core.kernels import GAUSSIAN
from densify._core.neighbours.tree import TreeSearch, locality_order
from densify._core.ordering import Distinct, distinct_rows
from densify._core.sums.pairwise import (
    BLOCK_PAIRS,
    TILE_QUERIES,
    WIDEST_TILE,
    close_tiles,
    halves,
    pair_log_sums,
    tile_log_sums,
)
from densify._core.sums.sources import NO_ROW, Sources, positions
from densify._core.workers import map_blocks

LOG_NEGLIGIBLE = math.log(1e-13)  # All skipped rows together stay below this share of a sum.
FIRST_NEIGHBOURS = 4
LOG_USEFUL_FLOOR = -5.0  # A floor this high bounds a query's reach as well as a search would.
ROUNDING = 16 * EPSILON
MOST_FILTERED_QUERIES = 4 * TILE_QUERIES  # Few rows pass the filter, so its tiles can be large.
WIDEST_FILTERED_TILE = 32.0  # in bandwidths
NEAREST_FILTERED_TILE = 3.0  # from its centre to any row
FILTER_ROUNDING = 1e-6  # the most that rounding may move a filtered tile, in bandwidths
NARROW_TILE = 6.0  # in bandwidths; halving a tile narrower than this skips few more rows

PAIRS_WORTH_A_TREE = 3e7
ROWS_WORTH_A_TREE = 1000
TREE_DIMENSIONS = 4
COMPACT_TREE_DIMENSIONS = 10
BAND_RATIO = 2.0

LEAF_ROWS = 256
SAMPLE_ROWS_A_LEAF = 16  # from which the cuts are chosen
LEVELS_A_STEP = 3  # Each branch that is tried has 8 times the rows of the one before.
MOST_CROWDING = 4  # Ties can crowd a branch; it is then thinned to this many times its due.
ROWS_AT_ONCE = 1 << 15
TILES_A_BLOCK = 16


@dataclass(frozen=True)
class _Queries:
    """The queries of one call, and their sums as they are filled in."""

    points: Floats
    units: Floats
    leave_out: Ints
    log_floors: Floats
    reach: Floats
    log_sums: Floats


class NearbySums:
    """Sums over just the rows that can count, which a k-d tree finds."""

    def __init__(self, sources: Sources, log_negligible: float) -> None:
        order = locality_order(sources.rows)
        self.position = np.append(np.empty_like(order), NO_ROW)
        self.position[order] = np.arange(len(order))
        self.sources = sources.subset(order)
        self.kernel = sources.window.kernel
        self.columns = np.ascontiguousarray(self.sources.row_units.T)
        self.tree = TreeSearch(self.sources.row_units, self.kernel.power)
        self.log_negligible = log_negligible
        self.log_least_term = log_negligible - math.log(sources.heights.sum())  # for a sum of 1

    def log_sums(self, points: Floats, leave_out: Ints, log_floors: Floats) -> Floats:
        """Exact, but for rows that are negligible beside the sum or its floor."""
        units = np.asfortranarray(self.sources.units(points))
        reach = ROUNDING * np.abs(units).sum(axis=1)
        if self.kernel.compact:
            reach += self.kernel.reach * self.sources.widest
        own = self.position[leave_out]
        queries = _Queries(points, units, own, log_floors, reach, np.empty(len(points)))
        self._fill_tiles(queries, close_tiles(units, MOST_FILTERED_QUERIES))
        return queries.log_sums

    def _fill_tiles(self, queries: _Queries, tiles: list[Ints]) -> None:
        map_blocks(partial(self._fill, queries), tiles, "Summing kernels")

    def _fill(self, queries: _Queries, tile: Ints) -> None:
        if (near := self._rows_to_filter(queries, tile)) is not None:
            self._fill_by_filtering(queries, tile, near)
            return
        if len(tile) > TILE_QUERIES:
            parts = close_tiles(take_rows(queries.units, tile))
            self._fill_tiles(queries, [tile[part] for part in parts])
            return
        if not self.kernel.compact and queries.log_floors[tile].min() >= LOG_USEFUL_FLOOR:
            self._set_reach(queries, tile, queries.log_floors[tile])
        elif not self.kernel.compact:
            tile = self._start_with_nearest(queries, tile)
        pending: list[tuple[Ints, Ints | None]] = [(tile, None)] if len(tile) else []
        while pending:
            pending += self._finish_or_halve(queries, *pending.pop())

    def _rows_to_filter(self, queries: _Queries, tile: Ints) -> Ints | None:
        """Those in reach, if the tile is narrow and off the rows: one row then bounds its sums."""
        is_plain = self.kernel is GAUSSIAN and self.sources.stretch is None
        if not is_plain or np.any(queries.leave_out[tile] != NO_ROW):
            return None
        centre, half_sides = _box(take_rows(queries.units, tile))
        is_wide = 2 * half_sides.max() > WIDEST_FILTERED_TILE
        if is_wide or queries.reach[tile].max() > FILTER_ROUNDING:
            return None
        distance, nearest = self.tree.nearest(centre[None], 1)
        if distance.item() < NEAREST_FILTERED_TILE:
            return None
        farthest = np.sum((np.abs(self.columns[:, nearest.item()] - centre) + half_sides) ** 2)
        margin = -2 * (self.log_least_term + math.log(self.sources.heights[nearest.item()] / 2))
        radius = math.sqrt(farthest * (1 + FILTER_ROUNDING) + margin)
        return self.tree.within_cube(centre, half_sides.max() + radius)

    def _fill_by_filtering(self, queries: _Queries, tile: Ints, near: Ints) -> None:
        """The filtering algorithm of Kanungo and others (2002), for Gaussians of one width.

        Beside a row a, a row x has the term exp(−(‖q − x‖² − ‖q − a‖²)/2) at q. That difference is
        linear in q, so over the tile's box it is least at a corner.
        """
        units = take_rows(queries.units, tile)
        centre, half_sides = _box(units)
        x = self.columns.take(near, axis=1) - centre[:, None]
        squares = np.einsum("ji,ji->i", x, x)
        anchor = np.argmin(squares)
        least = squares - squares[anchor] * (1 + FILTER_ROUNDING)
        least -= 2 * half_sides @ np.abs(x - x[:, anchor, None])
        # Half of what may be skipped goes on far rows, and half on the faintest of the others.
        log_scale = math.log(self.sources.heights[near[anchor]] / 2)
        counts = least <= -2 * (self.log_least_term + log_scale)
        near, least = near[counts], least[counts]
        log_terms = np.log(self.sources.heights[near]) - least / 2
        shares = np.exp(np.minimum(log_terms - self.log_negligible - log_scale, 1))
        faintest_first = np.argsort(shares)
        needed = near[faintest_first[np.cumsum(shares[faintest_first]) > 1]]
        if 2 * half_sides.max() > NARROW_TILE and len(tile) * len(needed) > BLOCK_PAIRS:
            for half in halves(units):
                self._fill_by_filtering(queries, tile[half], near)
            return
        rows, points = self.sources.subset(needed), take_rows(queries.points, tile)
        queries.log_sums[tile] = pair_log_sums(rows, points, queries.leave_out[tile])

    def _start_with_nearest(self, queries: _Queries, tile: Ints) -> Ints:
        """A query's nearest rows bound its sum from below, which says how far to look.

        Returns the queries that have more rows in reach.
        """
        distances, nearest = self.tree.nearest(queries.units[tile], FIRST_NEIGHBOURS)
        terms = self.sources.log_profiles(queries.points[tile, None], nearest)
        terms += np.log(self.sources.heights[nearest])
        terms[nearest == queries.leave_out[tile, None]] = -np.inf
        queries.log_sums[tile] = log_sum_exp(terms)
        self._set_reach(queries, tile, np.maximum(queries.log_sums[tile], queries.log_floors[tile]))
        return tile[distances[:, -1] <= queries.reach[tile]]

    def _set_reach(self, queries: _Queries, tile: Ints, log_least: Floats) -> None:
        """Rows beyond a query's reach are negligible beside the least that its sum can be."""
        radius = self.kernel.radius_at(log_least + self.log_least_term)
        queries.reach[tile] += self.sources.widest * radius * (1 + ROUNDING)

    def _finish_or_halve(
        self, queries: _Queries, tile: Ints, near: Ints | None
    ) -> list[tuple[Ints, Ints]]:
        """Sums a tile over those of the `near` rows that are in reach, or returns its halves."""
        units = take_rows(queries.units, tile)
        low, high = units.min(axis=0), units.max(axis=0)
        extent, radius = np.max(high - low), np.max(queries.reach[tile])
        if near is None:
            near = self.tree.within_cube((low + high) / 2, extent / 2 + radius)
        near = near[self._distances_to_box(near, low, high) <= radius]
        is_wide = extent > min(radius, NARROW_TILE * self.sources.widest)
        wasteful = is_wide and len(tile) * len(near) > BLOCK_PAIRS
        if wasteful or (extent > WIDEST_TILE and len(near)):
            return [(tile[half], near) for half in halves(units)]
        own = positions(queries.leave_out[tile], near)
        queries.log_sums[tile] = pair_log_sums(self.sources.subset(near), queries.points[tile], own)
        return []

    def _distances_to_box(self, rows: Ints, low: Floats, high: Floats) -> Floats:
        x = self.columns.take(rows, axis=1)
        offsets = x - np.clip(x, low[:, None], high[:, None])
        return np.asarray(np.linalg.norm(offsets, self.kernel.power, axis=0))


def _box(points: Floats) -> tuple[Floats, Floats]:
    """The centre and the half sides of the least box that holds the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    return (low + high) / 2, (high - low) / 2


class ExactSums:
    """Identical rows, and identical queries, are summed once.

    The rows that are skipped add up to at most the share exp(`log_negligible`) of a sum.
    """

    def __init__(self, sources: Sources, log_negligible: float = LOG_NEGLIGIBLE) -> None:
        self.sources = sources
        self.log_negligible = log_negligible

    def log_sums(
        self, queries: Floats, leave_out: Ints, log_floors: Floats | None = None
    ) -> Floats:
        """A sum will be added to its floor, so what is negligible beside that may be skipped."""
        if log_floors is None:
            log_floors = np.full(len(queries), -np.inf)
        leaving = leave_out != NO_ROW
        group = np.where(leaving, self._groups.group[leave_out], NO_ROW)
        distinct = distinct_rows(np.column_stack([queries, group]))
        first = distinct.first
        floors = np.full(len(first), np.inf)
        np.minimum.at(floors, distinct.group, log_floors)
        sums = self._merged_log_sums(queries[first], group[first], floors)[distinct.group]
        # The whole group was left out, so a row's identical twins are put back.
        twinned = leaving & self._has_twins[leave_out]
        if len(own := leave_out[twinned]):
            twins = log(self._twin_heights[own]) + self.sources.log_profiles(queries[twinned], own)
            sums[twinned] = np.logaddexp(sums[twinned], twins)
        return sums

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
    def _has_twins(self) -> Bools:
        repeated = self._groups.counts[self._groups.group] > 1
        return repeated if self.sources.counts is None else repeated | (self.sources.counts > 1)

    @cached_property
    def _twin_heights(self) -> Floats:
        """What stays at each row's place when one of its observations is left out."""
        heights = self.sources.heights
        other_observations = heights * (1 - self.sources.share_of_one(np.arange(len(heights))))
        return sums_of_others(self._groups.group, heights) + other_observations

    @cached_property
    def _bands(self) -> list[tuple[Ints, Sources | NearbySums]]:
        """A tree for each band of widths, so that a few wide kernels do not set every reach."""
        bands: list[tuple[Ints, Sources | NearbySums]] = []
        for rows in self._merged.bands(BAND_RATIO):
            band = self._merged.subset(rows)
            is_large = len(rows) > ROWS_WORTH_A_TREE
            bands.append((rows, NearbySums(band, self.log_negligible) if is_large else band))
        return bands

    def _merged_log_sums(self, queries: Floats, leave_out: Ints, log_floors: Floats) -> Floats:
        n, d = self._merged.rows.shape
        most = COMPACT_TREE_DIMENSIONS if self.sources.window.kernel.compact else TREE_DIMENSIONS
        if d > most or n <= ROWS_WORTH_A_TREE or n * len(queries) <= PAIRS_WORTH_A_TREE:
            return _over_all_pairs(self._merged, queries, leave_out)
        sums = np.full(len(queries), -np.inf)
        for rows, band in self._bands:
            own = positions(leave_out, rows)
            if isinstance(band, NearbySums):
                more = band.log_sums(queries, own, np.maximum(sums, log_floors))
            else:
                more = _over_all_pairs(band, queries, own)
            np.logaddexp(sums, more, out=sums)
        return sums


def _over_all_pairs(sources: Sources, queries: Floats, leave_out: Ints) -> Floats:
    parts = map_blocks(
        lambda tile: tile_log_sums(sources, queries[tile], leave_out[tile]),
        spans(len(queries), TILE_QUERIES),
        "Summing kernels",
    )
    return np.concatenate(parts)


class LowerBoundSums:
    """The sum over just the rows in a query's own branch of a balanced k-d tree.

    The tree is held as a heap: node i has the children 2i and 2i + 1, and 1 is the root.
    """

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.depth = max(round(math.log2(len(sources.rows) / LEAF_ROWS)), 0)
        sample = sources.units(thinned(sources.rows, SAMPLE_ROWS_A_LEAF << self.depth))
        self.axes, self.cuts = _median_cuts(sample, self.depth)
        leaves = self._leaves(sources.rows)
        self.order = _ascending(leaves)
        self.starts = np.r_[0, np.cumsum(np.bincount(leaves, minlength=1 << self.depth))]
        self.position = np.full(len(leaves) + 1, NO_ROW)  # The last stands for NO_ROW.
        self.position[self.order] = np.arange(len(leaves))

    @property
    def heights(self) -> range:
        """The heights above the leaves at which a branch is much smaller than the whole."""
        return range(0, max(self.depth - 1, 1), LEVELS_A_STEP)

    def log_sums(self, queries: Floats, leave_out: Ints, height: int) -> Floats:
        """For each query, the sum over the branch of that height in which it lies."""
        branches = self._leaves(queries) >> height
        order = _ascending(branches)
        members = np.split(order, np.flatnonzero(np.diff(branches[order])) + 1)
        tiles = [some[span] for some in members for span in spans(len(some), TILE_QUERIES)]
        sums = np.empty(len(queries))

        def fill(block: slice) -> None:
            for tile in tiles[block]:
                branch = int(branches[tile[0]])
                sums[tile] = self._branch_log_sums(branch, height, queries[tile], leave_out[tile])

        map_blocks(fill, spans(len(tiles), TILES_A_BLOCK), "Ruling out likely rows")
        if self.sources.counts is not None:
            leaving = np.flatnonzero(leave_out != NO_ROW)
            own = leave_out[leaving]
            other_observations = log(
                self.sources.heights[own] * (1 - self.sources.share_of_one(own))
            )
            other_observations += self.sources.log_profiles(queries[leaving], own)
            sums[leaving] = np.logaddexp(sums[leaving], other_observations)
        return sums

    def _branch_log_sums(
        self, branch: int, height: int, queries: Floats, leave_out: Ints
    ) -> Floats:
        start = self.starts[branch << height]
        stop = min(
            self.starts[(branch + 1) << height], start + (MOST_CROWDING * LEAF_ROWS << height)
        )
        left_out = self.position[leave_out]
        left_out = np.where((left_out >= start) & (left_out < stop), left_out - start, NO_ROW)
        return tile_log_sums(self.sources.subset(self.order[start:stop]), queries, left_out)

    def _leaves(self, x: Floats) -> Ints:
        def descend(span: slice) -> Ints:
            units = np.ascontiguousarray(self.sources.units(x[span]))
            first_cells = np.arange(0, units.size, units.shape[1])
            nodes = np.ones(len(units), np.intp)
            for _ in range(self.depth):
                above = units.take(first_cells + self.axes.take(nodes)) > self.cuts.take(nodes)
                nodes = 2 * nodes + above.astype(np.intp)
            return nodes - (1 << self.depth)

        return np.concatenate(map_blocks(descend, spans(len(x), ROWS_AT_ONCE), "Sorting rows"))


def _median_cuts(sample: Floats, depth: int) -> tuple[Ints, Floats]:
    """For each node, the column along which its rows spread most, and their median there."""
    axes, cuts = np.zeros(1 << depth, np.intp), np.zeros(1 << depth)
    sample = sample[: len(sample) >> depth << depth]
    for level in range(depth):
        nodes = slice(1 << level, 2 << level)
        members = sample.reshape(1 << level, -1, sample.shape[1])
        # The logarithm keeps a few far values from drawing every cut to their column.
        offsets = np.abs(members[:, 1:] - members[:, :-1])
        axes[nodes] = np.argmax(np.einsum("ijk->ik", np.log1p(offsets)), axis=1)
        values = np.take_along_axis(members, axes[nodes, None, None], axis=2)[:, :, 0]
        half = values.shape[1] // 2
        order = np.argpartition(values, [half - 1, half], axis=1)
        cuts[nodes] = np.take_along_axis(values, order[:, half - 1 : half + 1], axis=1).mean(axis=1)
        sample = sample[(order + values.shape[1] * np.arange(len(order))[:, None]).ravel()]
    return axes, cuts


def _ascending(numbers: Ints) -> Ints:
    """A stable order. NumPy sorts 16-bit numbers by radix, which is several times quicker."""
    return np.argsort(numbers.astype(np.min_scalar_type(numbers.max())), kind="stable")
