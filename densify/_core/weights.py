"""How much each row counts, and the weighted statistics that follow.

Rows have two kinds of weight. Counts are frequency weights: a row with a count of 3 gives what
three identical rows would. Relative weights say only how much one row matters beside another.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class RowWeights:
    """The weights of some rows. A row with a count of n stands for n observations."""

    rows: int
    relative: Floats | None = None  # of one observation, above 0; None if all are equal
    counts: Ints | None = None  # 1 or more; None if all are 1

    @classmethod
    def joined(cls, parts: Sequence["RowWeights"]) -> "RowWeights":
        """The rows of all the parts, in order."""
        joined = cls(sum(part.rows for part in parts))
        if any(part.relative is not None for part in parts):
            joined = replace(joined, relative=np.concatenate([p.per_observation for p in parts]))
        if any(part.counts is not None for part in parts):
            joined = replace(joined, counts=np.concatenate([p.observations for p in parts]))
        return joined

    @property
    def size(self) -> int:
        """The number of observations."""
        return self.rows if self.counts is None else int(self.counts.sum())

    @property
    def observations(self) -> Ints:
        """How many observations each row stands for."""
        return np.ones(self.rows, np.intp) if self.counts is None else self.counts

    @property
    def per_observation(self) -> Floats:
        """The relative weight of one observation of each row."""
        return np.ones(self.rows) if self.relative is None else self.relative

    @property
    def per_row(self) -> Floats:
        """The relative weight of each row with all its observations. Subsets share this scale."""
        return np.asarray(self.per_observation * self.observations)

    @property
    def mass(self) -> Floats:
        """`per_row`, scaled to add up to the number of observations."""
        if self.relative is None or not self.rows:
            return self.per_row
        return np.asarray(self.per_row / np.average(self.relative, weights=self.observations))

    @property
    def uneven_mass(self) -> Floats | None:
        """`mass`, or None if every row counts once, which allows quicker sums."""
        return None if self.relative is None and self.counts is None else self.mass

    def take(self, rows: Array | slice) -> "RowWeights":
        """Some of the rows."""
        return RowWeights(
            len(np.broadcast_to(True, self.rows)[rows]),
            None if self.relative is None else self.relative[rows],
            None if self.counts is None else self.counts[rows],
        )

    def with_counts(self, counts: Ints | None) -> "RowWeights":
        """With other counts, as when a fold holds some of a row's observations. None keeps them."""
        return self if counts is None else replace(self, counts=counts)

    def mean(self, values: Array) -> float:
        """The weighted mean of one value per row, or NaN if there are no rows."""
        return float(np.average(values, weights=self.uneven_mass)) if self.rows else np.nan

    def quantiles(self, values: Floats, levels: Sequence[float]) -> Floats:
        """The weighted quantiles of one value per row."""
        return quantiles(values, self.uneven_mass, levels)


def column_means(x: Floats, mass: Floats | None) -> Floats:
    """The weighted mean of each column."""
    return np.asarray(x.mean(axis=0) if mass is None else mass @ x / mass.sum())


def weighted_rows(x: Floats, mass: Floats | None) -> Floats:
    """Rows R for which RᵀR = Σᵢ massᵢ xᵢxᵢᵀ."""
    return x if mass is None else x * np.sqrt(mass)[:, None]


def quantiles(column: Floats, mass: Floats | None, levels: Sequence[float]) -> Floats:
    """The values below which these shares of the mass lie, leaving out missing values.

    A level that falls between two values gets their mean, as a median does (Hyndman and Fan's
    second definition), so counts give exactly what the repeated rows would.
    """
    known = ~np.isnan(column)
    if not known.any():
        return np.full(len(levels), np.nan)
    if mass is None:
        values = np.sort(column[known])
        reached = np.arange(1.0, len(values) + 1)
    else:
        order = np.argsort(column[known])
        values, reached = column[known][order], np.cumsum(mass[known][order])
    targets = reached[-1] * np.asarray(levels)
    rounding = 1e-12 * reached[-1]
    lower = values[np.searchsorted(reached, targets - rounding)]
    upper = values[np.minimum(np.searchsorted(reached, targets + rounding), len(values) - 1)]
    return np.asarray((lower + upper) / 2)


def median(column: Floats, mass: Floats | None) -> float:
    """The median of the values that are not missing."""
    if mass is not None or not len(column) or np.isnan(column).any():
        return float(quantiles(column, mass, [0.5])[0])
    middle = len(column) // 2  # Selecting it takes a quarter of the time of a sort.
    column = np.partition(column, middle)
    lower = column[middle] if len(column) % 2 else column[:middle].max()
    return float((lower + column[middle]) / 2)
