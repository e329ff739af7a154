"""The terms of a kernel sum: the fitted rows, each with the height and the width of its kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Array, Floats, Ints, take_rows, thinned
from densify._core.kernels import Window

NO_ROW = -1  # in a `leave_out` array: this query leaves nothing out


@dataclass(frozen=True)
class Sources:
    """Row i adds heightᵢ k(‖u‖ / stretchᵢ), where u is its offset in the kernel's units."""

    window: Window
    rows: Floats
    heights: Floats  # at most 1
    stretch: Floats | None = None
    counts: Floats | None = None  # A height is that of this many observations.

    @property
    def widths(self) -> Floats:
        """The stretch of each row, which is 1 if there is none."""
        return np.ones(len(self.rows)) if self.stretch is None else self.stretch

    @cached_property
    def widest(self) -> float:
        """The largest stretch."""
        return 1.0 if self.stretch is None else float(self.stretch.max())

    @cached_property
    def centre(self) -> Floats:
        """A point among the rows, from which units are measured."""
        sample = np.sort(thinned(self.rows), axis=0)  # `np.median` would be slow to import.
        return np.asarray((sample[len(sample) // 2] + sample[(len(sample) - 1) // 2]) / 2)

    @cached_property
    def row_units(self) -> Floats:
        """The rows in the kernel's units."""
        return self.units(self.rows)

    def units(self, x: Floats) -> Floats:
        """Points in the kernel's units."""
        return self.window.units(x - self.centre, overwrite=True)

    def subset(self, index: Array | slice) -> "Sources":
        """Some of the rows."""
        stretch = None if self.stretch is None else self.stretch[index]
        counts = None if self.counts is None else self.counts[index]
        rows = take_rows(self.rows, index)
        return Sources(self.window, rows, self.heights[index], stretch, counts)

    def bands(self, ratio: float) -> list[Ints]:
        """The rows, in groups whose widths are within this ratio. The widest come first."""
        if self.stretch is None:
            return [np.arange(len(self.rows))]
        band = np.floor(np.log(self.widest / self.stretch) / np.log(ratio)).astype(np.intp)
        return [np.flatnonzero(band == number) for number in np.flatnonzero(np.bincount(band))]

    def share_of_one(self, index: Ints) -> Floats:
        """How much of its height each of these rows loses when one observation is left out."""
        return np.ones(len(index)) if self.counts is None else 1 / self.counts[index]

    def reach(self, log_levels: Floats) -> Floats:
        """For each level, how far along each column a kernel's profile can exceed it."""
        return np.outer(self.window.kernel.radius_at(log_levels) * self.widest, self.window.extent)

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
