"""Joins the rows, targets, weights and groups that a Python caller holds apart into one table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from densify._data.preparation import RoleChoice
from densify._data.schema import ColumnChoice
from densify._data.table import Table
from densify._errors import DensifyError
from densify._io.frames import as_column, as_table, category_names, with_column, with_role
from densify._options.catalogue.densities import DATE_FORMAT
from densify._options.catalogue.general import CATEGORICAL, COLUMN_SETTINGS
from densify._options.settings import Setting, parsed

Names = str | Sequence[str | int]  # A DataFrame may number its columns.
Missing = Literal["drop", "impute", "error"]
ROLES = ("weights", "counts", "group", "time")


@dataclass(frozen=True)
class TargetTable:
    """A table that holds its target, and what the keywords say of its columns."""

    table: Table
    target: str
    columns: ColumnChoice
    roles: RoleChoice

    @classmethod
    def of(cls, x: Any, y: Any, keywords: Mapping[str, Any]) -> "TargetTable":
        """`keywords` has those that choose columns, and those that weigh and group rows."""
        choice = column_choice([*COLUMN_SETTINGS, CATEGORICAL], keywords, x)
        table = as_table(x)
        if (held := _own_column(table, y)) is not None:
            raise DensifyError(f"x still holds the target {held!r}; drop that column from x")
        name = getattr(y, "name", None)
        table, target = with_target(table, y, "y" if name in (None, "") else str(name))
        table, roles = with_roles(table, {role: keywords[role] for role in ROLES})
        roles = replace(roles, **parsed([DATE_FORMAT], keywords))
        return cls(table, target, choice, roles)


def column_choice(
    settings: Iterable[Setting], keywords: Mapping[str, Any], *tables: Any
) -> ColumnChoice:
    """What the keywords say of the columns. Those that the tables type as categories stay so."""
    choice = ColumnChoice(**parsed(settings, keywords))
    typed = tuple(name for x in tables for name in category_names(x))
    return replace(choice, categorical=choice.categorical + typed)


def with_target(table: Table, y: Any, name: str) -> tuple[Table, str]:
    """The table with the target in it, and its column's name. A text y is that name already."""
    if isinstance(y, str):
        return table, table.names[table.find(y, "y")]
    return with_column(table, name, as_column(y))


def with_roles(table: Table, roles: Mapping[str, Any]) -> tuple[Table, RoleChoice]:
    """Each role is None, an array, a column's name, or for groups a list of names.

    An array that is a column of the table, such as `x.patient`, is that column, and no feature.
    """
    names = {}
    for role, given in roles.items():
        held = _listed_names(table, given) or _same_column(table, given)
        table, names[role] = with_role(table, role, given if held is None else held)
    return table, RoleChoice(**names)


def _listed_names(table: Table, given: Any) -> str | None:
    """`["a", "b"]` as `a,b`, unless it has a label for each row."""
    if not isinstance(given, list | tuple) or len(given) == len(table):
        return None
    return ",".join(given) if all(name in table.names for name in given) else None


def _own_column(table: Table, y: Any) -> str | None:
    """The column of x that y was taken from. A number is too common a name to be proof alone."""
    name = getattr(y, "name", None)
    if isinstance(name, str) and table.origin.headed and name in table.names:
        return name
    return _same_column(table, y)


def _same_column(table: Table, values: Any) -> str | None:
    """The name of the table's column that has the same name and the same values, if one has."""
    name = getattr(values, "name", None)
    if name is None or not table.origin.headed or str(name) not in table.names:
        return None
    own = table.columns[table.names.index(str(name))]
    return str(name) if own.texts() == as_column(values).texts() else None
