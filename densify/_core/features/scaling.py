"""Changes of units: raw, standardised, or whitened by the within-class covariance.

The samples here hold encoded rows: numbers and indicators, with no gaps.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Bools, Floats, principal_axes, typed_offsets
from densify._core.classifiers.base import class_means, pooled_divisor
from densify._core.records import stored
from densify._core.sample import Sample
from densify._core.weights import column_means, median, weighted_rows

FALLBACK_SHRINKAGE = 0.1  # for a covariance that is singular
LEAST_WITHIN_SPREAD = 1e-3  # as a share of the whole, for a column that no class varies in
ROUNDING_NOISE = 1e-9  # in a standardised column


@stored("scaling", "centre", "spread", "rotation")
@dataclass(frozen=True)
class Scaling:
    """z = ((x − centre) / spread) R."""

    centre: Floats
    spread: Floats
    rotation: Floats | None = None

    def apply(self, x: Floats) -> Floats:
        """z for each row."""
        return self._of_offsets(x - self.centre)

    def positions(self, x: Floats) -> Floats:
        """As `apply`, but distances that are equal in decimals stay equal."""
        return self._of_offsets(typed_offsets(x, self.centre))

    def in_raw_units(self) -> Floats:
        """T for which (1, z) = (1, x) T, where there is no rotation."""
        change = np.diag(np.r_[1, 1 / self.spread])
        change[0, 1:] = -self.centre / self.spread
        return change

    def slopes(self, weights: Floats) -> Floats:
        """Rows of weights on z, as weights on x."""
        unrotated = weights if self.rotation is None else weights @ self.rotation.T
        return unrotated / self.spread

    def _of_offsets(self, offsets: Floats) -> Floats:
        offsets /= self.spread
        return offsets if self.rotation is None else offsets @ self.rotation


def standardising(x: Floats, mass: Floats | None = None) -> Scaling:
    """Gives each column the mean 0 and, unless it is constant, the variance 1."""
    centre = x[0] + column_means(x - x[0], mass)
    offsets = x - centre
    largest = np.abs(offsets).max(axis=0)  # Squares of the offsets themselves could overflow.
    largest[largest == 0] = 1
    offsets /= largest
    offsets -= column_means(offsets, mass)
    spread = largest * np.sqrt(column_means(offsets**2, mass))
    return Scaling(centre, np.where(spread > 0, spread, 1))


def within_standardising(sample: Sample, divisor: float) -> Scaling:
    """Makes the diagonal of the pooled covariance 1."""
    whole = standardising(sample.x, sample.weights.uneven_mass)
    within = np.linalg.norm(residuals(whole.apply(sample.x), sample), axis=0) / math.sqrt(divisor)
    within[within <= ROUNDING_NOISE] = LEAST_WITHIN_SPREAD
    return Scaling(whole.centre, whole.spread * within)


def whitening(sample: Sample, divisor: float) -> Scaling | None:
    """Makes the pooled covariance the identity, or None if it is singular.

    Directions in which the rows do not vary at all, such as a redundant column's, are dropped.
    """
    x = sample.x
    base = within_standardising(sample, divisor)
    singular, axes = principal_axes(residuals(base.apply(x), sample))
    if len(singular) < x.shape[1]:
        rank = len(principal_axes(standardising(x).apply(x))[0])
        if len(singular) < rank:
            return None
    return Scaling(base.centre, base.spread, axes / singular * math.sqrt(divisor))


def distance_scaling(kind: str, sample: Sample, indicators: Bools) -> Scaling:
    """The units `none`, `standard` or `whiten`, in which to measure distance."""
    mass = sample.weights.uneven_mass
    # A far row would pull the mean away, and cost the other rows their digits.
    centre = np.array([median(column, mass) for column in sample.x.T])
    if kind == "none":
        return Scaling(centre, np.ones(len(centre)))
    if kind == "standard":
        # Indicators stay 0 or 1: a mismatch adds 2 to a squared distance, as a typical number does.
        return Scaling(centre, np.where(indicators, 1, standardising(sample.x, mass).spread))
    divisor = pooled_divisor(sample, ddof=1)
    whitened = whitening(sample, divisor) or _shrunk_whitening(sample, divisor)
    return replace(whitened, centre=centre)


def residuals(z: Floats, sample: Sample) -> Floats:
    """Rows R for which RᵀR holds the sums of squares of z about the class means."""
    mass = sample.weights.uneven_mass
    return weighted_rows(z - class_means(z, sample.labels, mass)[sample.labels], mass)


def _shrunk_whitening(sample: Sample, divisor: float) -> Scaling:
    base = within_standardising(sample, divisor)
    z = base.apply(sample.x)
    _, span = principal_axes(z)
    within = residuals(z @ span, sample)
    variances, axes = np.linalg.eigh(within.T @ within / divisor)
    shrunk = (1 - FALLBACK_SHRINKAGE) * variances + FALLBACK_SHRINKAGE
    return Scaling(base.centre, base.spread, span @ axes / np.sqrt(shrunk))
