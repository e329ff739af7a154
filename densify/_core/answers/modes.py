"""The modes of a density, which of them are distinct, and the cluster of rows under each.

Basins are merged from the highest saddle down, as in persistence-based clustering (Chazal, Guibas,
Oudot and Skraba 2013). Where two meet, the lower peak is distinct if

    (p(peak) − p(saddle)) / √(Var p(peak) + Var p(saddle))

passes a one-sided normal test. Otherwise its rows join the cluster across the saddle.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Protocol

import numpy as np

from densify._core.answers.bands import DensityBand
from densify._core.answers.mean_shift import MeanShiftBasins
from densify._core.answers.transformed import TransformedDensity, line_nodes
from densify._core.arrays import Bools, Floats, Ints, sums_by

ZOOM, ZOOMS = 4, 11  # the factor of each, and how many
BISECTIONS = 30
TIED_DECIMALS = 10
FLAT = 1e-12  # Log densities this close to the top are on it.
LOG_NOTHING = -1e300  # stands in for the log of a density of 0
FALSE_MODE_RATE = 0.05  # the chance that noise makes any mode distinct


class Basins(Protocol):
    """The peaks of the smooth part, and the region that climbs to each. Places are values of z."""

    peaks: Floats
    of_rows: Ints  # the peak of each fitted row

    def of(self, z: Floats) -> Ints:
        """The peak that each point climbs to."""

    def saddles(self) -> tuple[Ints, Floats]:
        """Pairs of peaks that join all the basins, nearest first, and a saddle between each."""


@dataclass(frozen=True)
class Modes:
    """Highest first, in the data's units. Clusters are numbered from 1, in the same order."""

    places: Floats
    densities: Floats
    shares: Floats
    distinct: Bools
    clusters: Ints  # that the rows of each mode belong to
    basins: Basins
    basin_clusters: Ints

    @property
    def row_clusters(self) -> Ints:
        """The cluster of each row of the smooth part."""
        return self.basin_clusters[self.basins.of_rows]

    def clusters_at(self, z: Floats) -> Ints:
        """The cluster that each point of the smooth part climbs to."""
        return self.basin_clusters[self.basins.of(z)]

    def only_distinct(self) -> "Modes":
        """The distinct modes, each with the share of its whole cluster."""
        kept = self.distinct
        return replace(
            self,
            places=self.places[kept],
            densities=self.densities[kept],
            shares=sums_by(self.clusters - 1, self.shares),
            distinct=kept[kept],
            clusters=self.clusters[kept],
        )


def modes(estimate: TransformedDensity) -> Modes:
    """Every local maximum. A point mass comes first, with an infinite density."""
    basins: Basins = _LineBasins(estimate) if estimate.columns == 1 else MeanShiftBasins(estimate)
    peaks, weights = basins.peaks, estimate.smooth.weights
    log_heights = estimate.log_height(peaks)
    shares = (1 - estimate.share) * sums_by(basins.of_rows, weights, len(peaks)) / weights.sum()
    order = np.lexsort((*peaks.T[::-1], -log_heights.round(TIED_DECIMALS)))
    leaders = _cluster_peaks(estimate, basins, log_heights, np.argsort(order))
    distinct = (leaders == np.arange(len(peaks)))[order]
    numbers = np.cumsum(distinct)[np.argsort(order)][leaders]
    with np.errstate(over="ignore"):
        places, densities = estimate.inverse(peaks[order]), np.exp(log_heights[order])
    if estimate.point is None:
        return Modes(places, densities, shares[order], distinct, numbers[order], basins, numbers)
    return Modes(
        np.vstack([[estimate.point], places]),
        np.r_[math.inf, densities],
        np.r_[estimate.share, shares[order]],
        np.r_[True, distinct],
        np.r_[1, numbers[order] + 1],
        basins,
        numbers + 1,
    )


def _cluster_peaks(
    estimate: TransformedDensity, basins: Basins, log_heights: Floats, ranks: Ints
) -> Ints:
    """For each peak, the distinct one whose cluster it is in. The highest peak has rank 0."""
    leaders = np.arange(len(ranks))
    if len(ranks) == 1:
        return leaders
    pairs, saddles = basins.saddles()
    log_saddles = estimate.log_height(saddles)
    band = DensityBand(estimate)
    peak_variances, saddle_variances = map(band.relative_variance, (basins.peaks, saddles))
    critical = _critical_value(peak_variances, estimate.columns)

    def leader(peak: int) -> int:
        while leaders[peak] != peak:
            leaders[peak] = leaders[leaders[peak]]
            peak = int(leaders[peak])
        return peak

    for way in np.argsort(-log_saddles, kind="stable").tolist():
        higher, lower = sorted(map(leader, pairs[way].tolist()), key=ranks.__getitem__)
        ratio = math.exp(min(log_saddles[way] - log_heights[lower] + estimate.noise, 0))
        error = math.sqrt(peak_variances[lower] + ratio**2 * saddle_variances[way])
        if 1 - ratio <= critical * error:
            leaders[lower] = higher
    return np.array([leader(peak) for peak in range(len(ranks))])


def _critical_value(peak_variances: Floats, columns: int) -> float:
    """Bonferroni's bound, over the peaks that have rows enough to reach it (Tarone 1990).

    On a line the deepest valley is an extreme of the noise too, so each pair of peaks counts as a
    test. On more columns a path goes round the hollows, and each peak counts as one.
    """
    greatest_scores = np.sort(peak_variances) ** -0.5
    for tested in range(2, len(peak_variances) + 1):
        tests = max(math.comb(tested, 2), tested) if columns == 1 else tested
        critical = -NormalDist().inv_cdf(FALSE_MODE_RATE / tests)
        if tested == len(greatest_scores) or greatest_scores[tested] < critical:
            break
    return critical


class _LineBasins:
    """On one column the basins are intervals, which the valleys part."""

    def __init__(self, estimate: TransformedDensity) -> None:
        self.domain = domain = estimate.smooth.domain
        nodes = line_nodes(estimate)
        log_heights = np.maximum(estimate.log_height(nodes[:, None]), LOG_NOTHING)
        if domain.wraps[0]:
            # The circle is cut open at its lowest point, where no peak can be.
            lowest, period = int(log_heights[:-1].argmin()), domain.high[0]
            nodes = np.r_[nodes[lowest:-1], nodes[: lowest + 1] + period]
            log_heights = np.r_[log_heights[lowest:-1], log_heights[: lowest + 1]]
        tops, valleys = _turns(log_heights.tolist(), estimate.noise)
        # Each top is sought between the nearest nodes that are clearly lower.
        own_top = np.repeat(log_heights[tops], np.diff([0, *valleys, len(nodes)]))
        lower = np.flatnonzero(log_heights < own_top - estimate.noise)
        fences, after = nodes[np.r_[0, lower, -1]], np.searchsorted(lower, tops) + 1
        peaks = _summits(estimate, fences[after - 1], fences[after], nodes[tops])
        self.peaks = domain.wrap(peaks[:, None])
        self.start, self.valleys = nodes[0], nodes[valleys]
        # Between far rows there are no nodes, and the valley lies half way across.
        spacing = nodes[valleys + 1] - nodes[valleys - 1]
        widest = estimate.smooth.resolution()[0] * estimate.stretch.max()
        is_empty = (spacing > 2 * widest) | (log_heights[valleys] == LOG_NOTHING)
        if is_empty.any():
            rows = np.sort(self._unrolled(estimate.smooth.rows))
            after = np.searchsorted(rows, self.valleys[is_empty])
            self.valleys[is_empty] = (rows[after - 1] + rows[after]) / 2
        self.of_rows = self.of(estimate.smooth.rows)

    def of(self, z: Floats) -> Ints:
        return np.searchsorted(self.valleys, self._unrolled(z))

    def saddles(self) -> tuple[Ints, Floats]:
        left = np.argsort(np.diff(self._unrolled(self.peaks)), kind="stable")
        return np.column_stack([left, left + 1]), self.domain.wrap(self.valleys[left, None])

    def _unrolled(self, z: Floats) -> Floats:
        values = self.domain.wrap(z)[:, 0]
        if not self.domain.wraps[0]:
            return values
        return np.where(values < self.start, values + self.domain.high[0], values)


def _turns(heights: list[float], noise: float) -> tuple[Ints, Ints]:
    """The tops, and the valleys between them. A dip no deeper than the noise is no valley."""
    tops, valleys = [0], []
    low = None  # the lowest point so far on the way down
    for index, height in enumerate(heights):
        if low is None:
            if height > heights[tops[-1]]:
                tops[-1] = index
            elif height < heights[tops[-1]] - noise:
                low = index
        elif height < heights[low]:
            low = index
        elif height > heights[low] + noise:
            valleys.append(low)
            tops.append(index)
            low = None
    return np.array(tops), np.array(valleys, np.intp)


def _summits(estimate: TransformedDensity, lows: Floats, highs: Floats, best: Floats) -> Floats:
    """The middle of the highest part of each interval, or the bound that this part touches."""
    best = _highest(estimate, lows, highs, best)
    least = estimate.log_height(best[:, None]) - FLAT
    left, right = (_end_of_top(estimate, best, ends, least) for ends in (lows, highs))
    middles = (left + right) / 2
    peaks = np.where(estimate.log_height(middles[:, None]) >= least, middles, best)
    domain = estimate.smooth.domain
    if not domain.wraps[0]:
        peaks[left == domain.low[0]] = domain.low[0]
        peaks[right == domain.high[0]] = domain.high[0]
    return peaks


def _highest(estimate: TransformedDensity, lows: Floats, highs: Floats, best: Floats) -> Floats:
    """Zooms in on the best point so far."""
    reach = highs - lows
    for _ in range(ZOOMS):
        offsets = np.outer(reach, np.linspace(-1, 1, 2 * ZOOM + 1))
        points = np.clip(best[:, None] + offsets, lows[:, None], highs[:, None])
        heights = estimate.log_height(points.reshape(-1, 1)).reshape(points.shape)
        best, reach = points[np.arange(len(best)), heights.argmax(axis=1)], reach / ZOOM
    return best


def _end_of_top(estimate: TransformedDensity, on: Floats, off: Floats, least: Floats) -> Floats:
    """Bisects for the last point, on the way from `on` to `off`, that is as high as `least`."""
    on = np.where(estimate.log_height(off[:, None]) >= least, off, on)
    for _ in range(BISECTIONS):
        middles = (on + off) / 2
        is_high = estimate.log_height(middles[:, None]) >= least
        on, off = np.where(is_high, middles, on), np.where(is_high, off, middles)
    return on
