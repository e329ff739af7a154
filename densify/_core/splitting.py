"""Which rows may be learnt from when others are held out. Outer folds and tuning both use it."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from densify._core.arrays import Array, Floats, Ints
from densify._core.ordering import dealt_counts, fold_numbers, group_fold_numbers


@dataclass(frozen=True)
class Split:
    """The numbers of the rows to fit, and of the rows to predict.

    Where rows stand for several copies, a row may be on both sides, with some copies on each.
    """

    train: Ints
    test: Ints
    train_counts: Ints | None = None  # one for each of `train`; None if rows keep all theirs
    test_counts: Ints | None = None


class Folds(Protocol):
    """Splits that are made one at a time, since n of them would take n² of memory."""

    def __len__(self) -> int: ...

    def split(self, fold: int) -> Split:
        """The split that holds this fold out."""


@dataclass(frozen=True)
class Scheme:
    """What ties rows together. With neither groups nor times, any row may be held out alone."""

    groups: Ints | None = None  # Rows with the same number stay on one side of a split.
    times: Floats | None = None  # A row is predicted only from earlier ones.
    found_duplicates: bool = False  # The groups are sets of identical rows, which no user named.

    def subset(self, rows: Array | slice) -> "Scheme":
        """The scheme of some of the rows."""
        return replace(
            self,
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
        )

    def units(self) -> Ints | None:
        """The number of each row's group, or of its time, from 0. None if rows stand alone."""
        ties = self.groups if self.times is None else self.times
        return None if ties is None else np.unique(ties, return_inverse=True)[1]

    def splits(
        self, x: Floats, labels: Ints | None, folds: int, seed: int = 0, counts: Ints | None = None
    ) -> list[Split]:
        """At most `folds` splits, none of which has an empty side."""
        made = self.folds(x, labels, folds, seed, counts)
        splits = (made.split(fold) for fold in range(len(made)))
        return [split for split in splits if len(split.train) and len(split.test)]

    def folds(
        self, x: Floats, labels: Ints | None, folds: int, seed: int, counts: Ints | None
    ) -> Folds:
        """At most `folds` folds: blocks of time, or else dealt groups, copies or rows."""
        if self.times is not None:
            return TimeBlocks(_time_blocks(self.times, folds + 1, counts))
        if self.groups is not None:
            return Parts(group_fold_numbers(x, self.groups, folds, seed, labels))
        if counts is not None:
            folds = min(folds, int(counts.sum()))
            return SharedCounts(counts, dealt_counts(x, counts, folds, seed, labels))
        return Parts(fold_numbers(x, folds, seed, labels))

    def one_out(self, rows: int, counts: Ints | None) -> Folds:
        """The smallest folds there are: a time, a group, a copy or a row."""
        units = self.units()
        if units is not None:
            return Parts(units) if self.times is None else TimeBlocks(units)
        return Parts(np.arange(rows)) if counts is None else OneObservationOut(counts)


@dataclass(frozen=True)
class Parts:
    """Each part is predicted from all the others."""

    part: Ints  # of each row, from 0

    def __len__(self) -> int:
        return int(self.part.max()) + 1

    def split(self, fold: int) -> Split:
        return Split(np.flatnonzero(self.part != fold), np.flatnonzero(self.part == fold))


@dataclass(frozen=True)
class TimeBlocks:
    """Each block but the first is predicted from those before it."""

    block: Ints  # of each row, from 0

    def __len__(self) -> int:
        return int(self.block.max())

    def split(self, fold: int) -> Split:
        return Split(np.flatnonzero(self.block <= fold), np.flatnonzero(self.block == fold + 1))


@dataclass(frozen=True)
class SharedCounts:
    """Each fold holds some of the copies of a row."""

    counts: Ints
    held: Ints  # one row per fold

    def __len__(self) -> int:
        return len(self.held)

    def split(self, fold: int) -> Split:
        return _split_counts(self.counts - self.held[fold], self.held[fold])


@dataclass(frozen=True)
class OneObservationOut:
    """A row is predicted with one of its copies left out, and that stands for all of them."""

    counts: Ints

    def __len__(self) -> int:
        return len(self.counts)

    def split(self, fold: int) -> Split:
        kept, held = self.counts.copy(), np.zeros_like(self.counts)
        kept[fold] -= 1
        held[fold] = self.counts[fold]
        return _split_counts(kept, held)


@dataclass(frozen=True)
class NoneOut:
    """All rows are fitted, and the test is elsewhere."""

    rows: int

    def __len__(self) -> int:
        return 1

    def split(self, fold: int) -> Split:
        return Split(np.arange(self.rows), np.empty(0, np.intp))


def _split_counts(kept: Ints, held: Ints) -> Split:
    train, test = np.flatnonzero(kept), np.flatnonzero(held)
    return Split(train, test, kept[train], held[test])


def _time_blocks(times: Floats, blocks: int, counts: Ints | None) -> Ints:
    """Blocks of equal size, the first taking the remainder. Equal times go with their middle."""
    distinct, moment = np.unique(times, return_inverse=True)
    if len(distinct) <= blocks:
        return moment
    sizes = np.bincount(moment, counts)
    middles = np.cumsum(sizes) - sizes / 2
    total = sizes.sum()
    starts = total - (total // blocks) * np.arange(blocks - 1, 0, -1)
    block = np.searchsorted(starts, middles, "right")
    return np.unique(block, return_inverse=True)[1][moment]
