"""Finds the columns of a query that are nearly blank, stuck at one value, or far from the fit.

No single row shows such a fault: a column in thousands looks like many rows with low values. Each
check counts the rows of some kind, such as those above the fitted median, and fails when their
share has all but vanished, by more than chance explains.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from densify._core.arrays import Bools, Floats, Ints, sums_by
from densify._core.outliers.axes import ColumnKinds
from densify._core.outliers.fitting import even_sample
from densify._core.records import stored

QUANTILES = 200
FEWEST_ROWS = 20  # A few rows may well be alike, as when they are typed by hand.
VANISHED = 0.2  # A share must fall to this part of the fitted one.
LEAST_G_STATISTIC = 25.0  # Chance passes it less than once in a million checks.


@stored("outlier-profile", "values", "present", "n")
@dataclass(frozen=True)
class ColumnProfiles:
    """The distribution of each column among one group's fitted rows."""

    values: Floats  # evenly spaced order statistics, a column for each feature; NaN if it had none
    present: Floats  # how many rows had a value
    n: float


def profiles_of(x: Floats, counts: Floats) -> ColumnProfiles:
    """The profiles of these rows."""
    size = int(min(QUANTILES, counts.sum()))
    values = np.full((size, x.shape[1]), np.nan)
    for number, column in enumerate(x.T):
        order = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
        if len(order):
            # Scaling the counts up gives `size` values even if the column has fewer.
            values[:, number] = column[order[even_sample(counts[order] * size, size)]]
    return ColumnProfiles(values, counts @ ~np.isnan(x), float(counts.sum()))


@dataclass(frozen=True)
class Fault:
    """What is wrong with one column of a query."""

    column: int
    kind: Literal["blank", "stuck", "moved"]
    share: float = np.nan  # of the query's rows that are blank, or at the one value
    fitted_share: float = np.nan
    value: float = np.nan  # the one at which it is stuck


def faults(
    profiles: Sequence[ColumnProfiles], x: Floats, groups: Ints, kinds: ColumnKinds
) -> Iterator[Fault]:
    """At most one for each column of x. Each row is compared with the profiles of its group."""
    asked, groups = np.unique(groups, return_inverse=True)
    own = [profiles[group] for group in asked]
    n = np.array([profile.n for profile in own])
    ordered = ~kinds.categorical & np.isinf(kinds.periods)
    for column, values in enumerate(x.T):
        fitted = [profile.values[:, column] for profile in own]
        present = np.array([profile.present[column] for profile in own])
        has_value = ~np.isnan(values)
        expected = float(np.mean((present / n)[groups]))
        if _has_vanished(has_value, expected, n.sum()):
            yield Fault(column, "blank", 1 - float(has_value.mean()), 1 - expected)
        elif len(rows := np.flatnonzero(has_value & (present[groups] > 0))):
            samples = _Samples(values[rows], groups[rows], fitted, present)
            yield from samples.faults(column, bool(ordered[column]))


@dataclass(frozen=True)
class _Samples:
    """One column's values in a query, and in the fitted rows of each group."""

    values: Floats
    groups: Ints
    fitted: list[Floats]
    fitted_rows: Floats

    def faults(self, column: int, is_ordered: bool) -> Iterator[Fault]:
        distinct, repeats = np.unique(self.values, return_counts=True)
        mode = distinct[repeats.argmax()]
        others, expected = self._rows_where(lambda values, _: values != mode)
        if _has_vanished(others, expected, self._fitted_size):
            yield Fault(column, "stuck", 1 - float(others.mean()), 1 - expected, float(mode))
        elif is_ordered and any(
            _has_vanished(*self._rows_where(event), self._fitted_size) for event in _EVENTS
        ):
            yield Fault(column, "moved")

    @property
    def _fitted_size(self) -> float:
        return float(self.fitted_rows[np.unique(self.groups)].sum())

    @cached_property
    def _quartiles(self) -> Floats:
        """Of each group's distinct values, which see past a point mass, such as a usual 0."""
        quartiles = np.zeros((3, len(self.fitted)))
        for group in np.unique(self.groups):
            distinct = np.unique(self.fitted[group])
            quartiles[:, group] = distinct[np.arange(1, 4) * len(distinct) // 4]
        return quartiles

    def _rows_where(self, event: Callable[[Floats, Floats], Bools]) -> tuple[Bools, float]:
        """The query's rows for which the event holds, and the share that the fit would give."""
        sizes = sums_by(self.groups, np.ones(len(self.groups)), len(self.fitted))
        quartiles, shares = self._quartiles, np.zeros(len(sizes))
        for group in np.flatnonzero(sizes):
            shares[group] = event(self.fitted[group], quartiles[:, group]).mean()
        return event(self.values, quartiles[:, self.groups]), float(shares @ sizes / sizes.sum())


# Another unit empties one side of the median, or the inside or the outside of the quartiles.
_EVENTS: tuple[Callable[[Floats, Floats], Bools], ...] = (
    lambda values, quartiles: values >= quartiles[1],
    lambda values, quartiles: values < quartiles[1],
    lambda values, quartiles: (values >= quartiles[0]) & (values <= quartiles[2]),
    lambda values, quartiles: (values < quartiles[0]) | (values > quartiles[2]),
)


def _has_vanished(observed: Bools, fitted_share: float, fitted_rows: float) -> bool:
    """Whether few rows are marked beside the fitted share, by a G-test of the 2 × 2 table."""
    if len(observed) < FEWEST_ROWS or observed.mean() >= VANISHED * fitted_share:
        return False
    shares = np.array([observed.mean(), fitted_share])
    table = np.array([shares, 1 - shares]) * [len(observed), fitted_rows]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    seen = table > 0
    return bool(2 * table[seen] @ np.log(table[seen] / expected[seen]) > LEAST_G_STATISTIC)
