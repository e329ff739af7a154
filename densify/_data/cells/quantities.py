"""Reads a column as numbers: decimal marks, thousands separators, and one unit all the way down."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Bools, Floats
from densify._data.cells.levels import text_at
from densify._data.spelling import (
    CURRENCY,
    DIGITS,
    DURATION,
    GROUPED,
    NUMBER_LIKE,
    OTHER_MARK,
    SURELY_DECIMAL,
    UNIT,
    NumberStyle,
)
from densify._data.table import Origin, Table
from densify._errors import DensifyError
from densify._feedback import counted
from densify._options.parsers import LARGEST
from densify._setting_names import command_only, setting

FIRST_ROWS = 100  # which nearly always settle what a long column would
_AMOUNT = re.compile(
    rf"(?P<sign>[-+−]?)\s?(?P<prefix>{CURRENCY})?\s?(?P<inner_sign>[-+−]?)"
    rf"(?P<digits>{DIGITS})\s?(?P<suffix>{UNIT})",
    re.IGNORECASE,
)
_MONEY = re.compile(CURRENCY, re.IGNORECASE)


@dataclass(frozen=True)
class _Amount:
    """A cell, with its unit taken off."""

    number: str
    unit: str

    @classmethod
    def of(cls, cell: str) -> "_Amount":
        if duration := DURATION.fullmatch(cell):
            sign, hours, minutes, seconds, fraction = duration.groups("")
            return cls(
                f"{sign}{3600 * int(hours) + 60 * int(minutes) + int(seconds)}{fraction}", "s"
            )
        in_brackets = cell.startswith("(") and cell.endswith(")")  # an accountant's minus
        found = _AMOUNT.fullmatch(cell[1:-1] if in_brackets else cell)
        if not found or not (found["prefix"] or found["suffix"]):
            return cls(cell.replace("−", "-"), "")
        sign = found["sign"] + found["inner_sign"] + ("-" if in_brackets else "")
        unit = (found["prefix"] or "") + found["suffix"]
        return cls(sign.replace("−", "-") + found["digits"].strip(), unit)


def numbers(table: Table, column: int, fitted: NumberStyle | None = None) -> Floats:
    """NaN where a cell is missing. Any other cell that is no finite number is an error.

    `fitted` is the style of the same column in the training table, if this is a query.
    """
    if fitted is not None and _is_in_dialect(table, column, fitted):
        values = _read_as_fitted(table, column, fitted)
    else:
        values = _read(table, column)[0]
    for text in table.origin.na:
        with suppress(ValueError):
            values = np.where(values == float(text), np.nan, values)
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > LARGEST:
        row = int(np.argmax(np.abs(values) > LARGEST))
        fault = "is not finite" if np.isinf(values[row]) else "is too large to compute with"
        as_missing = command_only(f", or name it with {setting('na')} if it means missing")
        raise DensifyError(
            f"{table.place(row, column)}: {text_at(table, row, column)!r} {fault}; "
            f"correct it{as_missing}"
        )
    return values


def plain_numbers(table: Table, column: int) -> Floats | None:
    """The values if they have been read before, or if they have no separators and no unit."""
    if column not in table.parsed:
        origin = table.origin
        style = NumberStyle(origin.decimal or ".", origin.decimal_given, origin.decimal)
        if (values := _plain(table, column, style.mark)) is None:
            return None
        table.parsed[column] = values, style
    return table.parsed[column][0]


def number_style(table: Table, column: int) -> NumberStyle | None:
    """The style of a numeric column, or None if it has plain decimal points or typed numbers."""
    style = replace(_read(table, column)[1], doubtful=False)
    is_plain = style.mark == "." and not style.grouped
    return style if table.columns[column].is_text and not is_plain else None


def unit_of(table: Table, column: int, values: Floats | None = None) -> str | None:
    """The unit that was taken off the column's `values`, "" if none was, or None if all are 0."""
    values = numbers(table, column) if values is None else values
    for some in (values[:FIRST_ROWS], values):
        if (telling := np.abs(some) > 0).any():
            return _Amount.of(text_at(table, int(telling.argmax()), column)).unit
    return None


def _plain(table: Table, column: int, mark: str) -> Floats | None:
    cells = table.columns[column]
    if cells.is_text and mark == ",":
        if cells.contains(".").any():
            return None
        cells = cells.replaced(",", ".")
    return cells.plain_numbers(table.origin.gaps)


def _read(table: Table, column: int) -> tuple[Floats, NumberStyle]:
    """The values in the style that the column itself shows, and that style."""
    if plain_numbers(table, column) is None:
        parsed = _parse(table, column)
        if parsed.faulty.any():
            raise parsed.first_fault(table, column)
        table.parsed[column] = parsed.values, parsed.style
    return table.parsed[column]


def _is_in_dialect(table: Table, column: int, fitted: NumberStyle) -> bool:
    """False for typed numbers, and where the user or the query's file says otherwise."""
    mark = table.origin.decimal
    is_foreign = table.origin.decimal_given or fitted.file_mark not in (None, mark)
    return table.columns[column].is_text and (mark in (None, fitted.mark) or not is_foreign)


def _read_as_fitted(table: Table, column: int, fitted: NumberStyle) -> Floats:
    """Cells that cannot be in the fitted style are read in their own, if that changes no other."""
    if column in table.parsed and table.parsed[column][1] == fitted:
        return table.parsed[column][0]
    if (values := _plain(table, column, fitted.mark)) is not None:
        return values
    parsed = _parse(table, column, fitted)
    if not parsed.faulty.any():
        return parsed.values
    values, sound = _read(table, column)[0], ~parsed.faulty
    if not np.array_equal(values[sound], parsed.values[sound], equal_nan=True):
        raise parsed.first_fault(table, column)
    return values


@dataclass(frozen=True)
class _Parsed:
    values: Floats
    faulty: Bools
    style: NumberStyle
    unit: str

    def first_fault(self, table: Table, column: int) -> DensifyError:
        row = int(self.faulty.argmax())
        diagnosis = _diagnosis(text_at(table, row, column), self.unit)
        return DensifyError(f"{table.place(row, column)}: {diagnosis}")


def _parse(table: Table, column: int, style: NumberStyle | None = None) -> _Parsed:
    """Each distinct text is read once: in this style, or else in the one that the cells show."""
    origin, distinct = table.origin, table.columns[column].coded()
    filled = [code for code, text in enumerate(distinct.levels) if text not in origin.gaps]
    amounts = [_Amount.of(distinct.levels[code]) for code in filled]
    unit = _usual_unit(amounts, np.bincount(distinct.codes)[filled].tolist())
    style = style or _style_shown([amount.number for amount in amounts], unit, origin)
    values = np.full(len(distinct.levels), np.nan)
    faulty = np.zeros(len(distinct.levels), bool)
    for code, amount in zip(filled, amounts, strict=True):
        try:
            values[code] = style.read(amount.number)
            is_bare_zero = values[code] == 0 and not amount.unit
            faulty[code] = amount.unit != unit and not is_bare_zero
        except ValueError:
            faulty[code] = True
    return _Parsed(values[distinct.codes], faulty[distinct.codes], style, unit)


def _usual_unit(amounts: Sequence[_Amount], counts: Sequence[int]) -> str:
    """That of the most cells. A bare 0 is the same in any unit, so it has no say."""
    rows: dict[str, int] = {}
    for amount, count in zip(amounts, counts, strict=True):
        if amount.unit or amount.number.strip("0.,"):
            rows[amount.unit] = rows.get(amount.unit, 0) + count
    return max(rows, key=rows.__getitem__, default="")


def _style_shown(cells: Sequence[str], unit: str, origin: Origin) -> NumberStyle:
    """The user's word, else what the column shows, else what the rest of the file does."""
    file_mark = origin.decimal
    if origin.decimal_given:
        return NumberStyle(file_mark or ".", True, file_mark)
    for mark in ".,":
        if any(_shows_thousands(cell, mark) for cell in cells):
            return NumberStyle(mark, True, file_mark)
    is_money = bool(_MONEY.fullmatch(unit))
    for cell in cells:
        for mark, pattern in SURELY_DECIMAL.items():
            if pattern.fullmatch(cell):
                return NumberStyle(mark, is_money, file_mark)
    # Prices of 950 and 1.388 side by side are hardly decimals.
    doubtful = is_money and any(cell.isdecimal() and cell.strip("0") for cell in cells)
    return NumberStyle(file_mark or ".", is_money, file_mark, doubtful)


def _shows_thousands(cell: str, mark: str) -> bool:
    """1,388.75 and 1,000,000 can be read in only one way."""
    other = OTHER_MARK[mark]
    unmistakable = cell.count(other) > 1 or (other in cell and mark in cell)
    return unmistakable and bool(GROUPED[mark].fullmatch(cell))


def _diagnosis(cell: str, usual_unit: str) -> str:
    amount = _Amount.of(cell)
    refit = (
        f"or fit with the column in {setting('exclude')} "
        f"(a classifier or a monitor also takes {setting('categorical')})"
    )
    if amount.unit != usual_unit and NUMBER_LIKE.fullmatch(cell):
        usual = f"are in {usual_unit!r}" if usual_unit else "have no unit"
        return (
            f"{cell!r} is not like most of the column's numbers, which {usual}; "
            f"write them all in one unit, {refit}"
        )
    if any(p.fullmatch(amount.number) for p in (*GROUPED.values(), *SURELY_DECIMAL.values())):
        advice = (
            f"; name the decimal mark with {setting('decimal', '.')} or {setting('decimal', ',')}"
        )
        return f"{cell!r} has a thousands separator or another decimal mark{command_only(advice)}"
    as_missing = command_only(f"name it with {setting('na')} if it means missing, ")
    if NUMBER_LIKE.fullmatch(cell):
        return f"{cell!r} is not a plain number; remove the sign or mark, {as_missing}{refit}"
    return f"{cell!r} is not a number; correct it, {as_missing}{refit}"


def vectors(table: Table, column: int, length: int) -> Floats:
    """A column of lists of `length` numbers, as a matrix. A missing list is a row of NaN."""
    from densify._data import arrow
    from densify._data.arrow_columns import list_cells

    lists = list_cells(table.columns[column], table.origin.gaps)
    if lists is None:
        raise DensifyError(
            f"{table.origin.name}, column {table.names[column]!r}: "
            f"each cell must be a list of {length:,} numbers"
        )
    lengths = arrow.list_lengths(lists)
    if (uneven := ~np.isnan(lengths) & (lengths != length)).any():
        row = int(uneven.argmax())
        raise DensifyError(
            f"{table.place(row, column)}: the list has {counted(int(lengths[row]), 'number')}, "
            f"not {length:,}; lists that are fitted must all have one length"
        )
    values = arrow.list_values(lists).reshape(-1, length)
    # As a NumPy scalar, the limit is not rounded to the type of the values.
    if (wild := (np.abs(values) > np.float64(LARGEST)).any(axis=1)).any():
        row = np.flatnonzero(lengths > 0)[wild.argmax()]
        raise DensifyError(
            f"{table.place(int(row), column)}: the list holds a number that is not finite, "
            "or too large to compute with; correct it"
        )
    if len(values) == len(table):
        return values
    padded = np.full((len(table), length), np.nan)
    padded[lengths > 0] = values
    return padded
