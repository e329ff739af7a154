"""Says what a column holds: numbers, categories, dates or free text."""

import re
from collections.abc import Callable, Collection
from typing import Literal

import numpy as np

from densify._core.arrays import Floats
from densify._data.cells.quantities import plain_numbers
from densify._data.columns import Column
from densify._data.spelling import CODE, DATE, DURATION, GROUPED, NUMBER_LIKE, NUMBER_LIST
from densify._data.table import Table

Kind = Literal["numbers", "categories", "free text", "dates", "lists", "uneven lists", "empty"]
MOST_PLAIN_CATEGORIES = 20
SAMPLED_CELLS = 1000
LEAST_SHARE_OF_DATES = 0.9
MONTHS, MOST_DAYS = 12, 31
END_OF_DAY = (24, 0, 0)

_THREE_PARTS = re.compile(r"(\d+)[-/.](\d+)[-/.](\d+)")
_NAMES_A_DATE = re.compile(r"date|datum|day|time|when|week|month|born|fecha|_at$|_on$", re.I)
_BEYOND = r"(?:(?:or|and|&)[ _-]?)?(?:more|plus|over|up|above|older|less|fewer|under|below)"
_OPEN_ENDED = re.compile(
    rf"\d+[ _-]?(?:\+|{_BEYOND})|{_BEYOND}(?:[ _-]?(?:than[ _-]?)?\d+)?|[<>≤≥]=? ?\d+", re.I
)
_WHOLE_OR_RANGE = re.compile(r"\d+(?: ?(?:-|–|to) ?\d+)?")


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
    is_filled = np.array([level not in table.origin.gaps for level in distinct.levels])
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


def mostly_distinct(values: int, rows: int) -> bool:
    """Whether there are too many different values for them to be categories."""
    return values > MOST_PLAIN_CATEGORIES and values > rows / 2


def filled_sample(table: Table, column: int) -> list[str]:
    """Cells that are not gaps, from all along the column."""
    cells, gaps = table.columns[column], table.origin.gaps
    step = max(len(cells) // SAMPLED_CELLS, 1)
    sample = [cell for cell in cells.take(slice(None, None, step)).texts() if cell not in gaps]
    return sample or [level for level in cells.coded().levels if level not in gaps]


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
        found[1] or tuple(map(int, found.group(2, 3, 4))) > END_OF_DAY for found in durations
    )


def _are_dates(sample: list[str], name: str) -> bool:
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
    distinct = set(sample)
    numeric = {cell for cell in distinct if NUMBER_LIKE.fullmatch(cell) and not _is_version(cell)}
    mostly = _share(numeric.__contains__, sample) >= 0.5 or len(numeric) > len(distinct) / 2
    return mostly and not _are_codes(numeric)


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
    levels = set(table.columns[column].coded().levels) - table.origin.gaps
    if len(levels) > min(MOST_PLAIN_CATEGORIES, len(table) / 2):
        return False
    closed = [level for level in levels if not _OPEN_ENDED.fullmatch(level)]
    return all(map(_WHOLE_OR_RANGE.fullmatch, closed))


def _share(test: Callable[[str], object], cells: Collection[str]) -> float:
    return len(list(filter(test, cells))) / len(cells)
