"""What a run gives: named columns, of which the first may be the user's own."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from densify._core.arrays import Array
from densify._data.columns import Column, Rows, column_of, concatenated_column


@dataclass(frozen=True)
class Results:
    """How the columns are printed is the writer's business."""

    names: tuple[str, ...]
    columns: tuple[Column, ...]
    echoed: int = 0  # how many leading columns repeat the input

    @classmethod
    def of(cls, columns: Mapping[str, Any], exact: Collection[str] = ()) -> "Results":
        """From arrays, lists or columns. The numbers that `exact` names are never rounded."""
        typed = (column_of(values, name in exact) for name, values in columns.items())
        return cls(tuple(columns), tuple(typed))

    @classmethod
    def of_rows(
        cls, names: Sequence[str], rows: Iterable[Sequence[Any]], exact: Collection[str] = ()
    ) -> "Results":
        """From one or more rows of values."""
        return cls.of(dict(zip(names, zip(*rows, strict=True), strict=True)), exact)

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, name: str) -> Array:
        """The last column of that name, since results follow the user's own columns."""
        return self.columns[len(self.names) - 1 - self.names[::-1].index(name)].array()

    def take(self, rows: Rows) -> "Results":
        """Some of the rows."""
        return replace(self, columns=tuple(column.take(rows) for column in self.columns))

    def beside(self, more: "Results") -> "Results":
        """These columns, and then those of `more`."""
        return Results(self.names + more.names, self.columns + more.columns, self.echoed)


def stacked(parts: Sequence[Results]) -> Results:
    """Results with the same columns, one below another."""
    if len(parts) == 1:
        return parts[0]
    by_column = zip(*(part.columns for part in parts), strict=True)
    return replace(parts[-1], columns=tuple(map(concatenated_column, by_column)))
