"""Changes of units: raw, standardised, or whitened by the pooled within-class covariance.

The samples here hold encoded rows: numbers and one-hot columns, with no missing values.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import (
    TIE,
    Bools,
    Floats,
    Ints,
    principal_axes,
    quick_axes,
    spans,
    sums_by,
    take_rows,
    typed_offsets,
)
from densify._core.records import stored
from densify._core.sample import Rows, Sample

FALLBACK_SHRINKAGE = 0.1  # for a covariance that is singular
LEAST_WITHIN_SPREAD = 1e-3  # as a share of the whole, for a column that no class varies in
BLOCK_CELLS = 1 << 16  # worked on at once, so that the steps stay in the cache
SMALL_OFFSET = 0.25  # as a share of the centre
ROUNDING_NOISE = 1e-9  # in a standardised column


@stored("scaling", "centre", "spread", "rotation")
@dataclass(frozen=True)
class Scaling:
    """z = ((x − centre) / spread) R."""

    centre: Floats
    spread: Floats
    rotation: Floats | None = None

    def apply(self, x: Floats) -> Floats:
        """z for each row of `x`."""
        return self._of_offsets(x - self.centre)

    def positions(self, x: Floats) -> Floats:
        """As `apply(x)`, but distances that are equal in decimals stay equal."""
        offsets = np.subtract(x, self.centre, order="C")
        # What a decimal lost in becoming a float shows only in an offset that is much smaller.
        cells = np.flatnonzero(np.abs(offsets) < SMALL_OFFSET * np.abs(self.centre))
        rows, columns = np.divmod(cells, x.shape[1] or 1)
        offsets.put(cells, typed_offsets(x[rows, columns], self.centre[columns]))
        return self._of_offsets(offsets)

    def in_raw_units(self) -> Floats:
        """T for which (1, z) = (1, x) T, where there is no rotation."""
        change = np.diag(np.r_[1, 1 / self.spread])
        change[0, 1:] = -self.centre / self.spread
        return change

    def slopes(self, weights: Floats) -> Floats:
        """Rows of `weights` on z, as weights on x."""
        unrotated = weights if self.rotation is None else weights @ self.rotation.T
        return unrotated / self.spread

    def _of_offsets(self, offsets: Floats) -> Floats:
        offsets /= self.spread
        return offsets if self.rotation is None else offsets @ self.rotation


def standardising(x: Floats, mass: Floats | None = None) -> Scaling:
    """Gives each column of `x`, weighted by `mass`, the mean 0 and, if it varies, variance 1."""
    # Squares of the offsets themselves could overflow.
    largest = np.maximum(x.max(axis=0) - x[0], x[0] - x.min(axis=0))
    largest[largest == 0] = 1
    shares = np.full(len(x), 1 / len(x)) if mass is None else mass / mass.sum()
    blocks = spans(len(x), BLOCK_CELLS // (x.shape[1] or 1))
    means = sum(shares[span] @ (x[span] - x[0]) for span in blocks)
    variances = sum(shares[span] @ ((x[span] - x[0] - means) / largest) ** 2 for span in blocks)
    spread = largest * np.sqrt(variances)
    return Scaling(x[0] + means, np.where(spread > 0, spread, 1))


def class_means(x: Floats, labels: Ints, mass: Floats | None = None) -> Floats:
    """The mean of the rows `x` of each of the `labels`, weighted by `mass`. None may be absent."""
    sizes = np.bincount(labels, mass)
    sums = np.zeros((len(sizes), x.shape[1]))
    for span in spans(len(x), BLOCK_CELLS // len(sizes)):
        is_member = labels[span] == np.arange(len(sizes))[:, None]
        sums += np.where(is_member, 1.0 if mass is None else mass[span], 0) @ x[span]
    return sums / sizes[:, None]


def class_divisors(sample: Sample, ddof: int) -> Floats:
    """What divides the sum of squares of each class of the `sample`: Σw − `ddof` Σw²/Σw."""
    sizes = sample.class_sizes
    squares = sums_by(sample.labels, sample.mass**2 / sample.weights.observations, len(sizes))
    return np.asarray(sizes - ddof * squares / sizes)


def usable_divisor(divisor: float) -> float:
    """A `divisor` of 0 goes with a sum of squares of 0, which then stays 0."""
    return float(divisor) if divisor > TIE else 1.0


def pooled_divisor(sample: Sample, ddof: int) -> float:
    """What divides the `sample`'s pooled sum of squares: n − `ddof` × classes without weights."""
    return usable_divisor(class_divisors(sample, ddof).sum())


def within_standardising(sample: Sample, divisor: float) -> Scaling:
    """Makes the diagonal of the `sample`'s pooled covariance, with that `divisor`, 1."""
    whole = standardising(sample.x, sample.weights.uneven_mass)
    _, residuals = means_and_residuals(whole.apply(sample.x), sample)
    within = np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / divisor)
    within[within <= ROUNDING_NOISE] = LEAST_WITHIN_SPREAD
    return Scaling(whole.centre, whole.spread * within)


def whitening(sample: Sample, divisor: float) -> Scaling | None:
    """Makes the `sample`'s pooled covariance, with that `divisor`, the identity. None if singular.

    Directions in which the rows do not vary at all, such as a redundant column's, are dropped.
    """
    x = sample.x
    base = within_standardising(sample, divisor)
    _, residuals = means_and_residuals(base.apply(x), sample)
    singular, axes = quick_axes(residuals)
    if len(singular) < x.shape[1]:
        rank = len(principal_axes(standardising(x).apply(x))[0])
        if len(singular) < rank:
            return None
    return Scaling(base.centre, base.spread, axes / singular * math.sqrt(divisor))


def distance_scaling(kind: str, rows: Rows, centre: Floats, indicators: Bools) -> Scaling:
    """The units of that `kind` (`none`, `standard` or `whiten`), about `centre`, for the `rows`.

    `indicators` marks the one-hot columns. Rows without labels are whitened as one class.
    """
    spread = np.ones(len(centre))
    if kind == "none":
        return Scaling(centre, spread)
    if kind == "standard":
        # Indicators stay 0 or 1: a mismatch adds 2 to a squared distance, as a typical number does.
        numbers = rows.x[:, ~indicators] if indicators.any() else rows.x
        spread[~indicators] = standardising(numbers, rows.weights.uneven_mass).spread
        return Scaling(centre, spread)
    if isinstance(rows, Sample):
        sample = rows
    else:
        sample = Sample(rows.x, (), np.zeros(len(rows.x), np.intp), ("",), weights=rows.weights)
    divisor = pooled_divisor(sample, ddof=1)
    whitened = whitening(sample, divisor) or _shrunk_whitening(sample, divisor)
    return replace(whitened, centre=centre)


def means_and_residuals(z: Floats, sample: Sample) -> tuple[Floats, Floats]:
    """The means of `z` in the `sample`'s classes, and R for which RᵀR is the scatter about them."""
    mass = sample.weights.uneven_mass
    means = class_means(z, sample.labels, mass)
    stored_like_z = np.asfortranarray(means) if z.flags.f_contiguous else means
    residuals = take_rows(stored_like_z, sample.labels)
    np.subtract(z, residuals, out=residuals)
    if mass is not None:
        residuals *= np.sqrt(mass)[:, None]
    return means, residuals


def _shrunk_whitening(sample: Sample, divisor: float) -> Scaling:
    base = within_standardising(sample, divisor)
    z = base.apply(sample.x)
    _, span = principal_axes(z)
    _, within = means_and_residuals(z @ span, sample)
    variances, axes = np.linalg.eigh(within.T @ within / divisor)
    shrunk = (1 - FALLBACK_SHRINKAGE) * variances + FALLBACK_SHRINKAGE
    return Scaling(base.centre, base.spread, span @ axes / np.sqrt(shrunk))
