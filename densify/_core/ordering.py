"""Orders and groups of rows that depend on their values, not on where they stand in the file."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from densify._core.arrays import Array, Floats, Ints

Keys = NDArray[np.uint64]


@dataclass(frozen=True)
class Distinct:
    """Groups of identical rows."""

    first: Ints  # a row of each group
    group: Ints  # the group of each row
    counts: Ints


def distinct_rows(x: Floats) -> Distinct:
    keys = np.zeros(len(x), np.uint64)
    for number, column in enumerate(x.T, start=1):
        keys = _mix(keys + (column + 0.0).view(np.uint64))  # Adding 0 turns −0 into 0.
        if number in (1, x.shape[1]) and not _has_repeats(keys):
            return Distinct(np.arange(len(x)), np.arange(len(x)), np.ones(len(x), np.intp))
    order = np.argsort(keys)
    ordered = x[order]
    # The rows themselves are compared, so a hash collision cannot merge different ones.
    starts = np.r_[True, np.any(ordered[1:] != ordered[:-1], axis=1)]
    group = np.empty(len(x), np.intp)
    group[order] = np.cumsum(starts) - 1
    return Distinct(order[starts], group, np.bincount(group))


def occurrence(values: Array) -> Ints:
    """For each value, how many equal ones come before it."""
    order = np.argsort(values, kind="stable")
    ordered = values[order]
    position = np.arange(len(values))
    starts = np.r_[True, ordered[1:] != ordered[:-1]]
    earlier = np.empty(len(values), np.intp)
    earlier[order] = position - np.maximum.accumulate(position * starts)
    return earlier


def shuffled_order(x: Floats, seed: int = 0, labels: Ints | None = None) -> Ints:
    """A random order of the rows, class by class if there are labels.

    It hashes each cell's rank in its column, so it is the same whatever the order of the rows
    and columns, the units, or the spelling of the labels. A constant or repeated column
    adds nothing.
    """
    keys, seen = np.zeros(len(x), np.uint64), set()
    for column in x.T:
        ranks = np.unique(column, return_inverse=True)[1].astype(np.uint64)
        if ranks.any() and (digest := hashlib.blake2b(ranks.data).digest()) not in seen:
            seen.add(digest)
            mixed = _mix(ranks)
            mixed += mixed.sum()
            keys += _mix(mixed)
    classes = np.zeros(len(x), np.uint64)
    if labels is not None:
        signatures = np.zeros(labels.max() + 1, np.uint64)
        np.add.at(signatures, labels, keys)
        classes = signatures[labels]
    keys = _mix(keys + classes)
    if _has_repeats(keys):
        keys = _mix(keys + occurrence(keys).astype(np.uint64))
    order = np.argsort(_mix(keys + np.uint64(seed)))
    if labels is None:
        return order
    return order[np.lexsort((labels[order], classes[order]))]


def subsample(x: Floats, size: int, labels: Ints | None = None) -> Ints:
    """At most `size` rows at random, with the classes in proportion."""
    if len(x) <= size:
        return np.arange(len(x))
    return shuffled_order(x, 0, labels)[np.arange(size) * len(x) // size]


def fold_numbers(x: Floats, folds: int, seed: int = 0, labels: Ints | None = None) -> Ints:
    """Deals the shuffled rows to the folds like cards, which stratifies them."""
    numbers = np.empty(len(x), np.intp)
    numbers[shuffled_order(x, seed, labels)] = np.arange(len(x)) % folds
    return numbers


def _mix(keys: Keys) -> Keys:
    """The SplitMix64 finaliser: every bit of the result depends on every bit of the key."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


def _has_repeats(keys: Keys) -> bool:
    return not np.all(np.diff(np.sort(keys)))
