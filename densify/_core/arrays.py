"""Array types, and small numerical helpers that every estimator shares."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]

EPSILON = float(np.finfo(float).eps)
TIE = 1e-9  # Distances or posteriors this close, relatively, are equal: decimals are not exact.
LOWEST_EXPONENT = -700.0  # exp is ten times slower where it underflows.
ZERO_EXPONENT = -746.0  # exp of this is 0.
DOMINANT_SHARE = 0.75  # Taking more than this off a sum would lose digits.
TYPED_DIGITS = 15  # A decimal of up to this many digits survives as a float.
LEAST_SINGULAR_SHARE = 1e-7  # of the largest singular value; less is rounding noise
LEAST_SHARE_OUT_OF_SPAN = 1e-6
# Of the largest eigenvalue of XᵀX. Above it, the least is right to ten digits without a QR of X.
WELL_CONDITIONED = 1e-5


def spans(length: int, size: int) -> list[slice]:
    """Cuts a range into runs of `size`, or of 1 if that is less."""
    size = max(size, 1)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def log(x: Array) -> Floats:
    """The logarithm, with log 0 = −∞ in silence."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(x))


def log_sum_exp(x: Floats) -> Floats:
    """log Σ exp(x) along the last axis."""
    top = x.max(axis=-1)
    top[~np.isfinite(top)] = 0
    shifted = x - top[..., None]
    sums = np.exp(shifted, out=np.zeros_like(shifted), where=shifted > LOWEST_EXPONENT).sum(axis=-1)
    return np.asarray(top + log(sums))


def softmax(x: Floats) -> Floats:
    """exp(x) / Σ exp(x) along the last axis."""
    terms: Floats = np.exp(np.maximum(x - x.max(axis=-1, keepdims=True), ZERO_EXPONENT))
    terms /= terms.sum(axis=-1, keepdims=True)
    return terms


def varying(x: Floats) -> Bools:
    """Which columns are not constant. A standard deviation of 4e-17 would not say."""
    return np.asarray(x.min(axis=0) < x.max(axis=0))


def sums_by(group: Ints, values: Floats, groups: int = 0) -> Floats:
    """The sum of the values of each group, for at least `groups` groups."""
    return np.asarray(np.bincount(group.ravel(), values.ravel(), groups), float)


def sums_of_others(group: Ints, values: Floats) -> Floats:
    """For each value, the sum of the rest of its group. Subtracting a dominant one would cancel."""
    totals = sums_by(group, values)[group]
    dominant = values > DOMINANT_SHARE * totals
    without_dominant = sums_by(group, np.where(dominant, 0, values))[group]
    return np.where(dominant, without_dominant, totals - values)


def typed_offsets(x: Floats, centre: Floats) -> Floats:
    """x − centre, plus what a decimal of up to 15 digits lost in becoming the nearest float.

    The float for 1700000000.1 is 1e-7 off, which would put it outside a window's face.
    """
    size, fraction = np.abs(x), x - np.trunc(x)
    whole_digits = 1 + np.floor(np.log10(np.maximum(size, 1)))
    places = 10.0 ** np.maximum(TYPED_DIGITS - whole_digits, 0)
    lost = np.rint(fraction * places) / places - fraction
    return np.asarray(x - centre + np.where(np.abs(lost) <= np.spacing(size) / 2, lost, 0))


def take_rows(x: Floats, index: Array | slice) -> Floats:
    """x[index], stored by column if x is: that is quicker to do and to use."""
    if isinstance(index, slice):
        return x[index]
    if index.dtype == bool:
        index = np.flatnonzero(index)
    return x.T.take(index, axis=1).T if x.flags.f_contiguous else x.take(index, axis=0)


def thinned(x: Array, size: int = 4096) -> Array:
    """Evenly spaced rows, for plans that affect speed but not the answer."""
    return x[:: max(1, len(x) // size)]


def principal_axes(x: Floats) -> tuple[Floats, Floats]:
    """The singular values of x that are not rounding noise, and their axes as columns."""
    triangle = np.linalg.qr(x, mode="r") if len(x) > x.shape[1] else x
    _, singular, axes = np.linalg.svd(triangle, full_matrices=False)
    kept = singular > LEAST_SINGULAR_SHARE * singular.max(initial=0)
    return singular[kept], axes[kept].T


def quick_axes(x: Floats) -> tuple[Floats, Floats]:
    """`principal_axes(x)`, from XᵀX where that loses few digits."""
    if len(x) > x.shape[1] > 0:
        squares, axes = np.linalg.eigh(x.T @ x)
        if squares[0] > WELL_CONDITIONED * squares[-1]:
            return np.sqrt(squares[::-1]), axes[:, ::-1]
    return principal_axes(x)


def redundant_columns(axes: Floats) -> Bools:
    """Columns that take part in a linear dependence: those not wholly in the span of the axes."""
    return np.asarray(np.sum(axes**2, axis=1) < 1 - LEAST_SHARE_OUT_OF_SPAN)
