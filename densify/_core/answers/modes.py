"""The local maxima of a density, and the share of the rows that climb to each."""

import math
from dataclasses import dataclass

import numpy as np

from densify._core.answers.mean_shift import climbed
from densify._core.answers.transformed import TransformedDensity, line_nodes
from densify._core.arrays import Floats, Ints, sums_by

ZOOM, ZOOMS = 4, 11  # the factor of each, and how many
BISECTIONS = 30
TIED_DECIMALS = 10
FLAT = 1e-12  # Log densities this close to the top are on it.
LOG_NOTHING = -1e300  # stands in for the log of a density of 0


@dataclass(frozen=True)
class Modes:
    """Highest first, in the data's units."""

    places: Floats
    densities: Floats
    shares: Floats


def modes(estimate: TransformedDensity) -> Modes:
    """A point mass comes first, with an infinite density."""
    smooth = estimate.smooth
    peaks, basins = _on_a_line(estimate) if estimate.columns == 1 else climbed(estimate)
    log_heights = estimate.log_height(peaks)
    shares = (
        (1 - estimate.share) * sums_by(basins, smooth.weights, len(peaks)) / smooth.weights.sum()
    )
    order = np.lexsort((*peaks.T[::-1], -log_heights.round(TIED_DECIMALS)))
    with np.errstate(over="ignore"):
        found = Modes(estimate.inverse(peaks[order]), np.exp(log_heights[order]), shares[order])
    if estimate.point is None:
        return found
    return Modes(
        np.vstack([[estimate.point], found.places]),
        np.r_[math.inf, found.densities],
        np.r_[estimate.share, found.shares],
    )


def _on_a_line(estimate: TransformedDensity) -> tuple[Floats, Ints]:
    """The peaks, and which of them each row lies under: the valleys part the rows."""
    domain = estimate.smooth.domain
    nodes, rows = line_nodes(estimate), domain.wrap(estimate.smooth.rows)[:, 0]
    log_heights = np.maximum(estimate.log_height(nodes[:, None]), LOG_NOTHING)
    if domain.wraps[0]:
        # The circle is cut open at its lowest point, where no peak can be.
        lowest, period = int(log_heights[:-1].argmin()), domain.high[0]
        rows = np.where(rows < nodes[lowest], rows + period, rows)
        nodes = np.r_[nodes[lowest:-1], nodes[: lowest + 1] + period]
        log_heights = np.r_[log_heights[lowest:-1], log_heights[: lowest + 1]]
    tops, valleys = _turns(log_heights.tolist(), estimate.noise)
    # Each top is sought between the nearest nodes that are clearly lower.
    own_top = np.repeat(log_heights[tops], np.diff([0, *valleys, len(nodes)]))
    lower = np.flatnonzero(log_heights < own_top - estimate.noise)
    fences, after = nodes[np.r_[0, lower, -1]], np.searchsorted(lower, tops) + 1
    peaks = _summits(estimate, fences[after - 1], fences[after], nodes[tops])
    return domain.wrap(peaks[:, None]), np.searchsorted(nodes[valleys], rows)


def _turns(heights: list[float], noise: float) -> tuple[list[int], list[int]]:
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
    return tops, valleys


def _summits(estimate: TransformedDensity, lows: Floats, highs: Floats, best: Floats) -> Floats:
    """The middle of the highest part of each interval, or the wall that this part touches."""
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
