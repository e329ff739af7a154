"""Notices rows that hold the sums of other rows, by their names or by their numbers."""

from collections.abc import Sequence

import numpy as np

from densify._core.arrays import Bools, Floats
from densify._data import cells
from densify._data.table import Table
from densify._feedback import counted, warn

NAME_COLUMNS = 2  # A row's name stands in one of the first columns.
ROUNDING = 1e-4  # by which a printed total may miss the sum of the printed parts
LEAST_PARTS, LEAST_PARTS_OF_SUBTOTALS = 4, 10  # Fewer rows add up by chance, as 1, 2, 3 do.
CLOSING_ROWS = 3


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
    for column in (table.columns[j] for j in _name_columns(table)):
        if not column.is_text:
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
