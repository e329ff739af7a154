"""Tells copies of a row, from a doubled export or oversampling, from rows that merely coincide."""

import numpy as np

from densify._core.arrays import TIE, Array, Floats, Ints
from densify._core.ordering import Distinct, Keys, cell_keys, distinct_rows, occurrence

FEWEST_REPEATED_ROWS = 3
LEAST_SHARE_OF_COPIES = 0.01  # Fewer could move a score by no more than this.
TIMES_CHANCE = 5  # How much commoner than coincidences the repeats must be.
COMBINATIONS_PER_ROW = 10  # With fewer possible rows than this, rows are bound to coincide.
SLIGHT_CORRELATION, SURE_Z = 0.1, 3
MOST_EXPORTS = 3  # A table that repeats more often is taken for a designed experiment.
FEWEST_ROWS_IN_AN_EXPORT = 30  # So many counts are all even by chance once in a billion times.


def duplicate_sets(x: Floats, labels: Array | None) -> Ints | None:
    """For each row, a number that it shares with its copies alone. None if there are no copies."""
    rows, distinct = _distinct(x, labels)
    sizes = _copies_in_a_set(rows, distinct.counts)
    if np.all(sizes == 1):
        return None
    set_among_equals = occurrence(distinct.group) // sizes[distinct.group]
    return np.unique(distinct.group * len(x) + set_among_equals, return_inverse=True)[1]


def counted_duplicate_sets(x: Floats, labels: Array | None, copies: Ints) -> Ints | None:
    """As `duplicate_sets` on the expanded table, if each set is all the copies of a row."""
    rows, distinct = _distinct(x, labels)
    counts = np.bincount(distinct.group, copies).astype(np.intp)
    sizes = _copies_in_a_set(rows, counts)
    is_whole = np.all((sizes == counts) | (sizes == 1)) and np.any(sizes > 1)
    return distinct.group if is_whole else None


def _distinct(x: Floats, labels: Array | None) -> tuple[Floats, Distinct]:
    """The distinct rows with their labels in a last column, and which of them each row is."""
    rows = np.zeros((len(x), x.shape[1] + 1))
    rows[:, :-1] = x
    if labels is not None:
        rows[:, -1] = labels
    rows[np.isnan(rows)] = np.inf  # so that missing values are equal
    distinct = distinct_rows(rows)
    return rows[distinct.first], distinct


def _copies_in_a_set(rows: Floats, counts: Ints) -> Ints:
    """For each distinct row, how many of its occurrences are an original and its copies.

    The last column of `rows` is the label.
    """
    if np.count_nonzero(counts > 1) < FEWEST_REPEATED_ROWS:
        return np.ones(len(counts), np.intp)
    log_combinations = sum(np.log(len(np.unique(column))) for column in rows[:, :-1].T)
    if log_combinations < np.log(COMBINATIONS_PER_ROW * counts.sum()):
        return _exports(counts)
    other_labels = _equal_pairs(_row_keys(rows[:, :-1]))
    sizes = _copies_among(rows, counts, other_labels)
    if np.any(sizes > 1):
        return sizes
    # Oversampling leaves one class as it was, and makes the others repeat far more than that.
    _, labels, originals = np.unique(rows[:, -1], return_inverse=True, return_counts=True)
    extra = np.bincount(labels, counts - 1) / originals
    for label in np.flatnonzero(extra > TIMES_CHANCE * extra[originals.argmax()]):
        own = labels == label
        sizes[own] = _copies_among(rows[own], counts[own], other_labels * own.mean())
    return sizes


def _copies_among(rows: Floats, counts: Ints, other_labels: float) -> Ints:
    """`other_labels` counts the pairs that differ only in their label, which a copy would keep."""
    repeated = np.count_nonzero(counts > 1)
    enough = max(FEWEST_REPEATED_ROWS, TIMES_CHANCE * other_labels)
    if repeated >= enough and _repeat_beyond_chance(rows, counts):
        return counts.copy()
    return _exports(counts)


def _exports(counts: Ints) -> Ints:
    """If every row occurs an even number of times, the table was exported twice; and so on."""
    times = np.gcd.reduce(counts)
    if times <= MOST_EXPORTS and len(counts) >= FEWEST_ROWS_IN_AN_EXPORT:
        return np.full(len(counts), times)
    return np.ones(len(counts), np.intp)


def _repeat_beyond_chance(rows: Floats, counts: Ints) -> bool:
    """Whether far more of these distinct rows repeat than would coincide."""
    repeated, total = np.count_nonzero(counts > 1), counts.sum()
    if total - len(rows) < LEAST_SHARE_OF_COPIES * total:
        return False
    agreement, typicality = [], np.zeros(len(rows))
    for column in rows[:, :-1].T:
        _, value, tally = np.unique(column, return_inverse=True, return_counts=True)
        agreement.append(np.sum((tally / len(rows)) ** 2))
        typicality += np.log(tally)[value]
    if _rises_with(np.log(counts), typicality):
        return False  # Any row may be copied, but it is the typical rows that coincide.
    return bool(repeated >= TIMES_CHANCE * _coincidences(rows, np.array(agreement)))


def _coincidences(rows: Floats, agreement: Floats) -> float:
    """How many pairs would be equal by chance, if a pair agrees in column j with chance a_j.

    Independent columns give Π a_j of all pairs. Dependent ones give more, which shows in the near
    misses: for each equal pair, (1 − a_j)/a_j pairs should differ in column j alone.
    """
    if_independent = len(rows) * (len(rows) - 1) / 2 * np.prod(agreement)
    whole = _row_keys(rows)
    near_misses = sum(
        _equal_pairs(whole - cell_keys(column, number))
        for number, column in enumerate(rows[:, :-1].T)
    )
    return float(max(if_independent, near_misses / np.sum((1 - agreement) / agreement)))


def _rises_with(first: Floats, second: Floats) -> bool:
    if np.ptp(first) == 0 or np.ptp(second) < TIE:
        return False
    correlation = np.corrcoef(first, second)[0, 1]
    return bool(correlation > max(SLIGHT_CORRELATION, SURE_Z / np.sqrt(len(first))))


def _row_keys(rows: Floats) -> Keys:
    keys = np.zeros(len(rows), np.uint64)
    for number, column in enumerate(rows.T):
        keys += cell_keys(column, number)
    return keys


def _equal_pairs(keys: Keys) -> float:
    counts = np.unique(keys, return_counts=True)[1]
    return float(np.sum(counts * (counts - 1)) / 2)
