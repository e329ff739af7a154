"""The columns that `synthesize` and `impute` both read and write: numbers, dates and categories."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from densify._core.arrays import Floats
from densify._data import cells, dates
from densify._data.formatting import ColumnFormat, in_seconds
from densify._data.preparation import prepare
from densify._data.schema import ColumnChoice, Schema, rejoined
from densify._data.table import Table
from densify._errors import DensifyError
from densify._feedback import listed
from densify._setting_names import setting

USABLE, EMPTY = "usable", "empty"


@dataclass(frozen=True)
class ModelledColumns:
    """Some columns of a table as a matrix, with the means to write new values of each."""

    schema: Schema
    positions: tuple[int, ...]  # in the table
    x: Floats  # Dates and times are in seconds.
    formats: tuple[ColumnFormat, ...]

    @classmethod
    def of(cls, table: Table, positions: list[int], choice: ColumnChoice) -> "ModelledColumns":
        """`choice` says which of them are categories, and how dates are written."""
        names = tuple(table.names[column] for column in positions)
        prepared = prepare(table, replace(choice, columns=names, exclude=()))
        schema, x = prepared.schema, _with_seconds(prepared.schema, prepared.x)
        formats = tuple(
            ColumnFormat.of(
                table.columns[column], values, schema.dates.get(own.name), own.levels is not None
            )
            for column, own, values in zip(positions, schema.features, x.T, strict=True)
        )
        return cls(schema, tuple(positions), x, formats)

    def matrix(self, query: Table) -> Floats:
        """The same columns of another table."""
        return _with_seconds(self.schema, self.schema.matrix(query, warn_of_blank=False))


def sort_columns(
    table: Table, choice: ColumnChoice, is_identifier: Callable[[Table, int], bool]
) -> dict[str, list[int]]:
    """The chosen columns, in the table's order, under USABLE or the reason why they are not."""
    if not len(table):
        raise DensifyError(f"{table.origin.name} has no rows")
    chosen = set(range(len(table.names)))
    if choice.columns is not None:
        chosen = _named(table, choice.columns, "columns")
    categorical = _named(table, choice.categorical, "categorical")
    found = defaultdict(list)
    for column in sorted(chosen - _named(table, choice.exclude, "exclude")):
        kind = cells.kind_of(table, column)
        if kind == "empty":
            found[EMPTY].append(column)
        elif kind in ("lists", "uneven lists"):
            found["lists"].append(column)
        elif column in categorical:
            found[USABLE].append(column)
        elif is_identifier(table, column):
            found["identifiers"].append(column)
        elif kind == "free text" and dates.unit_of(table, column, choice.date_format) == "number":
            found["free text"].append(column)
        else:
            found[USABLE].append(column)
    return dict(found)


def with_reasons(table: Table, reasons: Mapping[str, list[int]]) -> str:
    """`'id' (identifiers); 'notes' (free text)`."""
    return "; ".join(
        f"{listed(table.names[j] or f'column {j + 1}' for j in columns)} ({reason})"
        for reason, columns in reasons.items()
    )


def _named(table: Table, names: tuple[str, ...], option: str) -> set[int]:
    return {j for name in rejoined(table, names) for j in table.find_all(name, setting(option))}


def _with_seconds(schema: Schema, x: Floats) -> Floats:
    for values, name in zip(x.T, schema.names, strict=True):
        if name in schema.dates:
            values[:] = in_seconds(values, schema.dates[name])
    return x
