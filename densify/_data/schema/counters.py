"""Recognises identifiers and counters: columns that number the rows, and measure nothing.

Tomorrow's order numbers and epoch times all lie past today's, so they would make every later row an
outlier. Being in order is no proof of a counter, since a file may be sorted by a measurement. So
each test here asks for something that a sorted random sample does not show.
"""

import re

import numpy as np

from densify._core.arrays import Floats
from densify._data import cells
from densify._data.spelling import IDENTIFIER, WORD_START
from densify._data.table import Table

FEWEST_ROWS = 20
FEWEST_ROWS_FOR_TAILS = 100  # With fewer, a normal sample's tails do not reliably show.
SURE_TIES = 10  # Where this many are expected, the chance of none is below 1e-4.
SURE_Z = 3
WIDEST_TENTH = 2  # over the median tenth's width; 4 for a normal sample of 100, and 1 for a counter
LEAST_SHARE_IN_ORDER = 0.95  # A log has a few late entries.
EPOCH_SECONDS = (0.9e9, 2.2e9)  # from 1998 to 2039
TICKS_IN_A_SECOND = (1, 1e3, 1e6, 1e9)

_NAMES_AN_ID = re.compile(
    r"(.*[\W_])?(id|uid|uuid|guid)|id[\W_].*"
    r"|(user|cust|customer|client|order|patient|subject|session|account|item|row|record)id",
    re.IGNORECASE,
)
_MAY_NAME_AN_ID = re.compile(r".*([\W_](no|nr|num|number|key)\.?|#)|key|serial|ssn", re.IGNORECASE)


def is_identifier(table: Table, column: int) -> bool:
    """Whether a column's name says that it is an identifier, and it has the values for one."""
    name, own = WORD_START.sub("_", table.names[column]), table.columns[column]
    if IDENTIFIER.fullmatch(table.names[column]):
        return True
    is_sure = bool(_NAMES_AN_ID.fullmatch(name))
    if own.is_list or not (is_sure or _MAY_NAME_AN_ID.fullmatch(name)):
        return False
    levels = own.coded().levels
    if is_sure:  # With few values, such as a store's, it is a category.
        return len(levels) > cells.MOST_PLAIN_CATEGORIES or len(levels) == len(own)
    has_fractions = any("." in level for level in levels)  # as a Reynolds number has
    return cells.mostly_distinct(len(levels), len(own)) and not has_fractions


def is_counter(table: Table, column: int) -> bool:
    """Whether a column is an identifier by its name, or a counter by its values."""
    if not (table.columns[column].is_read and len(table)):
        return False
    if is_identifier(table, column):
        return True
    if cells.kind_of(table, column) != "numbers":
        return False
    values = cells.numbers(table, column)
    values = values[~np.isnan(values)]
    if len(values) < FEWEST_ROWS:
        return False
    is_whole, is_ordered = not np.any(values % 1), _is_in_order(values)
    if not (is_whole or is_ordered):
        return False
    distinct_values = np.unique(values)
    if _are_epoch_times(distinct_values) and len(distinct_values) >= FEWEST_ROWS:
        return True
    if len(distinct_values) <= len(values) / 2:
        return False
    if is_whole and _lacks_ties(distinct_values, len(values)):
        return True
    return is_ordered and (_steps_regularly(np.sort(values)) or _lacks_tails(values))


def _is_in_order(values: Floats) -> bool:
    """Oldest first, or newest first."""
    steps = np.diff(values)
    return bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) >= LEAST_SHARE_IN_ORDER)


def _are_epoch_times(ascending: Floats) -> bool:
    first, last = EPOCH_SECONDS
    return any(first <= ascending[0] / n and ascending[-1] / n <= last for n in TICKS_IN_A_SECOND)


def _lacks_ties(distinct: Floats, rows: int) -> bool:
    """Whether whole numbers never repeat, where measurements would: the birthday problem.

    Among n independent draws from m possible values, at least n(n − 1) / 2m pairs are expected to
    be equal, whatever the distribution. The order of the rows does not matter.
    """
    if len(distinct) < rows:
        return False
    possible = np.ptp(distinct) + 1
    return bool(rows * (rows - 1) / (2 * possible) >= SURE_TIES)


def _steps_regularly(ascending: Floats) -> bool:
    """Whether the steps are more alike than the spacings of a sorted sample can be.

    Their coefficient of variation is smallest for a uniform sample: 1, with standard error 1/√n
    (Greenwood's statistic).
    """
    steps = np.diff(ascending)
    return bool(steps.std() < steps.mean() * (1 - SURE_Z / np.sqrt(len(steps))))


def _lacks_tails(values: Floats) -> bool:
    """Whether the values are spread evenly to both ends, as a running total's are."""
    if len(values) < FEWEST_ROWS_FOR_TAILS:
        return False
    tenths = np.diff(np.quantile(values, np.linspace(0, 1, 11)))
    return bool(tenths.max() < WIDEST_TENTH * np.median(tenths))
