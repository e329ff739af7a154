"""The total variation distance between two samples of a column, ½ ∫ |p − q|.

For categories it is ½ Σ |pᵢ − qᵢ|. The same sum over a histogram of numbers would grow with the
noise in each bin, up to 1 when every value has its own. So the line is cut only where the ratio of
the two densities changes by more than noise explains, as a classification tree would cut it.
Missing values and point masses are cells of their own.
"""

import numpy as np

from densify._core.arrays import Array, Bools, Floats, Ints
from densify._core.drift.marginals import Frequencies, mid_ranks
from densify._core.drift.permutation import deviance, split_deviance

FINEST_BINS = 4096
POINT_MASS_SHARE = 0.05  # A tied value with this share of the rows is always a cell.
FEWEST_TIED = 3
AIC_PER_CELL = 2


def total_variation(counts: Frequencies, is_categorical: bool, rows_per_unit: float = 1) -> float:
    """From 0 for the same distribution to 1 for no overlap.

    `rows_per_unit` is the mean number of rows of a subject, which are no more evidence than one.
    """
    old, new = counts.old, counts.new
    if not is_categorical and old.any() and new.any():
        cells = _cells(old / rows_per_unit, new / rows_per_unit)
        old, new = np.bincount(cells, old), np.bincount(cells, new)
    old, new = np.append(old, counts.missing[0]), np.append(new, counts.missing[1])
    return min(float(np.abs(old / old.sum() - new / new.sum()).sum() / 2), 1.0)


def _cells(old: Floats, new: Floats) -> Ints:
    """The cell of each distinct value."""
    total = old + new
    n = total.sum()
    penalty = 2 * np.log(max(n, np.e))  # Schwarz's criterion, for a cut's place and its height
    tied = total >= FEWEST_TIED
    is_mass = tied & (total >= POINT_MASS_SHARE * n)
    is_mass[tied] |= split_deviance(old[tied], new[tied], old.sum(), new.sum()) > penalty
    intervals = np.zeros(len(total), np.intp)
    intervals[~is_mass] = _intervals(old[~is_mass], new[~is_mass], penalty)
    coarse, fine = _with_own_cells(intervals, is_mass), _with_own_cells(intervals, tied)

    # Rounding makes many point masses, which may be too small to show one at a time.
    def criterion(cells: Ints) -> float:
        in_old, in_new = np.bincount(cells, old), np.bincount(cells, new)
        fit = deviance(in_old, in_new, new.sum() / n).sum()
        return float(fit - AIC_PER_CELL * np.count_nonzero(in_old + in_new))

    return fine if criterion(fine) > criterion(coarse) + penalty else coarse


def _with_own_cells(intervals: Ints, apart: Bools) -> Ints:
    return np.where(apart, intervals.max() + np.cumsum(apart), intervals)


def _intervals(old: Array, new: Array, penalty: float) -> Array:
    """Numbers the intervals of a binary segmentation, whose first cut is always made."""
    if not (old.any() and new.any()):
        return np.zeros(len(old), np.intp)
    bins = (mid_ranks(old / old.sum() + new / new.sum()) * FINEST_BINS).astype(np.intp)
    bins = np.cumsum(np.diff(bins, prepend=bins[0]) > 0)
    old, new = np.bincount(bins, old), np.bincount(bins, new)
    starts_interval = np.zeros(len(old), bool)
    pending = [(0, len(old), -np.inf)]
    while pending:
        start, end, least_gain = pending.pop()
        below_old, below_new = np.cumsum(old[start:end]), np.cumsum(new[start:end])
        if end - start < 2 or not (below_old[-1] and below_new[-1]):
            continue
        gains = split_deviance(below_old[:-1], below_new[:-1], below_old[-1], below_new[-1])
        if gains.max() > least_gain:
            cut = start + 1 + int(gains.argmax())
            starts_interval[cut] = True
            pending += [(start, cut, penalty), (cut, end, penalty)]
    return np.cumsum(starts_interval)[bins]
