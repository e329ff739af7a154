"""The sample that every density estimate is fitted to, and the protocol that it follows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.weights import RowWeights
from densify._errors import DensifyError

# A range of this many units in the last place is round-off, as between 0.1 + 0.2 and 0.3.
ROUND_OFF_PLACES = 8


class TooLittleData(DensifyError):
    """These rows are too few or too alike to estimate. Those of another group may not be."""


@dataclass(frozen=True)
class DensitySample:
    """The rows to fit, with no missing value."""

    x: Floats
    names: Sequence[str]
    weights: RowWeights
    periods: Floats | None = None  # ∞ for a column that does not wrap
    geo: bool = False  # whether the two columns are longitude and latitude

    @cached_property
    def masses(self) -> Floats:
        """The weight of each row times its count. One observation weighs at most 1."""
        relative = self.weights.relative
        if relative is None:
            # A view of one number spares a long fit the writing of a million ones.
            return np.broadcast_to(1.0, len(self.x)) if self.counts is None else self.counts
        return replace(self.weights, relative=relative / relative.max()).per_row

    @cached_property
    def counts(self) -> Floats | None:
        """The counts as a fitted density stores them, or None if each row counts once."""
        return None if self.weights.counts is None else self.weights.counts.astype(float)

    def subset(self, rows: Bools) -> "DensitySample":
        """Some of the rows."""
        return replace(self, x=self.x[rows], weights=self.weights.take(rows))


class Density(Protocol):
    """A fitted density. `leave_out` names, for each query, a row whose count is lowered by 1."""

    name: ClassVar[str]  # in the registry, and of its command
    extra_measures: ClassVar[tuple[str, ...]]  # what `measures` gives besides the log density

    @property
    def fewest_rows(self) -> int:
        """How many rows it needs, once one has been left out."""

    @property
    def rows(self) -> Floats:
        """The fitted rows."""

    @property
    def weights(self) -> Floats:
        """The relative weight of each row times its count."""

    @property
    def counts(self) -> Floats | None:
        """How many identical rows each stands for, or None if one."""

    def log_density(self, x: Floats, leave_out: Ints | None = None) -> Floats:
        """log p(x) for each query."""

    def measures(self, x: Floats, leave_out: Ints | None = None) -> dict[str, Floats]:
        """`log_density`, and whatever else this kind says of each query."""

    def lowest(
        self, x: Floats, count: int, leave_out: Ints | None = None, offsets: Floats | None = None
    ) -> tuple[Ints, Floats]:
        """The `count` queries with the least log density plus offset, and their log densities."""

    def extent(self) -> tuple[Floats, Floats]:
        """The low and the high corner of a box that holds nearly all the mass."""

    def resolution(self) -> Floats:
        """The width of its finest detail along each column, or ∞ if it has no set width."""

    def summary(self) -> dict[str, object]:
        """What was chosen: each a value for all columns, or an array with one for each."""

    def description(self) -> str:
        """The same, in a few words."""


@runtime_checkable
class Distribution(Protocol):
    """What a density offers besides, if its mass is 1."""

    def cdf(self, x: Floats) -> Floats:
        """The mass at or below each query, on one column."""

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """n random rows."""


def row_count(rows: Floats, counts: Floats | None) -> int:
    """The number of rows, each as often as its count."""
    return len(rows) if counts is None else int(counts.sum())


def constant_columns(x: Floats) -> Bools:
    """Which columns hold one value, but for round-off."""
    low, high = x.min(axis=0), x.max(axis=0)
    return np.asarray(high - low <= ROUND_OFF_PLACES * np.spacing(np.maximum(-low, high)))
