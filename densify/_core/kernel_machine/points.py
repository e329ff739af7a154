"""The training rows, with identical ones merged, in an order that the file does not decide."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Floats, Ints, sums_by
from densify._core.ordering import distinct_rows, shuffled_order
from densify._core.sample import Sample
from densify._core.splitting import Scheme, Split

TIME_FOLDS = 5
MANY_COPIES = 4


@dataclass(frozen=True)
class Points:
    """Distinct rows. With times they are in order of their block, and otherwise shuffled."""

    x: Floats
    class_mass: Floats  # one row per point, and one column per class
    class_copies: Floats
    scheme: Scheme
    units: Ints | None  # the group or block of time that a point is held out with

    def __len__(self) -> int:
        return len(self.x)

    @property
    def in_time_order(self) -> bool:
        """Whether a unit is predicted only from the units before it."""
        return self.scheme.times is not None

    @cached_property
    def mass(self) -> Floats:
        """How much each point counts."""
        return np.asarray(self.class_mass.sum(axis=1))

    @cached_property
    def shares(self) -> Floats:
        """Each class's share of the mass."""
        return np.asarray(self.class_mass.sum(axis=0) / self.mass.sum())

    @cached_property
    def targets(self) -> Floats:
        """What the windows are fitted to: each point's class shares, less those of all points."""
        return np.asarray(self.class_mass / self.mass[:, None] - self.shares)

    @cached_property
    def class_order(self) -> Ints:
        """The classes as they first occur, which does not depend on how they are spelt."""
        return np.argsort(np.argmax(self.class_mass > 0, axis=0), kind="stable")

    @cached_property
    def much_repeated(self) -> Ints:
        """Points of so many copies that the one that is held out can hardly sway a metric."""
        if self.units is not None:  # All the copies are held out together.
            return np.empty(0, np.intp)
        return np.flatnonzero(self.class_copies.sum(axis=1) >= MANY_COPIES)

    def splits(self, folds: int, rows: Ints | None = None) -> list[Split]:
        """Folds of these points, or of all. One group or one time is split row by row."""
        rows = np.arange(len(self)) if rows is None else rows
        x, labels = self.x[rows], self.class_mass[rows].argmax(axis=1)
        splits = self.scheme.subset(rows).splits(x, labels, folds)
        splits = splits or Scheme().splits(x, labels, folds)
        return [Split(rows[split.train], rows[split.test]) for split in splits]


def points_of(sample: Sample) -> Points:
    """Merges rows that agree in every cell, and in their group or time."""
    scheme, units = sample.scheme, sample.scheme.units()
    if units is None or not units.any():
        scheme, units = Scheme(), None
    keys = np.nan_to_num(sample.x, nan=np.inf)
    distinct = distinct_rows(keys if units is None else np.column_stack([keys, units]))
    order = shuffled_order(sample.x[distinct.first])
    if scheme.times is not None:
        units = _time_blocks(sample.x, scheme, distinct.first)
        order = order[np.argsort(units[distinct.first][order], kind="stable")]
    rows = distinct.first[order]

    classes = len(sample.classes)
    cells = np.argsort(order)[distinct.group] * classes + sample.labels
    copies = sample.weights.observations.astype(float)
    return Points(
        sample.x[rows],
        sums_by(cells, sample.mass, len(rows) * classes).reshape(-1, classes),
        sums_by(cells, copies, len(rows) * classes).reshape(-1, classes),
        scheme.subset(rows),
        None if units is None else units[rows],
    )


def evenly_spaced(rows: Ints, most: int) -> Ints:
    """At most so many of the points. As points are shuffled, they are a random sample."""
    if len(rows) <= most:
        return rows
    return rows[np.arange(most) * len(rows) // most]


def _time_blocks(x: Floats, scheme: Scheme, rows: Ints) -> Ints:
    blocks = np.zeros(len(x), np.intp)
    for number, split in enumerate(scheme.subset(rows).splits(x[rows], None, TIME_FOLDS), start=1):
        blocks[rows[split.test]] = number
    return blocks
