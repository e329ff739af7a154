"""Typed columns: numbers, text as it was typed, or the codes of a few texts."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from densify._core.arrays import Array, Bools, Floats, Ints, spans
from densify._options.parsers import number_text

Rows = Array | slice
ROWS_COPIED_AT_ONCE = 512
LARGEST_WHOLE = 2**53  # Past it, a float stands for several whole numbers.


class Column(ABC):
    """The cells of one column. An empty cell is "" as text, and NaN as a number."""

    is_read: ClassVar[bool] = True  # False for a column that the run has no use for
    is_arrow: ClassVar[bool] = False  # whether Arrow holds the cells

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        """The cells of all the parts, in order. `concatenated_column` chooses the class to ask."""
        return TextColumn(np.array([text for part in parts for text in part.texts()], object))

    @property
    def is_text(self) -> bool:
        """Whether `array` holds texts, and not numbers."""
        return True

    @property
    def is_literal(self) -> bool:
        """Whether the cells are numbers or booleans by type, which JSON does not quote."""
        return False

    @property
    def is_list(self) -> bool:
        """Whether each cell is a typed list of numbers, such as an embedding. Its text is JSON."""
        return False

    @property
    def width(self) -> int:
        """How many values a cell holds, on average."""
        return 1

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Rows) -> "Column":
        """Some of the cells."""

    @abstractmethod
    def array(self) -> Array:
        """The numbers, or an object array of the texts."""

    def texts(self) -> list[str]:
        """Each cell as text. It makes an object per cell, so prefer `coded` on a long column."""
        texts: list[str] = self.array().tolist()
        return texts

    def coded(self) -> "CodedColumn":
        """The distinct texts that occur, and which of them each cell holds."""
        numbers: dict[str, int] = {}
        codes = [numbers.setdefault(text, len(numbers)) for text in self.texts()]
        return CodedColumn(np.array(codes, np.intp), tuple(numbers))

    def plain_numbers(self, missing: frozenset[str]) -> Floats | None:
        """The values, if every cell is `missing` or a number such as -1.5e3; else None."""
        texts = self.texts()
        if "_" in "".join(texts):  # Python would read 1_000 as a number.
            return None
        try:
            return np.array(["nan" if text in missing else text for text in texts], float)
        except ValueError:
            return None

    def contains(self, text: str) -> Bools:
        """Which cells hold this text anywhere."""
        return np.array([text in cell for cell in self.texts()], bool)

    def is_in(self, texts: Collection[str]) -> Bools:
        """Which cells are one of these texts."""
        wanted = frozenset(texts)
        return np.array([cell in wanted for cell in self.texts()], bool)

    def replaced(self, old: str, new: str) -> "Column":
        """The texts, with `new` in place of every `old`."""
        return TextColumn(np.array([cell.replace(old, new) for cell in self.texts()], object))


@dataclass(frozen=True)
class NumberColumn(Column):
    """`exact` marks the user's own values and counts, which are never rounded."""

    values: Array
    exact: bool = False

    @classmethod
    def joined(cls, parts: Sequence[Column]) -> Column:
        exact = any(isinstance(part, NumberColumn) and part.exact for part in parts)
        return cls(np.concatenate([part.array() for part in parts]), exact)

    @property
    def is_text(self) -> bool:
        return False

    @property
    def is_literal(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> "NumberColumn":
        return replace(self, values=self.values[rows])

    def array(self) -> Array:
        return self.values

    def texts(self) -> list[str]:
        return list(map(number_text, self.values.tolist()))

    def coded(self) -> "CodedColumn":
        distinct, codes = np.unique(self.values, return_inverse=True)
        return CodedColumn(codes, tuple(map(number_text, distinct.tolist())))

    def plain_numbers(self, missing: frozenset[str]) -> Floats:
        return np.ascontiguousarray(self.values, float)  # Each later pass is then quicker.


@dataclass(frozen=True)
class TextColumn(Column):
    """An object array of texts."""

    cells: Array

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: Rows) -> "TextColumn":
        return TextColumn(self.cells[rows])

    def array(self) -> Array:
        return self.cells


@dataclass(frozen=True)
class CodedColumn(Column):
    """Cell i holds the text levels[codes[i]]."""

    codes: Ints
    levels: tuple[str, ...]

    @classmethod
    def constant(cls, text: str, rows: int) -> "CodedColumn":
        """The same text in every row."""
        return cls(np.zeros(rows, np.intp), (text,))

    @classmethod
    def joined(cls, parts: Sequence[Column]) -> Column:
        numbers: dict[str, int] = {}
        codes = []
        for part in parts:
            coded = part.coded()
            renumbered = [numbers.setdefault(level, len(numbers)) for level in coded.levels]
            codes.append(np.array(renumbered, np.intp)[coded.codes])
        return cls(np.concatenate(codes), tuple(numbers))

    def __len__(self) -> int:
        return len(self.codes)

    def __reduce__(self) -> tuple[Any, ...]:
        narrow = self.codes.astype(np.min_scalar_type(-len(self.levels) - 1))
        return _widened, (narrow, self.levels)

    def take(self, rows: Rows) -> "CodedColumn":
        return CodedColumn(self.codes[rows], self.levels)

    def array(self) -> Array:
        return np.array(self.levels, object)[self.codes]

    def coded(self) -> "CodedColumn":
        used, codes = np.unique(self.codes, return_inverse=True)
        return CodedColumn(codes, tuple(self.levels[code] for code in used))


@dataclass(frozen=True)
class SkippedColumn(Column):
    """It keeps the place of a column that was not read. All its cells are empty."""

    rows: int
    is_read = False

    @classmethod
    def joined(cls, parts: Sequence[Column]) -> Column:
        return cls(sum(map(len, parts)))

    def __len__(self) -> int:
        return self.rows

    def take(self, rows: Rows) -> "SkippedColumn":
        return SkippedColumn(len(self.array()[rows]))

    def array(self) -> Array:
        return np.broadcast_to(np.array("", object), self.rows)


def concatenated_column(parts: Sequence[Column]) -> Column:
    """One column from the parts of several batches or files, which may differ in class."""
    parts = [part for part in parts if len(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    classes = {type(part) for part in parts}
    if len(classes) == 1:
        return classes.pop().joined(parts)
    if SkippedColumn in classes:
        return SkippedColumn.joined(parts)
    return next((kind for kind in classes if kind.is_arrow), TextColumn).joined(parts)


def column_of(values: Any, exact: bool = False) -> Column:
    """A column from an array or a list, of numbers or of texts."""
    if isinstance(values, Column):
        return values
    if not isinstance(values, np.ndarray):
        has_text = any(isinstance(value, str) for value in values)
        values = np.array(values, object if has_text else None)
    if values.dtype == object:
        return TextColumn(values)
    return NumberColumn(values, exact)


def copy_rows(source: Array, target: Floats) -> None:
    """Copies a matrix from row order to column order, in blocks that stay in the cache."""
    for rows in spans(len(source), ROWS_COPIED_AT_ONCE):
        target[rows] = source[rows]


def _widened(codes: Array, levels: tuple[str, ...]) -> CodedColumn:
    return CodedColumn(codes.astype(np.intp), levels)
