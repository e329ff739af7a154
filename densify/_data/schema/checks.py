"""Warns of numbers that would mislead a fit.

These are codes for missing values (−9999), placeholder dates (9999-12-31), category codes read as
quantities (postcodes), and rows that hold the totals of other rows.
"""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from densify._core.arrays import Bools, Floats, thinned
from densify._data import cells
from densify._data.cells import MOST_PLAIN_CATEGORIES, filled_sample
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

_MISSING_VALUE_CODE = re.compile(
    r"-?(9{2,}[78]?(\.9+|\.25)?|8{3,}|7{3,}|3276[78]|65535|1e\+\d+)|-1{4,}"
)
_PLACEHOLDER_DATE = re.compile(
    r"(9999-..-..|[2-4]999-12-31|2099-12-31|0001-01-01|1753-01-01|1899-12-3[01]|19[07]0-01-01).*"
)
_NAMES_A_CODE = re.compile(
    r"(^|[\W_])(zip|zcta|post_?code|postal|plz|fips|icd\d*|naics|sku|code|cd)([\W_]|$)"
    r"|(zip|area|post|postal|bar)code",
    re.IGNORECASE,
)
_ZERO_PADDED = re.compile(r"0\d{3,}")

NAME_COLUMNS = 2  # A row's name stands in one of the first columns.
ROUNDING = 1e-4  # by which a printed total may miss the sum of the printed parts
LEAST_PARTS, LEAST_PARTS_OF_SUBTOTALS = 4, 10  # Fewer rows add up by chance, as 1, 2, 3 do.
CLOSING_ROWS = 3


def warn_of_missing_value_codes(name: str, values: Floats) -> None:
    """Such as −9999: one value at an end of the column, far from all the others."""
    for end, rows, low, high in _far_ends(
        values, lambda v: _MISSING_VALUE_CODE.fullmatch(number_text(v))
    ):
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
    distinct = np.unique_counts(sample).values  # Plain `unique` imports masked arrays, slowly.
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


def _spellings(words: str) -> frozenset[str]:
    cased = [
        f(word)
        for word in words.split(",")
        for f in (str.lower, str.upper, str.title, str.capitalize)
    ]
    return frozenset(word + ending for word in cased for ending in ("", ":"))


_SURE_NAMES = _spellings(
    "subtotal,subtotals,sub-total,sub total,grand total,sous-total,total général,zwischensumme,"
    "gesamtsumme,gesamtergebnis,subtotale,subtotaal,小計,小计"
)
_LIKELY_NAMES = _spellings(
    "total,totals,sum,summe,gesamt,insgesamt,totale,totaal,totalt,suma,somme,summa,razem,"
    "yhteensä,toplam,итого,всего,合計,合计,总计,총계,합계"
)
_CLOSING_NAMES = _spellings("mean,average")


def warn_of_totals(table: Table, numeric: Sequence[Floats]) -> None:
    """`numeric` holds the values of the numeric features."""
    rows = _named_totals(table, numeric)
    for values in numeric:
        summed = _summing_rows(table, values)
        if len(summed) > len(rows):
            rows = summed
    if not rows:
        return
    names = [cells.text_at(table, rows[0], column) for column in _name_columns(table)]
    name = next((repr(text) for text in names if text and not text[-1].isdigit()), "this row")
    more = f", as do {counted(len(rows) - 1, 'other row')}" if len(rows) > 1 else ""
    warn(
        f"{table.place(rows[0])}: {name} looks like a total of other rows{more}; "
        "totals are fitted like any row, so remove them"
    )


def _name_columns(table: Table) -> list[int]:
    return [
        j
        for j, column in enumerate(table.columns[:NAME_COLUMNS])
        if column.is_read and not column.is_list
    ]


def _named_totals(table: Table, numeric: Sequence[Floats]) -> list[int]:
    found = np.zeros(len(table), bool)
    for number in _name_columns(table):
        column = table.columns[number]
        if not column.is_text or number in table.checked:  # which has been read as numbers
            continue
        if not column.is_in(_SURE_NAMES | _LIKELY_NAMES | _CLOSING_NAMES).any():
            continue
        found |= column.is_in(_SURE_NAMES)
        # Where it recurs, `Total` may be a category like any other.
        likely = column.is_in(_LIKELY_NAMES)
        if likely.sum() == 1 or any(_hold_half(values, likely) for values in numeric):
            found |= likely
        closing = column.is_in(_CLOSING_NAMES)
        if closing.sum() == 1 and closing[-CLOSING_ROWS:].any():
            found |= closing
    return np.flatnonzero(found).tolist()


def _hold_half(values: Floats, rows: Bools) -> bool:
    own = np.nansum(values[rows])
    return bool(own != 0 and _agree(own, np.nansum(values[~rows])))


def _summing_rows(table: Table, values: Floats) -> list[int]:
    """A total of all the rows, first or last, or else subtotals all the way down."""
    last = len(values) - 1
    if last < 2:
        return []
    if np.isnan(whole := values.sum()):
        values = np.nan_to_num(values)
        whole = values.sum()
    for row in (last, 0):
        if values[row] != 0 and _agree(values[row], whole - values[row]):
            unnamed = any(not cells.text_at(table, row, column) for column in _name_columns(table))
            parts = np.count_nonzero(values) - 1
            if parts >= LEAST_PARTS or (unnamed and parts > 1):
                return [row]
    if values[last] <= 0 or values.min() < 0:
        return []
    # A grand total is as large as the parts together, and as the subtotals together.
    grand = [last] if _agree(3 * values[last], whole) else []
    subtotals = _subtotals(values[: len(values) - len(grand)])
    parts = np.count_nonzero(values) - len(subtotals) - len(grand)
    varied = len(set(values[subtotals])) > len(subtotals) / 2
    # Equal neighbours are each other's sums, so most subtotals must have several parts.
    if varied and parts >= max(LEAST_PARTS_OF_SUBTOTALS, 2 * len(subtotals)):
        return subtotals + grand
    return []


def _subtotals(values: Floats) -> list[int]:
    """Walks up from the last row, while each row is the sum of a run of rows just above it."""
    before = np.r_[0, np.cumsum(values)]
    rows: list[int] = []
    row = len(values) - 1
    while row > 0 and values[row] > 0:
        start = int(np.searchsorted(before, before[row] - values[row] * (1 + ROUNDING)))
        if not _agree(before[row] - before[start], values[row]):
            return []
        rows.append(row)
        if start == 0:
            return rows[::-1]
        row = start - 1
    return []


def _agree(total: float, parts: float) -> bool:
    return bool(abs(total - parts) <= ROUNDING * abs(total))
