"""Says whether a table's first row names its columns, and what they are called."""

from collections import Counter
from itertools import pairwise

from densify import _limits
from densify._errors import DensifyError
from densify._feedback import listed, warn
from densify._io.dialect import Row, usual_width
from densify._modelling.spelling import DATE, MISSING, NUMBER, NUMBER_LIKE


def is_header(rows: list[Row], place: str) -> bool:
    first, below = rows[0].cells, rows[1:]
    columns = [[row.cells[j] for row in below if j < len(row.cells)] for j in range(len(first))]
    words = [
        (cell, column)
        for cell, column in zip(first, columns, strict=True)
        if cell not in MISSING and not NUMBER.fullmatch(cell) and not DATE.fullmatch(cell)
    ]
    if any(_is_numeric(column) for _, column in words):
        return True
    recurring = all(cell in column for cell, column in words)
    if not rows[0].numbers:
        return not (recurring and below and (words or first[0]))
    numbers = [cell for cell in first if NUMBER.fullmatch(cell)]
    if not _count_up(numbers) or any(_count_up(row.cells[-2:]) for row in below[:5]) or not below:
        return False
    # Years, or the 0, 1, 2 that pandas gives unnamed columns.
    if not first[0] and numbers[0] == "0":
        return True
    if not recurring:
        raise DensifyError(
            f"{place}: {listed(first, 4)} could be names or data; say --header or --no-header"
        )
    if (len(numbers) > 2 and numbers[0] == "0") or len(numbers[0]) == 4:
        warn(f"{place}: {listed(first, 4)} is read as data; if it names the columns, say --header")
    return False


def column_names(rows: list[Row], headed: bool, place: str) -> list[str]:
    first, below = rows[0].cells, rows[1:]
    names = list(first) if headed else [f"x{j + 1}" for j in range(len(first))]
    _limits.require_at_most(
        _limits.COLUMNS, len(names), "columns", "cut the file down to those you need"
    )
    if headed and below and usual_width(rows) == len(names) + 1 and _has_row_numbers(below):
        names.insert(0, "")  # R's write.table gives its row names no heading.
    # Separators that trail every row make no column.
    while not any(any(row.cells[len(names) - 1 :]) for row in rows) and not (headed and names[-1]):
        names.pop()
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise DensifyError(
            f"{place}: duplicate column name {listed(repeated)}; rename one, or say --no-header"
        )
    return names


def _is_numeric(column: list[str]) -> bool:
    filled = [cell for cell in column if cell not in MISSING]
    return 2 * sum(bool(NUMBER_LIKE.fullmatch(c) or DATE.fullmatch(c)) for c in filled) > len(
        filled
    )


def _count_up(cells: list[str]) -> bool:
    whole = len(cells) > 1 and all(cell.isdecimal() and len(cell) < 5 for cell in cells)
    return whole and all(int(b) - int(a) == 1 for a, b in pairwise(cells))


def _has_row_numbers(rows: list[Row]) -> bool:
    counts = all(row.cells[0] == str(number) for number, row in enumerate(rows, start=1))
    return counts and len(rows) > 1 and any(row.cells[-1] for row in rows)
