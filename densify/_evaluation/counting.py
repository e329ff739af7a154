"""How much each scored row counts, and which rows belong together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Array, Floats, Ints
from densify._core.splitting import Split


@dataclass(frozen=True)
class Counting:
    """Each array has one entry per row."""

    copies: Ints
    folds: Ints  # which fit predicted the row
    weights: Floats | None = None  # relative, and above 0
    groups: Ints | None = None

    @classmethod
    def of(
        cls,
        rows: int,
        weights: Floats | None = None,
        copies: Ints | None = None,
        groups: Ints | None = None,
    ) -> "Counting":
        """For rows that one fit predicts."""
        copies = np.ones(rows, np.intp) if copies is None else copies
        return cls(copies, np.zeros(rows, np.intp), weights, groups)

    @classmethod
    def joined(cls, parts: Sequence["Counting"]) -> "Counting":
        """The rows of all the parts, in order."""
        weights = [part.weights for part in parts if part.weights is not None]
        groups = [part.groups for part in parts if part.groups is not None]
        return cls(
            np.concatenate([part.copies for part in parts]),
            np.concatenate([part.folds for part in parts]),
            np.concatenate(weights) if weights else None,
            np.concatenate(groups) if groups else None,
        )

    @property
    def size(self) -> int:
        """The number of rows, copies included."""
        return int(self.copies.sum())

    @property
    def mass(self) -> Floats:
        """Weights times copies, scaled to add up to `size`."""
        if self.weights is None or not len(self.weights):
            return self.copies.astype(float)
        return np.asarray(self.copies * self.weights / np.average(self.weights, None, self.copies))

    def take(self, rows: Array | slice) -> "Counting":
        """Some of the rows."""
        return Counting(
            self.copies[rows],
            self.folds[rows],
            None if self.weights is None else self.weights[rows],
            None if self.groups is None else self.groups[rows],
        )

    def held_out(self, split: Split, fold: int) -> "Counting":
        """The rows, or the copies, that a split tests."""
        part = self.take(split.test)
        copies = part.copies if split.test_counts is None else split.test_counts
        return Counting(copies, np.full(len(copies), fold), part.weights, part.groups)

    def mean(self, values: Array) -> float:
        """The weighted mean of one value per row, or NaN if there are no rows."""
        return float(np.average(values, weights=self.mass)) if len(values) else np.nan

    def as_counts(self, masses: Array) -> Array:
        """Sums of `mass`, which are whole numbers unless there are weights."""
        return masses if self.weights is not None else np.rint(masses).astype(np.int64)

    def rows_by_fold(self) -> list[Ints]:
        """The positions of each fold's rows."""
        order = np.argsort(self.folds, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.folds[order])) + 1)
