"""The rows that a sum runs over."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densify._core.arrays import Array, Floats, Ints, take_rows, thinned
from densify._core.window import Window

NO_ROW = -1  # in a `leave_out` array: this query leaves nothing out


@dataclass(frozen=True)
class Sources:
    """Row i adds heightᵢ k(‖u‖ / stretchᵢ), where u is its offset in the window's units."""

    window: Window
    rows: Floats
    heights: Floats  # at most 1
    stretch: Floats | None = None

    @cached_property
    def centre(self) -> Floats:
        return np.asarray(np.median(thinned(self.rows), axis=0))

    @cached_property
    def row_units(self) -> Floats:
        return self.units(self.rows)

    def units(self, x: Floats) -> Floats:
        return self.window.units(x - self.centre)

    def subset(self, index: Array | slice) -> "Sources":
        stretch = None if self.stretch is None else self.stretch[index]
        rows = self.rows[index] if isinstance(index, slice) else take_rows(self.rows, index)
        return replace(self, rows=rows, heights=self.heights[index], stretch=stretch)

    def log_profiles(self, x: Floats, index: Ints) -> Floats:
        """log k for the rows named by `index`, each at the matching row of x."""
        squares = self.window.squared_radii(x - self.rows[index])
        if self.stretch is not None:
            squares /= self.stretch[index] ** 2
        return self.window.kernel.log_profile(squares)


def positions(wanted: Ints, among: Ints) -> Ints:
    """Where each wanted row stands in an ascending list of rows, or NO_ROW."""
    if not len(among):
        return np.full(len(wanted), NO_ROW)
    found = np.minimum(np.searchsorted(among, wanted), len(among) - 1)
    return np.where(among[found] == wanted, found, NO_ROW)
