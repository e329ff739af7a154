"""Shuffles, subsamples and folds that depend on the rows' values, not on their order in a file."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from densify._core.arrays import Array, Floats, Ints, spans, take_rows

Keys = NDArray[np.uint64]

MOST_OBSERVATIONS_DEALT = 2_000_000
HASHED_AT_ONCE = 1 << 15  # cells
COLUMNS_AT_ONCE = 8  # which fill a cache line


@dataclass(frozen=True)
class Distinct:
    """Groups of identical rows."""

    first: Ints  # a row of each group
    group: Ints  # the group of each row
    counts: Ints

    @classmethod
    def unmerged(cls, rows: int) -> "Distinct":
        """A group for each of so many `rows`."""
        return cls(np.arange(rows), np.arange(rows), np.ones(rows, np.intp))


def distinct_rows(x: Floats) -> Distinct:
    """Which rows of `x` are identical. A row with a NaN equals no other."""
    keys = np.zeros(len(x), np.uint64)
    for columns in (np.s_[0:1], np.s_[1:COLUMNS_AT_ONCE], np.s_[COLUMNS_AT_ONCE:]):
        if columns.start >= x.shape[1]:
            break
        _hash_into(keys, x[:, columns])
        if not _has_repeats(keys):
            return Distinct.unmerged(len(x))
    order = np.argsort(keys)
    starts = np.r_[True, np.diff(keys[order]) != 0]
    # The rows themselves are compared, so a hash collision cannot merge different ones.
    later = np.flatnonzero(~starts)
    starts[later] = np.any(take_rows(x, order[later]) != take_rows(x, order[later - 1]), axis=1)
    group = np.empty(len(x), np.intp)
    group[order] = np.cumsum(starts) - 1
    return Distinct(order[starts], group, np.bincount(group))


def occurrence(values: Array) -> Ints:
    """For each of the `values`, how many equal ones come before it."""
    order = np.argsort(values, kind="stable")
    ordered = values[order]
    position = np.arange(len(values))
    starts = np.r_[True, ordered[1:] != ordered[:-1]]
    earlier = np.empty(len(values), np.intp)
    earlier[order] = position - np.maximum.accumulate(np.where(starts, position, 0))
    return earlier


def shuffled_order(x: Floats, seed: int = 0, labels: Ints | None = None) -> Ints:
    """A random order of the rows `x` from that `seed`, class by class if there are `labels`.

    It hashes each cell's rank in its column, so it is the same whatever the order of the rows
    and columns, the units, or the spelling of the labels. A constant or repeated column
    adds nothing.
    """
    keys, classes = _signatures(x, labels)
    return _order_of(keys, classes, labels, seed)


def subsample(x: Floats, size: int, labels: Ints | None = None, counts: Ints | None = None) -> Ints:
    """At most `size` of the rows `x` at random, with their `labels` in proportion.

    It is a systematic sample of the observations, so with `counts` a row may be drawn repeatedly.
    """
    if len(x) <= size:
        return np.arange(len(x))
    order = shuffled_order(x, 0, labels)
    if counts is None:
        return order[np.arange(size) * len(x) // size]
    ends = np.cumsum(counts[order])
    return order[np.searchsorted(ends, np.arange(size) * float(ends[-1]) / size, "right")]


def fold_numbers(x: Floats, folds: int, seed: int = 0, labels: Ints | None = None) -> Ints:
    """The fold of each row of `x`, among so many `folds`, stratified by the `labels`.

    The rows are shuffled from the `seed`, and dealt like cards.
    """
    return _dealt(shuffled_order(x, seed, labels), folds)


def group_fold_numbers(x: Floats, groups: Ints, folds: int, seed: int, labels: Ints | None) -> Ints:
    """As `fold_numbers` of `x`, `folds`, `seed` and `labels`, but whole `groups` are dealt.

    Groups are dealt by the rarest class that they hold, and then from large to small, so that
    every fold gets its share of both. Sizes within a factor of two are dealt at random.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    keys, classes = _signatures(x, labels)
    group_keys = np.zeros(len(sizes), np.uint64)
    np.add.at(group_keys, group, keys)
    rarest = np.full(len(sizes), len(x))
    if labels is not None:
        class_keys = np.zeros(labels.max() + 1, np.uint64)
        class_keys[labels] = classes
        rarity = np.argsort(np.lexsort((class_keys, np.bincount(labels))))
        np.minimum.at(rarest, group, rarity[labels])
    order = np.lexsort((_lots(group_keys, seed), -np.floor(np.log2(sizes)), rarest))
    return _dealt(order, folds)[group]


def dealt_counts(x: Floats, counts: Ints, folds: int, seed: int, labels: Ints | None) -> Ints:
    """How many of the `counts` of each row of `x` go to each of the `folds`, a row per fold.

    They follow `fold_numbers` of the expanded table, with that `seed` and those `labels`. If it is
    too long to deal one by one, each observation draws its fold, which at that length is as even.
    """
    if counts.sum() > MOST_OBSERVATIONS_DEALT:
        order = shuffled_order(x, seed, labels)
        drawn = np.random.default_rng(seed).multinomial(counts[order], np.full(folds, 1 / folds))
        return np.asarray(drawn[np.argsort(order)].T)
    keys, classes = _signatures(x, labels, counts)
    rows = np.repeat(np.arange(len(x)), counts)
    order = _order_of(keys[rows], classes[rows], None if labels is None else labels[rows], seed)
    cells = _dealt(order, folds) * len(x) + rows
    return np.bincount(cells, minlength=folds * len(x)).reshape(folds, len(x))


def cell_keys(column: Floats, number: int) -> Keys:
    """A hash of each cell of a `column` and its `number`. Their sum is a hash of the row."""
    return _mix(_mix((column + 0.0).view(np.uint64)) + np.uint64(number))


def _signatures(x: Floats, labels: Ints | None, counts: Ints | None = None) -> tuple[Keys, Keys]:
    """For each row, a hash of its ranks and its class, and a hash of its whole class."""
    times = np.uint64(1) if counts is None else counts.astype(np.uint64)
    keys, seen = np.zeros(len(x), np.uint64), set()
    for column in _columns(x):
        ranks, distinct = _ranks(column)
        if distinct > 1 and (digest := ranks.tobytes()) not in seen:
            seen.add(digest)
            mixed = _mix(np.arange(distinct, dtype=np.uint64))
            # This tells the columns apart, in any order.
            mixed += np.sum(mixed.take(ranks) * times)
            keys += _mix(mixed).take(ranks)
    classes = np.zeros(len(x), np.uint64)
    if labels is not None:
        class_keys = np.zeros(labels.max() + 1, np.uint64)
        np.add.at(class_keys, labels, keys * times)
        classes = class_keys[labels]
    return _mix(keys + classes), classes


def _columns(x: Floats) -> Iterator[Floats]:
    """Each column, contiguous in memory."""
    for span in spans(x.shape[1], COLUMNS_AT_ONCE):
        yield from np.ascontiguousarray(x[:, span].T)


def _ranks(column: Floats) -> tuple[Array, int]:
    """Each value's rank among the distinct ones, in the smallest type, and how many those are."""
    is_above = column != column.min(initial=np.inf)
    if np.array_equal(is_above, column == column.max(initial=-np.inf)):  # as one-hot columns are
        return is_above.view(np.uint8), 2
    values, ranks = np.unique(column, return_inverse=True)
    return ranks.astype(np.min_scalar_type(len(values))), len(values)


def _order_of(keys: Keys, classes: Keys, labels: Ints | None, seed: int) -> Ints:
    order = np.argsort(_lots(keys, seed))
    if labels is None:
        return order
    return order[np.lexsort((labels[order], classes[order]))]


def _lots(keys: Keys, seed: int) -> Keys:
    """A random number for each key. Equal keys get different ones."""
    if _has_repeats(keys):
        keys = _mix(keys + occurrence(keys).astype(np.uint64))
    return _mix(keys + np.uint64(seed))


def _dealt(order: Ints, folds: int) -> Ints:
    numbers = np.empty(len(order), np.intp)
    numbers[order] = np.arange(len(order)) % folds
    return numbers


def _hash_into(keys: Keys, x: Floats) -> None:
    """Mixes each row of `x` into its key, by a sum of its bits times random odd numbers."""
    factors = _mix(np.arange(x.shape[1], dtype=np.uint64)) | np.uint64(1)
    for rows in spans(len(x), HASHED_AT_ONCE // x.shape[1]):
        bits = np.add(x[rows], 0.0, dtype=float).view(np.uint64)  # Adding 0 turns −0 into 0.
        # A product carries bits upwards only, and round numbers differ only in their top bits.
        bits ^= bits >> np.uint64(32)
        bits *= factors
        bits ^= bits >> np.uint64(32)
        keys[rows] = _mix(keys[rows] + np.einsum("ij,j->i", bits, factors))


def _mix(keys: Keys) -> Keys:
    """The SplitMix64 finaliser: every bit of the result depends on every bit of the key."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


def _has_repeats(keys: Keys) -> bool:
    return not np.all(np.diff(np.sort(keys)))
