"""What a column's cells mean: as labels, as numbers, and which kind of column they make.

Labels and categories are text, but `1` and `1.0` are one level, as are TRUE and True. Numbers may
have a decimal comma, thousands separators, and one unit all the way down. `kind_of` infers whether
a column holds numbers, categories, dates, lists or free text.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._data.columns import CodedColumn, Column
from densify._data.spelling import (
    CODE,
    CURRENCY,
    DATE,
    DIGITS,
    DURATION,
    GROUPED,
    NUMBER_LIKE,
    NUMBER_LIST,
    OTHER_MARK,
    SURELY_DECIMAL,
    UNIT,
    NumberStyle,
)
from densify._data.table import Origin, Table
from densify._errors import DensifyError
from densify._feedback import counted
from densify._options.parsers import LARGEST, number_text
from densify._setting_names import command_only, setting

NO_LABEL = -1
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9]\d*))(?:[.,]0{1,2}|\.0{4,}|\.)?")  # 1.000 may be a thousand
_SCIENTIFIC = re.compile(r"-?\d\.\d+e[-+]\d\d")  # as NumPy saves any number
_PADDED_FRACTION = re.compile(r"(\d+\.\d*[1-9])0+")

FIRST_ROWS = 100  # which nearly always settle what a long column would
_AMOUNT = re.compile(
    rf"(?P<sign>[-+−]?)\s?(?P<prefix>{CURRENCY})?\s?(?P<inner_sign>[-+−]?)"
    rf"(?P<digits>{DIGITS})\s?(?P<suffix>{UNIT})",
    re.IGNORECASE,
)
_MONEY = re.compile(CURRENCY, re.IGNORECASE)

Kind = Literal["numbers", "categories", "free text", "dates", "lists", "uneven lists", "empty"]
MOST_PLAIN_CATEGORIES = 20
SAMPLED_CELLS = 1000
LEAST_SHARE_OF_DATES = 0.9
MONTHS, MOST_DAYS = 12, 31
END_OF_DAY = (24, 0, 0)

_THREE_PARTS = re.compile(r"(\d+)[-/.](\d+)[-/.](\d+)")
_NAMES_A_DATE = re.compile(r"date|datum|day|time|when|week|month|born|fecha|_at$|_on$", re.I)
_NAMES_COUNTS = re.compile(r"n|(?:.*[\W_])?(?:counts?|freq|frequency)", re.I)
_PLAIN_NUMBER_LINES = re.compile(r"(?:-?\d++(?:\.\d++)?+(?:[eE][-+]?\d++)?+(?:\n|$))++")
_NUMBERED_LABEL = re.compile(r"\d{1,2}(?:\. ?| )(.*[^\W\d]{2}.*)")
_BEYOND = r"(?:(?:or|and|&)[ _-]?)?(?:more|plus|over|up|above|older|less|fewer|under|below)"
_OPEN_ENDED = re.compile(
    rf"\d+[ _-]?(?:\+|{_BEYOND})|{_BEYOND}(?:[ _-]?(?:than[ _-]?)?\d+)?|[<>≤≥]=? ?\d+", re.I
)
_WHOLE_OR_RANGE = re.compile(r"\d+(?: ?(?:-|–|to) ?\d+)?")


def text_at(table: Table, row: int, column: int) -> str:
    """One cell as text."""
    return table.columns[column].take(slice(row, row + 1)).texts()[0]


def coded(table: Table, column: int) -> CodedColumn:
    """The distinct texts as they were typed, and which of them each cell holds."""
    return table.columns[column].coded()


def missing_labels(table: Table) -> frozenset[str]:
    """The texts that mean no label. `NA` may be one: Namibia, or North America."""
    return table.origin.na | {""}


def levels_of(cells: Iterable[str], missing: frozenset[str]) -> tuple[str, ...]:
    """The distinct values but for the `missing`, in numeric order if all are numbers.

    A value that has several spellings gets the shortest.
    """
    distinct = set(cells) - missing
    spellings = defaultdict(list)
    for text in distinct:
        spellings[_value_of(text)].append(text)
    for absent in missing:
        spellings.pop(_value_of(absent), None)
    if _zeros_matter(distinct):
        levels = sorted(text for alike in spellings.values() for text in alike)
    else:
        levels = sorted(min(sorted(alike), key=len) for alike in spellings.values())
    with suppress(ValueError):
        if np.isfinite(np.array(levels, float)).all():
            levels.sort(key=float)
    return tuple(levels)


def codes_of(cells: Collection[str], levels: Iterable[str], default: int = NO_LABEL) -> Ints:
    """The number of each cell's level, in whichever spelling."""
    number = {level: code for code, level in enumerate(levels)}
    if unmatched := set(cells) - number.keys():
        by_value = {_value_of(level): code for level, code in reversed(number.items())}
        number |= {text: by_value.get(_value_of(text), default) for text in unmatched}
    return np.array([number[cell] for cell in cells], np.intp)


def _value_of(text: str) -> str:
    """The same for all the ways in which programs write a whole number, a truth value or é."""
    if whole := _WHOLE.fullmatch(text):
        return "0" if whole[1] == "-0" else whole[1]
    if _SCIENTIFIC.fullmatch(text):
        return number_text(float(text))
    lowered = text.lower()
    return lowered if lowered in ("true", "false") else unicodedata.normalize("NFC", text)


def _zeros_matter(distinct: set[str]) -> bool:
    """Where 1.1 and 1.10 both occur they are codes, and so are 250.0 and 250.00."""
    padded = map(_PADDED_FRACTION.fullmatch, distinct)
    return any(found and found[1] in distinct for found in padded)


@dataclass(frozen=True)
class _Amount:
    """A cell, with its unit taken off."""

    number: str
    unit: str

    @classmethod
    def of(cls, cell: str) -> "_Amount":
        if duration := DURATION.fullmatch(cell):
            return cls(_in_seconds(duration), "s")
        in_brackets = cell.startswith("(") and cell.endswith(")")  # an accountant's minus
        found = _AMOUNT.fullmatch(cell[1:-1] if in_brackets else cell)
        if not found or not (found["prefix"] or found["suffix"]):
            return cls(cell.replace("−", "-"), "")
        sign = found["sign"] + found["inner_sign"] + ("-" if in_brackets else "")
        unit = (found["prefix"] or "") + found["suffix"]
        return cls(sign.replace("−", "-") + found["digits"].strip(), unit)


def _in_seconds(duration: re.Match[str]) -> str:
    """With the decimal mark that it has. Days have their own sign: -1 days +23:00:00 is −3600."""
    days, sign, hours, minutes, seconds, fraction = duration.groups("")
    whole = 3600 * int(hours) + 60 * int(minutes) + int(seconds)
    total = 86400 * int(days or 0) + Decimal(f"{sign}{whole}{fraction.replace(',', '.')}")
    return f"{total:f}".replace(".", fraction[:1])


def numbers(table: Table, column: int, fitted: NumberStyle | None = None) -> Floats:
    """NaN where a cell is missing. Any other cell that is no finite number is an error.

    `fitted` is the style of the same column in the training table, if this is a query.
    """
    if fitted is not None and _is_in_dialect(table, column, fitted):
        return _checked(table, column, _read_as_fitted(table, column, fitted))
    if column not in table.checked:
        table.checked[column] = _checked(table, column, _read(table, column)[0])
    return table.checked[column]


def _checked(table: Table, column: int, values: Floats) -> Floats:
    """With NaN for the numbers that the user calls missing, and an error for any too large."""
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
    return cells.plain_numbers(table.origin.missing_texts)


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
    mark = None if table.origin.decimal_guessed else table.origin.decimal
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
        cell = text_at(table, row, column)
        diagnosis = _diagnosis(cell, self.unit)
        is_last = row > 0 and np.isnan(self.values[row:]).all()
        if is_last and len(cell.split()) > 1 and not NUMBER_LIKE.fullmatch(cell):
            diagnosis += "; if it is a note under the table, remove it"
        return DensifyError(f"{table.place(row, column)}: {diagnosis}")


def _parse(table: Table, column: int, style: NumberStyle | None = None) -> _Parsed:
    """Each distinct text is read once: in this style, or else in the one that the cells show."""
    origin, distinct = table.origin, table.columns[column].coded()
    filled = [code for code, text in enumerate(distinct.levels) if text not in origin.missing_texts]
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
        f"or name the column in {setting('exclude')} "
        f"(or in {setting('categorical')}, except for a density)"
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

    lists = list_cells(table.columns[column], table.origin.missing_texts)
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


def kind_of(table: Table, column: int) -> Kind:
    """A column that is mostly numbers is numeric, so that a stray cell is an error."""
    cells = table.columns[column]
    if cells.is_list:
        return _kind_of_lists(cells)
    if not cells.is_text:
        values = cells.array()
        return "empty" if np.isnan(values[0]) and np.isnan(values).all() else "numbers"
    sample = filled_sample(table, column)
    if not sample:
        return "empty"
    if _are_dates(sample, table.names[column]):
        return "dates"
    if _are_numbers(sample) and not _are_open_ended(table, column, sample):
        return "numbers"
    if _are_durations(cells, sample):
        return "numbers"
    distinct = cells.coded()
    is_filled = np.array([level not in table.origin.missing_texts for level in distinct.levels])
    rows = np.count_nonzero(is_filled[distinct.codes])
    if not mostly_distinct(int(is_filled.sum()), int(rows)):
        return "categories"  # which may be intervals, such as [0, 5]
    if all(map(NUMBER_LIST.fullmatch, sample)):
        return "lists" if len({cell.count(",") for cell in sample}) == 1 else "uneven lists"
    return "free text"


def list_length(table: Table, column: int) -> int:
    """How many numbers the first list in a column of lists has."""
    cells = table.columns[column]
    if cells.is_list:
        return int(_list_lengths(cells)[0])
    return filled_sample(table, column)[0].count(",") + 1


def may_name_counts(name: str) -> bool:
    """Whether a column of this name may say how often each row occurs."""
    return bool(_NAMES_COUNTS.fullmatch(name))


def mostly_distinct(values: int, rows: int) -> bool:
    """Whether there are too many different values for them to be categories."""
    return values > MOST_PLAIN_CATEGORIES and values > rows / 2


def filled_sample(table: Table, column: int) -> list[str]:
    """Cells that are not missing, from all along the column."""
    cells, missing = table.columns[column], table.origin.missing_texts
    step = max(len(cells) // SAMPLED_CELLS, 1)
    sample = [cell for cell in cells.take(slice(None, None, step)).texts() if cell not in missing]
    return sample or [level for level in cells.coded().levels if level not in missing]


def _kind_of_lists(cells: Column) -> Kind:
    lengths = _list_lengths(cells)
    if not lengths.any():
        return "empty"
    return "lists" if np.ptp(lengths) == 0 else "uneven lists"


def _list_lengths(cells: Column) -> Floats:
    """Those of the lists that are not missing."""
    from densify._data import arrow
    from densify._data.arrow_columns import typed_cells

    lengths = arrow.list_lengths(typed_cells(cells))
    return lengths[~np.isnan(lengths)]


def _are_durations(cells: Column, sample: list[str]) -> bool:
    """Cells of h:mm:ss, of which some cannot be a time of day."""
    if _share(DURATION.fullmatch, sample) < 0.5:
        return False
    durations = filter(None, map(DURATION.fullmatch, cells.coded().levels))
    return any(
        found[1] or found[2] or tuple(map(int, found.group(3, 4, 5))) > END_OF_DAY
        for found in durations
    )


def _are_dates(sample: list[str], name: str) -> bool:
    allowed_misses = int((1 - LEAST_SHARE_OF_DATES) * len(sample))
    if not any(map(DATE.fullmatch, sample[: allowed_misses + 1])):  # It saves trying the rest.
        return False
    if _share(DATE.fullmatch, sample) <= LEAST_SHARE_OF_DATES:
        return False
    parts = [found.groups() for found in map(_THREE_PARTS.fullmatch, sample) if found]
    if len(parts) < len(sample) / 2:
        return True
    if not _fit_a_calendar(parts):
        return False
    # A few short triples that keep recurring, such as 10-10-10, are more often codes.
    has_full_year = any(len(part) == len("2024") for part in parts[0])
    few = len(set(parts)) <= min(MOST_PLAIN_CATEGORIES, len(parts) / 2)
    return has_full_year or not few or bool(_NAMES_A_DATE.search(name))


def _fit_a_calendar(parts: list[tuple[str, ...]]) -> bool:
    """Whether most are days of a month in one order: d-m-y, m-d-y or y-m-d."""
    first, second, third = np.array(parts, float).T
    for day, month in ((first, second), (second, first), (third, second)):
        valid = (day >= 1) & (day <= MOST_DAYS) & (month >= 1) & (month <= MONTHS)
        if valid.mean() > LEAST_SHARE_OF_DATES:
            return True
    return False


def _are_numbers(sample: list[str]) -> bool:
    if _PLAIN_NUMBER_LINES.fullmatch("\n".join(sample)):  # the usual case, at one go
        return True
    distinct = set(sample)
    if _are_numbered_labels(distinct):
        return False
    numeric = {cell for cell in distinct if NUMBER_LIKE.fullmatch(cell) and not _is_version(cell)}
    mostly = _share(numeric.__contains__, sample) >= 0.5 or len(numeric) > len(distinct) / 2
    # A few levels such as 1bbl and 2bbl, beside words such as mpfi and idi, are words too.
    is_vocabulary = (
        len(distinct) <= MOST_PLAIN_CATEGORIES
        and len(distinct - numeric) > 1
        and all(cell[-1].isalpha() for cell in numeric)
    )
    return mostly and not is_vocabulary and not _are_codes(numeric)


def _are_numbered_labels(cells: set[str]) -> bool:
    """Such as `1. Married` and `2. Widowed`: unlike a unit, the word changes with the number."""
    words = [found[1] for found in map(_NUMBERED_LABEL.fullmatch, cells) if found]
    return len(words) > max(1, len(cells) / 2) and len(set(words)) == len(words)


def _is_version(cell: str) -> bool:
    """1.2.10, but not 1.200.000."""
    return bool(_THREE_PARTS.fullmatch(cell)) and not GROUPED[","].fullmatch(cell)


def _are_codes(cells: set[str]) -> bool:
    """1A and 1B, or 4WD alone. A unit would follow several numbers, as in 5V and 9V."""
    if not all(map(CODE.fullmatch, cells)):
        return False
    letters = {cell.lstrip("0123456789") for cell in cells}
    magnitudes = all(suffix[0] in "KMGTB" for suffix in letters)
    return len(cells) == 1 or (len(letters) > 1 and not magnitudes)


def _are_open_ended(table: Table, column: int, sample: list[str]) -> bool:
    """A few recurring whole numbers, some of them a band: 2, 3, 4 and `5more`."""
    if len(set(sample)) > MOST_PLAIN_CATEGORIES or plain_numbers(table, column) is not None:
        return False
    levels = set(table.columns[column].coded().levels) - table.origin.missing_texts
    if len(levels) > min(MOST_PLAIN_CATEGORIES, len(table) / 2):
        return False
    closed = [level for level in levels if not _OPEN_ENDED.fullmatch(level)]
    return all(map(_WHOLE_OR_RANGE.fullmatch, closed))


def _share(test: Callable[[str], object], cells: Collection[str]) -> float:
    return len(list(filter(test, cells))) / len(cells)
