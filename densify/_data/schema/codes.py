"""Notices numbers that are no quantities: a code for a gap, postcodes, row numbers."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from densify._core.arrays import Floats, thinned
from densify._data.cells.kinds import MOST_PLAIN_CATEGORIES, filled_sample
from densify._data.dates import Times, written
from densify._data.spelling import WORD_START, counts_up
from densify._data.table import Table
from densify._feedback import counted, warn
from densify._options.parsers import number_text
from densify._setting_names import command_only, setting

# How far a value must lie from all the rest, in units of their range, to flatten them.
FAR_FOR_A_KNOWN_CODE, FAR_FOR_ANY_VALUE = 2, 30
LEAST_OTHER_VALUES = 3
LEAST_ROWS_PER_CODE, LEAST_CODES = 3, 4
CODE_DIGITS = 5  # Shorter numbers of one length are often years, or plain quantities.

_GAP_CODE = re.compile(r"-?(9{2,}[78]?(\.9+|\.25)?|8{3,}|7{3,}|3276[78]|65535|1e\+\d+)|-1{4,}")
_PLACEHOLDER_DATE = re.compile(
    r"(9999-..-..|[2-4]999-12-31|2099-12-31|0001-01-01|1753-01-01|1899-12-3[01]|19[07]0-01-01).*"
)
_NAMES_A_CODE = re.compile(
    r"(^|[\W_])(zip|zcta|post_?code|postal|plz|fips|icd\d*|naics|sku|code|cd)([\W_]|$)"
    r"|(zip|area|post|postal|bar)code",
    re.IGNORECASE,
)
_ZERO_PADDED = re.compile(r"0\d{3,}")


def warn_of_gap_codes(name: str, values: Floats) -> None:
    """Such as −9999: one value at an end of the column, far from all the others."""
    for end, rows, low, high in _far_ends(values, lambda v: _GAP_CODE.fullmatch(number_text(v))):
        text = number_text(end)
        remedy = command_only(f"say {setting('na', text)}") or "replace it with NaN"
        warn(
            f"{name!r} is {text} in {counted(rows, 'row')}, and otherwise between {low:g} and "
            f"{high:g}; if {text} means missing, {remedy}"
        )


def warn_of_placeholder_dates(name: str, times: Times) -> None:
    """Such as 9999-12-31, for a contract with no end."""

    def text(value: float) -> str:
        return written(np.array([value]), times.unit)[0].removesuffix("T00:00:00")

    if times.unit == "clock":
        return
    for end, rows, low, high in _far_ends(times.values, lambda v: _PLACEHOLDER_DATE.match(text(v))):
        remedy = command_only(f"give it to {setting('na')} as the file writes it")
        warn(
            f"{name!r} is {text(end)} in {counted(rows, 'row')}, and otherwise between "
            f"{text(low)} and {text(high)}; if that date is a placeholder, "
            + (remedy or "replace it with NaT")
        )


def _far_ends(
    values: Floats, is_known_code: Callable[[float], object]
) -> Iterator[tuple[float, int, float, float]]:
    """Each extreme value that lies far from the others, its count, and the range of the others."""
    for end in (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))):
        is_code = values == end
        rows = int(np.count_nonzero(is_code))
        known = is_known_code(end)
        if not known and not 1 < rows < len(values) / 2:
            continue
        others = values[~is_code & ~np.isnan(values)]
        least_values = LEAST_OTHER_VALUES if known else MOST_PLAIN_CATEGORIES
        if len(np.unique(thinned(others))) < least_values:
            continue
        low, high = others.min(), others.max()
        far = FAR_FOR_A_KNOWN_CODE if known else FAR_FOR_ANY_VALUE
        if max(low - end, end - high) > far * (high - low):
            yield end, rows, low, high


def warn_of_coded_categories(table: Table, column: int, values: Floats) -> None:
    """Such as postcodes: whole numbers whose name, padding or pattern says that they are labels."""
    name = table.names[column]
    sample = thinned(values)
    sample = sample[~np.isnan(sample)]
    distinct = np.unique(sample)
    if len(distinct) < LEAST_OTHER_VALUES or np.any(distinct % 1) or distinct[0] < 0:
        return
    named = _NAMES_A_CODE.search(WORD_START.sub("_", name))
    is_text = table.columns[column].is_text
    padded = is_text and any(map(_ZERO_PADDED.fullmatch, filled_sample(table, column)))
    if named or padded or _recur_like_codes(distinct, len(sample)):
        warn(
            f"{name!r} looks like codes, but is fitted as a quantity; "
            f"if its order means nothing, name it in {setting('categorical')}"
        )


def numbers_the_rows(table: Table) -> bool:
    """Whether the first column is 1, 2, 3, …, as in the X that R makes of its own row names."""
    first = table.columns[0].take(slice(MOST_PLAIN_CATEGORIES)).texts()
    return len(first) == MOST_PLAIN_CATEGORIES and counts_up(first)


def _recur_like_codes(distinct: Floats, rows: int) -> bool:
    """A few long numbers of one length, widely apart, and not round as prices or wages are."""
    digits = {len(str(int(value))) for value in distinct[[0, -1]]}
    if len(digits) > 1 or digits.pop() < CODE_DIGITS:
        return False
    if not LEAST_CODES <= len(distinct) <= rows / LEAST_ROWS_PER_CODE:
        return False
    is_round = np.isin(distinct % 100, (0, 50, 90, 95, 99))
    sparse = np.ptp(distinct) > LEAST_ROWS_PER_CODE * len(distinct)
    return bool(sparse and is_round.mean() < 0.5)
