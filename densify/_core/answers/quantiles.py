"""Quantiles: the inverse of the distribution function, and their confidence intervals."""

import numpy as np

from densify._core.answers.bands import DensityBand, normal_bound
from densify._core.answers.transformed import TransformedDensity
from densify._core.arrays import EPSILON, Floats
from densify._core.densities.parzen import ParzenDensity

LOG_NO_MASS = -700.0
PARTS = 8  # into which each step cuts an interval
FLAT = 1e-13  # Levels this close, relatively, are equal.
PRECISION = 1e-14  # as a share of the bandwidth
STARTS_TRIED = 720  # on a period: every two minutes of a day, or half a degree
AS_EMPTY = 1.25  # A density within this factor of the lowest is as good a place to start.


def quantiles(estimate: TransformedDensity, levels: Floats) -> Floats:
    """The values of one column below which these shares of the mass lie.

    On a period, the shares are counted from `period_start`.
    """
    if start := period_start(estimate):
        levels = (levels + estimate.cdf(np.array([[start]]))[0]) % 1
    return _inverse_cdf(estimate, levels)


def quantile_intervals(
    estimate: TransformedDensity, levels: Floats, confidence: float
) -> tuple[Floats, Floats]:
    """Woodruff's (1952) interval: the quantiles at the level ± z standard errors of the cdf.

    Where the rows are too few to bound a quantile, that end is the edge of the domain.
    """
    start, domain = period_start(estimate), estimate.smooth.domain
    size = DensityBand(estimate).cdf_size(quantiles(estimate, levels)[:, None], start)
    margins = normal_bound(confidence) * np.sqrt(levels * (1 - levels) / size)
    shifted = np.array([levels - margins, levels + margins])
    edges = (
        np.full((2, 1), start) if start else estimate.inverse(np.array([domain.low, domain.high]))
    )
    if estimate.point is not None and not start:
        edges = np.array(
            [np.minimum(edges[0], estimate.point), np.maximum(edges[1], estimate.point)]
        )
    ends = np.repeat(edges, len(levels), axis=1)
    bounded = (shifted > 0) & (shifted < 1)
    ends[bounded] = quantiles(estimate, shifted[bounded])
    return ends[0], ends[1]


def period_start(estimate: TransformedDensity) -> float:
    """Where to cut a period open: at its antimode, so that no hump is cut in two.

    It is 0 if the density there is about as low as anywhere, or if the column does not wrap.
    """
    domain = estimate.smooth.domain
    if not domain.wraps[0]:
        return 0.0
    starts = np.arange(STARTS_TRIED) * domain.high[0] / STARTS_TRIED
    log_heights = estimate.log_height(starts[:, None])
    is_low = log_heights <= log_heights.min() + np.log(AS_EMPTY)
    if is_low.all():
        return 0.0
    # A compact kernel leaves several empty stretches, of which the longest is taken.
    first = int(is_low.argmin())
    runs = np.flatnonzero(np.diff(np.roll(is_low, -first), append=False)).reshape(-1, 2) + 1 + first
    low, high = runs[np.diff(runs).argmax()]
    if (is_low[0] and log_heights[0] > -np.inf) or low <= STARTS_TRIED < high:
        return 0.0
    return float(starts[(low + high) // 2 % STARTS_TRIED])


def _inverse_cdf(estimate: TransformedDensity, levels: Floats) -> Floats:
    share = estimate.share
    values = np.full(len(levels), np.nan)
    before = np.ones(len(levels), bool)
    if estimate.point is not None:
        mass_before = estimate.cdf(np.array([[estimate.point]]), smooth=True)[0]
        before = levels < mass_before
        values[~before & (levels <= mass_before + share)] = estimate.point
    sought = np.isnan(values)
    if sought.any():
        own_levels = np.where(before, levels, levels - share)[sought] / (1 - share)
        values[sought] = estimate.inverse(_smooth_quantiles(estimate, own_levels)[:, None])[:, 0]
    return values


def _smooth_quantiles(estimate: TransformedDensity, levels: Floats) -> Floats:
    """Where a level is held all across an empty stretch, its middle, as with a sample's median."""
    smooth = estimate.smooth
    radius = smooth.window.kernel.radius_at(np.array([LOG_NO_MASS]))[0]
    reach = radius * smooth.window.bandwidth[0] * estimate.stretch.max()
    low, high = smooth.domain.low[0], smooth.domain.high[0]
    if not smooth.domain.wraps[0]:
        low, high = max(low, smooth.rows.min() - reach), min(high, smooth.rows.max() + reach)
    targets = np.minimum(np.outer([1 - FLAT, 1 + FLAT], levels), 1 - EPSILON)
    return np.asarray(
        _first_reaching(smooth, targets.ravel(), low, high).reshape(2, -1).mean(axis=0)
    )


def _first_reaching(smooth: ParzenDensity, levels: Floats, low: float, high: float) -> Floats:
    lows, highs = np.full(len(levels), low), np.full(len(levels), high)
    each = np.arange(len(levels))
    finest = PRECISION * smooth.window.bandwidth[0]
    while np.any(highs - lows > finest + 4 * EPSILON * np.abs(highs)):
        cuts = np.linspace(lows, highs, PARTS + 1, axis=1)
        masses = smooth.cdf(cuts[:, 1:-1].reshape(-1, 1)).reshape(len(levels), -1)
        part = np.count_nonzero(masses < levels[:, None], axis=1)
        lows, highs = cuts[each, part], cuts[each, part + 1]
    return np.asarray((lows + highs) / 2)
