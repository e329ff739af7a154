"""Labels and categories. They are text, but `1` and `1.0` are one value, as are TRUE and True."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np

from densify._core.arrays import Ints
from densify._data.columns import CodedColumn
from densify._data.table import Table
from densify._options.parsers import number_text

NO_LABEL = -1
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9]\d*))(?:[.,]0{1,2}|\.0{4,}|\.)?")  # 1.000 may be a thousand
_SCIENTIFIC = re.compile(r"-?\d\.\d+e[-+]\d\d")  # as NumPy saves any number
_PADDED_FRACTION = re.compile(r"(\d+\.\d*[1-9])0+")


def texts(table: Table, column: int) -> list[str]:
    """Each cell as text. On a long column `coded` is far smaller."""
    return table.columns[column].coded().texts()


def text_at(table: Table, row: int, column: int) -> str:
    """One cell as text."""
    return table.columns[column].take(slice(row, row + 1)).texts()[0]


def coded(table: Table, column: int) -> CodedColumn:
    """The distinct texts as they were typed, and which of them each cell holds."""
    return table.columns[column].coded()


def label_gaps(table: Table) -> frozenset[str]:
    """The texts that mean no label. `NA` may be one: Namibia, or North America."""
    return table.origin.na | {""}


def levels_of(cells: Iterable[str], gaps: frozenset[str]) -> tuple[str, ...]:
    """The distinct values but for the `gaps`, in numeric order if all are numbers.

    A value that has several spellings gets the shortest.
    """
    distinct = set(cells) - gaps
    spellings = defaultdict(list)
    for text in distinct:
        spellings[_value_of(text)].append(text)
    for gap in gaps:
        spellings.pop(_value_of(gap), None)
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
    """The same for all the ways in which programs write one whole number or truth value."""
    if whole := _WHOLE.fullmatch(text):
        return "0" if whole[1] == "-0" else whole[1]
    if _SCIENTIFIC.fullmatch(text):
        return number_text(float(text))
    lowered = text.lower()
    return lowered if lowered in ("true", "false") else text


def _zeros_matter(distinct: set[str]) -> bool:
    """Where 1.1 and 1.10 both occur they are codes, and so are 250.0 and 250.00."""
    padded = map(_PADDED_FRACTION.fullmatch, distinct)
    return any(found and found[1] in distinct for found in padded)
