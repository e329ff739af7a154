"""An input table: named columns, and where they came from."""

import bisect
import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._data.columns import Column, Rows, concatenated_column
from densify._data.results import Results
from densify._data.spelling import MISSING, NumberStyle, folded
from densify._errors import DensifyError
from densify._feedback import listed
from densify._setting_names import command_only, setting


@dataclass(frozen=True)
class Origin:
    """Where a table came from, and how to read its cells."""

    name: str = "the data"
    headed: bool = True
    delimiter: str = ","
    decimal: str | None = None  # the mark, where the file or the user has settled it
    decimal_given: bool = False
    na: frozenset[str] = frozenset()
    unit: str = "line"  # what the file's own numbering counts: lines, or rows
    decimal_guessed: bool = False  # whether neither the user nor a cell has shown the mark

    @property
    def missing_texts(self) -> frozenset[str]:
        """The texts that mean a missing value."""
        return MISSING | self.na


@dataclass(frozen=True)
class Table:
    """Rows to fit or to score.

    `lines` numbers the rows as their file does. Across several files the numbers run on, and
    `files` pairs each file with the number after which its own begin.
    """

    names: tuple[str, ...]
    columns: tuple[Column, ...]
    origin: Origin = field(default_factory=Origin)
    lines: Ints | None = None
    files: tuple[tuple[int, Origin], ...] = ()
    # Caches, by column: its numbers with the style that it showed, and the same once checked.
    parsed: dict[int, tuple[Floats, NumberStyle]] = field(
        default_factory=dict, init=False, repr=False
    )
    checked: dict[int, Floats] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.columns[0])

    def __reduce__(self) -> tuple[Any, ...]:
        lines: Ints | range | None = self.lines
        if self.lines is not None and len(self) and np.all(np.diff(self.lines) == 1):
            lines = range(self.lines[0], self.lines[-1] + 1)
        return _unpickled, (self.names, self.columns, self.origin, lines, self.files)

    def take(self, rows: Rows) -> "Table":
        """Some of the rows."""
        lines = None if self.lines is None else self.lines[rows]
        return replace(
            self, columns=tuple(column.take(rows) for column in self.columns), lines=lines
        )

    def echoed(self) -> Results:
        """The user's own cells, for results to stand beside."""
        return Results(self.names, self.columns, echoed=len(self.names))

    def place(self, row: int, column: int | None = None) -> str:
        """Where a cell is, for a message."""
        named = "" if column is None else f", column {self.names[column]!r}"
        if self.lines is None:
            return f"{self.origin.name}, row {row + 1}{named}"
        line, files = int(self.lines[row]), self.files or ((0, self.origin),)
        before, origin = files[bisect.bisect_left(files, line, key=lambda file: file[0]) - 1]
        return f"{origin.name}, {origin.unit} {line - before}{named}"

    def lookup(self, name: str) -> int | None:
        """The exact name, or else the only one that differs just in case."""
        found = self._matches(name)
        if len(found) > 1:
            advice = command_only(f", or leave them out with {setting('exclude')}")
            raise DensifyError(
                f"{self.origin.name}: duplicate column name {self.names[found[0]]!r}, in columns "
                f"{found[0] + 1} and {found[1] + 1}; rename one{advice}"
            )
        return found[0] if found else None

    def find_all(self, name: str, purpose: str) -> list[int]:
        """As `find`, but for every column of that name."""
        return self._matches(name) or [self.find(name, purpose)]

    def find(self, name: str, purpose: str) -> int:
        """As `lookup`, but a column that is not there is an error."""
        if (index := self.lookup(name)) is not None:
            return index
        names = {folded(own): own for own in self.names}
        close = difflib.get_close_matches(folded(name), names, n=1, cutoff=0.7)
        hint = f"did you mean {names[close[0]]!r}?" if close else f"it has {listed(self.names, 15)}"
        raise DensifyError(f"{self.origin.name} has no column {name!r} for {purpose}; {hint}")

    def _matches(self, name: str) -> list[int]:
        """The columns of one name: this very one, or else one that differs just in case."""
        if self.names.count(name) == 1:
            return [self.names.index(name)]
        if name in self.names:
            return [j for j, own in enumerate(self.names) if own == name]
        alike = [j for j, own in enumerate(self.names) if folded(own) == folded(name)]
        if len({self.names[j] for j in alike}) > 1:
            choices = listed(self.names[j] for j in alike)
            raise DensifyError(f"{self.origin.name}: {name!r} could be any of {choices}")
        return alike


def concatenated(tables: Sequence[Table]) -> Table:
    """Tables with the same columns, one below another: batches of one file, or of several."""
    if len(tables) == 1:
        return tables[0]
    columns = tuple(
        map(concatenated_column, zip(*(table.columns for table in tables), strict=True))
    )
    files = [(0, tables[0].origin)]
    lines, last = [], 0
    for table in tables:
        if table.lines is None:
            return replace(tables[0], columns=columns, lines=None)
        if table.origin != files[-1][1]:
            files.append((last, table.origin))
        lines.append(table.lines + files[-1][0] if len(files) > 1 else table.lines)
        last = int(lines[-1].max(initial=last))
    origin = tables[0].origin
    if len(files) > 1:
        origin = replace(origin, name=f"{origin.name} (with {len(files) - 1:,} more)")
    return Table(tables[0].names, columns, origin, np.concatenate(lines), tuple(files))


def _unpickled(
    names: tuple[str, ...],
    columns: tuple[Column, ...],
    origin: Origin,
    lines: Ints | range | None,
    files: tuple[tuple[int, Origin], ...],
) -> Table:
    numbers = np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines
    return Table(names, columns, origin, numbers, files)


class Unread(Protocol):
    """Rows that whoever scores them must read first, such as a worker of a cluster."""

    def read(self) -> Table:
        """The rows."""


Batch = Table | Unread


def table_of(batch: Batch) -> Table:
    """The batch's rows, read if need be."""
    return batch if isinstance(batch, Table) else batch.read()
