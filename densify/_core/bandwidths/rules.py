"""Scott's and Silverman's rules of thumb, and the weighted spreads that they rest on."""

import numpy as np

from densify._core.arrays import Floats
from densify._core.weights import RowWeights

NORMAL_IQR = 1.349  # in standard deviations
SILVERMANS_IQR = 1.34  # the same, as Silverman rounded it
SILVERMANS_FACTOR = 0.9
TINY = 1e-300


def scott(x: Floats, weights: RowWeights) -> Floats:
    """σⱼ n^(−1/(d+4)) (Scott 1992)."""
    rate: float = effective_size(weights) ** (-1 / (x.shape[1] + 4))
    return standard_deviations(x, weights) * rate


def silverman(x: Floats, weights: RowWeights) -> Floats:
    """Silverman (1986): his robust rule on one column, and the normal reference rule on more."""
    d = x.shape[1]
    if d > 1:
        return scott(x, weights) * float((4 / (d + 2)) ** (1 / (d + 4)))
    spread = robust_spread(x[:, 0], weights, SILVERMANS_IQR)
    return np.array([SILVERMANS_FACTOR * spread * effective_size(weights) ** -0.2])


def scheduled(alpha: float, n: float, d: int, schedule: str) -> float:
    """The edge α/√n, or the edge for which the volume is αᵈ/√n."""
    return float(alpha * n ** (-1 / 2 if schedule == "edge" else -1 / (2 * d)))


def scaled_weights(weights: RowWeights) -> tuple[Floats, Floats]:
    """Of one observation of each row, and of all of them, on a scale that is safe to square."""
    each = weights.per_observation / weights.per_observation.max()
    return each, each if weights.counts is None else each * weights.counts


def effective_size(weights: RowWeights) -> float:
    """Kish's effective sample size, (Σw)² / Σw²."""
    if weights.relative is None:
        return float(weights.size)
    each, totals = scaled_weights(weights)
    return float(totals.sum() ** 2 / (totals @ each))


def deviations(x: Floats, weights: RowWeights) -> Floats:
    """Rows D for which DᵀD is the covariance matrix, with divisor n − 1 for the effective n."""
    each, totals = scaled_weights(weights)
    shares = totals / totals.sum()
    centred = x - x[0]  # first, so that a large offset costs no digits
    centred -= shares @ centred
    correction = max(float(shares @ (1 - each / totals.sum())), TINY)  # (n − 1)/n
    return np.asarray(centred * np.sqrt(shares / correction)[:, None])


def standard_deviations(x: Floats, weights: RowWeights) -> Floats:
    """One for each column."""
    return np.asarray(np.linalg.norm(deviations(x, weights), axis=0))


def robust_spread(column: Floats, weights: RowWeights, normal_iqr: float = NORMAL_IQR) -> float:
    """min(σ, IQR/1.349), or σ alone if the IQR is 0."""
    lower, upper = interpolated_quantiles(column, weights, [0.25, 0.75])
    sigma = float(standard_deviations(column[:, None], weights)[0])
    if upper == lower:
        return sigma
    return min(sigma, float(upper - lower) / normal_iqr)


def interpolated_quantiles(column: Floats, weights: RowWeights, levels: list[float]) -> Floats:
    """Quantiles that interpolate between observations, each at the middle of its weight.

    Unlike `RowWeights.quantiles`, this is with equal weights the default of NumPy and R (Hyndman
    and Fan's seventh definition), so Silverman's rule gives what R's bw.nrd0 does.
    """
    each, totals = scaled_weights(weights)
    if weights.counts is None and each.min() == 1:
        return np.asarray(np.quantile(column, levels))
    is_ascending = np.all(column[1:] > column[:-1])
    order = slice(None) if is_ascending else np.lexsort((each, column))
    ends, half = np.cumsum(totals[order]), each[order] / 2
    first_and_last = np.column_stack([ends - totals[order] + half, ends - half])
    places = np.maximum.accumulate(first_and_last.ravel())
    wanted = places[0] + np.array(levels) * (places[-1] - places[0])
    return np.asarray(np.interp(wanted, places, column[order].repeat(2)))
